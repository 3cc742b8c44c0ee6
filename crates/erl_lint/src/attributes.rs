//! The order of forms, the module's name, and attributes whose value is a plain term.

use std::sync::Arc;

use diagnostic::Location;
use erl_parse::Directive;
use erl_parse::ast::Attribute;
use term::{Atom, FunctionName, Release, Term, atom};

use crate::functions::FunctionProblem;
use crate::linter::Linter;
use crate::options::Warn;
use crate::report::Place;
use crate::support::{flatten, function_name, written};

problems! {
    /// A mistake in an attribute.
    enum AttributeProblem {
        NoModule = "undefined_module", "no module definition" => "the first form must be `-module(name).`";
        SecondModule = "redefine_module", "redefining module";
        Parameterized = "pmod_unsupported", "parameterized modules are no longer supported";
        EmptyModuleName = "empty_module_name", "the module name must not be empty";
        BlankModuleName = "blank_module_name", "the module name must contain at least one visible character";
        WideModuleName = "non_latin1_module_unsupported", "module names with non-latin1 characters are not supported";
        ControlInModuleName = "ctrl_chars_in_module_name", "the module name must not contain control characters";
        AfterFunctions(name: Atom) = "attribute", "attribute {name} after function definitions"
            => "move it above the first function";
        SecondDoc(name: Atom, line: u32) = "duplicate_doc_attribute",
            "redefining documentation attribute ({name}) previously set at line {line}";
        ExportAll = "export_all", "export_all flag enabled - all functions will be exported"
            => "list the functions in `-export`, or add `nowarn_export_all`";
        BifClashDirective = "disallowed_nowarn_bif_clash",
            "compile directive nowarn_bif_clash is no longer allowed --\n\
             use explicit module names or -compile({{no_auto_import, [F/A]}})";
        NotAFunction(value: Term) = "bad_function_name", "{} is not of the form Name/Arity", written(&value);
        NoLoadNif = "no_load_nif", "nifs defined, but no call to erlang:load_nif/2";
        InvalidDeprecated(value: Term) = "invalid_deprecated", "badly formed deprecated attribute {}", written(&value);
        InvalidRemoved(value: Term) = "invalid_removed", "badly formed removed attribute {}", written(&value);
        InvalidUnsafe(value: Term) = "invalid_unsafe", "badly formed unsafe attribute {}", written(&value);
        BadDeprecated(functions: Selection) = "bad_deprecated",
            "deprecated function {functions} undefined or not exported";
        BadUnsafe(functions: Selection) = "bad_unsafe", "unsafe function {functions} undefined or not exported";
        BadRemoved(functions: Selection) = "bad_removed", "{} {functions} is still exported",
            if functions.is_wildcard() { "at least one function matching" } else { "removed function" };
        BadDialyzer(value: Term) = "bad_dialyzer_attribute", "badly formed dialyzer attribute: {}", written(&value);
        UnknownDialyzerOption(option: Atom) = "bad_dialyzer_option", "unknown dialyzer warning option: {option}";
    }
}

const DIALYZER_OPTIONS: &str = "error_handling extra_return missing_return no_behaviours no_contracts \
    no_extra_return no_fail_call no_fun_app no_improper_lists no_match no_missing_calls no_missing_return no_opaque \
    no_return no_undefined_callbacks no_underspecs no_unknown no_unused overlapping_contract overspecs \
    race_conditions specdiffs underspecs unknown unmatched_returns";

/// How far the module has come; some attributes are legal only before the first function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Start,
    Attributes,
    Functions,
}

/// The documentation texts in force, and whether each says "hidden".
#[derive(Default)]
pub(crate) struct Docs<'a> {
    module: Option<(Place<'a>, bool)>,
    next: Option<(Place<'a>, bool)>,
}

impl Docs<'_> {
    /// Gives the pending `-doc` to a definition, and tells whether that is hidden.
    pub fn attach(&mut self) -> bool {
        [self.next.take(), self.module].iter().flatten().any(|&(_, hidden)| hidden)
    }
}

/// `Name/Arity` in `-deprecated` and its like, where `'_'` stands for any.
pub(crate) struct Selection {
    name: Atom,
    arity: Option<u32>,
}

impl Selection {
    fn is_wildcard(&self) -> bool {
        self.name == Atom::UNDERSCORE || self.arity.is_none()
    }
}

impl std::fmt::Display for Selection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.name, self.arity.map_or(Atom::UNDERSCORE.into(), Term::from))
    }
}

fn is_string(term: &Term) -> bool {
    term.to_vec().is_some_and(|items| items.iter().all(|item| item.as_i64().is_some()))
}

impl<'a> Linter<'a> {
    pub fn enter(&mut self, stage: Stage, at: Location) {
        if self.stage == Stage::Start {
            self.error(at, AttributeProblem::NoModule);
        }
        self.stage = self.stage.max(stage);
    }

    pub fn attribute(&mut self, attribute: &'a Attribute, at: Location) {
        let place = self.place(at);
        if let Attribute::Other(name, value) = attribute {
            self.attributes.push((*name, place, value));
        }
        match (attribute, self.stage) {
            (Attribute::File(file, _), _) => return self.file = file,
            (Attribute::Other(name, _), _) if *name == atom!("compile") => return,
            (Attribute::Module(name), Stage::Start) => {
                (self.module, self.stage) = (Some(*name), Stage::Attributes);
                return self.check_module_name(*name, place);
            }
            (Attribute::Other(name, _), Stage::Start) if *name == atom!("module") => {
                self.stage = Stage::Attributes;
                self.error(at, AttributeProblem::Parameterized);
            }
            _ => self.enter(Stage::Attributes, at),
        }
        if let Some(name) = early_attribute(attribute).filter(|_| self.stage == Stage::Functions) {
            self.error(at, AttributeProblem::AfterFunctions(name));
            return;
        }
        match attribute {
            Attribute::File(..) => {}
            Attribute::Module(_) => self.second_module(at),
            Attribute::Export(functions) => self.export(functions, place),
            Attribute::Import(module, functions) => self.import(*module, functions, place),
            Attribute::ImportRecord(module, names) => self.import_records(*module, names, place),
            Attribute::Record(definition) => self.define_record(definition, place),
            Attribute::Type(definition) => {
                self.docs.attach();
                self.define_type(definition, place);
            }
            Attribute::Spec(spec) => self.spec(spec, place),
            Attribute::Callback(spec) => {
                self.docs.attach();
                self.callback(spec, place);
            }
            Attribute::DocText(name, _) => self.set_doc(*name, false, place),
            Attribute::Other(name, value) => match name.as_str() {
                "module" => self.second_module(at),
                "behaviour" | "behavior" => self.behaviours.push((place, value)),
                "export_type" => self.export_types(value, place),
                "optional_callbacks" => self.optional_callbacks(value, place),
                "on_load" => self.on_load(value, place),
                "doc" | "moduledoc" => self.doc(*name, value, place),
                _ => {}
            },
        }
    }

    fn second_module(&mut self, at: Location) {
        if self.module.is_some_and(|name| !name.as_str().is_empty()) {
            self.error(at, AttributeProblem::SecondModule);
        }
    }

    fn doc(&mut self, name: Atom, value: &Term, place: Place<'a>) {
        let hidden = matches!(value.as_atom().map(Atom::as_str), Some("false" | "hidden"));
        if hidden || matches!(value, Term::Nil | Term::Cons(_) | Term::Bits(_)) {
            self.set_doc(name, hidden, place);
        }
    }

    fn set_doc(&mut self, name: Atom, hidden: bool, place: Place<'a>) {
        let slot = if name == atom!("doc") { &mut self.docs.next } else { &mut self.docs.module };
        match *slot {
            Some((first, _)) => {
                self.report
                    .error(place, AttributeProblem::SecondDoc(name, first.at.line()))
                    .label_in(first, "set here");
            }
            None => *slot = Some((place, hidden)),
        }
    }

    pub fn check_module_name(&mut self, module: Atom, place: Place<'_>) {
        let name = module.as_str();
        if name.is_empty() {
            self.report.error(place, AttributeProblem::EmptyModuleName);
        } else if name.bytes().all(|byte| byte.is_ascii_graphic()) {
        } else if name.chars().all(|c| matches!(c, ' ' | '\u{A0}' | '\u{AD}')) {
            self.report.error(place, AttributeProblem::BlankModuleName);
        } else {
            if name.chars().any(|c| c > '\u{FF}') {
                self.report.error(place, AttributeProblem::WideModuleName);
            }
            if name.chars().any(char::is_control) {
                self.report.error(place, AttributeProblem::ControlInModuleName);
            }
        }
    }

    /// Checks the attributes that speak of the module's functions and records.
    pub fn check_attributes(&mut self, first_file: &'a Arc<str>) {
        let modern = self.settings.release >= Release::Otp29;
        let mut nifs = None;
        for (name, place, value) in std::mem::take(&mut self.attributes) {
            match name.as_str() {
                "compile" => self.compile_attribute(value, place, first_file),
                "dialyzer" => flatten(value).into_iter().for_each(|item| self.dialyzer_item(item, place)),
                "deprecated" | "removed" => self.retirements(name, value, place),
                "unsafe" if modern => self.retirements(name, value, place),
                "export_record" if modern => self.export_records(value, place),
                "nifs" => {
                    for item in value.to_vec().unwrap_or_else(|| vec![value]) {
                        nifs.get_or_insert(place);
                        self.require_listed(item, place, false, FunctionProblem::UndefinedNif);
                    }
                }
                _ => {}
            }
        }
        if let Some(place) = nifs.filter(|_| !self.functions.loads_nifs) {
            self.report.warning(place, AttributeProblem::NoLoadNif);
        }
    }

    fn compile_attribute(&mut self, value: &Term, place: Place<'a>, first_file: &'a Arc<str>) {
        let directive = Term::from(atom!("nowarn_bif_clash"));
        let disallowed = match value.as_tuple() {
            Some([tag, function]) => *tag == directive && matches!(function.as_tuple(), Some([_, _])),
            _ => *value == directive && !self.warns(Warn::BifClash),
        };
        if disallowed {
            self.report.error(Place { file: first_file, ..place }, AttributeProblem::BifClashDirective);
        }
        let options: Vec<_> = Directive::all_in(place.at, value).map(|directive| directive.option).collect();
        if self.warns(Warn::ExportAll) && options.contains(&&atom!("export_all").into()) {
            self.report.warning(place, AttributeProblem::ExportAll);
        }
        for option in options {
            if let Some([Term::Atom(tag), items]) = option.as_tuple() {
                flatten(items).into_iter().for_each(|item| self.option_item(*tag, item, place));
            }
        }
    }

    fn option_item(&mut self, tag: Atom, item: &Term, place: Place<'a>) {
        match (tag.as_str(), item, item.as_tuple()) {
            ("inline", ..) => self.require_listed(item, place, true, FunctionProblem::UndefinedInline),
            ("nowarn_unused_function", ..) => self.require_listed(item, place, true, FunctionProblem::UndefinedUnused),
            ("nowarn_bif_clash", ..) => self.require_listed(item, place, true, FunctionProblem::UndefinedClash),
            ("nowarn_unused_record", Term::Atom(name), _)
                if self.warns(Warn::UnusedRecord) && self.main_file.is_some() =>
            {
                self.require_record(*name, place);
            }
            (
                "nowarn_deprecated_function" | "nowarn_removed" | "nowarn_unsafe_function",
                _,
                Some([Term::Atom(module), _, _]),
            )
            | ("nowarn_removed", Term::Atom(module), _) => self.check_module_name(*module, place),
            _ => {}
        }
    }

    /// Checks that an attribute's `{Name, Arity}` is written in the module or, if that will do, imported.
    fn require_listed(
        &mut self,
        item: &Term,
        place: Place<'a>,
        or_imported: bool,
        problem: fn(FunctionName) -> FunctionProblem,
    ) {
        let Some(function) = function_name(item) else {
            self.report.error(place, AttributeProblem::NotAFunction(item.clone()));
            return;
        };
        if !(self.functions.is_written(function) || or_imported && self.functions.imported_from(function).is_some()) {
            let guess = self.guess_function(function, or_imported);
            self.report.error(place, problem(function)).guess(guess);
        }
    }

    fn dialyzer_item(&mut self, item: &Term, place: Place<'a>) {
        match (item, item.as_tuple()) {
            (Term::Atom(option), _) => _ = self.check_dialyzer_option(*option, place),
            (_, Some([options, functions])) => {
                let functions = flatten(functions);
                for option in flatten(options) {
                    functions.iter().for_each(|function| self.dialyzer_function(option, function, place));
                }
            }
            _ => _ = self.report.error(place, AttributeProblem::BadDialyzer(item.clone())),
        }
    }

    fn dialyzer_function(&mut self, option: &Term, function: &Term, place: Place<'a>) {
        match option.as_atom().zip(function_name(function)) {
            None => {
                _ = self
                    .report
                    .error(place, AttributeProblem::BadDialyzer(Term::tuple([option.clone(), function.clone()])))
            }
            Some((option, _)) => {
                if option == atom!("nowarn_function") || self.check_dialyzer_option(option, place) {
                    self.require_listed(function, place, false, FunctionProblem::Undefined);
                }
            }
        }
    }

    fn check_dialyzer_option(&mut self, option: Atom, place: Place<'a>) -> bool {
        let known = DIALYZER_OPTIONS.split(' ').any(|known| known == option.as_str())
            || self.settings.release >= Release::Otp28 && matches!(option.as_str(), "opaque_union" | "no_opaque_union");
        if !known {
            self.report.error(place, AttributeProblem::UnknownDialyzerOption(option));
        }
        known
    }

    /// Checks `-deprecated`, `-removed` or `-unsafe`.
    fn retirements(&mut self, attribute: Atom, value: &Term, place: Place<'a>) {
        use AttributeProblem::{
            BadDeprecated, BadRemoved, BadUnsafe, InvalidDeprecated, InvalidRemoved, InvalidUnsafe,
        };
        type Wording<T> = fn(T) -> AttributeProblem;
        let (flags, invalid, bad): (&[&str], Wording<Term>, Wording<Selection>) = match attribute.as_str() {
            "deprecated" => (&["next_version", "next_major_release", "eventually"], InvalidDeprecated, BadDeprecated),
            "unsafe" => (&["possibly"], InvalidUnsafe, BadUnsafe),
            _ => (&[], InvalidRemoved, BadRemoved),
        };
        for item in flatten(value) {
            let problem = match selection(item, flags) {
                Err(part) => invalid(part),
                Ok(functions) => {
                    let everything = functions.name == Atom::UNDERSCORE && functions.arity.is_none();
                    let exported = self.exports_any(&functions, everything);
                    let removed = attribute == atom!("removed");
                    if if removed { !exported } else { exported || everything } {
                        continue;
                    }
                    bad(functions)
                }
            };
            self.report.error(place, problem);
        }
    }

    fn exports_any(&self, selection: &Selection, everything: bool) -> bool {
        let by_hand =
            |f: FunctionName| !matches!((f.name.as_str(), f.arity), ("module_info", 0 | 1) | ("behaviour_info", 1));
        match selection.arity.map(|arity| FunctionName::new(selection.name, arity)) {
            Some(function) => {
                self.is_exported(function) && by_hand(function)
                    || self.module.is_some_and(|module| self.facts.is_builtin(module, function))
            }
            None => {
                self.exported().any(|function| (everything || function.name == selection.name) && by_hand(function))
            }
        }
    }
}

/// Reads an item of `-deprecated` or its like, or gives the part of it that is badly formed.
fn selection(item: &Term, flags: &[&str]) -> Result<Selection, Term> {
    let is_reason = |term: &Term| is_string(term) || term.as_atom().is_some_and(|flag| flags.contains(&flag.as_str()));
    let (name, arity) = match item.as_tuple() {
        None if *item == atom!("module").into() => return Ok(Selection { name: Atom::UNDERSCORE, arity: None }),
        Some([name, arity]) => (name, arity),
        Some([name, arity, reason]) if is_reason(reason) => (name, arity),
        _ => return Err(item.clone()),
    };
    match (name, arity) {
        (Term::Atom(name), Term::Atom(Atom::UNDERSCORE)) => Ok(Selection { name: *name, arity: None }),
        _ => {
            let pair = Term::tuple([name.clone(), arity.clone()]);
            function_name(&pair)
                .map(|function| Selection { name: function.name, arity: Some(function.arity) })
                .ok_or(pair)
        }
    }
}

/// The attribute's name, if it must come before the first function.
fn early_attribute(attribute: &Attribute) -> Option<Atom> {
    match attribute {
        Attribute::Module(_) => Some(atom!("module")),
        Attribute::Export(_) => Some(atom!("export")),
        Attribute::Import(..) => Some(atom!("import")),
        Attribute::Callback(_) => Some(atom!("callback")),
        Attribute::Other(name, _) => {
            Some(*name).filter(|name| !matches!(name.as_str(), "doc" | "moduledoc" | "dialyzer"))
        }
        Attribute::File(..)
        | Attribute::DocText(..)
        | Attribute::ImportRecord(..)
        | Attribute::Record(_)
        | Attribute::Type(_)
        | Attribute::Spec(_) => None,
    }
}

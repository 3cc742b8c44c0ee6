//! The attributes whose value is a plain term, and that speak of the module's functions and records.

use std::sync::Arc;

use erl_parse::Directive;
use erl_parse::ast::RecordName;
use term::{Atom, FunctionName, Release, Term, atom};

use crate::context::Context;
use crate::descriptor::Part;
use crate::functions::{FunctionProblem, Functions};
use crate::options::Warn;
use crate::records::Records;
use crate::report::{Place, Topic};
use crate::support::{flatten, function_name, written};

problems! {
    /// A mistake in an attribute.
    enum AttributeProblem {
        ExportAll = "export_all", "export_all flag enabled - all functions will be exported"
            => "list the functions in `-export`, or add `nowarn_export_all`";
        BifClashDirective = "disallowed_nowarn_bif_clash",
            "compile directive nowarn_bif_clash is no longer allowed --\n\
             use explicit module names or -compile({{no_auto_import, [F/A]}})";
        NotAFunction(value: Term) = "bad_function_name" as None, "{} is not of the form Name/Arity", written(&value);
        UndefinedPair(tag: &'static str, name: Term, arity: Term) = "bad_function_name"
            as Term::tuple([Atom::new(tag).into(), Term::tuple([name.clone(), arity.clone()])]),
            "{} {}/{} undefined",
            match tag { "bad_inline" => "inlined function", "undefined_nif" => "nif", _ => "function" },
            written(&name), written(&arity);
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

impl Part for Selection {
    fn term(&self) -> Term {
        (self.name, self.arity.map_or(Atom::UNDERSCORE.into(), Term::from)).term()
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

pub(crate) struct PlainAttributes<'w, 'a> {
    pub cx: &'w mut Context<'a>,
    pub functions: &'w Functions<'a>,
    pub records: &'w mut Records<'a>,
}

impl<'a> PlainAttributes<'_, 'a> {
    pub fn check(&mut self, attributes: Vec<(Atom, Place<'a>, &'a Term)>, first_file: &'a Arc<str>) {
        let modern = self.cx.settings.release >= Release::Otp29;
        let mut nifs = None;
        for (name, place, value) in attributes {
            match name.as_str() {
                "compile" => self.compile_attribute(value, place, first_file),
                "dialyzer" => flatten(value).into_iter().for_each(|item| self.dialyzer_item(item, place)),
                "deprecated" | "removed" => self.retirements(name, value, place),
                "unsafe" if modern => self.retirements(name, value, place),
                "export_record" if modern => self.records.export_records(self.cx, value, place),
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
            self.cx.report.warning(place, AttributeProblem::NoLoadNif);
        }
    }

    fn compile_attribute(&mut self, value: &Term, place: Place<'a>, first_file: &'a Arc<str>) {
        let directive = Term::from(atom!("nowarn_bif_clash"));
        let disallowed = match value.as_tuple() {
            Some([tag, function]) => *tag == directive && matches!(function.as_tuple(), Some([_, _])),
            _ => *value == directive && !self.cx.warns(Warn::BifClash),
        };
        if disallowed {
            self.cx.report.error(Place { file: first_file, ..place }, AttributeProblem::BifClashDirective);
        }
        let options: Vec<_> = Directive::all_in(place.at, value).map(|directive| directive.option).collect();
        if self.cx.warns(Warn::ExportAll) && options.contains(&&atom!("export_all").into()) {
            self.cx.report.warning(place, AttributeProblem::ExportAll);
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
                if self.cx.warns(Warn::UnusedRecord) && self.cx.main_file.is_some() =>
            {
                self.records.find_record_at(self.cx, RecordName::Local(*name), place, true);
            }
            (
                "nowarn_deprecated_function" | "nowarn_removed" | "nowarn_unsafe_function",
                _,
                Some([Term::Atom(module), _, _]),
            )
            | ("nowarn_removed", Term::Atom(module), _) => self.cx.check_module_name(*module, place),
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
            let Some([name, arity]) = item.as_tuple() else {
                self.cx.report.error(place, AttributeProblem::NotAFunction(item.clone()));
                return;
            };
            // No function has this many arguments, so the guess is of the name's other arities.
            let nearest = FunctionName::new(name.as_atom().unwrap_or(Atom::UNDEFINED), u32::MAX);
            let guess = self.functions.guess_function(self.cx, nearest, or_imported);
            let tag = problem(nearest).describe().code;
            self.cx.report.error(place, AttributeProblem::UndefinedPair(tag, name.clone(), arity.clone())).guess(guess);
            return;
        };
        if !(self.functions.is_written(function) || or_imported && self.functions.imported_from(function).is_some()) {
            let guess = self.functions.guess_function(self.cx, function, or_imported);
            self.cx.report.error(place, problem(function)).about(function).guess(guess);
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
            _ => _ = self.cx.report.error(place, AttributeProblem::BadDialyzer(item.clone())),
        }
    }

    fn dialyzer_function(&mut self, option: &Term, function: &Term, place: Place<'a>) {
        match option.as_atom().zip(function_name(function)) {
            None => {
                _ = self
                    .cx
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
            || self.cx.settings.release >= Release::Otp28
                && matches!(option.as_str(), "opaque_union" | "no_opaque_union");
        if !known {
            self.cx.report.error(place, AttributeProblem::UnknownDialyzerOption(option));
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
            self.cx.report.error(place, problem);
        }
    }

    fn exports_any(&self, selection: &Selection, everything: bool) -> bool {
        let by_hand =
            |f: FunctionName| !matches!((f.name.as_str(), f.arity), ("module_info", 0 | 1) | ("behaviour_info", 1));
        match selection.arity.map(|arity| FunctionName::new(selection.name, arity)) {
            Some(function) => {
                self.functions.is_exported(function) && by_hand(function)
                    || self.cx.module.is_some_and(|module| self.cx.facts.is_builtin(module, function))
            }
            None => self
                .functions
                .exported()
                .any(|function| (everything || function.name == selection.name) && by_hand(function)),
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

//! The module's functions: which are defined, exported, imported and reached.

use diagnostic::{Link, Location};
use erl_parse::ast::{Form, Function};
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, FunctionName, Mfa, Release, Term, atom};

use crate::context::Context;
use crate::options::{Settings, Warn};
use crate::report::Place;
use crate::suggest::Guess;
use crate::support::{bare, function_name, function_term, qualified, reachable, written};

const MAX_ARGUMENTS: u32 = 255;

problems! {
    /// A mistake in defining, exporting or importing a function.
    enum FunctionProblem {
        Undefined(function: FunctionName) = "undefined_function" [Link::NeedsDefinition(function.name)], "function {function} undefined";
        Redefined(function: FunctionName) = "redefine_function", "function {function} already defined"
            => "the clauses of one function stand together, with `;` between them";
        TooManyArguments(arity: u32) = "too_many_arguments",
            "too many arguments ({arity}) -- maximum allowed is {MAX_ARGUMENTS}";
        Unused(function: FunctionName) = "unused_function" [Link::NeedsUse], "function {function} is unused"
            => "export it, or remove it";
        MissingSpec(function: FunctionName) = "missing_spec", "missing specification for function {function}";
        ExportedTwice(function: FunctionName) = "duplicated_export", "function {function} already exported";
        Unexported(function: Mfa) = "unexported_function", "function {} is not exported", bare(function)
            => "a call with a module name reaches only exported functions";
        ImportedTwice(import: (FunctionName, Atom)) = "redefine_import",
            "function {} already imported from {}", import.0, import.1;
        UnusedImport(function: Mfa) = "unused_import" [Link::NeedsUse]
            as descriptor!("unused_import", ((function.function, function.arity), function.module)), "import {function} is unused";
        DefinedImport(function: FunctionName) = "define_import", "defining imported function {function}";
        FunOfImport(function: FunctionName) = "fun_import", "creating a fun from imported name {function} is not allowed"
            => "name the module: `fun Module:{function}`";
        ImportedBif(function: FunctionName) = "redefine_bif_import",
            "import directive overrides auto-imported BIF {function} --\n\
             use \"-compile({{no_auto_import,[{function}]}}).\" to resolve name clash";
        ImportedOldBif(function: FunctionName) = "redefine_old_bif_import",
            "import directive overrides pre Erlang/OTP R14 auto-imported BIF {function} --\n\
             use \"-compile({{no_auto_import,[{function}]}}).\" to resolve name clash";
        UndefinedInline(function: FunctionName) = "bad_inline" [Link::NeedsDefinition(function.name)], "inlined function {function} undefined";
        UndefinedNif(function: FunctionName) = "undefined_nif", "nif {function} undefined";
        UndefinedUnused(function: FunctionName) = "bad_nowarn_unused_function", "function {function} undefined";
        UndefinedClash(function: FunctionName) = "bad_nowarn_bif_clash", "function {function} undefined";
        UndefinedOnLoad(function: FunctionName) = "undefined_on_load", "function {function} undefined";
        BadOnLoad(value: Term) = "bad_on_load", "badly formed on_load attribute: {}", written(&value)
            => "write `-on_load(name/0).`";
        OnLoadArity(function: FunctionName) = "bad_on_load_arity", "function {function} has wrong arity (must be 0)";
        SecondOnLoad = "multiple_on_loads", "more than one on_load attribute";
    }
}

/// A function, or the default value of a record's field, in the graph of what uses what.
pub(crate) type Node = u32;

/// The functions that every module has without defining them; they are the first nodes.
fn predefined() -> [FunctionName; 3] {
    let module_info = atom!("module_info");
    [FunctionName::new(module_info, 0), FunctionName::new(module_info, 1), FunctionName::new(atom!("record_info"), 2)]
}

struct Definition<'a> {
    name: FunctionName,
    node: Node,
    place: Place<'a>,
    hidden: bool,
}

/// What a default value uses, which counts only once a record is built with it.
pub(crate) enum Use {
    Import(FunctionName),
    Record(Atom),
}

#[derive(Default)]
pub(crate) struct Functions<'a> {
    /// The names of the nodes that are functions.
    names: Vec<FunctionName>,
    nodes: FxHashMap<FunctionName, Node>,
    /// For each function, its first entry in `definitions`.
    first_definitions: Vec<Option<usize>>,
    definitions: Vec<Definition<'a>>,
    exports: FxHashSet<FunctionName>,
    exports_all: bool,
    imports: FxHashMap<FunctionName, Atom>,
    import_attributes: Vec<(Mfa, Place<'a>)>,
    used_imports: FxHashSet<FunctionName>,
    /// The functions of `no_auto_import`, or `None` for all.
    not_auto_imported: Option<FxHashSet<FunctionName>>,
    on_load: Vec<(FunctionName, Place<'a>)>,
    /// Each with whether the place is that of an `-export`.
    undefined: Vec<(FunctionName, Place<'a>, bool)>,
    /// References to this module's own functions by `Module:Name`.
    remote_references: Vec<(FunctionName, Location)>,
    pub loads_nifs: bool,

    /// The node whose code is being checked.
    pub current: Node,
    node_count: Node,
    edges: Vec<(Node, Node)>,
    uses_in_defaults: Vec<(Node, Use)>,
}

impl<'a> Functions<'a> {
    pub fn new(forms: &[Form], settings: &Settings<'_>) -> Self {
        let mut functions = Functions { exports_all: settings.export_all, ..Functions::default() };
        let written = forms.iter().filter_map(|form| match form {
            Form::Function(function) => Some(function.name),
            _ => None,
        });
        functions.nodes.reserve(written.clone().count() + 3);
        for name in predefined().into_iter().chain(written) {
            functions.nodes.entry(name).or_insert_with(|| {
                functions.names.push(name);
                functions.names.len() as Node - 1
            });
        }
        functions.node_count = functions.names.len() as Node;
        functions.first_definitions = vec![None; functions.names.len()];
        functions.exports.extend(&predefined()[..2]);
        let option = atom!("no_auto_import");
        functions.not_auto_imported =
            (!settings.has(option)).then(|| settings.listed(option).filter_map(function_name).collect());
        functions
    }

    /// Whether the source defines the function.
    pub fn is_written(&self, function: FunctionName) -> bool {
        self.nodes.get(&function).is_some_and(|&node| node as usize >= predefined().len())
    }

    pub fn is_defined(&self, function: FunctionName) -> bool {
        self.nodes.contains_key(&function)
    }

    #[inline]
    pub fn imported_from(&self, function: FunctionName) -> Option<Atom> {
        self.imports.get(&function).copied()
    }

    fn is_suppressed(&self, function: FunctionName) -> bool {
        self.not_auto_imported.as_ref().is_none_or(|functions| functions.contains(&function))
    }

    /// Makes a node for a default value.
    pub fn add_node(&mut self) -> Node {
        self.node_count += 1;
        self.node_count - 1
    }

    #[inline]
    pub fn use_node(&mut self, node: Node) {
        self.edges.push((self.current, node));
    }

    /// Inside a default value, keeps the use for later and returns true.
    #[inline]
    pub fn defer(&mut self, used: Use) -> bool {
        let in_default = self.current as usize >= self.names.len();
        if in_default {
            self.uses_in_defaults.push((self.current, used));
        }
        in_default
    }

    /// Whether the module gives the name a meaning of its own.
    pub fn is_overridden(&self, function: FunctionName) -> bool {
        self.is_written(function) || self.imported_from(function).is_some()
    }

    #[inline]
    pub fn is_auto_imported(&self, cx: &Context<'a>, function: FunctionName) -> bool {
        cx.facts.bif(function).auto_imported && !self.is_suppressed(function)
    }

    /// Whether the name of a BIF, without a module, still means that BIF.
    pub fn means_bif(&self, function: FunctionName) -> bool {
        let imported = self.imported_from(function);
        !self.is_written(function) && imported.map_or(!self.is_suppressed(function), |from| from == Atom::ERLANG)
    }

    pub fn warns_of_clash(&self, cx: &Context<'a>, function: FunctionName) -> bool {
        cx.warns(Warn::BifClash) && !cx.settings.lists(atom!("nowarn_bif_clash"), &function_term(function))
    }

    pub fn is_exported(&self, function: FunctionName) -> bool {
        if self.exports_all { self.is_defined(function) } else { self.exports.contains(&function) }
    }

    pub fn exported(&self) -> Box<dyn Iterator<Item = FunctionName> + '_> {
        if self.exports_all { Box::new(self.names.iter().copied()) } else { Box::new(self.exports.iter().copied()) }
    }

    /// What an attribute may have meant by a function that is not written in the module.
    pub fn guess_function(&self, cx: &Context<'a>, function: FunctionName, or_imported: bool) -> Option<Guess> {
        let written = &self.names[predefined().len()..];
        if !or_imported || self.imports.is_empty() {
            return cx.suggester.function(function, written);
        }
        let all: Vec<_> = written.iter().chain(self.imports.keys()).copied().collect();
        cx.suggester.function(function, &all)
    }

    #[inline]
    pub fn use_function(&mut self, cx: &Context<'a>, function: FunctionName, at: Location) {
        match self.nodes.get(&function) {
            Some(&node) => self.use_node(node),
            None => self.undefined.push((function, cx.place(at), false)),
        }
    }

    /// The module that the function is imported from, if it is.
    #[inline]
    pub fn use_import(&mut self, function: FunctionName) -> Option<Atom> {
        let module = self.imported_from(function)?;
        if !self.defer(Use::Import(function)) {
            self.used_imports.insert(function);
        }
        Some(module)
    }

    #[inline]
    pub fn note_remote_reference(&mut self, cx: &Context<'a>, module: Atom, function: FunctionName, at: Location) {
        if Some(module) == cx.module && (self.current as usize) < self.names.len() {
            self.remote_references.push((function, at));
        }
    }

    pub fn export(&mut self, cx: &mut Context<'a>, functions: &[FunctionName], place: Place<'a>) {
        for &function in functions {
            if !self.exports.insert(function) {
                cx.report.warning(place, FunctionProblem::ExportedTwice(function)).about(function);
            }
            if !self.is_defined(function) {
                self.undefined.push((function, place, true));
            }
        }
    }

    pub fn import(&mut self, cx: &mut Context<'a>, module: Atom, functions: &[FunctionName], place: Place<'a>) {
        cx.check_module_name(module, place);
        let mut functions = functions.to_vec();
        functions.sort_unstable();
        functions.dedup();
        let mut accepted = true;
        for &function in &functions {
            self.import_attributes.push((qualified(module, function), place));
            if let Some(first) = self.imported_from(function) {
                cx.report.error(place, FunctionProblem::ImportedTwice((function, first))).about(function);
                accepted = false;
            } else if self.is_auto_imported(cx, function) && self.warns_of_clash(cx, function) {
                if cx.facts.bif(function).old && cx.settings.release == Release::Otp27 {
                    cx.report.error(place, FunctionProblem::ImportedOldBif(function)).about(function);
                } else {
                    cx.report.warning(place, FunctionProblem::ImportedBif(function)).about(function);
                }
            }
        }
        if accepted {
            self.imports.extend(functions.into_iter().map(|function| (function, module)));
        }
    }

    pub fn on_load(&mut self, cx: &mut Context<'a>, value: &Term, place: Place<'a>) {
        let Some(function) = function_name(value) else {
            cx.report.error(place, FunctionProblem::BadOnLoad(value.clone()));
            return;
        };
        if let Some(&(_, first)) = self.on_load.first() {
            cx.report.error(place, FunctionProblem::SecondOnLoad).label_in(first, "the first is here");
        } else if function.arity != 0 {
            cx.report.error(place, FunctionProblem::OnLoadArity(function)).about(function);
        }
        self.on_load.push((function, place));
    }

    /// Checks what can be known only at the end. `specified` gives the functions that have a spec.
    pub fn check(
        &mut self,
        cx: &mut Context<'a>,
        declares_callbacks: bool,
        specified: impl FnOnce() -> FxHashSet<FunctionName>,
    ) {
        self.check_undefined_functions(cx);
        self.check_unused_functions(cx);
        self.check_unused_imports(cx);
        self.check_remote_references(cx, declares_callbacks);
        self.check_missing_specs(cx, specified);
    }

    /// Counts what is used by the default values that some function builds a record with.
    pub fn apply_uses_in_defaults(&mut self, mut use_record: impl FnMut(Atom)) {
        if self.uses_in_defaults.is_empty() {
            return;
        }
        let reached = reachable(self.node_count as usize, &mut self.edges, 0..self.names.len() as Node);
        for (_, used) in self.uses_in_defaults.iter().filter(|(node, _)| reached[*node as usize]) {
            match *used {
                Use::Import(function) => _ = self.used_imports.insert(function),
                Use::Record(name) => use_record(name),
            }
        }
    }

    fn check_undefined_functions(&mut self, cx: &mut Context<'a>) {
        let Functions { undefined, names, on_load, nodes, .. } = self;
        undefined.sort_by_key(|&(function, place, _)| (function, place.file, place.at.position()));
        undefined.dedup_by_key(|&mut (function, place, _)| (function, place.file, place.at.position()));
        for uses in undefined.chunk_by(|a, b| a.0 == b.0) {
            let guess = cx.suggester.function(uses[0].0, names);
            for &(function, place, is_listed) in uses {
                let entry = cx.report.error(place, FunctionProblem::Undefined(function)).guess(guess.clone());
                entry.problem.item = is_listed.then_some(function);
            }
        }
        if let [(function @ FunctionName { arity: 0, .. }, place)] = on_load[..]
            && !nodes.contains_key(&function)
        {
            let guess = cx.suggester.same_arity(function, names);
            cx.report.error(place, FunctionProblem::UndefinedOnLoad(function)).about(function).guess(guess);
        }
    }

    fn check_unused_functions(&mut self, cx: &mut Context<'a>) {
        if cx.settings.export_all || !cx.warns(Warn::UnusedFunction) {
            return;
        }
        let Functions { exports, on_load, nodes, edges, node_count, definitions, .. } = self;
        let roots = exports.iter().chain(on_load.iter().map(|(function, _)| function));
        let roots = roots.filter_map(|function| nodes.get(function).copied()).chain(0..predefined().len() as Node);
        let reached = reachable(*node_count as usize, edges, roots);
        for definition in definitions.iter().filter(|definition| !reached[definition.node as usize]) {
            if !cx.settings.lists(atom!("nowarn_unused_function"), &function_term(definition.name)) {
                cx.report.warning(definition.place, FunctionProblem::Unused(definition.name));
            }
        }
    }

    fn check_unused_imports(&self, cx: &mut Context<'a>) {
        for &(import, place) in &self.import_attributes {
            let function = FunctionName::new(import.function, import.arity);
            if cx.settings.warns(Warn::UnusedImport)
                && self.imported_from(function) == Some(import.module)
                && !self.used_imports.contains(&function)
            {
                cx.report.warning(place, FunctionProblem::UnusedImport(import)).about(function);
            }
        }
    }

    fn check_remote_references(&mut self, cx: &mut Context<'a>, declares_callbacks: bool) {
        let Some(module) = cx.module.filter(|_| cx.warns(Warn::UnexportedFunction) && !cx.settings.export_all) else {
            return;
        };
        let generated = declares_callbacks.then(|| FunctionName::new(atom!("behaviour_info"), 1));
        let mut reported = FxHashSet::default();
        for (function, at) in std::mem::take(&mut self.remote_references) {
            if !self.is_exported(function) && Some(function) != generated && reported.insert((function, at.position()))
            {
                cx.warning(at, FunctionProblem::Unexported(qualified(module, function)));
            }
        }
    }

    fn check_missing_specs(&self, cx: &mut Context<'a>, specified: impl FnOnce() -> FxHashSet<FunctionName>) {
        let [all, exported, documented] =
            [Warn::MissingSpecAll, Warn::MissingSpec, Warn::MissingSpecDocumented].map(|switch| cx.warns(switch));
        if !(all || exported || documented) {
            return;
        }
        let specified = specified();
        for &Definition { name, place, hidden, .. } in &self.definitions {
            let wanted = all || (exported || !hidden) && self.is_exported(name) && self.is_written(name);
            if wanted && !specified.contains(&name) {
                cx.report.warning(place, FunctionProblem::MissingSpec(name));
            }
        }
    }

    /// Notes a definition, whose code is checked next. `hidden` is what its documentation says.
    pub fn define(&mut self, cx: &mut Context<'a>, function: &Function, hidden: bool) {
        let (name, place) = (function.name, cx.place(function.at));
        let node = self.nodes[&name];
        let earlier = self.first_definitions[node as usize].map(|index| self.definitions[index].place);
        self.first_definitions[node as usize].get_or_insert(self.definitions.len());
        self.definitions.push(Definition { name, node, place, hidden });
        self.current = node;
        if earlier.is_some() || !self.is_written(name) {
            let entry = cx.report.error(place, FunctionProblem::Redefined(name));
            earlier.map(|earlier| entry.label_in(earlier, "first defined here"));
        } else {
            if name.arity > MAX_ARGUMENTS {
                cx.report.error(place, FunctionProblem::TooManyArguments(name.arity));
            }
            if self.imported_from(name).is_some() {
                cx.report.error(place, FunctionProblem::DefinedImport(name));
            }
        }
    }
}

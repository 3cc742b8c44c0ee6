//! The module's attributes, its functions, and the functions that the compiler adds.

use diagnostic::Problem;
use erl_parse::ast::{self, Attribute, Form};
use rustc_hash::FxHashSet;
use term::{Atom, FunctionName, Term, atom};

use super::{Enclosing, Lowerer};
use crate::coverage::Coverage;
use crate::declarations::Home;
use crate::nodes::Nodes;
use crate::ops::Line;
use crate::options::function_names;
use crate::tree::{Clause, Expr, Function, FunctionId, Kind, Module, Pattern};

impl<'a> Lowerer<'a, '_> {
    pub(super) fn module(mut self, forms: &[Form]) -> Result<Module<'a>, Vec<Problem>> {
        for form in forms {
            if let Form::Function(function) = form {
                self.new_function(function.name, Line::NONE);
            }
        }
        let defined = self.functions.len();
        let mut sizes = Vec::with_capacity(defined);
        let mut coverage = self.options.line_coverage.then(|| Coverage::new(self.options.release));
        let mut main_file = None;
        for form in forms {
            match form {
                Form::Attribute(_, Attribute::File(name, _)) => {
                    self.file = Atom::new(name);
                    main_file.get_or_insert(self.file);
                }
                Form::Function(function) => {
                    let coverage = coverage.as_mut().filter(|_| main_file.is_none_or(|main| main == self.file));
                    let covered = coverage.map(|coverage| coverage.function(function));
                    sizes.push(self.top_level(FunctionId::new(sizes.len()), covered.as_ref().unwrap_or(function)));
                }
                _ => {}
            }
        }
        let records = self.native_records(forms);
        self.apply_attributes(forms, defined);
        self.choose_inlined(&sizes);
        self.add_behaviour_info(forms);
        self.add_module_info();
        if !self.problems.is_empty() {
            return Err(self.problems);
        }
        Ok(Module {
            name: self.declared.module,
            functions: self.functions,
            records,
            used: self.scope.used,
            reread: self.scope.reread,
        })
    }

    fn new_function(&mut self, name: FunctionName, line: Line) -> FunctionId {
        let id = FunctionId::new(self.functions.len());
        self.functions.push(Function::new(id, name, line));
        id
    }

    /// A function in the current one, still without a name or clauses.
    pub(super) fn new_nested(&mut self, kind: Kind, arity: usize, line: Line) -> FunctionId {
        let id = self.new_function(FunctionName::new(Atom::UNDEFINED, arity as u32), line);
        (self.function(id).kind, self.function(id).outermost) = (kind, self.enclosing.id);
        id
    }

    /// Lowers a function and those nested in it, and returns its size.
    fn top_level(&mut self, id: FunctionId, function: &ast::Function) -> u32 {
        self.enclosing = Enclosing::new(id, function.name);
        let (at, nodes) = (function.clauses.first().map_or(function.at, |clause| clause.at), self.nodes);
        (self.function(id).at, self.function(id).file, self.function(id).line) = (at, self.file, self.line(at));
        self.function(id).clauses = self.each(&function.clauses, Self::function_clause);
        self.complete_captures();
        self.nodes - nodes
    }

    /// Lowers the clauses of a function that is nested in the current one.
    pub(super) fn nested(&mut self, id: FunctionId, lower: impl FnOnce(&mut Self) -> &'a [Clause<'a>]) {
        self.scope.open_function();
        self.function(id).clauses = lower(self);
        let needs = self.scope.close_function();
        self.function(id).captured = needs.variables;
        self.enclosing.calls_outwards.extend(needs.functions.into_iter().map(|callee| (id, callee)));
    }

    /// What an enclosing function captures is known only once it ends, so its inner callers learn it here.
    fn complete_captures(&mut self) {
        let mut calls = std::mem::take(&mut self.enclosing.calls_outwards);
        calls.sort_unstable();
        for (caller, callee) in calls {
            let needed = self.function(callee).captured.clone();
            let captured = &mut self.function(caller).captured;
            let known: FxHashSet<_> = captured.iter().copied().collect();
            captured.extend(needed.into_iter().filter(|var| !known.contains(var)));
        }
    }

    fn defined(&mut self, name: FunctionName) -> Option<&mut Function<'a>> {
        match self.declared.home(name.name, name.arity as usize)? {
            Home::Local(id) => Some(self.function(id)),
            Home::Imported(_) => None,
        }
    }

    fn apply_attributes(&mut self, forms: &[Form], defined: usize) {
        let mut lists_nifs = false;
        for form in forms {
            let mut mark = |names: &mut dyn Iterator<Item = FunctionName>, set: fn(&mut Function)| {
                names.for_each(|name| self.defined(name).map_or((), set));
            };
            match form {
                Form::Attribute(_, Attribute::Export(names)) => mark(&mut names.iter().copied(), |f| f.exported = true),
                Form::Attribute(_, Attribute::Other(name, value)) if *name == atom!("on_load") => {
                    mark(&mut function_names(value), |function| function.on_load = true);
                }
                Form::Attribute(_, Attribute::Other(name, value)) if *name == atom!("nifs") => {
                    lists_nifs = true;
                    mark(&mut function_names(value), |function| function.nif = true);
                }
                _ => {}
            }
        }
        for function in &mut self.functions[..defined] {
            function.exported |= self.options.export_all;
            function.nif |= self.loads_nifs && !lists_nifs;
        }
    }

    fn choose_inlined(&mut self, sizes: &[u32]) {
        for (function, &size) in self.functions.iter_mut().zip(sizes) {
            let is_small = self.options.inline_size.is_some_and(|most| size <= most);
            function.inline =
                (!function.nif && (is_small || self.options.inline.contains(&function.name))).then_some(size);
        }
    }

    fn add_exported(&mut self, name: Atom, clauses: &[Clause<'a>]) {
        let id = self.new_function(FunctionName::new(name, clauses[0].patterns.len() as u32), Line::NONE);
        self.function(id).clauses = self.slice(clauses);
        self.function(id).exported = true;
    }

    fn add_behaviour_info(&mut self, forms: &[Form]) {
        let (mut callbacks, mut optional) = (Vec::new(), Vec::new());
        for form in forms {
            match form {
                Form::Attribute(_, Attribute::Callback(spec)) => callbacks.push(spec.function.into()),
                Form::Attribute(_, Attribute::Other(name, value)) if *name == atom!("optional_callbacks") => {
                    optional.extend(function_names(value).map(Term::from));
                }
                _ => {}
            }
        }
        if !callbacks.is_empty() {
            let answers = [(atom!("callbacks"), callbacks), (atom!("optional_callbacks"), optional)];
            let clauses = answers.map(|(question, answer)| {
                Clause::new(self.slice(&[Pattern::Literal(self.term(question))]), self.literal(Term::list(answer)))
            });
            self.add_exported(atom!("behaviour_info"), &clauses);
        }
    }

    fn add_module_info(&mut self) {
        let key = self.new_var();
        let (patterns, arguments) =
            (self.slice(&[Pattern::Bind(key)]), [self.literal(self.declared.module), Expr::Var(key)]);
        for arity in 0..=1 {
            let body = self.call_remote(Line::NONE, Atom::ERLANG, atom!("get_module_info"), &arguments[..=arity]);
            self.add_exported(atom!("module_info"), &[Clause::new(&patterns[..arity], body)]);
        }
    }
}

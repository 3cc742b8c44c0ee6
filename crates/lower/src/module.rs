//! The module's attributes, its functions, and the functions that the compiler adds.

use diagnostic::Problem;
use erl_parse::ast::{self, Attribute, Form};
use rustc_hash::FxHashSet;
use term::{Atom, FunctionName, Term, atom};

use crate::Lowerer;
use crate::coverage::Coverage;
use crate::declarations::Home;
use crate::ops::Line;
use crate::options::function_names;
use crate::tree::{Clause, Expr, Function, FunctionId, Module, Pattern};

const MAX_ARITY: u32 = 255;

/// The top-level function being lowered.
pub(crate) struct Enclosing {
    pub name: FunctionName,
    /// Numbers funs and comprehensions as they are written.
    written: u32,
    /// Numbers the functions that can call themselves.
    recursive: u32,
    /// Each nested function that calls an enclosing one, and that one.
    calls_outwards: Vec<(FunctionId, FunctionId)>,
}

impl Enclosing {
    pub fn new(name: FunctionName) -> Self {
        Enclosing { name, written: 0, recursive: 0, calls_outwards: Vec::new() }
    }

    pub fn next_written(&mut self) -> u32 {
        self.written += 1;
        self.written - 1
    }

    /// The name of a nested function, such as `'-f/1-fun-0-'`.
    pub fn nested_name(&self, kind: &str, number: u32) -> Atom {
        fitting_atom(&format!("-{}/{}-{kind}", self.name.name.as_str(), self.name.arity), &format!("-{number}-"))
    }

    pub fn recursive_name(&mut self, kind: &str, arity: usize) -> Atom {
        self.recursive += 1;
        self.nested_name(&format!("{kind}/{arity}"), self.recursive - 1)
    }
}

/// `start` and `end` as one atom. If that is too long, a checksum stands for the end of `start`.
fn fitting_atom(start: &str, end: &str) -> Atom {
    if start.len() + end.len() <= Atom::MAX_CHARACTERS || start.chars().count() + end.len() <= Atom::MAX_CHARACTERS {
        return Atom::new(&format!("{start}{end}"));
    }
    let checksum = start.bytes().fold(0_u64, |sum, byte| sum.wrapping_mul(1_000_003).wrapping_add(byte.into()));
    Atom::new(&format!("{}~{checksum:x}{end}", start.chars().take(200).collect::<String>()))
}

impl<'a> Lowerer<'a> {
    pub(crate) fn module(mut self, forms: &'a [Form]) -> Result<Module<'a>, Vec<Problem>> {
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
                    let function = match coverage.as_mut().filter(|_| main_file.is_none_or(|main| main == self.file)) {
                        Some(coverage) => self.arena.sources.alloc(coverage.function(function)),
                        None => function,
                    };
                    sizes.push(self.top_level(FunctionId::new(sizes.len()), function));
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
        Ok(Module { name: self.declared.module, functions: self.functions, records, used: self.scope.used })
    }

    pub(crate) fn new_function(&mut self, name: FunctionName, line: Line) -> FunctionId {
        self.functions.push(Function {
            name,
            line,
            outermost: FunctionId::new(self.functions.len()),
            captured: Vec::new(),
            clauses: &[],
            stub: None,
            exported: false,
            on_load: false,
            nif: false,
            is_comprehension: false,
            inline: None,
        });
        FunctionId::new(self.functions.len() - 1)
    }

    /// Lowers a function and those nested in it, and returns its size.
    fn top_level(&mut self, id: FunctionId, function: &'a ast::Function) -> u32 {
        self.enclosing = Enclosing::new(function.name);
        let (first_nested, nodes) = (self.functions.len(), self.nodes);
        self.function(id).line = self.line(function.clauses.first().map_or(function.at, |clause| clause.at));
        self.function(id).clauses = self.each(&function.clauses, Self::function_clause);
        self.complete_captures();
        for (number, nested) in (first_nested..self.functions.len()).enumerate() {
            let nested = FunctionId::new(nested);
            let captured = self.function(nested).captured.len() as u32;
            if captured > 0 {
                self.add_stub(nested, |this| this.enclosing.nested_name("inlined", number as u32));
            }
            self.function(nested).outermost = id;
            self.function(nested).name.arity += captured;
            let name = self.function(nested).name;
            if name.arity > MAX_ARITY {
                let message = format!(
                    "System limit reached: generated function {}/{} has too many arguments.",
                    name.name, name.arity
                );
                let problem = Problem::error("too_many_arguments", message).at(function.at).in_file(self.file.as_str());
                self.problems.push(problem.with_hint("a fun's arguments and captured variables may be 255 in all"));
            }
        }
        self.nodes - nodes
    }

    /// Lowers the clauses of a function that is nested in the current one.
    pub(crate) fn nested(&mut self, id: FunctionId, lower: impl FnOnce(&mut Self) -> &'a [Clause<'a>]) {
        self.scope.open_function();
        let in_guard = std::mem::take(&mut self.in_guard);
        self.function(id).clauses = lower(self);
        self.in_guard = in_guard;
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

    fn add_stub(&mut self, id: FunctionId, name: impl FnOnce(&Self) -> Atom) {
        let function = &self.functions[id.index()];
        if !function.clauses.iter().any(Clause::always_matches) {
            let (arity, line) = (function.name.arity, function.line);
            self.function(id).stub = Some(self.new_function(FunctionName::new(name(self), arity), line));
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
        let named: FxHashSet<_> = self.options.inline.iter().collect();
        for (index, &size) in sizes.iter().enumerate() {
            let (id, function) = (FunctionId::new(index), &self.functions[index]);
            let name = function.name;
            if !function.nif && (named.contains(&name) || self.options.inline_size.is_some_and(|most| size <= most)) {
                self.function(id).inline = Some(size);
                self.add_stub(id, |_| {
                    fitting_atom(&format!("-inlined-{}", name.name.as_str()), &format!("/{}-", name.arity))
                });
            }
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
        let key = self.scope.new_var();
        let (patterns, arguments) =
            (self.slice(&[Pattern::Bind(key)]), [self.literal(self.declared.module), Expr::Var(key)]);
        for arity in 0..=1 {
            let body = self.call_remote(Line::NONE, Atom::ERLANG, atom!("get_module_info"), &arguments[..=arity]);
            self.add_exported(atom!("module_info"), &[Clause::new(&patterns[..arity], body)]);
        }
    }
}

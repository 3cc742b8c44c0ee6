//! Editing a module function by function.
//!
//! A function is parsed and checked once, against the module's records, imports and options. What concerns the module
//! as a whole is checked when it is compiled, on an outline in which each function is only its local calls.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use beam_lib::Beam;
use diagnostic::{Location, Problem};
use erl_parse::ast::{Attribute, Clause, Expr, ExprKind, Form, Function};
use erl_parse::internal::{is_auto_imported, is_old_type_test};
use erl_scan::{Scanner, Tokens};
use term::{Atom, FunctionName, atom};

use crate::input::Input;
use crate::unit::{Step, Unit};
use crate::{CompileOption, Compiler, Failure, InMemory, Options, Outcome, Parsed, passes, transform};

/// The problems that other functions, added or exported later, can put right.
const OF_THE_MODULE: [&str; 4] = ["undefined_function", "unused_function", "unexported_function", "missing_spec"];

/// The errors of an attribute that later functions and types can put right.
const MENDED_LATER: [&str; 7] = [
    "bad_inline",
    "bad_nowarn_unused_function",
    "spec_fun_undefined",
    "undefined_function",
    "undefined_nif",
    "undefined_on_load",
    "undefined_type",
];

/// A module whose functions can be added, replaced and removed. A call that fails changes nothing.
///
/// ```
/// use compile::{ModuleBuilder, Options};
///
/// let mut builder = ModuleBuilder::new("sums".into(), Options::default());
/// for text in ["test(K) -> K+1.", "test(K,J) -> K+J."] {
///     let added = builder.add(text)?;
///     builder.export(added.name)?;
/// }
/// assert_eq!(builder.add("test(K) -> J.").unwrap_err().to_string(), "test/1:1:12: variable 'J' is unbound");
///
/// let compiled = builder.compile()?;
/// assert_eq!((compiled.module.as_str(), builder.functions().count()), ("sums", 2));
/// # Ok::<(), Box<compile::Failure>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ModuleBuilder {
    name: Atom,
    options: Options,
    features: Vec<Atom>,
    /// All but the exports, and what belongs to a function.
    attributes: Vec<Form>,
    exports: BTreeSet<FunctionName>,
    functions: BTreeMap<FunctionName, Definition>,
    /// They outlast a replacement of their functions.
    specs: BTreeMap<FunctionName, Form>,
    /// Whether a function with the name of a BIF has come or gone, which changes what other functions mean.
    needs_full_check: bool,
}

/// A function that a [`ModuleBuilder`] has accepted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Added {
    /// Its name and arity.
    pub name: FunctionName,
    /// The warnings about it. Compiling does not repeat them.
    pub warnings: Vec<Problem>,
}

#[derive(Clone, Debug)]
struct Definition {
    file: Arc<str>,
    function: Function,
    calls: Vec<(FunctionName, Location)>,
    /// Its `-doc` attributes, which outlast a replacement.
    attributes: Vec<Form>,
}

impl ModuleBuilder {
    /// A module without functions.
    pub fn new(name: Atom, options: Options) -> Self {
        let attributes = vec![Form::Attribute(Location::NONE, Attribute::Module(name))];
        let (features, exports, functions, specs) = Default::default();
        ModuleBuilder { name, options, features, attributes, exports, functions, specs, needs_full_check: false }
    }

    /// The module in this source text, which must be free of errors.
    pub fn from_source(source: &str, options: Options) -> Result<Self, Box<Failure>> {
        Self::from_parsed(Compiler::new(&InMemory::default()).start(Input::Text(source), &options))
    }

    /// The module that [`Compiler::parse`] has read, with its headers, and after its parse transforms.
    pub fn from_parsed(Parsed(mut unit): Parsed) -> Result<Self, Box<Failure>> {
        unit.run("transform", transform::run);
        unit.run("lint", passes::lint);
        let mut builder = ModuleBuilder::new(unit.module(), unit.given.clone());
        builder.features.clone_from(&unit.features);
        builder.take_apart(std::mem::take(&mut unit.forms), unit.file.clone());
        finish(unit).map(|_| builder)
    }

    /// The module in a BEAM file's debug information.
    pub fn from_beam(beam: &Beam, mut options: Options) -> Result<Self, Box<Failure>> {
        let unusable = |why: String| failure(Problem::error("bad_beam", format!("module {}: {why}", beam.module())));
        let code = beam.abstract_code().map_err(|error| unusable(error.to_string()))?;
        let code = code.ok_or_else(|| unusable("it was compiled without debug_info".into()))?;
        let forms: Result<_, _> = code.elements().map(Form::from_term).collect();
        let information = beam.compile_info().unwrap_or_default();
        let mut recorded = information.elements().filter_map(|entry| entry.as_tuple()?.get(1)?.to_vec()).flatten();
        options.extend(recorded.find(|option| **option == atom!("export_all").into()).map(CompileOption::from_term));
        let mut builder = ModuleBuilder::new(beam.module(), options);
        builder.features = beam.features().unwrap_or_default();
        builder.take_apart(forms.map_err(|error| unusable(error.to_string()))?, "".into());
        Ok(builder)
    }

    fn take_apart(&mut self, forms: Vec<Form>, mut file: Arc<str>) {
        let mut documentation = Vec::new();
        self.attributes.clear();
        for form in forms {
            match form {
                Form::Function(function) => {
                    let (calls, attributes) = (function.local_calls(), std::mem::take(&mut documentation));
                    self.functions
                        .insert(function.name, Definition { file: file.clone(), function, calls, attributes });
                }
                Form::Attribute(_, Attribute::Export(names)) => self.exports.extend(names),
                Form::Attribute(_, Attribute::Spec(ref spec)) => _ = self.specs.insert(spec.function, form),
                Form::Attribute(_, Attribute::Other(name, _)) if name == atom!("doc") => documentation.push(form),
                Form::Attribute(_, ref attribute) => {
                    match attribute {
                        Attribute::File(name, _) => file = name.clone(),
                        Attribute::Type(_) | Attribute::Callback(_) => self.attributes.append(&mut documentation),
                        _ => {}
                    }
                    self.attributes.push(form);
                }
                Form::Problem(_) | Form::Eof(_) => {}
            }
        }
    }

    /// The module's name.
    pub fn name(&self) -> Atom {
        self.name
    }

    /// The options that it is compiled with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The functions, by name.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = &Function> {
        self.functions.values().map(|definition| &definition.function)
    }

    /// The functions that are exported, by name.
    pub fn exports(&self) -> impl ExactSizeIterator<Item = FunctionName> {
        self.exports.iter().copied()
    }

    /// Adds a function, or replaces the one of its name and arity. The text has no macros, and ends in a full stop.
    ///
    /// Messages and stack traces count lines in this text, and call it `name/arity`. It may call functions that are
    /// added later; [`compile`](Self::compile) reports those that never are.
    pub fn add(&mut self, text: &str) -> Result<Added, Box<Failure>> {
        let fault = |at| failure(Problem::error("not_a_function", "expected exactly one function").at(at));
        match self.parse(text, fault)? {
            (_, Form::Function(function)) => self.add_form(function),
            (at, _) => Err(fault(at)),
        }
    }

    /// The one form in a text, and where it starts. `fault` is for a second one.
    fn parse(&self, text: &str, fault: impl Fn(Location) -> Box<Failure>) -> Result<(Location, Form), Box<Failure>> {
        let (mut scanner, mut tokens) = (Scanner::new(text), Tokens::new(self.options.release));
        let form = scanner.form(&mut tokens).and_then(|_| erl_parse::parse_form(&tokens));
        let form = form.map_err(|problem| failure(*problem))?;
        let end = tokens.list.len();
        scanner.form(&mut tokens).map_err(|problem| failure(*problem))?;
        tokens.list.get(end).map_or(Ok((tokens.list[0].at, form)), |extra| Err(fault(extra.at)))
    }

    /// Adds an attribute such as `-spec`, `-record`, `-type` or `-behaviour`, given as for [`add`](Self::add).
    ///
    /// It replaces the specification, record or type of its name. A specification may come before its function, and
    /// a type after its use. A record must come before the functions that use it, which must still fit when it is replaced.
    pub fn add_attribute(&mut self, text: &str) -> Result<(), Box<Failure>> {
        let fault = |at| failure(Problem::error("not_an_attribute", "expected exactly one attribute").at(at));
        match self.parse(text, fault)? {
            (_, Form::Attribute(at, attribute)) => self.add_attribute_form(at, attribute),
            (at, _) => Err(fault(at)),
        }
    }

    /// Like [`add_attribute`](Self::add_attribute), for an attribute's form.
    pub fn add_attribute_form(&mut self, at: Location, attribute: Attribute) -> Result<(), Box<Failure>> {
        let refuse = |message: &str| Err(failure(Problem::error("bad_attribute", message).at(at)));
        let specified = match &attribute {
            Attribute::Module(_) | Attribute::File(..) => return refuse("the builder writes this attribute itself"),
            Attribute::Export(_) => return refuse("functions are exported with `export`"),
            Attribute::Other(name, _) if *name == atom!("doc") => return refuse("-doc belongs to no form here"),
            Attribute::Spec(spec) => Some(spec.function),
            _ => None,
        };
        let form = Form::Attribute(at, attribute);
        let mut attributes = self.attributes.clone();
        let old = attributes.iter_mut().find(|old| defined_by(old).is_some() && defined_by(old) == defined_by(&form));
        // These can change what the functions mean.
        let reaches_functions = old.is_some()
            || matches!(&form, Form::Attribute(_, Attribute::Import(..)))
            || matches!(&form, Form::Attribute(_, Attribute::Other(name, _)) if *name == atom!("compile"));
        match old {
            Some(old) => *old = form,
            None => attributes.push(form),
        }
        let mut forms = attributes.clone();
        for definition in self.functions.values().filter(|_| reaches_functions) {
            forms.extend([file_attribute(&definition.file), Form::Function(definition.function.clone())]);
        }
        let environment = InMemory::default();
        let compiler = Compiler::new(&environment);
        let mut unit = self.unit(&compiler, forms, &self.options);
        unit.run("lint", |unit| {
            let mut problems = passes::lint_problems(unit, &unit.forms);
            problems.retain(|it| it.severity == diagnostic::Severity::Error && !MENDED_LATER.contains(&it.code));
            unit.note(problems)
        });
        finish(unit)?;
        if let Some(name) = specified {
            self.specs.extend(attributes.pop().map(|spec| (name, spec)));
        }
        self.attributes = attributes;
        Ok(())
    }

    /// Like [`add`](Self::add), for a function's form.
    pub fn add_form(&mut self, function: Function) -> Result<Added, Box<Failure>> {
        let (name, calls) = (function.name, function.local_calls());
        let file: Arc<str> = name.to_string().into();
        let is_context = |form: &&Form| match form {
            Form::Attribute(_, Attribute::Other(name, _)) => *name == atom!("compile"),
            _ => !matches!(form, Form::Attribute(_, Attribute::Callback(_))),
        };
        let mut forms: Vec<Form> = self.attributes.iter().filter(is_context).cloned().collect();
        forms.push(Form::Attribute(Location::NONE, Attribute::Export(vec![name])));
        let called: BTreeSet<_> = calls.iter().map(|call| call.0).filter(|callee| *callee != name).collect();
        let known = called.into_iter().filter(|callee| self.functions.contains_key(callee));
        forms.extend(known.map(|callee| outline(callee, Location::NONE, [])));
        forms.extend([file_attribute(&file), Form::Function(function.clone())]);

        let is_relevant =
            |problem: &Problem| problem.file.as_ref() == Some(&file) && !OF_THE_MODULE.contains(&problem.code);
        let environment = InMemory::default();
        let compiler = Compiler::new(&environment);
        let mut unit = self.unit(&compiler, forms, &self.options);
        unit.run("lint", |unit| {
            let problems = passes::lint_problems(unit, &unit.forms);
            let is_whole = problems.iter().all(|problem| problem.severity != diagnostic::Severity::Error);
            unit.note(problems.into_iter().filter(is_relevant))?;
            let advice = is_whole.then(|| erl_lint::opportunistic(&unit.forms, &passes::lint_options(unit)));
            unit.note(advice.into_iter().flatten().filter(is_relevant))
        });
        let warnings = finish(unit)?.warnings;

        let old = self.functions.remove(&name);
        self.needs_full_check |= old.is_none() && self.is_predefined(name);
        let attributes = old.map(|old| old.attributes).unwrap_or_default();
        self.functions.insert(name, Definition { file, function, calls, attributes });
        Ok(Added { name, warnings })
    }

    /// Removes a function with its export, specification and documentation, and gives it back if it was there.
    pub fn remove(&mut self, name: FunctionName) -> Option<Function> {
        let definition = self.functions.remove(&name)?;
        self.exports.remove(&name);
        self.specs.remove(&name);
        self.needs_full_check |= self.is_predefined(name);
        Some(definition.function)
    }

    /// Exports a function that the module has.
    pub fn export(&mut self, name: FunctionName) -> Result<(), Box<Failure>> {
        if !self.functions.contains_key(&name) {
            return Err(failure(Problem::error("undefined_function", format!("function {name} undefined"))));
        }
        self.exports.insert(name);
        Ok(())
    }

    /// Makes a function local, and tells whether it was exported.
    pub fn unexport(&mut self, name: FunctionName) -> bool {
        self.exports.remove(&name)
    }

    /// The module's forms.
    pub fn to_forms(&self) -> Vec<Form> {
        self.assemble(|definition| Form::Function(definition.function.clone()))
    }

    /// Compiles the module. The warnings are those about the module as a whole, such as unused functions.
    pub fn compile(&self) -> Outcome {
        self.compile_with(&self.options)
    }

    /// Compiles with other options, such as another release.
    pub fn compile_with(&self, options: &Options) -> Outcome {
        let environment = InMemory::default();
        let compiler = Compiler::new(&environment);
        let mut unit = self.unit(&compiler, self.to_forms(), options);
        unit.run("lint", |unit| self.check_whole(unit));
        Parsed(unit).finish()
    }

    fn check_whole(&self, unit: &mut Unit) -> Step {
        let mut problems = if self.needs_full_check || unit.options.release != self.options.release {
            passes::lint_problems(unit, &unit.forms)
        } else {
            let is_local =
                |(name, _): &(FunctionName, _)| !self.is_predefined(*name) || self.functions.contains_key(name);
            let outlined = self.assemble(|Definition { function, calls, .. }| {
                outline(function.name, function.at, calls.iter().copied().filter(is_local))
            });
            passes::lint_problems(unit, &outlined)
        };
        problems.retain(|problem| {
            problem.severity == diagnostic::Severity::Error
                || OF_THE_MODULE.contains(&problem.code)
                || problem.code == "undefined_behaviour_func"
        });
        unit.note(problems)
    }

    fn unit<'a>(&self, compiler: &'a Compiler, forms: Vec<Form>, options: &'a Options) -> Unit<'a> {
        let Parsed(mut unit) = compiler.start(Input::Forms(forms), options);
        unit.is_checked = true;
        unit.enable_features(self.features.clone());
        unit
    }

    fn assemble(&self, function: impl Fn(&Definition) -> Form) -> Vec<Form> {
        let mut forms = self.attributes.clone();
        forms.push(Form::Attribute(Location::NONE, Attribute::Export(self.exports().collect())));
        let waiting = self.specs.iter().filter(|(name, _)| !self.functions.contains_key(name));
        forms.extend(waiting.map(|(_, spec)| spec.clone()));
        let mut file = None;
        for definition in self.functions.values() {
            if file.replace(&definition.file) != Some(&definition.file) {
                forms.push(file_attribute(&definition.file));
            }
            forms.extend(
                definition
                    .attributes
                    .iter()
                    .chain(self.specs.get(&definition.function.name))
                    .cloned()
                    .chain([function(definition)]),
            );
        }
        forms
    }

    /// Whether a call by this name means something without a function in the module.
    fn is_predefined(&self, function: FunctionName) -> bool {
        let release = self.options.release;
        is_auto_imported(function, release)
            || is_old_type_test(function, release)
            || function.name == atom!("record_info")
    }
}

/// The record, or the type with its arity, that a form defines.
fn defined_by(form: &Form) -> Option<(Atom, Option<usize>)> {
    match form {
        Form::Attribute(_, Attribute::Record(record)) => Some((record.name, None)),
        Form::Attribute(_, Attribute::Type(ty)) => Some((ty.name, Some(ty.parameters.len()))),
        _ => None,
    }
}

fn file_attribute(file: &Arc<str>) -> Form {
    Form::Attribute(Location::NONE, Attribute::File(file.clone(), 1))
}

/// A function that makes these calls, and of whose result nothing is known.
fn outline(name: FunctionName, at: Location, calls: impl IntoIterator<Item = (FunctionName, Location)>) -> Form {
    let repeated = |kind: ExprKind, count: u32| (0..count).map(|_| Expr::new(at, kind.clone())).collect();
    let call = |(callee, at): (FunctionName, Location)| {
        let name = Expr::new(at, ExprKind::Atom(callee.name));
        Expr::new(at, ExprKind::Call(name.into(), repeated(ExprKind::Nil, callee.arity)))
    };
    let body = calls.into_iter().chain([(name, at)]).map(call).collect();
    let patterns = repeated(ExprKind::Var(Atom::UNDERSCORE), name.arity);
    Form::Function(Function { at, name, clauses: vec![Clause { at, patterns, guards: Vec::new(), body }] })
}

/// The problems that a unit has so far.
fn finish(mut unit: Unit) -> Outcome {
    unit.run("validated", |unit| unit.deliver_in_memory([]));
    unit.into_outcome(false)
}

fn failure(problem: Problem) -> Box<Failure> {
    Box::new(Failure { errors: vec![problem], ..Failure::default() })
}

//! The walk over the forms, which hands each to the part of the linter that it concerns.
//!
//! Needs: forms as the parser or a parse transform leaves them.
//! Promises: a module without errors can be compiled; every variable, function and record in it is defined.
//! Cost: one visit per node, and one look at each form beforehand.

use diagnostic::{Location, Problem};
use erl_parse::ast::{Attribute, Form};
use term::{Atom, Term, atom};

use crate::attributes::PlainAttributes;
use crate::behaviours::{Behaviours, check_behaviours};
use crate::code::Code;
use crate::context::Context;
use crate::docs::Docs;
use crate::functions::Functions;
use crate::options::Options;
use crate::records::Records;
use crate::report::Place;
use crate::types::{TypeWalk, Types};
use crate::variables::Variables;

problems! {
    /// A form that is missing or out of place.
    enum OrderProblem {
        NoModule = "undefined_module", "no module definition" => "the first form must be `-module(name).`";
        SecondModule = "redefine_module", "redefining module";
        Parameterized = "pmod_unsupported", "parameterized modules are no longer supported";
        AfterFunctions(name: Atom) = "attribute", "attribute {name} after function definitions"
            => "move it above the first function";
    }
}

/// How far the module has come; some attributes are legal only before the first function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Start,
    Attributes,
    Functions,
}

pub(crate) struct Linter<'a> {
    cx: Context<'a>,
    stage: Stage,
    /// The attributes without a syntax of their own, most of which are checked when all else is known.
    attributes: Vec<(Atom, Place<'a>, &'a Term)>,
    behaviours: Vec<(Place<'a>, &'a Term)>,
    docs: Docs<'a>,
    functions: Functions<'a>,
    records: Records<'a>,
    types: Types<'a>,
    /// Empty between forms, and kept for its memory.
    variables: Variables,
}

impl<'a> Linter<'a> {
    pub fn new(forms: &'a [Form], options: &'a Options) -> Self {
        let cx = Context::new(forms, options);
        Linter {
            stage: Stage::Start,
            attributes: Vec::new(),
            behaviours: Vec::new(),
            docs: Docs::default(),
            functions: Functions::new(forms, &cx.settings),
            records: Records::default(),
            types: Types::new(forms),
            variables: Variables::new(),
            cx,
        }
    }

    pub fn check(mut self, forms: &'a [Form], known: &dyn Behaviours) -> Vec<Problem> {
        let first_file = self.cx.file;
        for form in forms {
            match form {
                Form::Problem(problem) => self.cx.report.pass_on(problem, self.cx.file),
                Form::Attribute(at, attribute) => self.attribute(attribute, *at),
                Form::Function(function) => {
                    self.enter(Stage::Functions, function.at);
                    self.functions.define(&mut self.cx, function, self.docs.attach());
                    self.code().function(function);
                }
                Form::Eof(at) => self.enter(Stage::Functions, *at),
            }
        }
        let Linter { mut cx, attributes, behaviours, mut functions, mut records, mut types, .. } = self;
        check_behaviours(&mut cx, behaviours, &functions, known);
        PlainAttributes { cx: &mut cx, functions: &functions, records: &mut records }.check(attributes, first_file);
        functions.apply_uses_in_defaults(|record| records.mark_used(record));
        functions.check(&mut cx, types.declares_callbacks(), || types.specified());
        records.check_records(&mut cx);
        TypeWalk { cx: &mut cx, types: &mut types, records: &records }.check_types(&functions);
        cx.report.into_problems()
    }

    fn code(&mut self) -> Code<'_, 'a> {
        Code::new(&mut self.cx, &mut self.functions, &mut self.records, &mut self.variables)
    }

    fn type_walk(&mut self) -> TypeWalk<'_, 'a> {
        TypeWalk { cx: &mut self.cx, types: &mut self.types, records: &self.records }
    }

    fn enter(&mut self, stage: Stage, at: Location) {
        if self.stage == Stage::Start {
            self.cx.error(at, OrderProblem::NoModule);
        }
        self.stage = self.stage.max(stage);
    }

    fn attribute(&mut self, attribute: &'a Attribute, at: Location) {
        let place = self.cx.place(at);
        if let Attribute::Other(name, value) = attribute {
            self.attributes.push((*name, place, value));
        }
        match (attribute, self.stage) {
            (Attribute::File(file, _), _) => return self.cx.file = file,
            (Attribute::Other(name, _), _) if *name == atom!("compile") => return,
            (Attribute::Module(name), Stage::Start) => {
                (self.cx.module, self.stage) = (Some(*name), Stage::Attributes);
                return self.cx.check_module_name(*name, place);
            }
            (Attribute::Other(name, _), Stage::Start) if *name == atom!("module") => {
                self.stage = Stage::Attributes;
                self.cx.error(at, OrderProblem::Parameterized);
            }
            _ => self.enter(Stage::Attributes, at),
        }
        if let Some(name) = early_attribute(attribute).filter(|_| self.stage == Stage::Functions) {
            self.cx.error(at, OrderProblem::AfterFunctions(name));
            return;
        }
        match attribute {
            Attribute::File(..) => {}
            Attribute::Module(_) => self.second_module(at),
            Attribute::Export(functions) => self.functions.export(&mut self.cx, functions, place),
            Attribute::Import(module, functions) => self.functions.import(&mut self.cx, *module, functions, place),
            Attribute::ImportRecord(module, names) => self.records.import_records(&mut self.cx, *module, names, place),
            Attribute::Record(definition) => {
                if self.code().define_record(definition, place) {
                    self.type_walk().check_field_types(definition);
                }
            }
            Attribute::Type(definition) => {
                self.docs.attach();
                self.type_walk().define_type(definition, place);
            }
            Attribute::Spec(spec) => self.type_walk().spec(spec, place),
            Attribute::Callback(spec) => {
                self.docs.attach();
                self.type_walk().callback(spec, place);
            }
            Attribute::DocText(name, _) => self.docs.set_doc(&mut self.cx, *name, false, place),
            Attribute::Other(name, value) => match name.as_str() {
                "module" => self.second_module(at),
                "behaviour" | "behavior" => self.behaviours.push((place, value)),
                "export_type" => self.type_walk().export_types(value, place),
                "optional_callbacks" => self.type_walk().optional_callbacks(value, place),
                "on_load" => self.functions.on_load(&mut self.cx, value, place),
                "doc" | "moduledoc" => self.docs.doc(&mut self.cx, *name, value, place),
                _ => {}
            },
        }
    }

    fn second_module(&mut self, at: Location) {
        if self.cx.module.is_some_and(|name| !name.as_str().is_empty()) {
            self.cx.error(at, OrderProblem::SecondModule);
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

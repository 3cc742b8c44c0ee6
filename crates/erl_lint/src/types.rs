//! Types, specs and callbacks.

use diagnostic::{Link, Location, Severity};
use erl_parse::ast::{
    Attribute, Form, Name, RecordDefinition, RecordName, RecordType, Spec, Type, TypeDefinition, TypeDefinitionKind,
    TypeKind,
};
use erl_parse::constant::apply;
use rustc_hash::{FxHashMap, FxHashSet};
use term::print::Format;
use term::{Atom, FunctionName, Mfa, Release, Term, atom, recurse};

use crate::context::Context;
use crate::facts::Retired;
use crate::functions::Functions;
use crate::notices::check_retired;
use crate::options::Warn;
use crate::records::{Known, RecordProblem, Records, check_field, repeated_field};
use crate::report::{Entry, Place};
use crate::support::{Names, called, function_names, function_term, is_integer, parameters, qualified, reachable};

problems! {
    /// A mistake in a type, a spec or a callback.
    enum TypeProblem {
        Undefined(name: FunctionName) = "undefined_type" [Link::NeedsDefinition(name.name), Link::NeedsHeader], "type {} undefined", shown(name);
        Redefined(name: FunctionName) = "redefine_type", "type {} already defined", shown(name);
        RedefinedBuiltin(name: FunctionName) = "redefine_builtin_type",
            "local redefinition of built-in type: {}", shown(name);
        Unused(name: FunctionName) = "unused_type" [Link::NeedsUse], "type {} is unused", shown(name)
            => "list it in `-export_type`, or remove it";
        UnexportedOpaque(name: FunctionName) = "not_exported_opaque", "opaque type {} is not exported", shown(name);
        Bool = "renamed_type" as descriptor!("renamed_type", atom!("bool"), atom!("boolean")),
            "type bool() is now called boolean(); please use the new name instead";
        Singleton(variable: Atom) = "singleton_typevar", "type variable {variable} is only used once (is unbound)"
            => "a type's name starts with a lower-case letter and ends in `()`; for any type, write `_`";
        Malformed(kind: Atom) = "type_syntax", "bad {kind} type";
        BadExport(value: Term) = "bad_export_type", "bad export_type declaration"
            => "write `-export_type([name/0]).`";
        ExportedTwice(name: FunctionName) = "duplicated_export_type", "type {name} already exported";
        RedefinedSpec(function: FunctionName) = "redefine_spec", "spec for {function} already defined";
        RedefinedQualifiedSpec(function: Mfa) = "redefine_spec", "spec for {function} already defined";
        ForeignSpec(function: Mfa) = "bad_module", "spec for function {}:{}/{} from other module",
            Format::W.show(&function.module.into()), function.function, function.arity;
        SpecWithoutFunction(function: FunctionName) = "spec_fun_undefined" [Link::NeedsDefinition(function.name)], "spec for undefined function {function}";
        SpecArity = "spec_wrong_arity", "spec has wrong arity";
        CallbackArity = "callback_wrong_arity", "callback has wrong arity";
        RedefinedCallback(function: FunctionName) = "redefine_callback", "callback {function} already defined";
        ForeignCallback(function: Mfa) = "bad_callback", "explicit module not allowed for callback {function}";
        OptionalTwice(function: FunctionName) = "redefine_optional_callback", "optional callback {function} duplicated";
        UndefinedCallback(module: Atom, function: FunctionName) = "undefined_callback"
            as descriptor!("undefined_callback", qualified(module, function)), "callback {function} is undefined";
        CallbackBesideInfo(module: Atom, function: FunctionName) = "behaviour_info"
            as descriptor!("behaviour_info", qualified(module, function)),
            "cannot define callback attibute for {function} when behaviour_info is defined";
    }
}

fn shown(name: FunctionName) -> String {
    format!("{}{}", name.name, parameters(name.arity))
}

/// The node for whatever is used in its own right: exports, records, specs and callbacks.
const ROOT: u32 = 0;

/// One occurrence of a type variable.
#[derive(Clone, Copy)]
struct Occurrence {
    name: Name,
    /// Whether other alternatives of a union have the variable too.
    shared: bool,
}

#[derive(Default)]
pub(crate) struct Types<'a> {
    /// The types that the module defines anywhere, numbered from 1.
    nodes: FxHashMap<FunctionName, u32>,
    definitions: FxHashMap<FunctionName, (Place<'a>, TypeDefinitionKind)>,
    /// Whether a type has a name such as `map` or `range`, which OTP also gives to pieces of type syntax.
    names_syntax: bool,
    exports: FxHashSet<FunctionName>,
    /// The type whose definition is being checked.
    current: u32,
    edges: Vec<(u32, u32)>,
    variables: Vec<Occurrence>,
    specs: FxHashMap<(Option<Atom>, FunctionName), Place<'a>>,
    callbacks: FxHashMap<FunctionName, Place<'a>>,
    optional_callbacks: FxHashMap<FunctionName, Place<'a>>,
}

impl Types<'_> {
    pub fn new(forms: &[Form]) -> Self {
        let mut types = Types::default();
        for form in forms {
            if let Form::Attribute(_, Attribute::Type(definition)) = form {
                let next = types.nodes.len() as u32 + 1;
                types.nodes.entry(called(definition.name, &definition.parameters)).or_insert(next);
                types.names_syntax |=
                    matches!(definition.name.as_str(), "tuple" | "map" | "union" | "range" | "binary" | "record");
            }
        }
        types
    }

    pub fn declares_callbacks(&self) -> bool {
        !self.callbacks.is_empty() || !self.optional_callbacks.is_empty()
    }

    pub fn specified(&self) -> FxHashSet<FunctionName> {
        self.specs.keys().map(|&(_, function)| function).collect()
    }

    /// Notes a use, and tells whether the module defines the type.
    fn mention(&mut self, name: FunctionName) -> bool {
        self.nodes.get(&name).map(|&node| self.edges.push((self.current, node))).is_some()
    }

    /// erlc takes a piece of syntax for a use of the earlier type with its name and number of parts.
    fn mention_syntax(&mut self, ty: &Type) {
        let (name, parts) = match &ty.kind {
            TypeKind::AnyTuple => ("tuple", 0),
            TypeKind::Tuple(elements) => ("tuple", elements.len()),
            TypeKind::AnyMap => ("map", 0),
            TypeKind::Map(fields) => ("map", fields.len()),
            TypeKind::Union(alternatives) => ("union", alternatives.len()),
            TypeKind::Range(..) => ("range", 2),
            TypeKind::Binary(..) => ("binary", 2),
            TypeKind::Record(record) => ("record", record.fields.len() + 1),
            _ => return,
        };
        let name = FunctionName::new(Atom::new(name), parts as u32);
        if self.definitions.contains_key(&name) {
            self.mention(name);
        }
    }
}

/// The value of an integer in a type, which may be written with operators.
fn integer(ty: &Type) -> Option<Term> {
    let value = match &ty.kind {
        TypeKind::Integer(value) => Term::Integer(*value),
        TypeKind::BigInteger(value) => Term::BigInteger(value.clone()),
        TypeKind::Char(value) => u32::from(*value).into(),
        TypeKind::UnaryOp(op, operand) => recurse(|| apply(op.atom(), &[integer(operand)?]))?,
        TypeKind::BinaryOp(op, left, right) => recurse(|| apply(op.atom(), &[integer(left)?, integer(right)?]))?,
        _ => return None,
    };
    Some(value).filter(is_integer)
}

/// The walk over types.
pub(crate) struct TypeWalk<'w, 'a> {
    pub cx: &'w mut Context<'a>,
    pub types: &'w mut Types<'a>,
    pub records: &'w Records<'a>,
}

impl<'a> TypeWalk<'_, 'a> {
    pub fn define_type(&mut self, definition: &'a TypeDefinition, place: Place<'a>) {
        let name = called(definition.name, &definition.parameters);
        if self.cx.facts.is_builtin_type(name) && !self.cx.settings.has(atom!("no_auto_import_types")) {
            if !self.cx.settings.lists(atom!("nowarn_redefined_builtin_type"), &function_term(name)) {
                self.cx.warn_if(Warn::RedefinedBuiltinType, place.at, TypeProblem::RedefinedBuiltin(name));
            }
        } else if let Some(&(first, _)) = self.types.definitions.get(&name) {
            self.cx.report.error(place, TypeProblem::Redefined(name)).label_in(first, "first defined here");
            return;
        }
        self.types.definitions.insert(name, (place, definition.kind));
        self.types.current = self.types.nodes[&name];
        self.ty(&definition.body);
        definition.parameters.iter().for_each(|&parameter| self.type_variable(parameter));
        self.check_singletons();
        self.types.current = ROOT;
    }

    pub fn check_field_types(&mut self, record: &'a RecordDefinition) {
        self.type_list(record.fields.iter().filter_map(|field| field.ty.as_ref()));
        self.check_singletons();
    }

    pub fn export_types(&mut self, value: &Term, place: Place<'a>) {
        let Some(names) = function_names(value) else {
            self.cx.report.error(place, TypeProblem::BadExport(value.clone()));
            return;
        };
        for name in names {
            if self.types.exports.insert(name) {
                self.use_type(name, place.at).map(|entry| entry.about(name));
            } else {
                self.cx.report.warning(place, TypeProblem::ExportedTwice(name)).about(name);
            }
        }
    }

    pub fn spec(&mut self, spec: &'a Spec, place: Place<'a>) {
        let foreign = spec.module.filter(|&module| Some(module) != self.cx.module);
        if let Some(first) = self.types.specs.insert((foreign, spec.function), place) {
            let problem = match spec.module {
                Some(module) => TypeProblem::RedefinedQualifiedSpec(qualified(module, spec.function)),
                None => TypeProblem::RedefinedSpec(spec.function),
            };
            self.cx.report.error(place, problem).label_in(first, "also defined here");
            return;
        }
        if let Some(module) = foreign {
            self.cx.check_module_name(module, place);
            self.cx.report.error(place, TypeProblem::ForeignSpec(qualified(module, spec.function)));
        }
        self.signatures(spec, || TypeProblem::SpecArity);
    }

    pub fn callback(&mut self, spec: &'a Spec, place: Place<'a>) {
        if let Some(module) = spec.module {
            self.cx.check_module_name(module, place);
            self.cx.report.error(place, TypeProblem::ForeignCallback(qualified(module, spec.function)));
        } else if let Some(first) = self.types.callbacks.insert(spec.function, place) {
            self.cx
                .report
                .error(place, TypeProblem::RedefinedCallback(spec.function))
                .label_in(first, "also defined here");
        } else {
            self.signatures(spec, || TypeProblem::CallbackArity);
        }
    }

    pub fn optional_callbacks(&mut self, value: &Term, place: Place<'a>) {
        for function in function_names(value).unwrap_or_default() {
            if self.types.optional_callbacks.insert(function, place).is_some() {
                self.cx.report.error(place, TypeProblem::OptionalTwice(function)).about(function);
            }
        }
    }

    fn signatures(&mut self, spec: &'a Spec, wrong_arity: fn() -> TypeProblem) {
        for signature in &spec.signatures {
            let fun = if let TypeKind::BoundedFun(fun, _) = &signature.kind { fun } else { signature };
            let arity = if let TypeKind::Fun(fun) = &fun.kind { fun.parameters.as_ref().map(Vec::len) } else { None };
            if arity != Some(spec.function.arity as usize) {
                self.cx.error(fun.at, wrong_arity());
            }
            self.ty(signature);
            self.check_singletons();
        }
    }

    /// Notes a use, and gives the error if there is no such type.
    fn use_type(&mut self, name: FunctionName, at: Location) -> Option<&mut Entry> {
        let is_defined = self.types.mention(name) || self.cx.facts.is_builtin_type(name);
        (!is_defined).then(|| self.cx.error(at, TypeProblem::Undefined(name)))
    }

    fn type_list(&mut self, types: impl IntoIterator<Item = &'a Type>) {
        recurse(|| types.into_iter().for_each(|ty| self.ty(ty)));
    }

    fn ty(&mut self, ty: &'a Type) {
        if self.types.names_syntax {
            self.types.mention_syntax(ty);
        }
        let malformed = match &ty.kind {
            TypeKind::Atom(_) | TypeKind::Integer(_) | TypeKind::BigInteger(_) | TypeKind::Char(_) => return,
            TypeKind::AnyTuple | TypeKind::AnyMap => return,
            TypeKind::Var(atom) => return self.type_variable(Name { at: ty.at, atom: *atom }),
            TypeKind::Annotated(_, inner) => return self.type_list([&**inner]),
            TypeKind::Union(alternatives) => return recurse(|| self.union(alternatives)),
            TypeKind::Tuple(elements) => return self.type_list(elements),
            TypeKind::Map(fields) => return self.type_list(fields.iter().flat_map(|field| [&field.key, &field.value])),
            TypeKind::Record(record) => return self.record_type(record, ty.at),
            TypeKind::Fun(fun) => return self.type_list(fun.parameters.iter().flatten().chain([&fun.result])),
            TypeKind::BoundedFun(fun, constraints) => {
                self.type_list([&**fun]);
                constraints.iter().for_each(|constraint| self.type_variable(constraint.variable));
                return self.type_list(constraints.iter().map(|constraint| &constraint.ty));
            }
            TypeKind::Builtin(name, arguments) => {
                if arguments.is_empty() && *name == atom!("bool") {
                    self.cx.warning(ty.at, TypeProblem::Bool);
                }
                self.types.mention(called(*name, arguments));
                return self.type_list(arguments);
            }
            TypeKind::User(name, arguments) => {
                self.use_type(called(*name, arguments), ty.at);
                return self.type_list(arguments);
            }
            TypeKind::Remote(remote) => {
                let (module, name) = (remote.module.atom, called(remote.name.atom, &remote.arguments));
                self.cx.check_module_name(module, self.cx.place(ty.at));
                check_retired(self.cx, Retired::Type, qualified(module, name), self.cx.place(ty.at));
                if Some(module) == self.cx.module {
                    self.use_type(name, ty.at);
                }
                return self.type_list(&remote.arguments);
            }
            TypeKind::UnaryOp(..) | TypeKind::BinaryOp(..) => integer(ty).is_none().then_some("integer"),
            TypeKind::Range(low, high) => {
                integer(low).zip(integer(high)).is_none_or(|(low, high)| low >= high).then_some("range")
            }
            TypeKind::Binary(size, unit) => [size, unit]
                .iter()
                .any(|part| integer(part).is_none_or(|value| value < Term::Integer(0)))
                .then_some("binary"),
        };
        if let Some(kind) = malformed {
            self.cx.error(ty.at, TypeProblem::Malformed(Atom::new(kind)));
        }
    }

    fn record_type(&mut self, record: &'a RecordType, at: Location) {
        let name = RecordName::Local(record.name.atom);
        if record.module.is_some_and(|module| Some(module.atom) != self.cx.module) {
            return;
        }
        let Some(Known::Here(definition)) = self.records.find_record_at(self.cx, name, self.cx.place(at), true) else {
            return;
        };
        if let Some(field) = record.fields.first().filter(|_| definition.native) {
            self.cx.error(field.at, RecordProblem::NativeFieldTypes);
            return;
        }
        let mut seen = Names::default();
        for field in &record.fields {
            check_field(self.cx, name, &definition, field.name, false);
            if !seen.insert(field.name.atom) {
                repeated_field(self.cx, name, field.name.atom, field.name.at);
            }
        }
        self.type_list(record.fields.iter().map(|field| &field.ty));
    }

    fn type_variable(&mut self, name: Name) {
        if !name.atom.as_str().starts_with('_') {
            self.types.variables.push(Occurrence { name, shared: false });
        }
    }

    /// A variable occurs in a union as often as in the alternative that has it most.
    fn union(&mut self, alternatives: &'a [Type]) {
        let first = self.types.variables.len();
        let mut occurrences = Vec::new();
        for (index, alternative) in alternatives.iter().enumerate() {
            self.ty(alternative);
            if self.types.variables.len() > first {
                occurrences.extend(self.types.variables.drain(first..).map(|occurrence| (index, occurrence)));
            }
        }
        occurrences.sort_by_key(|(_, occurrence)| occurrence.name.atom.index());
        for same in occurrences.chunk_by(|a, b| a.1.name.atom == b.1.name.atom) {
            let repeated = same.windows(2).any(|pair| pair[0].0 == pair[1].0);
            let kept = Occurrence { shared: same[0].1.shared || same.len() > 1, ..same[0].1 };
            self.types.variables.extend(std::iter::repeat_n(kept, 1 + usize::from(repeated)));
        }
    }

    fn check_singletons(&mut self) {
        let mut variables = std::mem::take(&mut self.types.variables);
        variables.sort_unstable_by_key(|occurrence| occurrence.name.atom.index());
        for same in variables.chunk_by(|a, b| a.name.atom == b.name.atom) {
            let [Occurrence { name, shared }] = *same else { continue };
            let lenient = shared && self.cx.settings.release == Release::Otp27;
            if !lenient || self.cx.warns(Warn::SingletonTypevar) {
                let severity = if lenient { Severity::Warning } else { Severity::Error };
                self.cx.report.add(severity, self.cx.place(name.at), TypeProblem::Singleton(name.atom));
            }
        }
        variables.clear();
        self.types.variables = variables;
    }

    pub fn check_types(&mut self, functions: &Functions<'_>) {
        let Types { nodes, definitions, exports, edges, specs, callbacks, optional_callbacks, .. } = &mut *self.types;
        let reached = reachable(nodes.len() + 1, edges, [ROOT]);
        for (&name, &(place, kind)) in definitions.iter() {
            // erlc takes lists of parameters, fields and constraints for uses of a type named `product`.
            let used = reached[nodes[&name] as usize] || name.name == atom!("product");
            if !used && self.cx.main_file == Some(place.file) && self.cx.settings.warns(Warn::UnusedType) {
                self.cx.report.warning(place, TypeProblem::Unused(name));
            }
            if kind == TypeDefinitionKind::Opaque && !exports.contains(&name) {
                self.cx.report.warning(place, TypeProblem::UnexportedOpaque(name));
            }
        }
        for (&(foreign, function), &place) in specs.iter() {
            if foreign.is_none() && !functions.is_defined(function) {
                self.cx.report.error(place, TypeProblem::SpecWithoutFunction(function));
            }
        }
        let module = self.cx.module.unwrap_or(Atom::UNDEFINED);
        for (&function, &place) in optional_callbacks.iter().filter(|(function, _)| !callbacks.contains_key(function)) {
            self.cx.report.error(place, TypeProblem::UndefinedCallback(module, function)).about(function);
        }
        if functions.is_defined(FunctionName::new(atom!("behaviour_info"), 1)) {
            for (&function, &place) in callbacks.iter() {
                self.cx.report.error(place, TypeProblem::CallbackBesideInfo(module, function));
            }
        }
    }
}

//! The module's attributes, its functions, and the functions that the compiler adds.

use std::collections::BTreeSet;

use diagnostic::Location;
use erl_parse::ast::{Attribute, Form};
use lower::function_names;
use term::{Atom, FunctionName, Term, atom};

use crate::Translator;
use crate::node::{NOWHERE, Node, Notes};
use crate::pattern::Head;
use crate::scope::Scope;

struct Definition {
    name: FunctionName,
    file: Term,
    notes: Notes,
    parameters: Vec<Node>,
    body: Node,
}

impl Translator<'_> {
    pub(crate) fn module(&mut self, forms: &[Form]) -> Node {
        let (mut definitions, mut attributes, mut exports) = (Vec::new(), Vec::new(), BTreeSet::<Term>::new());
        let (mut file, mut nifs) = (Term::Nil, None::<BTreeSet<Term>>);
        for form in forms {
            match form {
                Form::Function(function) => {
                    (self.scope, self.names) = (Scope::default(), 0);
                    let notes = self.at(function.clauses.first().map_or(function.at, |clause| clause.at));
                    let (parameters, body) = self.function(notes, &function.clauses);
                    definitions.push(Definition { name: function.name, file: file.clone(), notes, parameters, body });
                    exports.extend(self.options.export_all.then(|| function.name.into()));
                }
                Form::Attribute(_, Attribute::Export(names)) => exports.extend(names.iter().copied().map(Term::from)),
                Form::Attribute(_, Attribute::Other(name, names)) if *name == atom!("nifs") => {
                    nifs.get_or_insert_default().extend(function_names(names).map(Term::from));
                }
                Form::Attribute(at, attribute) => {
                    if let Attribute::File(name, _) = attribute {
                        file = Term::string(name);
                    }
                    attributes.extend(kept(form).map(|(name, values)| (*at, name, values)));
                }
                Form::Problem(_) | Form::Eof(_) => {}
            }
        }
        for (name, parameters, body) in self.predefined(&attributes) {
            let (name, notes) = (FunctionName::new(name, parameters.len() as u32), Notes::at(Location::NONE));
            exports.insert(name.into());
            definitions.push(Definition { name, file: file.clone(), notes, parameters, body });
        }

        let definitions = definitions.into_iter().map(|Definition { name, file, notes, parameters, body }| {
            let is_nif = nifs.as_ref().map_or(self.loads_nifs, |nifs| nifs.contains(&name.into()));
            let body = if is_nif { NOWHERE.sequence(NOWHERE.primop(atom!("nif_start"), []), body) } else { body };
            let file = Term::list([Term::tuple([atom!("file").into(), file])]);
            Term::tuple([Term::tuple([atom!("c_var").into(), file, name.into()]), notes.fun(parameters, body)])
        });
        let attributes = attributes
            .into_iter()
            .map(|(at, name, values)| Term::tuple([name.into(), values].map(|part| Notes::at(at).literal(part))));
        let exports = exports.into_iter().map(|name| NOWHERE.variable(name));
        NOWHERE.module(NOWHERE.literal(self.declared.module), exports, attributes, definitions)
    }

    /// The names, parameters and bodies of `module_info`, and of `behaviour_info` if there are callbacks.
    fn predefined(&mut self, attributes: &[(Location, Atom, Term)]) -> Vec<(Atom, Vec<Node>, Node)> {
        let (notes, key) = (Notes::at(Location::NONE), self.temporary(NOWHERE));
        let values = |wanted| attributes.iter().filter(move |(_, name, _)| *name == wanted).map(|(.., values)| values);
        let name_of = |callback: &Term| callback.as_tuple()?.first().cloned();
        let callbacks: Vec<_> = values(atom!("callback")).flat_map(Term::elements).filter_map(name_of).collect();
        let optional = values(atom!("optional_callbacks")).flat_map(function_names).map(Term::from).collect();

        let mut functions = Vec::new();
        if !callbacks.is_empty() {
            let answer = |(question, names): (Atom, Vec<Term>)| {
                (Head::new(notes, vec![notes.literal(question)]), notes.literal(Term::list(names)))
            };
            let answers = [(atom!("callbacks"), callbacks), (atom!("optional_callbacks"), optional)];
            let mut clauses = Vec::from(answers.map(answer));
            clauses.push(self.mismatch(notes, atom!("function_clause"), 1));
            functions.push((atom!("behaviour_info"), vec![key.clone()], self.case(notes, vec![key.clone()], clauses)));
        }
        for parameters in [Vec::new(), vec![key]] {
            let arguments = [notes.literal(self.declared.module)].into_iter().chain(parameters.clone());
            functions.push((atom!("module_info"), parameters, notes.bif(atom!("get_module_info"), arguments)));
        }
        functions
    }
}

/// The name and the list of values of an attribute that Core Erlang keeps. Types and records stay in the abstract format.
fn kept(attribute: &Form) -> Option<(Atom, Term)> {
    let term = attribute.to_term();
    let [_, _, Term::Atom(name), value] = term.as_tuple()? else { return None };
    let values = if let Term::Nil | Term::Cons(_) = value { value.clone() } else { Term::list([value.clone()]) };
    (!matches!(name.as_str(), "module" | "import" | "doc" | "moduledoc" | "docformat")).then_some((*name, values))
}

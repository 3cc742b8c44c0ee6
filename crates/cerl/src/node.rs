//! The records of `core_parse.hrl`. A node is made by a method of its annotation: `notes.tuple(elements)`.

use diagnostic::Location;
use term::{Atom, Term, atom};

pub(crate) type Node = Term;

#[derive(Clone, Copy)]
pub(crate) enum Mark {
    /// Dialyzer keeps quiet about it, as about a node without a location.
    Generated,
    /// Dialyzer drops it before the analysis.
    Ignored,
    /// A tuple whose elements must have the types of a record's fields.
    Record,
    /// Its value may be dropped if its elements may.
    Comprehension,
    /// A `letrec` whose function is only jumped to.
    Goto,
    /// The `case` that ends a `receive` without clauses.
    Timeout,
}

const MARKS: [(Mark, &str); 7] = [
    (Mark::Generated, "compiler_generated"),
    (Mark::Ignored, "dialyzer_ignore"),
    (Mark::Record, "record"),
    (Mark::Comprehension, "list_comprehension"),
    (Mark::Goto, "letrec_goto"),
    (Mark::Goto, "no_inline"),
    (Mark::Timeout, "receive_timeout"),
];

/// An annotation: the location if there is one, then the marks.
#[derive(Clone, Copy)]
pub(crate) struct Notes {
    location: Option<Location>,
    marks: u8,
}

pub(crate) const NOWHERE: Notes = Notes { location: None, marks: 0 };
pub(crate) const GENERATED: Notes = NOWHERE.generated();

/// Defines the maker of each record from its fields, of which `these[]` are lists.
macro_rules! records {
    (@type []) => { impl IntoIterator<Item = Node> };
    (@type) => { Node };
    (@value $field:ident []) => { Term::list($field) };
    (@value $field:ident) => { $field };
    ($($maker:ident = $tag:literal($($field:ident $([$($none:tt)?])?),*);)*) => {$(
        pub fn $maker(self, $($field: records!(@type $([$($none)?])?)),*) -> Node {
            Term::tuple([atom!($tag).into(), self.to_term(), $(records!(@value $field $([$($none)?])?)),*])
        }
    )*};
}

impl Notes {
    pub fn at(location: Location) -> Self {
        let notes = Notes { location: Some(location), marks: 0 };
        if location.is_generated() { notes.generated() } else { notes }
    }

    pub const fn with(self, mark: Mark) -> Self {
        Notes { marks: self.marks | 1 << mark as u8, ..self }
    }

    pub const fn generated(self) -> Self {
        self.with(Mark::Generated)
    }

    fn to_term(self) -> Term {
        let marks = MARKS.iter().filter(|(mark, _)| self.marks & 1 << *mark as u8 != 0);
        let location = self.location.map(Location::position_term);
        Term::list(location.into_iter().chain(marks.map(|(_, name)| Atom::new(name).into())))
    }

    pub fn literal(self, value: impl Into<Term>) -> Node {
        Term::tuple([atom!("c_literal").into(), self.to_term(), value.into()])
    }

    pub fn variable(self, name: impl Into<Term>) -> Node {
        Term::tuple([atom!("c_var").into(), self.to_term(), name.into()])
    }

    /// One value is no `#c_values{}`.
    pub fn values(self, mut values: Vec<Node>) -> Node {
        if values.len() == 1 { values.swap_remove(0) } else { self.several(values) }
    }

    pub fn bif(self, name: Atom, arguments: impl IntoIterator<Item = Node>) -> Node {
        self.call(self.literal(Atom::ERLANG), self.literal(name), arguments)
    }

    pub fn primop(self, name: Atom, arguments: impl IntoIterator<Item = Node>) -> Node {
        self.primitive(NOWHERE.literal(name), arguments)
    }

    /// A call of `erlang:error({tag, culprit})`.
    pub fn error(self, tag: Atom, culprit: Node) -> Node {
        self.bif(atom!("error"), [self.tuple([self.literal(tag), culprit])])
    }

    /// The same for want of a matching clause. Dialyzer drops a clause that does only this.
    pub fn mismatch(self, tag: Atom, culprits: &[Node]) -> Node {
        let reason = NOWHERE.tuple([NOWHERE.literal(tag)].into_iter().chain(culprits.iter().cloned()));
        self.primop(atom!("match_fail"), [reason])
    }

    records! {
        alias = "c_alias"(variable, pattern);
        apply = "c_apply"(function, arguments[]);
        binary = "c_binary"(segments[]);
        segment = "c_bitstr"(value, size, unit, kind, flags);
        call = "c_call"(module, name, arguments[]);
        case = "c_case"(subject, clauses[]);
        catch = "c_catch"(body);
        clause = "c_clause"(patterns[], guard, body);
        cons = "c_cons"(head, tail);
        fun = "c_fun"(parameters[], body);
        bind = "c_let"(variables[], value, body);
        letrec = "c_letrec"(definitions[], body);
        map = "c_map"(base, pairs[], is_pattern);
        map_pair = "c_map_pair"(operator, key, value);
        module = "c_module"(name, exports[], attributes[], definitions[]);
        primitive = "c_primop"(name, arguments[]);
        record = "c_record"(base, name, pairs[]);
        record_pair = "c_record_pair"(key, value);
        sequence = "c_seq"(first, second);
        attempt = "c_try"(risk, results[], body, exception[], handler);
        tuple = "c_tuple"(elements[]);
        several = "c_values"(values[]);
    }
}

/// The name of a node's record, and its fields after the annotation.
pub(crate) fn parts(node: &Node) -> (&'static str, &[Term]) {
    match node.as_tuple() {
        Some([Term::Atom(tag), _, fields @ ..]) => (tag.as_str(), fields),
        _ => ("", &[]),
    }
}

pub(crate) fn as_literal(node: &Node) -> Option<&Term> {
    if let ("c_literal", [value]) = parts(node) { Some(value) } else { None }
}

/// The name of a variable. A function's name is no variable.
pub(crate) fn as_variable(node: &Node) -> Option<&Term> {
    if let ("c_var", [name @ (Term::Atom(_) | Term::Integer(_))]) = parts(node) { Some(name) } else { None }
}

pub(crate) fn is_atomic(node: &Node) -> bool {
    as_literal(node).or(as_variable(node)).is_some()
}

/// Whether a node may be an operand, since it neither fails nor has an effect.
pub(crate) fn is_operand(node: &Node) -> bool {
    is_atomic(node) || matches!(parts(node), ("c_tuple" | "c_cons", _))
}

/// `node` with the annotation of `model`.
pub(crate) fn annotated_like(node: Node, model: &Node) -> Node {
    match (node.as_tuple(), model.as_tuple()) {
        (Some([tag, _, fields @ ..]), Some([_, notes, ..])) => {
            Term::tuple([tag, notes].into_iter().chain(fields).cloned())
        }
        _ => node,
    }
}

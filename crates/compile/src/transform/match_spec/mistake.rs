//! What cannot be said in a match specification, with OTP's words and the numbers that its descriptors have.

use diagnostic::{Location, Problem, Reason};
use term::print::Format;
use term::{Atom, Term, atom};

use super::Dialect;

pub(super) type Translated<T> = Result<T, Box<Problem>>;

/// A part of a fun's clause.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Head,
    Guard,
    Body,
}

pub(super) enum Mistake {
    NoFun,
    WrongHead(Dialect),
    ReservedAtom(Atom),
    Match(Part),
    /// A variable of the head in a binary.
    BinaryVariable(Part, Atom),
    UnknownRecord(Part, Term),
    UnknownField(Part, Atom, Atom),
    RepeatedField(Part, Atom, Atom),
    /// `_ = Value` in an update, for which OTP has no words.
    UpdateOfAllFields,
    LocalCall(Part, Atom, usize),
    RemoteCall(Part, Atom, Atom, usize),
    /// Any other kind of expression.
    Element(Part, String),
}

impl Part {
    fn name(self) -> &'static str {
        match self {
            Part::Head => "head",
            Part::Guard => "guard",
            Part::Body => "body",
        }
    }

    /// The number of a mistake in this part, given those that it has in a head and in a guard.
    fn number(self, in_head: u8, in_guard: u8) -> u8 {
        match self {
            Part::Head => in_head,
            Part::Guard => in_guard,
            Part::Body => in_guard + 100,
        }
    }
}

impl Mistake {
    pub(super) fn at(self, at: Location) -> Box<Problem> {
        described(Problem::error("parse_transform", self.message()), self.descriptor(), at).into()
    }

    fn descriptor(self) -> (u8, Vec<Term>) {
        match self {
            Mistake::NoFun => (1, vec![]),
            Mistake::WrongHead(dialect) => (if dialect == Dialect::Ets { 2 } else { 3 }, vec![]),
            Mistake::UpdateOfAllFields => (7, vec![]),
            Mistake::ReservedAtom(atom) => (10, vec![atom.into()]),
            Mistake::Match(part) => (part.number(4, 16), vec![]),
            Mistake::BinaryVariable(part, name) => (part.number(11, 23), vec![name.into()]),
            Mistake::UnknownRecord(part, record) => (part.number(7, 20), vec![record]),
            Mistake::UnknownField(part, record, field) => (part.number(8, 19), vec![record.into(), field.into()]),
            Mistake::RepeatedField(part, record, field) => (part.number(9, 21), vec![record.into(), field.into()]),
            Mistake::LocalCall(part, name, arity) => (part.number(17, 17), vec![name.into(), arity.into()]),
            Mistake::RemoteCall(part, module, name, arity) => {
                (part.number(22, 22), vec![module.into(), name.into(), arity.into()])
            }
            Mistake::Element(part, name) => (part.number(18, 18), vec![Term::string(&name)]),
        }
    }

    fn message(&self) -> String {
        const NO_WAY: &str = "cannot be translated into match_spec";
        let in_latin1 = |atom: &Atom| Format::W.show(&(*atom).into()).to_string();
        match self {
            Mistake::NoFun => "Parameter of ets/dbg:fun2ms/1 is not a literal fun".into(),
            Mistake::WrongHead(Dialect::Ets) => {
                "ets:fun2ms requires fun with single variable or tuple parameter".into()
            }
            Mistake::WrongHead(Dialect::Dbg) => "dbg:fun2ms requires fun with single variable or list parameter".into(),
            Mistake::UpdateOfAllFields => "Unknown error code 7".into(),
            Mistake::ReservedAtom(atom) => {
                format!("fun head contains atom {atom}, which conflics with reserved atoms in match_spec heads")
            }
            Mistake::Match(Part::Head) => {
                "in fun head, only matching (=) on toplevel can be translated into match_spec".into()
            }
            Mistake::Match(Part::Guard) => {
                "fun with guard matching ('=' in guard) is illegal as match_spec as well".into()
            }
            Mistake::Match(Part::Body) => "fun with body matching ('=' in body) is illegal as match_spec".into(),
            Mistake::BinaryVariable(Part::Head, name) => {
                format!("fun head contains bit syntax matching of variable {name}, which {NO_WAY}")
            }
            Mistake::BinaryVariable(part, name) => {
                format!("bit syntax construction with variable {name} (in {}) {NO_WAY}", part.name())
            }
            Mistake::UnknownRecord(part, record) => {
                format!("fun {} contains unknown record type {}", part.name(), Format::TW.show(record))
            }
            Mistake::UnknownField(part, record, field) => {
                format!("fun {} contains reference to unknown field {field} in record type {record}", part.name())
            }
            Mistake::RepeatedField(part, record, field) => {
                format!("fun {} contains already defined field {field} in record type {record}", part.name())
            }
            Mistake::LocalCall(part, name, arity) => {
                format!("fun containing the local function call '{name}/{arity}' (called in {}) {NO_WAY}", part.name())
            }
            Mistake::RemoteCall(part, module, name, arity) => {
                let (module, part) = (in_latin1(module), part.name());
                format!("fun containing the remote function call '{module}:{name}/{arity}' (called in {part}) {NO_WAY}")
            }
            Mistake::Element(part, name) => format!("the language element {name} (in {}) {NO_WAY}", part.name()),
        }
    }
}

/// The warning for a variable of a head that is also bound around the fun.
pub(super) fn shadowed(name: Atom, at: Location) -> Problem {
    let warning = Problem::warning("parse_transform", format!("variable {name} shadowed in ms_transform fun head"));
    described(warning, (50, vec![name.into()]), at)
}

fn described(mut problem: Problem, (number, details): (u8, Vec<Term>), at: Location) -> Problem {
    let descriptor =
        if details.is_empty() { number.into() } else { Term::tuple([vec![number.into()], details].concat()) };
    problem.reason = Some(Reason { module: atom!("ms_transform"), descriptor });
    problem.at(at.bare())
}

//! Annotations in listings for OTP's validator, which cannot repeat all that the optimiser has inferred.

use beam_lib::code::{Opcode, Register};
use lower::ops::{Test, TypeTest};
use rustc_hash::FxHashMap;
use ssa::ir::{Operand, Value};
use term::{Map, Term, atom};

use crate::chunks::Code;

/// What an instruction takes for granted about its source.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Cons,
    Map,
    Float,
    AnyTuple,
    /// A tuple that has the element with this index.
    TupleWith(u32),
    Tuple(u32),
}

impl Shape {
    /// The type as `beam_types.hrl` writes it.
    fn to_term(self) -> Term {
        let any = || Term::from(atom!("any"));
        let tuple = |size: u32, exact: bool| {
            Term::tuple([atom!("t_tuple").into(), size.into(), exact.into(), Map::default().into()])
        };
        match self {
            Shape::Cons => Term::tuple([atom!("t_cons").into(), any(), any()]),
            Shape::Map => Term::tuple([atom!("t_map").into(), any(), any()]),
            Shape::Float => Term::tuple([atom!("t_float").into(), any()]),
            Shape::AnyTuple => tuple(0, false),
            Shape::TupleWith(index) => tuple(index + 1, false),
            Shape::Tuple(size) => tuple(size, true),
        }
    }
}

/// What the validator has seen since the last label: for a tuple how many elements it is known to have, else zero. An
/// exact size counts as one more.
#[derive(Default)]
pub(crate) struct Shapes(FxHashMap<Value, u32>);

impl Shapes {
    pub fn forget(&mut self) {
        self.0.clear();
    }

    /// Tells the validator of the shape of the value in `register`, unless it has just seen that.
    pub fn annotate(&mut self, code: &mut Code, value: Value, register: Register, shape: Shape) {
        let size = match shape {
            Shape::TupleWith(index) => index + 1,
            Shape::Tuple(size) => size,
            _ => 0,
        };
        if self.0.get(&value).is_none_or(|&seen| seen < size || seen == size && matches!(shape, Shape::Tuple(_))) {
            var_info(code, register, [Term::tuple([atom!("type").into(), shape.to_term()])]);
            self.0.insert(value, size);
        }
    }

    /// Notes what a test shows if it succeeds.
    pub fn note_test(&mut self, subject: Operand, test: Test) {
        match test {
            Test::Tagged(_, size) => self.note_size(subject, size),
            Test::Cons | Test::Is(TypeTest::Map | TypeTest::Tuple | TypeTest::Float) => self.note_size(subject, 0),
            _ => {}
        }
    }

    pub fn note_size(&mut self, subject: Operand, size: u32) {
        self.0.extend(subject.var().map(|value| (value, if size > 0 { size + 1 } else { 0 })));
    }
}

pub(crate) fn var_info(code: &mut Code, register: Register, facts: impl IntoIterator<Item = Term>) {
    let register = match register {
        Register::X(index) => [atom!("x").into(), u32::from(index).into()],
        Register::Y(index) => [atom!("y").into(), u32::from(index).into()],
    };
    let note = code.constant(&Term::tuple([
        atom!("var_info").into(),
        Term::tuple(register),
        Term::list(facts.into_iter().collect::<Vec<_>>()),
    ]));
    code.push(Opcode::Annotation, [note]);
}

//! What the code tells others about its values: typed registers for the JIT, which then leaves out its own tests,
//! and in listings annotations for OTP's validator, which cannot repeat all that the optimiser has inferred.

use beam_lib::code::{Opcode, Operand as Arg, Register, RegisterType};
use lower::ops::{Test, TypeTest};
use ssa::Pass;
use ssa::ir::{Operand, Value};
use ssa::types::{Kinds, Range, Type};
use term::{Map, Term, atom};

use crate::emitter::Emitter;

/// A type of more kinds than this lets the JIT leave out nothing.
const MAX_KINDS: u32 = 4;

const KINDS: [(Kinds, u16); 13] = [
    (Kinds::ATOM, RegisterType::ATOM),
    (Kinds::BITS, RegisterType::BITSTRING),
    (Kinds::CONS, RegisterType::CONS),
    (Kinds::FLOAT, RegisterType::FLOAT),
    (Kinds::FUN, RegisterType::FUN),
    (Kinds::INTEGER, RegisterType::INTEGER),
    (Kinds::MAP, RegisterType::MAP),
    (Kinds::NIL, RegisterType::NIL),
    (Kinds::PID, RegisterType::PID),
    (Kinds::PORT, RegisterType::PORT),
    (Kinds::REFERENCE, RegisterType::REFERENCE),
    (Kinds::TUPLE, RegisterType::TUPLE),
    (Kinds::RECORD, RegisterType::RECORD),
];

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

impl Emitter<'_> {
    /// An argument, with its type if that is known and of use.
    pub(crate) fn typed(&mut self, inst: Value, index: usize) -> Arg {
        match self.source(self.function.args(inst)[index]) {
            Arg::Register(register) => self.with_type(register, self.function.hint(inst, index)),
            constant => constant,
        }
    }

    pub(crate) fn with_type(&mut self, register: Register, ty: &Type) -> Arg {
        if ty.kinds == Kinds::ANY || ty.is_none() || !self.options.passes.enabled(Pass::Hints) {
            return Arg::Register(register);
        }
        let kinds = KINDS.iter().filter(|(kinds, _)| ty.may_be(*kinds)).fold(0, |all, (_, bit)| all | bit);
        if kinds.count_ones() > MAX_KINDS {
            return Arg::Register(register);
        }
        // The VM takes bounds to hold for floats too.
        let has_bounds = ty.may_be(Kinds::INTEGER) && !ty.may_be(Kinds::FLOAT);
        let bound = |bound: i64| {
            Some(bound).filter(|bound| has_bounds && (Range::SMALL.min..=Range::SMALL.max).contains(bound))
        };
        let promised =
            RegisterType { kinds, min: bound(ty.range.min), max: bound(ty.range.max), unit: ty.unit, listed: None };
        Arg::Typed(register, self.code.register_type(promised))
    }

    /// An operand in a register, for an instruction that relies on its shape.
    pub(crate) fn shaped(&mut self, operand: Operand, shape: Shape) -> Arg {
        self.annotate(operand, shape);
        self.in_register(operand)
    }

    /// Tells the validator of a shape, unless it has just seen that tested.
    pub(crate) fn annotate(&mut self, operand: Operand, shape: Shape) {
        let Some(value) = operand.var().filter(|_| self.options.annotate) else { return };
        let size = match shape {
            Shape::TupleWith(index) => index + 1,
            Shape::Tuple(size) => size,
            _ => 0,
        };
        if self.shapes.get(&value).is_none_or(|&seen| seen < size || seen == size && matches!(shape, Shape::Tuple(_))) {
            self.var_info(self.location(value), Term::tuple([atom!("type").into(), shape.to_term()]));
            self.shapes.insert(value, size);
        }
    }

    pub(crate) fn note_test(&mut self, subject: Operand, test: Test) {
        match test {
            Test::Tagged(_, size) => self.note_size(subject, size),
            Test::Cons | Test::Is(TypeTest::Map | TypeTest::Tuple | TypeTest::Float) => self.note_size(subject, 0),
            _ => {}
        }
    }

    /// Notes that a test has shown the exact size of a tuple, which counts as more than any index into it.
    pub(crate) fn note_size(&mut self, subject: Operand, size: u32) {
        if let Some(value) = subject.var().filter(|_| self.options.annotate) {
            self.shapes.insert(value, if size > 0 { size + 1 } else { 0 });
        }
    }

    pub(crate) fn annotate_context_params(&mut self) {
        if self.options.annotate {
            for &index in &self.function.context_params {
                self.var_info(Register::X(index as u16), atom!("accepts_match_context").into());
            }
        }
    }

    fn var_info(&mut self, register: Register, fact: Term) {
        let register = match register {
            Register::X(index) => [atom!("x").into(), u32::from(index).into()],
            Register::Y(index) => [atom!("y").into(), u32::from(index).into()],
        };
        let note =
            self.code.constant(&Term::tuple([atom!("var_info").into(), Term::tuple(register), Term::list([fact])]));
        self.emit(Opcode::Annotation, [note]);
    }
}

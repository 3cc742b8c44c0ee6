//! The form in which code is run: instructions over the registers of a function's frame.
//!
//! Jumps only go forward, since Erlang loops by calling. No register is written twice on one path.

use std::sync::Arc;

use diagnostic::Location;
use lower::ops::{Format, RecordId, Test};
use rustc_hash::FxHashMap;
use term::bif::Bif;
use term::{Atom, FunctionName, Mfa, Term};

pub(crate) type Register = u32;
/// The index of an instruction.
pub(crate) type Label = u32;

/// In place of a register or label that an instruction does not have.
pub(crate) const NONE: u32 = u32::MAX;

pub(crate) struct Module {
    pub name: Atom,
    /// Differs from that of every other module in the process.
    pub version: u32,
    pub functions: Vec<Function>,
    pub exports: FxHashMap<FunctionName, u32>,
    pub on_load: Option<u32>,
    pub imports: Vec<Mfa>,
    pub records: FxHashMap<Atom, RecordDefinition>,
    pub attributes: Term,
}

pub(crate) struct RecordDefinition {
    pub exported: bool,
    pub fields: Arc<[Atom]>,
    pub defaults: Vec<Option<Term>>,
}

pub(crate) struct Function {
    /// Its arity includes the captured variables, which follow the arguments.
    pub name: Mfa,
    pub captured: u32,
    pub registers: u32,
    pub code: Vec<Instruction>,
    /// What only exceptions need to know of each instruction.
    pub sites: Vec<Site>,
}

pub(crate) struct Instruction {
    pub op: Op,
    pub arguments: Box<[Operand]>,
    pub result: Register,
    /// Where to go if a test or match fails.
    pub otherwise: Label,
}

#[derive(Clone)]
pub(crate) enum Operand {
    Register(Register),
    /// A register that nothing reads afterwards, so its value can be taken, and changed in place.
    Last(Register),
    Literal(Term),
}

pub(crate) enum Op {
    Move,
    Jump,
    Return,
    Call(Callee),
    TailCall(Callee),
    /// A function of one or two arguments that needs no frame unless it fails, and its import.
    Bif(Bif, u32),
    /// The test's answer, as a value.
    Ask(Test),
    Test(Test),
    /// Raises `{Tag, Value}` unless the test passes.
    Require(Test, Atom),
    IsTuple(u32),
    Element(u32),
    /// Matches a list cell. The head and the tail go to two registers in a row.
    Split,
    /// Matches a key of a map.
    Lookup,
    /// Matches a field of a native record.
    Field(Atom),
    /// Matches a segment, from a binary, a position and a size. The value and the next position go to two registers.
    Segment(Format),
    /// Matches if the position is the end of the binary.
    AtEnd,
    Tuple,
    List,
    UpdateTuple,
    PutMap(Box<[bool]>),
    MakeRecord(RecordId),
    UpdateRecord,
    /// Raises `badfield` for a native record and a field's name.
    NoField,
    Binary(Box<Construction>),
    Closure(u32),
    /// Raises the atom, or with an argument, `{Atom, Argument}`.
    Fail(Atom),
    NoClause,
    /// Raises a class, reason and stack trace again.
    Rethrow,
    /// The value of `catch` for a class, reason and stack trace.
    Caught,
    Receive,
}

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    Local(u32),
    Import(u32),
    /// The first argument.
    Fun,
    /// The first two arguments are a module and a name.
    Dynamic,
}

/// A binary to build, from a value and a size for each segment.
pub(crate) struct Construction {
    pub segments: Box<[Format]>,
    /// The registers in use. Emptying the others may leave the first segment unshared, to be appended to in place.
    pub live: Option<Registers>,
}

#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub file: Atom,
    pub at: Location,
    pub rescue: Rescue,
}

/// Where an exception goes within its function.
#[derive(Clone, Copy)]
pub(crate) enum Rescue {
    None,
    Guard(Label),
    /// The class, the reason and the stack trace go to three registers in a row.
    Handler(Label, Register),
}

/// A set of registers.
#[derive(Clone)]
pub(crate) struct Registers(Box<[u64]>);

impl Registers {
    pub fn none_of(count: u32) -> Self {
        Registers(vec![0; count.div_ceil(64) as usize].into())
    }

    pub fn contains(&self, register: Register) -> bool {
        self.0[register as usize / 64] & 1 << (register % 64) != 0
    }

    pub fn insert(&mut self, register: Register) {
        self.0[register as usize / 64] |= 1 << (register % 64);
    }

    pub fn remove(&mut self, register: Register) {
        self.0[register as usize / 64] &= !(1 << (register % 64));
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    pub fn extend(&mut self, other: &Registers) {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours |= theirs);
    }
}

impl Rescue {
    pub fn label(&mut self) -> Option<&mut Label> {
        match self {
            Rescue::None => None,
            Rescue::Guard(label) | Rescue::Handler(label, _) => Some(label),
        }
    }
}

impl Function {
    /// The function as callers see it.
    pub fn visible(&self) -> Mfa {
        Mfa { arity: self.name.arity - self.captured, ..self.name }
    }
}

//! Symbolic BEAM code: what the code generator writes, and what the assembler and listings read.
//!
//! An instruction has the opcode and the operands that it has in the file, in that order, but refers to atoms,
//! literals, imports and other functions by value instead of by index. A [`Function`] is thus self-contained, and
//! functions can be generated in parallel or kept from one build to the next.

mod link;
mod opcode;

use std::fmt;

pub(crate) use link::link;
pub use opcode::Opcode;
use rustc_hash::FxHashMap;
use term::{Atom, FunctionName, Mfa, Term};

/// The code of a module.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    /// The module's name.
    pub name: Atom,
    /// The exported functions, `module_info` included.
    pub exports: Vec<FunctionName>,
    /// The functions, in file order.
    pub functions: Vec<Function>,
    /// The native records that the module defines.
    pub records: Vec<NativeRecord>,
}

impl Module {
    /// The entry label of each function, with labels numbered across the module as files and listings have them.
    pub(crate) fn entry_labels(&self) -> FxHashMap<FunctionName, u32> {
        let mut base = 0;
        let entry = |function: &Function| {
            base += function.label_count;
            (function.name, base - function.label_count + function.entry.0)
        };
        self.functions.iter().map(entry).collect()
    }
}

/// The definition of a native record.
#[derive(Clone, Debug, PartialEq)]
pub struct NativeRecord {
    /// The record's name.
    pub name: Atom,
    /// Whether other modules may use it.
    pub exported: bool,
    /// Its fields in order, each with its default if it has one.
    pub fields: Vec<(Atom, Option<Term>)>,
}

/// One function, from the label before its `func_info` to its last instruction.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// Its name and arity.
    pub name: FunctionName,
    /// The label that calls jump to.
    pub entry: Label,
    /// Its labels are 1 to this number.
    pub label_count: u32,
    /// The terms that [`Operand::Literal`] and [`Operand::String`] index. They need not be distinct.
    pub literals: Vec<Term>,
    /// The types that [`Operand::Typed`] indexes. They need not be distinct.
    pub types: Vec<RegisterType>,
    /// Each opcode, and where its operands end.
    opcodes: Vec<(Opcode, u32)>,
    operands: Vec<Operand>,
}

/// A place in a function. Labels are numbered from 1 within each function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(pub u32);

impl Label {
    /// `{f,0}`: on failure, raise an exception instead of jumping.
    pub const NONE: Label = Label(0);
}

/// A register that holds a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Register {
    /// An argument or temporary, lost in a call.
    X(u16),
    /// A slot of the stack frame.
    Y(u16),
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Register::X(index) => write!(f, "{{x,{index}}}"),
            Register::Y(index) => write!(f, "{{y,{index}}}"),
        }
    }
}

/// An operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// `{x,N}` or `{y,N}`.
    Register(Register),
    /// `{tr,Register,Type}`, with an index into [`Function::types`].
    Typed(Register, u32),
    /// `{fr,N}`
    FloatRegister(u16),
    /// `{f,N}`; also the operand of `label`.
    Label(Label),
    /// The entry label of a function of this module, in `call`, `call_last` and `call_only`.
    Local(FunctionName),
    /// An entry of the fun table, in `make_fun3` and `call_fun2`: the function, whose arity includes the captured
    /// variables, and their number.
    Lambda(FunctionName, u32),
    /// An entry of the import table, in `call_ext` and the BIF instructions.
    Import(Mfa),
    /// A count, an index, a size or flags.
    Unsigned(u64),
    /// `{integer,N}`
    Integer(i64),
    /// `{atom,A}`
    Atom(Atom),
    /// `nil`
    Nil,
    /// Any other constant, floats and big integers included, as an index into [`Function::literals`].
    Literal(u32),
    /// An offset into the string table: an index into [`Function::literals`], where the bytes are a binary.
    String(u32),
    /// A list, made of this many operands that follow.
    List(u32),
    /// Heap space that is not only words.
    Allocation {
        /// Plain words.
        words: u32,
        /// Boxed floats.
        floats: u32,
        /// Funs, not counting their captured variables.
        funs: u32,
    },
    /// A file name and line, in `line` and `executable_line`; `None` for no location.
    Line(Option<(Atom, u32)>),
}

const _: () = assert!(size_of::<Operand>() == 16);

/// What the JIT is promised about a register.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RegisterType {
    /// The kinds of term that it may hold: a union of this type's constants.
    pub kinds: u16,
    /// A lower bound, if it is a number.
    pub min: Option<i64>,
    /// An upper bound, if it is a number.
    pub max: Option<i64>,
    /// A divisor of its size in bits, if it is a bitstring: 1 to 256.
    pub unit: u16,
    /// The type as a listing shows it, where that says more than the fields above.
    pub listed: Option<Term>,
}

/// The kinds of term, as the Type chunk numbers them.
impl RegisterType {
    pub const ATOM: u16 = 1 << 0;
    pub const BITSTRING: u16 = 1 << 1;
    pub const CONS: u16 = 1 << 2;
    pub const FLOAT: u16 = 1 << 3;
    pub const FUN: u16 = 1 << 4;
    pub const INTEGER: u16 = 1 << 5;
    pub const MAP: u16 = 1 << 6;
    pub const NIL: u16 = 1 << 7;
    pub const PID: u16 = 1 << 8;
    pub const PORT: u16 = 1 << 9;
    pub const REFERENCE: u16 = 1 << 10;
    pub const TUPLE: u16 = 1 << 11;
    pub const RECORD: u16 = 1 << 12;
    pub const ANY: u16 = (1 << 13) - 1;
}

/// A view of one instruction of a [`Function`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction<'a> {
    /// What it does.
    pub opcode: Opcode,
    /// Its operands, lists flattened.
    pub operands: &'a [Operand],
}

impl Function {
    /// A function without instructions or labels.
    pub fn new(name: FunctionName) -> Self {
        Function {
            name,
            entry: Label::NONE,
            label_count: 0,
            literals: Vec::new(),
            types: Vec::new(),
            opcodes: Vec::new(),
            operands: Vec::new(),
        }
    }

    /// Makes room for this many more instructions and operands.
    pub fn reserve(&mut self, instructions: usize, operands: usize) {
        self.opcodes.reserve(instructions);
        self.operands.reserve(operands);
    }

    /// Appends an instruction.
    #[inline]
    pub fn push(&mut self, opcode: Opcode, operands: impl IntoIterator<Item = Operand>) {
        self.operands.extend(operands);
        self.opcodes.push((opcode, self.operands.len() as u32));
    }

    /// Stores a constant, and returns its index for [`Operand::Literal`] or [`Operand::String`].
    pub fn add_literal(&mut self, value: Term) -> u32 {
        self.literals.push(value);
        self.literals.len() as u32 - 1
    }

    /// Stores a type, and returns its index for [`Operand::Typed`].
    pub fn add_type(&mut self, ty: RegisterType) -> u32 {
        self.types.push(ty);
        self.types.len() as u32 - 1
    }

    /// The instruction at this place in [`Self::instructions`].
    #[inline]
    pub(crate) fn instruction(&self, position: usize) -> Option<Instruction<'_>> {
        let &(opcode, end) = self.opcodes.get(position)?;
        let start = position.checked_sub(1).map_or(0, |before| self.opcodes[before].1);
        Some(Instruction { opcode, operands: &self.operands[start as usize..end as usize] })
    }

    /// The instructions, in order.
    pub fn instructions(&self) -> impl ExactSizeIterator<Item = Instruction<'_>> + Clone {
        self.instructions_from(0)
    }

    #[inline]
    pub(crate) fn instructions_from(&self, position: usize) -> impl ExactSizeIterator<Item = Instruction<'_>> + Clone {
        let mut start = position.checked_sub(1).map_or(0, |before| self.opcodes[before].1 as usize);
        self.opcodes[position..].iter().map(move |&(opcode, end)| {
            let operands = &self.operands[std::mem::replace(&mut start, end as usize)..end as usize];
            Instruction { opcode, operands }
        })
    }
}

//! The intermediate representation.
//!
//! A function is a graph of blocks without cycles; the loop of a `receive` is implied by its instructions. The last
//! instruction of a block is its exit. An exit that is no jump of some kind has two targets: where control goes
//! when the instruction succeeds or its test holds, and where it goes otherwise. Only [`Op::Jump`] passes arguments.

use std::ops::{Index, IndexMut, Range};

use cranelift_entity::{PrimaryMap, entity_impl};
use lower::ops::{Bif, Format, Line, RecordId, Segment, Test};
use lower::tree::{Callee, Failure, FunctionId};
use term::{Atom, FunctionName, Mfa, Term};

use crate::types::{Kinds, Type};

/// The largest tuple that [`Op::UpdateTuple`] takes. erlc stays within it, and the 32-bit interpreter corrupts its heap
/// on far larger ones.
pub const MAX_UPDATED_SIZE: u32 = 511;

/// An instruction, and the value that it defines.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Block(u32);
entity_impl!(Block, "block");

impl Block {
    pub const ENTRY: Block = Block(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Var(Value),
    Atom(Atom),
    Integer(i32),
    Nil,
    /// Any other constant, as an index into [`Function::literals`].
    Literal(u32),
}

impl Operand {
    #[inline]
    pub fn var(self) -> Option<Value> {
        if let Operand::Var(value) = self { Some(value) } else { None }
    }
}

impl From<bool> for Operand {
    fn from(value: bool) -> Self {
        Operand::Atom(value.into())
    }
}

/// A run of items in one of a function's pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    /// Appends `items` to `pool`.
    #[inline]
    pub fn push<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Span {
        let start = pool.len();
        pool.extend(items);
        Span::since(start, pool)
    }

    #[inline]
    pub fn since<T>(start: usize, pool: &[T]) -> Span {
        Span { start: start as u32, len: (pool.len() - start) as u32 }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A parameter of a block. Those of the entry block are the function's.
    Param(Block),
    /// One of the extra values of the instruction before it.
    Result,

    Tuple,
    Cons,
    Element(u32),
    Head,
    Tail,
    /// A tuple of this size, then pairs of an index (from 0, ascending) and a value.
    UpdateTuple {
        size: u32,
        hint: Update,
    },
    /// A map, then keys and values: one variable key, or constant ones in order.
    PutMap {
        exact: bool,
    },
    /// A map and keys as for `PutMap`, with a result for each key.
    MapElements,
    /// A native record or `[]` for a new one, then names and values.
    PutRecord(RecordId),
    /// A native record and a field's name.
    RecordField(RecordId),
    /// A native record and names, with a result for each.
    RecordElements,
    Closure(FunctionId),
    Bif(Bif),
    /// Arithmetic that is known to be on floats.
    Float(Bif),
    Test(Test),
    Call(Callee),

    /// A value and a size for each of these [`Function::segments`].
    Binary {
        segments: Span,
        private: bool,
    },
    /// An empty binary with room to grow.
    Writable,
    /// Gives a cursor at the start of a bitstring. Until the pass `contexts` has run, cursors are
    /// immutable values; afterwards only this one is left, as a mutable match context.
    StartMatch,
    /// Takes these [`Function::steps`] from a cursor, with a result for each that reads, and gives the new cursor.
    Match {
        steps: Span,
        ensure: Ensure,
    },
    /// Reads a segment of no fixed size, or a float, as its result, and gives the new cursor.
    Read(Format),
    /// The bitstring from a cursor on.
    Rest,
    /// The term that a parameter stands for, when it may hold a match context.
    Materialise,
    GetPosition,
    SetPosition,

    /// The instructions of `try` and `catch`, each with the number of those that enclose it.
    TryEnd(u32),
    /// Has the class, the reason and the raw stack trace as results.
    Caught(u32),
    CatchEnd(u32),
    Stacktrace,

    /// The current message.
    Peek,
    RemoveMessage,
    Timeout,
    ReserveMarker,
    BindMarker,
    UseMarker,
    ClearMarker,

    Cover(u32),
    /// Raises an error unless its argument has the type of its hint.
    Check,

    Jump,
    /// A subject and constants, with a target for each constant and last the default.
    Switch,
    /// Like `Switch`, on the size of a tuple.
    SwitchSize,
    /// Its targets are the protected block and the handler.
    Try {
        depth: u32,
        is_catch: bool,
    },
    /// Goes to the head of a receive loop, to which the next three return.
    Loop,
    NextMessage(Block),
    Wait(Block),
    /// Its one target follows when the time is up.
    WaitTimeout(Block),
    Return,
    TailCall(Callee),
    /// Calls a function that always raises an exception.
    Raise(Mfa),
    Fail(Failure),
    FunctionClause,
    Unreachable,
}

/// What the VM may do with the tuple that it updates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Update {
    /// Give it back if the new element is the old one.
    Reuse,
    /// Nothing: the result must be a tuple that nothing else has.
    Copy,
    InPlace,
}

/// What a match demands of the bits from its cursor on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ensure {
    pub bits: u32,
    /// What the number of further bits must be a multiple of; zero if there must be none.
    pub unit: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Integer(Format, u32),
    Bits(u32),
    Skip(u32),
    /// This many bits must have this value.
    Equal(u32, u32),
    /// The bits must be this one of [`Function::literals`]. It is the only step of its instruction.
    Text(u32),
}

impl Op {
    /// Whether it loses the X registers.
    #[inline]
    pub fn is_call(self) -> bool {
        matches!(self, Op::Call(_) | Op::Writable | Op::Stacktrace | Op::CatchEnd(_) | Op::Loop | Op::WaitTimeout(_))
    }

    /// Whether its value is a position in a bitstring and no term.
    pub fn gives_cursor(self) -> bool {
        matches!(self, Op::StartMatch | Op::Match { .. } | Op::Read(_))
    }

    /// Whether it ends the function with an exception.
    pub fn is_error(self) -> bool {
        matches!(self, Op::Raise(_) | Op::Fail(_) | Op::FunctionClause | Op::Unreachable)
    }

    /// The head of the receive loop that it goes back to.
    pub fn loop_head(self) -> Option<Block> {
        if let Op::NextMessage(head) | Op::Wait(head) | Op::WaitTimeout(head) = self { Some(head) } else { None }
    }

    /// The function of this module that gets its arguments.
    pub fn local_callee(self) -> Option<FunctionId> {
        if let Op::Call(Callee::Local(id)) | Op::TailCall(Callee::Local(id)) = self { Some(id) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub args: Span,
    pub line: Line,
    /// How many of the values after this one are its results.
    pub results: u16,
    /// Known never to fail, though its operation can.
    pub safe: bool,
    /// Where the types of its arguments start in [`Function::hints`], plus one; zero if they are not kept.
    pub(crate) hints: u32,
}

impl Inst {
    /// Whether it can be dropped when nothing reads its value.
    pub fn is_removable(&self) -> bool {
        match self.op {
            Op::Tuple | Op::Cons | Op::Element(_) | Op::Head | Op::Tail | Op::UpdateTuple { .. } | Op::Closure(_) => {
                true
            }
            Op::PutMap { exact: false } | Op::Test(_) | Op::Rest | Op::Stacktrace => true,
            _ => self.safe,
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockData {
    pub(crate) params: Span,
    pub(crate) code: Span,
    pub(crate) targets: Span,
    /// Where an exception in this block goes.
    pub handler: Option<Block>,
    /// The VM needs its first instruction directly after its label, so nothing may be moved into or out of it.
    pub pinned: bool,
    /// How many edges lead here.
    pub predecessors: u32,
}

#[derive(Clone)]
pub(crate) struct CallResult {
    pub call: Value,
    pub ty: Type,
    /// The result, if it is always the same.
    pub only: Option<Term>,
}

pub struct Module {
    pub name: Atom,
    /// In the places that they have in the core tree; `None` for those that nothing uses.
    pub functions: Vec<Option<Function>>,
}

pub struct Function {
    pub name: FunctionName,
    pub line: Line,
    pub insts: PrimaryMap<Value, Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
    /// The reachable blocks, each after all its predecessors.
    pub order: Vec<Block>,
    pub literals: Vec<Term>,
    pub segments: Vec<Segment>,
    pub steps: Vec<Step>,
    /// The position of the parameter for which callers may pass a match context.
    pub context_param: Option<usize>,
    /// Whether every caller does.
    pub always_gets_context: bool,
    /// Handlers, each with terms that it is sure to catch, without their stack trace, when they are thrown.
    pub(crate) swallowed: Vec<(Block, Type)>,
    /// The calls of whose result something is known.
    pub(crate) call_results: Vec<CallResult>,
    pub(crate) hints: Vec<Type>,
    pub(crate) args: Vec<Operand>,
    pub(crate) params: Vec<Value>,
    pub(crate) code: Vec<Value>,
    pub(crate) targets: Vec<Block>,
}

impl Function {
    pub(crate) fn new(name: FunctionName, line: Line) -> Self {
        Function {
            name,
            line,
            insts: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            order: Vec::new(),
            literals: Vec::new(),
            segments: Vec::new(),
            steps: Vec::new(),
            context_param: None,
            always_gets_context: false,
            swallowed: Vec::new(),
            call_results: Vec::new(),
            hints: Vec::new(),
            args: Vec::new(),
            params: Vec::new(),
            code: Vec::new(),
            targets: Vec::new(),
        }
    }

    /// Makes a function that has only been built an empty one, in the same memory.
    pub(crate) fn reset(&mut self, name: FunctionName, line: Line) {
        (self.name, self.line) = (name, line);
        self.insts.clear();
        self.blocks.clear();
        self.order.clear();
        self.literals.clear();
        self.segments.clear();
        self.steps.clear();
        self.swallowed.clear();
        self.args.clear();
        self.params.clear();
        self.code.clear();
        self.targets.clear();
    }

    /// A copy of a function that has only been built, with room for what optimising usually adds.
    pub(crate) fn duplicate(&self) -> Self {
        fn roomy<T: Copy>(items: &[T]) -> Vec<T> {
            let mut copy = Vec::with_capacity(items.len() + items.len() / 4 + 2);
            copy.extend_from_slice(items);
            copy
        }
        Function {
            insts: roomy(self.insts.values().as_slice()).into(),
            blocks: self.blocks.clone(),
            order: self.order.clone(),
            literals: self.literals.clone(),
            segments: self.segments.clone(),
            steps: self.steps.clone(),
            swallowed: self.swallowed.clone(),
            args: roomy(&self.args),
            params: self.params.clone(),
            code: self.code.clone(),
            targets: roomy(&self.targets),
            ..Function::new(self.name, self.line)
        }
    }

    #[inline]
    pub fn args(&self, inst: Value) -> &[Operand] {
        &self.args[self.insts[inst].args.range()]
    }

    #[inline]
    pub(crate) fn args_mut(&mut self, inst: Value) -> &mut [Operand] {
        &mut self.args[self.insts[inst].args.range()]
    }

    /// The arguments that are not constants.
    #[inline]
    pub fn reads(&self, inst: Value) -> impl DoubleEndedIterator<Item = Value> {
        self.args(inst).iter().filter_map(|arg| arg.var())
    }

    #[inline]
    pub fn results(&self, inst: Value) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + use<> {
        (inst.0 + 1..inst.0 + 1 + u32::from(self.insts[inst].results)).map(Value)
    }

    /// The instruction's own value and its results.
    #[inline]
    pub fn defines(&self, inst: Value) -> impl Iterator<Item = Value> + use<> {
        (inst.0..inst.0 + 1 + u32::from(self.insts[inst].results)).map(Value)
    }

    /// What is known of an argument where the instruction reads it.
    pub fn hint(&self, inst: Value, index: usize) -> &Type {
        match self.insts[inst].hints {
            0 => &Type::ANY,
            start => &self.hints[start as usize - 1 + index],
        }
    }

    #[inline]
    pub fn params(&self, block: Block) -> &[Value] {
        &self.params[self.blocks[block].params.range()]
    }

    /// The block's instructions, its exit included.
    #[inline]
    pub fn code(&self, block: Block) -> &[Value] {
        &self.code[self.blocks[block].code.range()]
    }

    #[inline]
    pub fn exit(&self, block: Block) -> Value {
        self.code[self.blocks[block].code.range().end - 1]
    }

    #[inline]
    pub fn targets(&self, block: Block) -> &[Block] {
        &self.targets[self.blocks[block].targets.range()]
    }

    #[inline]
    pub(crate) fn targets_mut(&mut self, block: Block) -> &mut [Block] {
        &mut self.targets[self.blocks[block].targets.range()]
    }

    /// Every instruction, in order.
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.order.iter().flat_map(|&block| self.code(block)).copied()
    }

    /// The operation that defines an operand, if it is a variable.
    #[inline]
    pub(crate) fn definition(&self, operand: Operand) -> Option<(Value, Op)> {
        operand.var().map(|value| (value, self.insts[value].op))
    }

    /// Makes an instruction that is not yet in any block.
    #[inline]
    pub(crate) fn add(&mut self, op: Op, args: &[Operand], line: Line) -> Value {
        let args = Span::push(&mut self.args, args.iter().copied());
        self.insts.push(Inst { op, args, line, results: 0, safe: false, hints: 0 })
    }

    /// Turns an instruction into another.
    pub(crate) fn replace(&mut self, inst: Value, op: Op, args: &[Operand]) {
        let args = Span::push(&mut self.args, args.iter().copied());
        self.insts[inst] = Inst { op, args, hints: 0, ..self.insts[inst] };
    }

    pub(crate) fn add_block(&mut self, params: usize, handler: Option<Block>) -> Block {
        let (block, start) = (self.blocks.next_key(), self.params.len());
        for _ in 0..params {
            let param = self.add(Op::Param(block), &[], Line::NONE);
            self.params.push(param);
        }
        self.blocks.push(BlockData { params: Span::since(start, &self.params), handler, ..BlockData::default() })
    }

    pub(crate) fn constant(&mut self, term: &Term) -> Operand {
        match *term {
            Term::Atom(atom) => Operand::Atom(atom),
            Term::Nil => Operand::Nil,
            Term::Integer(value) if let Ok(value) = i32::try_from(value) => Operand::Integer(value),
            _ => {
                self.literals.push(term.clone());
                Operand::Literal(self.literals.len() as u32 - 1)
            }
        }
    }

    /// The value of an operand, if it is a constant.
    pub fn term(&self, operand: Operand) -> Option<Term> {
        Some(match operand {
            Operand::Var(_) => return None,
            Operand::Atom(atom) => atom.into(),
            Operand::Integer(value) => value.into(),
            Operand::Nil => Term::Nil,
            Operand::Literal(index) => self.literals[index as usize].clone(),
        })
    }

    /// The value of an operand, if it is a constant that is not written in the operand itself.
    pub fn literal(&self, operand: Operand) -> Option<&Term> {
        if let Operand::Literal(index) = operand { Some(&self.literals[index as usize]) } else { None }
    }

    /// The type of a constant; a variable may be anything.
    #[inline]
    pub(crate) fn type_of_constant(&self, operand: Operand) -> Type {
        match operand {
            Operand::Var(_) => Type::ANY,
            Operand::Atom(atom) => Type::atom(atom),
            Operand::Integer(value) => Type::between(value.into(), value.into()),
            Operand::Nil => Type::of(Kinds::NIL),
            Operand::Literal(index) => Type::of_term(&self.literals[index as usize]),
        }
    }

    /// The values for which a switch takes the branch of `key`.
    pub(crate) fn case_type(&self, switch: Value, key: Operand) -> Type {
        match (self[switch].op, key) {
            (Op::SwitchSize, Operand::Integer(size)) => Type::tuple(size as u32, None),
            _ => self.type_of_constant(key),
        }
    }

    /// Which of the function's parameters an operand is.
    pub(crate) fn parameter_position(&self, operand: Operand) -> Option<usize> {
        let (value, Op::Param(Block::ENTRY)) = self.definition(operand)? else { return None };
        self.params(Block::ENTRY).iter().position(|&param| param == value)
    }

    /// Rebuilds every block, with what `expand` appends in place of each instruction.
    pub(crate) fn rewrite(&mut self, mut expand: impl FnMut(&mut Function, Block, Value, &mut Vec<Value>)) {
        let mut code = Vec::with_capacity(self.code.len() + 8);
        let mut spans = Vec::with_capacity(self.order.len());
        for position in 0..self.order.len() {
            let (block, start) = (self.order[position], code.len());
            for index in self.blocks[block].code.range() {
                let inst = self.code[index];
                expand(self, block, inst, &mut code);
            }
            spans.push(Span::since(start, &code));
        }
        for (&block, span) in self.order.iter().zip(spans) {
            self.blocks[block].code = span;
        }
        self.code = code;
    }
}

macro_rules! index_by {
    ($key:ty => $field:ident: $output:ty) => {
        impl Index<$key> for Function {
            type Output = $output;

            #[inline]
            fn index(&self, key: $key) -> &$output {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Function {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $output {
                &mut self.$field[key]
            }
        }
    };
}

index_by!(Value => insts: Inst);
index_by!(Block => blocks: BlockData);

/// A side table with an entry for each value or block that a function had when the table was made.
#[derive(Clone)]
pub struct Table<K, V>(Vec<V>, std::marker::PhantomData<K>);

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Table(Vec::new(), std::marker::PhantomData)
    }
}

impl<K, V: Clone> Table<K, V> {
    pub fn new(len: usize, initial: V) -> Self {
        Table(vec![initial; len], std::marker::PhantomData)
    }

    /// Starts again, in the same memory.
    #[inline]
    pub fn reset(&mut self, len: usize, initial: V) {
        self.0.clear();
        self.0.resize(len, initial);
    }

    /// Makes room for keys that were added since.
    pub fn grow(&mut self, len: usize, initial: V) {
        self.0.resize(len, initial);
    }
}

impl<K: cranelift_entity::EntityRef, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.0[key.index()]
    }
}

impl<K: cranelift_entity::EntityRef, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.0[key.index()]
    }
}

impl Function {
    pub fn per_value<V: Clone>(&self, initial: V) -> Table<Value, V> {
        Table::new(self.insts.len(), initial)
    }

    pub fn per_block<V: Clone>(&self, initial: V) -> Table<Block, V> {
        Table::new(self.blocks.len(), initial)
    }
}

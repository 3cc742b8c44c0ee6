//! The walk over a function's blocks, with the frame and the heap that they need.

use beam_lib::code::{self, Opcode, Operand as Arg};
use lower::ops::Line;
use lower::tree::{self, Callee};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use ssa::Pass;
use ssa::ir::{Block, Function, Op, Table, Value};
use ssa::liveness::Liveness;

use crate::Options;
use crate::chunks::Code;
use crate::floats::Floats;
use crate::frames::Frames;
use crate::lifetimes::Lifetimes;
use crate::registers::{Content, State};

pub(crate) struct Emitter<'a> {
    pub core: &'a tree::Module<'a>,
    pub function: &'a Function,
    pub options: Options,
    pub code: &'a mut Code,
    pub liveness: &'a Liveness,
    pub lifetimes: Lifetimes,
    pub frames: Option<Frames>,
    pub floats: Floats,
    pub block: Block,
    /// The block that comes next in the code.
    pub next: Option<Block>,
    pub state: State,
    /// What all edges so far to each block agree on.
    pub arriving: Table<Block, Option<Box<State>>>,
    /// The X register that each value was made in.
    pub registers: Table<Value, u16>,
    /// The X register in which each value is next wanted.
    pub wishes: Table<Value, Option<u16>>,
    /// The X registers that hold constants for the current instruction.
    pub scratch: SmallVec<[u16; 2]>,
    /// What the validator has seen tested since the last label: for a tuple its size, else zero.
    pub shapes: FxHashMap<Value, u32>,
    pub out_of_registers: bool,
    /// The time up to which the heap has been reserved.
    reserved_until: u32,
    /// The time from which no garbage collection comes before the X registers are rearranged.
    calm_from: u32,
}

/// `None` if the function needs more registers than there are.
pub(crate) fn function(
    core: &tree::Module,
    source: &tree::Function,
    function: &Function,
    options: Options,
    code: &mut Code,
) -> Option<code::Function> {
    code.reset(function);
    let liveness = Liveness::new(function);
    let mut emitter = Emitter {
        core,
        function,
        options,
        code,
        liveness: &liveness,
        lifetimes: Lifetimes::new(function),
        frames: Frames::new(function),
        floats: Floats::new(function),
        block: Block::ENTRY,
        next: None,
        state: State::default(),
        arriving: function.per_block(None),
        registers: function.per_value(0),
        wishes: wishes(function),
        scratch: SmallVec::new(),
        shapes: FxHashMap::default(),
        out_of_registers: false,
        reserved_until: 0,
        calm_from: 0,
    };
    emitter.prologue(source);
    for (position, &block) in function.order.iter().enumerate() {
        (emitter.block, emitter.next) = (block, function.order.get(position + 1).copied());
        emitter.visit(block)?;
    }
    Some(code.finish(core.name, function, options.passes.enabled(Pass::Sharing)))
}

/// The X register in which a call wants its argument at `index`, of `count`.
pub(crate) fn argument_register(op: Op, index: usize, count: usize) -> u16 {
    let leading = match op {
        Op::Call(Callee::Fun) | Op::TailCall(Callee::Fun) => 1,
        Op::Call(Callee::Dynamic) | Op::TailCall(Callee::Dynamic) => 2,
        _ => 0,
    };
    ((index + count - leading) % count) as u16
}

/// Whether the arguments go in the first X registers.
fn rearranges(op: Op) -> bool {
    op.is_call() || matches!(op, Op::TailCall(_) | Op::Raise(_) | Op::Return | Op::FunctionClause)
}

fn wishes(function: &Function) -> Table<Value, Option<u16>> {
    let mut wishes = function.per_value(None);
    for &block in function.order.iter().rev() {
        for &inst in function.code(block).iter().rev() {
            let (op, args) = (function[inst].op, function.args(inst));
            if op != Op::Jump && !rearranges(op) {
                continue;
            }
            for (index, value) in args.iter().enumerate().filter_map(|(index, arg)| Some((index, arg.var()?))) {
                wishes[value] = match op {
                    Op::Jump => wishes[function.params(function.targets(block)[0])[index]].or(wishes[value]),
                    _ => Some(argument_register(op, index, args.len())),
                };
            }
        }
    }
    wishes
}

/// Whether an instruction may collect garbage by itself.
fn collects_garbage(op: Op) -> bool {
    match op {
        Op::Bif(bif) => bif.collects_garbage(),
        Op::PutMap { .. } | Op::PutRecord(_) | Op::Binary { .. } | Op::Rest | Op::Materialise | Op::GetPosition => true,
        _ => op.gives_cursor() || op == Op::Check,
    }
}

/// Heap space, in the units that the loader knows the sizes of.
#[derive(Clone, Copy, Default, PartialEq)]
struct Heap {
    words: u32,
    floats: u32,
    funs: u32,
}

impl Heap {
    fn operand(self) -> Arg {
        match self {
            Heap { words, floats: 0, funs: 0 } => Arg::Unsigned(words.into()),
            Heap { words, floats, funs } => Arg::Allocation { words, floats, funs },
        }
    }
}

impl Emitter<'_> {
    #[inline]
    pub(crate) fn emit<const N: usize>(&mut self, opcode: Opcode, operands: [Arg; N]) {
        self.code.push(opcode, operands);
    }

    /// Readies the frame and the line for an instruction that may raise an exception.
    pub(crate) fn may_raise(&mut self, line: Line) {
        self.initialise_slots();
        self.code.line(line);
    }

    pub(crate) fn may_leave_holes(&self) -> bool {
        self.lifetimes.now >= self.calm_from
    }

    fn prologue(&mut self, source: &tree::Function) {
        self.start_chunk(Code::label(Block::ENTRY), false);
        for (&param, x) in self.function.params(Block::ENTRY).iter().zip(0..) {
            self.define_at(param, x);
        }
        self.annotate_context_params();
        if source.on_load {
            self.emit(Opcode::OnLoad, []);
        }
        if source.nif {
            self.emit(Opcode::NifStart, []);
        }
    }

    fn start_chunk(&mut self, label: code::Label, cold: bool) {
        let context =
            (self.function[self.block].handler, self.state.frame.as_ref().map(SmallVec::len), self.state.in_receive);
        self.code.start_chunk(label, cold, context);
        self.shapes.clear();
    }

    /// Starts a chunk in the middle of a block.
    pub(crate) fn continue_at(&mut self, label: code::Label) {
        self.start_chunk(label, self.code.is_cold());
    }

    fn visit(&mut self, block: Block) -> Option<()> {
        let function = self.function;
        // A block that control falls into has its state already.
        if let Some(state) = self.arriving[block].take() {
            self.state = *state;
            let raises = function[function.exit(block)].op.is_error() && function.code(block).len() <= 4;
            self.start_chunk(Code::label(block), raises && !function[block].pinned);
        }
        let new_frame = match &mut self.frames {
            Some(frames) if self.state.frame.is_none() && frames.needs_frame(block) => {
                Some(frames.plan(function, self.liveness, &mut self.lifetimes, block)?)
            }
            _ => None,
        };
        self.lifetimes.enter(function, self.liveness, block);
        self.floats.enter(function, block, &self.lifetimes);
        let code = function.code(block);
        let mut new_frame = new_frame.map(|size| (self.frame_position(code), size));
        let mut fused = false;
        for (index, &inst) in code.iter().enumerate() {
            self.lifetimes.now += 1;
            self.scratch.clear();
            if index == 0 || function[code[index - 1]].op.is_call() {
                self.find_calm(&code[index..]);
            }
            let frame = new_frame.take_if(|(position, _)| *position <= index && !fused).map(|(_, size)| size);
            self.reserve(&code[index..], frame);
            if index + 1 == code.len() {
                self.exit(inst);
            } else if !std::mem::take(&mut fused) {
                fused = self.instruction(inst, code[index + 1]);
            }
            if self.out_of_registers {
                return None;
            }
        }
        Some(())
    }

    fn heap_need(&self, inst: Value) -> Heap {
        let count = self.function[inst].args.len;
        match self.function[inst].op {
            Op::Tuple => Heap { words: count + 1, ..Heap::default() },
            Op::Cons => Heap { words: 2, ..Heap::default() },
            Op::UpdateTuple { size, .. } => Heap { words: size + 1, ..Heap::default() },
            Op::Closure(_) => Heap { words: count, funs: 1, floats: 0 },
            Op::Float(_) if self.floats.is_boxed(inst) => Heap { floats: 1, ..Heap::default() },
            _ => Heap::default(),
        }
    }

    /// Where in a block its frame is made: as early as it can be without having to be initialised for a garbage
    /// collection, so that values can go straight to their slots.
    fn frame_position(&self, code: &[Value]) -> usize {
        let op = |inst: Value| self.function[inst].op;
        let needed_at = code.iter().position(|&inst| op(inst).is_call()).unwrap_or(code.len() - 1);
        let needs_tidy_frame = |&inst: &Value| {
            collects_garbage(op(inst)) || matches!(op(inst), Op::Bif(_) | Op::Float(_) | Op::Test(_) | Op::RecordField(_) | Op::UpdateTuple { .. })
                // The VM reads a cell faster together with the test before it.
                || matches!(op(inst), Op::Head | Op::Tail)
        };
        code[..needed_at].iter().rposition(needs_tidy_frame).map_or(0, |last| last + 1)
    }

    fn find_calm(&mut self, code: &[Value]) {
        self.calm_from = u32::MAX;
        let (mut calm_from, mut reserved) = (self.lifetimes.now, false);
        for (time, &inst) in (self.lifetimes.now..).zip(code) {
            let op = self.function[inst].op;
            if rearranges(op) {
                // Making the frame may collect garbage too.
                let makes_frame = op.is_call() && self.state.frame.is_none();
                self.calm_from = if makes_frame {
                    calm_from.max(self.lifetimes.now + self.frame_position(code) as u32)
                } else {
                    calm_from
                };
                return;
            }
            if collects_garbage(op) {
                // These two collect again after they have written their first result.
                (calm_from, reserved) = (time + u32::from(matches!(op, Op::Materialise | Op::Match { .. })), false);
            } else if !reserved && self.heap_need(inst) != Heap::default() {
                (calm_from, reserved) = (time, true);
            }
        }
    }

    /// Before the first of `code`: makes the frame if its size is given, and reserves the heap if that is due, for
    /// all the instructions up to the next garbage collection.
    fn reserve(&mut self, code: &[Value], frame: Option<usize>) {
        let unreserved = self.lifetimes.now >= self.reserved_until && self.heap_need(code[0]) != Heap::default();
        if frame.is_none() && !unreserved {
            return;
        }
        let calm = code
            .iter()
            .take_while(|&&inst| !collects_garbage(self.function[inst].op) && !self.function[inst].op.is_call());
        let mut heap = Heap::default();
        self.reserved_until = self.lifetimes.now;
        for need in calm.map(|&inst| self.heap_need(inst)).collect::<SmallVec<[_; 16]>>() {
            heap =
                Heap { words: heap.words + need.words, floats: heap.floats + need.floats, funs: heap.funs + need.funs };
            self.reserved_until += 1;
        }
        let live = self.live();
        match frame.map(|size| Arg::Unsigned(size as u64)) {
            Some(size) if heap == Heap::default() => self.emit(Opcode::Allocate, [size, live]),
            Some(size) => self.emit(Opcode::AllocateHeap, [size, heap.operand(), live]),
            None => self.emit(Opcode::TestHeap, [heap.operand(), live]),
        }
        if let Some(size) = frame {
            self.state.frame = Some(SmallVec::from_elem(Content::Undefined, size));
        }
    }
}

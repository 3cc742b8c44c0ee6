//! Reserving the heap and making the frame, which are the garbage collections that the code generator places itself.
//!
//! One reservation serves all the terms that are built up to the next instruction that may collect by itself.

use beam_lib::code::{Opcode, Operand as Arg};
use lower::ops::Bif;
use smallvec::SmallVec;
use ssa::ir::{Function, Op, Value};

use crate::conventions::{collects_garbage, rearranges};
use crate::floats::Floats;
use crate::registers::Registers;
use crate::state::Content;

/// Heap space, in the units that the loader knows the sizes of.
#[derive(Clone, Copy, Default, PartialEq)]
struct Heap {
    words: u32,
    floats: u32,
    funs: u32,
}

impl Heap {
    const NONE: Heap = Heap { words: 0, floats: 0, funs: 0 };

    #[inline]
    fn needed_by(function: &Function, floats: &Floats, inst: Value) -> Heap {
        let count = function[inst].args.len;
        match function[inst].op {
            Op::Tuple => Heap { words: count + 1, ..Heap::NONE },
            Op::Cons => Heap { words: 2, ..Heap::NONE },
            Op::UpdateTuple { size, .. } => Heap { words: size + 1, ..Heap::NONE },
            Op::Closure(_) => Heap { words: count, funs: 1, floats: 0 },
            // The x86-64 JIT's code for these pushes one word more than a full heap is sure to leave.
            Op::Bif(Bif::Min | Bif::Max) => Heap { words: 1, ..Heap::NONE },
            Op::Float(_) if floats.is_boxed(inst) => Heap { floats: 1, ..Heap::NONE },
            _ => Heap::NONE,
        }
    }

    fn and(self, other: Heap) -> Heap {
        Heap { words: self.words + other.words, floats: self.floats + other.floats, funs: self.funs + other.funs }
    }

    fn operand(self) -> Arg {
        match self {
            Heap { words, floats: 0, funs: 0 } => Arg::Unsigned(words.into()),
            Heap { words, floats, funs } => Arg::Allocation { words, floats, funs },
        }
    }
}

#[derive(Default)]
pub(crate) struct Reservations {
    /// The time up to which the heap has been reserved.
    until: u32,
}

impl Reservations {
    /// Before the first of `code`: makes the frame if its size is given, and reserves the heap if that is due.
    #[inline]
    pub fn reserve(&mut self, regs: &mut Registers, floats: &Floats, code: &[Value], frame: Option<usize>) {
        let needs_heap = || Heap::needed_by(regs.function, floats, code[0]) != Heap::NONE;
        if frame.is_some() || regs.lifetimes.now >= self.until && needs_heap() {
            self.collect(regs, floats, code, frame);
        }
    }

    fn collect(&mut self, regs: &mut Registers, floats: &Floats, code: &[Value], frame: Option<usize>) {
        let function = regs.function;
        let mut heap = Heap::NONE;
        self.until = regs.lifetimes.now;
        for &inst in
            code.iter().take_while(|&&inst| !collects_garbage(function[inst].op) && !function[inst].op.is_call())
        {
            heap = heap.and(Heap::needed_by(function, floats, inst));
            self.until += 1;
        }
        let live = regs.live();
        match frame.map(|size| Arg::Unsigned(size as u64)) {
            Some(size) if heap == Heap::NONE => regs.emit(Opcode::Allocate, [size, live]),
            Some(size) => regs.emit(Opcode::AllocateHeap, [size, heap.operand(), live]),
            None => regs.emit(Opcode::TestHeap, [heap.operand(), live]),
        }
        if let Some(size) = frame {
            regs.state.frame = Some(SmallVec::from_elem(Content::Undefined, size));
        }
    }
}

/// Where in a block its frame is made: as early as it can be without having to be initialised for a garbage
/// collection, so that values can go straight to their slots.
pub(crate) fn frame_position(function: &Function, code: &[Value]) -> usize {
    let op = |inst: Value| function[inst].op;
    let needed_at = code.iter().position(|&inst| op(inst).is_call()).unwrap_or(code.len() - 1);
    let needs_tidy_frame = |&inst: &Value| {
        collects_garbage(op(inst))
            || matches!(op(inst), Op::Bif(_) | Op::Float(_) | Op::Test(_) | Op::RecordField(_) | Op::UpdateTuple { .. })
            // The VM reads a cell faster together with the test before it.
            || matches!(op(inst), Op::Head | Op::Tail)
    };
    code[..needed_at].iter().rposition(needs_tidy_frame).map_or(0, |last| last + 1)
}

/// The time in `code`, which starts now, from which no garbage collection comes before the X registers are rearranged.
pub(crate) fn calm_from(regs: &Registers, floats: &Floats, code: &[Value]) -> u32 {
    let (function, now) = (regs.function, regs.lifetimes.now);
    let (mut calm_from, mut reserved) = (now, false);
    for (time, &inst) in (now..).zip(code) {
        let op = function[inst].op;
        if rearranges(op) {
            // Making the frame may collect garbage too.
            let makes_frame = op.is_call() && regs.state.frame.is_none();
            return if makes_frame { calm_from.max(now + frame_position(function, code) as u32) } else { calm_from };
        }
        if collects_garbage(op) {
            // These two collect again after they have written their first result.
            (calm_from, reserved) = (time + u32::from(matches!(op, Op::Materialise | Op::Match { .. })), false);
        } else if !reserved && Heap::needed_by(function, floats, inst) != Heap::NONE {
            (calm_from, reserved) = (time, true);
        }
    }
    u32::MAX
}

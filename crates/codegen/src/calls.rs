//! Calls, and the other ways of leaving a function.

use beam_lib::code::{Opcode, Operand as Arg, Register};
use lower::tree::{self, Callee, Failure};
use ssa::Pass;
use ssa::ir::{Op, Value};
use ssa::types::Type;
use term::{Atom, Mfa, atom};

use crate::chunks::Code;
use crate::conventions::argument_register;
use crate::moves::Moves;
use crate::registers::Registers;
use crate::state::Content;

const X0: Arg = Arg::Register(Register::X(0));
/// How many bytes a binary that is built by appending has room for at first.
const INITIAL_CAPACITY: i64 = 256;

fn pass_arguments(regs: &mut Registers, inst: Value) {
    let (op, args, mut moves) = (regs.function[inst].op, regs.function.args(inst), Moves::new());
    for (index, &arg) in args.iter().enumerate().rev() {
        moves.push((Register::X(argument_register(op, index, args.len())), regs.source(arg)));
    }
    if let Op::Writable = op {
        moves.push((Register::X(0), Arg::Integer(INITIAL_CAPACITY)));
    }
    regs.move_and_store(&moves);
}

fn frame_size(regs: &Registers) -> Option<Arg> {
    regs.state.frame.as_ref().map(|slots| Arg::Unsigned(slots.len() as u64))
}

/// A call that returns, or an instruction that behaves like one.
pub(crate) fn call(regs: &mut Registers, core: &tree::Module, inst: Value) {
    let op = regs.function[inst].op;
    pass_arguments(regs, inst);
    match op {
        Op::Call(callee) => {
            release_slots(regs, inst);
            regs.code.line(regs.function[inst].line);
            transfer(regs, core, inst, callee);
        }
        Op::CatchEnd(depth) => regs.emit(Opcode::CatchEnd, [Arg::Register(regs.state.y(depth as usize))]),
        _ => {
            regs.initialise_slots();
            regs.emit(if op == Op::Writable { Opcode::BsInitWritable } else { Opcode::BuildStacktrace }, []);
        }
    }
    regs.state.xs.clear();
    regs.define_at(inst, 0);
    if let Some(slot) = regs.immediate_slot(inst) {
        regs.emit(Opcode::Move, [X0, Arg::Register(slot)]);
        *regs.state.content(slot) = Content::Value(inst);
    }
}

/// Before a call, drops or clears the slots that would only keep garbage alive.
fn release_slots(regs: &mut Registers, call: Value) {
    let frames = regs.frames.as_ref().expect("a call has a frame");
    if frames.is_closed(regs.block)
        && regs.function[regs.block].handler.is_none()
        && regs.options.passes.enabled(Pass::Trimming)
    {
        let slots = regs.state.slots();
        let in_use = slots.iter().rposition(|&content| regs.is_kept(content)).map_or(0, |last| last + 1);
        let (size, kept) = (slots.len(), in_use.max(frames.slots_after(call)));
        if kept < size {
            regs.emit(Opcode::Trim, [size - kept, kept].map(|count| Arg::Unsigned(count as u64)));
            regs.state.frame.iter_mut().for_each(|slots| slots.truncate(kept));
        }
    }
    regs.clear_dead_slots();
}

/// The instruction of a call that returns here.
fn transfer(regs: &mut Registers, core: &tree::Module, inst: Value, callee: Callee) {
    let count = u64::from(regs.function[inst].args.len);
    match callee {
        Callee::Local(id) => {
            regs.emit(Opcode::Call, [Arg::Unsigned(count), Arg::Local(core.functions[id.index()].name)])
        }
        Callee::Remote(mfa) if ssa::known::is_send(mfa) => regs.emit(Opcode::Send, []),
        Callee::Remote(mfa) => regs.emit(Opcode::CallExt, [Arg::Unsigned(count), Arg::Import(mfa)]),
        Callee::Dynamic => regs.emit(Opcode::Apply, [Arg::Unsigned(count - 2)]),
        Callee::Fun => {
            let (arity, ty) = (count - 1, regs.function.hint(inst, 0));
            let safe = ty.within(&Type::fun(arity as u32)) && !ty.is_none() && regs.options.passes.enabled(Pass::Hints);
            if !safe {
                return regs.emit(Opcode::CallFun, [Arg::Unsigned(arity)]);
            }
            // The VM could call a fun that is on the stack, but OTP's `beam_trim` cannot take that.
            let fun = regs.with_type(Register::X(arity as u16), ty);
            regs.emit(Opcode::CallFun2, [Arg::Atom(atom!("safe")), Arg::Unsigned(arity), fun]);
        }
    }
}

fn deallocate(regs: &mut Registers) {
    if let Some(size) = frame_size(regs) {
        regs.emit(Opcode::Deallocate, [size]);
    }
}

/// An exit without targets.
pub(crate) fn leave(regs: &mut Registers, core: &tree::Module, inst: Value) {
    let (op, line) = (regs.function[inst].op, regs.function[inst].line);
    match op {
        Op::Return => {
            pass_arguments(regs, inst);
            deallocate(regs);
            regs.emit(Opcode::Return, []);
        }
        Op::FunctionClause => {
            pass_arguments(regs, inst);
            deallocate(regs);
            regs.emit(Opcode::Jump, [Arg::Label(Code::FUNCTION_CLAUSE)]);
        }
        Op::TailCall(callee) => {
            pass_arguments(regs, inst);
            tail_call(regs, core, inst, callee);
        }
        Op::Raise(mfa) => {
            pass_arguments(regs, inst);
            raise(regs, core, inst, mfa);
        }
        Op::Fail(Failure::Tagged(tag)) => {
            let live = regs.live();
            regs.emit(Opcode::TestHeap, [Arg::Unsigned(3), live]);
            let value = regs.source(regs.function.args(inst)[0]);
            regs.code.push_list(Opcode::PutTuple2, [X0], [Arg::Atom(tag), value]);
            raise(regs, core, inst, Mfa { module: Atom::ERLANG, function: Atom::ERROR, arity: 1 });
        }
        Op::Fail(failure) => {
            let opcode = match failure {
                Failure::Badmatch => Opcode::Badmatch,
                Failure::CaseClause => Opcode::CaseEnd,
                Failure::IfClause => Opcode::IfEnd,
                Failure::TryClause => Opcode::TryCaseEnd,
                Failure::BadRecord => Opcode::Badrecord,
                Failure::Rethrow => Opcode::Raise,
                Failure::Tagged(_) | Failure::Escape => unreachable!("{failure:?} has no instruction"),
            };
            regs.may_raise(line);
            let operands = regs.sources(regs.function.args(inst));
            regs.code.push(opcode, operands.into_iter().rev());
        }
        Op::Unreachable => {
            regs.initialise_slots();
            regs.emit(Opcode::IfEnd, []);
        }
        _ => unreachable!("{op:?} does not leave the function"),
    }
}

/// Inside a `try` the frame stays: erlc would trim a frame that a last call drops, and with it the handler's slots.
fn raise(regs: &mut Registers, core: &tree::Module, inst: Value, mfa: Mfa) {
    if regs.function[regs.block].handler.is_none() {
        return tail_call(regs, core, inst, Callee::Remote(mfa));
    }
    regs.may_raise(regs.function[inst].line);
    transfer(regs, core, inst, Callee::Remote(mfa));
    regs.emit(Opcode::IfEnd, []);
}

fn tail_call(regs: &mut Registers, core: &tree::Module, inst: Value, callee: Callee) {
    let count = u64::from(regs.function[inst].args.len);
    regs.initialise_slots();
    // These two exist only in a form that drops a frame.
    if matches!(callee, Callee::Fun | Callee::Dynamic) && regs.state.frame.is_none() {
        regs.emit(Opcode::Allocate, [Arg::Unsigned(0), Arg::Unsigned(count)]);
        regs.state.frame = Some(Default::default());
    }
    let (opcodes, target) = match callee {
        Callee::Local(id) => ([Opcode::CallOnly, Opcode::CallLast], Some(Arg::Local(core.functions[id.index()].name))),
        Callee::Remote(mfa) => ([Opcode::CallExtOnly, Opcode::CallExtLast], Some(Arg::Import(mfa))),
        Callee::Dynamic => ([Opcode::ApplyLast; 2], None),
        Callee::Fun => {
            regs.code.line(regs.function[inst].line);
            transfer(regs, core, inst, callee);
            deallocate(regs);
            return regs.emit(Opcode::Return, []);
        }
    };
    if !matches!(callee, Callee::Local(_)) {
        regs.code.line(regs.function[inst].line);
    }
    let (arity, size) = (if callee == Callee::Dynamic { count - 2 } else { count }, frame_size(regs));
    regs.code
        .push(opcodes[usize::from(size.is_some())], [Some(Arg::Unsigned(arity)), target, size].into_iter().flatten());
}

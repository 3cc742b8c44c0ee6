//! The stretches of code that the VM keeps state for: `try`, `catch` and the receive loop.

use beam_lib::code::{Opcode, Operand as Arg, Register};
use ssa::ir::{Op, Value};

use crate::chunks::Code;
use crate::edges::Edges;
use crate::registers::Registers;
use crate::state::{Content, State};

/// Starts a `try` or a `catch`.
pub(crate) fn protect(regs: &mut Registers, edges: &mut Edges, tag_slot: usize, is_catch: bool) {
    let handler = regs.function.targets(regs.block)[1];
    let tag = regs.state.y(tag_slot);
    *regs.state.content(tag) = Content::Clear;
    // The protected code may use any slot that the handler does not need.
    let needed = regs.liveness.at_start(handler);
    let caught = regs.state.slots().iter().enumerate().map(|(slot, &content)| match content {
        Content::Value(value) if needed.contains(&value) => content,
        _ if slot <= tag_slot => Content::Clear,
        _ => Content::Junk,
    });
    edges.set(handler, State { frame: Some(caught.collect()), ..State::default() });
    regs.emit(
        if is_catch { Opcode::Catch } else { Opcode::Try },
        [Arg::Register(tag), Arg::Label(Code::label(handler))],
    );
    edges.go_on(regs, regs.function.targets(regs.block)[0]);
}

pub(crate) fn receive_loop(regs: &mut Registers, edges: &mut Edges, inst: Value) {
    let (op, targets) = (regs.function[inst].op, regs.function.targets(regs.block));
    let head = |head| Arg::Label(Code::label(head));
    match op {
        // The process may be scheduled out while it waits, so all that it needs goes on the stack.
        Op::Loop => {
            regs.move_and_store(&[]);
            regs.clear_dead_slots();
            regs.state.xs.clear();
            edges.jump_to(regs, targets[0]);
        }
        Op::Peek => {
            let empty = edges.label(regs, targets[1]);
            regs.emit(Opcode::LoopRec, [empty, Arg::Register(Register::X(0))]);
            regs.state.in_receive = true;
            regs.define_at(inst, 0);
            edges.go_on(regs, targets[0]);
        }
        Op::NextMessage(block) => regs.emit(Opcode::LoopRecEnd, [head(block)]),
        Op::Wait(block) => regs.emit(Opcode::Wait, [head(block)]),
        Op::WaitTimeout(block) => {
            regs.code.line(regs.function[inst].line);
            let time = regs.source(regs.function.args(inst)[0]);
            regs.emit(Opcode::WaitTimeout, [head(block), time]);
            edges.go_on(regs, targets[0]);
        }
        _ => unreachable!("{op:?} is no part of a receive loop"),
    }
}

/// The instructions that end a `try` or a receive loop.
pub(crate) fn leave(regs: &mut Registers, inst: Value) {
    match regs.function[inst].op {
        Op::TryEnd(depth) => regs.emit(Opcode::TryEnd, [Arg::Register(regs.state.y(depth as usize))]),
        Op::Caught(depth) => {
            regs.emit(Opcode::TryCase, [Arg::Register(regs.state.y(depth as usize))]);
            regs.function.results(inst).zip(0..).for_each(|(result, x)| regs.define_at(result, x));
        }
        op => {
            regs.emit(if op == Op::Timeout { Opcode::Timeout } else { Opcode::RemoveMessage }, []);
            regs.state.in_receive = false;
        }
    }
}

pub(crate) fn marker(regs: &mut Registers, inst: Value) {
    let mut operands = regs.sources(regs.function.args(inst));
    let opcode = match regs.function[inst].op {
        Op::BindMarker => Opcode::RecvMarkerBind,
        Op::UseMarker => Opcode::RecvMarkerUse,
        Op::ClearMarker => Opcode::RecvMarkerClear,
        _ => {
            operands.push(regs.define(inst, false));
            Opcode::RecvMarkerReserve
        }
    };
    regs.code.push(opcode, operands);
}

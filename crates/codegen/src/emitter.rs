//! The walk over a function's blocks, which hands each instruction to the part that writes it.

use beam_lib::code::{self, Opcode};
use lower::tree;
use ssa::ir::{Block, Function, Op, Value};
use ssa::liveness::Liveness;

use crate::chunks::Code;
use crate::edges::{Edges, OnFailure};
use crate::floats::Floats;
use crate::heap::{self, Reservations};
use crate::options::Options;
use crate::registers::{self, Registers};
use crate::{branches, calls, check, construction, data, matching, regions};

struct Emitter<'a> {
    core: &'a tree::Module<'a>,
    regs: Registers<'a>,
    edges: &'a mut Edges,
    floats: Floats,
    reservations: Reservations,
}

/// The memory of a walk, which the next one can use again.
#[derive(Default)]
pub(crate) struct Scratch {
    code: Code,
    liveness: Liveness,
    tables: registers::Tables,
    edges: Edges,
}

/// `None` if the function needs more registers than there are.
pub(crate) fn function(
    core: &tree::Module,
    source: &tree::Function,
    function: &Function,
    options: Options,
    Scratch { code, liveness, tables, edges }: &mut Scratch,
) -> Option<code::Function> {
    code.reset(function);
    liveness.reset(function);
    edges.reset(function);
    let mut emitter = Emitter {
        core,
        regs: Registers::new(function, liveness, options, code, tables),
        edges,
        floats: Floats::new(function),
        reservations: Reservations::default(),
    };
    emitter.prologue(source);
    for (position, &block) in function.order.iter().enumerate() {
        (emitter.regs.block, emitter.edges.next) = (block, function.order.get(position + 1).copied());
        emitter.visit(block)?;
    }
    Some(code.finish(core.name, function, options.passes))
}

impl Emitter<'_> {
    fn prologue(&mut self, source: &tree::Function) {
        let regs = &mut self.regs;
        regs.start_chunk(Code::label(Block::ENTRY), false);
        for (&param, x) in regs.function.params(Block::ENTRY).iter().zip(0..) {
            regs.define_at(param, x);
        }
        matching::accept_context(regs);
        if source.on_load {
            regs.emit(Opcode::OnLoad, []);
        }
        if source.nif {
            regs.emit(Opcode::NifStart, []);
        }
    }

    fn visit(&mut self, block: Block) -> Option<()> {
        let (function, code) = (self.regs.function, self.regs.function.code(block));
        // A block that control falls into has its state already.
        if self.edges.arrive(block, &mut self.regs.state) {
            let raises = function[function.exit(block)].op.is_error() && code.len() <= 4;
            self.regs.start_chunk(Code::label(block), raises && !function[block].pinned);
        }
        let Registers { frames, state, liveness, lifetimes, .. } = &mut self.regs;
        let mut new_frame = match frames {
            Some(frames) if state.frame.is_none() && frames.needs_frame(block) => {
                Some((heap::frame_position(function, code), frames.plan(function, liveness, lifetimes, block)?))
            }
            _ => None,
        };
        lifetimes.enter(function, liveness, block);
        self.floats.enter(function, block, lifetimes);
        let mut fused = false;
        for (index, &inst) in code.iter().enumerate() {
            self.regs.advance();
            if code.len() == 1 {
                self.regs.calm_from = u32::MAX;
            } else if index == 0 || function[code[index - 1]].op.is_call() {
                self.regs.calm_from = heap::calm_from(&self.regs, &self.floats, &code[index..]);
            }
            let frame = new_frame.take_if(|(position, _)| *position <= index && !fused).map(|(_, size)| size);
            self.reservations.reserve(&mut self.regs, &self.floats, &code[index..], frame);
            if index + 1 == code.len() {
                self.exit(inst);
            } else if !std::mem::take(&mut fused) {
                fused = data::split_cell(&mut self.regs, inst, code[index + 1]);
                if !fused {
                    self.instruction(inst);
                }
            }
            if self.regs.exhausted {
                return None;
            }
        }
        Some(())
    }

    fn instruction(&mut self, inst: Value) {
        let (op, regs) = (self.regs.function[inst].op, &mut self.regs);
        match op {
            Op::Head | Op::Tail | Op::Element(_) => data::take_part(regs, inst),
            Op::Cons | Op::Tuple => data::build(regs, inst),
            Op::UpdateTuple { size, hint } => data::update_tuple(regs, inst, size, hint),
            Op::Closure(id) => data::closure(regs, inst, self.core.functions[id.index()].name),
            Op::Test(test) => data::test_as_value(regs, inst, test),
            Op::Float(bif) => self.floats.arithmetic(regs, inst, bif),
            Op::Call(_) | Op::Writable | Op::Stacktrace | Op::CatchEnd(_) => calls::call(regs, self.core, inst),
            Op::Rest | Op::GetPosition | Op::SetPosition => matching::use_context(regs, inst),
            Op::Materialise => matching::materialise(regs, inst),
            Op::Check => check::write(regs, inst),
            Op::Cover(index) => regs.code.executable_line(regs.function[inst].line, index),
            Op::TryEnd(_) | Op::Caught(_) | Op::RemoveMessage | Op::Timeout => regions::leave(regs, inst),
            Op::ReserveMarker | Op::BindMarker | Op::UseMarker | Op::ClearMarker => regions::marker(regs, inst),
            _ => fallible(regs, inst, OnFailure::Raise),
        }
        self.floats.pass(op);
    }

    fn exit(&mut self, inst: Value) {
        let Emitter { regs, edges, .. } = self;
        let (op, targets) = (regs.function[inst].op, regs.function.targets(regs.block));
        match op {
            Op::Jump => return branches::jump(regs, edges, inst, targets[0]),
            Op::Loop | Op::NextMessage(_) | Op::Wait(_) | Op::WaitTimeout(_) | Op::Peek => {
                return regions::receive_loop(regs, edges, inst);
            }
            _ if targets.is_empty() => return calls::leave(regs, self.core, inst),
            _ => regs.settle(&[]),
        }
        match op {
            Op::Test(test) => branches::test(regs, edges, inst, test),
            Op::Switch | Op::SwitchSize => branches::switch(regs, edges, inst),
            Op::Try { depth, is_catch } => regions::protect(regs, edges, depth as usize, is_catch),
            _ => {
                fallible(regs, inst, OnFailure::GoTo(edges, targets[1]));
                edges.go_on(regs, targets[0]);
            }
        }
    }
}

/// Writes an instruction that can fail.
fn fallible(regs: &mut Registers, inst: Value, on_failure: OnFailure) {
    match regs.function[inst].op {
        Op::Bif(bif) => data::bif(regs, inst, bif, on_failure),
        Op::PutMap { exact } => data::put_map(regs, inst, exact, on_failure),
        Op::PutRecord(id) => data::put_record(regs, inst, id, on_failure),
        Op::RecordField(id) => data::record_field(regs, inst, id, on_failure),
        Op::MapElements | Op::RecordElements => data::look_up(regs, inst, on_failure),
        Op::Binary { segments, private } => construction::binary(regs, inst, segments, private, on_failure),
        Op::StartMatch => matching::start(regs, inst, on_failure),
        Op::Match { steps, ensure } => matching::fixed(regs, inst, steps, ensure, on_failure),
        Op::Read(format) => matching::read(regs, inst, format, on_failure),
        op => unreachable!("{op:?} cannot fail"),
    }
}

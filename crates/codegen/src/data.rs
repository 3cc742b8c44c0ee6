//! The instructions that compute a value.

use beam_lib::code::{Label, Opcode, Operand as Arg, Register};
use lower::ops::{Bif, RecordId, Test};
use smallvec::SmallVec;
use ssa::ir::{Op, Operand, Value};
use term::{Atom, Mfa, Term, atom};

use crate::emitter::Emitter;
use crate::promises::Shape;
use crate::registers::Content;

pub(crate) type Args = SmallVec<[Arg; 8]>;

impl Emitter<'_> {
    pub(crate) fn sources(&mut self, operands: &[Operand]) -> Args {
        operands.iter().map(|&operand| self.source(operand)).collect()
    }

    /// Writes an instruction that is no exit, and tells whether that has covered the one after it too.
    pub(crate) fn instruction(&mut self, inst: Value, following: Value) -> bool {
        let (op, args) = (self.function[inst].op, self.function.args(inst));
        match op {
            Op::Head if self.function[following].op == Op::Tail && self.function.args(following) == args => {
                self.split_cell(args[0], inst, following);
                return true;
            }
            Op::Head | Op::Tail => {
                let list = self.shaped(args[0], Shape::Cons);
                let part = self.define(inst, false);
                self.emit(if op == Op::Head { Opcode::GetHd } else { Opcode::GetTl }, [list, part]);
            }
            Op::Element(index) => {
                let tuple = self.shaped(args[0], Shape::TupleWith(index));
                let element = self.define(inst, false);
                self.emit(Opcode::GetTupleElement, [tuple, Arg::Unsigned(index.into()), element]);
            }
            Op::Cons => {
                let operands = [self.source(args[0]), self.source(args[1]), self.define(inst, false)];
                self.emit(Opcode::PutList, operands);
            }
            Op::Tuple => {
                let (elements, tuple) = (self.sources(args), self.define(inst, false));
                self.code.push_list(Opcode::PutTuple2, [tuple], elements);
            }
            Op::UpdateTuple { size, in_place } => self.update_tuple(inst, size, in_place),
            Op::Closure(id) => {
                let lambda = Arg::Lambda(self.core.functions[id.index()].name, args.len() as u32);
                let (captured, fun) = (self.sources(args), self.define(inst, false));
                self.code.push_list(Opcode::MakeFun3, [lambda, fun], captured);
            }
            Op::Test(test) => self.test_as_value(inst, test),
            Op::Float(bif) => self.float_arithmetic(inst, bif),
            Op::Call(_) | Op::Writable | Op::Stacktrace | Op::CatchEnd(_) => self.call(inst),
            Op::Rest | Op::GetPosition | Op::SetPosition | Op::Materialise => self.context_instruction(inst),
            Op::Check => self.check(inst),
            Op::Cover(index) => {
                let line = self.function[inst].line;
                self.emit(
                    Opcode::ExecutableLine,
                    [Arg::Line(Some((line.file, line.number))), Arg::Unsigned(index.into())],
                );
            }
            Op::TryEnd(_) | Op::Caught(_) | Op::RemoveMessage | Op::Timeout => self.leave_region(inst),
            Op::ReserveMarker => {
                let marker = self.define(inst, false);
                self.emit(Opcode::RecvMarkerReserve, [marker]);
            }
            Op::BindMarker | Op::UseMarker | Op::ClearMarker => {
                let opcode = match op {
                    Op::BindMarker => Opcode::RecvMarkerBind,
                    Op::UseMarker => Opcode::RecvMarkerUse,
                    _ => Opcode::RecvMarkerClear,
                };
                let operands = self.sources(args);
                self.code.push(opcode, operands);
            }
            _ => self.fallible(inst, &mut |this| {
                if this.function[inst].is_removable() {
                    this.initialise_slots();
                } else {
                    this.may_raise(this.function[inst].line);
                }
                Arg::Label(Label::NONE)
            }),
        }
        false
    }

    /// Writes an instruction that can fail. `on_failure` gives its label, once the registers are as they will be then.
    pub(crate) fn fallible(&mut self, inst: Value, on_failure: &mut dyn FnMut(&mut Self) -> Arg) {
        let args = self.function.args(inst);
        match self.function[inst].op {
            Op::Bif(bif) => self.bif(inst, bif, on_failure),
            Op::PutMap { exact } => {
                let (live, failure) = (self.live(), on_failure(self));
                self.annotate(args[0], Shape::Map);
                let (operands, map) = (self.sources(args), self.define(inst, false));
                let opcode = if exact { Opcode::PutMapExact } else { Opcode::PutMapAssoc };
                self.code.push_list(opcode, [failure, operands[0], map, live], operands[1..].iter().copied());
            }
            Op::PutRecord(id) => {
                let (live, failure, id) = (self.live(), on_failure(self), self.record_id(id));
                let (operands, record) = (self.sources(args), self.define(inst, false));
                self.code.push_list(
                    Opcode::PutRecord,
                    [failure, id, operands[0], record, live],
                    operands[1..].iter().copied(),
                );
            }
            Op::RecordField(id) => {
                let (record, failure) = (self.in_register(args[0]), on_failure(self));
                let operands = [failure, record, self.record_id(id), self.source(args[1]), self.define(inst, false)];
                self.emit(Opcode::GetRecordField, operands);
            }
            Op::MapElements | Op::RecordElements => self.elements(inst, on_failure),
            Op::Binary { .. } => self.build_binary(inst, on_failure),
            Op::StartMatch => self.start_match(inst, on_failure),
            Op::Match { .. } => self.match_fixed(inst, on_failure),
            Op::Read(format) => self.read_segment(inst, format, on_failure),
            op => unreachable!("{op:?} cannot fail"),
        }
    }

    fn split_cell(&mut self, list: Operand, head: Value, tail: Value) {
        let list = self.shaped(list, Shape::Cons);
        // The list is read before either part is written, so both may take its register; a wish comes first.
        self.lifetimes.now += 1;
        let parts = if self.wishes[head].is_none() && self.wishes[tail].is_some() {
            let tail = self.define(tail, false);
            [self.define(head, false), tail]
        } else {
            [self.define(head, false), self.define(tail, false)]
        };
        self.lifetimes.now -= 1;
        self.emit(Opcode::GetList, [list, parts[0], parts[1]]);
    }

    fn update_tuple(&mut self, inst: Value, size: u32, in_place: bool) {
        let args = self.function.args(inst);
        self.initialise_slots();
        let tuple = self.shaped(args[0], Shape::Tuple(size));
        let updates = (1..args.len()).map(|index| match args[index] {
            Operand::Integer(element) if index % 2 == 1 => Arg::Unsigned(element as u64 + 1),
            _ if in_place => self.typed(inst, index),
            value => self.source(value),
        });
        let (updates, updated): (Args, _) = (updates.collect(), self.define(inst, false));
        let hint = Arg::Atom(if in_place { atom!("inplace") } else { atom!("copy") });
        self.code.push_list(Opcode::UpdateRecord, [hint, Arg::Unsigned(size.into()), tuple, updated], updates);
    }

    fn test_as_value(&mut self, inst: Value, test: Test) {
        let mfa = test.mfa().expect("the other tests are always branches");
        self.initialise_slots();
        self.call_bif(inst, mfa, Arg::Label(Label::NONE), None);
    }

    fn bif(&mut self, inst: Value, bif: Bif, on_failure: &mut dyn FnMut(&mut Self) -> Arg) {
        if bif == Bif::Length {
            self.floats.forget();
        }
        let live = bif.collects_garbage().then(|| self.live());
        let failure = on_failure(self);
        self.call_bif(inst, bif.mfa(), failure, live);
    }

    fn call_bif(&mut self, inst: Value, mfa: Mfa, failure: Arg, live: Option<Arg>) {
        let opcode = match (live, mfa.arity) {
            (None, arity) => [Opcode::Bif0, Opcode::Bif1, Opcode::Bif2, Opcode::Bif3][arity as usize],
            (Some(_), arity) => [Opcode::GcBif1, Opcode::GcBif2, Opcode::GcBif3][arity as usize - 1],
        };
        let mut operands: Args = (mfa.arity > 0).then_some(failure).into_iter().chain(live).collect();
        operands.push(Arg::Import(mfa));
        operands.extend((0..mfa.arity as usize).map(|index| self.typed(inst, index)));
        operands.push(self.define(inst, false));
        self.code.push(opcode, operands);
    }

    fn record_id(&mut self, id: RecordId) -> Arg {
        match id {
            RecordId::Local(name) => Arg::Atom(name),
            RecordId::Anonymous => Arg::Atom(Atom::UNDERSCORE),
            RecordId::External(module, name) => self.code.constant(&Term::tuple([module.into(), name.into()])),
        }
    }

    /// Looks up keys in a map, or fields in a native record.
    fn elements(&mut self, inst: Value, on_failure: &mut dyn FnMut(&mut Self) -> Arg) {
        let (args, is_map) = (self.function.args(inst), self.function[inst].op == Op::MapElements);
        let container = if is_map { self.shaped(args[0], Shape::Map) } else { self.in_register(args[0]) };
        let keys = self.sources(&args[1..]);
        if is_map && !self.function.results(inst).any(|result| self.lifetimes.survives(result)) {
            let failure = on_failure(self);
            return self.code.push_list(Opcode::HasMapFields, [failure, container], keys);
        }
        let mut before = self.state.clone();
        let mut pairs = Args::new();
        for (key, result) in keys.into_iter().zip(self.function.results(inst)) {
            let destination = self.define(result, true);
            if let Arg::Register(register) = destination {
                // On failure some of the destinations may have been written, and none is to be shared.
                let content = before.content(register);
                *content = if *content == Content::Undefined { Content::Undefined } else { Content::Junk };
                if let (Register::X(index), false) = (register, self.lifetimes.survives(result)) {
                    *self.state.content(register) = Content::Junk;
                    self.scratch.push(index);
                }
            }
            pairs.extend([key, destination]);
        }
        let after = std::mem::replace(&mut self.state, before);
        let failure = on_failure(self);
        self.state = after;
        self.code.push_list(
            if is_map { Opcode::GetMapElements } else { Opcode::GetRecordElements },
            [failure, container],
            pairs,
        );
    }
}

//! Exits that lead to other blocks: jumps, tests, switches, `try` and the receive loop.

use beam_lib::code::{Opcode, Operand as Arg, Register};
use lower::ops::{Comparison, Test, TypeTest};
use ssa::Pass;
use ssa::ir::{Block, Op, Operand, Value};
use ssa::types::Kinds;
use term::atom;

use crate::chunks::Code;
use crate::data::Args;
use crate::emitter::Emitter;
use crate::promises::Shape;
use crate::registers::{Content, MAX_X_REGISTERS, Moves, State};

/// The instruction for a comparison, and whether it takes the operands the other way round.
fn comparison_opcode(comparison: Comparison, negated: bool) -> (Opcode, bool) {
    let (opcodes, swapped) = match comparison {
        Comparison::ExactEqual => ([Opcode::IsEqExact, Opcode::IsNeExact], false),
        Comparison::ExactNotEqual => ([Opcode::IsNeExact, Opcode::IsEqExact], false),
        Comparison::Equal => ([Opcode::IsEq, Opcode::IsNe], false),
        Comparison::NotEqual => ([Opcode::IsNe, Opcode::IsEq], false),
        Comparison::Less => ([Opcode::IsLt, Opcode::IsGe], false),
        Comparison::GreaterOrEqual => ([Opcode::IsGe, Opcode::IsLt], false),
        Comparison::Greater => ([Opcode::IsLt, Opcode::IsGe], true),
        Comparison::LessOrEqual => ([Opcode::IsGe, Opcode::IsLt], true),
    };
    (opcodes[usize::from(negated)], swapped)
}

fn type_test_opcode(test: TypeTest) -> Opcode {
    match test {
        TypeTest::Atom => Opcode::IsAtom,
        TypeTest::Binary => Opcode::IsBinary,
        TypeTest::Bitstring => Opcode::IsBitstr,
        TypeTest::Boolean => Opcode::IsBoolean,
        TypeTest::Float => Opcode::IsFloat,
        TypeTest::Function => Opcode::IsFunction,
        TypeTest::Integer => Opcode::IsInteger,
        TypeTest::List => Opcode::IsList,
        TypeTest::Map => Opcode::IsMap,
        TypeTest::Number => Opcode::IsNumber,
        TypeTest::Pid => Opcode::IsPid,
        TypeTest::Port => Opcode::IsPort,
        TypeTest::Reference => Opcode::IsReference,
        TypeTest::Tuple => Opcode::IsTuple,
        TypeTest::NativeRecord => Opcode::IsAnyNativeRecord,
    }
}

impl Emitter<'_> {
    /// The label of a block that control can go to with the registers as they are.
    fn edge(&mut self, target: Block) -> Arg {
        match &mut self.arriving[target] {
            Some(state) => state.merge(&self.state),
            first => *first = Some(Box::new(self.state.clone())),
        }
        Arg::Label(Code::label(target))
    }

    /// Whether control can simply fall into `target`.
    fn falls_into(&self, target: Block) -> bool {
        self.next == Some(target) && self.function[target].predecessors == 1
    }

    fn go_on(&mut self, target: Block) {
        if !self.falls_into(target) {
            self.jump_to(target);
        }
    }

    fn jump_to(&mut self, target: Block) {
        self.settle(Moves::new());
        let label = self.edge(target);
        self.emit(Opcode::Jump, [label]);
    }

    /// Paths agree on the frame where they meet, because every edge leaves it complete.
    fn settle(&mut self, moves: Moves) {
        self.move_and_store(moves);
        self.initialise_slots();
    }

    pub(crate) fn exit(&mut self, inst: Value) {
        let (op, targets) = (self.function[inst].op, self.function.targets(self.block));
        match op {
            Op::Jump => return self.jump(inst, targets[0]),
            Op::Loop | Op::NextMessage(_) | Op::Wait(_) | Op::WaitTimeout(_) | Op::Peek => {
                return self.receive_loop(inst);
            }
            _ if targets.is_empty() => return self.leave(inst),
            _ => self.settle(Moves::new()),
        }
        match op {
            Op::Test(test) => self.test(inst, test, targets[0], targets[1]),
            Op::Switch | Op::SwitchSize => self.switch(inst),
            Op::Try { depth, is_catch } => self.protect(depth as usize, is_catch, targets[1]),
            _ => {
                self.fallible(inst, &mut |this| this.edge(targets[1]));
                self.go_on(targets[0]);
            }
        }
    }

    fn jump(&mut self, inst: Value, target: Block) {
        let (params, args) = (self.function.params(target), self.function.args(inst));
        let sources = self.sources(args);
        let first = self.arriving[target].is_none();
        let mut moves = Moves::new();
        for (&param, source) in params.iter().zip(sources) {
            let register = self.immediate_slot(param).unwrap_or_else(|| {
                if first {
                    self.registers[param] = self.parameter_register(param, source, target, &moves);
                }
                Register::X(self.registers[param])
            });
            moves.push((register, source));
        }
        let destinations: Vec<Register> = moves.iter().map(|(register, _)| *register).collect();
        self.settle(moves);
        for (&param, register) in params.iter().zip(destinations) {
            *self.state.content(register) = Content::Value(param);
        }
        self.go_on(target);
    }

    /// An X register that nothing else needs at the start of `target`.
    fn parameter_register(&mut self, param: Value, source: Arg, target: Block, chosen: &Moves) -> u16 {
        let is_free = |index: &u16| {
            let holds_needed = matches!(self.state.xs.get(usize::from(*index)), Some(&Content::Value(value))
                if self.liveness.at_start(target).contains(&value) && (self.state.in_receive || self.slot(value).is_none()));
            !holds_needed && !chosen.iter().any(|(register, _)| *register == Register::X(*index))
        };
        let lowest = (0..MAX_X_REGISTERS as u16).find(is_free);
        let in_place = if let Arg::Register(Register::X(index)) = source { Some(index) } else { None };
        // A register far above the others would leave undefined ones below it on some path.
        let near =
            |index: &u16| Some(*index) <= lowest.map(|lowest| lowest + u16::from(self.wishes[param] == Some(*index)));
        let register = self.wishes[param].into_iter().chain(in_place).filter(near).find(is_free).or(lowest);
        self.out_of_registers |= register.is_none();
        register.unwrap_or(0)
    }

    fn test(&mut self, inst: Value, test: Test, yes: Block, no: Block) {
        let args = self.function.args(inst);
        if let Test::Compare(comparison) = test {
            let is_error = |block| self.function[self.function.exit(block)].op.is_error();
            let negated = self.falls_into(no) || is_error(yes) && !is_error(no);
            let (next, otherwise) = if negated { (no, yes) } else { (yes, no) };
            let (opcode, swapped) = comparison_opcode(comparison, negated);
            let [a, b] = [usize::from(swapped), usize::from(!swapped)].map(|index| self.typed(inst, index));
            let label = self.edge(otherwise);
            let is_integer = |index| self.function.hint(inst, index).is(Kinds::INTEGER);
            let pairs = is_integer(0) && is_integer(1) && self.options.passes.enabled(Pass::Pairing);
            match (opcode, a, b) {
                // The JIT fuses two `is_ge` on one register into a single test of its range.
                (Opcode::IsLt, _, Arg::Integer(limit)) if pairs && limit > i64::MIN => {
                    self.emit(Opcode::IsGe, [label, Arg::Integer(limit - 1), a])
                }
                (Opcode::IsLt, Arg::Integer(limit), _) if pairs && limit < i64::MAX => {
                    self.emit(Opcode::IsGe, [label, b, Arg::Integer(limit + 1)])
                }
                (Opcode::IsEqExact, Arg::Register(_), Arg::Nil) => self.emit(Opcode::IsNil, [label, a]),
                _ => self.emit(opcode, [label, a, b]),
            }
            return self.go_on(next);
        }
        let subject = self.load(args[0]).map_or_else(|| self.typed(inst, 0), Arg::Register);
        let label = self.edge(no);
        match test {
            Test::Is(kind) => self.emit(type_test_opcode(kind), [label, subject]),
            Test::Cons => self.emit(Opcode::IsNonemptyList, [label, subject]),
            Test::Tagged(tag, size) => {
                self.emit(Opcode::IsTaggedTuple, [label, subject, Arg::Unsigned(size.into()), Arg::Atom(tag)])
            }
            Test::Function(arity) => self.emit(Opcode::IsFunction2, [label, subject, Arg::Integer(arity.into())]),
            Test::RecordNamed(module, name) => {
                self.emit(Opcode::IsNativeRecord, [label, subject, Arg::Atom(module), Arg::Atom(name)])
            }
            Test::RecordAccessible { external } => {
                let scope = if external { atom!("external") } else { atom!("auto_local") };
                self.emit(Opcode::IsRecordAccessible, [label, subject, Arg::Atom(scope)]);
            }
            Test::Compare(_) => unreachable!("handled above"),
        }
        self.note_test(args[0], test);
        self.go_on(yes);
    }

    fn switch(&mut self, inst: Value) {
        let (args, on_size) = (self.function.args(inst), self.function[inst].op == Op::SwitchSize);
        let (&default, targets) = self.function.targets(self.block).split_last().expect("a switch has a default");
        let subject = match self.load(args[0]) {
            Some(register) => Arg::Register(register),
            None if on_size => self.shaped(args[0], Shape::AnyTuple),
            None => self.typed(inst, 0),
        };
        let otherwise = self.edge(default);
        let key = |this: &mut Self, key| match key {
            Operand::Integer(size) if on_size => Arg::Unsigned(size as u64),
            key => this.source(key),
        };
        if let ([_, only], &[target]) = (args, targets) {
            let key = key(self, *only);
            self.emit(if on_size { Opcode::TestArity } else { Opcode::IsEqExact }, [otherwise, subject, key]);
            if let Arg::Unsigned(size) = key {
                self.note_size(args[0], size as u32);
            }
            return self.go_on(target);
        }
        let cases: Args =
            args[1..].iter().zip(targets).flat_map(|(&case, &target)| [key(self, case), self.edge(target)]).collect();
        self.code.push_list(
            if on_size { Opcode::SelectTupleArity } else { Opcode::SelectVal },
            [subject, otherwise],
            cases,
        );
    }

    fn protect(&mut self, tag_slot: usize, is_catch: bool, handler: Block) {
        let tag = self.state.y(tag_slot);
        *self.state.content(tag) = Content::Clear;
        // The protected code may use any slot that the handler does not need.
        let needed = self.liveness.at_start(handler);
        let caught = self.state.slots().iter().enumerate().map(|(slot, &content)| match content {
            Content::Value(value) if needed.contains(&value) => content,
            _ if slot <= tag_slot => Content::Clear,
            _ => Content::Junk,
        });
        self.arriving[handler] = Some(Box::new(State { frame: Some(caught.collect()), ..State::default() }));
        self.emit(
            if is_catch { Opcode::Catch } else { Opcode::Try },
            [Arg::Register(tag), Arg::Label(Code::label(handler))],
        );
        self.go_on(self.function.targets(self.block)[0]);
    }

    fn receive_loop(&mut self, inst: Value) {
        let (op, targets) = (self.function[inst].op, self.function.targets(self.block));
        let head = |head| Arg::Label(Code::label(head));
        match op {
            Op::Loop => {
                self.move_and_store(Moves::new());
                self.clear_dead_slots();
                self.state.xs.clear();
                self.jump_to(targets[0]);
            }
            Op::Peek => {
                let empty = self.edge(targets[1]);
                self.emit(Opcode::LoopRec, [empty, Arg::Register(Register::X(0))]);
                self.state.in_receive = true;
                self.define_at(inst, 0);
                self.go_on(targets[0]);
            }
            Op::NextMessage(block) => self.emit(Opcode::LoopRecEnd, [head(block)]),
            Op::Wait(block) => self.emit(Opcode::Wait, [head(block)]),
            Op::WaitTimeout(block) => {
                self.code.line(self.function[inst].line);
                let time = self.source(self.function.args(inst)[0]);
                self.emit(Opcode::WaitTimeout, [head(block), time]);
                self.go_on(targets[0]);
            }
            _ => unreachable!("{op:?} is no part of a receive loop"),
        }
    }

    /// The instructions that end a `try` or a receive loop.
    pub(crate) fn leave_region(&mut self, inst: Value) {
        match self.function[inst].op {
            Op::TryEnd(depth) => self.emit(Opcode::TryEnd, [Arg::Register(self.state.y(depth as usize))]),
            Op::Caught(depth) => {
                self.emit(Opcode::TryCase, [Arg::Register(self.state.y(depth as usize))]);
                self.function.results(inst).zip(0..).for_each(|(result, x)| self.define_at(result, x));
            }
            op => {
                self.emit(if op == Op::Timeout { Opcode::Timeout } else { Opcode::RemoveMessage }, []);
                self.state.in_receive = false;
            }
        }
    }
}

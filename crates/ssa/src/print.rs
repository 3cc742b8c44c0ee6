//! SSA as text, for people to read. Values and blocks are numbered afresh, in the order in which they appear.

use std::fmt::{self, Display, Formatter};

use lower::ops::{Bif, Test};
use lower::tree::{Callee, FunctionId};

use crate::ir::{Block, Function, Module, Op, Operand, Step, Table, Update, Value};
use crate::types::Type;

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "module {}", self.name)?;
        self.functions.iter().flatten().try_for_each(|function| Printer::new(self, function).fmt(f))
    }
}

fn joined(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

struct Printer<'a> {
    module: &'a Module,
    function: &'a Function,
    /// `None` for the values that nothing reads.
    values: Table<Value, Option<usize>>,
    blocks: Table<Block, usize>,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, function: &'a Function) -> Self {
        let (mut values, mut blocks) = (function.per_value(None), function.per_block(0));
        function.instructions().flat_map(|inst| function.reads(inst)).for_each(|value| values[value] = Some(0));
        let mut numbers = 0..;
        for (position, &block) in function.order.iter().enumerate() {
            blocks[block] = position;
            let made = function.code(block).iter().flat_map(|&inst| function.defines(inst));
            for value in function.params(block).iter().copied().chain(made) {
                values[value] = values[value].and_then(|_| numbers.next());
            }
        }
        Printer { module, function, values, blocks }
    }

    fn value(&self, value: Value) -> String {
        self.values[value].map_or("_".into(), |number| format!("v{number}"))
    }

    fn block(&self, block: Block) -> String {
        format!("block{}", self.blocks[block])
    }

    fn instruction(&self, inst: Value) -> String {
        let (function, op) = (self.function, self.function[inst].op);
        let hinted = if matches!(op, Op::Switch | Op::Call(_) | Op::TailCall(_)) { 1 } else { usize::MAX };
        let args = function.args(inst).iter().enumerate().map(|(index, &arg)| match arg {
            Operand::Var(value) if index < hinted && *function.hint(inst, index) != Type::ANY => {
                format!("{} :: {}", self.value(value), function.hint(inst, index))
            }
            Operand::Var(value) => self.value(value),
            constant => joined(function.term(constant)),
        });
        let text = format!("{}({})", self.operation(op), joined(args));
        if function.defines(inst).all(|value| self.values[value].is_none()) {
            return text;
        }
        format!("{} = {text}", joined(function.defines(inst).map(|value| self.value(value))))
    }

    fn operation(&self, op: Op) -> String {
        let local =
            |id: FunctionId| joined(self.module.functions[id.index()].iter().map(|function| function.name.name));
        let callee = |callee| match callee {
            Callee::Local(id) => local(id),
            Callee::Remote(mfa) => format!("{}:{}", mfa.module, mfa.function),
            other => format!("{other:?}"),
        };
        let name = |bif: Bif| bif.mfa().function;
        match op {
            Op::Call(target) => format!("Call {}", callee(target)),
            Op::TailCall(target) => format!("TailCall {}", callee(target)),
            Op::Raise(mfa) => format!("Raise {}", mfa.function),
            Op::Fail(failure) => format!("Fail {failure:?}"),
            Op::Closure(id) => format!("Closure {}", local(id)),
            Op::Element(index) => format!("Element {index}"),
            Op::Bif(bif) => name(bif).to_string(),
            Op::Float(bif) => format!("Float {}", name(bif)),
            Op::Test(test) if let Some(mfa) = test.mfa() => mfa.function.to_string(),
            Op::Test(Test::Tagged(tag, size)) => format!("Is #{tag}/{size}"),
            Op::Test(test) => format!("Is {test:?}"),
            Op::UpdateTuple { hint, .. } => {
                format!("UpdateTuple{}", if hint == Update::InPlace { " in place" } else { "" })
            }
            Op::Binary { private, .. } => format!("Binary{}", if private { " private" } else { "" }),
            Op::Match { steps, ensure } => {
                let steps = self.function.steps[steps.range()].iter().map(|&step| self.step(step));
                let rest = Some(ensure.unit).filter(|&unit| unit != 1);
                let rest = rest.map(|unit| if unit == 0 { "end".into() } else { format!("rest in units of {unit}") });
                format!("Match [{}]", joined(steps.chain(rest)))
            }
            Op::Read(format) => format!("Read {:?}", format.kind),
            Op::Try { is_catch, .. } => (if is_catch { "Catch" } else { "Try" }).into(),
            Op::TryEnd(_) => "TryEnd".into(),
            Op::CatchEnd(_) => "CatchEnd".into(),
            Op::Caught(_) => "Caught".into(),
            Op::NextMessage(head) => format!("NextMessage {}", self.block(head)),
            Op::Wait(head) => format!("Wait {}", self.block(head)),
            Op::WaitTimeout(head) => format!("WaitTimeout {}", self.block(head)),
            _ => format!("{op:?}"),
        }
    }

    fn step(&self, step: Step) -> String {
        match step {
            Step::Integer(_, bits) => format!("integer:{bits}"),
            Step::Bits(bits) => format!("bits:{bits}"),
            Step::Skip(bits) => format!("_:{bits}"),
            Step::Equal(bits, value) => format!("{value}:{bits}"),
            Step::Text(text) => self.function.literals[text as usize].to_string(),
        }
    }
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let function = self.function;
        writeln!(f, "\nfunction {}/{}", function.name.name, function.name.arity)?;
        for &block in &function.order {
            match function.params(block) {
                [] => writeln!(f, "{}:", self.block(block))?,
                params => {
                    writeln!(f, "{}({}):", self.block(block), joined(params.iter().map(|&param| self.value(param))))?
                }
            }
            for &inst in function.code(block) {
                write!(f, "    {}", self.instruction(inst))?;
                match function.targets(block) {
                    targets @ [_, ..] if inst == function.exit(block) => {
                        writeln!(f, " -> {}", joined(targets.iter().map(|&target| self.block(target))))?
                    }
                    _ => writeln!(f)?,
                }
            }
        }
        Ok(())
    }
}

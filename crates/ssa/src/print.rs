//! SSA as text, for people to read.

use std::fmt::{self, Display, Formatter};

use lower::tree::{Callee, FunctionId};

use crate::ir::{Function, Module, Op, Operand, Value};
use crate::types::Type;

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "module {}", self.name)?;
        for function in self.functions.iter().flatten() {
            writeln!(f, "\nfunction {}/{}", function.name.name, function.name.arity)?;
            for &block in &function.order {
                writeln!(f, "{block}({}):", joined(function.params(block)))?;
                for &inst in function.code(block) {
                    write!(f, "    {}", self.instruction(function, inst))?;
                    match function.targets(block) {
                        targets @ [_, ..] if inst == function.exit(block) => writeln!(f, " -> {}", joined(targets))?,
                        _ => writeln!(f)?,
                    }
                }
            }
        }
        Ok(())
    }
}

fn joined(items: impl IntoIterator<Item: Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Module {
    fn instruction(&self, function: &Function, inst: Value) -> String {
        let op = function[inst].op;
        let hinted = if matches!(op, Op::Switch | Op::Call(_) | Op::TailCall(_)) { 1 } else { usize::MAX };
        let args = function.args(inst).iter().enumerate().map(|(index, &arg)| match arg {
            Operand::Var(value) if index < hinted && *function.hint(inst, index) != Type::ANY => {
                format!("{value} :: {}", function.hint(inst, index))
            }
            Operand::Var(value) => value.to_string(),
            constant => joined(function.term(constant)),
        });
        let text = format!("{}({})", self.operation(function, op), joined(args));
        let ends_path =
            op.is_error() || matches!(op, Op::Return | Op::TailCall(_) | Op::Jump | Op::Switch | Op::SwitchSize);
        if ends_path { text } else { format!("{} = {text}", joined(function.defines(inst))) }
    }

    fn operation(&self, function: &Function, op: Op) -> String {
        let local = |id: FunctionId| joined(self.functions[id.index()].iter().map(|function| function.name.name));
        let callee = |callee| match callee {
            Callee::Local(id) => local(id),
            Callee::Remote(mfa) => format!("{}:{}", mfa.module, mfa.function),
            other => format!("{other:?}"),
        };
        match op {
            Op::Call(target) => format!("Call {}", callee(target)),
            Op::TailCall(target) => format!("TailCall {}", callee(target)),
            Op::Raise(mfa) => format!("Raise {}", mfa.function),
            Op::Closure(id) => format!("Closure {}", local(id)),
            Op::Bif(bif) => bif.mfa().function.to_string(),
            Op::Test(test) if let Some(mfa) = test.mfa() => mfa.function.to_string(),
            Op::Binary { private, .. } => format!("Binary{}", if private { " private" } else { "" }),
            Op::Match { steps, ensure } => format!("Match {ensure:?} {:?}", &function.steps[steps.range()]),
            _ => format!("{op:?}"),
        }
    }
}

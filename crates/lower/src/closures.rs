//! Gives each nested function its captured variables as arguments, and adds the stubs that raise `function_clause`.
//!
//! `fun(X) when X > N -> X end` becomes `'-f/1-fun-0-'/2`; its stub has one argument, as the stack trace must.
//!
//! Needs: a simplified module, in which no constant is captured any more.
//! Promises: arities that count the captured variables, and an error for each that the VM cannot call.
//! Cost: one visit per function.

use diagnostic::{Problem, Reason};
use term::{Atom, FunctionName, Term, atom};

use crate::names;
use crate::tree::{Clause, Function, FunctionId, Module};

const MAX_ARITY: u32 = 255;

pub(crate) fn module(module: &mut Module) -> Vec<Problem> {
    let (mut problems, mut numbers) = (Vec::new(), vec![0; module.functions.len()]);
    for index in 0..module.functions.len() {
        let function = &module.functions[index];
        let (name, captured, outermost) = (function.name, function.captured.len() as u32, function.outermost.index());
        let is_inlined = function.inline.is_some();
        if outermost == index {
            if is_inlined {
                add_stub(module, index, || names::inlined(name));
            }
            continue;
        }
        let Function { name: outer, at, file, .. } = module.functions[outermost];
        if captured > 0 || is_inlined {
            add_stub(module, index, || names::nested(outer, "inlined", numbers[outermost]));
        }
        numbers[outermost] += 1;
        let arity = name.arity + captured;
        module.functions[index].name.arity = arity;
        if arity > MAX_ARITY {
            let message =
                format!("System limit reached: generated function {}/{arity} has too many arguments.", name.name);
            let mut problem = Problem::error("too_many_arguments", message).at(at).in_file(file.as_str());
            let function = Term::tuple([module.name.into(), name.name.into(), arity.into()]);
            let descriptor = Term::tuple([function, atom!("too_many_arguments").into()]);
            problem.reason = Some(Reason { module: atom!("beam_validator"), descriptor });
            problems.push(problem.with_hint("a fun's arguments and captured variables may be 255 in all"));
        }
    }
    problems
}

fn add_stub(module: &mut Module, index: usize, name: impl FnOnce() -> Atom) {
    let (function, id) = (&module.functions[index], FunctionId::new(module.functions.len()));
    if !function.clauses.iter().any(Clause::always_matches) {
        let stub = Function::new(id, FunctionName::new(name(), function.name.arity), function.line);
        module.functions.push(stub);
        module.functions[index].stub = Some(id);
    }
}

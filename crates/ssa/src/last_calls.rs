//! Finds the last calls that are not written in tail position.
//!
//! In `R = loop(), R`, in `loop(), ok` where `loop` can only return `ok`, and where `loop` never returns, nothing is
//! left to do after the call. erlc runs these in constant stack and servers rely on it, so this cannot be turned off.
//! A jump to a block that only returns becomes a return first, which also spares the other paths a frame.
//!
//! Needs: no unused values; [`Function::call_results`].
//! Leaves behind: unreachable blocks and unused values, for `prune`.
//! Cost: one visit per block, and a bounded look ahead from the last call of each.

use lower::ops::{Comparison, Test};
use smallvec::SmallVec;
use term::Term;

use crate::ir::{Block, Function, Op, Operand, Value};
use crate::known::is_tail_callable;
use crate::types::Type;

/// How much is looked at after a call, where an instruction or a case that cannot arise counts as one.
const BUDGET: usize = 64 * BLOCK_COST;
const BLOCK_COST: usize = 8;

/// Tells whether anything has changed. `constants` are the [only results](crate::constant_results) of the functions.
pub(crate) fn function(function: &mut Function, constants: &[Option<Term>]) -> bool {
    let mut changed = false;
    let mut results = std::mem::take(&mut function.call_results);
    results.sort_unstable_by_key(|result| result.call);
    for position in (0..function.order.len()).rev() {
        let block = function.order[position];
        changed |= return_at_once(function, block);
        if let Some((index, callee)) = final_call(function, block) {
            let call = function.code(block)[index];
            let known = results.binary_search_by_key(&call, |result| result.call).ok().map(|found| &results[found]);
            let result = match function[call].op.local_callee().and_then(|id| constants.get(id.index())?.as_ref()) {
                Some(only) => Known { ty: Type::of_term(only), only: Some(only.clone()) },
                None => known.map_or(Known::ANYTHING, |result| Known { ty: result.ty, only: result.only.clone() }),
            };
            let mut ahead = Continuation { function, holders: SmallVec::from_elem(call, 1), budget: BUDGET };
            if ahead.exit_returns_result(block, &result) {
                function[call].op = Op::TailCall(callee);
                (function[block].code.len, function[block].targets.len) = (index as u32 + 1, 0);
                changed = true;
            }
        }
    }
    if changed {
        function.lay_out();
    }
    changed
}

fn return_at_once(function: &mut Function, block: Block) -> bool {
    let jump = function.exit(block);
    let (Op::Jump, &[target]) = (function[jump].op, function.targets(block)) else { return false };
    let &[only] = function.code(target) else { return false };
    let (Op::Return, &[value]) = (function[only].op, function.args(only)) else { return false };
    let passed = function.params(target).iter().position(|&param| Operand::Var(param) == value);
    function.replace(jump, Op::Return, &[passed.map_or(value, |index| function.args(jump)[index])]);
    function[block].targets.len = 0;
    true
}

fn has_no_effect(function: &Function, inst: Value) -> bool {
    function[inst].is_removable() || function[inst].op == Op::Check
}

/// The position and the callee of a call that nothing with an effect follows in its block.
fn final_call(function: &Function, block: Block) -> Option<(usize, lower::tree::Callee)> {
    let (_, body) = function.code(block).split_last()?;
    let index = body.iter().rposition(|&inst| !has_no_effect(function, inst))?;
    let Op::Call(callee) = function[body[index]].op else { return None };
    (function[block].handler.is_none() && is_tail_callable(callee)).then_some((index, callee))
}

/// What is known of a call's result on one path.
struct Known {
    ty: Type,
    /// The result itself.
    only: Option<Term>,
}

impl Known {
    const ANYTHING: Known = Known { ty: Type::ANY, only: None };

    fn narrowed(&self, ty: Type) -> Known {
        Known { ty, only: self.only.clone() }
    }
}

/// What follows a call.
struct Continuation<'a> {
    function: &'a Function,
    /// The values that are its result on the path being followed.
    holders: SmallVec<[Value; 4]>,
    budget: usize,
}

impl Continuation<'_> {
    fn is_result(&self, operand: Operand, result: &Known) -> bool {
        match operand {
            Operand::Var(value) => self.holders.contains(&value),
            constant => (result.ty.as_term().or_else(|| result.only.clone()))
                .is_some_and(|only| self.function.term(constant) == Some(only)),
        }
    }

    fn spend(&mut self, cost: usize) -> bool {
        self.budget = self.budget.saturating_sub(cost);
        self.budget > 0
    }

    /// Whether every path from the start of `block` only returns the call's result.
    fn returns_result(&mut self, block: Block, result: &Known) -> bool {
        let function = self.function;
        let body = function.code(block).split_last().map_or(&[][..], |(_, body)| body);
        if result.ty.is_none() {
            return self.spend(1);
        }
        self.spend(BLOCK_COST + body.len())
            && body.iter().all(|&inst| has_no_effect(function, inst))
            && self.exit_returns_result(block, result)
    }

    fn exit_returns_result(&mut self, block: Block, result: &Known) -> bool {
        let function = self.function;
        let (exit, targets) = (function.exit(block), function.targets(block));
        match (function[exit].op, function.args(exit)) {
            (Op::Unreachable, _) => true,
            (Op::Return, &[value]) => self.is_result(value, result),
            (Op::Jump, args) => {
                let known = self.holders.len();
                for (&param, &arg) in function.params(targets[0]).iter().zip(args) {
                    if self.is_result(arg, result) {
                        self.holders.push(param);
                    }
                }
                let returns = self.returns_result(targets[0], result);
                self.holders.truncate(known);
                returns
            }
            (Op::Test(Test::EXACT_EQUAL) | Op::Switch, [subject, keys @ ..]) if self.is_result(*subject, result) => {
                self.cases_return_result(keys, targets, result)
            }
            (Op::Test(Test::Compare(Comparison::ExactNotEqual)), &[subject, key])
                if self.is_result(subject, result) =>
            {
                self.cases_return_result(&[key], &[targets[1], targets[0]], result)
            }
            (Op::Test(test), &[subject])
                if let Some(ty) = Type::passing(test)
                    && self.is_result(subject, result) =>
            {
                self.types_return_result([ty].into_iter(), targets, result)
            }
            (Op::SwitchSize, [subject, sizes @ ..]) if self.is_result(*subject, result) => {
                self.types_return_result(sizes.iter().map(|&size| function.case_type(exit, size)), targets, result)
            }
            (Op::Test(_) | Op::Switch | Op::SwitchSize, _) => {
                targets.iter().all(|&target| self.returns_result(target, result))
            }
            _ => false,
        }
    }

    /// The result is compared with `keys`, and there is a target for each and one for the rest.
    fn cases_return_result(&mut self, keys: &[Operand], targets: &[Block], result: &Known) -> bool {
        let mut rest = result.ty;
        for (&key, &target) in keys.iter().zip(targets) {
            let (ty, only) = (self.function.type_of_constant(key), self.function.term(key));
            if !self.returns_result(target, &Known { ty: rest.meet(&ty), only: only.or_else(|| result.only.clone()) }) {
                return false;
            }
            if ty.is_single() {
                rest = rest.subtract(&ty);
            }
        }
        self.returns_result(targets[keys.len()], &result.narrowed(rest))
    }

    /// The result is tested for these types, and there is a target for each and one for the rest.
    fn types_return_result(&mut self, types: impl Iterator<Item = Type>, targets: &[Block], result: &Known) -> bool {
        let mut rest = result.ty;
        types.zip(targets).all(|(ty, &target)| {
            let passed = rest.meet(&ty);
            rest = rest.subtract(&ty);
            self.returns_result(target, &result.narrowed(passed))
        }) && self.returns_result(targets[targets.len() - 1], &result.narrowed(rest))
    }
}

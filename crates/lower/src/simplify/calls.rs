//! Calls and funs.

use smallvec::SmallVec;
use term::{Atom, Fun, Mfa, Term, atom};

use super::clauses::Site;
use super::known::{Known, Value};
use super::purity::Purity;
use super::report::{Fate, Need};
use super::warning::Warning;
use super::{Failing, Operands, Residue, Simplifier};
use crate::fold;
use crate::nodes::{Exprs, Nodes, literals};
use crate::ops::{Line, has_known_functions};
use crate::tree::{Callee, Expr, FunctionId, Kind, Op, Origin, Pattern};

/// The longest constant prefix that erlc's `++` turns into list cells.
const MAX_KNOWN_PREFIX: usize = 4;

/// The BIF that a function is another name for.
fn as_bif(mfa: Mfa) -> Mfa {
    let function = match (mfa.module == atom!("maps")).then(|| (mfa.function.as_str(), mfa.arity)) {
        Some(("get", 2)) => atom!("map_get"),
        Some(("is_key", 2)) => atom!("is_map_key"),
        Some(("size", 1)) => atom!("map_size"),
        _ => return mfa,
    };
    Mfa { module: Atom::ERLANG, function, ..mfa }
}

/// The operator that a function of `lists` is another name for.
fn as_operator(mfa: Mfa) -> Mfa {
    match (mfa.module.as_str(), mfa.function.as_str()) {
        ("lists", "append") => Mfa { module: Atom::ERLANG, function: atom!("++"), ..mfa },
        ("lists", "subtract") => Mfa { module: Atom::ERLANG, function: atom!("--"), ..mfa },
        _ => mfa,
    }
}

impl<'a> Simplifier<'a, '_> {
    pub(super) fn closure(&mut self, origin: &Origin<'a>, id: FunctionId, need: Need) -> Value<'a> {
        if self.is_unseen(id) {
            self.report.if_unneeded(origin.wanted(), Warning::UnusedTerm, need);
            let outer = self.report.fate;
            self.report.fate = if need == Need::Statement { Fate::DROPPED } else { outer.kept_by(need) };
            self.function(id, Site::at(origin.wanted()), None, Need::Surely);
            self.report.fate = outer;
        }
        Value { code: origin.expr, known: Known::Harmless }
    }

    fn is_unseen(&self, id: FunctionId) -> bool {
        !self.visited[id.index()] && self.functions[id.index()].kind != Kind::TopLevel
    }

    /// Until captured variables are added, an arity counts only the visible arguments.
    fn takes(&self, id: FunctionId, arguments: usize) -> bool {
        self.functions[id.index()].name.arity as usize == arguments
    }

    pub(super) fn call(
        &mut self,
        origin: &Origin<'a>,
        line: Line,
        callee: Callee,
        arguments: &[Expr<'a>],
        need: Need,
    ) -> Value<'a> {
        match (callee, arguments) {
            (Callee::Remote(mfa), [Expr::Apply((_, Op::List), [elements @ .., Expr::Literal(rest)])])
                if (mfa.module, mfa.function) == (Atom::ERLANG, atom!("length"))
                    && need == Need::Surely
                    && !self.options.no_folding
                    && let Some(rest) = rest.to_vec() =>
            {
                let (mut steps, length) =
                    (self.operands(elements, Need::Nobody).code, self.term(elements.len() + rest.len()));
                steps.push(Expr::Literal(length));
                Value { code: self.sequence(&steps), known: Known::Constant(length) }
            }
            (Callee::Remote(mfa), _) if !has_known_functions(mfa.module) => {
                let operands = self.operands(arguments, Need::Surely);
                Value { code: self.reapply(origin.expr, &operands.code), known: Known::Computed }
            }
            (Callee::Remote(mfa), _) => {
                let purity = Purity::of(mfa, self.options.release);
                let operands = self.operands(arguments, if purity.is_safe() { need.of_parts() } else { Need::Surely });
                self.named_call(origin, line, (mfa, purity), &operands, need)
            }
            (Callee::Local(id), _) => self.local_call(origin.expr, id, arguments, need),
            (
                Callee::Fun,
                [Expr::At(fun @ Origin { expr: Expr::Apply((_, Op::Closure(id)), _), .. }), arguments @ ..],
            ) if self.functions[id.index()].kind == Kind::Fun && self.takes(*id, arguments.len()) => {
                self.applied_fun(origin, line, (fun, *id), arguments, need)
            }
            (Callee::Fun, _) => {
                let operands = self.operands(arguments, Need::Surely);
                self.fun_call(origin, line, &operands, need)
            }
            (Callee::Dynamic, _) => {
                let operands = self.operands(arguments, Need::Surely);
                self.dynamic_call(origin, line, &operands, need)
            }
        }
    }

    fn local_call(&mut self, call: Expr<'a>, id: FunctionId, arguments: &[Expr<'a>], need: Need) -> Value<'a> {
        let is_generator = self.functions[id.index()].kind == Kind::Generator;
        let (failure, fate) = (self.body.failure, self.report.fate);
        let operands = self.operands(arguments, Need::Surely);
        if is_generator && self.body.failure != failure {
            // A generator's source raises inside the comprehension, which hides that from what follows.
            (self.body.failure, self.report.fate) = (Some(Failing::Perhaps), fate.doubted());
        }
        let mut known = Known::Computed;
        if self.is_unseen(id) {
            // From OTP 29, erlc unrolls a generator of one element.
            let has_one_element = match operands.known[..] {
                [Known::List([_, Known::Constant(Term::Nil)]) | Known::Vague] => true,
                [Known::Constant(Term::Cons(cell))] => cell.tail == Term::Nil,
                _ => false,
            };
            let (fate, first) = (self.report.fate, self.functions[id.index()].clauses[0]);
            if has_one_element && !matches!(first.patterns, [Pattern::Cons([element, _])] if element.is_irrefutable()) {
                self.report.fate = fate.doubted();
            }
            self.function(id, Site::UNWRITTEN, None, if is_generator { need } else { Need::Surely });
            self.report.fate = fate;
            known = if has_one_element { Known::Vague } else { known };
        } else if self.options.splices(self.functions[id.index()].name) && !is_generator {
            known = self.spliced(id, &operands);
        }
        Value { code: self.reapply(call, &operands.code), known }
    }

    /// What may be known of a call that erlc replaces by the function's body before it simplifies.
    fn spliced(&self, id: FunctionId, arguments: &Operands<'a>) -> Known<'a> {
        let first = &self.functions[id.index()].clauses[0];
        let mut last = first.body.bare();
        while let Expr::Sequence([.., step]) | Expr::Let(_, step) = last {
            last = step.bare();
        }
        match last {
            _ if arguments.known.iter().any(|argument| !argument.is_unknown()) => Known::MayFail,
            _ if !first.patterns.iter().all(|pattern| pattern.is_irrefutable()) => Known::Computed,
            Expr::Apply((_, Op::Call(Callee::Remote(mfa))), _)
                if Purity::of(*mfa, self.options.release) != Purity::Raises =>
            {
                Known::Vague
            }
            Expr::Var(_) | Expr::Literal(_) => Known::Vague,
            _ if last.is_data() => Known::Vague,
            _ => Known::MayFail,
        }
    }

    /// Puts a fun in the place of its variable, if all that is done with it is to call it in the next step.
    pub(super) fn with_applied_funs(&self, steps: &'a [Expr<'a>]) -> &'a [Expr<'a>] {
        let joined = |pair: &[Expr<'a>]| {
            let [Expr::Let(var, &fun @ Expr::At(Origin { expr: Expr::Apply((_, Op::Closure(_)), _), .. })), next] =
                *pair
            else {
                return None;
            };
            let (result, call) = if let Expr::Let(result, call) = next { (Some(result), *call) } else { (None, next) };
            let Expr::At(origin @ &Origin { expr: Expr::Apply(&(line, op @ Op::Call(Callee::Fun)), parts), .. }) = call
            else {
                return None;
            };
            (matches!(parts[0], Expr::Var(callee) if callee == var) && !self.reread[var.index()]).then(|| {
                let expr = self.apply(line, op, &[&[fun], &parts[1..]].concat());
                let call = Expr::At(self.alloc(Origin { expr, ..*origin }));
                result.map_or(call, |result| Expr::Let(result, self.alloc(call)))
            })
        };
        let mut rewritten: Option<Exprs> = None;
        for index in 0..steps.len().saturating_sub(1) {
            if let Some(call) = joined(&steps[index..index + 2]) {
                rewritten.get_or_insert_with(|| steps.into())[index..index + 2]
                    .copy_from_slice(&[self.literal(Atom::OK), call]);
            }
        }
        rewritten.map_or(steps, |steps| self.slice(&steps))
    }

    /// `fun ... end(Arguments)`. Where the arguments take no work, erlc matches them in its second round.
    fn applied_fun(
        &mut self,
        call: &Origin<'a>,
        line: Line,
        (fun, id): (&Origin<'a>, FunctionId),
        arguments: &[Expr<'a>],
        need: Need,
    ) -> Value<'a> {
        let before = std::mem::take(&mut self.body.residue);
        let mut operands = self.operands(arguments, Need::Surely);
        for (known, argument) in operands.known.iter_mut().zip(arguments) {
            // The result of another such call comes a round too late.
            let is_late = matches!(argument.bare(), Expr::Apply((_, Op::Call(Callee::Fun)), _)) && known.is_data();
            *known = if is_late { Known::Vague } else { known.in_variable() };
        }
        let residue = if self.kept_call == Some(call.at) { Residue::Work } else { self.body.residue };
        self.body.residue = residue.max(before);
        // This is its only call, so its body adds nothing to the size. As with erlc, its last calls stay last.
        self.functions[id.index()].inline = (residue == Residue::None).then_some(0);
        let site = Site::at(fun.wanted());
        let known = if residue == Residue::None && self.report.fate.sees_second_round() {
            let outer = self.report.fate;
            self.report.fate = if operands.known.iter().any(|it| it.is_data()) { outer.late() } else { outer };
            let known = self.function(id, Site { is_late: true, ..site }, Some(&operands.known), need.of_parts());
            self.report.fate = outer;
            known
        } else {
            self.function(id, site, None, Need::Surely);
            if residue == Residue::Work { Known::Computed } else { Known::MayFail }
        };
        Value { code: self.apply(line, Op::Call(Callee::Local(id)), &operands.code), known }
    }

    /// Calls the first operand with the others.
    fn fun_call(&mut self, origin: &Origin<'a>, line: Line, operands: &Operands<'a>, need: Need) -> Value<'a> {
        let arity = operands.code.len() - 1;
        let known = match (operands.code[0], operands.known[0]) {
            (Expr::Apply((_, Op::Closure(id)), _), _) if self.takes(*id, arity) => {
                let code = self.apply(line, Op::Call(Callee::Local(*id)), &operands.code[1..]);
                return Value { code, known: Known::Computed };
            }
            (Expr::Literal(_), Known::Constant(Term::Fun(fun)))
                if let Fun::External(mfa) = **fun
                    && mfa.arity as usize == arity =>
            {
                let callee = (mfa, Purity::of(mfa, self.options.release));
                return self.named_call(origin, line, callee, &operands.skip(1), need.of_parts());
            }
            (_, Known::Constant(Term::Fun(_))) => Known::Computed,
            (_, Known::Vague) => Known::MayFail,
            // A tuple in a variable is no literal.
            (Expr::Var(_) | Expr::Let(..), Known::Tuple(_)) => Known::Computed,
            (_, callee) if callee.is_data() => {
                self.report.now(origin.at, Warning::NotFunction);
                Known::Fails
            }
            _ => Known::Computed,
        };
        Value { code: self.apply(line, Op::Call(Callee::Fun), &operands.code), known }
    }

    /// Calls the function that the first two operands name with the others.
    fn dynamic_call(&mut self, origin: &Origin<'a>, line: Line, operands: &Operands<'a>, need: Need) -> Value<'a> {
        if let [Expr::Literal(Term::Atom(module)), Expr::Literal(Term::Atom(function)), ref arguments @ ..] =
            operands.code[..]
        {
            let mfa = Mfa { module: *module, function: *function, arity: arguments.len() as u32 };
            return self.named_call(
                origin,
                line,
                (mfa, Purity::of(mfa, self.options.release)),
                &operands.skip(2),
                need,
            );
        }
        let is_no_name = |(code, known): (&Expr, &Known)| {
            known.constant().map_or(code.is_data(), |constant| constant.as_atom().is_none())
        };
        if operands.code.iter().zip(&operands.known).take(2).any(is_no_name) && self.options.inline_size.is_none() {
            self.report.if_kept(origin.at, Warning::NotName);
        }
        let known =
            if operands.known[..2].iter().all(|name| name.may_be_constant()) { Known::Vague } else { Known::Computed };
        Value { code: self.apply(line, Op::Call(Callee::Dynamic), &operands.code), known }
    }

    fn named_call(
        &mut self,
        origin: &Origin<'a>,
        line: Line,
        (written, purity): (Mfa, Purity),
        operands: &Operands<'a>,
        need: Need,
    ) -> Value<'a> {
        if (written.module, written.function) == (Atom::ERLANG, atom!("apply"))
            && matches!(written.arity, 2 | 3)
            && let Some(spread) = self.spread(operands)
        {
            let names = &operands.known[..operands.known.len() - 1];
            return match names {
                [_] => self.fun_call(origin, line, &spread, need.of_parts()),
                _ if names.iter().all(|name| !name.is_data() || name.constant().and_then(Term::as_atom).is_some()) => {
                    self.dynamic_call(origin, line, &spread, need.of_parts())
                }
                // erlc leaves `apply/3` as it is if a name is plainly no atom.
                _ => self.dynamic_call(&Origin::unwritten(origin.expr), line, &spread, need),
            };
        }
        let (mfa, at) = (as_bif(written), origin.wanted());
        let ignored = |mfa| if purity.is_safe() { Warning::NoEffect(mfa) } else { Warning::IgnoredResult(mfa) };
        let is_useless = purity.is_safe() || purity.is_pure();
        if is_useless && need == Need::Statement {
            self.report.now(at, ignored(written));
        }
        let known = match purity {
            Purity::Raises => Known::Fails,
            _ if purity.is_safe() && need == Need::Statement => Known::Harmless,
            _ if purity.is_pure() => self.evaluate(at, mfa, purity, operands),
            Purity::Safe => Known::Harmless,
            _ if (mfa.module, mfa.function, mfa.arity) == (atom!("maps"), atom!("get"), 3) => match operands.known[1] {
                Known::Constant(Term::Map(_)) => Known::Computed,
                map if map.is_unknown() => Known::Computed,
                _ => Known::MayFail,
            },
            _ => Known::Computed,
        };
        match known {
            Known::Constant(constant) if need != Need::Statement => self.unused_constant(origin, constant, need),
            // erlc moves `not` into what it negates.
            _ if mfa.function == atom!("not") => {}
            Known::Computed | Known::Harmless if is_useless => {
                self.report.if_unneeded(at, ignored(mfa), need.of_parts())
            }
            _ => {}
        }
        let code = match (known, literals(&operands.code)) {
            (Known::Constant(constant), Some(_)) => Expr::Literal(constant),
            _ => self.instruction(line, mfa, &operands.code),
        };
        Value { code, known }
    }

    /// The operands of `apply`, with the elements of the last in its place, if that is written as a proper list.
    fn spread(&self, operands: &Operands<'a>) -> Option<Operands<'a>> {
        const MAX_ARGUMENTS: usize = 255;
        let (list, callee) = operands.code.split_last()?;
        let mut spread = Operands { code: callee.into(), known: operands.known[..callee.len()].into() };
        let elements =
            self.proper_list(*list, MAX_ARGUMENTS).filter(|all| all.len() + callee.len() <= MAX_ARGUMENTS)?;
        let are_unknown = operands.known[callee.len()].is_unknown();
        spread.known.extend(elements.iter().map(|element| match element {
            _ if are_unknown => Known::Variable,
            Expr::Literal(term) => self.knowing(Known::Constant(term)),
            _ => Known::Variable,
        }));
        spread.code.extend(elements);
        Some(spread)
    }

    /// What is known of a call to a pure function.
    fn evaluate(&mut self, at: diagnostic::Location, mfa: Mfa, purity: Purity, operands: &Operands<'a>) -> Known<'a> {
        let unknown = if purity.is_safe() { Known::Harmless } else { Known::Computed };
        if operands.known.first().is_some_and(|first| first.is_unknown()) {
            return unknown;
        }
        let name = mfa.function.as_str();
        let outcome = match (name, &operands.known[..]) {
            ("new", []) => Ok(term::Map::default().into()),
            _ if let Some(constants) = operands.constants() => match fold::attempt(as_operator(mfa), &constants) {
                Some(Ok(result)) if !fold::is_small([&result]) => return Known::Vague,
                Some(outcome) => outcome,
                None => return Known::Vague,
            },
            _ if operands.may_be_constant() => return Known::Vague,
            ("length", [Known::List([heads @ .., Known::Constant(tail)])]) => {
                tail.to_vec().map(|rest| (heads.len() + rest.len()).into()).ok_or(Atom::BADARG.into())
            }
            ("length", [Known::List([.., Known::List(_) | Known::Vague])]) => return Known::Vague,
            // This becomes an addition.
            ("length", [Known::List(_)]) => return self.hoist(Known::Computed),
            ("++" | "append", [Known::List([.., Known::Constant(end)]), Known::Constant(_)])
                if end.to_vec().is_none() =>
            {
                Err(Atom::BADARG.into())
            }
            ("++" | "append", &[prefix, tail]) if !prefix.is_unknown() => return self.appended(prefix, tail),
            _ => return unknown,
        };
        match outcome {
            Ok(result) => self.knowing(Known::Constant(self.term(result))),
            // Clauses on `not X` become clauses on `X`.
            Err(_) if name == "not" && self.kept_call == Some(at) => Known::MayFail,
            Err(reason) => {
                self.report.now(at, Warning::CallFails(mfa, self.term(reason)));
                Known::Computed
            }
        }
    }

    fn appended(&mut self, prefix: Known<'a>, tail: Known<'a>) -> Known<'a> {
        let (heads, rest) =
            if let Known::List([heads @ .., rest]) = prefix { (heads, *rest) } else { (&[][..], prefix) };
        let mut parts: SmallVec<[Known; 8]> = heads.into();
        match rest.constant().and_then(Term::to_vec).filter(|rest| rest.len() <= MAX_KNOWN_PREFIX) {
            Some(rest) => parts.extend(rest.into_iter().map(Known::Constant).chain([tail])),
            None if matches!(rest, Known::Vague) => return rest,
            None if heads.is_empty() => return Known::Computed,
            None => {
                // What is left of the call may still fail.
                self.hoist(Known::Computed);
                parts.push(if rest.is_unknown() { Known::Variable } else { Known::Vague });
            }
        }
        if let [only] = parts[..] { only } else { Known::List(self.slice(&parts)) }
    }
}

//! Instructions that compute something: their types, and what simpler thing they come down to.

use lower::fold;
use lower::ops::{Bif, Comparison, Format, SegmentKind, Test};
use lower::tree::{Callee, FunctionId};
use smallvec::SmallVec;
use term::{Atom, Bits, Fun, Term};

use super::signatures;
use super::walk::{Computed, Expression, Outcome, Use, Walk};
use crate::ir::{Block, CallResult, Ensure, MAX_UPDATED_SIZE, Op, Operand, Span, Step, Update, Value};
use crate::known;
use crate::options::Pass;
use crate::types::{Kinds, Range, Type, gcd};

type Operands = SmallVec<[Operand; 8]>;

const CHARACTER: Range = Range { min: 0, max: char::MAX as i64 };

impl Walk<'_, '_> {
    pub(super) fn evaluate(&mut self, inst: Value) -> Outcome {
        let op = self.function[inst].op;
        let first = self.arg(inst, 0);
        let outcome = match op {
            Op::Tuple => self.tuple(inst),
            Op::Cons => self.cons(inst),
            Op::Element(index) => self.element(first, index),
            Op::Head | Op::Tail => self.part_of_cell(op, first),
            Op::UpdateTuple { size, .. } => self.update_tuple(inst, size),
            Op::PutMap { exact } => self.put_map(inst, exact),
            Op::MapElements => self.map_elements(inst),
            Op::PutRecord(_) => Outcome::Kept(Type::of(Kinds::RECORD)),
            Op::Closure(id) => self.closure(inst, id),
            Op::Bif(bif) => self.bif(inst, bif),
            Op::Test(test) => match self.decide(test, first, self.arg(inst, 1)) {
                Some(holds) => Outcome::Same(holds.into()),
                None if let Some(boolean) = self.compared_with_true(inst, test) => Outcome::Same(boolean),
                None => {
                    self.tune_test(inst, test);
                    Outcome::Kept(Type::BOOLEAN)
                }
            },
            Op::Call(callee) => return self.plain_call(inst, callee),
            Op::Binary { segments, .. } => self.binary(inst, segments),
            Op::StartMatch => self.start_match(inst, first),
            Op::Match { steps, ensure } => self.match_steps(inst, steps, ensure),
            Op::Read(format) => self.read(inst, format),
            Op::Rest => Outcome::Kept(self.type_of(first).meet(&Type::of(Kinds::BITS))),
            Op::Stacktrace => Outcome::Kept(Type::of(Kinds::LIST)),
            _ => {
                self.function.results(inst).for_each(|result| self.facts.define(result, Type::ANY));
                Outcome::Kept(Type::ANY)
            }
        };
        match outcome {
            Outcome::Kept(_) if let Some(earlier) = self.expression(inst).and_then(|e| self.available(e)) => {
                Outcome::Same(earlier)
            }
            outcome => outcome,
        }
    }

    /// Records what holds in `block` and those that it dominates, once an instruction has succeeded.
    pub(super) fn succeed(&mut self, inst: Value, ty: Type, block: Block) {
        self.facts.define(inst, ty);
        let first = self.arg(inst, 0);
        match self.function[inst].op {
            op if op.is_call() => self.facts.calls += 1,
            Op::Bif(bif) | Op::Float(bif) if !self.function[inst].safe => {
                let second = self.arg(inst, 1);
                let [a, b] = signatures::bif(bif, &self.type_of(first), &self.type_of(second)).arguments;
                self.narrow(first, &a);
                self.narrow(second, &b);
            }
            Op::StartMatch => self.narrow(first, &Type::of(Kinds::BITS)),
            Op::Match { ensure, .. } if ensure.unit != 1 => {
                self.narrow(first, &Type::bits(gcd(ensure.bits, ensure.unit.into())))
            }
            _ => {}
        }
        if let Some(expression) = self.expression(inst) {
            self.computed.insert(expression, Computed { value: inst, block, calls: self.facts.calls });
        }
    }

    /// The instruction as a key, if another with the same key has the same value.
    #[inline(always)]
    fn expression(&self, inst: Value) -> Option<Expression> {
        let op = self.function[inst].op;
        let repeatable = match op {
            Op::Element(_) | Op::Head | Op::Tail | Op::StartMatch => true,
            Op::Bif(bif) => bif.is_pure(),
            _ => false,
        };
        match *self.function.args(inst) {
            _ if !repeatable || !self.enabled(Pass::Reuse) => None,
            [a] => Some((op, [a, Operand::Nil])),
            [a, b] => Some((op, [a, b])),
            _ => None,
        }
    }

    /// An earlier value of the expression. One from before a call would have to be saved on the stack, which costs
    /// more than computing it again.
    fn available(&self, expression: Expression) -> Option<Operand> {
        let earlier = self.computed.get(&expression)?;
        let near = earlier.calls == self.facts.calls || expression.0 == Op::StartMatch;
        (near && self.facts.dominated_by(earlier.block)).then_some(Operand::Var(earlier.value))
    }

    /// The values of the arguments, if they are all known.
    fn constants(&self, inst: Value) -> Option<SmallVec<[Term; 4]>> {
        if !self.enabled(Pass::Folding) || !self.function.reads(inst).all(|value| self.facts.of(value).is_single()) {
            return None;
        }
        let constant =
            |&arg: &Operand| if arg.var().is_some() { self.type_of(arg).as_term() } else { self.function.term(arg) };
        self.function.args(inst).iter().map(constant).collect()
    }

    /// The parts of a new term, if it can be a constant. What holds the result of a call stays new, as `{id(1)}` is meant to.
    fn constant_parts(&self, inst: Value) -> Option<SmallVec<[Term; 4]>> {
        let is_result = |value: Value| self.function[value].op.is_call();
        self.constants(inst).filter(|parts| !self.function.reads(inst).any(is_result) && fold::is_small(parts))
    }

    fn folded(&mut self, value: &Term) -> Outcome {
        Outcome::Same(self.function.constant(value))
    }

    /// Whether `operand` is the part of `whole` that `projection` takes, or a constant equal to it.
    fn is_part(&self, operand: Operand, projection: Op, whole: Operand) -> bool {
        match self.function.definition(operand) {
            Some((value, op)) => op == projection && self.arg(value, 0) == whole,
            None if projection == Op::Element(0) && self.type_of(whole).tag.map(Operand::Atom) == Some(operand) => true,
            None => self.computed.get(&(projection, [whole, Operand::Nil])).is_some_and(|part| {
                let value = self.type_of(Operand::Var(part.value)).as_term();
                self.facts.dominated_by(part.block) && value.is_some() && value == self.function.term(operand)
            }),
        }
    }

    /// The term that the first variable among `parts` was taken from, by one of these projections.
    fn origin(&self, parts: &[Operand], is_projection: fn(Op) -> bool) -> Option<Operand> {
        let (part, op) = parts.iter().find_map(|&part| self.function.definition(part))?;
        (is_projection(op) && self.enabled(Pass::Reuse)).then(|| self.arg(part, 0))
    }

    /// The boolean `B` in `B =:= true`, `B =/= false` and the like.
    fn compared_with_true(&self, inst: Value, test: Test) -> Option<Operand> {
        let (&[a, b], Test::Compare(comparison)) = (self.function.args(inst), test) else { return None };
        let neutral = match comparison {
            Comparison::ExactEqual | Comparison::Equal => true,
            Comparison::ExactNotEqual | Comparison::NotEqual => false,
            _ => return None,
        };
        self.boolean_beside(neutral, a, b)
    }

    /// The one of two operands that is a boolean, if the other is `neutral`.
    fn boolean_beside(&self, neutral: bool, a: Operand, b: Operand) -> Option<Operand> {
        let other = if b == neutral.into() { a } else { Some(b).filter(|_| a == neutral.into())? };
        self.type_of(other).is(Kinds::BOOLEAN).then_some(other)
    }

    fn tuple(&mut self, inst: Value) -> Outcome {
        let elements = self.function.args(inst);
        if let Some(whole) = self.origin(elements, |op| matches!(op, Op::Element(_)))
            && self.type_of(whole).tuple_size() == Some(elements.len() as u32)
            && (0..).zip(elements).all(|(index, &element)| self.is_part(element, Op::Element(index), whole))
        {
            return Outcome::Same(whole);
        }
        match self.constant_parts(inst) {
            Some(values) => self.folded(&Term::tuple(values)),
            None => Outcome::Kept(Type::tuple(elements.len() as u32, self.type_of(self.arg(inst, 0)).as_atom())),
        }
    }

    fn cons(&mut self, inst: Value) -> Outcome {
        let (head, tail) = (self.arg(inst, 0), self.arg(inst, 1));
        if let Some(whole) = self.origin(&[head, tail], |op| matches!(op, Op::Head | Op::Tail))
            && self.is_part(head, Op::Head, whole)
            && self.is_part(tail, Op::Tail, whole)
        {
            return Outcome::Same(whole);
        }
        match self.constant_parts(inst).as_deref() {
            Some([head, tail]) => self.folded(&Term::cons(head.clone(), tail.clone())),
            _ => Outcome::Kept(Type::of(Kinds::CONS)),
        }
    }

    fn element(&mut self, tuple: Operand, index: u32) -> Outcome {
        if let Some(Term::Tuple(constant)) = self.function.literal(tuple)
            && let Some(element) = constant.get(index as usize).cloned()
        {
            return self.folded(&element);
        }
        match self.function.definition(tuple) {
            Some((built, Op::Tuple)) => return Outcome::Same(self.arg(built, index as usize)),
            Some((updated, Op::UpdateTuple { .. })) => {
                let (updates, _) = self.function.args(updated)[1..].as_chunks::<2>();
                if let Some([_, value]) = updates.iter().find(|[at, _]| *at == Operand::Integer(index as i32)) {
                    return Outcome::Same(*value);
                }
            }
            Some((row, Op::Bif(Bif::Element))) if let Some(rows) = self.table(self.arg(row, 1)) => {
                let column = rows.iter().filter_map(|row| row.as_tuple()?.get(index as usize));
                return Outcome::Kept(type_of_any(column));
            }
            _ => {}
        }
        match self.type_of(tuple) {
            Type { tag: Some(tag), .. } if index == 0 => Outcome::Same(Operand::Atom(tag)),
            Type { tuples: None, .. } => Outcome::Kept(Type::ANY),
            ty => Outcome::Kept(self.callees.structures_mut().element(&ty, index as usize)),
        }
    }

    fn part_of_cell(&mut self, op: Op, list: Operand) -> Outcome {
        match (self.function.literal(list), self.function.definition(list)) {
            (Some(Term::Cons(cell)), _) => {
                self.folded(&if op == Op::Head { cell.head.clone() } else { cell.tail.clone() })
            }
            (_, Some((cell, Op::Cons))) => Outcome::Same(self.arg(cell, usize::from(op == Op::Tail))),
            _ => Outcome::Kept(match self.type_of(list) {
                Type { cells: None, .. } => Type::ANY,
                Type { cells, .. } if op == Op::Tail => Type { cells, ..Type::of(Kinds::LIST) },
                ty => self.callees.structures().head(&ty).unwrap_or(Type::ANY),
            }),
        }
    }

    fn update_tuple(&mut self, inst: Value, size: u32) -> Outcome {
        /// Larger tuples are cheaper to copy than to spell out.
        const MAX_REBUILT: u32 = 16;
        let base = self.arg(inst, 0);
        let updates: SmallVec<[[Operand; 2]; 4]> = self.function.args(inst)[1..].as_chunks().0.into();
        let known: Option<Operands> = match (self.function.literal(base).cloned(), self.function.definition(base)) {
            _ if size > MAX_REBUILT => None,
            (Some(Term::Tuple(constant)), _) => {
                Some(constant.iter().map(|element| self.function.constant(element)).collect())
            }
            (_, Some((built, Op::Tuple))) => Some(self.function.args(built).into()),
            _ => None,
        };
        if let Some(mut elements) = known.filter(|elements| elements.len() == size as usize) {
            for [index, value] in updates {
                let Operand::Integer(index) = index else { unreachable!("an index is a constant") };
                elements[index as usize] = value;
            }
            self.function.replace(inst, Op::Tuple, &elements);
            return self.tuple(inst);
        }
        self.keep_hints(inst);
        let tag = match updates[0] {
            [Operand::Integer(0), tag] => self.type_of(tag).as_atom(),
            _ => self.type_of(base).tag,
        };
        Outcome::Kept(Type::tuple(size, tag))
    }

    fn put_map(&mut self, inst: Value, exact: bool) -> Outcome {
        let folded = self
            .constants(inst)
            .filter(|values| fold::is_small(values))
            .and_then(|values| fold::map(&values[0], &vec![exact; values.len() / 2], values[1..].iter().cloned()));
        folded.map_or(Outcome::Kept(Type::of(Kinds::MAP)), |map| self.folded(&map))
    }

    fn map_elements(&mut self, inst: Value) -> Outcome {
        self.function.results(inst).for_each(|result| self.facts.define(result, Type::ANY));
        let Some(values) = self.constants(inst) else { return Outcome::Kept(Type::ANY) };
        let found: Option<Vec<&Term>> = values[1..].iter().map(|key| values[0].as_map()?.get(key)).collect();
        let Some(found) = found else { return Outcome::Kept(Type::NONE) };
        for (result, value) in self.function.results(inst).zip(found) {
            self.replacements[result] = Some(self.function.constant(value));
        }
        Outcome::Same(Operand::Nil)
    }

    fn closure(&mut self, inst: Value, id: FunctionId) -> Outcome {
        let visible = self.module.functions[id.index()].name.arity - self.function[inst].args.len;
        self.call_local(inst, id, Use::Ignored);
        let known = self.function.args(inst).is_empty() && self.enabled(Pass::KnownFuns);
        Outcome::Kept(Type { known_fun: known.then_some(id), ..Type::fun(visible) })
    }

    fn call_local(&mut self, inst: Value, id: FunctionId, usage: Use) -> Type {
        let mut types = SmallVec::<[Type; 8]>::new();
        let (callee, count) = (&self.module.functions[id.index()], self.function.args(inst).len());
        if !callee.is_root() {
            for index in 0..count {
                let param = self.callees.parameter(id, callee.name.arity as usize - count + index);
                types.push(self.describe_among(self.arg(inst, index), &param));
            }
        }
        self.callees.call(self.id, id, &types, usage)
    }

    fn bif(&mut self, inst: Value, bif: Bif) -> Outcome {
        if bif.is_pure()
            && let Some(value) = self.constants(inst).and_then(|values| fold::call(bif.mfa(), &values))
        {
            return self.folded(&value);
        }
        // The JIT's short cuts for a constant look for it on the right.
        let commutes = matches!(bif, Bif::Add | Bif::Multiply | Bif::Band | Bif::Bor | Bif::Bxor);
        if commutes && self.arg(inst, 0).var().is_none() && self.arg(inst, 1).var().is_some() {
            self.function.args_mut(inst).swap(0, 1);
        }
        let (first, second) = (self.arg(inst, 0), self.arg(inst, 1));
        if matches!(bif, Bif::And | Bif::Or | Bif::Xor)
            && let Some(boolean) = self.boolean_beside(bif == Bif::And, first, second)
        {
            return Outcome::Same(boolean);
        }
        let (a, b) = (self.type_of(first), self.type_of(second));
        let signature = signatures::bif(bif, &a, &b);
        let unchanged = match bif {
            Bif::Add | Bif::Subtract | Bif::Bor | Bif::Bxor | Bif::Bsl | Bif::Bsr => {
                second == Operand::Integer(0) && a.is(Kinds::INTEGER)
            }
            Bif::Multiply | Bif::Div => second == Operand::Integer(1) && a.is(Kinds::INTEGER),
            Bif::Round | Bif::Trunc | Bif::Floor | Bif::Ceil => a.is(Kinds::INTEGER),
            Bif::Band => {
                let is_mask =
                    b.is(Kinds::INTEGER) && b.range.min == b.range.max && b.range.max & (b.range.max + 1) == 0;
                is_mask && a.is(Kinds::INTEGER) && a.range.within(Range { min: 0, max: b.range.max })
            }
            Bif::Float => a.is(Kinds::FLOAT),
            _ => false,
        };
        if unchanged {
            return Outcome::Same(first);
        }
        if signature.safe {
            let projection = match (bif, first) {
                (Bif::Element, Operand::Integer(position)) => Some((Op::Element(position as u32 - 1), second)),
                (Bif::Hd, _) => Some((Op::Head, first)),
                (Bif::Tl, _) => Some((Op::Tail, first)),
                _ => None,
            };
            if let Some((op, whole)) = projection {
                self.function.replace(inst, op, &[whole]);
                return self.evaluate(inst);
            }
            if let Some(value) = signature.result.as_term() {
                return self.folded(&value);
            }
        }
        self.function[inst].safe = signature.safe;
        self.keep_hints(inst);
        let on_floats = match bif {
            Bif::Add | Bif::Subtract | Bif::Multiply | Bif::Negate => a.is(Kinds::FLOAT) || b.is(Kinds::FLOAT),
            Bif::Divide => true,
            _ => false,
        };
        // The float instructions cannot jump on failure, so a guard keeps the general ones.
        if on_floats
            && !signature.result.is_none()
            && inst != self.function.exit(self.block)
            && self.enabled(Pass::Floats)
        {
            self.function[inst].op = Op::Float(bif);
        }
        match (bif, self.table(second)) {
            (Bif::Element, Some(table)) if !signature.result.is_none() => Outcome::Kept(type_of_any(table)),
            _ => Outcome::Kept(signature.result),
        }
    }

    /// The elements of a constant tuple that is small enough to look through at each use.
    fn table(&self, operand: Operand) -> Option<&[Term]> {
        self.function.literal(operand)?.as_tuple().filter(|elements| elements.len() <= 1024)
    }

    fn plain_call(&mut self, inst: Value, callee: Callee) -> Outcome {
        if let Some(outcome) = self.pure_call(inst, callee) {
            return outcome;
        }
        let ty = self.call(inst, callee, Use::Read);
        if ty != Type::ANY {
            let only = self.callees.structures().only_member(&ty);
            self.function.call_results.push(CallResult { call: inst, ty, only });
        }
        Outcome::Kept(ty)
    }

    /// A call to a pure function that needs no call.
    pub(super) fn pure_call(&mut self, inst: Value, callee: Callee) -> Option<Outcome> {
        let Callee::Remote(mfa @ term::Mfa { module: Atom::ERLANG, .. }) = callee else { return None };
        if let Some(value) = self.constants(inst).and_then(|values| fold::call(mfa, &values)) {
            return Some(self.folded(&value));
        }
        if let (true, &[front, back]) = (mfa == known::append(), self.function.args(inst)) {
            return self.append(inst, front, back);
        }
        let &[Operand::Integer(position @ 1..), tuple, value] = self.function.args(inst) else { return None };
        let ty = self.type_of(tuple);
        let size = ty.tuple_size().filter(|&size| {
            mfa == known::setelement() && ty.is(Kinds::TUPLE) && (position as u32..=MAX_UPDATED_SIZE).contains(&size)
        })?;
        // The VM updates no tuple of one element.
        let (op, args) = match size {
            1 => (Op::Tuple, &[value][..]),
            _ => (Op::UpdateTuple { size, hint: Update::Reuse }, &[tuple, Operand::Integer(position - 1), value][..]),
        };
        self.function.replace(inst, op, args);
        Some(self.evaluate(inst))
    }

    /// `++` after no element, or after one.
    fn append(&mut self, inst: Value, front: Operand, back: Operand) -> Option<Outcome> {
        match self.function.definition(front) {
            _ if !self.enabled(Pass::Folding) => None,
            _ if self.type_of(front).kinds == Kinds::NIL => Some(Outcome::Same(back)),
            Some((cell, Op::Cons)) if self.arg(cell, 1) == Operand::Nil => {
                self.function.replace(inst, Op::Cons, &[self.arg(cell, 0), back]);
                Some(self.evaluate(inst))
            }
            _ => None,
        }
    }

    /// What a function of another module returns.
    fn remote_result(&mut self, inst: Value, mfa: term::Mfa) -> Type {
        let ty = signatures::remote(mfa);
        if !matches!(ty.kinds, Kinds::LIST | Kinds::CONS) || !self.enabled(Pass::Structures) {
            return ty;
        }
        let (argument, structures) = (self.describe(self.arg(inst, 0)), self.callees.structures_mut());
        let element =
            signatures::list_element(mfa, structures.list_element(&argument).filter(|element| !element.is_none()));
        Type { cells: structures.list(element).cells, ..ty }
    }

    /// Makes a call direct where its callee is known, and gives the type of its result.
    pub(super) fn call(&mut self, inst: Value, callee: Callee, usage: Use) -> Type {
        match callee {
            Callee::Local(id) => return self.call_local(inst, id, usage),
            Callee::Remote(mfa) if mfa == known::setelement() => {
                let tuple = self.type_of(self.arg(inst, 1));
                return Type { extent: tuple.extent, ..Type::of(Kinds::TUPLE) };
            }
            Callee::Remote(mfa) => return self.remote_result(inst, mfa),
            Callee::Fun | Callee::Dynamic => {}
        }
        if let Some((direct, args)) = self.direct_call(inst, callee) {
            let op = if matches!(usage, Use::Returned) { Op::TailCall(direct) } else { Op::Call(direct) };
            self.function.replace(inst, op, &args);
            return self.call(inst, direct, usage);
        }
        if callee == Callee::Fun {
            let (fun, arity) = (self.arg(inst, 0), self.function[inst].args.len - 1);
            self.function.hints.push(self.type_of(fun));
            self.function[inst].hints = self.function.hints.len() as u32;
            self.narrow(fun, &Type::fun(arity));
        }
        Type::ANY
    }

    fn direct_call(&self, inst: Value, callee: Callee) -> Option<(Callee, Operands)> {
        let (&first, rest) = self.function.args(inst).split_first()?;
        // A function of `erlang` may have an instruction of its own, which only `lower` knows about.
        let remote = |mfa: term::Mfa, args: &[Operand]| {
            (mfa.module != Atom::ERLANG && mfa.arity as usize == args.len()).then(|| (Callee::Remote(mfa), args.into()))
        };
        match (callee, first, rest) {
            (Callee::Dynamic, Operand::Atom(module), [Operand::Atom(function), args @ ..]) => {
                remote(term::Mfa { module, function: *function, arity: args.len() as u32 }, args)
            }
            (Callee::Fun, Operand::Var(fun), _) if let Op::Closure(id) = self.function[fun].op => {
                let args: Operands = rest.iter().chain(self.function.args(fun)).copied().collect();
                (args.len() == self.module.functions[id.index()].name.arity as usize)
                    .then_some((Callee::Local(id), args))
            }
            (Callee::Fun, _, _)
                if let Type { kinds: Kinds::FUN, known_fun: Some(id), fun_arity, .. } = self.type_of(first) =>
            {
                (fun_arity.map(usize::from) == Some(rest.len())).then(|| (Callee::Local(id), rest.into()))
            }
            (Callee::Fun, _, _) => match self.function.literal(first)? {
                Term::Fun(fun) if let Fun::External(mfa) = **fun => remote(mfa, rest),
                _ => None,
            },
            _ => None,
        }
    }

    fn binary(&mut self, inst: Value, segments: Span) -> Outcome {
        let formats = || self.function.segments[segments.range()].iter().map(|segment| segment.format);
        if let Some(values) = self.constants(inst).filter(|values| fold::is_small(values)) {
            let mut bits = Bits::default();
            if formats()
                .zip(values.as_chunks().0)
                .all(|(format, [value, size])| fold::segment(&mut bits, format, value, size).is_some())
            {
                return self.folded(&bits.into());
            }
        }
        // The segments of constant size count together.
        let (mut unit, mut fixed) = (0, 0);
        for (format, &[value, size]) in formats().zip(self.function.args(inst).as_chunks().0) {
            let own = u32::from(format.unit);
            match (format.kind, size) {
                (SegmentKind::AllBits, _) => unit = gcd(unit, gcd(own, 8).max(self.type_of(value).unit.into())),
                (kind, _) if !kind.has_size() => {}
                (_, Operand::Integer(size)) => fixed = (fixed + size.unsigned_abs() % 8 * own) % 8,
                _ => unit = gcd(unit, own),
            }
        }
        self.keep_hints(inst);
        Outcome::Kept(Type::bits(gcd(unit, fixed)))
    }

    fn start_match(&mut self, inst: Value, subject: Operand) -> Outcome {
        if let Some((rest, Op::Rest)) = self.function.definition(subject) {
            return Outcome::Same(self.arg(rest, 0));
        }
        let ty = self.type_of(subject);
        self.function[inst].safe = ty.is(Kinds::BITS);
        Outcome::Kept(ty.meet(&Type::of(Kinds::BITS)))
    }

    /// The type of a cursor is that of the bits after it.
    fn match_steps(&mut self, inst: Value, steps: Span, mut ensure: Ensure) -> Outcome {
        let left = gcd(self.type_of(self.arg(inst, 0)).unit.into(), ensure.bits);
        if ensure.unit > 1 && left.is_multiple_of(ensure.unit.into()) {
            ensure.unit = 1;
            self.function[inst].op = Op::Match { steps, ensure };
            if ensure.bits == 0 {
                return Outcome::Same(Operand::Nil);
            }
        }
        let types = self.function.steps[steps.range()].iter().filter_map(|step| match *step {
            Step::Integer(format, bits) => Some(integer_segment(format, bits.into())),
            Step::Bits(bits) => Some(Type::bits(bits)),
            Step::Skip(_) | Step::Equal(..) | Step::Text(_) => None,
        });
        for (result, ty) in self.function.results(inst).zip(types) {
            self.facts.define(result, ty);
        }
        Outcome::Kept(Type::bits(left).meet(&Type::bits(ensure.unit.into())))
    }

    fn read(&mut self, inst: Value, format: Format) -> Outcome {
        let size = self.type_of(self.arg(inst, 1));
        let unit = match self.arg(inst, 1) {
            _ if !format.kind.has_size() => 8,
            _ if !size.may_be(Kinds::INTEGER) || size.range.max < 0 => return Outcome::Kept(Type::NONE),
            Operand::Integer(size) => size.unsigned_abs() % 8 * u32::from(format.unit),
            _ => format.unit.into(),
        };
        let value = match format.kind {
            SegmentKind::Integer => integer_segment(format, size.range.max.saturating_mul(format.unit.into())),
            SegmentKind::Float => Type::of(Kinds::FLOAT),
            SegmentKind::Bits | SegmentKind::AllBits => Type::bits(unit),
            SegmentKind::Utf8 | SegmentKind::Utf16 | SegmentKind::Utf32 => Type::integers(CHARACTER),
        };
        self.function.results(inst).for_each(|result| self.facts.define(result, value));
        self.keep_hints(inst);
        Outcome::Kept(Type::bits(gcd(self.type_of(self.arg(inst, 0)).unit.into(), unit)))
    }
}

fn type_of_any<'t>(terms: impl IntoIterator<Item = &'t Term>) -> Type {
    terms.into_iter().fold(Type::NONE, |ty, term| ty.join(&Type::of_term(term)))
}

/// The integers that fit in at most `bits` bits.
fn integer_segment(format: Format, bits: i64) -> Type {
    let count = 1_i128 << bits.min(100);
    Type::integers(if format.signed { Range::new(-count / 2, (count - 1) / 2) } else { Range::new(0, count - 1) })
}

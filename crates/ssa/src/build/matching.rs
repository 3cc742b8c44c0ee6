//! Pattern matching, as a backtracking automaton.
//!
//! Each clause is a row with a stack of checks still to make. The rows at the top that all check the same value are
//! told apart by one dispatch; whatever fails there goes on to the rows below. No row is ever copied, so code and
//! time are linear in the patterns, and the optimiser removes the tests that backtracking repeats.

use lower::ops::{Line, Test, TypeTest};
use lower::tree::{Clause, Expr, Pattern, SegmentPattern};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use term::{Atom, Term, recurse};

use super::{Builder, Dest, Operands};
use crate::ir::{Block, Op, Operand};

/// How far down its stack a row is searched for a check, which keeps wide patterns linear.
const WINDOW: usize = 48;

/// Builds what follows once a clause has matched.
pub(super) type OnMatch<'f, 'a> = dyn FnMut(&mut Builder<'a>, &'a Clause<'a>) + 'f;

pub(super) struct Row<'a> {
    clause: &'a Clause<'a>,
    pub pending: SmallVec<[Check<'a>; 3]>,
    /// The check being dispatched on, taken off the stack.
    pub current: Shape<'a>,
    pub group: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Check<'a> {
    pub subject: Operand,
    pub shape: Shape<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Shape<'a> {
    Pattern(Pattern<'a>),
    /// The subject is a cursor.
    Segments(&'a [SegmentPattern<'a>]),
    /// The subject is a map.
    Key(&'a (Expr<'a>, Pattern<'a>)),
}

impl Check<'_> {
    fn dispatches_with(&self, other: &Check) -> bool {
        self.subject == other.subject
            && match (self.shape, other.shape) {
                (Shape::Pattern(_), Shape::Pattern(_)) | (Shape::Segments(_), Shape::Segments(_)) => true,
                (Shape::Key((Expr::Literal(a), _)), Shape::Key((Expr::Literal(b), _))) => a == b,
                (Shape::Key(a), Shape::Key(b)) => std::ptr::eq(a, b),
                _ => false,
            }
    }
}

impl<'a> Row<'a> {
    fn position(&self, check: &Check) -> Option<usize> {
        let start = self.pending.len().saturating_sub(WINDOW);
        self.pending[start..].iter().rposition(|candidate| candidate.dispatches_with(check)).map(|found| start + found)
    }

    fn take(&mut self, check: &Check) -> Option<Shape<'a>> {
        self.position(check).map(|index| self.pending.remove(index).shape)
    }

    fn pattern(&self) -> Pattern<'a> {
        if let Shape::Pattern(pattern) = self.current { pattern } else { Pattern::Never }
    }
}

/// What a pattern demands of a value's outermost layer. Different constructors exclude each other, and are tested
/// in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Constructor<'a> {
    Binary,
    Cons,
    Tuple(u32),
    Map,
    Record,
    Atom(Atom),
    Integer(i32),
    Constant(&'a Term),
    Never,
}

impl<'a> Constructor<'a> {
    fn of(pattern: Pattern<'a>) -> Self {
        match pattern {
            Pattern::Literal(Term::Atom(atom)) => Constructor::Atom(*atom),
            Pattern::Literal(Term::Integer(value)) if let Ok(value) = i32::try_from(*value) => {
                Constructor::Integer(value)
            }
            Pattern::Cons(_) | Pattern::Literal(Term::Cons(_)) => Constructor::Cons,
            Pattern::Literal(Term::Tuple(tuple)) => Constructor::Tuple(tuple.len() as u32),
            Pattern::Literal(term) => Constructor::Constant(term),
            Pattern::Tuple(size, _) => Constructor::Tuple(size),
            Pattern::Map(_) => Constructor::Map,
            Pattern::Binary(_) => Constructor::Binary,
            Pattern::Record(_) => Constructor::Record,
            Pattern::Never | Pattern::Wildcard | Pattern::Bind(_) | Pattern::Both(_) => Constructor::Never,
        }
    }

    /// Whether one instruction can choose between the two.
    fn switches_with(self, other: Self) -> bool {
        use Constructor::{Atom, Integer, Tuple};
        matches!((self, other), (Tuple(_), Tuple(_)) | (Atom(_), Atom(_)) | (Integer(_), Integer(_)))
    }
}

/// The elements of a tuple pattern that matter, by ascending index.
fn tuple_elements<'a>(pattern: Pattern<'a>) -> impl DoubleEndedIterator<Item = (u32, Pattern<'a>)> {
    let (written, constant): (&[_], &[_]) = match pattern {
        Pattern::Tuple(_, elements) => (elements, &[]),
        Pattern::Literal(Term::Tuple(tuple)) => (&[], tuple),
        _ => (&[], &[]),
    };
    written
        .iter()
        .copied()
        .chain(constant.iter().enumerate().map(|(index, term)| (index as u32, Pattern::Literal(term))))
}

fn tag(row: &Row) -> Option<Atom> {
    if let Some((0, Pattern::Literal(Term::Atom(tag)))) = tuple_elements(row.pattern()).next() {
        Some(*tag)
    } else {
        None
    }
}

/// Orders the rows by constructor, keeping their order otherwise.
fn group<'a>(rows: &mut [Row<'a>]) {
    /// So few rows are sorted sooner than their constructors are ranked.
    const FEW: usize = 8;
    if rows.is_sorted_by_key(|row| Constructor::of(row.pattern())) {
        return;
    }
    if rows.len() <= FEW {
        return rows.sort_by_key(|row| Constructor::of(row.pattern()));
    }
    let mut ranks: FxHashMap<Constructor, u32> = rows.iter().map(|row| (Constructor::of(row.pattern()), 0)).collect();
    let mut constructors: Vec<_> = ranks.keys().copied().collect();
    constructors.sort_unstable();
    ranks.extend(constructors.into_iter().zip(0..));
    for row in rows.iter_mut() {
        row.group = ranks[&Constructor::of(row.pattern())];
    }
    rows.sort_by_cached_key(|row| row.group);
}

impl<'a> Builder<'a> {
    pub(super) fn match_clauses(
        &mut self,
        subjects: &[Operand],
        clauses: &'a [Clause<'a>],
        failure: Block,
        on_match: &mut OnMatch<'_, 'a>,
    ) {
        let mut rows: SmallVec<[Row; 2]> = SmallVec::with_capacity(clauses.len());
        for clause in clauses {
            let mut row = Row { clause, pending: SmallVec::new(), current: Shape::Pattern(Pattern::Never), group: 0 };
            for (&subject, &pattern) in subjects.iter().zip(clause.patterns).rev() {
                self.demand(&mut row, subject, pattern);
            }
            rows.push(row);
        }
        if rows.is_empty() {
            self.jump(failure, &[]);
        }
        self.match_rows(&mut rows, failure, on_match);
    }

    /// Adds to a row that `subject` must match `pattern`.
    pub(super) fn demand(&mut self, row: &mut Row<'a>, subject: Operand, pattern: Pattern<'a>) {
        match pattern {
            Pattern::Wildcard => {}
            Pattern::Bind(var) => self.bind(var, subject),
            Pattern::Both([first, second]) => recurse(|| {
                self.demand(row, subject, *second);
                self.demand(row, subject, *first);
            }),
            _ => row.pending.push(Check { subject, shape: Shape::Pattern(pattern) }),
        }
    }

    /// Tries the runs of rows that `run` finds, each where the one before has failed.
    pub(super) fn in_turn(
        &mut self,
        mut rows: &mut [Row<'a>],
        failure: Block,
        run: impl Fn(&mut [Row<'a>]) -> usize,
        mut attempt: impl FnMut(&mut Self, &mut [Row<'a>], Block),
    ) {
        while !rows.is_empty() && self.current.is_some() {
            let count = run(rows);
            let (first, rest) = rows.split_at_mut(count);
            let next = if rest.is_empty() { failure } else { self.block() };
            recurse(|| attempt(self, first, next));
            if !rest.is_empty() {
                self.start(next);
            }
            rows = rest;
        }
    }

    pub(super) fn match_rows(&mut self, rows: &mut [Row<'a>], failure: Block, on_match: &mut OnMatch<'_, 'a>) {
        let subject = std::cell::Cell::new(None);
        let run = |rows: &mut [Row<'a>]| {
            let check = best_check(rows);
            subject.set(check.map(|check| check.subject));
            let Some(check) = check else { return 1 };
            rows.iter_mut().map_while(|row| row.take(&check).map(|shape| row.current = shape)).count()
        };
        self.in_turn(rows, failure, run, |builder, rows, failure| match (subject.get(), rows[0].current) {
            (None, _) => builder.finish(rows[0].clause, failure, on_match),
            (Some(subject), Shape::Pattern(_)) => builder.match_constructors(subject, rows, failure, on_match),
            (Some(cursor), Shape::Segments(_)) => builder.match_segments(cursor, rows, failure, on_match),
            (Some(map), Shape::Key((key, _))) => builder.match_keys(map, *key, rows, failure, on_match),
        });
    }

    /// Evaluates an expression as a guard does.
    pub(super) fn guarded<R>(&mut self, failure: Block, build: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.guard_failure.replace(failure);
        let result = build(self);
        self.guard_failure = outer;
        result
    }

    fn finish(&mut self, clause: &'a Clause<'a>, failure: Block, on_match: &mut OnMatch<'_, 'a>) {
        clause.prelude.iter().for_each(|&step| _ = self.value(step));
        for &(var, other) in clause.same {
            self.attempt(Op::Test(Test::EXACT_EQUAL), &[self.lookup(var), self.lookup(other)], failure);
        }
        if !clause.guards.is_empty() {
            let body = self.block();
            for (index, tests) in clause.guards.iter().enumerate() {
                let last = index + 1 == clause.guards.len();
                let no = if last { failure } else { self.block() };
                self.guarded(no, |builder| builder.all_tests(tests, body, no));
                self.start(if last { body } else { no });
            }
        }
        on_match(self, clause);
    }

    fn all_tests(&mut self, tests: &[Expr<'a>], success: Block, no: Block) {
        let Some((last, tests)) = tests.split_last() else { return self.jump(success, &[]) };
        for &test in tests {
            let yes = self.block();
            self.expr_to(test, Dest::Branch { yes, no, other: no });
            self.start(yes);
        }
        self.expr_to(*last, Dest::Branch { yes: success, no, other: no });
    }

    fn match_constructors(
        &mut self,
        subject: Operand,
        rows: &mut [Row<'a>],
        failure: Block,
        on_match: &mut OnMatch<'_, 'a>,
    ) {
        group(rows);
        let run = |rows: &mut [Row<'a>]| {
            let first = Constructor::of(rows[0].pattern());
            rows.iter()
                .map(|row| Constructor::of(row.pattern()))
                .take_while(|&c| c == first || c.switches_with(first))
                .count()
        };
        // A value of the right type that fails further in can match no other constructor.
        self.in_turn(rows, failure, run, |builder, rows, other_type| {
            builder.match_type(subject, rows, other_type, failure, on_match);
        });
    }

    fn match_type(
        &mut self,
        subject: Operand,
        rows: &mut [Row<'a>],
        other_type: Block,
        failure: Block,
        on_match: &mut OnMatch<'_, 'a>,
    ) {
        let (first, last) = (Constructor::of(rows[0].pattern()), Constructor::of(rows[rows.len() - 1].pattern()));
        let mut test = |test| _ = self.attempt(Op::Test(test), &[subject], other_type);
        match (first, rows[0].pattern()) {
            (Constructor::Never, _) => return self.jump(other_type, &[]),
            (Constructor::Atom(_) | Constructor::Integer(_), _) if first != last => {
                return self
                    .switch(Op::Switch, subject, rows, other_type, |b, rows| b.match_rows(rows, failure, on_match));
            }
            (_, Pattern::Literal(term))
                if rows.len() == 1 || !matches!(first, Constructor::Cons | Constructor::Tuple(_)) =>
            {
                let constant = self.function.constant(term);
                self.attempt(Op::Test(Test::EXACT_EQUAL), &[subject, constant], other_type);
            }
            (Constructor::Tuple(size), _)
                if first == last
                    && let Some(tag) = common_tag(rows) =>
            {
                test(Test::Tagged(tag, size));
                self.unpack_tuples(subject, rows, true);
            }
            (Constructor::Tuple(_), _) => {
                test(Test::Is(TypeTest::Tuple));
                return self.switch(Op::SwitchSize, subject, rows, failure, |builder, rows| {
                    builder.unpack_tuples(subject, rows, false);
                    builder.match_rows(rows, failure, on_match);
                });
            }
            (Constructor::Cons, _) => {
                test(Test::Cons);
                self.unpack_cells(subject, rows);
            }
            (Constructor::Map, _) => {
                test(Test::Is(TypeTest::Map));
                for row in rows.iter_mut() {
                    let pairs = if let Pattern::Map(pairs) = row.pattern() { pairs } else { &[] };
                    row.pending.extend(pairs.iter().rev().map(|pair| Check { subject, shape: Shape::Key(pair) }));
                }
            }
            (Constructor::Record, _) => {
                test(Test::Is(TypeTest::NativeRecord));
                return self.in_turn(
                    rows,
                    failure,
                    |_| 1,
                    |builder, rows, failure| {
                        builder.unpack_record(subject, &mut rows[0], failure);
                        builder.match_rows(rows, failure, on_match);
                    },
                );
            }
            _ => self.start_binaries(subject, rows, other_type),
        }
        self.match_rows(rows, failure, on_match);
    }

    /// One branch for each constructor among the rows.
    fn switch(
        &mut self,
        op: Op,
        subject: Operand,
        rows: &mut [Row<'a>],
        default: Block,
        mut branch: impl FnMut(&mut Self, &mut [Row<'a>]),
    ) {
        let same = |a: &Row<'a>, b: &Row<'a>| Constructor::of(a.pattern()) == Constructor::of(b.pattern());
        // Branches come in the order of their clauses, and so do the first uses of atoms and the counters of lines.
        let mut branches: SmallVec<[_; 8]> = rows.chunk_by_mut(same).collect();
        branches.sort_by_key(|rows| std::ptr::from_ref(rows[0].clause));
        let keys = branches.iter().map(|rows| match Constructor::of(rows[0].pattern()) {
            Constructor::Atom(atom) => Operand::Atom(atom),
            Constructor::Integer(value) => Operand::Integer(value),
            Constructor::Tuple(size) => Operand::Integer(size as i32),
            _ => unreachable!("only these constructors switch"),
        });
        let args: Operands = [subject].into_iter().chain(keys).collect();
        let targets: SmallVec<[Block; 8]> = (1..args.len()).map(|_| self.block()).chain([default]).collect();
        self.exit(op, &args, Line::NONE, &targets);
        for (rows, block) in branches.into_iter().zip(targets) {
            self.start(block);
            branch(self, rows);
        }
    }

    fn unpack_tuples(&mut self, tuple: Operand, rows: &mut [Row<'a>], tag_is_known: bool) {
        let wanted =
            |row: &Row<'a>| tuple_elements(row.pattern()).filter(move |(index, _)| *index > 0 || !tag_is_known);
        let mut elements: SmallVec<[(u32, Operand); 16]> = SmallVec::new();
        rows.iter().flat_map(wanted).for_each(|(index, _)| elements.push((index, Operand::Nil)));
        if rows.len() > 1 {
            elements.sort_unstable_by_key(|&(index, _)| index);
            elements.dedup();
        }
        elements.iter_mut().for_each(|(index, element)| *element = self.compute(Op::Element(*index), &[tuple]));
        for row in rows {
            wanted(row).rev().for_each(|(index, pattern)| {
                self.demand(row, elements[elements.partition_point(|&(other, _)| other < index)].1, pattern)
            });
        }
    }

    fn unpack_cells(&mut self, list: Operand, rows: &mut [Row<'a>]) {
        let (head, tail) = (self.compute(Op::Head, &[list]), self.compute(Op::Tail, &[list]));
        for row in rows {
            let [first, rest] = match row.pattern() {
                Pattern::Cons(parts) => *parts,
                Pattern::Literal(Term::Cons(cell)) => [Pattern::Literal(&cell.head), Pattern::Literal(&cell.tail)],
                _ => [Pattern::Never; 2],
            };
            self.demand(row, tail, rest);
            self.demand(row, head, first);
        }
    }

    fn unpack_record(&mut self, record: Operand, row: &mut Row<'a>, failure: Block) {
        let Pattern::Record(&(id, fields)) = row.pattern() else { return };
        self.identify_record(id, record, !fields.is_empty(), failure);
        for fields in fields.chunks(WINDOW) {
            let args: Operands =
                [record].into_iter().chain(fields.iter().map(|(name, _)| Operand::Atom(*name))).collect();
            let inst = self.attempt(Op::RecordElements, &args, failure);
            for (value, (_, pattern)) in self.results(inst, fields.len()).into_iter().zip(fields).rev() {
                self.demand(row, value, *pattern);
            }
        }
    }

    /// Looks up `key`, and with it the other constant keys that all the rows want.
    fn match_keys(
        &mut self,
        map: Operand,
        key: Expr<'a>,
        rows: &mut [Row<'a>],
        failure: Block,
        on_match: &mut OnMatch<'_, 'a>,
    ) {
        let mut others: SmallVec<[(&Term, Check); 8]> = SmallVec::new();
        if let Expr::Literal(first) = key {
            for check in rows[0].pending.iter().rev().take(WINDOW).filter(|check| check.subject == map) {
                if let Shape::Key((Expr::Literal(term), _)) = check.shape
                    && *term != first
                    && others.iter().all(|(other, _)| other != term)
                    && rows[1..].iter().all(|row| row.position(check).is_some())
                {
                    others.push((term, *check));
                }
            }
        }
        let mut args = Operands::from_slice(&[map, self.guarded(failure, |builder| builder.value(key))]);
        args.extend(others.iter().map(|(term, _)| self.function.constant(term)));
        let inst = self.attempt(Op::MapElements, &args, failure);
        let values = self.results(inst, args.len() - 1);
        for row in rows.iter_mut() {
            let shapes: SmallVec<[_; 8]> =
                [Some(row.current)].into_iter().chain(others.iter().map(|(_, c)| row.take(c))).collect();
            for (shape, &value) in shapes.into_iter().zip(&values).rev() {
                if let Some(Shape::Key((_, pattern))) = shape {
                    self.demand(row, value, *pattern);
                }
            }
        }
        self.match_rows(rows, failure, on_match);
    }
}

fn common_tag(rows: &[Row]) -> Option<Atom> {
    tag(&rows[0]).filter(|&first| rows[1..].iter().all(|row| tag(row) == Some(first)))
}

/// The next check of the first row, unless another of its next few is shared by more of the rows that follow.
fn best_check<'a>(rows: &[Row<'a>]) -> Option<Check<'a>> {
    const CANDIDATES: usize = 4;
    const LOOKAHEAD: usize = 4;
    let (first, others) = rows.split_first()?;
    if first.pending.len() < 2 || others.is_empty() {
        return first.pending.last().copied();
    }
    let sharers =
        |check: &&Check| others.iter().take(LOOKAHEAD).take_while(|row| row.position(check).is_some()).count();
    // Of equal candidates this picks the last, which is the top of the stack.
    let candidates = &first.pending[first.pending.len().saturating_sub(CANDIDATES)..];
    // What has been read of a binary is looked at before more is read, so no position has to be restored for it.
    let reads_on =
        candidates[..candidates.len() - 1].iter().rposition(|check| matches!(check.shape, Shape::Segments(_)));
    candidates[reads_on.map_or(0, |index| index + 1)..].iter().max_by_key(sharers).copied()
}

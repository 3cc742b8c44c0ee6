//! Finds clauses that test the same as an earlier one, as far as erlc notices while it compiles patterns.
//!
//! erlc takes the clauses column by column. It splits them into runs with and without a variable there, and the
//! latter by constructor; it notices only clauses that are still together when no column is left.
//!
//! Cost: a bounded number of steps for each clause. Beyond that, nothing more is found.

use std::hash::BuildHasher;

use diagnostic::Location;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use term::{Release, Term, recurse};

use super::known::same_key;
use crate::ops::SegmentKind;
use crate::tree::{Clause, Expr, Pattern, SegmentPattern, Size};

const STEPS_PER_CLAUSE: usize = 512;
/// Up to this many, it is quicker to first rule out each pair.
const FEW_CLAUSES: usize = 40;

type Pairs<'a> = Vec<(Expr<'a>, Pattern<'a>)>;

/// One column of a row.
#[derive(Clone)]
enum Cell<'a> {
    Any,
    Pattern(Pattern<'a>),
    Segments(&'a [SegmentPattern<'a>]),
    Keys(Pairs<'a>),
}

struct Row<'a> {
    clause: &'a Clause<'a>,
    /// The next column is the last.
    cells: SmallVec<[Cell<'a>; 4]>,
}

/// The outermost layer of a pattern, in the order in which erlc tests.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Constructor<'a> {
    Binary,
    Segments,
    Cons,
    Tuple(u32),
    Map,
    Scalar(&'a Term),
    Other,
}

impl<'a> Cell<'a> {
    fn of(pattern: Pattern<'a>) -> Self {
        match pattern {
            Pattern::Wildcard | Pattern::Bind(_) => Cell::Any,
            Pattern::Both([side, other] | [other, side]) if side.is_irrefutable() => recurse(|| Cell::of(*other)),
            Pattern::Map(pairs) => Cell::Keys(pairs.to_vec()),
            _ => Cell::Pattern(pattern),
        }
    }
}

impl<'a> Row<'a> {
    fn is_open(&self) -> bool {
        matches!(self.cells.last(), Some(Cell::Any))
    }

    fn is_unguarded(&self) -> bool {
        self.clause.guards.is_empty() && self.clause.same.is_empty()
    }

    fn constructor(&self) -> Constructor<'a> {
        match self.cells.last() {
            Some(Cell::Segments(_)) => Constructor::Segments,
            Some(Cell::Keys(_)) => Constructor::Map,
            Some(Cell::Pattern(Pattern::Binary(_))) => Constructor::Binary,
            Some(Cell::Pattern(Pattern::Cons(_) | Pattern::Literal(Term::Cons(_)))) => Constructor::Cons,
            Some(Cell::Pattern(Pattern::Tuple(size, _))) => Constructor::Tuple(*size),
            Some(Cell::Pattern(Pattern::Literal(Term::Tuple(tuple)))) => Constructor::Tuple(tuple.len() as u32),
            Some(Cell::Pattern(Pattern::Literal(term))) => Constructor::Scalar(term),
            _ => Constructor::Other,
        }
    }

    fn rank(&self) -> u8 {
        match self.constructor() {
            Constructor::Binary | Constructor::Segments => 0,
            Constructor::Cons => 2,
            Constructor::Tuple(_) => 3,
            Constructor::Map => 4,
            Constructor::Scalar(Term::Atom(_)) => 5,
            Constructor::Scalar(Term::Float(_)) => 6,
            Constructor::Scalar(Term::Nil) => 8,
            Constructor::Scalar(_) => 7,
            Constructor::Other => 9,
        }
    }

    fn keys(&self) -> &[(Expr<'a>, Pattern<'a>)] {
        if let Some(Cell::Keys(pairs)) = self.cells.last() { pairs } else { &[] }
    }

    fn first_segment(&self) -> Option<&'a SegmentPattern<'a>> {
        if let Some(Cell::Segments(segments)) = self.cells.last() { segments.first() } else { None }
    }

    fn push(&mut self, patterns: impl DoubleEndedIterator<Item = Pattern<'a>>) {
        self.cells.extend(patterns.rev().map(Cell::of));
    }
}

/// The clause that erlc tries first among rows with constructors, if that can be told.
fn tried_first(rows: &[Row]) -> Option<Location> {
    // A compound constant that is alone of its type is compared whole, and before the others.
    let is_constant =
        |row: &Row| matches!(row.cells.last(), Some(Cell::Pattern(Pattern::Literal(Term::Cons(_) | Term::Tuple(_)))));
    let is_binary = |row: &Row| matches!(row.constructor(), Constructor::Binary | Constructor::Segments);
    let is_clear = !rows.iter().any(|row| is_binary(row) || rows.len() > 1 && is_constant(row));
    rows.iter().min_by_key(|row| row.rank()).filter(|_| is_clear).map(|row| row.clause.at)
}

fn read_alike(a: Option<&SegmentPattern>, b: Option<&SegmentPattern>) -> bool {
    let (Some(a), Some(b)) = (a, b) else { return a.is_none() && b.is_none() };
    let is_constant = |segment: &SegmentPattern| matches!(segment.value, Pattern::Literal(_));
    a.format == b.format
        && match (a.size, b.size) {
            (Size::Implied, Size::Implied) => is_constant(a) == is_constant(b),
            (Size::Bits(left), Size::Bits(right)) => left == right && (left == 8 || is_constant(a) == is_constant(b)),
            (Size::Computed(left), Size::Computed(right)) => same_key(*left, *right),
            _ => false,
        }
}

fn has_key(pairs: &[(Expr, Pattern)], key: Expr) -> bool {
    pairs.iter().any(|(other, _)| same_key(key, *other))
}

/// Whether `earlier` may match all that `later` does, judging by this many levels.
fn may_cover(earlier: &Pattern, later: &Pattern, depth: u8) -> bool {
    use Pattern::{Binary, Bind, Both, Cons, Literal, Tuple, Wildcard};
    match (earlier, later) {
        _ if depth == 0 => true,
        (Wildcard | Bind(_), _) | (_, Both(_)) => true,
        (Both(sides), _) => sides.iter().all(|side| may_cover(side, later, depth - 1)),
        (_, Wildcard | Bind(_)) => false,
        (Literal(a), Literal(b)) => a == b,
        (Cons(a), Cons(b)) => may_cover(&a[0], &b[0], depth - 1) && may_cover(&a[1], &b[1], depth - 1),
        (Tuple(size, a), Tuple(other, b)) => {
            let opposite = |index| b.binary_search_by_key(index, |part| part.0).map_or(&Wildcard, |found| &b[found].1);
            size == other && a.iter().all(|(index, part)| may_cover(part, opposite(index), depth - 1))
        }
        (Binary(a), Binary(b)) => {
            let covers = |(a, b): (&SegmentPattern, &SegmentPattern)| {
                read_alike(Some(a), Some(b)) && may_cover(&a.value, &b.value, 1)
            };
            a.len() == b.len() && a.iter().zip(*b).all(covers)
        }
        (Cons(_), Literal(term)) => matches!(term, Term::Cons(_)),
        (Tuple(..), Literal(term)) => matches!(term, Term::Tuple(_)),
        (Literal(term), _) => matches!(term, Term::Cons(_) | Term::Tuple(_)),
        _ => std::mem::discriminant(earlier) == std::mem::discriminant(later),
    }
}

/// Where each clause that cannot be reached stands, and where the clause that hides it does.
pub(super) fn shadowed<'a>(clauses: &[&'a Clause<'a>], release: Release) -> Vec<(Location, Location)> {
    let hides = |earlier: &Clause, later: &Clause| {
        earlier.guards.is_empty() && earlier.patterns.iter().zip(later.patterns).all(|(a, b)| may_cover(a, b, 3))
    };
    let is_suspect = |index: usize| clauses[..index].iter().any(|earlier| hides(earlier, clauses[index]));
    if clauses.len() <= FEW_CLAUSES && !(1..clauses.len()).any(is_suspect) {
        return Vec::new();
    }
    let mut search = Search { release, steps: STEPS_PER_CLAUSE * clauses.len(), found: Vec::new() };
    let row =
        |clause: &'a Clause<'a>| Row { clause, cells: clause.patterns.iter().rev().copied().map(Cell::of).collect() };
    search.rows(&mut clauses.iter().copied().map(row).collect::<SmallVec<[Row; 4]>>(), None);
    search.found
}

struct Search {
    release: Release,
    steps: usize,
    found: Vec<(Location, Location)>,
}

impl Search {
    fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_sub(steps);
        self.steps > 0
    }

    /// `fallback` is the clause that is tried next if these rows fail, as long as they have tested nothing.
    fn rows(&mut self, mut rows: &mut [Row], fallback: Option<Location>) {
        if rows.len() + usize::from(fallback.is_some()) < 2 || !self.spend(rows.len()) {
            return;
        }
        if rows[0].cells.is_empty() {
            if let Some(first) = rows.iter().position(Row::is_unguarded) {
                let hidden = rows.get(first + 1).map(|next| next.clause.at).into_iter().chain(fallback);
                self.found.extend(hidden.map(|at| (at, rows[first].clause.at)));
            }
            return;
        }
        let run_length = |rows: &[Row]| rows.iter().take_while(|row| row.is_open() == rows[0].is_open()).count();
        while !rows.is_empty() {
            let (run, rest) = rows.split_at_mut(run_length(rows));
            if run[0].is_open() {
                run.iter_mut().for_each(|row| _ = row.cells.pop());
                let next = if rest.is_empty() { fallback } else { tried_first(&rest[..run_length(rest)]) };
                recurse(|| self.rows(run, next));
            } else if run.len() > 1 {
                recurse(|| self.constructors(run));
            }
            rows = rest;
        }
    }

    fn constructors(&mut self, rows: &mut [Row]) {
        if rows.len() > 2 {
            rows.sort_by_cached_key(|row| FxBuildHasher.hash_one(row.constructor()));
        }
        for group in rows.chunk_by_mut(|a, b| a.constructor() == b.constructor()).filter(|group| group.len() > 1) {
            match group[0].constructor() {
                Constructor::Other => {}
                Constructor::Map => self.maps(group),
                Constructor::Segments => {
                    for alike in group.chunk_by_mut(|a, b| read_alike(a.first_segment(), b.first_segment())) {
                        self.descend(alike, &[]);
                    }
                }
                Constructor::Tuple(size) => {
                    let mut columns: SmallVec<[u32; 16]> = SmallVec::new();
                    for row in group.iter() {
                        match row.cells.last() {
                            Some(Cell::Pattern(Pattern::Tuple(_, parts))) => {
                                columns.extend(parts.iter().map(|part| part.0))
                            }
                            _ => columns.extend(0..size),
                        }
                    }
                    columns.sort_unstable();
                    columns.dedup();
                    self.descend(group, &columns);
                }
                _ => self.descend(group, &[]),
            }
        }
    }

    /// Replaces the constructor that these rows share by its parts; of a tuple, by those in `columns`.
    fn descend(&mut self, rows: &mut [Row], columns: &[u32]) {
        if !self.spend(rows.len() * columns.len()) {
            return;
        }
        for row in rows.iter_mut() {
            match row.cells.pop() {
                Some(Cell::Pattern(Pattern::Binary(segments))) => row.cells.push(Cell::Segments(segments)),
                Some(Cell::Segments([first, rest @ ..])) => {
                    if first.format.kind != SegmentKind::AllBits {
                        row.cells.push(Cell::Segments(rest));
                    }
                    row.cells.push(Cell::of(first.value));
                }
                Some(Cell::Pattern(Pattern::Cons(parts))) => row.push(parts.iter().copied()),
                Some(Cell::Pattern(Pattern::Literal(Term::Cons(cell)))) => {
                    row.push([&cell.head, &cell.tail].into_iter().map(Pattern::Literal))
                }
                Some(Cell::Pattern(Pattern::Literal(Term::Tuple(tuple)))) => {
                    row.push(tuple.iter().map(Pattern::Literal))
                }
                Some(Cell::Pattern(Pattern::Tuple(_, parts))) => row.push(columns.iter().map(|column| {
                    parts.binary_search_by_key(column, |part| part.0).map_or(Pattern::Wildcard, |found| parts[found].1)
                })),
                _ => {}
            }
        }
        self.rows(rows, None);
    }

    fn maps(&mut self, mut rows: &mut [Row]) {
        if !self.spend(rows.iter().map(|row| row.keys().len().pow(2)).sum()) {
            return;
        }
        let takes_all = |row: &Row| {
            row.keys().is_empty()
                && row.is_unguarded()
                && row.cells.iter().rev().skip(1).all(|cell| matches!(cell, Cell::Any))
        };
        if let Some(first) = rows.iter().position(takes_all).filter(|_| self.release > Release::Otp27) {
            self.found.extend(rows.get(first + 1).map(|next| (next.clause.at, rows[first].clause.at)));
            rows = &mut rows[..=first];
        }
        // The keys that all rows have are looked up first.
        let mut common = rows[0].keys().to_vec();
        common.retain(|(key, _)| rows.iter().all(|row| has_key(row.keys(), *key)));
        if !common.is_empty() && rows.iter().any(|row| row.keys().len() > common.len()) {
            for row in rows.iter_mut() {
                let (first, rest) = row.keys().iter().partition(|(key, _)| has_key(&common, *key));
                row.cells.pop();
                row.cells.extend([Cell::Keys(rest), Cell::Keys(first)]);
            }
        }
        let within = |a: &Row, b: &Row| a.keys().iter().all(|(key, _)| has_key(b.keys(), *key));
        for alike in rows.chunk_by_mut(|a, b| a.keys().len() == b.keys().len() && within(a, b) && within(b, a)) {
            let mut keys: Vec<_> = alike[0].keys().iter().map(|(key, _)| *key).collect();
            keys.sort_by_key(Expr::as_literal);
            for row in alike.iter_mut() {
                let Some(Cell::Keys(pairs)) = row.cells.pop() else { continue };
                let value = |key: &Expr| {
                    pairs.iter().find(|(other, _)| same_key(*key, *other)).map_or(Pattern::Never, |pair| pair.1)
                };
                row.push(keys.iter().map(value));
            }
            self.rows(alike, None);
        }
    }
}

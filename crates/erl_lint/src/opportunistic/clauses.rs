//! Lists of clauses: those that cannot match the subject, and those that an earlier one hides.

use std::cmp::Ordering;

use diagnostic::Location;
use erl_parse::ast::{Clause, Expr, ExprKind, MapField, Segment};
use smallvec::SmallVec;
use term::{FunctionName, Release, Term, atom, recurse};

use super::heads::{Head, Outcome, Token, same_tests};
use super::problems::NoMatch;
use super::value::{Value, vague};
use super::{Advisor, Context};
use crate::support::called;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Construct {
    /// A function with its name, or a fun.
    Function(Option<FunctionName>),
    /// `case`, `if`, `=`, or the `of` part of a `try`.
    Case,
    /// A `case` on `true` or `false` as written, which usually comes from a macro.
    Flag,
    /// Clauses of which none need match: `receive`, and the `catch` and `else` parts.
    Open,
}

/// A clause that can be reached, as the pattern compiler sees it.
#[derive(Clone, Copy)]
struct Row {
    at: Location,
    /// Its tokens that are still to be tested.
    next: usize,
    end: usize,
    guarded: bool,
}

/// What is known so far about one list of clauses.
pub(super) struct Selection<'a> {
    subject: Value<'a>,
    construct: Construct,
    rows: SmallVec<[Row; 4]>,
    first_token: usize,
    /// The line of the clause that always matches.
    decided: Option<u32>,
    /// For a boolean subject, whether `false` and `true` are taken, while erlc keeps track of that.
    booleans: Option<[bool; 2]>,
    /// Whether erlc may know more about the clauses than this pass does.
    unclear: bool,
    irregular: bool,
    /// Whether any clause was written by hand, and whether any such remains.
    written: bool,
    remains: bool,
}

impl<'a> Advisor<'a> {
    /// Checks clauses, and gives the value of the whole construct. The last clause's variables stay bound.
    pub fn clauses(
        &mut self,
        clauses: &'a [Clause],
        subject: Value<'a>,
        construct: Construct,
        at: Location,
        context: Context,
    ) -> Value<'a> {
        let (mark, dead) = (self.variables.mark(), self.dead);
        let mut selection = self.begin_selection(subject, construct);
        let mut only = None;
        for clause in clauses {
            self.variables.unbind(mark);
            self.enter_clause(&mut selection, &clause.patterns, &clause.guards, clause.at);
            let certain = selection.decided.is_some() && selection.rows.len() == 1 && only.is_none();
            let value = self.body(&clause.body, Context { inspected: context.inspected && certain, ..context });
            if certain {
                only = Some((if clause.body.len() == 1 { value } else { vague(&[value]) }, self.dead));
            }
            self.dead = dead;
            if let Construct::Function(Some(_)) = construct {
                self.report_ignored();
            }
        }
        let unclear = selection.unclear;
        self.end_selection(selection, at);
        if let Construct::Function(_) = construct {
            self.variables.unbind(mark);
            return Value::Unknown;
        }
        let rest = if unclear || only.is_some() { Value::Opaque } else { Value::Unknown };
        self.variables.blur(mark, &rest);
        match only.filter(|_| construct != Construct::Open && !unclear) {
            Some((value, dead)) => {
                self.dead = dead;
                value
            }
            None => rest,
        }
    }

    /// Checks `Pattern = Value`.
    pub fn single_match(&mut self, pattern: &'a Expr, value: Value<'a>, at: Location) {
        let dead = self.dead;
        let mut selection = self.begin_selection(value, Construct::Case);
        self.enter_clause(&mut selection, std::slice::from_ref(pattern), &[], at);
        self.dead = dead;
        self.end_selection(selection, at);
    }

    fn begin_selection(&self, subject: Value<'a>, construct: Construct) -> Selection<'a> {
        Selection {
            booleans: (matches!(subject, Value::Boolean) || construct == Construct::Flag).then_some([false; 2]),
            subject,
            construct,
            rows: SmallVec::new(),
            first_token: self.tokens.len(),
            decided: None,
            unclear: false,
            irregular: false,
            written: false,
            remains: false,
        }
    }

    /// Checks a clause's head and guard, and leaves `dead` set if its body may be dropped.
    fn enter_clause(
        &mut self,
        selection: &mut Selection<'a>,
        patterns: &'a [Expr],
        guards: &'a [Vec<Expr>],
        at: Location,
    ) {
        let (first, start, dead) = (self.variables.mark(), self.tokens.len(), self.dead);
        let oldest = if matches!(selection.construct, Construct::Function(_)) { first } else { 0 };
        let mut head = Head { oldest, first, ..Head::default() };
        self.dead |= selection.decided.is_some() || !selection.subject.is_unknown();
        patterns.iter().for_each(|pattern| self.read_pattern(pattern, &mut head));
        self.dead = dead || selection.unclear;
        selection.irregular |= head.irregular;
        if head.contradictory {
            self.warn_early(Some(atom!("nowarn_nomatch")), at, NoMatch::Pattern);
        }
        selection.written |= !at.is_generated() && !head.contradictory;

        let (outcome, comparisons) = self.match_subject(selection, start, &head);
        selection.unclear |= outcome == Outcome::Unclear;
        let plain = guards.is_empty() && !head.compares;
        let dropped = if head.contradictory || self.check_boolean(selection, patterns, start, plain, at) {
            true
        } else if outcome == Outcome::Never {
            if !selection.subject.is_constant() {
                self.cannot_match(at, NoMatch::ClauseType);
            }
            true
        } else if let Some(line) = selection.decided {
            match selection.construct {
                _ if selection.subject.may_be_constant() || selection.irregular => {}
                Construct::Function(Some(function)) => self.cannot_match(at, NoMatch::ShadowedIn(function, line)),
                _ => self.cannot_match(at, NoMatch::ShadowedBy(line)),
            }
            true
        } else {
            head.hopeless
        };
        self.dead |= dropped || selection.unclear;

        let guard = match (self.guard(guards), comparisons) {
            (guard, Outcome::Always) => guard,
            (Outcome::Always, comparisons) => comparisons,
            (Outcome::Maybe, _) | (_, Outcome::Maybe) => Outcome::Maybe,
            _ => Outcome::Unclear,
        };
        if dropped {
            return;
        }
        if guard == Outcome::Never {
            self.cannot_match(at, NoMatch::Guard);
            self.dead = true;
            return;
        }
        selection.unclear |= guard == Outcome::Unclear;
        self.dead |= selection.unclear;
        selection.remains |= !at.is_generated();
        selection.rows.push(Row { at, next: start, end: self.tokens.len(), guarded: guard != Outcome::Always });
        if (outcome, guard) == (Outcome::Always, Outcome::Always) {
            selection.decided = Some(at.line());
        }
    }

    /// Whether the patterns match the subject, and whether their comparisons with bound variables hold.
    fn match_subject(&mut self, selection: &mut Selection<'a>, start: usize, head: &Head) -> (Outcome, Outcome) {
        let mut tokens = &self.tokens[start..];
        if selection.subject.is_unknown() {
            let outcome = if tokens.iter().all(Token::is_wildcard) { Outcome::Always } else { Outcome::Maybe };
            return (outcome, if head.compares { Outcome::Maybe } else { Outcome::Always });
        }
        let whole = tokens.iter().any(|token| matches!(token, Token::Whole(_)));
        let mut found = Vec::new();
        let outcome = Self::match_value(&mut tokens, &selection.subject, &mut found);
        let outcome = if head.irregular { outcome.min(Outcome::Unclear) } else { outcome };
        // erlc does not take a constant apart for binary and map patterns.
        selection.unclear |= whole && outcome != Outcome::Never && selection.subject.may_be_constant();
        (head.first..self.variables.mark()).for_each(|binding| self.variables.set(binding, Value::Opaque));
        let mut comparisons = Vec::new();
        for (binding, new, value) in found {
            if new {
                self.variables.set(binding, if whole && !value.is_unknown() { Value::Opaque } else { value });
                continue;
            }
            let bound = self.variables.value(binding);
            comparisons.push(match bound.term().zip(value.term()) {
                Some((a, b)) if a == b => Outcome::Always,
                Some(_) => Outcome::Never,
                None if bound.may_be_constant() && value.may_be_constant() => Outcome::Unclear,
                None => Outcome::Maybe,
            });
        }
        let comparisons = match comparisons[..] {
            _ if !head.compares => Outcome::Always,
            [only] if outcome == Outcome::Always => only,
            _ if comparisons.is_empty() || comparisons.contains(&Outcome::Maybe) => Outcome::Maybe,
            _ => Outcome::Unclear,
        };
        (outcome, comparisons)
    }

    /// Checks a clause for a boolean subject, and tells whether it is dropped.
    fn check_boolean(
        &mut self,
        selection: &mut Selection<'a>,
        patterns: &[Expr],
        start: usize,
        plain: bool,
        at: Location,
    ) -> bool {
        let Some(taken) = &mut selection.booleans else { return false };
        let aliased = patterns.iter().any(|pattern| matches!(pattern.kind, ExprKind::Match(..)));
        let problem = match &self.tokens[start..] {
            _ if *taken == [true; 2] => NoMatch::Shadowed,
            [first, ..] if plain && !aliased && !first.is_wildcard() => {
                let value = if let Token::Scalar(Term::Atom(atom)) = first { atom.as_bool() } else { None };
                match value.map(|value| std::mem::replace(&mut taken[usize::from(value)], true)) {
                    Some(false) => return false,
                    Some(true) => NoMatch::Shadowed,
                    None => NoMatch::ClauseType,
                }
            }
            _ => {
                selection.booleans = None;
                return false;
            }
        };
        self.cannot_match(at, problem);
        // Unless both values get a clause, erlc starts over with all clauses.
        selection.remains |= selection.construct != Construct::Flag;
        true
    }

    pub fn guard(&mut self, alternatives: &'a [Vec<Expr>]) -> Outcome {
        if alternatives.is_empty() {
            return Outcome::Always;
        }
        let (mut holds, mut doubt) = (false, None);
        for tests in alternatives {
            let mut all = true;
            for test in tests {
                match self.guard_test(test) {
                    value if value.is_constant() => all &= value.as_bool() == Some(true),
                    Value::Opaque => _ = doubt.get_or_insert(Outcome::Unclear),
                    _ => doubt = Some(Outcome::Maybe),
                }
            }
            holds |= all;
        }
        doubt.unwrap_or(if holds { Outcome::Always } else { Outcome::Never })
    }

    pub fn guard_test(&mut self, test: &'a Expr) -> Value<'a> {
        if let ExprKind::Call(callee, arguments) = &test.kind
            && callee.as_atom().is_some_and(|name| self.facts.bif(called(name, arguments)).old_type_test)
        {
            let values = self.operands(arguments, Context::INSPECTED);
            return if values[0].may_be_constant() { Value::Opaque } else { Value::Unknown };
        }
        let outer = std::mem::replace(&mut self.in_guard, true);
        let value = self.expr(test, Context::INSPECTED);
        self.in_guard = outer;
        value
    }

    fn end_selection(&mut self, mut selection: Selection<'a>, at: Location) {
        if !selection.unclear && !self.dead {
            if selection.written && !selection.remains && selection.construct != Construct::Open {
                self.cannot_match(at, NoMatch::NoClause);
            }
            if selection.rows.len() > 1 && !selection.irregular && !selection.subject.may_be_constant() {
                self.find_hidden(&mut selection.rows, None);
            }
        }
        self.dead |= (selection.rows.is_empty() || selection.unclear)
            && matches!(selection.construct, Construct::Case | Construct::Flag);
        self.tokens.truncate(selection.first_token);
    }

    /// Follows erlc's pattern compiler, which splits rows into runs that do and do not test the next position,
    /// and notices a row that is left over where another has matched. `fallback` is the row to try after these.
    fn find_hidden(&mut self, rows: &mut [Row], fallback: Option<Location>) {
        if rows.len() == 1 && fallback.is_none() {
            return;
        }
        if rows[0].next == rows[0].end {
            if let Some(index) = rows.iter().position(|row| !row.guarded) {
                let hidden = rows.get(index + 1).map(|row| row.at).into_iter().chain(fallback);
                hidden.for_each(|at| self.same_pattern(at, rows[index].at));
            }
            return;
        }
        let (mut rest, mut fallback) = (rows, fallback);
        while let Some(last) = rest.last() {
            let wildcard = self.tokens[last.next].is_wildcard();
            let start =
                rest.iter().rposition(|row| self.tokens[row.next].is_wildcard() != wildcard).map_or(0, |i| i + 1);
            let run;
            (rest, run) = rest.split_at_mut(start);
            if wildcard {
                run.iter_mut().for_each(|row| row.next += 1);
                recurse(|| self.find_hidden(run, fallback));
            } else {
                fallback = recurse(|| self.find_hidden_by_value(run));
            }
        }
    }

    /// Groups rows by what they test next. If that is the same for all, gives the first.
    fn find_hidden_by_value(&mut self, rows: &mut [Row]) -> Option<Location> {
        let first = rows[0].at;
        let is_other_binary = |token: &Token<'_>| {
            matches!(token, Token::Whole(e) if !matches!(e.kind, ExprKind::Map(..))) && text(token).is_none()
        };
        let by_text = !rows.iter().any(|row| is_other_binary(&self.tokens[row.next]));
        rows.sort_by(|a, b| {
            let (a, b) = (&self.tokens[a.next], &self.tokens[b.next]);
            compare(a, b).then_with(|| if by_text { text(a).cmp(&text(b)) } else { Ordering::Equal })
        });
        let (mut rest, mut groups) = (self.drop_after_any_map(rows), 0);
        while let Some(leader) = rest.first() {
            let same = |row: &&Row| match (&self.tokens[leader.next], &self.tokens[row.next]) {
                (Token::Whole(a), Token::Whole(b)) => same_tests(a, b),
                (a, b) => compare(a, b).is_eq(),
            };
            let group;
            (group, rest) = rest.split_at_mut(1 + rest[1..].iter().take_while(same).count());
            group.iter_mut().for_each(|row| row.next += 1);
            self.find_hidden(group, None);
            groups += 1;
        }
        (groups == 1).then_some(first)
    }

    /// Cuts off the map patterns, which are sorted last, after one that asks only for keys that all of them ask for.
    fn drop_after_any_map<'r>(&mut self, rows: &'r mut [Row]) -> &'r mut [Row] {
        const MOST_KEYS: usize = 8;
        let fewest_keys = usize::from(self.settings.release == Release::Otp27);
        let fields = |row: &Row| match self.tokens[row.next] {
            Token::Whole(Expr { kind: ExprKind::Map(_, fields), .. }) => Some(fields),
            _ => None,
        };
        let takes_any = |row: &Row| {
            fields(row).is_some_and(|fields| (fewest_keys..=MOST_KEYS).contains(&fields.len()))
                && !row.guarded
                && self.tokens[row.next + 1..row.end].iter().all(Token::is_wildcard)
        };
        let is_variable = |expr: &Expr| matches!(expr.kind, ExprKind::Var(_));
        let is_common = |field: &MapField| {
            let same = |other: &MapField| is_variable(&other.value) && same_tests(&other.key, &field.key);
            !is_variable(&field.key) && rows.iter().filter_map(fields).all(|others| others.iter().any(same))
        };
        let fewest = (0..rows.len())
            .filter(|&index| takes_any(&rows[index]))
            .min_by_key(|&index| fields(&rows[index]).map(Vec::len));
        let Some(index) =
            fewest.filter(|&index| index + 1 < rows.len() && fields(&rows[index]).into_iter().flatten().all(is_common))
        else {
            return rows;
        };
        self.same_pattern(rows[index + 1].at, rows[index].at);
        &mut rows[..=index]
    }

    fn same_pattern(&mut self, at: Location, earlier: Location) {
        let wording = if self.settings.release >= Release::Otp28 { NoMatch::SamePattern } else { NoMatch::ShadowedBy };
        self.cannot_match(at, wording(earlier.line()));
    }
}

/// The text of a pattern `<<"text">>`.
fn text<'a>(token: &Token<'a>) -> Option<&'a str> {
    let Token::Whole(Expr { kind: ExprKind::Binary(segments), .. }) = token else { return None };
    match &segments[..] {
        [Segment { value: Expr { kind: ExprKind::String(text), .. }, specifiers: None, .. }] => Some(text),
        _ => None,
    }
}

/// An order that brings equal tests together, and keeps binaries and maps in the order written.
fn compare(a: &Token<'_>, b: &Token<'_>) -> Ordering {
    let rank = |token: &Token<'_>| match token {
        Token::Any | Token::Variable(..) | Token::Cons => (0, 0),
        Token::Tuple(size) => (1, *size),
        Token::Scalar(Term::Atom(atom)) => (2, atom.index()),
        Token::Scalar(_) => (3, 0),
        Token::Whole(pattern) => (4, usize::from(matches!(pattern.kind, ExprKind::Map(..)))),
    };
    rank(a).cmp(&rank(b)).then_with(|| match (a, b) {
        (Token::Scalar(a), Token::Scalar(b)) => a.cmp(b),
        _ => Ordering::Equal,
    })
}

//! Comprehensions. Each generator becomes a function that calls itself for the next element and, when its source
//! is exhausted, goes on with the generator outside it.

use diagnostic::Location;
use erl_parse::ast::{self, ExprKind, GeneratorPattern, Qualifier, Template};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use term::{Atom, Bits, Release, Term, atom, recurse};

use super::Lowerer;
use super::pattern::{Binding, Head};
use super::scope::{Local, Meaning};
use crate::nodes::{Exprs, Nodes};
use crate::ops::{Format, Line, SegmentKind};
use crate::tree::{Callee, Case, Clause, Expr, Failure, Kind, Op, Pattern, SegmentPattern, Size, Var, unwritten};

type Patterns<'a> = SmallVec<[Pattern<'a>; 4]>;

/// What a comprehension is made into.
#[derive(Clone, Copy)]
struct Output<'e> {
    /// Where the comprehension stands.
    at: Location,
    /// The line of the innermost generator.
    line: Line,
    template: &'e Template,
}

impl Output<'_> {
    fn is_binary(&self) -> bool {
        matches!(self.template, Template::Binary(_))
    }
}

/// How to go on after an element.
#[derive(Clone)]
enum Rest {
    /// The comprehension is complete; a list ends in this variable, or else in `[]`.
    Done(Option<Local>),
    /// Call this generator with what is left of its sources.
    Next(Local, SmallVec<[Local; 2]>),
}

/// How to go on, and with what.
#[derive(Clone, Copy)]
struct Then<'r, 'a> {
    rest: &'r Rest,
    /// The binary so far, in a binary comprehension.
    built: Option<Expr<'a>>,
}

/// One source of a generator's function, in the patterns that can meet it.
struct Source<'a, 'e> {
    generator: &'e ast::Generator,
    /// Takes a wanted element.
    taken: Pattern<'a>,
    /// What is left after an element.
    tail: (Var, Local),
}

impl<'a> Lowerer<'a, '_> {
    pub(super) fn comprehension(&mut self, at: Location, comprehension: &ast::Comprehension) -> Expr<'a> {
        let line = self.line(at);
        let output = Output { at, line, template: &comprehension.template };
        let empty = output.is_binary().then(|| self.opaque(self.literal(Bits::default())));
        let result = self.scoped(|this| {
            this.qualifiers(output, &comprehension.qualifiers, Then { rest: &Rest::Done(None), built: empty })
        });
        match comprehension.template {
            Template::Map(_) => self.call_remote(line, atom!("maps"), atom!("from_list"), &[result]),
            _ => result,
        }
    }

    /// `[...] ++ Tail`, without building the list twice. As with erlc, the tail is evaluated first.
    pub(super) fn comprehension_onto(&mut self, at: Location, list: &ast::Comprehension, tail: &ast::Expr) -> Expr<'a> {
        let mark = self.scope.mark();
        let tail = self.expr(tail);
        self.scope.set_concurrent(mark, true);
        let (var, local) = self.scope.temporary();
        let output = Output { at, line: self.line(at), template: &list.template };
        let list = self.scoped(|this| {
            this.qualifiers(output, &list.qualifiers, Then { rest: &Rest::Done(Some(local)), built: None })
        });
        self.scope.set_concurrent(mark, false);
        self.sequence(&[Expr::Let(var, self.alloc(tail)), list])
    }

    fn qualifiers(&mut self, output: Output, qualifiers: &[Qualifier], then: Then<'_, 'a>) -> Expr<'a> {
        let Some((first, others)) = qualifiers.split_first() else { return self.element(output, then) };
        recurse(|| match first {
            Qualifier::Filter(filter) => self.filter(output, filter, qualifiers, then),
            Qualifier::Generator(generator) => self.generators(output, &[generator], others, then),
            Qualifier::Zip(_, zipped) => {
                let generators =
                    zipped.iter().filter_map(|q| if let Qualifier::Generator(g) = q { Some(g) } else { None });
                self.generators(output, &generators.collect::<Vec<_>>(), others, then)
            }
        })
    }

    fn proceed(&mut self, line: Line, Then { rest, built }: Then<'_, 'a>) -> Expr<'a> {
        match rest {
            Rest::Done(Some(tail)) => self.read(*tail),
            Rest::Done(None) => built.unwrap_or_else(|| self.literal(Term::Nil)),
            Rest::Next(generator, tails) => {
                let arguments: Exprs = tails.iter().map(|local| self.read(*local)).chain(built).collect();
                self.call_generator(line, *generator, &arguments)
            }
        }
    }

    fn call_generator(&mut self, line: Line, generator: Local, arguments: &[Expr<'a>]) -> Expr<'a> {
        let Meaning::Function(id) = self.scope.read(generator) else { unreachable!("a generator is a function") };
        self.apply(line, Op::Call(Callee::Local(id)), arguments)
    }

    fn element(&mut self, output: Output, Then { rest, built }: Then<'_, 'a>) -> Expr<'a> {
        let mut parts = match (output.template, built) {
            (Template::Binary(template), Some(built)) => {
                let longer = match &template.kind {
                    ExprKind::Binary(segments) => self.binary(template.at, Some(built), segments),
                    _ => {
                        let bits = self.expr(template);
                        self.concatenation(output.at, built, bits)
                    }
                };
                return self.proceed(output.line, Then { rest, built: Some(longer) });
            }
            (Template::Map(fields), _) => {
                fields.iter().enumerate().map(|(i, field)| self.pair(field, i == 0)).collect()
            }
            (Template::List(elements), _) => self.side_by_side(elements, Self::result),
            (Template::Binary(_), None) => unreachable!("a binary comprehension starts from an empty binary"),
        };
        parts.push(self.proceed(output.line, Then { rest, built: None }));
        self.list(&parts)
    }

    /// `{Key, Value}`. OTP 29 evaluates the value of the first association before its key.
    fn pair(&mut self, field: &ast::MapField, first: bool) -> Expr<'a> {
        if first && self.options.release >= Release::Otp29 {
            let parts = self.arguments([&field.value, &field.key]);
            return self.with_value(parts[0], |this, value| this.tuple(&[parts[1], value]));
        }
        let parts = self.arguments([&field.key, &field.value]);
        self.tuple(&parts)
    }

    /// A filter, which is the first of `qualifiers`.
    fn filter(&mut self, output: Output, filter: &ast::Expr, qualifiers: &[Qualifier], then: Then<'_, 'a>) -> Expr<'a> {
        if let ExprKind::Match(pattern, value) = &filter.kind
            && self.options.release >= Release::Otp29
        {
            let value = self.expr(value);
            let value = self.opaque(value);
            let binding =
                self.match_value(filter.at.generated(), pattern, value, Binding::Shadowing, Failure::Badmatch);
            let inner = self.after_generator(output, self.place(output.at), &qualifiers[1..], then);
            return self.sequence(&[binding, inner]);
        }
        let at = self.place(filter.at);
        if self.declared.is_guard_test(filter) {
            return self.guarded(output, [at; 2], qualifiers, then);
        }
        let (line, test) = (self.line(at), self.expr(filter));
        let (kept, skipped) = (self.qualifiers(output, &qualifiers[1..], then), self.proceed(line, then));
        let [yes, no] = [true, false].map(|value| Pattern::Literal(self.term(value)));
        let (subjects, clauses) =
            (self.slice(&[test]), self.slice(&[Clause { at, ..self.clause(yes, kept) }, self.clause(no, skipped)]));
        Expr::Case(self.alloc(Case {
            at,
            line,
            subjects,
            clauses,
            failure: Failure::Tagged(atom!("bad_filter")),
            exports: &[],
        }))
    }

    /// The guard tests after a generator count as the guard of its clause.
    fn after_generator(
        &mut self,
        output: Output,
        clause_at: Location,
        qualifiers: &[Qualifier],
        then: Then<'_, 'a>,
    ) -> Expr<'a> {
        match qualifiers {
            [Qualifier::Filter(test), ..] if self.declared.is_guard_test(test) => {
                self.guarded(output, [unwritten(), clause_at], qualifiers, then)
            }
            _ => self.qualifiers(output, qualifiers, then),
        }
    }

    /// Makes one guard of the tests that `qualifiers` start with. The places are those of the `if` and of its clause.
    fn guarded(
        &mut self,
        output: Output,
        [at, clause_at]: [Location; 2],
        mut qualifiers: &[Qualifier],
        then: Then<'_, 'a>,
    ) -> Expr<'a> {
        let (mut tests, mut line) = (Exprs::new(), output.line);
        while let [Qualifier::Filter(test), others @ ..] = qualifiers
            && (tests.is_empty() || self.declared.is_guard_test(test))
        {
            tests.push(self.guard_test(test));
            (qualifiers, line) = (others, self.line(test.at));
        }
        let (kept, skipped) = (self.qualifiers(output, qualifiers, then), self.proceed(line, then));
        let guards = self.slice(&[self.slice(&tests)]);
        let clauses =
            self.slice(&[Clause { at: clause_at, guards, ..Clause::new(&[], kept) }, Clause::new(&[], skipped)]);
        Expr::Case(self.alloc(Case { at, line, subjects: &[], clauses, failure: Failure::IfClause, exports: &[] }))
    }

    /// One generator, or several that advance together.
    fn generators(
        &mut self,
        output: Output,
        generators: &[&ast::Generator],
        others: &[Qualifier],
        then: Then<'_, 'a>,
    ) -> Expr<'a> {
        let sources = generators.iter().map(|generator| self.scoped(|this| this.source(generator)));
        let arguments: Exprs = sources.chain(then.built).collect();
        let kind = match (output.is_binary(), generators.len() > 1) {
            (false, false) => "lc",
            (false, true) => "zlc",
            (true, false) => "lbc",
            (true, true) => "bzip",
        };
        let kind = format!("{kind}$^{}", self.enclosing.next_written());
        let line = generators.first().map_or(output.line, |generator| self.line(generator.at));
        let id = self.new_nested(Kind::Generator, arguments.len(), line);
        self.function(id).name.name = self.enclosing.recursive_name(&kind, arguments.len());
        self.nested(id, |this| {
            let itself = this.scope.define(Atom::UNDERSCORE, Meaning::Function(id));
            this.generator_clauses(Output { line, ..output }, itself, generators, others, then.rest)
        });
        self.apply(line, Op::Call(Callee::Local(id)), &arguments)
    }

    /// What a generator's function walks: the source itself or, for a map, an iterator.
    fn source(&mut self, generator: &ast::Generator) -> Expr<'a> {
        let source = self.expr(&generator.source);
        if !matches!(generator.pattern, GeneratorPattern::Map(_)) {
            return source;
        }
        let line = self.line(generator.at);
        self.with_value(source, |this, map| {
            let iterator = this.new_var();
            let clauses = [
                this.clause(Pattern::Literal(this.term(Term::Nil)), this.fail(line, atom!("bad_generator"), map)),
                this.clause(Pattern::Bind(iterator), Expr::Var(iterator)),
            ];
            let start = this.call_remote(line, atom!("erts_internal"), atom!("mc_iterator"), &[map]);
            this.case(line, &[start], &clauses, Failure::CaseClause)
        })
    }

    fn generator_clauses(
        &mut self,
        output: Output,
        itself: Local,
        generators: &[&ast::Generator],
        others: &[Qualifier],
        rest: &Rest,
    ) -> &'a [Clause<'a>] {
        let line = output.line;
        let accumulator = output.is_binary().then(|| self.new_var());
        let built = accumulator.map(Expr::Var);
        let clause = |this: &Self, mut patterns: Patterns<'a>, body| {
            patterns.extend(accumulator.map(Pattern::Bind));
            Clause::new(this.slice(&patterns), body)
        };

        let mut head = self.open_head(Binding::Shadowing);
        let sources: SmallVec<[Source; 2]> = generators.iter().map(|g| self.source_patterns(&mut head, g)).collect();
        let next = Rest::Next(itself, sources.iter().map(|source| source.tail.1).collect());
        // erlc joins the comparisons of repeated variables to the guard, and then cannot tell that it is false.
        let guard_at = if head.same.is_empty() { self.place(output.at) } else { unwritten() };
        let body = self.after_generator(output, guard_at, others, Then { rest: &next, built });
        let taken = clause(self, sources.iter().map(|source| source.taken).collect(), body);
        // erlc says nothing of a binary generator's pattern that cannot match.
        let is_binary = generators.iter().all(|generator| matches!(generator.pattern, GeneratorPattern::Binary(_)));
        let at = if is_binary { unwritten() } else { self.place(output.at) };
        let mut clauses: SmallVec<[Clause; 6]> =
            smallvec![Clause { at, body, ..self.close_head(&head, taken.patterns) }];

        if sources.iter().any(|source| !source.generator.strict) {
            let (patterns, same) = self.skipped(&sources, &head);
            let body = self.proceed(line, Then { rest: &next, built });
            clauses.push(Clause { same, ..clause(self, patterns, body) });
        }
        let body = self.proceed(line, Then { rest, built });
        clauses.push(clause(self, sources.iter().map(|source| self.exhausted(source.generator)).collect(), body));
        if let [source] = &sources[..]
            && source.generator.strict
        {
            let (pattern, culprit) = self.any_element(source);
            clauses.push(clause(self, smallvec![pattern], self.apply(line, Op::Fail(Failure::Badmatch), &[culprit])));
        }

        let wholes = sources.iter().map(|_| self.new_var());
        let (anything, values): (Patterns, Exprs) = wholes.map(|var| (Pattern::Bind(var), Expr::Var(var))).unzip();
        for (index, source) in sources.iter().enumerate() {
            if matches!(source.generator.pattern, GeneratorPattern::Map(_)) {
                let mut patterns = anything.clone();
                patterns[index] = Pattern::Both(self.alloc([patterns[index], Pattern::Cons(&[Pattern::Wildcard; 2])]));
                let mut arguments: Exprs = values.iter().copied().chain(built).collect();
                arguments[index] = self.call_remote(line, atom!("erts_internal"), atom!("mc_refill"), &[values[index]]);
                let body = self.call_generator(line, itself, &arguments);
                clauses.push(clause(self, patterns, body));
            }
        }
        let error = match values[..] {
            [only] => self.fail(line, atom!("bad_generator"), only),
            _ => self.fail(line, atom!("bad_generators"), self.tuple(&values)),
        };
        clauses.push(clause(self, anything, error));
        self.slice(&clauses)
    }

    fn source_patterns<'e>(&mut self, head: &mut Head<'a>, generator: &'e ast::Generator) -> Source<'a, 'e> {
        let tail = self.scope.temporary();
        let rest = Pattern::Bind(tail.0);
        let taken = match &generator.pattern {
            GeneratorPattern::List(pattern) => {
                let element = self.pattern(head, pattern);
                self.cons_pattern(element, rest)
            }
            GeneratorPattern::Map(field) => {
                let parts = [(0, self.pattern(head, &field.key)), (1, self.pattern(head, &field.value)), (2, rest)];
                Pattern::Tuple(3, self.slice(&parts))
            }
            GeneratorPattern::Binary(pattern) => match self.pattern(head, pattern) {
                Pattern::Binary(segments) => self.binary_with_rest(segments.iter().copied(), rest),
                _ => Pattern::Never,
            },
        };
        Source { generator, taken, tail }
    }

    fn binary_with_rest(&self, segments: impl Iterator<Item = SegmentPattern<'a>>, rest: Pattern<'a>) -> Pattern<'a> {
        let rest = SegmentPattern { at: unwritten(), format: Format::BITSTRING, size: Size::Implied, value: rest };
        Pattern::Binary(self.slice(&segments.chain([rest]).collect::<SmallVec<[_; 4]>>()))
    }

    fn exhausted(&self, generator: &ast::Generator) -> Pattern<'a> {
        match generator.pattern {
            GeneratorPattern::List(_) => Pattern::Literal(self.term(Term::Nil)),
            GeneratorPattern::Map(_) => Pattern::Literal(self.term(atom!("none"))),
            GeneratorPattern::Binary(_) if generator.strict => Pattern::Binary(&[]),
            GeneratorPattern::Binary(_) => self.binary_with_rest(std::iter::empty(), Pattern::Wildcard),
        }
    }

    /// A pattern for an element of any shape, and the value that a strict generator reports for it.
    fn any_element(&mut self, source: &Source<'a, '_>) -> (Pattern<'a>, Expr<'a>) {
        let (first, second) = (self.new_var(), self.new_var());
        match source.generator.pattern {
            GeneratorPattern::List(_) => (self.cons_pattern(Pattern::Bind(first), Pattern::Wildcard), Expr::Var(first)),
            GeneratorPattern::Binary(_) => {
                (self.binary_with_rest(std::iter::empty(), Pattern::Bind(first)), Expr::Var(first))
            }
            GeneratorPattern::Map(_) => (
                Pattern::Tuple(3, self.slice(&[(0, Pattern::Bind(first)), (1, Pattern::Bind(second))])),
                self.tuple(&[Expr::Var(first), Expr::Var(second)]),
            ),
        }
    }

    /// The patterns and equalities under which elements are passed over. Whatever the strict generators of a zip
    /// demand must still hold, also of the variables that they share with relaxed ones.
    fn skipped(&self, sources: &[Source<'a, '_>], head: &Head<'a>) -> (Patterns<'a>, &'a [(Var, Var)]) {
        let mut kept = FxHashSet::default();
        for source in sources.iter().filter(|source| source.generator.strict) {
            source.taken.variables(&mut |var| _ = kept.insert(var));
        }
        // Each repeat of a variable is paired with the one before, so two sweeps reach them all.
        for &(later, earlier) in head.same.iter().rev().chain(&head.same) {
            if kept.contains(&later) || kept.contains(&earlier) {
                kept.extend([later, earlier]);
            }
        }
        let same: SmallVec<[_; 2]> = head.same.iter().copied().filter(|(later, _)| kept.contains(later)).collect();
        let patterns = sources.iter().map(|source| match source.taken {
            taken if source.generator.strict => taken,
            Pattern::Cons([element, rest]) => self.cons_pattern(self.pruned(*element, &kept), *rest),
            Pattern::Tuple(size, [key, value, rest]) => Pattern::Tuple(
                size,
                self.slice(&[(0, self.pruned(key.1, &kept)), (1, self.pruned(value.1, &kept)), *rest]),
            ),
            Pattern::Binary(segments) => {
                Pattern::Binary(self.arena.nodes.alloc_slice_fill_iter(segments.iter().copied().map(any_value)))
            }
            other => other,
        });
        (patterns.collect(), self.slice(&same))
    }

    /// The parts of `pattern` that lead to the `kept` variables.
    fn pruned(&self, pattern: Pattern<'a>, kept: &FxHashSet<Var>) -> Pattern<'a> {
        if kept.is_empty() {
            return Pattern::Wildcard;
        }
        let mut inside = FxHashSet::default();
        pattern.variables(&mut |var| _ = inside.insert(var));
        let part = |part: Pattern<'a>| match part {
            Pattern::Literal(_) => part,
            _ => recurse(|| self.pruned(part, kept)),
        };
        let nodes = &self.arena.nodes;
        match pattern {
            _ if inside.is_disjoint(kept) => Pattern::Wildcard,
            Pattern::Cons(parts) => Pattern::Cons(self.alloc(parts.map(part))),
            Pattern::Both(sides) => Pattern::Both(self.alloc(sides.map(|side| recurse(|| self.pruned(side, kept))))),
            Pattern::Tuple(size, parts) => {
                Pattern::Tuple(size, nodes.alloc_slice_fill_iter(parts.iter().map(|&(i, p)| (i, part(p)))))
            }
            Pattern::Map(pairs) => {
                let pairs = pairs.iter().map(|&(key, value)| (key, part(value)));
                Pattern::Map(
                    self.slice(&pairs.filter(|(_, value)| !matches!(value, Pattern::Wildcard)).collect::<Vec<_>>()),
                )
            }
            _ => pattern,
        }
    }
}

/// A segment of the same size that matches whatever is there, even a float that is not a number.
fn any_value(mut segment: SegmentPattern) -> SegmentPattern {
    if segment.format.kind == SegmentKind::Float {
        segment.format.kind = SegmentKind::Integer;
    }
    if !matches!(segment.value, Pattern::Bind(_)) {
        segment.value = Pattern::Wildcard;
    }
    segment
}

//! Comprehensions. Each generator, or zip of generators, is a local function that calls itself.
//!
//! What the qualifiers come to is built on a `rest`: the code that makes the rest of the list, or the binary so far.

use erl_parse::ast::{Comprehension, Expr, ExprKind, Generator, GeneratorPattern, Qualifier, Template};
use term::{Atom, Release, Term, atom, recurse};

use crate::Translator;
use crate::binary::{bits, concatenation};
use crate::block::Clause;
use crate::node::{GENERATED, Mark, NOWHERE, Node, Notes, is_atomic};
use crate::pattern::{Head, Variables};

/// The whole comprehension.
#[derive(Clone, Copy)]
struct Whole<'e> {
    notes: Notes,
    template: &'e Template,
}

/// The function for some generators that advance together.
struct Loop<'e> {
    whole: Whole<'e>,
    notes: Notes,
    generators: &'e [&'e Generator],
    label: Node,
    /// What is left of each source after a step.
    tails: Vec<Node>,
    /// The binary so far, which is one more argument.
    built: Option<Node>,
}

impl Loop<'_> {
    fn call(&self, built: Option<Node>) -> Node {
        self.notes.apply(self.label.clone(), self.tails.iter().cloned().chain(built))
    }

    fn again(&self) -> Node {
        self.call(self.built.clone())
    }

    fn arguments(&self, patterns: impl IntoIterator<Item = Node>) -> Vec<Node> {
        patterns.into_iter().chain(self.built.clone()).collect()
    }
}

impl Translator<'_> {
    /// `[... || ...] ++ Tail`, if that is what these are.
    pub(crate) fn prepended(&mut self, list: &Expr, tail: &Expr) -> Option<Node> {
        let ExprKind::Comprehension(parts) = &list.kind else { return None };
        matches!(parts.template, Template::List(_)).then(|| {
            let tail = self.simple(tail);
            let tail = if is_atomic(&tail) { tail } else { self.named(tail) };
            self.comprehension(self.at(list.at), parts, tail)
        })
    }

    pub(crate) fn comprehension(&mut self, notes: Notes, parts: &Comprehension, tail: Node) -> Node {
        let (Comprehension { template, qualifiers }, mark) = (parts, self.scope.mark());
        let rest = match template {
            Template::Binary(_) => self.named(notes.primop(atom!("bs_init_writable"), [NOWHERE.literal(256)])),
            _ => tail,
        };
        let node = self.qualifiers(Whole { notes, template }, qualifiers, rest);
        self.scope.close(mark);
        match template {
            Template::Map(_) => {
                notes.call(notes.literal(atom!("maps")), notes.literal(atom!("from_list")), [self.named(node)])
            }
            _ => node,
        }
    }

    fn qualifiers(&mut self, whole: Whole, qualifiers: &[Qualifier], rest: Node) -> Node {
        let Some((first, others)) = qualifiers.split_first() else { return self.template(whole, rest) };
        recurse(|| match first {
            Qualifier::Generator(generator) => self.generator(whole, generator, others, rest),
            Qualifier::Zip(at, zipped) => {
                let generators =
                    zipped.iter().filter_map(|it| if let Qualifier::Generator(it) = it { Some(it) } else { None });
                self.generators(whole, self.at(*at), &generators.collect::<Vec<_>>(), Vec::new(), others, rest)
            }
            Qualifier::Filter(test)
                if self.options.release >= Release::Otp29
                    && let Some(one) = as_assignment(test) =>
            {
                self.generator(whole, &one, others, rest)
            }
            Qualifier::Filter(test) => self.filter(whole, test, qualifiers, rest),
        })
    }

    /// The guard tests that these qualifiers start with, and the others.
    fn split_guard<'e>(&self, qualifiers: &'e [Qualifier]) -> (Vec<Vec<&'e Expr>>, &'e [Qualifier]) {
        let as_test = |qualifier: &'e Qualifier| match qualifier {
            Qualifier::Filter(test) if self.declared.is_guard_test(test) => Some(test),
            _ => None,
        };
        let tests: Vec<_> = qualifiers.iter().map_while(as_test).collect();
        let others = &qualifiers[tests.len()..];
        (if tests.is_empty() { Vec::new() } else { vec![tests] }, others)
    }

    /// `qualifiers` start with `test`.
    fn filter(&mut self, whole: Whole, test: &Expr, qualifiers: &[Qualifier], rest: Node) -> Node {
        let (notes, (guard, others)) = (self.at(test.at), self.split_guard(qualifiers));
        let is_guard = !guard.is_empty();
        let subjects = Vec::from_iter((!is_guard).then(|| {
            let value = self.expr(test);
            self.subject(value)
        }));
        let on = |value: bool| subjects.iter().map(|_| NOWHERE.literal(value)).collect();
        let head = self.head(notes, on(true), Variables::compared(), &guard);
        let others = if is_guard { others } else { &qualifiers[1..] };
        let body = self.enclosed(|this| this.qualifiers(whole, others, rest.clone()));
        let mut clauses = vec![(head, body), (Head::new(notes.generated(), on(false)), rest)];
        clauses.extend((!is_guard).then(|| self.mismatch(notes, atom!("bad_filter"), 1)));
        self.case(notes.with(Mark::Comprehension), subjects, clauses)
    }

    fn template(&mut self, Whole { notes, template }: Whole, rest: Node) -> Node {
        let elements = match template {
            Template::List(elements) => self.operands(elements),
            Template::Map(fields) => self
                .side_by_side(fields, |this, field| this.at(field.at).tuple(this.operands([&field.key, &field.value]))),
            Template::Binary(Expr { at, kind: ExprKind::Binary(segments) }) => {
                return self.append(self.at(*at).generated(), Some(rest), segments);
            }
            Template::Binary(part) => {
                let part = self.simple(part);
                return concatenation(notes, rest, part);
            }
        };
        elements.into_iter().rfold(self.operand(rest), |tail, head| notes.generated().cons(head, tail))
    }

    fn generator(&mut self, whole: Whole, generator: &Generator, others: &[Qualifier], rest: Node) -> Node {
        let (guard, others) = self.split_guard(others);
        self.generators(whole, self.at(generator.at), &[generator], guard, others, rest)
    }

    fn generators(
        &mut self,
        whole: Whole,
        notes: Notes,
        generators: &[&Generator],
        guard: Vec<Vec<&Expr>>,
        others: &[Qualifier],
        rest: Node,
    ) -> Node {
        let built = matches!(whole.template, Template::Binary(_)).then(|| self.temporary(whole.notes));
        let arity = generators.len() + usize::from(built.is_some());
        let (label, tails) = (self.label("lc", arity), self.temporaries(generators.len()));
        let (outside, initial) = if built.is_some() { (whole.notes, Some(rest.clone())) } else { (notes, None) };
        let start = self.enclosed(|this| {
            let sources = this.side_by_side(generators, |this, generator| this.source(generator));
            outside.apply(label.clone(), sources.into_iter().chain(initial))
        });

        let each = Loop { whole, notes, generators, label, tails, built };
        self.scope.depth += 1;
        let mut clauses = vec![self.step(&each, whole.notes, &guard, |this| match &each.built {
            Some(built) => {
                let longer = this.qualifiers(whole, others, built.clone());
                each.call(Some(this.named(longer)))
            }
            None => this.qualifiers(whole, others, each.again()),
        })];
        if generators.iter().any(|generator| !generator.strict) {
            clauses.push(self.skip(&each));
        } else if !guard.is_empty() {
            clauses.push(self.step(&each, whole.notes.generated(), &[], |_| each.again()));
        }
        self.scope.depth -= 1;
        clauses.extend(self.ends(&each, rest));

        let parameters = self.temporaries(arity);
        let fun = notes.fun(parameters.clone(), self.case(notes, parameters, clauses));
        outside.with(Mark::Comprehension).letrec([Term::tuple([each.label, fun])], start)
    }

    fn source(&mut self, generator: &Generator) -> Node {
        let (notes, source) = (self.at(generator.at), self.simple(&generator.source));
        let GeneratorPattern::Map(_) = generator.pattern else { return source };
        let iterator = self.temporary(NOWHERE);
        let no_map = (
            Head::new(GENERATED, vec![NOWHERE.literal(Term::Nil)]),
            notes.error(atom!("bad_generator"), source.clone()),
        );
        let clauses = vec![no_map, (Head::new(notes, vec![iterator.clone()]), iterator)];
        let checked = self.case(NOWHERE, vec![internal(notes, atom!("mc_iterator"), source)], clauses);
        self.named(checked)
    }

    /// The pattern of a source whose next element matches.
    fn next(&mut self, each: &Loop, index: usize, variables: &mut Variables) -> Node {
        let tail = each.tails[index].clone();
        match &each.generators[index].pattern {
            GeneratorPattern::List(element) => each.whole.notes.cons(self.pattern(element, variables), tail),
            GeneratorPattern::Map(pair) => {
                NOWHERE.tuple(self.patterns([&pair.key, &pair.value], variables).into_iter().chain([tail]))
            }
            GeneratorPattern::Binary(Expr { at, kind: ExprKind::Binary(segments) }) => {
                self.binary_pattern(self.at(*at), segments, Some(tail), variables)
            }
            GeneratorPattern::Binary(other) => self.inexpressible(other.at),
        }
    }

    /// The clause for elements that all match.
    fn step(
        &mut self,
        each: &Loop,
        notes: Notes,
        guard: &[Vec<&Expr>],
        body: impl FnOnce(&mut Self) -> Node,
    ) -> Clause {
        let (outer, mut variables) = (self.begin(), Variables::shadowing());
        let patterns = each.arguments((0..each.tails.len()).map(|index| self.next(each, index, &mut variables)));
        let head = self.head(notes, patterns, variables, guard);
        let value = body(self).into();
        let block = self.end(outer, value);
        (head, self.close(block, &[]))
    }

    /// The clause for elements that are passed over. Those of strict generators must match even so, and the others
    /// must agree with them.
    fn skip(&mut self, each: &Loop) -> Clause {
        let (outer, mut variables, mut patterns) = (self.begin(), Variables::shadowing(), each.tails.clone());
        for strict in [true, false] {
            variables.wanted = (!strict).then(|| variables.names());
            for (index, _) in each.generators.iter().enumerate().filter(|(_, generator)| generator.strict == strict) {
                patterns[index] = self.next(each, index, &mut variables);
            }
        }
        let head = self.head(each.whole.notes.generated(), each.arguments(patterns), variables, &[]);
        self.end(outer, each.again().into());
        (head, each.again())
    }

    /// The clauses for sources that have run out, that must be refilled, or that are wrong.
    fn ends(&mut self, each: &Loop, rest: Node) -> Vec<Clause> {
        let notes = each.whole.notes;
        let clause = |notes, patterns: Vec<Node>, body| (Head::new(notes, each.arguments(patterns)), body);
        let end = |(generator, tail): (&&Generator, &Node)| match generator.pattern {
            GeneratorPattern::List(_) => notes.literal(Term::Nil),
            GeneratorPattern::Map(_) => notes.literal(atom!("none")),
            GeneratorPattern::Binary(_) => notes.binary((!generator.strict).then(|| bits(NOWHERE, tail.clone()))),
        };
        let ends = each.generators.iter().zip(&each.tails).map(end).collect();
        let mut clauses = vec![clause(notes, ends, each.built.clone().unwrap_or(rest))];

        let [first, second] = [(); 2].map(|()| self.temporary(NOWHERE));
        if let ([Generator { strict: true, pattern, .. }], [tail]) = (each.generators, &each.tails[..]) {
            let pair = [first.clone(), second.clone()];
            let (pattern, element) = match pattern {
                GeneratorPattern::List(_) => (notes.cons(first.clone(), tail.clone()), first.clone()),
                GeneratorPattern::Map(_) => (NOWHERE.tuple([&pair[..], &each.tails].concat()), NOWHERE.tuple(pair)),
                GeneratorPattern::Binary(_) => (notes.binary([bits(NOWHERE, first.clone())]), first.clone()),
            };
            clauses.push(clause(notes.generated(), vec![pattern], each.notes.error(atom!("badmatch"), element)));
        }
        for (index, generator) in each.generators.iter().enumerate() {
            if let GeneratorPattern::Map(_) = generator.pattern {
                let (own, mut patterns) = (self.at(generator.at), each.tails.clone());
                patterns[index] = own.cons(first.clone(), second.clone());
                let refill = internal(own, atom!("mc_refill"), patterns[index].clone());
                clauses.push(clause(notes, patterns, NOWHERE.bind([each.tails[index].clone()], refill, each.again())));
            }
        }
        let first = each.generators.first().map_or(NOWHERE, |generator| self.at(generator.source.at));
        let failure = match &each.tails[..] {
            [source] => first.error(atom!("bad_generator"), source.clone()),
            sources => first.error(atom!("bad_generators"), NOWHERE.tuple(sources.to_vec())),
        };
        clauses.push(clause(GENERATED, each.tails.clone(), failure));
        clauses
    }
}

fn internal(notes: Notes, function: Atom, argument: Node) -> Node {
    notes.call(NOWHERE.literal(atom!("erts_internal")), NOWHERE.literal(function), [argument])
}

/// `Pattern = Value` as `Pattern <:- [Value]`.
fn as_assignment(test: &Expr) -> Option<Generator> {
    let ExprKind::Match(pattern, value) = &test.kind else { return None };
    let node = |kind| Expr::new(test.at, kind);
    let (mut pattern, mut value) = ((**pattern).clone(), value);
    while let ExprKind::Match(next, rest) = &value.kind {
        (pattern, value) = (node(ExprKind::Match(pattern.into(), next.clone())), rest);
    }
    let source = node(ExprKind::Cons(value.clone(), node(ExprKind::Nil).into()));
    Some(Generator { at: test.at, strict: true, pattern: GeneratorPattern::List(pattern), source })
}

//! Sequences of steps, and their nesting into `let`, `do` and `case`.
//!
//! A block stays open, and is no node yet, for as long as code after it may still read what it binds.

use std::mem;

use term::{Atom, Term, atom, recurse};

use crate::Translator;
use crate::node::{GENERATED, Mark, NOWHERE, Node, Notes, annotated_like, as_variable, is_atomic, is_operand, parts};
use crate::pattern::Head;
use crate::scope::Binding;

pub(crate) enum Step {
    Do(Value),
    Bind(Node, Value),
    /// The rest of the block runs if the subject matches the head, and otherwise the clause does.
    Match(Node, Box<(Head, Clause)>),
}

pub(crate) enum Value {
    Node(Node),
    /// It makes these bindings in all its branches.
    Open(Box<Choice>, Vec<Binding>),
}

impl From<Node> for Value {
    fn from(node: Node) -> Self {
        Value::Node(node)
    }
}

pub(crate) struct Block {
    pub steps: Vec<Step>,
    pub value: Value,
    pub bound: Vec<Binding>,
}

/// What a new block has set aside.
pub(crate) struct Outer {
    steps: Vec<Step>,
    pub mark: Binding,
}

pub(crate) type Branch = (Head, Block);
pub(crate) type Clause = (Head, Node);

pub(crate) struct Choice {
    pub notes: Notes,
    pub branches: Vec<Branch>,
    pub kind: ChoiceKind,
}

pub(crate) enum ChoiceKind {
    /// The subjects, and a last clause that raises an exception.
    Case(Vec<Node>, Clause),
    /// How long to wait, and what to do then.
    Receive(Option<(Node, Block)>),
}

impl Translator<'_> {
    pub(crate) fn begin(&mut self) -> Outer {
        Outer { steps: mem::take(&mut self.steps), mark: self.scope.mark() }
    }

    pub(crate) fn end(&mut self, outer: Outer, value: Value) -> Block {
        let bound = self.scope.since(outer.mark);
        self.scope.close(outer.mark);
        Block { steps: mem::replace(&mut self.steps, outer.steps), value, bound }
    }

    /// A block whose variables are its own.
    pub(crate) fn enclosed<V: Into<Value>>(&mut self, fill: impl FnOnce(&mut Self) -> V) -> Node {
        let outer = self.begin();
        let value = fill(self).into();
        let block = self.end(outer, value);
        self.close(block, &[])
    }

    /// A variable with this value.
    pub(crate) fn named(&mut self, value: impl Into<Value>) -> Node {
        let value = value.into();
        let variable = match &value {
            Value::Node(node) if as_variable(node).is_some() => return node.clone(),
            Value::Node(node) => annotated_like(self.temporary(NOWHERE), node),
            Value::Open(choice, _) => self.temporary(choice.notes),
        };
        self.steps.push(Step::Bind(variable.clone(), value));
        variable
    }

    /// A new variable, at the place where dialyzer is to report it.
    pub(crate) fn named_at(&mut self, notes: Notes, value: Value) -> Node {
        let variable = self.temporary(notes);
        self.steps.push(Step::Bind(variable.clone(), value));
        variable
    }

    pub(crate) fn operand(&mut self, value: impl Into<Value>) -> Node {
        match value.into() {
            Value::Node(node) if is_operand(&node) => node,
            value => self.named(value),
        }
    }

    /// What a `case` may look at. Dialyzer learns about the arguments of a call that stands there.
    pub(crate) fn subject(&mut self, value: Value) -> Node {
        match value {
            Value::Node(node) if matches!(parts(&node).0, "c_apply" | "c_call" | "c_fun" | "c_binary" | "c_map") => {
                node
            }
            value => self.operand(value),
        }
    }

    /// Binds what all the branches bind.
    pub(crate) fn choose(&mut self, notes: Notes, branches: Vec<Branch>, kind: ChoiceKind) -> Value {
        let mut bound: Vec<_> = branches.iter().map(|(_, block)| &block.bound[..]).collect();
        if let ChoiceKind::Receive(Some((_, block))) = &kind {
            bound.push(&block.bound);
        }
        let joined = self.scope.join(&bound);
        let choice = Choice { notes, branches, kind };
        if joined.is_empty() { self.close_choice(choice, &[]).into() } else { Value::Open(choice.into(), joined) }
    }

    /// The variables of those bindings that are read.
    pub(crate) fn exports(&self, bindings: &[Binding]) -> Vec<Node> {
        self.scope.read_among(bindings).map(|name| NOWHERE.variable(name)).collect()
    }

    /// A node that returns the block's value, and then `exports`.
    pub(crate) fn close(&mut self, Block { mut steps, value, .. }: Block, exports: &[Node]) -> Node {
        let last = match value {
            Value::Open(choice, joined) if self.scope.read_among(&joined).next().is_some() => {
                let result = self.temporary(NOWHERE);
                steps.push(Step::Bind(result.clone(), Value::Open(choice, joined)));
                result
            }
            value => self.close_value(value).0,
        };
        steps.into_iter().rfold(NOWHERE.values([&[last], exports].concat()), |rest, step| match step {
            Step::Do(value) => match self.close_value(value) {
                (node, own) if own.is_empty() => NOWHERE.sequence(node, rest),
                (node, own) => NOWHERE.bind([self.temporary(NOWHERE)].into_iter().chain(own), node, rest),
            },
            Step::Bind(variable, value) => {
                let (node, own) = self.close_value(value);
                NOWHERE.bind([variable].into_iter().chain(own), node, rest)
            }
            Step::Match(subject, clauses) => {
                let (head, otherwise) = *clauses;
                let (notes, otherwise) = (head.notes, self.padded(otherwise, exports));
                self.case(notes, vec![subject], vec![(head, rest), otherwise])
            }
        })
    }

    /// A node, and the variables that it returns after its value.
    fn close_value(&mut self, value: Value) -> (Node, Vec<Node>) {
        match value {
            Value::Node(node) => (node, Vec::new()),
            Value::Open(choice, joined) => {
                let exports = self.exports(&joined);
                (recurse(|| self.close_choice(*choice, &exports)), exports)
            }
        }
    }

    fn close_choice(&mut self, Choice { notes, branches, kind }: Choice, exports: &[Node]) -> Node {
        let mut clauses: Vec<_> = branches.into_iter().map(|(head, body)| (head, self.close(body, exports))).collect();
        match kind {
            ChoiceKind::Case(subjects, otherwise) => {
                clauses.push(self.padded(otherwise, exports));
                self.case(notes, subjects, clauses)
            }
            ChoiceKind::Receive(timeout) => {
                let timeout = timeout.map(|(time, body)| (time, self.close(body, exports)));
                self.receive_loop(notes, clauses, timeout, exports.len())
            }
        }
    }

    /// A clause that does not return must still seem to return as many values as the others.
    fn padded(&mut self, (head, body): Clause, exports: &[Node]) -> Clause {
        if exports.is_empty() {
            return (head, body);
        }
        let result = self.temporary(NOWHERE);
        let values = [result.clone()].into_iter().chain(exports.iter().map(|_| NOWHERE.literal(Term::Nil)));
        (head, NOWHERE.bind([result], body, NOWHERE.several(values)))
    }

    /// The clause that raises `{tag, Subject...}` for any subjects.
    pub(crate) fn mismatch(&mut self, notes: Notes, tag: Atom, arity: usize) -> Clause {
        let subjects = self.temporaries(arity);
        let body = match tag.as_str() {
            "if_clause" => notes.primop(atom!("match_fail"), [NOWHERE.literal(tag)]),
            _ => notes.mismatch(tag, &subjects),
        };
        (Head::new(GENERATED, subjects), body)
    }

    /// A clause whose match takes several steps ends its `case`. If one fails, it jumps to a `case` of the later clauses.
    pub(crate) fn case(&mut self, notes: Notes, mut subjects: Vec<Node>, clauses: Vec<Clause>) -> Node {
        let mut shared = Vec::new();
        if clauses.iter().any(|(head, _)| !head.later.is_empty()) {
            for subject in subjects.iter_mut().filter(|subject| !is_atomic(subject)) {
                let variable = self.temporary(NOWHERE);
                shared.push((variable.clone(), mem::replace(subject, variable)));
            }
        }
        let assemble = |reversed: Vec<Node>, continuation: Option<Term>| {
            let case = notes.case(notes.values(subjects.clone()), reversed.into_iter().rev());
            continuation.into_iter().fold(case, |case, rest| NOWHERE.with(Mark::Goto).letrec([rest], case))
        };
        let (mut reversed, mut continuation) = (Vec::new(), None);
        for (Head { notes: own, patterns, later, mut guard }, mut body) in clauses.into_iter().rev() {
            if !later.is_empty() {
                let label = self.label("next", 0);
                let rest = GENERATED.fun([], assemble(mem::take(&mut reversed), continuation.take()));
                continuation = Some(Term::tuple([label.clone(), rest]));
                let mut jump = |arity| {
                    let jump = own.generated().apply(label.clone(), []);
                    own.generated().with(Mark::Ignored).clause(self.temporaries(arity), NOWHERE.literal(true), jump)
                };
                for step in later {
                    let matched = own.clause([step.pattern], mem::replace(&mut guard, NOWHERE.literal(true)), body);
                    let case = notes.case(step.subject, [matched, jump(1)]);
                    body = step.first.into_iter().fold(case, |case, (names, value)| NOWHERE.bind(names, value, case));
                }
                reversed.push(jump(subjects.len()));
            }
            reversed.push(own.clause(patterns, guard, body));
        }
        let case = assemble(reversed, continuation);
        shared.into_iter().rfold(case, |case, (variable, value)| NOWHERE.bind([variable], value, case))
    }
}

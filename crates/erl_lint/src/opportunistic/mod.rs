//! The warnings that erlc gives while it optimises.
//!
//! erlc finds them as a side effect of folding constants and compiling patterns. This pass predicts them from
//! the syntax tree: it follows what is known of each value, and stays silent in code that erlc would have
//! thrown away, or wherever it cannot tell what erlc knows.
//!
//! Needs: a module without errors.
//! Promises: no warning that erlc does not give.
//! Cost: one visit per node; only values of a bounded size are followed.

mod binaries;
mod clauses;
mod expressions;
mod heads;
mod problems;
mod value;
mod variables;

use std::sync::Arc;

use diagnostic::{Location, Problem};
use erl_parse::ast::{Attribute, Form, RecordDefinition};
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, FunctionName, atom};

use self::clauses::Construct;
use self::heads::Token;
use self::problems::{Failure, Ignored, NoMatch};
use self::value::Value;
use self::variables::Variables;
use crate::facts::Facts;
use crate::options::{Options, Settings};
use crate::report::{Place, Report, Topic};

/// What becomes of an expression's value.
#[derive(Clone, Copy, Default)]
struct Context {
    /// Whether the caller wants to know it.
    inspected: bool,
    discarded: Option<Discard>,
}

impl Context {
    const USED: Context = Context { inspected: false, discarded: None };
    const INSPECTED: Context = Context { inspected: true, discarded: None };
    const STATEMENT: Context = Context { inspected: false, discarded: Some(Discard::AT_ONCE) };
}

/// How a value is thrown away.
#[derive(Clone, Copy)]
struct Discard {
    /// Whether erlc notices only after it has folded the expression.
    late: bool,
    /// Whether the value is part of a term that has been reported.
    inner: bool,
    /// The entry of `assumptions` that must hold.
    assuming: Option<usize>,
}

impl Discard {
    const AT_ONCE: Discard = Discard { late: false, inner: false, assuming: None };
}

/// That some variables are never read again, which is known only at the end of the function's clause.
struct Assumption {
    within: Option<usize>,
    variables: Vec<Atom>,
    since: u32,
}

struct Advisor<'a> {
    settings: Settings<'a>,
    facts: &'static Facts,
    report: Report,
    file: &'a Arc<str>,
    /// The module that a name without one refers to, where that is not `erlang` for a BIF: `None` for this one.
    homes: FxHashMap<FunctionName, Option<Atom>>,
    tuple_records: FxHashMap<Atom, &'a RecordDefinition>,

    variables: Variables<'a>,
    /// The patterns of the clause lists being checked.
    tokens: Vec<Token<'a>>,
    ignored: Vec<(Location, Ignored, Option<usize>)>,
    assumptions: Vec<Assumption>,
    /// Whether erlc may drop this code before it looks at it.
    dead: bool,
    /// Whether the code stands right of `_ =`, which silences warnings about its values.
    unwanted: bool,
    in_guard: bool,
    /// Counts the calls that may fail.
    calls: u32,
    /// What erlc's folding has reported, since it says nothing twice.
    folded: FxHashSet<(Arc<str>, (u32, u32), String)>,
}

pub(crate) fn check(forms: &[Form], options: &Options) -> Vec<Problem> {
    let mut advisor = Advisor {
        settings: Settings::new(forms, options),
        facts: Facts::of(options.release),
        report: Report::default(),
        file: &options.file,
        homes: FxHashMap::default(),
        tuple_records: FxHashMap::default(),
        variables: Variables::default(),
        tokens: Vec::new(),
        ignored: Vec::new(),
        assumptions: Vec::new(),
        dead: false,
        unwanted: false,
        calls: 0,
        in_guard: false,
        folded: FxHashSet::default(),
    };
    forms.iter().for_each(|form| advisor.declare(form));
    let folds = !["no_copt", "no_fold"].iter().any(|&option| advisor.settings.has(Atom::new(option)));
    for form in forms {
        match form {
            Form::Attribute(_, Attribute::File(file, _)) => advisor.file = file,
            Form::Function(function) => {
                advisor.dead = !folds;
                let construct = Construct::Function(Some(function.name));
                advisor.clauses(&function.clauses, Value::Unknown, construct, function.at, Context::USED);
            }
            _ => {}
        }
    }
    advisor.report.into_problems()
}

impl<'a> Advisor<'a> {
    fn declare(&mut self, form: &'a Form) {
        match form {
            Form::Function(function) if self.facts.bif(function.name).auto_imported => {
                self.homes.insert(function.name, None);
            }
            Form::Attribute(_, Attribute::Import(module, functions)) => {
                self.homes.extend(functions.iter().map(|&function| (function, Some(*module))));
            }
            Form::Attribute(_, Attribute::Record(record)) if !record.native => {
                self.tuple_records.insert(record.name, record);
            }
            _ => {}
        }
    }

    /// Reports what erlc sees before it optimises, and so also in dead code.
    fn warn_early(&mut self, switch: Option<Atom>, at: Location, problem: impl Topic) -> bool {
        let silenced =
            switch.is_some_and(|switch| self.settings.has(switch) || self.settings.has(atom!("nowarn_opportunistic")));
        let reported = !silenced && !at.is_generated();
        if reported {
            self.report.warning(Place { file: self.file, at }, problem);
        }
        reported
    }

    fn warn(&mut self, switch: Atom, at: Location, problem: impl Topic) {
        if !self.dead
            && self.warn_early(Some(switch), at, problem)
            && let Some(entry) = self.report.entries.last()
            && !self.folded.insert((self.file.clone(), at.position(), entry.problem.message.clone()))
        {
            self.report.entries.pop();
        }
    }

    fn cannot_match(&mut self, at: Location, problem: NoMatch) {
        self.warn(atom!("nowarn_nomatch"), at, problem);
    }

    fn will_fail(&mut self, at: Location, problem: Failure) {
        self.warn(atom!("nowarn_failed"), at, problem);
    }

    fn is_ignored(&mut self, at: Location, problem: Ignored, discard: Discard) {
        if !self.dead && !self.unwanted {
            self.ignored.push((at, problem, discard.assuming));
        }
    }

    /// Runs `walk` with a discard that holds only if the variables that `walk` names are never read again.
    /// If it names none at all (`None`), the discard does not hold.
    fn assuming<R>(
        &mut self,
        discard: Discard,
        walk: impl FnOnce(&mut Self, Discard) -> R,
        variables: impl FnOnce(&Self, &R) -> Option<Vec<Atom>>,
    ) -> R {
        let (index, pending) = (self.assumptions.len(), self.ignored.len());
        self.assumptions.push(Assumption { within: discard.assuming, variables: Vec::new(), since: 0 });
        let result = walk(self, Discard { assuming: Some(index), ..discard });
        if self.ignored.len() == pending {
            self.assumptions.truncate(index);
        } else if let Some(variables) = variables(self, &result) {
            self.assumptions[index] = Assumption { within: discard.assuming, variables, since: self.variables.now() };
        } else {
            self.assumptions[index].since = u32::MAX;
        }
        result
    }

    /// Reports the ignored values of a function's clause whose assumptions held.
    fn report_ignored(&mut self) {
        let mut holds: Vec<bool> = Vec::with_capacity(self.assumptions.len());
        for Assumption { within, variables, since } in self.assumptions.drain(..) {
            let unread = since != u32::MAX && !variables.iter().any(|&name| self.variables.is_read_since(name, since));
            holds.push(unread && within.is_none_or(|outer| holds[outer]));
        }
        let dead = std::mem::take(&mut self.dead);
        while let Some((at, problem, assuming)) = self.ignored.pop() {
            if assuming.is_none_or(|index| holds[index]) {
                self.warn(atom!("nowarn_ignored"), at, problem);
            }
        }
        self.dead = dead;
    }
}

//! Which warnings are given.
//!
//! erlc simplifies in rounds, and each warning belongs to a moment: one is not given if an earlier round has thrown
//! its code away. So besides what is known of values, the simplifier follows what becomes of the code that it is in,
//! and of each value. Warnings that depend on this wait for the end of the function.

use diagnostic::{Location, Problem};
use rustc_hash::FxHashSet;
use term::Atom;

use super::warning::Warning;
use crate::options::Options;
use crate::tree::Var;

/// Who needs a value, or keeps a piece of code alive.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    /// Nobody, as is plain at once: it is a step of a body, and not the last.
    Statement,
    /// Nobody, as turns out after the first round.
    Nobody,
    /// Whoever needs this variable.
    Var(Var),
    /// erlc may find that nobody does.
    Perhaps,
    Surely,
}

impl Need {
    pub fn is_none(self) -> bool {
        matches!(self, Need::Statement | Need::Nobody)
    }

    /// The need for the parts of a value that is needed so.
    pub fn of_parts(self) -> Need {
        if self == Need::Statement { Need::Nobody } else { self }
    }
}

/// What erlc does with the code at hand.
#[derive(Clone, Copy)]
pub(super) struct Fate {
    /// Whether it is sure to look at it.
    seen: bool,
    kept_by: Need,
    /// Whether what is known here comes only in the second round, which code that is not kept does not reach.
    is_late: bool,
}

impl Fate {
    pub const KEPT: Fate = Fate { seen: true, kept_by: Need::Surely, is_late: false };
    /// Thrown away unseen.
    pub const DROPPED: Fate = Fate { seen: false, kept_by: Need::Nobody, is_late: false };

    /// Kept only if it is needed.
    pub fn kept_by(self, need: Need) -> Fate {
        if self.kept_by.is_none() || need == Need::Surely {
            return self;
        }
        Fate { kept_by: need, seen: self.seen && !self.is_late, ..self }
    }

    pub fn late(self) -> Fate {
        Fate { is_late: true, ..self }
    }

    /// Perhaps thrown away unseen.
    pub fn doubted(self) -> Fate {
        Fate { seen: false, ..self.kept_by(Need::Perhaps) }
    }

    pub fn sees_second_round(self) -> bool {
        self.seen && !self.kept_by.is_none() && self.kept_by != Need::Perhaps
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Liveness {
    #[default]
    Dead,
    Perhaps,
    Live,
}

/// A warning that holds if its code is kept, and nobody needs its value.
struct Waiting<'a> {
    kept_by: Need,
    value: Need,
    at: Location,
    warning: Warning<'a>,
}

pub(super) struct Report<'a> {
    options: &'a Options,
    pub file: Atom,
    pub fate: Fate,
    liveness: Vec<Liveness>,
    /// The second variable is needed if the first is, in the order of the code.
    dependencies: Vec<(Var, Var)>,
    about_values: Vec<Waiting<'a>>,
    about_code: Vec<Waiting<'a>>,
    said: FxHashSet<(Atom, (u32, u32), String)>,
    pub problems: Vec<Problem>,
}

impl<'a> Report<'a> {
    pub fn new(options: &'a Options, variables: usize) -> Self {
        Report {
            options,
            file: Atom::UNDEFINED,
            fate: Fate::KEPT,
            liveness: vec![Liveness::Dead; variables],
            dependencies: Vec::new(),
            about_values: Vec::new(),
            about_code: Vec::new(),
            said: FxHashSet::default(),
            problems: Vec::new(),
        }
    }

    /// Warns of what is plain as written, and so also in code that is thrown away.
    #[cold]
    pub fn as_written(&mut self, at: Location, warning: Warning<'a>) {
        self.problems.extend(self.problem(at, warning));
    }

    /// Warns of what simplifying shows.
    #[cold]
    pub fn now(&mut self, at: Location, warning: Warning<'a>) {
        if self.fate.seen {
            self.once(at, warning);
        }
    }

    /// Warns of what erlc notices in the code that is left at the end.
    pub fn if_kept(&mut self, at: Location, warning: Warning<'a>) {
        if self.fate.sees_second_round() {
            self.about_code.push(Waiting { kept_by: self.fate.kept_by, value: Need::Nobody, at, warning });
        }
    }

    pub fn if_unneeded(&mut self, at: Location, warning: Warning<'a>, value: Need) {
        match value {
            Need::Surely | Need::Perhaps => {}
            _ if at.is_generated() => {}
            Need::Statement => self.now(at, warning),
            _ if self.fate.sees_second_round() => {
                self.about_values.push(Waiting { kept_by: self.fate.kept_by, value, at, warning });
            }
            _ => {}
        }
    }

    pub fn mark(&self) -> usize {
        self.about_values.len()
    }

    /// Withdraws what has been said of unneeded values since `mark`.
    pub fn forgive(&mut self, mark: usize) {
        self.about_values.truncate(mark);
    }

    /// Notes that a variable is read, for a value that is needed so.
    #[inline]
    pub fn read(&mut self, var: Var, need: Need) {
        let liveness = match self.fate.kept_by(need).kept_by {
            Need::Statement | Need::Nobody => return,
            Need::Var(reader) => return self.dependencies.push((reader, var)),
            Need::Perhaps => Liveness::Perhaps,
            Need::Surely => Liveness::Live,
        };
        self.liveness[var.index()] = liveness.max(self.liveness[var.index()]);
    }

    pub fn end_function(&mut self) {
        // A variable is read only after its value has been walked, so one sweep backwards settles them all.
        for (reader, var) in self.dependencies.drain(..).rev() {
            self.liveness[var.index()] = self.liveness[var.index()].max(self.liveness[reader.index()]);
        }
        while let Some(Waiting { kept_by, value, at, warning }) =
            self.about_values.pop().or_else(|| self.about_code.pop())
        {
            if self.liveness_of(value) == Liveness::Dead && self.liveness_of(kept_by) == Liveness::Live {
                self.once(at, warning);
            }
        }
    }

    fn liveness_of(&self, need: Need) -> Liveness {
        match need {
            Need::Statement | Need::Nobody => Liveness::Dead,
            Need::Var(var) => self.liveness[var.index()],
            Need::Perhaps => Liveness::Perhaps,
            Need::Surely => Liveness::Live,
        }
    }

    fn once(&mut self, at: Location, warning: Warning<'a>) {
        // Without erlc's folding, its pattern matching still finds these.
        let warning = match warning {
            Warning::ShadowedBy(line, _) if self.options.no_fold => Warning::SamePattern(line),
            _ => warning,
        };
        if (!self.options.no_fold || matches!(warning, Warning::SamePattern(_)))
            && let Some(problem) = self.problem(at, warning)
            && self.said.insert((self.file, at.position(), problem.message.clone()))
        {
            self.problems.push(problem);
        }
    }

    fn problem(&self, at: Location, warning: Warning) -> Option<Problem> {
        let problem = (!at.is_generated()).then(|| warning.problem(self.options.release))?;
        let is_silenced = self.options.silenced.iter().any(|kind| problem.code.starts_with(kind));
        (!is_silenced).then(|| problem.at(at).in_file(self.file.as_str()))
    }
}

//! Lists of clauses: which of them can match, and what is then known of their result.

use diagnostic::Location;
use smallvec::SmallVec;
use term::{FunctionName, Term};

use super::guards::Truth;
use super::known::{Fit, Known, Value, fit};
use super::patterns::Head;
use super::report::{Fate, Need};
use super::warning::Warning;
use super::{Residue, Simplifier, overlap};
use crate::nodes::Nodes;
use crate::tree::{Clause, Expr, Pattern, Var};

/// What the clauses belong to.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    /// Where to say that none of them matches.
    pub at: Option<Location>,
    pub function: Option<FunctionName>,
    /// Whether the subject is written as a test or a boolean operator.
    pub is_boolean: bool,
    pub is_handler: bool,
    /// Whether erlc learns of the subjects only in its second round.
    pub is_late: bool,
    pub exports: &'a [Var],
}

impl Site<'_> {
    pub const UNWRITTEN: Site<'static> =
        Site { at: None, function: None, is_boolean: false, is_handler: false, is_late: false, exports: &[] };

    pub fn at(at: Location) -> Self {
        Site { at: Some(at), ..Site::UNWRITTEN }
    }
}

/// Simplified clauses.
pub(super) struct Choice<'a> {
    pub clauses: &'a [Clause<'a>],
    /// The indices of the clauses that can never be chosen, in ascending order.
    pub impossible: SmallVec<[usize; 4]>,
    pub known: Known<'a>,
    /// The clause that erlc is left with, if it is sure to match, and what remains of its steps.
    pub chosen: Option<(usize, Residue)>,
}

/// The state of a walk down a list of clauses.
struct Selection<'a, 's> {
    site: Site<'a>,
    subjects: &'s [Known<'a>],
    /// Whether erlc binds the clauses' variables to the parts of the subjects that it knows.
    binds: bool,
    /// The fate of a clause that can match.
    fate: Fate,
    /// A clause that is sure to match.
    winner: Option<Location>,
    /// Whether it would be so whatever the subjects.
    wins_blindly: bool,
    /// Which of `false` and `true` have a clause, as long as erlc follows that.
    booleans: Option<[bool; 2]>,
    is_vague: bool,
    /// Whether a clause is of no use to a boolean subject, and so may be gone before patterns are compiled.
    is_thinned: bool,
    is_staged: bool,
    /// The clauses that erlc keeps, since the last one that it matches in stages.
    kept: SmallVec<[usize; 8]>,
    choice: Choice<'a>,
}

impl Selection<'_, '_> {
    /// erlc does not complain of the clauses that a constant subject rules out.
    fn may_be_constant(&self) -> bool {
        matches!(self.subjects, [subject] if subject.may_be_constant())
    }

    /// Why a clause is of no use to a boolean subject, and whether erlc has seen both values by now.
    fn against_boolean<'w>(&mut self, clause: &Clause) -> Option<(Warning<'w>, bool)> {
        let seen = self.booleans.as_mut()?;
        let is_true = |tests: &&[Expr]| matches!(tests, [test] if test.as_literal() == Some(&true.into()));
        let is_unguarded = clause.same.is_empty() && clause.guards.len() <= 1 && clause.guards.iter().all(is_true);
        match clause.patterns[0] {
            _ if *seen == [true; 2] => return Some((Warning::Shadowed, true)),
            Pattern::Wildcard | Pattern::Bind(_) | Pattern::Both(_) => self.booleans = None,
            _ if !is_unguarded => self.booleans = None,
            Pattern::Literal(Term::Atom(atom)) if let Some(value) = atom.as_bool() => {
                return std::mem::replace(&mut seen[usize::from(value)], true).then_some((Warning::Shadowed, false));
            }
            _ => return Some((Warning::ClauseType, false)),
        }
        None
    }
}

fn fit_all<'a>(patterns: &[Pattern<'a>], subjects: &[Known<'a>], bind: &mut impl FnMut(Var, Known<'a>)) -> Fit {
    let one = |(&pattern, &subject): (&Pattern<'a>, &Known<'a>)| match pattern {
        _ if !subject.is_unknown() => fit(pattern, subject, bind),
        _ if pattern.is_irrefutable() => Fit::Always,
        _ => Fit::Maybe,
    };
    patterns.iter().zip(subjects).map(one).min().unwrap_or(Fit::Always)
}

impl<'a> Simplifier<'a, '_> {
    pub(super) fn clauses(
        &mut self,
        site: Site<'a>,
        subjects: &[Known<'a>],
        clauses: &'a [Clause<'a>],
        need: Need,
    ) -> Choice<'a> {
        let is_untried = |clause: &Clause<'a>| fit_all(clause.patterns, subjects, &mut |_, _| {}) == Fit::Untried;
        let mut selection = Selection {
            site,
            subjects,
            binds: subjects.iter().all(|subject| subject.is_unknown()) || !clauses.iter().any(is_untried),
            fate: self.report.fate,
            winner: None,
            wins_blindly: false,
            booleans: site.is_boolean.then_some([false; 2]),
            is_vague: false,
            is_thinned: false,
            is_staged: false,
            kept: SmallVec::new(),
            choice: Choice { clauses, impossible: SmallVec::new(), known: Known::Computed, chosen: None },
        };
        let (outer, mut index) = (self.report.fate, 0);
        let mut is_written = false;
        let simplified = self.each(clauses, |this, clause| {
            index += 1;
            let clause = this.select(&mut selection, index - 1, clause, need);
            is_written |= !clause.at.is_generated();
            clause
        });
        self.report.fate = selection.fate;
        if selection.kept.len() > 1
            && !selection.is_thinned
            && self.options.inline_size.is_none()
            && selection.fate.sees_second_round()
        {
            for (shadowed, by) in overlap::shadowed(
                &selection.kept.iter().map(|&index| &simplified[index]).collect::<SmallVec<[_; 8]>>(),
                self.options.release,
            ) {
                self.report.if_kept(shadowed, Warning::SamePattern(by.line()));
            }
        }
        let Selection { is_vague, is_staged, kept, mut choice, .. } = selection;
        let is_hopeless = !is_vague && !is_staged && kept.iter().all(|&index| simplified[index].at.is_generated());
        if let Some(at) = site.at.filter(|_| is_written && is_hopeless) {
            self.report.now(at, Warning::NoClause);
        }
        self.report.fate = outer;
        (choice.known, choice.chosen) = match kept[..] {
            _ if is_vague => (Known::MayFail, None),
            [] if !is_staged => (Known::Fails, None),
            [_] if choice.chosen.is_some() && !is_staged => (choice.known, choice.chosen),
            _ => (Known::Computed, None),
        };
        Choice { clauses: simplified, ..choice }
    }

    fn select(
        &mut self,
        selection: &mut Selection<'a, '_>,
        index: usize,
        clause: &Clause<'a>,
        need: Need,
    ) -> Clause<'a> {
        let is_guarded = !clause.guards.is_empty() || !clause.same.is_empty();
        let (patterns, records) = self.patterns_with_records(clause);
        let (binds, mut binds_data) = (selection.binds, false);
        let fit = fit_all(patterns, selection.subjects, &mut |var, known| {
            binds_data |= matches!(known, Known::Tuple(_) | Known::List(_));
            self.learn(var, if binds || known.is_unknown() { known } else { Known::Vague });
        });
        let against_boolean = selection.against_boolean(clause);
        selection.is_thinned |= matches!(against_boolean, Some((_, false)));
        let is_impossible =
            fit == Fit::Never || selection.winner.is_some() || matches!(against_boolean, Some((_, true)));
        self.report.fate = match fit {
            _ if is_impossible => Fate::DROPPED,
            _ if fit == Fit::Unclear || against_boolean.is_some() => selection.fate.doubted(),
            _ => selection.fate,
        };

        // The three parts of an exception are a tuple to erlc.
        let taken_apart =
            selection.site.is_handler || selection.subjects.iter().any(|it| it.is_data() && it.constant().is_none());
        let mut head = Head { taken_apart, same: clause.same, ..Head::default() };
        let mut clause = Clause { patterns: self.patterns(patterns, &mut head), ..*clause };
        if let Some((at, why)) = head.hopeless.filter(|_| !head.contradictory) {
            self.report.now(at, why);
        }
        let is_hopeless = head.contradictory || head.hopeless.is_some();
        if is_hopeless {
            clause.same.iter().for_each(|&(_, compared)| self.report.read(compared, Need::Perhaps));
            self.report.fate = Fate::DROPPED;
        } else if head.vague {
            self.report.fate = self.report.fate.doubted();
        }
        let truth = if is_guarded { self.guard(&mut clause, records) } else { Truth::Known(true) };
        let truth = if head.unified && truth == Truth::Unknown { Truth::Vague } else { truth };
        let fate = match truth {
            Truth::Known(false) => self.report.fate.kept_by(Need::Nobody),
            Truth::Vague => self.report.fate.kept_by(Need::Perhaps),
            _ => self.report.fate,
        };
        let handed_on = || clause.exports.iter().zip(selection.site.exports);
        let hands_on = handed_on().any(|(_, export)| self.used[export.index()]);
        let (Value { code, known }, residue) = self.in_body(fate, |this| {
            this.body.residue = if binds_data { Residue::Harmless } else { Residue::None };
            if hands_on { this.in_place(clause.body, need) } else { this.expr(clause.body, need) }
        });
        // What a clause hands on stays needed even if its last step raises.
        let known = if hands_on && matches!(known, Known::Fails) { Known::MayFail } else { known };
        self.report.fate = fate;
        for (&var, _) in handed_on().filter(|(_, export)| self.used[export.index()]) {
            self.report.read(var, Need::Surely);
        }
        clause.body = code;

        // erlc sees what a guard comes to only in its second round, if it first has to bind a term.
        if binds_data && matches!(truth, Truth::Known(_)) && !selection.fate.sees_second_round() {
            (selection.fate, selection.is_vague) = (selection.fate.doubted(), true);
        }
        self.report.fate = selection.fate;
        let warning = match (against_boolean, selection.winner) {
            _ if head.contradictory => {
                self.report.as_written(clause.at, Warning::Pattern);
                clause.at = clause.at.generated();
                None
            }
            _ if head.staged && (selection.choice.clauses.len() > 1 || fit == Fit::Never) => None,
            (Some((warning, _)), _) => Some(warning),
            (_, Some(winner)) if selection.site.is_late && selection.wins_blindly => {
                Some(Warning::ShadowedBy(winner.line(), None))
            }
            // What the first round has thrown out is gone by the second.
            _ if is_impossible
                && selection.site.is_late
                && (is_hopeless || is_guarded || selection.winner.is_some()) =>
            {
                None
            }
            _ if is_impossible && selection.may_be_constant() => None,
            _ if fit == Fit::Never => Some(Warning::ClauseType),
            (_, Some(_)) if fit == Fit::Unclear => None,
            (_, Some(winner)) => Some(Warning::ShadowedBy(winner.line(), selection.site.function)),
            _ if truth == Truth::Known(false) && fit != Fit::Unclear && !is_hopeless && !head.vague => {
                Some(Warning::Guard)
            }
            _ => None,
        };
        warning.into_iter().for_each(|warning| self.report.now(clause.at, warning));

        let may_win = matches!(fit, Fit::Always | Fit::Unclear) && matches!(truth, Truth::Known(true) | Truth::Vague);
        if is_impossible || truth == Truth::Known(false) {
            selection.choice.impossible.push(index);
        } else if !is_hopeless {
            selection.kept.push(index);
            selection.is_vague |= fit == Fit::Unclear || truth == Truth::Vague || head.vague;
            if fit == Fit::Always && truth == Truth::Known(true) {
                (selection.winner, selection.choice.known) = (Some(clause.at), known);
                selection.wins_blindly = clause.patterns.iter().all(|pattern| pattern.is_irrefutable()) && !is_guarded;
                selection.choice.chosen = Some((index, residue));
            } else if may_win {
                selection.fate = selection.fate.doubted();
            }
        }
        let is_sole = selection.choice.clauses.len() == 1;
        let cannot_match = if fit == Fit::Never {
            selection.may_be_constant()
        } else {
            head.hopeless.is_some() || truth == Truth::Known(false)
        };
        if let Some(at) =
            selection.site.at.filter(|_| is_sole && head.staged && cannot_match && !clause.at.is_generated())
        {
            self.report.now(at, Warning::NoClause);
        }
        if head.staged && !head.contradictory {
            let is_undecided =
                selection.subjects.iter().all(|subject| subject.is_unknown()) || is_sole && fit == Fit::Untried;
            if selection.winner.is_some() || !is_undecided {
                (selection.fate, selection.is_vague) = (selection.fate.doubted(), true);
            }
            (selection.is_staged, selection.booleans) = (true, None);
            selection.kept.clear();
        }
        clause
    }
}

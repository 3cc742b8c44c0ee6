//! Unbound, unsafe, exported, shadowed and unused variables.

use diagnostic::{Link, Location};
use term::{Atom, Release, Term};

use crate::context::Context;
use crate::descriptor::Part;
use crate::options::Warn;
use crate::scope::{Binding, Group, Mark, Origin, Scope, State};
use crate::suggest::Guess;
use crate::support::position;

problems! {
    /// A mistake in the use of a variable.
    enum VariableProblem {
        Unbound(name: Atom) = "unbound_var" [Link::NeedsVariables], "variable {name} is unbound";
        Unsafe(name: Atom, origin: Origin) = "unsafe_var", "variable {name} unsafe in {origin}"
            => "bind it on every path, or make it the value of the whole expression";
        Exported(name: Atom, origin: Origin) = "exported_var", "variable {name} exported from {origin}"
            => "make it the value of the whole expression, or use a fresh name here";
        ExportedFromSubexpression(name: Atom, origin: Origin) = "export_var_subexpr",
            "variable {name} exported from {origin}.\n\
             Exporting bindings from subexpressions other than block expressions is\n\
             deprecated and may yield an error in a future version of Erlang/OTP.\n\
             Please move the binding of {name} out of the {}.\n\
             Compile directive 'nowarn_export_var_subexpr' can be used to suppress\n\
             warnings in selected modules.", Atom::new(origin.construct);
        UnderscoreMatched(name: Atom) = "match_underscore_var",
            "variable {name} is already bound. If you mean to ignore this\n\
             value, use '_' or a different underscore-prefixed name";
        UnderscoreRepeated(name: Atom) = "match_underscore_var_pat",
            "variable {name} is bound multiple times in this pattern.\n\
             If you mean to ignore this value, use '_' or\n\
             a different underscore-prefixed name";
        Shadowed(name: Atom, construct: Atom) = "shadowed_var", "variable {name} shadowed in {construct}"
            => "this is a new variable; to compare with the outer one, use another name and a test";
        Unused(name: Atom) = "unused_var" [Link::NeedsVariables], "variable {name} is unused"
            => "start the name with `_` if this is intended";
        InRecordDefinition(name: Atom) = "variable_in_record_def", "variable {name} in record definition";
        StacktraceInGuard(name: Atom) = "stacktrace_guard", "stacktrace variable {name} must not be used in a guard";
        StacktraceBound(name: Atom) = "stacktrace_bound", "stacktrace variable {name} must not be previously bound";
    }
}

impl Part for Origin {
    fn term(&self) -> Term {
        (Atom::new(self.construct), self.at).term()
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", Atom::new(self.construct), position(self.at))
    }
}

/// How a variable that is already bound occurs again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occurrence {
    Value,
    Pattern,
    /// In the size of a segment of a pattern.
    Size,
}

/// What it means when two parts of one construct bind the same name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Twins {
    /// They are compared, which uses them.
    Matched,
    /// Nothing; erlc does not look at it.
    Unrelated,
}

fn starts_with_underscore(name: Atom) -> bool {
    name.as_str().starts_with('_')
}

/// The pattern being checked. Its variables go on the table at once, but sizes and keys must not see them.
pub(crate) struct PatternState {
    /// The first binding that the pattern makes; beyond all bindings outside patterns.
    pub start: usize,
    /// The bindings of the earlier segments of the binary being matched, which sizes do see.
    pub segments: std::ops::Range<usize>,
    pub in_size: bool,
    /// Whether its variables are new even if the names are bound, as in the head of a fun.
    pub shadows: bool,
    pub repeats: bool,
}

impl PatternState {
    pub const OUTSIDE: PatternState =
        PatternState { start: usize::MAX, segments: 0..0, in_size: false, shadows: false, repeats: false };

    /// The binding that an expression sees, given the innermost one of its name.
    #[inline]
    pub fn visible(&self, scope: &Scope, index: usize) -> Option<usize> {
        if index < self.start || self.segments.contains(&index) {
            return Some(index);
        }
        scope.hidden_by(index).filter(|&outer| outer < self.start)
    }
}

/// The variables of the code that is being checked.
pub(crate) struct Variables {
    pub scope: Scope,
    pub pattern: PatternState,
    /// Unused variables of the scopes that are still open.
    pub unused: Vec<(Atom, Location)>,
}

impl Variables {
    pub fn new() -> Self {
        Variables { scope: Scope::default(), pattern: PatternState::OUTSIDE, unused: Vec::new() }
    }

    /// Checks a variable whose value is read.
    #[inline]
    pub fn read_variable(&mut self, cx: &mut Context<'_>, name: Atom, at: Location) {
        match self.scope.find(name).and_then(|index| self.pattern.visible(&self.scope, index)) {
            Some(index) => {
                self.use_binding(
                    cx,
                    index,
                    at,
                    if self.pattern.in_size { Occurrence::Size } else { Occurrence::Value },
                );
            }
            None => self.unbound(cx, name, at),
        }
    }

    #[cold]
    fn unbound(&mut self, cx: &mut Context<'_>, name: Atom, at: Location) {
        let known = self.scope.all().iter().take(self.pattern.start).map(|binding| binding.name);
        let guess = cx.suggester.name(name, known).map(|guess| Guess { text: format!("'{}'", guess.text), ..guess });
        cx.error(at, VariableProblem::Unbound(name)).guess(guess);
        // Once is enough: from here on it counts as bound.
        self.scope.bind(Binding::new(name, at));
        self.scope.get(self.scope.all().len() - 1).unused.clear();
    }

    #[inline]
    pub fn use_binding(&mut self, cx: &mut Context<'_>, index: usize, at: Location, occurrence: Occurrence) {
        let binding = self.scope.get(index);
        binding.unused.clear();
        if occurrence == Occurrence::Pattern || !matches!(binding.current_state(), State::Bound) {
            self.check_state(cx, index, at, occurrence);
        }
    }

    fn check_state(&mut self, cx: &mut Context<'_>, index: usize, at: Location, occurrence: Occurrence) {
        let binding = self.scope.get(index);
        let (name, bound_at, state) = (binding.name, binding.at, binding.current_state());
        if occurrence == Occurrence::Pattern && !matches!(state, State::Unsafe(_)) && starts_with_underscore(name) {
            cx.warn_if(Warn::UnderscoreMatch, at, VariableProblem::UnderscoreMatched(name))
                .map(|entry| entry.label(bound_at, "bound here"));
        }
        let entry = match state {
            State::Bound => return,
            State::Stacktrace => Some(cx.error(at, VariableProblem::StacktraceInGuard(name))),
            State::Unsafe(origin) => {
                Some(cx.error(at, VariableProblem::Unsafe(name, origin)).label(origin.at, "may be unbound after this"))
            }
            State::Exported(origin) if !matches!(origin.construct, "begin" | "if" | "case" | "receive" | "try") => {
                cx.warn_if(Warn::ExportVarSubexpr, at, VariableProblem::ExportedFromSubexpression(name, origin))
            }
            State::Exported(origin) if occurrence == Occurrence::Pattern || cx.warns(Warn::ExportVars) => {
                Some(cx.warning(at, VariableProblem::Exported(name, origin)))
            }
            State::Exported(_) if occurrence == Occurrence::Size => None,
            State::Exported(_) => return,
        };
        entry.map(|entry| entry.label(bound_at, "bound here"));
        self.scope.forgive(index);
    }

    /// Brings back the bindings of the parts of a construct.
    #[inline]
    pub fn join(&mut self, cx: &mut Context<'_>, group: Group, twins: Twins) {
        if self.scope.has_aside(group) {
            self.join_parts(cx, group, twins);
        }
    }

    fn join_parts(&mut self, cx: &mut Context<'_>, group: Group, twins: Twins) {
        let mut repeated = Vec::new();
        self.scope.join(group, |_, first, second| {
            if !matches!((first.state, second.state), (_, State::Bound) | (State::Unsafe(_), State::Exported(_))) {
                first.state = second.state;
            }
            let used = first.unused.is_empty() || second.unused.is_empty();
            first.unused.extend(second.unused);
            first.unused.dedup();
            if twins == Twins::Matched && starts_with_underscore(first.name) {
                repeated.extend(first.unused.iter().map(|&at| (first.name, at)));
            }
            if used || twins == Twins::Matched {
                first.unused.clear();
            }
        });
        for (name, at) in repeated {
            cx.warn_if(Warn::UnderscoreMatch, at, VariableProblem::UnderscoreRepeated(name));
        }
    }

    /// Brings back the bindings of `count` alternatives: what not all of them bind is unsafe.
    pub fn join_branches(&mut self, group: Group, count: usize, origin: Origin) {
        if !self.scope.has_aside(group) {
            return;
        }
        let first = self.scope.mark();
        let mut repeats: Vec<usize> = Vec::new();
        self.scope.join(group, |position, first, second| {
            repeats.resize(repeats.len().max(position + 1), 0);
            repeats[position] += 1;
            first.unused.extend(second.unused);
            match (first.state, second.state) {
                (State::Unsafe(_), State::Unsafe(_)) => first.state = State::Unsafe(origin),
                (_, State::Unsafe(_)) => first.state = second.state,
                _ => {}
            }
        });
        for (position, binding) in self.scope.since(first).iter_mut().enumerate() {
            if repeats.get(position).unwrap_or(&0) + 1 < count {
                binding.state = State::Unsafe(origin);
            } else if !matches!(binding.state, State::Unsafe(_)) {
                binding.state = State::Exported(origin);
            }
        }
    }

    /// Notes that the variables bound since the mark come out of a subexpression.
    #[inline]
    pub fn export_since(&mut self, cx: &Context<'_>, mark: Mark, construct: &'static str, at: Location) {
        if self.scope.all().len() > mark.bindings && cx.settings.release >= Release::Otp29 {
            for binding in self.scope.since(mark) {
                if !matches!(binding.state, State::Unsafe(_)) {
                    binding.state = State::Exported(Origin { construct, at });
                }
            }
        }
    }

    /// Notes that the variables bound since the mark may not be bound at all.
    pub fn make_unsafe_since(&mut self, mark: Mark, construct: &'static str, at: Location) {
        self.scope.settle(mark);
        for binding in self.scope.since(mark) {
            binding.state = State::Unsafe(Origin { construct, at });
        }
    }

    /// Ends a part of a `maybe`, which leaves its own variables unsafe and the others as it found them.
    pub fn leave_maybe(&mut self, mark: Mark, origin: Origin) {
        self.scope.unforgive(mark);
        for binding in self.scope.since(mark).iter_mut().filter(|binding| !matches!(binding.state, State::Unsafe(_))) {
            binding.state = State::Unsafe(origin);
        }
    }

    /// Warns of the variables bound since the mark that hide others.
    pub fn check_shadowing(&mut self, cx: &mut Context<'_>, mark: Mark, construct: &'static str) {
        for index in mark.bindings..self.scope.all().len() {
            let Some(outer) = self.scope.hidden_by(index) else { continue };
            let (Binding { name, at, .. }, outer_at) = (&self.scope.all()[index], self.scope.all()[outer].at);
            let (name, at) = (*name, *at);
            if !matches!(self.scope.state_at(mark, outer), State::Unsafe(_)) {
                cx.warn_if(Warn::ShadowVars, at, VariableProblem::Shadowed(name, Atom::new(construct)))
                    .map(|entry| entry.label(outer_at, "the outer variable is bound here"));
            }
        }
    }

    /// Ends the life of the variables bound since the mark, and keeps the unused ones for `report_unused`.
    pub fn retire_since(&mut self, mark: Mark) {
        self.scope.unbind(mark, |binding| {
            if !binding.unused.is_empty() && !starts_with_underscore(binding.name) {
                self.unused.extend(binding.unused.iter().map(|&at| (binding.name, at)));
            }
        });
    }

    /// Reports the unused variables from this position on.
    pub fn report_unused(&mut self, cx: &mut Context<'_>, first: usize) {
        // Clauses that come from one macro call bind at the same place.
        let mut unused = self.unused.split_off(first);
        unused.sort_by_key(|&(name, at)| (at.position(), name));
        unused.dedup_by_key(|&mut (name, at)| (at.position(), name));
        for (name, at) in unused {
            cx.warn_if(Warn::UnusedVars, at, VariableProblem::Unused(name));
        }
    }
}

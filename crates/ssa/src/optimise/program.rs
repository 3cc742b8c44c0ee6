//! The types of the parameters and results of a module's functions.
//!
//! A function is optimised when a call to it is first met, for that call's arguments, so its result is known to the
//! caller at once. A later call with other arguments widens the parameters and has the function optimised afresh. The
//! result that the earlier caller saw stays true for its own arguments, so that caller is not revisited. Where the
//! new result would be of no use to the caller the round is put off, so that one serves for many calls.
//!
//! Functions that call each other are *open* until the first of them is done (they are a strongly connected component,
//! found as by Tarjan). The result of an open function is only assumed: it starts from a guess, and whoever has used
//! it is optimised again when it grows.

use std::collections::VecDeque;

use lower::tree::{self, FunctionId};
use smallvec::SmallVec;

use super::guess;
use super::structures::Structures;
use super::walk::{self, Callees, Use};
use crate::ir::Function;
use crate::options::{Options, Pass};
use crate::types::{Kinds, Range, Type};
use crate::{build, fault::in_function};

/// After this many rounds for wider arguments, a parameter that grows again keeps only its kinds.
const MAX_WIDENINGS: u32 = 4;
/// After this many, all parameters are taken to be anything.
const MAX_ROUNDS: u32 = 8;
/// A type that has grown this often loses its structure when it grows again.
const MAX_STRUCTURED_WIDENINGS: u32 = 2;
/// After this many wrong assumptions a function takes the results of open functions to be anything.
const MAX_DISAPPOINTMENTS: u32 = 3;

struct Summary {
    /// The function as built, kept if it is likely to need another round.
    original: Option<Function>,
    optimised: Option<Function>,
    /// `None` until the function is first called.
    params: Option<Vec<Type>>,
    /// Whether they have grown since the last round began, and in how many rounds they have.
    has_widened: bool,
    widenings: u32,
    result: Type,
    /// What the result is assumed to be if it is needed before the first round has ended.
    guess: Type,
    /// How often the result has grown while others depended on it.
    revisions: u32,
    disappointments: u32,
    /// Its position in [`Program::open`].
    open: Option<usize>,
    /// It needs another round.
    stale: bool,
    /// While it is open: the functions that have used its result, and those that return it.
    readers: Vec<FunctionId>,
    tail_callers: Vec<FunctionId>,
}

impl Summary {
    fn new() -> Self {
        Summary {
            original: None,
            optimised: None,
            params: None,
            has_widened: false,
            widenings: 0,
            result: Type::NONE,
            guess: Type::NONE,
            revisions: 0,
            disappointments: 0,
            open: None,
            stale: false,
            readers: Vec::new(),
            tail_callers: Vec::new(),
        }
    }
}

struct Program<'a> {
    module: &'a tree::Module<'a>,
    options: &'a Options,
    workshop: build::Workshop,
    scratch: Vec<walk::Scratch>,
    structures: Structures,
    summaries: Vec<Summary>,
    open: Vec<FunctionId>,
    /// The first position in `open` that the latest function to be opened has led back to.
    reaches: usize,
    stale: Vec<FunctionId>,
    /// Functions that are not open, and whose next round has been put off.
    postponed: VecDeque<FunctionId>,
}

/// Builds and optimises the functions that can be reached from outside.
pub(crate) fn module(module: &tree::Module, options: &Options) -> Vec<Option<Function>> {
    let mut program = Program {
        module,
        options,
        workshop: build::Workshop::new(module),
        scratch: Vec::new(),
        structures: Structures::default(),
        summaries: module.functions.iter().map(|_| Summary::new()).collect(),
        open: Vec::new(),
        reaches: 0,
        stale: Vec::new(),
        postponed: VecDeque::new(),
    };
    for id in (0..module.functions.len()).filter(|&index| module.functions[index].is_root()).map(FunctionId::new) {
        if program.admit(id, &[]) {
            program.visit(id);
        }
    }
    while let Some(id) = program.postponed.pop_front() {
        if program.summaries[id.index()].stale {
            program.visit(id);
        }
    }
    program.summaries.into_iter().map(|summary| summary.optimised).collect()
}

impl Callees for Program<'_> {
    fn call(&mut self, caller: FunctionId, id: FunctionId, last_arguments: &[Type], usage: Use) -> Type {
        let source = &self.module.functions[id.index()];
        let grew = self.admit(id, last_arguments);
        let summary = &mut self.summaries[id.index()];
        match summary.open {
            Some(_) if grew => self.invalidate(id),
            None if grew || summary.stale => {
                if matches!(usage, Use::Ignored) || summary.result.kinds == Kinds::ANY {
                    self.postponed.extend((!std::mem::replace(&mut summary.stale, true)).then_some(id));
                    return Type::ANY;
                }
                term::recurse(|| self.visit(id))
            }
            _ => {}
        }
        let hopeful = self.summaries[caller.index()].disappointments < MAX_DISAPPOINTMENTS;
        let is_known = !source.nif && self.options.enabled(Pass::CallTypes);
        if let Some(position) = self.summaries[id.index()].open {
            self.reaches = self.reaches.min(position);
            match usage {
                Use::Read if is_known && hopeful => {
                    let guess = std::mem::replace(&mut self.summaries[id.index()].guess, Type::NONE);
                    self.grow_result(id, guess);
                    note(&mut self.summaries[id.index()].readers, caller);
                }
                Use::Returned if caller != id => note(&mut self.summaries[id.index()].tail_callers, caller),
                Use::Returned => return Type::NONE,
                Use::Read | Use::Ignored => return Type::ANY,
            }
        }
        if is_known { self.summaries[id.index()].result } else { Type::ANY }
    }

    fn parameter(&self, callee: FunctionId, index: usize) -> Type {
        self.summaries[callee.index()].params.as_ref().map_or(Type::NONE, |params| params[index])
    }

    fn structures(&self) -> &Structures {
        &self.structures
    }

    fn structures_mut(&mut self) -> &mut Structures {
        &mut self.structures
    }
}

fn note(callers: &mut Vec<FunctionId>, caller: FunctionId) {
    if callers.last() != Some(&caller) {
        callers.push(caller);
    }
}

impl Program<'_> {
    /// Makes the parameters of a function hold these arguments, and tells whether they had to grow.
    fn admit(&mut self, id: FunctionId, last_arguments: &[Type]) -> bool {
        let (source, summary) = (&self.module.functions[id.index()], &mut self.summaries[id.index()]);
        let (arity, is_open_to_all) =
            (source.name.arity as usize, source.is_root() || !self.options.enabled(Pass::CallTypes));
        let known = if is_open_to_all { &[] } else { last_arguments };
        let arguments = std::iter::repeat_n(&Type::ANY, arity - known.len()).chain(known);
        let Some(params) = &mut summary.params else {
            summary.params = Some(arguments.copied().collect());
            return true;
        };
        let mut grew = false;
        for (param, argument) in params.iter_mut().zip(arguments) {
            if widen(&mut self.structures, param, argument, summary.widenings, summary.open.is_some()) {
                grew = true;
                if summary.widenings >= MAX_WIDENINGS {
                    *param = Type::of(param.kinds);
                }
            }
        }
        if grew && summary.widenings >= MAX_ROUNDS {
            params.fill(Type::ANY);
        }
        summary.has_widened |= grew;
        grew
    }

    /// Optimises a function that is not open, and the others of its component if it proves to be the first of one.
    fn visit(&mut self, id: FunctionId) {
        let (position, first_stale) = (self.open.len(), self.stale.len());
        let outer = std::mem::replace(&mut self.reaches, position);
        self.open.push(id);
        let summary = &mut self.summaries[id.index()];
        (summary.open, summary.stale, summary.disappointments) = (Some(position), true, 0);
        self.refresh(id);
        let mut next = first_stale;
        while let Some(&member) = self.stale.get(next).filter(|_| self.reaches == position) {
            self.refresh(member);
            next += 1;
        }
        if self.reaches == position {
            self.stale.truncate(first_stale);
            for member in self.open.drain(position..) {
                let summary = &mut self.summaries[member.index()];
                (summary.open, summary.readers, summary.tail_callers) = Default::default();
            }
        }
        self.reaches = self.reaches.min(outer);
    }

    fn invalidate(&mut self, id: FunctionId) {
        if !std::mem::replace(&mut self.summaries[id.index()].stale, true) {
            self.stale.push(id);
        }
    }

    fn refresh(&mut self, id: FunctionId) {
        while std::mem::take(&mut self.summaries[id.index()].stale) {
            in_function(self.module.functions[id.index()].name, || self.round(id));
        }
    }

    fn round(&mut self, id: FunctionId) {
        let summary = &mut self.summaries[id.index()];
        summary.widenings += u32::from(std::mem::take(&mut summary.has_widened));
        let params = SmallVec::<[Type; 8]>::from_slice(summary.params.as_deref().unwrap_or_default());
        let is_first = summary.optimised.take().is_none();
        let mut function = match &summary.original {
            Some(original) => original.duplicate(),
            None => {
                let built = build::function(self.module, id, &mut self.workshop, self.options);
                summary.original = (!is_first || params.iter().any(|ty| *ty != Type::ANY)).then(|| built.duplicate());
                built.duplicate()
            }
        };
        if is_first {
            summary.guess = guess::result(&function, &params, &mut self.structures);
        }
        let guess = summary.guess;
        let Program { module, options, .. } = *self;
        let mut scratch = self.scratch.pop().unwrap_or_default();
        let result = walk::function(self, module, options, id, &mut function, &params, &mut scratch);
        self.scratch.push(scratch);
        let summary = &mut self.summaries[id.index()];
        let was_misled = summary.guess.is_none() && !guess.is_none() && misleads(&guess, &result);
        (summary.guess, summary.optimised) = (Type::NONE, Some(function));
        if was_misled {
            // The guess came from paths that are never taken, so the search starts again from nothing.
            summary.result = Type::NONE;
            self.invalidate(id);
        }
        self.grow_result(id, result);
    }

    fn grow_result(&mut self, id: FunctionId, result: Type) {
        let mut pending = SmallVec::<[_; 2]>::from_elem((id, result), 1);
        while let Some((id, result)) = pending.pop() {
            let summary = &mut self.summaries[id.index()];
            if !widen(
                &mut self.structures,
                &mut summary.result,
                &result,
                summary.revisions,
                !summary.readers.is_empty(),
            ) {
                continue;
            }
            summary.revisions += u32::from(!summary.readers.is_empty() || !summary.tail_callers.is_empty());
            pending.extend(summary.tail_callers.iter().map(|&caller| (caller, summary.result)));
            for reader in std::mem::take(&mut summary.readers) {
                let summary = &mut self.summaries[reader.index()];
                summary.disappointments += u32::from(!summary.stale);
                self.invalidate(reader);
            }
        }
    }
}

/// Whether a guess is wholly wrong, or would keep a test of the result, and with it a frame, that is not needed.
fn misleads(guess: &Type, result: &Type) -> bool {
    guess.meet(result).is_none()
        || (result.is(Kinds::TUPLE) || result.is(Kinds::BOOLEAN)) && !guess.is(result.kinds.or(Kinds::BOOLEAN))
}

/// Makes `ty`, which has grown `times` before, hold `other` too, and tells whether it had to grow again.
fn widen(structures: &mut Structures, ty: &mut Type, other: &Type, times: u32, in_loop: bool) -> bool {
    if *ty == Type::ANY || ty == other {
        return false;
    }
    let wider = structures.widen(ty, other, &|old, new| widen_range(old, new, times, in_loop));
    let grew = wider != *ty;
    *ty = if grew && times >= MAX_STRUCTURED_WIDENINGS { wider.flat() } else { wider };
    grew
}

/// A bound that a loop moves by a small step belongs to a counter, and would go on moving for ever.
fn widen_range(old: Range, new: Range, times: u32, in_loop: bool) -> Range {
    const SMALL_STEP: u64 = 64;
    let gives_up = |old: i64, new: i64| old != new && (times > 1 || in_loop && old.abs_diff(new) <= SMALL_STEP);
    Range {
        min: if gives_up(old.min, new.min) { if new.min >= 0 { 0 } else { i64::MIN } } else { new.min },
        max: if gives_up(old.max, new.max) { i64::MAX } else { new.max },
    }
}

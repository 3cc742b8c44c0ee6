//! Keeping a run within its limits.
//!
//! Instructions add up roughly what they allocate. Only when that could have reached the limit are the live values
//! measured, so the cost is that of a garbage collector that marks and does not sweep.
//!
//! A term can share its parts so often that a few bytes take ages to compare or print. So whatever walks a whole term
//! first has it measured without sharing, and that too must be within the limits.

use term::size::{self, CELL};
use term::{Term, atom};

use crate::error::Limit;
use crate::limits::Limits;
use crate::stop::Stop;

/// Without a limit, no single value may be larger than this, since a failed allocation would end the program.
const MAX_VALUE_BYTES: u64 = 1 << 33;

const ATOM_BYTES: usize = 384;

pub(crate) struct Meter {
    /// Whether steps or memory are limited.
    pub is_on: bool,
    steps_left: u64,
    /// The memory limit, less what new atoms have taken for good.
    pub memory: usize,
    /// Bytes allocated since values were last measured.
    pub allocated: usize,
    /// How much may be allocated or on the stack before they are measured again.
    pub allowance: usize,
}

impl Meter {
    pub fn new(limits: Limits) -> Self {
        let (is_on, memory) = (limits.steps.is_some() || limits.memory.is_some(), limits.memory.unwrap_or(usize::MAX));
        Meter { is_on, steps_left: limits.steps.unwrap_or(u64::MAX), memory, allocated: 0, allowance: memory }
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<(), Limit> {
        self.steps_left = self.steps_left.checked_sub(steps as u64).ok_or(Limit::Steps)?;
        Ok(())
    }

    /// Counts bytes that have been copied. If that takes the last step, the next call finds out.
    #[inline]
    pub fn copied(&mut self, bytes: usize) {
        self.allocated = self.allocated.saturating_add(CELL + bytes);
        self.steps_left = self.steps_left.saturating_sub((bytes / CELL) as u64);
    }

    /// Counts a value that is about to be built, unless it alone is too large.
    pub fn admit(&mut self, bytes: usize) -> Result<(), Stop> {
        self.check_size(bytes)?;
        self.allocated = self.allocated.saturating_add(bytes);
        Ok(self.spend(bytes / CELL)?)
    }

    pub fn check_size(&self, bytes: usize) -> Result<(), Stop> {
        match bytes {
            _ if bytes > self.memory => Err(Limit::Memory.into()),
            _ if (bytes / CELL) as u64 > self.steps_left => Err(Limit::Steps.into()),
            _ if bytes as u64 > MAX_VALUE_BYTES => Err(Stop::Error(atom!("system_limit").into())),
            _ => Ok(()),
        }
    }

    /// Counts new atoms, each at the size of a long one. They are never freed.
    pub fn new_atoms(&mut self, count: usize) -> Result<(), Limit> {
        self.memory = self.memory.checked_sub(count * ATOM_BYTES).ok_or(Limit::Memory)?;
        self.allocated = self.allocated.saturating_add(count * ATOM_BYTES);
        Ok(())
    }

    /// The most bytes that can still be walked, and the limit that says so.
    fn budget(&self) -> (usize, Limit) {
        let for_steps = usize::try_from(self.steps_left).unwrap_or(usize::MAX).saturating_add(1).saturating_mul(CELL);
        if for_steps < self.memory { (for_steps, Limit::Steps) } else { (self.memory, Limit::Memory) }
    }

    pub fn flat_size<'t>(&self, terms: impl IntoIterator<Item = &'t Term>) -> Result<usize, Limit> {
        let (most, limit) = self.budget();
        size::flat(terms, most).ok_or(limit)
    }

    /// Within a small factor, and in time that does not depend on the larger one.
    pub fn size_of_smaller(&self, left: &Term, right: &Term) -> Result<usize, Limit> {
        let ((most, limit), mut attempt) = (self.budget(), 16 * CELL);
        loop {
            match size::flat([left], attempt).or_else(|| size::flat([right], attempt)) {
                Some(bytes) => return Ok(bytes),
                None if attempt >= most => return Err(limit),
                None => attempt = attempt.saturating_mul(4).min(most),
            }
        }
    }

    /// Charges for terms that the host will see, and may walk.
    pub fn hand_over<'t>(&mut self, terms: impl IntoIterator<Item = &'t Term>) -> Result<(), Limit> {
        if self.is_on { self.spend(self.flat_size(terms)? / CELL) } else { Ok(()) }
    }

    /// Counts a term that the host has made.
    pub fn receive(&mut self, term: &Term) -> Result<(), Limit> {
        if self.memory != usize::MAX && self.is_on {
            self.allocated += size::shared([term], self.memory).ok_or(Limit::Memory)?;
        }
        Ok(())
    }
}

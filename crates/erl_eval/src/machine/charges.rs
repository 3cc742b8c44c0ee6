//! Charging a run for what its instructions and built-in functions do.

use term::Term;
use term::size::{self, CELL, WORD};

use super::{Frame, Machine};
use crate::Limit;
use crate::code::Operand;
use crate::native::Cost;
use crate::stop::Stop;

/// About how many cells the outermost level of a term has.
fn breadth(term: &Term) -> usize {
    match term {
        Term::Cons(_) => term.elements().count(),
        Term::Tuple(tuple) => tuple.len(),
        Term::Map(map) => 2 * map.len(),
        Term::Bits(bits) => bits.len() / 8 / CELL,
        Term::BigInteger(big) => big.bits() as usize / 8 / CELL,
        _ => 0,
    }
}

impl Machine<'_> {
    /// Makes sure that the live values and this many more bytes fit.
    #[inline]
    pub(super) fn reserve(&mut self, bytes: usize) -> Result<(), Stop> {
        let stack = self.stack.len() * WORD + self.callers.len() * size_of::<Frame>();
        self.process.meter.check_size(bytes)?;
        if self.process.meter.allocated.saturating_add(stack + bytes) > self.process.meter.allowance {
            self.measure(stack, bytes)?;
        }
        Ok(())
    }

    #[cold]
    fn measure(&mut self, stack: usize, wanted: usize) -> Result<(), Limit> {
        let meter = &mut self.process.meter;
        let room = meter.memory.checked_sub(stack + wanted).ok_or(Limit::Memory)?;
        let entries = self.process.dictionary.iter().flat_map(|(key, value)| [key, value]);
        let live = size::shared(self.stack.iter().chain(entries), room).ok_or(Limit::Memory)?;
        let free = (room - live).checked_sub(self.process.dictionary.len() * CELL).ok_or(Limit::Memory)?;
        // Near the limit, measuring again at once would take all the time.
        (meter.allocated, meter.allowance) = (0, stack + wanted + free.max(meter.memory / 8));
        Ok(())
    }

    #[inline]
    pub(super) fn charge_for_key(&mut self, key: &Operand) -> Result<(), Limit> {
        if self.process.meter.is_on {
            let bytes = self.process.meter.flat_size([self.get(key)])?;
            self.process.meter.spend(bytes / CELL)?;
        }
        Ok(())
    }

    /// Charges for a built-in function, whose arguments are on the stack from `base`.
    pub(super) fn charge(&mut self, cost: Cost, base: usize) -> Result<(), Stop> {
        let (arguments, meter) = (&self.stack[base..], &mut self.process.meter);
        let cells = match cost {
            Cost::Constant => 2,
            Cost::Key => {
                // Changing a shared map copies a path through it.
                let path = arguments.last().and_then(Term::as_map).map_or(0, |map| map.len().min(64));
                meter.allocated = meter.allocated.saturating_add(path * CELL);
                2 + meter.flat_size(&arguments[..1])? / CELL
            }
            Cost::First => breadth(&arguments[0]),
            Cost::Shallow => arguments.iter().map(breadth).sum(),
            Cost::Deep => meter.flat_size(arguments)? / CELL,
            Cost::Square => {
                let cells = meter.flat_size(arguments)? / CELL;
                meter.spend(cells.saturating_mul(cells) / 4)?;
                cells
            }
            Cost::Result(size) => {
                let bytes = size(arguments);
                self.reserve(bytes)?;
                return self.process.meter.admit(bytes);
            }
        };
        meter.allocated = meter.allocated.saturating_add(cells * CELL);
        Ok(meter.spend(cells)?)
    }
}

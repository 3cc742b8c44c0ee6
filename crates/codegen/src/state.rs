//! What each register holds at one point.

use beam_lib::code::Register;
use smallvec::SmallVec;
use ssa::ir::Value;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Content {
    /// Not safe for the garbage collector to look at.
    Undefined,
    /// A term that is of no further use.
    Junk,
    /// A slot that keeps nothing alive: `[]`, or the tag of a `try`.
    Clear,
    Value(Value),
}

#[derive(Default)]
pub(crate) struct State {
    pub xs: SmallVec<[Content; 8]>,
    /// By slot, which counts from the highest Y register. `None` without a frame.
    pub frame: Option<SmallVec<[Content; 6]>>,
    /// A message is being matched. It lies outside the heap, so no part of it may go on the stack.
    pub in_receive: bool,
}

/// The derived one would copy a register at a time.
impl Clone for State {
    fn clone(&self) -> Self {
        State { xs: SmallVec::from_slice(&self.xs), frame: self.frame.as_deref().map(SmallVec::from_slice), ..*self }
    }
}

impl State {
    /// Keeps what also holds in `other`.
    pub fn merge(&mut self, other: &State) {
        fn merge(ours: &mut [Content], theirs: &[Content]) {
            for (ours, &theirs) in ours.iter_mut().zip(theirs).filter(|(ours, theirs)| *ours != *theirs) {
                *ours = if *ours == Content::Undefined || theirs == Content::Undefined {
                    Content::Undefined
                } else {
                    Content::Junk
                };
            }
        }
        self.xs.truncate(other.xs.len());
        merge(&mut self.xs, &other.xs);
        merge(self.frame.as_deref_mut().unwrap_or_default(), other.slots());
    }

    pub fn slots(&self) -> &[Content] {
        self.frame.as_deref().unwrap_or_default()
    }

    pub fn y(&self, slot: usize) -> Register {
        Register::Y((self.slots().len() - 1 - slot) as u16)
    }

    #[inline]
    pub fn content(&mut self, register: Register) -> &mut Content {
        match register {
            Register::X(index) => {
                while self.xs.len() <= usize::from(index) {
                    self.xs.push(Content::Undefined);
                }
                &mut self.xs[usize::from(index)]
            }
            Register::Y(index) => {
                let slots = self.frame.as_deref_mut().unwrap_or_default();
                slots.iter_mut().nth_back(index.into()).expect("the slot is in the frame")
            }
        }
    }
}

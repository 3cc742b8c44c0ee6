//! What the registers, the stack frame and the heap hold at one point.

use std::num::NonZero;

use smallvec::SmallVec;

use super::{Checked, Rule};
use crate::code::{Operand, Register};

const MAX_REGISTERS: u64 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Undefined,
    /// A tag on only some paths: safe for the garbage collector, and of no other use.
    Junk,
    Tag,
    Term,
    /// A match context, with the position of the instruction that made it if that is known.
    Context(Option<NonZero<u16>>),
    TermOrContext,
}

impl Content {
    fn merge(self, other: Content) -> Content {
        match (self, other) {
            _ if self == other => self,
            (Content::Undefined, _) | (_, Content::Undefined) => Content::Undefined,
            (Content::Junk | Content::Tag, _) | (_, Content::Junk | Content::Tag) => Content::Junk,
            (Content::Context(_), Content::Context(_)) => Content::Context(None),
            _ => Content::TermOrContext,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Heap {
    pub words: u32,
    pub floats: u32,
    pub funs: u32,
}

impl Heap {
    pub fn words(words: u64) -> Heap {
        Heap { words: words.try_into().unwrap_or(u32::MAX), ..Heap::default() }
    }

    pub fn of(operand: Operand) -> Checked<Heap> {
        match operand {
            Operand::Unsigned(words) => Ok(Heap::words(words)),
            Operand::Allocation { words, floats, funs } => Ok(Heap { words, floats, funs }),
            _ => Err(Rule::Malformed),
        }
    }

    pub fn take(&mut self, need: Heap) -> Checked {
        let left = |have: u32, need: u32| have.checked_sub(need).ok_or(Rule::Heap);
        *self = Heap {
            words: left(self.words, need.words)?,
            floats: left(self.floats, need.floats)?,
            funs: left(self.funs, need.funs)?,
        };
        Ok(())
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Frame {
    #[default]
    None,
    Allocated,
    /// The paths disagree, which code that only raises an exception does not mind.
    Undecided,
}

type Contents = SmallVec<[Content; 8]>;

#[derive(Default)]
pub(super) struct State {
    xs: Contents,
    /// From the highest Y register down, so that `trim` drops the last.
    slots: Contents,
    frame: Frame,
    /// What is reserved and not yet used.
    pub heap: Heap,
}

/// Makes `ours` hold for `theirs` too, and tells whether that has changed it.
fn merge(ours: &mut Contents, theirs: &[Content]) -> bool {
    let mut changed = ours.len() > theirs.len();
    ours.truncate(theirs.len());
    for (ours, &theirs) in ours.iter_mut().zip(theirs).filter(|(ours, theirs)| *ours != *theirs) {
        let merged = ours.merge(theirs);
        changed |= std::mem::replace(ours, merged) != merged;
    }
    changed
}

#[inline]
fn register(operand: Operand) -> Option<Register> {
    if let Operand::Register(register) | Operand::Typed(register, _) = operand { Some(register) } else { None }
}

impl State {
    /// Only a function of the same module can pass a match context.
    pub fn at_entry(arity: u32, exported: bool) -> Checked<State> {
        let content = if exported { Content::Term } else { Content::TermOrContext };
        let arity = u8::try_from(arity).map_err(|_| Rule::Arity(arity))?;
        Ok(State { xs: Contents::from_elem(content, arity.into()), ..State::default() })
    }

    /// A clone that copies whole slices.
    pub fn duplicate(&self) -> State {
        State { xs: Contents::from_slice(&self.xs), slots: Contents::from_slice(&self.slots), ..*self }
    }

    /// Keeps what also holds in `other`, and tells whether anything was lost.
    pub fn merge(&mut self, other: &State) -> bool {
        let (heap, frame) = (self.heap, self.frame);
        self.heap = Heap {
            words: heap.words.min(other.heap.words),
            floats: heap.floats.min(other.heap.floats),
            funs: heap.funs.min(other.heap.funs),
        };
        let (size, common) = (self.slots.len(), self.slots.len().min(other.slots.len()));
        if (frame, size) != (other.frame, other.slots.len()) {
            self.frame = Frame::Undecided;
            self.slots.drain(..size - common);
        }
        merge(&mut self.xs, &other.xs)
            | merge(&mut self.slots, &other.slots[other.slots.len() - common..])
            | ((heap, frame, size) != (self.heap, self.frame, common))
    }

    /// The state in the handler of the `try` or `catch` that has just begun. An exception needs initialised slots.
    pub fn when_caught(&self, has_result: bool) -> State {
        let later = |&content| if let Content::Tag = content { content } else { Content::TermOrContext };
        let xs = Contents::from_elem(Content::Term, has_result.into());
        State { xs, slots: self.slots.iter().map(later).collect(), frame: self.frame, heap: Heap::default() }
    }

    #[inline]
    fn slot(&self, y: u16) -> Checked<usize> {
        self.slots.len().checked_sub(usize::from(y) + 1).ok_or(Rule::NoRegister(Register::Y(y)))
    }

    #[inline]
    pub fn read(&self, operand: Operand) -> Checked<Content> {
        let Some(register) = register(operand) else {
            let is_term = matches!(
                operand,
                Operand::Atom(_) | Operand::Nil | Operand::Integer(_) | Operand::Literal(_) | Operand::Unsigned(_)
            );
            return if is_term { Ok(Content::Term) } else { Err(Rule::Malformed) };
        };
        let content = match register {
            Register::X(x) => self.xs.get(usize::from(x)).copied().unwrap_or(Content::Undefined),
            Register::Y(y) => self.slots[self.slot(y)?],
        };
        match content {
            Content::Undefined => Err(Rule::Uninitialised(register)),
            Content::Junk | Content::Tag => Err(Rule::Tag(register)),
            _ => Ok(content),
        }
    }

    pub fn read_if_register(&self, operand: Operand) -> Checked {
        register(operand).map_or(Ok(()), |_| self.read(operand).map(drop))
    }

    /// Reads a term that will outlive the instruction. A match context changes, so none may.
    #[inline]
    pub fn let_escape(&self, operand: Operand) -> Checked {
        match (self.read(operand)?, register(operand)) {
            (Content::Context(_), Some(register)) => Err(Rule::SharedContext(register)),
            _ => Ok(()),
        }
    }

    pub fn use_context(&self, operand: Operand) -> Checked {
        let register = register(operand).ok_or(Rule::Malformed)?;
        if self.read(operand)? == Content::Term { Err(Rule::NoContext(register)) } else { Ok(()) }
    }

    #[inline]
    pub fn write(&mut self, operand: Operand, content: Content) -> Checked {
        match register(operand).ok_or(Rule::Malformed)? {
            Register::X(_) if content == Content::Tag => return Err(Rule::Malformed),
            Register::X(x) if let Some(held) = self.xs.get_mut(usize::from(x)) => *held = content,
            Register::X(x) if u64::from(x) < MAX_REGISTERS - 1 => {
                (self.xs.len()..x.into()).for_each(|_| self.xs.push(Content::Undefined));
                self.xs.push(content);
            }
            register @ Register::X(_) => return Err(Rule::NoRegister(register)),
            register @ Register::Y(y) => {
                let slot = self.slot(y)?;
                if std::mem::replace(&mut self.slots[slot], content) == Content::Tag {
                    return Err(Rule::Tag(register));
                }
            }
        }
        Ok(())
    }

    pub fn remove_tag(&mut self, operand: Operand) -> Checked {
        let Some(register @ Register::Y(y)) = register(operand) else { return Err(Rule::Malformed) };
        let slot = self.slot(y)?;
        if std::mem::replace(&mut self.slots[slot], Content::Term) == Content::Tag {
            Ok(())
        } else {
            Err(Rule::NoTag(register))
        }
    }

    /// A garbage collection, which looks at the first `live` X registers and the whole frame.
    pub fn collect(&mut self, live: u64) -> Checked {
        let defined = self.xs.iter().take_while(|&&content| content != Content::Undefined).count();
        if (defined as u64) < live {
            return Err(Rule::Uninitialised(Register::X(defined as u16)));
        }
        self.xs.truncate(live as usize);
        self.heap = Heap::default();
        self.expect_initialised_slots()
    }

    /// Hands over the X registers. A local function may take each match context once.
    pub fn pass_arguments(&self, local: bool) -> Checked {
        for (x, content) in self.xs.iter().enumerate() {
            if let Content::Context(made_at) = content
                && (!local || made_at.is_some() && self.xs[..x].contains(content))
            {
                return Err(Rule::SharedContext(Register::X(x as u16)));
            }
        }
        Ok(())
    }

    pub fn set_results(&mut self, count: usize) {
        self.xs.clear();
        (0..count).for_each(|_| self.xs.push(Content::Term));
    }

    /// The Y register of the first slot, from `start` on, that holds `content`.
    fn find_slot(&self, start: usize, content: Content) -> Option<Register> {
        self.slots[start..].iter().rev().position(|&held| held == content).map(|y| Register::Y(y as u16))
    }

    pub fn expect_initialised_slots(&self) -> Checked {
        self.find_slot(0, Content::Undefined).map_or(Ok(()), |slot| Err(Rule::Uninitialised(slot)))
    }

    pub fn expect_frame(&self) -> Checked {
        if self.frame == Frame::Allocated { Ok(()) } else { Err(Rule::NoFrame) }
    }

    pub fn expect_no_frame(&self) -> Checked {
        if self.frame == Frame::None { Ok(()) } else { Err(Rule::Frame) }
    }

    pub fn allocate(&mut self, size: u64) -> Checked {
        self.expect_no_frame()?;
        if size > MAX_REGISTERS {
            return Err(Rule::NoRegister(Register::Y(MAX_REGISTERS as u16)));
        }
        self.frame = Frame::Allocated;
        self.slots = Contents::from_elem(Content::Undefined, size as usize);
        Ok(())
    }

    pub fn trim(&mut self, dropped: u64, kept: u64) -> Checked {
        self.expect_frame()?;
        if dropped.checked_add(kept) != Some(self.slots.len() as u64) {
            return Err(Rule::FrameSize(self.slots.len()));
        }
        if let Some(tag) = self.find_slot(kept as usize, Content::Tag) {
            return Err(Rule::Tag(tag));
        }
        self.slots.truncate(kept as usize);
        Ok(())
    }

    pub fn deallocate(&mut self, size: u64) -> Checked {
        self.trim(size, 0)?;
        self.frame = Frame::None;
        Ok(())
    }
}

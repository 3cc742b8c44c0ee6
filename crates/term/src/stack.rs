//! Growing the stack as deep nesting needs.

use std::cell::Cell;

/// What one level of a recursion may use, with all that it calls.
const RED_ZONE: usize = 128 << 10;
const SEGMENT: usize = 8 << 20;

thread_local! {
    /// The start and the length of the addresses that are known to have room below them. Asking `stacker` at every
    /// level would cost as much as the level itself.
    static ROOMY: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

/// Runs one level of a recursion, on a fresh stack segment if the current one is nearly full.
///
/// Every function that recurses over user input goes through this, so nesting never overflows the stack.
#[inline]
pub fn recurse<R>(level: impl FnOnce() -> R) -> R {
    if has_room() { level() } else { on_new_segment(level) }
}

/// Whether [`recurse`] would stay on this segment.
#[doc(hidden)]
#[inline]
pub fn has_room() -> bool {
    let (start, length) = ROOMY.get();
    here().wrapping_sub(start) < length || measure()
}

#[inline(always)]
fn here() -> usize {
    let marker = 0_u8;
    (&raw const marker).addr()
}

#[cold]
fn measure() -> bool {
    let spare = stacker::remaining_stack().unwrap_or(0).saturating_sub(RED_ZONE);
    ROOMY.set((here().wrapping_sub(spare), spare));
    spare > 0
}

#[cold]
#[inline(never)]
fn on_new_segment<R>(level: impl FnOnce() -> R) -> R {
    /// The segment's addresses may come back as part of another.
    struct Forget;

    impl Drop for Forget {
        fn drop(&mut self) {
            ROOMY.set((0, 0));
        }
    }

    let _forget = Forget;
    stacker::grow(SEGMENT, level)
}

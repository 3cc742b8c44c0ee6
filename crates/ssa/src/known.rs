//! The functions of `erlang` that the back end treats in a way of their own.

use lower::tree::Callee;
use term::{Atom, Mfa, atom};

pub(crate) const THROW: Mfa = Mfa { module: Atom::ERLANG, function: Atom::THROW, arity: 1 };

pub(crate) fn setelement() -> Mfa {
    Mfa { module: Atom::ERLANG, function: atom!("setelement"), arity: 3 }
}

pub(crate) fn append() -> Mfa {
    Mfa { module: Atom::ERLANG, function: atom!("++"), arity: 2 }
}

/// Whether a call is `!`, which has an instruction of its own.
pub fn is_send(mfa: Mfa) -> bool {
    mfa == Mfa { module: Atom::ERLANG, function: atom!("!"), arity: 2 }
}

/// Whether a call never returns.
pub(crate) fn always_raises(mfa: Mfa) -> bool {
    mfa.module == Atom::ERLANG
        && matches!((mfa.function, mfa.arity), (Atom::ERROR, 1..=3) | (Atom::EXIT | Atom::THROW, 1))
}

/// If the function makes a reference: the element of its result that holds it, or `None` for the result itself.
pub(crate) fn reference_in_result(mfa: Mfa) -> Option<Option<u32>> {
    match (mfa.module, mfa.function.as_str(), mfa.arity) {
        (Atom::ERLANG, "make_ref", 0) | (Atom::ERLANG, "monitor", 2 | 3) | (Atom::ERLANG, "alias", 0 | 1) => Some(None),
        (Atom::ERLANG, "spawn_request", 1..=5) => Some(None),
        (Atom::ERLANG, "spawn_monitor", 1..=4) => Some(Some(1)),
        _ => None,
    }
}

/// Raising and sending have instructions of their own, and a new reference may need a marker bound after it.
pub(crate) fn is_tail_callable(callee: Callee) -> bool {
    match callee {
        Callee::Remote(mfa) if mfa.module == Atom::ERLANG => {
            !always_raises(mfa) && !is_send(mfa) && reference_in_result(mfa).is_none()
        }
        _ => true,
    }
}

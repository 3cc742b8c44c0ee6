//! Keeps two comparisons from being fused into a range test that the JIT gets wrong. `docs/virtual-machines.md`
//! describes both faults.

use beam_lib::code::{Opcode, Operand as Arg};
use beam_lib::limits::{Fusion, fusion};

/// Mends the operands of two `is_ge` that follow `before`, and returns the opcode that the second must have.
pub(crate) fn mend(before: Option<(Opcode, &[Arg])>, first: &mut [Arg], second: &mut [Arg]) -> Opcode {
    match fusion(before, first, second) {
        Fusion::Sound => Opcode::IsGe,
        // The outcome of the second is certain, and the strict comparison gives it too.
        Fusion::Descending => {
            second.swap(1, 2);
            Opcode::IsLt
        }
        // Without a type, the JIT takes a path on which it trusts no cached register.
        Fusion::Wide => {
            for operand in first.iter_mut().chain(second) {
                if let Arg::Typed(register, _) = *operand {
                    *operand = Arg::Register(register);
                }
            }
            Opcode::IsGe
        }
    }
}

//! The operands that building and matching binaries have in common.

use beam_lib::code::{Operand as Arg, Register};
use lower::ops::{Endian, Format, SegmentKind};
use ssa::ir::{Operand, Value};
use term::{Term, atom};

use crate::registers::Registers;

pub(crate) fn unsigned(value: impl Into<u64>) -> Arg {
    Arg::Unsigned(value.into())
}

/// The flags as the older instructions take them.
pub(crate) fn flag_bits(format: Format) -> Arg {
    let endian: u8 = match format.endian {
        Endian::Big => 0,
        Endian::Little => 2,
        Endian::Native => 16,
    };
    unsigned(endian | u8::from(format.signed) << 2)
}

/// The flags as the newer instructions take them.
pub(crate) fn flag_list(regs: &mut Registers, endian: Endian, signed: bool) -> Arg {
    let endian = match endian {
        Endian::Big if !signed => return Arg::Nil,
        Endian::Big => None,
        Endian::Little => Some(atom!("little")),
        Endian::Native => Some(atom!("native")),
    };
    regs.code.constant(&Term::list(endian.into_iter().chain(signed.then(|| atom!("signed"))).map(Term::Atom)))
}

/// The loaders take no constant size but a small natural number.
pub(crate) fn load_size(regs: &mut Registers, kind: SegmentKind, size: Operand) -> Option<Register> {
    if kind.has_size() && !matches!(size, Operand::Integer(0..)) { regs.load(size) } else { None }
}

pub(crate) fn loaded_or_typed(regs: &mut Registers, inst: Value, index: usize, loaded: Option<Register>) -> Arg {
    loaded.map_or_else(|| regs.typed(inst, index), Arg::Register)
}

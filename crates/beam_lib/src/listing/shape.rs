//! How the operands of an instruction are arranged in a listing, where that differs from the file.

use crate::code::Opcode::{self, *};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// `{name, Operands...}`, or the bare name.
    Plain,
    /// `{test, name, Fail, [Operands...]}`
    Test,
    /// `{test, name, Fail, Source, {list, ...}}`
    TestWithList,
    /// `{test, name, Fail, Live, [Source, Operands...], Destination}`; in the file, Live follows Source.
    TestWithResult,
    /// `{bif, name, Fail, [Arguments...], Destination}` for an instruction of its own.
    Operator,
    /// The same for a call of an imported BIF.
    Bif,
    /// `{gc_bif, Name, Fail, Live, [Arguments...], Destination}`
    GcBif,
}

pub(super) fn shape(opcode: Opcode) -> Shape {
    match opcode {
        IsLt | IsGe | IsEq | IsNe | IsEqExact | IsNeExact | IsInteger | IsFloat | IsNumber | IsAtom | IsPid
        | IsReference | IsPort | IsNil | IsBinary | IsConstant | IsList | IsNonemptyList | IsTuple | TestArity
        | IsFunction | IsBoolean | IsFunction2 | IsBitstr | IsMap | IsTaggedTuple | BsSkipBits2 | BsTestTail2
        | BsTestUnit | BsMatchString | BsSkipUtf8 | BsSkipUtf16 | BsSkipUtf32 | IsAnyNativeRecord | IsNativeRecord
        | IsRecordAccessible => Shape::Test,
        HasMapFields => Shape::TestWithList,
        BsStartMatch2 | BsStartMatch3 | BsGetInteger2 | BsGetFloat2 | BsGetBinary2 | BsGetUtf8 | BsGetUtf16
        | BsGetUtf32 => Shape::TestWithResult,
        Fadd | Fsub | Fmul | Fdiv | Fnegate | GetRecordField => Shape::Operator,
        Bif0 | Bif1 | Bif2 | Bif3 => Shape::Bif,
        GcBif1 | GcBif2 | GcBif3 => Shape::GcBif,
        _ => Shape::Plain,
    }
}

/// Which operand, in the file's order, a listing writes as `{field_flags, Names}`.
pub(super) fn flags_position(opcode: Opcode) -> Option<usize> {
    match opcode {
        BsGetInteger2 | BsGetFloat2 | BsGetBinary2 => Some(5),
        BsSkipBits2 => Some(4),
        BsGetUtf8 | BsGetUtf16 | BsGetUtf32 | BsSkipUtf8 | BsSkipUtf16 | BsSkipUtf32 => Some(3),
        _ => None,
    }
}

pub(super) const LITTLE: u64 = 0x02;
pub(super) const SIGNED: u64 = 0x04;
pub(super) const NATIVE: u64 = 0x10;

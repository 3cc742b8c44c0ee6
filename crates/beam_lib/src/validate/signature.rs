//! What each instruction does with its operands.

use crate::code::Opcode;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Read, and not kept.
    Source,
    /// Read, and kept in another term.
    Stored,
    /// A match context that is read.
    Context,
    /// A register that gets a term.
    Result,
    /// Where control goes on failure, or zero for an exception.
    Failure,
    /// Where control may go.
    Branch,
    /// How many X registers survive a garbage collection.
    Live,
    Count,
    Float,
    /// A list, whose registers are read.
    Sources,
    /// A list of what is stored.
    AllStored,
    /// A list that the instruction's own rule looks at.
    Items,
    /// An operand that needs no check, or that the instruction's own rule looks at.
    Other,
}

/// `None` for the instructions that OTP 27 and later do not load.
pub(super) fn signature(opcode: Opcode) -> Option<&'static [Role]> {
    use Opcode::*;
    use Role::*;
    Some(match opcode {
        Return | Send | RemoveMessage | Timeout | IfEnd | BsInitWritable | BuildStacktrace | RawRaise | OnLoad
        | NifStart => &[],
        Label | Jump => &[Branch],
        Annotation | Line | TryEnd | TryCase | CatchEnd | Wait | LoopRecEnd => &[Other],
        Move | Swap | Fmove | Try | Catch | ExecutableLine => &[Other, Other],
        FuncInfo => &[Other, Other, Count],
        DebugLine => &[Other, Other, Other, Other],

        Call | CallOnly | CallExt | CallExtOnly => &[Count, Other],
        CallLast | CallExtLast => &[Count, Other, Count],
        CallFun | Apply | Deallocate => &[Count],
        ApplyLast | Trim => &[Count, Count],
        CallFun2 => &[Other, Count, Source],
        Badmatch | CaseEnd | TryCaseEnd | Badrecord | RecvMarkerClear | RecvMarkerUse => &[Source],
        Raise | RecvMarkerBind => &[Source, Source],
        RecvMarkerReserve => &[Result],
        LoopRec => &[Branch, Result],
        WaitTimeout => &[Other, Source],

        Allocate => &[Count, Live],
        AllocateHeap => &[Count, Other, Live],
        TestHeap => &[Other, Live],
        InitYregs => &[Items],

        Bif0 => &[Other, Result],
        Bif1 => &[Failure, Other, Source, Result],
        Bif2 => &[Failure, Other, Source, Source, Result],
        Bif3 => &[Failure, Other, Source, Source, Source, Result],
        GcBif1 => &[Failure, Live, Other, Source, Result],
        GcBif2 => &[Failure, Live, Other, Source, Source, Result],
        GcBif3 => &[Failure, Live, Other, Source, Source, Source, Result],
        Fconv => &[Source, Float],
        Fadd | Fsub | Fmul | Fdiv => &[Failure, Float, Float, Float],
        Fnegate => &[Failure, Float, Float],

        IsInteger | IsFloat | IsNumber | IsAtom | IsPid | IsReference | IsPort | IsNil | IsBinary | IsList
        | IsNonemptyList | IsTuple | IsFunction | IsBoolean | IsBitstr | IsMap | IsAnyNativeRecord => &[Branch, Source],
        IsLt | IsGe | IsEq | IsNe | IsEqExact | IsNeExact | IsFunction2 | IsRecordAccessible => {
            &[Branch, Source, Source]
        }
        TestArity => &[Branch, Source, Count],
        IsTaggedTuple => &[Branch, Source, Count, Other],
        IsNativeRecord => &[Branch, Source, Other, Other],
        HasMapFields => &[Branch, Source, Sources],
        SelectVal | SelectTupleArity => &[Source, Branch, Items],

        GetHd | GetTl => &[Source, Result],
        GetList => &[Source, Result, Result],
        GetTupleElement => &[Source, Count, Result],
        GetMapElements | GetRecordElements => &[Branch, Source, Items],
        GetRecordField => &[Failure, Source, Other, Other, Result],
        SetTupleElement => &[Stored, Source, Count],
        PutList => &[Stored, Stored, Result],
        PutTuple2 => &[Result, AllStored],
        MakeFun3 => &[Other, Result, AllStored],
        UpdateRecord => &[Other, Count, Source, Result, AllStored],
        PutMapAssoc | PutMapExact => &[Failure, Source, Result, Live, AllStored],
        PutRecord => &[Failure, Other, Source, Result, Live, AllStored],

        BsCreateBin => &[Failure, Other, Live, Count, Result, Sources],
        BsStartMatch3 => &[Failure, Source, Live, Other],
        BsStartMatch4 => &[Other, Live, Source, Other],
        BsMatch => &[Failure, Context, Items],
        BsGetTail | BsGetPosition => &[Context, Result, Live],
        BsSetPosition => &[Context, Source],
        BsGetInteger2 | BsGetFloat2 | BsGetBinary2 => &[Branch, Context, Live, Source, Count, Other, Result],
        BsSkipBits2 => &[Branch, Context, Source, Count, Other],
        BsGetUtf8 | BsGetUtf16 | BsGetUtf32 => &[Branch, Context, Live, Other, Result],
        BsSkipUtf8 | BsSkipUtf16 | BsSkipUtf32 => &[Branch, Context, Count, Other],
        BsTestTail2 | BsTestUnit => &[Branch, Context, Count],
        BsMatchString => &[Branch, Context, Count, Other],
        _ => return None,
    })
}

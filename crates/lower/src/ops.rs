//! The primitive operations, shared by the core tree and SSA.

pub use term::segment::{Endian, Format, SegmentKind};
use term::{Atom, Mfa, atom};

/// A place that stack traces can report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    pub file: Atom,
    /// Zero for no place.
    pub number: u32,
}

impl Line {
    pub const NONE: Line = Line { file: Atom::UNDEFINED, number: 0 };
}

/// Whether the compiler knows anything about a function of this module.
#[inline]
pub(crate) fn has_known_functions(module: Atom) -> bool {
    module == Atom::ERLANG || module == atom!("lists") || module == atom!("maps") || module == atom!("math")
}

macro_rules! erlang_functions {
    ($(#[$doc:meta])* $kind:ident { $($variant:ident = $name:literal/$arity:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $kind { $($variant),* }

        impl $kind {
            pub fn find(name: &str, arity: usize) -> Option<Self> {
                match (name, arity) { $(($name, $arity) => Some(Self::$variant),)* _ => None }
            }

            pub fn mfa(self) -> Mfa {
                let (function, arity) = match self { $(Self::$variant => (atom!($name), $arity)),* };
                Mfa { module: Atom::ERLANG, function, arity }
            }
        }
    };
}

erlang_functions! {
    /// The functions that have an instruction of their own, which needs no stack frame and can jump when it fails.
    Bif {
        Add = "+"/2, Subtract = "-"/2, Multiply = "*"/2, Divide = "/"/2, Div = "div"/2, Rem = "rem"/2,
        Band = "band"/2, Bor = "bor"/2, Bxor = "bxor"/2, Bsl = "bsl"/2, Bsr = "bsr"/2, Bnot = "bnot"/1,
        Negate = "-"/1, Plus = "+"/1, Abs = "abs"/1,
        Float = "float"/1, Round = "round"/1, Trunc = "trunc"/1, Floor = "floor"/1, Ceil = "ceil"/1,
        Length = "length"/1, Size = "size"/1, ByteSize = "byte_size"/1, BitSize = "bit_size"/1,
        MapSize = "map_size"/1, BinaryPart2 = "binary_part"/2, BinaryPart3 = "binary_part"/3,
        Not = "not"/1, And = "and"/2, Or = "or"/2, Xor = "xor"/2, Min = "min"/2, Max = "max"/2,
        Element = "element"/2, Hd = "hd"/1, Tl = "tl"/1, TupleSize = "tuple_size"/1,
        MapGet = "map_get"/2, IsMapKey = "is_map_key"/2,
        SelfPid = "self"/0, ThisNode = "node"/0, Node = "node"/1, Get = "get"/1,
        IsFunction2 = "is_function"/2, IsRecord2 = "is_record"/2, IsRecord3 = "is_record"/3,
        IsInteger3 = "is_integer"/3,
    }
}

impl Bif {
    /// Whether it may allocate, and so must be told which registers are live.
    pub fn collects_garbage(self) -> bool {
        self as u8 <= Bif::BinaryPart3 as u8
    }

    /// Whether equal arguments always give equal results.
    pub fn is_pure(self) -> bool {
        !matches!(self, Bif::Get | Bif::ThisNode | Bif::Node)
    }
}

erlang_functions! {
    /// The comparison operators.
    Comparison {
        ExactEqual = "=:="/2, ExactNotEqual = "=/="/2, Equal = "=="/2, NotEqual = "/="/2,
        Less = "<"/2, LessOrEqual = "=<"/2, Greater = ">"/2, GreaterOrEqual = ">="/2,
    }
}

erlang_functions! {
    /// The type tests of one argument.
    TypeTest {
        Atom = "is_atom"/1, Binary = "is_binary"/1, Bitstring = "is_bitstring"/1, Boolean = "is_boolean"/1,
        Float = "is_float"/1, Function = "is_function"/1, Integer = "is_integer"/1, List = "is_list"/1,
        Map = "is_map"/1, Number = "is_number"/1, Pid = "is_pid"/1, Port = "is_port"/1,
        Reference = "is_reference"/1, Tuple = "is_tuple"/1, NativeRecord = "is_record"/1,
    }
}

/// A question that cannot fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Compare(Comparison),
    Is(TypeTest),
    Cons,
    /// A tuple of this size whose first element is this atom.
    Tagged(Atom, u32),
    /// A fun of this arity.
    Function(u8),
    /// Of a native record: that it has this module and name.
    RecordNamed(Atom, Atom),
    /// Of a native record: that its fields may be used from here, as from another module or by whoever defines it.
    RecordAccessible {
        external: bool,
    },
}

impl Test {
    pub const EXACT_EQUAL: Test = Test::Compare(Comparison::ExactEqual);

    /// The function that gives the answer as a value.
    pub fn mfa(self) -> Option<Mfa> {
        match self {
            Test::Compare(comparison) => Some(comparison.mfa()),
            Test::Is(kind) => Some(kind.mfa()),
            _ => None,
        }
    }
}

/// How code names a native record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RecordId {
    Local(Atom),
    External(Atom, Atom),
    Anonymous,
}

/// A segment of a binary being built. Its value and its size (`[]` if it has none) are two of the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Segment {
    pub format: Format,
    /// Its position in the source, from 1, which errors report.
    pub number: u32,
}

//! What built-in functions take and give.

use lower::ops::Bif;
use term::Mfa;

use super::arithmetic;
use crate::types::{Kinds, Range, Type};

/// No list, map or bitstring is longer than this.
const MAX_LENGTH: i64 = (1 << 58) - 1;
const MAX_TUPLE_SIZE: i64 = (1 << 24) - 1;

pub(super) struct Signature {
    /// What the arguments must have been if the call returns.
    pub arguments: [Type; 2],
    pub result: Type,
    /// Whether arguments of the types given cannot make it fail.
    pub safe: bool,
}

/// The signature of `bif` for first and second arguments of these types.
pub(super) fn bif(bif: Bif, a: &Type, b: &Type) -> Signature {
    const ANY: Type = Type::ANY;
    let of = Type::of;
    // `total`: it cannot fail on any arguments of the types that it takes.
    let (arguments, result, total) = match bif {
        Bif::Add | Bif::Subtract | Bif::Multiply => return numeric(bif, a, b, Type::NUMBER),
        Bif::Negate | Bif::Plus | Bif::Abs => return numeric(bif, a, &Type::between(0, 0), Type::NUMBER),
        Bif::Bnot => return numeric(bif, a, &Type::between(0, 0), Type::INTEGER),
        Bif::Div | Bif::Rem | Bif::Band | Bif::Bor | Bif::Bxor | Bif::Bsl | Bif::Bsr => {
            return numeric(bif, a, b, Type::INTEGER);
        }
        Bif::Divide => ([Type::NUMBER; 2], of(Kinds::FLOAT), false),
        Bif::Float => ([Type::NUMBER, ANY], of(Kinds::FLOAT), false),
        Bif::Round | Bif::Trunc | Bif::Floor | Bif::Ceil => ([Type::NUMBER, ANY], Type::INTEGER, true),
        Bif::Length => ([of(Kinds::LIST), ANY], Type::between(a.is(Kinds::CONS).into(), MAX_LENGTH), false),
        Bif::Size => ([of(Kinds::TUPLE.or(Kinds::BITS)), ANY], Type::between(0, MAX_LENGTH), true),
        Bif::ByteSize | Bif::BitSize => ([of(Kinds::BITS), ANY], Type::between(0, MAX_LENGTH), true),
        Bif::MapSize => ([of(Kinds::MAP), ANY], Type::between(0, MAX_LENGTH), true),
        Bif::TupleSize => {
            let (min, max) = a.tuple_size().map_or((0, MAX_TUPLE_SIZE), |size| (size.into(), size.into()));
            ([of(Kinds::TUPLE), ANY], Type::between(min, max), true)
        }
        Bif::BinaryPart2 | Bif::BinaryPart3 => ([of(Kinds::BITS), ANY], Type::BINARY, false),
        Bif::Not => ([Type::BOOLEAN, ANY], Type::BOOLEAN, true),
        Bif::And | Bif::Or | Bif::Xor => ([Type::BOOLEAN; 2], Type::BOOLEAN, true),
        Bif::Min | Bif::Max => ([ANY; 2], extreme(bif, a, b), true),
        Bif::Element => {
            let positions = Type::between(1, b.tuple_size().map_or(MAX_TUPLE_SIZE, i64::from));
            ([positions, of(Kinds::TUPLE)], ANY, b.tuple_size().is_some())
        }
        Bif::Hd | Bif::Tl => ([of(Kinds::CONS), ANY], ANY, true),
        Bif::MapGet => ([ANY, of(Kinds::MAP)], ANY, false),
        Bif::IsMapKey => ([ANY, of(Kinds::MAP)], Type::BOOLEAN, true),
        Bif::SelfPid => ([ANY; 2], of(Kinds::PID), true),
        Bif::ThisNode => ([ANY; 2], of(Kinds::ATOM), true),
        Bif::Node => ([of(Kinds::PID.or(Kinds::PORT).or(Kinds::REFERENCE)), ANY], of(Kinds::ATOM), true),
        Bif::Get => ([ANY; 2], ANY, true),
        Bif::IsFunction2 | Bif::IsRecord2 | Bif::IsRecord3 | Bif::IsInteger3 => ([ANY; 2], Type::BOOLEAN, false),
    };
    let possible = !a.meet(&arguments[0]).is_none() && !b.meet(&arguments[1]).is_none();
    let safe = total && a.within(&arguments[0]) && b.within(&arguments[1]);
    Signature { arguments, result: if possible { result } else { Type::NONE }, safe }
}

fn numeric(bif: Bif, a: &Type, b: &Type, takes: Type) -> Signature {
    let mut result = Type::NONE;
    if a.may_be(Kinds::INTEGER) && b.may_be(Kinds::INTEGER) {
        result = Type::integers(arithmetic::range(bif, a.range, b.range));
    }
    let floats = |a: &Type, b: &Type| a.may_be(Kinds::FLOAT) && b.may_be(Kinds::NUMBER);
    if takes.may_be(Kinds::FLOAT) && (floats(a, b) || floats(b, a)) {
        result.kinds = result.kinds.or(Kinds::FLOAT);
    }
    let divides_by_zero = matches!(bif, Bif::Div | Bif::Rem) && (b.range.min..=b.range.max).contains(&0);
    let safe = a.is(Kinds::INTEGER) && b.is(Kinds::INTEGER) && result.range.is_bounded() && !divides_by_zero;
    let second = if bif.mfa().arity == 2 { takes } else { Type::ANY };
    Signature { arguments: [takes, second], result, safe }
}

fn extreme(bif: Bif, a: &Type, b: &Type) -> Type {
    if !(a.is(Kinds::INTEGER) && b.is(Kinds::INTEGER)) {
        return a.join(b);
    }
    let pick = if bif == Bif::Min { i64::min } else { i64::max };
    Type::integers(Range { min: pick(a.range.min, b.range.min), max: pick(a.range.max, b.range.max) })
}

/// The elements of the list that a function of [`remote`] returns, given those of its first argument.
pub(super) fn list_element(mfa: Mfa, argument: Option<Type>) -> Type {
    match mfa.function.as_str() {
        "reverse" | "--" => argument.unwrap_or(Type::ANY),
        "binary_to_list" | "integer_to_list" | "float_to_list" => Type::between(0, 255),
        "atom_to_list" => Type::between(0, char::MAX as i64),
        _ => Type::ANY,
    }
}

/// What a function of another module returns; any list is proper. Only functions that the VM implements are listed, and
/// a few of `lists` whose results erlc relies on too, so that replacing a module cannot make a type wrong.
pub(super) fn remote(mfa: Mfa) -> Type {
    let of = Type::of;
    match (mfa.module.as_str(), mfa.function.as_str(), mfa.arity) {
        ("erlang", name, arity) => match (name, arity) {
            ("integer_to_list" | "float_to_list", 1 | 2) | ("pid_to_list" | "ref_to_list", 1) => of(Kinds::CONS),
            ("atom_to_list" | "tuple_to_list" | "binary_to_list" | "bitstring_to_list", 1) | ("--", 2) => {
                of(Kinds::LIST)
            }
            ("atom_to_binary" | "integer_to_binary" | "float_to_binary" | "term_to_binary", 1 | 2) => Type::BINARY,
            ("list_to_binary" | "iolist_to_binary" | "md5", 1) => Type::BINARY,
            ("list_to_bitstring", 1) => of(Kinds::BITS),
            ("list_to_atom" | "list_to_existing_atom" | "binary_to_atom" | "binary_to_existing_atom", 1 | 2) => {
                of(Kinds::ATOM)
            }
            ("list_to_integer" | "binary_to_integer", 1 | 2) => Type::INTEGER,
            ("monotonic_time" | "system_time" | "unique_integer", 0 | 1) => Type::INTEGER,
            ("list_to_float" | "binary_to_float", 1) => of(Kinds::FLOAT),
            ("iolist_size", 1) => Type::between(0, i64::MAX),
            ("phash", 2) => Type::between(1, 1 << 32),
            ("phash2", 1 | 2) => Type::between(0, u32::MAX.into()),
            ("list_to_tuple", 1) | ("setelement", 3) | ("make_tuple", 2 | 3) | ("append_element", 2) => {
                of(Kinds::TUPLE)
            }
            ("split_binary", 2) | ("spawn_monitor", 1..=4) => Type::tuple(2, None),
            ("make_ref", 0) | ("monitor", 2 | 3) => of(Kinds::REFERENCE),
            ("spawn" | "spawn_link", 1..=4) => of(Kinds::PID),
            ("function_exported", 3) | ("is_process_alive", 1) | ("is_record" | "is_integer", 3) => Type::BOOLEAN,
            _ => Type::ANY,
        },
        ("math", "sqrt" | "sin" | "cos" | "tan" | "exp" | "log" | "log2" | "log10" | "floor" | "ceil", 1)
        | ("math", "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "erf" | "erfc", 1)
        | ("math", "pow" | "atan2" | "fmod", 2) => of(Kinds::FLOAT),
        ("lists", "reverse", 1) => of(Kinds::LIST),
        ("lists", "member" | "all" | "any", 2) | ("lists", "keymember", 3) => Type::BOOLEAN,
        ("lists", "keyfind", 3) => of(Kinds::TUPLE.or(Kinds::FALSE)),
        ("lists", "keysearch", 3) => Type::tuple(2, Some(term::atom!("value"))).join(&of(Kinds::FALSE)),
        ("maps", "from_list", 1) | ("maps", "merge" | "remove" | "from_keys", 2) | ("maps", "put" | "update", 3) => {
            of(Kinds::MAP)
        }
        ("maps", "keys" | "values", 1) => of(Kinds::LIST),
        ("binary", "at", 2) | ("binary", "first" | "last", 1) => Type::between(0, 255),
        _ => Type::ANY,
    }
}

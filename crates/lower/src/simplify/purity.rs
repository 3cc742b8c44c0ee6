//! What erlc's simplifier takes for granted about functions.

use term::{Atom, Mfa, Release};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purity {
    /// A comparison or a type test: pure, safe, and with a boolean for its result.
    Test,
    /// Pure and safe.
    Total,
    /// Its result depends on its arguments alone, and it has no side effects.
    Pure,
    /// It never fails, and has no side effects.
    Safe,
    Raises,
    Unknown,
}

impl Purity {
    pub fn is_pure(self) -> bool {
        matches!(self, Purity::Test | Purity::Total | Purity::Pure)
    }

    pub fn is_safe(self) -> bool {
        matches!(self, Purity::Test | Purity::Total | Purity::Safe)
    }

    #[rustfmt::skip]
    pub fn of(Mfa { module, function, arity }: Mfa, release: Release) -> Purity {
        if module != Atom::ERLANG {
            return match (module.as_str(), function.as_str(), arity) {
                ("lists", "append" | "subtract", 2) | ("maps", "get" | "is_key", 2) | ("maps", "new", 0)
                | ("math", "acos" | "acosh" | "asin" | "asinh" | "atan" | "atanh" | "ceil" | "cos" | "cosh" | "erf" | "erfc"
                    | "exp" | "floor" | "log" | "log10" | "log2" | "sin" | "sinh" | "sqrt" | "tan" | "tanh", 1)
                | ("math", "atan2" | "fmod" | "pow", 2) | ("math", "pi", 0) => Purity::Pure,
                _ => Purity::Unknown,
            };
        }
        match (function.as_str(), arity) {
            ("==" | "/=" | "=:=" | "=/=" | "<" | "=<" | ">" | ">=", 2)
            | ("is_atom" | "is_binary" | "is_bitstring" | "is_boolean" | "is_float" | "is_function" | "is_integer"
                | "is_list" | "is_map" | "is_number" | "is_pid" | "is_port" | "is_reference" | "is_tuple", 1) => Purity::Test,
            ("is_record", 1) if release >= Release::Otp29 => Purity::Test,
            ("is_integer", 3) if release >= Release::Otp29 => Purity::Pure,
            ("max" | "min", 2) => Purity::Total,
            ("+" | "-" | "bnot" | "not" | "abs" | "atom_to_binary" | "atom_to_list" | "binary_to_atom" | "binary_to_float"
                | "binary_to_integer" | "binary_to_list" | "bit_size" | "byte_size" | "ceil" | "float" | "float_to_binary"
                | "float_to_list" | "floor" | "hd" | "integer_to_binary" | "integer_to_list" | "length" | "list_to_atom"
                | "list_to_binary" | "list_to_float" | "list_to_integer" | "list_to_pid" | "list_to_tuple" | "pid_to_list"
                | "round" | "size" | "tl" | "trunc" | "tuple_size" | "tuple_to_list", 1)
            | ("+" | "-" | "*" | "/" | "++" | "--" | "and" | "band" | "bor" | "bsl" | "bsr" | "bxor" | "div" | "or" | "rem"
                | "xor" | "atom_to_binary" | "binary_part" | "binary_to_atom" | "element" | "is_function" | "is_map_key"
                | "is_record" | "list_to_integer" | "map_get" | "split_binary", 2)
            | ("binary_part" | "binary_to_list" | "is_record" | "make_fun" | "setelement", 3) => Purity::Pure,
            ("date" | "get" | "get_cookie" | "group_leader" | "is_alive" | "make_ref" | "node" | "nodes" | "ports"
                | "pre_loaded" | "processes" | "registered" | "self" | "time", 0)
            | ("get" | "get_keys" | "term_to_binary", 1) => Purity::Safe,
            ("error", 1 | 2) | ("exit" | "throw", 1) => Purity::Raises,
            _ => Purity::Unknown,
        }
    }
}

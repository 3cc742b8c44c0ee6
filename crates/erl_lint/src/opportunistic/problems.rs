//! The texts of the opportunistic warnings.

use erl_parse::ast::{BinaryOp, UnaryOp};
use term::print::Format;
use term::{Atom, FunctionName, Mfa, Term};

const BINARY_FAILS: &str = "binary construction will fail with a 'badarg' exception";
const CANNOT_MATCH: &str = "this clause cannot match because";

problems! {
    /// A clause or pattern that never matches.
    enum NoMatch {
        Pattern = "nomatch_pattern", "pattern cannot possibly match";
        NoClause = "nomatch_no_clause", "no clause will ever match";
        ClauseType = "nomatch_clause_type", "{CANNOT_MATCH} of different types/sizes";
        Guard = "nomatch_guard", "{CANNOT_MATCH} its guard evaluates to 'false'";
        Shadowed = "nomatch_shadow", "{CANNOT_MATCH} a previous clause always matches";
        ShadowedBy(line: u32) = "nomatch_shadow", "{CANNOT_MATCH} a previous clause at line {line} always matches"
            => "move the more general clause last";
        ShadowedIn(function: FunctionName, line: u32) = "nomatch_shadow",
            "this clause for {}/{} cannot match because a previous clause at line {line} always matches",
            function.name.as_str(), function.arity => "move the more general clause last";
        SamePattern(line: u32) = "nomatch_shadow",
            "{CANNOT_MATCH} a previous clause at line {line} matches the same pattern as this clause";
        SegmentSize(size: Term) = "nomatch_bit_syntax_size",
            "{CANNOT_MATCH} '{}' is not a valid size for a binary segment", printed(&size);
        SegmentType(value: Term, kind: &'static str) = "nomatch_bit_syntax_type",
            "{CANNOT_MATCH} '{}' is not of the expected type '{kind}'", printed(&value);
        Negative(value: Term) = "nomatch_bit_syntax_unsigned",
            "{CANNOT_MATCH} the negative value {value} will never match the value of an 'unsigned' binary segment";
        Truncated(signed: bool, value: Term, size: i64) = "nomatch_bit_syntax_truncated",
            "{CANNOT_MATCH} the value {value} will not fit in {} binary segment of size {size}",
            if signed { "a 'signed'" } else { "an 'unsigned'" };
        CodePoint(value: Term) = "nomatch_bit_syntax_unicode",
            "{CANNOT_MATCH} the value {value} is not a valid Unicode code point";
    }
}

problems! {
    /// An expression that always fails, or a part of it that is always overridden.
    enum Failure {
        Call(callee: Callee, reason: Term) = "failed_eval", "{} will fail with a '{}' exception",
            callee.phrase("the call to", "evaluation of"), printed(&reason);
        NotFunction = "failed_bad_call", "invalid function call";
        NotName = "failed_bad_call", "invalid module and/or function name; this call will always fail";
        MapUpdate = "failed_bad_map_update", "map update will fail with a 'badmap' exception";
        SegmentType = "failed_bad_binary", "binary construction will fail because of a type mismatch";
        SegmentSize = "failed_bad_segment_size", "binary construction will fail because the size of a segment is invalid";
        ShortBinary = "failed_embedded_binary_size",
            "{BINARY_FAILS} (field size for binary/bitstring greater than actual size)";
        Unit(size: usize, unit: i64) = "failed_embedded_unit",
            "{BINARY_FAILS} (size {size} cannot be evenly divided by unit {unit})";
        CodePoint = "failed_bad_unicode", "{BINARY_FAILS} (invalid Unicode code point in a utf8/utf16/utf32 segment)";
        FloatSize = "failed_bad_float_size", "{BINARY_FAILS} (invalid size for a float segment)";
        RepeatedKey(key: Term) = "map_key_repeated", "key {} will be overridden in expression",
            if key.as_atom().is_some() { format!("'{}'", printed(&key)) } else { printed(&key) };
    }
}

problems! {
    /// A value that is computed for nothing.
    enum Ignored {
        Term = "ignored_useless_building", "a term is constructed, but never used";
        Result(callee: Callee) = "ignored_result",
            "the result of {} is ignored (suppress the warning by assigning the expression to the _ variable)",
            callee.phrase("calling", "evaluating");
        NoEffect(callee: Callee) = "ignored_no_effect", "{} has no effect",
            if callee.is_operator() {
                format!("use of operator {}", callee.function.function)
            } else {
                callee.phrase("the call to", "")
            };
    }
}

fn printed(term: &Term) -> String {
    Format::P.show(term).to_string()
}

/// A function as the warnings name it.
#[derive(Clone, Copy)]
pub(crate) struct Callee {
    pub function: Mfa,
    pub auto_imported: bool,
}

impl Callee {
    fn is_operator(self) -> bool {
        let name = self.function.function.as_str();
        self.function.module == Atom::ERLANG
            && (BinaryOp::from_text(name).is_some() || UnaryOp::from_text(name).is_some())
    }

    fn phrase(self, for_function: &str, for_operator: &str) -> String {
        let Mfa { module, function, arity } = self.function;
        match (module, function.as_str()) {
            (Atom::ERLANG, "make_fun") => "fun construction".to_owned(),
            _ if self.is_operator() => format!("{for_operator} operator {function}/{arity}"),
            _ if self.auto_imported => format!("{for_function} {function}/{arity}"),
            _ => format!("{for_function} {}", self.function),
        }
    }
}

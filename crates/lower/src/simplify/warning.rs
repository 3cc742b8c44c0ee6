//! The simplifier's warnings, in erlc's words.

use std::slice;

use diagnostic::Problem;
use erl_parse::ast::{BinaryOp, UnaryOp};
use erl_parse::internal::is_auto_imported;
use term::print::Format;
use term::{Atom, FunctionName, Mfa, Release, Term};

const BINARY_FAILS: &str = "binary construction will fail with a 'badarg' exception";
const CANNOT_MATCH: &str = "this clause cannot match because";

#[derive(Clone, Copy)]
pub(super) enum Warning<'a> {
    Pattern,
    NoClause,
    ClauseType,
    Guard,
    Shadowed,
    /// By a clause on this line, and in this function if they are its clauses.
    ShadowedBy(u32, Option<FunctionName>),
    SamePattern(u32),
    SegmentSize(&'a Term),
    SegmentType(&'a Term, &'static str),
    Negative(&'a Term),
    Truncated {
        value: &'a Term,
        signed: bool,
        size: u64,
    },
    CodePoint(&'a Term),

    CallFails(Mfa, &'a Term),
    NotFunction,
    NotName,
    MapUpdate,
    RecordUpdate,
    BadSegment,
    BadSize,
    ShortBinary,
    Unit {
        size: usize,
        unit: u16,
    },
    BadCodePoint,
    FloatSize,

    UnusedTerm,
    IgnoredResult(Mfa),
    NoEffect(Mfa),

    RepeatedKey(&'a Term),
}

impl Warning<'_> {
    pub fn problem(self, release: Release) -> Problem {
        use Warning::*;
        let cannot_match = |why: &str| format!("{CANNOT_MATCH} {why}");
        let binary_fails = |why: &str| format!("{BINARY_FAILS} ({why})");
        let (code, message) = match self {
            Pattern => ("nomatch_pattern", "pattern cannot possibly match".into()),
            NoClause => ("nomatch_no_clause", "no clause will ever match".into()),
            ClauseType => ("nomatch_clause_type", cannot_match("of different types/sizes")),
            Guard => ("nomatch_guard", cannot_match("its guard evaluates to 'false'")),
            Shadowed => ("nomatch_shadow", cannot_match("a previous clause always matches")),
            ShadowedBy(line, function) => {
                let of = function.map_or(String::new(), |f| format!(" for {}/{}", f.name.as_str(), f.arity));
                let message =
                    format!("this clause{of} cannot match because a previous clause at line {line} always matches");
                ("nomatch_shadow", message)
            }
            SamePattern(line) if release == Release::Otp27 => {
                ("nomatch_shadow", cannot_match(&format!("a previous clause at line {line} always matches")))
            }
            SamePattern(line) => {
                let why = format!("a previous clause at line {line} matches the same pattern as this clause");
                ("nomatch_shadow", cannot_match(&why))
            }
            SegmentSize(size) => {
                let why = format!("'{}' is not a valid size for a binary segment", printed(size));
                ("nomatch_bit_syntax_size", cannot_match(&why))
            }
            SegmentType(value, kind) => {
                let why = format!("'{}' is not of the expected type '{kind}'", printed(value));
                ("nomatch_bit_syntax_type", cannot_match(&why))
            }
            Negative(value) => {
                let why =
                    format!("the negative value {value} will never match the value of an 'unsigned' binary segment");
                ("nomatch_bit_syntax_unsigned", cannot_match(&why))
            }
            Truncated { value, signed, size } => {
                let kind = if signed { "a 'signed'" } else { "an 'unsigned'" };
                let why = format!("the value {value} will not fit in {kind} binary segment of size {size}");
                ("nomatch_bit_syntax_truncated", cannot_match(&why))
            }
            CodePoint(value) => (
                "nomatch_bit_syntax_unicode",
                cannot_match(&format!("the value {value} is not a valid Unicode code point")),
            ),
            CallFails(function, reason) => {
                let call = phrase(function, release, "the call to", "evaluation of");
                ("failed_eval", format!("{call} will fail with a '{}' exception", printed(reason)))
            }
            NotFunction => ("failed_bad_call", "invalid function call".into()),
            NotName => ("failed_bad_call", "invalid module and/or function name; this call will always fail".into()),
            MapUpdate => ("failed_bad_map_update", "map update will fail with a 'badmap' exception".into()),
            RecordUpdate => ("failed_bad_record_update", "record update will fail with a 'badrecord' exception".into()),
            BadSegment => ("failed_bad_binary", "binary construction will fail because of a type mismatch".into()),
            BadSize => (
                "failed_bad_segment_size",
                "binary construction will fail because the size of a segment is invalid".into(),
            ),
            ShortBinary => (
                "failed_embedded_binary_size",
                binary_fails("field size for binary/bitstring greater than actual size"),
            ),
            Unit { size, unit } => {
                ("failed_embedded_unit", binary_fails(&format!("size {size} cannot be evenly divided by unit {unit}")))
            }
            BadCodePoint => {
                ("failed_bad_unicode", binary_fails("invalid Unicode code point in a utf8/utf16/utf32 segment"))
            }
            FloatSize => ("failed_bad_float_size", binary_fails("invalid size for a float segment")),
            UnusedTerm => ("ignored_useless_building", "a term is constructed, but never used".into()),
            IgnoredResult(function) => {
                let advice = "suppress the warning by assigning the expression to the _ variable";
                let call = phrase(function, release, "calling", "evaluating");
                ("ignored_result", format!("the result of {call} is ignored ({advice})"))
            }
            NoEffect(function) if is_operator(function) => {
                ("ignored_no_effect", format!("use of operator {} has no effect", function.function))
            }
            NoEffect(function) => {
                ("ignored_no_effect", format!("{} has no effect", phrase(function, release, "the call to", "")))
            }
            RepeatedKey(key) => {
                let quote = if key.as_atom().is_some() { "'" } else { "" };
                ("map_key_repeated", format!("key {quote}{}{quote} will be overridden in expression", printed(key)))
            }
        };
        let (pass, kind, detail) = self.reason();
        let problem = Problem::warning(code, message).with_reason(pass, kind, [detail]);
        if let ShadowedBy(..) = self { problem.with_hint("move the more general clause last") } else { problem }
    }

    /// The pass of erlc that gives the warning, and the two halves of its descriptor.
    fn reason(self) -> (&'static str, &'static str, Term) {
        use Warning::*;
        const CORE: &str = "v3_core";
        const FOLD: &str = "sys_core_fold";
        const SSA: &str = "beam_core_to_ssa";
        let word = |text: &str| Term::from(Atom::new(text));
        let tagged = |tag: &str, parts: &[Term]| Term::tuple([word(tag)].into_iter().chain(parts.iter().cloned()));
        let call = |mfa: Mfa| Term::tuple([mfa.module.into(), mfa.function.into(), mfa.arity.into()]);
        match self {
            Pattern => (CORE, "nomatch", word("pattern")),
            NoClause => (FOLD, "nomatch", word("no_clause")),
            ClauseType => (FOLD, "nomatch", word("clause_type")),
            Guard => (FOLD, "nomatch", word("guard")),
            Shadowed => (FOLD, "nomatch", word("shadow")),
            ShadowedBy(line, None) => (FOLD, "nomatch", tagged("shadow", &[line.into()])),
            ShadowedBy(line, Some(function)) => (FOLD, "nomatch", tagged("shadow", &[line.into(), function.into()])),
            SamePattern(line) => (SSA, "nomatch", tagged("shadow", &[line.into()])),
            SegmentSize(size) => (FOLD, "nomatch", tagged("bit_syntax_size", slice::from_ref(size))),
            SegmentType(value, kind) => (FOLD, "nomatch", tagged("bit_syntax_type", &[value.clone(), word(kind)])),
            Negative(value) => (FOLD, "nomatch", tagged("bit_syntax_unsigned", slice::from_ref(value))),
            Truncated { value, signed, size } => {
                let sign = word(if signed { "signed" } else { "unsigned" });
                (FOLD, "nomatch", tagged("bit_syntax_truncated", &[sign, value.clone(), size.into()]))
            }
            CodePoint(value) => (FOLD, "nomatch", tagged("bit_syntax_unicode", slice::from_ref(value))),
            CallFails(function, reason) => (FOLD, "failed", tagged("eval_failure", &[call(function), reason.clone()])),
            NotFunction => (FOLD, "failed", word("bad_call")),
            NotName => (SSA, "failed", word("bad_call")),
            MapUpdate => (FOLD, "failed", word("bad_map_update")),
            RecordUpdate => (FOLD, "failed", word("bad_record_update")),
            BadSegment => (CORE, "failed", word("bad_binary")),
            BadSize => (SSA, "failed", word("bad_segment_size")),
            ShortBinary => (FOLD, "failed", word("embedded_binary_size")),
            Unit { size, unit } => (FOLD, "failed", tagged("embedded_unit", &[u32::from(unit).into(), size.into()])),
            BadCodePoint => (FOLD, "failed", word("bad_unicode")),
            FloatSize => (FOLD, "failed", word("bad_float_size")),
            UnusedTerm => (FOLD, "ignored", word("useless_building")),
            IgnoredResult(function) => (FOLD, "ignored", tagged("result", &[call(function)])),
            NoEffect(function) => (FOLD, "ignored", tagged("no_effect", &[call(function)])),
            RepeatedKey(key) => (CORE, "map_key_repeated", key.clone()),
        }
    }
}

fn printed(term: &Term) -> String {
    Format::P.show(term).to_string()
}

pub(super) fn is_operator(Mfa { module, function, .. }: Mfa) -> bool {
    let name = function.as_str();
    module == Atom::ERLANG && (BinaryOp::from_text(name).is_some() || UnaryOp::from_text(name).is_some())
}

fn phrase(mfa: Mfa, release: Release, for_function: &str, for_operator: &str) -> String {
    let Mfa { module, function, arity } = mfa;
    match (module, function.as_str()) {
        (Atom::ERLANG, "make_fun") => "fun construction".to_owned(),
        _ if is_operator(mfa) => format!("{for_operator} operator {function}/{arity}"),
        (Atom::ERLANG, _) if is_auto_imported(FunctionName::new(function, arity), release) => {
            format!("{for_function} {function}/{arity}")
        }
        _ => format!("{for_function} {mfa}"),
    }
}

//! The sizes and types of the segments of binaries.

use diagnostic::Location;
use erl_parse::ast::{Expr, ExprKind, Segment};
use erl_parse::segment::{BadSpecifier, SegmentType};
use term::{FunctionName, Term, atom};

use super::walk::Code;
use crate::context::Context;
use crate::support::{constant, is_integer, written};
use crate::variables::Twins;

problems! {
    /// A mistake in the bit syntax.
    enum BinaryProblem {
        UndefinedType(specifier: Term) = "undefined_bittype", "bit type {} undefined", written(&specifier)
            => "the types are integer, float, binary, bytes, bitstring, bits, utf8, utf16 and utf32";
        Conflict(second: Term, first: Term, property: &'static str) = "bittype_mismatch",
            "conflict in {property} specification for bit field: '{second}' and '{first}'";
        UnitWithoutSize = "bittype_unit", "a bit unit size must not be specified unless a size is specified too";
        SizedUtf = "utf_bittype_size_or_unit",
            "neither size nor unit must be given for segments of type utf8/utf16/utf32";
        IllegalSize = "illegal_bitsize", "illegal bit size"
            => "a size in a pattern must be a guard expression";
        LocalCallInSize(function: FunctionName) = "illegal_bitsize_local_call",
            "call to local/imported function {function} is illegal\nin a size expression for a binary segment";
        NonIntegerSize = "non_integer_bitsize",
            "a size expression in a pattern evaluates to a non-integer value;\nthis pattern cannot possibly match";
        BadFloatSize = "bad_bitsize" as descriptor!("bad_bitsize", "float"), "bad float bit size" => "a float has 16, 32 or 64 bits";
        UnsizedNotLast = "unsized_binary_not_at_end",
            "a binary field without size is only allowed at the end of a binary pattern";
        UnsizedInGenerator = "unsized_binary_in_bin_gen_pattern",
            "binary fields without size are not allowed in patterns of bit string generators";
        TypedString = "typed_literal_string", "a literal string in a binary pattern must not have a type or a size";
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Size {
    Default,
    /// The atom `all`.
    All,
    Known(i64),
    Unknown,
}

impl Size {
    fn of_constant(size: &Expr) -> Option<Size> {
        constant(size).filter(is_integer).map(|value| Size::Known(value.as_i64().unwrap_or(i64::MAX)))
    }
}

fn has_specifier(segment: &Segment, names: &[&str]) -> bool {
    segment.specifiers.iter().flatten().any(|specifier| names.contains(&specifier.name.as_str()))
}

impl<'a> Code<'_, 'a> {
    /// Checks a binary that is built, with `check` for its values and sizes.
    pub fn binary(&mut self, segments: &'a [Segment], check: fn(&mut Self, &'a Expr)) {
        let group = self.variables.scope.group();
        for segment in segments {
            check(self, &segment.value);
            self.variables.scope.set_aside(group.start);
            let size = match segment.size.as_deref() {
                None => Size::Default,
                Some(size) if size.as_atom() == Some(atom!("all")) => Size::All,
                Some(size) => Size::of_constant(size).unwrap_or_else(|| {
                    check(self, size);
                    self.variables.scope.set_aside(group.start);
                    Size::Unknown
                }),
            };
            segment_type(self.cx, segment, size);
        }
        self.variables.join(self.cx, group, Twins::Unrelated);
    }

    /// Checks the size and type of a segment of a pattern. `open_ended` is the previous segment if that takes
    /// all that is left, and the result says the same of this one.
    pub fn pattern_segment(&mut self, segment: &'a Segment, open_ended: Option<Location>) -> Option<Location> {
        let size = match segment.size.as_deref() {
            None => Size::Default,
            Some(size) => Size::of_constant(size).unwrap_or_else(|| self.computed_size(size)),
        };
        if let Some(previous) = open_ended {
            self.cx.error(previous, BinaryProblem::UnsizedNotLast);
        }
        segment_type(self.cx, segment, size).then_some(segment.at)
    }

    fn computed_size(&mut self, size: &'a Expr) -> Size {
        self.variables.pattern.in_size = true;
        self.expression_in_pattern(size);
        self.variables.pattern.in_size = false;
        let constructor = matches!(
            size.kind,
            ExprKind::Binary(_) | ExprKind::Cons(..) | ExprKind::Map(None, _) | ExprKind::Nil | ExprKind::Tuple(_)
        );
        if constructor || matches!(constant(size), Some(Term::Atom(_) | Term::Float(_))) {
            self.cx.warning(size.at, BinaryProblem::NonIntegerSize);
        }
        Size::Unknown
    }
}

/// Whether a segment of a pattern is anything but a string with a size or a type that it cannot have.
pub(crate) fn check_string_segment(cx: &mut Context<'_>, segment: &Segment) -> bool {
    let legal = !matches!(segment.value.kind, ExprKind::String(_))
        || segment.size.is_none()
            && (segment.specifiers.is_none() || has_specifier(segment, &["utf8", "utf16", "utf32"]));
    if !legal {
        cx.error(segment.at, BinaryProblem::TypedString);
    }
    legal
}

/// Checks that size and specifiers agree, and tells whether the segment is a binary of any length.
fn segment_type(cx: &mut Context<'_>, segment: &Segment, size: Size) -> bool {
    let error = match SegmentType::of(segment) {
        Err(BadSpecifier::Undefined(specifier)) => BinaryProblem::UndefinedType(specifier),
        Err(BadSpecifier::Conflict(second, first, property)) => BinaryProblem::Conflict(second, first, property),
        Ok(ty) => match (ty.kind(), size, ty.unit) {
            ("binary", ..) => return matches!(size, Size::Default | Size::All),
            (_, Size::Default, None) => return false,
            ("utf8" | "utf16" | "utf32", ..) => BinaryProblem::SizedUtf,
            (_, Size::Default, Some(_)) => BinaryProblem::UnitWithoutSize,
            (_, Size::All, _) => BinaryProblem::IllegalSize,
            ("float", Size::Known(size), unit) if !matches!(size.saturating_mul(unit.unwrap_or(1)), 16 | 32 | 64) => {
                cx.warning(segment.at, BinaryProblem::BadFloatSize);
                return false;
            }
            _ => return false,
        },
    };
    cx.error(segment.at, error);
    false
}

/// Checks that the pattern of a binary generator leaves something for the next step.
pub(crate) fn check_binary_generator(cx: &mut Context<'_>, pattern: &Expr) {
    if let ExprKind::Binary(segments) = &pattern.kind
        && let Some(last) = segments.last()
        && last.size.is_none()
        && has_specifier(last, &["binary", "bytes", "bits", "bitstring"])
    {
        cx.error(last.at, BinaryProblem::UnsizedInGenerator);
    }
}

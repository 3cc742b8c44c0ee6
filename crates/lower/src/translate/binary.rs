//! Bit syntax, for building and for matching.

use diagnostic::Location;
use erl_parse::ast::{self, ExprKind};
use erl_parse::segment::SegmentType;
use smallvec::SmallVec;
use term::{Bits, Term};

use super::Lowerer;
use super::pattern::Head;
use crate::construction::Construction;
use crate::nodes::Nodes;
use crate::ops::{Format, Segment, SegmentKind};
use crate::tree::{Expr, Origin, Pattern, SegmentPattern, Size, unwritten};

/// The format that a segment's specifiers and their defaults give, and its default size.
fn format_of(segment: &ast::Segment) -> (Format, Term) {
    SegmentType::of(segment).unwrap_or_default().format(segment.size.is_some())
}

/// Whether a segment is a number or a text, of a size that is written as a number.
fn is_written_constant(segment: &ast::Segment) -> bool {
    use ExprKind::{BigInteger, Char, Float, Integer, String};
    matches!(segment.value.kind, Integer(_) | BigInteger(_) | Char(_) | Float(_) | String(_))
        && segment.size.as_ref().is_none_or(|size| matches!(size.kind, Integer(_) | Char(_)))
}

impl<'a> Lowerer<'a, '_> {
    /// Builds a binary of `segments`, after `prefix` if there is one.
    pub(super) fn binary(&mut self, at: Location, prefix: Option<Expr<'a>>, segments: &[ast::Segment]) -> Expr<'a> {
        let written = segments.iter().flat_map(|segment| {
            let value = Some(&segment.value).filter(|value| !matches!(value.kind, ExprKind::String(_)));
            value.into_iter().chain(segment.size.as_deref())
        });
        let (line, mut lowered) = (self.line(at), self.arguments(written).into_iter());
        let mut binary = Construction::default();
        if let Some(prefix) = prefix {
            binary.push(self, Segment { format: Format::BITSTRING, number: 1 }, prefix, self.literal(Term::Nil));
        }
        let is_constant = segments.iter().all(is_written_constant);
        for (number, written) in (1 + u32::from(prefix.is_some())..).zip(segments) {
            let (format, default_size) = format_of(written);
            let text = if let ExprKind::String(text) = &written.value.kind { Some(text) } else { None };
            let value = if text.is_none() { lowered.next() } else { None };
            let size = written.size.as_ref().and_then(|_| lowered.next()).unwrap_or_else(|| self.literal(default_size));
            let segment = Segment { format, number };
            match (value, size) {
                (None, _) => {
                    let size = if size.as_literal().is_some() { size } else { self.written(unwritten(), size) };
                    self.push_text(at, &mut binary, segment, text.map_or("", |text| text), size);
                }
                (Some(value), _) if is_constant => binary.push(self, segment, value, size),
                (Some(value), Expr::Literal(_)) => binary.push_apart(self, segment, value, size),
                (Some(value), _) => binary.push_apart(self, segment, value, self.written(written.at, size)),
            }
        }
        let is_empty_text =
            |segment: &ast::Segment| matches!(&segment.value.kind, ExprKind::String(text) if text.is_empty());
        match binary.finish(self, line) {
            constant @ Expr::Literal(_) => constant,
            built if prefix.is_some() || segments.iter().any(is_empty_text) => self.as_written_only(at, built),
            built => self.written(at, built),
        }
    }

    /// Gives a binary its place for only the warnings that need no simplifying.
    fn as_written_only(&self, at: Location, expr: Expr<'a>) -> Expr<'a> {
        Expr::At(self.alloc(Origin { at: self.place(at), unwanted: true, opaque: false, expr }))
    }

    /// `<<Prefix/bits, Rest/bits>>`.
    pub(super) fn concatenation(&self, at: Location, prefix: Expr<'a>, rest: Expr<'a>) -> Expr<'a> {
        let mut binary = Construction::default();
        for (number, part) in [(1, prefix), (2, rest)] {
            binary.push(self, Segment { format: Format::BITSTRING, number }, part, self.literal(Term::Nil));
        }
        self.as_written_only(at, binary.finish(self, self.line(at)))
    }

    /// A string is a segment for each of its characters.
    fn push_text(
        &mut self,
        at: Location,
        binary: &mut Construction<'a>,
        segment: Segment,
        text: &str,
        mut size: Expr<'a>,
    ) {
        let bytes = segment.format == Format::INTEGER && matches!(size, Expr::Literal(Term::Integer(8)));
        if segment.format.kind == SegmentKind::Utf8 || bytes && text.is_ascii() {
            return binary.push_bytes(self, text.as_bytes());
        }
        if text.is_empty() {
            // Nothing is added, but the size must still be valid.
            let mut probe = Construction::default();
            probe.push(self, segment, self.literal(0), size);
            if let probe @ Expr::Apply(..) = probe.finish(self, self.line(at)) {
                let nothing = self.sequence(&[self.as_written_only(at, probe), self.literal(Bits::default())]);
                binary.push(self, Segment { format: Format::BITSTRING, ..segment }, nothing, self.literal(Term::Nil));
            }
        }
        for character in text.chars() {
            let mut first_size = size;
            if !matches!(size.bare(), Expr::Var(_) | Expr::Literal(_)) {
                let var = self.new_var();
                (first_size, size) = (Expr::Let(var, self.alloc(size)), Expr::Var(var));
            }
            binary.push(self, segment, self.literal(character), first_size);
        }
    }

    pub(super) fn binary_pattern(&mut self, head: &mut Head<'a>, segments: &[ast::Segment]) -> Pattern<'a> {
        let start = self.scope.mark();
        let mut lowered: SmallVec<[SegmentPattern; 8]> = SmallVec::new();
        for segment in segments {
            let (format, default_size) = format_of(segment);
            let size = match &segment.size {
                Some(size) => self.inner_expr(head, start, size),
                None => self.literal(default_size),
            };
            let size = if format.kind.has_size() { Size::Computed(self.alloc(size)) } else { Size::Implied };
            match &segment.value.kind {
                ExprKind::String(text) => lowered.extend(text.chars().map(|character| SegmentPattern {
                    at: unwritten(),
                    format,
                    size,
                    value: Pattern::Literal(self.term(character)),
                })),
                _ => {
                    let value = self.pattern(head, &segment.value);
                    lowered.push(SegmentPattern { at: self.place(segment.at), format, size, value });
                }
            }
        }
        Pattern::Binary(self.slice(&lowered))
    }
}

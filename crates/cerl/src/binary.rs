//! Building and matching binaries.

use std::mem;

use erl_parse::ast::{Expr, ExprKind, Segment};
use erl_parse::constant::{self, Dialect};
use erl_parse::segment::SegmentType;
use num_integer::gcd;
use rustc_hash::FxHashSet;
use term::segment::{Endian, Format, SegmentKind};
use term::{Atom, Term, atom};

use crate::Translator;
use crate::node::{NOWHERE, Node, Notes, as_literal, as_variable, is_atomic};
use crate::pattern::{Later, Variables};

/// A binary is a literal only if no segment has more bits than this.
const LITERAL_SEGMENT_BITS: i64 = 256;

/// A segment without its value.
#[derive(Clone)]
struct Layout {
    notes: Notes,
    format: Format,
    size: Node,
}

impl Layout {
    /// All of a bitstring whose length is a multiple of `unit`.
    fn rest(notes: Notes, unit: u16) -> Self {
        Layout { notes, format: Format { unit, ..Format::BITSTRING }, size: NOWHERE.literal(atom!("all")) }
    }

    fn holding(&self, value: Node) -> Node {
        let Format { kind, endian, signed, unit } = self.format;
        let unit = u32::from(unit);
        let (name, unit) = match kind {
            SegmentKind::Integer => (atom!("integer"), unit.into()),
            SegmentKind::Float => (atom!("float"), unit.into()),
            SegmentKind::Bits | SegmentKind::AllBits => (atom!("binary"), unit.into()),
            SegmentKind::Utf8 => (atom!("utf8"), Term::from(Atom::UNDEFINED)),
            SegmentKind::Utf16 => (atom!("utf16"), Atom::UNDEFINED.into()),
            SegmentKind::Utf32 => (atom!("utf32"), Atom::UNDEFINED.into()),
        };
        let endian = match endian {
            Endian::Big => atom!("big"),
            Endian::Little => atom!("little"),
            Endian::Native => atom!("native"),
        };
        let flags = Term::list([if signed { atom!("signed") } else { atom!("unsigned") }, endian].map(Term::from));
        let [unit, name, flags] = [unit, name.into(), flags].map(|part| NOWHERE.literal(part));
        self.notes.segment(value, self.size.clone(), unit, name, flags)
    }

    fn has_valid_size(&self) -> bool {
        let is_natural = |size: &Term| matches!(size, Term::Integer(_) | Term::BigInteger(_)) && *size >= 0.into();
        !self.format.kind.has_size()
            || as_variable(&self.size).is_some()
            || as_literal(&self.size).is_some_and(is_natural)
    }

    /// Whether the size cannot stand in a pattern. Nor can a written `all`, which would mean the rest.
    fn has_computed_size(&self) -> bool {
        self.format.kind.has_size() && (!is_atomic(&self.size) || as_literal(&self.size) == Some(&atom!("all").into()))
    }

    fn may_hold(&self, value: &Node) -> bool {
        match (self.format.kind, as_literal(value)) {
            (_, None) => as_variable(value).is_some(),
            (SegmentKind::Bits | SegmentKind::AllBits, Some(value)) => matches!(value, Term::Bits(_)),
            (SegmentKind::Float, Some(Term::Float(_))) => true,
            (_, Some(value)) => matches!(value, Term::Integer(_) | Term::BigInteger(_)),
        }
    }

    /// A number that its length in bits is a multiple of.
    fn granule(&self) -> i64 {
        match (self.format.kind, as_literal(&self.size).and_then(Term::as_i64)) {
            (SegmentKind::Utf8, _) => 8,
            (SegmentKind::Utf16, _) => 16,
            (SegmentKind::Utf32, _) => 32,
            (_, size) => {
                size.and_then(|size| size.checked_mul(self.format.unit.into())).unwrap_or(self.format.unit.into())
            }
        }
    }
}

/// The segment for all of a bitstring.
pub(crate) fn bits(notes: Notes, value: Node) -> Node {
    Layout::rest(notes, 1).holding(value)
}

pub(crate) fn concatenation(notes: Notes, first: Node, second: Node) -> Node {
    match Layout::rest(notes, 1).may_hold(&second) {
        true => notes.generated().binary([first, second].map(|value| bits(notes, value))),
        false => badarg(notes.generated()),
    }
}

fn badarg(notes: Notes) -> Node {
    notes.bif(atom!("error"), [notes.literal(atom!("badarg"))])
}

/// The format of a segment, and its size if it gives none.
fn format(segment: &Segment) -> Option<(Format, Term)> {
    let (format, size) = SegmentType::of(segment).ok()?.format(segment.size.is_some());
    Some(match format.kind {
        SegmentKind::AllBits => (format, atom!("all").into()),
        kind => (format, if kind.has_size() { size } else { Atom::UNDEFINED.into() }),
    })
}

fn is_literal(segment: &Segment) -> bool {
    let is_small = |Format { unit, endian, .. }| match segment.size.as_ref().map(|size| &size.kind) {
        _ if endian == Endian::Native => false,
        Some(ExprKind::Integer(size)) => size.saturating_mul(unit.into()) <= LITERAL_SEGMENT_BITS,
        size => size.is_none(),
    };
    segment.value.kind.is_leaf() && format(segment).is_some_and(|(format, _)| is_small(format))
}

impl Translator<'_> {
    fn layout(&mut self, segment: &Segment, translate: impl FnOnce(&mut Self, &Expr) -> Node) -> Layout {
        let notes = self.at(segment.at);
        let (format, implied) = format(segment).unwrap_or_else(|| (Format::INTEGER, self.inexpressible(segment.at)));
        let size = segment.size.as_ref().map_or_else(|| notes.literal(implied), |size| translate(self, size));
        Layout { notes, format, size }
    }

    /// The characters of a segment's string, each of which is a segment.
    fn characters(&self, segment: &Segment) -> Option<Vec<Node>> {
        let ExprKind::String(text) = &segment.value.kind else { return None };
        Some(text.chars().map(|character| self.at(segment.at).literal(character)).collect())
    }

    pub(crate) fn binary(&mut self, whole: &Expr, segments: &[Segment]) -> Node {
        let literal = segments.iter().all(is_literal).then(|| constant::evaluate(whole, Dialect::Term).ok());
        match literal.flatten() {
            Some(value) => self.at(whole.at).literal(value),
            None => self.append(self.at(whole.at), None, segments),
        }
    }

    /// Builds a binary that starts with `prefix`.
    pub(crate) fn append(&mut self, notes: Notes, prefix: Option<Node>, segments: &[Segment]) -> Node {
        let parts = self.side_by_side(segments, |this, segment| {
            let values = this.characters(segment).unwrap_or_else(|| vec![this.simple(&segment.value)]);
            (values, this.layout(segment, Self::simple))
        });
        let mut nodes = Vec::from_iter(prefix.map(|prefix| bits(notes, prefix)));
        for (values, layout) in parts {
            if !layout.has_valid_size() || !values.iter().all(|value| layout.may_hold(value)) {
                return badarg(notes);
            }
            // An empty string adds nothing, but its size must be one.
            if values.is_empty() && as_variable(&layout.size).is_some() {
                self.named(notes.binary([layout.holding(notes.literal(0))]));
            }
            nodes.extend(values.into_iter().map(|value| layout.holding(value)));
        }
        if nodes.is_empty() { notes.literal(Term::binary([])) } else { notes.binary(nodes) }
    }

    /// The segments, and then any bits as `tail`. A size that is computed, or comes from the binary, starts a later step.
    ///
    /// If only some variables are wanted, this matches any binary of the right length.
    pub(crate) fn binary_pattern(
        &mut self,
        notes: Notes,
        segments: &[Segment],
        tail: Option<Node>,
        variables: &mut Variables,
    ) -> Node {
        let (mark, mut own, mut parts) = (self.scope.mark(), FxHashSet::default(), Vec::new());
        for segment in segments {
            let mut layout = self.layout(segment, Self::pattern_operand);
            // With a location, an opaque size would be reported.
            layout.size = as_variable(&layout.size).cloned().map_or(layout.size, |name| NOWHERE.variable(name));
            let is_late =
                layout.has_computed_size() || as_variable(&layout.size).is_some_and(|name| own.contains(name));
            let mut values = self.characters(segment).unwrap_or_else(|| vec![self.pattern(&segment.value, variables)]);
            if variables.wanted.is_some() {
                values.iter_mut().filter(|it| as_variable(it).is_none()).for_each(|it| *it = self.temporary(NOWHERE));
                if layout.format.kind == SegmentKind::Float {
                    layout.format.kind = SegmentKind::Integer;
                }
            }
            if let (ExprKind::Var(name), [value]) = (&segment.value.kind, &values[..])
                && let Some(alias) = as_variable(value)
            {
                own.insert(alias.clone());
                self.scope.bind_as(*name, alias.clone());
            }
            parts.extend(values.into_iter().map(|value| (as_held(value, &layout), layout.clone(), is_late)));
        }
        self.scope.close(mark);
        parts.extend(tail.map(|tail| (tail, Layout::rest(NOWHERE, 1), false)));

        let (mut reversed, mut granule) = (Vec::new(), 0);
        for (value, mut layout, is_late) in parts.into_iter().rev() {
            granule = gcd(granule, layout.granule().max(1));
            let first = layout.has_computed_size().then(|| {
                let size = self.temporary(NOWHERE);
                let (computed, bad) =
                    (mem::replace(&mut layout.size, size.clone()), NOWHERE.literal(atom!("bad_size")));
                (vec![size.clone()], NOWHERE.attempt(computed, [size.clone()], size, self.temporaries(3), bad))
            });
            reversed.push(layout.holding(value));
            if is_late {
                let (subject, pattern) = (self.temporary(NOWHERE), notes.binary(reversed.drain(..).rev()));
                let unit = if granule <= 256 { granule } else { gcd(granule, 256) };
                reversed.push(Layout::rest(layout.notes, unit as u16).holding(subject.clone()));
                variables.later.push(Later { first, subject, pattern });
            }
        }
        notes.binary(reversed.into_iter().rev())
    }
}

/// An integer in the pattern of a float means that float.
fn as_held(value: Node, layout: &Layout) -> Node {
    let literal = as_literal(&value).filter(|_| layout.format.kind == SegmentKind::Float);
    let float = literal.and_then(|number| constant::apply(atom!("float"), std::slice::from_ref(number)));
    float.map_or(value, |float| layout.notes.literal(float))
}

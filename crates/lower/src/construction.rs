//! Putting together the segments of a binary, with adjacent constants as one.

use smallvec::SmallVec;
use term::{Bits, Term};

use crate::fold;
use crate::nodes::{Exprs, Nodes};
use crate::ops::{Endian, Format, Line, Segment, Test};
use crate::tree::{Expr, Failure, Op};

/// How many constants in native byte order may stand in a row as segments of their own.
const MAX_NATIVE_RUN: usize = 8;

#[derive(Default)]
pub(crate) struct Construction<'a> {
    segments: SmallVec<[Segment; 4]>,
    arguments: Exprs<'a>,
    constant: Bits,
    /// The latest segments, if they are constant but for the VM's byte order: how many, and their bits in each order.
    native: (usize, [Bits; 2]),
}

impl<'a> Construction<'a> {
    pub fn push(&mut self, nodes: &impl Nodes<'a>, segment: Segment, value: Expr<'a>, size: Expr<'a>) {
        let (Expr::Literal(constant), Expr::Literal(length)) = (value, size) else {
            return self.push_apart(nodes, segment, value, size);
        };
        let encode =
            |bits: &mut Bits, endian| fold::segment(bits, Format { endian, ..segment.format }, constant, length);
        let mut both = [Bits::default(), Bits::default()];
        if segment.format.endian == Endian::Native
            && encode(&mut both[0], Endian::Big).and(encode(&mut both[1], Endian::Little)).is_some()
        {
            self.end_constant(nodes);
            self.native.0 += 1;
            self.native.1.iter_mut().zip(&both).for_each(|(run, bits)| run.append(bits));
            return self.add(segment, value, size);
        }
        self.end_native(nodes);
        if encode(&mut self.constant, segment.format.endian).is_none() {
            self.push_apart(nodes, segment, value, size);
        }
    }

    /// Adds a segment that is joined with no other.
    pub fn push_apart(&mut self, nodes: &impl Nodes<'a>, segment: Segment, value: Expr<'a>, size: Expr<'a>) {
        self.end_native(nodes);
        self.end_constant(nodes);
        self.add(segment, value, size);
    }

    pub fn push_bytes(&mut self, nodes: &impl Nodes<'a>, bytes: &[u8]) {
        self.end_native(nodes);
        self.constant.push(bytes, bytes.len() * 8);
    }

    pub fn finish(mut self, nodes: &impl Nodes<'a>, line: Line) -> Expr<'a> {
        if self.segments.is_empty() {
            return nodes.literal(self.constant);
        }
        self.end_native(nodes);
        self.end_constant(nodes);
        nodes.apply(line, Op::Binary(nodes.slice(&self.segments)), &self.arguments)
    }

    fn add(&mut self, segment: Segment, value: Expr<'a>, size: Expr<'a>) {
        self.segments.push(segment);
        self.arguments.extend([value, size]);
    }

    fn add_bits(&mut self, nodes: &impl Nodes<'a>, bits: Expr<'a>) {
        self.add(Segment { format: Format::BITSTRING, number: 0 }, bits, nodes.literal(Term::Nil));
    }

    fn end_constant(&mut self, nodes: &impl Nodes<'a>) {
        if !self.constant.is_empty() {
            let bits = nodes.literal(std::mem::take(&mut self.constant));
            self.add_bits(nodes, bits);
        }
    }

    /// Replaces a long run of constants in native byte order by a choice between two literals.
    fn end_native(&mut self, nodes: &impl Nodes<'a>) {
        if self.native.0 == 0 {
            return;
        }
        let (count, orders) = std::mem::take(&mut self.native);
        if count > MAX_NATIVE_RUN {
            self.segments.truncate(self.segments.len() - count);
            self.arguments.truncate(2 * self.segments.len());
            let one = [Segment { format: Format { endian: Endian::Native, ..Format::INTEGER }, number: 0 }];
            let probe = nodes.apply(Line::NONE, Op::Binary(nodes.slice(&one)), &[1, 16].map(|n| nodes.literal(n)));
            let as_big = nodes.literal(Bits::from(vec![0, 1]));
            let is_big = nodes.apply(Line::NONE, Op::Test(Test::EXACT_EQUAL), &[probe, as_big]);
            let [big, little] = orders.map(|bits| nodes.literal(bits));
            self.add_bits(nodes, nodes.choice(Line::NONE, is_big, big, little, Failure::CaseClause));
        }
    }
}

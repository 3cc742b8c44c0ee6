//! Text, with the way between its bytes and the protocol's positions.

use lsp_types::{Position, Range, TextDocumentContentChangeEvent};

/// Some bytes of a text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    pub fn empty(at: u32) -> Span {
        Span { start: at, end: at }
    }

    pub fn bytes(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether a cursor is in it or at either end.
    pub fn touches(self, offset: u32) -> bool {
        (self.start..=self.end).contains(&offset)
    }
}

#[derive(Default)]
pub(crate) struct Text {
    string: String,
    /// For the protocol, a lone CR ends a line too.
    line_starts: Vec<u32>,
    /// The offset after each character beyond ASCII, in bytes and in UTF-16 units.
    wide: Vec<(u32, u32)>,
}

impl Text {
    pub fn new(string: String) -> Text {
        let bytes = string.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
        let line_starts = [0].into_iter().chain(ends.map(|at| at as u32 + 1)).collect();
        let (mut wide, mut excess) = (Vec::new(), 0);
        if !string.is_ascii() {
            for (at, character) in string.char_indices().filter(|(_, character)| !character.is_ascii()) {
                let end = at + character.len_utf8();
                excess += character.len_utf8() - character.len_utf16();
                wide.push((end as u32, (end - excess) as u32));
            }
        }
        Text { string, line_starts, wide }
    }

    pub fn as_str(&self) -> &str {
        &self.string
    }

    pub fn get(&self, span: Span) -> &str {
        self.string.get(span.bytes()).unwrap_or_default()
    }

    /// The text after an edit.
    pub fn changed(&self, change: TextDocumentContentChangeEvent) -> Text {
        let Some(range) = change.range else { return Text::new(change.text) };
        let Span { start, end } = self.span(range);
        Text::new([&self.string[..start as usize], &change.text, &self.string[end as usize..]].concat())
    }

    /// The line that holds an offset, without its ending.
    pub fn line_at(&self, offset: u32) -> Span {
        self.line(self.line_starts.partition_point(|&start| start <= offset) - 1)
    }

    fn line(&self, number: usize) -> Span {
        let start = |number: usize| self.line_starts.get(number).map_or(self.string.len(), |&start| start as usize);
        let line = self.string[start(number)..start(number + 1)].trim_end_matches(['\r', '\n']);
        Span::new(start(number), start(number) + line.len())
    }

    fn units_before(&self, offset: u32) -> u32 {
        let passed = &self.wide[..self.wide.partition_point(|&(end, _)| end <= offset)];
        passed.last().map_or(offset, |&(bytes, units)| units + (offset - bytes))
    }

    pub fn position(&self, offset: u32) -> Position {
        let offset = offset.min(self.string.len() as u32);
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        Position::new(line as u32, self.units_before(offset) - self.units_before(self.line_starts[line]))
    }

    /// A position beyond its line, or beyond the text, means the end of that.
    pub fn offset(&self, position: Position) -> u32 {
        let line = self.line(position.line as usize);
        let wanted = self.units_before(line.start).saturating_add(position.character);
        let passed = &self.wide[..self.wide.partition_point(|&(_, units)| units <= wanted)];
        let offset = passed.last().map_or(wanted, |&(bytes, units)| bytes.saturating_add(wanted - units));
        self.string.floor_char_boundary(offset.min(line.end) as usize) as u32
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    pub fn span(&self, range: Range) -> Span {
        let (one, other) = (self.offset(range.start), self.offset(range.end));
        Span { start: one.min(other), end: one.max(other) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn positions_count_utf16_units(string in "(a|é|你|🍵|\n|\r\n|\ra){0,30}") {
            let text = Text::new(string.clone());
            let ends = string.char_indices().map(|(at, _)| at).chain([string.len()]);
            for offset in ends.filter(|&at| !(string[..at].ends_with('\r') && string[at..].starts_with('\n'))) {
                let before = string[..offset].replace("\r\n", "\n").replace('\r', "\n");
                let units = before.rsplit('\n').next().unwrap().encode_utf16().count();
                let position = Position::new(before.matches('\n').count() as u32, units as u32);
                prop_assert_eq!((text.position(offset as u32), text.offset(position)), (position, offset as u32));
            }
        }
    }

    #[test]
    fn a_position_that_does_not_exist_is_moved_back() {
        let text = Text::new("🍵b\r\nc".into());
        let offsets =
            [(0, 1), (0, 99), (7, 0), (u32::MAX, u32::MAX)].map(|(line, at)| text.offset(Position::new(line, at)));
        assert_eq!(offsets, [0, 5, 8, 8]);
    }
}

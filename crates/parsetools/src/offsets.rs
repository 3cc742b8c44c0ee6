//! Between byte offsets and locations.

use diagnostic::Location;

/// A place in a text that only moves forwards, so that all its answers together cost one pass.
pub(crate) struct Offsets<'a> {
    text: &'a str,
    offset: usize,
    position: (u32, u32),
}

impl<'a> Offsets<'a> {
    pub fn new(text: &'a str) -> Self {
        Offsets { text, offset: 0, position: (1, 1) }
    }

    pub fn of(&mut self, location: Location) -> usize {
        self.advance_while(|here| here.position < location.position());
        self.offset
    }

    pub fn location(&mut self, offset: usize) -> Location {
        self.advance_while(|here| here.offset < offset);
        Location::new(self.position.0, self.position.1)
    }

    fn advance_while(&mut self, is_early: impl Fn(&Self) -> bool) {
        let mut characters = self.text[self.offset..].chars();
        while is_early(self)
            && let Some(character) = characters.next()
        {
            let (line, column) = self.position;
            self.position = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
            self.offset += character.len_utf8();
        }
    }
}

//! What receives a term piece by piece.

use diagnostic::Location;
use term::external::Writer;
use term::{Atom, Term};

/// Whatever has a place in the abstract format.
pub(crate) trait Describe {
    fn describe(&self, sink: &mut impl Sink);

    /// Describes the start of a tuple that has this as its first element.
    #[inline(always)]
    fn open_tuple(&self, arity: u8, sink: &mut impl Sink) {
        sink.tuple(arity.into());
        self.describe(sink);
    }
}

/// Receives a term in prefix order. Whatever a sink does not care for, it ignores.
pub(crate) trait Sink {
    /// Announces a tuple, whose elements follow.
    fn tuple(&mut self, _arity: usize) {}
    /// The same, together with a [`Sink::tag`] as its first element.
    #[inline(always)]
    fn tagged_tuple(&mut self, arity: u8, name: &'static str) {
        self.tuple(arity.into());
        self.tag(name);
    }
    /// Announces a list that is not empty, whose elements and then [`Sink::nil`] follow.
    fn list(&mut self, _length: usize) {}
    fn nil(&mut self) {}
    /// One of the format's own atoms.
    fn tag(&mut self, _name: &'static str) {}
    fn atom(&mut self, _atom: Atom) {}
    fn integer(&mut self, _value: i64) {}
    fn string(&mut self, _text: &str) {}
    fn term(&mut self, _term: &Term) {}
    fn location(&mut self, location: Location);
    /// Whether the rest may be left out.
    fn is_done(&self) -> bool {
        false
    }
}

impl Sink for Writer {
    #[inline]
    fn tuple(&mut self, arity: usize) {
        self.tuple_header(arity);
    }

    #[inline]
    fn list(&mut self, length: usize) {
        self.list_header(length);
    }

    #[inline]
    fn nil(&mut self) {
        Writer::nil(self);
    }

    #[inline(always)]
    fn tag(&mut self, name: &'static str) {
        self.atom_text(name);
    }

    #[inline]
    fn atom(&mut self, atom: Atom) {
        Writer::atom(self, atom);
    }

    #[inline]
    fn integer(&mut self, value: i64) {
        Writer::integer(self, value);
    }

    fn string(&mut self, text: &str) {
        Writer::string(self, text);
    }

    fn term(&mut self, term: &Term) {
        Writer::term(self, term);
    }

    fn location(&mut self, location: Location) {
        if location.is_plain()
            && let Some(column) = location.column()
        {
            self.pair(location.line(), column);
        } else {
            write_annotation(self, location);
        }
    }
}

#[cold]
fn write_annotation(writer: &mut Writer, location: Location) {
    writer.term(&location.to_term());
}

/// A tuple or list whose elements are still coming.
struct Open {
    is_list: bool,
    /// Where its elements begin among the finished terms, and where they will end.
    start: usize,
    end: usize,
}

pub(super) struct TermBuilder<F> {
    finished: Vec<Term>,
    open: Vec<Open>,
    change: F,
}

impl<F: FnMut(Location) -> Location> TermBuilder<F> {
    pub(super) fn build(node: &impl Describe, change: F) -> Term {
        let mut builder = TermBuilder { finished: Vec::new(), open: Vec::new(), change };
        node.describe(&mut builder);
        builder.finished.pop().unwrap_or_default()
    }

    fn begin(&mut self, is_list: bool, parts: usize) {
        let start = self.finished.len();
        self.open.push(Open { is_list, start, end: start + parts });
    }

    fn push(&mut self, term: Term) {
        self.finished.push(term);
        while let Some(open) = self.open.pop_if(|open| open.end == self.finished.len()) {
            let mut parts = self.finished.drain(open.start..);
            let term = if open.is_list {
                let tail = parts.next_back().unwrap_or_default();
                Term::list_with_tail(parts, tail)
            } else {
                Term::tuple(parts)
            };
            self.finished.push(term);
        }
    }
}

impl<F: FnMut(Location) -> Location> Sink for TermBuilder<F> {
    fn tuple(&mut self, arity: usize) {
        self.begin(false, arity);
    }

    fn list(&mut self, length: usize) {
        self.begin(true, length + 1);
    }

    fn nil(&mut self) {
        self.push(Term::Nil);
    }

    fn tag(&mut self, name: &'static str) {
        self.push(Atom::new(name).into());
    }

    fn atom(&mut self, atom: Atom) {
        self.push(atom.into());
    }

    fn integer(&mut self, value: i64) {
        self.push(value.into());
    }

    fn string(&mut self, text: &str) {
        self.push(Term::string(text));
    }

    fn term(&mut self, term: &Term) {
        self.push(term.clone());
    }

    fn location(&mut self, location: Location) {
        let location = (self.change)(location);
        self.push(location.to_term());
    }
}

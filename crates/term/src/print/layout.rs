//! The line breaks of `~p`.
//!
//! What fits stays on one line. Otherwise simple elements fill lines, and compound ones get a line each. The elements
//! of a tagged tuple line up after the tag, unless that pushes them past the middle of the page; then the whole term
//! is laid out again with a fixed indent.

use super::Format;
use crate::{Term, recurse};

const PAGE: usize = 80;

impl Format {
    /// Appends the term to `line`, broken at 80 columns and indented from where `line` ends, as `~p` does it.
    pub fn append_wrapped(self, line: &mut String, term: &Term) {
        let column = line.chars().rev().take_while(|&c| c != '\n').count() + 1;
        line.push_str(&wrap(self, term, column));
    }
}

fn wrap(format: Format, term: &Term, column: usize) -> String {
    let attempt = |tag_indent| {
        let mut layout = Layout { format, tag_indent, out: String::new() };
        layout.term(term, column, 0).map(|()| layout.out)
    };
    attempt(None).or_else(|| attempt(Some(4))).or_else(|| attempt(Some(1))).unwrap_or_default()
}

#[derive(Clone, Copy)]
enum Item<'a> {
    Element(&'a Term),
    Tail(&'a Term),
    Pair(&'a Term, &'a Term),
}

struct Layout {
    format: Format,
    tag_indent: Option<usize>,
    out: String,
}

/// Collects text until it is longer than a line, so that measuring a large term costs no more than a small one.
struct Line(String, usize);

impl std::fmt::Write for Line {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        self.1 += text.chars().count();
        if self.1 > PAGE { Err(std::fmt::Error) } else { Ok(()) }
    }
}

impl Layout {
    /// Appends `prefix` and the item on one line, and returns their width, if that is less than `room`.
    fn flat(&mut self, prefix: &str, item: Item<'_>, room: usize) -> Option<usize> {
        use std::fmt::Write;
        let mut line = Line(String::new(), 0);
        match item {
            Item::Element(term) | Item::Tail(term) => write!(line, "{prefix}{}", self.format.show(term)),
            Item::Pair(key, value) => write!(line, "{prefix}{} => {}", self.format.show(key), self.format.show(value)),
        }
        .ok()?;
        (line.1 < room).then(|| self.out.push_str(&line.0)).map(|()| line.1)
    }

    fn is_simple(&self, term: &Term) -> bool {
        match term {
            Term::Tuple(elements) => elements.is_empty(),
            Term::Map(map) => map.is_empty(),
            Term::Cons(_) => self.format.is_string(term),
            Term::Bits(bits) => bits.is_empty() || self.format.show(term).to_string().starts_with("<<\""),
            _ => true,
        }
    }

    fn is_simple_item(&self, item: Item<'_>) -> bool {
        match item {
            Item::Element(term) | Item::Tail(term) => self.is_simple(term),
            Item::Pair(key, value) => self.is_simple(key) && self.is_simple(value),
        }
    }

    fn new_line(&mut self, column: usize) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n(' ', column - 1));
    }

    /// Lays out `term` from `column`, leaving room for `closers` brackets after it.
    fn term(&mut self, term: &Term, column: usize, closers: usize) -> Option<()> {
        if self.flat("", Item::Element(term), PAGE.saturating_sub(column + closers)).is_some() {
            return Some(());
        }
        // Indenting for ever would make the output of a deep term quadratic.
        if self.is_simple(term) || column > 4 * PAGE {
            self.out += &self.format.show(term).to_string();
            return Some(());
        }
        let (open, items, close): (_, Vec<_>, _) = match term {
            Term::Tuple(elements) => match &elements[..] {
                [tag @ Term::Atom(_), rest @ ..] if !rest.is_empty() => return self.tagged(tag, rest, column, closers),
                _ => ("{", elements.iter().map(Item::Element).collect(), '}'),
            },
            Term::Map(map) => ("#{", map.iter().map(|(key, value)| Item::Pair(key, value)).collect(), '}'),
            Term::Cons(_) => {
                let mut elements = term.elements();
                let mut items: Vec<_> = elements.by_ref().map(Item::Element).collect();
                items.extend(Some(elements.rest()).filter(|tail| !matches!(tail, Term::Nil)).map(Item::Tail));
                ("[", items, ']')
            }
            _ => {
                self.bytes(term, column + 2, closers);
                return Some(());
            }
        };
        self.out.push_str(open);
        self.items(&items, column + open.len(), None, closers)?;
        self.out.push(close);
        Some(())
    }

    fn tagged(&mut self, tag: &Term, rest: &[Term], column: usize, closers: usize) -> Option<()> {
        let opening = format!("{{{}", self.format.show(tag));
        let width = opening.chars().count() + 1;
        let items: Vec<_> = rest.iter().map(Item::Element).collect();
        let must_fit = self.tag_indent != Some(1);
        self.out += &opening;
        match self.tag_indent.filter(|&indent| width > indent) {
            Some(indent) if must_fit && column + indent > PAGE / 2 => return None,
            Some(indent) => self.items(&items, column + indent, Some(column + width), closers)?,
            None if must_fit && column + width >= PAGE / 2 => return None,
            None => {
                self.out.push(',');
                self.items(&items, column + width, None, closers)?;
            }
        }
        self.out.push('}');
        Some(())
    }

    /// `reached` is the column after the element before, if there is one.
    fn items(&mut self, items: &[Item<'_>], column: usize, mut reached: Option<usize>, closers: usize) -> Option<()> {
        for (index, &item) in items.iter().enumerate() {
            let closers = if matches!(items.get(index + 1), None | Some(Item::Tail(_))) { closers + 1 } else { 0 };
            let simple = self.is_simple_item(item);
            if let Some(at) = reached {
                let separator = if matches!(item, Item::Tail(_)) { "|" } else { "," };
                if simple && let Some(width) = self.flat(separator, item, PAGE.saturating_sub(at + closers.max(1))) {
                    reached = Some(at + width);
                    continue;
                }
                self.out.push_str(separator);
                self.new_line(column);
            }
            let width = self.flat("", item, PAGE.saturating_sub(column + closers));
            reached = Some(column + width.filter(|_| simple).unwrap_or(PAGE));
            match item {
                _ if width.is_some() => {}
                Item::Element(term) | Item::Tail(term) => recurse(|| self.term(term, column, closers))?,
                Item::Pair(key, value) => {
                    let indented = column + self.tag_indent.unwrap_or(4);
                    recurse(|| self.term(key, column, closers))?;
                    self.out.push_str(" =>");
                    self.new_line(indented);
                    recurse(|| self.term(value, indented, closers))?;
                }
            }
        }
        Some(())
    }

    fn bytes(&mut self, binary: &Term, column: usize, closers: usize) {
        let text = self.format.show(binary).to_string();
        let width = PAGE.saturating_sub(column + closers).max(8);
        let mut used = 0;
        self.out.push_str("<<");
        for byte in text[2..text.len() - 2].split_inclusive(',') {
            if used + byte.len() > width {
                self.new_line(column);
                used = 0;
            }
            self.out.push_str(byte);
            used += byte.len();
        }
        self.out.push_str(">>");
    }
}

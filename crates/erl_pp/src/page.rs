//! Line breaking. The text is first written on one line, with marks where it may break; two linear passes then choose.

use std::fmt::{Display, Write};

const WIDTH: usize = 72;
const STEP: usize = 4;

/// Deeper nesting is not indented further, so that the output stays linear in size.
const MAX_INDENT: usize = 120;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    /// Opens a group whose later lines start this far right of its first character.
    Open(usize),
    Close,
    /// A space, or a new line if the group does not fit on one.
    Soft,
    /// A space, or a new line if what follows does not fit or what precedes took several lines. Indented like
    /// a hard one.
    Fill(usize),
    /// Always a new line, this far right of the group's indent.
    Hard(usize),
}

#[derive(Default)]
pub(crate) struct Page {
    flat: String,
    /// Each with its offset in `flat`.
    marks: Vec<(Mark, usize)>,
}

struct Group {
    indent: usize,
    is_broken: bool,
    /// The number of lines written when its latest item began.
    item_line: usize,
}

impl Page {
    pub(crate) fn print(content: impl FnOnce(&mut Page) -> &mut Page) -> String {
        let mut page = Page::default();
        page.group(content);
        page.lay_out()
    }

    pub(crate) fn text(&mut self, text: impl Display) -> &mut Self {
        write!(self.flat, "{text}").expect("a String takes any text");
        self
    }

    fn mark(&mut self, mark: Mark) -> &mut Self {
        self.marks.push((mark, self.flat.len()));
        self
    }

    /// A space, or a new line if the group does not fit on one.
    pub(crate) fn soft(&mut self) -> &mut Self {
        self.mark(Mark::Soft)
    }

    /// A new line, under the start of the group.
    pub(crate) fn line(&mut self) -> &mut Self {
        self.mark(Mark::Hard(0))
    }

    /// Content whose lines start under its first character.
    pub(crate) fn group(&mut self, content: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        term::recurse(|| content(self.mark(Mark::Open(0)))).mark(Mark::Close)
    }

    /// Content whose later lines are indented one step.
    pub(crate) fn hang(&mut self, content: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        term::recurse(|| content(self.mark(Mark::Open(STEP)))).mark(Mark::Close)
    }

    /// Content on lines of its own, indented one step.
    pub(crate) fn block(&mut self, content: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        self.mark(Mark::Hard(STEP)).group(content)
    }

    /// Items with whatever `between` writes between them.
    pub(crate) fn join<Item>(
        &mut self,
        items: impl IntoIterator<Item = Item>,
        between: impl Fn(&mut Self) -> &mut Self,
        mut item: impl FnMut(&mut Self, Item) -> &mut Self,
    ) -> &mut Self {
        for (index, each) in items.into_iter().enumerate() {
            item(if index > 0 { between(self) } else { self }, each);
        }
        self
    }

    /// A comma, after which the line goes on if it can.
    pub(crate) fn comma(&mut self) -> &mut Self {
        self.text(",").gap()
    }

    /// A space, or a new line if what follows does not fit.
    pub(crate) fn gap(&mut self) -> &mut Self {
        self.mark(Mark::Fill(0))
    }

    /// The same, with the new line indented half a step, between a clause's head and its body.
    pub(crate) fn indented_gap(&mut self) -> &mut Self {
        self.mark(Mark::Fill(STEP / 2))
    }

    /// Items in brackets, with commas between them, as many on a line as fit.
    pub(crate) fn fill<Item>(
        &mut self,
        open: &str,
        items: impl IntoIterator<Item = Item>,
        close: &str,
        item: impl FnMut(&mut Self, Item) -> &mut Self,
    ) -> &mut Self {
        self.text(open).group(|page| page.join(items, Self::comma, item)).text(close)
    }

    /// The content, in parentheses if they are `needed`.
    pub(crate) fn parenthesised(&mut self, needed: bool, content: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        if needed { self.text("(").group(content).text(")") } else { self.group(content) }
    }

    /// For each mark, the width that must fit: for a group, up to the first break after it; for a break, up to the
    /// next one that is not inside a later group.
    fn widths(&self) -> Vec<usize> {
        let mut widths = vec![0; self.marks.len()];
        // Distances from the end of the text, in which a forced break counts as more than a line.
        let (mut distance, mut offset, mut nearest_break) = (0, self.flat.len(), 0);
        let mut groups = Vec::new();
        for (width, &(mark, at)) in widths.iter_mut().zip(&self.marks).rev() {
            distance += self.flat[at..offset].chars().count();
            offset = at;
            match (mark, groups.last_mut()) {
                (Mark::Close, _) => groups.push((nearest_break, nearest_break)),
                (Mark::Open(_), _) => *width = distance - groups.pop().map_or(0, |(end, _)| end),
                (_, Some((_, next_break))) => {
                    *width = distance - *next_break;
                    distance += if matches!(mark, Mark::Hard(_)) { WIDTH } else { 1 };
                    (*next_break, nearest_break) = (distance, distance);
                }
                (_, None) => {}
            }
        }
        widths
    }

    fn lay_out(&self) -> String {
        let mut out = String::with_capacity(self.flat.len() * 2);
        let mut groups = Vec::new();
        let (mut column, mut lines, mut offset) = (0, 0, 0);
        for (&(mark, at), width) in self.marks.iter().zip(self.widths()) {
            out += &self.flat[offset..at];
            column += self.flat[offset..at].chars().count();
            offset = at;
            match (mark, groups.last_mut()) {
                (Mark::Open(step), _) => {
                    groups.push(Group { indent: column + step, is_broken: column + width > WIDTH, item_line: lines });
                }
                (Mark::Close, _) | (_, None) => drop(groups.pop()),
                (_, Some(group)) => {
                    let step = match mark {
                        Mark::Hard(step) => Some(step),
                        Mark::Fill(step) => (column + 1 + width > WIDTH || lines > group.item_line).then_some(step),
                        _ => group.is_broken.then_some(0),
                    };
                    if let Some(step) = step {
                        (column, lines) = ((group.indent + step).min(MAX_INDENT), lines + 1);
                        out.push('\n');
                        out.extend(std::iter::repeat_n(' ', column));
                    } else {
                        column += 1;
                        out.push(' ');
                    }
                    group.item_line = lines;
                }
            }
        }
        out
    }
}

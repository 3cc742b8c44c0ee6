//! leex's regular expressions, read straight into one nondeterministic automaton by Thompson's construction.

use term::print;

/// The first and last of some consecutive characters. One that ends at `u32::MAX` has no upper bound.
pub(super) type Span = (u32, u32);

pub(super) const NEWLINE: u32 = '\n' as u32;

#[derive(Default)]
pub(super) struct Nfa {
    pub nodes: Vec<Node>,
    /// Where each rule starts.
    pub starts: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Node {
    /// The characters that lead to the next node, as disjoint spans.
    pub spans: Vec<Span>,
    /// The nodes that are reached without reading.
    pub jumps: Vec<usize>,
    /// The rule that has matched.
    pub rule: Option<usize>,
}

/// The entry and the exit of a part of the automaton.
type Part = (usize, usize);

/// What is wrong, in leex's words.
type Read<T> = Result<T, String>;

/// A pair of parentheses, or the whole expression.
struct Group {
    part: Part,
    /// Where the current alternative has come to.
    tail: usize,
}

impl Nfa {
    /// Adds the next rule.
    pub fn add_rule(&mut self, mut regex: &str) -> Read<()> {
        let (mut group, mut outer) = (self.group(), Vec::new());
        while let Some(first) = regex.chars().next() {
            let mut part = match first {
                '(' | '|' | ')' => {
                    regex = &regex[1..];
                    if first == '(' {
                        outer.push(std::mem::replace(&mut group, self.group()));
                        continue;
                    }
                    self.jump(std::mem::replace(&mut group.tail, group.part.0), group.part.1);
                    if first == '|' {
                        continue;
                    }
                    std::mem::replace(&mut group, outer.pop().ok_or("illegal character )")?).part
                }
                _ => {
                    let part = self.part();
                    self.nodes[part.0].spans = characters(&mut regex)?;
                    part
                }
            };
            while let Some(rest) = regex.strip_prefix(['*', '+', '?']) {
                part = self.repeat(part, !regex.starts_with('+'), !regex.starts_with('?'));
                regex = rest;
            }
            self.jump(std::mem::replace(&mut group.tail, part.1), part.0);
        }
        if !outer.is_empty() {
            return Err("unterminated (".into());
        }
        self.jump(group.tail, group.part.1);
        self.nodes[group.part.1].rule = Some(self.starts.len());
        self.starts.push(group.part.0);
        Ok(())
    }

    fn part(&mut self) -> Part {
        self.nodes.extend([Node::default(), Node::default()]);
        (self.nodes.len() - 2, self.nodes.len() - 1)
    }

    fn group(&mut self) -> Group {
        let part = self.part();
        Group { part, tail: part.0 }
    }

    fn jump(&mut self, from: usize, to: usize) {
        self.nodes[from].jumps.push(to);
    }

    fn repeat(&mut self, inner: Part, is_optional: bool, repeats: bool) -> Part {
        let (entry, exit) = self.part();
        self.nodes[entry].jumps.extend([inner.0].into_iter().chain(is_optional.then_some(exit)));
        self.nodes[inner.1].jumps.extend([exit].into_iter().chain(repeats.then_some(inner.0)));
        (entry, exit)
    }
}

fn eat(regex: &mut &str, prefix: &str) -> bool {
    regex.strip_prefix(prefix).map(|rest| *regex = rest).is_some()
}

/// Reads what matches one character.
fn characters(regex: &mut &str) -> Read<Vec<Span>> {
    if regex.starts_with(['^', '$', '*', '+', '?']) {
        Err(format!("illegal character {}", &regex[..1]))
    } else if eat(regex, ".") {
        Ok(complement(&[(NEWLINE, NEWLINE)]))
    } else if eat(regex, "[^") {
        Ok(complement(&class(regex)?))
    } else if eat(regex, "[") {
        class(regex)
    } else {
        character(regex).map(|only| vec![(only, only)])
    }
}

/// Reads from after the opening bracket, where a closing one stands for itself.
fn class(regex: &mut &str) -> Read<Vec<Span>> {
    let mut spans = Vec::from_iter(eat(regex, "]").then_some((']'.into(), ']'.into())));
    while !eat(regex, "]") {
        let start = *regex;
        let first = character(regex)?;
        let is_range = regex.len() > 1 && !regex.starts_with("-]") && eat(regex, "-");
        let last = if is_range { character(regex)? } else { first };
        if is_range && first >= last {
            return Err(format!("illegal character class {}", print::quoted(&start[..start.len() - regex.len()], '"')));
        }
        spans.push((first, last));
    }
    spans.sort_unstable();
    spans.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1 + 1;
        if touches {
            kept.1 = kept.1.max(next.1);
        }
        touches
    });
    Ok(spans)
}

fn complement(spans: &[Span]) -> Vec<Span> {
    let starts = [0].into_iter().chain(spans.iter().map(|span| span.1 + 1));
    let ends = spans.iter().map(|span| span.0.checked_sub(1)).chain([Some(u32::MAX)]);
    starts.zip(ends).filter_map(|(first, last)| Some((first, last?))).collect()
}

fn character(regex: &mut &str) -> Read<u32> {
    let is_escaped = eat(regex, "\\");
    if is_escaped && let Some(code) = numeric_escape(regex)? {
        return Ok(code);
    }
    let mut rest = regex.chars();
    let next = rest.next().ok_or(if is_escaped { "unterminated \\" } else { "unterminated [" })?;
    *regex = rest.as_str();
    let named = "bdefnrstv".find(next).filter(|_| is_escaped);
    Ok(named.map_or(next.into(), |index| b"\x08\x7f\x1b\x0c\n\r \t\x0b"[index].into()))
}

/// Reads `ooo`, `xhh` or `x{h...}`, after the backslash.
fn numeric_escape(regex: &mut &str) -> Read<Option<u32>> {
    let digits = |regex: &mut &str, count: usize, radix: u32| {
        let (digits, rest) =
            regex.split_at_checked(count).filter(|split| split.0.chars().all(|c| c.is_digit(radix)))?;
        *regex = rest;
        u32::from_str_radix(digits, radix).ok()
    };
    if eat(regex, "x{") {
        let (written, count) = (*regex, regex.bytes().take_while(u8::is_ascii_hexdigit).count());
        let code = digits(regex, count, 16).filter(|&code| code <= char::MAX.into());
        if !eat(regex, "}") {
            return Err("unterminated \\x{".into());
        }
        code.map(Some).ok_or_else(|| format!("illegal character \\x{{{}}}", &written[..count]))
    } else if eat(regex, "x") {
        Ok(Some(digits(regex, 2, 16).ok_or("illegal character \\x")?))
    } else {
        Ok(digits(regex, 3, 8))
    }
}

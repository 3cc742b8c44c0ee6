//! Reads a `.xrl` file, which is made of lines. As in leex, the first error ends the reading.

use diagnostic::{Location, Problem};
use erl_scan::{Scanner, TokenKind, Tokens};

use super::regex::Nfa;
use crate::generated::Code;
use crate::offsets::Offsets;

/// How long all the regular expressions may be together, once their macros are expanded.
const MOST_BYTES: usize = 1 << 20;

/// The variables that an action can use.
pub(super) const VARIABLES: [&str; 5] = ["TokenChars", "TokenLen", "TokenLine", "TokenCol", "TokenLoc"];

pub(super) struct File {
    pub nfa: Nfa,
    /// One for each rule; none where it skips the token without any code.
    pub actions: Vec<Option<Action>>,
    pub code: Code,
}

pub(super) struct Action {
    pub code: Code,
    /// Which of [`VARIABLES`] it names.
    pub uses: [bool; 5],
}

type Read<T> = Result<T, Box<Problem>>;

struct Reader<'a> {
    /// The text from the start of the current line on.
    rest: &'a str,
    /// The number of the current line, which at the end is that of the last.
    line: u32,
    macros: Vec<(String, &'a str)>,
    expanded_bytes: usize,
    warnings: &'a mut Vec<Problem>,
}

pub(super) fn read(text: &str, warnings: &mut Vec<Problem>) -> Read<File> {
    let line = u32::from(!text.is_empty());
    let mut reader = Reader { rest: text, line, macros: Vec::new(), expanded_bytes: 0, warnings };
    reader.heading("Definitions.", "missing_defs")?;
    while let Some((name, value)) = reader.significant_line().and_then(definition) {
        reader.macros.push((format!("{{{name}}}"), value));
        reader.next_line();
    }
    reader.heading("Rules.", "missing_rules")?;
    let (mut nfa, mut actions) = (Nfa::default(), Vec::new());
    while let Some(line) = reader.significant_line().filter(|line| !line.starts_with("Erlang code.")) {
        actions.push(reader.rule(line, &mut nfa)?);
    }
    if actions.is_empty() {
        return Err(error("empty_rules", "no rules", reader.line));
    }
    reader.heading("Erlang code.", "missing_code")?;
    Ok(File { nfa, actions, code: Code { text: reader.rest.into(), at: Location::new(reader.line, 1) } })
}

fn error(code: &'static str, message: impl Into<String>, line: u32) -> Box<Problem> {
    Box::new(Problem::error(code, message).at(Location::at_line(line)))
}

/// The two sides of `NAME = VALUE`.
fn definition(line: &str) -> Option<(&str, &str)> {
    const BLANKS: [char; 3] = [' ', '\t', '\r'];
    let (name, value) = line.split_once('=')?;
    let (name, value) = (name.trim_matches(BLANKS), value.trim_matches(BLANKS));
    let is_name = name.starts_with(|first: char| first.is_ascii_uppercase() || first == '_')
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    (is_name && !value.contains(BLANKS)).then_some((name, value))
}

impl<'a> Reader<'a> {
    fn next_line(&mut self) {
        self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
        self.line += u32::from(!self.rest.is_empty());
    }

    /// Moves on to a line that is neither blank nor a comment.
    fn significant_line(&mut self) -> Option<&'a str> {
        loop {
            let line = self.rest.lines().next()?;
            match line.trim_start_matches([' ', '\t']).chars().next() {
                None | Some('%') => self.next_line(),
                Some(_) => return Some(line),
            }
        }
    }

    fn heading(&mut self, heading: &str, code: &'static str) -> Read<()> {
        let Some(after) = self.significant_line().and_then(|line| line.strip_prefix(heading)) else {
            return Err(error(code, format!("missing {}", heading.trim_end_matches('.')), self.line));
        };
        if after.contains(|character| !matches!(character, '\0'..=' ' | '\u{80}'..='\u{a0}')) {
            let problem = Problem::warning("ignored_characters", "ignored characters");
            self.warnings.push(problem.at(Location::at_line(self.line)));
        }
        self.next_line();
        Ok(())
    }

    fn rule(&mut self, line: &str, nfa: &mut Nfa) -> Read<Option<Action>> {
        let regex = line.split([' ', '\t', '\r']).next().unwrap_or(line);
        let (text, first_line) = (&self.rest[regex.len()..], self.line);
        let place = |at: Location| match at.position() {
            (1, column) => Location::new(first_line, column + regex.chars().count() as u32),
            (line, column) => Location::new(first_line + line - 1, column),
        };
        let mut tokens = Tokens::default();
        let scanned = Scanner::new(text).form(&mut tokens);
        let is_complete = scanned.map_err(|problem| {
            let at = place(problem.location.unwrap_or(Location::new(1, 1)));
            Box::new(problem.at(at.without_column()))
        })?;
        let beyond_the_end = || first_line + text.lines().count().max(1) as u32;
        let Some((_, action)) = tokens.list.split_first().filter(|(first, _)| first.kind == TokenKind::Colon) else {
            let line = if tokens.list.is_empty() { beyond_the_end() } else { first_line };
            let hint = "a rule is a regular expression without blanks at the start of a line, then ` : ` and its code";
            return Err(Box::new(error("bad_rule", "bad rule", line).with_hint(hint)));
        };
        let expanded = self.expand(regex)?;
        nfa.add_rule(&expanded).map_err(|fault| error("regexp", format!("bad regexp `{fault}'"), first_line))?;
        let Some((dot, code)) = action.split_last().filter(|_| is_complete) else {
            return Err(error("missing_code", "missing Erlang code", beyond_the_end()));
        };

        let mut offsets = Offsets::new(text);
        let (start, end) = (offsets.of(action[0].at), offsets.of(dot.at));
        (self.rest, self.line) = (&text[end..], place(dot.at).line());
        self.next_line();
        let is_used =
            |name| code.iter().any(|token| matches!(token.kind, TokenKind::Var(used) if used.as_str() == name));
        Ok(code.first().map(|first| Action {
            code: Code { text: text[start..end].into(), at: place(first.at) },
            uses: VARIABLES.map(is_used),
        }))
    }

    /// Macros are replaced as text, from the last to the first, so each can use those before it.
    fn expand(&mut self, regex: &str) -> Read<String> {
        let mut regex = regex.to_owned();
        let fits = |bytes: usize| {
            let message = format!("the regular expressions are longer than {MOST_BYTES} bytes, which is the limit");
            if self.expanded_bytes + bytes > MOST_BYTES {
                Err(error("regexp_too_long", message, self.line))
            } else {
                Ok(())
            }
        };
        for (call, value) in self.macros.iter().rev() {
            if !regex.contains('{') {
                break;
            }
            let calls = regex.matches(call).count();
            if calls > 0 {
                fits(regex.len() - calls * call.len() + calls * value.len())?;
                regex = regex.replace(call, value);
            }
        }
        fits(regex.len())?;
        self.expanded_bytes += regex.len();
        Ok(regex)
    }
}

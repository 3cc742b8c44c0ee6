//! How the terminals of a grammar are written.

/// One way to write a terminal. Of two that match the same text, the earlier kind wins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Spelling {
    /// A full stop before white space or the end.
    FullStop,
    Literal(String),
    Integer,
    Number,
    /// A name that starts in lower case.
    Atom,
    Name,
    String,
}

impl Spelling {
    /// The terminals that BNF has without a definition.
    pub fn built_in(name: &str) -> Option<Spelling> {
        match name {
            "NUMBER" => Some(Spelling::Number),
            "IDENT" => Some(Spelling::Name),
            "STRING" => Some(Spelling::String),
            _ => None,
        }
    }

    /// A terminal of a `.yrl` file is its own name, or what that name means to Erlang's scanner.
    pub fn of_category(name: &str) -> Vec<Spelling> {
        let class = match name {
            "dot" => Some(Spelling::FullStop),
            "integer" => Some(Spelling::Integer),
            "float" => Some(Spelling::Number),
            "atom" => Some(Spelling::Atom),
            "var" => Some(Spelling::Name),
            _ => Spelling::built_in(&name.to_ascii_uppercase()),
        };
        [Spelling::Literal(name.into())].into_iter().chain(class).collect()
    }

    /// How many bytes at the start of the text it matches; 0 if none.
    pub fn length(&self, text: &str) -> usize {
        let run = |text: &str, wanted: fn(char) -> bool| text.find(|next| !wanted(next)).unwrap_or(text.len());
        let digits = |from: usize| run(&text[from..], |next| next.is_ascii_digit());
        // Extends a number by digits that come after one of these marks.
        let extend = |end: usize, marks: &[&str]| {
            let starts = marks.iter().filter(|mark| text[end..].starts_with(**mark)).map(|mark| end + mark.len());
            starts.filter(|&start| digits(start) > 0).map(|start| start + digits(start)).next().unwrap_or(end)
        };
        let name = || run(text, |next| next.is_alphanumeric() || next == '_');
        match self {
            Spelling::FullStop => {
                text.strip_prefix('.').is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace)).into()
            }
            Spelling::Literal(literal) if text.starts_with(literal) => literal.len(),
            Spelling::Integer => digits(0),
            Spelling::Number if digits(0) > 0 => extend(extend(digits(0), &["."]), &["e", "E", "e+", "E+", "e-", "E-"]),
            Spelling::Atom if text.starts_with(char::is_lowercase) => name(),
            Spelling::Name if text.starts_with(|first: char| first.is_alphabetic() || first == '_') => name(),
            Spelling::String if text.starts_with(['"', '\'']) => {
                let (quote, mut is_escaped) = (text.as_bytes()[0], false);
                let closes = |byte| {
                    let is_plain = !is_escaped;
                    is_escaped = is_plain && byte == b'\\';
                    is_plain && byte == quote
                };
                text.bytes().skip(1).position(closes).map_or(0, |inside| inside + 2)
            }
            _ => 0,
        }
    }
}

//! From the bytes of a file to its text.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use diagnostic::{Link, Location, Problem, Reason};
use term::atom;

use crate::scanner::Step;
use crate::{Scanner, TokenKind, Tokens};

/// The encodings that a `coding:` comment can name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    /// ISO 8859-1.
    Latin1,
    /// UTF-8, which is the default.
    #[default]
    Utf8,
}

impl Encoding {
    /// The encoding that a comment on the first two lines names, like `epp:read_encoding_from_binary/1`.
    pub fn declared_in(bytes: &[u8]) -> Option<Encoding> {
        const SEARCHED_BYTES: usize = 512;
        let head = encoding_rs::mem::decode_latin1(&bytes[..bytes.len().min(SEARCHED_BYTES)]);
        let mut comments = head.lines().take(2).filter_map(|line| Some(line.split_once('%')?.1));
        let value = comments.find_map(|comment| {
            comment.split("coding").skip(1).find_map(|rest| rest.trim_start_matches(' ').strip_prefix([':', '=']))
        })?;
        let name = value.trim_start_matches(' ').split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next()?;
        match name.to_ascii_lowercase().split('-').collect::<Vec<_>>()[..] {
            ["latin", "1", ..] => Some(Encoding::Latin1),
            ["utf", "8", ..] => Some(Encoding::Utf8),
            _ => None,
        }
    }
}

/// The words of the comment, like `epp:encoding_to_string/1`.
impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Encoding::Latin1 => "coding: latin-1",
            Encoding::Utf8 => "coding: utf-8",
        })
    }
}

/// The text of a source, header, grammar or config file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Source<'a> {
    /// The text, as far as it can be read.
    pub text: Cow<'a, str>,
    /// Why the text stops before the end of the file, if it does.
    pub defect: Option<Box<Problem>>,
}

impl<'a> Source<'a> {
    /// The largest file that is read, in bytes.
    pub const MAX_BYTES: usize = 256 << 20;

    /// The bytes of the file at `path`, up to just past the size that [`Source::decode`] takes, so that an endless
    /// device is refused too.
    pub fn read(path: &Path) -> io::Result<Vec<u8>> {
        let (file, limit) = (File::open(path)?, Self::MAX_BYTES as u64 + 1);
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limit) as usize + 1);
        file.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Why a file cannot be read, in the words of `file:format_error/1`.
    pub fn unreadable(error: &io::Error) -> Box<Problem> {
        let message = match error.kind() {
            io::ErrorKind::NotFound => "no such file or directory".into(),
            io::ErrorKind::IsADirectory => "illegal operation on a directory".into(),
            _ => error.to_string().split(" (os error").next().unwrap_or_default().to_lowercase(),
        };
        Box::new(Problem::error("unreadable", message))
    }

    /// Decodes `bytes` as their `coding:` comment or byte order mark says, and otherwise as UTF-8.
    pub fn decode(bytes: &'a [u8]) -> Self {
        if bytes.len() > Self::MAX_BYTES {
            let message = format!("file is larger than {} MiB", Self::MAX_BYTES >> 20);
            return Source::refused("file_too_large", message, "split it into smaller files");
        }
        let (text, malformed) = match Encoding::declared_in(bytes).unwrap_or_default() {
            Encoding::Latin1 => (encoding_rs::mem::decode_latin1(bytes), false),
            Encoding::Utf8 => {
                let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
                (text, malformed)
            }
        };
        if text.bytes().take(2).any(|byte| byte == 0) {
            let message = "file holds NUL bytes; it is binary, or UTF-16 without a byte order mark";
            return Source::refused("nul_bytes", message.into(), "save the file as UTF-8");
        }
        if !text.contains('\n') && text.trim_end().contains('\r') {
            let message = "lines end with a lone carriage return (CR), which Erlang does not take as a line end";
            return Source::refused("carriage_returns", message.into(), "save the file with LF or CRLF line ends");
        }
        if malformed { Source::cut_short(&text) } else { Source { text, defect: None } }
    }

    fn refused(code: &'static str, message: String, hint: &str) -> Self {
        let problem = Problem::error(code, message).at(Location::new(1, 1)).with_hint(hint);
        Source { text: "".into(), defect: Some(Box::new(problem)) }
    }

    fn cut_short(text: &str) -> Self {
        let text = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        let mut problem = Problem::error("invalid_unicode", "cannot translate from UTF-8")
            .at(stopping_place(text))
            .with_hint("save the file as UTF-8; or, if it is Latin-1, put `%% coding: latin-1` on its first line");
        problem.links.push(Link::LosesText);
        problem.reason = Some(Reason { module: atom!("file_io_server"), descriptor: atom!("invalid_unicode").into() });
        Source { text: Cow::Owned(text.into()), defect: Some(Box::new(problem)) }
    }
}

/// Where erlc says that `text` breaks off: at the start of a comment or a name that is cut, otherwise at the end.
fn stopping_place(text: &str) -> Location {
    let (mut scanner, mut tokens) = (Scanner::new(text), Tokens::default());
    let mut gap = 0;
    while !matches!(scanner.step(&mut tokens), Ok(Step::End)) {
        gap = scanner.position().offset();
        tokens.list.retain(|token| gap == text.len() && matches!(token.kind, TokenKind::Atom(_) | TokenKind::Var(_)));
    }
    let (line, column) = scanner.location().position();
    let last_line = text[gap..].rsplit('\n').next().unwrap_or_default();
    let comment = last_line.chars().skip_while(|&character| character != '%').count();
    tokens.list.last().map_or(Location::new(line, column - comment as u32), |name| name.at)
}

//! Reading messages. Unlike `Message::read`, this keeps an edit whose text is not valid Unicode, since without it the
//! editor and the server would no longer have the same document.

use std::io::{self, BufRead, Read};

use lsp_server::Message;

const LONGEST_HEADER: u64 = 4096;

/// The next message, or why its body is none; `None` at the end of the input.
pub(crate) fn read(input: &mut impl BufRead) -> io::Result<Option<serde_json::Result<Message>>> {
    let mut length = None;
    loop {
        let mut header = String::new();
        if input.take(LONGEST_HEADER).read_line(&mut header)? == 0 {
            return Ok(None);
        }
        match (header.split_once(':'), length) {
            (Some((name, value)), _) if name.eq_ignore_ascii_case("content-length") => {
                length = value.trim().parse().ok()
            }
            (Some(_), _) => {}
            (None, Some(length)) if header.trim().is_empty() => return body(input, length).map(Some),
            (None, _) => {
                let message = format!("expected a Content-Length header from an editor, not {:?}", header.trim_end());
                return Err(io::Error::new(io::ErrorKind::InvalidData, message));
            }
        }
    }
}

fn body(input: &mut impl BufRead, length: u64) -> io::Result<serde_json::Result<Message>> {
    let mut bytes = Vec::new();
    input.take(length).read_to_end(&mut bytes)?;
    let json = String::from_utf8_lossy(&bytes);
    Ok(serde_json::from_str(&json).or_else(|_| serde_json::from_str(&without_lone_surrogates(&json))))
}

/// The replacement character takes one UTF-16 unit too, so positions stay as they are.
fn without_lone_surrogates(mut json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::new();
    while let Some(at) = json.find('\\') {
        let (before, escape) = json.split_at(at);
        let (length, is_lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, false),
            (Some(0xd800..0xe000), _) => (6, true),
            _ => (if escape.starts_with("\\\\") { 2 } else { 1 }, false),
        };
        mended.extend([before, if is_lone { "\\ufffd" } else { &escape[..length] }]);
        json = &escape[length..];
    }
    mended + json
}

//! `io:format` and `io_lib:format`.

use std::iter::Peekable;
use std::str::Chars;

use term::print::Format;
use term::size::CELL;
use term::{Atom, Term, atom, recurse};

use super::{Argument, badarg, numerals, unicode};
use crate::process::Process;
use crate::stop::Stop;

natives! { IO:
    "format"/1|2|3, Deep, Effect print;
    "fwrite"/1|2|3, Deep, Effect print;
    "nl"/0|1, Constant, Effect |process, a| output(process, a.first(), "\n");
    "write"/1|2, Deep, Effect |process, a| {
        output(process, a.first().filter(|_| a.len() == 2), &Format::W.show(&a[a.len() - 1]).to_string())
    };
    "put_chars"/1|2, Deep, Effect |process, a| {
        let text = unicode::text(&a[a.len() - 1], true).ok_or_else(badarg)?;
        output(process, a.first().filter(|_| a.len() == 2), &text)
    };
}

natives! { IO_LIB:
    "format"/2, Deep, Effect to_string;
    "fwrite"/2, Deep, Effect to_string;
}

fn print(process: &mut Process, arguments: &[Term]) -> Result<Term, Stop> {
    let (device, rest) = arguments.split_at(arguments.len() / 3);
    let text = format(process, &rest[0], rest.get(1).unwrap_or(&Term::Nil))?;
    output(process, device.first(), &text)
}

fn output(process: &mut Process, device: Option<&Term>, text: &str) -> Result<Term, Stop> {
    match device.filter(|device| !matches!(device.as_atom().map(Atom::as_str), Some("standard_io" | "user"))) {
        Some(device) => {
            let unsupported = || Stop::Unsupported("writing to a device other than standard_io".into());
            process.surroundings.write_to(device, text).ok_or_else(unsupported)??
        }
        None => process.surroundings.write(text).ok_or(Term::from(atom!("undef")))?,
    }
    Ok(Atom::OK.into())
}

fn to_string(process: &mut Process, arguments: &[Term]) -> Result<Term, Stop> {
    let text = format(process, &arguments[0], &arguments[1])?;
    process.meter.admit(text.len() * CELL)?;
    Ok(Term::string(&text))
}

/// A control sequence, `~Width.Precision.PadModifiersLetter`.
struct Control {
    width: Option<usize>,
    left: bool,
    precision: Option<usize>,
    pad: char,
    unicode: bool,
    strings: bool,
    letter: char,
}

type Values<'a> = std::vec::IntoIter<&'a Term>;

fn format(process: &mut Process, template: &Term, values: &Term) -> Result<String, Stop> {
    let template = match template {
        Term::Atom(atom) => Some(atom.as_str().into()),
        _ => unicode::text(template, template.as_binary().is_none()),
    };
    let template: String = template.ok_or_else(badarg)?;
    let (mut characters, mut values, mut text) =
        (template.chars().peekable(), values.items()?.into_iter(), String::new());
    while let Some(character) = characters.next() {
        if character != '~' {
            text.push(character);
            continue;
        }
        let control = Control::read(&mut characters, &mut values).ok_or_else(badarg)?;
        let room = control.width.max(control.precision).filter(|_| !matches!(control.letter, 'p' | 'P')).unwrap_or(0);
        process.meter.check_size(text.len().saturating_add(room))?;
        let before = text.len();
        control.write(&mut text, &mut values).ok_or_else(badarg)?;
        process.meter.copied(text.len() - before);
    }
    if values.next().is_some() { Err(badarg().into()) } else { Ok(text) }
}

impl Control {
    fn read(characters: &mut Peekable<Chars>, values: &mut Values) -> Option<Control> {
        let mut number = |characters: &mut Peekable<Chars>| match characters.next_if_eq(&'*') {
            Some(_) => values.next()?.as_i64().map(Some),
            None => {
                let digits: String = std::iter::from_fn(|| characters.next_if(char::is_ascii_digit)).collect();
                if digits.is_empty() { Some(None) } else { digits.parse().ok().map(Some) }
            }
        };
        let minus = characters.next_if_eq(&'-').is_some();
        let width = number(characters)?;
        let precision = if characters.next_if_eq(&'.').is_some() { number(characters)? } else { None };
        let pad = match characters.next_if_eq(&'.').and_then(|_| characters.next()) {
            Some('*') => char::from_u32(values.next()?.as_i64()?.try_into().ok()?)?,
            pad => pad.unwrap_or(' '),
        };
        let modifiers: String = std::iter::from_fn(|| characters.next_if(|&c| "tlkK".contains(c))).collect();
        // Maps are always in key order.
        if modifiers.contains('K') {
            values.next().filter(|order| matches!(order.as_atom().map(Atom::as_str), Some("ordered" | "undefined")))?;
        }
        Some(Control {
            width: width.map(|width| width.unsigned_abs() as usize),
            left: minus != width.is_some_and(i64::is_negative),
            precision: precision.map(usize::try_from).transpose().ok()?,
            pad,
            unicode: modifiers.contains('t'),
            strings: !modifiers.contains('l'),
            letter: characters.next()?,
        })
    }

    fn write(&self, text: &mut String, values: &mut Values) -> Option<()> {
        let field = match self.letter {
            'n' => "\n".repeat(self.width.unwrap_or(1)),
            '~' => self.repeated('~')?,
            'i' => values.next().map(|_| String::new())?,
            'c' => {
                let code = values.next()?.as_i64()?;
                self.repeated(if self.unicode { char::from_u32(code.try_into().ok()?)? } else { (code as u8).into() })?
            }
            's' => self.string(values.next()?)?,
            'w' | 'W' | 'p' | 'P' => {
                let value = values.next()?;
                let depth = if self.letter.is_uppercase() { values.next()?.as_i64()? } else { -1 };
                return self.term(text, value, depth);
            }
            'e' | 'f' | 'g' => {
                let Term::Float(value) = values.next()? else { return None };
                self.fitted(self.float(*value)?, None)
            }
            'b' | 'B' | 'x' | 'X' | '+' | '#' => self.fitted(self.integer(values)?, None),
            _ => return None,
        };
        text.push_str(&field);
        Some(())
    }

    fn padding(&self, count: usize) -> String {
        std::iter::repeat_n(self.pad, count).collect()
    }

    fn aligned(&self, field: String, width: usize) -> String {
        let padding = self.padding(width.saturating_sub(field.chars().count()));
        if self.left { field + &padding } else { padding + &field }
    }

    /// A field that becomes stars if it is wider than the width or `most`.
    fn fitted(&self, field: String, most: Option<usize>) -> String {
        let Some(width) = self.width.or(most) else { return field };
        let most = most.map_or(width, |most| most.min(width));
        self.aligned(if field.chars().count() > most { "*".repeat(most) } else { field }, width)
    }

    fn repeated(&self, character: char) -> Option<String> {
        let count = self.precision.or(self.width).unwrap_or(1);
        let width = self.width.unwrap_or(count);
        (count <= width).then(|| self.aligned(std::iter::repeat_n(character, count).collect(), width))
    }

    fn string(&self, value: &Term) -> Option<String> {
        let text = match value {
            Term::Atom(atom) => {
                Some(atom.as_str().to_owned()).filter(|text| self.unicode || text.chars().all(|c| c <= '\u{ff}'))
            }
            _ => unicode::text(value, self.unicode).or_else(|| unicode::text(value, false)),
        }?;
        let Some(length) = self.precision.or(self.width) else { return Some(text) };
        let (width, mut text) = (self.width.unwrap_or(length), text.chars().take(length).collect::<String>());
        if self.precision.is_some() && self.width != self.precision {
            text += &self.padding(length - text.chars().count());
        }
        (length <= width).then(|| self.aligned(text, width))
    }

    fn term(&self, text: &mut String, value: &Term, depth: i64) -> Option<()> {
        let is_pretty = matches!(self.letter, 'p' | 'P');
        let strings = is_pretty && self.strings;
        let format =
            [[Format::W, Format::TW], [Format::P, Format::TP]][usize::from(strings)][usize::from(self.unicode)];
        let whole = format.show(value).to_string();
        let line = if depth < 0 { whole.clone() } else { Abridged { format, strings }.term(value, depth as usize) };
        if !is_pretty {
            text.push_str(&self.fitted(line, self.precision));
        } else if line != whole || self.width.is_some_and(|width| width == 0 || line.len() < width) {
            text.push_str(&line);
        } else {
            format.append_wrapped(text, value);
        }
        Some(())
    }

    fn integer(&self, values: &mut Values) -> Option<String> {
        let base = u32::try_from(self.precision.unwrap_or(10)).ok().filter(|base| (2..=36).contains(base))?;
        let digits = numerals::in_base(values.next()?, base).ok()?;
        let digits = if matches!(self.letter, 'b' | 'x' | '+') { digits.to_lowercase() } else { digits };
        let prefix = match self.letter {
            'x' | 'X' => values
                .next()
                .and_then(|prefix| prefix.as_atom().map(|atom| atom.as_str().into()).or(unicode::text(prefix, true)))?,
            '+' | '#' => format!("{base}#"),
            _ => String::new(),
        };
        Some(
            digits.strip_prefix('-').map_or_else(|| format!("{prefix}{digits}"), |digits| format!("-{prefix}{digits}")),
        )
    }

    fn float(&self, value: f64) -> Option<String> {
        let (digits, exponent) = numerals::scientific(value, 20);
        let (digits, precision) = (digits.replace('.', ""), self.precision.unwrap_or(6));
        let decimals = match self.letter {
            'f' => Some(precision).filter(|&decimals| decimals > 0).map(Some)?,
            'g' if (-1..4).contains(&exponent) && value != 0.0 => {
                precision.checked_add_signed(-1 - exponent as isize).filter(|&decimals| decimals > 0)
            }
            _ => None,
        };
        let magnitude = match decimals {
            Some(decimals) => {
                let digits = "0".repeat(exponent.min(0).unsigned_abs() as usize) + &digits;
                let mut digits = rounded(&digits, exponent.max(0) as usize + 1 + decimals);
                digits.insert(digits.len() - decimals, '.');
                digits
            }
            None => {
                let count = if self.letter == 'g' && precision > 0 { precision.max(2) } else { precision };
                let digits = rounded(&digits, Some(count).filter(|&count| count > 1)?);
                format!("{}.{}e{:+}", &digits[..1], &digits[1..count], exponent + (digits.len() - count) as i32)
            }
        };
        Some(format!("{}{magnitude}", if value.is_sign_negative() { "-" } else { "" }))
    }
}

/// The first `count` digits, rounded half up. A carry can make them one more.
fn rounded(digits: &str, count: usize) -> String {
    let mut kept: String = digits.chars().chain(std::iter::repeat('0')).take(count).collect();
    if digits.as_bytes().get(count).is_some_and(|&next| next >= b'5') {
        kept.truncate(kept.trim_end_matches('9').len());
        let zeros = count - kept.len();
        let last = kept.pop().map_or('1', |digit| char::from(digit as u8 + 1));
        kept = format!("{kept}{last}{}", "0".repeat(zeros));
    }
    kept
}

/// Writes a term to a depth, as `~W` and `~P` do.
struct Abridged {
    format: Format,
    strings: bool,
}

impl Abridged {
    fn term(&self, term: &Term, depth: usize) -> String {
        let whole = || self.format.show(term).to_string();
        recurse(|| match term {
            _ if depth == 0 => "...".into(),
            Term::Cons(_) if self.strings && depth > 1 && term.to_text().is_some() && whole().starts_with('"') => {
                whole()
            }
            Term::Cons(_) => {
                let mut elements = term.elements();
                let mut text = self.sequence(&mut elements.by_ref().take(depth - 1), depth);
                match (elements.rest(), depth - 1 - term.elements().take(depth - 1).count()) {
                    (Term::Nil, _) => {}
                    (_, 0) => text += if depth == 1 { "..." } else { "|..." },
                    (tail, left) => text += &format!("|{}", self.term(tail, left)),
                }
                format!("[{text}]")
            }
            Term::Tuple(tuple) => format!("{{{}}}", self.sequence(&mut tuple.iter().take(depth), depth)),
            Term::Map(map) => {
                let pair = |(key, value)| format!("{} => {}", self.term(key, depth - 1), self.term(value, depth - 1));
                let pairs = map.iter().take(depth - 1).map(pair).chain((map.len() >= depth).then(|| "...".into()));
                format!("#{{{}}}", pairs.collect::<Vec<_>>().join(","))
            }
            Term::Bits(bits) if bits.padded_bytes().len() >= depth => self.binary(bits.padded_bytes(), depth, whole()),
            _ => whole(),
        })
    }

    /// Each element has one level less than the one before.
    fn sequence(&self, elements: &mut dyn Iterator<Item = &Term>, depth: usize) -> String {
        elements.zip((0..depth).rev()).map(|(element, depth)| self.term(element, depth)).collect::<Vec<_>>().join(",")
    }

    fn binary(&self, bytes: &[u8], depth: usize, whole: String) -> String {
        let start = |length: usize| Term::binary(&bytes[..length]);
        let (shown, separator) = match (whole.starts_with("<<\""), 4 * (depth - 1)) {
            (_, 0) => return "<<...>>".into(),
            (true, length) if length >= bytes.len() => return whole,
            (true, length) => (self.format.show(&start(length)).to_string(), ""),
            (false, _) => (Format::W.show(&start(depth - 1)).to_string(), ","),
        };
        format!("{}{separator}...>>", &shown[..shown.len() - 2])
    }
}

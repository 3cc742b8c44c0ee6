//! Terms as text, as `io_lib` writes them.
//!
//! `Display` for [`Term`] is `~0tp`: one line that `file:consult/1` reads back. `Display` for [`Atom`] is `~tw`.
//!
//! ```
//! use term::print::Format;
//! use term::{Atom, Term};
//!
//! let term = Term::tuple([Atom::new("EXIT").into(), Term::string("ab"), 1.0e10.into()]);
//! assert_eq!(term.to_string(), r#"{'EXIT',"ab",1.0e10}"#);
//! assert_eq!(Format::W.show(&term).to_string(), "{'EXIT',[97,98],1.0e10}");
//! ```

mod layout;

use std::fmt::{self, Display, Formatter, Write};

use crate::{Atom, Bits, Fun, FunctionName, Mfa, Term, recurse};

/// One of `io:format`'s ways to print a term.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    strings: bool,
    unicode: bool,
}

impl Format {
    /// `~w`: lists are lists, and characters beyond Latin-1 in atoms are escaped.
    pub const W: Format = Format { strings: false, unicode: false };
    /// `~tw`: lists are lists.
    pub const TW: Format = Format { strings: false, unicode: true };
    /// `~p`: printable lists and binaries are strings, and characters beyond Latin-1 in atoms are escaped.
    pub const P: Format = Format { strings: true, unicode: false };
    /// `~tp`: printable lists and binaries, also in UTF-8, are strings.
    pub const TP: Format = Format { strings: true, unicode: true };

    /// The term on one line.
    pub fn show(self, term: &Term) -> impl Display {
        fmt::from_fn(move |out| self.write(out, term))
    }

    fn write(self, out: &mut Formatter<'_>, term: &Term) -> fmt::Result {
        match term {
            Term::Integer(value) => write!(out, "{value}"),
            Term::BigInteger(value) => write!(out, "{value}"),
            Term::Float(value) => out.write_str(&float(*value)),
            Term::Atom(atom) => write_atom(out, *atom, self.unicode),
            Term::Fun(fun) => match &**fun {
                Fun::External(mfa) => write!(out, "fun {mfa}"),
                Fun::Local(closure) => write!(out, "{closure:?}"),
            },
            Term::Reference(number) => write!(out, "#Ref<0.0.0.{number}>"),
            Term::Pid(number) => write!(out, "<0.{number}.0>"),
            Term::Record(record) => recurse(|| {
                write!(out, "#{}:{}{{", record.module, record.name)?;
                for (index, (field, value)) in record.fields.iter().zip(record.values.iter()).enumerate() {
                    write!(out, "{}{field} = {}", if index == 0 { "" } else { "," }, self.show(value))?;
                }
                out.write_char('}')
            }),
            Term::Nil => out.write_str("[]"),
            Term::Bits(bits) => self.write_bits(out, bits),
            Term::Tuple(elements) => {
                out.write_char('{')?;
                self.write_sequence(out, elements.iter())?;
                out.write_char('}')
            }
            Term::Cons(_) if self.is_string(term) => {
                write_quoted(out, term.elements().filter_map(printable_element), '"', true)
            }
            Term::Cons(_) => {
                let mut elements = term.elements();
                out.write_char('[')?;
                self.write_sequence(out, elements.by_ref())?;
                if !matches!(elements.rest(), Term::Nil) {
                    out.write_char('|')?;
                    recurse(|| self.write(out, elements.rest()))?;
                }
                out.write_char(']')
            }
            Term::Map(map) => recurse(|| {
                out.write_str("#{")?;
                for (index, (key, value)) in map.iter().enumerate() {
                    out.write_str(if index == 0 { "" } else { "," })?;
                    self.write(out, key)?;
                    out.write_str(" => ")?;
                    self.write(out, value)?;
                }
                out.write_char('}')
            }),
        }
    }

    fn write_sequence<'a>(self, out: &mut Formatter<'_>, terms: impl Iterator<Item = &'a Term>) -> fmt::Result {
        recurse(|| {
            terms.enumerate().try_for_each(|(index, term)| {
                if index > 0 {
                    out.write_char(',')?;
                }
                self.write(out, term)
            })
        })
    }

    fn is_string(self, list: &Term) -> bool {
        let mut elements = list.elements();
        self.strings
            && elements.all(|element| printable_element(element).is_some())
            && matches!(elements.rest(), Term::Nil)
    }

    fn write_bits(self, out: &mut Formatter<'_>, bits: &Bits) -> fmt::Result {
        out.write_str("<<")?;
        let text = bits.as_bytes().filter(|bytes| self.strings && !bytes.is_empty());
        let utf8 = text.filter(|_| self.unicode).and_then(|bytes| str::from_utf8(bytes).ok());
        match (utf8, text) {
            (Some(text), _) if text.chars().all(is_printable) => {
                write_quoted(out, text.chars(), '"', true)?;
                out.write_str(if text.is_ascii() { "" } else { "/utf8" })?;
            }
            (None, Some(bytes)) if bytes.iter().all(|&byte| is_printable(byte.into())) => {
                write_quoted(out, bytes.iter().map(|&byte| byte.into()), '"', true)?;
            }
            _ => {
                for (index, byte) in bits.padded_bytes().iter().enumerate() {
                    out.write_str(if index == 0 { "" } else { "," })?;
                    match bits.len() - index * 8 {
                        size @ ..8 => write!(out, "{}:{size}", byte >> (8 - size))?,
                        _ => write!(out, "{byte}")?,
                    }
                }
            }
        }
        out.write_str(">>")
    }
}

/// Whether `~p` shows a list of such characters as a string: printable Latin-1 and common control characters.
pub fn is_printable(character: char) -> bool {
    matches!(character, ' '..='~' | '\u{a0}'..='\u{ff}' | '\u{8}'..='\r' | '\u{1b}')
}

fn printable_element(element: &Term) -> Option<char> {
    u8::try_from(element.as_i64()?).ok().map(char::from).filter(|&character| is_printable(character))
}

/// `text` between `quote`s, with escapes, as `io_lib:write_string/2` gives it.
pub fn quoted(text: &str, quote: char) -> impl Display {
    fmt::from_fn(move |out| write_quoted(out, text.chars(), quote, true))
}

/// A character literal such as `$a` or `$\n`, as `io_lib:write_char/1` gives it.
pub fn character(character: char) -> impl Display {
    fmt::from_fn(move |out| {
        out.write_char('$')?;
        if character == ' ' { out.write_str("\\s") } else { write_escaped(out, character, true) }
    })
}

/// The shortest text that reads back as `value`, as `float_to_list(Value, [short])` gives it.
pub fn float(value: f64) -> String {
    let scientific = format!("{:e}", value.abs());
    // Of two shortest texts that are equally near, the VM takes the even one, as rounding to that length does.
    let decimals = scientific.find('e').unwrap_or(0).saturating_sub(2);
    let rounded = (decimals >= 15).then(|| format!("{:.decimals$e}", value.abs()));
    let scientific = rounded.filter(|text| text.parse() == Ok(value.abs())).unwrap_or(scientific);
    let Some((mantissa, exponent)) = scientific.split_once('e') else { return scientific };
    let digits = mantissa.replace('.', "");
    let point = exponent.parse::<isize>().unwrap_or_default() + 1;
    let scientific = if digits.len() == 1 { format!("{digits}.0e{exponent}") } else { scientific.clone() };
    let plain = match usize::try_from(point) {
        Ok(point) if point >= digits.len() => format!("{digits:0<point$}.0"),
        Ok(point @ 1..) => format!("{}.{}", &digits[..point], &digits[point..]),
        _ => format!("0.{}{digits}", "0".repeat(point.unsigned_abs())),
    };
    // Beyond 2^53 the plain form would suggest digits that the float does not hold.
    let exact = value.abs() < (1u64 << 53) as f64;
    let sign = if value.is_sign_negative() { "-" } else { "" };
    format!("{sign}{}", if exact && plain.len() <= scientific.len() { plain } else { scientific })
}

fn needs_quotes(name: &str) -> bool {
    let mut characters = name.chars();
    let lower = |c| matches!(c, 'a'..='z' | 'ß'..='ÿ') && c != '÷';
    let inner = |c| lower(c) || matches!(c, 'A'..='Z' | '0'..='9' | '_' | '@' | 'À'..='Þ') && c != '×';
    !(characters.next().is_some_and(lower) && characters.all(inner)) || is_reserved(name)
}

#[rustfmt::skip]
fn is_reserved(name: &str) -> bool {
    matches!(
        name,
        "after" | "and" | "andalso" | "band" | "begin" | "bnot" | "bor" | "bsl" | "bsr" | "bxor" | "case" | "catch"
            | "cond" | "div" | "else" | "end" | "fun" | "if" | "let" | "maybe" | "not" | "of" | "or" | "orelse"
            | "receive" | "rem" | "try" | "when" | "xor"
    )
}

fn write_atom(out: &mut Formatter<'_>, atom: Atom, unicode: bool) -> fmt::Result {
    let name = atom.as_str();
    if needs_quotes(name) { write_quoted(out, name.chars(), '\'', unicode) } else { out.write_str(name) }
}

fn write_quoted(out: &mut Formatter<'_>, text: impl Iterator<Item = char>, quote: char, unicode: bool) -> fmt::Result {
    out.write_char(quote)?;
    for character in text {
        if character == quote {
            out.write_char('\\')?;
        }
        write_escaped(out, character, unicode)?;
    }
    out.write_char(quote)
}

fn write_escaped(out: &mut Formatter<'_>, character: char, unicode: bool) -> fmt::Result {
    let letter = match character {
        '\\' => '\\',
        ' '..='~' | '\u{a0}'..='\u{ff}' => return out.write_char(character),
        '\u{100}'.. if unicode => return out.write_char(character),
        '\u{100}'.. => return write!(out, "\\x{{{:X}}}", u32::from(character)),
        '\n' => 'n',
        '\r' => 'r',
        '\t' => 't',
        '\u{b}' => 'v',
        '\u{8}' => 'b',
        '\u{c}' => 'f',
        '\u{1b}' => 'e',
        '\u{7f}' => 'd',
        _ => return write!(out, "\\{:03o}", u32::from(character)),
    };
    write!(out, "\\{letter}")
}

/// The atom as source text, in quotes where it needs them.
impl Display for Atom {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match out.width() {
            Some(_) => out.pad(&Format::TW.show(&Term::Atom(*self)).to_string()),
            None => write_atom(out, *self, true),
        }
    }
}

/// `~0tp`
impl Display for Term {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        Format::TP.write(out, self)
    }
}

/// `name/arity`
impl Display for FunctionName {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.name, self.arity)
    }
}

/// `module:function/arity`
impl Display for Mfa {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}/{}", self.module, self.function, self.arity)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_take_the_shorter_notation() {
        let floats = [0.0, -0.0, 100.0, 1000.0, 1234.5, 0.001, 0.0001, 0.00001, 9007199254740992.0, 1.5e300];
        let expected = "0.0 -0.0 100.0 1.0e3 1234.5 0.001 0.0001 1.0e-5 9.007199254740992e15 1.5e300";
        assert_eq!(floats.map(float).join(" "), expected);
    }

    #[test]
    fn atoms_are_quoted_where_the_scanner_needs_it() {
        let atoms = Term::list(["a@B_1", "maybe", "", "it's\n", "å", "π"].map(|name| Atom::new(name).into()));
        assert_eq!(Format::W.show(&atoms).to_string(), r"[a@B_1,'maybe','','it\'s\n',å,'\x{3C0}']");
    }

    #[test]
    fn binaries_are_strings_when_printable() {
        let mut bits = Bits::from(vec![1]);
        bits.push(&[0b1010_0000], 3);
        let term = Term::tuple([Term::binary("a"), Term::binary("å"), Term::binary([0xe5]), bits.into()]);
        assert_eq!(term.to_string(), r#"{<<"a">>,<<"å"/utf8>>,<<"å">>,<<1,5:3>>}"#);
    }

    #[test]
    fn long_terms_wrap_under_their_first_element() {
        let item = Term::tuple([Atom::new("key").into(), Term::string(&"x".repeat(40))]);
        let mut line = String::from("bad: ");
        Format::TP.append_wrapped(&mut line, &Term::list([item.clone(), item.clone()]));
        assert_eq!(line, format!("bad: [{item},\n      {item}]"));
    }
}

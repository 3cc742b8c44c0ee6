//! Calls of `io:format` and its kin: the format string, and the number of arguments.

use diagnostic::Location;
use erl_parse::ast::{Expr, ExprKind};
use term::Term;

use crate::context::Context;

problems! {
    /// A mistake in a call that formats text.
    enum FormatProblem {
        WrongArity = "format_error" as worded(WRONG_ARITY, []), "{WRONG_ARITY}";
        NotConstant = "format_error" as worded(NOT_CONSTANT, []), "{NOT_CONSTANT}";
        NotList = "format_error" as worded(NOT_LIST, []), "{NOT_LIST}" => "put the arguments in `[...]`";
        PerhapsNotList = "format_error" as worded(PERHAPS_NOT_LIST, []), "{PERHAPS_NOT_LIST}";
        Invalid(reason: String) = "format_error" as worded("format string invalid (~ts)", [Term::string(&reason)]),
            "format string invalid ({reason})" => "a plain tilde is `~~`";
        Mismatch(counts: Counts) = "format_error" as counts.descriptor(), "{}", counts.message();
    }
}

const WRONG_ARITY: &str = "format call with wrong number of arguments";
const NOT_CONSTANT: &str = "format string not a textual constant";
const NOT_LIST: &str = "format arguments not a list";
const PERHAPS_NOT_LIST: &str = "format arguments perhaps not a list";

/// The descriptor of these problems is their message, as a format and its arguments.
fn worded(format: &str, arguments: impl IntoIterator<Item = Term>) -> Term {
    descriptor!("format_error", (format, Term::list(arguments)))
}

/// How many arguments a format string needs, and how many are in the list if there is one.
pub(crate) struct Counts {
    needed: usize,
    given: Option<usize>,
}

impl Counts {
    /// The message, with `~s` for each of the counts that follow.
    fn format(&self) -> (String, impl Iterator<Item = usize>) {
        let wanted = if self.needed == 0 { "an empty argument list" } else { "an argument list with ~s" };
        let found = match self.given {
            None => "no argument list is given",
            Some(0) => "the argument list is empty",
            Some(given) if given < self.needed => "the argument list contains only ~s",
            Some(_) => "the argument list contains ~s",
        };
        let counts = [self.needed].into_iter().chain(self.given).filter(|&count| count > 0);
        (format!("the format string requires {wanted}, but {found}"), counts)
    }

    fn message(&self) -> String {
        let (format, counts) = self.format();
        counts.fold(format, |text, count| {
            text.replacen("~s", &format!("{count} argument{}", if count == 1 { "" } else { "s" }), 1)
        })
    }

    fn descriptor(&self) -> Term {
        let (format, counts) = self.format();
        let in_words = |count: usize| match count {
            1 => Term::string("1 argument"),
            _ => Term::list([Term::string(&count.to_string()), Term::string(" arguments")]),
        };
        worded(&format, counts.map(in_words))
    }
}

pub(crate) fn check_format(cx: &mut Context<'_>, arguments: &[Expr], at: Location) {
    if let Err((at, problem)) = check_call(arguments, at) {
        let doubt = matches!(problem, FormatProblem::NotConstant | FormatProblem::PerhapsNotList);
        if cx.settings.format_level > i64::from(doubt) {
            cx.warning(at, problem);
        }
    }
}

fn check_call(arguments: &[Expr], at: Location) -> Result<(), (Location, FormatProblem)> {
    let (format, list) = match arguments {
        [format] => (format, None),
        [format, list] | [_, format, list] => (format, Some(list)),
        _ => return Err((at, FormatProblem::WrongArity)),
    };
    let text = match &format.kind {
        ExprKind::String(text) => text,
        ExprKind::Atom(text) => text.as_str(),
        _ => return Err((format.first_location(), FormatProblem::NotConstant)),
    };
    let given = list.map(|list| length(list).map(|given| (list.at, given))).transpose()?;
    let needed = count_arguments(text).map_err(|reason| (format.at, FormatProblem::Invalid(reason)))?;
    match given {
        None if needed > 0 => Err((format.at, FormatProblem::Mismatch(Counts { needed, given: None }))),
        Some((at, given)) if given != needed => {
            Err((at, FormatProblem::Mismatch(Counts { needed, given: Some(given) })))
        }
        _ => Ok(()),
    }
}

fn length(list: &Expr) -> Result<usize, (Location, FormatProblem)> {
    if let ExprKind::String(text) = &list.kind {
        return Ok(text.chars().count());
    }
    let (length, tail) = list.heads_and_tail().enumerate().last().unwrap_or((0, list));
    match tail.kind {
        ExprKind::Nil => Ok(length),
        ExprKind::Atom(_) | ExprKind::Integer(_) | ExprKind::BigInteger(_) | ExprKind::Float(_) => {
            Err((list.at, FormatProblem::NotList))
        }
        _ => Err((list.first_location(), FormatProblem::PerhapsNotList)),
    }
}

/// How many arguments a format string consumes, or what is wrong with it.
fn count_arguments(mut text: &str) -> Result<usize, String> {
    let mut needed = 0;
    while let Some((_, sequence)) = text.split_once('~') {
        let rest = skip_fields(sequence, &mut needed);
        let (modifiers, rest) = rest.split_at(rest.find(|c| !"kKlt".contains(c)).unwrap_or(rest.len()));
        if let Some((_, repeated)) = modifiers.char_indices().find(|&(index, c)| modifiers[..index].contains(c)) {
            return Err(format!("repeated modifier {repeated}"));
        }
        let control = rest.chars().next().ok_or("truncated")?;
        check_modifiers(modifiers, control)?;
        needed += usize::from(modifiers.contains('K'));
        needed += match control {
            '~' | 'n' => 0,
            'c' | 'f' | 'e' | 'g' | 's' | 'w' | 'p' | 'b' | 'B' | '+' | '#' | 'i' => 1,
            'W' | 'P' | 'x' | 'X' => 2,
            _ => return Err(format!("invalid control ~{control}")),
        };
        text = &rest[control.len_utf8()..];
    }
    Ok(needed)
}

/// Skips `Width.Precision.Padding`, of which each `*` takes an argument.
fn skip_fields<'t>(text: &'t str, needed: &mut usize) -> &'t str {
    let mut number = |text: &'t str| match text.strip_prefix('*') {
        Some(rest) => {
            *needed += 1;
            rest
        }
        None => text.trim_start_matches(|c: char| c.is_ascii_digit()),
    };
    let unsigned = text.strip_prefix('-').filter(|rest| rest.starts_with(|c: char| c == '*' || c.is_ascii_digit()));
    let text = number(unsigned.unwrap_or(text));
    let Some(text) = text.strip_prefix('.').map(number) else { return text };
    let mut characters = text.chars();
    match (characters.next(), characters.next()) {
        (Some('.'), Some(padding)) => {
            *needed += usize::from(padding == '*');
            characters.as_str()
        }
        _ => text,
    }
}

fn check_modifiers(modifiers: &str, control: char) -> Result<(), String> {
    if modifiers.is_empty() {
        return Ok(());
    }
    for (rivals, controls) in [("l", "Pp"), ("lt", "cPpsWw"), ("Kk", "PpWw")] {
        let present: String = rivals.chars().filter(|&modifier| modifiers.contains(modifier)).collect();
        match present.len() {
            2 => return Err(format!("conflicting modifiers ~{present}{control}")),
            1 if !controls.contains(control) => {
                return Err(format!("invalid modifier/control combination ~{present}{control}"));
            }
            _ => {}
        }
    }
    Ok(())
}

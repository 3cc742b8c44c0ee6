//! The module `re`, on the library that OTP uses. `replace` and `split` are OTP's own code, which calls these.

use std::ops::Range;

use pcre2::bytes::{Regex, RegexBuilder};
use term::{Atom, Term, atom};

use super::{Elements, OrBadarg, Outcome, Raised, Table, byte_list, flatten, tagged};

/// The options that can be written at the start of a pattern. Those in `(*` must come first.
const IN_PATTERN: [(&str, &str); 13] = [
    ("ucp", "(*UCP)"),
    ("notempty", "(*NOTEMPTY)"),
    ("notempty_atstart", "(*NOTEMPTY_ATSTART)"),
    ("no_start_optimize", "(*NO_START_OPT)"),
    ("bsr_anycrlf", "(*BSR_ANYCRLF)"),
    ("bsr_unicode", "(*BSR_UNICODE)"),
    ("caseless", "(?i)"),
    ("dotall", "(?s)"),
    ("extended", "(?x)"),
    ("multiline", "(?m)"),
    ("ungreedy", "(?U)"),
    ("dupnames", "(?J)"),
    ("no_auto_capture", "(?n)"),
];
const OTHER_OPTIONS: [&str; 6] = ["anchored", "capture", "global", "newline", "offset", "unicode"];

/// The whole match, and then each group, up to the last that has matched.
type Captures = Vec<Option<Range<usize>>>;

pub(super) fn register(table: &mut Table) {
    table.add("re:compile", &[1, 2], compile);
    table.add("re:run", &[2, 3], run);
    table.add("re:inspect", &[2], |a| {
        let regex = Pattern::new(&a[0], None)?.regex(false).ok().or_badarg()?;
        Ok(tagged("namelist", Term::list(names(&regex).into_iter().map(|(name, _)| Term::binary(name)))))
    });
}

struct Pattern {
    source: Term,
    options: Vec<Term>,
    text: String,
    is_unicode: bool,
}

impl Pattern {
    /// From a source, or from what `re:compile` has made of one.
    fn new(given: &Term, options: Option<&Term>) -> Outcome<Pattern> {
        let mut options: Vec<Term> =
            options.map_or(Some(Vec::new()), Term::to_vec).or_badarg()?.into_iter().cloned().collect();
        let source = match given.as_tuple() {
            Some([_, _, _, _, kept]) if let Some([source, own]) = kept.as_tuple() => {
                options.extend(own.elements().cloned());
                source.clone()
            }
            _ => given.clone(),
        };
        for option in &options {
            let name = name_of(option);
            if !OTHER_OPTIONS.contains(&name) && IN_PATTERN.iter().all(|(known, _)| *known != name) {
                let exists = [
                    "dollar_endonly",
                    "firstline",
                    "match_limit",
                    "match_limit_recursion",
                    "never_utf",
                    "notbol",
                    "noteol",
                    "report_errors",
                ];
                return Err(Raised(if exists.contains(&name) {
                    tagged("needs_vm", option.clone())
                } else {
                    Atom::BADARG.into()
                }));
            }
        }
        let mut pattern =
            Pattern { source, is_unicode: options.contains(&atom!("unicode").into()), options, text: String::new() };
        let bytes = pattern.bytes(&pattern.source)?;
        let escaped = |&byte: &u8| if byte.is_ascii() { char::from(byte).into() } else { format!("\\x{byte:x}") };
        pattern.text = if pattern.is_unicode {
            String::from_utf8_lossy(&bytes).into()
        } else {
            bytes.iter().map(escaped).collect()
        };
        Ok(pattern)
    }

    fn option(&self, name: &str) -> Option<&[Term]> {
        let found = self.options.iter().rfind(|option| name_of(option) == name)?;
        Some(found.as_tuple().map_or(&[], |parts| &parts[1..]))
    }

    fn word(&self, name: &str, index: usize) -> Option<&'static str> {
        Some(self.option(name)?.get(index)?.as_atom()?.as_str())
    }

    fn bytes(&self, data: &Term) -> Outcome<Vec<u8>> {
        let bytes = flatten(data, if self.is_unicode { Elements::Characters } else { Elements::Bytes })?;
        (!self.is_unicode || str::from_utf8(&bytes).is_ok()).then_some(bytes).or_badarg()
    }

    /// The one that `retries` looks for something longer where an empty match was found. An error comes with its place.
    fn regex(&self, retries: bool) -> Result<Regex, (String, usize)> {
        let mut start = self.word("newline", 0).map(|kind| format!("(*{})", kind.to_uppercase())).unwrap_or_default();
        start.extend(retries.then_some("(*NOTEMPTY_ATSTART)"));
        start.extend(IN_PATTERN.iter().filter(|(name, _)| self.option(name).is_some()).map(|(_, written)| *written));
        let is_anchored = retries || self.option("anchored").is_some();
        // `\E` and the line end close a quotation or a comment that is open.
        let (open, close) = if is_anchored { ("\\G(?:", "\\E(?x)\n)") } else { ("", "") };
        let (mut verbs, mut rest) = (String::new(), &*self.text);
        while let Some(end) =
            rest.strip_prefix("(*").filter(|it| it.starts_with(char::is_uppercase)).and_then(|it| it.find(')'))
        {
            verbs += &rest[..end + 3];
            rest = &rest[end + 3..];
        }
        RegexBuilder::new().utf(self.is_unicode).build(&[&verbs, &start, open, rest, close].concat()).map_err(|error| {
            let message = error.to_string().splitn(3, ": ").last().unwrap_or_default().into();
            (message, error.offset().unwrap_or(0).saturating_sub(start.len() + open.len()))
        })
    }

    fn matches(&self, regex: &Regex, subject: &[u8], is_global: bool) -> Outcome<Vec<Captures>> {
        let search = |regex: &Regex, at: usize| -> Outcome<Option<Captures>> {
            let mut places = regex.capture_locations();
            let found = regex.captures_read_at(&mut places, subject, at).ok().or_badarg()?;
            let count = (0..places.len()).rfind(|&group| places.get(group).is_some()).map_or(0, |last| last + 1);
            Ok(found.map(|_| (0..count).map(|group| places.get(group).map(|(start, end)| start..end)).collect()))
        };
        let offset = self.option("offset").map_or(Some(0), |offset| usize::try_from(offset.first()?.as_i64()?).ok());
        let (mut at, mut all, mut retry) = (offset.filter(|&at| at <= subject.len()).or_badarg()?, Vec::new(), None);
        while let Some(captures) = if at <= subject.len() { search(regex, at)? } else { None } {
            let whole = whole(all.push_mut(captures));
            if !is_global {
                break;
            }
            at = whole.end;
            if whole.is_empty() {
                let retry = retry.get_or_insert_with(|| self.regex(true)).as_ref().ok().or_badarg()?;
                let width =
                    subject.get(at).filter(|_| self.is_unicode).map_or(1, |byte| byte.leading_ones().max(1) as usize);
                at = search(retry, at)?.map_or(at + width, |longer| self::whole(all.push_mut(longer)).end);
            }
        }
        Ok(all)
    }

    fn data(&self, bytes: &[u8], kind: &str) -> Term {
        match kind {
            "list" if self.is_unicode => Term::string(&String::from_utf8_lossy(bytes)),
            "list" => byte_list(bytes),
            _ => Term::binary(bytes),
        }
    }
}

fn whole(captures: &Captures) -> Range<usize> {
    captures[0].clone().unwrap_or_default()
}

fn name_of(option: &Term) -> &'static str {
    option.as_tuple().and_then(<[Term]>::first).unwrap_or(option).as_atom().map_or("", Atom::as_str)
}

/// The named groups, by the alphabet.
fn names(regex: &Regex) -> Vec<(&str, usize)> {
    let numbered = regex.capture_names().iter().enumerate();
    let mut names: Vec<_> = numbered.filter_map(|(group, name)| Some((name.as_deref()?, group))).collect();
    names.sort_unstable();
    names
}

/// The number of a group that is given by its name or number.
fn group(regex: &Regex, name: &str) -> Option<usize> {
    name.parse().ok().or_else(|| names(regex).into_iter().find(|(own, _)| *own == name).map(|(_, group)| group))
}

fn compile(arguments: &[Term]) -> Outcome {
    let pattern = Pattern::new(&arguments[0], arguments.get(1))?;
    Ok(match pattern.regex(false) {
        Ok(regex) => {
            let (groups, kept) = (regex.captures_len() - 1, Term::tuple([pattern.source, Term::list(pattern.options)]));
            tagged(
                "ok",
                Term::tuple([
                    atom!("re_pattern").into(),
                    groups.into(),
                    u8::from(pattern.is_unicode).into(),
                    0.into(),
                    kept,
                ]),
            )
        }
        Err((message, offset)) => tagged("error", Term::tuple([Term::string(&message), offset.into()])),
    })
}

fn run(arguments: &[Term]) -> Outcome {
    let pattern = Pattern::new(&arguments[1], arguments.get(2))?;
    let (subject, regex) = (pattern.bytes(&arguments[0])?, pattern.regex(false).ok().or_badarg()?);
    let is_global = pattern.option("global").is_some();
    let (all, kind) = (pattern.matches(&regex, &subject, is_global)?, pattern.word("capture", 1).unwrap_or("index"));
    let listed = pattern.option("capture").and_then(|parts| parts.first()?.to_vec());
    let wanted = |captures: &Captures| -> Outcome<Vec<Option<usize>>> {
        let by_name = |name: &&Term| match name {
            Term::Integer(number) => Ok(usize::try_from(*number).ok()),
            _ => Ok(group(&regex, &super::name_text(name)?)),
        };
        Ok(match (pattern.word("capture", 0).unwrap_or("all"), &listed) {
            (_, Some(names)) => names.iter().map(by_name).collect::<Outcome<_>>()?,
            ("all", _) => (0..captures.len()).map(Some).collect(),
            ("all_but_first", _) => (1..captures.len()).map(Some).collect(),
            ("all_names", _) => names(&regex).into_iter().map(|(_, group)| Some(group)).collect(),
            ("first", _) => vec![Some(0)],
            (other, _) => (other == "none").then(Vec::new).or_badarg()?,
        })
    };
    let value = |range: Option<Range<usize>>| match (kind, range) {
        ("index", Some(range)) => Term::tuple([range.start.into(), range.len().into()]),
        ("index", None) => Term::tuple([(-1).into(), 0.into()]),
        (_, range) => pattern.data(&subject[range.unwrap_or_default()], kind),
    };
    let values = |captures: &Captures| {
        Ok(Term::list(
            wanted(captures)?.into_iter().map(|group| value(group.and_then(|group| captures.get(group)?.clone()))),
        ))
    };
    let Some(first) = all.first() else { return Ok(atom!("nomatch").into()) };
    if wanted(first)?.is_empty() && pattern.word("capture", 0) != Some("all_but_first") {
        return Ok(atom!("match").into());
    }
    Ok(tagged(
        "match",
        if is_global { Term::list(all.iter().map(values).collect::<Outcome<Vec<_>>>()?) } else { values(first)? },
    ))
}

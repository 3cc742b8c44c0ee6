//! What the preprocessor can object to, in erlc's words.

use diagnostic::{Link, Location, Problem, Reason, Severity};
use term::print::Format;
use term::{Atom, Term, atom};

pub(crate) type Checked<V = ()> = Result<V, Box<Problem>>;

/// The number of a macro's arguments; none without parentheses.
pub(crate) type Arity = Option<u32>;

pub(crate) enum Error {
    CannotParse,
    /// A directive of this name has the wrong shape.
    Bad(&'static str),
    DuplicatedArgument(Atom),
    MissingParenthesis,
    MissingComma,
    PrematureEnd,
    IllegalCall(String),
    Undefined(Atom, Arity),
    Circular(Atom, Arity),
    Mismatch(Atom),
    BadArgument(Atom),
    Redefine(Atom),
    RedefinePredefined(Atom),
    OutsideFunction(Atom),
    BeginsForm(Atom),
    TooDeep(&'static str),
    /// `file` or `lib`, and the name.
    NoInclude(&'static str, String),
    /// `doc` or `moduledoc`, and the name.
    NoDocFile(&'static str, String),
    BadDocTag(&'static str),
    /// `unbalanced`, `repeated` or `unterminated`, and the directive.
    Illegal(&'static str, &'static str),
    ElifAfterElse,
    /// `-error` or `-warning`.
    User(Severity, Term),
    FeatureTooLate,
    UnknownFeature(Atom),
    TooManyTokens,
}

impl Error {
    #[cold]
    pub(crate) fn at(self, location: Location) -> Box<Problem> {
        let mut problem = self.unplaced();
        problem.location = Some(location.bare());
        problem
    }

    pub(crate) fn unplaced(self) -> Box<Problem> {
        let (code, message, details) = self.describe();
        let mut problem = Problem::error(code, message);
        let tag = Term::from(Atom::new(code));
        let descriptor = if details.is_empty() { tag } else { Term::tuple([tag].into_iter().chain(details)) };
        let module = if matches!(self, Error::UnknownFeature(_)) { atom!("erl_features") } else { atom!("epp") };
        problem.reason = Some(Reason { module, descriptor });
        problem.links.extend(match self {
            Error::NoInclude(..) => Some(Link::LosesHeader),
            Error::Undefined(..) => Some(Link::NeedsHeader),
            Error::CannotParse => Some(Link::NeedsText),
            _ => None,
        });
        match self {
            Error::User(severity, _) => problem.severity = severity,
            Error::TooManyTokens => {
                problem.reason = None;
                problem.hint = Some("look for a macro or a header that repeats itself without end".into());
            }
            _ => {}
        }
        Box::new(problem)
    }

    /// OTP's tag, the message, and the rest of OTP's descriptor.
    fn describe(&self) -> (&'static str, String, Vec<Term>) {
        let word = |text: &str| Term::from(Atom::new(text));
        let plain = |code, message: &str| (code, message.to_owned(), Vec::new());
        let about = |code, lead: &str, name: Atom| (code, format!("{lead} '{}'", name.as_str()), vec![name.into()]);
        let with_arity = |code, name: Atom, arity: Arity| {
            let suffix = arity.map(|arity| format!("/{arity}")).unwrap_or_default();
            let message = format!("{code} macro '{}{suffix}'", name.as_str());
            (code, message, vec![name.into(), arity.map_or(word("none"), Term::from)])
        };
        let misplaced = |code, name: Atom, rule: &str| (code, format!("?{} {rule}", name.as_str()), vec![name.into()]);
        match *self {
            Error::CannotParse => plain("cannot_parse", "cannot parse file, giving up"),
            Error::Bad(directive) => about("bad", "badly formed", Atom::new(directive)),
            Error::DuplicatedArgument(name) => {
                ("duplicated_argument", format!("argument '{}' already used", name.as_str()), vec![name.into()])
            }
            Error::MissingParenthesis => {
                plain("missing_parenthesis", "badly formed define: missing closing right parenthesis")
            }
            Error::MissingComma => plain("missing_comma", "badly formed define: missing comma"),
            Error::PrematureEnd => plain("premature_end", "premature end"),
            Error::IllegalCall(ref text) => ("call", format!("illegal macro call '{text}'"), vec![Term::string(text)]),
            Error::Undefined(name, arity) => with_arity("undefined", name, arity),
            Error::Circular(name, arity) => with_arity("circular", name, arity),
            Error::Mismatch(name) => about("mismatch", "argument mismatch for macro", name),
            Error::BadArgument(name) => about("arg_error", "badly formed argument for macro", name),
            Error::Redefine(name) => about("redefine", "redefining macro", name),
            Error::RedefinePredefined(name) => about("redefine_predef", "redefining predefined macro", name),
            Error::OutsideFunction(name) => misplaced("illegal_function", name, "can only be used within a function"),
            Error::BeginsForm(name) => misplaced("illegal_function_usage", name, "must not begin a form"),
            Error::TooDeep(directive) => ("depth", format!("{directive} too deep"), vec![Term::string(directive)]),
            Error::NoInclude(kind, ref name) => {
                ("include", format!("can't find include {kind} \"{name}\""), vec![word(kind), Term::string(name)])
            }
            Error::NoDocFile(tag, ref name) => {
                (tag, format!("can't find {tag} file \"{name}\""), vec![word("file"), Term::string(name)])
            }
            Error::BadDocTag(tag) => {
                (tag, format!("invalid {tag} tag, only file allowed"), vec![word("invalid"), word("file")])
            }
            Error::Illegal(how, directive) => {
                ("illegal", format!("{how} '-{directive}'"), vec![Term::string(how), word(directive)])
            }
            Error::ElifAfterElse => plain("elif_after_else", "'elif' following 'else'"),
            Error::User(severity, ref term) => {
                let tag = if severity == Severity::Error { "error" } else { "warning" };
                let mut message = format!("-{tag}(");
                Format::TP.append_wrapped(&mut message, term);
                (tag, message + ").", vec![term.clone()])
            }
            Error::FeatureTooLate => {
                plain("ftr_after_prefix", "feature directive not allowed after exports or record definitions")
            }
            Error::UnknownFeature(name) => {
                ("invalid_features", format!("the feature '{name}' does not exist."), vec![Term::list([name.into()])])
            }
            Error::TooManyTokens => {
                plain("too_many_tokens", "macros and includes expand to too many tokens, giving up")
            }
        }
    }
}

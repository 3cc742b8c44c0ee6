//! The compile options that shape the core tree.

use rustc_hash::FxHashSet;
use term::{FunctionName, Release, Term, atom};

/// How many nodes a function may have for `inline` to inline it, unless `inline_size` says otherwise.
const DEFAULT_INLINE_SIZE: u32 = 24;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub release: Release,
    pub export_all: bool,
    pub no_line_info: bool,
    pub line_coverage: bool,
    /// A tuple in the place of a module names the module first, and is passed as one more argument.
    pub tuple_calls: bool,
    /// Reading a field of a tuple record checks neither its tag nor its size.
    pub no_strict_record_tests: bool,
    /// Functions to inline, whatever their size.
    pub inline: FxHashSet<FunctionName>,
    /// Inline every function of at most this many nodes.
    pub inline_size: Option<u32>,
    pub inline_list_funcs: bool,
    /// erlc inlines small functions before it simplifies, by a measure of its own.
    inlines_by_weight: bool,
    /// Leave alone what is not constant as written.
    pub no_folding: bool,
    /// Give only the warnings that need no simplifying.
    pub no_fold: bool,
    /// How the codes start of the warnings that are turned off.
    pub(crate) silenced: Vec<&'static str>,
}

impl Options {
    /// Reads options as `compile:file/2` takes them: those of `-compile` attributes, then the caller's.
    pub fn read<'t>(release: Release, terms: impl IntoIterator<Item = &'t Term>) -> Self {
        let mut options = Options { release, ..Options::default() };
        let (mut inline, mut inline_size, mut lax, mut no_lines) = (None, None, None, None);
        let mut no_copt = false;
        for option in terms {
            let (name, value) = match (option, option.as_tuple()) {
                (Term::Atom(name), _) => (name.as_str(), None),
                (_, Some([Term::Atom(name), value])) => (name.as_str(), Some(value)),
                _ => continue,
            };
            match (name, value) {
                ("export_all", None) => options.export_all = true,
                ("no_line_info", value) => no_lines = no_lines.or(Some(value.is_none_or(|on| *on == true.into()))),
                ("no_copt", None) => no_copt = true,
                ("line_coverage", None) => options.line_coverage = true,
                ("tuple_calls", None) => options.tuple_calls = true,
                ("strict_record_tests", None) => lax = Some(false),
                ("no_strict_record_tests", None) => lax = Some(true),
                ("inline_list_funcs", None) => options.inline_list_funcs = true,
                ("inline", None) => inline = inline.or(Some(true)),
                ("no_inline", None) => inline = Some(false),
                ("no_fold", None) => options.no_fold = true,
                ("without", Some(pass)) => options.no_folding |= *pass == atom!("folding").into(),
                ("nowarn_opportunistic", None) => options.silenced.extend(["nomatch", "failed", "ignored"]),
                ("nowarn_nomatch", None) => options.silenced.push("nomatch"),
                ("nowarn_failed", None) => options.silenced.push("failed"),
                ("nowarn_ignored", None) => options.silenced.push("ignored"),
                ("inline", Some(Term::Integer(weight))) => options.inlines_by_weight = *weight > 0,
                ("inline", Some(functions)) => options.inline.extend(function_names(functions)),
                ("inline_size", Some(size)) => {
                    inline_size = inline_size.or(size.as_i64().and_then(|size| size.try_into().ok()))
                }
                _ => {}
            }
        }
        options.no_strict_record_tests = lax == Some(true);
        options.inline_size = (inline == Some(true)).then(|| inline_size.unwrap_or(DEFAULT_INLINE_SIZE));
        options.no_line_info = no_lines == Some(true);
        if no_copt {
            options.no_fold = true;
            (options.inline, options.inline_size, options.inline_list_funcs) = Default::default();
        }
        options
    }

    /// Whether erlc may put a function's body in the place of its calls before it simplifies.
    pub(crate) fn splices(&self, function: FunctionName) -> bool {
        self.inlines_by_weight || !self.inline.is_empty() && self.inline.contains(&function)
    }
}

/// The `{Name, Arity}` pairs in the value of an attribute or an option.
pub fn function_names(value: &Term) -> impl Iterator<Item = FunctionName> {
    std::iter::once(value).chain(value.elements()).filter_map(|item| match item.as_tuple()? {
        [Term::Atom(name), Term::Integer(arity)] => Some(FunctionName::new(*name, u32::try_from(*arity).ok()?)),
        _ => None,
    })
}

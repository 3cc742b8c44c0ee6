//! Compile options: typed for Rust callers, and the same terms that `compile:file/2` takes.

mod table;

use std::path::PathBuf;

use diagnostic::Problem;
use term::{Atom, Release, Term, atom};

use self::table::Treatment;
use crate::errors::{bad_crypto_key, own_error};

macro_rules! compile_options {
    (flags { $($(#[$flag_doc:meta])* $flag:ident = $flag_name:literal,)* }
     pairs { $($(#[$pair_doc:meta])* $pair:ident($value:ty) = $pair_name:literal,)* }) => {
        /// One option of `compile:file/2`.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum CompileOption {
            $(#[doc = concat!("`", $flag_name, "`:")] $(#[$flag_doc])* $flag,)*
            $(#[doc = concat!("`{", $pair_name, ", Value}`:")] $(#[$pair_doc])* $pair($value),)*
            /// `{d, Macro}` or `{d, Macro, Value}`: define a macro.
            Define(Atom, Option<Term>),
            /// `{feature, Name, enable | disable}`: switch a language feature.
            Feature(Atom, bool),
            /// Any other term: a warning switch, or an option for a parse transform.
            Other(Term),
        }

        impl CompileOption {
            /// The option that a term spells.
            pub fn from_term(term: &Term) -> Self {
                let typed = match (term, term.as_tuple().unwrap_or_default()) {
                    (Term::Atom(name), _) => match name.as_str() {
                        $($flag_name => Some(Self::$flag),)*
                        _ => None,
                    },
                    (_, [Term::Atom(tag), rest @ ..]) => match (tag.as_str(), rest) {
                        $(($pair_name, [value]) => Value::read(value).map(Self::$pair),)*
                        ("d", [Term::Atom(name), value @ ..]) if value.len() < 2 => Some(Self::Define(*name, value.first().cloned())),
                        ("feature", [Term::Atom(name), Term::Atom(state)]) if matches!(state.as_str(), "enable" | "disable") => {
                            Some(Self::Feature(*name, *state == atom!("enable")))
                        }
                        _ => None,
                    },
                    _ => None,
                };
                typed.unwrap_or_else(|| Self::Other(term.clone()))
            }

            /// The option as a term.
            pub fn to_term(&self) -> Term {
                match self {
                    $(Self::$flag => atom!($flag_name).into(),)*
                    $(Self::$pair(value) => Term::tuple([atom!($pair_name).into(), value.write()]),)*
                    Self::Define(name, value) => Term::tuple([atom!("d").into(), (*name).into()].into_iter().chain(value.clone())),
                    Self::Feature(name, enabled) => {
                        let state = if *enabled { atom!("enable") } else { atom!("disable") };
                        Term::tuple([atom!("feature").into(), (*name).into(), state.into()])
                    }
                    Self::Other(term) => term.clone(),
                }
            }
        }
    };
}

compile_options! {
    flags {
        /// name the source by its absolute path, in messages and stack traces.
        AbsoluteSource = "absolute_source",
        /// check the module with the linter, and make no code.
        BasicValidation = "basic_validation",
        /// return the result without planning any output file.
        Binary = "binary",
        /// report problems without source excerpts.
        Brief = "brief",
        /// gzip the BEAM file.
        Compressed = "compressed",
        /// store the abstract code.
        DebugInfo = "debug_info",
        /// leave out options and paths, so that the result depends on the source alone.
        Deterministic = "deterministic",
        /// encrypt the debug information, with a key from `.erlang.crypt` unless one is given.
        EncryptDebugInfo = "encrypt_debug_info",
        /// export every function.
        ExportAll = "export_all",
        /// count executable lines even if the VM's coverage mode is off.
        ForceLineCounters = "force_line_counters",
        /// read a file of abstract forms.
        FromAbstract = "from_abstr",
        /// read an assembly listing.
        FromAssembly = "from_asm",
        /// instrument the code for line coverage.
        LineCoverage = "line_coverage",
        /// list the assembly code in a `.S` file.
        ListAssembly = "S",
        /// list the source with records expanded in a `.E` file.
        ListExpanded = "E",
        /// list the source after preprocessing and parse transforms in a `.P` file.
        ListPreprocessed = "P",
        /// make a Makefile rule for the headers, instead of code.
        Makedep = "makedep",
        /// count missing headers as dependencies.
        MakedepAddMissing = "makedep_add_missing",
        /// add an empty rule for each header.
        MakedepPhony = "makedep_phony",
        /// escape the rule's target for make.
        MakedepQuoteTarget = "makedep_quote_target",
        /// make the Makefile rule as well as code.
        MakedepSideEffect = "makedep_side_effect",
        /// leave out the Docs chunk.
        NoDocs = "no_docs",
        /// allow the module's name to differ from the file's.
        NoErrorModuleMismatch = "no_error_module_mismatch",
        /// leave out line numbers.
        NoLineInfo = "no_line_info",
        /// skip the linter for a file of abstract forms.
        NoLint = "no_lint",
        /// have [`report`](crate::report) show errors.
        ReportErrors = "report_errors",
        /// have [`report`](crate::report) show warnings.
        ReportWarnings = "report_warnings",
        /// leave out all that the VM does not need.
        Slim = "slim",
        /// leave out the Type chunk.
        StripTypes = "strip_types",
        /// check the module with the linter and the optimiser, and make no code.
        StrongValidation = "strong_validation",
        /// log the time that each pass takes.
        Time = "time",
        /// write the forms as terms in a `.abstr` file.
        ToAbstract = "to_abstr",
        /// the same, with records expanded.
        ToExpanded = "to_exp",
        /// fail if there are warnings.
        WarningsAsErrors = "warnings_as_errors",
    }
    pairs {
        /// further entries for `module_info(compile)`, as a list.
        CompileInfo(Term) = "compile_info",
        /// `{Backend, Data}` to store instead of the abstract code.
        CustomDebugInfo(Term) = "debug_info",
        /// store the abstract code, encrypted with this key.
        DebugInfoKey(String) = "debug_info_key",
        /// `line` or `column`: how precisely forms and messages are located.
        ErrorLocation(Atom) = "error_location",
        /// further chunks for the BEAM file.
        ExtraChunks(Vec<(beam_lib::ChunkId, Vec<u8>)>) = "extra_chunks",
        /// a folder to search for headers.
        Include(PathBuf) = "i",
        /// the file for the Makefile rule.
        MakedepOutput(PathBuf) = "makedep_output",
        /// the target of the Makefile rule.
        MakedepTarget(String) = "makedep_target",
        /// the folder for output files.
        OutDir(PathBuf) = "outdir",
        /// a module that rewrites the forms before they are checked.
        ParseTransform(Atom) = "parse_transform",
        /// the name to record for the source.
        Source(String) = "source",
    }
}

/// The value of a `{Name, Value}` option.
trait Value: Sized {
    fn read(term: &Term) -> Option<Self>;
    fn write(&self) -> Term;
}

impl Value for Term {
    fn read(term: &Term) -> Option<Self> {
        Some(term.clone())
    }

    fn write(&self) -> Term {
        self.clone()
    }
}

impl Value for Atom {
    fn read(term: &Term) -> Option<Self> {
        term.as_atom()
    }

    fn write(&self) -> Term {
        (*self).into()
    }
}

impl Value for String {
    fn read(term: &Term) -> Option<Self> {
        term.to_text()
    }

    fn write(&self) -> Term {
        Term::string(self)
    }
}

impl Value for PathBuf {
    fn read(term: &Term) -> Option<Self> {
        term.to_text().map(PathBuf::from)
    }

    fn write(&self) -> Term {
        Term::string(&self.to_string_lossy())
    }
}

impl Value for Vec<(beam_lib::ChunkId, Vec<u8>)> {
    fn read(term: &Term) -> Option<Self> {
        let chunk = |pair: &Term| match pair.as_tuple()? {
            [id, data] => Some((beam_lib::ChunkId::from_name(id.as_binary()?)?, data.as_binary()?.to_vec())),
            _ => None,
        };
        term.to_vec()?.into_iter().map(chunk).collect()
    }

    fn write(&self) -> Term {
        Term::list(self.iter().map(|(id, data)| Term::tuple([Term::binary(id.0), Term::binary(data.clone())])))
    }
}

/// A stage of ecc's back end that can be printed instead of making code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// The core tree.
    Core,
    /// SSA form, after optimisation.
    Ssa,
}

/// A list of options, where the first of two that conflict wins, and the settings that only ecc has.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The release to compile for.
    pub release: Release,
    /// A stage to print instead of making code.
    pub emit: Option<Stage>,
    /// The name of the output file, which then need not match the module's.
    pub output: Option<PathBuf>,
    /// Also write `Atom` and `Abst` chunks, for tools that predate OTP 20.
    pub legacy_chunks: bool,
    /// Only find errors and warnings, and make no code.
    pub check_only: bool,
    /// How [`report`](crate::report) shows problems. Any format but erlc's makes them point at macros and includes.
    pub error_format: diagnostic::Format,
    /// The features that are switched on or off before any option is, as the flags of erlc's VM do. Unknown ones are
    /// passed over, and none is recorded among the options.
    pub preset_features: Vec<(Atom, bool)>,
    typed: Vec<CompileOption>,
    terms: Vec<Term>,
}

impl Options {
    /// The options that these terms spell.
    pub fn from_terms<'a>(terms: impl IntoIterator<Item = &'a Term>) -> Self {
        terms.into_iter().map(CompileOption::from_term).collect()
    }

    /// Appends an option. `report` and the like are replaced by what they stand for.
    pub fn push(&mut self, option: CompileOption) {
        let term = option.to_term();
        let flag = |name: &str| CompileOption::from_term(&Atom::new(name).into());
        match (name_of(&term), term.as_tuple()) {
            ("report", None) => self.extend(["report_errors", "report_warnings"].map(flag)),
            ("return", None) => self.extend(["return_errors", "return_warnings"].map(flag)),
            ("r26" | "r27", None) => self.extend(["no_long_atoms", "compressed_literals"].map(flag)),
            ("debug_info_key", Some([_, key]))
                if let Some([Term::Atom(mode), key]) = key.as_tuple()
                    && *mode == atom!("des3_cbc") =>
            {
                self.push(CompileOption::from_term(&Term::tuple([atom!("debug_info_key").into(), key.clone()])));
            }
            _ => {
                self.typed.push(if let CompileOption::Other(term) = &option {
                    CompileOption::from_term(term)
                } else {
                    option
                });
                self.terms.push(term);
            }
        }
    }

    /// The options, in order.
    pub fn iter(&self) -> std::slice::Iter<'_, CompileOption> {
        self.typed.iter()
    }

    /// The options as terms, in order.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// Whether this option is in the list.
    pub fn has(&self, option: CompileOption) -> bool {
        self.typed.contains(&option)
    }

    /// Whether an atom without a variant of its own is in the list.
    pub(crate) fn has_atom(&self, name: Atom) -> bool {
        self.terms.contains(&name.into())
    }

    /// Whether a switch is on that may also be spelled `{name, true}`, and that an earlier `{name, false}` turns off.
    pub(crate) fn is_on(&self, name: &str) -> bool {
        let first = self.terms.iter().find(|term| name_of(term) == name);
        first.is_some_and(|term| term.as_tuple().is_none_or(|fields| fields[1..] == [true.into()]))
    }

    /// The value of the first `{name, Value}`.
    pub(crate) fn value(&self, name: &str) -> Option<&Term> {
        self.terms.iter().filter(|term| name_of(term) == name).find_map(|term| term.as_tuple()?.get(1))
    }

    /// Puts `terms` before the present options, so that they win.
    pub(crate) fn prepend<'a>(&mut self, terms: impl IntoIterator<Item = &'a Term>) {
        let first = Options::from_terms(terms);
        self.typed.splice(..0, first.typed);
        self.terms.splice(..0, first.terms);
    }

    /// An error for the first option that cannot be honoured.
    pub(crate) fn refusal(&self) -> Option<Problem> {
        self.typed.iter().zip(&self.terms).find_map(|(typed, term)| {
            let (name, value) = (name_of(term), term.as_tuple().and_then(|pair| pair.get(1)));
            let invalid =
                |form: &str| Some(Problem::error("invalid_option", format!("the {name} option takes {form}")));
            match (name, typed) {
                ("compile_info", CompileOption::CompileInfo(list)) if list.to_vec().is_none() => invalid("a list"),
                ("debug_info", CompileOption::CustomDebugInfo(value)) if !is_debug_info_value(value) => {
                    invalid("{Backend, Data}")
                }
                ("error_location", CompileOption::ErrorLocation(how)) if !matches!(how.as_str(), "line" | "column") => {
                    invalid("line or column")
                }
                (_, typed) if !matches!(typed, CompileOption::Other(_)) => None,
                ("extra_chunks", _) => invalid("a list of {Id, Contents}, both binaries, with four bytes in each Id"),
                ("debug_info_key", _) => Some(bad_crypto_key()),
                ("crypto_mode", _) if value != Some(&atom!("des3_cbc").into()) => invalid("des3_cbc"),
                ("makedep_output", _) if !value.is_some_and(is_standard_stream) => {
                    invalid("a file name, standard_io or standard_error")
                }
                _ => table::find(name).filter(|row| row.treatment == Treatment::Refused).map(|row| {
                    Problem::error("unsupported_option", format!("the {name} option is not supported: {}", row.text))
                }),
            }
        })
    }

    /// An error for the first option that the release has given up. erlc looks for these once it has linted.
    pub(crate) fn obsolete(&self) -> Option<Problem> {
        let is_obsolete = |name: &&str| {
            matches!(table::find(name), Some(table::Row { treatment: Treatment::Obsolete(since), .. })
                if since <= self.release.number())
        };
        let name = self.terms.iter().filter_map(Term::as_atom).map(Atom::as_str).find(is_obsolete)?;
        Some(own_error(
            "obsolete_option",
            format!("the {name} option is no longer supported"),
            [Atom::new(name).into()],
        ))
    }
}

/// What an option comes to in a `-compile` attribute.
pub(crate) fn as_directive(option: &Term) -> Option<Term> {
    match name_of(option) {
        "debug_info_key" | "encrypt_debug_info" => Some(CompileOption::DebugInfo.to_term()),
        name => table::find(name).is_none_or(|row| row.in_attribute).then(|| option.clone()),
    }
}

fn is_standard_stream(device: &Term) -> bool {
    device.as_atom().is_some_and(|name| matches!(name.as_str(), "standard_io" | "user" | "standard_error"))
}

fn is_debug_info_value(value: &Term) -> bool {
    matches!(value.as_tuple(), Some([Term::Atom(_), _])) || value.as_atom().and_then(Atom::as_bool).is_some()
}

/// The atom that is, or starts, an option; otherwise the empty string.
pub(crate) fn name_of(option: &Term) -> &'static str {
    option.as_tuple().and_then(<[Term]>::first).unwrap_or(option).as_atom().map_or("", Atom::as_str)
}

impl Extend<CompileOption> for Options {
    fn extend<I: IntoIterator<Item = CompileOption>>(&mut self, options: I) {
        options.into_iter().for_each(|option| self.push(option));
    }
}

impl FromIterator<CompileOption> for Options {
    fn from_iter<I: IntoIterator<Item = CompileOption>>(list: I) -> Self {
        let mut options = Options::default();
        options.extend(list);
        options
    }
}

/// The value of the first option of one variant: `first!(options, OutDir)`.
macro_rules! first {
    ($options:expr, $variant:ident) => {
        $options.iter().find_map(|option| match option {
            $crate::CompileOption::$variant(value) => Some(value),
            _ => None,
        })
    };
}

pub(crate) use first;

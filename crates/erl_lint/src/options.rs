//! The compiler options that concern the linter, from the caller and from `-compile` attributes.

use std::sync::Arc;

use erl_parse::ast::Form;
use rustc_hash::FxHashSet;
use term::{Atom, Release, Term};

use crate::support::flatten;

/// What the linter needs to know besides the forms.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The file that problems are reported in until a `-file` attribute names another.
    pub file: Arc<str>,
    /// The release whose rules and defaults apply.
    pub release: Release,
    /// Options as `compile:file/2` takes them, such as `nowarn_unused_vars` or `{features,[compr_assign]}`.
    pub terms: Vec<Term>,
    /// Whether to keep to erlc's text even where that is garbled: OTP 29 prints some record names as character codes.
    pub verbatim: bool,
}

impl Options {
    /// The defaults of the newest release.
    pub fn new(file: impl Into<Arc<str>>) -> Self {
        Options { file: file.into(), release: Release::default(), terms: Vec::new(), verbatim: true }
    }
}

macro_rules! switches {
    ($($variant:ident = $name:literal, exists: $exists:pat, on: $on:pat,)*) => {
        /// A kind of warning that `warn_NAME` and `nowarn_NAME` turn on and off.
        #[derive(Clone, Copy)]
        pub(crate) enum Warn { $($variant),* }

        impl Warn {
            fn named(name: &str, release: u32) -> Option<Warn> {
                match (name, release) {
                    $(($name, $exists) => Some(Warn::$variant),)*
                    _ => None,
                }
            }

            fn defaults(release: u32) -> u64 {
                0 $(| u64::from(matches!(release, $on)) << Warn::$variant as u32)*
            }
        }
    };
}

/// No release has this number.
const NEVER: u32 = 0;

switches! {
    Behaviours = "behaviours", exists: 28.., on: 27..,
    BifClash = "bif_clash", exists: 27.., on: 27..,
    ConflictingBehaviours = "conflicting_behaviours", exists: 28.., on: 27..,
    DeprecatedCallback = "deprecated_callback", exists: 27.., on: 27..,
    DeprecatedCatch = "deprecated_catch", exists: 28.., on: 29..,
    DeprecatedFunction = "deprecated_function", exists: 27.., on: 27..,
    DeprecatedType = "deprecated_type", exists: 27.., on: 27..,
    ExportAll = "export_all", exists: 27.., on: 27..,
    ExportVarSubexpr = "export_var_subexpr", exists: 29.., on: 29..,
    ExportVars = "export_vars", exists: 27.., on: NEVER,
    IllDefinedBehaviourCallbacks = "ill_defined_behaviour_callbacks", exists: 28.., on: 27..,
    IllDefinedOptionalCallbacks = "ill_defined_optional_callbacks", exists: 28.., on: 27..,
    Keywords = "keywords", exists: 27.., on: NEVER,
    MatchAliasPats = "match_alias_pats", exists: 29.., on: 29..,
    MatchFloatZero = "match_float_zero", exists: 27.., on: 27..,
    MissingSpec = "missing_spec", exists: 27.., on: NEVER,
    MissingSpecAll = "missing_spec_all", exists: 27.., on: NEVER,
    MissingSpecDocumented = "missing_spec_documented", exists: 27.., on: NEVER,
    NativeRecordHeader = "native_record_header", exists: 29.., on: 29..,
    NifInline = "nif_inline", exists: 27.., on: 27..,
    NoValue = "novalue", exists: 29.., on: 29..,
    ObsoleteBoolOp = "obsolete_bool_op", exists: 29.., on: NEVER,
    ObsoleteGuard = "obsolete_guard", exists: 27.., on: 27..,
    PossiblyUnsafeFunction = "possibly_unsafe_function", exists: 29.., on: NEVER,
    RedefinedBuiltinType = "redefined_builtin_type", exists: 27.., on: 27..,
    Removed = "removed", exists: 27.., on: 27..,
    ShadowVars = "shadow_vars", exists: 27.., on: 27..,
    SingletonTypevar = "singleton_typevar", exists: 27, on: 27,
    UndefinedBehaviour = "undefined_behaviour", exists: 28.., on: 27..,
    UndefinedBehaviourCallbacks = "undefined_behaviour_callbacks", exists: 28.., on: 27..,
    UndefinedBehaviourFunc = "undefined_behaviour_func", exists: 28.., on: 27..,
    UndefinedField = "undefined_field", exists: 29.., on: 29..,
    UnderscoreMatch = "underscore_match", exists: 27.., on: 27..,
    UnexportedFunction = "unexported_function", exists: 28.., on: 28..,
    UnsafeFunction = "unsafe_function", exists: 29.., on: 29..,
    UntypedRecord = "untyped_record", exists: 27.., on: NEVER,
    UnusedFunction = "unused_function", exists: 27.., on: 27..,
    UnusedImport = "unused_import", exists: 27.., on: NEVER,
    UnusedRecord = "unused_record", exists: 27.., on: 27..,
    UnusedType = "unused_type", exists: 27.., on: 27..,
    UnusedVars = "unused_vars", exists: 27.., on: 27..,
    UpdateLiteral = "update_literal", exists: 27.., on: 27..,
}

/// All options of one module; of two that contradict each other, the later wins.
pub(crate) struct Settings<'a> {
    pub release: Release,
    /// How suspicious the check of format strings is; 0 turns it off.
    pub format_level: i64,
    pub verbatim: bool,
    pub export_all: bool,
    /// Whether any function is to be inlined.
    pub inlines: bool,
    warnings: u64,
    flags: FxHashSet<Atom>,
    /// The items of options of the form `{Tag, Items}`.
    items: FxHashSet<(Atom, &'a Term)>,
}

impl<'a> Settings<'a> {
    pub fn new(forms: &'a [Form], options: &'a Options) -> Self {
        let mut settings = Settings {
            release: options.release,
            format_level: 1,
            verbatim: options.verbatim,
            export_all: false,
            inlines: false,
            warnings: Warn::defaults(options.release.number()),
            flags: FxHashSet::default(),
            items: FxHashSet::default(),
        };
        for option in options.terms.iter().chain(erl_parse::directives(forms).map(|directive| directive.option)) {
            match (option, option.as_tuple()) {
                (Term::Atom(flag), _) => settings.set_flag(*flag),
                (_, Some([Term::Atom(tag), value])) => settings.set_value(*tag, value),
                _ => {}
            }
        }
        settings
    }

    fn set_flag(&mut self, flag: Atom) {
        self.flags.insert(flag);
        let switch = |prefix| Warn::named(flag.as_str().strip_prefix(prefix)?, self.release.number());
        match (flag.as_str(), switch("warn_"), switch("nowarn_")) {
            ("warn_format", ..) => self.format_level = 1,
            ("nowarn_format", ..) => self.format_level = 0,
            ("export_all", ..) => self.export_all = true,
            ("inline", ..) => self.inlines = true,
            (_, Some(on), _) => self.warnings |= 1 << on as u32,
            (_, _, Some(off)) => self.warnings &= !(1 << off as u32),
            _ => {}
        }
    }

    fn set_value(&mut self, tag: Atom, value: &'a Term) {
        match tag.as_str() {
            "warn_format" => self.format_level = value.as_i64().unwrap_or(i64::MAX),
            "inline" => self.inlines |= matches!(value, Term::Cons(_)),
            // A folder is no list of items, and a build may name hundreds.
            "i" | "outdir" | "cwd" | "source" => return,
            _ => {}
        }
        self.items.extend(flatten(value).into_iter().map(|item| (tag, item)));
    }

    #[inline]
    pub fn warns(&self, warning: Warn) -> bool {
        self.warnings & 1 << warning as u32 != 0
    }

    pub fn has(&self, flag: Atom) -> bool {
        self.flags.contains(&flag)
    }

    /// Whether some option `{tag, Items}` lists the item.
    pub fn lists(&self, tag: Atom, item: &Term) -> bool {
        self.items.contains(&(tag, item))
    }

    /// The items of all options `{tag, Items}`, in no particular order.
    pub fn listed(&self, tag: Atom) -> impl Iterator<Item = &'a Term> {
        self.items.iter().filter(move |item| item.0 == tag).map(|item| item.1)
    }
}

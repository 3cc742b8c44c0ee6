//! The `Docs` chunk (EEP 48), from `-moduledoc` and `-doc` attributes, and the warnings about documentation.
//!
//! Needs: linted forms.
//! Promises: the term that OTP's `beam_doc` builds, but for a `source_path` that names the real file.
//! Cost: one look at each form; two, and the types of exported specs, if the module has documentation.

mod collect;
mod equivalent;
mod signature;
mod text;
mod types;

use beam_lib::ChunkId;
use diagnostic::{Location, Problem};
use erl_parse::ast::{Attribute, Form};
use term::print::Format;
use term::{Atom, FunctionName, Release, Term, atom, external};

use self::collect::{Doc, Item, Kind, Module, Place};
use self::types::Visibility;
use crate::CompileOption::Deterministic;
use crate::unit::{Step, Unit};

/// The options that concern documentation.
#[derive(Default)]
struct Settings {
    /// The kinds of item that must be documented.
    required: Vec<Kind>,
    allows_all_hidden: bool,
    allowed_hidden: Vec<Term>,
    /// Whether any of these options was given, which makes a chunk even for a module without documentation.
    any: bool,
}

impl Settings {
    fn new<'a>(options: impl Iterator<Item = &'a Term>) -> Self {
        let mut settings = Settings::default();
        for option in options {
            match (option, option.as_tuple()) {
                (Term::Atom(name), _) => settings.set(name.as_str()),
                (_, Some([tag, items])) if *tag == atom!("nowarn_hidden_doc").into() => {
                    settings.any = true;
                    settings.allowed_hidden.extend(items.to_vec().unwrap_or(vec![items]).into_iter().cloned());
                }
                _ => {}
            }
        }
        settings.any |= settings.allows_all_hidden || !settings.required.is_empty();
        settings
    }

    fn set(&mut self, option: &str) {
        self.allows_all_hidden |= option == "nowarn_hidden_doc";
        let kinds: &[Kind] = match option.trim_start_matches("no") {
            "warn_missing_doc" => &[Kind::Function, Kind::Type, Kind::Callback],
            "warn_missing_doc_functions" => &[Kind::Function],
            "warn_missing_doc_types" => &[Kind::Type],
            "warn_missing_doc_callbacks" => &[Kind::Callback],
            _ => return,
        };
        self.required.retain(|kind| !kinds.contains(kind));
        self.required.extend(kinds.iter().filter(|_| !option.starts_with("no")));
    }

    fn allows_hidden(&self, name: FunctionName) -> bool {
        self.allows_all_hidden || self.allowed_hidden.contains(&Term::tuple([name.name.into(), name.arity.into()]))
    }
}

pub(crate) fn is_documentation(form: &Form) -> bool {
    matches!(form, Form::Attribute(_, Attribute::DocText(name, _) | Attribute::Other(name, _))
        if *name == atom!("doc") || *name == atom!("moduledoc"))
}

pub(crate) fn run(unit: &mut Unit) -> Step {
    let directives = erl_parse::directives(&unit.forms).map(|directive| directive.option);
    let settings = Settings::new(unit.options.terms().iter().chain(directives));
    if !settings.any && !unit.forms.iter().any(is_documentation) {
        return Ok(());
    }
    let source = unit.source_name();
    let mut module = Module::collect(&unit.forms, &source, unit.options.release);
    let visibility = Visibility::of(&unit.forms, &module);
    let mut warnings = std::mem::take(&mut module.warnings);
    let listed: Vec<_> = module.items.iter().filter(|item| visibility.lists(&module, item)).collect();
    warnings.extend(check(&module, &listed, &visibility, &settings));
    if !unit.options.check_only {
        let path = unit.environment.absolute(&unit.source).filter(|_| !unit.has(Deterministic));
        let chunk = chunk(&module, &listed, path.map(|path| Term::string(&path.to_string_lossy())));
        unit.chunks.insert(0, (ChunkId::DOCS, external::compress(external::encode(&chunk))));
    }
    unit.note(warnings)
}

fn check(module: &Module<'_>, listed: &[&Item<'_>], visibility: &Visibility, settings: &Settings) -> Vec<Problem> {
    let mut warnings = Vec::new();
    let mut warn =
        |place: Place<'_>, code, message: String, about| warnings.push(module.warning(place, code, message, about));
    let shown = |name: FunctionName| format!("{}/{}", Format::P.show(&name.name.into()), name.arity);
    for item in module.items.iter().filter(|item| !settings.allows_hidden(item.name)) {
        match (item.kind, &item.doc) {
            (Kind::Callback, Doc::Hidden) => {
                warn(
                    item.place,
                    "hidden_callback",
                    format!("hidden callback '{}' used", shown(item.name)),
                    Some(item.name.into()),
                );
            }
            (Kind::Type, _) if item.follows_hidden && visibility.is_in_signatures(item.name) => {
                let message = format!("hidden type '{}' used in exported function", shown(item.name));
                warn(item.place, "hidden_type_used_in_exported_fun", message, Some(item.name.into()));
            }
            _ => {}
        }
    }
    for item in listed.iter().filter(|item| module.doc != Doc::Hidden && settings.required.contains(&item.kind)) {
        if item.doc == Doc::None && !item.metadata.contains_key(&atom!("equiv").into()) {
            warn(
                item.place,
                "missing_doc",
                format!("missing -doc for {} {}", item.kind.atom(), item.name),
                Some(key(item)),
            );
        }
    }
    if module.doc == Doc::None && !settings.required.is_empty() {
        warn(Place { at: Location::at_line(1), header: None }, "missing_moduledoc", "missing -moduledoc".into(), None);
    }
    warnings
}

fn chunk(module: &Module<'_>, listed: &[&Item<'_>], source_path: Option<Term>) -> Term {
    let mut metadata = module.metadata.clone();
    metadata.entry(atom!("otp_doc_vsn").into()).or_insert(Term::tuple([1.into(), 0.into(), 0.into()]));
    if module.release >= Release::Otp28 {
        metadata.insert(atom!("source_anno").into(), module.declared_at.to_term());
        metadata.insert(atom!("behaviours").into(), Term::list(module.behaviours.iter().copied().cloned()));
        metadata.extend(source_path.map(|path| (atom!("source_path").into(), path)));
    }
    let format = metadata.get(&atom!("format").into()).and_then(text::characters).unwrap_or("text/markdown".into());
    let of_kind = |kind| listed.iter().rev().filter(move |item| item.kind == kind);
    let entries = [Kind::Type, Kind::Callback, Kind::Function].into_iter().flat_map(of_kind);
    Term::tuple([
        atom!("docs_v1").into(),
        module.place.to_term(),
        Atom::ERLANG.into(),
        Term::binary(format),
        module.doc.to_term(),
        Term::map(metadata),
        Term::list(entries.map(|item| entry(module, item))),
    ])
}

/// `{Kind, Name, Arity}`
fn key(item: &Item<'_>) -> Term {
    Term::tuple([item.kind.atom().into(), item.name.name.into(), item.name.arity.into()])
}

fn entry(module: &Module<'_>, item: &Item<'_>) -> Term {
    let (signature, doc) = signature::split(module, item);
    let mut metadata = item.metadata.clone();
    metadata.remove(&atom!("exported").into());
    if item.kind == Kind::Type {
        metadata.insert(atom!("exported").into(), module.exported_types.contains(&item.name).into());
    }
    if module.release >= Release::Otp28 {
        metadata.insert(atom!("source_anno").into(), item.defined_at.to_term());
    }
    let inherited = [
        (atom!("since"), module.metadata.get(&atom!("since").into()).cloned()),
        (atom!("deprecated"), module.deprecation(item).map(Term::binary)),
    ];
    for (key, value) in inherited {
        value.map(|value| metadata.entry(key.into()).or_insert(value));
    }
    Term::tuple([
        key(item),
        item.place.to_term(),
        Term::list([Term::binary(signature)]),
        doc.to_term(),
        Term::map(metadata),
    ])
}

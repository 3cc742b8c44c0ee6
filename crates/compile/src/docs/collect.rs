//! Gives each function, type and callback the `-doc` attributes that stand before it.

use std::collections::BTreeMap;

use diagnostic::{Location, Problem};
use erl_parse::ast::{Attribute, Form, Spec, Type, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, FunctionName, Release, Term, atom};

use super::{equivalent, text};

/// Metadata, in the order of map keys.
pub(super) type Metadata = BTreeMap<Term, Term>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Function,
    Type,
    Callback,
}

impl Kind {
    pub fn atom(self) -> Atom {
        match self {
            Kind::Function => atom!("function"),
            Kind::Type => atom!("type"),
            Kind::Callback => atom!("callback"),
        }
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) enum Doc {
    #[default]
    None,
    Hidden,
    Text(String),
}

impl Doc {
    fn read(value: &Term) -> Option<Doc> {
        match value {
            Term::Atom(word) => matches!(word.as_str(), "false" | "hidden").then_some(Doc::Hidden),
            _ => text::characters(value).map(|text| Doc::text(&text)),
        }
    }

    fn text(text: &str) -> Doc {
        Doc::Text(text::trim(text).to_owned())
    }

    pub fn to_term(&self) -> Term {
        match self {
            Doc::None => atom!("none").into(),
            Doc::Hidden => atom!("hidden").into(),
            Doc::Text(text) => Term::map([(Term::binary("en"), Term::binary(text.as_str()))]),
        }
    }
}

/// A location, with its file if that is not the module's own.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub at: Location,
    pub header: Option<&'a str>,
}

impl Place<'_> {
    pub fn to_term(self) -> Term {
        let annotation = self.at.to_term();
        let Some(header) = self.header.filter(|_| self.at.file().is_none()) else { return annotation };
        let properties = match annotation {
            Term::Cons(_) => annotation,
            position => Term::list([Term::tuple([atom!("location").into(), position])]),
        };
        Term::cons(Term::tuple([atom!("file").into(), Term::string(header)]), properties)
    }
}

/// A function, type or callback.
pub(super) struct Item<'a> {
    pub kind: Kind,
    pub name: FunctionName,
    pub form: &'a Form,
    pub defined_at: Location,
    /// Where its documentation stands, or else where it is defined.
    pub place: Place<'a>,
    pub doc: Doc,
    pub metadata: Metadata,
    /// Whether nothing but other `-doc` attributes stands between `-doc false` and it.
    pub follows_hidden: bool,
}

/// The `-doc` attributes that wait for an item.
#[derive(Default)]
struct Pending<'a> {
    doc: Doc,
    place: Option<Place<'a>>,
    metadata: Metadata,
    just_hidden: bool,
}

impl<'a> Pending<'a> {
    /// Text does not undo `-doc false`.
    fn set(&mut self, doc: Doc, place: Place<'a>) {
        if doc == Doc::Hidden || self.doc != Doc::Hidden {
            self.just_hidden |= doc == Doc::Hidden;
            (self.doc, self.place) = (doc, Some(place));
        }
    }
}

pub(super) struct Module<'a> {
    pub release: Release,
    source: &'a str,
    name: Atom,
    pub declared_at: Location,
    pub place: Place<'a>,
    pub doc: Doc,
    pub metadata: Metadata,
    pub behaviours: Vec<&'a Term>,
    /// In the order of the source.
    pub items: Vec<Item<'a>>,
    /// The names that a spec or callback gives to the parameters.
    pub parameters: FxHashMap<FunctionName, Vec<Atom>>,
    pub exported_types: FxHashSet<FunctionName>,
    exports: FxHashSet<FunctionName>,
    exports_all: bool,
    /// The reasons by kind, name and arity, of which the last two may be `'_'`.
    deprecations: FxHashMap<(Kind, Term, Term), Option<&'a Term>>,
    pub warnings: Vec<Problem>,
}

impl<'a> Module<'a> {
    pub fn collect(forms: &'a [Form], source: &'a str, release: Release) -> Self {
        let mut module = Module {
            release,
            source,
            name: Atom::UNDEFINED,
            declared_at: Location::NONE,
            place: Place { at: Location::at_line(1), header: None },
            doc: Doc::None,
            metadata: Metadata::new(),
            behaviours: Vec::new(),
            items: Vec::new(),
            parameters: FxHashMap::default(),
            exported_types: FxHashSet::default(),
            exports: FxHashSet::default(),
            exports_all: false,
            deprecations: FxHashMap::default(),
            warnings: Vec::new(),
        };
        let (mut pending, mut header) = (Pending::default(), None);
        for form in forms {
            let follows_hidden = std::mem::take(&mut pending.just_hidden);
            let (kind, name, at) = match form {
                Form::Function(function) => (Kind::Function, function.name, function.at),
                Form::Attribute(at, Attribute::Type(ty)) => {
                    (Kind::Type, FunctionName::new(ty.name, ty.parameters.len() as u32), *at)
                }
                Form::Attribute(at, Attribute::Callback(spec)) => {
                    module.note_parameters(spec);
                    (Kind::Callback, spec.function, *at)
                }
                Form::Attribute(_, Attribute::File(file, _)) => {
                    header = Some(&**file).filter(|&file| file != source && !file.is_empty());
                    continue;
                }
                Form::Attribute(at, Attribute::DocText(name, text)) if *name == atom!("doc") => {
                    pending.just_hidden = follows_hidden;
                    pending.set(Doc::text(text), Place { at: *at, header });
                    continue;
                }
                Form::Attribute(at, Attribute::Other(name, value)) if *name == atom!("doc") => {
                    pending.just_hidden = follows_hidden;
                    module.doc_attribute(&mut pending, value, Place { at: *at, header });
                    continue;
                }
                Form::Attribute(at, attribute) => {
                    module.attribute(attribute, Place { at: *at, header });
                    continue;
                }
                Form::Problem(_) | Form::Eof(_) => continue,
            };
            let Pending { doc, place, metadata, .. } = std::mem::take(&mut pending);
            let place = place.unwrap_or(Place { at, header });
            module.items.push(Item { kind, name, form, defined_at: at, place, doc, metadata, follows_hidden });
        }
        module.behaviours.sort();
        module
    }

    fn doc_attribute(&mut self, pending: &mut Pending<'a>, value: &Term, place: Place<'a>) {
        match Doc::read(value) {
            Some(doc) => pending.set(doc, place),
            None => {
                pending.metadata.extend(self.read_metadata(value, &["group", "since", "deprecated", "equiv"], place.at))
            }
        }
    }

    fn attribute(&mut self, attribute: &'a Attribute, place: Place<'a>) {
        let (name, value) = match attribute {
            Attribute::Module(name) => return (self.name, self.declared_at) = (*name, place.at),
            Attribute::Export(functions) => return self.exports.extend(functions),
            Attribute::Spec(spec) => return self.note_parameters(spec),
            Attribute::DocText(_, text) => return (self.doc, self.place) = (Doc::text(text), place),
            Attribute::Other(name, value) => (name, value),
            _ => return,
        };
        match name.as_str() {
            "moduledoc" => match Doc::read(value) {
                Some(Doc::Hidden) => (self.doc, self.place) = (Doc::Hidden, Place { header: None, ..place }),
                Some(doc) => (self.doc, self.place) = (doc, place),
                None => {
                    let metadata = self.read_metadata(value, &["since", "deprecated", "format", "authors"], place.at);
                    self.metadata.extend(metadata);
                }
            },
            "behaviour" => self.behaviours.push(value),
            "compile" => self.exports_all |= *value == atom!("export_all").into(),
            "export_type" => self.exported_types.extend(value.elements().filter_map(|item| match item.as_tuple()? {
                [Term::Atom(name), Term::Integer(arity)] => Some(FunctionName::new(*name, *arity as u32)),
                _ => None,
            })),
            "deprecated" => self.deprecate(Kind::Function, value),
            "deprecated_type" => self.deprecate(Kind::Type, value),
            "deprecated_callback" => self.deprecate(Kind::Callback, value),
            _ => {}
        }
    }

    fn note_parameters(&mut self, spec: &Spec) {
        self.parameters.extend(parameter_names(spec).map(|names| (spec.function, names)));
    }

    /// The entries of a metadata map, with those that hold text turned into binaries.
    fn read_metadata(&mut self, map: &Term, textual: &[&str], at: Location) -> Metadata {
        let mut metadata = Metadata::new();
        for (key, value) in map.as_map().into_iter().flat_map(|map| map.iter()) {
            let name = key.as_atom().map(Atom::as_str).filter(|name| textual.contains(name));
            let binary = |value| text::characters(value).map(Term::binary);
            let converted = match (name, self.release) {
                (Some("equiv"), _) if value.as_tuple().is_some() => {
                    equivalent::text(value, self.release).map(Term::binary)
                }
                (Some("deprecated"), Release::Otp27) if textual.contains(&"equiv") => binary(value),
                (None, _) | (_, Release::Otp27) => Some(value.clone()),
                (Some("authors"), _) => value
                    .to_vec()
                    .and_then(|names| names.into_iter().map(binary).collect::<Option<Vec<_>>>())
                    .map(Term::list),
                _ => binary(value),
            };
            if converted.is_none() && self.release >= Release::Otp28 {
                let message = match name {
                    Some("authors") => {
                        "authors should be a list of unicode strings, that is [unicode:chardata/0]".into()
                    }
                    _ => format!("{key} should be a unicode string, that is unicode:chardata/0"),
                };
                self.warnings.push(self.warning(
                    Place { at, header: None },
                    "invalid_metadata",
                    message,
                    Some(key.clone()),
                ));
            }
            metadata.insert(key.clone(), converted.unwrap_or_else(|| value.clone()));
        }
        metadata
    }

    fn deprecate(&mut self, kind: Kind, value: &'a Term) {
        match value.as_tuple() {
            Some([name, arity, reason @ ..]) if reason.len() < 2 => {
                self.deprecations.insert((kind, name.clone(), arity.clone()), reason.first());
            }
            _ => value.elements().for_each(|item| term::recurse(|| self.deprecate(kind, item))),
        }
    }

    /// What the attributes `-deprecated`, `-deprecated_type` and `-deprecated_callback` say of an item.
    pub fn deprecation(&self, item: &Item<'_>) -> Option<String> {
        let (name, arity, any) = (item.name.name.into(), item.name.arity.into(), Term::from(Atom::UNDERSCORE));
        let keys = [(&name, &arity), (&name, &any), (&any, &arity), (&any, &any)];
        let reason =
            keys.iter().find_map(|&(name, arity)| self.deprecations.get(&(item.kind, name.clone(), arity.clone())))?;
        let removal = |when| format!("will be removed in {when}. See the documentation for details");
        let reason = match reason.and_then(Term::as_atom).map(Atom::as_str) {
            Some("next_version") => removal("the next version"),
            Some("next_major_release") => removal("the next major release"),
            Some("eventually") => removal("a future release"),
            _ => reason.and_then(text::characters).unwrap_or("see the documentation for details".into()),
        };
        let (module, FunctionName { name, arity }) = (self.name, item.name);
        let subject = match item.kind {
            Kind::Function => format!("{}:{}/{arity}", module.as_str(), name.as_str()),
            kind => format!("the {} {module}:{name}({})", kind.atom(), vec!["_"; arity as usize].join(",")),
        };
        Some(format!("{subject} is deprecated; {reason}"))
    }

    pub fn exports(&self, function: FunctionName) -> bool {
        self.exports_all || self.exports.contains(&function)
    }

    pub fn warning(&self, place: Place<'_>, code: &'static str, message: String, about: Option<Term>) -> Problem {
        Problem::warning(code, message)
            .with_reason("beam_doc", code, about)
            .at(place.at)
            .in_file(place.header.unwrap_or(self.source))
    }
}

/// The names of the parameters, if the spec has one signature and names them all.
fn parameter_names(spec: &Spec) -> Option<Vec<Atom>> {
    let [signature] = &spec.signatures[..] else { return None };
    let fun = if let TypeKind::BoundedFun(fun, _) = &signature.kind { fun } else { signature };
    let TypeKind::Fun(fun) = &fun.kind else { return None };
    let name = |parameter: &Type| match &parameter.kind {
        TypeKind::Var(name) => Some(*name),
        TypeKind::Annotated(name, _) => Some(name.atom),
        _ => None,
    };
    fun.parameters.as_ref()?.iter().map(name).collect()
}

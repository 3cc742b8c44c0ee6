//! From a mention to what it names, and from that to all its mentions.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use erl_parse::internal::{is_auto_imported, is_builtin_type};
use lsp_types::TextDocumentPositionParams;
use rustc_hash::FxHashSet;
use term::Atom;

use crate::files::{File, Files, outline_all, path_of};
use crate::outline::{Arity, Definition, Kind, Mention, Name, Role};
use crate::projects::{Memo, Projects};

/// A definition in its file.
#[derive(Clone)]
pub(crate) struct Target {
    pub file: Arc<File>,
    pub definition: Definition,
}

/// What mentions have in common if they name the same thing. The branches of an `-ifdef` define one symbol.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Defined(PathBuf, Name),
    /// Without any source, such as a function of a missing dependency or a macro of the options.
    Unknown(Option<Atom>, Name),
}

/// A mention, its file, and all that it may name.
pub(crate) struct Reference {
    pub file: Arc<File>,
    pub mention: Mention,
    pub symbols: Vec<Symbol>,
}

type Scope = Rc<[Arc<File>]>;

/// Looks names up, for one answer.
pub(crate) struct Resolver<'a> {
    pub files: &'a Files,
    pub projects: &'a Projects,
    scopes: Memo<PathBuf, Scope>,
    includers: Memo<PathBuf, Scope>,
    modules: Memo<(Atom, PathBuf), Option<Arc<File>>>,
    searched: OnceCell<Vec<Arc<File>>>,
}

impl<'a> Resolver<'a> {
    pub fn new(files: &'a Files, projects: &'a Projects) -> Self {
        let (scopes, includers, modules, searched) = Default::default();
        Resolver { files, projects, scopes, includers, modules, searched }
    }

    /// The file and the offset of a position.
    pub fn place(&self, place: &TextDocumentPositionParams) -> Option<(Arc<File>, u32)> {
        let file = self.files.get(&path_of(&place.text_document.uri))?;
        let offset = file.text().offset(place.position);
        Some((file, offset))
    }

    pub fn mention_at(&self, place: &TextDocumentPositionParams) -> Option<(Arc<File>, Mention)> {
        let (file, offset) = self.place(place)?;
        let mention = *file.outline().mention_at(offset)?;
        Some((file, mention))
    }

    /// [`Files::searched`], with their outlines.
    pub fn searched(&self) -> &[Arc<File>] {
        self.searched.get_or_init(|| {
            let files = self.files.searched();
            outline_all(&files);
            files
        })
    }

    pub fn module(&self, name: Atom, near: &File) -> Option<Arc<File>> {
        let mut modules = self.modules.borrow_mut();
        modules.entry((name, near.path.clone())).or_insert_with(|| self.files.module(name, &near.path)).clone()
    }

    /// A file, and all the headers that it may include.
    pub fn scope(&self, file: &Arc<File>) -> Scope {
        let gather = || {
            let (mut scope, mut seen, mut next) = (vec![file.clone()], FxHashSet::from_iter([file.path.clone()]), 0);
            while let Some(file) = scope.get(next).cloned() {
                let includes = file.outline().includes.iter();
                let headers = includes.filter_map(|include| self.projects.header(&file, include, self.files));
                scope.extend(headers.filter(|header| seen.insert(header.path.clone())));
                next += 1;
            }
            scope.into()
        };
        self.scopes.borrow_mut().entry(file.path.clone()).or_insert_with(gather).clone()
    }

    /// The modules that include a header.
    pub fn includers(&self, header: &File) -> Scope {
        let includes = |file: &&Arc<File>| {
            file.has_extension("erl") && self.scope(file)[1..].iter().any(|included| included.path == header.path)
        };
        let gather = || self.searched().iter().filter(includes).cloned().collect();
        self.includers.borrow_mut().entry(header.path.clone()).or_insert_with(gather).clone()
    }

    pub fn targets(&self, file: &Arc<File>, mention: &Mention) -> Vec<Target> {
        let Mention { name, module, role, .. } = *mention;
        let look_up = |name: Name| match (name.kind, module) {
            (Kind::Variable(_), _) => bindings(file, mention),
            (Kind::Module, _) if file.outline().module != Some(name.atom) => self.in_module(name.atom, file, name),
            (_, Some(module)) => {
                self.values(module, file).into_iter().flat_map(|module| self.in_module(module, file, name)).collect()
            }
            _ => self.unqualified(file, name, role != Role::Guess),
        };
        match look_up(name) {
            none if none.is_empty() && role == Role::InMacro => look_up(Name { kind: Kind::Type, ..name }),
            found => found,
        }
    }

    /// The modules that a [`Mention::module`] may be: itself, or the values of its macro in the file and its headers.
    pub fn values(&self, module: Atom, file: &Arc<File>) -> Vec<Atom> {
        let Some(name) = module.as_str().strip_prefix('?').map(Atom::new) else { return vec![module] };
        let scope = self.scope(file);
        let defined = scope.iter().filter_map(|file| file.outline().constants.get(&name)).flatten();
        let resolved = |&value: &Atom| if value.as_str() == "?MODULE" { file.outline().module } else { Some(value) };
        let mut seen = FxHashSet::default();
        defined.filter_map(resolved).filter(|&value| seen.insert(value)).collect()
    }

    fn in_module(&self, module: Atom, near: &File, name: Name) -> Vec<Target> {
        self.module(module, near).map(|home| self.in_scope(&home, name)).unwrap_or_default()
    }

    fn in_scope(&self, file: &Arc<File>, name: Name) -> Vec<Target> {
        let scope = self.scope(file);
        let with = |arity: Arity| -> Vec<Target> {
            let all = scope.iter().flat_map(|file| {
                let definitions = file.outline().named(name.kind, name.atom);
                definitions.map(|&definition| Target { file: file.clone(), definition })
            });
            all.filter(|target| arity == Arity::Any || target.definition.name.arity == arity).collect()
        };
        match with(name.arity) {
            // The brackets after a constant macro are not its own.
            none if none.is_empty() && name.kind == Kind::Macro => with(Arity::None),
            found => found,
        }
    }

    fn unqualified(&self, file: &Arc<File>, name: Name, may_be_built_in: bool) -> Vec<Target> {
        let visible = |file: &Arc<File>| match self.imported_from(file, name) {
            Some(module) => self.in_module(module, file, name),
            None => self.in_scope(file, name),
        };
        let mut found = visible(file);
        if found.is_empty() && may_be_built_in && self.is_built_in(name) {
            found = self.in_module(Atom::ERLANG, file, name);
        } else if found.is_empty() && file.has_extension("hrl") {
            let mut seen = FxHashSet::default();
            found.extend(self.includers(file).iter().flat_map(visible));
            found.retain(|target| seen.insert((Arc::as_ptr(&target.file), target.definition.span)));
        }
        found
    }

    fn imported_from(&self, file: &Arc<File>, name: Name) -> Option<Atom> {
        let name = if let Kind::Field(record) = name.kind { Name::plain(Kind::Record, record) } else { name };
        self.scope(file).iter().find_map(|file| file.outline().imports.get(&name).copied())
    }

    pub fn is_built_in(&self, name: Name) -> bool {
        let release = self.projects.settings.release;
        name.function_name().is_some_and(|function| match name.kind {
            Kind::Function => is_auto_imported(function, release),
            Kind::Type => is_builtin_type(function, release),
            _ => false,
        })
    }

    pub fn symbols(&self, file: &Arc<File>, mention: &Mention) -> Vec<Symbol> {
        if matches!(mention.name.kind, Kind::Variable(_)) {
            return vec![Symbol::Defined(file.path.clone(), mention.name)];
        }
        let symbol = |target: Target| Symbol::Defined(target.file.path.clone(), target.definition.name);
        let found: Vec<_> = self.targets(file, mention).into_iter().map(symbol).collect();
        if !found.is_empty() || mention.role == Role::Guess {
            return found;
        }
        let name = mention.name;
        vec![match name.kind {
            Kind::Macro | Kind::Module => Symbol::Unknown(None, Name::plain(name.kind, name.atom)),
            _ if let Some(module) = mention.module.or(self.imported_from(file, name)) => {
                Symbol::Unknown(Some(module), name)
            }
            _ if self.is_built_in(name) => Symbol::Unknown(Some(Atom::ERLANG), name),
            _ => Symbol::Unknown(file.outline().module, name),
        }]
    }

    /// The mentions in some files that have the same atom as this one, whatever they name.
    pub fn namesakes(&self, like: &Mention, among: &[Arc<File>]) -> Vec<Reference> {
        let mut found = Vec::new();
        for file in among {
            let outline = file.outline();
            let mentions = match like.name.kind {
                Kind::Variable(_) => outline.mentions_in(outline.scope_at(like.span.start)),
                _ => &outline.mentions,
            };
            for &mention in mentions.iter().filter(|mention| mention.name.atom == like.name.atom) {
                found.push(Reference { file: file.clone(), mention, symbols: self.symbols(file, &mention) });
            }
        }
        found
    }

    /// The files in which what a mention names is looked for: the user's, and those around the mention and the definition.
    pub fn reach(&self, file: &Arc<File>, mention: &Mention) -> Vec<Arc<File>> {
        if matches!(mention.name.kind, Kind::Variable(_)) {
            return vec![file.clone()];
        }
        let homes = self.targets(file, mention).into_iter().map(|target| target.file);
        let (mut files, mut seen) = (self.searched().to_vec(), FxHashSet::default());
        files.extend(homes.chain([file.clone()]));
        files.retain(|file| seen.insert(Arc::as_ptr(file)));
        files
    }

    /// The mentions in some files that name what this one does.
    pub fn references(&self, file: &Arc<File>, mention: &Mention, among: &[Arc<File>]) -> Vec<Reference> {
        let (wanted, mut found) = (self.symbols(file, mention), self.namesakes(mention, among));
        found.retain(|reference| reference.symbols.iter().any(|symbol| wanted.contains(symbol)));
        found
    }
}

/// The places that bind a variable: one, or one in each branch.
fn bindings(file: &Arc<File>, mention: &Mention) -> Vec<Target> {
    let around = file.outline().mentions_in(file.outline().scope_at(mention.span.start));
    let binders = around.iter().filter(|other| other.name == mention.name && other.role == Role::Definition);
    let definition = |binder: &Mention| Definition {
        name: binder.name,
        span: binder.span,
        extent: binder.span,
        documentation: None,
    };
    binders.map(|binder| Target { file: file.clone(), definition: definition(binder) }).collect()
}

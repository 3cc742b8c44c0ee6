//! Renaming, which is refused wherever it would change what the code means.

use std::collections::HashMap;
use std::sync::Arc;

use compile::CompileOption;
use erl_scan::TokenKind as T;
use lsp_types::{Range, RenameParams, TextDocumentPositionParams, TextEdit, WorkspaceEdit};
use rustc_hash::FxHashSet;
use term::Atom;

use crate::check::{harm, optional_caller};
use crate::files::File;
use crate::outline::{Arity, Kind, Mention, Name, Role};
use crate::resolve::{Reference, Resolver, Symbol, Target};
use crate::text::Text;

type Refusable<T> = Result<T, String>;

/// The name that would be renamed.
pub(crate) fn prepare(resolver: &Resolver, place: &TextDocumentPositionParams) -> Refusable<Option<Range>> {
    let Some((file, mention)) = resolver.mention_at(place) else { return Ok(None) };
    subject(resolver, &file, &mention).map(|_| Some(file.text().range(mention.span)))
}

pub(crate) fn rename(resolver: &Resolver, params: &RenameParams) -> Refusable<WorkspaceEdit> {
    let (file, mention) = resolver.mention_at(&params.text_document_position).ok_or("there is no name here")?;
    let old = subject(resolver, &file, &mention)?;
    let new = Name { atom: new_atom(&params.new_name, old)?, ..old };
    let references = entangled(resolver, &file, &mention)?;
    if new != old {
        match old.kind {
            Kind::Variable(_) => check_variable(resolver, &file, &mention, new.atom)?,
            _ => references.iter().try_for_each(|reference| check_free(resolver, reference, new))?,
        }
        check_result(resolver, &references, new)?;
    }
    let mut changes = HashMap::<_, Vec<_>>::new();
    for Reference { file, mention, .. } in references {
        let location = resolver.files.location(&file, mention.span).ok_or("a file's name cannot be sent")?;
        changes.entry(location.uri).or_default().push(TextEdit::new(location.range, new.spelling()));
    }
    Ok(WorkspaceEdit::new(changes))
}

/// The name that a mention stands for, if that can be renamed.
fn subject(resolver: &Resolver, file: &Arc<File>, mention: &Mention) -> Refusable<Name> {
    let targets = resolver.targets(file, mention);
    let name =
        targets.first().ok_or_else(|| format!("the definition of {} was not found", mention.name))?.definition.name;
    for Target { file, definition } in &targets {
        check_own(resolver, file, name)?;
        if file.text().get(definition.span).starts_with('?') {
            return Err(format!("{name} gets its name from a macro"));
        }
        if name.kind == Kind::Function
            && let Some(behaviour) = optional_caller(resolver, file, name)
        {
            return Err(format!("{name} is a callback of the behaviour {behaviour}"));
        }
    }
    match name.kind {
        Kind::Module => Err("a module cannot be renamed, since any atom may stand for it".into()),
        Kind::Callback => Err("a callback cannot be renamed, since it is called through variables".into()),
        Kind::Macro => Ok(name),
        _ if targets.iter().all(|target| target.definition.name == name) => Ok(name),
        _ => Err(format!("{} has several arities; rename it at a definition", name.spelling())),
    }
}

fn check_own(resolver: &Resolver, file: &File, name: Name) -> Refusable<()> {
    if resolver.files.is_own(&file.path) || matches!(name.kind, Kind::Variable(_)) {
        return Ok(());
    }
    Err(format!("{name} belongs to {}, which is outside the project", file.path.display()))
}

fn new_atom(text: &str, old: Name) -> Refusable<Atom> {
    let text = match old.kind {
        Kind::Macro => text.trim().trim_start_matches('?'),
        Kind::Record => text.trim().trim_start_matches('#'),
        _ => text.trim(),
    };
    let tokens = erl_scan::string(text).map(|tokens| tokens.list).unwrap_or_default();
    let is_alone = tokens.len() == 1 && !text.split('\'').step_by(2).any(|outside| outside.contains('%'));
    match (old.kind, tokens.first().filter(|_| is_alone).map(|token| token.kind)) {
        (Kind::Macro, Some(T::Var(atom))) if is_predefined(atom) => Err(format!("?{text} is predefined")),
        (Kind::Variable(_) | Kind::Macro, Some(T::Var(atom))) if atom != Atom::UNDERSCORE => Ok(atom),
        (Kind::Variable(_), _) => Err(format!("`{text}` is no variable; those start with a capital letter or `_`")),
        (_, Some(T::Atom(atom))) => Ok(atom),
        _ => Err(format!("`{text}` is no atom; start it with a small letter, or put it in single quotes")),
    }
}

pub(crate) const PREDEFINED_MACROS: [&str; 11] = [
    "BEAM",
    "FEATURE_AVAILABLE",
    "FEATURE_ENABLED",
    "FILE",
    "FUNCTION_ARITY",
    "FUNCTION_NAME",
    "LINE",
    "MACHINE",
    "MODULE",
    "MODULE_STRING",
    "OTP_RELEASE",
];

fn is_predefined(name: Atom) -> bool {
    PREDEFINED_MACROS.contains(&name.as_str())
}

/// The mentions that must change together. A header's mention can name something in each module that includes it.
fn entangled(resolver: &Resolver, file: &Arc<File>, mention: &Mention) -> Refusable<Vec<Reference>> {
    let mut symbols: FxHashSet<Symbol> = resolver.symbols(file, mention).into_iter().collect();
    let mut references = resolver.namesakes(mention, &resolver.reach(file, mention));
    let binds = |reference: &&Reference| reference.mention.name.arity != Arity::Any || mention.name.kind == Kind::Macro;
    let mut known = 0;
    while std::mem::replace(&mut known, symbols.len()) < symbols.len() {
        for reference in references.iter().filter(binds) {
            if reference.symbols.iter().any(|symbol| symbols.contains(symbol)) {
                symbols.extend(reference.symbols.iter().cloned());
            }
        }
    }
    references.retain(|it| !it.symbols.is_empty() && it.symbols.iter().all(|symbol| symbols.contains(symbol)));
    for reference in &references {
        let homes = resolver.targets(&reference.file, &reference.mention).into_iter().map(|target| target.file);
        homes.chain([reference.file.clone()]).try_for_each(|file| check_own(resolver, &file, mention.name))?;
    }
    Ok(references)
}

/// Refuses a name that means something else where it would be written.
fn check_free(resolver: &Resolver, reference: &Reference, new: Name) -> Refusable<()> {
    let Reference { file, mention, .. } = reference;
    let renamed = Mention { name: Name { atom: new.atom, ..mention.name }, ..*mention };
    // What a header defines must not clash in any module that includes it.
    let is_shared = mention.role == Role::Definition && file.has_extension("hrl");
    let users = if is_shared { resolver.includers(file).to_vec() } else { Vec::new() };
    if new.kind == Kind::Macro {
        [file].into_iter().chain(&users).try_for_each(|file| check_macro(resolver, file, mention.name, new))?;
    }
    match [file].into_iter().chain(&users).find_map(|file| resolver.targets(file, &renamed).pop()) {
        Some(other) => Err(format!("{} is already defined, in {}", other.definition.name, other.file.path.display())),
        None if resolver.is_built_in(new) => Err(format!("{new} is built in")),
        None => Ok(()),
    }
}

/// Refuses what would switch to another branch of an `-ifdef`, where the code may compile just as well.
fn check_macro(resolver: &Resolver, file: &Arc<File>, old: Name, new: Name) -> Refusable<()> {
    let context = resolver.projects.context(&file.path, resolver.files);
    let is_given = |name: &Name| {
        let mut options = resolver.projects.settings.options.iter().chain(&context.options);
        options.any(|option| matches!(option, CompileOption::Define(atom, _) if *atom == name.atom))
    };
    if let Some(name) = [old, new].into_iter().find(is_given) {
        return Err(format!("{} is defined in the project's options", name.spelling()));
    }
    let tested = Name { arity: Arity::Any, ..new };
    match resolver.scope(file).iter().find(|file| file.outline().mentions.iter().any(|it| it.name == tested)) {
        Some(file) => Err(format!("{tested} is already tested for, in {}", file.path.display())),
        None => Ok(()),
    }
}

/// Has the compiler look for what tokens do not show: a name that is passed to a macro, or that a behaviour needs.
fn check_result(resolver: &Resolver, references: &[Reference], new: Name) -> Refusable<()> {
    let draft = |edits: &[Reference]| {
        let (old, mut text, mut done) = (edits[0].file.text().as_str(), String::new(), 0);
        for Reference { mention, .. } in edits {
            text.extend([&old[done..mention.span.start as usize], &new.spelling()]);
            done = mention.span.end as usize;
        }
        File::with_text(edits[0].file.path.clone(), Text::new(text + &old[done..]))
    };
    let drafts: Vec<_> = references.chunk_by(|a, b| a.file.path == b.file.path).map(draft).collect();
    let users = |file: &Arc<File>| {
        if file.has_extension("hrl") { resolver.includers(file).to_vec() } else { vec![file.clone()] }
    };
    let mut seen = FxHashSet::default();
    for module in drafts.iter().flat_map(users).filter(|module| seen.insert(module.path.clone())) {
        if let Some(problem) = resolver.files.get(&module.path).and_then(|module| harm(resolver, &module, &drafts)) {
            return Err(format!("the rename would cause this: {problem}"));
        }
    }
    Ok(())
}

fn check_variable(resolver: &Resolver, file: &Arc<File>, mention: &Mention, new: Atom) -> Refusable<()> {
    let outline = file.outline();
    let around = outline.mentions_in(outline.scope_at(mention.span.start));
    if variables(around).any(|other| other.name.atom == new) {
        return Err(format!("{} is already a variable here", new.as_str()));
    }
    // The variables in a macro's body, other than its parameters, are those of the place where it is used.
    let is_shared = |body: &[Mention]| {
        let count = body.first().and_then(|own| own.name.function_name()).map_or(0, |own| own.arity as usize);
        let parameters: Vec<_> = variables(body).take(count).map(|parameter| parameter.name).collect();
        let mut others = variables(body).filter(|variable| !parameters.contains(&variable.name));
        others.any(|variable| [mention.name.atom, new].contains(&variable.name.atom))
    };
    let is_macro = |mention: &&Mention| mention.name.kind == Kind::Macro;
    let mut pending: Vec<_> = around.iter().filter(is_macro).flat_map(|used| resolver.targets(file, used)).collect();
    let mut seen = FxHashSet::default();
    while let Some(Target { file: home, definition }) = pending.pop() {
        let body = home.outline().mentions_in(definition.extent);
        if is_shared(body) {
            return Err(format!("the body of the macro {} has a variable of this name too", definition.name));
        }
        if seen.insert((Arc::as_ptr(&home), definition.span)) {
            pending.extend(body.iter().filter(is_macro).flat_map(|used| resolver.targets(file, used)));
        }
    }
    Ok(())
}

fn variables(mentions: &[Mention]) -> impl Iterator<Item = &Mention> {
    mentions.iter().filter(|mention| matches!(mention.name.kind, Kind::Variable(_)))
}

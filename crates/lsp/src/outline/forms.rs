//! The forms of a file: functions, and what each attribute says about names.

use erl_scan::TokenKind as T;
use rustc_hash::FxHashMap;
use term::{Atom, atom};

use super::code::{Code, Mode};
use super::tokens::{Form, Part};
use super::variables::Variables;
use super::{Arity, Definition, Include, Kind, Name, Outline, Role};
use crate::text::Span;

#[derive(Default)]
pub(super) struct Reader {
    outline: Outline,
    variables: Variables,
    constants: FxHashMap<Atom, Atom>,
    /// The macros that stand for a function: which of their arguments is its name, and its arity.
    templates: FxHashMap<Name, (usize, Arity)>,
    cursor: Option<u32>,
    /// The `-doc` attributes that wait for their definition.
    documentation: Option<Span>,
    /// A function whose last clause so far has no full stop.
    unfinished: Option<Name>,
}

impl Reader {
    pub fn new(cursor: Option<u32>) -> Self {
        let constants = FxHashMap::from_iter([(atom!("MODULE"), atom!("?MODULE"))]);
        Reader { cursor, constants, ..Reader::default() }
    }

    pub fn finish(mut self) -> Outline {
        for mention in &mut self.outline.mentions {
            if let Kind::Variable(number) = &mut mention.name.kind {
                *number = self.variables.identity(*number);
            }
        }
        self.outline
    }

    fn code<'a>(&'a mut self, form: &'a Form) -> Code<'a> {
        let Reader { outline, variables, constants, cursor, .. } = self;
        Code { form, outline, variables, constants, cursor: *cursor, is_macro: false }
    }

    pub fn form(&mut self, form: &Form) {
        if form.kind(0) == T::Minus {
            self.unfinished = None;
            self.scope(form, form.all(), |reader| reader.attribute(form));
        } else {
            for (clause, arrow) in self.code(form).clauses(form.all()) {
                self.scope(form, clause.clone(), |reader| reader.clause(form, clause, arrow));
            }
            self.unfinished = self.unfinished.filter(|_| form.kind(form.all().end) != T::Dot);
        }
    }

    fn scope(&mut self, form: &Form, part: Part, read: impl FnOnce(&mut Self)) {
        let mark = self.variables.mark();
        self.outline.scopes.extend((!part.is_empty()).then(|| form.extent(part)));
        read(self);
        self.variables.leave(mark);
    }

    fn define(&mut self, form: &Form, index: usize, name: Name, extent: Part) {
        let is_documented = matches!(name.kind, Kind::Function | Kind::Type | Kind::Callback);
        let documentation = self.documentation.take_if(|_| is_documented);
        let definition = Definition { name, span: form.span(index), extent: form.extent(extent), documentation };
        self.outline.definitions.push(definition);
        if form.kind(index) != T::Question {
            self.code(form).mention(index, name, None, Role::Definition);
        }
    }

    fn clause(&mut self, form: &Form, clause: Part, arrow: usize) {
        let start = clause.start;
        let head = form.atom(start).filter(|_| form.kind(start + 1) == T::OpenParen && start + 1 < arrow);
        let Some(atom) = head else {
            self.function_from_macro(form, clause.clone());
            return self.code(form).body(clause);
        };
        let name = Name { kind: Kind::Function, atom, arity: self.code(form).arity(start + 1) };
        match self.outline.definitions.last_mut() {
            Some(function) if self.unfinished == Some(name) => {
                function.extent.end = form.extent(clause.clone()).end;
                self.code(form).mention(start, name, None, Role::Clause);
            }
            _ => self.define(form, start, name, clause.clone()),
        }
        self.unfinished = Some(name);
        self.code(form).body(start + 1..clause.end);
    }

    fn function_from_macro(&mut self, form: &Form, clause: Part) -> Option<()> {
        let (atom, opener) =
            (form.word(clause.start + 1).filter(|_| form.kind(clause.start) == T::Question)?, clause.start + 2);
        let used = Name { kind: Kind::Macro, atom, arity: self.code(form).arity(opener) };
        let &(position, arity) = self.templates.get(&used)?;
        let index = form.items(form.inside(opener)).nth(position).filter(|argument| argument.len() == 1)?.start;
        self.define(form, index, Name { kind: Kind::Function, atom: form.atom(index)?, arity }, clause);
        Some(())
    }

    fn attribute(&mut self, form: &Form) {
        let all = form.all();
        let is_enclosed = form.kind(2) == T::OpenParen && form.after(2) >= all.end;
        let value = if is_enclosed { form.inside(2) } else { all.end.min(2)..all.end };
        let Some(attribute) = form.atom(1) else { return self.condition(form, value) };
        self.outline.attributes.push((attribute, form.extent(all.clone())));
        match attribute.as_str() {
            "module" if let Some(atom) = form.atom(value.start) => {
                self.outline.module = Some(atom);
                self.constants.insert(atom!("MODULE"), atom);
                self.define(form, value.start, Name::plain(Kind::Module, atom), all);
            }
            "behaviour" | "behavior" if let Some(atom) = form.atom(value.start) => {
                self.code(form).mention(value.start, Name::plain(Kind::Module, atom), None, Role::Use);
            }
            word @ ("include" | "include_lib") if form.string(value.start).is_some() => {
                let name = value.clone().filter_map(|index| form.string(index)).collect();
                self.outline.includes.push(Include { name, is_library: word != "include", span: form.extent(value) });
            }
            word @ ("export" | "export_type" | "export_record") => {
                let names = self.listed(form, value, listed_kind(word), None, Role::Export);
                self.outline.exports.extend(names);
            }
            word @ ("import" | "import_record") if let Some(module) = form.atom(value.start) => {
                self.code(form).mention(value.start, Name::plain(Kind::Module, module), None, Role::Use);
                let names =
                    self.listed(form, value.start + 1..value.end, listed_kind(word), Some(module), Role::Import);
                self.outline.imports.extend(names.into_iter().map(|name| (name, module)));
            }
            "optional_callbacks" => {
                let names = self.listed(form, value, Kind::Callback, None, Role::Export);
                self.outline.optional_callbacks.extend(names);
            }
            "spec" => self.signature(form, value, Kind::Function),
            "callback" => self.signature(form, value, Kind::Callback),
            "type" | "opaque" | "nominal" => self.signature(form, value, Kind::Type),
            "record" => self.record(form, value),
            "define" => self.macro_definition(form, value),
            "ifdef" | "ifndef" | "undef" => self.any_macro(form, value.start),
            "elif" => self.condition(form, value),
            "doc" => {
                let extent = form.extent(all);
                self.documentation.get_or_insert(extent).end = extent.end;
                self.options(form, value, attribute);
            }
            _ => self.options(form, value, attribute),
        }
    }

    /// The entries of `-export` and the like.
    fn listed(&mut self, form: &Form, part: Part, kind: Kind, module: Option<Atom>, role: Role) -> Vec<Name> {
        let mut names = Vec::new();
        for index in part {
            self.code(form).use_macro(index);
            let Some(atom) = form.atom(index).filter(|_| form.kind(index - 1) != T::Question) else { continue };
            let arity = match (form.kind(index + 1), form.kind(index + 2)) {
                _ if kind == Kind::Record => Arity::None,
                (T::Slash, T::Integer(arity)) => Arity::of(arity as usize),
                _ => Arity::Any,
            };
            self.code(form).mention(index, *names.push_mut(Name { kind, atom, arity }), module, role);
        }
        names
    }

    /// A `-spec`, a `-callback` or the definition of a type.
    fn signature(&mut self, form: &Form, mut part: Part, kind: Kind) {
        if let Some((_, colon)) = self.code(form).constant(part.start).filter(|&(_, end)| form.kind(end) == T::Colon) {
            part.start = colon + 1;
        }
        if let Some(atom) = form.atom(part.start) {
            let arity = if form.kind(part.start + 1) == T::OpenParen {
                self.code(form).arity(part.start + 1)
            } else {
                Arity::Any
            };
            let name = Name { kind, atom, arity };
            if kind == Kind::Function {
                self.outline.specs.push((name, form.extent(form.all())));
                self.code(form).mention(part.start, name, None, Role::Use);
            } else {
                self.define(form, part.start, name, form.all());
            }
            part.start += 1;
        }
        while !part.is_empty() {
            let (clause, mark);
            ((clause, part), mark) = (form.cut(part, |kind| kind == T::Semicolon), self.variables.mark());
            self.code(form).sequence(clause, Mode::Type);
            self.variables.leave(mark);
        }
    }

    fn record(&mut self, form: &Form, part: Part) {
        let index = part.start + usize::from(form.kind(part.start) == T::Hash);
        let Some((record, next)) = self.code(form).record_name(index) else { return };
        self.define(form, index, Name::plain(Kind::Record, record), form.all());
        let Some(opener) = form.find(next..part.end, |kind| kind == T::OpenBrace) else {
            return self.code(form).sequence(next..part.end, Mode::Code);
        };
        for mut field in form.items(form.inside(opener)).filter(|field| !field.is_empty()) {
            if let Some(atom) = form.atom(field.start) {
                self.define(form, field.start, Name::plain(Kind::Field(record), atom), field.clone());
                field.start += 1;
            }
            let (default, ty) = form.cut(field, |kind| kind == T::DoubleColon);
            self.code(form).sequence(default, Mode::Code);
            self.code(form).sequence(ty, Mode::Type);
        }
    }

    fn macro_definition(&mut self, form: &Form, part: Part) {
        let Some(atom) = form.word(part.start) else { return };
        let name = Name { kind: Kind::Macro, atom, arity: self.code(form).arity(part.start + 1) };
        self.define(form, part.start, name, form.all());
        // The body need not be balanced, so it runs to the end of the form.
        let (parameters, mut body) = form.cut(part.start + 1..form.all().end, |kind| kind == T::Comma);
        let constant = self.code(form).constant(body.start).filter(|&(_, end)| end == part.end);
        if let Some((value, _)) = constant.filter(|_| name.arity == Arity::None) {
            self.constants.insert(atom, value);
            self.outline.constants.entry(atom).or_default().push(value);
        }
        let opener = body.start + 1;
        if form.kind(opener) == T::OpenParen && form.kind(form.after(opener)) == T::Arrow {
            let (head, arity) = (form.kind(body.start), self.code(form).arity(opener));
            let position = form.items(form.inside(parameters.start)).position(|it| form.kind(it.start) == head);
            self.templates.extend(position.map(|position| (name, (position, arity))));
            if let T::Atom(atom) = head {
                self.define(form, body.start, Name { kind: Kind::Function, atom, arity }, form.all());
                body.start += 1;
            }
        }
        self.code(form).sequence(parameters, Mode::Code);
        Code { is_macro: true, ..self.code(form) }.sequence(body, Mode::Code);
    }

    fn any_macro(&mut self, form: &Form, index: usize) {
        if let Some(atom) = form.word(index) {
            self.code(form).mention(index, Name { kind: Kind::Macro, atom, arity: Arity::Any }, None, Role::Use);
        }
    }

    /// That of `-if` or `-elif`.
    fn condition(&mut self, form: &Form, part: Part) {
        for index in part {
            self.code(form).use_macro(index);
            if form.atom(index) == Some(atom!("defined")) && form.kind(index + 1) == T::OpenParen {
                self.any_macro(form, index + 2);
            }
        }
    }

    /// Any other attribute, whose terms may name functions, types and records.
    fn options(&mut self, form: &Form, part: Part, attribute: Atom) {
        let takes_pairs = ["compile", "deprecated", "deprecated_type", "dialyzer", "nifs", "on_load", "unsafe"];
        let takes_pairs = takes_pairs.contains(&attribute.as_str());
        // The attribute, or the latest option in it, says what the names are.
        let mut topic = attribute.as_str();
        for index in part {
            self.code(form).use_macro(index);
            let Some(atom) = form.atom(index).filter(|_| form.kind(index - 1) != T::Question) else { continue };
            self.outline.exports_all |= attribute == atom!("compile") && atom == atom!("export_all");
            let starts_tuple = form.kind(index - 1) == T::OpenBrace;
            let arity = match (form.kind(index + 1), form.kind(index + 2)) {
                _ if form.kind(index - 1) == T::Colon => continue,
                (T::Slash, T::Integer(arity)) => Arity::of(arity as usize),
                (T::Comma, T::Integer(arity)) if starts_tuple && takes_pairs => Arity::of(arity as usize),
                (T::Comma, T::Atom(Atom::UNDERSCORE)) if starts_tuple && takes_pairs => Arity::Any,
                (T::OpenParen, _) if attribute == atom!("doc") => self.code(form).arity(index + 1),
                _ if starts_tuple && attribute == atom!("compile") => {
                    topic = atom.as_str();
                    continue;
                }
                _ if topic.ends_with("_record") => Arity::None,
                _ => continue,
            };
            if topic != "no_auto_import" {
                self.code(form).mention(index, Name { kind: listed_kind(topic), atom, arity }, None, Role::Guess);
            }
        }
    }
}

/// What an attribute or an option such as `export_type` lists.
fn listed_kind(topic: &str) -> Kind {
    match topic.rsplit('_').next() {
        Some("type") => Kind::Type,
        Some("record") => Kind::Record,
        Some("callback") => Kind::Callback,
        _ => Kind::Function,
    }
}

//! The names in expressions, patterns and types.

use erl_scan::TokenKind as T;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use term::{Atom, atom, recurse};

use super::tokens::{Form, Part};
use super::variables::{Branches, Mark, Variables};
use super::{Arity, Kind, Mention, Name, Outline, Role, Surroundings};

/// The functions of `erlang`, `proc_lib` and `timer` whose arguments name a module and a function.
const TAKE_FUNCTIONS: [&str; 12] = [
    "apply",
    "apply_after",
    "apply_interval",
    "apply_repeatedly",
    "function_exported",
    "hibernate",
    "spawn",
    "spawn_link",
    "spawn_monitor",
    "spawn_opt",
    "spawn_request",
    "tc",
];

#[derive(Clone, Copy)]
pub(super) enum Mode {
    /// An expression, or a pattern that may use the variables around it.
    Code,
    /// A pattern that shadows what was bound before the mark.
    Head(Mark),
    Type,
}

/// Reads the parts of one form.
pub(super) struct Code<'a> {
    pub form: &'a Form<'a>,
    pub outline: &'a mut Outline,
    pub variables: &'a mut Variables,
    /// The macros that stand for an atom. In a header, `MODULE` stands for `'?MODULE'`.
    pub constants: &'a FxHashMap<Atom, Atom>,
    pub cursor: Option<u32>,
    pub is_macro: bool,
}

impl Code<'_> {
    pub fn mention(&mut self, index: usize, name: Name, module: Option<Atom>, role: Role) {
        let module = module.filter(|&module| Some(&module) != self.constants.get(&atom!("MODULE")));
        self.outline.mentions.push(Mention { name, module, span: self.form.span(index), role });
    }

    /// Notes the surroundings, if this token is the one that is asked about, and tells whether it is.
    fn probe(&mut self, index: usize, mode: Mode) -> bool {
        let is_there = self.cursor.is_some_and(|cursor| self.form.span(index).end == cursor);
        if is_there {
            let (variables, is_type) = (self.variables.names().collect(), matches!(mode, Mode::Type));
            let is_qualified = self.form.kind(index.wrapping_sub(1)) == T::Colon;
            self.outline.surroundings = Some(Surroundings { variables, is_type, is_qualified });
        }
        is_there
    }

    pub fn arity(&self, opener: usize) -> Arity {
        match self.form.kind(opener) {
            T::OpenParen if self.form.is_closed(opener) => Arity::of(self.form.items(self.form.inside(opener)).count()),
            T::OpenParen => Arity::Any,
            _ => Arity::None,
        }
    }

    /// The atom that an atom or a macro stands for, and the position after it.
    pub fn constant(&self, index: usize) -> Option<(Atom, usize)> {
        match self.form.kind(index) {
            T::Atom(atom) => Some((atom, index + 1)),
            T::Question => Some((*self.constants.get(&self.form.word(index + 1)?)?, index + 2)),
            _ => None,
        }
    }

    /// The module that an atom or a macro names, as a [`Mention`] has it, and the position after it.
    fn module(&self, index: usize) -> Option<(Atom, usize)> {
        let Some(name) = self.form.word(index + 1).filter(|_| self.form.kind(index) == T::Question) else {
            return self.constant(index);
        };
        let has_one_value = self.outline.constants.get(&name).is_none_or(|values| values.len() == 1);
        let known = self.constant(index).filter(|_| has_one_value);
        known.or_else(|| Some((Atom::new(&format!("?{}", name.as_str())), index + 2)))
    }

    /// Items with commas between them.
    pub fn sequence(&mut self, part: Part, mode: Mode) {
        let form = self.form;
        recurse(|| form.items(part).for_each(|item| self.item(item, mode)));
    }

    fn item(&mut self, part: Part, mode: Mode) {
        // The value of a match comes first, so a fun in it does not see the pattern's variables.
        let is_match = |&index: &usize| matches!(self.form.kind(index), T::Match | T::MaybeMatch);
        let matches: SmallVec<[usize; 2]> = self.form.outermost(part.clone()).filter(is_match).collect();
        let mut end = part.end;
        for &at in matches.iter().rev().filter(|_| matches!(mode, Mode::Code)) {
            self.operands(at + 1..end, mode);
            end = at;
        }
        self.operands(part.start..end, mode);
    }

    fn operands(&mut self, part: Part, mode: Mode) {
        let mut index = part.start;
        while index < part.end {
            index = self.operand(index, mode);
        }
    }

    /// Reads what starts at a position, and gives the position after it.
    fn operand(&mut self, index: usize, mode: Mode) -> usize {
        let form = self.form;
        match form.kind(index) {
            T::Var(name) => self.variable(index, name, mode),
            T::Atom(atom) => return self.atom(index, atom, mode),
            T::Question => return self.macro_call(index, mode),
            T::Hash if form.kind(index + 1) == T::OpenBrace => return self.map(index + 1, mode),
            T::Hash => return self.record(index + 1, mode),
            T::OpenParen | T::OpenBrace => {
                self.guess_functions(form.inside(index));
                self.sequence(form.inside(index), mode);
            }
            T::OpenBracket => self.collection(index, mode, |code, part| code.sequence(part, mode)),
            T::OpenBinary => self.collection(index, mode, |code, part| code.segments(part, mode)),
            T::Fun if form.after(index) == index + 1 => return self.named_function(index + 1),
            T::Fun => self.fun(form.inside(index)),
            T::Begin | T::Case | T::If | T::Maybe | T::Receive | T::Try => recurse(|| self.block(index)),
            _ => {}
        }
        form.after(index)
    }

    fn variable(&mut self, index: usize, name: Atom, mode: Mode) {
        self.probe(index, mode);
        if name != Atom::UNDERSCORE {
            let (number, binds) =
                self.variables.occur(name, if let Mode::Head(mark) = mode { Some(mark) } else { None });
            let role = if binds { Role::Definition } else { Role::Use };
            self.mention(index, Name::plain(Kind::Variable(number), name), None, role);
        }
    }

    fn atom(&mut self, index: usize, atom: Atom, mode: Mode) -> usize {
        let form = self.form;
        self.probe(index, mode);
        if let Some(next) = self.remote_call(atom, index + 1, mode) {
            self.mention(index, Name::plain(Kind::Module, atom), None, Role::Use);
            return next;
        }
        let is_dynamic = form.kind(index.wrapping_sub(1)) == T::Colon;
        if form.kind(index + 1) == T::OpenParen && !is_dynamic {
            self.call(index, atom, None, mode);
        }
        index + 1
    }

    /// Reads `:name` after a module, if arguments follow.
    fn remote_call(&mut self, module: Atom, colon: usize, mode: Mode) -> Option<usize> {
        let atom = self.form.atom(colon + 1).filter(|_| self.form.kind(colon) == T::Colon)?;
        let is_call = self.probe(colon + 1, mode) || self.form.kind(colon + 2) == T::OpenParen;
        is_call.then(|| self.call(colon + 1, atom, Some(module), mode)).map(|()| colon + 2)
    }

    fn call(&mut self, index: usize, atom: Atom, module: Option<Atom>, mode: Mode) {
        let kind = if matches!(mode, Mode::Type) { Kind::Type } else { Kind::Function };
        let name = Name { kind, atom, arity: self.arity(index + 1) };
        self.mention(index, name, module, if self.is_macro { Role::InMacro } else { Role::Use });
        let takes_record = atom == atom!("is_record") || atom == atom!("record_info");
        if takes_record
            && module.is_none_or(|module| module == Atom::ERLANG)
            && let Some(second) = self.form.items(self.form.inside(index + 1)).nth(1).filter(|item| item.len() == 1)
            && let Some(record) = self.form.atom(second.start)
        {
            self.mention(second.start, Name::plain(Kind::Record, record), None, Role::Guess);
        }
    }

    /// Whether the call that these are the arguments of is one of OTP's that take a module and a function.
    fn takes_function(&self, arguments: &Part) -> bool {
        let name = |back: usize| self.form.atom(arguments.start.wrapping_sub(back)).map_or("", Atom::as_str);
        self.form.kind(arguments.start - 1) == T::OpenParen
            && (TAKE_FUNCTIONS.contains(&name(2)) || ["rpc", "erpc"].contains(&name(4)))
    }

    /// `Module, function, [Arguments]` in a tuple or among arguments, as in `spawn/3` and in child specifications.
    fn guess_functions(&mut self, part: Part) {
        let form = self.form;
        for item in form.items(part.clone()) {
            let (comma, last) = (item.end, item.end + 3);
            if let (T::Comma, Some(atom), T::Comma) = (form.kind(comma), form.atom(comma + 1), form.kind(comma + 2))
                && let Some((module, _)) = self.module(item.start).filter(|&(_, end)| end == comma)
            {
                let is_alone = matches!(form.kind(form.after(last)), T::Comma | T::CloseParen | T::CloseBrace);
                let is_open = || form.find(form.inside(last), |kind| matches!(kind, T::Bar | T::DoubleBar)).is_some();
                let arity = match form.kind(last) {
                    T::OpenBracket if is_alone && !is_open() => Arity::of(form.items(form.inside(last)).count()),
                    _ if !self.takes_function(&part) => continue,
                    T::Integer(arity) if is_alone => Arity::of(arity as usize),
                    _ => Arity::Any,
                };
                self.mention(comma + 1, Name { kind: Kind::Function, atom, arity }, Some(module), Role::Guess);
            }
        }
    }

    fn macro_call(&mut self, index: usize, mode: Mode) -> usize {
        // In `??X`, this is a variable.
        let is_quoted = self.form.kind(index + 1) == T::Question;
        let Some(atom) = self.form.word(index + 1) else { return index + 1 + usize::from(is_quoted) };
        if self.is_macro && self.variables.names().any(|parameter| parameter == atom) {
            return index + 1;
        }
        self.use_macro(index);
        let module = (self.form.kind(index + 2) == T::Colon).then(|| self.module(index)).flatten();
        module.and_then(|(module, _)| self.remote_call(module, index + 2, mode)).unwrap_or(index + 2)
    }

    /// Mentions the macro, if there is one at this position.
    pub fn use_macro(&mut self, index: usize) {
        if let (T::Question, Some(atom)) = (self.form.kind(index), self.form.word(index + 1)) {
            self.mention(index + 1, Name { kind: Kind::Macro, atom, arity: self.arity(index + 2) }, None, Role::Use);
        }
    }

    /// `name/1` or `module:name/1`, after `fun`.
    fn named_function(&mut self, start: usize) -> usize {
        let form = self.form;
        let qualified = self.module(start).filter(|&(_, colon)| form.kind(colon) == T::Colon);
        let index = qualified.map_or(start, |(_, colon)| colon + 1);
        let Some(atom) = form.atom(index) else { return start };
        let arity = match (form.kind(index + 1), form.kind(index + 2)) {
            _ if self.probe(index, Mode::Code) => Arity::Any,
            (T::Slash, T::Integer(arity)) => Arity::of(arity as usize),
            _ => return start,
        };
        self.use_macro(start);
        if let Some(module) = form.atom(start).filter(|_| qualified.is_some()) {
            self.mention(start, Name::plain(Kind::Module, module), None, Role::Use);
        }
        self.mention(index, Name { kind: Kind::Function, atom, arity }, qualified.map(|(module, _)| module), Role::Use);
        index + 1
    }

    /// The name of a record and the position after it. A macro whose value is not known stands for itself.
    pub fn record_name(&mut self, index: usize) -> Option<(Atom, usize)> {
        self.use_macro(index);
        match self.form.kind(index) {
            T::Question => {
                let itself = || Some((Atom::new(&format!("?{}", self.form.word(index + 1)?.as_str())), index + 2));
                self.constant(index).or_else(itself)
            }
            T::Var(name) if self.is_macro => {
                self.variable(index, name, Mode::Code);
                Some((Atom::UNDERSCORE, index + 1))
            }
            kind => {
                let reserved = kind.text().filter(|text| T::reserved_word(text).is_some());
                Some((self.form.word(index).or(reserved.map(Atom::new))?, index + 1))
            }
        }
    }

    /// From after the `#`.
    fn record(&mut self, mut index: usize, mode: Mode) -> usize {
        let form = self.form;
        let module = form.atom(index).filter(|_| form.kind(index + 1) == T::Colon);
        if let Some(module) = module {
            self.mention(index, Name::plain(Kind::Module, module), None, Role::Use);
            index += 2;
        }
        let Some((record, next)) = self.record_name(index) else { return index };
        if next == index + 1 && record != Atom::UNDERSCORE {
            self.mention(index, Name::plain(Kind::Record, record), module, Role::Use);
        }
        let field = |code: &mut Self, index: usize| {
            let atom = form.atom(index);
            atom.inspect(|&atom| code.mention(index, Name::plain(Kind::Field(record), atom), module, Role::Use));
            index + usize::from(atom.is_some())
        };
        match form.kind(next) {
            T::Period => field(self, next + 1),
            T::OpenBrace => {
                for item in form.items(form.inside(next)) {
                    let value = field(self, item.start).min(item.end);
                    recurse(|| self.item(value..item.end, mode));
                }
                form.after(next)
            }
            _ => next,
        }
    }

    fn map(&mut self, opener: usize, mode: Mode) -> usize {
        self.collection(opener, mode, |code, part| {
            for item in code.form.items(part) {
                let (key, value) = code.form.cut(item, |kind| kind == T::Exact);
                code.item(key, outside_head(mode));
                code.item(value, mode);
            }
        });
        self.form.after(opener)
    }

    fn segments(&mut self, part: Part, mode: Mode) {
        for item in self.form.items(part) {
            if matches!(mode, Mode::Head(_)) {
                let (value, size) = self.form.cut(item, |kind| kind == T::Colon);
                self.item(value, mode);
                self.item(size, Mode::Code);
            } else {
                self.item(item, mode);
            }
        }
    }

    /// A list, a binary or a map, which may be a comprehension.
    fn collection(&mut self, opener: usize, mode: Mode, elements: impl FnOnce(&mut Self, Part)) {
        let (template, mut rest) = self.form.cut(self.form.inside(opener), |kind| kind == T::DoubleBar);
        let scope = (!rest.is_empty()).then(|| self.variables.mark());
        recurse(|| {
            while !rest.is_empty() {
                let qualifier;
                (qualifier, rest) = self.form.cut(rest.clone(), |kind| kind == T::Comma);
                self.qualifier(qualifier, mode);
            }
            elements(self, template);
        });
        scope.into_iter().for_each(|mark| self.variables.leave(mark));
    }

    /// A filter, or generators in step, whose sources all come before their patterns.
    fn qualifier(&mut self, mut rest: Part, mode: Mode) {
        let is_arrow = |kind| matches!(kind, T::ListArrow | T::StrictListArrow | T::BinaryArrow | T::StrictBinaryArrow);
        let mut patterns = SmallVec::<[Part; 1]>::new();
        while !rest.is_empty() {
            let mut one;
            (one, rest) = self.form.cut(rest, |kind| kind == T::Zip);
            if let Some(arrow) = self.form.find(one.clone(), is_arrow) {
                patterns.push(one.start..arrow);
                one.start = arrow + 1;
            }
            self.item(one, outside_head(mode));
        }
        let head = Mode::Head(self.variables.mark());
        patterns.into_iter().for_each(|pattern| self.item(pattern, head));
    }

    /// The clauses in a part, each with the position of its arrow or its end.
    pub fn clauses(&self, mut rest: Part) -> SmallVec<[(Part, usize); 4]> {
        let mut clauses = SmallVec::new();
        while !rest.is_empty() {
            // A semicolon before the arrow is in a guard.
            let arrow = self.form.find(rest.clone(), |kind| kind == T::Arrow).unwrap_or(rest.end);
            let (body, others) = self.form.cut(arrow..rest.end, |kind| kind == T::Semicolon);
            clauses.push((rest.start..body.end, arrow));
            rest = others;
        }
        clauses
    }

    fn fun(&mut self, part: Part) {
        let outer = self.variables.mark();
        for (clause, _) in self.clauses(part) {
            let mut start = clause.start;
            if let T::Var(name) = self.form.kind(start) {
                self.variable(start, name, Mode::Head(outer));
                start += 1;
            }
            let (mark, head_end) = (self.variables.mark(), self.form.after(start).min(clause.end));
            self.sequence(start..head_end, Mode::Head(mark));
            self.body(head_end..clause.end);
            self.variables.leave(mark);
        }
        self.variables.leave(outer);
    }

    /// A clause, or the rest of one.
    pub fn body(&mut self, part: Part) {
        let (head, body) = self.form.cut(part, |kind| kind == T::Arrow);
        self.sequence(head, Mode::Code);
        self.sequence(body, Mode::Code);
    }

    /// What a keyword starts and `end` ends.
    fn block(&mut self, opener: usize) {
        let (form, inside) = (self.form, self.form.inside(opener));
        // A `catch` that starts an expression is no section of `try`.
        let starts_section = |&index: &usize| match form.kind(index) {
            T::Catch => form.kind(opener) == T::Try && index > inside.start && ends_expression(form.kind(index - 1)),
            kind => matches!(kind, T::Of | T::After | T::Else),
        };
        let keywords: SmallVec<[usize; 4]> = form.outermost(inside.clone()).filter(starts_section).collect();
        let mut branches = Branches::default();
        for (keyword, end) in [opener].iter().chain(&keywords).zip(keywords.iter().chain([&inside.end])) {
            let section = keyword + 1..*end;
            if matches!(form.kind(*keyword), T::Begin | T::Case | T::Maybe | T::Try) {
                self.sequence(section, Mode::Code);
                continue;
            }
            for (clause, _) in self.clauses(section) {
                let mark = self.variables.mark();
                self.body(clause);
                self.variables.leave_branch(mark, &mut branches);
            }
        }
        self.variables.join(branches);
    }
}

/// The mode for the keys and sizes in a pattern, which bind nothing.
fn outside_head(mode: Mode) -> Mode {
    if matches!(mode, Mode::Head(_)) { Mode::Code } else { mode }
}

fn ends_expression(kind: T) -> bool {
    kind.text().is_none() || matches!(kind, T::CloseParen | T::CloseBrace | T::CloseBracket | T::CloseBinary | T::End)
}

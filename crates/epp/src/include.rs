//! The directives that concern files: `-include`, `-include_lib`, `-file` and `-doc {file, ...}`.

use std::io::ErrorKind;
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use diagnostic::{Location, Severity};
use erl_parse::ast::{Attribute, Form};
use erl_scan::{Token, TokenKind as T};
use term::{Atom, atom};

use crate::directive::{Slot, is, shape};
use crate::error::{Checked, Error};
use crate::files::join;
use crate::input::{Header, Input};
use crate::preprocessor::{Frame, Preprocessor};
use crate::{Include, MissingInclude};

const MAX_DEPTH: usize = 8;

/// What looking for a header costs from the budget, in tokens, so that even empty ones cannot be included for ever.
const COST_OF_LOOKING: usize = 100;

const START: Location = Location::new(1, 1);

impl Preprocessor<'_> {
    /// Says that the forms that follow come from `line` of the file `name`.
    pub(crate) fn announce_file(&mut self, name: &Arc<str>, at: Location, line: u32) {
        self.ready.push_back(Form::Attribute(at, Attribute::File(self.shown(name), line)));
    }

    /// The tokens with each run of strings joined into one.
    fn join_strings(&mut self, tokens: &[Token]) -> Vec<Token> {
        let runs = tokens.chunk_by(|a, b| matches!((a.kind, b.kind), (T::String(_), T::String(_))));
        runs.map(|run| match run {
            [single] => *single,
            _ => {
                let text: String = run.iter().map(|&token| self.text_of(token).to_string()).collect();
                Token { kind: self.tokens.literals.add_string(text), at: run[0].at }
            }
        })
        .collect()
    }

    fn text_of(&self, token: Token) -> Arc<str> {
        if let T::String(literal) = token.kind { self.tokens.literals.string(literal).clone() } else { "".into() }
    }

    pub(crate) fn include(&mut self, directive: &[Token], in_library: bool) -> Checked {
        let (directive_name, kind) = if in_library { ("include_lib", "lib") } else { ("include", "file") };
        let directive = self.join_strings(directive);
        shape(&directive, directive_name, &[is(T::OpenParen), Slot::String, is(T::CloseParen), is(T::Dot)])?;
        let at = directive[2].at;
        self.spend(COST_OF_LOOKING, at)?;
        if self.outer.len() >= MAX_DEPTH {
            return Err(Error::TooDeep(directive_name).at(if in_library { directive[0].at } else { at }));
        }
        let name = self.substitute_variable(&self.text_of(directive[2]));
        let mut tried = Vec::new();
        let Some((path, header)) = self.find_header(Path::new(&name), in_library, &mut tried) else {
            let looked_at: Vec<_> = tried.iter().map(|path| path.to_string_lossy()).collect();
            let mut problem = Error::NoInclude(kind, name.clone()).at(at);
            problem.hint = Some(format!("looked for {}", looked_at.join(", ")));
            self.report.missing.push(MissingInclude { from: self.place(at), name, tried });
            return Err(problem);
        };
        self.spend(header.token_count(), at)?;
        self.macros.reserve(header.form_count(), header.token_count());
        let name: Arc<str> = path.to_string_lossy().into();
        self.announce_file(&name, START, 1);
        let frame = Frame::new(Input::header(header, &mut self.tokens), &path, name);
        self.report.includes.push(Include { from: self.place(at), path, tried });
        self.outer.push(mem::replace(&mut self.file, frame));
        self.define_file_macro();
        Ok(())
    }

    /// Looks beside the current file, then along the include path, and last in the application that `name` starts with.
    fn find_header(
        &mut self,
        name: &Path,
        in_library: bool,
        tried: &mut Vec<PathBuf>,
    ) -> Option<(PathBuf, Arc<Header>)> {
        let mut attempt = |path: PathBuf| match self.headers.get(&path, self.options.release, self.files) {
            Ok(header) => Ok((path, header)),
            Err(kind) => {
                if !tried.contains(&path) {
                    tried.push(path);
                }
                Err(kind)
            }
        };
        for folder in [&self.file.folder].into_iter().chain(&self.options.includes) {
            match attempt(join(folder, name)) {
                Ok(found) => return Some(found),
                Err(ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                Err(_) => break,
            }
        }
        let mut parts = name.components();
        let application = parts.next().filter(|_| in_library)?.as_os_str().to_str()?;
        self.report.applications.push(application.into());
        attempt(join(&self.files.application_dir(application)?, parts.as_path())).ok()
    }

    /// A name whose first part is `$VARIABLE` starts with that variable's value, if it has one.
    fn substitute_variable(&mut self, name: &str) -> String {
        let Some(path) = name.strip_prefix('$') else { return name.into() };
        let (variable, rest) = path.split_once('/').unwrap_or((path, ""));
        let value = self.files.variable(variable);
        self.report.variables.push((variable.into(), value.clone()));
        value.map_or(name.into(), |value| join(Path::new(&value), Path::new(rest)).to_string_lossy().into())
    }

    /// Goes back to the file that included this one, if there is one.
    pub(crate) fn leave_header(&mut self) -> bool {
        let Some(outer) = self.outer.pop() else { return false };
        self.file = outer;
        let (name, alias, at) = (self.file.name.clone(), self.file.alias.clone(), self.file.reached);
        self.announce_file(&name, at, at.line());
        if alias != name {
            self.announce_file(&alias, at.generated(), self.file.shifted(at).line());
        }
        self.define_file_macro();
        true
    }

    pub(crate) fn rename_file(&mut self, directive: &[Token]) -> Checked {
        self.expand_arguments(directive)?;
        let directive = self.join_strings(&[&directive[..1], &self.tokens.list].concat());
        let slots = [is(T::OpenParen), Slot::String, is(T::Comma), Slot::Integer, is(T::CloseParen), is(T::Dot)];
        shape(&directive, "file", &slots)?;
        let T::Integer(line) = directive[4].kind else { return Err(Error::Bad("file").at(directive[4].at)) };
        let (name, at) = (self.text_of(directive[2]), directive[0].at);
        self.announce_file(&name, at.generated(), line);
        self.file.alias = name;
        self.file.restart = Some(self.file.reached);
        self.file.line_shift += i64::from(line) - i64::from(at.line());
        self.define_file_macro();
        Ok(())
    }

    /// `-doc {file, "name"}.` stands for the text of that file.
    pub(crate) fn doc_file(&mut self, tag: &'static str, directive: &[Token]) -> Checked {
        let directive = self.join_strings(directive);
        let parentheses = usize::from(directive[1].kind == T::OpenParen);
        let file = T::Atom(atom!("file"));
        if let Some(first) = directive.get(2 + parentheses).filter(|first| first.kind != file) {
            return Err(Error::BadDocTag(tag).at(first.at));
        }
        let tuple = [is(T::OpenBrace), is(file), is(T::Comma), Slot::String, is(T::CloseBrace)];
        let slots = [&[is(T::OpenParen)][..parentheses], &tuple, &[is(T::CloseParen)][..parentheses], &[is(T::Dot)]];
        shape(&directive, tag, &slots.concat())?;

        let (at, string, dot) = (directive[0].at, directive[4 + parentheses], directive[directive.len() - 1].at);
        let name = self.text_of(string).to_string();
        let path = join(&self.file.folder, Path::new(&name));
        let documentation = |at, text: &str| Form::Attribute(at, Attribute::DocText(Atom::new(tag), text.into()));
        let bytes = match self.files.read(&path) {
            Ok(bytes) => bytes,
            Err(error) => {
                let mut problem = Error::NoDocFile(tag, name.clone()).at(at);
                self.report.missing.push(MissingInclude { from: self.place(string.at), name, tried: vec![path] });
                if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
                    return Err(problem);
                }
                problem.severity = Severity::Warning;
                self.emit(problem);
                self.ready.push_back(documentation(at, ""));
                return Ok(());
            }
        };
        let name = path.to_string_lossy().into();
        self.announce_file(&name, START, 1);
        // Prose in another encoding does not stop erlc, so it costs only the characters that cannot be read.
        self.ready.push_back(documentation(START, &encoding_rs::UTF_8.decode(&bytes).0));
        self.announce_file(&self.file.name.clone(), dot, dot.line());
        self.report.includes.push(Include { from: self.place(string.at), path, tried: Vec::new() });
        Ok(())
    }
}

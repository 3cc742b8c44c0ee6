//! Expressions with bindings, and definitions outside any module.
//!
//! Expressions become the body of a function, in a module that also has the session's definitions. It takes the bound
//! variables that they mention, and returns their value with the variables that they bind.

use std::collections::{BTreeMap, BTreeSet};

use diagnostic::{Location, Problem};
use erl_parse::ast::{Attribute, Clause, Expr, ExprKind, Form, Function};
use erl_parse::internal::is_auto_imported;
use erl_scan::{Continuation, Token, TokenKind, Tokens};
use term::{Atom, FunctionName, Release, Term, atom};

use crate::load::{self, Precision};
use crate::machine;
use crate::process::Dictionary;
use crate::{Error, Interpreter};

/// Variables, functions, records and a process dictionary that last from one input to the next, as in a shell.
///
/// ```
/// use erl_eval::{Interpreter, Session};
/// use term::{Term, atom};
///
/// let (interpreter, mut session) = (Interpreter::new(), Session::new("input"));
/// session.bindings.insert(atom!("X"), 20.into());
/// assert_eq!(session.eval(&interpreter, "double(N) -> 2 * N.  Y = double(X), Y + 2.")?, Term::from(42));
/// assert_eq!(session.bindings[&atom!("Y")], Term::from(40));
/// # Ok::<(), erl_eval::Error>(())
/// ```
#[derive(Clone)]
pub struct Session {
    /// The variables and their values. An input that fails binds none.
    pub bindings: BTreeMap<Atom, Term>,
    file: String,
    /// Records and imports, in the order given.
    attributes: Vec<Form>,
    functions: BTreeMap<FunctionName, Function>,
    dictionary: Dictionary,
}

/// What an input came to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reply {
    /// The value of expressions.
    Value(Term),
    /// A function was defined, or defined anew.
    Function(FunctionName),
    /// A record was defined, or defined anew.
    Record(Atom),
    /// An attribute that only matters to other tools, such as `-spec`, or an `-import`.
    Attribute,
}

/// The lines from here up stand for the variables that expressions may bind.
const PROBES: u32 = 1 << 31;

impl Interpreter {
    /// The value of expressions, in a [`Session`] of their own.
    pub fn eval(&self, text: &str) -> Result<Term, Error> {
        Session::new("nofile").eval(self, text)
    }
}

impl Session {
    /// An empty session. Messages call its input `file`.
    pub fn new(file: &str) -> Self {
        Session {
            bindings: BTreeMap::new(),
            file: file.into(),
            attributes: Vec::new(),
            functions: BTreeMap::new(),
            dictionary: Dictionary::new(),
        }
    }

    /// Takes each input in `text`, and gives the value of the last, which for a definition is `ok`.
    pub fn eval(&mut self, interpreter: &Interpreter, text: &str) -> Result<Term, Error> {
        let (mut scanner, mut value) = (Continuation::default(), Atom::OK.into());
        scanner.feed(text);
        scanner.finish();
        while let Some(tokens) = scanner.next_form() {
            value = match self.enter(interpreter, &tokens.map_err(|problem| self.invalid(*problem))?)? {
                Reply::Value(value) => value,
                _ => Atom::OK.into(),
            };
        }
        Ok(value)
    }

    /// Takes one input: expressions, a function or an attribute. The full stop may be missing.
    pub fn enter(&mut self, interpreter: &Interpreter, tokens: &Tokens) -> Result<Reply, Error> {
        let mut tokens = tokens.clone();
        if let Some(&last) = tokens.list.last().filter(|last| last.kind != TokenKind::Dot) {
            tokens.list.push(Token { kind: TokenKind::Dot, ..last });
        }
        if is_definition(&tokens.list) {
            self.define(erl_parse::parse_form(&tokens).map_err(|problem| self.invalid(*problem))?)
        } else {
            let exprs = erl_parse::parse_exprs(&tokens).map_err(|problem| self.invalid(*problem))?;
            self.exprs(interpreter, &exprs).map(Reply::Value)
        }
    }

    /// Evaluates expressions, like `erl_eval:exprs/2`.
    pub fn exprs(&mut self, interpreter: &Interpreter, exprs: &[Expr]) -> Result<Term, Error> {
        let at = exprs.first().map_or(Location::NONE, |first| first.at);
        let block = Expr::new(at, ExprKind::Block(exprs.to_vec()));
        let mut mentioned = BTreeSet::new();
        entry(&[], block.clone(), &[]).walk(|expr| {
            mentioned.extend(if let ExprKind::Var(name) = expr.kind { Some(name) } else { None });
        });
        mentioned.retain(|&name| name != Atom::UNDERSCORE && name != atom!("$value"));
        let (bound, mut new): (Vec<_>, Vec<_>) = mentioned.into_iter().partition(|n| self.bindings.contains_key(n));

        // The linter tells which of the new variables are safe to read afterwards.
        let (probes, errors): (Vec<_>, Vec<_>) =
            load::lint(&self.file, &self.module(entry(&bound, block.clone(), &new)))
                .into_iter()
                .partition(|problem| problem.location.is_some_and(|at| at.line() >= PROBES));
        if !errors.is_empty() {
            return Err(Error::Invalid(errors));
        }
        let unsafe_lines: BTreeSet<u32> = probes.iter().filter_map(|problem| Some(problem.location?.line())).collect();
        let mut lines = PROBES..;
        new.retain(|_| lines.next().is_some_and(|line| !unsafe_lines.contains(&line)));

        let function = entry(&bound, block, &new);
        let name = function.name;
        let module = load::module(&self.file, &self.module(function), Precision::Columns, true)?;
        let values = Term::tuple(bound.iter().map(|name| self.bindings[name].clone()));
        let fun = machine::closure(&module, module.exports[&name], []);
        let results = machine::run(&interpreter.world, &mut self.dictionary, fun, &[values])?;
        let mut results = results.as_tuple().unwrap_or_default().iter().cloned();
        let value = results.next().unwrap_or_default();
        self.bindings.extend(new.into_iter().zip(results));
        Ok(value)
    }

    /// Adds a function, a record or an import. A function may call others that are defined later.
    pub fn define(&mut self, form: Form) -> Result<Reply, Error> {
        let mut trial = Session { attributes: self.attributes.clone(), ..Session::new(&self.file) };
        let reply = match form {
            Form::Function(function) => {
                // Of the other functions, only those that it calls bear on it.
                let callees = function.local_calls().into_iter().filter_map(|(name, _)| self.functions.get(&name));
                trial.functions.extend(callees.chain([&function]).map(|known| (known.name, known.clone())));
                Reply::Function(function.name)
            }
            Form::Attribute(at, Attribute::Record(mut record)) => {
                // Types mean nothing here, and may name others that were left out.
                record.fields.iter_mut().for_each(|field| field.ty = None);
                let (name, form) = (record.name, Form::Attribute(at, Attribute::Record(record)));
                match trial.attributes.iter_mut().find(|known| record_name(known) == Some(name)) {
                    Some(known) => *known = form,
                    None => trial.attributes.push(form),
                }
                Reply::Record(name)
            }
            Form::Attribute(_, Attribute::Import(..) | Attribute::ImportRecord(..)) => {
                trial.attributes.push(form);
                Reply::Attribute
            }
            Form::Attribute(_, Attribute::Spec(_) | Attribute::Type(_)) | Form::Eof(_) => return Ok(Reply::Attribute),
            Form::Attribute(at, _) => {
                let message = "only functions, -record, -import, -type and -spec can stand outside a module";
                return Err(self.invalid(Problem::error("bad_attribute", message).at(at)));
            }
            Form::Problem(problem) => return Err(self.invalid(*problem)),
        };
        let is_function = matches!(reply, Reply::Function(_));
        if !is_function {
            trial.functions.clone_from(&self.functions);
        }
        let nothing = entry(&[], Expr::new(Location::NONE, ExprKind::Nil), &[]);
        let mut errors = load::lint(&self.file, &trial.module(nothing));
        // The defaults of records may call functions that were left out.
        errors.retain(|error| !(is_function && error.code == "undefined_function"));
        if !errors.is_empty() {
            return Err(Error::Invalid(errors));
        }
        self.attributes = trial.attributes;
        self.functions.extend(trial.functions);
        Ok(reply)
    }

    /// The functions that have been defined.
    pub fn functions(&self) -> impl Iterator<Item = FunctionName> {
        self.functions.keys().copied()
    }

    /// The records that have been defined.
    pub fn records(&self) -> impl Iterator<Item = Atom> {
        self.attributes.iter().filter_map(record_name)
    }

    fn invalid(&self, problem: Problem) -> Error {
        Error::Invalid(vec![problem.in_file(&*self.file)])
    }

    /// The definitions and `entry` as a module.
    fn module(&self, entry: Function) -> Vec<Form> {
        let attribute = |attribute| Form::Attribute(Location::NONE, attribute);
        let mut forms = vec![attribute(Attribute::Module(atom!("ecc_shell")))];
        let overridden = Term::list(self.functions().map(Term::from));
        forms.push(attribute(Attribute::Other(
            atom!("compile"),
            Term::tuple([atom!("no_auto_import").into(), overridden]),
        )));
        // As imports from this module, which is never loaded, functions that are yet to come raise `undef`.
        forms.push(attribute(Attribute::Import(atom!("ecc_shell"), self.missing_functions())));
        forms.extend(self.attributes.iter().cloned());
        forms.extend(self.functions.values().cloned().chain([entry]).map(Form::Function));
        forms
    }

    fn missing_functions(&self) -> Vec<FunctionName> {
        let is_imported = |name| {
            let imports =
                |form: &Form| matches!(form, Form::Attribute(_, Attribute::Import(_, all)) if all.contains(&name));
            is_auto_imported(name, Release::default())
                || name.name == atom!("record_info")
                || self.attributes.iter().any(imports)
        };
        let called = self.functions.values().flat_map(Function::local_calls).map(|(name, _)| name);
        called.filter(|&name| !self.functions.contains_key(&name) && !is_imported(name)).collect()
    }
}

fn record_name(form: &Form) -> Option<Atom> {
    if let Form::Attribute(_, Attribute::Record(record)) = form { Some(record.name) } else { None }
}

/// `eval({Bound...}) -> Value = Body, {Value, New...}.`
fn entry(bound: &[Atom], body: Expr, new: &[Atom]) -> Function {
    let at = body.at;
    let variable = |name: Atom| Expr::new(at, ExprKind::Var(name));
    let parameter = Expr::new(at, ExprKind::Tuple(bound.iter().copied().map(variable).collect()));
    let evaluation = Expr::new(at, ExprKind::Match(variable(atom!("$value")).into(), body.into()));
    let probes = new.iter().zip(PROBES..).map(|(&name, line)| Expr::new(Location::at_line(line), ExprKind::Var(name)));
    let results = Expr::new(at, ExprKind::Tuple([variable(atom!("$value"))].into_iter().chain(probes).collect()));
    let clause = Clause { at, patterns: vec![parameter], guards: Vec::new(), body: vec![evaluation, results] };
    Function { at, name: FunctionName::new(atom!("-input-"), 1), clauses: vec![clause] }
}

/// Whether the tokens start like an attribute, or like the head of a function.
fn is_definition(tokens: &[Token]) -> bool {
    match tokens {
        [Token { kind: TokenKind::Minus, .. }, Token { kind: TokenKind::Atom(name), .. }, ..] => {
            let attributes =
                "record import import_record spec type opaque nominal module export define include include_lib";
            attributes.split(' ').any(|attribute| attribute == name.as_str())
        }
        [Token { kind: TokenKind::Atom(_), .. }, arguments @ ..] => {
            let mut depth = 0;
            let end = arguments.iter().position(|token| {
                depth += i32::from(token.kind == TokenKind::OpenParen) - i32::from(token.kind == TokenKind::CloseParen);
                depth <= 0
            });
            let next = end.and_then(|end| arguments.get(end + 1));
            arguments.first().is_some_and(|first| first.kind == TokenKind::OpenParen)
                && next.is_some_and(|next| matches!(next.kind, TokenKind::Arrow | TokenKind::When))
        }
        _ => false,
    }
}

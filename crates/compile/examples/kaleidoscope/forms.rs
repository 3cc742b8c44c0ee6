//! From the tree to Erlang's forms.
//!
//! Erlang's variables are bound once, so each Kaleidoscope variable stands for whichever one holds its present value.
//! After an `if`, that is a variable which both branches bind: a phi. A loop is a fun that is passed all the variables.

use std::collections::HashSet;
use std::mem;

use diagnostic::{Location, Problem};
use erl_parse::ast::{self, Attribute, BinaryOp, Clause, ExprKind, Form, Function};
use term::{Atom, FunctionName};

use super::syntax::{Checked, Expr, Item, Prototype};

/// The module `kaleidoscope`. It exports every function, and `'top level'/0`, which prints each expression's value.
pub fn module(items: &[Item]) -> Checked<Vec<Form>> {
    let defined: HashSet<&str> = items
        .iter()
        .filter_map(|item| if let Item::Definition(head, _) = item { Some(&*head.name) } else { None })
        .collect();
    let (mut functions, mut top_level) = (Vec::new(), Writer::default());
    for item in items {
        match item {
            Item::Definition(head, body) => functions.push(function(head, |writer| writer.expr(body))?),
            Item::Extern(head) if defined.contains(&*head.name) => {}
            Item::Extern(head) => functions.push(function(head, |writer| Ok(writer.external(&head.name)))?),
            Item::Expression(expr) => {
                let value = top_level.expr(expr)?;
                top_level.print("~p~n", value);
            }
        }
    }
    let head = Prototype { at: Location::NONE, name: "top level".into(), parameters: Vec::new() };
    functions.push(function(&head, |writer| {
        *writer = top_level;
        Ok(writer.float(0.0))
    })?);

    let attributes = [
        Attribute::Module("kaleidoscope".into()),
        Attribute::Export(functions.iter().map(|function| function.name).collect()),
        // A program may call its functions `abs` or `min`.
        Attribute::Other("compile".into(), Atom::new("no_auto_import").into()),
    ];
    let attributes = attributes.into_iter().map(|attribute| Form::Attribute(Location::NONE, attribute));
    Ok(attributes.chain(functions.into_iter().map(Form::Function)).collect())
}

fn function(head: &Prototype, body: impl FnOnce(&mut Writer) -> Checked<ast::Expr>) -> Checked<Function> {
    let mut writer = Writer { at: head.at, ..Writer::default() };
    writer.scope = head.parameters.iter().map(|name| (name.clone(), writer.fresh())).collect();
    let parameters = writer.values();
    let value = body(&mut writer)?;
    // The guards tell the compiler that all is floats, which it can then keep unboxed.
    let tests: Vec<_> =
        parameters.iter().map(|value| writer.remote("erlang", "is_float", vec![value.clone()])).collect();
    let guards = if tests.is_empty() { Vec::new() } else { vec![tests] };
    let name = FunctionName::new(Atom::new(&head.name), parameters.len() as u32);
    let clause = Clause { at: head.at, patterns: parameters, guards, body: [writer.steps, vec![value]].concat() };
    Ok(Function { at: head.at, name, clauses: vec![clause] })
}

/// Writes a body, one step at a time. Each value is a literal or a variable, so it can be used any number of times.
#[derive(Default)]
struct Writer {
    steps: Vec<ast::Expr>,
    /// The variables in scope, innermost last, with their present values.
    scope: Vec<(String, ast::Expr)>,
    count: u32,
    at: Location,
}

impl Writer {
    fn expr(&mut self, expr: &Expr) -> Checked<ast::Expr> {
        Ok(match expr {
            Expr::Number(value) => self.float(*value),
            Expr::Variable(at, name) => self.variable(*at, name)?.clone(),
            Expr::Assign(at, name, value) => {
                let value = self.expr(value)?;
                self.variable(*at, name)?.clone_from(&value);
                value
            }
            Expr::Call(at, name, arguments) => {
                let arguments = arguments.iter().map(|argument| self.expr(argument)).collect::<Checked<_>>()?;
                self.at = *at;
                self.bind(self.call(name, arguments))
            }
            Expr::If(parts) => self.conditional(parts)?,
            Expr::For(name, parts) => self.repetition(name, parts)?,
            Expr::Var(variables, body) => {
                for (name, value) in variables {
                    let value = self.expr(value)?;
                    self.scope.push((name.clone(), value));
                }
                let value = self.expr(body)?;
                self.scope.truncate(self.scope.len() - variables.len());
                value
            }
        })
    }

    fn call(&self, name: &str, arguments: Vec<ast::Expr>) -> ast::Expr {
        match (name.strip_prefix("binary").and_then(BinaryOp::from_text), &arguments[..]) {
            (Some(BinaryOp::Less), [a, b]) => {
                self.choice(self.operation(BinaryOp::Less, a, b), vec![self.float(1.0)], vec![self.float(0.0)])
            }
            (Some(op @ (BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply | BinaryOp::Divide)), [a, b]) => {
                self.operation(op, a, b)
            }
            _ => self.node(ExprKind::Call(self.atom(name).into(), arguments)),
        }
    }

    /// `case Condition /= 0.0 of true -> ..., Phi = Value; false -> ..., Phi = Value end`
    fn conditional(&mut self, [condition, yes, no]: &[Expr; 3]) -> Checked<ast::Expr> {
        let condition = self.expr(condition)?;
        let (outer, before) = (mem::take(&mut self.steps), self.scope.clone());
        let mut branch = |expr| -> Checked<_> {
            self.scope.clone_from(&before);
            let value = self.expr(expr)?;
            Ok((mem::take(&mut self.steps), [self.values(), vec![value]].concat()))
        };
        let ((mut yes, yes_values), (mut no, no_values)) = (branch(yes)?, branch(no)?);
        let mut merged = Vec::new();
        for (if_yes, if_no) in yes_values.into_iter().zip(no_values) {
            if if_yes == if_no && merged.len() < before.len() {
                merged.push(if_yes);
            } else {
                let phi = merged.push_mut(self.fresh());
                yes.push(self.assignment(phi.clone(), if_yes));
                no.push(self.assignment(phi.clone(), if_no));
            }
        }
        self.steps = outer;
        self.steps.push(self.choice(self.is_true(&condition), yes, no));
        self.set_values(&merged);
        Ok(merged.swap_remove(before.len()))
    }

    /// `{Results} = (fun Loop(Variables) -> ... end)(Values)`. As in the tutorial, the condition comes after the body.
    fn repetition(&mut self, name: &str, [start, condition, step, body]: &[Expr; 4]) -> Checked<ast::Expr> {
        let start = self.expr(start)?;
        self.scope.push((name.into(), start));
        let (outer, initial) = (mem::take(&mut self.steps), self.values());
        let (itself, parameters) = (self.fresh_name(), self.renew());
        self.expr(body)?;
        let (step, condition) = (self.expr(step)?, self.expr(condition)?);
        let (_, counter) = self.scope.pop().expect("the loop's variable");
        let next = [self.values(), vec![self.operation(BinaryOp::Add, &counter, &step)]].concat();
        let again = self.node(ExprKind::Call(self.node(ExprKind::Var(itself)).into(), next));
        let last = self.choice(self.is_true(&condition), vec![again], vec![self.node(ExprKind::Tuple(self.values()))]);

        let body = [mem::replace(&mut self.steps, outer), vec![last]].concat();
        let fun =
            ExprKind::Fun(Some(itself), vec![Clause { at: self.at, patterns: parameters, guards: Vec::new(), body }]);
        let results = ExprKind::Tuple(self.renew());
        self.steps.push(self.assignment(self.node(results), self.node(ExprKind::Call(self.node(fun).into(), initial))));
        Ok(self.float(0.0))
    }

    /// The body of an `extern`: the tutorial's two ways to print, or a function of `math`.
    fn external(&mut self, name: &str) -> ast::Expr {
        match (name, &self.values()[..]) {
            ("printd", [value]) => self.print("~p~n", value.clone()),
            ("putchard", [code]) => self.print("~tc", self.remote("erlang", "trunc", vec![code.clone()])),
            (_, values) => return self.remote("math", name, values.to_vec()),
        }
        self.float(0.0)
    }

    fn print(&mut self, format: &str, value: ast::Expr) {
        let values = self.node(ExprKind::Cons(value.into(), self.node(ExprKind::Nil).into()));
        self.steps.push(self.remote("io", "format", vec![self.node(ExprKind::String(format.into())), values]));
    }

    fn variable(&mut self, at: Location, name: &str) -> Checked<&mut ast::Expr> {
        let found = self.scope.iter_mut().rev().find(|(known, _)| known == name).map(|(_, value)| value);
        found.ok_or_else(|| Problem::error("unknown_variable", format!("unknown variable {name}")).at(at).into())
    }

    fn values(&self) -> Vec<ast::Expr> {
        self.scope.iter().map(|(_, value)| value.clone()).collect()
    }

    fn set_values(&mut self, values: &[ast::Expr]) {
        self.scope.iter_mut().zip(values).for_each(|((_, old), new)| old.clone_from(new));
    }

    /// Gives every variable a fresh Erlang variable.
    fn renew(&mut self) -> Vec<ast::Expr> {
        let values: Vec<_> = (0..self.scope.len()).map(|_| self.fresh()).collect();
        self.set_values(&values);
        values
    }

    fn fresh_name(&mut self) -> Atom {
        self.count += 1;
        Atom::new(&format!("_V{}", self.count))
    }

    fn fresh(&mut self) -> ast::Expr {
        let name = self.fresh_name();
        self.node(ExprKind::Var(name))
    }

    fn bind(&mut self, value: ast::Expr) -> ast::Expr {
        let variable = self.fresh();
        self.steps.push(self.assignment(variable.clone(), value));
        variable
    }

    fn node(&self, kind: ExprKind) -> ast::Expr {
        ast::Expr::new(self.at, kind)
    }

    fn atom(&self, name: &str) -> ast::Expr {
        self.node(ExprKind::Atom(name.into()))
    }

    fn float(&self, value: f64) -> ast::Expr {
        self.node(ExprKind::Float(value))
    }

    fn assignment(&self, pattern: ast::Expr, value: ast::Expr) -> ast::Expr {
        self.node(ExprKind::Match(pattern.into(), value.into()))
    }

    fn operation(&self, op: BinaryOp, left: &ast::Expr, right: &ast::Expr) -> ast::Expr {
        self.node(ExprKind::BinaryOp(op, left.clone().into(), right.clone().into()))
    }

    fn is_true(&self, value: &ast::Expr) -> ast::Expr {
        self.operation(BinaryOp::NotEqual, value, &self.float(0.0))
    }

    fn remote(&self, module: &str, function: &str, arguments: Vec<ast::Expr>) -> ast::Expr {
        let callee = ExprKind::Remote(self.atom(module).into(), self.atom(function).into());
        self.node(ExprKind::Call(self.node(callee).into(), arguments))
    }

    fn choice(&self, test: ast::Expr, yes: Vec<ast::Expr>, no: Vec<ast::Expr>) -> ast::Expr {
        let clause = |answer, body| Clause { at: self.at, patterns: vec![self.atom(answer)], guards: Vec::new(), body };
        self.node(ExprKind::Case(test.into(), vec![clause("true", yes), clause("false", no)]))
    }
}

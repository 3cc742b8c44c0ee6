//! The value of `equiv` as text, in the layout that OTP gives a call.

use erl_parse::ast::{Expr, ExprKind};
use erl_parse::internal::is_auto_imported;
use term::print::Format;
use term::{Atom, FunctionName, Release, Term};

const WIDTH: usize = 72;

/// The text for `{Name, Arity}`, or for a call in the abstract format.
pub(super) fn text(value: &Term, release: Release) -> Option<String> {
    if let [name, arity] = value.as_tuple()? {
        return Some(format!("{}/{}", Format::P.show(name), Format::P.show(arity)));
    }
    Some(expression(&Expr::from_term(value).ok()?, release))
}

fn call(callee: &Expr, arguments: &[Expr], release: Release) -> String {
    let is_bif = |name| is_auto_imported(FunctionName::new(name, arguments.len() as u32), release);
    let callee = match &callee.kind {
        ExprKind::Remote(module, name)
            if module.as_atom() == Some(Atom::ERLANG) && name.as_atom().is_some_and(is_bif) =>
        {
            name
        }
        _ => callee,
    };
    let mut text = erl_pp::expr(callee) + "(";
    let indent = text.chars().count();
    let new_line = format!("\n{:indent$}", "");
    let (mut column, mut after_block) = (indent, false);
    for (index, argument) in arguments.iter().enumerate() {
        let argument = expression(argument, release) + if index + 1 < arguments.len() { "," } else { "" };
        let (width, block) = (argument.chars().count(), argument.contains('\n'));
        if index > 0 && (block || after_block || column + 1 + width >= WIDTH) {
            text += &new_line;
            column = indent;
        } else if index > 0 {
            text += " ";
            column += 1;
        }
        text += &argument.replace('\n', &new_line);
        (column, after_block) = (column + width, block);
    }
    text + ")"
}

fn expression(expr: &Expr, release: Release) -> String {
    match &expr.kind {
        ExprKind::Call(callee, arguments) => term::recurse(|| call(callee, arguments, release)),
        ExprKind::Char(' ') => "$ ".into(),
        // A fun's body always has a line of its own.
        ExprKind::Fun(None, clauses) if clauses.len() == 1 && clauses[0].guards.is_empty() => {
            let body: Vec<_> = clauses[0].body.iter().map(|expr| term::recurse(|| expression(expr, release))).collect();
            format!("fun({}) ->\n       {}\nend", erl_pp::exprs(&clauses[0].patterns), body.join(",\n       "))
        }
        _ => erl_pp::expr(expr),
    }
}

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
    let mut column = indent;
    let texts: Vec<_> = arguments.iter().map(|argument| expression(argument, release)).collect();
    let fits = indent + texts.iter().map(|text| text.chars().count() + 2).sum::<usize>() < WIDTH + 2
        && !texts.iter().any(|text| text.contains('\n'));
    // Lines are filled only if no argument but the last has parts.
    let stacked = !fits && !arguments.iter().rev().skip(1).all(is_word);
    for (index, argument) in texts.into_iter().enumerate() {
        let argument = argument + if index + 1 < arguments.len() { "," } else { "" };
        let (width, block) = (argument.chars().count(), argument.contains('\n'));
        if index > 0 && (stacked || block || column + 1 + width >= WIDTH) {
            text += &new_line;
            column = indent;
        } else if index > 0 {
            text += " ";
            column += 1;
        }
        text += &argument.replace('\n', &new_line);
        column += width;
    }
    text + ")"
}

fn is_word(expr: &Expr) -> bool {
    use ExprKind::{Atom, BigInteger, Char, Float, Integer, Nil, Var};
    matches!(expr.kind, Var(_) | Atom(_) | Integer(_) | BigInteger(_) | Char(_) | Float(_) | Nil)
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

//! The line that heads an item's documentation, such as `map(Fun, List)`.

use erl_parse::ast::{Attribute, Expr, ExprKind, Form};
use term::print::Format;
use term::{Atom, FunctionName};

use super::collect::{Doc, Item, Module};
use super::text;

/// An item's signature and the rest of its documentation. The signature is the first of these that exists: the
/// first line of the text, the names in the spec, the variables in the definition, and `name/arity`.
pub(super) fn split(module: &Module<'_>, item: &Item<'_>) -> (String, Doc) {
    if let Doc::Text(text) = &item.doc {
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        if is_call_of(first, item.name) {
            return (first.to_owned(), Doc::Text(text::trim(rest).to_owned()));
        }
    }
    let names: Option<Vec<&str>> = match module.parameters.get(&item.name) {
        Some(names) => Some(names.iter().map(|name| name.as_str()).collect()),
        None => variables(item.form)
            .filter(|names| !names.contains(&Atom::UNDERSCORE))
            .map(|names| names.iter().map(|name| name.as_str().trim_start_matches('_')).collect()),
    };
    let name = Format::P.show(&item.name.name.into()).to_string();
    let signature = match names {
        Some(names) => format!("{name}({})", names.join(", ")),
        None => format!("{name}/{}", item.name.arity),
    };
    (signature, item.doc.clone())
}

fn is_call_of(line: &str, function: FunctionName) -> bool {
    let parse = || erl_parse::parse_exprs(&erl_scan::string(&format!("{line}.")).ok()?).ok();
    let is_call = |exprs: Vec<Expr>| {
        matches!(&exprs[..], [Expr { kind: ExprKind::Call(callee, arguments), .. }]
            if callee.as_atom() == Some(function.name) && arguments.len() == function.arity as usize)
    };
    text::trim(line).ends_with(')') && parse().is_some_and(is_call)
}

/// The parameters of a type, or of a function with one clause, if they are all variables.
fn variables(form: &Form) -> Option<Vec<Atom>> {
    let name = |pattern: &Expr| if let ExprKind::Var(name) = pattern.kind { Some(name) } else { None };
    match form {
        Form::Attribute(_, Attribute::Type(ty)) => Some(ty.parameters.iter().map(|parameter| parameter.atom).collect()),
        Form::Function(function) if function.clauses.len() == 1 => {
            function.clauses[0].patterns.iter().map(name).collect()
        }
        _ => None,
    }
}

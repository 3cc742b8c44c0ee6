//! Prints the syntax tree as Erlang source, after OTP's `erl_pp`. The text parses back to the same tree.
//!
//! ```
//! let form = erl_parse::parse_form(&erl_scan::string("f(X)when X>0->(X+1)*2.")?)?;
//! assert_eq!(erl_pp::form(&form), "f(X) when X > 0 ->\n    (X + 1) * 2.\n");
//! # Ok::<(), Box<diagnostic::Problem>>(())
//! ```

mod expr;
mod form;
mod page;
mod types;

pub use erl_parse;
pub use erl_parse::ast::Type;
pub use erl_parse::ast::{self, Expr, Form};
use page::Page;
pub use term::{self, Atom, FunctionName, Mfa, Release, Term};

/// An attribute or a function, with its full stop and a newline. An error or a warning becomes a comment.
pub fn form(form: &Form) -> String {
    Page::print(|page| page.form(form))
}

/// A module: its forms, with an empty line around each function.
pub fn forms(forms: &[Form]) -> String {
    let mut text = String::new();
    let mut previous = None;
    for current in forms.iter().filter(|form| !matches!(form, Form::Eof(_))) {
        let is_function = matches!(current, Form::Function(_));
        let introduces = matches!(previous, Some(&Form::Attribute(_, erl_parse::ast::Attribute::Spec(_))));
        if matches!(previous, Some(&Form::Function(_))) || (is_function && previous.is_some() && !introduces) {
            text.push('\n');
        }
        text += &form(current);
        previous = Some(current);
    }
    text
}

/// An expression or a pattern.
pub fn expr(expr: &Expr) -> String {
    Page::print(|page| page.expr(expr))
}

/// Expressions with commas between them.
pub fn exprs(exprs: &[Expr]) -> String {
    Page::print(|page| page.fill("", exprs, "", Page::expr))
}

/// A guard with its `when`, or nothing if there are no alternatives.
pub fn guard(alternatives: &[Vec<Expr>]) -> String {
    if alternatives.is_empty() { String::new() } else { Page::print(|page| page.text("when ").guards(alternatives)) }
}

/// A type.
pub fn ty(ty: &Type) -> String {
    Page::print(|page| page.ty(ty))
}

//! A lint: warns of `list_to_atom/1` on anything but a literal, since atoms are never freed.

use std::error::Error;

use compile::ast::{Attribute, ExprKind};
use compile::diagnostic::{Format, render};
use compile::{Form, Problem, epp};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: lint FILE")?;
    let (mut file, mut problems) = (path.as_str().into(), Vec::new());
    for form in epp::parse_file(path.as_ref(), &epp::Options::default(), &epp::Disk::default())?.forms {
        match form {
            Form::Attribute(_, Attribute::File(name, _)) => file = name,
            Form::Function(function) => function.walk(|expr| {
                if let ExprKind::Call(callee, arguments) = &expr.kind
                    && callee.as_atom() == Some("list_to_atom".into())
                    && !matches!(arguments.first().map(|text| &text.kind), Some(ExprKind::String(_)))
                {
                    let warning = Problem::warning("new_atom", "this may fill the atom table");
                    problems.push(warning.at(expr.at).in_file(file.clone()).with_hint("use list_to_existing_atom/1"));
                }
            }),
            _ => {}
        }
    }
    print!("{}", render(&problems, Format::Rich { colour: false }, &mut compile::saved_sources()));
    Ok(())
}

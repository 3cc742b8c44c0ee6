//! What the `-compile` attributes of a module ask for.

use diagnostic::Location;
use term::{Term, atom};

use crate::ast::{Attribute, Form};

/// One option in a `-compile` attribute.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Directive<'a> {
    /// Where the attribute stands.
    pub at: Location,
    /// The option, which is never a list.
    pub option: &'a Term,
    /// Whether it stands in a list within the attribute's list. erlc does not look there for the options that it
    /// reads before linting: `parse_transform` and `error_location`.
    pub is_nested: bool,
}

impl<'a> Directive<'a> {
    /// The options in the value of one attribute: an option, or a list of any depth.
    pub fn all_in(at: Location, value: &'a Term) -> impl Iterator<Item = Self> {
        let mut pending = vec![(value, 0)];
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    (Term::Nil, _) => {}
                    (Term::Cons(cell), depth) => pending.extend([(&cell.tail, depth), (&cell.head, depth + 1)]),
                    (option, depth) => return Some(Directive { at, option, is_nested: depth > 1 }),
                }
            }
        })
    }

    /// The module that it asks to run as a parse transform.
    pub fn transform(self) -> Option<&'a Term> {
        match self.option.as_tuple()? {
            [Term::Atom(name), module] if *name == atom!("parse_transform") && !self.is_nested => Some(module),
            _ => None,
        }
    }
}

/// The options of all `-compile` attributes among the forms, in order.
///
/// ```
/// let form = erl_parse::parse_form(&erl_scan::string("-compile([[export_all], {inline, [f/0]}]).")?)?;
/// let options: Vec<_> = erl_parse::directives(&[form]).map(|directive| directive.option.to_string()).collect();
/// assert_eq!(options, ["export_all", "{inline,[{f,0}]}"]);
/// # Ok::<(), Box<diagnostic::Problem>>(())
/// ```
pub fn directives(forms: &[Form]) -> impl Iterator<Item = Directive<'_>> {
    let attributes = forms.iter().filter_map(|form| match form {
        Form::Attribute(at, Attribute::Other(name, value)) if *name == atom!("compile") => Some((*at, value)),
        _ => None,
    });
    attributes.flat_map(|(at, value)| Directive::all_in(at, value))
}

//! The `-doc` and `-moduledoc` attributes, as far as the linter cares.

use term::{Atom, Term, atom};

use crate::context::Context;
use crate::report::Place;

problems! {
    /// A mistake in documentation.
    enum DocProblem {
        SecondDoc(name: Atom, line: u32) = "duplicate_doc_attribute"
            as Term::tuple([name.into(), descriptor!("duplicate_doc_attribute"), line.into()]),
            "redefining documentation attribute ({name}) previously set at line {line}";
    }
}

/// The documentation texts in force, and whether each says "hidden".
#[derive(Default)]
pub(crate) struct Docs<'a> {
    module: Option<(Place<'a>, bool)>,
    next: Option<(Place<'a>, bool)>,
}

impl<'a> Docs<'a> {
    /// Gives the pending `-doc` to a definition, and tells whether that is hidden.
    pub fn attach(&mut self) -> bool {
        [self.next.take(), self.module].iter().flatten().any(|&(_, hidden)| hidden)
    }

    pub fn doc(&mut self, cx: &mut Context<'a>, name: Atom, value: &Term, place: Place<'a>) {
        let hidden = matches!(value.as_atom().map(Atom::as_str), Some("false" | "hidden"));
        if hidden || matches!(value, Term::Nil | Term::Cons(_) | Term::Bits(_)) {
            self.set_doc(cx, name, hidden, place);
        }
    }

    pub fn set_doc(&mut self, cx: &mut Context<'a>, name: Atom, hidden: bool, place: Place<'a>) {
        let slot = if name == atom!("doc") { &mut self.next } else { &mut self.module };
        match *slot {
            Some((first, _)) => {
                cx.report.error(place, DocProblem::SecondDoc(name, first.at.line())).label_in(first, "set here");
            }
            None => *slot = Some((place, hidden)),
        }
    }
}

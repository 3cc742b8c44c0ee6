//! `qlc`'s transform for a module that includes its header and has no query.
//!
//! OTP's compiles such a module three times over, only to find nothing to say about queries.

use diagnostic::Location;
use erl_parse::ast::{Expr, ExprKind, Form};
use erl_parse::visit::{Visitor, walk_expr};
use term::atom;

use crate::Transformed;

/// Whether a call may be one of `qlc:q`, imported or not.
pub(super) fn may_have_query(forms: &[Form]) -> bool {
    struct Finder(bool);

    impl Visitor<'_> for Finder {
        fn expr(&mut self, expr: &Expr) {
            if let ExprKind::Call(callee, _) = &expr.kind {
                self.0 |= match &callee.kind {
                    ExprKind::Remote(module, name) => {
                        (module.as_atom(), name.as_atom()) == (Some(atom!("qlc")), Some(atom!("q")))
                    }
                    _ => callee.as_atom() == Some(atom!("q")),
                };
            }
            walk_expr(self, expr);
        }
    }

    let mut finder = Finder(false);
    forms.iter().for_each(|form| finder.form(form));
    finder.0
}

/// All that the transform does then: of each annotation, only the position is left.
pub(super) fn without_query(mut forms: Vec<Form>) -> Transformed {
    let plain = |at: Location| if at.is_plain() { at } else { Location::from_term(&at.position_term()) };
    forms.iter_mut().filter(|form| !matches!(form, Form::Problem(_))).for_each(|form| form.map_locations(plain));
    Transformed::forms(forms)
}

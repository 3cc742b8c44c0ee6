//! The checks that need nothing but the piece of syntax itself.

use diagnostic::Location;
use erl_parse::ast::{BinaryOp, Expr, ExprKind, MapField, MapOp};
use term::{Atom, atom, recurse};

use crate::context::Context;
use crate::options::Warn;

problems! {
    /// Syntax that is illegal, or likely a mistake, wherever it stands.
    enum SyntaxProblem {
        MapConstruction = "illegal_map_construction", "only association operators '=>' are allowed in map construction";
        UpdatedLiteral = "update_literal", "expression updates a literal" => "a comma may be missing before this";
        StrictBoolean(old: &'static str, new: &'static str) = "obsolete_bool_op"
            as descriptor!("obsolete_bool_op", format!("'{old}'"), format!("'{new}'")),
            "'{old}' is deprecated; use the short circuiting '{new}' instead.\n\
             The '{old}' operator, which always evaluates both sides, could be\n\
             removed in a future version of Erlang/OTP.\n\
             Note that the 'and' and 'or' operators have unexpected precedence, so\n\
             that e.g. `X > 3 or is_tuple(X)` parses as `X > (3 or is_tuple(X))`.\n\
             Compile directive 'nowarn_obsolete_bool_op' can be used to suppress\n\
             warnings in selected modules.";
        FutureKeyword(feature: Atom, word: Atom) = "future_feature",
            "atom '{}' is reserved in the experimental feature '{feature}'", word => "put it in single quotes";
        FloatZero = "match_float_zero",
            "matching on the float 0.0 will no longer also match -0.0 in OTP 27.\n\
             If you specifically intend to match 0.0 alone, write +0.0 instead.";
    }
}

/// The preprocessor keeps the text of a reserved word that is in quotes.
fn is_quoted(at: Location) -> bool {
    at.to_term().elements().filter_map(|property| property.as_tuple()).any(|property| {
        matches!(property, [key, text] if *key == atom!("text").into() && text.elements().next() == Some(&'\''.into()))
    })
}

#[inline]
pub(crate) fn check_keyword(cx: &mut Context<'_>, word: Atom, at: Location) {
    if cx.warns(Warn::Keywords) && matches!(word.as_str(), "maybe" | "else") && !is_quoted(at) {
        let feature = atom!("maybe_expr");
        // While the feature is on, such an atom can only have been written in quotes.
        if !cx.settings.lists(atom!("features"), &feature.into()) {
            cx.warning(at, SyntaxProblem::FutureKeyword(feature, word));
        }
    }
}

#[inline]
pub(crate) fn check_operator(cx: &mut Context<'_>, op: BinaryOp, left: &Expr, right: &Expr, at: Location) {
    let replacement = match op {
        BinaryOp::ExactEqual | BinaryOp::ExactNotEqual => {
            check_float_zero(cx, left);
            return check_float_zero(cx, right);
        }
        BinaryOp::And => BinaryOp::AndAlso,
        BinaryOp::Or => BinaryOp::OrElse,
        _ => return,
    };
    cx.warn_if(Warn::ObsoleteBoolOp, at, SyntaxProblem::StrictBoolean(op.as_str(), replacement.as_str()));
}

pub(crate) fn check_map_construction(cx: &mut Context<'_>, fields: &[MapField]) {
    for field in fields.iter().filter(|field| field.op == MapOp::Exact) {
        cx.error(field.at, SyntaxProblem::MapConstruction);
    }
}

/// Warns when a map or record is updated right where it is built.
pub(crate) fn check_literal_update(cx: &mut Context<'_>, mut base: &Expr, at: Location) {
    loop {
        let inner = match &base.kind {
            ExprKind::Map(inner, _) => inner.as_deref(),
            ExprKind::Record(record) => record.base.as_ref(),
            _ => return,
        };
        let Some(inner) = inner else { break };
        base = inner;
    }
    cx.warn_if(Warn::UpdateLiteral, at, SyntaxProblem::UpdatedLiteral);
}

/// Warns of `0.0` in a pattern or in an operand of an exact comparison.
pub(crate) fn check_float_zero(cx: &mut Context<'_>, expr: &Expr) {
    match &expr.kind {
        ExprKind::Float(0.0) => _ = cx.warn_if(Warn::MatchFloatZero, expr.at, SyntaxProblem::FloatZero),
        ExprKind::Cons(..) => recurse(|| expr.heads_and_tail().for_each(|part| check_float_zero(cx, part))),
        ExprKind::Tuple(elements) => recurse(|| elements.iter().for_each(|element| check_float_zero(cx, element))),
        _ => {}
    }
}

//! The first and last location in a node, by OTP's rules.

use diagnostic::Location;

use super::sink::{Describe, Sink};
use crate::ast::{Expr, ExprKind, Type};

/// Follows locations in the format's order for as long as they do not move forward.
struct First {
    best: Location,
    /// How many more equal locations to look past. A macro's body has just one, and may be nested to any depth.
    patience: u32,
}

impl First {
    fn of(node: &impl Describe, at: Location) -> Location {
        let mut first = First { best: at, patience: 1000 };
        node.describe(&mut first);
        first.best.spanning(at, at)
    }
}

fn order(location: Location) -> (u32, u32) {
    (location.line(), location.column().unwrap_or(1))
}

impl Sink for First {
    #[inline]
    fn location(&mut self, location: Location) {
        if self.is_done() || order(location) > order(self.best) {
            self.patience = 0;
        } else {
            self.patience -= u32::from(order(location) == order(self.best));
            self.best = location;
        }
    }

    #[inline]
    fn is_done(&self) -> bool {
        self.patience == 0
    }
}

struct Last(Location);

impl Sink for Last {
    fn location(&mut self, location: Location) {
        if order(location) > order(self.0) {
            self.0 = location;
        }
    }
}

impl Expr {
    /// Where the expression begins, which for `A + B` is not where it is located. Like `erl_parse:first_anno/1`.
    /// The span is that of the whole expression.
    #[inline]
    pub fn first_location(&self) -> Location {
        if self.kind.is_leaf() { self.at } else { self.first_of_compound() }
    }

    fn first_of_compound(&self) -> Location {
        let first_part = match &self.kind {
            ExprKind::Cons(first, _) | ExprKind::Call(first, _) => Some(first.at),
            ExprKind::Tuple(elements) => elements.first().map(|first| first.at),
            ExprKind::Binary(segments) => segments.first().map(|first| first.at),
            _ => None,
        };
        if first_part.is_some_and(|part| order(part) > order(self.at)) { self.at } else { First::of(self, self.at) }
    }

    /// The location of the expression's last part.
    pub fn last_location(&self) -> Location {
        let mut last = Last(self.at);
        self.describe(&mut last);
        last.0
    }
}

impl Type {
    /// Where the type begins.
    pub fn first_location(&self) -> Location {
        First::of(self, self.at)
    }
}

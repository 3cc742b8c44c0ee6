//! The typed syntax tree. It holds exactly what OTP's abstract format holds, so the two convert without loss.
//!
//! Patterns and guards are [`Expr`]s, as in OTP: the linter decides which expressions are legal there.

/// Defines a located node whose `Clone`, `Drop`, `Debug` and `==` grow the stack as deep nesting needs.
macro_rules! node {
    ($(#[$doc:meta])* $node:ident($kind:ident), leaf: $leaf:expr) => {
        $(#[$doc])*
        pub struct $node {
            /// The node's annotation.
            pub at: diagnostic::Location,
            /// What it is.
            pub kind: $kind,
        }

        impl $node {
            /// A node at a place.
            #[inline]
            pub fn new(at: diagnostic::Location, kind: $kind) -> Self {
                Self { at, kind }
            }

            /// Takes the node apart.
            #[inline]
            pub fn into_kind(mut self) -> $kind {
                std::mem::replace(&mut self.kind, $leaf)
            }
        }

        impl Drop for $node {
            #[inline]
            fn drop(&mut self) {
                if !self.kind.is_leaf() && !term::has_room() {
                    term::recurse(|| drop(std::mem::replace(&mut self.kind, $leaf)));
                }
            }
        }

        impl Clone for $node {
            fn clone(&self) -> Self {
                term::recurse(|| Self { at: self.at, kind: self.kind.clone() })
            }
        }

        impl PartialEq for $node {
            fn eq(&self, other: &Self) -> bool {
                self.at == other.at && term::recurse(|| self.kind == other.kind)
            }
        }

        impl std::fmt::Debug for $node {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                term::recurse(|| self.kind.fmt(f))?;
                write!(f, "@{}", self.at)
            }
        }
    };
}

mod expr;
mod form;
mod operator;
mod types;

pub use expr::*;
pub use form::*;
pub use operator::*;
pub use types::*;

/// An atom or variable name with its own annotation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Name {
    /// Where it stands.
    pub at: diagnostic::Location,
    /// The name.
    pub atom: term::Atom,
}

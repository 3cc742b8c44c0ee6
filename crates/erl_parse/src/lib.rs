//! The Erlang parser, after OTP's `erl_parse`: tokens to a typed syntax tree, and that tree to and from terms.
//!
//! ```
//! use erl_parse::ast::Form;
//!
//! let form = erl_parse::parse_form(&erl_scan::string("one() -> 1.")?)?;
//! let term = form.to_term();
//! assert_eq!(term.to_string(), "{function,{1,1},one,0,[{clause,{1,1},[],[],[{integer,{1,10},1}]}]}");
//! assert_eq!(Form::from_term(&term), Ok(form));
//! # Ok::<(), Box<diagnostic::Problem>>(())
//! ```

pub mod abstract_format;
pub mod ast;
#[doc(hidden)]
pub mod constant;
#[doc(hidden)]
pub mod counter;
mod directives;
pub mod guard;
pub mod internal;
mod literal;
mod parser;
#[doc(hidden)]
pub mod segment;
mod visitors;
mod walks;

pub use ast::{Expr, Form};
pub use constant::NotATerm;
pub use diagnostic::{self, Location, Problem, Severity};
pub use directives::{Directive, directives};
pub use erl_scan::{self, Tokens};
pub use literal::{abstract_term, normalise};
pub use parser::{parse_exprs, parse_form, parse_term, parse_term_expr};
#[doc(inline)]
pub use term::{self, Atom, FunctionName, Mfa, Release, Term};
pub use visitors::{visit, visit_mut};

//! One LR engine, and on top of it OTP's `yecc` and a workbench for BNF and EBNF; and OTP's `leex`.
//!
//! ```
//! use parsetools::{Automaton, Grammar, Method};
//!
//! let grammar = Grammar::bnf(r#"sum ::= sum "+" NUMBER | NUMBER"#)?;
//! let automaton = Automaton::new(&grammar, Method::Lalr)?;
//! assert_eq!((automaton.state_count(), automaton.conflicts().count()), (5, 0));
//!
//! let tree = automaton.parse("3 + 4")?;
//! let children: Vec<_> = tree.root().children().map(|child| child.symbol()).collect();
//! assert_eq!(children, ["sum", "\"+\"", "NUMBER"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`yecc()`] and [`leex()`] turn text into the text of an Erlang module:
//!
//! ```
//! let text = "Nonterminals list. Terminals atom. Rootsymbol list. list -> atom : ['$1'].";
//! let generated = parsetools::yecc(text, "src/lists_parser.yrl", &parsetools::Options::default());
//! assert_eq!(generated.problems, []);
//! assert!(generated.text.unwrap().contains("-module(lists_parser)."));
//! ```

mod bnf;
mod error;
mod generated;
mod grammar;
mod leex;
mod limits;
mod lr;
mod offsets;
mod spelling;
mod tree;
mod words;
mod yecc;

pub use diagnostic::{self, Location, Problem, Severity};
pub use error::GrammarError;
pub use generated::{Generated, Options};
pub use grammar::Grammar;
pub use leex::leex;
pub use lr::{Automaton, Conflict, ConflictKind, Method, SyntaxError};
pub use term::{self, Atom, Release, Term};
pub use tree::{Node, Tree};
pub use yecc::yecc;

//! Erlang's syntax tree.

pub mod ast;

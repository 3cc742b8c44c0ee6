//! The walk over code: the clauses of a function, or the default values of a record.
//!
//! It follows the grammar, with a file for each kind of syntax. What it learns goes to the parts that it borrows.

pub(crate) mod binaries;
mod calls;
mod expressions;
pub(crate) mod guards;
mod patterns;
mod records;
mod syntax;
mod walk;

pub(crate) use walk::Code;

//! Places in source text, and the errors and warnings that ecc reports at them.

mod location;
mod problem;

pub use location::Location;
pub use problem::{Label, Problem, Reason, Severity};

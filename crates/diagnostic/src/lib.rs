//! Places in source text, and the errors and warnings that ecc reports at them.

mod erlc;
mod location;
mod problem;
mod sources;

pub use location::Location;
pub use problem::{Label, Problem, Reason, Severity};
pub use sources::Sources;

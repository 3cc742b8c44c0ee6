//! BEAM files and the code in them.

pub mod code;

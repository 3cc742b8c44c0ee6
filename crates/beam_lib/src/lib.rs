//! BEAM files and the code in them.

mod assemble;
pub mod code;
mod compact;
mod container;
pub mod listing;
mod types;

pub use assemble::{AssembleError, AssembleOptions, assemble};
pub use container::{ChunkId, build_module};

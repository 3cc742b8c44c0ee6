//! BEAM files and the code in them: the counterpart of OTP's `beam_lib`, `beam_asm` and `beam_disasm`.
//!
//! [`Beam`] reads a file, [`assemble`] writes one from symbolic [`code`], [`validate`] checks that code, and
//! [`listing`] converts it to and from the text of `erlc -S`.
//!
//! ```
//! use beam_lib::code::{Function, Label, Module, Opcode, Operand, Register};
//! use beam_lib::{AssembleOptions, Beam, assemble};
//! use term::{FunctionName, atom};
//!
//! let (module, name) = (atom!("m"), FunctionName::new(atom!("answer"), 0));
//! let mut answer = Function::new(name);
//! answer.push(Opcode::Label, [Operand::Label(Label(1))]);
//! answer.push(Opcode::FuncInfo, [Operand::Atom(module), Operand::Atom(name.name), Operand::Unsigned(0)]);
//! answer.push(Opcode::Label, [Operand::Label(Label(2))]);
//! answer.push(Opcode::Move, [Operand::Integer(42), Operand::Register(Register::X(0))]);
//! answer.push(Opcode::Return, []);
//! (answer.entry, answer.label_count) = (Label(2), 2);
//! let code = Module { name: module, exports: vec![name], functions: vec![answer], records: vec![] };
//!
//! let beam = Beam::from_bytes(assemble(&code, &AssembleOptions::default())?)?;
//! assert_eq!(beam.exports()?, [name]);
//! assert_eq!(beam.disassemble()?.module, code);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assemble;
pub mod code;
mod compact;
mod container;
mod crypto;
pub mod limits;
pub mod listing;
mod read;
mod types;
mod validate;

pub use assemble::{AssembleError, AssembleOptions, assemble};
pub use container::{ChunkId, build_module};
pub use crypto::Key;
pub use read::{Beam, Chunk, ChunkName, Difference, Error};
pub use term::{self, Atom, FunctionName, Mfa, Release, Term};
pub use validate::{Violation, validate};

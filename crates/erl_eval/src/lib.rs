//! An interpreter for sequential Erlang, after OTP's `erl_eval`. It needs no Erlang installed.
//!
//! An [`Interpreter`] holds modules and host functions, and runs calls and expressions. Code in it reaches nothing
//! that the host has not given it. A [`Session`] keeps variables and definitions from one input to the next.
//!
//! ```
//! use erl_eval::{Error, Interpreter, Limit, Limits};
//!
//! let mut interpreter = Interpreter::new();
//! interpreter.register("stock", "price", |(item,): (String,)| if item == "tea" { Ok(3) } else { Err("unknown") });
//! interpreter.set_limits(Limits::default().with_steps(100_000).with_memory(1 << 20));
//!
//! interpreter.load_source("cart.erl", "-module(cart). -export([total/1]).
//!     total(Items) -> lists:sum([stock:price(Item) * Count || {Item, Count} <- Items]).")?;
//! let total: u32 = interpreter.call("cart", "total", ([("tea", 2), ("tea", 5)].to_vec(),))?;
//! assert_eq!(total, 21);
//!
//! let runaway = interpreter.eval("(fun Loop() -> Loop() end)().");
//! assert!(matches!(runaway, Err(Error::Limit(Limit::Steps))));
//! # Ok::<(), Error>(())
//! ```

mod code;
mod error;
mod host;
mod interpreter;
mod limits;
mod load;
mod machine;
mod meter;
mod native;
mod process;
mod session;
mod stop;
mod translate;
mod world;

pub use diagnostic::{self, Location, Problem, Severity};
pub use erl_parse;
pub use erl_parse::ast::{self, Expr, Form};
pub use error::{Error, Exception, Limit};
pub use host::Arguments;
pub use interpreter::Interpreter;
pub use limits::Limits;
pub use session::{Reply, Session};
pub use term::{self, Atom, FunctionName, Mfa, Release, Term};
pub use {consult, erl_scan};

//! Panics that name the function being compiled.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use term::FunctionName;

/// A panic, and the function that was being compiled.
pub struct Fault {
    pub function: FunctionName,
    pub cause: Box<dyn Any + Send>,
}

/// Does some work on a function, so that a panic in it unwinds as a [`Fault`] that names the function.
pub fn in_function<R>(function: FunctionName, work: impl FnOnce() -> R) -> R {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|cause| {
        panic::resume_unwind(if cause.is::<Fault>() { cause } else { Box::new(Fault { function, cause }) })
    })
}

//! `ecc plugin`: answers one request of rebar3 or mix, as `build::plugin` describes.

use std::io;

use crate::status::{Status, status};
use crate::{console, erlc};

pub fn run() -> Status {
    console::report_panics_as_errors();
    console::output(build::plugin::serve(io::stdin(), erlc::environment_options()));
    status(true)
}

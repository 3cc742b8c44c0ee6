//! End-to-end tests: the `ecc` command and the library against the `erl` and `erlc` on `PATH`. One module per topic.

mod beam_files;
mod command_line;
mod diagnostics;
mod documentation;
mod front_end;
mod hot_loading;
mod options;
mod otp_tools;
mod parsetools;
mod support;
mod transforms;

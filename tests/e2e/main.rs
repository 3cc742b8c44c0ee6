//! End-to-end tests: the `ecc` command and the library against the `erl` and `erlc` on `PATH`. One module per topic.

mod beam_files;
mod build;
mod build_tools;
mod built_modules;
mod command_line;
mod diagnostics;
mod documentation;
mod erlang_mk;
mod exec;
mod faults;
mod front_end;
mod generated_code;
mod hot_loading;
mod install;
mod interpreter;
mod limits;
mod lowering;
mod options;
mod otp_tools;
mod parsetools;
mod projects;
mod rebuilds;
mod releases;
mod support;
mod transforms;
mod verify;

//! `ecc exec`: runs a command so that every VM under it compiles with ecc.

use std::ffi::OsString;
use std::process::{Command, ExitCode};
use std::{env, io};

use exec::StandIn;
use otp::Installation;

use crate::console;
use crate::status::{Status, status};

const EXAMPLES: &str = "\
Examples:
  ecc exec mix test
  ecc exec --strict rebar3 ct
  eval \"$(ecc exec --env)\"";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Fail where a module would go to OTP's compiler
    #[arg(long)]
    strict: bool,
    /// Print the variables as shell commands, instead of running anything
    #[arg(long, conflicts_with = "command")]
    env: bool,
    /// Compile for the VM that has started this process
    #[arg(long, hide = true, exclusive = true)]
    serve: bool,
    /// The command and its arguments
    #[arg(trailing_var_arg = true, required_unless_present_any = ["env", "serve"])]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Status {
    if arguments.serve {
        console::report_panics_as_errors();
        exec::serve(io::stdin().lock(), io::stdout())?;
        return status(true);
    }
    // The stand-in is code for OTP 27, which an older VM might not even load.
    let variables = match Installation::find().filter(|otp| otp.release().is_none()).and_then(|otp| otp.why_unknown()) {
        Some(cause) if exec::announce_fall_back("every module", &cause) && !arguments.strict => Vec::new(),
        Some(_) => return status(false),
        None => stand_in()?.variables(arguments.strict),
    };
    let [program, rest @ ..] = &arguments.command[..] else {
        for (name, value) in variables {
            let quoted = shlex::bytes::try_quote(value.as_encoded_bytes())?;
            console::output([b"export ", name.as_bytes(), b"=", &quoted, b"\n"].concat());
        }
        return status(true);
    };
    let error = replace_process(Command::new(program).args(rest).envs(variables));
    console::error(&format!("{}: {}\n", program.display(), compile::describe_io_error(&error)));
    Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }))
}

fn stand_in() -> Result<StandIn, String> {
    let installed = env::current_exe().and_then(|program| StandIn::install(&program));
    installed
        .map_err(|error| format!("{error}\necc exec keeps a few files in a cache folder; XDG_CACHE_HOME names another"))
}

/// The command becomes this process, so signals, the terminal and the exit status are its own.
#[cfg(unix)]
fn replace_process(command: &mut Command) -> io::Error {
    std::os::unix::process::CommandExt::exec(command)
}

#[cfg(not(unix))]
fn replace_process(command: &mut Command) -> io::Error {
    command.status().map_or_else(|error| error, |status| std::process::exit(status.code().unwrap_or(1)))
}

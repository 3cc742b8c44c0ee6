//! `ecc lsp`: the language server, on standard input and output.

use std::io;

use build::Settings;

use crate::erlc;
use crate::status::{Status, status};
use crate::target::Target;

#[derive(clap::Args)]
pub struct Arguments {
    /// Run the parse transforms, config scripts and makefiles of the projects that are opened
    #[arg(long)]
    run_project_code: bool,
    /// Use these profiles of the project
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    profile: Vec<String>,
    #[command(flatten)]
    target: Target,
    /// Some editors add this to every server's command
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn run(arguments: Arguments) -> Status {
    let (installation, release) = arguments.target.resolve()?;
    let mut settings = Settings::new(installation);
    (settings.release, settings.runs_code) = (release, arguments.run_project_code);
    (settings.profiles, settings.options) = (arguments.profile, erlc::environment_options());
    settings.server = std::env::current_exe().ok();
    status(lsp::serve(io::stdin(), io::BufWriter::new(io::stdout()), settings)?)
}

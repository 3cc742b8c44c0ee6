//! `ecc build`: a whole project, and only what has changed.

use std::convert::Infallible;
use std::env;
use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use build::{Report, Settings, Tool};
use diagnostic::{Format, Problem};

use super::load::{Access, Updater};
use crate::status::{Status, status};
use crate::target::Target;
use crate::{console, erlc, project};

/// Returns to the start of the line, and erases it.
const CLEAR_LINE: &str = "\r\x1b[K";

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ecc build                     build the project in this folder
  ecc build --profile test      with its tests, as `rebar3 as test compile` does
  ecc build --watch --explain   build on every save, and say why each file is compiled")]
pub struct Arguments {
    /// The project's folder, with a rebar.config, a Makefile for erlang.mk, an Emakefile or a src folder
    folder: Option<PathBuf>,
    /// rebar3, erlang.mk, emake or plain; by default the folder's files decide
    #[arg(long)]
    tool: Option<Tool>,
    /// Use rebar3's profiles, after that of REBAR_PROFILE; or erlang.mk's test build
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    profile: Vec<String>,
    /// Build again whenever a file is saved
    #[arg(long)]
    watch: bool,
    /// Load the modules that get compiled into this running node
    #[arg(long, value_name = "NODE")]
    load: Option<String>,
    #[command(flatten)]
    access: Access,
    /// Say why each file is compiled
    #[arg(long)]
    explain: bool,
    /// Compile even what is up to date
    #[arg(long)]
    force: bool,
    /// erlc, rich or json; by default rich on a terminal, and erlc elsewhere
    #[arg(long, value_name = "FORMAT", value_parser = console::parse_error_format)]
    error_format: Option<Format>,
    #[command(flatten)]
    target: Target,
}

pub fn run(arguments: Arguments) -> Status {
    let started = Instant::now();
    let (installation, release) = arguments.target.resolve()?;
    let otp = otp::Otp::new(otp::CodePath::default()).with_installation(installation.clone());
    let mut updater = arguments.load.as_deref().map(|node| Updater::new(&arguments.access, &otp, node)).transpose()?;
    let release = arguments.target.release.or(updater.as_ref().map(Updater::release)).unwrap_or(release);
    if let Some(folder) = &arguments.folder {
        env::set_current_dir(folder)
            .map_err(|error| format!("{}: {}", folder.display(), compile::describe_io_error(&error)))?;
    }
    let mut settings = Settings::new(installation);
    settings.release = release;
    settings.server = std::env::current_exe().ok();
    settings.options = erlc::environment_options();
    settings.force = arguments.force;
    settings.profiles = arguments.profile.clone();
    settings.tool = arguments.tool;
    // Messages go to standard error whatever the target, as they do for the newest.
    settings.error_format = console::error_format(arguments.error_format, Default::default());
    let on_terminal = io::stderr().is_terminal() && settings.error_format != Format::Json;
    if on_terminal {
        settings.progress =
            Some(Arc::new(|done, total| console::error(&format!("{CLEAR_LINE}Compiling {done}/{total}"))));
    }
    console::report_panics_as_errors();
    let view =
        View { here: env::current_dir()?, format: settings.error_format, explain: arguments.explain, on_terminal };

    if arguments.watch {
        let mut is_first = true;
        let never = build::watch(Path::new("."), &settings, |result| {
            match result {
                Ok(report) => {
                    view.show(report, is_first);
                    view.say(&summary(report));
                    if let Some(Err(error)) = updater.as_mut().map(|updater| updater.follow(report)) {
                        console::error(&format!("{error}\n"));
                    }
                }
                Err(error) => console::error(&(project::describe(error, view.format) + "\n")),
            }
            is_first = false;
            ControlFlow::<Infallible>::Continue(())
        });
        match never? {}
    }
    let report = build::project(Path::new("."), &settings).map_err(|error| project::describe(&error, view.format))?;
    view.show(&report, true);
    if on_terminal {
        view.say(&format!("{} in {:.2} s", summary(&report), started.elapsed().as_secs_f64()));
    }
    updater.as_mut().map(|updater| updater.follow(&report)).transpose()?;
    status(report.succeeded())
}

struct View {
    here: PathBuf,
    format: Format,
    explain: bool,
    on_terminal: bool,
}

impl View {
    /// With `replay`, also shows the warnings of the project's modules that were up to date.
    fn show(&self, report: &Report, replay: bool) {
        if self.on_terminal {
            console::error(CLEAR_LINE);
        }
        project::show_notes(&report.notes, self.format);
        let mut text = String::new();
        for module in report.modules.iter().filter(|module| module.reason.is_some() || replay && !module.is_dependency)
        {
            let problems: Vec<_> =
                module.problems.iter().map(|problem| self.with_short_paths(problem, &module.source)).collect();
            text += &module.log;
            text += &diagnostic::render(&problems, self.format, &mut compile::saved_sources());
        }
        console::error(&text);
        if self.explain {
            let compiled =
                report.modules.iter().filter_map(|module| Some((&module.source, module.reason.as_ref()?.to_string())));
            let removed = report.removed.iter().map(|output| (output, "removed, as its source is gone".into()));
            let here = self.here.join("").to_string_lossy().into_owned();
            let lines =
                compiled.chain(removed).map(|(path, why)| format!("{}: {why}\n", path.display()).replace(&here, ""));
            console::output(lines.collect::<String>());
        }
    }

    /// A line for people, which would only be in the way of a program that reads JSON.
    fn say(&self, line: &str) {
        if self.format != Format::Json {
            console::error(&format!("{line}\n"));
        }
    }

    /// Names files from the current folder, and headers reached through a link in `_build` by where they really are.
    fn with_short_paths(&self, problem: &Problem, source: &Path) -> Problem {
        let mut problem = problem.clone();
        let labels = problem.labels.iter_mut().chain(problem.expansion.as_deref_mut());
        for file in labels.map(|label| &mut label.file).chain([&mut problem.file]).flatten() {
            let named = Path::new(&**file);
            let real = if named == source { None } else { named.canonicalize().ok() };
            let inside = |path| Path::strip_prefix(path, &self.here).ok();
            if let Some(short) = real.as_deref().and_then(inside).or(inside(named)) {
                *file = short.to_string_lossy().into();
            }
        }
        problem
    }
}

fn summary(report: &Report) -> String {
    let (compiled, failed) = (report.compiled().count(), report.modules.iter().filter(|module| module.failed).count());
    match (compiled, failed) {
        (0, 0) => "Up to date".into(),
        (1, 0) => "Compiled 1 module".into(),
        (_, 0) => format!("Compiled {compiled} modules"),
        _ => format!("Failed to compile {failed} of {} modules", compiled + failed),
    }
}

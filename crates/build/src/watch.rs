//! Builds again whenever something that the last build depended on changes.

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use notify::event::ModifyKind;
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use rustc_hash::FxHashSet;

use crate::disk;
use crate::error::Error;
use crate::project::describe;
use crate::report::Report;
use crate::settings::Settings;

/// A save is several events. The build starts when there has been none for this long.
const QUIET: Duration = Duration::from_millis(4);

/// Or when this long has passed since the first.
const PATIENCE: Duration = Duration::from_millis(200);

/// Builds the project in `folder`, and again after each change, until `rebuilt` breaks.
///
/// `rebuilt` gets the result of the first build, and of each later one that wrote or removed something or has other
/// errors. A fault in the project, such as a config file with bad syntax, does not end the watch.
pub fn watch<T>(
    folder: &Path,
    settings: &Settings,
    mut rebuilt: impl FnMut(&Result<Report, Error>) -> ControlFlow<T>,
) -> Result<T, Error> {
    let mut sentry = Sentry::new(folder)?;
    let (mut settings, mut last_errors) = (settings.clone(), None);
    loop {
        let mut folders = vec![folder.to_owned()];
        let result = describe(folder, &settings).and_then(|plan| {
            folders.extend(plan.folders.iter().chain(plan.groups.iter().flat_map(|group| &group.folders)).cloned());
            plan.build(&settings)
        });
        settings.force = false;
        let inputs = match &result {
            Ok(report) => report.inputs.clone(),
            Err(Error::Syntax(error)) => error.problem().file.iter().map(|file| PathBuf::from(&**file)).collect(),
            Err(Error::Invalid { path, .. } | Error::Io { path, .. }) => vec![path.clone()],
        };
        let errors = Some(errors(&result));
        let has_written =
            result.as_ref().is_ok_and(|report| report.compiled().next().is_some() || !report.removed.is_empty());
        if (has_written || errors != last_errors)
            && let ControlFlow::Break(value) = rebuilt(&result)
        {
            return Ok(value);
        }
        last_errors = errors;
        // What changed in a folder before it was watched is found by building once more.
        if !sentry.cover(folders, inputs)? {
            sentry.wait()?;
        }
    }
}

fn errors(result: &Result<Report, Error>) -> Vec<String> {
    match result {
        Ok(report) => {
            let failed = report.modules.iter().filter(|module| module.failed);
            failed.flat_map(|module| &module.problems).map(ToString::to_string).collect()
        }
        Err(error) => vec![error.to_string()],
    }
}

struct Sentry {
    watcher: RecommendedWatcher,
    events: Receiver<notify::Result<Event>>,
    root: PathBuf,
    /// By their real paths, as events name them.
    folders: FxHashSet<PathBuf>,
    /// The names of the inputs, without their folders.
    names: FxHashSet<PathBuf>,
}

impl Sentry {
    fn new(folder: &Path) -> Result<Self, Error> {
        let (sender, events) = mpsc::channel();
        let root = disk::absolute(folder)?;
        let watcher = notify::recommended_watcher(sender).map_err(|error| cannot_watch(&root, error))?;
        Ok(Sentry { watcher, events, root, folders: FxHashSet::default(), names: FxHashSet::default() })
    }

    /// Watches the folders, and those of the inputs; where one is missing, the nearest above it. Tells whether any is new.
    fn cover(&mut self, folders: Vec<PathBuf>, mut inputs: Vec<PathBuf>) -> Result<bool, Error> {
        let linked = inputs.iter().filter(|input| input.is_symlink()).filter_map(|link| link.canonicalize().ok());
        inputs.extend(linked.collect::<Vec<_>>());
        let parents = inputs.iter().filter_map(|input| input.parent().map(PathBuf::from));
        let mut is_wider = false;
        for folder in folders.into_iter().chain(parents).collect::<FxHashSet<_>>() {
            let real = folder.ancestors().find_map(|folder| disk::or_here(folder).canonicalize().ok());
            let Some(real) = real.filter(|real| !self.folders.contains(real)) else { continue };
            match self.watcher.watch(&real, RecursiveMode::NonRecursive) {
                Ok(()) => is_wider |= self.folders.insert(real),
                Err(_) if !real.exists() => is_wider = true,
                Err(error) => return Err(cannot_watch(&real, error)),
            }
        }
        self.names.extend(inputs.iter().filter_map(|input| input.file_name()).map(PathBuf::from));
        Ok(is_wider)
    }

    fn wait(&mut self) -> Result<(), Error> {
        loop {
            let event = self.events.recv().map_err(|error| Error::at(&self.root)(io::Error::other(error)))?;
            if self.matters(event) {
                break;
            }
        }
        let first = Instant::now();
        while first.elapsed() < PATIENCE
            && let Ok(event) = self.events.recv_timeout(QUIET)
        {
            self.matters(event);
        }
        Ok(())
    }

    fn matters(&mut self, event: notify::Result<Event>) -> bool {
        let Ok(Event { kind, paths, .. }) = event else { return true };
        if matches!(kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))) {
            // A folder that comes back must be watched anew.
            for gone in paths.iter().filter(|path| self.folders.contains(*path)).collect::<Vec<_>>() {
                self.folders.retain(|folder| !folder.starts_with(gone));
            }
        }
        let is_relevant = |path: &PathBuf| match path.extension().and_then(|extension| extension.to_str()) {
            // The build's own writing. A BEAM file that is removed by hand is made again with the next change.
            Some("beam" | "app") => false,
            _ if path.file_name().is_some_and(|name| self.names.contains(Path::new(name))) => true,
            _ if disk::is_hidden(path) => false,
            None | Some("erl" | "yrl" | "xrl" | "src" | "config" | "script" | "lock" | "mk") => true,
            Some(_) => path.is_dir(),
        };
        !kind.is_access() && (paths.is_empty() || paths.iter().any(is_relevant))
    }
}

fn cannot_watch(folder: &Path, error: notify::Error) -> Error {
    Error::invalid(folder, format!("cannot be watched: {error}"))
}

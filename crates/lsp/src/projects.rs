//! The options and the surroundings that each file is compiled with.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use build::{Settings, Survey, Workspace};
use compile::{CompileOption, Environment, Files as _, Transformed};
use erl_parse::ast::Form;
use otp::{CodePath, Otp};
use rustc_hash::FxHashMap;
use term::{Atom, Term, atom};

use crate::catalogue::user_of;
use crate::files::{File, Files, real};
use crate::outline::Include;

pub(crate) type Memo<K, V> = RefCell<FxHashMap<K, V>>;

pub(crate) struct Project {
    /// `None` for the files whose options are guessed from the usual layout.
    survey: Option<Survey>,
    pub otp: Otp,
    /// For each parse transform, where it has been built and runs.
    transforms: Mutex<FxHashMap<Atom, Option<(Otp, Workspace)>>>,
}

/// How one file is compiled.
pub(crate) struct Context {
    pub options: Vec<CompileOption>,
    pub project: Arc<Project>,
}

/// Remembers what it has found out, until it is made anew.
pub(crate) struct Projects {
    pub settings: Settings,
    /// What the user should be told.
    pub notes: RefCell<Vec<String>>,
    guessed: Arc<Project>,
    /// By the folder, and whether it is with its tests.
    by_root: Memo<(PathBuf, bool), Option<Arc<Project>>>,
    contexts: Memo<PathBuf, Arc<Context>>,
    /// By the including file and the name.
    headers: Memo<(PathBuf, String), Option<PathBuf>>,
}

impl Projects {
    pub fn new(settings: Settings) -> Self {
        let otp = Otp::new(CodePath::from_environment()).with_installation(settings.installation.clone());
        let guessed = Project::new(None, otp.with_server(settings.server.clone()));
        let (notes, by_root, contexts, headers) = Default::default();
        Projects { settings, notes, guessed, by_root, contexts, headers }
    }

    /// Has the parse transforms built again when they are next needed.
    pub fn forget_transforms(&self) {
        for project in self.by_root.borrow().values().flatten() {
            project.transforms.lock().unwrap_or_else(PoisonError::into_inner).clear();
        }
    }

    pub fn context(&self, path: &Path, files: &Files) -> Arc<Context> {
        let mut contexts = self.contexts.borrow_mut();
        let find = || Arc::new(self.in_project(path, files).unwrap_or_else(|| self.guess(path)));
        contexts.entry(path.into()).or_insert_with(find).clone()
    }

    fn in_project(&self, path: &Path, files: &Files) -> Option<Context> {
        let member = match user_of(path) {
            _ if files.is_own(path) => path.into(),
            Some(user) if !files.is_installed(path) => user.join("src/module.erl"),
            _ => return None,
        };
        let roots = Survey::roots(&member, &self.settings);
        roots.iter().flat_map(|root| [(root, false), (root, true)]).find_map(|(root, for_tests)| {
            let project = self.project(root, for_tests)?;
            Some(Context { options: project.survey.as_ref()?.options(path)?, project })
        })
    }

    fn project(&self, root: &Path, for_tests: bool) -> Option<Arc<Project>> {
        let read = || {
            let mut settings = self.settings.clone();
            settings.profiles.extend(for_tests.then(|| "test".into()));
            // Not every kind of project has tests, and its other faults have been told.
            let tell = |error: &build::Error| self.notes.borrow_mut().extend((!for_tests).then(|| error.to_string()));
            let mut survey = Survey::new(root, &settings).inspect_err(tell);
            if survey.is_err() && std::mem::take(&mut settings.runs_code) {
                survey = Survey::new(root, &settings);
            }
            let survey = survey.ok()?;
            self.notes.borrow_mut().extend(survey.notes().iter().filter(|note| bears_on_checks(note)).cloned());
            let otp = survey.environment();
            Some(Project::new(Some(survey), otp))
        };
        self.by_root.borrow_mut().entry((root.into(), for_tests)).or_insert_with(read).clone()
    }

    /// By the layout that nearly all applications have.
    fn guess(&self, path: &Path) -> Context {
        let sources =
            path.ancestors().find(|folder| ["src", "test", "include"].iter().any(|name| folder.ends_with(name)));
        let home = sources.unwrap_or(path).parent().unwrap_or(path);
        let mut options = Vec::from([home.join("include"), home.join("src"), home.into()].map(CompileOption::Include));
        options.extend(
            sources.filter(|folder| folder.ends_with("test")).map(|_| CompileOption::Define(atom!("TEST"), None)),
        );
        Context { options, project: self.guessed.clone() }
    }

    /// The header that the compiler would take; failing that, the nearest of this name.
    pub fn header(&self, file: &File, include: &Include, files: &Files) -> Option<Arc<File>> {
        let find = || {
            let (context, name) = (self.context(&file.path, files), Path::new(&include.name));
            let listed = context.options.iter().filter_map(|option| match option {
                CompileOption::Include(folder) => Some(folder.as_path()),
                _ => None,
            });
            let in_application = || {
                let (application, rest) = include.name.split_once('/').filter(|_| include.is_library)?;
                Some(context.project.application(application, files)?.join(rest))
            };
            let places = file.path.parent().into_iter().chain(listed).map(|folder| folder.join(name));
            let exists = |path: &PathBuf| files.get(path).is_some();
            let found = places.chain(in_application()).map(|path| real(&path)).find(exists);
            found.or_else(|| files.find(name, &file.path))
        };
        let key = (file.path.clone(), include.name.clone());
        let known = self.headers.borrow().get(&key).cloned().flatten().and_then(|path| files.get(&path));
        known.or_else(|| files.get(self.headers.borrow_mut().entry(key).insert_entry(find()).get().as_ref()?))
    }
}

/// A build's notes about hooks and plugins would be noise in an editor.
fn bears_on_checks(note: &str) -> bool {
    note.contains("not run, so") || note.contains("fetches nothing")
}

impl Project {
    fn new(survey: Option<Survey>, otp: Otp) -> Arc<Project> {
        Arc::new(Project { survey, otp, transforms: Mutex::default() })
    }

    /// The folder for `-include_lib`.
    pub fn application(&self, name: &str, files: &Files) -> Option<PathBuf> {
        match self.survey {
            Some(_) => self.otp.application_dir(name).or_else(|| files.application(name)),
            None => files.application(name).or_else(|| self.otp.application_dir(name)),
        }
    }

    /// Runs a transform that `user` asks for. One of the project's is first built as it is saved, outside the project.
    pub fn transform(
        &self,
        module: Atom,
        user: &Path,
        settings: &Settings,
        forms: Vec<Form>,
        options: &[Term],
    ) -> Option<Transformed> {
        let build = || {
            self.survey.as_ref()?;
            let workspace = Workspace::of_files(&mut vec![user.into()], settings).ok()?.pop()?;
            Some((workspace.environment(), workspace))
        };
        let mut transforms = self.transforms.lock().unwrap_or_else(PoisonError::into_inner);
        let built = transforms.entry(module).or_insert_with(build);
        built.as_ref().map_or(&self.otp, |(otp, _)| otp).transform(module, forms, options)
    }
}

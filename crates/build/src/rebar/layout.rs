//! What rebar3 makes of an application in `_build`: its modules, its `.app` file, and links to or copies of its folders.

use std::path::{Path, PathBuf};

use compile::CompileOption::{self, Include, Other};
use term::{Atom, Term, atom};

use super::config::Config;
use super::options::{self, extra_folders, is_recursive, source_folders};
use super::project::{Application, Project};
use crate::app_file::{AppFile, Contents};
use crate::disk;
use crate::error::Error;
use crate::grammar::{self, Grammar};
use crate::plan::{Group, Home, Plan};
use crate::terms::{pair, value};

pub(super) struct Layout<'a> {
    pub project: &'a Project,
    pub plan: &'a mut Plan,
    /// The entries of `app_vars_file`.
    pub variables: Vec<Term>,
}

impl Layout<'_> {
    pub(super) fn add(&mut self, application: &Application) -> Result<(), Error> {
        let Application { name, folder, output, config, is_dependency, .. } = application;
        // rebar3 has the folders of the project's own applications on the code path, where they count by their names.
        let is_named_alike = folder.file_name().and_then(|own| own.to_str()?.split('-').next()) == Some(name);
        let includes_from_sources = is_named_alike && !is_dependency;
        self.plan.homes.push(Home {
            name: name.clone(),
            sources: folder.clone(),
            output: output.clone(),
            includes_from_sources,
        });

        let mut group = self.group(config, folder, output, output.join("ebin"))?;
        self.add_grammars(&mut group, application)?;
        let generated: Vec<_> = group.grammars.iter().map(|grammar| grammar.module.clone()).collect();
        group.adopt(&generated);
        self.plan.groups.push(Group { is_dependency: *is_dependency, ..group });
        if self.project.reader.runs_code {
            self.add_app_file(application)?;
        }
        if folder != output {
            self.add_links(application)?;
        }
        self.add_artifacts(config, output)?;
        extra_folders(config)?.iter().try_for_each(|extra| self.add_extra(application, extra, &generated))
    }

    /// The modules in the source folders of `config`, for the application in `folder` that is built into `home`.
    fn group(&self, config: &Config, folder: &Path, home: &Path, output: PathBuf) -> Result<Group, Error> {
        let sources = source_folders(config)?;
        let own = options::in_order([&sources[..], &extra_folders(config)?].concat());
        let includes = own.iter().map(|name| home.join(name)).chain([home.join("include"), home.into()]);
        let mut options = vec![Other(atom!("no_spawn_compiler_process").into())];
        options.extend(options::erl_opts(config, &self.project.platform)?.iter().map(CompileOption::from_term));
        options
            .extend(includes.map(|path| Include(path.components().collect())).chain([Other(atom!("return").into())]));

        let mut group = Group { start: self.project.reader.root.clone(), ..Group::new(output, options) };
        group.first = config.list("erl_first_files").filter_map(Term::to_text).map(|file| folder.join(file)).collect();
        for source in &sources {
            group.add_folder_without(&folder.join(source), is_recursive(config, source), |path| {
                self.is_no_source(path)
            })?;
        }
        Ok(group)
    }

    /// The files that macOS and Emacs leave beside others, and `_build` where the root is a source folder.
    fn is_no_source(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        name.starts_with(b"._") || name.starts_with(b".#") || path == self.project.build_folder
    }

    /// Grammars are in `src`, whatever the source folders are. Their modules are compiled if they land in one of those.
    fn add_grammars(&self, group: &mut Group, application: &Application) -> Result<(), Error> {
        let Application { folder, config, .. } = application;
        let src = folder.join("src");
        let (files, _) = disk::walk(&src, is_recursive(config, Path::new("src")), |path| self.is_no_source(path))?;
        for source in files.into_iter().filter(|file| grammar::is_grammar(file)) {
            let (key, output, usual) = match disk::has_extension(&source, "yrl") {
                true => ("yrl_opts", "parserfile", grammar::module_in(&src, &source)),
                false => ("xrl_opts", "scannerfile", source.with_extension("erl")),
            };
            let file =
                |key: &str, option: &Term| value([option], Atom::new(key))?.to_text().filter(|name| !name.is_empty());
            let named = config.list(key).find_map(|option| file(output, option));
            let module = named.map_or(usual, |name| {
                disk::normalized(
                    &self.project.reader.root.join(format!("{}.erl", name.strip_suffix(".erl").unwrap_or(&name))),
                )
            });
            let placed = |option: &Term| match file("includefile", option) {
                Some(name) => pair("includefile", Term::string(&folder.join(name).to_string_lossy())),
                None => option.clone(),
            };
            group.add_grammar(Grammar { source, module, options: config.list(key).map(placed).collect() });
        }
        Ok(())
    }

    fn add_app_file(&mut self, application: &Application) -> Result<(), Error> {
        let (resource, ebin) = (&application.found.resource, application.output.join("ebin"));
        if !application.found.is_finished {
            self.plan.app_files.push(resource.completed(&application.folder, &ebin, &self.variables)?);
        } else if self.project.top.get("validate_app_modules") != Some(&false.into()) {
            let modules = resource.atoms(atom!("modules"));
            let modules = modules.ok_or_else(|| Error::invalid(&resource.path, "there is no modules entry"))?;
            let contents = Contents::Given { source: resource.path.clone(), modules };
            self.plan.app_files.push(AppFile { output: resource.output(&ebin), contents });
        }
        self.plan.inputs.push(resource.path.clone());
        Ok(())
    }

    fn add_links(&mut self, application: &Application) -> Result<(), Error> {
        let Application { folder, output, config, .. } = application;
        // A link to `priv` or `include` is there for the day when the folder is, where the system allows that.
        let always =
            ["priv", "include"].map(PathBuf::from).into_iter().filter(|name| cfg!(unix) || folder.join(name).is_dir());
        let present =
            source_folders(config)?.into_iter().chain(["mibs".into()]).filter(|name| folder.join(name).is_dir());
        let links = always.chain(present).map(|name| [folder, output].map(|home| disk::normalized(&home.join(&name))));
        let is_in_build = |link: &Path| link != output && link.starts_with(&self.project.build_folder);
        self.plan.links.extend(links.filter(|[_, link]| is_in_build(link)).map(<(_, _)>::from));
        let ebin = output.join("ebin");
        if ebin.is_symlink() { Ok(()) } else { self.add_copies(&folder.join("ebin"), &ebin) }
    }

    fn add_copies(&mut self, from: &Path, to: &Path) -> Result<(), Error> {
        if from != to {
            let (files, folders) = disk::walk(from, true, |path| path == self.project.build_folder)?;
            let copy = |file: PathBuf| Some((file.clone(), to.join(file.strip_prefix(from).ok()?)));
            self.plan.copies.extend(files.into_iter().filter(|file| file.is_file()).filter_map(copy));
            self.plan.folders.extend(folders);
        }
        Ok(())
    }

    /// Adds one of the `extra_src_dirs`. It is compiled as the application's only source folder, with a copy of its files.
    fn add_extra(&mut self, application: &Application, extra: &Path, generated: &[PathBuf]) -> Result<(), Error> {
        let Application { folder, output, config, .. } = application;
        if !folder.join(extra).is_dir() {
            return Ok(());
        }
        let sources = source_folders(config)?;
        let entry = |name: &Path| match is_recursive(config, name) {
            true => text(name),
            false => Term::tuple([text(name), Term::list([pair("recursive", false.into())])]),
        };
        let includes = sources.iter().map(|source| pair("i", text(&folder.join(source))));
        let mut changed = config.clone();
        changed.set("src_dirs", Term::list([entry(extra)]));
        changed.set("extra_src_dirs", Term::list(sources.iter().map(|source| entry(source))));
        changed.set("erl_opts", Term::list(includes.chain(config.list("erl_opts").cloned())));
        let target = disk::normalized(&output.join(extra));
        let mut group = self.group(&changed, folder, output, target.clone())?;
        group.adopt(generated);
        self.plan.groups.push(Group { is_dependency: application.is_dependency, ..group });
        if sources.iter().any(|source| source == extra) || self.plan.links.iter().any(|(_, link)| *link == target) {
            return Ok(());
        }
        // It was a source folder in an earlier build.
        let original = folder.join(extra);
        if target.is_symlink()
            && disk::place_of(&target) != disk::place_of(&original)
            && target.canonicalize().ok() == original.canonicalize().ok()
        {
            self.plan.former_links.push(target.clone());
        }
        self.add_copies(&original, &target)
    }

    /// Adds the `extra_src_dirs` and `artifacts` of an umbrella whose root is no application. Its modules are compiled
    /// from the copies.
    pub(super) fn add_root(&mut self) -> Result<(), Error> {
        let Project { reader, top, .. } = self.project;
        let home = self.project.profile_folder().join("extras");
        for extra in extra_folders(top)?.into_iter().filter(|extra| reader.root.join(extra).is_dir()) {
            let (from, to) = (reader.root.join(&extra), disk::normalized(&home.join(&extra)));
            let mut changed = top.clone();
            changed.set("src_dirs", Term::list([text(&to)]));
            changed.set("extra_src_dirs", Term::Nil);
            let mut group = self.group(&changed, &reader.root, &home, to.clone())?;
            group.sources.retain(|source| !source.starts_with(&to));
            let mut originals = Group::new(&to, Vec::new());
            originals.add_folder_without(&from, is_recursive(&changed, &to), |path| self.is_no_source(path))?;
            group
                .sources
                .extend(originals.sources.iter().flat_map(|file| file.strip_prefix(&from)).map(|file| to.join(file)));
            group.folders = originals.folders;
            self.plan.groups.push(group);
            self.add_copies(&from, &to)?;
        }
        // These are no templates.
        let artifacts = top.texts("artifacts", &[])?.into_iter().map(|file| self.project.profile_folder().join(file));
        self.plan.artifacts.extend(artifacts.map(|file| (file, top.path.clone())));
        Ok(())
    }

    fn add_artifacts(&mut self, config: &Config, output: &Path) -> Result<(), Error> {
        let profile = self.project.profile_folder();
        let folders = [("base_dir", &*self.project.build_folder), ("profile_dir", &profile), ("out_dir", output)];
        for template in config.texts("artifacts", &[])? {
            let fill = |text: String, (name, folder): &(&str, &Path)| {
                text.replace(&format!("{{{{{name}}}}}"), &folder.to_string_lossy())
            };
            self.plan.artifacts.push((output.join(folders.iter().fold(template, fill)), config.path.clone()));
        }
        Ok(())
    }
}

fn text(path: &Path) -> Term {
    Term::string(&path.to_string_lossy())
}

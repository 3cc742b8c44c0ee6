//! Tiny projects, the plans that they give, and what builds do with those. None of this needs Erlang.

use std::fs;
use std::path::Path;

use insta::assert_snapshot;
use tempfile::TempDir;

use crate::plan::Plan;
use crate::project::{describe, project};
use crate::settings::Settings;
use crate::workspace::Workspace;
use crate::{disk, wildcard};

const APP: (&str, &str) = ("src/a.app.src", r#"{application, a, [{vsn, "1"}]}."#);

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn write(&self, name: &str, text: &str) {
        disk::write_if_different(&self.0.path().join(name), text.as_bytes()).unwrap();
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.0.path().join(name)).unwrap();
    }

    /// The lines, with paths from this folder.
    fn show(&self, lines: impl IntoIterator<Item = String>) -> String {
        let root = self.0.path().to_string_lossy();
        lines.into_iter().collect::<Vec<_>>().join("\n").replace(&format!("{root}/"), "").replace(&*root, ".")
    }

    fn plan(&self, profiles: &[&str]) -> String {
        let settings =
            Settings { profiles: profiles.iter().map(|name| (*name).into()).collect(), ..Settings::new(None) };
        self.show(describe(self.0.path(), &settings).map_or_else(|error| vec![error.to_string()], |plan| lines(&plan)))
    }

    /// What a build makes, removes and says.
    fn build(&self) -> String {
        let report = project(self.0.path(), &Settings::new(None)).unwrap();
        let made = report.modules.iter().filter_map(|module| {
            let verb = if module.failed { "failed" } else { "made" };
            Some(format!("{verb} {}: {}", module.output.display(), module.reason.as_ref()?))
        });
        let removed = report.removed.iter().map(|path| format!("removed {}", path.display()));
        self.show(made.chain(removed).chain(report.notes.iter().cloned()))
    }
}

/// Each group with the options that are not about folders, then the copies and the notes.
fn lines(plan: &Plan) -> Vec<String> {
    let groups = plan.groups.iter().map(|group| {
        let sources = group.ordered_sources().into_iter().map(|(source, _)| source.display().to_string());
        let options = group.options.iter().map(|option| option.to_term().to_string());
        let dull = ["{i,", "{cwd,", "{outdir,", "return", "report", "verbose", "no_spawn"];
        let options: Vec<_> = options.filter(|option| dull.iter().all(|start| !option.starts_with(start))).collect();
        format!("{} <- [{}] {}", group.output.display(), sources.collect::<Vec<_>>().join(" "), options.join(" "))
    });
    let copies = plan.copies.iter().map(|(from, to)| format!("{} = {}", to.display(), from.display()));
    groups.chain(copies).chain(plan.notes.iter().cloned()).collect()
}

#[test]
fn a_plain_folder_is_compiled_with_debug_info() {
    assert_snapshot!(Folder::with(&[("src/m.erl", ""), ("src/deep/p.yrl", ""), ("src/.#m.erl", "")]).plan(&[]), @r"ebin <- [src/m.erl src/p.erl] debug_info");
}

#[test]
fn the_first_entry_of_an_emakefile_wins() {
    let emakefile = r#"{"src/{a,b}*", [{outdir, "ebin"}, export_all]}. 'src/*'."#;
    assert_snapshot!(Folder::with(&[("Emakefile", emakefile), ("src/a.erl", ""), ("src/c.erl", "")]).plan(&[]), @r"
    ebin <- [src/a.erl] export_all
    . <- [src/c.erl]
    ");
}

#[test]
fn the_folder_of_another_tool_is_refused() {
    assert_snapshot!(Folder::with(&[("Makefile", "all:"), ("src/m.erl", "")]).plan(&[]), @r"
    .: it is built by its Makefile, which ecc does not understand; run `make`, which uses ecc after `ecc setup erlc DIR`
    `ecc build --tool plain` compiles src into ebin all the same
    ");
}

#[test]
fn profiles_are_laid_over_the_config_in_order() {
    let config = "{erl_opts, [{d, a}]}. {profiles, [{prod, [{erl_opts, [no_debug_info, {d, b}]}]}]}.";
    let folder = Folder::with(&[APP, ("rebar.config", config), ("src/m.erl", ""), ("test/t.erl", "")]);
    assert_snapshot!(folder.plan(&["prod", "test"]), @r"
    _build/prod+test/lib/a/ebin <- [src/m.erl] {d,a} {d,b} {d,'TEST'}
    _build/prod+test/lib/a/test <- [test/t.erl] {d,a} {d,b} {d,'TEST'}
    _build/prod+test/lib/a/test/t.erl = test/t.erl
    ");
}

#[test]
fn a_dependency_gets_its_prod_profile_and_the_overrides() {
    let folder = Folder::with(&[
        APP,
        (
            "rebar.config",
            "{deps, [d]}. {erl_opts, [{d, own}]}. {overrides, [{del, d, [{erl_opts, [warnings_as_errors]}]}]}.",
        ),
        ("_checkouts/d/src/d.app.src", r#"{application, d, [{vsn, "1"}]}."#),
        (
            "_checkouts/d/rebar.config",
            "{erl_opts, [warnings_as_errors]}. {profiles, [{prod, [{erl_opts, [{d, prod}]}]}]}.",
        ),
    ]);
    assert_snapshot!(folder.plan(&[]), @r"
    _build/default/checkouts/d/ebin <- [] debug_info {d,prod}
    _build/default/lib/a/ebin <- [] debug_info {d,own}
    ");
}

#[test]
fn a_package_needs_what_its_metadata_says_and_may_be_out_of_date() {
    let metadata = r#"{<<"version">>, <<"1.0.0">>}. {<<"requirements">>,
        [{<<"e">>, [{<<"app">>, <<"e">>}, {<<"optional">>, false}]}, [{<<"app">>, <<"f">>}, {<<"optional">>, true}]]}."#;
    let folder = Folder::with(&[
        APP,
        ("rebar.lock", r#"{"1.2.0", [{<<"d">>, {pkg, <<"d">>, <<"1.1.0">>}, 0}]}. []."#),
        ("_build/default/lib/d/src/d.app.src", r#"{application, d, [{vsn, "1"}]}."#),
        ("_build/default/lib/d/rebar.config", "{deps, [only_for_its_authors]}."),
        ("_build/default/lib/d/hex_metadata.config", metadata),
        ("_build/default/lib/e/src/e.app.src", r#"{application, e, [{vsn, "1"}]}."#),
    ]);
    assert_snapshot!(folder.plan(&[]), @r"
    _build/default/lib/d/ebin <- [] debug_info
    _build/default/lib/e/ebin <- [] debug_info
    _build/default/lib/a/ebin <- [] debug_info
    _build/default/lib/d: not the version that rebar.lock names; ecc fetches nothing, so run `rebar3 get-deps`
    ");
}

#[test]
fn what_takes_another_program_is_named() {
    let config =
        r#"{plugins, [pc]}. {pre_hooks, [{"^R1", compile, "old"}, {clean, "no"}, {compile, "make -C c_src"}]}."#;
    assert_snapshot!(Folder::with(&[APP, ("rebar.config", config), ("mibs/A.mib", "")]).plan(&[]), @r#"
    _build/default/lib/a/ebin <- [] debug_info
    rebar.config: ecc runs no hooks ("make -C c_src"); `rebar3 compile` does, and uses ecc as a plugin after `ecc setup rebar3`
    rebar.config: ecc runs no plugins (pc); `rebar3 compile` does, and uses ecc as a plugin after `ecc setup rebar3`
    mibs: ecc compiles no .mib files; `rebar3 compile` does, and uses ecc as a plugin after `ecc setup rebar3`
    "#);
}

#[test]
fn applications_may_not_need_each_other() {
    let folder = Folder::with(&[
        ("apps/a/src/a.app.src", "{application, a, [{applications, [kernel, b]}]}."),
        ("apps/b/src/b.app.src", "{application, b, [{applications, [a]}]}."),
    ]);
    assert_snapshot!(folder.plan(&[]), @r"apps/b/src/b.app.src: these applications depend on each other: a, b");
}

#[test]
fn an_app_file_gets_its_modules_its_version_and_the_variables() {
    let folder = Folder::with(&[
        ("src/a.app.src", r#"{application, a, [{vsn, {file, "VERSION"}}, {env, []}]}."#),
        ("VERSION", "2.5\n"),
        ("rebar.config", r#"{app_vars_file, "vars"}."#),
        ("vars", "{env, [{port, 80}]}."),
        ("src/m.erl", "-module(m)."),
    ]);
    folder.build();
    assert_snapshot!(fs::read_to_string(folder.0.path().join("_build/default/lib/a/ebin/a.app")).unwrap(), @r#"
    {application,a,
                 [{description,[]},
                  {registered,[]},
                  {vsn,"2.5"},
                  {env,[{port,80}]},
                  {modules,[m]}]}.
    "#);
}

#[test]
fn a_build_redoes_what_has_changed_and_nothing_else() {
    let folder = Folder::with(&[
        ("src/m.erl", "-module(m). -include(\"h.hrl\")."),
        ("src/n.erl", "-module(n)."),
        ("src/h.hrl", ""),
    ]);
    folder.build();
    assert_snapshot!(folder.build(), @"");
    folder.write("src/h.hrl", "-changed(yes).");
    assert_snapshot!(folder.build(), @r"made ebin/m.beam: src/h.hrl has changed");
}

#[test]
fn a_build_deletes_only_what_it_has_written_even_without_its_cache() {
    let folder = Folder::with(&[("src/m.erl", "-module(m)."), ("src/n.erl", "-module(n).")]);
    folder.build();
    ["src/m.erl", "src/n.erl", ".ecc/cache"].iter().for_each(|name| folder.remove(name));
    folder.write("ebin/n.beam", "by another compiler");
    folder.write("ebin/bad.beam", "by another compiler");
    folder.write("src/bad.erl", "oops");
    assert_snapshot!(folder.build(), @r"
    failed ebin/bad.beam: there is no record of a successful build
    removed ebin/m.beam
    ");
    assert_eq!(disk::entries(&folder.0.path().join("ebin")).unwrap().len(), 2);
}

#[cfg(unix)]
mod links {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_file_that_is_its_own_copy_is_not_deleted() {
        let config = ("rebar.config", r#"{extra_src_dirs, ["priv/tools"]}."#);
        let folder = Folder::with(&[APP, config, ("priv/tools/t.erl", "-module(t)."), ("priv/tools/data", "mine")]);
        folder.build();
        folder.write("rebar.config", "");
        assert_snapshot!(folder.build(), @"removed _build/default/lib/a/priv/tools/t.beam");
        assert_eq!(disk::entries(&folder.0.path().join("priv/tools")).unwrap().len(), 2);
    }

    #[test]
    fn an_original_is_not_deleted_through_a_link_that_took_the_place_of_its_copy() {
        let folder = Folder::with(&[APP, ("rebar.config", r#"{extra_src_dirs, ["more"]}."#), ("more/h.hrl", "")]);
        folder.build();
        let copy = folder.0.path().join("_build/default/lib/a/more");
        fs::remove_dir_all(&copy).and_then(|()| symlink("../../../../more", &copy)).unwrap();
        folder.write("rebar.config", r#"{src_dirs, ["src", "more"]}."#);
        assert_snapshot!(folder.build(), @"");
        assert!(folder.0.path().join("more/h.hrl").exists());
    }

    #[test]
    fn a_link_of_the_users_stays() {
        let config = ("rebar.config", r#"{src_dirs, ["src", "src/other"]}."#);
        let folder = Folder::with(&[APP, config, ("vendor/v.erl", "-module(v).")]);
        let link = folder.0.path().join("src/other");
        symlink("../vendor", &link).unwrap();
        folder.build();
        assert_eq!(fs::read_link(link).unwrap(), Path::new("../vendor"));
    }

    #[test]
    fn a_source_folder_that_becomes_an_extra_one_gets_no_modules() {
        let config = ("rebar.config", r#"{src_dirs, ["src", "more"]}."#);
        let folder = Folder::with(&[APP, config, ("more/m.erl", "-module(m).")]);
        folder.build();
        folder.write("rebar.config", r#"{extra_src_dirs, ["more"]}."#);
        folder.build();
        let count = |name| disk::entries(&folder.0.path().join(name)).unwrap().len();
        assert_eq!(["more", "_build/default/lib/a/more"].map(count), [1, 2]);
    }
}

#[test]
fn taking_out_the_old_plugin_leaves_the_users_files() {
    let folder = Folder::with(&[
        ("rebar.config", "{project_plugins, [rebar3_ecc]}."),
        ("_checkouts/rebar3_ecc/src/rebar3_ecc.erl", ""),
        ("_checkouts/rebar3_ecc/src/rebar3_ecc.app.src", ""),
        ("_checkouts/rebar3_ecc/NOTES", ""),
    ]);
    crate::rebar::checkout::remove(folder.0.path()).unwrap();
    let home = folder.0.path().join("_checkouts/rebar3_ecc");
    assert_eq!(disk::entries(&home).unwrap(), [(home.join("NOTES"), false)]);
}

#[test]
fn a_workspace_has_the_headers_where_they_really_are_and_writes_nothing() {
    let folder = Folder::with(&[APP, ("rebar.config", ""), ("test/t.erl", "")]);
    let mut files = vec![folder.0.path().join("test/t.erl"), folder.0.path().join("elsewhere.erl")];
    let workspaces = Workspace::of_files(&mut files, &Settings::new(None)).unwrap();
    let options = workspaces[0].batches[0].options.iter().map(|option| option.to_term().to_string());
    assert_snapshot!(folder.show(options).replace('\n', " "), @r#"{i,"."} no_spawn_compiler_process debug_info {i,"src"} {d,'TEST'} {i,"src"} {i,"test"} {i,"include"} {i,"."} return"#);
    assert_eq!(files, [folder.0.path().join("elsewhere.erl")]);
    assert!(!folder.0.path().join("_build").exists());
}

#[test]
fn wildcards_are_those_of_filelib() {
    let folder = Folder::with(&[("a/x1", ""), ("b/deep/x2", ""), ("c/x3", ""), ("c/.x4", "")]);
    let expand = |pattern: &str| {
        let paths = wildcard::expand(folder.0.path(), pattern).unwrap();
        format!("{pattern}: {:?}", paths.iter().map(|path| path.display()).collect::<Vec<_>>())
    };
    assert_snapshot!(folder.show(["{a,c}/*", "**/x?", "./[b-z]", "absent"].map(expand)), @r#"
    {a,c}/*: ["a/x1", "c/x3"]
    **/x?: ["a/x1", "b/deep/x2", "c/x3"]
    ./[b-z]: ["b", "c"]
    absent: []
    "#);
}

#[test]
fn paths_are_normalized_by_their_text() {
    assert_eq!(disk::normalized(Path::new("../a/./b/../c/")), Path::new("../a/c"));
}

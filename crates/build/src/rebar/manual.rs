//! Every config entry, environment variable and convention that bears on `rebar3 compile`, and what ecc does about it.
//!
//! `docs/rebar3.md` is made from these tables, and the unit tests fail if the code reads an entry that is not here.

use Effect::*;

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Obeyed,
    /// It changes nothing that is built.
    Nothing,
    /// It takes another program, and each build says so.
    Reported,
}

/// Names with spaces between them, the effect, and a remark.
type Row = (&'static str, Effect, &'static str);

const ENTRIES: &[Row] = &[
    ("erl_opts", Obeyed, "With `platform_define` (PCRE), `no_debug_info`, `src_dirs` and `extra_src_dirs` among them"),
    ("defines", Obeyed, "In a profile, an umbrella's application or a dependency. rebar3 drops the project's own"),
    ("src_dirs extra_src_dirs erlc_compiler", Obeyed, "With `recursive`"),
    ("erl_first_files", Obeyed, "These are not run through the application's own `parse_transform` options"),
    ("yrl_opts xrl_opts", Obeyed, "With `includefile`, `parserfile` and `scannerfile`"),
    ("profiles", Obeyed, "`test` also defines `TEST` and builds the `test` folders"),
    ("deps", Obeyed, "Taken from `_checkouts` and `_build`. One that has not been fetched is an error"),
    ("overrides", Obeyed, "A dependency's own apply to itself and to its dependencies"),
    ("deps_error_on_conflict", Obeyed, "Except between two versions of a package, which only the index can compare"),
    ("project_app_dirs excluded_apps application_resource_extensions", Obeyed, "With the wildcards of `filelib`"),
    ("base_dir root_dir deps_dir checkouts_dir checkouts_out_dir", Obeyed, ""),
    ("app_vars_file", Obeyed, "For every application, dependencies included"),
    ("validate_app_modules artifacts", Obeyed, "A missing module or artifact fails the build"),
    ("minimum_otp_vsn blacklisted_otp_vsns", Obeyed, "Against the [release](releases.md) that is compiled for"),
    ("pre_hooks post_hooks provider_hooks", Reported, "Those for `compile`, `erlc_compile` and `app_compile`"),
    ("plugins project_plugins", Reported, "Any plugin may change the build, such as `pc` with its `port_specs`"),
    ("mib_opts mib_first_files", Reported, "With the `.mib` files that they are for"),
    ("plugins_dir project_plugin_dirs shell_hooks_env", Nothing, "They concern plugins and hooks"),
    ("compiler_source_format compiler_error_format deps_warning_on_conflict", Nothing, "They concern messages"),
    (
        "hex rebar_packages_cdn deps_allow_prerelease global_rebar_dir http_proxy https_proxy ssl_verify ssl_cacerts_path",
        Nothing,
        "They concern fetching",
    ),
    ("lib_dirs sub_dirs require_otp_vsn require_min_otp_vsn", Nothing, "They are rebar 2's"),
];

const VARIABLES: &[Row] = &[
    ("REBAR_PROFILE", Obeyed, "It comes before the profiles of `--profile`"),
    ("REBAR_CONFIG REBAR_BASE_DIR REBAR_GLOBAL_CONFIG_DIR", Obeyed, ""),
    (
        "ERL_COMPILER_OPTIONS ERL_LIBS ERL_FLAGS ERL_AFLAGS ERL_ZFLAGS",
        Obeyed,
        "The flags give the code path and features",
    ),
    (
        "REBAR_OFFLINE REBAR_CACHE_DIR REBAR_GIT_CLONE_OPTIONS REBAR_NO_VERIFY_REPO_ORIGIN HEX_CDN HEX_MIRROR",
        Nothing,
        "They concern fetching",
    ),
    ("DEBUG DIAGNOSTIC QUIET REBAR_COLOR", Nothing, "They concern messages"),
];

const CONVENTIONS: &[Row] = &[
    (
        "rebar.config.script NAME.app.src.script rebar.lock.script",
        Obeyed,
        "Run in the installed OTP on each build, with `CONFIG` and `SCRIPT`",
    ),
    ("~/.config/rebar3/rebar.config", Obeyed, "The project's config is laid over it"),
    (
        "rebar.lock",
        Obeyed,
        "It adds dependencies. One that is fetched in another version is reported. ecc never writes it",
    ),
    ("hex_metadata.config", Obeyed, "It names a package's dependencies, in place of Hex's index"),
    ("_checkouts/NAME", Obeyed, "Built into `_build/PROFILE/checkouts`"),
    (
        "NAME.app.src",
        Obeyed,
        "`vsn` may be a string, `git`, `semver`, `{git, short}`, `{git, long}`, `hg`, `{file, Name}` or `{cmd, Command}`",
    ),
    ("ebin/*", Obeyed, "Copied. An `.app` file there describes an application that has no `.app.src`"),
    ("src include priv mibs", Obeyed, "Linked. The files of `extra_src_dirs` are copied"),
    ("src/**/*.yrl src/**/*.xrl", Obeyed, "Through ecc's [yecc and leex](yecc-and-leex.md)"),
    ("applications", Obeyed, "Applications that need each other are an error"),
    ("mibs/*.mib", Reported, ""),
    ("mix.exs", Reported, "An application or dependency with nothing else needs a plugin"),
];

const INTRODUCTION: &str = "\
# rebar3's configuration

<!-- Made from crates/build/src/rebar/manual.rs by `UPDATE_DOCS=1 cargo test`. -->

[`ecc build`](building.md) gives what `rebar3 compile` gives, as of rebar3 3.24: the same files, `.app` terms, options and abstract
code. What it reports is named in a note on each build, and is done by [rebar3 with ecc as its compiler](build-tools.md#rebar3).
Entries that are not listed belong to other commands or to plugins.
";

const DIFFERENCES: &str = "
## Differences

| rebar3 | ecc |
|---|---|
| Leaves a fetched dependency alone once it has all its modules | Compiles it once, and again when its sources or options change |
| Writes the `.app` files after the modules | Writes them first, so a parse transform can read any of them |
| Of two sources for one module, compiles both and keeps the last | Names both, and stops |
| Succeeds where there is nothing to build | Says that there is no application |
| Matches a name that starts with a dot by `*` | Does not |
| Warns about an `.app` file without a description, `kernel` or `stdlib` | Does not |
| Has its own modules on the code path, such as the behaviour `provider` | Does not, so a plugin for rebar3 is best built by rebar3 |
| Runs scripts and the compiler in one VM | Does not pass on a variable or a code path that a script sets |

`tools/compare-builds` [tests the two against each other](testing.md#random-projects).
";

pub(super) fn assert_listed(key: &str) {
    let is_listed =
        ENTRIES.iter().any(|(names, effect, _)| *effect != Nothing && names.split(' ').any(|name| name == key));
    assert!(is_listed, "{key} is read, and the manual does not say so");
}

fn page() -> String {
    let mut page = String::from(INTRODUCTION);
    for (title, rows) in
        [("Entries", ENTRIES), ("Environment variables", VARIABLES), ("Files and conventions", CONVENTIONS)]
    {
        page += &format!("\n## {title}\n\n| Name | In ecc | |\n|---|---|---|\n");
        for (names, effect, remark) in rows {
            let effect = match effect {
                Obeyed => "Obeyed",
                Nothing => "No effect",
                Reported => "Reported",
            };
            page += &format!("| `{}` | {effect} | {remark} |\n", names.replace(' ', "`, `"));
        }
    }
    page + DIFFERENCES
}

#[test]
fn the_page_in_the_docs_is_made_from_the_tables() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rebar3.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, page()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page(), "run this test with UPDATE_DOCS=1");
}

//! What `ecc build` compiles again, and that the result is always that of a clean build.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use pretty_assertions::assert_eq;

use crate::support::{ECC, Sandbox, files_in, run};

fn explain(sandbox: &Sandbox) -> String {
    sandbox.ecc(&["build", "--explain"]).ok()
}

#[test]
fn content_decides_and_not_the_time_of_a_file() {
    let sandbox = Sandbox::with(&[("src/m.erl", "-module(m). -a(1).")]);
    explain(&sandbox);
    let then = sandbox.path("src/m.erl").metadata().unwrap().modified().unwrap();
    sandbox.edit("src/m.erl", "1", "1");
    assert_eq!(explain(&sandbox), "");
    sandbox.edit("src/m.erl", "1", "2");
    fs::File::options().write(true).open(sandbox.path("src/m.erl")).unwrap().set_modified(then).unwrap();
    assert_eq!(explain(&sandbox), "src/m.erl: src/m.erl has changed\n");
}

#[test]
fn each_cause_rebuilds_only_what_it_concerns() {
    let sandbox = Sandbox::with_project("");
    explain(&sandbox);
    sandbox.edit("include/shop.hrl", "12", "13");
    assert_eq!(explain(&sandbox), "src/shop_book.erl: include/shop.hrl has changed\n");
    sandbox.write("src/shop.hrl", "-define(PRICE, 14).");
    assert_eq!(explain(&sandbox), "src/shop_book.erl: src/shop.hrl has appeared\n");
    sandbox.edit("src/shop_item.erl", "pos_integer", "integer");
    assert_eq!(explain(&sandbox), "src/shop_item.erl: src/shop_item.erl has changed\n");
    sandbox.edit("src/shop_item.erl", "price", "describe");
    assert!(
        explain(&sandbox).starts_with("src/shop_book.erl: the callbacks of the behaviour shop_item have changed\n")
    );
    sandbox.edit("src/shop_label.erl", "item ", "a ");
    assert!(
        explain(&sandbox).starts_with("src/shop_book.erl: the module shop_label, which its parse transforms use, has")
    );
    sandbox.write("ebin/shop_item.beam", "damaged");
    assert!(explain(&sandbox).ends_with("src/shop_item.erl: its output is missing or has been changed\n"));
    fs::remove_file(sandbox.path("src/shop_book.erl")).unwrap();
    assert_eq!(explain(&sandbox), "ebin/shop_book.beam: removed, as its source is gone\n");
    assert!(sandbox.ecc(&["build", "--explain", "--target", "otp27"]).ok().contains("the target release"));
}

/// Stores the contents of the file `data` and what `helper:value()` gives, which it calls without naming it in its code.
const READER: &str = r#"-module(reader). -export([parse_transform/2]).
    parse_transform([File, Module | Rest], _) ->
        Value = try (list_to_atom("helper")):value() catch error:undef -> none end,
        [File, Module, {attribute, 1, read, {file:read_file("data"), Value, os:getenv("READER_SETTING")}} | Rest]."#;

#[test]
fn a_transform_runs_again_when_something_that_it_read_changes() {
    let sandbox =
        Sandbox::with(&[("src/reader.erl", READER), ("src/m.erl", "-module(m). -compile({parse_transform, reader}).")]);
    explain(&sandbox);
    sandbox.write("src/other.erl", "-module(other).");
    assert_eq!(explain(&sandbox), "src/other.erl: there is no record of a successful build\n");
    sandbox.write("data", "one");
    assert_eq!(explain(&sandbox), "src/m.erl: data has appeared\n");
    for value in ["1", "2"] {
        sandbox.write("src/helper.erl", format!("-module(helper). -export([value/0]). value() -> {value}."));
        assert!(explain(&sandbox).contains("src/m.erl: the module helper, "));
    }
    let output = run(sandbox.command(&*ECC).args(["build", "--explain"]).env("READER_SETTING", "on")).ok();
    assert_eq!(output, "src/m.erl: the environment variable READER_SETTING has changed\n");
    let read = sandbox.eval(r#"code:add_patha("ebin"), proplists:get_value(read, m:module_info(attributes))"#);
    assert_eq!(read, r#"[{{ok,<<"one">>},2,"on"}]"#);
}

#[test]
fn a_transform_can_read_the_app_file_of_its_own_application() {
    let sandbox = Sandbox::with(&[
        ("rebar.config", "{deps, [d]}."),
        ("src/a.app.src", "{application, a, [{vsn, \"1\"}]}."),
        ("src/m.erl", "-module(m). -compile({parse_transform, d})."),
        ("_checkouts/d/src/d.app.src", "{application, d, [{vsn, \"1\"}, {env, [{word, first}]}]}."),
        (
            "_checkouts/d/src/d.erl",
            "-module(d). -export([parse_transform/2]).
             parse_transform(Forms, _) -> application:load(d), io:write(application:get_env(d, word)), Forms.",
        ),
    ]);
    assert_eq!(sandbox.ecc(&["build"]).stderr, "{ok,first}");
    sandbox.edit("_checkouts/d/src/d.app.src", "first", "second");
    assert_eq!(sandbox.ecc(&["build"]).stderr, "{ok,second}");
}

#[test]
fn a_module_of_another_compiler_is_never_deleted() {
    let sandbox = Sandbox::with(&[("src/a.app.src", "{application, a, [{vsn, \"1\"}]}."), ("ebin/empty", "")]);
    ["gone", "broken"].iter().for_each(|name| sandbox.write(&format!("src/{name}.erl"), format!("-module({name}).")));
    sandbox.erlc(&["-o", "ebin", "src/gone.erl", "src/broken.erl"]).ok();
    fs::remove_file(sandbox.path("src/gone.erl")).unwrap();
    sandbox.write("src/broken.erl", "oops");
    assert!(sandbox.ecc(&["build"]).failed().starts_with("note: ebin/gone.beam: its source is gone, but"));
    assert!(sandbox.path("ebin/gone.beam").exists() && sandbox.path("ebin/broken.beam").exists());
    assert!(sandbox.read("ebin/a.app").contains("{modules,[broken]}"));
}

#[test]
fn warnings_are_replayed() {
    let sandbox = Sandbox::with(&[("src/m.erl", "-module(m).\nf() -> ok.\n")]);
    let first = sandbox.ecc(&["build"]);
    assert_eq!(first.stderr, sandbox.erlc(&["src/m.erl"]).stderr);
    assert_eq!(sandbox.ecc(&["build", "--explain"]), first);
    assert!(first.stderr.contains("function f/0 is unused"));
}

#[test]
fn a_copied_project_leaves_the_original_alone() {
    let sandbox = Sandbox::with(&[
        ("a/rebar.config", ""),
        ("a/src/a.app.src", "{application, a, [{vsn, \"1\"}]}."),
        ("a/src/m.erl", "-module(m)."),
    ]);
    sandbox.ecc(&["build", "a"]).ok();
    run(sandbox.command("cp").args(["-R", "a", "b"])).ok();
    assert_eq!(sandbox.ecc(&["build", "--explain", "b"]).ok(), "src/m.erl: there is no record of a successful build\n");
    assert_eq!(sandbox.ecc(&["build", "--explain", "a"]).ok(), "");
}

/// Ends the process, even if the test fails.
struct Running(Child);

impl Running {
    fn build(sandbox: &Sandbox, flags: &[&str], stderr: Stdio) -> Self {
        Running(sandbox.command(&*ECC).arg("build").args(flags).stderr(stderr).spawn().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Starts `ecc build --watch`, and gives a function that waits for a line with some text in it.
pub fn watch(sandbox: &Sandbox) -> impl Fn(&str) + use<> {
    let mut watcher = Running::build(sandbox, &["--watch"], Stdio::piped());
    let (sender, lines) = mpsc::channel();
    let output = BufReader::new(watcher.0.stderr.take().unwrap());
    std::thread::spawn(move || output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    move |wanted| {
        let _alive = &watcher;
        while !lines.recv_timeout(Duration::from_secs(60)).expect(wanted).contains(wanted) {}
    }
}

#[cfg(unix)]
#[test]
fn watching_follows_links_to_files() {
    let sandbox = Sandbox::with(&[("src/empty", ""), ("shared/inner/text", "-module(m).")]);
    std::os::unix::fs::symlink("../shared/inner/text", sandbox.path("src/m.erl")).unwrap();
    let expect = watch(&sandbox);
    expect("Compiled 1 module");
    sandbox.write("shared/inner/text", "-module(m). -warning(seen).");
    expect("-warning(seen).");
}

#[test]
fn watching_builds_on_each_save() {
    let sandbox = Sandbox::with(&[("src/m.erl", "-module(m). -include(\"m.hrl\")."), ("include/m.hrl", "")]);
    let expect = watch(&sandbox);
    expect("Compiled 1 module");
    sandbox.write("include/m.hrl", "oops");
    expect("Failed to compile 1 of 1");
    sandbox.write("include/m.hrl", "-fine(yes).");
    expect("Compiled 1 module");
    sandbox.write("src/new/n.erl", "-module(n). -warning(seen).");
    expect("src/new/n.erl:1:14: Warning: -warning(seen).");
    sandbox.write("Emakefile", "{oops");
    expect("Emakefile:1:");
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % limit
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len() as u64) as usize]
    }
}

const CACHE: &str = "_build/.ecc/default.cache";

/// Changes an umbrella of two applications, or what an earlier build left, and says how.
fn edit(sandbox: &Sandbox, random: &mut Random, with_transforms: bool) -> String {
    let (app, number) = (random.pick(&["a", "b"]), random.below(3));
    let module = format!("{app}{}", random.below(4));
    let (path, contents) = match random.below(if with_transforms { 13 } else { 10 }) {
        0..=3 => {
            let header = random.pick(&["", "-include(\"h.hrl\").", "-include_lib(\"a/include/h.hrl\")."]);
            let behaviour = random.pick(&["", "-behaviour(role)."]);
            let transform =
                if with_transforms { random.pick(&["", "-compile({parse_transform, reader})."]) } else { "" };
            let value = random.pick(&["1", "2", "?H", "?FLAG", "begin Unused = 1 end"]);
            let text =
                format!("-module({module}). -export([f0/0]). {header} {behaviour} {transform}\nf0() -> {value}.\n");
            (format!("apps/{app}/src/{module}.erl"), text)
        }
        4 | 5 => (format!("apps/{app}/{}/h.hrl", random.pick(&["src", "include"])), format!("-define(H, {number}).")),
        6 => ("apps/b/src/role.erl".into(), format!("-module(role). -callback f{number}() -> {}.", random.below(2))),
        7 => {
            let options = random.pick(&["", "{d, 'FLAG', 1}", "{d, 'FLAG', 2}, no_debug_info", "warnings_as_errors"]);
            (random.pick(&["rebar.config", "apps/a/rebar.config"]).into(), format!("{{erl_opts, [{options}]}}."))
        }
        8 => (format!("_build/default/lib/{app}/ebin/{app}_fixed.beam"), "damaged".into()),
        9 => {
            let mut bytes = fs::read(sandbox.path(CACHE)).unwrap();
            let place = random.below(bytes.len() as u64) as usize;
            if number == 0 {
                bytes.truncate(place)
            } else {
                bytes[place] ^= 1
            }
            sandbox.write(CACHE, bytes);
            return "damage the cache".into();
        }
        10 => ("data".into(), number.to_string()),
        11 => ("apps/a/src/helper.erl".into(), format!("-module(helper). -export([value/0]). value() -> {number}.")),
        _ => ("apps/b/src/reader.erl".into(), READER.replace("none", &number.to_string())),
    };
    if path != "rebar.config" && random.below(5) == 0 && fs::remove_file(sandbox.path(&path)).is_ok() {
        return format!("remove {path}");
    }
    sandbox.write(&path, &contents);
    format!("write {path}: {contents}")
}

/// The status, messages and outputs of a build.
fn build(sandbox: &Sandbox) -> (i32, String, BTreeMap<PathBuf, Vec<u8>>) {
    let result = sandbox.ecc(&["build"]);
    (result.status, result.stderr, files_in(&sandbox.path("_build/default")))
}

fn random_edits(seed: u64, steps: usize, with_transforms: bool) {
    let (sandbox, mut random) =
        (Sandbox::with(&[("rebar.config", ""), ("apps/b/src/reader.erl", READER)]), Random(seed));
    for app in ["a", "b"] {
        sandbox.write(&format!("apps/{app}/src/{app}.app.src"), format!("{{application, {app}, [{{vsn, \"1\"}}]}}."));
        sandbox.write(&format!("apps/{app}/src/{app}_fixed.erl"), format!("-module({app}_fixed)."));
    }
    build(&sandbox);
    for step in 0..steps {
        let mut history = Vec::new();
        for _ in 0..=random.below(3) {
            history.push(edit(&sandbox, &mut random, with_transforms));
            if random.below(4) == 0 {
                let _killed = Running::build(&sandbox, &["--force"], Stdio::null());
                std::thread::sleep(Duration::from_micros(random.below(20_000)));
            }
            if sandbox.path(CACHE).metadata().unwrap().len() == 0 {
                break;
            }
        }
        let rival = (random.below(4) == 0).then(|| Running::build(&sandbox, &[], Stdio::null()));
        let status = sandbox.ecc(&["build"]).status;
        rival.into_iter().for_each(|mut rival| assert_eq!(rival.0.wait().unwrap().code(), Some(status)));
        let mut outputs = files_in(&sandbox.path("_build/default"));
        let (_, messages, _) = build(&sandbox);

        fs::rename(sandbox.path("_build"), sandbox.path("kept")).unwrap();
        let clean = build(&sandbox);
        // ecc did not write these, so they stay when their modules fail.
        outputs.retain(|path, bytes| bytes != b"damaged" || clean.2.contains_key(path));
        let context = format!("seed {seed}, step {step}: {history:#?}");
        assert_eq!(
            (status, &messages, Vec::from_iter(outputs.keys())),
            (clean.0, &clean.1, Vec::from_iter(clean.2.keys())),
            "{context}"
        );
        outputs
            .iter()
            .for_each(|(path, bytes)| assert!(clean.2[path] == *bytes, "{} differs; {context}", path.display()));
        fs::remove_dir_all(sandbox.path("_build")).unwrap();
        fs::rename(sandbox.path("kept"), sandbox.path("_build")).unwrap();
    }
}

#[test]
fn after_random_edits_kills_and_rival_builds_the_result_is_that_of_a_clean_build() {
    (1..=4).for_each(|seed| random_edits(seed, 60, false));
}

#[test]
fn after_random_edits_with_parse_transforms_the_result_is_that_of_a_clean_build() {
    random_edits(5, 25, true);
}

#[test]
fn grammars_are_turned_into_modules_when_they_change() {
    let sandbox = Sandbox::with(&[
        ("src/lexer.xrl", "Definitions.\nRules.\n[0-9] : {token, {digit, TokenLine}}.\nErlang code.\n"),
        ("src/parser.yrl", "Nonterminals top. Terminals digit. Rootsymbol top. top -> digit : first."),
    ]);
    let parsed = || sandbox.eval(r#"code:add_patha("ebin"), parser:parse(element(2, lexer:string("7")))"#);
    explain(&sandbox);
    assert_eq!((parsed().as_str(), explain(&sandbox).as_str()), ("{ok,first}", ""));
    sandbox.edit("src/parser.yrl", "first", "second");
    assert_eq!(
        explain(&sandbox),
        "src/parser.yrl: src/parser.yrl has changed\nsrc/parser.erl: src/parser.erl has changed\n"
    );
    assert_eq!(parsed(), "{ok,second}");
    sandbox.edit("src/parser.yrl", "-> digit", "-> letter");
    let messages = sandbox.ecc(&["build"]).failed();
    assert!(messages.contains("undefined rhs symbol letter") && !messages.contains("parser.erl"), "{messages}");

    ["src/parser.yrl", "src/lexer.xrl"].iter().for_each(|file| fs::remove_file(sandbox.path(file)).unwrap());
    explain(&sandbox);
    assert_eq!((files_in(&sandbox.path("src")), files_in(&sandbox.path("ebin"))), Default::default());
}

#[test]
fn a_module_that_comes_with_its_grammar_is_left_alone() {
    let sandbox = Sandbox::with(&[("src/p.yrl", "not even a grammar"), ("src/p.erl", "-module(p).")]);
    assert_eq!(explain(&sandbox), "src/p.erl: there is no record of a successful build\n");
    assert_eq!(sandbox.read("src/p.erl"), "-module(p).");
}

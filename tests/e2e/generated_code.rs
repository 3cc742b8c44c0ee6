//! What compiled code does on the VM.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{ECC, Sandbox, otp_application, run};

const FIXTURES: [&str; 4] = ["control_flow", "terms", "aliasing", "list_functions"];

fn project_file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name)
}

fn fixture_sources() -> [String; FIXTURES.len()] {
    FIXTURES.map(|name| project_file(&format!("fixtures/language/{name}.erl")).display().to_string())
}

/// Builds the fixtures with `compile`, and runs each of their tests in a process of its own.
#[track_caller]
fn check_fixtures(compile: impl Fn(&Sandbox, &[&str])) {
    let sandbox = Sandbox::new();
    compile(&sandbox, &fixture_sources().each_ref().map(String::as_str));
    let failures = format!(
        "[{{Test, Why}} || M <- [{}], Test <- M:tests(),
            Why <- [receive {{'DOWN', _, _, _, R}} -> R end || _ <- [spawn_monitor(Test)]], Why =/= normal]",
        FIXTURES.join(", ")
    );
    assert_eq!(sandbox.eval(&failures), "[]");
}

#[track_caller]
fn check_fixtures_with(flags: &[&str]) {
    check_fixtures(|sandbox, sources| _ = sandbox.compile(&[&["-W0"], flags, sources].concat()).ok());
}

#[test]
fn the_fixtures_hold_for_erlc() {
    check_fixtures(|sandbox, sources| _ = sandbox.erlc(&[&["-W0"], sources].concat()).ok());
}

#[test]
fn the_fixtures_hold() {
    check_fixtures_with(&[]);
}

#[test]
fn every_inferred_type_holds_at_run_time() {
    check_fixtures_with(&["+check_assumptions"]);
}

#[test]
fn each_optimisation_can_be_left_out() {
    let refusal = Sandbox::new().compile(&["+{without,x}", &fixture_sources()[0]]).failed();
    let names = refusal.lines().find_map(|line| line.split_once("there are ")).expect("a list of names").1;
    assert!(names.contains("in_place"), "{names}");
    for name in names.split(", ") {
        check_fixtures_with(&[&format!("+{{without,{name}}}")]);
    }
}

#[test]
fn the_fixtures_hold_when_inlined_or_counted() {
    check_fixtures(|sandbox, sources| {
        // The first looks at stack traces, which inlining changes.
        sandbox.compile(&["-W0", sources[0]]).ok();
        sandbox.compile(&[&["-W0", "+inline"], &sources[1..]].concat()).ok();
    });
    check_fixtures_with(&["+line_coverage"]);
}

#[test]
fn a_timeout_that_unlocks_the_mailbox_is_not_shared_with_one_that_does_not() {
    let source = "-module(m). -export([f/1]).
        f(a) -> receive after 0 -> none end;
        f(b) -> receive M -> M after 0 -> none end.";
    let sandbox = Sandbox::with(&[("m.erl", source)]);
    sandbox.compile(&["-S", "m.erl"]).ok();
    assert_eq!(sandbox.read("m.S").matches("timeout.").count(), 2);
}

#[test]
fn an_assignment_in_a_comprehension_may_bind_twice() {
    let source = "-module(m). -feature(compr_assign, enable). -export([f/1]).
        f(L) -> [{A, Pair} || E <- L, {A, _} = Pair = {E, E + 1}, A > 1].";
    let sandbox = Sandbox::with(&[("m.erl", source)]);
    sandbox.compile(&["m.erl"]).ok();
    assert_eq!(sandbox.eval("m:f([1, 2])"), "[{2,{2,3}}]");
}

#[test]
fn only_the_unshared_record_is_updated_in_place() {
    let sandbox = Sandbox::new();
    sandbox.compile(&["-W0", "-S", &fixture_sources()[2]]).ok();
    let listing = sandbox.read("aliasing.S");
    let in_place = listing.split("{function, ").filter(|function| function.contains("inplace"));
    let names: Vec<_> = in_place.map(|function| function.split(',').next().unwrap()).collect();
    assert_eq!(names, ["count_unshared", "count_constant"]);
}

#[test]
fn listings_pass_the_validator_of_otp() {
    let sandbox = Sandbox::new();
    for (name, source) in FIXTURES.iter().zip(fixture_sources()) {
        sandbox.compile(&["-W0", "-S", &source]).ok();
        sandbox.erlc(&["+no_postopt", &format!("{name}.S")]).ok();
    }
}

#[test]
fn random_programs_behave_as_with_erlc() {
    let sandbox = Sandbox::new();
    let report = run(sandbox.command(project_file("tools/compare-programs")).arg(&*ECC).arg("2000")).ok();
    // The rest are in programs that crash erlc or never end.
    let agreeing: u32 = report.split(' ').next().and_then(|count| count.parse().ok()).expect(&report);
    assert!(agreeing >= 1950 && report.contains(", 0 are in programs that differ"), "{report}");
}

#[test]
fn the_bytes_do_not_depend_on_the_order_or_company_of_files() {
    let (sandbox, stdlib) = (Sandbox::new(), otp_application("stdlib"));
    let names = ["json", "gb_trees", "uri_string", "base64", "maps", "rand"];
    let sources = names.map(|name| stdlib.join(format!("src/{name}.erl")).display().to_string());
    let build = |sources: &mut dyn Iterator<Item = &String>| {
        sandbox.compile(&["+debug_info"].into_iter().chain(sources.map(String::as_str)).collect::<Vec<_>>()).ok();
        names.map(|name| fs::read(sandbox.path(format!("{name}.beam"))).unwrap())
    };
    let together = build(&mut sources.iter());
    assert!(build(&mut sources.iter().rev()) == together);
    for source in &sources {
        assert!(build(&mut [source].into_iter()) == together, "{source}");
    }
}

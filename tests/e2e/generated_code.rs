//! What compiled code does on the VM.

use std::fs;
use std::io::Write;

use crate::support::{ECC, Sandbox, otp_application, project_file, run};

const FIXTURES: [&str; 6] = ["control_flow", "terms", "aliasing", "list_functions", "growth", "vm_limits"];

fn fixture_sources() -> [String; FIXTURES.len()] {
    FIXTURES.map(|name| project_file(&format!("fixtures/language/{name}.erl")).display().to_string())
}

/// Builds the fixtures with `compile`, and runs each of their tests in a process of its own.
#[track_caller]
fn check_fixtures(compile: impl Fn(&Sandbox, &[&str])) {
    let sandbox = Sandbox::new();
    compile(&sandbox, &fixture_sources().each_ref().map(String::as_str));
    assert_eq!(sandbox.eval(&failures_in(&FIXTURES)), "[]");
}

fn failures_in(fixtures: &[&str]) -> String {
    format!(
        "[{{Test, Why}} || M <- [{}], Test <- M:tests(),
            Why <- [receive {{'DOWN', _, _, _, R}} -> R end || _ <- [spawn_monitor(Test)]], Why =/= normal]",
        fixtures.join(", ")
    )
}

/// Checks the fixtures that these flags leave true. Those of growth need the optimiser, as they do with erlc.
#[track_caller]
fn check_results_with(flags: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.compile(&[&["-W0"], flags, &fixture_sources().each_ref().map(String::as_str)].concat()).ok();
    let fixtures: Vec<_> = FIXTURES.into_iter().filter(|&name| name != "growth").collect();
    assert_eq!(sandbox.eval(&failures_in(&fixtures)), "[]", "{flags:?}");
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
        check_results_with(&[&format!("+{{without,{name}}}")]);
    }
}

#[test]
fn the_fixtures_hold_when_inlined_or_counted() {
    check_fixtures(|sandbox, sources| {
        // The first looks at stack traces, which inlining changes.
        sandbox.compile(&["-W0", sources[0]]).ok();
        sandbox.compile(&[&["-W0", "+inline"], &sources[1..]].concat()).ok();
    });
    check_results_with(&["+line_coverage"]);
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
fn max_does_not_overwrite_a_full_heap() {
    let source = "-module(m). -export([f/2, larger/2]).
        f(Size, Start) ->
            {Filler, Appended} = {erlang:make_tuple(Size, a), <<Start/binary, 2>>},
            2.0 = ?MODULE:larger(1.0, 2.0),
            garbage_collect(),
            exit({element(Size, Filler), Appended}).
        larger(A, B) -> max(A, B).";
    let sandbox = Sandbox::with(&[("m.erl", source)]);
    sandbox.compile(&["m.erl"]).ok();
    let each_size = "[receive {'DOWN', _, _, _, Why} -> Why end || Size <- lists:seq(1, 400), _ <- [spawn_monitor(m, f, [Size, <<1>>])]]";
    assert_eq!(sandbox.eval(&format!("lists:usort({each_size})")), "[{a,<<1,2>>}]");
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
fn erlc_takes_listings_with_and_without_its_late_passes() {
    let sandbox = Sandbox::new();
    for (name, source) in FIXTURES.iter().zip(fixture_sources()) {
        sandbox.compile(&["-W0", "-S", &source]).ok();
        sandbox.erlc(&["+no_postopt", &format!("{name}.S")]).ok();
        sandbox.erlc(&[&format!("{name}.S")]).ok();
    }
}

#[track_caller]
fn check_random_programs(functions: u32, machine: Option<&str>) {
    let sandbox = Sandbox::new();
    let mut compare = sandbox.command(project_file("tools/compare-programs"));
    let report = run(compare.arg(&*ECC).arg(functions.to_string()).arg("1").args(machine)).ok();
    // The rest are in programs that crash erlc or never end.
    let agreeing: u32 = report.split(' ').next().and_then(|count| count.parse().ok()).expect(&report);
    assert!(agreeing >= functions - 50 && report.contains(", 0 are in programs that differ"), "{report}");
}

#[test]
fn random_programs_behave_as_with_erlc() {
    check_random_programs(2000, None);
}

#[track_caller]
fn check_on(machine: &str) {
    let sandbox = Sandbox::new();
    let found = run(sandbox.command(project_file("tools/find-vm")).arg(machine));
    if found.status != 0 {
        // Past the test harness, which would keep this to itself.
        let notice = format!("SKIPPED: the tests on {machine}, whose VM could not be set up:\n{}", found.stderr);
        return std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    sandbox.compile(&[&["-W0"], &fixture_sources().each_ref().map(String::as_str)[..]].concat()).ok();
    let report = format!("io:format(\"~0p\", [{}]), halt().", failures_in(&FIXTURES));
    assert_eq!(run(sandbox.command(found.stdout.trim_end()).args(["-noshell", "-eval", &report])).ok(), "[]");
    check_random_programs(640, Some(machine));
}

#[test]
fn code_runs_on_the_arm64_jit() {
    check_on("arm64");
}

#[test]
fn code_runs_on_the_32_bit_interpreter() {
    check_on("i386");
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

/// With erlc's code the JIT gives `-0.0` here, and the shell `0.0`.
#[test]
fn adding_zero_to_a_product_clears_its_sign() {
    let sandbox = Sandbox::with(&[("m.erl", "-module(m). -export([f/3]). f(A, B, C) -> A * B + C.")]);
    sandbox.compile(&["m.erl"]).ok();
    assert_eq!(sandbox.eval("m:f(0, -1.0, 0)"), "0.0");
}

/// erlc's code for this can crash the x86-64 JIT, so it is no fixture.
#[test]
fn a_wide_range_test_leaves_the_registers_alone() {
    let source = "-module(m). -export([f/2]).
        f(X, Y) -> N = X bsr 1, Next = N + 1, if N > -5, N < 1 bsl 40 -> {Next, N}; true -> Y end.";
    let sandbox = Sandbox::with(&[("m.erl", source)]);
    sandbox.compile(&["m.erl"]).ok();
    assert_eq!(sandbox.eval("[m:f(X, out) || X <- [8, -10, 1 bsl 41]]"), "[{5,4},out,out]");
}

#[test]
fn a_comprehension_that_is_only_tested_is_still_built() {
    let source = "-module(m). -export([f/1]). f(L) -> case [put(k, X) || X <- L] of [] -> none; _ -> some end.";
    let sandbox = Sandbox::with(&[("m.erl", source)]);
    sandbox.compile(&["m.erl"]).ok();
    assert_eq!(sandbox.eval("{m:f([]), m:f([1])}"), "{none,some}");
}

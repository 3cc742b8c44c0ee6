//! The interpreter as a host uses it, without any OTP.

use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use erl_eval::{Error, Interpreter, Limit, Limits, Session};
use serde::{Deserialize, Serialize};
use term::atom;

fn limited(limits: Limits, text: &str) -> Result<String, Error> {
    let mut interpreter = Interpreter::new();
    interpreter.set_limits(limits);
    interpreter.eval(text).map(|value| value.to_string())
}

#[test]
fn only_variables_that_are_safe_get_bound() {
    let (interpreter, mut session) = (Interpreter::new(), Session::new("input"));
    session.eval(&interpreter, "A = 1, case A of 1 -> B = 2, C = 3; _ -> B = 4 end, [D || D <- [A]].").unwrap();
    assert!(session.eval(&interpreter, "E = 1, A = 2.").is_err());
    assert_eq!(session.bindings.into_iter().collect::<Vec<_>>(), [(atom!("A"), 1.into()), (atom!("B"), 2.into())]);
}

#[test]
fn definitions_can_come_in_any_order_and_bad_ones_are_dropped() {
    let (interpreter, mut session) = (Interpreter::new(), Session::new("input"));
    let mut eval =
        |text| session.eval(&interpreter, text).map_or_else(|error| error.to_string(), |value| value.to_string());
    assert_eq!(eval("even(0) -> true; even(N) -> odd(N - 1). even(2)."), "exception error: undef");
    assert_eq!(eval("odd(N) -> N > 0 andalso even(N - 1). even(10)."), "true");
    assert_eq!(eval("odd(_) -> X."), "input:1:11: variable 'X' is unbound");
    assert_eq!(eval("-record(r, {a = odd(3) :: boolean()}). #r{}"), "{r,true}");
}

#[test]
fn last_calls_take_no_space() {
    let limits = Limits::default().with_depth(10).with_memory(1 << 16);
    let looping = "f(0) -> done; f(N) when N rem 2 == 0 -> apply(fun f/1, [N - 1]);
        f(N) -> try {N, [N]} of _ -> true andalso f(N - 1) catch _ -> never end. f(300000).";
    assert_eq!(limited(limits, looping).unwrap(), "done");
}

#[test]
fn deep_recursion_and_deep_nesting_use_no_native_stack() {
    assert_eq!(limited(Limits::default(), "f(0) -> 0; f(N) -> 1 + f(N - 1). f(1000000).").unwrap(), "1000000");
    let nested = format!("X = 1, is_tuple({}X{}).", "{".repeat(20_000), "}".repeat(20_000));
    assert_eq!(limited(Limits::default(), &nested).unwrap(), "true");
    let closures = "is_function(lists:foldl(fun(_, F) -> fun() -> F end end, x, lists:seq(1, 300000))).";
    assert_eq!(limited(Limits::default(), closures).unwrap(), "true");
}

#[test]
fn runaway_scripts_end_at_a_limit_that_they_cannot_catch() {
    let limits = Limits::default().with_steps(2_000_000).with_depth(10_000).with_memory(4 << 20);
    let shared = "d(0) -> []; d(N) -> X = d(N - 1), [X, X]. ";
    for (script, limit) in [
        ("f() -> f(). catch f().", Limit::Steps),
        ("f() -> try f() after ok end. f().", Limit::Depth),
        ("f(L) -> f([L | L]). f([]).", Limit::Memory),
        ("f(B) -> f(<<B/binary, B/binary>>). f(<<1>>).", Limit::Memory),
        ("f(N) -> put(N, N), f(N + 1). f(0).", Limit::Memory),
        ("f(M) -> f(M#{map_size(M) => 1}). f(#{}).", Limit::Memory),
        ("f(N) -> binary_to_atom(integer_to_binary(N)), f(N + 1). f(0).", Limit::Memory),
        ("f(N) -> f(N * N). f(3).", Limit::Steps),
        ("lists:seq(1, 1 bsl 40).", Limit::Memory),
        ("binary:copy(<<1>>, 1 bsl 70).", Limit::Memory),
        ("<<0:(1 bsl 50)>>.", Limit::Memory),
        ("io_lib:format(\"~999999999999c\", \"x\").", Limit::Memory),
        ("d(99) == d(99).", Limit::Memory),
        ("iolist_size(d(99)).", Limit::Memory),
        ("#{d(99) => 1}.", Limit::Memory),
        ("error(d(99)).", Limit::Memory),
        ("d(99).", Limit::Memory),
    ] {
        let outcome = limited(limits, &format!("{shared}{script}"));
        assert!(matches!(outcome, Err(Error::Limit(reached)) if reached == limit), "{script}: {outcome:?}");
    }
}

#[test]
fn building_and_walking_binaries_and_maps_takes_linear_steps() {
    let script =
        "{Bin, _} = lists:foldl(fun(X, {B, N}) -> {<<B/binary, X>>, N + 1} end, {<<>>, 0}, lists:seq(1, 100000)),
        Count = fun Count(<<_, Rest/binary>>, M) -> Count(Rest, M#{byte_size(Rest) => []}); Count(<<>>, M) -> M end,
        map_size(Count(Bin, #{})).";
    assert_eq!(limited(Limits::default().with_steps(2_000_000), script).unwrap(), "100000");
}

#[test]
fn scripts_reach_nothing_that_was_not_registered() {
    let mut interpreter = Interpreter::new();
    for call in ["os:cmd(\"true\").", "file:read_file(\"x\").", "io:format(\"x\").", "erlang:system_time()."] {
        assert_eq!(interpreter.eval(call).unwrap_err().to_string(), "exception error: undef");
    }
    for call in ["halt().", "catch spawn(fun() -> 1 end).", "receive _ -> 1 end.", "a ! b.", "ets:new(t, [])."] {
        assert!(matches!(interpreter.eval(call), Err(Error::Unsupported(_))), "{call}");
    }
    let including = interpreter.load_source("m.erl", "-module(m). -include(\"Cargo.toml\").");
    assert!(including.unwrap_err().to_string().contains("can't find include file"));

    let printed = Arc::new(Mutex::new(String::new()));
    let output = printed.clone();
    interpreter.set_output(move |text| output.lock().unwrap().push_str(text));
    interpreter.eval("io:format(\"~s ~b~n\", [x, 1]).").unwrap();
    assert_eq!(*printed.lock().unwrap(), "x 1\n");
}

#[test]
fn values_pass_through_serde() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Order {
        item: String,
        count: u32,
    }
    let mut interpreter = Interpreter::new();
    interpreter.register("host", "stock", |()| Ok::<_, ()>(7));
    interpreter.register(
        "host",
        "order",
        |(item, count): (String, u32)| if count > 0 { Ok(Order { item, count }) } else { Err(0) },
    );
    let source = "-module(m). -export([f/1, g/0]). g() -> 1.
        f(Item) -> {'EXIT', {0, _}} = catch host:order(Item, 0), {'EXIT', {badarg, _}} = catch host:order(Item, x),
                   host:order(Item, host:stock()).";
    interpreter.load_source("m.erl", source).unwrap();
    assert_eq!(interpreter.call::<Order>("m", "f", ("tea",)).unwrap(), Order { item: "tea".into(), count: 7 });
    assert!(matches!(interpreter.call::<Order>("m", "g", ()), Err(Error::Conversion(_))));
}

#[test]
fn a_running_script_is_swapped_or_interrupted() {
    let (mut interpreter, (started, running)) = (Interpreter::new(), mpsc::channel());
    interpreter.register("host", "started", move |()| started.send(()).map_err(drop));
    let looping =
        "-module(m). -export([run/0, loop/1]). run() -> host:started(), loop(kept). loop(S) -> ?MODULE:loop(S).";
    interpreter.load_source("m.erl", looping).unwrap();
    thread::scope(|scope| {
        let run = || (scope.spawn(|| interpreter.eval("m:run().")), running.recv()).0;
        let first = run();
        interpreter.interrupt();
        assert!(matches!(first.join().unwrap(), Err(Error::Interrupted)));

        let second = run();
        assert!(interpreter.load_source("m.erl", "-module(m). loop(").is_err());
        interpreter.load_source("m.erl", "-module(m). -export([loop/1]). loop(S) -> {new, S}.").unwrap();
        assert_eq!(second.join().unwrap().unwrap().to_string(), "{new,kept}");
    });
}

//! `ecc load` and `otp::Node`, against nodes and an epmd that listen only on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use pretty_assertions::assert_eq;

use crate::support::{ECC, Run, Sandbox, run};

const COOKIE: &str = "sesame_4711";
const NODE: &str = "shop@localhost";

/// Evaluates each line of its input, so that tests can look at the node without connecting to it.
const CONSOLE: &str = r#"(fun Loop() ->
    case io:parse_erl_exprs("") of
        {ok, Exprs, _} -> io:format("~n=> ~0tp~n", [element(2, catch erl_eval:exprs(Exprs, []))]), Loop();
        _ -> halt()
    end end)()"#;

/// A process that ends with the test.
struct Owned(Child);

impl Drop for Owned {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

struct LiveNode {
    node: Owned,
    answers: BufReader<ChildStdout>,
    _epmd: Owned,
    epmd_port: u16,
    sandbox: Sandbox,
}

impl LiveNode {
    fn start() -> Self {
        Self::with(Sandbox::new(), &["-sname", NODE])
    }

    fn with(sandbox: Sandbox, flags: &[&str]) -> Self {
        let epmd_port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut epmd = sandbox.command("epmd");
        let epmd = Owned(
            epmd.args(["-address", "127.0.0.1", "-port", &epmd_port.to_string()])
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        wait_until(|| TcpStream::connect(("127.0.0.1", epmd_port)).is_ok());
        let mut erl = sandbox.command("erl");
        erl.env("ERL_EPMD_PORT", epmd_port.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped()).args(flags);
        erl.args(["-noshell", "-start_epmd", "false", "-setcookie", COOKIE, "-eval", CONSOLE]);
        let mut node = Owned(erl.args(["-kernel", "inet_dist_use_interface", "{127,0,0,1}"]).spawn().unwrap());
        let answers = BufReader::new(node.0.stdout.take().unwrap());
        let mut live = LiveNode { node, answers, _epmd: epmd, epmd_port, sandbox };
        assert_eq!(live.ask("is_alive()"), "true");
        live
    }

    fn ask(&mut self, expression: &str) -> String {
        writeln!(self.node.0.stdin.as_ref().unwrap(), "{expression}.").unwrap();
        let mut lines = (&mut self.answers).lines();
        lines.find_map(|line| line.unwrap().strip_prefix("=> ").map(String::from)).expect("the node has stopped")
    }

    /// A program that finds this node, and has its cookie.
    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.sandbox.command(program);
        command.env("ERL_EPMD_PORT", self.epmd_port.to_string()).env("ECC_COOKIE", COOKIE);
        command
    }

    fn loader(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = self.command(&*ECC);
        command.args(["load", "--node", name]).args(arguments);
        command
    }

    fn load(&self, arguments: &[&str]) -> Run {
        run(&mut self.loader(NODE, arguments))
    }

    /// Writes a module whose `v/0` gives `value`.
    fn write(&self, module: &str, value: &str) {
        let source =
            format!("-module({module}). -export([v/0, wait/0]). v() -> {value}. wait() -> receive x -> x end.");
        self.sandbox.write(&format!("{module}.erl"), source);
    }
}

#[track_caller]
fn wait_until(mut holds: impl FnMut() -> bool) {
    assert!((0..3000).any(|_| holds() || (thread::sleep(Duration::from_millis(10)), false).1), "waited in vain");
}

fn counter(answer: &str) -> String {
    format!(
        "-module(counter). -behaviour(gen_server). -export([init/1, handle_call/3, handle_cast/2]).
        init(N) -> {{ok, N}}.
        handle_call(next, _, N) -> {{reply, {answer}, N + 1}}.
        handle_cast(_, N) -> {{noreply, N}}."
    )
}

#[test]
fn a_gen_server_keeps_its_state_and_answers_with_the_new_code() {
    let mut node = LiveNode::start();
    node.sandbox.write("counter.erl", counter("N"));
    assert_eq!(node.load(&["counter.erl"]).ok(), "loaded counter into shop@localhost\n");
    assert_eq!(node.ask("gen_server:start({local, c}, counter, 41, []), gen_server:call(c, next)"), "41");

    node.sandbox.write("patch", counter("{?TAG, N}"));
    let patch = fs::File::open(node.sandbox.path("patch")).unwrap();
    run(node.loader(NODE, &["-DTAG=new", "-"]).stdin(patch)).ok();
    assert_eq!(node.ask("{gen_server:call(c, next), nodes()}"), "{{new,42},[]}");
    assert!(!node.sandbox.path("counter.beam").exists() && !node.sandbox.path(".erlang.cookie").exists());
}

#[test]
fn a_process_in_old_code_is_named_and_dies_only_with_purge() {
    let mut node = LiveNode::start();
    node.write("a", "1");
    node.load(&["a.erl"]).ok();
    let pid = node.ask("register(stuck, spawn(a, wait, [])), whereis(stuck)");
    node.write("a", "2");
    node.load(&["a.erl"]).ok();
    node.write("a", "3");
    node.write("b", "3");
    assert_eq!(
        node.load(&["b.erl", "a.erl"]).failed(),
        format!("process {pid} (stuck) still runs old code of a\nnothing was loaded; --purge kills such processes\n")
    );
    node.write("lists", "3");
    assert!(node.load(&["--purge", "a.erl", "lists.erl"]).failed().contains("cannot load lists: it would replace"));
    assert_eq!(node.ask("{a:v(), code:is_loaded(b), whereis(stuck)}"), format!("{{2,false,{pid}}}"));

    assert!(node.load(&["b.erl", "a.erl", "--purge"]).ok().starts_with(&format!("killed process {pid} (stuck)")));
    assert_eq!(node.ask("{a:v(), b:v(), whereis(stuck)}"), "{3,3,undefined}");
}

#[test]
fn each_failure_says_what_it_was_and_leaves_the_node_alone() {
    let mut node = LiveNode::start();
    node.write("a", "1");
    node.write("b", "Unbound");
    let errors = node.load(&["a.erl", "b.erl"]).failed();
    assert!(errors.contains("'Unbound' is unbound") && errors.ends_with("compilation failed; nothing was loaded\n"));

    let absent = run(&mut node.loader("absent@localhost", &["a.erl"])).failed();
    assert_eq!(absent, "cannot reach absent@localhost: no node of that name answers\nnothing was loaded\n");
    let misnamed = run(&mut node.loader("shop@127.0.0.1", &["a.erl"])).failed();
    assert!(misnamed.starts_with("cannot reach shop@127.0.0.1: it calls itself shop@localhost\n"), "{misnamed}");
    assert!(run(&mut node.loader("a b@localhost", &["a.erl"])).failed().contains("is not the name of a node"));

    let refused = run(node.loader(NODE, &["a.erl"]).env("ECC_COOKIE", "guess_0815"));
    assert!(!format!("{refused:?}").contains("guess_0815"));
    assert!(refused.failed().starts_with("shop@localhost refused the connection: wrong cookie\n"));
    assert_eq!(node.ask("code:is_loaded(a)"), "false");
}

#[test]
fn a_module_with_on_load_loads_alone() {
    let mut node = LiveNode::start();
    node.write("a", "1");
    node.sandbox.write("n.erl", "-module(n). -on_load(init/0). init() -> persistent_term:put(n, ready).");
    assert!(node.load(&["a.erl", "n.erl"]).failed().contains("cannot be loaded together with others"));
    node.sandbox.compile(&["n.erl"]).ok();
    node.load(&["n.beam"]).ok();
    assert_eq!(node.ask("{persistent_term:get(n), code:is_loaded(a)}"), "{ready,false}");
}

#[test]
fn long_names_work_over_tls() {
    let sandbox = Sandbox::new();
    sandbox.eval(
        r#"Key = [{key, {namedCurve, secp256r1}}, {digest, sha256}],
        Chain = #{root => Key, peer => Key},
        #{server_config := Server, client_config := Client} =
            public_key:pkix_test_data(#{server_chain => Chain, client_chain => Chain}),
        Options = [{server, Server}, {client, [{verify, verify_none} | Client]}],
        file:write_file("tls.conf", io_lib:format("~w.", [Options]))"#,
    );
    let tls = ["-proto_dist", "inet_tls", "-ssl_dist_optfile", "tls.conf"];
    let mut node = LiveNode::with(sandbox, &[&tls[..], &["-name", "shop@127.0.0.1"]].concat());
    node.write("a", "secure");
    node.sandbox.write("cookie", format!("\u{feff}{COOKIE}\r\n"));
    let mut loader = node.loader("shop@127.0.0.1", &["--cookie-file", "cookie", "a.erl"]);
    assert!(run(loader.env("ECC_COOKIE", "outranked")).failed().contains("TLS"));
    run(loader.env("ERL_FLAGS", tls.join(" "))).ok();
    assert_eq!(node.ask("a:v()"), "secure");
}

#[test]
fn a_watching_build_loads_each_save_over_one_connection() {
    let mut node = LiveNode::start();
    let save = |node: &LiveNode, module: &str, value: &str| {
        node.sandbox.write(&format!("src/{module}.erl"), format!("-module({module}). -export([v/0]). v() -> {value}."));
    };
    save(&node, "a", "1");
    save(&node, "b", "1");
    let mut build = node.command(&*ECC);
    build.args(["build", "--watch", "--load", NODE]).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut build = Owned(build.spawn().unwrap());
    let mut messages = BufReader::new(build.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    wait_until(|| node.ask("erlang:module_loaded(b)") == "true");
    let connections = node.ask("nodes(hidden)");

    save(&node, "b", "Unbound");
    assert!(messages.any(|line| line.contains("'Unbound' is unbound")));
    save(&node, "a", "2");
    assert!(messages.any(|line| line.starts_with("Failed to compile 1 of 2")));
    assert_eq!(node.ask("{a:v(), b:v()}"), "{1,1}");
    save(&node, "b", "2");
    wait_until(|| node.ask("{a:v(), b:v()}") == "{2,2}");
    assert_eq!(node.ask("nodes(hidden)"), connections);
}

#[cfg(unix)]
#[test]
fn the_library_loads_without_the_cookie_on_a_command_line() {
    use std::os::unix::fs::PermissionsExt;

    use otp::{CodePath, Cookie, Installation, LoadError, Node, OldCode, Otp};

    let mut live = LiveNode::start();
    let mut installation = Installation::find().unwrap();
    let (wrapper, log) = (live.sandbox.path("erl"), live.sandbox.path("log"));
    let (port, erl) = (live.epmd_port, &installation.erl);
    live.sandbox.write("erl", format!("#!/bin/sh\necho \"$@\" >{log:?}\nERL_EPMD_PORT={port} exec {erl:?} \"$@\"\n"));
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    installation.erl = wrapper;

    let otp = Otp::new(CodePath::default()).with_installation(Some(installation));
    let node = Node::connect(&otp, NODE, Some(&Cookie::new(COOKIE).unwrap())).unwrap();
    let load = |source| node.load_string(source, &compile::Options::default(), OldCode::Refuse);
    load("-module(s). -export([v/0]). v() -> ?OTP_RELEASE.").unwrap();
    assert!(matches!(load("-module(s). v() ->"), Err(LoadError::Compile(_))));
    assert_eq!(live.ask("{s:v(), nodes(), length(nodes(hidden))}"), "{29,[],1}");
    let mut builder = compile::ModuleBuilder::from_source("-module(s).", compile::Options::default()).unwrap();
    let added = builder.add("v() -> built.").unwrap();
    builder.export(added.name).unwrap();
    node.load_builder(&builder, OldCode::Refuse).unwrap();
    assert_eq!(live.ask("s:v()"), "built");
    assert!(live.sandbox.read("log").contains("-hidden") && !live.sandbox.read("log").contains(COOKIE));
}

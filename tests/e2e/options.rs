//! The options of `compile:file/2`, and the chunks that they shape.

use std::collections::BTreeSet;
use std::fs;

use beam_lib::{Beam, ChunkId};
use compile::{Options, Outcome};
use diagnostic::Location;
use erl_parse::ast::Form;
use pretty_assertions::assert_eq;

use crate::support::{ECC, Sandbox, files_in, otp_application, run};

const MODULE: &str = r#"
-module(m).
-export([f/1, g/1, h/1]).
-import(lists, [sum/1]).
-author(someone).
-tags([a, b]).
-if(?OTP_RELEASE >= 28).
-nominal meter() :: integer().
-export_type([meter/0]).
-endif.
-dialyzer(no_return).
-on_load(init/0).
-record(point, {x = 1, y, z = fun() -> 0 end}).
init() -> ok.
f(#point{x = X} = P) when P#point.y > 0 orelse X =:= 0 -> (P#point{y = sum([X, 2])})#point.y;
f(N) when is_integer(N) -> f(#point{y = N});
f(_) -> {#point.y, record_info(fields, point), [P#point.x || P <- [#point{_ = 5}, other], P#point.x > 1]}.
g(<<"tag", N:16/little, Rest/binary>>) -> <<Rest/binary, "end", (N * 2.0)/float>>.
h(X) -> X#point.x.
"#;
const CALLS: &str = r#"{m:f(1), m:f(none), m:g(<<"tag", 0, 0, 7>>), try m:h(1) catch error:Why -> Why end}"#;
const RESULTS: &str = "{3,{3,[x,y,z],[5]},<<7,101,110,100,0,0,0,0,0,0,0,0>>,{badrecord,1}}";

fn compiled(options: &[&str]) -> Sandbox {
    let sandbox = Sandbox::with(&[("m.erl", MODULE)]);
    sandbox.compile(&[options, &["m.erl"]].concat()).ok();
    sandbox
}

fn beam(sandbox: &Sandbox) -> Beam<'static> {
    Beam::open(sandbox.path("m.beam")).unwrap()
}

#[test]
fn a_module_built_from_forms_runs() {
    let source = ["-module(built).", "-export([test/1]).", "test(K) -> K + 1."];
    let forms = source.map(|form| erl_parse::parse_form(&erl_scan::string(form).unwrap()).unwrap());
    let outcome: Outcome = compile::forms(forms.into(), &Options::default());
    let sandbox = Sandbox::new();
    sandbox.write("built.beam", outcome.unwrap().bytes);
    assert_eq!(sandbox.eval("built:test(16)"), "17");
}

#[test]
fn chunks_and_their_metadata_equal_erlcs() {
    let view = r#"{ok, _, All} = beam_lib:all_chunks("m.beam"),
        {ok, {_, [{_, Attributes}, {_, Info}, Debug, Meta]}} =
            beam_lib:chunks("m.beam", ["Attr", compile_info, debug_info, "Meta"], [allow_missing_chunks]),
        {ok, {_, Md5}} = beam_lib:md5("m.beam"),
        {[Id || {Id, _} <- All], binary_to_term(Attributes) -- [{vsn, [binary:decode_unsigned(Md5)]}],
         is_list(Info) andalso tl(Info), Debug, Meta, m:module_info(md5) =:= Md5}"#;
    let cases: [&[&str]; 4] = [
        &["-Iinc", "-DA", "-DB=1", "+unknown"],
        &["+debug_info", "+deterministic", "-Iinc", "+{compile_info,[{who,me}]}", r#"+{source,"dir/x.erl"}"#],
        &["+strip_types", r#"+{extra_chunks,[{<<"ExCk">>,<<"data">>}]}"#, "+{debug_info,{mine,data}}"],
        &["+slim", "-enable-feature", "compr_assign"],
    ];
    for options in cases {
        let sandbox = compiled(options);
        let ours = sandbox.eval(view);
        sandbox.erlc(&[options, &["m.erl"]].concat()).ok();
        assert_eq!(ours, sandbox.eval(view), "{options:?}");
    }
}

#[test]
fn deterministic_output_does_not_depend_on_the_folder() {
    let [first, second] =
        [(); 2].map(|()| fs::read(compiled(&["+deterministic", "+debug_info", "-I."]).path("m.beam")).unwrap());
    assert!(first == second);
}

#[test]
fn compressed_and_older_formats_load() {
    for options in [
        &["+compressed"][..],
        &["+r27"],
        &["--target", "otp27"],
        &["--target", "otp28"],
        &["+no_line_info", "+no_ssa_opt"],
    ] {
        let sandbox = compiled(options);
        assert_eq!(sandbox.eval(CALLS), RESULTS, "{options:?}");
        assert_eq!(fs::read(sandbox.path("m.beam")).unwrap().starts_with(b"FOR1"), options != ["+compressed"]);
    }
}

#[test]
fn legacy_chunks_are_ignored_by_the_vm() {
    let sandbox = compiled(&["--legacy-chunks", "+debug_info"]);
    assert!(beam(&sandbox).chunk(ChunkId::LATIN1_ATOMS).unwrap()[4..].starts_with(b"\x01m"));
    assert_eq!(sandbox.eval(CALLS), RESULTS);
    let check = r#"{ok, {m, [{_, Old}, {_, New}]}} = beam_lib:chunks("m.beam", ["Abst", abstract_code]), binary_to_term(Old) =:= New"#;
    assert_eq!(sandbox.eval(check), "true");
}

#[test]
fn otp_reads_encrypted_debug_info_and_the_key_is_not_stored() {
    let sandbox = compiled(&[r#"+{debug_info_key,"open sesame"}"#, "--legacy-chunks"]);
    let read = r#"case beam_lib:chunks("m.beam", [abstract_code, debug_info, compile_info]) of
        {ok, {m, [{_, {raw_abstract_v1, [_ | _]}} | _] = All}} -> string:find(io_lib:format("~p", [All]), "sesame");
        {error, _, Reason} -> element(1, Reason) end"#;
    assert_eq!(sandbox.eval(read), "key_missing_or_invalid");
    assert!(
        sandbox
            .compile(&["+encrypt_debug_info", "--output", "x", "m.erl"])
            .failed()
            .starts_with("m.erl: no crypto key supplied.\n")
    );
    sandbox.write(".erlang.crypt", r#"[{debug_info, des3_cbc, m, "open sesame"}]."#);
    assert_eq!(sandbox.eval(read), "nomatch");
    assert_eq!(beam(&sandbox).chunk(ChunkId::ABSTRACT_CODE).unwrap()[0], 0);
    sandbox.compile(&["+encrypt_debug_info", "m.erl"]).ok();
    assert!(beam(&sandbox).is_encrypted());
    assert_eq!(sandbox.eval(read), "nomatch");
}

#[test]
fn validation_and_binary_write_nothing() {
    for option in ["+basic_validation", "+strong_validation", "+binary"] {
        assert_eq!(fs::read_dir(compiled(&[option]).path("")).unwrap().count(), 1, "{option}");
    }
}

#[test]
fn export_all_exports_local_functions() {
    assert_eq!(compiled(&["+export_all", "-W0"]).eval("m:init()"), "ok");
}

#[test]
fn time_lists_the_passes() {
    let log = Sandbox::with(&[("m.erl", MODULE)]).compile(&["+time", "m.erl"]).stderr;
    assert!(log.starts_with("Compiling m.erl\n parse ") && log.contains("\n assemble "), "{log}");
}

#[test]
fn options_that_cannot_be_honoured_are_refused_by_name() {
    let sandbox = Sandbox::with(&[("m.erl", MODULE), ("n.erl", "-module(n). -compile({core_transform, x}).")]);
    assert_eq!(
        sandbox.compile(&["+to_core", "m.erl"]).failed(),
        "m.erl: the to_core option is not supported: ecc does not use Core Erlang\n"
    );
    assert!(sandbox.compile(&["n.erl"]).failed().contains("the core_transform option is not supported"));
    assert!(sandbox.compile(&["+{extra_chunks,[x]}", "m.erl"]).failed().contains("the extra_chunks option takes"));
}

#[test]
fn source_listings_compile_to_the_same_behaviour() {
    for (flag, listing) in [("-P", "m.P"), ("-E", "m.E")] {
        let sandbox = compiled(&[flag]);
        let text = sandbox.read(listing);
        assert_eq!(text.contains("#point"), flag == "-P", "{text}");
        sandbox.write("m.erl", text);
        sandbox.erlc(&["m.erl"]).ok();
        assert_eq!(sandbox.eval(CALLS), RESULTS, "{flag}");
    }
}

#[test]
fn abstract_format_goes_out_and_in() {
    for option in ["+to_abstr", "+to_exp"] {
        let sandbox = compiled(&[option]);
        sandbox.compile(&["m.abstr"]).ok();
        assert_eq!(sandbox.eval(CALLS), RESULTS);
    }
}

#[test]
fn erlcs_listing_assembles_and_runs() {
    let sandbox = Sandbox::with(&[("m.erl", MODULE)]);
    sandbox.erlc(&["-S", "m.erl"]).ok();
    sandbox.compile(&["m.S"]).ok();
    assert_eq!(sandbox.eval(CALLS), RESULTS);
}

#[test]
fn a_listing_assembles_to_the_code_of_a_direct_compile() {
    let sources =
        ["base64", "json", "rand", "gen_server"].map(|name| otp_application("stdlib").join(format!("src/{name}.erl")));
    let include = otp_application("kernel").join("include");
    let sandbox = Sandbox::with(&[("direct/.keep", "")]);
    for source in &sources {
        let (source, name) = (source.to_str().unwrap(), source.file_stem().unwrap().to_str().unwrap());
        let flags = ["+no_docs", "-I", include.to_str().unwrap(), source];
        sandbox.compile(&[&flags[..], &["-o", "direct"]].concat()).ok();
        sandbox.compile(&[&flags[..], &["-S"]].concat()).ok();
        sandbox.compile(&[&format!("{name}.S")]).ok();
        let [direct, listed] =
            ["direct/", ""].map(|folder| Beam::open(sandbox.path(format!("{folder}{name}.beam"))).unwrap());
        for id in [ChunkId::ATOMS, ChunkId::CODE, ChunkId::LITERALS, ChunkId::LINES, ChunkId::TYPES] {
            assert!(direct.chunk(id) == listed.chunk(id), "{name}: {id}");
        }
    }
}

#[test]
fn a_bad_listing_is_refused_with_the_place() {
    let start = "{module,m}.\n{function,f,0,2}.\n{label,2}.\n";
    let refusal =
        |rest: &str| Sandbox::with(&[("m.S", &format!("{start}{rest}"))]).compile(&["+brief", "m.S"]).failed();
    assert_eq!(refusal("{move,{x,0}}."), "m.S:4:1: invalid instruction: {move,{x,0}}\n");
    assert_eq!(refusal("{jump,{f,9}}."), "m.S:2:1: label 9 is undefined, or defined twice, in this function\n");
}

#[test]
fn decompiled_stdlib_compiles_to_the_same_forms() {
    let without_places = |beam: Beam| -> Vec<_> {
        let forms = beam.abstract_code().unwrap().unwrap();
        let forms = forms.elements().map(|form| Form::from_term(form).unwrap());
        let kept = forms
            .filter(|form| !matches!(form, Form::Attribute(_, erl_parse::ast::Attribute::File(..)) | Form::Problem(_)));
        kept.map(|form| form.to_term_with(|_| Location::NONE)).collect()
    };
    let sandbox = Sandbox::new();
    let mut modules = 0;
    for path in fs::read_dir(otp_application("stdlib").join("ebin")).unwrap().map(|entry| entry.unwrap().path()) {
        let Ok(original) = Beam::open(&path) else { continue };
        let name = original.module().as_str();
        sandbox.write(&format!("{name}.erl"), sandbox.ecc(&["beam", "decompile", path.to_str().unwrap()]).ok());
        sandbox.compile(&["+debug_info", "-W0", &format!("{name}.erl")]).ok();
        let again = Beam::open(sandbox.path(format!("{name}.beam"))).unwrap();
        assert!(without_places(again) == without_places(original), "{name}");
        modules += 1;
    }
    assert!(modules > 80);
}

/// The names of the options in OTP's documentation of `compile`, in the types of `epp`'s functions, and in the linter.
const DOCUMENTED: &str = r#"
    Source = fun(Application, Module) ->
        {ok, Text} = file:read_file(filename:join([code:lib_dir(Application), "src", Module ++ ".erl"])), Text end,
    All = fun(Text, Pattern) ->
        {match, Found} = re:run(Text, Pattern, [global, multiline, dotall, {capture, [1], list}]), lists:append(Found) end,
    {ok, {docs_v1, _, _, _, _, _, Functions}} = code:get_doc(compile),
    [Manual] = [Text || {{function, file, 2}, _, _, #{<<"en">> := Text}, _} <- Functions],
    Epp = All(Source(stdlib, "epp"), "^-spec (?:open|parse_file)\\([^)]*Options\\).*?Options :: (.*?)\\],$"),
    [Switches] = All(Source(stdlib, "erl_lint"), "^bool_options\\(\\) ->(.*?)\\]\\."),
    lists:usort(
        [Name || Heading <- All(Manual, "^- \\*\\*(.*?)\\*\\*"), Name <- All(Heading, "(?:`[{']?|/)(\\w+)")]
        ++ All(Source(compiler, "compile"), "\\{(?:iff|unless), ?'?(?=[a-z]|\\w')(\\w+)")
        ++ [Name || Options <- Epp, Name <- All(Options, "'(\\w+)'")]
        ++ ["warn_" ++ Name || Name <- All(Switches, "\\{(\\w+),")])"#;

/// The words in the first column of the manual's tables, which are made from the table of options.
fn listed_in_the_manual() -> BTreeSet<&'static str> {
    let cells = include_str!("../../docs/options.md").lines().filter_map(|line| line.split('|').nth(1));
    let spellings = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    spellings.filter_map(|spelling| spelling.trim_start_matches(['{', '\'']).split([',', '\'', ' ']).next()).collect()
}

#[test]
fn the_table_has_every_option_that_otp_documents() {
    let (listed, documented) = (listed_in_the_manual(), Sandbox::new().eval(DOCUMENTED));
    let documented: Vec<_> = documented.split('"').skip(1).step_by(2).collect();
    assert!(documented.len() > 150, "{documented:?}");
    let is_listed = |name: &str| match name.strip_prefix("no").unwrap_or(name) {
        switch if switch.starts_with("warn_") => listed.contains(switch) || listed.contains(&*format!("no{switch}")),
        _ => listed.contains(name),
    };
    assert_eq!(documented.into_iter().filter(|name| !is_listed(name)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_table_has_every_flag_of_erlc() {
    let (listed, usage) = (listed_in_the_manual(), Sandbox::new().erlc(&["-help"]).stderr);
    let flags: Vec<_> =
        usage.lines().filter(|line| line.starts_with('-')).flat_map(|line| line.split(' ').next()).collect();
    assert!(flags.len() > 25, "{usage}");
    let missing = flags.into_iter().filter(|flag| !listed.contains(flag) && !flag.starts_with("-Dname"));
    assert_eq!(missing.collect::<Vec<_>>(), [""; 0]);
}

/// The status, the messages and the names of the files, which must be the same after erlc as after ecc.
#[track_caller]
fn assert_as_erlc(attribute: &str, arguments: &[&str]) {
    let source = format!("-module(m). -compile({attribute}). -export([f/0]). f() -> X = 1, 1 + a.");
    let [ours, theirs] = [Sandbox::compile, Sandbox::erlc].map(|compiler| {
        let sandbox = Sandbox::with(&[("m.erl", &source)]);
        let run = compiler(&sandbox, &[arguments, &["m.erl"]].concat());
        let chunks = Beam::open(sandbox.path("m.beam"))
            .map(|beam| (beam.is_encrypted(), beam.all_chunks().map(|chunk| chunk.id).collect::<Vec<_>>()));
        (run, files_in(&sandbox.path("")).into_keys().collect::<Vec<_>>(), chunks.ok())
    });
    assert_eq!(ours, theirs, "-compile({attribute}) with {arguments:?}");
}

#[test]
fn an_attribute_does_not_choose_the_passes() {
    let early = "['S', 'E', to_asm, to_exp, to_core, dssa, strip_types, {parse_transform, x}]";
    assert_as_erlc(&format!("[{early}, encrypt_debug_info, {{error_location, line}}]"), &[]);
}

#[test]
fn an_attribute_shapes_the_messages() {
    assert_as_erlc("[{brief, true}, report_warnings]", &["-W0"]);
    assert_as_erlc("[no_copt, {brief, false}]", &["+brief"]);
    assert_as_erlc("r21", &[]);
}

#[test]
fn listings_of_terms_are_erlcs() {
    for (option, file) in [("+to_pp", "m.P"), ("+dpp", "m.pp"), ("+dabstr", "m.abstr")] {
        let sandbox = compiled(&[option]);
        let ours = sandbox.eval(&format!("file:consult({file:?})"));
        sandbox.erlc(&[option, "m.erl"]).ok();
        assert_eq!(ours, sandbox.eval(&format!("file:consult({file:?})")), "{option}");
    }
}

#[test]
fn features_join_the_callers_meta_chunk() {
    let sandbox = compiled(&[r#"+{extra_chunks,[{<<"Meta">>,<<131,108,0,0,0,1,104,2,119,1,$k,97,7,106>>}]}"#]);
    let meta = term::external::decode(beam(&sandbox).chunk(ChunkId::META).unwrap()).unwrap();
    assert_eq!(meta.to_string(), "[{enabled_features,[maybe_expr]},{k,7}]");
}

#[test]
fn the_flags_of_erlcs_vm_give_folders_and_features() {
    let source = r#"-module(m). -export([f/0]). -include_lib("dep/h.hrl"). f() -> [N || N = ?N]."#;
    let sandbox = Sandbox::with(&[
        ("m.erl", source),
        ("my libs/dep/h.hrl", "-define(N, 5)."),
        ("my libs/dep/ebin/.keep", ""),
        ("vm.args", "# the features\n-enable-feature all\n"),
    ]);
    let flags = "-pa 'my libs/dep/ebin' -args_file vm.args";
    run(sandbox.command(&*ECC).args(["compile", "m.erl"]).env("ERL_ZFLAGS", flags)).ok();
    assert_eq!(sandbox.eval("m:f()"), "[5]");
}

#[test]
fn no_result_replaces_an_input() {
    let source = r#"-module(m). -include("h.hrl")."#;
    let grammar = "Nonterminals s. Terminals a. Rootsymbol s. s -> a.";
    let sandbox = Sandbox::with(&[("m.erl", source), ("h.hrl", ""), ("n.erl", "-module(n). x"), ("g.yrl", grammar)]);
    sandbox.compile(&["-S", "m.erl"]).ok();
    let before = files_in(&sandbox.path(""));
    let commands: [&[&str]; 7] = [
        &["--output", "h.hrl", "m.erl"],
        &["--output", "./n.erl", "n.erl"],
        &["-MF", "m.erl", "m.erl"],
        &["-MF", "n.erl", "m.erl", "n.erl"],
        &["-MMD", "-MF", "h.hrl", "m.erl"],
        &["-S", "m.S"],
        &["--output", "g.yrl", "g.yrl"],
    ];
    for arguments in commands {
        assert!(sandbox.compile(arguments).failed().contains("this file is an input"), "{arguments:?}");
    }
    sandbox.compile(&["+to_core", "--output", "h.hrl", "m.erl"]).failed();
    assert_eq!(files_in(&sandbox.path("")), before);
}

#[cfg(unix)]
#[test]
fn a_beam_file_replaces_a_link_and_a_listing_goes_through_one() {
    let sandbox = Sandbox::with(&[("m.erl", "-module(m)."), ("target", "")]);
    for (target, link) in [("target", "m.beam"), ("target", "m.P"), ("m.erl", "m.E")] {
        std::os::unix::fs::symlink(target, sandbox.path(link)).unwrap();
    }
    sandbox.compile(&["m.erl"]).ok();
    assert!(!sandbox.path("m.beam").is_symlink() && sandbox.read("target").is_empty());
    sandbox.compile(&["-P", "m.erl"]).ok();
    assert!(sandbox.read("target").contains("-module(m)."));
    assert!(sandbox.compile(&["-E", "m.erl"]).failed().contains("this file is an input"));
}

#[test]
fn a_rule_is_written_for_a_module_that_fails() {
    let sandbox = Sandbox::with(&[("m.erl", r#"-module(m). -include("later.hrl")."#)]);
    sandbox.compile(&["+makedep_side_effect", "+{makedep_add_missing,true}", "m.erl"]).failed();
    assert_eq!(sandbox.read("m.Pbeam"), "m.beam: m.erl later.hrl\n");
}

#[test]
fn a_grammar_goes_to_the_file_that_is_named() {
    let sandbox = Sandbox::with(&[("g.yrl", "Nonterminals s. Terminals a. Rootsymbol s. s -> a.")]);
    sandbox.compile(&["-o", "other.out", "g.yrl"]).ok();
    assert!(sandbox.read("other.erl").contains("-module(other)."));
}

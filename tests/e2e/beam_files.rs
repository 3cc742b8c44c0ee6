//! Reading BEAM files: `beam_lib`, `ecc chunks` and `ecc beam` against OTP's `beam_lib`.

use std::fs;

use beam_lib::{AssembleOptions, Beam, ChunkName, assemble};
use pretty_assertions::assert_eq;
use term::{Term, external};

use crate::support::{Sandbox, otp_application, otp_lib};

const SHAPES: &str = r#"
-module(shapes).
-export([area/1]).
-tag(a).
-tag(b).
-doc "The area.".
area({square, Side}) -> Side * Side;
area(<<"circle", R:8>>) -> lists:sum([fun() -> math:pi() * R * R end(), 0.5]).
"#;

fn compiled_by_erlc(options: &[&str]) -> Sandbox {
    let sandbox = Sandbox::with(&[("shapes.erl", SHAPES)]);
    sandbox.erlc(&[options, &["shapes.erl"]].concat()).ok();
    sandbox
}

#[test]
fn chunks_and_md5_equal_beam_libs_on_every_module_of_otp() {
    let sandbox = Sandbox::new();
    let listing = sandbox.ecc(&["beam", "md5", otp_lib().to_str().unwrap()]).ok();
    let mut ours = Vec::new();
    for (md5, path) in listing.lines().map(|line| line.split_once("  ").unwrap()) {
        let beam = Beam::open(path).unwrap();
        let names = ChunkName::NAMES.iter().chain(&["Code"]).map(|name| ChunkName::from_name(name).unwrap());
        let pairs = names.map(|name| {
            let value = beam.named(name).unwrap_or_else(|error| {
                assert!(matches!(error, beam_lib::Error::MissingChunk(_)), "{path}: {error}");
                term::atom!("missing_chunk").into()
            });
            Term::tuple([name.to_term(), value])
        });
        let entry = Term::tuple([Term::string(path), Term::binary(md5), Term::list(pairs)]);
        ours.push(Term::binary(external::compress(external::encode(&entry))));
    }
    assert!(ours.len() > 500);
    sandbox.write("ours", external::encode(&Term::list(ours)));
    let different = sandbox.eval(
        r#"{ok, Ours} = file:read_file("ours"),
        Check = fun(Entry) ->
            {File, Md5, Pairs} = binary_to_term(Entry),
            {ok, {_, Digest}} = beam_lib:md5(File),
            {ok, {_, Expected}} = beam_lib:chunks(File, [Name || {Name, _} <- Pairs], [allow_missing_chunks]),
            [{File, md5} || binary:encode_hex(Digest, lowercase) =/= Md5]
                ++ [{File, Name} || {Name, _} <- Pairs -- Expected]
        end,
        lists:append([begin
            {_, Monitor} = spawn_opt(fun() -> exit(Check(Entry)) end, [monitor, {min_heap_size, 8 * byte_size(Entry)}]),
            receive {'DOWN', Monitor, _, _, Differences} -> Differences end
        end || Entry <- binary_to_term(Ours)])"#,
    );
    assert_eq!(different, "[]");
}

#[test]
fn disassembled_stdlib_assembles_to_the_same_code() {
    for entry in fs::read_dir(otp_application("stdlib").join("ebin")).unwrap() {
        let Ok(original) = Beam::open(entry.unwrap().path()) else { continue };
        let text = |beam: &Beam| beam.disassemble().unwrap().to_text(Default::default());
        let listing = original.disassemble().unwrap();
        let mut options = AssembleOptions::default();
        options.attributes = listing.attributes;
        let again = Beam::from_bytes(assemble(&listing.module, &options).unwrap()).unwrap();
        assert_eq!(again.atoms().unwrap(), original.atoms().unwrap());
        assert_eq!(text(&again), text(&original));
    }
}

#[test]
fn a_disassembly_compiles_and_runs() {
    let sandbox = compiled_by_erlc(&[]);
    sandbox.write("shapes.S", sandbox.ecc(&["beam", "disasm", "shapes.beam"]).ok());
    fs::remove_file(sandbox.path("shapes.beam")).unwrap();
    sandbox.compile(&["shapes.S"]).ok();
    assert_eq!(sandbox.eval(r#"{shapes:area({square, 3}), shapes:area(<<"circle", 0>>)}"#), "{9,0.5}");
}

#[test]
fn named_chunks_print_as_terms_whatever_the_extension() {
    let sandbox = compiled_by_erlc(&["+compressed"]);
    fs::rename(sandbox.path("shapes.beam"), sandbox.path("shapes.bin")).unwrap();
    assert_eq!(
        sandbox.ecc(&["chunks", "shapes.bin", "exports", "StrT"]).ok(),
        "{exports,[{area,1},{module_info,0},{module_info,1}]}.\n{\"StrT\",<<>>}.\n"
    );
    assert!(sandbox.ecc(&["chunks", "shapes.bin", "attributes"]).ok().starts_with("{attributes,[{tag,[a,b]},{vsn,["));
}

#[test]
fn the_summary_names_chunks_exports_and_imports() {
    let summary = compiled_by_erlc(&[]).ecc(&["chunks", "shapes.beam"]).ok();
    for expected in
        ["Module shapes in shapes.beam", "  instructions\n", "Exports (3)\n  area/1  ", "lists:sum/1", "+debug_info"]
    {
        assert!(summary.contains(expected), "{expected} is not in {summary}");
    }
}

#[test]
fn missing_abstract_code_says_how_to_get_it() {
    let run = compiled_by_erlc(&[]).ecc(&["chunks", "shapes.beam", "abstract_code"]);
    assert_eq!(run.stderr, "shapes.beam: no abstract code; compile the module with +debug_info\n");
    assert_eq!(run.ok(), "{abstract_code,no_abstract_code}.\n");
}

#[test]
fn a_modern_file_answers_for_the_old_chunks() {
    let sandbox = compiled_by_erlc(&["+debug_info"]);
    sandbox.write("old", sandbox.ecc(&["chunks", "shapes.beam", "Atom", "Abst"]).ok());
    let check = r#"{ok, [{"Atom", <<_:32, 6, "shapes", _/binary>>}, {"Abst", Abst}]} = file:consult("old"),
        beam_lib:chunks("shapes.beam", [abstract_code]) =:= {ok, {shapes, [{abstract_code, binary_to_term(Abst)}]}}"#;
    assert_eq!(sandbox.eval(check), "true");
}

#[test]
fn info_equals_beam_libs() {
    let sandbox = compiled_by_erlc(&[]);
    sandbox.write("info", sandbox.ecc(&["beam", "info", "shapes.beam"]).ok());
    assert_eq!(sandbox.eval(r#"file:consult("info") =:= {ok, [beam_lib:info("shapes.beam")]}"#), "true");
}

#[test]
fn strip_keeps_what_beam_lib_keeps() {
    let sandbox = compiled_by_erlc(&["+debug_info"]);
    sandbox.write("lib/ebin/shapes.beam", fs::read(sandbox.path("shapes.beam")).unwrap());
    sandbox.ecc(&["beam", "strip", "--keep", "Docs", "lib"]).ok();
    let check = r#"{ok, _} = beam_lib:strip("shapes.beam", ["Docs"]),
        {ok, _, Theirs} = beam_lib:all_chunks("shapes.beam"),
        {ok, _, Ours} = beam_lib:all_chunks("lib/ebin/shapes.beam"),
        {module, _} = code:load_abs("lib/ebin/shapes"),
        {lists:sort(Ours) =:= lists:sort(Theirs), shapes:area({square, 2})}"#;
    assert_eq!(sandbox.eval(check), "{true,4}");
}

#[test]
fn cmp_names_the_chunk_that_differs_and_files_on_one_side() {
    let sandbox = compiled_by_erlc(&[]);
    let original = fs::read(sandbox.path("shapes.beam")).unwrap();
    ["a/shapes.beam", "a/extra.beam"].iter().for_each(|name| sandbox.write(name, &original));
    sandbox.write("b/shapes.erl", SHAPES.replace("Side * Side", "Side * 2"));
    sandbox.erlc(&["-o", "b", "b/shapes.erl"]).ok();
    assert_eq!(sandbox.ecc(&["beam", "cmp", "shapes.beam", "a/shapes.beam"]).ok(), "");
    let run = sandbox.ecc(&["beam", "cmp", "a", "b"]);
    assert_eq!(
        (run.status, &*run.stdout),
        (1, "Only in a: extra.beam\na/shapes.beam and b/shapes.beam: chunk Code differs\n")
    );
}

#[test]
fn debug_info_that_erlc_encrypted_is_read_with_its_key() {
    let sandbox = compiled_by_erlc(&[r#"+{debug_info_key,"sesame"}"#]);
    let read = |key: &[&str]| sandbox.ecc(&[&["chunks", "shapes.beam", "abstract_code"], key].concat());
    assert!(read(&["--key", "sesame"]).ok().contains("square"));
    assert!(read(&["--key", "barley"]).failed().contains("the key is missing or invalid"));
    assert!(read(&[]).failed().contains("--key"));
    sandbox.write(".erlang.crypt", r#"[{debug_info, des3_cbc, other, "x"}, {debug_info, des3_cbc, [], "sesame"}]."#);
    assert!(read(&[]).ok().contains("square"));
}

#[test]
fn truncated_and_foreign_files_are_refused_with_the_place() {
    let sandbox = compiled_by_erlc(&[]);
    sandbox.write("cut.beam", &fs::read(sandbox.path("shapes.beam")).unwrap()[..30]);
    let message = sandbox.ecc(&["chunks", "cut.beam"]).failed();
    assert!(
        message.starts_with("cut.beam: chunk AtU8 at byte 20 has ")
            && message.ends_with("only 10 are left in the file\n")
    );
    assert_eq!(
        sandbox.ecc(&["chunks", "shapes.erl"]).failed(),
        "shapes.erl: not a BEAM file: no FOR1 ... BEAM header at byte 0\n"
    );
}

#[test]
fn no_damaged_byte_makes_the_reader_panic() {
    let original = fs::read(compiled_by_erlc(&["+debug_info"]).path("shapes.beam")).unwrap();
    let mut refused = 0;
    for (position, value) in
        (0..original.len()).flat_map(|position| [0, 0x17, 0x7F, 0xFF].map(|value| (position, value)))
    {
        let mut bytes = original.clone();
        bytes[position] = value;
        let read_all = |beam: Beam| {
            let named = ChunkName::NAMES.iter().filter(|name| beam.named(ChunkName::from_name(name).unwrap()).is_ok());
            let listed = beam.disassemble().map(|listing| listing.to_text(Default::default())).is_ok();
            named.count() == ChunkName::NAMES.len() && listed
        };
        refused += usize::from(!Beam::from_bytes(bytes).is_ok_and(read_all));
    }
    assert!(refused > original.len());
    assert!((0..original.len() - 3).all(|length| Beam::from_bytes(&original[..length]).is_err()));
}

//! Feeds one of ecc's parsers, which `FUZZ_TARGET` names, and what works on its result. See `tools/fuzz`.
#![no_main]

use std::sync::LazyLock;

use beam_lib::{Beam, ChunkName};
use compile::{CompileOption, Compiler, InMemory, Options};
use parsetools::{Automaton, Grammar, Method};
use term::external;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
    Ok("source") => |bytes| compile_as("m.erl", bytes),
    Ok("listing") => |bytes| compile_as("m.S", bytes),
    Ok("terms") => terms,
    Ok("external") => external_format,
    Ok("beam") => beam,
    Ok("grammar") => grammar,
    other => panic!("FUZZ_TARGET is {other:?}"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));

fn compile_as(name: &str, bytes: &[u8]) {
    let files = InMemory::default().with_file(name, bytes);
    let files = files.with_file("expect.hrl", include_str!("../../fixtures/language/expect.hrl"));
    let options: Options = [CompileOption::DebugInfo, CompileOption::Binary].into_iter().collect();
    if let Err(failure) = Compiler::new(&files).file(name, &options) {
        assert!(failure.errors.iter().all(|error| error.code != "internal_error"), "{failure}");
    }
}

fn terms(bytes: &[u8]) {
    if let Ok(terms) = consult::bytes(bytes) {
        assert_eq!(consult::str(&consult::print(&terms)).expect("printed terms read back"), terms);
    }
}

fn external_format(bytes: &[u8]) {
    if let Ok(term) = external::decode(bytes) {
        assert_eq!(external::decode(&external::encode(&term)).expect("encoded terms read back"), term);
        _ = term.to_string();
    }
}

fn beam(bytes: &[u8]) {
    let Ok(beam) = Beam::from_bytes(bytes) else { return };

    ChunkName::NAMES.iter().copied().filter_map(ChunkName::from_name).for_each(|name| _ = beam.named(name));
    _ = (beam.md5(), beam.strip(&[]), beam.with_legacy_chunks());
    if let Ok(listing) = beam.disassemble() {
        _ = (listing.to_text(term::Release::default()), beam_lib::validate(&listing.module));
    }
}

fn grammar(bytes: &[u8]) {
    let (text, options) = (String::from_utf8_lossy(bytes), parsetools::Options::default());
    _ = (parsetools::yecc(&text, "g.yrl", &options), parsetools::leex(&text, "s.xrl", &options));
    let Ok(grammar) = Grammar::from_bnf(&text) else { return };
    if let Ok(automaton) = Automaton::new(&grammar, Method::Lalr) {
        _ = (automaton.conflicts().count(), automaton.parse("1 + x"));
    }
}

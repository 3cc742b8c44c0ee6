//! Tiny programs with the messages that erlc gives for them, one topic a file in `problems/`.
//!
//! A case is `=== name`, perhaps with options such as `+warn_export_vars` or `otp27`, then a program, `---`, and the
//! messages. A program without `-module` gets one, and exports everything unless it has `-export`.
//! `ECC_RECORD=29 cargo test` fills in the cases of that release from the `erlc` on `PATH`.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use diagnostic::{Problem, Severity};
use erl_lint::{Behaviours, Callbacks};
use erl_parse::ast::Form;
use term::{Atom, Release, Term, atom};

/// Files beside every case.
const FILES: [(&str, &str); 5] = [
    ("header.hrl", "-record #shared{a = 1}."),
    ("none.erl", "-module(none). -export([behaviour_info/1]). behaviour_info(_) -> undefined."),
    ("odd.erl", "-module(odd). -export([behaviour_info/1]). behaviour_info(_) -> [f]."),
    (
        "odder.erl",
        "-module(odder). -export([behaviour_info/1]). behaviour_info(callbacks) -> []; behaviour_info(_) -> f.",
    ),
    (
        "starter.erl",
        "-module(starter). -callback init(_) -> ok. -callback stop() -> ok. -optional_callbacks([stop/0]).",
    ),
];

struct Case {
    title: String,
    program: String,
    messages: String,
}

impl Case {
    fn release(&self) -> Release {
        let number = self.title.split(' ').find_map(|word| word.strip_prefix("otp")?.parse().ok());
        number.and_then(Release::from_number).unwrap_or_default()
    }

    fn options(&self) -> impl Iterator<Item = &str> {
        self.title.split(' ').filter(|word| word.starts_with('+'))
    }

    fn source(&self) -> String {
        let exports = if self.program.contains("-export(") { "" } else { "-compile([export_all, nowarn_export_all])." };
        let header = if self.program.contains("-module") { String::new() } else { format!("-module(m). {exports}\n") };
        header + &self.program
    }

    fn check(&self) -> Vec<Problem> {
        let (forms, features) = parse(&self.source(), self.release());
        let mut options = erl_lint::Options::new("m.erl");
        options.release = self.release();
        options.terms = self.options().map(|option| Atom::new(&option[1..]).into()).collect();
        options.terms.push(Term::tuple([atom!("features").into(), features]));
        let mut problems = erl_lint::module(&forms, &options, &Neighbours(options.release));
        if problems.iter().all(|problem| problem.severity == Severity::Warning) {
            problems.extend(erl_lint::opportunistic(&forms, &options));
            problems.sort_by_key(|problem| {
                (problem.file.clone(), problem.location.map(|at| at.position()), problem.message.clone())
            });
        }
        problems
    }

    fn record(&mut self, folder: &Path) {
        fs::write(folder.join("m.erl"), self.source()).unwrap();
        self.messages = erlc(folder, self.options().chain(["+brief", "+no_error_module_mismatch", "m.erl"]));
    }
}

struct Neighbours(Release);

impl Behaviours for Neighbours {
    fn callbacks(&self, module: Atom) -> Option<Callbacks> {
        let file = FILES.iter().find(|(name, _)| name.strip_suffix(".erl") == Some(module.as_str()));
        self.0.callbacks(module).or_else(|| Callbacks::of_forms(&parse(file?.1, self.0).0))
    }
}

/// The forms, and the features that are on.
fn parse(source: &str, release: Release) -> (Vec<Form>, Term) {
    let files: HashMap<PathBuf, Vec<u8>> = FILES.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    let (mut options, headers) = (epp::Options::default(), epp::Headers::default());
    options.release = release;
    let parsed =
        epp::Preprocessor::new(Path::new("m.erl"), source.as_bytes(), &options, &files, &headers).unwrap().parse();
    (parsed.forms, Term::list(parsed.report.features.enabled().iter().map(|feature| feature.name().into())))
}

fn erlc<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a str>) -> String {
    let mut command = Command::new("erlc");
    let output =
        command.current_dir(folder).env("LC_ALL", "C.UTF-8").arg("-pa").arg(folder).args(arguments).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/problems")
}

fn read(path: &Path) -> Vec<Case> {
    let text = fs::read_to_string(path).unwrap();
    let case = |text: &str| {
        let (title, rest) = text.split_once('\n').unwrap();
        let (program, messages) = rest.split_once("---\n").unwrap_or((rest, ""));
        let lines = |text: &str| text.trim_end().lines().map(|line| format!("{line}\n")).collect();
        Case { title: title.into(), program: lines(program), messages: lines(messages) }
    };
    format!("\n{text}").split("\n=== ").skip(1).map(|text| case(&format!("{text}\n"))).collect()
}

fn record(path: &Path, release: &str) {
    let (mut cases, scratch) = (read(path), tempfile::tempdir().unwrap());
    FILES.iter().for_each(|(name, text)| fs::write(scratch.path().join(name), text).unwrap());
    erlc(scratch.path(), FILES.iter().map(|file| file.0).filter(|name| name.ends_with(".erl")));
    let is_wanted = |case: &&mut Case| case.messages.is_empty() && case.release().number().to_string() == release;
    cases.iter_mut().filter(is_wanted).for_each(|case| case.record(scratch.path()));
    let texts: Vec<_> =
        cases.iter().map(|case| format!("=== {}\n{}---\n{}", case.title, case.program, case.messages)).collect();
    fs::write(path, texts.join("\n")).unwrap();
}

fn check(topic: &str) {
    let path = folder().join(format!("{topic}.txt"));
    if let Ok(release) = env::var("ECC_RECORD") {
        record(&path, &release);
    }
    let (mut erlc, mut ours) = (String::new(), String::new());
    for case in read(&path) {
        let messages: String = case.check().iter().map(|problem| format!("{problem}\n")).collect();
        if messages != case.messages {
            erlc += &format!("=== {}\n{}", case.title, case.messages);
            ours += &format!("=== {}\n{messages}", case.title);
        }
    }
    pretty_assertions::assert_eq!(erlc, ours);
}

macro_rules! topics {
    ($($topic:ident),*) => { $(#[test] fn $topic() { check(stringify!($topic)); })* };
}

topics!(attributes, behaviours, binaries, calls, expressions, functions, opportunistic, records, types, variables);

#[test]
fn every_code_has_a_case() {
    let without = [
        // erlc crashes on it.
        "bad_function_name",
        // A limit of ecc's own, which the end-to-end tests of limits cover.
        "default_too_large",
        // Only a parse transform can cause these.
        "callback_wrong_arity",
        "spec_wrong_arity",
        // No release has such a notice.
        "removed_callback",
        "deprecated_callback",
    ];
    let files = |folder: PathBuf| {
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
    };
    let cases = files(folder()).flat_map(|path| read(&path));
    let covered: BTreeSet<_> = cases.flat_map(|case| case.check()).map(|problem| problem.code).chain(without).collect();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut missing = BTreeSet::new();
    for path in files(source.clone()).chain(files(source.join("code"))) {
        let text = fs::read_to_string(path).unwrap();
        let definitions = text.split("\nproblems! {").skip(1).flat_map(|rest| rest.split("\n}\n").next());
        let codes = definitions
            .flat_map(|definition| definition.split(" = \"").skip(1))
            .flat_map(|rest| rest.split('"').next());
        missing.extend(codes.filter(|code| !covered.contains(code)).map(str::to_owned));
    }
    assert_eq!(missing, BTreeSet::new());
}

#[test]
fn deep_nesting_and_long_lists_need_no_stack() {
    let n = 30_000;
    let nested = format!("{}X{}", "case X of a -> 0; _ -> {".repeat(n), "} end".repeat(n));
    let program =
        format!("f(X) -> {nested}.\ng(X) -> [{}X].\nh({}X{}) -> X.", "X,".repeat(n), "{".repeat(n), "}".repeat(n));
    assert_eq!(Case { title: String::new(), program, messages: String::new() }.check(), []);
}

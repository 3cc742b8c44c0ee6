//! Expected values and messages are recorded from OTP 29's `epp`.

use std::cell::Cell;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use epp::{Files, Headers, Options, Parsed, Preprocessor};
use erl_parse::ast::{Attribute, Form};
use term::{Release, Term, atom};

#[derive(Default)]
struct World {
    files: HashMap<PathBuf, Vec<u8>>,
    reads: Cell<usize>,
}

impl World {
    fn with(files: &[(&str, &str)]) -> Self {
        World { files: files.iter().map(|&(path, text)| (path.into(), text.into())).collect(), reads: Cell::new(0) }
    }

    fn parse(&self, source: impl AsRef<[u8]>, options: &Options) -> Parsed {
        Preprocessor::new(Path::new("m.erl"), source.as_ref(), options, self, &Headers::default()).unwrap().parse()
    }
}

impl Files for World {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.reads.set(self.reads.get() + 1);
        self.files.read(path)
    }

    fn application_dir(&self, name: &str) -> Option<PathBuf> {
        Some(format!("/lib/{name}-1").into())
    }

    fn variable(&self, name: &str) -> Option<String> {
        (name == "TOP").then(|| "/top".into())
    }
}

/// The value of each `-v(...)`, the first expression of each function, and each problem.
fn outcome(parsed: &Parsed) -> String {
    let shown = parsed.forms.iter().filter_map(|form| match form {
        Form::Attribute(_, Attribute::Other(_, value)) => Some(value.to_string()),
        Form::Attribute(_, Attribute::DocText(_, text)) => Some(Term::string(text).to_string()),
        Form::Function(function) => Some(erl_parse::normalise(&function.clauses[0].body[0]).unwrap().to_string()),
        Form::Problem(problem) => Some(problem.to_string()),
        _ => None,
    });
    shown.collect::<Vec<_>>().join("\n")
}

fn run(source: &str) -> String {
    outcome(&World::default().parse(source, &Options::default()))
}

#[test]
fn macros_are_overloaded_by_arity() {
    assert_eq!(
        run("-define(M, 0). -define(M(), 1). -define(M(A, B), {B, A}). -v({?M, ?M(), ?M([1,2], ?M)})."),
        "{0,1,{0,[1,2]}}"
    );
}

#[test]
fn commas_inside_a_fun_do_not_split_arguments() {
    assert_eq!(run("-define(S(X), ??X). -v(?S(fun(A) -> 'B', $c end))."), r#""fun ( A ) -> 'B' , $c end""#);
}

#[test]
fn a_fun_type_is_an_argument_from_otp_28() {
    let source = "-define(S(X), ??X). -v(?S(fun())).";
    assert_eq!(run(source), r#""fun ( )""#);
    let mut options = Options::default();
    options.release = Release::Otp27;
    assert_eq!(outcome(&World::default().parse(source, &options)), "m.erl:1:25: badly formed argument for macro 'S'");
}

#[test]
fn predefined_macros_tell_where_they_stand() {
    let source = "-module(m).\n-define(L, ?LINE).\nf(_, {_, _}) ->\n {?MODULE, ?MODULE_STRING, ?FILE, ?L, ?FUNCTION_NAME, ?FUNCTION_ARITY}.";
    assert_eq!(run(source), r#"{m,"m","m.erl",4,f,2}"#);
    assert_eq!(run("-file(\"g.yrl\", 100).\n-v({?FILE, ?LINE})."), r#"{"g.yrl",101}"#);
}

#[test]
fn options_set_macros_and_the_release() {
    let mut options = Options::default();
    options.release = Release::Otp27;
    options.macros = vec![(atom!("X"), Term::tuple([(-1).into(), Term::string("a"), Term::binary([1])]))];
    assert_eq!(outcome(&World::default().parse("-v({?X, ?OTP_RELEASE}).", &options)), r#"{{-1,"a",<<1>>},27}"#);
}

#[test]
fn conditionals_choose_one_branch() {
    let source = "-define(A, 2). -if(?A > 2). -v(no). -elif(defined(A) andalso is_integer(?A)).
        -ifndef(A). -v(no). -else. -v(yes). -endif. -else. -v(no). -endif. -if(1 div 0 == 0). -v(no). -endif.";
    assert_eq!(run(source), "yes");
}

#[test]
fn disabling_maybe_frees_its_keywords() {
    assert_eq!(
        run("-feature(maybe_expr, disable). -if(not ?FEATURE_ENABLED(maybe_expr)). -v({maybe, else}). -endif."),
        "{'maybe','else'}"
    );
}

#[test]
fn errors_are_worded_and_placed_as_by_erlc() {
    for (source, message) in [
        ("-v(?A(1)).", "1:5: undefined macro 'A/1'"),
        ("-define(A(X), X). -v(?A).", "1:23: argument mismatch for macro 'A'"),
        ("-define(A(X), X). -v(?A(1,)).", "1:23: badly formed argument for macro 'A'"),
        ("-define(A, ?B). -define(B, ?A). -v(?A).", "1:37: circular macro 'A'"),
        ("-define(A, 1). -define(A, 2).", "1:24: redefining macro 'A'"),
        ("-define(LINE, 1).", "1:9: redefining predefined macro 'LINE'"),
        ("-define(A(X, X), 1).", "1:14: argument 'X' already used"),
        ("-define(A(X) 1).", "1:14: badly formed define: missing comma"),
        ("-define(A, 1.", "1:13: badly formed define: missing closing right parenthesis"),
        ("-v(?1).", "1:5: illegal macro call '?1'"),
        ("-v(?FUNCTION_NAME).", "1:5: ?FUNCTION_NAME can only be used within a function"),
        ("-include(a).", "1:10: badly formed 'include'"),
        ("-include_lib(\"a/b.hrl\").", "1:14: can't find include lib \"a/b.hrl\""),
        ("-endif.", "1:2: unbalanced '-endif'"),
        ("-ifdef(A).", "1:11: unterminated '-ifdef'"),
        ("-if(f()). -endif.", "1:2: badly formed 'if'"),
        ("-warning(\"w\").", "1:2: Warning: -warning(\"w\")."),
        ("-feature(x, enable).", "1:2: the feature 'x' does not exist."),
        (
            "-export([]). -feature(x, enable).",
            "1:15: feature directive not allowed after exports or record definitions",
        ),
    ] {
        assert_eq!(run(source), format!("m.erl:{message}"));
    }
}

#[test]
fn headers_are_found_nearby_on_the_path_in_applications_and_through_variables() {
    let world = World::with(&[
        ("inc/a.hrl", "-include(\"b.hrl\")."),
        ("inc/b.hrl", "-v(?FILE)."),
        ("/lib/app-1/include/c.hrl", "-v(?FILE)."),
        ("/top/d.hrl", "-v(?FILE)."),
    ]);
    let mut options = Options::default();
    options.includes = vec!["inc/".into()];
    let parsed = world.parse(
        r#"-include("a.hrl"). -include_lib("app/include/c.hrl"). -include("$TOP/d.hrl"). -include("e")."#,
        &options,
    );
    let expected = [
        r#""inc/b.hrl""#,
        r#""/lib/app-1/include/c.hrl""#,
        r#""/top/d.hrl""#,
        r#"m.erl:1:88: can't find include file "e""#,
    ];
    assert_eq!(outcome(&parsed), expected.join("\n"));
    assert_eq!(parsed.report.includes[0].tried, [Path::new("a.hrl")]);
    assert_eq!(parsed.report.missing[0].tried, ["e", "inc/e"].map(Path::new));
}

#[test]
fn a_header_is_read_once_for_all_modules() {
    let (world, headers, options) =
        (World::with(&[("a.hrl", "-define(A, {\"a\", 1.5}).")]), Headers::default(), Options::default());
    for (source, expected) in [("-v(\"x\").", "\"x\"\n{\"a\",1.5}"), ("-v(2.5).", "2.5\n{\"a\",1.5}")] {
        let source = format!("{source} -include(\"a.hrl\"). -v(?A).");
        let parsed =
            Preprocessor::new(Path::new("m.erl"), source.as_bytes(), &options, &world, &headers).unwrap().parse();
        assert_eq!(outcome(&parsed), expected);
    }
    assert_eq!(world.reads.get(), 1);
}

#[test]
fn a_header_that_others_have_included_gives_what_it_would_alone() {
    let header = r#"-define(A(X, Y), {X, "a", ?B, Y}). -define(B, 1.5). -record(r, {a = "r" :: string()}).
        -type t() :: #r{}. -record(s, {b = ?C}). -ifdef(D). -define(E, 1). -type d() :: d. -endif.
        -define(F(X, X), 1). -type. -type m() :: 'maybe'. g() -> maybe. -file("x", 7). -type late() :: t()."#;
    let (world, headers, mut options) = (World::with(&[("a.hrl", header)]), Headers::default(), Options::default());
    options.trace_macros = true;
    for before in
        ["", "-v(\"x\", 2.5).", "-define(B, 2). -define(C, c). -define(D, 1).", "-feature(maybe_expr, disable)."]
    {
        let source = format!("{before} -include(\"a.hrl\"). -feature(maybe_expr, enable). -v(?A(1, 2)). -v(?E).");
        let shared =
            Preprocessor::new(Path::new("m.erl"), source.as_bytes(), &options, &world, &headers).unwrap().parse();
        assert_eq!(format!("{shared:?}"), format!("{:?}", world.parse(&source, &options)));
    }
}

#[test]
fn a_doc_attribute_may_name_a_file() {
    let parsed =
        World::with(&[("a.md", "Text")]).parse(r#"-doc({file, "a.md"}). -doc {file, "b.md"}."#, &Options::default());
    assert_eq!(outcome(&parsed), "\"Text\"\nm.erl:1:24: Warning: can't find doc file \"b.md\"\n[]");
}

#[test]
fn latin_1_without_its_comment_ends_the_file() {
    let parsed = World::default().parse(b"-v(1).\n-v(\"\xe5\").\n-v(2).", &Options::default());
    assert_eq!(outcome(&parsed), "1\nm.erl:2:5: cannot translate from UTF-8\nm.erl:2:5: cannot parse file, giving up");
}

#[test]
fn the_trace_leads_from_a_call_to_its_definition() {
    let mut options = Options::default();
    options.trace_macros = true;
    let parsed = World::with(&[("a.hrl", "\n-define(A, 1).")]).parse("-include(\"a.hrl\"). f() -> ?A.", &options);
    let [call] = &parsed.report.macro_calls[..] else { panic!("one call") };
    assert_eq!(
        (call.call.at.position(), &*call.definition.file, call.definition.at.position()),
        ((1, 28), "a.hrl", (2, 9))
    );
    assert!(matches!(&parsed.forms[3], Form::Function(function) if function.clauses[0].body[0].at.is_expanded()));
}

#[test]
fn a_long_chain_of_macros_expands() {
    let chain: String = (0..50_000).map(|n| format!("-define(M{}, ?M{n}).\n", n + 1)).collect();
    assert_eq!(run(&format!("-define(M0, ok). {chain} -v(?M50000).")), "ok");
}

#[test]
fn endless_expansion_is_refused() {
    let refusal = "macros and includes expand to too many tokens, giving up";
    assert!(run("-define(A(X), X(X)). -v(?A(?A)).").ends_with(refusal));
    let header = "-include(\"a.hrl\"). ".repeat(20);
    assert!(outcome(&World::with(&[("a.hrl", &header)]).parse(&header, &Options::default())).ends_with(refusal));
}

#[test]
fn otp_27_does_not_count_an_empty_list_at_the_start_of_a_head() {
    let source = "f([], _) -> ?FUNCTION_ARITY.\ng([_], []) -> ?FUNCTION_ARITY.";
    let mut options = Options::default();
    options.release = Release::Otp27;
    assert_eq!(outcome(&World::default().parse(source, &options)), run("-v(1). -v(2)."));
    assert_eq!(run(source), run("-v(2). -v(2)."));
}

use proptest::prelude::*;

use super::*;

/// The text with what each name is taken for. Variables are numbered as they come.
fn annotated(text: &str) -> String {
    let (mut shown, mut done, mut numbers) = (String::new(), 0, Vec::new());
    for Mention { name, module, span, role } in Outline::new(text).mentions {
        let kind = match name.kind {
            Kind::Variable(number) => {
                numbers.extend((!numbers.contains(&number)).then_some(number));
                numbers.iter().position(|&known| known == number).unwrap().to_string()
            }
            Kind::Field(record) => format!("{record}."),
            kind => format!("{kind:?}")[..3].to_lowercase(),
        };
        let arity = match name.arity {
            Arity::None => String::new(),
            Arity::Is(arity) => format!("/{arity}"),
            Arity::Any => "/_".into(),
        };
        let module = module.map(|module| format!("{module}:")).unwrap_or_default();
        let mark = if role == Role::Definition { "!" } else { "" };
        shown += &format!("{}‹{mark}{module}{kind}{arity}›", &text[done..span.end as usize]);
        done = span.end as usize;
    }
    shown + &text[done..]
}

#[test]
fn funs_and_generators_shadow() {
    insta::assert_snapshot!(annotated("f(X, N) -> R = fun G(<<X:N>>, #{N := R}) -> G(X, R) end, [X || X <- X, R]."), @r"f‹!fun/2›(X‹!0›, N‹!1›) -> R‹!2› = fun G‹!3›(<<X‹!4›:N‹1›>>, #{N‹1› := R‹!5›}) -> G‹3›(X‹4›, R‹5›) end, [X‹6› || X‹!6› <- X‹0›, R‹2›].");
}

#[test]
fn branches_share_a_variable_only_if_it_is_used_after_them() {
    insta::assert_snapshot!(annotated("f() -> case 1 of {A, B} when A; B -> 1; [A, B] -> A end, B."), @r"f‹!fun/0›() -> case 1 of {A‹!0›, B‹!1›} when A‹0›; B‹1› -> 1; [A‹!2›, B‹!1›] -> A‹2› end, B‹1›.");
}

#[test]
fn try_has_sections() {
    insta::assert_snapshot!(annotated("f() -> try A = 1, catch g() of B -> A catch error:B:S -> S after h() end."), @r"f‹!fun/0›() -> try A‹!0› = 1, catch g‹fun/0›() of B‹!1› -> A‹0› catch error:B‹!2›:S‹!3› -> S‹3› after h‹fun/0›() end.");
}

#[test]
fn calls_funs_and_data_name_functions() {
    insta::assert_snapshot!(annotated("-module(m). f(M) -> ?MODULE:f(1), M:f(), fun o:'g h'/2, spawn(m, f, [1]), {o, g, [a | b]}."), @r"-module(m‹!mod›). f‹!fun/1›(M‹!0›) -> ?MODULE‹mac›:f‹fun/1›(1), M‹0›:f(), fun o‹mod›:'g h'‹o:fun/2›/2, spawn‹fun/3›(m, f‹fun/1›, [1]), {o, g, [a | b]}.");
}

#[test]
fn records_have_fields_and_types() {
    insta::assert_snapshot!(annotated("-record(r, {a = f() :: t(), b :: fun((t()) -> #r{})}). f(R) -> R#r.a, #r{b = #o:n{c = 1}}."), @r"-record(r‹!rec›, {a‹!r.› = f‹fun/0›() :: t‹typ/0›(), b‹!r.› :: fun((t‹typ/0›()) -> #r‹rec›{})}). f‹!fun/1›(R‹!0›) -> R‹0›#r‹rec›.a‹r.›, #r‹rec›{b‹r.› = #o‹mod›:n‹o:rec›{c‹o:n.› = 1}}.");
}

#[test]
fn attributes_name_things() {
    insta::assert_snapshot!(annotated(
        "-compile([{inline, [f/1, {g, 2}]}, {nowarn_unused_type, [{t, 0}]}, {no_auto_import, [abs/1]}]).
-spec f(T) -> m:t(T); (T) -> T.
-if(defined(A) andalso ?B).
-define(M(X), ??X ++ ?N(X, Y))."
    ), @r"
    -compile([{inline, [f‹fun/1›/1, {g‹fun/2›, 2}]}, {nowarn_unused_type, [{t‹typ/0›, 0}]}, {no_auto_import, [abs/1]}]).
    -spec f‹fun/1›(T‹!0›) -> m‹mod›:t‹m:typ/1›(T‹0›); (T‹!1›) -> T‹1›.
    -if(defined(A‹mac/_›) andalso ?B‹mac›).
    -define(M‹!mac/1›(X‹!2›), ??X‹2› ++ ?N‹mac/2›(X‹2›, Y‹!3›)).
    ");
}

#[test]
fn a_macro_may_define_a_function() {
    insta::assert_snapshot!(annotated("-define(F(N), N(_) -> a). -define(G, g() -> b). ?F(f)."), @"-define(F‹!mac/1›(N‹!0›), N‹0›(_) -> a). -define(G‹!mac›, g‹!fun/0›() -> b). ?F‹mac/1›(f‹!fun/1›).");
}

#[test]
fn a_mistake_stays_in_its_form() {
    insta::assert_snapshot!(annotated("a(X) -> case g(X,\nb(X) -> \"open, X.\nc(X) -> {X, \"\"}\n-type t() :: u().\nd(X) -> X € X."), @r#"
    a‹!fun/1›(X‹!0›) -> case g‹fun/_›(X‹0›,
    b‹!fun/1›(X‹!1›) -> "open, X.
    c‹!fun/1›(X‹!2›) -> {X‹2›, ""}
    -type t‹!typ/0›() :: u‹typ/0›().
    d‹!fun/1›(X‹!3›) -> X‹3› € X‹3›.
    "#);
}

#[test]
fn code_at_the_margin_or_in_a_string_starts_no_form() {
    insta::assert_snapshot!(annotated("f(X) -> if\nis_atom(X) -> \"\ng(X) -> ok.\n\" end."), @r#"
    f‹!fun/1›(X‹!0›) -> if
    is_atom‹fun/1›(X‹0›) -> "
    g(X) -> ok.
    " end.
    "#);
}

#[test]
fn nesting_is_not_limited_by_the_stack() {
    let text = format!("f(X) -> {}X.", "[{#r{a = fun() -> case <<#{".repeat(10_000));
    assert_eq!(Outline::new(&text).mentions.len(), 20_003);
}

const PIECES: [&str; 60] = [
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "<<",
    ">>",
    ",",
    ";",
    ":",
    "::",
    ".",
    ".\n",
    "\n",
    "#",
    "?",
    "||",
    "&&",
    "->",
    "<-",
    "=",
    ":=",
    "/",
    "-",
    "\n-",
    "1",
    "a",
    "\nf(",
    "X",
    "'é",
    "\"",
    "\"\"\"",
    "$",
    "~",
    "%",
    "🍵",
    "\\",
    "\r",
    "fun ",
    "end ",
    "case ",
    "of ",
    "try ",
    "catch ",
    "if ",
    "after ",
    "when ",
    "define(",
    "record(",
    "spec ",
    "type ",
    "export(",
    "import(a,",
    "include(\"a\"",
    "module(a",
    "ifdef(",
    "doc ",
    "MODULE",
    " ",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_has_an_outline(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..24), cursor in 0..40u32) {
        let text = pieces.concat();
        let outline = Outline::around(&text, Some(cursor));
        prop_assert!(outline.mentions.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start));
        for Mention { name, span, .. } in outline.mentions {
            let written = &text[span.bytes()];
            prop_assert!(written == name.atom.as_str() || written.starts_with('\''));
        }
        prop_assert!(outline.definitions.iter().all(|it| it.extent.touches(it.span.start) && it.extent.touches(it.span.end)));
    }
}

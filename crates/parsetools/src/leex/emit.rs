//! Writes a scanner as Erlang: a function for each state, and one for each action.
//!
//! A state takes the characters, the line and column, how many characters have been read, and the last rule that
//! matched with its length. It returns the `yystop()` of the run-time code.

use std::collections::BTreeMap;
use std::path::Path;

use super::dfa::State;
use super::read::{File, VARIABLES};
use super::regex::{NEWLINE, Span};
use crate::generated::{Module, Options};

const RUNTIME: &str = include_str!("runtime.hrl");

/// Gives the states the results that a prologue written for leex expects.
const PROLOGUE_STATES: &str = "\
yystate() -> 0.
yystate(S0, Cs0, L0, C0, N0, R0, M0) ->
    case yyresume(S0, Cs0, L0, C0, N0, R0, M0) of
        {R, N, N, Cs, L, C, final} when R =/= reject -> {R, N, Cs, L, C};
        {R, N, N, Cs, L, C, S} when R =/= reject -> {R, N, Cs, L, C, S};
        Stop -> Stop
    end.";

pub(super) fn module(file: &File, states: &[State], source: &Path, options: &Options) -> String {
    let mut module = Module::new(source, options);
    if let Some((name, template)) = &options.prologue {
        fill_in(&mut module, (name, template), file, states, options);
        return module.text;
    }
    module.enter(source, 1);
    module.name();
    module.leave();
    module.line("-export([string/1, string/2, token/2, token/3, tokens/2, tokens/3, format_error/1]).");
    module.quote("", &file.code);
    module.leave();
    module.line(format_args!("-define(YY_TAB_SIZE, {}).", options.tab_size.max(1)));
    if options.columns {
        module.line("-define(YY_COLUMNS, true).");
    }
    module.line(RUNTIME);
    write_states(&mut module, states);
    write_actions(&mut module, file);
    module.text
}

/// Copies a prologue, with generated code in place of its lines that start with `##`.
fn fill_in(module: &mut Module<'_>, prologue: (&Path, &str), file: &File, states: &[State], options: &Options) {
    let (name, template) = prologue;
    module.enter(name, 1);
    for (index, line) in template.lines().enumerate() {
        let marker = line.get(..5).unwrap_or_default();
        if matches!(marker, "##str" | "##tkn" | "##tks" | "##dfa" | "##act") {
            module.leave();
        }
        match marker {
            "##mod" => module.name(),
            "##cod" => module.quote("", &file.code),
            "##tab" => module.line(format_args!("tab_size() -> {}.", options.tab_size.max(1))),
            "##str" => module.line(prologue_export("string", "Cs", "do_string(Cs, L, C, Cs, [])", options)),
            "##tkn" => module.line(prologue_export("token", "K, Cs", "do_token(K, Cs, L, C)", options)),
            "##tks" => module.line(prologue_export("tokens", "K, Cs", "do_tokens(K, Cs, L, C)", options)),
            "##dfa" => {
                module.line(PROLOGUE_STATES);
                write_states(module, states);
            }
            "##act" => write_actions(module, file),
            _ => {
                module.line(line);
                continue;
            }
        }
        module.enter(name, index + 2);
    }
}

/// An exported function that calls the prologue, whose locations always have columns.
fn prologue_export(name: &str, arguments: &str, call: &str, options: &Options) -> String {
    if options.columns {
        return format!(
            "{name}({arguments}) -> {name}({arguments}, {{1, 1}}).\n{name}({arguments}, {{L, C}}) -> {call}."
        );
    }
    format!(
        "{name}({arguments}) -> {name}({arguments}, 1).
{name}({arguments}, L) ->
    C = 1,
    Lines = fun Lines({{more, _}} = More) -> More;
                Lines({{done, Result, Rest}}) -> {{done, Lines(Result), Rest}};
                Lines({{ok, Value, {{End, _}}}}) -> {{ok, Value, End}};
                Lines({{eof, {{End, _}}}}) -> {{eof, End}};
                Lines({{error, {{{{At, _}}, Module, Reason}}, {{End, _}}}}) -> {{error, {{At, Module, Reason}}, End}}
            end,
    Lines({call})."
    )
}

fn write_states(module: &mut Module<'_>, states: &[State]) {
    let names = (0..states.len()).map(|number| format!("yystate_{number}/6"));
    module.hide_from_dialyzer(names.chain(["yyresume/7".into()]));
    let resume = |number| format!("yyresume({number}, Cs, L, C, N, R, M) -> yystate_{number}(Cs, L, C, N, R, M)");
    let resumable = (0..states.len()).filter(|&number| number == 0 || !states[number].transitions.is_empty());
    module.line(resumable.map(resume).collect::<Vec<_>>().join(";\n") + ".\n");
    states.iter().enumerate().for_each(|(number, state)| write_state(module, number, state));
}

fn write_state(module: &mut Module<'_>, number: usize, state: &State) {
    let (received, matched) = state.rule.map_or(("R, M", "R, M".into()), |rule| ("_, _", format!("{rule}, N")));
    let mut clause = |character: &str, guard: &str, next: usize| {
        let (column, place) = if character == "10" { ("_", "L + 1, 1") } else { ("C", "L, C") };
        let head = format!("yystate_{number}([{character} | Cs], L, {column}, N, {received}){guard}");
        module.line(format_args!("{head} -> yystate_{next}(Cs, {place}, N + 1, {matched});"));
    };
    // Single characters come first, where they make one jump table. A newline is always one of them.
    let mut ranges = BTreeMap::<usize, Vec<String>>::new();
    for &((first, last), next) in &state.transitions {
        if last - first < 2 {
            (first..=last).for_each(|character| clause(&character.to_string(), "", next));
            continue;
        }
        if (first..=last).contains(&NEWLINE) {
            clause("10", "", next);
        }
        ranges.entry(next).or_default().push(guard((first, last)));
    }
    ranges.into_iter().for_each(|(next, guards)| clause("X", &format!(" when {}", guards.join("; ")), next));
    let name = if state.transitions.is_empty() && state.rule.is_some() { "final".into() } else { number.to_string() };
    module.line(format_args!("yystate_{number}(Cs, L, C, N, {received}) -> {{{matched}, N, Cs, L, C, {name}}}.\n"));
}

fn guard((first, last): Span) -> String {
    if last == u32::MAX { format!("X >= {first}") } else { format!("X >= {first}, X =< {last}") }
}

fn write_actions(module: &mut Module<'_>, file: &File) {
    const VALUES: [&str; 5] = ["lists:sublist(_Cs, _N)", "_N", "_L", "_C", "{_L, _C}"];
    let chosen = |names: [&str; 5], uses: [bool; 5]| {
        names.into_iter().zip(uses).filter_map(|(name, is_used)| is_used.then_some(name)).collect::<Vec<_>>().join(", ")
    };
    let clauses = file.actions.iter().enumerate().map(|(rule, action)| {
        let call = action.as_ref().map(|action| format!("yyaction_{rule}({})", chosen(VALUES, action.uses)));
        format!("yyaction({rule}, _N, _Cs, _L, _C) -> {}", call.as_deref().unwrap_or("skip_token"))
    });
    module.line(clauses.collect::<Vec<_>>().join(";\n") + ".");
    module.hide_from_dialyzer(["yyaction/5".into()].into_iter());
    for (rule, action) in file.actions.iter().enumerate() {
        let Some(action) = action else { continue };
        let arity = action.uses.iter().filter(|&&is_used| is_used).count();
        module.line(format_args!("\n-compile({{inline, yyaction_{rule}/{arity}}})."));
        module.quote(&format!(" yyaction_{rule}({}) ->", chosen(VARIABLES, action.uses)), &action.code);
        module.line("    .");
    }
}

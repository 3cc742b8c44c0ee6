//! Conflicts in yecc's words, with ecc's explanations as hints.

use std::fmt::Write;

use diagnostic::Problem;
use term::{Term, atom};

use super::check::Checked;
use crate::grammar::Item;
use crate::lr::{Action, Automaton, Clash, ConflictKind, Verdict};

/// How many conflicts one warning explains, and how many errors get an explanation.
const MOST_EXPLAINED: usize = 50;

pub(super) fn problems(automaton: &Automaton<'_>, checked: &Checked) -> Vec<Problem> {
    let explain = automaton.explainer();
    let (mut fatal, tolerated): (Vec<&Clash>, Vec<_>) =
        automaton.open_clashes().partition(|clash| clash.verdict == Verdict::Unresolved);
    fatal.sort_by_cached_key(|clash| order(automaton, &checked.terms, clash));
    let errors = fatal.into_iter().enumerate().map(|(index, clash)| {
        let mut problem = Problem::error("conflict", describe(automaton, clash));
        problem.hint = (index < MOST_EXPLAINED).then(|| explain(clash).to_string());
        problem
    });
    let mut problems: Vec<_> = errors.collect();

    let counts = [ConflictKind::ShiftReduce, ConflictKind::ReduceReduce].map(|kind| automaton.conflict_count(kind));
    if counts != [checked.expected_conflicts, 0] {
        let message = format!("conflicts: {} shift/reduce, {} reduce/reduce", counts[0], counts[1]);
        let mut hints: Vec<_> = tolerated.iter().take(MOST_EXPLAINED).map(|clash| explain(clash).to_string()).collect();
        if tolerated.len() > MOST_EXPLAINED {
            hints.push(format!("`ecc grammar` explains the other {}", tolerated.len() - MOST_EXPLAINED));
        }
        problems.push_mut(Problem::warning("conflicts", message)).hint = (!hints.is_empty()).then(|| hints.join("\n"));
    }
    if let Some(expected) = checked.expected_states.filter(|&expected| expected != automaton.state_count()) {
        let message = format!("expected {expected} states, but got {} states", automaton.state_count());
        problems.push(Problem::warning("n_states", message));
    }
    problems
}

/// yecc sorts its errors as terms: by terminal and state, and then by the symbols of the rules.
fn order(automaton: &Automaton<'_>, terms: &[Term], clash: &Clash) -> impl Ord + use<> {
    let spelt = |item: Item| {
        let rule = &automaton.grammar.rules[item.rule];
        let symbols = [&rule.head].into_iter().chain(&rule.body).map(|&symbol| terms[symbol].clone());
        (Vec::from_iter(symbols.chain(rule.body.is_empty().then(|| atom!("$empty").into()))), item.rule)
    };
    let [first, second] = clash.items;
    let rules = match automaton.kind(clash) {
        ConflictKind::ReduceReduce if first.rule > 0 => (false, spelt(first), Some(spelt(second))),
        kind => (kind == ConflictKind::Precedences, spelt(second), None),
    };
    (terms[clash.terminal].clone(), clash.state, rules)
}

/// What yecc prints when it is verbose.
pub(super) fn log(automaton: &Automaton<'_>, checked: &Checked) -> String {
    let grammar = automaton.grammar;
    let mut clashes: Vec<_> = automaton.clashes.iter().collect();
    clashes.sort_by_key(|clash| (clash.state, &checked.terms[clash.terminal]));
    let (mut log, mut declared) = (String::new(), String::new());
    for clash in clashes {
        let winner = match clash.verdict {
            Verdict::Unresolved | Verdict::Declared(Action::Reject | Action::Accept) => continue,
            Verdict::Shift | Verdict::Declared(Action::Shift(_)) => "shift",
            Verdict::Declared(_) if automaton.kind(clash) == ConflictKind::ShiftReduce => "reduce",
            Verdict::Declared(Action::Reduce(rule)) => grammar.name(grammar.rules[rule].head),
        };
        let (text, verb) =
            if clash.verdict == Verdict::Shift { (&mut log, "Conflict resolved") } else { (&mut declared, "Resolved") };
        _ = write!(text, "{}\n{verb} in favor of {winner}.\n\n", describe(automaton, clash));
    }
    if !declared.is_empty() {
        _ = write!(
            log,
            "\n*** Conflicts resolved by operator precedences:\n\n{declared}*** End of resolved conflicts\n\n"
        );
    }
    log
}

fn describe(automaton: &Automaton<'_>, clash: &Clash) -> String {
    let (grammar, state, [first, second]) = (automaton.grammar, clash.state, clash.items);
    let terminal = grammar.name(clash.terminal);
    let place = |item: Item| format!("(rule {} at location {})", item.rule, grammar.rules[item.rule].at);
    let reduction = |item: Item| {
        let rule = &grammar.rules[item.rule];
        let body = if rule.body.is_empty() { "'$empty'".into() } else { grammar.show_symbols(&rule.body) };
        format!("to {} from {body} {}", grammar.name(rule.head), place(item))
    };
    let (one, other) = match automaton.kind(clash) {
        ConflictKind::Precedences => {
            let [first, second] = clash.items.map(|item| {
                let precedence = grammar.item_precedence(item);
                format!("   {:?} {} {}\n", precedence.associativity, precedence.level, place(item))
            });
            let title = format!("Conflicting precedences of symbols when scanning {terminal} in state {state}");
            return format!("{title}:\n{first}      vs.\n{second}");
        }
        ConflictKind::ShiftReduce => {
            let target = automaton.states[state].goto(clash.terminal).unwrap_or_default();
            let sister = grammar.rules[second.rule].body.last().map_or("'$empty'", |&last| grammar.name(last));
            (second, format!("shift to state {target}, adding right sisters to {sister}"))
        }
        ConflictKind::ReduceReduce if first.rule == 0 => {
            (second, format!("reduce to rootsymbol {}", grammar.show_symbols(&grammar.rules[0].body)))
        }
        ConflictKind::ReduceReduce => (first, format!("reduce {}", reduction(second))),
    };
    let title = format!("Parse action conflict scanning symbol {terminal} in state {state}");
    format!("{title}:\n   Reduce {}\n      vs.\n   {other}.", reduction(one))
}

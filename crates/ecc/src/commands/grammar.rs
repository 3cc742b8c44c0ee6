//! `ecc grammar`: the states, conflicts and parse trees of a grammar.

use std::path::PathBuf;

use diagnostic::{Problem, Sources};
use erl_scan::Source;
use parsetools::{Automaton, ConflictKind, Grammar, Method};

use crate::console;
use crate::status::{Status, status};
use crate::terms::Input;

#[derive(clap::Args)]
pub struct Arguments {
    /// A .yrl file, or any other in BNF or EBNF; `-` for standard input
    file: PathBuf,
    /// Build canonical LR(1) instead of LALR(1)
    #[arg(long)]
    lr1: bool,
    /// Also print each state's items and actions
    #[arg(long, conflicts_with_all = ["json", "dot", "parse"])]
    states: bool,
    /// Print the state machine, or the parse tree, as JSON
    #[arg(long)]
    json: bool,
    /// Print the state machine for Graphviz
    #[arg(long, conflicts_with_all = ["json", "parse"])]
    dot: bool,
    /// Print the parse tree of this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    parse: Option<String>,
    /// Also print each shift and reduce, with the stack
    #[arg(long, requires = "parse", conflicts_with = "json")]
    trace: bool,
}

pub fn run(arguments: Arguments) -> Status {
    let input = Input::read(&arguments.file)?;
    let source = Source::decode(&input.bytes);
    let is_yrl = arguments.file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("yrl"));
    let read = if is_yrl { Grammar::from_yrl } else { Grammar::from_bnf };
    let shown = source.defect.map_or_else(|| read(&source.text), |defect| Err(vec![*defect])).and_then(|grammar| {
        input.report(grammar.warnings());
        show(&grammar, &arguments, &input).map_err(|problem| vec![*problem])
    });
    status(shown.unwrap_or_else(|problems| {
        input.report(&problems);
        false
    }))
}

fn show(grammar: &Grammar, arguments: &Arguments, input: &Input) -> Result<bool, Box<Problem>> {
    let method = if arguments.lr1 { Method::Canonical } else { Method::Lalr };
    let automaton = Automaton::new(grammar, method)?;
    if let Some(text) = &arguments.parse {
        return Ok(parse(&automaton, text, arguments, input));
    }
    if arguments.json {
        console::output(automaton.to_json() + "\n");
    } else if arguments.dot {
        console::output(automaton.to_dot());
    } else {
        let other = if arguments.lr1 { Method::Lalr } else { Method::Canonical };
        let count = Automaton::new(grammar, other).map_or("too many".into(), |other| other.state_count().to_string());
        console::output(format!("Rules:\n{grammar}\n"));
        if arguments.states {
            console::output(automaton.to_string());
        }
        console::output(format!("{} states in {method}; {count} in {other}\n", automaton.state_count()));
        console::output(format!("{}\n", tally(&automaton).unwrap_or("no conflicts".into())));
        automaton.conflicts().for_each(|conflict| console::output(format!("\n{conflict}\n")));
    }
    Ok(true)
}

/// The numbers of conflicts, if there are any.
fn tally(automaton: &Automaton<'_>) -> Option<String> {
    let kinds = [ConflictKind::ShiftReduce, ConflictKind::ReduceReduce, ConflictKind::Precedences];
    let [shifts, reductions, precedences] = kinds.map(|kind| automaton.conflict_count(kind));
    let more = if precedences > 0 { format!(", {precedences} of precedence") } else { String::new() };
    (shifts + reductions + precedences > 0)
        .then(|| format!("conflicts: {shifts} shift/reduce, {reductions} reduce/reduce{more}"))
}

fn parse(automaton: &Automaton<'_>, text: &str, arguments: &Arguments, input: &Input) -> bool {
    if let Some(tally) = tally(automaton) {
        let mut hint = String::from("the parser prefers to shift, and then the earlier rule");
        if automaton.conflicts().any(|conflict| conflict.only_in_lalr) {
            hint += "; --lr1 removes some of these conflicts";
        }
        input.report([&Problem::warning("conflicts", tally).with_hint(hint)]);
    }
    let mut trace = String::new();
    let parsed = if arguments.trace { automaton.trace(text, &mut trace) } else { automaton.parse(text) };
    if !trace.is_empty() {
        console::output(trace + "\n");
    }
    match &parsed {
        Ok(tree) if arguments.json => console::output(tree.to_json() + "\n"),
        Ok(tree) => console::output(tree.to_string()),
        Err(error) => {
            let problem = Problem::error("syntax_error", error.to_string()).at(error.location).in_file("<text>");
            console::error(&problem.render_erlc(&mut Sources::new(|_| Some(text.into()))));
        }
    }
    parsed.is_ok()
}

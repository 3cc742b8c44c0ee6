//! The state machine as text, JSON and Graphviz.

use std::fmt::{self, Write};

use rustc_hash::FxHashSet;
use serde_json::{Map, Value, json};

use super::{Action, Automaton, Conflict, Method, State};
use crate::grammar::{Item, Symbol};

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Method::Lalr => "LALR(1)",
            Method::Canonical => "canonical LR(1)",
        })
    }
}

impl Automaton<'_> {
    /// The items of a state with the names of their lookaheads, the kernel first.
    fn items(&self, state: &State) -> impl Iterator<Item = (Item, Vec<&str>)> {
        let names = |slot| state.lookaheads.members(slot).map(|terminal| self.grammar.name(terminal)).collect();
        self.cores[state.core].items.iter().map(move |&(item, slot)| (item, names(slot)))
    }

    fn item_lines(&self, state: &State) -> impl Iterator<Item = String> {
        self.items(state)
            .map(|(item, lookaheads)| format!("{}  [{}]", self.grammar.show_item(item), lookaheads.join(" ")))
    }

    fn gotos<'s>(&self, state: &'s State) -> &'s [(Symbol, usize)] {
        &state.transitions[state.transitions.partition_point(|&(symbol, _)| self.grammar.is_terminal(symbol))..]
    }

    /// The rules, states and conflicts as one JSON object, in the format that `ecc grammar --json` documents.
    pub fn to_json(&self) -> String {
        let grammar = self.grammar;
        let names = |symbols: &mut dyn Iterator<Item = Symbol>| symbols.map(|one| grammar.name(one)).collect::<Value>();
        let rules = grammar.rules.iter().map(|rule| {
            json!({ "head": grammar.name(rule.head), "body": names(&mut rule.body.iter().copied()), "line": rule.at.line() })
        });
        let conflict = |conflict: Conflict| {
            json!({
                "kind": conflict.kind.to_string(), "state": conflict.state, "terminal": conflict.terminal,
                "items": conflict.items, "input": conflict.input, "fitting_input": conflict.fitting_input,
                "only_in_lalr": conflict.only_in_lalr,
            })
        };
        let mut text = json!({
            "version": 1,
            "method": if self.method == Method::Lalr { "lalr1" } else { "lr1" },
            "terminals": names(&mut (0..grammar.terminals)),
            "nonterminals": names(&mut (grammar.terminals..grammar.symbols.len())),
            "rules": rules.collect::<Value>(),
            "conflicts": self.conflicts().map(conflict).collect::<Value>(),
        })
        .to_string();
        // As values, all the states at once would take many times the memory of their text.
        text.pop();
        for (number, state) in self.states.iter().enumerate() {
            let before = if number == 0 { r#","states":["# } else { "," };
            _ = write!(text, "{before}{}", self.state_json(state));
        }
        text + "]}"
    }

    fn state_json(&self, state: &State) -> Value {
        let name = |symbol| self.grammar.name(symbol).to_owned();
        let items = self
            .items(state)
            .map(|(item, lookaheads)| json!({ "rule": item.rule, "dot": item.dot, "lookaheads": lookaheads }));
        let actions = state.actions.iter().filter_map(|&(terminal, action)| match action {
            Action::Shift(state) => Some((name(terminal), json!({ "shift": state }))),
            Action::Reduce(rule) => Some((name(terminal), json!({ "reduce": rule }))),
            Action::Accept => Some((name(terminal), json!({ "accept": true }))),
            Action::Reject => None,
        });
        let gotos = self.gotos(state).iter().map(|&(symbol, target)| (name(symbol), target.into()));
        json!({ "items": items.collect::<Value>(), "actions": Map::from_iter(actions), "gotos": Map::from_iter(gotos) })
    }

    /// A Graphviz picture: each state with its kernel and its complete items, in red if it has a conflict.
    pub fn to_dot(&self) -> String {
        let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let conflicting: FxHashSet<_> = self.open_clashes().map(|clash| clash.state).collect();
        let mut text = String::from("digraph automaton {\n  rankdir=LR;\n  node [shape=box, fontname=monospace];\n");
        for (number, state) in self.states.iter().enumerate() {
            let core = &self.cores[state.core];
            let is_shown = |index: usize| index < core.kernel || self.grammar.rest(core.items[index].0).is_empty();
            let lines = self.item_lines(state).enumerate().filter(|(index, _)| is_shown(*index));
            let label: String = lines.map(|(_, line)| escape(&line) + "\\l").collect();
            let colour = if conflicting.contains(&number) { ", color=red" } else { "" };
            _ = writeln!(text, "  {number} [label=\"State {number}\\n{label}\"{colour}];");
            for &(symbol, target) in &state.transitions {
                let style = if self.grammar.is_terminal(symbol) { "" } else { ", style=dashed" };
                _ = writeln!(text, "  {number} -> {target} [label=\"{}\"{style}];", escape(self.grammar.name(symbol)));
            }
        }
        text + "}\n"
    }
}

/// Each state's items, with their lookaheads in brackets, and then its actions.
impl fmt::Display for Automaton<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, state) in self.states.iter().enumerate() {
            writeln!(f, "State {number}")?;
            self.item_lines(state).try_for_each(|line| writeln!(f, "  {line}"))?;
            for same in state.actions.chunk_by(|a, b| a.1 == b.1) {
                let terminals: Vec<_> = same.iter().map(|entry| entry.0).collect();
                write!(f, "    on {}: ", self.grammar.show_symbols(&terminals))?;
                match same[0].1 {
                    Action::Shift(target) => writeln!(f, "shift to {target}")?,
                    Action::Reduce(rule) => writeln!(f, "reduce by rule {rule}")?,
                    Action::Accept => writeln!(f, "accept")?,
                    Action::Reject => writeln!(f, "error, since it does not associate")?,
                }
            }
            for &(symbol, target) in self.gotos(state) {
                writeln!(f, "    after {}: go to {target}", self.grammar.name(symbol))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

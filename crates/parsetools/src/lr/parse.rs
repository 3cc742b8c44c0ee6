//! Runs the tables on some input.

use std::fmt::{self, Write};

use diagnostic::Location;
use unicode_width::UnicodeWidthStr;

use super::{Action, Automaton};
use crate::grammar::{END, Symbol};
use crate::tree::{Entry, Tree};
use crate::words::Word;

/// How many reductions in a row may leave the stack no lower than it has been. Conflicts can make that endless.
const MOST_IDLE_REDUCTIONS: usize = 200_000;
/// How much of the stack and of the input a line of a trace shows.
const TRACED_SYMBOLS: usize = 20;

/// Why some input is not a sentence of the grammar.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SyntaxError {
    /// Where the input stops making sense. For [`Automaton::parse_tokens`], the column counts tokens.
    pub location: Location,
    /// The text there, or `None` at the end.
    pub found: Option<String>,
    /// The names of the terminals that could come there.
    pub expected: Vec<String>,
    is_endless: bool,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found = self.found.as_ref().map_or("end of input".into(), |text| format!("{text:?}"));
        match &self.expected[..] {
            _ if self.is_endless => write!(f, "the grammar reduces without end before {found}"),
            [] => write!(f, "unexpected {found}"),
            [only] => write!(f, "unexpected {found}; expected {only}"),
            [others @ .., last] => write!(f, "unexpected {found}; expected {} or {last}", others.join(", ")),
        }
    }
}

impl std::error::Error for SyntaxError {}

/// A symbol on the stack, the state after it, and where its nodes start among those that have no parent yet.
struct Frame {
    symbol: Symbol,
    state: usize,
    first_orphan: usize,
}

#[derive(PartialEq)]
enum Prospect {
    Taken,
    Refused,
    Endless,
}

impl<'g> Automaton<'g> {
    /// Parses a text. It is divided by longest match, and white space between terminals is skipped.
    pub fn parse(&self, text: &str) -> Result<Tree<'g>, SyntaxError> {
        self.run(&self.grammar.words(text), None)
    }

    /// Like [`Automaton::parse`], and appends a line for each step to `trace`: the action, the stack and the input.
    pub fn trace(&self, text: &str, trace: &mut String) -> Result<Tree<'g>, SyntaxError> {
        let mut steps = Vec::new();
        let parsed = self.run(&self.grammar.words(text), Some(&mut steps));
        let [first, second] = [0, 1].map(|column| steps.iter().map(|step| step[column].width()).max().unwrap_or(0));
        for [action, stack, input] in &steps {
            let gaps = [first - action.width(), second - stack.width()].map(|width| " ".repeat(width));
            _ = writeln!(trace, "{}", format!("{action}{}  {stack}{} • {input}", gaps[0], gaps[1]).trim_end());
        }
        parsed
    }

    /// Parses tokens, each of which is the name of a terminal, with or without its quotes, and a text for the tree.
    pub fn parse_tokens<'a>(
        &self,
        tokens: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Tree<'g>, SyntaxError> {
        self.run(&self.grammar.named_words(tokens), None)
    }

    fn run(&self, mut words: &[Word], mut trace: Option<&mut Vec<[String; 3]>>) -> Result<Tree<'g>, SyntaxError> {
        let grammar = self.grammar;
        let mut stack = vec![Frame { symbol: END, state: 0, first_orphan: 0 }];
        let (mut nodes, mut orphans) = (Vec::new(), Vec::new());
        while let [word, rest @ ..] = words {
            // Looking before reducing keeps the stack that tells what was expected.
            let terminal = match word.terminal.map(|terminal| (terminal, self.prospect(&stack, terminal))) {
                Some((terminal, Prospect::Taken)) => terminal,
                other => return Err(self.error(&stack, word, matches!(other, Some((_, Prospect::Endless))))),
            };
            while let Some(action) = self.states[stack[stack.len() - 1].state].action(terminal) {
                if let Some(trace) = &mut trace {
                    trace.push(self.describe_step(action, &stack, words));
                }
                if let Action::Shift(state) = action {
                    stack.push(Frame { symbol: terminal, state, first_orphan: orphans.len() });
                    orphans.push(nodes.len());
                    nodes.push(Entry::Leaf(terminal, word.clone()));
                }
                let Action::Reduce(rule) = action else { break };
                let (head, kept) = (grammar.rules[rule].head, stack.len() - grammar.rules[rule].body.len());
                let first_orphan = stack.get(kept).map_or(orphans.len(), |frame| frame.first_orphan);
                stack.truncate(kept);
                stack.push(Frame { symbol: head, state: self.after(stack[kept - 1].state, head), first_orphan });
                if !grammar.symbols[head].is_helper {
                    nodes.push(Entry::Branch { rule, children: orphans.split_off(first_orphan) });
                    orphans.push(nodes.len() - 1);
                }
            }
            words = rest;
        }
        Ok(Tree { grammar, nodes })
    }

    fn after(&self, state: usize, head: Symbol) -> usize {
        self.states[state].goto(head).expect("a state that starts a rule has a move on its head")
    }

    /// What would come of a terminal, after the reductions that it causes.
    fn prospect(&self, mut stack: &[Frame], terminal: Symbol) -> Prospect {
        let (mut pushed, mut idle) = (Vec::new(), 0);
        let top = |stack: &[Frame], pushed: &[usize]| pushed.last().copied().unwrap_or(stack[stack.len() - 1].state);
        while idle < MOST_IDLE_REDUCTIONS {
            let rule = match self.states[top(stack, &pushed)].action(terminal) {
                Some(Action::Reduce(rule)) => &self.grammar.rules[rule],
                Some(Action::Shift(_) | Action::Accept) => return Prospect::Taken,
                Some(Action::Reject) | None => return Prospect::Refused,
            };
            let popped = rule.body.len().saturating_sub(pushed.len());
            pushed.truncate(pushed.len() + popped - rule.body.len());
            stack = &stack[..stack.len() - popped];
            pushed.push(self.after(top(stack, &pushed), rule.head));
            idle = if popped > 0 { 0 } else { idle + 1 };
        }
        Prospect::Endless
    }

    fn error(&self, stack: &[Frame], word: &Word, is_endless: bool) -> SyntaxError {
        let terminals = (1..self.grammar.terminals).chain([END]);
        let expected = terminals.filter(|&terminal| self.prospect(stack, terminal) == Prospect::Taken);
        let name = |terminal| if terminal == END { "end of input" } else { self.grammar.name(terminal) }.into();
        let found = (word.terminal != Some(END)).then(|| word.text.clone());
        SyntaxError { location: word.at, found, expected: expected.map(name).collect(), is_endless }
    }

    /// The action, the stack and the input.
    fn describe_step(&self, action: Action, stack: &[Frame], words: &[Word]) -> [String; 3] {
        let grammar = self.grammar;
        let action = match action {
            Action::Shift(_) => format!("shift {}", grammar.name(words[0].terminal.unwrap_or(END))),
            Action::Reduce(rule) => format!("reduce {}", grammar.show_rule(rule)),
            Action::Accept | Action::Reject => "accept".into(),
        };
        let hidden = (stack.len() - 1).saturating_sub(TRACED_SYMBOLS);
        let frames = stack[hidden + 1..].iter().map(|frame| format!(" {} {}", grammar.name(frame.symbol), frame.state));
        let bottom = if hidden > 0 { "…" } else { "0" };
        let input = words.iter().take(TRACED_SYMBOLS).map(|word| word.text.replace('\n', "\\n"));
        let input: Vec<_> = input.chain((words.len() > TRACED_SYMBOLS + 1).then(|| "…".into())).collect();
        [action, bottom.to_owned() + &frames.collect::<String>(), input.join(" ")]
    }
}

//! Parse trees. They are flat, so that no depth can overflow the stack.

use std::fmt::{self, Write};

use diagnostic::Location;
use serde_json::json;

use crate::grammar::{Grammar, Symbol};
use crate::spelling::Spelling;
use crate::words::Word;

/// Below this depth, a printed node shows its depth as a number.
const DEEPEST_INDENT: usize = 100;

/// A derivation of some input. It prints with one node a line.
#[derive(Clone, Debug)]
pub struct Tree<'g> {
    pub(crate) grammar: &'g Grammar,
    /// Children come before their parents.
    pub(crate) nodes: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub(crate) enum Entry {
    Leaf(Symbol, Word),
    Branch { rule: usize, children: Vec<usize> },
}

/// A terminal with its text, or a nonterminal with its children.
#[derive(Clone, Copy, Debug)]
pub struct Node<'t> {
    tree: &'t Tree<'t>,
    index: usize,
}

impl<'t> Node<'t> {
    /// The name of the symbol, as the grammar prints it.
    pub fn symbol(self) -> &'t str {
        let grammar = self.tree.grammar;
        grammar.name(match self.tree.nodes[self.index] {
            Entry::Leaf(terminal, _) => terminal,
            Entry::Branch { rule, .. } => grammar.rules[rule].head,
        })
    }

    /// The number of the rule that derives a nonterminal, as the grammar prints it.
    pub fn rule(self) -> Option<usize> {
        if let Entry::Branch { rule, .. } = self.tree.nodes[self.index] { Some(rule) } else { None }
    }

    /// The text of a terminal, and where it starts.
    pub fn token(self) -> Option<(&'t str, Location)> {
        if let Entry::Leaf(_, word) = &self.tree.nodes[self.index] { Some((&word.text, word.at)) } else { None }
    }

    /// The children. What EBNF's brackets and repetitions match is among them, without a node of its own.
    pub fn children(self) -> impl DoubleEndedIterator<Item = Node<'t>> + ExactSizeIterator {
        let children = match &self.tree.nodes[self.index] {
            Entry::Leaf(..) => &[][..],
            Entry::Branch { children, .. } => children,
        };
        children.iter().map(move |&index| Node { index, ..self })
    }

    /// The text of a terminal, unless its name says it all.
    fn telling_text(self) -> Option<&'t str> {
        let Entry::Leaf(terminal, word) = &self.tree.nodes[self.index] else { return None };
        let spellings = &self.tree.grammar.symbols[*terminal].spellings;
        (!matches!(spellings.first(), Some(Spelling::Literal(name)) if *name == word.text)).then_some(&word.text)
    }
}

impl Tree<'_> {
    /// The node of the root symbol.
    pub fn root(&self) -> Node<'_> {
        Node { tree: self, index: self.nodes.len() - 1 }
    }

    /// Each node before its children, with its depth and whether it is the last of its parent.
    fn walk(&self) -> impl Iterator<Item = (Node<'_>, usize, bool)> {
        let mut pending = vec![(self.root(), 0, true)];
        std::iter::from_fn(move || {
            let visit @ (node, depth, _) = pending.pop()?;
            pending.extend(node.children().rev().enumerate().map(|(index, child)| (child, depth + 1, index == 0)));
            Some(visit)
        })
    }

    /// The tree as one JSON object: `symbol`, and either `rule` and `children` or `text`, `line` and `column`.
    pub fn to_json(&self) -> String {
        let (mut text, mut open) = (String::new(), 0);
        for (node, depth, _) in self.walk() {
            text += &"]}".repeat(open - depth);
            let (comma, symbol) = (if text.ends_with('}') { "," } else { "" }, json!(node.symbol()));
            open = depth + usize::from(node.rule().is_some());
            _ = match node.token() {
                Some((word, at)) => {
                    let (word, (line, column)) = (json!(word), at.position());
                    write!(text, r#"{comma}{{"symbol":{symbol},"text":{word},"line":{line},"column":{column}}}"#)
                }
                None => write!(text, r#"{comma}{{"symbol":{symbol},"rule":{},"children":["#, json!(node.rule())),
            };
        }
        text + &"]}".repeat(open)
    }
}

impl fmt::Display for Tree<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut margin = Vec::new();
        for (node, depth, is_last) in self.walk() {
            if depth > DEEPEST_INDENT {
                write!(f, "{}[{depth}] ", margin.concat())?;
            } else if depth > 0 {
                margin.truncate(depth - 1);
                write!(f, "{}{}", margin.concat(), if is_last { "└─ " } else { "├─ " })?;
                margin.push(if is_last { "   " } else { "│  " });
            }
            match node.telling_text() {
                Some(text) => writeln!(f, "{} {}", node.symbol(), text.replace('\n', "\\n"))?,
                None => writeln!(f, "{}", node.symbol())?,
            }
        }
        Ok(())
    }
}

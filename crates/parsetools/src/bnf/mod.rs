//! BNF and EBNF, turned into plain rules.
//!
//! A nonterminal for `[ ]` or `( )` would make the parser decide early, and so cause conflicts that the language
//! does not have. They are multiplied out instead, as far as that stays small. A repetition is a left-recursive
//! helper that all its uses share.

mod syntax;
mod textbook;
mod tokens;

use diagnostic::{Location, Problem};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::GrammarError;
use crate::generated::{self, has_errors};
use crate::grammar::{Declaration, Grammar, Rule};
use crate::limits::{Budget, Limited};
use crate::spelling::Spelling;
use syntax::{Definition, Factor, Primary, Sequence};

/// How many plain rules one alternative may be multiplied into.
const MOST_EXPANSIONS: usize = 64;

/// A symbol, before it is known how many terminals there are.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reference {
    Terminal(usize),
    Nonterminal(usize),
}

type Bodies = Vec<Vec<Reference>>;

#[derive(Default)]
struct Expander {
    terminals: IndexMap<Spelling, String, FxBuildHasher>,
    /// By name, and whether they are helpers.
    nonterminals: IndexMap<(String, bool), Declaration, FxBuildHasher>,
    rules: Vec<(usize, Vec<Reference>, Location)>,
    problems: Vec<Problem>,
    budget: Budget,
}

impl Grammar {
    /// Reads BNF or EBNF. The first rule defines the root symbol.
    ///
    /// # Errors
    /// A syntax error, or each undefined and non-terminating symbol; followed by the warnings.
    pub fn from_bnf(text: &str) -> Result<Grammar, Vec<Problem>> {
        // Textbook notation is only for what has no meaning as plain EBNF.
        if let Some(Ok(grammar)) = tokens::scan_plain(text).map(|tokens| Grammar::from_words(Ok(tokens))) {
            return Ok(grammar);
        }
        let quoted = || Grammar::from_words(tokens::scan(text));
        match tokens::scan_unquoted(text) {
            // With ranges, the marks that end rules in other dialects would be terminals.
            Some(tokens) if text.trim_end().ends_with([';', '.']) => quoted().or_else(|_| Grammar::from_words(tokens)),
            Some(tokens) => Grammar::from_words(tokens),
            None => quoted(),
        }
    }

    /// Like [`from_bnf`](Self::from_bnf), with an error that `?` can pass on.
    pub fn bnf(text: &str) -> Result<Grammar, GrammarError> {
        Grammar::from_bnf(text).map_err(GrammarError::from)
    }

    fn from_words(tokens: Result<Vec<tokens::Token<'_>>, Box<Problem>>) -> Result<Grammar, Vec<Problem>> {
        let (mut expander, tokens) = (Expander::default(), tokens.map_err(|problem| vec![*problem])?);
        let definitions = syntax::read(&tokens, &mut expander.problems).map_err(|problem| vec![*problem])?;
        expander.define(&definitions).map_err(|problem| vec![*problem])?;
        let mut problems = std::mem::take(&mut expander.problems);
        let mut grammar = expander.finish();
        problems.extend(grammar.non_terminating());
        let reachable = grammar.reachable();
        for symbol in grammar.nonterminals().filter(|&symbol| !reachable[symbol] && !grammar.symbols[symbol].is_helper)
        {
            let root = grammar.show_symbols(&grammar.rules[0].body);
            let message = format!("symbol {} is unreachable from {root}", grammar.name(symbol));
            problems.push(Problem::warning("unreachable_symbol", message).at(grammar.symbols[symbol].at));
        }
        generated::sort(&mut problems);
        if has_errors(&problems) {
            return Err(problems);
        }
        grammar.warnings = problems;
        Ok(grammar)
    }
}

impl Expander {
    fn define(&mut self, definitions: &[Definition]) -> Limited {
        let declare = |Definition { name, written, at, .. }: &Definition| {
            let entry = self.nonterminals.entry((name.clone(), false));
            let head = entry.index();
            entry.or_insert(Declaration { name: written.clone(), at: *at, ..Declaration::default() });
            head
        };
        let heads: Vec<_> = definitions.iter().map(declare).collect();
        for (definition, head) in definitions.iter().zip(heads) {
            for sequence in &definition.choice {
                let bodies = self.sequence(sequence)?;
                self.rules.extend(bodies.into_iter().map(|body| (head, body, sequence.at)));
            }
        }
        Ok(())
    }

    fn sequence(&mut self, sequence: &Sequence) -> Limited<Bodies> {
        let mut bodies = vec![Vec::new()];
        for factor in &sequence.factors {
            let mut endings = self.factor(factor, sequence.at)?;
            if bodies.len() * endings.len() > MOST_EXPANSIONS {
                let name = format!("({factor})");
                endings = vec![vec![self.helper(name, sequence.at, |_| endings)]];
            }
            let copied: usize = bodies.iter().map(Vec::len).sum::<usize>() * (endings.len() - 1);
            self.budget.spend(copied + bodies.len() * endings.iter().map(Vec::len).sum::<usize>())?;
            bodies = match &endings[..] {
                [only] => {
                    bodies.iter_mut().for_each(|body| body.extend(only));
                    bodies
                }
                _ => bodies
                    .iter()
                    .flat_map(|body| endings.iter().map(move |ending| [&body[..], ending].concat()))
                    .collect(),
            };
        }
        Ok(distinct(bodies))
    }

    fn factor(&mut self, factor: &Factor, at: Location) -> Limited<Bodies> {
        let mut bodies = match &factor.primary {
            Primary::Literal(text) => vec![vec![self.terminal(Spelling::Literal(text.clone()), &factor.primary)]],
            Primary::Name(name, at) => vec![vec![self.name(name, *at, &factor.primary)]],
            Primary::Group(choice) => {
                let expanded: Limited<Vec<_>> = choice.iter().map(|sequence| self.sequence(sequence)).collect();
                distinct(expanded?.concat())
            }
        };
        // Repeating nothing would be ambiguous, so that case is taken out of the repetition.
        let is_optional = factor.is_optional || bodies.iter().any(Vec::is_empty);
        bodies.retain(|body| !body.is_empty());
        if factor.repeats && !bodies.is_empty() {
            let once_or_again = |itself| {
                let again: Bodies = bodies.iter().map(|body| [&[itself], &body[..]].concat()).collect();
                [bodies, again].concat()
            };
            bodies = vec![vec![self.helper(format!("{}+", factor.primary), at, once_or_again)]];
        }
        Ok(is_optional.then(Vec::new).into_iter().chain(bodies).collect())
    }

    fn terminal(&mut self, spelling: Spelling, written: &Primary) -> Reference {
        let entry = self.terminals.entry(spelling);
        let terminal = Reference::Terminal(entry.index());
        entry.or_insert_with(|| written.to_string());
        terminal
    }

    fn name(&mut self, name: &str, at: Location, written: &Primary) -> Reference {
        if let Some(index) = self.nonterminals.get_index_of(&(name.to_owned(), false)) {
            return Reference::Nonterminal(index);
        }
        // Taking an undefined name for a terminal keeps its users from being called non-terminating too.
        let spelling = Spelling::built_in(name).unwrap_or_else(|| {
            let hint = "define it, or put a terminal in quotes; NUMBER, IDENT and STRING are built in";
            let problem = Problem::error("undefined_symbol", format!("symbol {written} is undefined"));
            self.problems.push(problem.at(at).with_hint(hint));
            Spelling::Literal(name.into())
        });
        self.terminal(spelling, written)
    }

    /// The helper of this name, whose rules are made on its first use.
    fn helper(&mut self, name: String, at: Location, bodies: impl FnOnce(Reference) -> Bodies) -> Reference {
        let declaration = Declaration { name: name.clone(), at, is_helper: true, ..Declaration::default() };
        let (head, earlier) = self.nonterminals.insert_full((name, true), declaration);
        if earlier.is_none() {
            self.rules.extend(bodies(Reference::Nonterminal(head)).into_iter().map(|body| (head, body, at)));
        }
        Reference::Nonterminal(head)
    }

    fn finish(mut self) -> Grammar {
        let named = |name: &str| Declaration { name: name.into(), ..Declaration::default() };
        let start = 1 + self.terminals.len();
        let number = |reference| match reference {
            Reference::Terminal(index) => 1 + index,
            Reference::Nonterminal(index) => start + 1 + index,
        };
        self.rules.sort_by_key(|&(head, ..)| self.nonterminals[head].is_helper.then_some(head));
        let mut rules = vec![Rule { head: start, body: vec![start + 1], at: self.nonterminals[0].at }];
        rules.extend(self.rules.into_iter().map(|(head, body, at)| Rule {
            head: number(Reference::Nonterminal(head)),
            body: body.into_iter().map(number).collect(),
            at,
        }));
        let terminals = self
            .terminals
            .into_iter()
            .map(|(spelling, name)| Declaration { spellings: vec![spelling], ..named(&name) });
        let symbols = [named("$end")].into_iter().chain(terminals).chain([named("$start")]);
        Grammar::new(symbols.chain(self.nonterminals.into_values()).collect(), start, rules, "::=")
    }
}

fn distinct(bodies: Bodies) -> Bodies {
    IndexSet::<_, FxBuildHasher>::from_iter(bodies).into_iter().collect()
}

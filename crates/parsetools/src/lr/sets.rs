//! Sets of terminals, and the one fixpoint that FIRST sets and both kinds of lookahead need.

use crate::grammar::{Grammar, Item, Symbol};
use crate::limits::{Budget, Limited};

/// A numbered series of sets of terminals, as rows of bits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Sets {
    width: usize,
    words: Vec<u64>,
}

impl Sets {
    pub fn new(grammar: &Grammar, count: usize, budget: &mut Budget) -> Limited<Self> {
        let width = grammar.terminals.div_ceil(64);
        budget.spend(count * width)?;
        Ok(Sets { width, words: vec![0; count * width] })
    }

    pub fn len(&self) -> usize {
        self.words.len() / self.width
    }

    pub fn row(&self, set: usize) -> &[u64] {
        &self.words[set * self.width..][..self.width]
    }

    /// Copies of some of the sets.
    pub fn select(&self, sets: impl IntoIterator<Item = usize>) -> Sets {
        Sets { width: self.width, words: sets.into_iter().flat_map(|set| self.row(set)).copied().collect() }
    }

    pub fn insert(&mut self, set: usize, terminal: Symbol) {
        self.words[set * self.width + terminal / 64] |= 1 << (terminal % 64);
    }

    pub fn contains(&self, set: usize, terminal: Symbol) -> bool {
        self.row(set)[terminal / 64] & 1 << (terminal % 64) != 0
    }

    pub fn members(&self, set: usize) -> impl Iterator<Item = Symbol> {
        self.row(set).iter().enumerate().flat_map(|(index, &word)| {
            let remainders = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            remainders.take_while(|&rest| rest != 0).map(move |rest| index * 64 + rest.trailing_zeros() as usize)
        })
    }

    /// Adds `row` to a set.
    pub fn add(&mut self, set: usize, row: &[u64]) {
        self.words[set * self.width..].iter_mut().zip(row).for_each(|(word, more)| *word |= more);
    }

    /// Adds each of `others` to the sets from `first` on.
    pub fn add_all(&mut self, first: usize, others: &Sets) {
        self.add(first, &others.words);
    }

    fn absorb(&mut self, set: usize, other: usize) {
        for word in 0..self.width {
            self.words[set * self.width + word] |= self.words[other * self.width + word];
        }
    }

    /// Grows the sets until each holds those that `includes` lists for it.
    ///
    /// This is DeRemer and Pennello's "digraph": one union an edge, with each cycle found as Tarjan does.
    pub fn close(&mut self, includes: &[Vec<usize>]) {
        const FINISHED: usize = usize::MAX;
        let mut depths = vec![0; includes.len()];
        let (mut unfinished, mut path) = (Vec::new(), Vec::new());
        for root in 0..includes.len() {
            let mut entering = (depths[root] == 0).then_some(root);
            loop {
                if let Some(set) = entering.take() {
                    unfinished.push(set);
                    depths[set] = unfinished.len();
                    path.push((set, depths[set], includes[set].as_slice()));
                }
                let Some((set, depth, edges)) = path.last_mut() else { break };
                match **edges {
                    [other, ..] if depths[other] == 0 => entering = Some(other),
                    [other, ..] => {
                        *edges = &edges[1..];
                        depths[*set] = depths[*set].min(depths[other]);
                        self.absorb(*set, other);
                    }
                    [] => {
                        if depths[*set] == *depth {
                            for member in unfinished.drain(*depth - 1..) {
                                depths[member] = FINISHED;
                                self.absorb(member, *set);
                            }
                        }
                        path.pop();
                    }
                }
            }
        }
    }
}

/// For each item, the terminals that the rest of its rule can start with, and whether that rest can be empty.
pub(super) struct First {
    sets: Sets,
    nullable: Vec<bool>,
    /// The set of each rule's first item. The sets of the symbols come before all those.
    starts: Vec<usize>,
}

impl First {
    pub fn new(grammar: &Grammar, budget: &mut Budget) -> Limited<Self> {
        let mut includes = vec![Vec::new(); grammar.symbols.len()];
        let (mut nullable, mut starts) = (vec![false; includes.len()], Vec::new());
        for rule in &grammar.rules {
            let start = *starts.push_mut(includes.len());
            includes[rule.head].push(start);
            for (dot, &symbol) in rule.body.iter().enumerate() {
                includes.push(if grammar.is_nullable(symbol) { vec![symbol, start + dot + 1] } else { vec![symbol] });
            }
            includes.push(Vec::new());
            let solid = rule.body.iter().rposition(|&symbol| !grammar.is_nullable(symbol));
            nullable.extend((0..=rule.body.len()).map(|dot| Some(dot) > solid));
        }
        let mut sets = Sets::new(grammar, includes.len(), budget)?;
        (0..grammar.terminals).for_each(|terminal| sets.insert(terminal, terminal));
        sets.close(&includes);
        Ok(First { sets, nullable, starts })
    }

    pub fn of(&self, item: Item) -> (&[u64], bool) {
        let set = self.starts[item.rule] + item.dot;
        (self.sets.row(set), self.nullable[set])
    }
}

//! Chooses one action for each state and terminal, by yecc's rules of precedence.

use std::cmp::Ordering;

use super::cores::Core;
use super::state::{Action, State};
use crate::grammar::{Associativity, Grammar, Item, Precedence, Symbol};
use crate::limits::{Budget, Limited};

/// Two items that want different things on the same terminal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clash {
    pub state: usize,
    pub terminal: Symbol,
    /// A shift comes before a reduction, and an earlier rule before a later.
    pub items: [Item; 2],
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// Precedence chose this action.
    Declared(Action),
    /// Neither has a precedence, so the shift wins. `Expect` counts these.
    Shift,
    /// yecc gives up.
    Unresolved,
}

impl Grammar {
    /// The precedence of an item's action. A rule's head lends its own to the reduction, and to the last shift.
    pub(crate) fn item_precedence(&self, item: Item) -> Precedence {
        let rule = &self.rules[item.rule];
        match *self.rest(item) {
            [] => self.precedence(rule.body.iter().copied().chain([rule.head])),
            [last] => self.precedence([last, rule.head].into_iter()),
            [next, ..] => self.symbols[next].precedence,
        }
    }
}

pub(super) fn choose(
    grammar: &Grammar,
    core: &Core,
    state: &State,
    number: usize,
    clashes: &mut Vec<Clash>,
    budget: &mut Budget,
) -> Limited<Vec<(Symbol, Action)>> {
    let mut wishes = Vec::new();
    for &(item, slot) in &core.items {
        let before = wishes.len();
        match grammar.rest(item).first() {
            Some(&next) => wishes.extend(grammar.is_terminal(next).then_some((next, item))),
            None => wishes.extend(state.lookaheads.members(slot).map(|terminal| (terminal, item))),
        }
        budget.spend(wishes.len() - before)?;
    }
    wishes.sort_unstable();
    let choices = wishes.chunk_by(|a, b| a.0 == b.0).map(|wishes| {
        let terminal = wishes[0].0;
        let mut report = |items, verdict| clashes.push(Clash { state: number, terminal, items, verdict });
        let items = wishes.iter().map(|wish| wish.1);
        let shift = shifting_item(grammar, items.clone().filter(|&item| !grammar.rest(item).is_empty()), &mut report);
        let mut complete = items.filter(|&item| grammar.rest(item).is_empty()).peekable();
        let accept = complete.next_if(|item| item.rule == 0);
        if let (Some(accept), Some(&rival)) = (accept, complete.peek()) {
            report([accept, rival], Verdict::Unresolved);
        }
        let reduction = complete.reduce(|first, second| stronger_reduction(grammar, [first, second], &mut report));
        let shifted = || state.goto(terminal).map_or(Action::Reject, Action::Shift);
        let action = match (shift, reduction) {
            (Some(shift), Some(reduction)) => {
                let verdict = shift_or_reduce(grammar, shift, shifted(), reduction);
                report([shift, reduction], verdict);
                if let Verdict::Declared(action) = verdict { action } else { shifted() }
            }
            _ if accept.is_some() => Action::Accept,
            (None, Some(reduction)) => Action::Reduce(reduction.rule),
            (_, None) => shifted(),
        };
        (terminal, action)
    });
    Ok(choices.collect())
}

/// The item whose precedence a shift has: one that ends with the terminal, if there is one.
fn shifting_item(
    grammar: &Grammar,
    items: impl Iterator<Item = Item> + Clone,
    report: &mut impl FnMut([Item; 2], Verdict),
) -> Option<Item> {
    let rank = |&item: &Item| (grammar.rest(item).len() == 1, grammar.item_precedence(item));
    let mut claims: Vec<_> =
        items.clone().filter(|item| matches!(rank(item), (true, claim) if claim != Precedence::default())).collect();
    claims.sort_by_key(rank);
    if let [first, second, ..] = claims[..] {
        report([first, second], Verdict::Unresolved);
    }
    items.max_by_key(rank)
}

fn stronger_reduction(grammar: &Grammar, items: [Item; 2], report: &mut impl FnMut([Item; 2], Verdict)) -> Item {
    let [first, second] = items.map(|item| grammar.item_precedence(item).level);
    if first == second {
        report(items, Verdict::Unresolved);
        return items[0];
    }
    let winner = items[usize::from(second > first)];
    report(items, Verdict::Declared(Action::Reduce(winner.rule)));
    winner
}

fn shift_or_reduce(grammar: &Grammar, shift: Item, shifted: Action, reduction: Item) -> Verdict {
    use Associativity::{Left, Nonassoc, Right};
    let (ahead, behind) = (grammar.item_precedence(shift), grammar.item_precedence(reduction));
    match (ahead.level.cmp(&behind.level), ahead.associativity, behind.associativity) {
        (Ordering::Greater, ..) | (Ordering::Equal, Right, Right) => Verdict::Declared(shifted),
        (Ordering::Less, ..) | (Ordering::Equal, Left, Left) => Verdict::Declared(Action::Reduce(reduction.rule)),
        (Ordering::Equal, Nonassoc, Nonassoc) => Verdict::Declared(Action::Reject),
        _ if ahead.level == 0 => Verdict::Shift,
        _ => Verdict::Unresolved,
    }
}

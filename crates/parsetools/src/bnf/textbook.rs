//! What textbooks leave to the reader: ranges, and terminals without quotes.

use diagnostic::Problem;
use rustc_hash::FxHashSet;

use super::tokens::{Kind, Token};
use crate::spelling::Spelling;

const LONGEST_RANGE: u32 = 1_000;

/// Writes out `"a" | ... | "z"`, and `"a".."z"` as a group.
pub(super) fn expand_ranges(tokens: Vec<Token<'_>>) -> Result<Vec<Token<'_>>, Box<Problem>> {
    let (mut done, mut rest) = (Vec::<Token>::new(), tokens.into_iter().peekable());
    while let Some(token) = rest.next() {
        if token.kind != Kind::Ellipsis {
            done.push(token);
            continue;
        }
        let is_bar = |token: &Token| token.kind == Kind::Mark('|');
        let among_others = done.pop_if(|last| is_bar(last)).is_some() | rest.next_if(is_bar).is_some();
        let members = done.pop().zip(rest.next()).and_then(|(first, last)| members(&first.kind, &last.kind));
        let members = members.ok_or_else(|| {
            let message = format!("{} must stand between two characters or numbers, in order", token.text);
            let hint = format!("write a range as \"a\" | ... | \"z\"; it may have {LONGEST_RANGE} members");
            Problem::error("syntax_error", message).at(token.at).with_hint(hint)
        })?;
        let choice = members.into_iter().flat_map(|member| [Kind::Mark('|'), Kind::Literal(member)]).skip(1);
        let bracket = |mark| (!among_others).then_some(Kind::Mark(mark));
        let kinds = bracket('(').into_iter().chain(choice).chain(bracket(')'));
        done.extend(kinds.map(|kind| Token { kind, starts_line: false, ..token }));
    }
    Ok(done)
}

fn members(first: &Kind, last: &Kind) -> Option<Vec<String>> {
    let (Kind::Literal(first) | Kind::Name(first), Kind::Literal(last) | Kind::Name(last)) = (first, last) else {
        return None;
    };
    let fits = |first: u32, last: u32| first <= last && last - first < LONGEST_RANGE;
    match (first.parse::<u32>(), last.parse::<u32>()) {
        (Ok(first), Ok(last)) => fits(first, last).then(|| (first..=last).map(|number| number.to_string()).collect()),
        _ => {
            let (first, last) = (first.parse::<char>().ok()?, last.parse::<char>().ok()?);
            fits(first.into(), last.into()).then(|| (first..=last).map(String::from).collect())
        }
    }
}

/// Decides which names and marks are terminals, in a grammar that has no quotes.
pub(super) fn find_terminals(mut tokens: Vec<Token<'_>>) -> Vec<Token<'_>> {
    let is_head = |pair: &&[Token]| pair[1].kind == Kind::Define;
    let name = |pair: &[Token]| if let Kind::Name(name) = &pair[0].kind { Some(name.clone()) } else { None };
    let heads: FxHashSet<String> = tokens.windows(2).filter(is_head).filter_map(name).collect();
    let has_brackets = tokens[0].text.starts_with(['<', '⟨']);
    decide_marks(&mut tokens);

    // As in `S → aSb`.
    let is_capital = |head: &String| head.trim_end_matches(['\'', '′']).parse().is_ok_and(char::is_uppercase);
    let has_letters = !has_brackets && heads.iter().all(is_capital);
    let symbol = |name: &str| match name {
        _ if heads.contains(name) && !has_brackets || Spelling::built_in(name).is_some() => Kind::Name(name.into()),
        _ => Kind::Literal(name.into()),
    };
    let mut done = Vec::new();
    for token in tokens {
        match &token.kind {
            Kind::Name(_) if token.text.starts_with(['<', '⟨']) => done.push(token),
            Kind::Name(name) if heads.contains(name) && name.chars().count() > 1 => done.push(token),
            Kind::Name(name)
                if has_letters && Spelling::built_in(name).is_none() && letters(name).any(|it| heads.contains(it)) =>
            {
                done.extend(letters(name).map(|letter| Token { kind: symbol(letter), ..token }));
            }
            Kind::Name(name) => done.push(Token { kind: symbol(name), ..token }),
            _ => done.push(token),
        }
    }
    done
}

/// Each letter with its primes.
fn letters(mut name: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let after = name[name.chars().next()?.len_utf8()..].trim_start_matches(['\'', '′']);
        let letter = &name[..name.len() - after.len()];
        name = after;
        Some(letter)
    })
}

/// A mark keeps its meaning in EBNF only where it could hardly be a terminal.
fn decide_marks(tokens: &mut [Token<'_>]) {
    let is_suffix = |tokens: &[Token], index: usize| {
        let ends =
            |next: &Token| next.follows_space || matches!(next.kind, Kind::Mark(')' | ']' | '}' | '|') | Kind::End);
        matches!(tokens[index].kind, Kind::Mark('*' | '+' | '?'))
            && !tokens[index].follows_space
            && matches!(tokens[index - 1].kind, Kind::Name(_) | Kind::Mark(')'))
            && ends(&tokens[index + 1])
    };
    // The brackets that are open, with whether they hold a bar.
    let (mut open, mut is_operator) = (Vec::<(usize, bool)>::new(), vec![false; tokens.len()]);
    for index in 1..tokens.len() - 1 {
        match tokens[index].kind {
            Kind::Define => open.clear(),
            Kind::Mark('(' | '[' | '{') => open.push((index, false)),
            Kind::Mark('|') => {
                is_operator[index] = true;
                open.last_mut().into_iter().for_each(|(_, has_bar)| *has_bar = true);
            }
            Kind::Mark(closer @ (')' | ']' | '}')) => {
                let pairs = |opener: usize| ["()", "[]", "{}"].contains(&&*format!("{}{closer}", tokens[opener].text));
                let Some((opener, has_bar)) = open.pop_if(|&mut (opener, _)| pairs(opener)) else { continue };
                // In `( | )` the bar stands between two terminals.
                let is_filled =
                    index > opener + 1 && [opener + 1, index - 1].iter().all(|&at| tokens[at].kind != Kind::Mark('|'));
                let is_group = is_filled && (closer != ')' || has_bar || is_suffix(tokens, index + 1));
                (is_operator[opener], is_operator[index]) = (is_group, is_group);
            }
            _ => is_operator[index] = is_suffix(tokens, index),
        }
    }
    for (token, is_operator) in tokens.iter_mut().zip(is_operator) {
        if matches!(token.kind, Kind::Mark(_)) && !is_operator {
            token.kind = Kind::Literal(token.text.into());
        }
    }
}

//! A short cut for the commonest tokens: a short ASCII name is read as one number, and looked up by that.

use std::cell::Cell;

use term::Atom;

use crate::TokenKind;

/// As many bytes as the processor compares at once.
const WINDOW: usize = 16;
const SLOT_BITS: u32 = 12;

/// Each window of these keeps another number of bytes.
static MASKS: [u8; 2 * WINDOW] = {
    let mut masks = [0; 2 * WINDOW];
    masks.split_at_mut(WINDOW).0.copy_from_slice(&[0xff; WINDOW]);
    masks
};

thread_local! {
    /// Names that were seen lately, each in the one slot that it can have. No name is all zeros.
    static RECENT: [Cell<([u64; 2], TokenKind)>; 1 << SLOT_BITS] =
        const { [const { Cell::new(([0; 2], TokenKind::Atom(Atom::FALSE))) }; 1 << SLOT_BITS] };
}

/// Whether an ASCII name can go on with this byte. It has no branches, so that a window is tested at once.
#[inline]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_') | (byte == b'@')
}

/// How many bytes at the start of a window are wanted.
#[inline(always)]
fn leading(window: &[u8; WINDOW], wanted: impl Fn(u8) -> bool) -> usize {
    let mut others = [0; WINDOW];
    for (other, &byte) in others.iter_mut().zip(window) {
        *other = if wanted(byte) { 0 } else { 0xff };
    }
    u128::from_le_bytes(others).trailing_zeros() as usize / 8
}

/// How many bytes at the start of `bytes` are wanted, where that is often more than a few.
#[inline(always)]
pub(crate) fn run_length(bytes: &[u8], wanted: impl Fn(u8) -> bool) -> usize {
    let mut length = 0;
    while let Some(window) = bytes[length..].first_chunk() {
        let found = leading(window, &wanted);
        length += found;
        if found < WINDOW {
            return length;
        }
    }
    length + bytes[length..].iter().take_while(|&&byte| wanted(byte)).count()
}

/// The token and the length of the atom, variable or reserved word that starts at `offset`, if it is short and ASCII.
#[inline]
pub(crate) fn short_name(text: &str, offset: usize) -> Option<(TokenKind, usize)> {
    let window: &[u8; WINDOW] = text.as_bytes()[offset..].first_chunk()?;
    let length = leading(window, is_name_byte);
    window.get(length).filter(|next| next.is_ascii())?;
    let mask = MASKS[WINDOW - length..].first_chunk().expect("a length within the window");
    let name = u128::from_le_bytes(*window) & u128::from_le_bytes(*mask);
    let key = [name as u64, (name >> 64) as u64];
    let slot = (key[0] ^ key[1].rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS);
    let (known, kind) = RECENT.with(|recent| recent[slot as usize].get());
    Some((if known == key { kind } else { learn(&text[offset..offset + length], key, slot as usize) }, length))
}

#[cold]
fn learn(name: &str, key: [u64; 2], slot: usize) -> TokenKind {
    let is_atom = name.starts_with(|first: char| first.is_ascii_lowercase());
    let named = if is_atom { TokenKind::Atom } else { TokenKind::Var };
    let kind = TokenKind::reserved_word(name).unwrap_or_else(|| named(Atom::new(name)));
    RECENT.with(|recent| recent[slot].set((key, kind)));
    kind
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_every_length_are_themselves_however_many_share_a_slot() {
        let names: Vec<_> = (0..20_000).map(|n| format!("{}{n}", &"aB_@zZ9aaaaaaaaaa"[..1 + n % 17])).collect();
        let text = format!("{0} {0} end Ende endé {1:16}", names.join(" "), "");
        let atoms = names.iter().chain(&names).map(|name| TokenKind::Atom(Atom::new(name)));
        let rest = [TokenKind::End, TokenKind::Var(Atom::new("Ende")), TokenKind::Atom(Atom::new("endé"))];
        assert!(crate::string(&text).unwrap().list.iter().map(|token| token.kind).eq(atoms.chain(rest)));
    }

    #[test]
    fn a_name_has_letters_digits_and_two_marks() {
        assert!((0..=255).all(|byte| is_name_byte(byte) == (byte.is_ascii_alphanumeric() || b"_@".contains(&byte))));
    }
}

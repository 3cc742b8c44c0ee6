//! Encrypted debug information: triple DES in CBC mode, keyed as `beam_lib` does it.

use std::fmt;

use cbc::cipher::block_padding::NoPadding;
use cbc::cipher::{BlockDecryptMut, BlockEncryptMut, KeyIvInit};
use des::TdesEde3;

use crate::container::digest;

/// A zero where a term has its version byte, then the name of the cipher.
const HEADER: &[u8] = b"\0\x08des3_cbc";
const BLOCK: usize = 8;

/// The key to a module's debug information.
#[derive(Clone, PartialEq, Eq)]
pub struct Key {
    /// Three DES keys, then the initial vector.
    material: [u8; 32],
}

impl Key {
    /// The key for a pass phrase, unless that has characters beyond Latin-1, which OTP refuses too.
    pub fn new(phrase: &str) -> Option<Key> {
        let mut bytes: Vec<u8> = phrase.chars().map(|character| character.try_into().ok()).collect::<Option<_>>()?;
        let first = digest([&bytes]);
        bytes.reverse();
        let second = digest([&first[..], &bytes]);
        Some(Key { material: [first, second].as_flattened().try_into().ok()? })
    }

    /// The contents of the `Dbgi` chunk that holds this encoded term in secret.
    pub fn encrypt(&self, term: &[u8]) -> Vec<u8> {
        let mut chunk = [HEADER, term].concat();
        let padded = term.len().next_multiple_of(BLOCK);
        chunk.resize(HEADER.len() + padded, 0);
        (self.cipher::<cbc::Encryptor<TdesEde3>>())
            .encrypt_padded_mut::<NoPadding>(&mut chunk[HEADER.len()..], padded)
            .expect("whole blocks");
        chunk
    }

    /// The encoded term, with its padding. A wrong key gives garbage.
    pub(crate) fn decrypt(&self, chunk: &[u8]) -> Option<Vec<u8>> {
        let mut data = chunk.strip_prefix(HEADER)?.to_vec();
        self.cipher::<cbc::Decryptor<TdesEde3>>().decrypt_padded_mut::<NoPadding>(&mut data).ok()?;
        Some(data)
    }

    fn cipher<Mode: KeyIvInit>(&self) -> Mode {
        let (keys, vector) = self.material.split_at(3 * BLOCK);
        Mode::new(keys.into(), vector.into())
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(********)")
    }
}

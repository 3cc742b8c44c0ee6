//! Checksums, and the two portable hashes of terms, whose values the VM never changes.

use libdeflater::{Adler32, Crc};
use md5::{Digest, Md5};
use num_bigint::Sign;
use term::bif::Outcome;
use term::{Atom, Bits, Term, recurse};

use super::erlang::iodata;
use super::numerals::integer;
use super::{Argument, badarg};

natives! { ERLANG:
    "md5"/1, Deep, Pure |a| Ok(Term::binary(Md5::digest(iodata(&a[0])?.padded_bytes()).to_vec()));
    "crc32"/1, Deep, Pure |a| {
        let mut crc = Crc::new();
        crc.update(iodata(&a[0])?.padded_bytes());
        Ok(crc.sum().into())
    };
    "adler32"/1, Deep, Pure |a| {
        let mut adler = Adler32::new();
        adler.update(iodata(&a[0])?.padded_bytes());
        Ok(adler.sum().into())
    };
    "phash2"/1|2, Deep, Pure |a| within(jenkins(0, &a[0]), a.get(1).unwrap_or(&(1 << 27).into()), 0);
    "phash"/2, Deep, Pure |a| within(polynomial(0, &a[0]), &a[1], 1);
}

fn within(hash: u32, range: &Term, first: u64) -> Outcome {
    match range.index()? as u64 {
        range @ 1..=0x1_0000_0000 => Ok((first + u64::from(hash) % range).into()),
        _ => Err(badarg()),
    }
}

/// The ELF hash of an atom's text, in which a Latin-1 character is one byte.
fn of_atom(atom: Atom) -> u32 {
    let bytes =
        atom.as_str().chars().flat_map(|c| u8::try_from(c).map_or_else(|_| c.to_string().into_bytes(), |b| vec![b]));
    bytes.fold(0, |hash: u32, byte| {
        let hash = (hash << 4).wrapping_add(byte.into());
        (hash ^ (hash & 0xF000_0000) >> 24) & 0x0FFF_FFFF
    })
}

/// The whole bytes of a bitstring, and the length and value of any bits after them.
fn split(bits: &Bits) -> (&[u8], Option<(u32, u32)>) {
    let (whole, rest) = bits.padded_bytes().split_at(bits.len() / 8);
    let length = bits.len() as u32 % 8;
    (whole, rest.first().map(|&last| (length, u32::from(last) >> (8 - length))))
}

fn words(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

fn as_byte(term: &Term) -> Option<u8> {
    term.as_i64()?.try_into().ok()
}

const GOLDEN_RATIO: u32 = 0x9E37_79B9;

/// The mixing step of Bob Jenkins's `lookup2`.
fn mix(mut state: [u32; 3]) -> [u32; 3] {
    for (round, shift) in [13, 8, 13, 12, 16, 5, 3, 10, 15].into_iter().enumerate() {
        let [this, next, previous] = [0, 1, 2].map(|offset| state[(round + offset) % 3]);
        let shifted = if round % 3 == 1 { previous << shift } else { previous >> shift };
        state[round % 3] = this.wrapping_sub(next).wrapping_sub(previous) ^ shifted;
    }
    state
}

/// Adds two words to a hash. Each kind of term has its own multiple of the golden ratio.
fn absorb(hash: u32, kind: u32, [a, b]: [u32; 2]) -> u32 {
    let constant = GOLDEN_RATIO.wrapping_mul(kind);
    mix([constant.wrapping_add(a), constant.wrapping_add(b), hash])[2]
}

fn lookup2(bytes: &[u8], seed: u32) -> u32 {
    let add = |state: [u32; 3], block: &[u8; 12]| {
        [0, 1, 2].map(|index| state[index].wrapping_add(u32::from_le_bytes(block.as_chunks().0[index])))
    };
    let (blocks, rest) = bytes.as_chunks();
    let [a, b, c] = blocks.iter().fold([GOLDEN_RATIO, GOLDEN_RATIO, seed], |state, block| mix(add(state, block)));
    // The last block leaves its ninth byte to the length.
    let mut last = [0; 12];
    rest.iter().enumerate().for_each(|(index, &byte)| last[index + index / 8] = byte);
    mix(add([a, b, c.wrapping_add(bytes.len() as u32)], &last))[2]
}

/// `phash2`. Funs, references, pids and native records hash consistently, but not to the VM's values.
fn jenkins(mut hash: u32, term: &Term) -> u32 {
    recurse(|| match term {
        Term::Atom(atom) if hash == 0 => of_atom(*atom),
        Term::Atom(atom) => absorb(hash, 3, [of_atom(*atom), 0]),
        Term::Nil if hash == 0 => 3_468_870_702,
        Term::Nil => absorb(hash, 2, [2, 0]),
        &Term::Integer(value @ -0x800_0000..0x800_0000) => {
            absorb(if value < 0 { absorb(hash, 1, [-value as u32, 0]) } else { hash }, 1, [value as u32, 0])
        }
        Term::Integer(_) | Term::BigInteger(_) => {
            let (sign, digits) = integer(term).unwrap_or_default().to_u64_digits();
            digits
                .into_iter()
                .fold(hash, |hash, digit| absorb(hash, if sign == Sign::Minus { 10 } else { 11 }, words(digit)))
        }
        Term::Float(value) => absorb(hash, 12, words((value + 0.0).to_bits().rotate_left(32))),
        Term::Tuple(tuple) => tuple.iter().fold(absorb(hash, 9, [tuple.len() as u32, 0]), jenkins),
        Term::Map(map) if map.is_empty() => absorb(hash, 16, [0, 0]),
        Term::Map(map) => {
            let pairs = map.iter().fold(0, |sum, (key, value)| sum ^ jenkins(jenkins(0, key), value));
            absorb(absorb(hash, 16, [map.len() as u32, 0]), 19, [pairs, 0])
        }
        Term::Bits(bits) => {
            let (seed, (bytes, odd)) = (GOLDEN_RATIO.wrapping_mul(13).wrapping_add(hash), split(bits));
            hash = if bits.is_empty() { seed } else { lookup2(bytes, seed) };
            odd.map_or(hash, |(length, value)| absorb(hash, 15, [length, value]))
        }
        Term::Cons(_) => {
            let mut elements = term.elements();
            let items: Vec<_> = elements.by_ref().collect();
            for run in items.chunk_by(|a, b| as_byte(a).and(as_byte(b)).is_some()).flat_map(|run| run.chunks(4)) {
                let packed = run.iter().try_fold(0, |word, item| Some(word << 8 | u32::from(as_byte(item)?)));
                hash = packed.map_or_else(|| jenkins(hash, run[0]), |word| absorb(hash, 4, [word, 0]));
            }
            jenkins(hash, elements.rest())
        }
        Term::Record(record) => record.values.iter().fold(absorb(hash, 23, [of_atom(record.name), 0]), jenkins),
        _ => lookup2(term.to_string().as_bytes(), hash),
    })
}

/// `phash`, on which the order of `dict` and old `sets` depends.
fn polynomial(hash: u32, term: &Term) -> u32 {
    const TEXT: u32 = 268_440_163;
    const DIGIT: u32 = 268_439_161;
    const POSITIVE: u32 = 268_435_459;
    const NEGATIVE: u32 = 268_436_141;
    let step = |hash: u32, prime: u32, value: u32| hash.wrapping_mul(prime).wrapping_add(value);
    recurse(|| match term {
        Term::Nil => step(hash, POSITIVE, 1),
        Term::Atom(atom) => step(hash, TEXT, of_atom(*atom)),
        Term::Integer(_) | Term::BigInteger(_) => {
            let (sign, mut bytes) = integer(term).unwrap_or_default().to_bytes_le();
            bytes.resize(bytes.len().next_multiple_of(4), 0);
            let digits = bytes.into_iter().fold(hash, |hash, byte| step(hash, DIGIT, byte.into()));
            step(digits, if sign == Sign::Minus { NEGATIVE } else { POSITIVE }, 0)
        }
        Term::Float(value) => step(hash, 268_437_017, words((value + 0.0).to_bits()).into_iter().fold(0, |a, b| a ^ b)),
        Term::Bits(bits) => {
            let (bytes, odd) = split(bits);
            let hash = bytes.iter().fold(hash, |hash, &byte| step(hash, TEXT, byte.into()));
            let hash = odd.map_or(hash, |(length, value)| step(step(hash, TEXT, value), 268_440_581, length));
            step(hash, NEGATIVE, bytes.len() as u32)
        }
        Term::Tuple(tuple) => step(tuple.iter().fold(hash, polynomial), 268_439_627, tuple.len() as u32),
        Term::Cons(_) => {
            let mut elements = term.elements();
            let item = |hash, item| {
                as_byte(item).map_or_else(|| polynomial(hash, item), |byte| step(hash, DIGIT, byte.into()))
            };
            step(polynomial(elements.by_ref().fold(hash, item), elements.rest()), 268_437_511, 0)
        }
        _ => step(hash, 268_440_593, jenkins(0, term).wrapping_add(268_440_611)),
    })
}

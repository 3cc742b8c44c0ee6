//! The process-wide, append-only table of atoms.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::fmt;
use std::num::NonZero;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

/// An interned name. Comparing for equality and hashing cost one integer; ordering is alphabetical.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Atom(NonZero<u32>);

/// The atom with this text, looked up once per place of use: `atom!("ok")`.
#[macro_export]
macro_rules! atom {
    ($text:literal) => {{
        static ATOM: ::std::sync::OnceLock<$crate::Atom> = ::std::sync::OnceLock::new();
        *ATOM.get_or_init(|| $crate::Atom::new($text))
    }};
}

macro_rules! well_known {
    ($($name:ident = $text:literal),* $(,)?) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum WellKnown { $($name),* }

        const WELL_KNOWN: &[&str] = &[$($text),*];

        impl Atom {
            $(#[doc = concat!("The atom `", $text, "`, usable in patterns.")]
            pub const $name: Atom = Atom::numbered(WellKnown::$name as u32);)*
        }
    };
}

well_known! {
    FALSE = "false",
    TRUE = "true",
    UNDEFINED = "undefined",
    OK = "ok",
    ERROR = "error",
    EXIT = "exit",
    THROW = "throw",
    ERLANG = "erlang",
    INFINITY = "infinity",
    BADARG = "badarg",
    UNDERSCORE = "_",
}

/// The texts of the first atoms, which are all that most runs have.
static FIRST: [OnceLock<&'static str>; FIRST_CHUNK] = [const { OnceLock::new() }; FIRST_CHUNK];
const FIRST_CHUNK: usize = 1 << 14;

/// Each later chunk is as large as all before it, so texts never move and reading takes no lock.
static CHUNKS: [OnceLock<Box<[OnceLock<&'static str>]>>; 32] = [const { OnceLock::new() }; 32];

static ATOMS: LazyLock<Mutex<FxHashMap<&'static str, Atom>>> = LazyLock::new(|| {
    let mut atoms = table();
    atoms.extend(WELL_KNOWN.iter().copied().zip((0..).map(Atom::numbered)));
    Mutex::new(atoms)
});

thread_local! {
    /// Spares threads the lock for names that they have seen before.
    static SEEN: RefCell<FxHashMap<&'static str, Atom>> = RefCell::new(table());
}

/// With room for the names of an application, since growing reads every text again.
fn table() -> FxHashMap<&'static str, Atom> {
    FxHashMap::with_capacity_and_hasher(FIRST_CHUNK / 4, Default::default())
}

fn slot(index: u32) -> &'static OnceLock<&'static str> {
    FIRST.get(index as usize).unwrap_or_else(|| {
        let size = 1 << index.ilog2();
        &CHUNKS[index.ilog2() as usize].get_or_init(|| vec![OnceLock::new(); size].into())[index as usize - size]
    })
}

impl Atom {
    /// The longest atom that the VM accepts, in characters.
    pub const MAX_CHARACTERS: usize = 255;

    /// Interns `text`. Like the VM's atoms, it is never freed.
    pub fn new(text: &str) -> Atom {
        SEEN.with_borrow_mut(|seen| {
            seen.get(text).copied().unwrap_or_else(|| {
                let atom = Atom::intern(text);
                seen.insert(atom.as_str(), atom);
                atom
            })
        })
    }

    /// The atom with this text, if it has been interned.
    pub fn existing(text: &str) -> Option<Atom> {
        ATOMS.lock().unwrap_or_else(PoisonError::into_inner).get(text).copied()
    }

    /// How many atoms there are.
    pub fn count() -> usize {
        ATOMS.lock().unwrap_or_else(PoisonError::into_inner).len()
    }

    fn intern(text: &str) -> Atom {
        let mut atoms = ATOMS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&atom) = atoms.get(text) {
            return atom;
        }
        let index = u32::try_from(atoms.len()).expect("fewer than 2^32 atoms");
        atoms.insert(slot(index).get_or_init(|| String::leak(text.to_owned())), Atom::numbered(index));
        Atom::numbered(index)
    }

    /// Zero is left free, so that an `Option<Atom>` is no larger than an atom.
    const fn numbered(index: u32) -> Atom {
        Atom(NonZero::<u32>::MIN.saturating_add(index))
    }

    /// The atom's text, without quotes.
    #[inline]
    pub fn as_str(self) -> &'static str {
        match WELL_KNOWN.get(self.index()).or_else(|| FIRST.get(self.index())?.get()) {
            Some(text) => text,
            None => self.later_text(),
        }
    }

    #[cold]
    fn later_text(self) -> &'static str {
        slot(self.index() as u32).get().expect("an atom is handed out after its text is stored")
    }

    /// A small number for indexing side tables. It differs between runs, so output must never depend on it.
    #[inline]
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }

    /// `Some` for `true` and `false`.
    pub fn as_bool(self) -> Option<bool> {
        match self {
            Atom::TRUE => Some(true),
            Atom::FALSE => Some(false),
            _ => None,
        }
    }
}

impl From<&str> for Atom {
    fn from(text: &str) -> Self {
        Atom::new(text)
    }
}

impl From<bool> for Atom {
    fn from(value: bool) -> Self {
        if value { Atom::TRUE } else { Atom::FALSE }
    }
}

impl Ord for Atom {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.as_str().cmp(other.as_str()) }
    }
}

impl PartialOrd for Atom {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for Atom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}'", self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_agree_on_atoms_across_chunks() {
        let intern = || (0..40_000).map(|n| Atom::new(&format!("name{n}"))).collect::<Vec<_>>();
        let theirs = std::thread::spawn(intern);
        let ours = intern();
        assert_eq!(ours, theirs.join().unwrap());
        assert_eq!([4321, 39_999].map(|n| ours[n].as_str()), ["name4321", "name39999"]);
        assert_eq!(Atom::new("true"), Atom::TRUE);
    }
}

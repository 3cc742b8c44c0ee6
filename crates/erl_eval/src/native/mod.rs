//! The functions that are written in Rust: those of constant folding, and the rest of the VM's pure BIFs.

/// Defines `NAMES` and `find` for a table of functions. Each row has a name, arities, a [`Cost`], a [`Body`] and code.
macro_rules! natives {
    ($table:ident: $($name:literal / $($arity:literal)|+, $cost:expr, $body:ident $function:expr;)*) => {
        pub(super) const $table: super::Table = super::Table {
            names: &[$($(($name, $arity)),+),*],
            find: |name, arity| {
                #[allow(unused_imports, reason = "not every table has every cost")]
                use super::Cost::{Constant, Deep, First, Key, Shallow, Square};
                match (name, arity) {
                    $($(($name, $arity))|+ => Some(super::Native { body: super::Body::$body($function), cost: $cost }),)*
                    _ => None,
                }
            },
        };
    };
}

mod binary;
mod collections;
mod erlang;
mod format;
mod hash;
mod numerals;
mod process;
mod unicode;

use erl_parse::internal::is_auto_imported;
use term::bif::{self, Bif, Outcome};
use term::size::CELL;
use term::{Atom, FunctionName, Map, Mfa, Release, Term, atom};

pub(crate) use self::collections::bad_field;
use crate::process::Process;
use crate::stop::Stop;

#[derive(Clone, Copy)]
pub(crate) struct Native {
    pub body: Body,
    pub cost: Cost,
}

#[derive(Clone, Copy)]
pub(crate) enum Body {
    Pure(Bif),
    /// Takes an argument and changes it, but only once it cannot fail.
    InPlace(fn(&mut [Term]) -> Outcome),
    Effect(fn(&mut Process, &[Term]) -> Result<Term, Stop>),
}

/// What a function's time and memory are proportional to.
#[derive(Clone, Copy)]
pub(crate) enum Cost {
    Constant,
    /// All of the first argument, which is looked up in a tree.
    Key,
    /// The outermost level of the first argument.
    First,
    /// The outermost level of each argument.
    Shallow,
    /// All of each argument.
    Deep,
    /// The square of that.
    Square,
    /// The bytes of its result, which may be far more than those of its arguments.
    Result(fn(&[Term]) -> usize),
}

struct Table {
    names: &'static [(&'static str, u32)],
    find: fn(&str, u32) -> Option<Native>,
}

fn tables(module: Atom) -> &'static [Table] {
    match module.as_str() {
        "erlang" => &[erlang::ERLANG, numerals::ERLANG, process::ERLANG, hash::ERLANG],
        "erts_internal" => &[collections::ERTS_INTERNAL, numerals::ERTS_INTERNAL],
        "binary" => &[binary::BINARY],
        "io" => &[format::IO],
        "io_lib" => &[format::IO_LIB],
        "lists" => &[collections::LISTS],
        "maps" => &[collections::MAPS],
        "math" => &[numerals::MATH],
        "records" => &[collections::RECORDS],
        "string" => &[numerals::STRING],
        "unicode" => &[unicode::UNICODE],
        _ => &[],
    }
}

pub(crate) fn find(mfa: Mfa) -> Option<Native> {
    let own = tables(mfa.module).iter().find_map(|table| (table.find)(mfa.function.as_str(), mfa.arity));
    own.or_else(|| Some(Native { body: Body::Pure(bif::find(mfa)?), cost: folded_cost(mfa.function.as_str()) }))
}

/// The cost of a function that constant folding has too.
fn folded_cost(name: &str) -> Cost {
    match name {
        "=:=" | "=/=" | "==" | "/=" | "<" | "=<" | ">" | ">=" | "min" | "max" => Cost::Deep,
        "*" | "div" | "rem" | "integer_to_list" | "integer_to_binary" => Cost::Square,
        "+" | "-" | "band" | "bor" | "bxor" | "bnot" | "bsr" | "abs" => Cost::Shallow,
        "bsl" => Cost::Result(|a| count(&a[1]).min(bif::MAX_INTEGER_BITS as usize) / 8 + integer_bytes(&a[0])),
        "length" | "++" | "tuple_to_list" | "list_to_tuple" => Cost::First,
        "map_get" | "is_map_key" => Cost::Key,
        "atom_to_list" => Cost::Result(|a| a[0].as_atom().map_or(0, |atom| atom.as_str().len() * CELL)),
        "binary_to_list" => Cost::Result(list_of_bytes),
        _ => Cost::Constant,
    }
}

/// The function, if it takes next to no time on anything but big integers.
pub(crate) fn quick(mfa: Mfa) -> Option<Bif> {
    let is_slow = matches!(mfa.function.as_str(), "length" | "min" | "max" | "map_get" | "is_map_key");
    bif::find(mfa).filter(|_| matches!(mfa.arity, 1 | 2) && !is_slow)
}

/// The functions of a module that are in the tables.
pub(crate) fn names(module: Atom) -> impl Iterator<Item = FunctionName> {
    let folded = if module == atom!("math") {
        "acos asin atan atan2 ceil cos cosh exp floor fmod log log10 log2 pi pow sin sinh sqrt tan tanh tau"
    } else {
        ""
    };
    let folded = folded.split(' ').flat_map(|name| (0..3).map(move |arity| (name, arity)));
    let folded = folded.filter(move |&(name, arity)| bif::find(Mfa { module, function: name.into(), arity }).is_some());
    let own = tables(module).iter().flat_map(|table| table.names).copied();
    own.chain(folded).map(|(name, arity)| FunctionName::new(name.into(), arity))
}

/// Whether a function that [`find`] does not have is known to be about processes, ports or the system.
pub(crate) fn needs_vm(mfa: Mfa) -> bool {
    const OTHERS: &str = "! send send_after send_nosuspend start_timer cancel_timer read_timer hibernate yield load_nif \
        ports port_call port_info suspend_process resume_process system_flag memory trace trace_pattern";
    match mfa.module.as_str() {
        "erlang" => {
            is_auto_imported(FunctionName::new(mfa.function, mfa.arity), Release::default())
                || OTHERS.split(' ').any(|name| name == mfa.function.as_str())
        }
        "ets" | "gen_server" | "gen_statem" | "gen_event" | "gen_tcp" | "gen_udp" | "supervisor" | "proc_lib" => {
            !matches!(mfa.function.as_str(), "module_info" | "behaviour_info")
        }
        _ => false,
    }
}

fn badarg() -> Term {
    Atom::BADARG.into()
}

fn tagged(tag: Atom, value: &Term) -> Term {
    Term::tuple([tag.into(), value.clone()])
}

/// How many things an argument asks for; none if it is not a count.
fn count(term: &Term) -> usize {
    match term {
        Term::BigInteger(big) if big.sign() == num_bigint::Sign::Plus => usize::MAX,
        _ => term.index().unwrap_or(0),
    }
}

fn integer_bytes(term: &Term) -> usize {
    if let Term::BigInteger(big) = term { big.bits() as usize / 8 } else { 0 }
}

/// The size of the list of the first argument's bytes.
fn list_of_bytes(arguments: &[Term]) -> usize {
    if let Term::Bits(bits) = &arguments[0] { bits.len() / 8 * CELL } else { 0 }
}

/// An argument as what a function needs, or else the reason that it raises.
trait Argument {
    fn atom(&self) -> Result<Atom, Term>;
    fn index(&self) -> Result<usize, Term>;
    fn items(&self) -> Result<Vec<&Term>, Term>;
    fn fields(&self) -> Result<&[Term], Term>;
    fn bytes(&self) -> Result<&[u8], Term>;
    fn text(&self) -> Result<String, Term>;
    fn pairs(&self) -> Result<&Map, Term>;
}

impl Argument for Term {
    fn atom(&self) -> Result<Atom, Term> {
        self.as_atom().ok_or_else(badarg)
    }

    fn index(&self) -> Result<usize, Term> {
        self.as_i64().and_then(|value| value.try_into().ok()).ok_or_else(badarg)
    }

    fn items(&self) -> Result<Vec<&Term>, Term> {
        self.to_vec().ok_or_else(badarg)
    }

    fn fields(&self) -> Result<&[Term], Term> {
        self.as_tuple().ok_or_else(badarg)
    }

    fn bytes(&self) -> Result<&[u8], Term> {
        self.as_binary().ok_or_else(badarg)
    }

    fn text(&self) -> Result<String, Term> {
        self.to_text().ok_or_else(badarg)
    }

    fn pairs(&self) -> Result<&Map, Term> {
        self.as_map().ok_or_else(|| tagged(atom!("badmap"), self))
    }
}

/// An option as its name and its value, which for a bare atom is `None`.
fn option(term: &Term) -> Result<(&'static str, Option<&Term>), Term> {
    match term.as_tuple() {
        Some([name, value]) => Ok((name.atom()?.as_str(), Some(value))),
        _ => Ok((term.atom()?.as_str(), None)),
    }
}

fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

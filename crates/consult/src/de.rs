//! From terms to Rust values. The Rust type says how a term is meant, since a list may be text, entries or elements.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Error as _, Expected, Unexpected, Visitor};
use term::{Atom, Term, recurse};

use crate::error::Mismatch;
use crate::names::{atom_name, likely_string, text};

type Read<T> = Result<T, Mismatch>;

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    term: &'a Term,
    /// If `term` is the only one in its file: the list of it, for types that want entries or elements.
    alone_in: Option<&'a Term>,
}

impl<'a> Reader<'a> {
    pub(crate) fn of(term: &'a Term) -> Self {
        Reader { term, alone_in: None }
    }

    /// `terms` is the list of the terms in a file.
    pub(crate) fn of_file(terms: &'a Term) -> Self {
        match terms {
            Term::Cons(cell) if matches!(cell.tail, Term::Nil) => Reader { term: &cell.head, alone_in: Some(terms) },
            _ => Reader::of(terms),
        }
    }

    /// The term, or the file around it if the term cannot be a collection by itself.
    fn collection(self) -> &'a Term {
        let is_collection = matches!(self.term, Term::Nil | Term::Cons(_) | Term::Map(_));
        self.alone_in.filter(|_| !is_collection).unwrap_or(self.term)
    }

    fn unexpected(self, expected: &dyn Expected) -> Mismatch {
        const SHOWN: usize = 60;
        let found = self.term.to_string();
        let rest = if found.chars().nth(SHOWN).is_some() { "..." } else { "" };
        Mismatch::invalid_type(Unexpected::Other(&format!("`{found:.SHOWN$}{rest}`")), expected)
    }
}

/// Reads a part of a larger term.
fn part<'de, S: DeserializeSeed<'de>>(seed: S, term: &Term) -> Read<S::Value> {
    recurse(|| seed.deserialize(Reader::of(term))).map_err(|mismatch| mismatch.within(term))
}

/// What follows a key or a tag: nothing means `true`, and several terms make a tuple.
fn value_of(rest: &[Term]) -> Cow<'_, Term> {
    match rest {
        [] => Cow::Owned(true.into()),
        [value] => Cow::Borrowed(value),
        values => Cow::Owned(Term::tuple(values.iter().cloned())),
    }
}

/// The first element of a tuple and the others, or a bare atom and nothing.
fn split(term: &Term) -> Option<(&Term, &[Term])> {
    if term.as_atom().is_some() { Some((term, &[])) } else { term.as_tuple()?.split_first() }
}

fn visit_elements<'a, 'de, V: Visitor<'de>>(terms: impl IntoIterator<Item = &'a Term>, visitor: V) -> Read<V::Value> {
    let mut elements = Elements(terms.into_iter().enumerate());
    let value = visitor.visit_seq(&mut elements)?;
    match elements.0.next() {
        Some((index, extra)) => Err(Mismatch::custom(format_args!("expected only {index} elements")).within(extra)),
        None => Ok(value),
    }
}

macro_rules! numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
            if self.term.is_number() { self.deserialize_any(visitor) } else { Err(self.unexpected(&visitor)) }
        }
    )*};
}

macro_rules! same_as {
    ($($method:ident($($parameter:ty),*) => $target:ident;)*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $parameter,)* visitor: V) -> Read<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let is_entry = |term: &Term| matches!(term.as_tuple(), Some([Term::Atom(_), _]));
        match self.term {
            Term::Integer(value) => visitor.visit_i64(*value),
            Term::BigInteger(value) if let Ok(value) = u64::try_from(&**value) => visitor.visit_u64(value),
            Term::BigInteger(value) if let Ok(value) = u128::try_from(&**value) => visitor.visit_u128(value),
            Term::BigInteger(value) if let Ok(value) = i128::try_from(&**value) => visitor.visit_i128(value),
            Term::Float(value) => visitor.visit_f64(*value),
            Term::Atom(Atom::UNDEFINED) => visitor.visit_unit(),
            Term::Atom(atom) if let Some(value) = atom.as_bool() => visitor.visit_bool(value),
            Term::Atom(atom) => visitor.visit_str(atom.as_str()),
            Term::Bits(_) if let Some(text) = text(self.term) => visitor.visit_string(text),
            Term::Bits(_) => self.deserialize_bytes(visitor),
            Term::Cons(_) if let Some(text) = likely_string(self.term) => visitor.visit_string(text),
            Term::Cons(_) if self.term.elements().all(is_entry) => self.deserialize_map(visitor),
            Term::Map(_) => self.deserialize_map(visitor),
            Term::Tuple(_) if self.alone_in.is_some() && is_entry(self.term) => self.deserialize_map(visitor),
            _ => Reader::of(self.term).deserialize_seq(visitor),
        }
    }

    numbers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128 deserialize_f32 deserialize_f64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    same_as! {
        deserialize_str() => deserialize_string;
        deserialize_identifier() => deserialize_string;
        deserialize_byte_buf() => deserialize_bytes;
        deserialize_unit_struct(&'static str) => deserialize_unit;
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let value = self.term.as_atom().and_then(Atom::as_bool).ok_or_else(|| self.unexpected(&visitor))?;
        visitor.visit_bool(value)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.term.as_i64().and_then(|code| char::from_u32(code.try_into().ok()?)) {
            Some(character) => visitor.visit_char(character),
            None => self.deserialize_string(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let text = text(self.term).ok_or_else(|| self.unexpected(&visitor))?;
        visitor.visit_string(text)
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.term.as_binary() {
            Some(bytes) => visitor.visit_bytes(bytes),
            None => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.term.as_atom() == Some(Atom::UNDEFINED) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        if self.term.as_atom().is_some() { visitor.visit_unit() } else { Err(self.unexpected(&visitor)) }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Read<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.collection() {
            Term::Tuple(elements) => visit_elements(elements.iter(), visitor),
            Term::Bits(bits) if let Some(bytes) = bits.as_bytes() => {
                visitor.visit_seq(de::value::SeqDeserializer::new(bytes.iter().copied()))
            }
            list => visit_elements(list.to_vec().ok_or_else(|| self.unexpected(&visitor))?, visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Read<V::Value> {
        Reader::of(self.term).deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, name: &'static str, arity: usize, visitor: V) -> Read<V::Value> {
        match record(self.term, name, arity) {
            Some(fields) => visit_elements(fields, visitor),
            None => self.deserialize_tuple(arity, visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        let collection = self.collection();
        let entries: Vec<_> = if let Some(map) = collection.as_map() {
            map.iter().map(|(key, value)| Entry { whole: value, key, rest: std::slice::from_ref(value) }).collect()
        } else {
            let entry = |whole| match split(whole) {
                Some((key, rest)) => Ok(Entry { whole, key, rest }),
                None => Err(Reader::of(whole).unexpected(&"`{Key, Value}` or an atom").within(whole)),
            };
            let elements = collection.to_vec().ok_or_else(|| self.unexpected(&visitor))?;
            let mut entries = elements.into_iter().map(entry).collect::<Read<Vec<_>>>()?;
            // As for `proplists:get_value/2`, the first entry with a key hides the others.
            let mut seen = FxHashSet::default();
            entries.retain(|entry| seen.insert(entry.key));
            entries
        };
        visitor.visit_map(Entries { waiting: entries.into_iter(), current: None })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        // `{name, Value}` is an entry rather than a record if the struct has a field of that name.
        match record(self.term, name, fields.len())
            .filter(|_| self.alone_in.is_none() || !fields.contains(&&*atom_name(name)))
        {
            Some(values) => visit_elements(values, visitor),
            None => self.deserialize_map(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        let (tag, rest) = split(self.term).unwrap_or((self.term, &[]));
        let tag = text(tag).ok_or_else(|| self.unexpected(&visitor))?;
        let Some(name) = variants.iter().find(|&&name| name == tag || atom_name(name) == tag) else {
            let known: Vec<_> = variants.iter().map(|name| format!("`{}`", atom_name(name))).collect();
            return Err(Mismatch::custom(format_args!(
                "unknown variant `{tag}`, expected one of {}",
                known.join(", ")
            )));
        };
        visitor.visit_enum(Variant { name, rest })
    }
}

/// The fields of `term`, if it is a tuple of `arity` fields that is tagged with `name`.
fn record<'a>(term: &'a Term, name: &str, arity: usize) -> Option<&'a [Term]> {
    let (tag, fields) = term.as_tuple()?.split_first()?;
    (fields.len() == arity && tag.as_atom()?.as_str() == atom_name(name)).then_some(fields)
}

struct Elements<I>(I);

impl<'a, 'de, I: Iterator<Item = (usize, &'a Term)>> de::SeqAccess<'de> for Elements<I> {
    type Error = Mismatch;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        let read = |(index, term)| part(seed, term).map_err(|mismatch| mismatch.under(format!("[{index}]")));
        self.0.next().map(read).transpose()
    }
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    whole: &'a Term,
    key: &'a Term,
    rest: &'a [Term],
}

struct Entries<'a> {
    waiting: std::vec::IntoIter<Entry<'a>>,
    current: Option<Entry<'a>>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Mismatch;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<Option<S::Value>> {
        self.current = self.waiting.next();
        self.current.map(|entry| part(seed, entry.key).map_err(|mismatch| mismatch.within(entry.whole))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Read<S::Value> {
        let entry = self.current.take().ok_or_else(|| Mismatch::custom("a value was asked for before its key"))?;
        part(seed, &value_of(entry.rest))
            .map_err(|mismatch| mismatch.within(entry.whole).under(format!(".{}", entry.key)))
    }
}

struct Variant<'a> {
    name: &'static str,
    rest: &'a [Term],
}

impl<'de> de::EnumAccess<'de> for Variant<'_> {
    type Error = Mismatch;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Read<(S::Value, Self)> {
        Ok((seed.deserialize(StrDeserializer::<Mismatch>::new(self.name))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_> {
    type Error = Mismatch;

    fn unit_variant(self) -> Read<()> {
        match self.rest {
            [] | [Term::Atom(Atom::TRUE)] => Ok(()),
            [extra, ..] => {
                Err(Mismatch::custom(format_args!("`{}` takes no value", atom_name(self.name))).within(extra))
            }
        }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Read<S::Value> {
        if self.rest.is_empty() {
            // Only a boolean can be left out; any other type would complain of a `true` that nobody wrote.
            let missing = |_| Mismatch::custom(format_args!("`{}` needs a value", atom_name(self.name)));
            return part(seed, &value_of(self.rest)).map_err(missing);
        }
        part(seed, &value_of(self.rest)).map_err(|mismatch| mismatch.under(format!(".{}", atom_name(self.name))))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Read<V::Value> {
        visit_elements(self.rest, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &'static [&'static str], visitor: V) -> Read<V::Value> {
        let names_a_field = |key: &Term| key.as_atom().is_some_and(|key| fields.contains(&key.as_str()));
        let holds_entries = |list: &Term| list.elements().filter_map(split).any(|(key, _)| names_a_field(key));
        match self.rest {
            [entries] if fields.len() != 1 || entries.as_map().is_some() || holds_entries(entries) => {
                de::Deserializer::deserialize_map(Reader::of(entries), visitor)
                    .map_err(|mismatch| mismatch.within(entries))
            }
            values => visit_elements(values, visitor),
        }
    }
}

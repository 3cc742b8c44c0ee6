//! From Rust values to terms, in the shapes that deserialising reads back.

use serde::Serialize;
use serde::ser::{self, Error as _};
use term::{Atom, BigInt, Term, recurse};

use crate::error::Mismatch;
use crate::names::atom_name;

type Written<T = Term> = Result<T, Mismatch>;

pub(crate) struct Writer;

fn write<T: Serialize + ?Sized>(value: &T) -> Written {
    recurse(|| value.serialize(Writer))
}

fn tag(rust_name: &str) -> Term {
    Atom::new(&atom_name(rust_name)).into()
}

macro_rules! scalars {
    ($($method:ident($value:ident: $source:ty) => $term:expr;)*) => {$(
        fn $method(self, $value: $source) -> Written {
            Ok($term.into())
        }
    )*};
}

impl ser::Serializer for Writer {
    type Ok = Term;
    type Error = Mismatch;
    type SerializeSeq = Parts;
    type SerializeTuple = Parts;
    type SerializeTupleStruct = Parts;
    type SerializeTupleVariant = Parts;
    type SerializeMap = Parts;
    type SerializeStruct = Parts;
    type SerializeStructVariant = Parts;

    scalars! {
        serialize_bool(value: bool) => value;
        serialize_i8(value: i8) => i64::from(value);
        serialize_i16(value: i16) => i64::from(value);
        serialize_i32(value: i32) => value;
        serialize_i64(value: i64) => value;
        serialize_i128(value: i128) => BigInt::from(value);
        serialize_u8(value: u8) => value;
        serialize_u16(value: u16) => u32::from(value);
        serialize_u32(value: u32) => value;
        serialize_u64(value: u64) => value;
        serialize_u128(value: u128) => BigInt::from(value);
        serialize_char(value: char) => value;
        serialize_str(value: &str) => Term::string(value);
        serialize_bytes(value: &[u8]) => Term::binary(value);
        serialize_unit_struct(name: &'static str) => tag(name);
    }

    fn serialize_f32(self, value: f32) -> Written {
        // By way of its digits, so that 0.1 does not become 0.10000000149011612.
        self.serialize_f64(value.to_string().parse().map_err(Mismatch::custom)?)
    }

    fn serialize_f64(self, value: f64) -> Written {
        if value.is_finite() {
            Ok(value.into())
        } else {
            Err(Mismatch::custom(format_args!("Erlang has no float {value}")))
        }
    }

    fn serialize_none(self) -> Written {
        Ok(Atom::UNDEFINED.into())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        write(value)
    }

    fn serialize_unit(self) -> Written {
        self.serialize_none()
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Written {
        Ok(tag(variant))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Written {
        write(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Written {
        Ok(Term::tuple([tag(variant), write(value)?]))
    }

    fn serialize_seq(self, _: Option<usize>) -> Written<Parts> {
        Ok(Parts::default())
    }

    fn serialize_tuple(self, _: usize) -> Written<Parts> {
        Ok(Parts::default())
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Written<Parts> {
        Ok(Parts::default())
    }

    fn serialize_tuple_variant(self, _: &'static str, _: u32, variant: &'static str, _: usize) -> Written<Parts> {
        Ok(Parts(vec![tag(variant)]))
    }

    fn serialize_map(self, _: Option<usize>) -> Written<Parts> {
        Ok(Parts::default())
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Written<Parts> {
        Ok(Parts::default())
    }

    fn serialize_struct_variant(self, _: &'static str, _: u32, variant: &'static str, _: usize) -> Written<Parts> {
        Ok(Parts(vec![tag(variant)]))
    }
}

/// The parts of a compound value so far. For a variant, the first is its tag.
#[derive(Default)]
pub(crate) struct Parts(Vec<Term>);

impl Parts {
    fn element<T: Serialize + ?Sized>(&mut self, value: &T) -> Written<()> {
        write(value).map(|term| self.0.push(term))
    }

    fn field<T: Serialize + ?Sized>(&mut self, key: &str, value: &T) -> Written<()> {
        let value = write(value).map_err(|mismatch| mismatch.under(format!(".{key}")))?;
        self.0.push(Term::tuple([Atom::new(key).into(), value]));
        Ok(())
    }
}

macro_rules! compounds {
    ($($kind:ident { $($method:ident($($key:ident)?) => $add:ident),* } |$parts:ident| $finish:expr;)*) => {$(
        impl ser::$kind for Parts {
            type Ok = Term;
            type Error = Mismatch;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Written<()> {
                self.$add($($key,)? value)
            })*

            fn end(self) -> Written {
                let $parts = self.0;
                Ok($finish)
            }
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element() => element } |parts| Term::list(parts);
    SerializeTuple { serialize_element() => element } |parts| Term::tuple(parts);
    SerializeTupleStruct { serialize_field() => element } |parts| Term::tuple(parts);
    SerializeTupleVariant { serialize_field() => element } |parts| Term::tuple(parts);
    SerializeMap { serialize_key() => element, serialize_value() => element } |parts| {
        Term::map(parts.as_chunks().0.iter().map(|[key, value]| (key.clone(), value.clone())))
    };
    SerializeStruct { serialize_field(key) => field } |parts| Term::list(parts);
    SerializeStructVariant { serialize_field(key) => field } |parts| {
        Term::tuple([parts[0].clone(), Term::list(parts.into_iter().skip(1))])
    };
}

//! Building and updating values. One that has no other owner is changed in place.

use std::sync::Arc;

use lower::ops::{RecordId, SegmentKind};
use term::size::{CELL, WORD};
use term::{Atom, Bits, Record, Term, atom};

use super::Machine;
use crate::code::{Construction, Operand, RecordDefinition};
use crate::native::bad_field;
use crate::process::Surroundings;
use crate::stop::Stop;

impl Machine<'_> {
    #[inline]
    pub(super) fn list(&mut self, parts: &[Operand]) -> Term {
        self.process.meter.allocated += parts.len() * CELL;
        match parts {
            [head, tail] => Term::cons(self.take(head), self.take(tail)),
            _ => {
                let mut parts: Vec<Term> = parts.iter().map(|part| self.take(part)).collect();
                let tail = parts.pop().unwrap_or_default();
                Term::list_with_tail(parts.into_iter(), tail)
            }
        }
    }

    /// The first operand for changing. It is copied if later operands read it too.
    fn take_first(&mut self, first: &Operand, others: &[Operand]) -> Term {
        let is_read_again =
            |register| others.iter().any(|other| matches!(other, Operand::Register(r) if *r == register));
        match *first {
            Operand::Last(register) if is_read_again(register) => self.get(first).clone(),
            _ => self.take(first),
        }
    }

    pub(super) fn update_tuple(&mut self, arguments: &[Operand]) -> Term {
        let (pairs, [original]) = arguments.as_chunks() else { unreachable!("pairs, and then the tuple") };
        let mut updated = self.take_first(original, pairs.as_flattened());
        if let Term::Tuple(tuple) = &mut updated {
            self.process.meter.allocated += CELL + tuple.len() * WORD;
            let tuple = Arc::make_mut(tuple);
            for [index, value] in pairs {
                let index = self.get(index).as_i64().unwrap_or_default() as usize;
                tuple[index] = self.take(value);
            }
        }
        updated
    }

    pub(super) fn put_map(&mut self, exact: &[bool], arguments: &[Operand]) -> Result<Term, Stop> {
        let mut updated = self.take(&arguments[0]);
        let Term::Map(map) = &mut updated else { return Err(Stop::tagged(atom!("badmap"), updated)) };
        self.process.meter.allocated += CELL * (map.len().min(64) + exact.len());
        let mut fields = arguments[1..].as_chunks().0.iter().zip(exact);
        while let Some(([key, value], &exact)) = fields.next() {
            self.charge_for_key(key)?;
            let key = self.take(key);
            if exact && map.get(&key).is_none() {
                // The VM looks for constant keys in their order, not in that of the source.
                let constants = fields.map_while(|([key, _], &exact)| match key {
                    Operand::Literal(key) if exact => Some(key),
                    _ => None,
                });
                let first = constants.filter(|key| map.get(key).is_none()).fold(&key, Ord::min);
                return Err(Stop::tagged(atom!("badkey"), first.clone()));
            }
            Arc::make_mut(map).insert(key, self.take(value));
        }
        Ok(updated)
    }

    pub(super) fn make_record(&mut self, id: RecordId, arguments: &[Operand]) -> Result<Term, Stop> {
        let here = &self.frame.module.code;
        let (module, name, code) = match id {
            RecordId::External(module, name) => (module, name, self.world.module(module)?),
            RecordId::Local(name) => (here.name, name, Some(here.clone())),
            RecordId::Anonymous => (here.name, Atom::UNDERSCORE, None),
        };
        let identity = || Term::tuple([module.into(), name.into()]);
        let definition = code.as_ref().and_then(|code| code.records.get(&name));
        let visible = definition.filter(|definition| definition.exported || matches!(id, RecordId::Local(_)));
        let RecordDefinition { exported, fields, defaults } =
            visible.ok_or_else(|| Stop::tagged(atom!("badrecord"), identity()))?;
        let about = |tag, field: Term| Stop::tagged(tag, Term::tuple([identity(), field]));
        let mut values = defaults.clone();
        for [field, value] in arguments.as_chunks().0 {
            let position = fields.iter().position(|&name| *self.get(field) == name.into());
            values[position.ok_or_else(|| about(atom!("badfield"), self.take(field)))?] = Some(self.take(value));
        }
        self.process.meter.allocated += CELL + values.len() * WORD;
        let values = values.into_iter().zip(&**fields).map(|(value, &field)| value.ok_or(field));
        let values = values.collect::<Result<_, _>>().map_err(|field| about(atom!("novalue"), field.into()))?;
        Ok(Record::new(module, name, *exported, fields.clone(), values).into())
    }

    pub(super) fn update_record(&mut self, arguments: &[Operand]) -> Result<Term, Stop> {
        let mut updated = self.take(&arguments[0]);
        if let Term::Record(record) = &mut updated {
            self.process.meter.allocated += CELL + record.values.len() * WORD;
            for [field, value] in arguments[1..].as_chunks().0 {
                let position = self.get(field).as_atom().and_then(|field| record.position(field));
                let position = position.ok_or_else(|| bad_field(record, self.get(field)))?;
                Arc::make_mut(record).values[position] = self.take(value);
            }
        }
        Ok(updated)
    }

    pub(super) fn binary(&mut self, construction: &Construction, arguments: &[Operand]) -> Result<Term, Stop> {
        let badarg = || Stop::Error(Atom::BADARG.into());
        let mut parts = construction.segments.iter().copied().zip(arguments.as_chunks().0);
        let mut length = 0_usize;
        for (format, [value, size]) in parts.clone() {
            length = length
                .saturating_add(term::segment::length(format, self.get(value), self.get(size)).ok_or_else(badarg)?);
        }
        let unshared = self.unshared_prefix(construction, arguments);
        let added = (length - unshared.as_ref().map_or(0, Bits::len)) / 8;
        self.reserve(added)?;
        self.process.meter.copied(added);
        if unshared.is_some() {
            parts.next();
        }
        let mut bits = unshared.unwrap_or_default();
        for (format, [value, size]) in parts {
            term::segment::write(&mut bits, format, self.get(value), self.get(size)).ok_or_else(badarg)?;
        }
        Ok(bits.into())
    }

    /// The first segment, if it is a whole binary that nothing else needs. This makes a loop that appends linear.
    fn unshared_prefix(&mut self, construction: &Construction, arguments: &[Operand]) -> Option<Bits> {
        let (SegmentKind::AllBits, Operand::Last(register)) = (construction.segments[0].kind, &arguments[0]) else {
            return None;
        };
        let registers = &mut self.stack[self.frame.base..];
        if matches!(&registers[*register as usize], Term::Bits(bits) if Arc::strong_count(bits) > 1) {
            // The other owner may be the tuple that it was matched out of.
            let live = construction.live.as_ref()?;
            (0..).zip(&mut *registers).filter(|(r, _)| !live.contains(*r)).for_each(|(_, dead)| *dead = Term::Nil);
        }
        let Term::Bits(bits) = &mut registers[*register as usize] else { return None };
        Arc::get_mut(bits).map(std::mem::take)
    }
}

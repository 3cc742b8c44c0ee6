//! The structure of a value that leaves for another function or block. Within one, its definition says more.

use smallvec::SmallVec;

use super::structures::{Elements, MAX_DEPTH, MAX_ELEMENTS};
use super::walk::Walk;
use crate::ir::{Op, Operand, Value};
use crate::options::Pass;
use crate::types::{Kinds, Type};

/// How many cells of a list that is built here are looked at.
const MAX_CELLS: usize = 8;

impl Walk<'_, '_> {
    /// The type of an operand, with what is known of its elements.
    #[inline]
    pub(super) fn describe(&mut self, operand: Operand) -> Type {
        self.describe_to(operand, MAX_DEPTH)
    }

    /// The same, for joining with `others`, which may have lost the elements of such terms already.
    #[inline]
    pub(super) fn describe_among(&mut self, operand: Operand, others: &Type) -> Type {
        let flat = self.type_of(operand);
        let is_lost = match flat.kinds {
            Kinds::TUPLE => others.may_be(Kinds::TUPLE) && others.tuples.is_none(),
            Kinds::CONS => others.may_be(Kinds::CONS) && others.cells.is_none(),
            _ => true,
        };
        if is_lost { flat } else { self.describe(operand) }
    }

    /// Adds the type of an operand to `others`.
    pub(super) fn join_described(&mut self, others: &Type, operand: Operand) -> Type {
        let ty = self.describe_among(operand, others);
        self.callees.structures_mut().join(others, &ty)
    }

    #[inline]
    fn describe_to(&mut self, operand: Operand, depth: u8) -> Type {
        let ty = self.type_of(operand);
        if depth == 0 || !matches!(ty.kinds, Kinds::TUPLE | Kinds::CONS) || !self.enabled(Pass::Structures) {
            return ty;
        }
        self.describe_structure(operand, &ty, depth).unwrap_or(ty)
    }

    fn describe_structure(&mut self, operand: Operand, ty: &Type, depth: u8) -> Option<Type> {
        match (self.function.literal(operand), self.function.definition(operand)) {
            (Some(term), _) => Some(self.callees.structures_mut().of_term(term, depth)),
            (_, Some((tuple, Op::Tuple | Op::UpdateTuple { .. }))) => self.describe_tuple(tuple, ty, depth),
            (_, Some((_, Op::Cons))) => self.describe_list(operand, depth),
            _ => None,
        }
    }

    fn describe_tuple(&mut self, tuple: Value, ty: &Type, depth: u8) -> Option<Type> {
        let size = ty.tuple_size().map(|size| size as usize).filter(|&size| size <= MAX_ELEMENTS)?;
        let mut elements = Elements::with_capacity(size);
        if self.function[tuple].op == Op::Tuple {
            (0..size).for_each(|index| elements.push(self.describe_to(self.arg(tuple, index), depth - 1)));
        } else {
            let args: SmallVec<[Operand; MAX_ELEMENTS]> = self.function.args(tuple).into();
            let base = self.type_of(args[0]);
            elements.extend((0..size).map(|index| self.callees.structures_mut().element(&base, index)));
            for &[index, value] in args[1..].as_chunks().0 {
                let Operand::Integer(index) = index else { unreachable!("an index is a constant") };
                elements[index as usize] = self.describe_to(value, depth - 1);
            }
            elements[0] = ty.tag.map_or(elements[0], Type::atom);
        }
        Some(self.callees.structures_mut().tuple(elements))
    }

    fn describe_list(&mut self, mut list: Operand, depth: u8) -> Option<Type> {
        let mut heads: SmallVec<[Operand; MAX_CELLS]> = SmallVec::new();
        while let Some((cell, Op::Cons)) = self.function.definition(list) {
            if heads.len() == MAX_CELLS {
                return None;
            }
            heads.push(self.arg(cell, 0));
            list = self.arg(cell, 1);
        }
        let tail = self.describe_to(list, depth);
        let mut element = self.callees.structures().list_element(&tail)?;
        for head in heads {
            let head = self.describe_to(head, depth - 1);
            element = self.callees.structures_mut().join(&element, &head);
        }
        Some(self.callees.structures_mut().list(element))
    }
}

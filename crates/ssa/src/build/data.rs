//! The operations of the core tree that build or take apart data.

use lower::ops::{Line, RecordId, Test, TypeTest};
use lower::tree::{self, Callee, Failure};
use term::{Term, atom};

use super::{Builder, Operands};
use crate::ir::{Block, MAX_UPDATED_SIZE, Op, Operand, Span, Update};
use crate::known;

impl<'a> Builder<'a> {
    pub(super) fn apply(&mut self, op: tree::Op<'a>, mut args: Operands, line: Line) -> Operand {
        match op {
            tree::Op::Tuple => self.compute(Op::Tuple, &args),
            tree::Op::List => args
                .into_iter()
                .rev()
                .reduce(|tail, head| self.compute(Op::Cons, &[head, tail]))
                .unwrap_or(Operand::Nil),
            tree::Op::Element(index) => self.compute(Op::Element(index), &args),
            tree::Op::UpdateTuple(size) if size > MAX_UPDATED_SIZE => self.set_elements(&args, line),
            tree::Op::UpdateTuple(size) => {
                args.rotate_right(1);
                let (updates, _) = args[1..].as_chunks_mut::<2>();
                updates.sort_by_key(|[index, _]| if let Operand::Integer(index) = index { *index } else { 0 });
                self.compute(Op::UpdateTuple { size, hint: Update::Reuse }, &args)
            }
            tree::Op::PutMap(exact) => self.put_map(exact, &args, line),
            tree::Op::MakeRecord(id) => {
                args.insert(0, Operand::Nil);
                Operand::Var(self.emit(Op::PutRecord(id), &args, line))
            }
            tree::Op::UpdateRecord(id) => {
                let failure = self.failure(Failure::BadRecord, &args[..1], line);
                self.attempt(Op::Test(Test::Is(TypeTest::NativeRecord)), &args[..1], failure);
                self.identify_record(id, args[0], true, failure);
                if args.len() == 1 { args[0] } else { Operand::Var(self.emit(Op::PutRecord(id), &args, line)) }
            }
            tree::Op::RecordField(id, field) => {
                self.fallible(Op::RecordField(id), &[args[0], Operand::Atom(field)], line)
            }
            tree::Op::Binary(segments) => {
                let segments = Span::push(&mut self.function.segments, segments.iter().copied());
                self.fallible(Op::Binary { segments, private: false }, &args, line)
            }
            tree::Op::Bif(bif) => self.fallible(Op::Bif(bif), &args, line),
            tree::Op::Test(test) => self.compute(Op::Test(test), &args),
            tree::Op::Require(test, failure) => {
                self.require(test, args[0], failure, line);
                args[0]
            }
            tree::Op::Closure(id) => {
                self.add_captured(Callee::Local(id), &mut args);
                self.compute(Op::Closure(id), &args)
            }
            tree::Op::Call(callee) => self.call(callee, args, line),
            tree::Op::Fail(failure) => {
                self.fail(failure, &args, line);
                Operand::Nil
            }
            tree::Op::Stacktrace => self.compute(Op::Stacktrace, &args),
            tree::Op::Cover(index) => Operand::Var(self.emit(Op::Cover(index), &[], line)),
        }
    }

    /// Updates the tuple that ends `args` with a call for each pair of an index and a value before it.
    fn set_elements(&mut self, args: &[Operand], line: Line) -> Operand {
        let (updates, tuple) = args.as_chunks::<2>();
        updates.iter().fold(tuple[0], |tuple, &[index, value]| {
            let Operand::Integer(index) = index else { unreachable!("an index is a constant") };
            let args = Operands::from_slice(&[Operand::Integer(index + 1), tuple, value]);
            self.call(Callee::Remote(known::setelement()), args, line)
        })
    }

    /// Checks that a native record is the one that `id` names and, if its fields are wanted, that they may be used.
    pub(super) fn identify_record(&mut self, id: RecordId, record: Operand, uses_fields: bool, failure: Block) {
        let (name, external) = match id {
            RecordId::Local(name) => (Some((self.module.name, name)), None),
            RecordId::External(module, name) => (Some((module, name)), Some(true)),
            RecordId::Anonymous => (None, Some(false)),
        };
        let named = name.map(|(module, name)| Test::RecordNamed(module, name));
        let accessible = external.filter(|_| uses_fields).map(|external| Test::RecordAccessible { external });
        for test in named.into_iter().chain(accessible) {
            self.attempt(Op::Test(test), &[record], failure);
        }
    }

    /// One instruction takes a single variable key, or any number of distinct constant ones.
    fn put_map(&mut self, exact: &[bool], args: &[Operand], line: Line) -> Operand {
        let mut map = args[0];
        if !matches!(self.function.literal(map), Some(Term::Map(_))) {
            self.require(Test::Is(TypeTest::Map), map, Failure::Tagged(atom!("badmap")), line);
        }
        let mut constant = Vec::new();
        for (&[key, value], &exact) in args[1..].as_chunks::<2>().0.iter().zip(exact) {
            match self.function.term(key) {
                Some(term) => constant.push(Association { term, key, value, exact }),
                None => {
                    map = self.put_constant_keys(map, &mut constant, line);
                    map = self.put_keys(exact, &[map, key, value], line);
                }
            }
        }
        self.put_constant_keys(map, &mut constant, line)
    }

    fn put_constant_keys(&mut self, mut map: Operand, associations: &mut Vec<Association>, line: Line) -> Operand {
        associations.sort_by(|a, b| a.term.cmp(&b.term));
        // Of repeated keys, the first says whether the key must exist and the last gives the value.
        associations.dedup_by(|later, first| {
            let repeated = later.term == first.term;
            first.value = if repeated { later.value } else { first.value };
            repeated
        });
        for exact in [false, true] {
            let pairs = associations.iter().filter(|pair| pair.exact == exact).flat_map(|pair| [pair.key, pair.value]);
            let args: Operands = [map].into_iter().chain(pairs).collect();
            if args.len() > 1 {
                map = self.put_keys(exact, &args, line);
            }
        }
        associations.clear();
        map
    }

    fn put_keys(&mut self, exact: bool, args: &[Operand], line: Line) -> Operand {
        if exact { self.fallible(Op::PutMap { exact }, args, line) } else { self.compute(Op::PutMap { exact }, args) }
    }
}

struct Association {
    term: Term,
    key: Operand,
    value: Operand,
    exact: bool,
}

//! Runs instructions. Frames and registers are on the heap, so Erlang's recursion never uses Rust's stack.

mod calls;
mod charges;
mod data;
mod exceptions;

use std::mem;
use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use diagnostic::Location;
use lower::ops::{Comparison, Test, TypeTest};
use rustc_hash::FxHashMap;
use term::size::{CELL, WORD};
use term::{Atom, Closure, Fun, Mfa, Term, atom};
use typed_arena::Arena;

use self::calls::Linked;
use crate::code::{Callee, Function, Instruction, Module, NONE, Op, Operand, Register, Rescue, Site};
use crate::error::Error;
use crate::meter::Meter;
use crate::process::{Dictionary, Process};
use crate::stop::Stop;
use crate::world::World;

#[derive(Clone, Copy)]
struct Frame<'a> {
    module: &'a Linked<'a>,
    function: &'a Function,
    /// The instruction after the one that is running.
    next: usize,
    /// Where its registers start on the stack.
    base: usize,
}

struct Machine<'a> {
    world: &'a World,
    process: Process<'a>,
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    stack: Vec<Term>,
    /// Keeps each module that this run has used, whatever replaces it meanwhile.
    arena: &'a Arena<Linked<'a>>,
    linked: FxHashMap<u32, &'a Linked<'a>>,
    generation: u64,
    interrupts: u64,
    /// The newest stack trace, and the failing expression, which has a column that the trace lacks.
    raised: (Term, Option<(Atom, Location)>),
}

/// Where every run starts: a function that is `apply/2`, and that stack traces leave out.
static START: LazyLock<Arc<Module>> = LazyLock::new(|| {
    let apply = Mfa { module: Atom::ERLANG, function: atom!("apply"), arity: 2 };
    let arguments = [Operand::Last(0), Operand::Last(1)].into();
    let code = vec![Instruction { op: Op::TailCall(Callee::Import(0)), arguments, result: NONE, otherwise: NONE }];
    let sites = vec![Site { file: Atom::UNDEFINED, at: Location::NONE, rescue: Rescue::None }];
    Arc::new(Module {
        name: Atom::ERLANG,
        version: 0,
        functions: vec![Function { name: apply, captured: 0, registers: 2, code, sites }],
        exports: FxHashMap::default(),
        on_load: None,
        imports: vec![apply],
        records: FxHashMap::default(),
        attributes: Term::Nil,
    })
});

/// Calls a fun.
pub(crate) fn run(world: &World, dictionary: &mut Dictionary, fun: Term, arguments: &[Term]) -> Result<Term, Error> {
    let arena = Arena::with_capacity(4);
    let start = &*arena.alloc(Linked::new(START.clone()));
    let mut machine = Machine {
        world,
        process: Process { surroundings: world, dictionary, meter: Meter::new(world.limits) },
        frame: Frame { module: start, function: &start.code.functions[0], next: 0, base: 0 },
        callers: Vec::new(),
        stack: vec![fun, Term::list(arguments.iter().cloned())],
        arena: &arena,
        linked: FxHashMap::default(),
        generation: world.generation.load(Ordering::Acquire),
        interrupts: world.interrupts.load(Ordering::Relaxed),
        raised: (Term::Nil, None),
    };
    loop {
        match machine.execute() {
            Ok(value) => return machine.process.meter.hand_over([&value]).map(|()| value).map_err(Error::Limit),
            Err(stop) => machine.unwind(stop)?,
        }
    }
}

/// A fun for a function of `module`.
pub(crate) fn closure(module: &Arc<Module>, index: u32, captured: impl IntoIterator<Item = Term>) -> Term {
    let (function, captured) = (module.functions[index as usize].visible(), captured.into_iter().collect());
    Term::Fun(Arc::new(Fun::Local(Closure {
        function,
        version: module.version,
        index,
        captured,
        code: module.clone(),
    })))
}

impl<'a> Machine<'a> {
    #[inline(always)]
    fn get<'t>(&'t self, operand: &'t Operand) -> &'t Term {
        match operand {
            Operand::Register(register) | Operand::Last(register) => &self.stack[self.frame.base + *register as usize],
            Operand::Literal(term) => term,
        }
    }

    #[inline(always)]
    fn take(&mut self, operand: &Operand) -> Term {
        match operand {
            Operand::Last(register) => mem::take(&mut self.stack[self.frame.base + *register as usize]),
            _ => self.get(operand).clone(),
        }
    }

    #[inline(always)]
    fn set(&mut self, register: Register, value: Term) {
        let slot = &mut self.stack[self.frame.base + register as usize];
        if is_immediate(slot) { mem::forget(mem::replace(slot, value)) } else { *slot = value }
    }

    /// Runs until the first function returns, or something is raised.
    fn execute(&mut self) -> Result<Term, Stop> {
        loop {
            let Instruction { op, arguments, result, otherwise } = &self.frame.function.code[self.frame.next];
            self.frame.next += 1;
            // An instruction has a value, or else `continue`s. A failed test or match goes to `otherwise`.
            macro_rules! fail {
                () => {{
                    self.frame.next = *otherwise as usize;
                    continue;
                }};
            }
            macro_rules! check {
                ($passed:expr) => {
                    if $passed { continue } else { fail!() }
                };
            }
            let value = match op {
                Op::Move => self.take(&arguments[0]),
                Op::Jump => fail!(),
                Op::Return => {
                    let value = self.take(&arguments[0]);
                    let Some(value) = self.give_back(value) else { continue };
                    return Ok(value);
                }
                Op::Call(callee) => {
                    let Some(value) = self.call(*callee, arguments, false)? else { continue };
                    value
                }
                Op::TailCall(callee) => {
                    let Some(value) = self.call(*callee, arguments, true)? else { continue };
                    let Some(value) = self.give_back(value) else { continue };
                    return Ok(value);
                }
                Op::Bif(bif, import) => match self.quickly(*bif, arguments) {
                    Some(value) => value,
                    None => {
                        let Some(value) = self.call(Callee::Import(*import), arguments, false)? else { continue };
                        value
                    }
                },
                Op::Ask(test) => self.test(*test, arguments)?.into(),
                Op::Test(test) => check!(self.test(*test, arguments)?),
                Op::Require(test, _) if self.test(*test, arguments)? => continue,
                Op::IsTuple(size) => {
                    check!(matches!(self.get(&arguments[0]), Term::Tuple(tuple) if tuple.len() == *size as usize))
                }
                Op::Element(index) => match self.get(&arguments[0]) {
                    Term::Tuple(tuple) => tuple[*index as usize].clone(),
                    _ => unreachable!("the value was tested to be a tuple"),
                },
                Op::Split => {
                    let Term::Cons(cell) = self.get(&arguments[0]) else { fail!() };
                    let is_unshared = matches!(arguments[0], Operand::Last(_)) && Arc::strong_count(cell) == 1;
                    if let (false, &Term::Integer(head), Term::Cons(tail)) = (is_unshared, &cell.head, &cell.tail) {
                        // Strings and lists of numbers are common, and values of a known kind are written faster.
                        self.set(result + 1, Term::Cons(tail.clone()));
                        self.set(*result, Term::Integer(head));
                        continue;
                    }
                    let (head, tail) = if is_unshared {
                        take_apart(self.take(&arguments[0]))
                    } else {
                        (cell.head.clone(), cell.tail.clone())
                    };
                    self.set(result + 1, tail);
                    head
                }
                Op::Lookup => {
                    self.charge_for_key(&arguments[1])?;
                    let found = self.get(&arguments[0]).as_map().and_then(|map| map.get(self.get(&arguments[1])));
                    let Some(value) = found else { fail!() };
                    value.clone()
                }
                Op::Field(field) => {
                    let Term::Record(record) = self.get(&arguments[0]) else { fail!() };
                    let Some(position) = record.position(*field) else { fail!() };
                    record.values[position].clone()
                }
                Op::Segment(format) => {
                    let (Term::Bits(bits), &Term::Integer(start)) = (self.get(&arguments[0]), self.get(&arguments[1]))
                    else {
                        fail!()
                    };
                    let read = term::segment::read(bits, start as usize, *format, self.get(&arguments[2]));
                    let Some((value, length)) = read else { fail!() };
                    // Only a part that starts on a byte is shared.
                    self.process.meter.copied(if start % 8 == 0 && matches!(value, Term::Bits(_)) {
                        0
                    } else {
                        length / 8
                    });
                    self.set(result + 1, Term::Integer(start + length as i64));
                    value
                }
                Op::AtEnd => check!(matches!(
                    (self.get(&arguments[0]), self.get(&arguments[1])),
                    (Term::Bits(bits), Term::Integer(position)) if bits.len() as i64 == *position
                )),
                Op::Tuple => {
                    self.process.meter.allocated += CELL + arguments.len() * WORD;
                    Term::tuple(arguments.iter().map(|element| self.take(element)))
                }
                Op::List => self.list(arguments),
                Op::Closure(index) => {
                    self.process.meter.allocated += 2 * CELL + arguments.len() * WORD;
                    closure(&self.frame.module.code, *index, arguments.iter().map(|captured| self.take(captured)))
                }
                _ => self.uncommon(op, arguments)?,
            };
            self.set(*result, value);
        }
    }

    /// The instructions whose own work outweighs a second dispatch.
    #[inline(never)]
    fn uncommon(&mut self, op: &Op, arguments: &[Operand]) -> Result<Term, Stop> {
        match op {
            Op::UpdateTuple => Ok(self.update_tuple(arguments)),
            Op::PutMap(exact) => self.put_map(exact, arguments),
            Op::MakeRecord(id) => self.make_record(*id, arguments),
            Op::UpdateRecord => self.update_record(arguments),
            Op::Binary(construction) => self.binary(construction, arguments),
            _ => {
                let values = arguments.iter().map(|argument| self.take(argument)).collect();
                exceptions::instruction(op, values)
            }
        }
    }

    /// The result of a function that costs next to nothing, unless it fails.
    #[inline(always)]
    fn quickly(&mut self, bif: term::bif::Bif, arguments: &[Operand]) -> Option<Term> {
        let is_big = |term: &Term| matches!(term, Term::BigInteger(_));
        let value = match arguments {
            [only] if !is_big(self.get(only)) => bif(std::slice::from_ref(self.get(only))),
            [left, right] if !is_big(self.get(left)) && !is_big(self.get(right)) => {
                let copy =
                    |term: &Term| if let Term::Integer(value) = term { Term::Integer(*value) } else { term.clone() };
                let operands = [copy(self.get(left)), copy(self.get(right))];
                let value = bif(&operands);
                let [left, right] = operands;
                discard(left);
                discard(right);
                value
            }
            _ => return None,
        };
        if let Ok(Term::BigInteger(big)) = &value {
            self.process.meter.copied(big.bits() as usize / 8);
        }
        value.ok()
    }

    #[inline(always)]
    fn test(&mut self, test: Test, arguments: &[Operand]) -> Result<bool, Stop> {
        let subject = self.get(&arguments[0]);
        let Test::Compare(comparison) = test else { return Ok(passes(test, subject, self.frame.module.code.name)) };
        let order = match (subject, self.get(&arguments[1])) {
            (Term::Integer(left), Term::Integer(right)) => left.cmp(right),
            (left, Term::Nil) if comparison == Comparison::ExactEqual => return Ok(matches!(left, Term::Nil)),
            (left, Term::Atom(right)) if comparison == Comparison::ExactEqual => {
                return Ok(matches!(left, Term::Atom(left) if left == right));
            }
            _ => self.order(comparison, &arguments[0], &arguments[1])?,
        };
        Ok(match comparison {
            Comparison::ExactEqual | Comparison::Equal => order.is_eq(),
            Comparison::ExactNotEqual | Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessOrEqual => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::GreaterOrEqual => order.is_ge(),
        })
    }

    #[inline(never)]
    fn order(&mut self, comparison: Comparison, left: &Operand, right: &Operand) -> Result<std::cmp::Ordering, Stop> {
        if self.process.meter.is_on {
            let bytes = self.process.meter.size_of_smaller(self.get(left), self.get(right))?;
            self.process.meter.spend(bytes / CELL)?;
        }
        let (left, right) = (self.get(left), self.get(right));
        let is_exact = matches!(comparison, Comparison::ExactEqual | Comparison::ExactNotEqual);
        Ok(if is_exact { left.cmp(right) } else { left.compare(right) })
    }
}

/// Whether dropping the value would do nothing. That is true of most, and telling so here spares a call.
#[inline(always)]
fn is_immediate(value: &Term) -> bool {
    matches!(value, Term::Nil | Term::Integer(_) | Term::Atom(_))
}

#[inline(always)]
fn discard(value: Term) {
    if is_immediate(&value) {
        mem::forget(value);
    }
}

/// The head and tail of a list cell that has no other owner.
#[inline(always)]
fn take_apart(list: Term) -> (Term, Term) {
    let Term::Cons(cell) = list else { unreachable!("the value was tested to be a list cell") };
    let mut cell = Arc::into_inner(cell).expect("no other owner");
    (mem::take(&mut cell.head), mem::take(&mut cell.tail))
}

/// A test of one value, made by code of `module`.
#[inline(always)]
fn passes(test: Test, subject: &Term, module: Atom) -> bool {
    match (test, subject) {
        (Test::Cons, Term::Cons(_)) => true,
        (Test::Tagged(tag, size), Term::Tuple(tuple)) => {
            tuple.len() == size as usize && matches!(tuple[0], Term::Atom(first) if first == tag)
        }
        (Test::Function(arity), Term::Fun(fun)) => fun.function().arity == u32::from(arity),
        (Test::RecordNamed(module, name), Term::Record(record)) => (record.module, record.name) == (module, name),
        (Test::RecordAccessible { external }, Term::Record(record)) => {
            record.exported || !external && record.module == module
        }
        (Test::Is(TypeTest::Binary), _) => subject.as_binary().is_some(),
        (Test::Is(kind), _) => matches!(
            (kind, subject),
            (TypeTest::Atom, Term::Atom(_))
                | (TypeTest::Bitstring, Term::Bits(_))
                | (TypeTest::Boolean, Term::Atom(Atom::TRUE | Atom::FALSE))
                | (TypeTest::Float | TypeTest::Number, Term::Float(_))
                | (TypeTest::Function, Term::Fun(_))
                | (TypeTest::Integer | TypeTest::Number, Term::Integer(_) | Term::BigInteger(_))
                | (TypeTest::List, Term::Nil | Term::Cons(_))
                | (TypeTest::Map, Term::Map(_))
                | (TypeTest::NativeRecord, Term::Record(_))
                | (TypeTest::Pid, Term::Pid(_))
                | (TypeTest::Reference, Term::Reference(_))
                | (TypeTest::Tuple, Term::Tuple(_))
        ),
        _ => false,
    }
}

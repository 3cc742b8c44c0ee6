//! Calls and returns. A call pushes its arguments on the stack, where they become the callee's first registers.

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use term::{Atom, Closure, Fun, FunctionName, Mfa, Term, atom};

use super::{Frame, Machine, is_immediate};
use crate::code::{Callee, Module, Operand};
use crate::native::{self, Body, Native};
use crate::process::Surroundings;
use crate::stop::{Raise, Stop, Trace};
use crate::world::HostFunction;
use crate::{Error, Limit};

const MAX_ARITY: usize = 255;

/// A module, with what its imports have been found to be during this run.
pub(super) struct Linked<'a> {
    pub code: Arc<Module>,
    imports: Box<[Cell<Option<Target<'a>>>]>,
    /// The file that a stack trace last named, and its name as a string.
    file: Cell<Option<(Atom, Term)>>,
}

#[derive(Clone, Copy)]
enum Target<'a> {
    Code(&'a Linked<'a>, u32),
    Native(Native),
    Host(&'a HostFunction),
    Apply,
}

impl Linked<'_> {
    pub fn new(code: Arc<Module>) -> Self {
        Linked { imports: vec![Cell::new(None); code.imports.len()].into(), code, file: Cell::new(None) }
    }

    pub fn file_name(&self, file: Atom) -> Term {
        let known = self.file.take().filter(|(known, _)| *known == file);
        let name = known.map_or_else(|| Term::string(file.as_str()), |(_, name)| name);
        self.file.set(Some((file, name.clone())));
        name
    }
}

impl<'a> Machine<'a> {
    /// Enters interpreted code, or else gives the function's result.
    #[inline(always)]
    pub(super) fn call(&mut self, callee: Callee, arguments: &[Operand], is_last: bool) -> Result<Option<Term>, Stop> {
        self.step()?;
        let (base, module) = (self.stack.len(), self.frame.module);
        for argument in arguments {
            if let Term::Integer(value) = *self.get(argument) {
                self.stack.push(Term::Integer(value));
            } else {
                let value = self.take(argument);
                self.stack.push(value);
            }
        }
        match callee {
            Callee::Local(index) => self.enter(module, index, base, is_last),
            Callee::Import(index) => {
                let (mfa, cached) = (module.code.imports[index as usize], &module.imports[index as usize]);
                let target = cached.get().map_or_else(|| self.resolve(mfa, base), Ok)?;
                cached.set(Some(target));
                self.invoke(target, mfa, base, is_last)
            }
            Callee::Fun => {
                let fun = self.stack.remove(base);
                self.call_fun(&fun, base, is_last)
            }
            Callee::Dynamic => {
                let (module, function) = (self.stack.remove(base), self.stack.remove(base));
                self.call_named(module, function, base, is_last)
            }
        }
    }

    /// What every call does first: it counts, and looks whether limits are reached or the world has changed.
    #[inline(always)]
    fn step(&mut self) -> Result<(), Stop> {
        if self.process.meter.is_on {
            self.process.meter.spend(1)?;
            self.reserve(0)?;
        }
        if self.world.generation.load(Ordering::Acquire) != self.generation {
            self.catch_up()?;
        }
        Ok(())
    }

    #[cold]
    fn catch_up(&mut self) -> Result<(), Stop> {
        self.generation = self.world.generation.load(Ordering::Acquire);
        if self.world.interrupts.load(Ordering::Relaxed) != self.interrupts {
            return Err(Error::Interrupted.into());
        }
        self.linked.values().flat_map(|module| &module.imports).for_each(|import| import.set(None));
        Ok(())
    }

    #[inline(always)]
    fn enter(
        &mut self,
        module: &'a Linked<'a>,
        index: u32,
        mut base: usize,
        is_last: bool,
    ) -> Result<Option<Term>, Stop> {
        if is_last {
            let count = self.stack.len() - base;
            (0..count).for_each(|index| self.stack.swap(self.frame.base + index, base + index));
            base = self.frame.base;
            self.cut_stack(base + count);
        } else if self.callers.len() < self.world.limits.depth {
            self.callers.push(self.frame);
        } else {
            return Err(Limit::Depth.into());
        }
        let function = &module.code.functions[index as usize];
        self.stack.resize_with(base + function.registers as usize, || Term::Nil);
        self.frame = Frame { module, function, next: 0, base };
        Ok(None)
    }

    #[inline(always)]
    fn cut_stack(&mut self, length: usize) {
        while self.stack.len() > length {
            if self.stack.last().is_some_and(is_immediate) {
                std::mem::forget(self.stack.pop());
            } else {
                self.stack.truncate(self.stack.len() - 1);
            }
        }
    }

    /// Returns to the caller. If there is none, the value comes back.
    #[inline(always)]
    pub(super) fn give_back(&mut self, value: Term) -> Option<Term> {
        self.cut_stack(self.frame.base);
        let Some(caller) = self.callers.pop() else { return Some(value) };
        self.frame = caller;
        self.set(caller.function.code[caller.next - 1].result, value);
        None
    }

    fn invoke(&mut self, target: Target<'a>, mfa: Mfa, base: usize, is_last: bool) -> Result<Option<Term>, Stop> {
        let outcome = match target {
            Target::Code(module, index) => return self.enter(module, index, base, is_last),
            Target::Apply => return self.apply(mfa, base, is_last),
            Target::Host(function) => {
                self.process.meter.hand_over(&self.stack[base..])?;
                let outcome = function(&self.stack[base..]);
                self.process.meter.receive(outcome.as_ref().unwrap_or_else(|reason| reason))?;
                outcome.map_err(Stop::Error)
            }
            Target::Native(Native { body, cost }) => {
                if self.process.meter.is_on || matches!(cost, native::Cost::Result(_)) {
                    self.charge(cost, base)?;
                }
                match body {
                    Body::Pure(function) => function(&self.stack[base..]).map_err(Stop::Error),
                    Body::InPlace(function) => function(&mut self.stack[base..]).map_err(Stop::Error),
                    Body::Effect(function) => function(&mut self.process, &self.stack[base..]),
                }
            }
        };
        match outcome {
            Ok(value) => {
                self.stack.truncate(base);
                Ok(Some(value))
            }
            Err(Stop::Error(reason)) => Err(self.failed_in(mfa, reason, base)),
            Err(stop) => Err(stop),
        }
    }

    /// An error whose stack trace starts with a function that has no frame, and the arguments from `base` on.
    #[cold]
    fn failed_in(&mut self, mfa: Mfa, reason: Term, base: usize) -> Stop {
        let arguments = Term::list(self.stack.drain(base..));
        let explainer = match mfa.module.as_str() {
            _ if reason == atom!("undef").into() => None,
            "erlang" => Some(atom!("erl_erts_errors")),
            "binary" | "io" | "lists" | "maps" | "math" | "unicode" => Some(atom!("erl_stdlib_errors")),
            _ => None,
        };
        let information = explainer.map(|module| Term::map([(atom!("module").into(), module.into())]));
        let location = Term::list(information.map(|map| Term::tuple([atom!("error_info").into(), map])));
        let entry = Term::tuple([mfa.module.into(), mfa.function.into(), arguments, location]);
        Raise { class: Atom::ERROR, reason, trace: Trace::Below(entry) }.into()
    }

    fn apply(&mut self, mfa: Mfa, base: usize, is_last: bool) -> Result<Option<Term>, Stop> {
        let arguments =
            self.stack.last().and_then(Term::to_vec).map(|list| list.into_iter().cloned().collect::<Vec<_>>());
        let Some(arguments) = arguments else { return Err(self.failed_in(mfa, Atom::BADARG.into(), base)) };
        self.process.meter.spend(arguments.len())?;
        let callee: Vec<Term> = self.stack.splice(base.., arguments).collect();
        // `apply` may be applied, to any depth.
        term::recurse(|| match &callee[..] {
            [module, function, _] => self.call_named(module.clone(), function.clone(), base, is_last),
            _ => self.call_fun(&callee[0], base, is_last),
        })
    }

    fn call_named(&mut self, module: Term, function: Term, base: usize, is_last: bool) -> Result<Option<Term>, Stop> {
        let arity = self.stack.len() - base;
        let (Term::Atom(module), Term::Atom(function)) = (&module, &function) else {
            let arguments = Term::list(self.stack.drain(base..));
            self.stack.extend([module, function, arguments]);
            let apply = Mfa { module: Atom::ERLANG, function: atom!("apply"), arity: 3 };
            return Err(self.failed_in(apply, Atom::BADARG.into(), base));
        };
        let mfa = Mfa { module: *module, function: *function, arity: arity.min(MAX_ARITY + 1) as u32 };
        let target = self.resolve(mfa, base)?;
        self.invoke(target, mfa, base, is_last)
    }

    fn call_fun(&mut self, callee: &Term, base: usize, is_last: bool) -> Result<Option<Term>, Stop> {
        let Term::Fun(fun) = callee else { return Err(Stop::tagged(atom!("badfun"), callee.clone())) };
        let mfa = fun.function();
        if mfa.arity as usize != self.stack.len() - base {
            let call = Term::tuple([callee.clone(), Term::list(self.stack.drain(base..))]);
            return Err(Stop::tagged(atom!("badarity"), call));
        }
        if let Fun::Local(closure) = &**fun {
            let module = self.module_of(closure).ok_or_else(|| Stop::tagged(atom!("badfun"), callee.clone()))?;
            self.stack.extend_from_slice(&closure.captured);
            return self.enter(module, closure.index, base, is_last);
        }
        let target = self.resolve(mfa, base)?;
        self.invoke(target, mfa, base, is_last)
    }

    fn module_of(&mut self, closure: &Closure) -> Option<&'a Linked<'a>> {
        self.linked.get(&closure.version).copied().or_else(|| {
            let code: Arc<dyn Any + Send + Sync> = closure.code.clone();
            Some(self.link(code.downcast().ok()?))
        })
    }

    fn link(&mut self, module: Arc<Module>) -> &'a Linked<'a> {
        self.linked.entry(module.version).or_insert_with(|| self.arena.alloc(Linked::new(module)))
    }

    /// Finds the function for a call with the arguments from `base` on.
    fn resolve(&mut self, mfa: Mfa, base: usize) -> Result<Target<'a>, Stop> {
        let world = self.world;
        if let Some(function) = world.host.get(&mfa) {
            return Ok(Target::Host(&**function));
        }
        if mfa.module == Atom::ERLANG && mfa.function == atom!("apply") && matches!(mfa.arity, 2 | 3) {
            return Ok(Target::Apply);
        }
        if let Some(native) = native::find(mfa) {
            return Ok(Target::Native(native));
        }
        if native::needs_vm(mfa) {
            return Err(Stop::Unsupported(mfa.to_string()));
        }
        let name = FunctionName::new(mfa.function, mfa.arity);
        let found = world.module(mfa.module)?.and_then(|module| Some((*module.exports.get(&name)?, module)));
        match found {
            Some((index, module)) => Ok(Target::Code(self.link(module), index)),
            None => Err(self.failed_in(mfa, atom!("undef").into(), base)),
        }
    }
}

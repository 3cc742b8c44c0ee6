//! Compiles many files in parallel, each after the behaviours and parse transforms that it needs from among them.
//!
//! The first round parses every file, largest first, and finishes those that need nothing. The others wait, parsed,
//! for a round in which nothing that they need is still waiting. Rounds make the order independent of the threads.
//!
//! A transform may read the BEAM files of the modules that its input names, as PropEr's does to tell types from
//! functions. So of two waiting modules, one of which has a transform and names the other, the first listed goes first.

use std::cmp::Reverse;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::thread;

use beam_lib::Beam;
use erl_parse::ast::{Attribute, Expr, Form, Type, TypeKind};
use erl_parse::visit::{Visitor, walk_expr, walk_form, walk_ty};
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, Term, recurse};

use crate::{Compiler, Options, Outcome, Parsed};

impl Compiler<'_> {
    /// Compiles the files on all cores, and returns what `finish` makes of each outcome, in the order of `paths`.
    ///
    /// `finish` runs as soon as a module is done. If it saves the module where the environment looks for modules, those
    /// that use it as a behaviour or parse transform find it there.
    pub fn files<R: Send>(&self, paths: &[PathBuf], options: &Options, finish: impl Fn(Outcome) -> R + Sync) -> Vec<R> {
        let files: Vec<_> = paths.iter().map(|path| (path.as_path(), options)).collect();
        self.batch(&files, |_, outcome| finish(outcome))
    }

    /// Like [`Self::files`], with options for each file. `finish` is also given the file's index, and runs on the
    /// thread that ran the file's parse transforms.
    pub fn batch<R: Send>(&self, files: &[(&Path, &Options)], finish: impl Fn(usize, Outcome) -> R + Sync) -> Vec<R> {
        if let [(path, options)] = files {
            return vec![finish(0, self.file(path, options))];
        }
        let names: Vec<Atom> = files.iter().map(|(path, _)| module_of(path)).collect();
        let listed: FxHashSet<Atom> = names.iter().copied().collect();
        let mut order: Vec<usize> = (0..files.len()).collect();
        order.sort_by_cached_key(|&index| Reverse(files[index].0.metadata().map_or(0, |file| file.len())));

        let (mut done, mut waiting) = (Vec::new(), Vec::new());
        let first_round = in_parallel(order, |index| {
            let parsed = self.parse(files[index].0, files[index].1);
            let mut mentions = FxHashSet::default();
            if !parsed.inputs().transforms.is_empty() {
                self.environment.expect_transforms();
                let mut finder = Mentions { listed: &listed, found: &mut mentions };
                parsed.forms().iter().for_each(|form| finder.form(form));
            } else if !parsed.inputs().consulted_modules().any(|module| listed.contains(module)) {
                return Ok((index, finish(index, parsed.finish())));
            }
            Err(Box::new(Waiting { index, name: names[index], parsed, mentions }))
        });
        first_round.into_iter().for_each(|step| step.map_or_else(|later| waiting.push(*later), |now| done.push(now)));

        while !waiting.is_empty() {
            let ready = self.next_round(&mut waiting, &listed);
            done.extend(in_parallel(ready, |module| (module.index, finish(module.index, module.parsed.finish()))));
        }
        done.sort_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, result)| result).collect()
    }

    /// Takes the modules that can be finished now, and at least one.
    fn next_round<'a>(&self, waiting: &mut Vec<Waiting<'a>>, listed: &FxHashSet<Atom>) -> Vec<Waiting<'a>> {
        let unfinished: FxHashMap<Atom, usize> = waiting.iter().map(|module| (module.name, module.index)).collect();
        let mut needs = Needs { compiler: self, listed, unfinished: &unfinished, settled: FxHashSet::default() };
        let able: FxHashSet<usize> =
            waiting.iter().filter(|module| needs.are_met(module)).map(|module| module.index).collect();
        let mut held = FxHashSet::default();
        for module in waiting.iter() {
            let others =
                module.mentions.iter().filter_map(|name| unfinished.get(name)).filter(|other| **other != module.index);
            held.extend(others.map(|other| module.index.max(*other)));
        }
        let mut ready: Vec<_> =
            waiting.extract_if(.., |module| able.contains(&module.index) && !held.contains(&module.index)).collect();
        if ready.is_empty() {
            // They wait for each other, so go by the order given, as erlc does.
            let first = able.iter().min().or(unfinished.values().min());
            ready.extend(waiting.extract_if(.., |module| Some(&module.index) == first));
        }
        ready
    }
}

struct Waiting<'a> {
    index: usize,
    name: Atom,
    parsed: Parsed<'a>,
    /// The listed modules that its transforms may look at.
    mentions: FxHashSet<Atom>,
}

/// Finds the listed modules that forms name.
struct Mentions<'a> {
    listed: &'a FxHashSet<Atom>,
    found: &'a mut FxHashSet<Atom>,
}

impl Mentions<'_> {
    fn atom(&mut self, atom: Atom) {
        self.found.extend(self.listed.get(&atom));
    }

    fn term(&mut self, term: &Term) {
        match term {
            Term::Atom(atom) => self.atom(*atom),
            Term::Tuple(elements) => recurse(|| elements.iter().for_each(|element| self.term(element))),
            Term::Cons(_) => recurse(|| term.elements().for_each(|element| self.term(element))),
            _ => {}
        }
    }
}

impl Visitor<'_> for Mentions<'_> {
    fn form(&mut self, form: &Form) {
        match form {
            Form::Attribute(_, Attribute::Import(module, _) | Attribute::ImportRecord(module, _)) => self.atom(*module),
            Form::Attribute(_, Attribute::Other(_, value)) => self.term(value),
            _ => walk_form(self, form),
        }
    }

    fn expr(&mut self, expr: &Expr) {
        match expr.as_atom() {
            Some(atom) => self.atom(atom),
            None => walk_expr(self, expr),
        }
    }

    fn ty(&mut self, ty: &Type) {
        match &ty.kind {
            TypeKind::Atom(atom) => self.atom(*atom),
            TypeKind::Remote(remote) => self.atom(remote.module.atom),
            _ => {}
        }
        walk_ty(self, ty);
    }
}

fn module_of(path: &Path) -> Atom {
    Atom::new(&path.file_stem().unwrap_or_default().to_string_lossy())
}

struct Needs<'a> {
    compiler: &'a Compiler<'a>,
    listed: &'a FxHashSet<Atom>,
    unfinished: &'a FxHashMap<Atom, usize>,
    /// The transforms that are known to be ready to run.
    settled: FxHashSet<Atom>,
}

impl Needs<'_> {
    fn are_met(&mut self, module: &Waiting) -> bool {
        let inputs = module.parsed.inputs();
        inputs.consulted_modules().all(|other| *other == module.name || !self.unfinished.contains_key(other))
            && inputs.transforms.iter().all(|transform| self.can_run(*transform))
    }

    /// Whether a transform is finished, and with it every listed module that it calls, directly or not.
    fn can_run(&mut self, transform: Atom) -> bool {
        let (mut pending, mut seen) = (vec![transform], FxHashSet::default());
        while let Some(module) = pending.pop() {
            if self.unfinished.contains_key(&module) {
                return false;
            }
            if self.listed.contains(&module) && !self.settled.contains(&module) && seen.insert(module) {
                pending.extend(self.called_by(module).unwrap_or_default());
            }
        }
        self.settled.extend(seen);
        true
    }

    fn called_by(&self, module: Atom) -> Option<Vec<Atom>> {
        let environment = self.compiler.environment;
        let beam = Beam::from_bytes(environment.read(&environment.which(module)?).ok()?).ok()?;
        Some(beam.imports().ok()?.into_iter().map(|callee| callee.module).collect())
    }
}

/// Maps `items` on as many threads as there are cores. They are started, and the results returned, in order.
fn in_parallel<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    const STACK: usize = 8 << 20;
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(items.len());
    let queue = Mutex::new(items.into_iter().enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || std::iter::from_fn(next).map(|(position, item)| (position, work(item))).collect::<Vec<_>>();
    let mut results = thread::scope(|scope| {
        // Where a thread cannot be started, the others do its share.
        let spawn = |_| thread::Builder::new().stack_size(STACK).spawn_scoped(scope, drain).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut results = drain();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}

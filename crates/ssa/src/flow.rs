//! Where values come from, across the functions of a module.

use std::cell::OnceCell;

use lower::tree::{self, Callee, FunctionId};
use rustc_hash::FxHashMap;
use term::Atom;

use crate::ir::{Block, Function, Op, Operand, Value};

/// An instruction of some function.
pub(crate) type Site = (FunctionId, Value);

/// The functions of a module that are still in use, and for each the instructions that call it or make it a fun.
pub(crate) struct Functions {
    pub bodies: Vec<Option<Function>>,
    pub callers: Vec<Vec<Site>>,
    /// The instructions that some pass looks for, in order.
    landmarks: Vec<Site>,
}

fn is_landmark(op: Op) -> bool {
    match op {
        Op::Call(Callee::Remote(mfa)) | Op::TailCall(Callee::Remote(mfa)) => mfa.module == Atom::ERLANG,
        _ => matches!(op, Op::UpdateTuple { .. } | Op::Binary { .. } | Op::StartMatch | Op::Peek | Op::Raise(_)),
    }
}

impl Functions {
    /// Drops the functions that optimising has left unreachable.
    pub fn new(module: &tree::Module, mut bodies: Vec<Option<Function>>) -> Self {
        let mut callers = vec![Vec::new(); bodies.len()];
        let mut reached: Vec<bool> = module.functions.iter().map(tree::Function::is_root).collect();
        let mut pending: Vec<usize> = (0..reached.len()).rev().filter(|&index| reached[index]).collect();
        let mut landmarks = Vec::new();
        while let Some(index) = pending.pop() {
            let function = bodies[index].as_ref().expect("what is reachable has been optimised");
            function.instructions().for_each(|inst| {
                let op = function[inst].op;
                if is_landmark(op) {
                    landmarks.push((FunctionId::new(index), inst));
                }
                if let Some(callee) = op.local_callee().or(if let Op::Closure(id) = op { Some(id) } else { None }) {
                    callers[callee.index()].push((FunctionId::new(index), inst));
                    if !std::mem::replace(&mut reached[callee.index()], true) {
                        pending.push(callee.index());
                    }
                }
            });
        }
        landmarks.sort_by_key(|site| site.0);
        bodies.iter_mut().zip(reached).filter(|(_, reached)| !reached).for_each(|(body, _)| *body = None);
        Functions { bodies, callers, landmarks }
    }

    pub fn ids(&self) -> impl Iterator<Item = FunctionId> {
        self.bodies.iter().enumerate().filter(|(_, body)| body.is_some()).map(|(index, _)| FunctionId::new(index))
    }

    pub fn get(&self, id: FunctionId) -> &Function {
        self.bodies[id.index()].as_ref().expect("the function is in use")
    }

    pub fn get_mut(&mut self, id: FunctionId) -> &mut Function {
        self.bodies[id.index()].as_mut().expect("the function is in use")
    }

    /// Every instruction with an operation that `wanted` accepts, among those of [`is_landmark`].
    pub fn find(&self, wanted: impl Fn(Op) -> bool) -> Vec<Site> {
        let mut operations =
            self.bodies.iter().flatten().flat_map(|body| body.instructions().map(|inst| body[inst].op));
        debug_assert!(operations.all(|op| !wanted(op) || is_landmark(op)), "only landmarks can be found");
        self.landmarks.iter().copied().filter(|&(id, inst)| wanted(self.get(id)[inst].op)).collect()
    }

    /// Puts new instructions before and after existing ones, which must not be exits.
    pub fn insert(&mut self, insertions: FxHashMap<Site, Insertion>) {
        let mut affected: Vec<FunctionId> = insertions.keys().map(|site| site.0).collect();
        affected.sort_unstable();
        affected.dedup();
        for id in affected {
            self.get_mut(id).rewrite(|_, _, inst, code| match insertions.get(&(id, inst)) {
                Some(insertion) => code.extend(insertion.before.iter().chain([&inst]).chain(&insertion.after)),
                None => code.push(inst),
            });
        }
    }
}

#[derive(Default)]
pub(crate) struct Insertion {
    pub before: Vec<Value>,
    pub after: Vec<Value>,
}

/// Something that holds a term.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Holder {
    Value(FunctionId, Value),
    Result(FunctionId),
}

/// One way in which a holder gets its term.
#[derive(Clone, Copy)]
pub(crate) enum Inflow {
    /// From an argument of an instruction.
    Argument(Site, usize),
    Holder(Holder),
    /// An instruction makes it.
    Made(Site),
    /// From code outside the module.
    Unknown,
}

pub(crate) struct Flow<'a> {
    pub module: &'a tree::Module<'a>,
    pub functions: &'a Functions,
    /// For each function, its jumps with arguments by their target.
    jumps: Vec<OnceCell<FxHashMap<Block, Vec<Value>>>>,
}

impl<'a> Flow<'a> {
    pub fn new(module: &'a tree::Module<'a>, functions: &'a Functions) -> Self {
        Flow { module, functions, jumps: vec![OnceCell::new(); functions.bodies.len()] }
    }

    pub fn argument(&self, (id, inst): Site, index: usize) -> Operand {
        self.functions.get(id).args(inst)[index]
    }

    pub fn inflows(&self, holder: Holder) -> Vec<Inflow> {
        let (id, value) = match holder {
            Holder::Value(id, value) => (id, value),
            Holder::Result(id) => return self.returned(id),
        };
        let function = self.functions.get(id);
        let position =
            |block| function.params(block).iter().position(|&param| param == value).expect("a parameter of its block");
        match function[value].op {
            Op::Param(Block::ENTRY) => self.passed(id, position(Block::ENTRY)),
            Op::Param(block) => {
                self.jumps(id)[&block].iter().map(|&jump| Inflow::Argument((id, jump), position(block))).collect()
            }
            Op::Call(Callee::Local(callee)) => vec![Inflow::Holder(Holder::Result(callee))],
            _ => vec![Inflow::Made((id, value))],
        }
    }

    fn jumps(&self, id: FunctionId) -> &FxHashMap<Block, Vec<Value>> {
        self.jumps[id.index()].get_or_init(|| {
            let (function, mut jumps) = (self.functions.get(id), FxHashMap::<_, Vec<_>>::default());
            for &block in function.order.iter().filter(|&&block| function[function.exit(block)].op == Op::Jump) {
                jumps.entry(function.targets(block)[0]).or_default().push(function.exit(block));
            }
            jumps
        })
    }

    fn passed(&self, id: FunctionId, position: usize) -> Vec<Inflow> {
        let arity = self.functions.get(id).name.arity as usize;
        // A closure's arguments are the last parameters; the others come from whoever calls the fun.
        let passed = self.functions.callers[id.index()].iter().map(|&(caller, inst)| {
            let missing = arity - self.functions.get(caller).args(inst).len();
            position.checked_sub(missing).map_or(Inflow::Unknown, |index| Inflow::Argument((caller, inst), index))
        });
        passed.chain(self.module.functions[id.index()].is_root().then_some(Inflow::Unknown)).collect()
    }

    fn returned(&self, id: FunctionId) -> Vec<Inflow> {
        let function = self.functions.get(id);
        let returned =
            function.order.iter().map(|&block| function.exit(block)).filter_map(|exit| match function[exit].op {
                Op::Return => Some(Inflow::Argument((id, exit), 0)),
                Op::TailCall(Callee::Local(callee)) => Some(Inflow::Holder(Holder::Result(callee))),
                Op::TailCall(_) => Some(Inflow::Unknown),
                _ => None,
            });
        returned.chain(self.module.functions[id.index()].nif.then_some(Inflow::Unknown)).collect()
    }
}

//! From the compiler's core tree to instructions.
//!
//! Going through the core tree gives records, comprehensions and scopes exactly the meaning that compiled code has.
//!
//! Needs: a tree from `lower`.
//! Promises: a call in last position is a `TailCall`; a variable is a name for a register or a literal, and costs nothing.
//! Cost: one walk over the tree, and one backwards over the instructions.

mod clauses;
mod liveness;

use diagnostic::Location;
use lower::ops::{Line, RecordId, Test, TypeTest};
use lower::tree::{self, Expr, Failure, FunctionId};
use rustc_hash::FxHashMap;
use term::{Atom, Mfa, Term, atom, recurse};

use crate::code::{Callee, Construction, Function, Instruction, Label, NONE, Op, Operand, Register, Rescue, Site};
use crate::native;

/// The functions of a module, and the functions of others that they call. `locate` gives the place that a line means.
pub(crate) fn module(core: &tree::Module, locate: &dyn Fn(u32) -> Location) -> (Vec<Function>, Vec<Mfa>) {
    let mut translator = Translator {
        core,
        locate,
        imports: Vec::new(),
        import_indices: FxHashMap::default(),
        variables: vec![NOTHING; core.used.len()],
        code: Vec::new(),
        sites: Vec::new(),
        labels: Vec::new(),
        free: 0,
        registers: 0,
        line: Line::NONE,
        rescue: Rescue::None,
        escape: (NONE, NONE),
    };
    let functions = core.functions.iter().map(|function| translator.function(function)).collect();
    (functions, translator.imports)
}

const NOTHING: Operand = Operand::Literal(Term::Nil);

/// What becomes of an expression's value.
#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Return,
    Register(Register),
    Discard,
}

struct Translator<'a> {
    core: &'a tree::Module<'a>,
    locate: &'a dyn Fn(u32) -> Location,
    imports: Vec<Mfa>,
    import_indices: FxHashMap<Mfa, u32>,
    variables: Vec<Operand>,
    code: Vec<Instruction>,
    sites: Vec<Site>,
    /// Until a function is complete, its labels are indices into this.
    labels: Vec<Label>,
    /// The first register not in use.
    free: Register,
    registers: u32,
    line: Line,
    rescue: Rescue,
    /// Where a failed `?=` goes, and where it puts the value.
    escape: (Label, Register),
}

fn literal(value: impl Into<Term>) -> Operand {
    Operand::Literal(value.into())
}

impl<'a> Translator<'a> {
    fn function(&mut self, function: &'a tree::Function<'a>) -> Function {
        let (arity, captured) = (function.name.arity, function.captured.len() as u32);
        (self.free, self.registers, self.line) = (arity, arity, function.line);
        for (var, register) in function.captured.iter().zip(arity - captured..) {
            self.variables[var.index()] = Operand::Register(register);
        }
        let parameters: Vec<_> = (0..arity - captured).map(Operand::Register).collect();
        self.clauses(&parameters, function.clauses, &[], Destination::Return, |this| {
            this.line = function.line;
            this.emit(Op::NoClause, parameters.clone(), NONE, NONE);
        });

        let (mut code, mut sites) = (std::mem::take(&mut self.code), std::mem::take(&mut self.sites));
        let jumps = code.iter_mut().map(|instruction| &mut instruction.otherwise).filter(|label| **label != NONE);
        for label in jumps.chain(sites.iter_mut().filter_map(|site| site.rescue.label())) {
            *label = self.labels[*label as usize];
        }
        self.labels.clear();
        let name = Mfa { module: self.core.name, function: function.name.name, arity };
        let mut function = Function { name, captured, registers: self.registers, code, sites };
        liveness::mark_last_uses(&mut function);
        function
    }

    /// The first of some fresh registers.
    fn fresh(&mut self, count: u32) -> Register {
        self.free += count;
        self.registers = self.registers.max(self.free);
        self.free - count
    }

    fn label(&mut self) -> Label {
        self.labels.push(NONE);
        self.labels.len() as Label - 1
    }

    fn place(&mut self, label: Label) {
        self.labels[label as usize] = self.code.len() as Label;
    }

    fn emit(&mut self, op: Op, arguments: impl Into<Box<[Operand]>>, result: Register, otherwise: Label) {
        self.code.push(Instruction { op, arguments: arguments.into(), result, otherwise });
        self.sites.push(Site { file: self.line.file, at: (self.locate)(self.line.number), rescue: self.rescue });
    }

    fn jump(&mut self, label: Label) {
        self.emit(Op::Jump, [], NONE, label);
    }

    /// Emits an instruction that has a result.
    fn compute(&mut self, op: Op, arguments: impl Into<Box<[Operand]>>) -> Operand {
        let result = self.fresh(1);
        self.emit(op, arguments, result, NONE);
        Operand::Register(result)
    }

    fn send(&mut self, value: Operand, to: Destination) {
        match to {
            Destination::Return => self.emit(Op::Return, [value], NONE, NONE),
            Destination::Register(register) => self.emit(Op::Move, [value], register, NONE),
            Destination::Discard => {}
        }
    }

    /// Ends a branch, which goes on at `done` unless it has returned.
    fn leave(&mut self, to: Destination, done: Label) {
        if to != Destination::Return {
            self.jump(done);
        }
    }

    fn rescued<R>(&mut self, rescue: Rescue, translate: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.rescue, rescue);
        let result = translate(self);
        self.rescue = outer;
        result
    }

    fn values(&mut self, exprs: &[Expr<'a>]) -> Vec<Operand> {
        exprs.iter().map(|&expr| self.value(expr)).collect()
    }

    fn value(&mut self, expr: Expr<'a>) -> Operand {
        recurse(|| match expr {
            Expr::Var(var) => self.variables[var.index()].clone(),
            Expr::Literal(term) => literal(term.clone()),
            Expr::Let(var, value) => {
                self.variables[var.index()] = self.value(*value);
                self.variables[var.index()].clone()
            }
            Expr::Sequence([steps @ .., last]) => {
                steps.iter().for_each(|&step| self.deliver(step, Destination::Discard));
                self.value(*last)
            }
            Expr::Apply(&(line, op), arguments) if self.inlined(op).is_none() => {
                let arguments = self.values(arguments);
                self.line = line;
                self.apply(op, arguments)
            }
            _ => {
                let result = self.fresh(1);
                self.deliver(expr, Destination::Register(result));
                Operand::Register(result)
            }
        })
    }

    fn deliver(&mut self, expr: Expr<'a>, to: Destination) {
        recurse(|| match expr {
            Expr::At(origin) => self.deliver(origin.expr, to),
            Expr::Sequence([]) => self.send(NOTHING, to),
            // `X = f(), X` is a last call too.
            Expr::Sequence([steps @ .., Expr::Let(bound, last), Expr::Var(read)])
                if to == Destination::Return && bound == read =>
            {
                steps.iter().for_each(|&step| self.deliver(step, Destination::Discard));
                self.deliver(**last, to);
            }
            Expr::Sequence([steps @ .., last]) => {
                steps.iter().for_each(|&step| self.deliver(step, Destination::Discard));
                self.deliver(*last, to);
            }
            Expr::Let(_, value) if to == Destination::Return => self.deliver(*value, to),
            Expr::Apply(&(_, op), arguments) if let Some(clause) = self.inlined(op) => {
                let arguments = self.values(arguments);
                self.clauses(&arguments, std::slice::from_ref(clause), &[], to, |_| {});
            }
            Expr::Apply(&(line, tree::Op::Call(callee)), arguments) if to == Destination::Return => {
                let mut arguments = self.values(arguments);
                self.line = line;
                let callee = self.callee(callee, &mut arguments);
                self.emit(Op::TailCall(callee), arguments, NONE, NONE);
            }
            Expr::Var(_) | Expr::Literal(_) | Expr::Let(..) | Expr::Apply(..) => {
                let value = self.value(expr);
                self.send(value, to);
            }
            Expr::ShortCircuit(settled_by, &(line, sides)) => self.short_circuit(settled_by, line, sides, to),
            Expr::Case(case) => {
                let subjects = self.values(case.subjects);
                self.clauses(&subjects, case.clauses, case.exports, to, |this| {
                    this.line = case.line;
                    this.fail(case.failure, subjects.clone());
                });
            }
            Expr::Receive(receive) => {
                self.line = receive.line;
                self.emit(Op::Receive, [], NONE, NONE);
            }
            Expr::Try(parts) => self.try_expr(parts, to),
            Expr::After(&(_, [body, after])) => self.after(body, after, to),
            Expr::Catch(_, body) => self.catch(*body, to),
            Expr::Maybe(escaped, &[body, otherwise]) => {
                let (escape, done) = ((self.label(), self.fresh(1)), self.label());
                let outer = std::mem::replace(&mut self.escape, escape);
                self.deliver(body, to);
                self.escape = outer;
                self.leave(to, done);
                self.place(escape.0);
                self.variables[escaped.index()] = Operand::Register(escape.1);
                self.deliver(otherwise, to);
                self.place(done);
            }
        })
    }

    /// The clause to put in place of a call. OTP inlines helpers that only call `error/3`, so that stack traces show
    /// their callers; other inlining cannot be observed, and is not done.
    fn inlined(&self, op: tree::Op) -> Option<&'a tree::Clause<'a>> {
        let tree::Op::Call(tree::Callee::Local(id)) = op else { return None };
        let function = &self.core.functions[id.index()];
        let [clause @ tree::Clause { body: Expr::Apply((_, tree::Op::Call(tree::Callee::Remote(_))), arguments), .. }] =
            function.clauses
        else {
            return None;
        };
        let is_plain = arguments.iter().all(|argument| matches!(argument, Expr::Var(_) | Expr::Literal(_)));
        (function.inline.is_some() && is_plain && clause.always_matches()).then_some(clause)
    }

    fn short_circuit(&mut self, settled_by: bool, line: Line, [left, right]: [Expr<'a>; 2], to: Destination) {
        let (settled, bad, done) = (self.label(), self.label(), self.label());
        let left = self.value(left);
        self.emit(Op::Test(Test::EXACT_EQUAL), [left.clone(), literal(!settled_by)], NONE, settled);
        self.deliver(right, to);
        self.leave(to, done);
        self.place(settled);
        self.emit(Op::Test(Test::EXACT_EQUAL), [left.clone(), literal(settled_by)], NONE, bad);
        self.send(literal(settled_by), to);
        self.leave(to, done);
        self.place(bad);
        self.line = line;
        self.fail(Failure::Tagged(Atom::BADARG), vec![left]);
        self.place(done);
    }

    /// The value of `body`, the label that its exceptions go to, and the first of the registers that they fill.
    fn protected(&mut self, body: Expr<'a>) -> (Operand, Label, Register) {
        let (handler, caught) = (self.label(), self.fresh(3));
        (self.rescued(Rescue::Handler(handler, caught), |this| this.value(body)), handler, caught)
    }

    fn try_expr(&mut self, parts: &'a tree::Try<'a>, to: Destination) {
        let ((value, handler, caught), done) = (self.protected(parts.body), self.label());
        self.variables[parts.result.index()] = value;
        self.deliver(parts.success, to);
        self.leave(to, done);
        self.place(handler);
        self.clauses(&exception(caught), parts.handlers, &[], to, |this| {
            this.emit(Op::Rethrow, exception(caught), NONE, NONE);
        });
        self.place(done);
    }

    /// Both ways out share one copy of `after`. On the normal one the class is `[]`, and the value stands for the reason.
    fn after(&mut self, body: Expr<'a>, after: Expr<'a>, to: Destination) {
        let ((value, handler, caught), normal) = (self.protected(body), self.label());
        self.send(NOTHING, Destination::Register(caught));
        self.send(value, Destination::Register(caught + 1));
        self.place(handler);
        self.deliver(after, Destination::Discard);
        self.emit(Op::Test(Test::Is(TypeTest::Atom)), [Operand::Register(caught)], NONE, normal);
        self.emit(Op::Rethrow, exception(caught), NONE, NONE);
        self.place(normal);
        self.send(Operand::Register(caught + 1), to);
    }

    fn catch(&mut self, body: Expr<'a>, to: Destination) {
        let ((value, handler, caught), done) = (self.protected(body), self.label());
        self.send(value, to);
        self.leave(to, done);
        self.place(handler);
        let value = self.compute(Op::Caught, exception(caught));
        self.send(value, to);
        self.place(done);
    }

    fn fail(&mut self, failure: Failure, values: Vec<Operand>) {
        match failure {
            Failure::Rethrow => self.emit(Op::Rethrow, values, NONE, NONE),
            Failure::Escape => {
                self.emit(Op::Move, values, self.escape.1, NONE);
                self.jump(self.escape.0);
            }
            _ => self.emit(Op::Fail(reason(failure)), values, NONE, NONE),
        }
    }

    fn apply(&mut self, op: tree::Op<'a>, mut arguments: Vec<Operand>) -> Operand {
        let op = match op {
            tree::Op::Tuple => Op::Tuple,
            tree::Op::List => Op::List,
            tree::Op::Element(index) => Op::Element(index),
            tree::Op::UpdateTuple(_) => Op::UpdateTuple,
            tree::Op::PutMap(exact) => Op::PutMap(exact.into()),
            tree::Op::MakeRecord(id) => Op::MakeRecord(id),
            tree::Op::UpdateRecord(id) => {
                self.require_record(id, &arguments[0]);
                Op::UpdateRecord
            }
            tree::Op::RecordField(id, field) => return self.record_field(id, field, arguments.remove(0)),
            tree::Op::Binary(segments) => {
                Op::Binary(Construction { segments: segments.iter().map(|s| s.format).collect(), live: None }.into())
            }
            tree::Op::Bif(bif) => {
                let import = self.import(bif.mfa());
                native::quick(bif.mfa()).map_or(Op::Call(Callee::Import(import)), |bif| Op::Bif(bif, import))
            }
            tree::Op::Test(test) => Op::Ask(test),
            tree::Op::Require(test, failure) => {
                self.emit(Op::Require(test, reason(failure)), arguments.clone(), NONE, NONE);
                return arguments.remove(0);
            }
            tree::Op::Closure(id) => Op::Closure(self.local(id, &mut arguments)),
            tree::Op::Call(callee) => Op::Call(self.callee(callee, &mut arguments)),
            tree::Op::Fail(failure) => {
                self.fail(failure, arguments);
                return NOTHING;
            }
            tree::Op::Stacktrace => return arguments.remove(0),
            tree::Op::Cover(_) => return NOTHING,
        };
        self.compute(op, arguments)
    }

    fn callee(&mut self, callee: tree::Callee, arguments: &mut Vec<Operand>) -> Callee {
        match callee {
            tree::Callee::Local(id) => Callee::Local(self.local(id, arguments)),
            tree::Callee::Remote(mfa) => Callee::Import(self.import(mfa)),
            tree::Callee::Fun => Callee::Fun,
            tree::Callee::Dynamic => Callee::Dynamic,
        }
    }

    /// The index of a function. What it captures is added to the arguments.
    fn local(&mut self, id: FunctionId, arguments: &mut Vec<Operand>) -> u32 {
        let captured = &self.core.functions[id.index()].captured;
        arguments.extend(captured.iter().map(|var| self.variables[var.index()].clone()));
        id.index() as u32
    }

    fn import(&mut self, mfa: Mfa) -> u32 {
        *self.import_indices.entry(mfa).or_insert_with(|| {
            self.imports.push(mfa);
            self.imports.len() as u32 - 1
        })
    }

    /// What a value must pass to be this native record.
    fn record_tests(&self, id: RecordId, uses_fields: bool) -> impl Iterator<Item = Test> + use<> {
        let (name, external) = match id {
            RecordId::Local(name) => (Some(Test::RecordNamed(self.core.name, name)), None),
            RecordId::External(module, name) => (Some(Test::RecordNamed(module, name)), Some(true)),
            RecordId::Anonymous => (None, Some(false)),
        };
        let accessible = external.filter(|_| uses_fields).map(|external| Test::RecordAccessible { external });
        [name.unwrap_or(Test::Is(TypeTest::NativeRecord))].into_iter().chain(accessible)
    }

    fn require_record(&mut self, id: RecordId, record: &Operand) {
        for test in self.record_tests(id, true) {
            self.emit(Op::Require(test, reason(Failure::BadRecord)), [record.clone()], NONE, NONE);
        }
    }

    fn record_field(&mut self, id: RecordId, field: Atom, record: Operand) -> Operand {
        let (value, missing, done) = (self.fresh(1), self.label(), self.label());
        self.require_record(id, &record);
        self.emit(Op::Field(field), [record.clone()], value, missing);
        self.jump(done);
        self.place(missing);
        self.emit(Op::NoField, [record, literal(field)], NONE, NONE);
        self.place(done);
        Operand::Register(value)
    }
}

fn exception(first: Register) -> [Operand; 3] {
    [first, first + 1, first + 2].map(Operand::Register)
}

fn reason(failure: Failure) -> Atom {
    match failure {
        Failure::CaseClause => atom!("case_clause"),
        Failure::IfClause => atom!("if_clause"),
        Failure::TryClause => atom!("try_clause"),
        Failure::BadRecord => atom!("badrecord"),
        Failure::Tagged(tag) => tag,
        Failure::Badmatch | Failure::Rethrow | Failure::Escape => atom!("badmatch"),
    }
}

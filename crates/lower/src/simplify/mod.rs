//! Folds constants, and warns of code that cannot match, will fail or is computed for nothing.
//!
//! In `f() -> N = 2, fun(X) when N > 3 -> X; (X) -> X * (N + 1) end`, the fun captures nothing, multiplies by 3, and
//! gets a warning for its first clause. Calls that have an instruction of their own become that.
//!
//! A warning that erlc lacks breaks builds, so each rests on what erlc knows at that point ([`known`]) and on what
//! it does with the code ([`report`]). Where that cannot be told, there is none.
//!
//! Needs: a tree from `translate`.
//! Promises: the same results, side effects and exceptions; no [`Expr::At`]; no captured constant.
//! Cost: one visit per node.

mod binaries;
mod calls;
mod clauses;
mod control;
mod data;
mod guards;
mod instructions;
mod known;
mod overlap;
mod patterns;
mod purity;
mod report;
mod warning;

use diagnostic::{Location, Problem};
use smallvec::SmallVec;
use term::{Term, recurse};

use self::clauses::Site;
use self::known::{Known, Value};
use self::report::{Fate, Need, Report};
use self::warning::Warning;
use crate::fold;
use crate::nodes::{Arena, Nodes};
use crate::ops::Line;
use crate::options::Options;
use crate::tree::{Expr, Function, FunctionId, Kind, Module, Op, Origin, Var};

/// Simplifies `module`, and returns the warnings.
pub(crate) fn module<'a>(module: &mut Module<'a>, options: &'a Options, arena: &'a Arena) -> Vec<Problem> {
    let variables = module.used.len();
    let mut simplifier = Simplifier {
        arena,
        options,
        visited: vec![false; module.functions.len()],
        functions: &mut module.functions,
        used: &mut module.used,
        reread: &module.reread,
        known: vec![Known::Variable; variables],
        learned: Vec::new(),
        substitutions: 0,
        nowhere: Origin::unwritten(Expr::Sequence(&[])),
        body: Body::default(),
        context: Context::Body,
        kept_call: None,
        records: SmallVec::new(),
        reads_fields: false,
        report: Report::new(options, variables),
    };
    for index in 0..simplifier.functions.len() {
        simplifier.top_level(FunctionId::new(index));
    }
    simplifier.report.problems
}

struct Simplifier<'a, 'm> {
    arena: &'a Arena,
    options: &'a Options,
    functions: &'m mut [Function<'a>],
    /// A nested function is walked where it is first mentioned, since its variables are known there.
    visited: Vec<bool>,
    used: &'m mut Vec<bool>,
    reread: &'m [bool],
    /// Each variable is bound once, so what is known of it needs no scopes.
    known: Vec<Known<'a>>,
    /// The variables of which something is known, in the order of their bindings.
    learned: Vec<Var>,
    /// Counts the variables that have been replaced by their constants.
    substitutions: u32,
    /// The origin of what has none.
    nowhere: Origin<'a>,
    body: Body,
    context: Context,
    /// A call whose result erlc does not bind first, and which it therefore treats in other ways.
    kept_call: Option<Location>,
    /// The variables that the guard at hand takes for tuple records, and that its clause's patterns now test.
    records: guards::Records,
    /// Whether the guard at hand reads a field of a record, for which erlc adds a test that may hold.
    reads_fields: bool,
    report: Report<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Body,
    Guard,
    /// A key or a size, which fails as a guard does.
    Pattern,
}

/// The steps so far of the innermost body. erlc sees through to its value only if all of them have vanished.
#[derive(Clone, Copy, Default)]
struct Body {
    residue: Residue,
    /// How the first step that is known to raise, or might be, was reached.
    failure: Option<Failing>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Residue {
    #[default]
    None,
    /// Bindings that go in a later round if nothing reads them.
    Harmless,
    Work,
}

#[derive(Clone, Copy, PartialEq)]
enum Failing {
    AtOnce,
    Perhaps,
}

impl Residue {
    /// What is known of a value from outside, when it follows this.
    fn hiding(self, known: Known) -> Known {
        match (self, known) {
            (Residue::None, _) => known,
            (_, Known::Fails | Known::MayFail) => Known::MayFail,
            (Residue::Harmless, _) if !known.is_unknown() => Known::Vague,
            (Residue::Harmless, Known::Variable | Known::Harmless) => Known::Harmless,
            _ => Known::Computed,
        }
    }
}

/// Some simplified expressions, and what is known of each.
#[derive(Default)]
struct Operands<'a> {
    code: SmallVec<[Expr<'a>; 5]>,
    known: SmallVec<[Known<'a>; 5]>,
}

impl<'a> Operands<'a> {
    #[inline]
    fn push(&mut self, Value { code, known }: Value<'a>) {
        self.code.push(code);
        self.known.push(known);
    }

    fn may_be_constant(&self) -> bool {
        self.known.iter().all(|known| known.may_be_constant())
    }

    fn constants(&self) -> Option<SmallVec<[Term; 4]>> {
        let are_constant = self.known.iter().all(|known| known.constant().is_some());
        are_constant.then(|| self.known.iter().filter_map(|known| known.constant()).cloned().collect())
    }

    fn skip(&self, count: usize) -> Self {
        Operands { code: self.code[count..].into(), known: self.known[count..].into() }
    }
}

impl<'a> Nodes<'a> for Simplifier<'a, '_> {
    fn arena(&self) -> &'a Arena {
        self.arena
    }

    fn new_var(&mut self) -> Var {
        self.used.push(true);
        Var(self.used.len() as u32 - 1)
    }
}

impl<'a> Simplifier<'a, '_> {
    fn top_level(&mut self, id: FunctionId) {
        if !self.visited[id.index()] {
            let function = &self.functions[id.index()];
            // A nested function that is still unseen is mentioned nowhere.
            self.report.fate = if function.kind == Kind::TopLevel { Fate::KEPT } else { Fate::DROPPED };
            self.report.file = function.file;
            let site = Site { function: Some(function.name), ..Site::at(function.at) };
            self.function(id, site, None, Need::Surely);
            self.report.end_function();
        }
    }

    /// Simplifies a function's clauses. `arguments` are those of its only call.
    fn function(&mut self, id: FunctionId, site: Site<'a>, arguments: Option<&[Known<'a>]>, need: Need) -> Known<'a> {
        self.visited[id.index()] = true;
        self.functions[id.index()].captured.retain(|var| self.known[var.index()].constant().is_none());
        let Function { clauses, name, .. } = self.functions[id.index()];
        let unknown: SmallVec<[Known; 8]> = SmallVec::from_elem(Known::Variable, name.arity as usize);
        let choice =
            self.within(Context::Body, |this| this.clauses(site, arguments.unwrap_or(&unknown), clauses, need));
        self.functions[id.index()].clauses = choice.clauses;
        choice.known
    }

    fn within<R>(&mut self, context: Context, simplify: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.context, context);
        let result = simplify(self);
        self.context = outer;
        result
    }

    /// What is known, unless nothing is to be folded.
    fn knowing(&self, known: Known<'a>) -> Known<'a> {
        if self.options.no_folding && !known.is_unknown() { Known::Vague } else { known }
    }

    #[inline]
    fn expr(&mut self, expr: Expr<'a>, need: Need) -> Value<'a> {
        match expr {
            Expr::Var(var) => self.variable(var, need),
            Expr::Literal(term) => Value { code: expr, known: self.knowing(Known::Constant(term)) },
            Expr::At(origin) if origin.opaque => {
                Value { known: Known::Computed, ..self.own_body(origin.expr, self.report.fate, Need::Surely) }
            }
            Expr::At(origin) => recurse(|| self.compound(origin, need)),
            _ => recurse(|| self.compound(&Origin { expr, ..self.nowhere }, need)),
        }
    }

    fn compound(&mut self, origin: &Origin<'a>, need: Need) -> Value<'a> {
        match origin.expr {
            Expr::Literal(term) => {
                self.unused_constant(origin, term, need);
                self.expr(origin.expr, need)
            }
            Expr::Var(_) | Expr::At(_) => self.expr(origin.expr, need),
            Expr::Let(var, value) => {
                let value = self.binding(var, *value, need);
                Value { known: self.known[var.index()], ..value }
            }
            Expr::Sequence(steps) => self.steps(steps, need),
            Expr::Apply(&(line, op), arguments) => self.operation(origin, line, op, arguments, need),
            Expr::ShortCircuit(settled_by, &(line, sides)) => self.and_or_else(line, settled_by, sides, need),
            Expr::Case(case) => self.case_expr(case, need),
            Expr::Receive(receive) => self.receive(receive, need),
            Expr::Try(parts) => self.try_expr(parts),
            Expr::After(&(line, parts)) => self.after(line, parts),
            Expr::Catch(line, body) => self.catch(line, *body),
            Expr::Maybe(escaped, &parts) => self.maybe(escaped, parts, need),
        }
    }

    fn operation(
        &mut self,
        origin: &Origin<'a>,
        line: Line,
        op: Op<'a>,
        arguments: &'a [Expr<'a>],
        need: Need,
    ) -> Value<'a> {
        match op {
            Op::Tuple | Op::List => self.data(origin, op, arguments, need),
            Op::PutMap(exact) => self.map(origin, exact, arguments, need),
            Op::Binary(segments) => self.binary(origin, line, segments, arguments, need),
            Op::Element(index) => self.record_field(origin, index, arguments[0]),
            Op::UpdateTuple(_) => self.record_update(origin, arguments, need),
            Op::MakeRecord(_) | Op::UpdateRecord(_) => self.native_record(origin, op, arguments, need),
            Op::Require(..) => self.checked_record(origin.expr).0,
            Op::Test(test) => self.generated_test(line, test, arguments),
            Op::Closure(id) => self.closure(origin, id, need),
            Op::Call(callee) => self.call(origin, line, callee, arguments, need),
            Op::Bif(_) | Op::RecordField(..) | Op::Fail(_) | Op::Stacktrace | Op::Cover(_) => {
                let operands = self.operands(arguments, Need::Surely);
                let known = if let Op::Fail(_) = op { Known::Fails } else { Known::Computed };
                Value { code: self.reapply(origin.expr, &operands.code), known }
            }
        }
    }

    /// Simplifies an expression that erlc leaves where it stands, if it is a call, instead of binding it first.
    fn in_place(&mut self, expr: Expr<'a>, need: Need) -> Value<'a> {
        let Expr::At(last @ Origin { expr: Expr::Apply((_, Op::Call(_)), _), .. }) = expr.last_step() else {
            return self.expr(expr, need);
        };
        let outer = self.kept_call.replace(last.at);
        let value = self.expr(expr, need);
        self.kept_call = outer;
        value
    }

    fn variable(&mut self, var: Var, need: Need) -> Value<'a> {
        let known = self.known[var.index()];
        if let Known::Constant(term) = known {
            self.substitutions += 1;
            return Value { code: Expr::Literal(term), known };
        }
        self.report.read(var, need);
        Value { code: Expr::Var(var), known }
    }

    fn unused_constant(&mut self, origin: &Origin, constant: &Term, need: Need) {
        if !matches!(constant, Term::Atom(_) | Term::Nil) {
            self.report.if_unneeded(origin.wanted(), Warning::UnusedTerm, need);
        }
    }

    /// Records what a variable is bound to. Copies of a large constant would cost more than they save.
    fn learn(&mut self, var: Var, known: Known<'a>) {
        if known.is_unknown() {
            return;
        }
        self.known[var.index()] = match known {
            Known::Constant(term) if !fold::is_small([term]) => Known::Vague,
            _ => known.in_variable(),
        };
        self.learned.push(var);
    }

    /// `Var = Value`, with all that is known of the value.
    fn binding(&mut self, var: Var, value: Expr<'a>, need: Need) -> Value<'a> {
        let is_read = self.used[var.index()];
        let value_need = if is_read && need != Need::Surely { Need::Var(var) } else { need.of_parts() };
        // erlc spares a term that is read somewhere, even if only by code that it throws away, and a bound constant.
        let is_spared = value.is_data() && (is_read || need == Need::Statement && value.bare().as_literal().is_some());
        let Value { code, known } = self.operand(if is_spared { value.bare() } else { value }, value_need);
        self.report.read(var, need);
        if known.is_data() && known.constant().is_none() {
            self.body.residue = self.body.residue.max(Residue::Harmless);
        }
        self.learn(var, known);
        Value { code: if is_read { Expr::Let(var, self.alloc(code)) } else { code }, known }
    }

    /// Simplifies an expression whose value erlc first puts in a variable, unless it is data.
    #[inline]
    fn operand(&mut self, expr: Expr<'a>, need: Need) -> Value<'a> {
        if let Expr::Var(_) | Expr::Literal(_) = expr {
            return self.expr(expr, need);
        }
        let mark = self.report.mark();
        let Value { code, known } = self.expr(expr, need);
        // What comes out as a constant, or as data that was not written so, takes the place of its variable.
        let is_as_written = expr.bare().as_literal().is_some() || expr.is_data() && !known.may_be_constant();
        if need != Need::Surely && !known.is_unknown() && !is_as_written {
            self.report.forgive(mark);
        }
        let known = self.hoist(known);
        Value { code, known: if expr.last_step().is_data() { known } else { known.in_variable() } }
    }

    fn operands(&mut self, exprs: &[Expr<'a>], need: Need) -> Operands<'a> {
        let mut operands = Operands::default();
        for &expr in exprs {
            operands.push(self.operand(expr, need));
        }
        operands
    }

    /// Makes a value a step of the body, before those that use it.
    fn hoist(&mut self, known: Known<'a>) -> Known<'a> {
        match known {
            Known::Fails => self.fails(Failing::AtOnce, Fate::DROPPED),
            Known::MayFail => self.fails(Failing::Perhaps, self.report.fate.doubted()),
            Known::Computed => self.body.residue = Residue::Work,
            Known::Harmless | Known::Vague => self.body.residue = self.body.residue.max(Residue::Harmless),
            _ => return known,
        }
        known.in_variable()
    }

    /// Notes that a step raises, and what becomes of those after it.
    fn fails(&mut self, failing: Failing, rest: Fate) {
        self.body.failure.get_or_insert(if self.body.residue == Residue::None { failing } else { Failing::Perhaps });
        self.report.fate = rest;
    }

    fn steps(&mut self, steps: &'a [Expr<'a>], need: Need) -> Value<'a> {
        let (steps, mut known) = (self.with_applied_funs(steps), Known::Variable);
        let code = self.each(steps, |this, step| {
            if std::ptr::eq(step, &steps[steps.len() - 1]) {
                let last = this.expr(*step, need);
                known = last.known;
                return last.code;
            }
            let Value { code, known } = this.expr(*step, Need::Statement);
            match known {
                Known::Fails => this.fails(Failing::AtOnce, this.report.fate.kept_by(Need::Nobody)),
                Known::MayFail => this.fails(Failing::Perhaps, this.report.fate.kept_by(Need::Perhaps)),
                Known::Computed | Known::Vague => _ = this.hoist(known),
                _ => {}
            }
            code
        });
        Value { code: Expr::Sequence(code), known }
    }

    /// Walks a body of its own under this fate. Returns what is known from outside, and what is left of its steps.
    fn in_body(&mut self, fate: Fate, walk: impl FnOnce(&mut Self) -> Value<'a>) -> (Value<'a>, Residue) {
        let outer = (std::mem::take(&mut self.body), std::mem::replace(&mut self.report.fate, fate));
        let Value { code, known } = walk(self);
        let Body { residue, failure } = self.body;
        (self.body, self.report.fate) = outer;
        let known = match failure {
            Some(Failing::AtOnce) => Known::Fails,
            Some(Failing::Perhaps) => Known::MayFail,
            None => residue.hiding(known),
        };
        (Value { code, known }, residue)
    }

    fn own_body(&mut self, body: Expr<'a>, fate: Fate, need: Need) -> Value<'a> {
        self.in_body(fate, |this| this.expr(body, need)).0
    }
}

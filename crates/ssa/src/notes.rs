//! What the optimiser has made of binary matches and receives, in the words of erlc's `bin_opt_info` and
//! `recv_opt_info`. It only reads the finished code.

use lower::ops::Line;
use lower::tree::Callee;
use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, FunctionName, Mfa, Term};

use crate::ir::{Block, Function, Module, Op, Operand, Value};
use crate::known::reference_in_result;

pub struct Note {
    pub line: Line,
    pub text: String,
    /// What erlc's pass has for the same text, if it has anything.
    pub descriptor: Option<Term>,
}

/// A text and its descriptor.
type Words = (String, Option<Term>);

fn word(text: &str) -> Term {
    Atom::new(text).into()
}

fn plain(text: &str, descriptor: &str) -> Words {
    (text.into(), Some(word(descriptor)))
}

/// An instruction of erlc's SSA, with as much as its messages look at.
fn instruction(annotation: Term, op: Term, arguments: Vec<Term>) -> Term {
    Term::tuple([word("b_set"), annotation, word("none"), op, Term::list(arguments)])
}

fn remote(mfa: Mfa) -> Term {
    Term::tuple([word("b_remote"), literal(mfa.module), literal(mfa.function), mfa.arity.into()])
}

fn literal(name: Atom) -> Term {
    Term::tuple([word("b_literal"), name.into()])
}

/// Where a match context is passed on, and where a binary has to be made for the rest of one.
pub fn on_binaries(module: &Module) -> Vec<Note> {
    collect(module, |function, note| {
        // The rests of binaries, and the terms that hold one.
        let mut holds_rest = FxHashMap::default();
        for inst in function.instructions() {
            let op = function[inst].op;
            if op.local_callee().is_some() && function.reads(inst).any(|value| function[value].op == Op::StartMatch) {
                note(inst, plain("OPTIMIZED: match context reused", "context_reused"));
            }
            let in_term = function.reads(inst).filter_map(|value| holds_rest.get(&value).copied()).min();
            match (op, in_term) {
                (Op::Rest | Op::Materialise, _) => _ = holds_rest.insert(inst, false),
                (Op::Tuple | Op::Cons | Op::PutMap { .. } | Op::UpdateTuple { .. }, Some(_)) => {
                    _ = holds_rest.insert(inst, true)
                }
                (_, Some(in_term)) if !op.is_error() => note(inst, use_of_binary(module, op, in_term)),
                _ => {}
            }
        }
    })
}

fn use_of_binary(module: &Module, op: Op, in_term: bool) -> Words {
    let callee = |callee| match callee {
        Callee::Local(id) if let Some(function) = &module.functions[id.index()] => {
            let FunctionName { name, arity } = function.name;
            (format!("{name}/{arity}"), Term::tuple([word("b_local"), literal(name), arity.into()]))
        }
        Callee::Remote(mfa) => (format!("{}:{}/{}", mfa.module, mfa.function, mfa.arity), remote(mfa)),
        _ => ("a fun".into(), word("a fun")),
    };
    let created = |text: &str, user| {
        (format!("BINARY CREATED: binary is {text}"), Some(Term::tuple([word("binary_created"), user, in_term.into()])))
    };
    let bif = |Mfa { function, arity, .. }| {
        (format!("{function}/{arity}"), Term::tuple([word("bif"), function.into()]), vec![word("none"); arity as usize])
    };
    let other = |name| (format!("'{name}'"), word(name), Vec::new());
    let (user, op, arguments) = match op {
        Op::Return => {
            let text = if in_term {
                "used in a term that is returned from the function"
            } else {
                "returned from the function"
            };
            return created(text, Term::tuple([word("b_ret"), Term::map([]), word("none")]));
        }
        Op::Call(target @ Callee::Local(_)) | Op::TailCall(target @ Callee::Local(_)) if !in_term => {
            let (name, callee) = callee(target);
            let text = format!(
                "NOT OPTIMIZED: binary is used in call to {name} which does not begin with a suitable binary match"
            );
            return (text, Some(Term::tuple([word("no_match_on_entry"), callee])));
        }
        Op::Call(target) | Op::TailCall(target) => {
            let (name, callee) = callee(target);
            (if in_term { name } else { format!("call to {name}") }, word("call"), vec![callee])
        }
        Op::Bif(known) => bif(known.mfa()),
        Op::Test(test) if let Some(mfa) = test.mfa() => bif(mfa),
        Op::Binary { .. } => other("bs_create_bin"),
        Op::Closure(_) => other("make_fun"),
        _ => other("phi"),
    };
    let text = match in_term {
        true => format!("used in term passed to {user}"),
        false => format!("used in {user} which doesn't support context reuse"),
    };
    created(&text, instruction(Term::map([]), op, arguments))
}

/// Which references get a marker, and which receives skip old messages.
pub fn on_receives(module: &Module) -> Vec<Note> {
    collect(module, |function, note| {
        let (mut key, mut marked) = (None, FxHashSet::default());
        for &block in &function.order {
            for &inst in function.code(block) {
                match (function[inst].op, function.args(inst)) {
                    (Op::BindMarker, &[_, reference]) => {
                        marked.extend(reference.var().map(|reference| source(function, reference)));
                        let maker = reference.var().map_or(inst, |reference| source(function, reference));
                        note(
                            maker,
                            plain(
                                "OPTIMIZED: reference used to mark a message queue position",
                                "reserved_receive_marker",
                            ),
                        );
                    }
                    (op, _) if op.local_callee().is_some() => {
                        for reference in function.reads(inst).filter(|&value| marked.contains(&source(function, value)))
                        {
                            note(inst, about_reference("INFO: passing", "passed_marker", function, reference));
                        }
                    }
                    (Op::UseMarker, &[used]) => key = used.var(),
                    (Op::Loop, _) => {
                        describe_receive(function, block, key.take()).into_iter().for_each(|text| note(inst, text))
                    }
                    _ => {}
                }
            }
        }
    })
}

fn describe_receive(function: &Function, before: Block, key: Option<Value>) -> Option<Words> {
    let head = function.targets(before)[0];
    let (Op::Peek, &[first, _]) = (function[function.exit(head)].op, function.targets(head)) else { return None };
    Some(match key {
        Some(key) => about_reference("OPTIMIZED: all clauses match", "used_receive_marker", function, key),
        None if function.code(first).iter().any(|&inst| function[inst].op == Op::RemoveMessage) => {
            plain("INFO: receive matches any message, this is always fast", "matches_any_message")
        }
        None => plain("NOT OPTIMIZED: all clauses do not match a suitable reference", "unoptimized_selective_receive"),
    })
}

/// The value that a reference is, or is an element of.
fn source(function: &Function, reference: Value) -> Value {
    let whole = function.reads(reference).next().filter(|_| matches!(function[reference].op, Op::Element(_)));
    whole.unwrap_or(reference)
}

fn about_reference(lead: &str, tag: &str, function: &Function, reference: Value) -> Words {
    let source = source(function, reference);
    let (text, origin) = match (function[source].op, function.parameter_position(Operand::Var(source))) {
        (_, Some(position)) => {
            let number = position + 1;
            (format!("in function parameter {number}"), Some(Term::tuple([word("parameter"), number.into()])))
        }
        (Op::Call(Callee::Remote(mfa)), _) if reference_in_result(mfa).is_some() => {
            let Line { file, number } = function[source].line;
            let place = Term::map([(word("location"), Term::tuple([Term::string(file.as_str()), number.into()]))]);
            let text = format!("created by {}/{} at {}:{number}", mfa.function, mfa.arity, file.as_str());
            (text, Some(instruction(place, word("call"), vec![remote(mfa)])))
        }
        _ => ("created elsewhere in this module".into(), None),
    };
    (format!("{lead} reference {text}"), origin.map(|origin| Term::tuple([word(tag), origin])))
}

fn collect(module: &Module, look_at: impl Fn(&Function, &mut dyn FnMut(Value, Words))) -> Vec<Note> {
    let mut notes = Vec::new();
    for function in module.functions.iter().flatten() {
        look_at(function, &mut |inst, (text, descriptor)| {
            let line = Some(function[inst].line).filter(|line| line.number != 0).unwrap_or(function.line);
            notes.push(Note { line, text, descriptor });
        });
    }
    notes.sort_by(|a, b| (a.line.number, &a.text).cmp(&(b.line.number, &b.text)));
    notes.dedup_by(|a, b| a.line == b.line && a.text == b.text);
    notes
}

//! What the optimiser has made of binary matches and receives, in the words of erlc's `bin_opt_info` and
//! `recv_opt_info`. It only reads the finished code.

use lower::ops::Line;
use lower::tree::Callee;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Block, Function, Module, Op, Operand, Value};
use crate::known::reference_in_result;

pub struct Note {
    pub line: Line,
    pub text: String,
}

/// Where a match context is passed on, and where a binary has to be made for the rest of one.
pub fn on_binaries(module: &Module) -> Vec<Note> {
    collect(module, |function, note| {
        // The rests of binaries, and the terms that hold one.
        let mut holds_rest = FxHashMap::default();
        for inst in function.instructions() {
            let op = function[inst].op;
            if op.local_callee().is_some() && function.reads(inst).any(|value| function[value].op == Op::StartMatch) {
                note(inst, "OPTIMIZED: match context reused".into());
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

fn use_of_binary(module: &Module, op: Op, in_term: bool) -> String {
    let callee = |callee| match callee {
        Callee::Local(id) => {
            module.functions[id.index()].iter().map(|f| format!("{}/{}", f.name.name, f.name.arity)).collect()
        }
        Callee::Remote(mfa) => format!("{}:{}/{}", mfa.module, mfa.function, mfa.arity),
        Callee::Fun | Callee::Dynamic => String::from("a fun"),
    };
    let (user, is_call) = match op {
        Op::Return if in_term => {
            return "BINARY CREATED: binary is used in a term that is returned from the function".into();
        }
        Op::Return => return "BINARY CREATED: binary is returned from the function".into(),
        Op::Call(target @ Callee::Local(_)) | Op::TailCall(target @ Callee::Local(_)) if !in_term => {
            let name = callee(target);
            return format!(
                "NOT OPTIMIZED: binary is used in call to {name} which does not begin with a suitable binary match"
            );
        }
        Op::Call(target) | Op::TailCall(target) => (callee(target), true),
        Op::Bif(bif) => (format!("{}/{}", bif.mfa().function, bif.mfa().arity), false),
        Op::Test(test) if let Some(mfa) = test.mfa() => (format!("{}/{}", mfa.function, mfa.arity), false),
        Op::Binary { .. } => ("'bs_create_bin'".into(), false),
        Op::Closure(_) => ("'make_fun'".into(), false),
        _ => ("'phi'".into(), false),
    };
    match (in_term, is_call) {
        (true, _) => format!("BINARY CREATED: binary is used in term passed to {user}"),
        (false, true) => {
            format!("BINARY CREATED: binary is used in call to {user} which doesn't support context reuse")
        }
        (false, false) => format!("BINARY CREATED: binary is used in {user} which doesn't support context reuse"),
    }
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
                        note(maker, "OPTIMIZED: reference used to mark a message queue position".into());
                    }
                    (op, _) if op.local_callee().is_some() => {
                        for reference in function.reads(inst).filter(|&value| marked.contains(&source(function, value)))
                        {
                            note(inst, format!("INFO: passing reference {}", origin(function, reference)));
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

fn describe_receive(function: &Function, before: Block, key: Option<Value>) -> Option<String> {
    let head = function.targets(before)[0];
    let (Op::Peek, &[first, _]) = (function[function.exit(head)].op, function.targets(head)) else { return None };
    Some(match key {
        Some(key) => format!("OPTIMIZED: all clauses match reference {}", origin(function, key)),
        None if function.code(first).iter().any(|&inst| function[inst].op == Op::RemoveMessage) => {
            "INFO: receive matches any message, this is always fast".into()
        }
        None => "NOT OPTIMIZED: all clauses do not match a suitable reference".into(),
    })
}

/// The value that a reference is, or is an element of.
fn source(function: &Function, reference: Value) -> Value {
    let whole = function.reads(reference).next().filter(|_| matches!(function[reference].op, Op::Element(_)));
    whole.unwrap_or(reference)
}

fn origin(function: &Function, reference: Value) -> String {
    let source = source(function, reference);
    match (function[source].op, function.parameter_position(Operand::Var(source))) {
        (_, Some(position)) => format!("in function parameter {}", position + 1),
        (Op::Call(Callee::Remote(mfa)), _) if reference_in_result(mfa).is_some() => {
            let Line { file, number } = function[source].line;
            format!("created by {}/{} at {}:{number}", mfa.function, mfa.arity, file.as_str())
        }
        _ => "created elsewhere in this module".into(),
    }
}

fn collect(module: &Module, look_at: impl Fn(&Function, &mut dyn FnMut(Value, String))) -> Vec<Note> {
    let mut notes = Vec::new();
    for function in module.functions.iter().flatten() {
        look_at(function, &mut |inst, text| {
            let line = Some(function[inst].line).filter(|line| line.number != 0).unwrap_or(function.line);
            notes.push(Note { line, text });
        });
    }
    notes.sort_by(|a, b| (a.line.number, &a.text).cmp(&(b.line.number, &b.text)));
    notes.dedup_by(|a, b| a.line == b.line && a.text == b.text);
    notes
}

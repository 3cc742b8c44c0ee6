use std::fmt::Write;

use rustc_hash::FxHashMap;
use term::print::Format;
use term::{Atom, FunctionName, Release, Term, atom};

use super::Listing;
use super::shape::{self, Shape};
use crate::code::{Function, Instruction, Label, NativeRecord, Opcode, Operand, Register};
use crate::types::record;

impl Listing {
    /// The text of the `.S` file, which OTP's compiler of that release reads too.
    pub fn to_text(&self, release: Release) -> String {
        let module = &self.module;
        let mut exports = module.exports.clone();
        exports.sort();
        let mut text = format!("{{module, {}}}.  %% version = 0\n", Format::P.show(&module.name.into()));
        header(&mut text, "exports", &Term::list(exports.into_iter().map(Term::from)));
        header(&mut text, "attributes", &self.listed_attributes());
        if !module.records.is_empty() {
            text.push('\n');
            statement(&mut text, "", &record("records", [Term::list(module.records.iter().map(native_record))]));
            text.push('\n');
        }
        let labels = module.functions.iter().map(|function| function.label_count).sum::<u32>();
        header(&mut text, "labels", &(labels + 1).into());

        let entries = module.entry_labels();
        let mut label_base = 0;
        for function in &module.functions {
            FunctionWriter { function, entries: &entries, label_base, release }.write(&mut text);
            label_base += function.label_count;
        }
        text
    }

    /// Listings name the function to run on load in an attribute, files mark it with an instruction.
    fn listed_attributes(&self) -> Term {
        let mut attributes = self.attributes.clone();
        if !attributes.iter().any(|(name, _)| *name == atom!("on_load")) {
            let marked = |function: &&Function| function.instructions().any(|found| found.opcode == Opcode::OnLoad);
            let on_load = self.module.functions.iter().find(marked);
            attributes.extend(on_load.map(|function| (atom!("on_load"), Term::list([function.name.into()]))));
        }
        Term::list(attributes.into_iter().map(|(name, value)| Term::tuple([name.into(), value])))
    }
}

fn header(text: &mut String, name: &str, value: &Term) {
    text.push('\n');
    let mut line = format!("{{{name}, ");
    Format::P.append_wrapped(&mut line, value);
    text.push_str(&line);
    text.push_str("}.\n");
}

fn statement(text: &mut String, indent: &str, term: &Term) {
    let mut line = indent.to_owned();
    Format::P.append_wrapped(&mut line, term);
    text.push_str(&line);
    text.push('.');
}

fn native_record(record: &NativeRecord) -> Term {
    let fields = record.fields.iter().map(|(name, default)| match default {
        Some(value) => Term::tuple([(*name).into(), value.clone()]),
        None => (*name).into(),
    });
    Term::tuple([record.name.into(), record.exported.into(), Term::list(fields)])
}

struct FunctionWriter<'a> {
    function: &'a Function,
    entries: &'a FxHashMap<FunctionName, u32>,
    label_base: u32,
    release: Release,
}

impl FunctionWriter<'_> {
    fn write(&self, text: &mut String) {
        let FunctionName { name, arity } = self.function.name;
        let entry = self.label_base + self.function.entry.0;
        _ = writeln!(text, "\n\n{{function, {}, {arity}, {entry}}}.", Format::W.show(&name.into()));
        for instruction in self.function.instructions() {
            match (instruction.opcode, instruction.operands) {
                (Opcode::OnLoad, _) => continue,
                (Opcode::Label, [Operand::Label(label)]) => {
                    _ = write!(text, "  {{label,{}}}.", self.label_base + label.0)
                }
                _ => statement(text, "    ", &self.instruction(instruction)),
            }
            if let [_, Operand::Local(callee), ..] = instruction.operands {
                _ = write!(text, " % {}/{}", Format::P.show(&callee.name.into()), callee.arity);
            }
            text.push('\n');
        }
    }

    fn instruction(&self, instruction: Instruction) -> Term {
        let Instruction { opcode, operands } = instruction;
        let name = Term::from(Atom::new(opcode.name()));
        let mut terms = self.operands(operands);
        if let Some(flags) = shape::flags_position(opcode).and_then(|at| terms.get_mut(at)) {
            *flags = field_flags(flags.as_i64().unwrap_or(0) as u64);
        }
        let list = |terms: &[Term]| Term::list(terms.iter().cloned());
        let bif = operands.iter().find_map(|operand| match operand {
            Operand::Import(mfa) => Some(Term::from(mfa.function)),
            _ => None,
        });
        match (shape::shape(opcode), &terms[..], bif) {
            (Shape::Test, [fail, rest @ ..], _) => record("test", [name, fail.clone(), list(rest)]),
            (Shape::TestWithList, ..) => record("test", [name].into_iter().chain(terms)),
            (Shape::TestWithResult, [fail, source, live, rest @ .., result], _) => record(
                "test",
                [name, fail.clone(), live.clone(), Term::cons(source.clone(), list(rest)), result.clone()],
            ),
            (Shape::Operator, [fail, arguments @ .., result], _) => {
                record("bif", [name, fail.clone(), list(arguments), result.clone()])
            }
            (Shape::Bif, [_, result], Some(bif)) => record("bif", [bif, label(0), Term::Nil, result.clone()]),
            (Shape::Bif, [fail, _, arguments @ .., result], Some(bif)) => {
                record("bif", [bif, fail.clone(), list(arguments), result.clone()])
            }
            (Shape::GcBif, [fail, live, _, arguments @ .., result], Some(bif)) => {
                record("gc_bif", [bif, fail.clone(), live.clone(), list(arguments), result.clone()])
            }
            _ => self.plain(instruction, name, terms),
        }
    }

    fn plain(&self, instruction: Instruction, name: Term, mut terms: Vec<Term>) -> Term {
        match (instruction.opcode, instruction.operands) {
            (_, []) => return name,
            (Opcode::Annotation, [Operand::Literal(index)]) => terms[0] = self.literal(*index),
            (Opcode::Raise, _) => return record("bif", [name, label(0), Term::list(terms), register(Register::X(0))]),
            // The fun's index and checksum are the assembler's to fill in.
            (Opcode::MakeFun3, _) => drop(terms.splice(1..1, [0.into(), 0.into()])),
            (Opcode::BsMatch, [_, _, Operand::List(_), commands @ ..]) => terms[2] = self.commands(commands),
            // OTP's assembler learns the number of captured variables from the fun's type.
            (Opcode::CallFun2, &[Operand::Lambda(target, _), _, Operand::Register(fun) | Operand::Typed(fun, _)])
                if !names_target(&terms[2]) =>
            {
                let ty = record("t_fun", [terms[1].clone(), target.into(), atom!("any").into()]);
                terms[2] = record("tr", [register(fun), ty]);
            }
            _ => {}
        }
        Term::tuple([name].into_iter().chain(terms))
    }

    /// Regroups the flat operands of `bs_match`, where each atom starts a command.
    fn commands(&self, operands: &[Operand]) -> Term {
        let commands = operands.chunk_by(|_, next| !matches!(next, Operand::Atom(_))).map(|command| {
            Term::tuple(command.iter().enumerate().map(|(position, operand)| match (position, operand) {
                (0, Operand::Atom(name)) => (*name).into(),
                (2, Operand::Nil) => record("literal", [Term::Nil]),
                _ => self.operand(operand),
            }))
        });
        record("commands", [Term::list(commands)])
    }

    /// One term for each operand, a list counting as one.
    fn operands(&self, operands: &[Operand]) -> Vec<Term> {
        let mut terms = Vec::with_capacity(6);
        let mut operands = operands.iter();
        while let Some(operand) = operands.next() {
            terms.push(match operand {
                Operand::List(length) => record(
                    "list",
                    [Term::list(operands.by_ref().take(*length as usize).map(|item| self.operand(item)))],
                ),
                _ => self.operand(operand),
            });
        }
        terms
    }

    fn operand(&self, operand: &Operand) -> Term {
        match *operand {
            Operand::Register(which) => register(which),
            Operand::Typed(which, ty) => match self.function.types.get(ty as usize) {
                Some(ty) => record("tr", [register(which), ty.to_term(self.release)]),
                None => register(which),
            },
            Operand::FloatRegister(number) => record("fr", [u32::from(number).into()]),
            Operand::Label(Label::NONE) => label(0),
            Operand::Label(Label(number)) => label(self.label_base + number),
            Operand::Local(name) | Operand::Lambda(name, _) => label(self.entries.get(&name).copied().unwrap_or(0)),
            Operand::Import(mfa) => record("extfunc", [mfa.module.into(), mfa.function.into(), mfa.arity.into()]),
            Operand::Unsigned(value) => value.into(),
            Operand::Integer(value) => constant(value.into()),
            Operand::Atom(atom) => constant(atom.into()),
            Operand::Nil => constant(Term::Nil),
            Operand::Literal(index) => constant(self.literal(index)),
            Operand::String(index) => match self.literal(index) {
                Term::Bits(bits) => record("string", [Term::binary(bits.padded_bytes())]),
                other => record("string", [other]),
            },
            Operand::List(length) => record("list", [length.into()]),
            Operand::Allocation { words, floats, funs } => {
                let amounts = [("words", words), ("floats", floats), ("funs", funs)];
                record("alloc", [Term::list(amounts.map(|(kind, amount)| record(kind, [amount.into()])))])
            }
            Operand::Line(location) => {
                Term::list(location.map(|(file, line)| record("location", [Term::string(file.as_str()), line.into()])))
            }
        }
    }

    fn literal(&self, index: u32) -> Term {
        self.function.literals.get(index as usize).cloned().unwrap_or(Atom::UNDEFINED.into())
    }
}

/// Whether a register is written `{tr, _, {t_fun, _, {Name, Arity}, _}}`.
fn names_target(register: &Term) -> bool {
    matches!(register.as_tuple().and_then(|typed| typed.get(2)?.as_tuple()?.get(2)), Some(Term::Tuple(_)))
}

fn constant(value: Term) -> Term {
    match value {
        Term::Nil => atom!("nil").into(),
        Term::Atom(_) => record("atom", [value]),
        Term::Integer(_) | Term::BigInteger(_) => record("integer", [value]),
        Term::Float(_) => record("float", [value]),
        _ => record("literal", [value]),
    }
}

fn register(register: Register) -> Term {
    match register {
        Register::X(number) => record("x", [u32::from(number).into()]),
        Register::Y(number) => record("y", [u32::from(number).into()]),
    }
}

fn label(number: u32) -> Term {
    record("f", [number.into()])
}

fn field_flags(bits: u64) -> Term {
    let sign = if bits & shape::SIGNED != 0 { "signed" } else { "unsigned" };
    let order = match bits {
        _ if bits & shape::NATIVE != 0 => "native",
        _ if bits & shape::LITTLE != 0 => "little",
        _ => "big",
    };
    record("field_flags", [Term::list([sign, order].map(|name| Atom::new(name).into()))])
}

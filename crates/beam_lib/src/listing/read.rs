use term::print::Format;
use term::{Atom, FunctionName, Mfa, Term, atom};

use super::Listing;
use super::shape::{self, Shape};
use crate::code::{Function, Label, Module, NativeRecord, Opcode, Operand, Register, RegisterType, link};
use crate::read::pairs;
use crate::types::record;

/// Why terms are not a listing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ListingError {
    /// The index of the term at fault.
    pub position: usize,
    /// What is wrong with it.
    pub message: String,
}

impl Listing {
    /// Reads the terms of a `.S` file. This checks the form of each instruction, not that the code is safe to run.
    pub fn from_terms(terms: &[Term]) -> Result<Listing, ListingError> {
        let module = Module { name: Atom::UNDEFINED, exports: Vec::new(), functions: Vec::new(), records: Vec::new() };
        let mut listing = Listing { module, attributes: Vec::new() };
        let mut starts = Vec::new();
        if !matches!(terms.first().and_then(parts), Some(("module", [Term::Atom(_)]))) {
            return Err(ListingError { position: 0, message: "a listing starts with {module, Name}".into() });
        }
        for (position, term) in terms.iter().enumerate() {
            let (what, read) = match (parts(term), listing.module.functions.last_mut()) {
                (Some(("function", fields)), _) => {
                    starts.push(position);
                    ("function header", function_header(fields).map(|function| listing.module.functions.push(function)))
                }
                (Some(("debug_line", _)), _) => ("unsupported instruction of beam_debug_info", None),
                (_, Some(function)) => ("instruction", instruction(term, function, &listing.attributes)),
                (header, None) => ("listing header", header.and_then(|(name, fields)| listing.header(name, fields))),
            };
            if read.is_none() {
                return Err(ListingError { position, message: format!("invalid {what}: {}", Format::TP.show(term)) });
            }
        }
        link(&mut listing.module.functions).map_err(|bad| ListingError {
            position: starts[bad.function],
            message: format!("label {} is undefined, or defined twice, in this function", bad.label),
        })?;
        Ok(listing)
    }

    fn header(&mut self, name: &str, fields: &[Term]) -> Option<()> {
        match (name, fields) {
            ("module", [name]) => self.module.name = name.as_atom()?,
            ("exports", [list]) => {
                self.module.exports = list.to_vec()?.into_iter().map(function_name).collect::<Option<_>>()?
            }
            ("attributes", [list]) => self.attributes = pairs(list)?,
            ("records", [list]) => {
                self.module.records = list.to_vec()?.into_iter().map(native_record).collect::<Option<_>>()?
            }
            ("labels", [_]) => {}
            _ => return None,
        }
        Some(())
    }
}

/// The name and fields of `{name, Fields...}` or of a bare `name`.
fn parts(term: &Term) -> Option<(&'static str, &[Term])> {
    match term {
        Term::Atom(name) => Some((name.as_str(), &[])),
        _ => term.as_tuple()?.split_first().and_then(|(name, fields)| Some((name.as_atom()?.as_str(), fields))),
    }
}

fn number<T: TryFrom<i64>>(term: &Term) -> Option<T> {
    term.as_i64()?.try_into().ok()
}

fn function_name(term: &Term) -> Option<FunctionName> {
    let [name, arity] = term.as_tuple()? else { return None };
    Some(FunctionName::new(name.as_atom()?, number::<u8>(arity)?.into()))
}

fn function_header(fields: &[Term]) -> Option<Function> {
    let [name, arity, entry] = fields else { return None };
    let mut function = Function::new(FunctionName::new(name.as_atom()?, number::<u8>(arity)?.into()));
    function.entry = Label(number(entry)?);
    Some(function)
}

fn native_record(term: &Term) -> Option<NativeRecord> {
    let [Term::Atom(name), Term::Atom(exported), fields] = term.as_tuple()? else { return None };
    let field = |field: &Term| match parts(field)? {
        (name, defaults @ ([] | [_])) => Some((Atom::new(name), defaults.first().cloned())),
        _ => None,
    };
    let fields = fields.to_vec()?.into_iter().map(field).collect::<Option<_>>()?;
    Some(NativeRecord { name: *name, exported: exported.as_bool()?, fields })
}

fn instruction(term: &Term, function: &mut Function, attributes: &[(Atom, Term)]) -> Option<()> {
    match parts(term)? {
        ("%", [note]) => {
            let note = function.add_literal(note.clone());
            function.push(Opcode::Annotation, [Operand::Literal(note)]);
        }
        ("label", [label]) => {
            let label = Label(number(label)?);
            function.push(Opcode::Label, [Operand::Label(label)]);
            if label == function.entry && attributes.contains(&(atom!("on_load"), Term::list([function.name.into()]))) {
                function.push(Opcode::OnLoad, []);
            }
        }
        (name, fields) => {
            let (opcode, fields) =
                in_file_order(name, fields).filter(|(opcode, fields)| opcode.arity() == fields.len())?;
            let mut operands = Vec::with_capacity(fields.len());
            for field in &fields {
                push_operands(field, &mut operands, function)?;
            }
            function.push(opcode, operands);
        }
    }
    Some(())
}

/// Undoes the arrangements of [`Shape`].
fn in_file_order(name: &str, fields: &[Term]) -> Option<(Opcode, Vec<Term>)> {
    let items = |list: &Term| Some(list.to_vec()?.into_iter().cloned().collect::<Vec<_>>());
    let import = |bif: &Atom, arity: usize| record("extfunc", [Atom::ERLANG.into(), (*bif).into(), arity.into()]);
    let joined = |before: &[&Term], middle: &[Term], after: &[&Term]| {
        before.iter().copied().chain(middle).chain(after.iter().copied()).cloned().collect()
    };
    Some(match (name, fields) {
        ("test", [Term::Atom(test), fail, rest @ ..]) => {
            let operands = match rest {
                [arguments] => joined(&[fail], &items(arguments)?, &[]),
                [source, list] => joined(&[fail, source, list], &[], &[]),
                [live, Term::Cons(arguments), result] => {
                    joined(&[fail, &arguments.head, live], &items(&arguments.tail)?, &[result])
                }
                _ => return None,
            };
            (Opcode::from_name(test.as_str())?, operands)
        }
        ("bif", [Term::Atom(bif), fail, arguments, result]) => {
            let arguments = items(arguments)?;
            match (Opcode::from_name(bif.as_str()), arguments.len()) {
                (Some(Opcode::Raise), 2) => (Opcode::Raise, arguments),
                (Some(opcode), _) if shape::shape(opcode) == Shape::Operator => {
                    (opcode, joined(&[fail], &arguments, &[result]))
                }
                (_, 0) => (Opcode::Bif0, vec![import(bif, 0), result.clone()]),
                (_, arity) => {
                    let opcode = *[Opcode::Bif1, Opcode::Bif2, Opcode::Bif3].get(arity - 1)?;
                    (opcode, joined(&[fail, &import(bif, arity)], &arguments, &[result]))
                }
            }
        }
        ("gc_bif", [Term::Atom(bif), fail, live, arguments, result]) => {
            let arguments = items(arguments)?;
            let opcode = *[Opcode::GcBif1, Opcode::GcBif2, Opcode::GcBif3].get(arguments.len().checked_sub(1)?)?;
            (opcode, joined(&[fail, live, &import(bif, arguments.len())], &arguments, &[result]))
        }
        ("make_fun3", [target, _index, _checksum, result, captured]) => {
            (Opcode::MakeFun3, joined(&[target, result, captured], &[], &[]))
        }
        _ => (Opcode::from_name(name)?, fields.to_vec()),
    })
}

fn push_operands(term: &Term, operands: &mut Vec<Operand>, function: &mut Function) -> Option<()> {
    let items = match parts(term) {
        Some(("list", [items])) => {
            items.to_vec()?.into_iter().map(|item| operand(item, function)).collect::<Option<_>>()?
        }
        Some(("commands", [commands])) => {
            let mut items = Vec::new();
            for command in commands.to_vec()? {
                let (name, arguments) = parts(command)?;
                items.push(Operand::Atom(name.into()));
                for argument in arguments {
                    items.push(operand(argument, function)?);
                }
            }
            items
        }
        _ => return operand(term, function).map(|operand| operands.push(operand)),
    };
    operands.push(Operand::List(items.len() as u32));
    operands.extend(items);
    Some(())
}

fn operand(term: &Term, function: &mut Function) -> Option<Operand> {
    match term {
        Term::Integer(value) => return (*value).try_into().ok().map(Operand::Unsigned),
        Term::BigInteger(value) => return value.as_ref().try_into().ok().map(Operand::Unsigned),
        Term::Nil | Term::Cons(_) => return line(term),
        _ => {}
    }
    Some(match parts(term)? {
        ("nil", []) | ("literal", [Term::Nil]) => Operand::Nil,
        ("atom" | "literal", [Term::Atom(atom)]) => Operand::Atom(*atom),
        ("integer" | "literal", [Term::Integer(value)]) => Operand::Integer(*value),
        ("integer", [value @ Term::BigInteger(_)]) | ("float", [value @ Term::Float(_)]) | ("literal", [value]) => {
            Operand::Literal(function.add_literal(value.clone()))
        }
        ("string", [value @ Term::Bits(_)]) => Operand::String(function.add_literal(value.clone())),
        ("f", [label]) => Operand::Label(Label(number(label)?)),
        ("fr", [index]) => Operand::FloatRegister(number(index)?),
        ("tr", [which, ty]) => Operand::Typed(register(which)?, function.add_type(RegisterType::from_term(ty)?)),
        ("extfunc", [Term::Atom(module), Term::Atom(function), arity]) => {
            Operand::Import(Mfa { module: *module, function: *function, arity: number::<u8>(arity)?.into() })
        }
        ("field_flags", [flags]) => {
            Operand::Unsigned(flags.to_vec()?.into_iter().try_fold(0, |bits, flag| Some(bits | field_flag(flag)?))?)
        }
        ("alloc", [amounts]) => {
            let amounts = pairs(amounts)?;
            let amount = |wanted| {
                amounts.iter().find(|(kind, _)| kind.as_str() == wanted).map_or(Some(0), |(_, amount)| number(amount))
            };
            Operand::Allocation { words: amount("words")?, floats: amount("floats")?, funs: amount("funs")? }
        }
        _ => Operand::Register(register(term)?),
    })
}

fn line(annotations: &Term) -> Option<Operand> {
    let location = annotations.elements().filter_map(parts).find(|(name, _)| *name == "location");
    match location {
        Some((_, [file, line])) => Some(Operand::Line(Some((Atom::new(&file.to_text()?), number(line)?)))),
        Some(_) => None,
        None => Some(Operand::Line(None)),
    }
}

fn register(term: &Term) -> Option<Register> {
    match parts(term)? {
        ("x", [index]) => number(index).filter(|&index| index < 1024).map(Register::X),
        ("y", [index]) => number(index).filter(|&index| index < 1024).map(Register::Y),
        _ => None,
    }
}

fn field_flag(flag: &Term) -> Option<u64> {
    match parts(flag)?.0 {
        "little" => Some(shape::LITTLE),
        "signed" => Some(shape::SIGNED),
        "native" => Some(shape::NATIVE),
        "big" | "unsigned" | "anno" => Some(0),
        _ => None,
    }
}

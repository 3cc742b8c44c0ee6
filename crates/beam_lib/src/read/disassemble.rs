//! Decodes the Code chunk into symbolic code.

use nom::Parser;
use nom::bytes::complete::take;
use nom::multi::{count, length_data};
use nom::number::complete::{be_u8, be_u16, be_u32};
use term::{Atom, FunctionName, Mfa, Term, atom};

use super::{Beam, Error, Parsed, refuse};
use crate::code::{Function, Label, Module, NativeRecord, Opcode, Operand, Register, RegisterType, link};
use crate::compact::{self, Number, Tag, extended, tagged, unsigned};
use crate::listing::Listing;
use crate::{ChunkId, types};

impl Beam<'_> {
    /// The module's code and attributes. [`Listing::to_text`] prints them.
    pub fn disassemble(&self) -> Result<Listing, Error> {
        let decoder = self.decoder()?;
        let code =
            |input| be_u32.flat_map(take).parse(input).and_then(|(code, _header)| decoder.functions(code, usize::MAX));
        let mut functions = self.parse(ChunkId::CODE, code)?;
        link(&mut functions).map_err(|_| self.invalid(ChunkId::CODE))?;
        let records = optional(self.parse(ChunkId::RECORDS, |input| decoder.records(input)))?;
        let module = Module { name: self.module, exports: self.exports()?, functions, records };
        Ok(Listing { module, attributes: optional(self.attributes())? })
    }

    /// One function, for much less than all of them cost. Its labels may be numbered as in the file.
    #[doc(hidden)]
    pub fn disassemble_function(&self, name: FunctionName) -> Result<Option<Function>, Error> {
        let decoder = self.decoder()?;
        let Some(index) = decoder.atoms.iter().position(|&atom| atom == name.name) else { return Ok(None) };
        let mut head = vec![Opcode::FuncInfo as u8];
        [(Tag::Atom, 1), (Tag::Atom, index as u32 + 1), (Tag::Unsigned, name.arity)]
            .into_iter()
            .for_each(|(tag, number)| compact::put(&mut head, tag, number));
        let code = self.chunk(ChunkId::CODE).unwrap_or_default();
        // The same bytes may happen to be in other instructions too.
        let functions = match memchr::memmem::find_iter(code, &head).take(2).collect::<Vec<_>>()[..] {
            [start] if let Ok((_, function)) = decoder.functions(&code[start..], 1) => function,
            _ => self.disassemble()?.module.functions,
        };
        Ok(functions.into_iter().find(|function| function.name == name))
    }

    fn decoder(&self) -> Result<Decoder<'_>, Error> {
        Ok(Decoder {
            atoms: self.atoms()?,
            imports: self.imports()?,
            strings: self.chunk(ChunkId::STRINGS).unwrap_or_default(),
            literals: optional(self.literals())?,
            funs: optional(self.funs())?,
            types: optional(self.parse(ChunkId::TYPES, types::parse_chunk))?,
            lines: optional(self.parse(ChunkId::LINES, |input| line_items(input, self.module)))?,
        })
    }
}

fn optional<T>(table: Result<Vec<T>, Error>) -> Result<Vec<T>, Error> {
    if matches!(table, Err(Error::MissingChunk(_))) { Ok(Vec::new()) } else { table }
}

fn line_items(input: &[u8], module: Atom) -> Parsed<'_, Vec<(Atom, u32)>> {
    let (mut input, (_version, _flags, _instructions, length, names)) =
        (be_u32, be_u32, be_u32, be_u32, be_u32).parse(input)?;
    let (mut items, mut file) = (Vec::new(), 0);
    while items.len() < length as usize {
        let (rest, item) = tagged(input)?;
        match item {
            (Tag::Atom, Number::Small(index)) if (0..=names.into()).contains(&index) => file = index as usize,
            (Tag::Integer, Number::Small(line)) => items.push((file, line as u32)),
            _ => return refuse(input),
        }
        input = rest;
    }
    let name = length_data(be_u16).map(|name| Atom::new(&String::from_utf8_lossy(name)));
    let (input, mut files) = count(name, names as usize).parse_complete(input)?;
    files.insert(0, Atom::new(&format!("{}.erl", module.as_str())));
    Ok((input, items.into_iter().map(|(file, line)| (files[file], line)).collect()))
}

struct Decoder<'a> {
    atoms: Vec<Atom>,
    imports: Vec<Mfa>,
    strings: &'a [u8],
    literals: Vec<Term>,
    funs: Vec<(FunctionName, u32)>,
    types: Vec<RegisterType>,
    lines: Vec<(Atom, u32)>,
}

fn unnamed() -> Function {
    Function::new(FunctionName::new(Atom::UNDEFINED, 0))
}

impl Decoder<'_> {
    /// The functions in some code, up to `most` of them.
    fn functions<'i>(&self, mut input: &'i [u8], most: usize) -> Parsed<'i, Vec<Function>> {
        let mut functions = Vec::new();
        let mut function = unnamed();
        // Labels and lines belong to the next function if its `func_info` follows them.
        let mut undecided: Vec<(Opcode, Vec<Operand>)> = Vec::new();
        loop {
            let (rest, (opcode, operands)) = self.instruction(input, &mut function)?;
            match (opcode, &operands[..]) {
                (Opcode::Label | Opcode::Line, _) => undecided.push((opcode, operands)),
                (Opcode::FuncInfo | Opcode::IntCodeEnd, _) => {
                    let first = undecided.iter().rposition(|(opcode, _)| *opcode == Opcode::Label);
                    let own =
                        undecided.split_off(first.filter(|_| opcode == Opcode::FuncInfo).unwrap_or(undecided.len()));
                    append(&mut function, undecided.drain(..));
                    functions.extend(Some(function).filter(|function| function.entry != Label::NONE));
                    function = match operands[..] {
                        _ if functions.len() == most => return Ok((rest, functions)),
                        [_, Operand::Atom(name), Operand::Unsigned(arity @ ..256)] => {
                            Function::new(FunctionName::new(name, arity as u32))
                        }
                        [] => return Ok((rest, functions)),
                        _ => return refuse(input),
                    };
                    own.into_iter().for_each(|(opcode, operands)| function.push(opcode, operands));
                    function.push(opcode, operands);
                }
                _ => append(&mut function, undecided.drain(..).chain([(opcode, operands)])),
            }
            input = rest;
        }
    }

    fn records<'i>(&self, input: &'i [u8]) -> Parsed<'i, Vec<NativeRecord>> {
        let (input, (_version, length, _fields)) = (be_u32, be_u32, be_u32).parse(input)?;
        let record = |input| {
            let mut scratch = unnamed();
            let (rest, (_, operands)) = self.instruction(input, &mut scratch)?;
            native_record(&operands, &scratch.literals).map_or_else(|| refuse(input), |record| Ok((rest, record)))
        };
        count(record, length as usize).parse(input)
    }

    fn instruction<'i>(&self, input: &'i [u8], function: &mut Function) -> Parsed<'i, (Opcode, Vec<Operand>)> {
        let (mut rest, opcode) = be_u8.map_opt(Opcode::from_number).parse(input)?;
        let mut operands = Vec::with_capacity(opcode.arity());
        for _ in 0..opcode.arity() {
            let mut operand;
            (rest, operand) = self.operand(rest, function)?;
            operands.push(operand);
            if let Operand::List(length) = operand {
                for _ in 0..length {
                    (rest, operand) = self.operand(rest, function)?;
                    operands.push(operand);
                }
            }
        }
        self.resolve(opcode, &mut operands, function).map_or_else(|| refuse(input), |()| Ok((rest, (opcode, operands))))
    }

    fn operand<'i>(&self, input: &'i [u8], function: &mut Function) -> Parsed<'i, Operand> {
        let (rest, (tag, number)) = tagged(input)?;
        let operand = match (tag, number) {
            (Tag::Extended, Number::Small(kind)) => return self.extended(kind as u64, rest, function),
            (Tag::Integer, Number::Small(value)) => Some(Operand::Integer(value)),
            (Tag::Integer, Number::Big(value)) => Some(Operand::Literal(function.add_literal(value.into()))),
            (Tag::Unsigned, Number::Small(value)) => value.try_into().ok().map(Operand::Unsigned),
            (Tag::Unsigned, Number::Big(value)) => value.try_into().ok().map(Operand::Unsigned),
            (Tag::Atom, Number::Small(0)) => Some(Operand::Nil),
            (Tag::Atom, Number::Small(index @ 1..)) => self.atoms.get(index as usize - 1).copied().map(Operand::Atom),
            (Tag::Label, Number::Small(label)) => label.try_into().ok().map(Label).map(Operand::Label),
            operand => register(operand).map(Operand::Register),
        };
        operand.map_or_else(|| refuse(input), |operand| Ok((rest, operand)))
    }

    fn extended<'i>(&self, kind: u64, input: &'i [u8], function: &mut Function) -> Parsed<'i, Operand> {
        match kind {
            extended::LIST => unsigned.map(Operand::List).parse(input),
            extended::FLOAT_REGISTER => unsigned.map_res(u16::try_from).map(Operand::FloatRegister).parse(input),
            extended::LITERAL => {
                let (rest, value) = unsigned.map_opt(|index| self.literals.get(index as usize)).parse(input)?;
                Ok((rest, Operand::Literal(function.add_literal(value.clone()))))
            }
            extended::ALLOCATION => {
                let (rest, amounts) =
                    unsigned.flat_map(|length| count((unsigned, unsigned), length as usize)).parse(input)?;
                let amount = |wanted| amounts.iter().find(|(kind, _)| *kind == wanted).map_or(0, |(_, amount)| *amount);
                Ok((rest, Operand::Allocation { words: amount(0), floats: amount(1), funs: amount(2) }))
            }
            extended::TYPED_REGISTER => {
                let (rest, (register, index)) = (tagged.map_opt(register), unsigned).parse(input)?;
                let typed = |ty: &RegisterType| Operand::Typed(register, function.add_type(ty.clone()));
                Ok((rest, self.types.get(index as usize).map_or(Operand::Register(register), typed)))
            }
            _ => refuse(input),
        }
    }

    /// Replaces the plain numbers that index a table with what they refer to.
    fn resolve(&self, opcode: Opcode, operands: &mut [Operand], function: &mut Function) -> Option<()> {
        use Opcode::*;
        let import = |index: usize| self.imports.get(index).copied().map(Operand::Import);
        let lambda = |index: usize| self.funs.get(index).map(|&(name, captured)| Operand::Lambda(name, captured));
        let line = |index: usize| Some(Operand::Line(self.lines.get(index.wrapping_sub(1)).copied()));
        match opcode {
            Label => replace(&mut operands[0], |number| Some(Operand::Label(self::Label(number.try_into().ok()?)))),
            Bif0 => replace(&mut operands[0], import),
            CallExt | CallExtLast | CallExtOnly | Bif1 | Bif2 | Bif3 => replace(&mut operands[1], import),
            GcBif1 | GcBif2 | GcBif3 => replace(&mut operands[2], import),
            CallFun2 if matches!(operands[0], Operand::Atom(_)) => Some(()),
            MakeFun2 | MakeFun3 | CallFun2 => replace(&mut operands[0], lambda),
            Line | ExecutableLine => replace(&mut operands[0], line),
            DebugLine => replace(&mut operands[1], line),
            BsMatchString => self.string(number(operands[2])?.div_ceil(8), &mut operands[3], function),
            BsPutString | PutString => self.string(number(operands[0])?, &mut operands[1], function),
            BsCreateBin => operands.get_mut(6..)?.chunks_exact_mut(6).try_for_each(|segment| match segment[0] {
                Operand::Atom(kind) if kind == atom!("string") => {
                    self.string(number(segment[5])?, &mut segment[4], function)
                }
                _ => Some(()),
            }),
            _ => Some(()),
        }
    }

    fn string(&self, length: usize, operand: &mut Operand, function: &mut Function) -> Option<()> {
        replace(operand, |offset| {
            let bytes = self.strings.get(offset..)?.get(..length)?;
            Some(Operand::String(function.add_literal(Term::binary(bytes))))
        })
    }
}

/// Appends instructions that follow `func_info`. The first label among them is the entry.
fn append(function: &mut Function, instructions: impl Iterator<Item = (Opcode, Vec<Operand>)>) {
    for (opcode, operands) in instructions {
        if let (Label::NONE, Opcode::Label, [Operand::Label(label)]) = (function.entry, opcode, &operands[..]) {
            function.entry = *label;
        }
        function.push(opcode, operands);
    }
}

fn replace(operand: &mut Operand, lookup: impl FnOnce(usize) -> Option<Operand>) -> Option<()> {
    *operand = lookup(number(*operand)?)?;
    Some(())
}

fn number(operand: Operand) -> Option<usize> {
    match operand {
        Operand::Unsigned(value) => value.try_into().ok(),
        Operand::Integer(value) => value.try_into().ok(),
        _ => None,
    }
}

fn register(operand: (Tag, Number)) -> Option<Register> {
    match operand {
        (Tag::X, Number::Small(number)) => number.try_into().ok().map(Register::X),
        (Tag::Y, Number::Small(number)) => number.try_into().ok().map(Register::Y),
        _ => None,
    }
}

fn native_record(operands: &[Operand], literals: &[Term]) -> Option<NativeRecord> {
    let [Operand::Atom(name), Operand::Atom(exported), Operand::List(_), fields @ ..] = operands else { return None };
    let field = |pair: &[Operand]| {
        let [Operand::Atom(name), default] = *pair else { return None };
        let default = match default {
            Operand::Integer(value) => Some(value.into()),
            Operand::Atom(atom) => Some(atom.into()),
            Operand::Nil => Some(Term::Nil),
            Operand::Literal(index) => literals.get(index as usize).cloned(),
            _ => None,
        };
        Some((name, default))
    };
    Some(NativeRecord {
        name: *name,
        exported: exported.as_bool()?,
        fields: fields.chunks(2).map(field).collect::<Option<_>>()?,
    })
}

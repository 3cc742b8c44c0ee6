//! Encodes instructions, filling the tables as operands need them.

use rustc_hash::{FxHashMap, FxHashSet};
use term::{Atom, FunctionName, Release, Term};

use super::AssembleError;
use super::tables::Tables;
use crate::code::{Function, Label, Module, Opcode, Operand, Register};
use crate::compact::{self, Tag, extended};
use crate::container::put_words;
use crate::types::StoredType;

pub(super) struct Assembler<'a> {
    module: &'a Module,
    release: Release,
    tables: Tables,
    out: Vec<u8>,
    /// The entry label of each function, numbered across the module.
    entries: FxHashMap<FunctionName, u32>,
    highest_opcode: u8,
    /// What the current function's labels are shifted by.
    label_base: u32,
    /// For each literal of the current function, its index in the file once it has one.
    literal_indices: Vec<Option<u32>>,
}

impl<'a> Assembler<'a> {
    pub(super) fn new(module: &'a Module, release: Release) -> Result<Self, AssembleError> {
        let entries = module.entry_labels();
        if let Some(&missing) = module.exports.iter().find(|name| !entries.contains_key(name)) {
            return Err(AssembleError::UndefinedFunction(missing));
        }
        // Claiming a recent instruction makes releases that are too old refuse the file.
        let recent = match release {
            Release::Otp27 => Opcode::MakeFun3,
            Release::Otp28 => Opcode::BsCreateBin,
            _ => Opcode::UpdateRecord,
        };
        let instructions = module.functions.iter().map(|function| function.instructions().len()).sum::<usize>();
        Ok(Assembler {
            module,
            release,
            tables: Tables::new(module.name, instructions),
            out: Vec::with_capacity(64 + 5 * instructions),
            entries,
            highest_opcode: recent as u8,
            label_base: 0,
            literal_indices: Vec::new(),
        })
    }

    pub(super) fn into_tables(self) -> Tables {
        self.tables
    }

    pub(super) fn code_chunk(&mut self) -> Result<Vec<u8>, AssembleError> {
        const HEADER: usize = 20;
        self.out.resize(HEADER, 0);
        let exported: FxHashSet<_> = self.module.exports.iter().collect();
        for function in &self.module.functions {
            let row = [self.tables.atom(function.name.name), function.name.arity, self.label_base + function.entry.0];
            if exported.contains(&function.name) { &mut self.tables.exports } else { &mut self.tables.locals }
                .push(row);
            self.function(function)?;
            self.label_base += function.label_count;
        }
        self.out.push(Opcode::IntCodeEnd as u8);
        let header = [16, 0, self.highest_opcode.into(), self.label_base + 1, self.module.functions.len() as u32];
        self.out[..HEADER].copy_from_slice(header.map(u32::to_be_bytes).as_flattened());
        Ok(std::mem::take(&mut self.out))
    }

    /// Each definition is stored as if it were a `call_last` instruction.
    pub(super) fn records_chunk(&mut self) -> Option<Vec<u8>> {
        let records = &self.module.records;
        if records.is_empty() {
            return None;
        }
        let fields = records.iter().map(|record| record.fields.len() as u32).sum();
        put_words(&mut self.out, [0, records.len() as u32, fields]);
        for record in records {
            self.out.push(Opcode::CallLast as u8);
            self.atom(record.name);
            self.atom(record.exported.into());
            compact::put_extended(&mut self.out, extended::LIST, 2 * record.fields.len() as u64);
            for (name, default) in &record.fields {
                self.atom(*name);
                match default {
                    Some(value) => _ = self.constant(value),
                    None => self.unsigned(0),
                }
            }
        }
        Some(std::mem::take(&mut self.out))
    }

    fn function(&mut self, function: &Function) -> Result<(), AssembleError> {
        self.literal_indices.clear();
        self.literal_indices.resize(function.literals.len(), None);
        for instruction in function.instructions() {
            match instruction.opcode {
                Opcode::Annotation => continue,
                Opcode::Label => {
                    self.out.push(Opcode::Label as u8);
                    let [Operand::Label(label)] = instruction.operands else {
                        return Err(AssembleError::DanglingOperand(function.name));
                    };
                    self.unsigned(self.label_base + label.0);
                    continue;
                }
                Opcode::ExecutableLine => self.tables.lines.has_executable_lines = true,
                _ => {}
            }
            self.highest_opcode = self.highest_opcode.max(instruction.opcode as u8);
            self.out.push(instruction.opcode as u8);
            for operand in instruction.operands {
                self.operand(operand, function)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn operand(&mut self, operand: &Operand, function: &Function) -> Result<(), AssembleError> {
        let dangling = || AssembleError::DanglingOperand(function.name);
        match *operand {
            Operand::Register(register) => self.register(register),
            Operand::Typed(register, ty) => {
                let ty = StoredType::new(function.types.get(ty as usize).ok_or_else(dangling)?, self.release);
                // Typed registers came with this instruction.
                self.highest_opcode = self.highest_opcode.max(Opcode::CallFun2 as u8);
                compact::put(&mut self.out, Tag::Extended, extended::TYPED_REGISTER);
                self.register(register);
                let index = self.tables.types.index(ty);
                self.unsigned(index);
            }
            Operand::FloatRegister(number) => compact::put_extended(&mut self.out, extended::FLOAT_REGISTER, number),
            Operand::Label(Label::NONE) => compact::put(&mut self.out, Tag::Label, 0_u8),
            Operand::Label(label) => compact::put(&mut self.out, Tag::Label, self.label_base + label.0),
            Operand::Local(name) => {
                let entry = self.entry(name)?;
                compact::put(&mut self.out, Tag::Label, entry);
            }
            Operand::Lambda(name, captured) => {
                let index = self.tables.funs.index((name, self.entry(name)?, captured));
                self.unsigned(index);
            }
            Operand::Import(mfa) => {
                let index = self.tables.import(mfa);
                self.unsigned(index);
            }
            Operand::Unsigned(value) => compact::put(&mut self.out, Tag::Unsigned, value),
            Operand::Integer(value) => compact::put_integer(&mut self.out, value),
            Operand::Atom(atom) => self.atom(atom),
            Operand::Nil => compact::put(&mut self.out, Tag::Atom, 0_u8),
            Operand::Literal(index) => match *self.literal_indices.get(index as usize).ok_or_else(dangling)? {
                Some(known) => compact::put_extended(&mut self.out, extended::LITERAL, known),
                None => self.literal_indices[index as usize] = self.constant(&function.literals[index as usize]),
            },
            Operand::String(index) => {
                let Some(Term::Bits(bits)) = function.literals.get(index as usize) else { return Err(dangling()) };
                let offset = self.tables.string(bits.padded_bytes());
                self.unsigned(offset);
            }
            Operand::List(length) => compact::put_extended(&mut self.out, extended::LIST, length),
            Operand::Allocation { words, floats, funs } => {
                compact::put_extended(&mut self.out, extended::ALLOCATION, 3_u8);
                [0, words, 1, floats, 2, funs].into_iter().for_each(|number| self.unsigned(number));
            }
            Operand::Line(location) => {
                let index = self.tables.lines.index(location);
                self.unsigned(index);
            }
        }
        Ok(())
    }

    /// Writes a constant in its shortest form, and returns its index if that is a literal.
    fn constant(&mut self, value: &Term) -> Option<u32> {
        match value {
            Term::Nil => compact::put(&mut self.out, Tag::Atom, 0_u8),
            Term::Atom(atom) => self.atom(*atom),
            Term::Integer(value) => compact::put_integer(&mut self.out, *value),
            Term::BigInteger(value) if value.bits() <= 128 => compact::put_big_integer(&mut self.out, value),
            _ => {
                let index = self.tables.literal(value);
                compact::put_extended(&mut self.out, extended::LITERAL, index);
                return Some(index);
            }
        }
        None
    }

    fn entry(&self, name: FunctionName) -> Result<u32, AssembleError> {
        self.entries.get(&name).copied().ok_or(AssembleError::UndefinedFunction(name))
    }

    #[inline]
    fn unsigned(&mut self, value: u32) {
        compact::put(&mut self.out, Tag::Unsigned, value);
    }

    #[inline]
    fn atom(&mut self, atom: Atom) {
        compact::put(&mut self.out, Tag::Atom, self.tables.atom(atom));
    }

    #[inline]
    fn register(&mut self, register: Register) {
        match register {
            Register::X(number) => compact::put(&mut self.out, Tag::X, number),
            Register::Y(number) => compact::put(&mut self.out, Tag::Y, number),
        }
    }
}

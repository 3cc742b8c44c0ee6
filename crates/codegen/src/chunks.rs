//! The instructions of one function, in chunks, and their final arrangement.
//!
//! A chunk starts at a label and ends in an instruction that does not fall through, so chunks can be dropped,
//! shared and moved freely. Finishing sends jumps past chunks that only jump, keeps one of each set of equal chunks,
//! moves those that only raise errors to the end, and leaves out jumps to the next instruction and repeated lines.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use beam_lib::code::{self, Label, Opcode, Operand as Arg, RegisterType};
use beam_lib::limits::MISREAD_LABEL;
use lower::ops::Line;
use rustc_hash::{FxHashMap, FxHasher};
use ssa::Pass;
use ssa::ir::{Block, Function, Span};
use term::{Atom, Term};

use crate::{fusion, pairs};

/// What must be the same for two chunks to be shared: the handler, the size of the frame, and whether a message is
/// being matched.
type Context = (Option<Block>, Option<usize>, bool);

struct Chunk {
    label: Label,
    instructions: Range<usize>,
    context: Context,
    cold: bool,
}

#[derive(Default)]
pub(crate) struct Code {
    instructions: Vec<(Opcode, Span)>,
    operands: Vec<Arg>,
    chunks: Vec<Chunk>,
    labels: u32,
    /// Which opcodes are among the instructions, a bit for each.
    opcodes: [u64; 4],
    /// For each label, the one that takes its place, and in the end its number.
    renamed: Vec<Label>,
    /// A chunk for each hash of its contents.
    seen: FxHashMap<u64, usize>,
    literals: FxHashMap<Term, u32>,
    types: Vec<RegisterType>,
    type_indices: FxHashMap<RegisterType, u32>,
}

fn relabel(operands: &mut [Arg], new: impl Fn(Label) -> Label) {
    for operand in operands {
        if let Arg::Label(label) = operand {
            *label = new(*label);
        }
    }
}

fn location(line: Line) -> Arg {
    Arg::Line((line.number != 0).then_some((line.file, line.number)))
}

/// Keeps the table small, since emptying takes as long as it is large.
fn empty<K: Eq + Hash, V>(table: &mut FxHashMap<K, V>) {
    table.clear();
    table.shrink_to(64);
}

impl Code {
    /// The label before `func_info`.
    pub const FUNCTION_CLAUSE: Label = Label(1);

    pub fn label(block: Block) -> Label {
        Label(block.as_u32() + 2)
    }

    pub fn reset(&mut self, function: &Function) {
        self.instructions.clear();
        self.operands.clear();
        self.chunks.clear();
        self.labels = function.blocks.len() as u32 + 2;
        self.opcodes = [0; 4];
        self.types.clear();
        empty(&mut self.literals);
        empty(&mut self.type_indices);
        empty(&mut self.seen);
    }

    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub fn start_chunk(&mut self, label: Label, cold: bool, context: Context) {
        self.end_chunk();
        self.chunks.push(Chunk { label, instructions: self.instructions.len()..0, context, cold });
    }

    pub fn is_cold(&self) -> bool {
        self.chunks.last().is_some_and(|chunk| chunk.cold)
    }

    fn end_chunk(&mut self) {
        if let Some(chunk) = self.chunks.last_mut() {
            chunk.instructions.end = self.instructions.len();
        }
    }

    #[inline]
    pub fn push(&mut self, opcode: Opcode, operands: impl IntoIterator<Item = Arg>) {
        let operands = Span::push(&mut self.operands, operands);
        self.add(opcode, operands);
    }

    #[inline]
    fn add(&mut self, opcode: Opcode, operands: Span) {
        self.opcodes[opcode as usize / 64] |= 1 << (opcode as usize % 64);
        self.instructions.push((opcode, operands));
    }

    fn has(&self, opcode: Opcode) -> bool {
        self.opcodes[opcode as usize / 64] & 1 << (opcode as usize % 64) != 0
    }

    /// An instruction whose last operand is a list.
    #[inline]
    pub fn push_list<const N: usize>(
        &mut self,
        opcode: Opcode,
        leading: [Arg; N],
        items: impl IntoIterator<Item = Arg>,
    ) {
        let start = self.operands.len();
        self.operands.extend(leading);
        self.operands.push(Arg::Nil);
        self.operands[start + N] = Arg::List(Span::push(&mut self.operands, items).len);
        self.add(opcode, Span::since(start, &self.operands));
    }

    pub fn line(&mut self, line: Line) {
        self.push(Opcode::Line, [location(line)]);
    }

    pub fn executable_line(&mut self, line: Line, index: u32) {
        self.push(Opcode::ExecutableLine, [Arg::Line(Some((line.file, line.number))), Arg::Unsigned(index.into())]);
    }

    fn literal(&mut self, term: &Term) -> u32 {
        let next = self.literals.len() as u32;
        *self.literals.entry(term.clone()).or_insert(next)
    }

    pub fn constant(&mut self, term: &Term) -> Arg {
        if let Term::Integer(value) = term { Arg::Integer(*value) } else { Arg::Literal(self.literal(term)) }
    }

    pub fn string(&mut self, binary: &Term) -> Arg {
        Arg::String(self.literal(binary))
    }

    pub fn register_type(&mut self, ty: RegisterType) -> u32 {
        *self.type_indices.entry(ty).or_insert_with_key(|ty| {
            self.types.push(ty.clone());
            self.types.len() as u32 - 1
        })
    }

    /// The instructions of a chunk that the VM sees.
    fn real(&self, chunk: &Chunk) -> impl Iterator<Item = (Opcode, &[Arg])> {
        let instructions = self.instructions[chunk.instructions.clone()].iter();
        instructions
            .filter(|(opcode, _)| *opcode != Opcode::Annotation)
            .map(|(opcode, span)| (*opcode, &self.operands[span.range()]))
    }

    fn operands_of(&self, chunk: &Chunk) -> Range<usize> {
        self.instructions[chunk.instructions.start].1.start as usize
            ..self.instructions[chunk.instructions.end - 1].1.range().end
    }

    /// The label that a chunk ends by jumping to.
    fn final_jump(&self, chunk: &Chunk) -> Option<Label> {
        match self.instructions[chunk.instructions.end - 1] {
            (Opcode::Jump, span) if let Arg::Label(label) = self.operands[span.start as usize] => Some(label),
            _ => None,
        }
    }

    /// Drops the chunks that another can stand in for. OTP's validator reads code in order, so the later one stays.
    fn share(&mut self, enabled: bool) {
        let mut stand_ins = std::mem::take(&mut self.renamed);
        stand_ins.clear();
        stand_ins.extend((0..self.labels).map(Label));
        let mut chunks = std::mem::take(&mut self.chunks);
        let (mut has_stand_ins, too_low) = (false, self.builds_in_guard().then_some(Code::FUNCTION_CLAUSE));
        for index in (0..chunks.len()).rev() {
            let (chunk, operands) = (&chunks[index], self.operands_of(&chunks[index]));
            if has_stand_ins {
                relabel(&mut self.operands[operands], |label| stand_ins[label.0 as usize]);
            }
            // The entry, the head of a loop and a handler are known by their own labels. Whether `timeout` releases
            // the mailbox's lock depends on its label too.
            let first = self.real(chunk).find(|(opcode, _)| *opcode != Opcode::Line).map(|(opcode, _)| opcode);
            let receives =
                matches!(first, Some(Opcode::LoopRec | Opcode::Wait | Opcode::WaitTimeout | Opcode::Timeout));
            if index == 0 || receives || matches!(first, Some(Opcode::TryCase | Opcode::CatchEnd)) {
                continue;
            }
            let mut stand_in =
                self.final_jump(chunk).filter(|&label| chunk.instructions.len() == 1 && Some(label) != too_low);
            if stand_in.is_none() && enabled {
                let mut hasher = FxHasher::default();
                for (opcode, operands) in self.real(chunk) {
                    opcode.hash(&mut hasher);
                    operands.iter().for_each(|operand| operand.hash(&mut hasher));
                }
                chunk.context.hash(&mut hasher);
                let other = &chunks[*self.seen.entry(hasher.finish()).or_insert(index)];
                let equal = other.label != chunk.label
                    && other.context == chunk.context
                    && self.real(other).eq(self.real(chunk));
                stand_in = (equal && other.cold >= chunk.cold).then_some(other.label);
            }
            if let Some(stand_in) = stand_in {
                (stand_ins[chunk.label.0 as usize], has_stand_ins) = (stand_in, true);
            }
        }
        chunks.retain(|chunk| stand_ins[chunk.label.0 as usize] == chunk.label);
        (self.chunks, self.renamed) = (chunks, stand_ins);
    }

    /// Lets a chunk fall into the next one where they end alike, as both ways out of a `catch` do.
    fn merge_ends(&mut self) {
        for index in 1..self.chunks.len() {
            let (first, second) = (&self.chunks[index - 1], &self.chunks[index]);
            let length = second.instructions.len();
            let Some(start) =
                first.instructions.end.checked_sub(length).filter(|&start| start >= first.instructions.start)
            else {
                continue;
            };
            let instruction = |at: usize| (self.instructions[at].0, &self.operands[self.instructions[at].1.range()]);
            if instruction(second.instructions.start).0 == Opcode::CatchEnd
                && (start..start + length).map(instruction).eq(second.instructions.clone().map(instruction))
            {
                let (label, span) = (second.label, self.instructions[start].1);
                (self.instructions[start].0, self.operands[span.start as usize]) = (Opcode::Jump, Arg::Label(label));
                self.chunks[index - 1].instructions.end = start + 1;
            }
        }
    }

    pub fn finish(&mut self, module: Atom, function: &Function, passes: ssa::Options) -> code::Function {
        self.end_chunk();
        self.share(passes.enabled(Pass::Sharing));
        self.chunks.sort_by_key(|chunk| chunk.cold);
        self.merge_ends();
        for index in 1..self.chunks.len() {
            if self.final_jump(&self.chunks[index - 1]) == Some(self.chunks[index].label) {
                self.chunks[index - 1].instructions.end -= 1;
            }
        }
        let numbers = self.number_labels();
        relabel(&mut self.operands, |label| numbers[label.0 as usize]);
        if self.has(Opcode::IsGe) {
            self.mend_fusions(&numbers);
        }
        let parts_pairs = passes.enabled(Pass::SingleWords);
        for chunk in self.chunks.iter().filter(|chunk| parts_pairs && !chunk.cold) {
            pairs::reorder(&mut self.instructions[chunk.instructions.clone()], &self.operands);
        }
        let mut code = code::Function::new(function.name);
        (code.entry, code.label_count) = (Label(2), numbers.iter().max().map_or(2, |last| last.0));
        code.reserve(self.instructions.len() + self.chunks.len() + 3, self.operands.len() + self.chunks.len() + 5);
        let line = location(function.line);
        code.push(Opcode::Label, [Arg::Label(Code::FUNCTION_CLAUSE)]);
        code.push(Opcode::Line, [line]);
        code.push(
            Opcode::FuncInfo,
            [Arg::Atom(module), Arg::Atom(function.name.name), Arg::Unsigned(function.name.arity.into())],
        );
        self.write_chunks(&mut code, &numbers, line, parts_pairs);
        code.literals = vec![Term::Nil; self.literals.len()];
        self.literals.drain().for_each(|(term, index)| code.literals[index as usize] = term);
        code.types = std::mem::take(&mut self.types);
        self.renamed = numbers;
        code
    }

    /// Looks at each run of instructions that the loader sees with no label between them.
    fn mend_fusions(&mut self, numbers: &[Label]) {
        let mut latest: [Option<(Opcode, Span)>; 2] = [None; 2];
        for chunk in &self.chunks {
            if numbers[chunk.label.0 as usize] != Label::NONE {
                latest = [None; 2];
            }
            for (opcode, span) in &mut self.instructions[chunk.instructions.clone()] {
                if let (Opcode::IsGe, [before, Some((Opcode::IsGe, first))]) = (*opcode, latest) {
                    let [mut ours, mut theirs]: [[Arg; 3]; 2] = [first, *span]
                        .map(|span| self.operands[span.range()].try_into().expect("a label and two terms"));
                    let before = before.map(|(opcode, span)| (opcode, &self.operands[span.range()]));
                    *opcode = fusion::mend(before, &mut ours, &mut theirs);
                    self.operands[first.range()].copy_from_slice(&ours);
                    self.operands[span.range()].copy_from_slice(&theirs);
                }
                if !matches!(opcode, Opcode::Annotation | Opcode::Line) {
                    latest = [latest[1], Some((*opcode, *span))];
                }
            }
        }
    }

    fn write_chunks(&self, code: &mut code::Function, numbers: &[Label], line: Arg, parts_pairs: bool) {
        // When OTP assembles the code again, only a `line` keeps it from sharing a block in a `try` with one outside.
        let repeats_lines = self.has(Opcode::Try) || self.has(Opcode::Catch);
        let mut writer =
            Writer { code, operands: &self.operands, line, repeats_line: false, latest: (Opcode::Label, &[]) };
        for chunk in &self.chunks {
            let (instructions, parts_pairs) =
                (&self.instructions[chunk.instructions.clone()], parts_pairs && !chunk.cold);
            // The loader wants `wait_timeout` directly after its label.
            let label_at = usize::from(matches!(instructions, [(Opcode::Line, _), (Opcode::WaitTimeout, _), ..]));
            writer.write(&instructions[..label_at], parts_pairs);
            if let label @ Label(1..) = numbers[chunk.label.0 as usize] {
                writer.code.push(Opcode::Label, [Arg::Label(label)]);
                writer.latest = (Opcode::Label, &[]);
                writer.repeats_line |= repeats_lines && label_at == 0;
            }
            writer.write(&instructions[label_at..], parts_pairs);
        }
    }

    /// Whether a `bs_create_bin` has a label, which must then be above [`MISREAD_LABEL`].
    fn builds_in_guard(&self) -> bool {
        self.has(Opcode::BsCreateBin)
            && self.instructions.iter().any(|&(opcode, span)| {
                opcode == Opcode::BsCreateBin && self.operands[span.start as usize] != Arg::Label(Label::NONE)
            })
    }

    /// The final number of each label, or none if nothing refers to it.
    fn number_labels(&mut self) -> Vec<Label> {
        let mut numbers = std::mem::take(&mut self.renamed);
        numbers.fill(Label::NONE);
        for chunk in self.chunks.iter().filter(|chunk| !chunk.instructions.is_empty()) {
            for operand in &self.operands[self.operands_of(chunk)] {
                if let Arg::Label(label) = *operand {
                    numbers[label.0 as usize] = label;
                }
            }
        }
        numbers[..3].copy_from_slice(&[0, 1, 2].map(Label));
        let mut last = if self.builds_in_guard() { MISREAD_LABEL } else { 2 };
        for chunk in &self.chunks[1..] {
            let number = &mut numbers[chunk.label.0 as usize];
            if *number != Label::NONE {
                last += 1;
                *number = Label(last);
            }
        }
        numbers
    }
}

/// Copies instructions to their function, with no more lines than are needed.
struct Writer<'a> {
    code: &'a mut code::Function,
    operands: &'a [Arg],
    /// The line in force, and whether the next must be written even if it is the same.
    line: Arg,
    repeats_line: bool,
    latest: pairs::Instruction<'a>,
}

impl Writer<'_> {
    #[inline]
    fn write(&mut self, instructions: &[(Opcode, Span)], parts_pairs: bool) {
        for &(opcode, span) in instructions {
            let operands = &self.operands[span.range()];
            if opcode == Opcode::Line {
                if !std::mem::take(&mut self.repeats_line) && self.line == operands[0] {
                    continue;
                }
                self.line = operands[0];
            } else if parts_pairs && opcode == self.latest.0 && pairs::fuse(self.latest, (opcode, operands)) {
                self.code.push(Opcode::Line, [self.line]);
            }
            self.code.push(opcode, operands.iter().copied());
            if opcode != Opcode::Annotation {
                self.latest = (opcode, operands);
            }
        }
    }
}

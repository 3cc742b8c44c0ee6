//! Checks that code stays where the VMs have been tested.
//!
//! The loaders accept more than they handle, as they have only ever seen what erlc writes. Code past one of these
//! limits is valid, and works on some machines; on others it is refused, computes wrongly, or brings the VM down.
//!
//! Cost: one visit per instruction.

use term::{Term, atom};

use crate::code::{Function, Instruction, Module, Opcode, Operand, Register};
use crate::validate::Violation;

/// How many float registers the JITs have. The loader takes 1,024.
pub const FLOAT_REGISTERS: u16 = 128;
/// The 32-bit loader takes this number, as the label of a `bs_create_bin`, for the type of a string segment.
#[doc(hidden)]
pub const MISREAD_LABEL: u32 = 9;
/// The ARM64 JIT's branches reach 32 KB within one instruction.
const MAX_MATCH_COMMANDS: usize = 64;
const MAX_COMPARED_BITS: u64 = 31;
const MAX_UPDATED_SIZE: u64 = 511;
/// From here on an integer with its tag no longer fits in the 32 bits of an x86-64 instruction.
const WIDE: u64 = 1 << 27;

/// Checks every function of `module`, and returns the first instruction that is past a limit.
pub fn validate(module: &Module) -> Result<(), Violation> {
    module.functions.iter().try_for_each(|function| {
        let mut before = Before::default();
        function.instructions().enumerate().try_for_each(|(position, instruction)| {
            let limit = exceeded(function, instruction, &before);
            before.pass(position, instruction.opcode);
            limit.map_or(Ok(()), |limit| Err(Violation::past_limit(function.name, position, instruction.opcode, limit)))
        })
    })
}

/// What has come before an instruction.
#[derive(Default)]
struct Before {
    /// The positions of the last two instructions that the loader may fuse with it.
    latest: [Option<u32>; 2],
    has_try: bool,
    line_since_label: bool,
    heap_test_since_label: bool,
}

impl Before {
    #[inline]
    fn pass(&mut self, position: usize, opcode: Opcode) {
        match opcode {
            Opcode::Line => return self.line_since_label = true,
            Opcode::Annotation => return,
            Opcode::Label => (self.line_since_label, self.heap_test_since_label) = (false, false),
            Opcode::TestHeap | Opcode::AllocateHeap => self.heap_test_since_label = true,
            Opcode::Try | Opcode::Catch => self.has_try = true,
            _ => {}
        }
        self.latest = [self.latest[1], Some(position as u32)];
    }

    fn latest<'a>(&self, function: &'a Function) -> [Option<(Opcode, &'a [Operand])>; 2] {
        self.latest.map(|position| function.instruction(position? as usize).map(|it| (it.opcode, it.operands)))
    }
}

#[inline]
fn exceeded(
    function: &Function,
    Instruction { opcode, operands }: Instruction,
    before: &Before,
) -> Option<&'static str> {
    use Opcode::*;
    let is_far_float = |operand: &Operand| matches!(operand, Operand::FloatRegister(FLOAT_REGISTERS..));
    let (is_past, limit) = match (opcode, operands) {
        (Fmove | Fconv | Fadd | Fsub | Fmul | Fdiv | Fnegate, _) => {
            (operands.iter().any(is_far_float), "the JITs have 128 float registers")
        }
        (UpdateRecord, &[_, Operand::Unsigned(size), ..]) => {
            (size > MAX_UPDATED_SIZE, "the 32-bit interpreter may corrupt its heap on a tuple of 512 elements or more")
        }
        (Bif2, &[_, Operand::Import(mfa), ..]) if mfa.function == atom!("min") || mfa.function == atom!("max") => {
            (!before.heap_test_since_label, "without a test of the heap, the x86-64 JIT may overwrite its last word")
        }
        // Labels are numbered within the function here, so any of these may become that one.
        (BsCreateBin, &[Operand::Label(label), ..]) => {
            ((1..=MISREAD_LABEL).contains(&label.0), "the 32-bit loader overwrites its destination if its label is 9")
        }
        (CallFun2, &[_, _, fun]) => {
            (!matches!(register(fun), Some(Register::X(_))), "OTP's beam_trim takes only a fun in an X register")
        }
        (Badrecord, _) => {
            (before.has_try && !before.line_since_label, "without a line, OTP's beam_jump shares it across a try")
        }
        (BsMatch, [_, _, _, commands @ ..]) => return exceeded_by_match(commands),
        (BsGetInteger2 | BsGetFloat2 | BsGetBinary2, &[_, _, _, size, ..]) | (BsSkipBits2, &[_, _, size, ..]) => (
            register(size).is_none() && !matches!(size, Operand::Integer(0..)),
            "a constant size must be a natural number",
        ),
        (SelectVal, [_, _, _, cases @ ..]) => {
            let kind = |case: &[Operand]| std::mem::discriminant(&case[0]);
            let is_plain = matches!(cases.first(), Some(Operand::Atom(_) | Operand::Integer(_)));
            (
                !is_plain || cases.chunks(2).any(|case| kind(case) != kind(cases)),
                "its cases must be all atoms or all integers",
            )
        }
        (BsMatchString, &[_, _, Operand::Unsigned(bits), Operand::String(text)]) => {
            let bytes = function.literals.get(text as usize).and_then(Term::as_binary);
            (bytes.is_none_or(|bytes| bits > 8 * bytes.len() as u64), "it would read past the end of its string")
        }
        (IsGe, _) if let [before, Some((IsGe, first))] = before.latest(function) => {
            match fusion(before, first, operands) {
                Fusion::Sound => return None,
                Fusion::Descending => (true, "the JITs fuse it with the comparison before as if their bounds ascended"),
                Fusion::Wide => (true, "the x86-64 JIT loses a register when it fuses bounds this wide"),
            }
        }
        _ => return None,
    };
    is_past.then_some(limit)
}

fn exceeded_by_match(commands: &[Operand]) -> Option<&'static str> {
    // Only a command's name is an atom.
    if commands.iter().filter(|operand| matches!(operand, Operand::Atom(_))).count() > MAX_MATCH_COMMANDS {
        return Some("the ARM64 JIT cannot branch across this many commands");
    }
    let is_wide = |command: &[Operand]| matches!(*command, [Operand::Atom(name), _, Operand::Unsigned(bits)] if bits > MAX_COMPARED_BITS && name.as_str() == "=:=");
    commands.windows(3).any(is_wide).then_some("a 32-bit VM compares at most 31 bits at a time")
}

fn register(operand: Operand) -> Option<Register> {
    if let Operand::Register(register) | Operand::Typed(register, _) = operand { Some(register) } else { None }
}

/// What the JITs make of two `is_ge` in a row.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    Sound,
    /// They take the second bound to be at least the first, and it is not.
    Descending,
    /// A typed register is tested against a range for which the x86-64 JIT overwrites a register that it has cached.
    Wide,
}

/// Judges two `is_ge` by their operands. `before` is the instruction before them.
#[doc(hidden)]
pub fn fusion(before: Option<(Opcode, &[Operand])>, first: &[Operand], second: &[Operand]) -> Fusion {
    // The register, whether the constant is its lower bound, and the constant.
    let bound = |operands: &[Operand]| match *operands {
        [_, subject, Operand::Integer(min)] => Some((register(subject)?, true, min)),
        [_, Operand::Integer(max), subject] => Some((register(subject)?, false, max)),
        _ => None,
    };
    let (subject, is_range, low, high) = match (bound(first), bound(second)) {
        (Some((a, true, low)), Some((b, is_lower, high))) if a == b => (a, !is_lower, low, high),
        (Some((a, false, high)), Some((b, true, low))) if a == b => (a, true, low, high),
        _ => return Fusion::Sound,
    };
    // Together with a test for an integer they become another instruction.
    let with_integer_test = first[0] == second[0]
        && matches!(before, Some((Opcode::IsInteger, &[label, tested])) if label == first[0] && register(tested) == Some(subject));
    let is_wide = [low.unsigned_abs(), high.unsigned_abs(), low.abs_diff(high)].iter().any(|&size| size >= WIDE);
    let is_typed = first.iter().chain(second).any(|operand| matches!(operand, Operand::Typed(..)));
    if low > high {
        Fusion::Descending
    } else if is_range && is_wide && is_typed && !with_integer_test {
        Fusion::Wide
    } else {
        Fusion::Sound
    }
}

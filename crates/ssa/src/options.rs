//! Which optimisations are on.

macro_rules! passes {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// An optimisation that can be turned off alone, to find which one is at fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pass { $($(#[$doc])* $variant),* }

        impl Pass {
            /// Each one, with the name that options know it by.
            pub const ALL: &[(Pass, &str)] = &[$((Pass::$variant, $name)),*];
        }
    };
}

passes! {
    Inlining = "inlining",
    /// Constant folding beyond what is constant as written.
    Folding = "folding",
    Types = "types",
    /// Types of the parameters and results of local functions.
    CallTypes = "call_types",
    /// Types of the elements of tuples and lists, across calls and joins.
    Structures = "structures",
    /// Matching the clauses of a `case` within the branches of the one that it is on.
    NestedCases = "nested_cases",
    /// Sending an edge past tests whose outcome it knows.
    Threading = "threading",
    /// Reusing values and matched terms.
    Reuse = "reuse",
    Floats = "floats",
    /// Calling a fun directly where it is known which one it is.
    KnownFuns = "known_funs",
    /// Writing comparisons in the form that the JIT fuses into one test of a range.
    Pairing = "pairing",
    /// Leaving out the stack trace of a `throw` where nothing can see it.
    Throws = "throws",
    /// Copying the short end of a function, so that a path without calls needs no frame.
    Tails = "tails",
    Sinking = "sinking",
    /// Passing match contexts to local functions.
    Contexts = "contexts",
    InPlace = "in_place",
    PrivateAppend = "private_append",
    /// Writing short constants in a binary as integers, which the JIT stores without a call.
    ShortStrings = "short_strings",
    /// Keeping the JIT from copying two words at once, which stalls after they were stored singly.
    SingleWords = "single_words",
    /// Telling the VM the types of registers.
    Hints = "hints",
    Trimming = "trimming",
    /// Sharing equal code.
    Sharing = "sharing",
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    disabled: u32,
    /// Test at run time every type that the optimiser has inferred.
    pub check_assumptions: bool,
}

impl Options {
    pub fn disable(&mut self, pass: Pass) {
        self.disabled |= 1 << pass as u32;
    }

    #[inline]
    pub fn enabled(&self, pass: Pass) -> bool {
        self.disabled & 1 << pass as u32 == 0
    }
}

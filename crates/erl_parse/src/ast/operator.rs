macro_rules! operators {
    ($(#[$doc:meta])* $kind:ident { $($name:ident = $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $kind {
            $(#[doc = concat!("`", $text, "`")] $name),*
        }

        impl $kind {
            /// The operator as it is written.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$name => $text),* }
            }

            /// The operator as the abstract format names it.
            pub fn atom(self) -> term::Atom {
                match self { $(Self::$name => term::atom!($text)),* }
            }

            /// The operator that is written as `text`.
            pub fn from_text(text: &str) -> Option<Self> {
                match text { $($text => Some(Self::$name),)* _ => None }
            }
        }
    };
}

operators! {
    /// A prefix operator.
    UnaryOp { Plus = "+", Minus = "-", Bnot = "bnot", Not = "not" }
}

operators! {
    /// An infix operator.
    BinaryOp {
        Send = "!", OrElse = "orelse", AndAlso = "andalso",
        Equal = "==", NotEqual = "/=", LessOrEqual = "=<", Less = "<", GreaterOrEqual = ">=", Greater = ">",
        ExactEqual = "=:=", ExactNotEqual = "=/=",
        Append = "++", Remove = "--",
        Add = "+", Subtract = "-", Bor = "bor", Bxor = "bxor", Bsl = "bsl", Bsr = "bsr", Or = "or", Xor = "xor",
        Divide = "/", Multiply = "*", Div = "div", Rem = "rem", Band = "band", And = "and",
    }
}

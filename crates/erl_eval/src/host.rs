//! Passing Rust values to and from scripts.

use serde::Serialize;
use serde::de::DeserializeOwned;
use term::{Atom, Mfa, Term};

use crate::{Error, Interpreter};

/// The arguments of a function, as a tuple of up to eight values: `()`, `(A,)`, `(A, B)`.
pub trait Arguments: sealed::Sealed {
    /// How many there are.
    const ARITY: u32;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! arguments {
    ($($arity:literal: ($($element:ident),*);)*) => {$(
        impl<$($element),*> sealed::Sealed for ($($element,)*) {}
        impl<$($element),*> Arguments for ($($element,)*) {
            const ARITY: u32 = $arity;
        }
    )*};
}

arguments! {
    0: (); 1: (A); 2: (A, B); 3: (A, B, C); 4: (A, B, C, D); 5: (A, B, C, D, E); 6: (A, B, C, D, E, F);
    7: (A, B, C, D, E, F, G); 8: (A, B, C, D, E, F, G, H);
}

/// Values are converted as by the `consult` crate.
impl Interpreter {
    /// Lets scripts call `module:name`. An `Err` is raised with class `error`; arguments that do not fit raise `badarg`.
    pub fn register<A, R, E>(
        &mut self,
        module: &str,
        name: &str,
        function: impl Fn(A) -> Result<R, E> + Send + Sync + 'static,
    ) where
        A: Arguments + DeserializeOwned,
        R: Serialize,
        E: Serialize,
    {
        let mfa = Mfa { module: module.into(), function: name.into(), arity: A::ARITY };
        self.register_raw(mfa, move |arguments| {
            let badarg = |_| Term::from(Atom::BADARG);
            let arguments = if A::ARITY == 0 { consult::to_term(&()) } else { Ok(Term::tuple(arguments.to_vec())) };
            match function(arguments.and_then(|tuple| consult::from_term(&tuple)).map_err(badarg)?) {
                Ok(value) => consult::to_term(&value).map_err(badarg),
                Err(reason) => Err(consult::to_term(&reason).map_err(badarg)?),
            }
        });
    }

    /// Calls an exported function.
    pub fn call<R: DeserializeOwned>(
        &self,
        module: &str,
        name: &str,
        arguments: impl Arguments + Serialize,
    ) -> Result<R, Error> {
        let arguments = consult::to_term(&arguments)?;
        Ok(consult::from_term(&self.apply(module.into(), name.into(), arguments.as_tuple().unwrap_or_default())?)?)
    }
}

//! leex: from a `.xrl` file to a scanner in Erlang.

mod dfa;
mod emit;
mod read;
mod regex;

use std::path::Path;

use crate::generated::{Generated, Options};

/// Makes a scanner from the `text` of the `.xrl` file named `source`, like `leex:file/2`. Touches no file.
pub fn leex(text: &str, source: impl AsRef<Path>, options: &Options) -> Generated {
    let (source, mut problems) = (source.as_ref(), Vec::new());
    let module = read::read(text, &mut problems)
        .and_then(|file| Ok(emit::module(&file, &dfa::build(&file.nfa)?, source, options)))
        .map_err(|problem| problems.push(*problem));
    Generated::new(module.ok(), problems, source, options)
}

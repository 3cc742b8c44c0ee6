//! A code generator: writes `point.beam`, with a record and a getter for each field, and prints its source.

use std::error::Error;

use compile::{Atom, ModuleBuilder, Options, erl_pp};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args().nth(1).ok_or("usage: generate FOLDER")?;
    // An atom prints with the quotes that it needs.
    let fields = ["x", "y", "end"].map(Atom::new);
    let mut module = ModuleBuilder::new("point".into(), Options::default());
    module.add_attribute(&format!("-record(point, {{{}}}).", fields.map(|field| format!("{field} = 0")).join(", ")))?;
    for field in fields {
        module.add_attribute(&format!("-spec {field}(#point{{}}) -> number()."))?;
        let getter = module.add(&format!("{field}(Point) -> Point#point.{field}."))?;
        module.export(getter.name)?;
    }
    module.compile()?.save_in(folder)?;
    print!("{}", erl_pp::forms(&module.to_forms()));
    Ok(())
}

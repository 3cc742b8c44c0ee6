//! The shell's `h/1,2,3`: what the `Docs` chunk of a module says.

use beam_lib::{Beam, ChunkName};
use term::{Atom, Term, atom};

/// The documentation of the module, or of its functions with this name and arity, in the Markdown that it is kept in.
pub fn documentation(beam: &Beam, function: Option<Atom>, arity: Option<i64>) -> Result<String, String> {
    let module = beam.module();
    let chunk = ChunkName::from_name("documentation").and_then(|name| beam.named(name).ok()).unwrap_or_default();
    let Some([_, _, _, _, overview, _, entries]) = chunk.as_tuple() else {
        return Err(format!("{module} has no documentation"));
    };
    let Some(function) = function else { return Ok(format!("{module}\n\n{}\n", prose(overview))) };
    let show = |entry: &Term| {
        let [key, _, signature, text, _] = entry.as_tuple()? else { return None };
        let [kind, name, count] = key.as_tuple()? else { return None };
        let fits = *kind == atom!("function").into()
            && *name == function.into()
            && arity.is_none_or(|arity| *count == arity.into());
        let heading =
            || signature.elements().filter_map(Term::as_binary).map(String::from_utf8_lossy).collect::<String>();
        fits.then(|| (count.clone(), format!("{module}:{}\n\n{}\n", heading(), prose(text))))
    };
    let mut found: Vec<_> = entries.elements().filter_map(show).collect();
    found.sort();
    if found.is_empty() {
        return Err(format!(
            "{module} documents no function {function}{}",
            arity.map(|it| format!("/{it}")).unwrap_or_default()
        ));
    }
    Ok(found.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join("\n"))
}

fn prose(by_language: &Term) -> String {
    let text = by_language.as_map().and_then(|map| map.iter().next()?.1.as_binary());
    text.map_or("There is no text for this.".into(), |text| String::from_utf8_lossy(text).trim_end().into())
}

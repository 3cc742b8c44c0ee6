//! What a BEAM file holds besides code: attributes, compile information, debug information and features.

use beam_lib::{AssembleOptions, Beam, ChunkId, Key};
use diagnostic::{Label, Problem};
use erl_parse::ast::{Attribute, Form, TypeDefinitionKind};
use term::external::{self, zlib};
use term::{Atom, Term, atom};

use crate::CompileOption::*;
use crate::crypt_file;
use crate::errors::{bad_crypto_key, own_error};
use crate::options::{first, name_of};
use crate::unit::{Step, Stop, Unit};

const VERSION: &str = concat!("ecc-", env!("CARGO_PKG_VERSION"));

/// The attributes that `module_info(attributes)` shows, each with a list as its value.
pub(crate) fn attributes(forms: &[Form]) -> Vec<(Atom, Term)> {
    let stored = |form: &Form| {
        let Form::Attribute(_, attribute) = form else { return None };
        let value_in_abstract_format = || form.to_term().as_tuple()?.last().cloned();
        let (name, value) = match attribute {
            Attribute::Other(name, _) if is_for_the_compiler(*name) => return None,
            Attribute::Other(name, value) => (*name, value.clone()),
            Attribute::ImportRecord(..) => (atom!("import_record"), value_in_abstract_format()?),
            Attribute::Type(definition) if definition.kind == TypeDefinitionKind::Nominal => {
                (atom!("nominal"), value_in_abstract_format()?)
            }
            _ => return None,
        };
        Some((name, if matches!(value, Term::Nil | Term::Cons(_)) { value } else { Term::list([value]) }))
    };
    forms.iter().filter_map(stored).collect()
}

fn is_for_the_compiler(attribute: Atom) -> bool {
    matches!(attribute.as_str(), "compile" | "export_record" | "export_type" | "nifs" | "optional_callbacks")
}

/// Encodes the `Dbgi` chunk. This comes before the code is made, which can then reuse the memory of the forms.
pub(crate) fn debug_info(unit: &mut Unit) -> Step {
    // Setting up the compressor costs more than a few options could save.
    const WORTH_COMPRESSING: usize = 256;
    let encoded = match unit.custom_debug_info.take().filter(|_| !stores_forms(unit)) {
        Some(custom) if custom.len() < WORTH_COMPRESSING => custom,
        Some(custom) => external::compress(custom),
        None if stores_forms(unit) => unit.shared.debug_info.chunk(&unit.forms, &options_to_compile_again(unit)),
        None => external::encode(&debug_info_without_forms(unit)),
    };
    unit.chunks.insert(0, (ChunkId::DEBUG_INFO, encoded));
    Ok(())
}

/// Encrypts the chunk that [`debug_info`] has put first, if the options ask for that.
pub(crate) fn encrypt(unit: &mut Unit) -> Step {
    if let (Some(key), [(ChunkId::DEBUG_INFO, chunk), ..]) = (key(unit)?, &mut unit.chunks[..]) {
        *chunk = key.encrypt(chunk);
    }
    Ok(())
}

fn debug_info_without_forms(unit: &Unit) -> Term {
    let [backend, data] = match first!(unit.options, CustomDebugInfo).and_then(Term::as_tuple) {
        Some([backend, data]) => [backend.clone(), data.clone()],
        _ => [atom!("erl_abstract_code").into(), pair("none", options_to_compile_again(unit))],
    };
    Term::tuple([atom!("debug_info_v1").into(), backend, data])
}

fn options_to_compile_again(unit: &Unit) -> Term {
    let is_needed = |option: &Term| match name_of(option) {
        "from_asm" | "from_abstr" | "parse_transform" => false,
        "i" | "cwd" => !unit.given.has(Deterministic),
        "d" => option.as_tuple().is_some_and(|fields| fields.len() == 2),
        _ => true,
    };
    Term::list(recorded_options(unit).filter(is_needed))
}

fn stores_forms(unit: &Unit) -> bool {
    let asked = unit.options.iter().find_map(|option| match option {
        DebugInfo | EncryptDebugInfo | DebugInfoKey(_) => Some(true),
        CustomDebugInfo(value) => Some(*value == true.into()),
        _ => None,
    });
    asked.unwrap_or(false) && !unit.forms.is_empty()
}

fn key(unit: &mut Unit) -> Result<Option<Key>, Stop> {
    let phrase = match first!(unit.options, DebugInfoKey) {
        Some(phrase) => phrase.clone(),
        None if unit.has(EncryptDebugInfo) => match crypt_file::key(unit.environment, unit.module()) {
            Ok(Some(phrase)) => phrase,
            Ok(None) => {
                let error = own_error("no_crypto_key", "no crypto key supplied.", []);
                return Err(unit.fail(error.with_hint("give {debug_info_key, Key}, or put a key in .erlang.crypt")));
            }
            Err(problem) => return Err(unit.fail(*problem)),
        },
        None => return Ok(None),
    };
    Key::new(&phrase).map(Some).ok_or_else(|| unit.fail(bad_crypto_key()))
}

/// The caller's options that bear on the code, with any key hidden.
fn recorded_options<'a>(unit: &'a Unit) -> impl Iterator<Item = Term> + 'a {
    unit.given.terms().iter().filter_map(|option| match name_of(option) {
        "beam" | "binary" | "extra_chunks" | "outdir" | "report_errors" | "report_warnings" | "return_errors"
        | "return_warnings" | "verbose" | "warnings_as_errors" => None,
        "source" if !unit.is_file => None,
        "debug_info_key" => Some(pair("debug_info_key", atom!("********").into())),
        _ => Some(option.clone()),
    })
}

fn compile_info(unit: &Unit) -> Term {
    let mut info = vec![pair("version", Term::string(VERSION))];
    if !unit.has(Deterministic) {
        let others =
            recorded_options(unit).filter(|option| !matches!(name_of(option), "debug_info" | "compile_info" | "cwd"));
        info.push(pair(
            "options",
            Term::list(stores_forms(unit).then(|| DebugInfo.to_term()).into_iter().chain(others)),
        ));
        let source = unit.environment.absolute(&unit.source);
        info.extend(source.map(|source| pair("source", Term::string(&source.to_string_lossy()))));
    }
    info.extend(first!(unit.given, CompileInfo).into_iter().flat_map(Term::elements).cloned());
    Term::list(info)
}

fn pair(name: &str, value: Term) -> Term {
    Term::tuple([Atom::new(name).into(), value])
}

/// Makes the BEAM file.
pub(crate) fn assemble(unit: &mut Unit) -> Step {
    check_module_name(unit)?;
    let mut options = AssembleOptions::default();
    options.release = unit.options.release;
    options.compile_info = compile_info(unit);
    options.chunks = std::mem::take(&mut unit.chunks);
    if !unit.features.is_empty() {
        record_features(&unit.features, &mut options.chunks);
    }
    options.short_atoms = unit.has_atom(atom!("no_long_atoms"));
    options.compressed_literals = unit.has_atom(atom!("compressed_literals"));
    options.slim = unit.has(Slim);
    options.strip_types = unit.has(StripTypes);
    options.force_line_counters = unit.has(ForceLineCounters);
    let code = unit.code.as_mut().ok_or(Stop)?;
    options.attributes = std::mem::take(&mut code.attributes);
    let mut bytes = beam_lib::assemble(&code.module, &options).map_err(|error| cannot_assemble(unit, &error))?;
    if unit.options.legacy_chunks {
        let key = key(unit)?;
        let beam = Beam::from_bytes(bytes).map(|beam| key.into_iter().fold(beam, Beam::with_key));
        bytes = beam.and_then(|beam| beam.with_legacy_chunks()).map_err(|error| cannot_assemble(unit, &error))?;
    }
    if unit.has(Compressed) {
        bytes = zlib::gzip(&bytes);
    }
    unit.deliver("beam", bytes)
}

/// Adds the features to the `Meta` chunk, in which the caller may have put other things.
fn record_features(features: &[Atom], chunks: &mut Vec<(ChunkId, Vec<u8>)>) {
    let given = chunks.extract_if(.., |(id, _)| *id == ChunkId::META).next();
    let given = given.and_then(|(_, bytes)| external::decode(&bytes).ok()).unwrap_or(Term::Nil);
    let (listed, others): (Vec<_>, Vec<_>) = given.elements().partition(|entry| name_of(entry) == "enabled_features");
    let listed: Vec<_> = listed.iter().filter_map(|entry| entry.as_tuple()?.get(1)).flat_map(Term::elements).collect();
    let added = features.iter().copied().map(Term::from).filter(|feature| !listed.contains(&feature));
    let features = pair("enabled_features", Term::list(added.chain(listed.iter().copied().cloned())));
    chunks.push((
        ChunkId::META,
        external::encode(&Term::list([features].into_iter().chain(others.into_iter().cloned()))),
    ));
}

fn cannot_assemble(unit: &mut Unit, error: &dyn std::error::Error) -> Stop {
    unit.fail(Problem::error("cannot_assemble", error.to_string()))
}

/// The VM finds a module only in the file of its name.
pub(crate) fn check_module_name(unit: &mut Unit) -> Step {
    let (module, base) = (unit.module().as_str(), unit.source.file_stem().unwrap_or_default().to_string_lossy());
    match unit.destination("beam") {
        Some(path) if module != base && unit.options.output.is_none() && !unit.has(NoErrorModuleMismatch) => {
            let message = format!("Module name '{module}' does not match file name '{base}'");
            let error = own_error("module_name", message, [unit.module().into(), Term::string(&base)]);
            let hint = format!("change -module({module}) in {}, or rename the file to {module}.erl", unit.file);
            let mut error = error.in_file(path.to_string_lossy()).with_hint(hint);
            error.labels.extend(unit.forms.iter().find_map(|form| match form {
                Form::Attribute(location, Attribute::Module(_)) => {
                    Some(Label { file: Some(unit.file.clone()), location: *location, message: "named here".into() })
                }
                _ => None,
            }));
            Err(unit.fail(error))
        }
        _ => Ok(()),
    }
}

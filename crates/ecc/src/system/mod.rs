//! What `ecc eval` and `ecc shell` give to code beyond the pure functions.

mod clock;
mod files;
mod regex;

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use clock::wake;
use compile::{Environment, Files};
use erl_eval::Interpreter;
use otp::Otp;
use term::{Atom, Mfa, Term, atom};

use crate::console;

/// Why a function fails: the reason of its error.
struct Raised(Term);

type Outcome<T = Term> = Result<T, Raised>;

/// Makes `badarg` of an argument that does not fit.
trait OrBadarg<T> {
    fn or_badarg(self) -> Outcome<T>;
}

impl<T> OrBadarg<T> for Option<T> {
    fn or_badarg(self) -> Outcome<T> {
        self.ok_or(Raised(Atom::BADARG.into()))
    }
}

struct Table<'a>(&'a mut Interpreter);

impl Table<'_> {
    fn add(&mut self, name: &str, arities: &[u32], function: fn(&[Term]) -> Outcome) {
        let (module, name) = name.split_once(':').unwrap_or(("erlang", name));
        for &arity in arities {
            let mfa = Mfa { module: module.into(), function: name.into(), arity };
            self.0.register_raw(mfa, move |arguments| function(arguments).map_err(|Raised(reason)| reason));
        }
    }
}

pub fn register(interpreter: &mut Interpreter, otp: &Arc<Otp>) {
    register_code(interpreter, otp);
    interpreter.set_output(|text| console::output(text));
    interpreter.set_devices(files::write_text);
    let table = &mut Table(interpreter);
    clock::register(table);
    files::register(table);
    regex::register(table);

    table.add("io:printable_range", &[0], |_| Ok(atom!("latin1").into()));
    table.add("init:get_arguments", &[0], |_| Ok(Term::Nil));
    table.add("persistent_term:get", &[1, 2], |key| persistent().get(&key[0]).or(key.get(1)).cloned().or_badarg());
    table.add("persistent_term:erase", &[1], |key| Ok(persistent().remove(&key[0]).is_some().into()));
    table.add("persistent_term:put", &[2], |pair| {
        persistent().insert(pair[0].clone(), pair[1].clone());
        Ok(Atom::OK.into())
    });
    table.add("display", &[1], |terms| {
        console::output(format!("{}\n", terms[0]));
        Ok(true.into())
    });
    table.add("os:getenv", &[1, 2], |arguments| {
        let unset = |_| arguments.get(1).cloned().unwrap_or(false.into());
        Ok(std::env::var(arguments[0].to_text().or_badarg()?).map_or_else(unset, |value| Term::string(&value)))
    });
    table.add("os:env", &[0], |_| {
        let text = |text: std::ffi::OsString| Term::string(&text.to_string_lossy());
        Ok(Term::list(std::env::vars_os().map(|(name, value)| Term::tuple([text(name), text(value)]))))
    });
    table.add("os:getpid", &[0], |_| Ok(Term::string(&std::process::id().to_string())));
    table.add("os:cmd", &[1], |command| {
        let script = format!("({}\n) 2>&1", name_text(&command[0])?);
        let output = Command::new("sh").args(["-c", &script]).stdin(Stdio::null()).output().ok().or_badarg()?;
        Ok(Term::string(&String::from_utf8_lossy(&output.stdout)))
    });
    table.add("halt", &[0, 1], |status| {
        let status = status.first().map_or(Some(0), |status| u8::try_from(status.as_i64()?).ok());
        std::process::exit(status.or_badarg()?.into())
    });
}

/// Where things are on the code path.
fn register_code(interpreter: &mut Interpreter, otp: &Arc<Otp>) {
    let mut add = |function: &str, arity, missing: Term, find: fn(&Otp, Option<Atom>) -> Option<std::path::PathBuf>| {
        let otp = otp.clone();
        interpreter.register_raw(Mfa { module: atom!("code"), function: function.into(), arity }, move |name| {
            let found = find(&otp, name.first().and_then(Term::as_atom));
            Ok(found.map_or(missing.clone(), |path| Term::string(&path.to_string_lossy())))
        });
    };
    add("which", 1, atom!("non_existing").into(), |otp, module| otp.which(module?));
    add("lib_dir", 1, tagged("error", atom!("bad_name")), |otp, name| otp.application_dir(name?.as_str()));
    add("root_dir", 0, tagged("error", atom!("enoent")), |otp, _| Some(otp.installation()?.root.clone()));
}

/// The values of `persistent_term`, without which OTP's scanner and much else will not start.
fn persistent() -> MutexGuard<'static, BTreeMap<Term, Term>> {
    static TERMS: Mutex<BTreeMap<Term, Term>> = Mutex::new(BTreeMap::new());
    TERMS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn tagged(tag: &str, value: impl Into<Term>) -> Term {
    Term::tuple([Atom::new(tag).into(), value.into()])
}

/// What the integers in a deep list stand for.
#[derive(Clone, Copy, PartialEq)]
enum Elements {
    Bytes,
    Characters,
    /// Characters, among which there may be atoms.
    Name,
}

/// The bytes of a binary or a deep list. Characters are in UTF-8.
fn flatten(data: &Term, elements: Elements) -> Outcome<Vec<u8>> {
    let (mut bytes, mut pending) = (Vec::new(), vec![data]);
    while let Some(next) = pending.pop() {
        match next {
            Term::Nil => {}
            Term::Cons(cell) => match cell.head.as_i64() {
                Some(number) => {
                    if elements == Elements::Bytes {
                        bytes.push(number.try_into().ok().or_badarg()?);
                    } else {
                        let character = number.try_into().ok().and_then(char::from_u32).or_badarg()?;
                        bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
                    }
                    pending.push(&cell.tail);
                }
                None => pending.extend([&cell.tail, &cell.head]),
            },
            Term::Atom(atom) if elements == Elements::Name => bytes.extend(atom.as_str().bytes()),
            _ => bytes.extend(next.as_binary().or_badarg()?),
        }
    }
    Ok(bytes)
}

/// The name of a file, or a command.
fn name_text(name: &Term) -> Outcome<String> {
    String::from_utf8(flatten(name, Elements::Name)?).ok().or_badarg()
}

fn byte_list(bytes: &[u8]) -> Term {
    Term::list(bytes.iter().map(|&byte| byte.into()))
}

//! The flags by which `erlc` is given compile options and a code path.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use compile::CompileOption;
use term::{Atom, Term, atom};

use crate::code_path::CodePath;

/// The arguments that are still to be read.
pub type Rest<'a> = std::slice::Iter<'a, OsString>;

/// What the flags have said so far.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    defines: Vec<CompileOption>,
    includes: Vec<PathBuf>,
    /// The options that erlc puts before the `+term`s, last one first.
    leading: Vec<CompileOption>,
    trailing: Vec<CompileOption>,
    quiet: bool,
    verbose: bool,
    code_path: CodePath,
}

impl Flags {
    /// Reads arguments that must all be such flags.
    pub fn parse(arguments: &[OsString]) -> Result<Flags, String> {
        let (mut flags, mut rest) = (Flags::default(), arguments.iter());
        while let Some(argument) = rest.next() {
            if !flags.take(&argument.to_string_lossy(), &mut rest)? {
                return Err(format!("{} is not a compile option", argument.display()));
            }
        }
        Ok(flags)
    }

    /// Reads a `+term` or a flag with its value, and tells whether the argument is either. `-o` is not.
    pub fn take(&mut self, argument: &str, rest: &mut Rest) -> Result<bool, String> {
        if let Some(option) = argument.strip_prefix('+') {
            self.trailing.push(CompileOption::from_term(&term(option)?));
            return Ok(true);
        }
        argument.strip_prefix('-').map_or(Ok(false), |flag| self.flag(flag, rest))
    }

    /// The folders of `-pa` and `-pz`.
    pub fn code_path(&self) -> &CodePath {
        &self.code_path
    }

    /// The options of an erlc that runs in `here` and writes to `output`, in its order.
    pub fn options(&self, here: &Path, output: &Path) -> Vec<CompileOption> {
        use CompileOption::*;
        let mut options = Vec::from_iter(self.verbose.then(|| Other(atom!("verbose").into())));
        options.extend((!self.quiet).then_some(ReportWarnings));
        options.extend(self.defines.iter().rev().cloned());
        let cwd = Term::tuple([atom!("cwd").into(), Term::string(&here.to_string_lossy())]);
        options.extend([ReportErrors, Other(cwd), OutDir(output.into())]);
        options.extend(self.includes.iter().map(|folder| Include(here.join(folder).components().collect())));
        options.extend(self.leading.iter().rev().chain(&self.trailing).cloned());
        options
    }

    fn flag(&mut self, flag: &str, rest: &mut Rest) -> Result<bool, String> {
        use CompileOption::*;
        const WITH_VALUE: [&str; 10] =
            ["enable-feature", "disable-feature", "pa", "pz", "MF", "MT", "MQ", "b", "D", "I"];
        if let Some((name, attached)) = WITH_VALUE.iter().find_map(|name| Some((name, flag.strip_prefix(name)?))) {
            return self.flag_with_value(name, value(name, attached, rest)?).map(|()| true);
        }
        match flag {
            "v" => self.verbose = true,
            "E" => self.leading.push(ListExpanded),
            "P" => self.leading.push(ListPreprocessed),
            "S" => self.leading.push(ListAssembly),
            "M" => self
                .leading
                .extend([Other(Term::tuple([atom!("makedep_output").into(), atom!("standard_io").into()])), Makedep]),
            "MD" => self.leading.push(Makedep),
            "MMD" => self.leading.push(MakedepSideEffect),
            "MG" => self.leading.push(MakedepAddMissing),
            "MP" => self.leading.push(MakedepPhony),
            "Werror" => self.leading.push(WarningsAsErrors),
            "W" | "Wall" => self.quiet = false,
            _ if let Some(level) = flag.strip_prefix('W').and_then(|level| level.parse::<i64>().ok()) => {
                self.quiet = level == 0
            }
            // These steer erlc's own VM, or compilers of other languages.
            "d" | "server" | "no-server" | "smp" => {}
            _ if flag.starts_with('O') => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn flag_with_value(&mut self, name: &str, value: OsString) -> Result<(), String> {
        use CompileOption::*;
        let text = value.to_string_lossy().into_owned();
        match name {
            "enable-feature" | "disable-feature" => {
                self.trailing.push(Feature(Atom::new(&text), name == "enable-feature"))
            }
            "pa" => self.code_path.front.push(value.into()),
            "pz" => self.code_path.back.insert(0, value.into()),
            "MF" => self.leading.extend([MakedepOutput(value.into()), Makedep]),
            "MT" => self.leading.push(MakedepTarget(text)),
            "MQ" => self.leading.extend([MakedepTarget(text), MakedepQuoteTarget]),
            "D" => {
                let (name, value) = text.split_once('=').unwrap_or((&text, ""));
                self.defines.push(Define(Atom::new(name), (!value.is_empty()).then(|| term(value)).transpose()?));
            }
            "I" => self.includes.push(value.into()),
            _ => {}
        }
        Ok(())
    }
}

/// The options in a text such as that of `ERL_COMPILER_OPTIONS`: a list or a single one. `None` if it is no term.
pub fn listed_options(text: &str) -> Option<Vec<CompileOption>> {
    if text.trim().is_empty() {
        return Some(Vec::new());
    }
    Some(match compile::parse_term(text).ok()? {
        list @ (Term::Nil | Term::Cons(_)) => list.elements().map(CompileOption::from_term).collect(),
        option => vec![CompileOption::from_term(&option)],
    })
}

/// A flag's value: the rest of its own argument, or else the next one.
pub fn value(name: &str, attached: &str, rest: &mut Rest) -> Result<OsString, String> {
    if !attached.is_empty() {
        return Ok(attached.into());
    }
    let next = rest.next().filter(|next| !next.is_empty() && !next.as_encoded_bytes().starts_with(b"-"));
    next.cloned().ok_or_else(|| format!("No value given to -{name} option"))
}

fn term(text: &str) -> Result<Term, String> {
    compile::parse_term(text).map_err(|problem| format!("{}: {text}", problem.message))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(line: &str) -> String {
        let flags = Flags::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>());
        let options = flags.map(|flags| flags.options(Path::new("/p"), Path::new("/p/ebin")));
        options.map_or_else(|why| why, |options| Term::list(options.iter().map(CompileOption::to_term)).to_string())
    }

    #[test]
    fn flags_become_options_in_erlcs_order() {
        insta::assert_snapshot!(options("+debug_info -DA -D B=1 -I include -Werror -W0"), @r#"[{d,'B',1},{d,'A'},report_errors,{cwd,"/p"},{outdir,"/p/ebin"},{i,"/p/include"},warnings_as_errors,debug_info]"#);
    }

    #[test]
    fn a_file_is_no_flag() {
        insta::assert_snapshot!(options("-Werror m.erl"), @r"m.erl is not a compile option");
    }
}

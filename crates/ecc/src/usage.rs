//! The commands that take erlc's flags, which clap cannot read. Their usage texts tell clap what to show and complete.

use std::ffi::OsString;

use clap::{Arg, ArgAction, Command, ValueHint};

use crate::erlc::USAGE;

/// The help of a command that has flags of its own, besides those of `ecc compile`.
pub fn with_compile_flags(own: &str) -> String {
    format!("{own}\nThe options of `ecc compile`:\n{}", &USAGE[USAGE.find("\n  -").unwrap_or_default()..])
}

/// Adds the flags that a usage text lists. clap has no way to name those like `-pa`, so they are shown as text.
pub fn describe(mut command: Command, usage: &str) -> Command {
    let mut others = String::from("Also, as for erlc:\n");
    for line in usage.lines().filter(|line| line.starts_with("  -") || line.starts_with("  +")) {
        let (flags, help) = line.trim().split_once("  ").unwrap_or_default();
        let (flag, value) = flags.split_once(' ').unwrap_or((flags, ""));
        let argument = Arg::new(flag.to_owned()).help(help.trim().to_owned());
        let argument = match (flag.strip_prefix("--"), flag.as_bytes()) {
            (Some(long), _) => argument.long(long.to_owned()),
            (None, &[b'-', letter]) if !flags.contains(',') => argument.short(char::from(letter)),
            _ => {
                others.extend(["\n", line]);
                continue;
            }
        };
        command = command.arg(match value {
            "" => argument.action(ArgAction::SetTrue),
            "DIR" => argument.value_name("DIR").value_hint(ValueHint::DirPath),
            "FILE" => argument.value_name("FILE").value_hint(ValueHint::FilePath),
            "FORMAT" => argument.value_name("FORMAT").value_parser(["erlc", "rich", "json"]),
            "RELEASE" => argument.value_name("RELEASE").value_parser(["otp27", "otp28", "otp29"]),
            _ if value.contains('|') => {
                argument.value_name("STAGE").value_parser(value.split('|').map(String::from).collect::<Vec<_>>())
            }
            _ => argument.value_name(value.to_owned()),
        });
    }
    command
        .mut_arg("arguments", |files| {
            files.value_name("FILE").value_hint(ValueHint::AnyPath).trailing_var_arg(false).allow_hyphen_values(false)
        })
        .after_help(others)
}

/// Spells `-DN=2`, `-Iinclude` and `-pa` so that clap does not take them for an expression or for several flags.
pub fn for_clap(arguments: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut is_over = false;
    let respell = |argument: OsString| {
        is_over |= argument == "--";
        match argument.to_str().filter(|_| !is_over) {
            Some("-pa") => vec!["--pa".into()],
            Some(text) if text.len() > 2 && (text.starts_with("-D") || text.starts_with("-I")) => {
                vec![text[..2].into(), text[2..].trim_start_matches('=').into()]
            }
            _ => vec![argument],
        }
    };
    arguments.into_iter().flat_map(respell).collect()
}

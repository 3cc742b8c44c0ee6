//! The helper's `transform` request, and what its replies mean.

use std::path::PathBuf;

use compile::Transformed;
use diagnostic::{Location, Problem, Reason};
use erl_parse::abstract_format::{decode_form, write_forms};
use erl_parse::ast::Form;
use term::external::{self, Writer};
use term::{Atom, Term};

use crate::helper::HelperError;

/// Something that a parse transform may have read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Read {
    /// A file, or whether there is one.
    File(PathBuf),
    /// The names in a folder.
    Folder(PathBuf),
    /// A module that it ran or looked for.
    Module(Atom),
    /// The place of an application.
    Application(String),
    /// An environment variable.
    Variable(String),
    /// It started a program, so there is no telling.
    Anything,
}

/// Splits the reply to an observed request into the transform's own reply and what it read.
pub(crate) fn observations(reply: Term, reads: &mut Vec<Read>) -> Term {
    let Some([result, log]) = reply.as_tuple() else { return reply };
    let Some([_, result, observed]) = result.as_tuple() else { return reply };
    reads.extend(observed.elements().map(|read| match read.as_tuple() {
        Some([_, Term::Atom(module)]) => Read::Module(*module),
        Some([Term::Atom(kind), name]) => match kind.as_str() {
            "file" => Read::File(text(name).into()),
            "folder" => Read::Folder(text(name).into()),
            "application" => Read::Application(text(name)),
            _ => Read::Variable(text(name)),
        },
        _ => Read::Anything,
    }));
    Term::tuple([result.clone(), log.clone()])
}

pub(crate) fn request(module: Atom, forms: &[Form], options: &[Term], observed: bool) -> Vec<u8> {
    let mut writer = Writer::new();
    if observed {
        writer.tuple_header(2);
        writer.atom_text("observe");
    }
    writer.tuple_header(4);
    writer.atom_text("transform");
    writer.atom(module);
    write_forms(forms, &mut writer);
    writer.term(&Term::list(options.iter().cloned()));
    writer.finish()
}

pub(crate) fn interpret(module: Atom, before: Vec<Form>, reply: Result<Term, HelperError>) -> Option<Transformed> {
    let name = module.as_str();
    let failed = |message: String| Transformed::failed(Problem::error("parse_transform", message));
    let reply = match reply {
        Ok(reply) => reply,
        Err(error) => return Some(failed(format!("cannot run parse transform '{name}': {error}"))),
    };
    let [result, log] = reply.as_tuple()? else { return None };
    let [Term::Atom(tag), fields @ ..] = result.as_tuple()? else { return None };
    let mut transformed = match (tag.as_str(), fields) {
        ("crashed", [exception, why]) => {
            let problem =
                Problem::error("parse_transform", format!("error in parse transform '{name}':\n{}", text(why)));
            Transformed::failed(match decoded(exception) {
                Some(exception) => problem.with_reason("compile", "parse_transform", [module.into(), exception]),
                None => problem,
            })
        }
        ("failed", [problems]) => with_problems(Transformed::default(), problems),
        ("done", [forms, messages, problems]) => match read_forms(forms, messages, before) {
            Ok(forms) => with_problems(Transformed::forms(forms), problems),
            Err(why) => failed(format!("error in parse transform '{name}': {why}")),
        },
        _ => return None,
    };
    transformed.log = text(log);
    Some(transformed)
}

/// Each of `forms` is a position in `before`, or encoded. `messages` has the text of each new error or warning.
fn read_forms(forms: &Term, messages: &Term, before: Vec<Form>) -> Result<Vec<Form>, String> {
    let (mut before, mut messages) = (Vec::from_iter(before.into_iter().map(Some)), messages.elements());
    let read = |sent: &Term| {
        if let Some(unchanged) = sent.as_i64().and_then(|position| before.get_mut(position as usize)?.take()) {
            return Ok(unchanged);
        }
        let decoded = decode_form(sent.as_binary().unwrap_or_default());
        let decoded = decoded.map_err(|error| HelperError::Reply(error).to_string())?;
        let mut form = decoded.into_form().map_err(|bad| bad.to_string())?;
        if let Form::Problem(problem) = &mut form {
            problem.message = messages.next().map(text).unwrap_or_default();
        }
        Ok(form)
    };
    forms.elements().map(read).collect()
}

fn with_problems(mut transformed: Transformed, problems: &Term) -> Transformed {
    let read = |problem: &Term| {
        let [Term::Atom(severity), file, at, Term::Atom(module), descriptor, message] = problem.as_tuple()? else {
            return None;
        };
        let new = if *severity == Atom::ERROR { Problem::error } else { Problem::warning };
        let mut problem = new("parse_transform", text(message)).in_file(text(file));
        problem.location = at.as_atom().is_none().then(|| Location::from_term(at));
        problem.reason = decoded(descriptor).map(|descriptor| Reason { module: *module, descriptor });
        Some(problem)
    };
    transformed.problems.extend(problems.elements().filter_map(read));
    transformed
}

/// A term that came encoded by itself, since it may hold something that has no meaning outside the VM.
fn decoded(binary: &Term) -> Option<Term> {
    external::decode(binary.as_binary()?).ok()
}

fn text(binary: &Term) -> String {
    String::from_utf8_lossy(binary.as_binary().unwrap_or_default()).into()
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;

    /// The number of forms, the problems and the log that a reply stands for.
    fn meaning(reply: Result<&str, HelperError>) -> String {
        let reply = reply.map(|text| compile::parse_term(text).unwrap());
        let Some(Transformed { forms, problems, log, .. }) =
            interpret(Atom::new("t"), vec![Form::Eof(Location::NONE)], reply)
        else {
            return "no such transform".into();
        };
        let problems: Vec<_> = problems.iter().map(Problem::to_string).collect();
        format!("{:?} {problems:?} {log:?}", forms.map(|forms| forms.len()))
    }

    #[test]
    fn a_transform_gives_forms_warnings_and_what_it_printed() {
        let reply = r#"{{done, [0], [], [{warning, <<"m.erl">>, {2, 3}, t, <<131, 106>>, <<"hm">>}]}, <<"hello">>}"#;
        assert_snapshot!(meaning(Ok(reply)), @r#"Some(1) ["m.erl:2:3: Warning: hm"] "hello""#);
    }

    #[test]
    fn or_it_is_missing_crashes_or_cannot_be_run() {
        let replies =
            [Ok("{{undefined}, <<>>}"), Ok(r#"{{crashed, <<>>, <<"badarg">>}, <<>>}"#), Err(HelperError::NoErl)];
        assert_snapshot!(replies.map(meaning).join("\n"), @r#"
        no such transform
        None ["error in parse transform 't':\nbadarg"] ""
        None ["cannot run parse transform 't': no erl was found on PATH"] ""
        "#);
    }

    #[test]
    fn what_it_read_is_split_from_its_reply() {
        let reply = r#"{{observed, {undefined}, [{file, <<"data">>}, {module, helper}, anything]}, <<>>}"#;
        let mut reads = Vec::new();
        let rest = observations(compile::parse_term(reply).unwrap(), &mut reads);
        assert_snapshot!(format!("{rest} {reads:?}"), @r#"{{undefined},<<>>} [File("data"), Module('helper'), Anything]"#);
    }
}

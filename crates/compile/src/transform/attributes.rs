//! OTP's `sys_pre_attributes` transform, which edits a module's attributes as the options say.
//!
//! They are `{attribute, insert, Name, Value}`, `{attribute, replace, Name, Value}` and `{attribute, delete, Name}`.
//! Where several name one attribute, the last goes first.

use diagnostic::{Location, Problem};
use erl_parse::abstract_format::BadFormat;
use erl_parse::ast::{Attribute, Form};
use term::print::Format;
use term::{Term, atom};

use crate::{Options, Transformed};

/// An option, without its first element.
#[derive(Clone, Copy)]
struct Edit<'a> {
    parts: &'a [Term],
    name: &'a Term,
    action: Action<'a>,
}

#[derive(Clone, Copy)]
enum Action<'a> {
    Insert(&'a Term),
    /// Inserts, if there is nothing to replace.
    Replace(&'a Term),
    Delete,
}

impl<'a> Edit<'a> {
    fn of(option: &'a Term) -> Option<Self> {
        let (_, parts) = option.as_tuple()?.split_first().filter(|(tag, _)| **tag == atom!("attribute").into())?;
        let [verb, name, rest @ ..] = parts else { return None };
        let action = match (verb.as_atom()?.as_str(), rest) {
            ("insert", [value]) => Action::Insert(value),
            ("replace", [value]) => Action::Replace(value),
            ("delete", []) => Action::Delete,
            _ => return None,
        };
        Some(Edit { parts, name, action })
    }

    fn value(self) -> Option<&'a Term> {
        match self.action {
            Action::Insert(value) | Action::Replace(value) => Some(value),
            Action::Delete => None,
        }
    }
}

struct Editor<'a> {
    /// What is still to be done to the attributes that are there.
    changes: Vec<Edit<'a>>,
    /// What is still to go after `-module`.
    additions: Vec<Edit<'a>>,
    is_verbose: bool,
    warns: bool,
    log: String,
}

pub(super) fn edit(forms: Vec<Form>, options: &Options) -> Transformed {
    let edits = options.terms().iter().rev().filter_map(Edit::of);
    let is_verbose = options.has_atom(atom!("verbose"));
    let mut editor = Editor {
        changes: edits.clone().filter(|edit| !matches!(edit.action, Action::Insert(_))).collect(),
        additions: edits.filter(|edit| edit.value().is_some()).collect(),
        is_verbose,
        warns: is_verbose || options.has_atom(atom!("report_warnings")),
        log: String::new(),
    };
    let transformed = match editor.run(forms) {
        Ok(forms) => Transformed::forms(forms),
        Err(bad) => {
            let message = format!("error in parse transform 'sys_pre_attributes': {bad}");
            Transformed::failed(Problem::error("parse_transform", message))
        }
    };
    Transformed { log: editor.log, ..transformed }
}

impl Editor<'_> {
    fn run(&mut self, forms: Vec<Form>) -> Result<Vec<Form>, BadFormat> {
        let listed = |edits: &[Edit]| Term::list(edits.iter().map(|edit| Term::tuple(edit.parts.iter().cloned())));
        self.say(self.is_verbose, &[("Pre  options: ", &listed(&self.changes))]);
        self.say(self.is_verbose, &[("Post options: ", &listed(&self.additions))]);
        let changed = forms.into_iter().filter_map(|form| self.change(form).transpose());
        let mut forms = changed.collect::<Result<Vec<_>, _>>()?;
        let declaration = forms.iter().enumerate().find_map(|(position, form)| match form {
            Form::Attribute(at, Attribute::Module(_)) => Some((position + 1, *at)),
            _ => None,
        });
        let Some((position, at)) = declaration else { return Ok(forms) };
        for (offset, edit) in std::mem::take(&mut self.additions).into_iter().enumerate() {
            let Some(value) = edit.value() else { continue };
            self.say(self.is_verbose, &[("Insert attribute ", edit.name), (": ", value)]);
            forms.insert(position + offset, attribute(at, edit.name, value)?);
        }
        Ok(forms)
    }

    fn change(&mut self, form: Form) -> Result<Option<Form>, BadFormat> {
        let (Form::Attribute(at, _), false) = (&form, self.changes.is_empty()) else { return Ok(Some(form)) };
        let term = form.to_term();
        let Some([_, _, name, old]) = term.as_tuple() else { return Ok(Some(form)) };
        let Some(edit) = self.changes.iter().copied().find(|edit| edit.name == name) else { return Ok(Some(form)) };
        let Some(new) = edit.value() else {
            self.say(self.warns, &[("* WARNING * Delete attribute ", name), (": ", old)]);
            return Ok(None);
        };
        self.say(self.warns, &[("* WARNING * Replace attribute ", name), (": ", old), (" -> ", new)]);
        for edits in [&mut self.changes, &mut self.additions] {
            edits.extract_if(.., |edit| edit.name == name).next();
        }
        attribute(*at, name, new).map(Some)
    }

    /// Prints a line of texts, each followed by a term.
    fn say(&mut self, is_wanted: bool, parts: &[(&str, &Term)]) {
        if is_wanted {
            self.log.push_str("sys_pre_attributes: ");
            for (text, term) in parts {
                self.log.push_str(text);
                Format::P.append_wrapped(&mut self.log, term);
            }
            self.log.push('\n');
        }
    }
}

fn attribute(at: Location, name: &Term, value: &Term) -> Result<Form, BadFormat> {
    Form::from_term(&Term::tuple([atom!("attribute").into(), at.to_term(), name.clone(), value.clone()]))
}

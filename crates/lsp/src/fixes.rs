//! Quick fixes: the edits that hints and guesses name.

use diagnostic::Problem;
use term::{Atom, Term};

use crate::files::File;
use crate::outline::{Kind, Mention, Name, Role};
use crate::text::Span;

pub(crate) struct Fix {
    pub title: String,
    pub edits: Vec<(Span, String)>,
}

fn fix(title: impl Into<String>, span: Span, text: impl Into<String>) -> Option<Fix> {
    Some(Fix { title: title.into(), edits: vec![(span, text.into())] })
}

fn replace(span: Span, text: &str) -> Option<Fix> {
    fix(format!("Change to `{text}`"), span, text)
}

/// The fix for a problem that is about these bytes of a file.
pub(crate) fn for_problem(file: &File, problem: &Problem, span: Span) -> Option<Fix> {
    let (outline, written) = (file.outline(), file.text().get(span));
    let hint = problem.hint.as_deref().unwrap_or_default();
    let quoted = hint.split('`').nth(1).unwrap_or_default();
    let first = |kind| outline.mentions_in(span).iter().find(|mention| mention.name.kind == kind).map(|it| it.name);
    let module = || Some(Atom::new(file.path.file_stem()?.to_str()?));
    let is_taken =
        |name: &str| outline.mentions_in(outline.scope_at(span.start)).iter().any(|it| it.name.atom.as_str() == name);
    match problem.code {
        // The place of a variable from a macro is that of the macro's name.
        _ if problem.expansion.is_some() => None,
        "unused_var" if is_taken(&format!("_{written}")) => None,
        "unused_var" => fix(format!("Rename to `_{written}`"), Span::empty(span.start), "_"),
        "singleton_typevar" => replace(span, "_"),
        "future_feature" => replace(span, &format!("'{written}'")),
        "renamed_type" => replace(outline.mentions_in(span).first()?.span, "boolean"),
        "illegal_map_assoc_in_pattern" | "illegal_map_construction" | "illegal_map_exact_in_comprehension" => {
            let (line, column) = problem.location?.position();
            let start = file.text().as_str().split_inclusive('\n').take(line as usize - 1).map(str::len).sum::<usize>();
            let at = start + file.text().as_str()[start..].char_indices().nth(column.checked_sub(1)? as usize)?.0;
            let operator = Span::new(at, at + 2);
            replace(operator, [("=>", ":="), (":=", "=>")].iter().find(|(old, _)| *old == file.text().get(operator))?.1)
        }
        "unused_function" | "unexported_function" => export(file, "export", first(Kind::Function)?),
        "fun_import" => {
            let function = outline.mentions_in(span).first()?;
            let module = outline.imports.get(&function.name)?;
            fix(format!("Name the module {module}"), Span::empty(function.span.start), format!("{module}:"))
        }
        "bad_term" if hint.ends_with("not a comma") => {
            let end = end_of_code(file, span.start);
            replace(Span { start: end.checked_sub(1)?, end }, ".")
        }
        "unused_type" => export(file, "export_type", first(Kind::Type)?),
        "export_all" => add_attribute(file, "-compile(nowarn_export_all)."),
        "undefined_module" if outline.module.is_none() => {
            let attribute = format!("-module({}).", module()?);
            fix(format!("Add `{attribute}`"), Span::empty(0), attribute + line_ending(file))
        }
        "module_name" => replace(outline.named(Kind::Module, outline.module?).next()?.span, &module()?.to_string()),
        "attribute" => move_up(file, span),
        "format_error" if quoted == "[...]" => wrap_arguments(file, span),
        "syntax_error" => syntax(file, hint, span),
        "illegal_token" if hint.ends_with("delete it") => fix("Delete this character", span, ""),
        "illegal_token" if hint.ends_with("type an ordinary one") => fix("Change to an ordinary space", span, " "),
        "illegal_token" if hint.contains("; type") => replace(span, quoted),
        _ if hint.starts_with("add `-") => add_attribute(file, quoted),
        _ if problem.message.contains(", did you mean ") => guess(file, problem, span),
        _ => None,
    }
}

fn line_ending(file: &File) -> &'static str {
    if file.text().as_str().contains("\r\n") { "\r\n" } else { "\n" }
}

fn add_attribute(file: &File, attribute: &str) -> Option<Fix> {
    let at = Span::empty(file.outline().attribute("module")?.end);
    fix(format!("Add `{attribute}`"), at, format!("{}{attribute}", line_ending(file)))
}

fn export(file: &File, attribute: &str, name: Name) -> Option<Fix> {
    let mut fix = add_attribute(file, &format!("-{attribute}([{name}])."))?;
    // The first list comes before any `-ifdef(TEST)`, as a rule.
    let conditions = ["ifdef", "ifndef"].iter().filter_map(|name| file.outline().attribute(name));
    let list = file.outline().attribute(attribute).filter(|list| conditions.clone().all(|it| it.start > list.start));
    if let Some(last) =
        list.and_then(|list| file.outline().mentions_in(list).iter().rfind(|it| it.role == Role::Export))
    {
        let rest = &file.text().as_str()[last.span.end as usize..];
        let arity = rest.trim_start().strip_prefix('/')?.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
        fix.edits = vec![(Span::empty(last.span.end + (rest.len() - arity.len()) as u32), format!(", {name}"))];
    }
    Some(Fix { title: format!("Export {name}"), ..fix })
}

fn move_up(file: &File, span: Span) -> Option<Fix> {
    let form = file.outline().scope_at(span.start);
    let mut fix = add_attribute(file, file.text().get(form))?;
    fix.edits.push((form, String::new()));
    Some(Fix { title: "Move it above the functions".into(), ..fix })
}

fn wrap_arguments(file: &File, span: Span) -> Option<Fix> {
    // Some releases point at the whole call.
    let written = Some(file.text().get(span)).filter(|written| !written.ends_with(')'))?;
    replace(span, &format!("[{written}]"))
}

/// The name that erlc suggests, in place of the one that the problem is about.
fn guess(file: &File, problem: &Problem, span: Span) -> Option<Fix> {
    let name = |term: &Term| term.as_tuple().and_then(<[Term]>::first).unwrap_or(term).as_atom();
    let [_, .., wrong, right] = problem.reason.as_ref()?.descriptor.as_tuple()? else { return None };
    let wrong = name(wrong)?;
    let right = name(right).or_else(|| Some(Atom::new(&right.to_text()?))).filter(|&right| right != wrong)?;
    let Mention { name, span, .. } = file.outline().mentions_in(span).iter().find(|it| it.name.atom == wrong)?;
    replace(*span, &Name { atom: right, ..*name }.spelling())
}

fn syntax(file: &File, hint: &str, span: Span) -> Option<Fix> {
    let text = file.text();
    let end = end_of_code(file, span.start);
    let last = Span { start: end.saturating_sub(1), end };
    let insert = |what: &str, mark: &str, at: u32| fix(format!("Insert {what}"), Span::empty(at), mark);
    match hint.strip_suffix(" may be missing before this") {
        Some(what @ "a comma") => insert(what, ",", end),
        Some(what @ "a semicolon") => insert(what, ";", end),
        Some(what) => insert(what, ".", end),
        None if hint.starts_with("remove the trailing") && matches!(text.get(last), "," | ";") => {
            fix(format!("Remove the trailing `{}`", text.get(last)), last, "")
        }
        None if hint.starts_with("the text ends inside") => insert("a full stop", ".", span.end),
        None if hint.starts_with("a full stop ends a form only") => insert("a space", " ", span.start + 1),
        None if hint.starts_with("\"less than or equal\"") => replace(span, "=<"),
        None if hint.starts_with("\"not equal\"") => replace(Span { start: last.start, ..span }, "/="),
        None => None,
    }
}

/// Where the last token before an offset ends.
fn end_of_code(file: &File, offset: u32) -> u32 {
    let mut before = &file.text().as_str()[..offset as usize];
    loop {
        before = before.trim_end();
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        // A `%` starts a comment if the line up to it has the same tokens as the whole.
        let count = |text: &str| erl_scan::string(text).ok().map(|tokens| tokens.list.len());
        let whole = count(&before[start..]);
        let mut signs = before[start..].match_indices('%').map(|(at, _)| start + at);
        match signs.find(|&at| whole.is_some() && count(&before[start..at]) == whole) {
            Some(comment) => before = &before[..comment],
            None => return before.len() as u32,
        }
    }
}

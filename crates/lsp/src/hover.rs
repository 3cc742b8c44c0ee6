//! A name's specification or definition, and its documentation.

use erl_scan::{Source, TokenKind as T};
use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind, TextDocumentPositionParams};

use crate::files::File;
use crate::outline::Kind;
use crate::resolve::{Resolver, Target};
use crate::text::{Span, Text};

const MOST_LINES_OF_CODE: usize = 40;
/// Of those that the branches of `-ifdef` give.
const MOST_DEFINITIONS: usize = 4;

pub(crate) fn hover(resolver: &Resolver, place: &TextDocumentPositionParams) -> Option<Hover> {
    let (file, mention) = resolver.mention_at(place).filter(|(_, it)| !matches!(it.name.kind, Kind::Variable(_)))?;
    let mut parts: Vec<_> = resolver.targets(&file, &mention).iter().take(MOST_DEFINITIONS).map(describe).collect();
    parts.dedup();
    let value = Some(parts.join("\n\n---\n\n")).filter(|value| !value.is_empty())?;
    let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
    Some(Hover { contents, range: Some(file.text().range(mention.span)) })
}

fn describe(Target { file, definition }: &Target) -> String {
    let (text, outline) = (file.text(), file.outline());
    let spec = outline.spec(definition.name);
    let code = match spec {
        Some(spec) => text.get(spec),
        None if definition.name.kind == Kind::Function => {
            text.get(definition.extent).split("->").next().unwrap_or_default()
        }
        None => text.get(definition.extent),
    };
    let mut lines: Vec<_> = code.trim_end().lines().collect();
    if lines.len() > MOST_LINES_OF_CODE {
        lines.splice(MOST_LINES_OF_CODE.., ["..."]);
    }
    let wanted = if definition.name.kind == Kind::Module { "moduledoc" } else { "doc" };
    let is_own =
        |span: Span| wanted == "moduledoc" || definition.documentation.is_some_and(|all| all.touches(span.start));
    let attributes = outline.attributes.iter().filter(|&&(name, span)| name.as_str() == wanted && is_own(span));
    let mut prose: Vec<_> = attributes.filter_map(|&(_, span)| documentation(file, span)).collect();
    if prose.is_empty() {
        prose.extend(spec.into_iter().chain([definition.extent]).find_map(|form| comment_before(text, form.start)));
    }
    let fence = "`".repeat(3 + usize::from(code.contains("```")));
    prose.iter().fold(format!("{fence}erlang\n{}\n{fence}", lines.join("\n")), |all, part| all + "\n\n" + part.trim())
}

/// What a `-doc` or `-moduledoc` attribute says.
fn documentation(file: &File, attribute: Span) -> Option<String> {
    let source = file.text().get(attribute);
    let tokens = erl_scan::string(source).ok()?;
    let strings = tokens.list.iter().filter_map(|token| match token.kind {
        T::String(literal) => Some(&**tokens.literals.string(literal)),
        _ => None,
    });
    let strings: String = strings.collect();
    match tokens.list.iter().skip(2).find(|token| token.kind != T::OpenParen)?.kind {
        T::OpenBrace => {
            let path = Some(file.path.with_file_name(strings)).filter(|path| path.is_file())?;
            Some(Source::decode(&Source::read(&path).ok()?).text.into())
        }
        T::Hash => {
            let value = source.split_once("equiv")?.1.trim_start().strip_prefix("=>")?;
            let mut depth = 0;
            let ends = |character| {
                depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
                depth < 0 || depth == 0 && character == ','
            };
            Some(format!("Equivalent to `{}`.", value.split(ends).next()?.trim()))
        }
        _ => Some(strings).filter(|strings| !strings.is_empty()),
    }
}

/// The comment on the lines right above, without its `%` signs, rulers and EDoc's `@doc` and `@end`.
fn comment_before(text: &Text, offset: u32) -> Option<String> {
    let line = text.line_at(offset);
    let starts_line = text.get(Span { end: offset, ..line }).trim().is_empty();
    let above = text.get(Span { start: 0, end: line.start });
    let block = |above: &str| -> Vec<String> {
        let comments = above.lines().rev().map_while(|line| line.trim().strip_prefix('%'));
        comments
            .map(|line| line.trim_start_matches('%').replace("@doc", "").replace("@end", "").trim().into())
            .collect()
    };
    // Across an empty line, only EDoc counts.
    let is_edoc =
        above.trim_end().lines().rev().take_while(|line| line.starts_with('%')).any(|line| line.contains("@doc"));
    let mut lines = block(if is_edoc { above.trim_end() } else { above });
    lines.retain(|line| line.is_empty() || line.contains(char::is_alphanumeric));
    lines.reverse();
    Some(lines.join("\n")).filter(|comment| starts_line && !comment.trim().is_empty())
}

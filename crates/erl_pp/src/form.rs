//! Attributes, and the terms in them.

use erl_parse::ast::{Attribute, Expr, ExprKind, FieldDefinition, Form, MapOp};
use term::{Atom, Term, atom, print};

use crate::page::Page;

fn is_text(text: &str) -> bool {
    text.chars().all(|character| print::is_printable(character) || (character > 'ÿ' && character < '\u{fffe}'))
}

impl Page {
    pub(crate) fn form(&mut self, form: &Form) -> &mut Self {
        match form {
            Form::Function(function) => {
                self.function_clauses(&function.name.name.to_string(), &function.clauses).text(".")
            }
            Form::Attribute(_, attribute) => self.attribute(attribute).text("."),
            Form::Problem(problem) => {
                self.join(problem.message.lines(), Self::line, |page, line| page.text("%% ").text(line))
            }
            Form::Eof(_) => self,
        }
        .line()
    }

    fn attribute(&mut self, attribute: &Attribute) -> &mut Self {
        match attribute {
            Attribute::Module(name) => self.text(format_args!("-module({name})")),
            Attribute::Export(functions) => self.fill("-export([", functions, "])", Self::text),
            Attribute::Import(module, functions) => {
                self.text("-import(").text(module).fill(", [", functions, "])", Self::text)
            }
            Attribute::ImportRecord(module, names) => {
                self.text("-import_record(").text(module).fill(", [", names, "])", Self::text)
            }
            Attribute::File(name, line) => self.text(format_args!("-file({}, {line})", print::quoted(name, '"'))),
            Attribute::Record(record) => {
                let (lead, open, close) =
                    if record.native { ("-record #", "{", "}") } else { ("-record(", ", {", "})") };
                self.text(lead).text(record.name).text(open);
                self.group(|page| page.join(&record.fields, |page| page.text(",").soft(), Self::field)).text(close)
            }
            Attribute::Type(definition) => self.typed(
                |page| {
                    page.text(format_args!("-{} {}", definition.kind.keyword(), definition.name));
                    page.fill("(", &definition.parameters, ")", |page, parameter| page.text(parameter.atom.as_str()))
                },
                &definition.body,
            ),
            Attribute::Spec(spec) => self.text("-spec ").spec(spec),
            Attribute::Callback(spec) => self.text("-callback ").spec(spec),
            Attribute::DocText(name, text) => self.text(format_args!("-{name}({})", print::quoted(text, '"'))),
            Attribute::Other(name, value) => self.text(format_args!("-{name}(")).value(*name, value).text(")"),
        }
    }

    fn field(&mut self, field: &FieldDefinition) -> &mut Self {
        match &field.ty {
            Some(ty) => self.typed(|page| page.untyped_field(field), ty),
            None => self.untyped_field(field),
        }
    }

    fn untyped_field(&mut self, field: &FieldDefinition) -> &mut Self {
        self.text(field.name.atom);
        if let Some(default) = &field.default { self.text(" = ").expr(default) } else { self }
    }

    fn value(&mut self, attribute: Atom, value: &Term) -> &mut Self {
        match (attribute.as_str(), value) {
            ("doc", Term::Map(metadata)) => {
                self.fill("#{", metadata.iter(), "}", |page, (key, value)| match Expr::from_term(value) {
                    Ok(call @ Expr { kind: ExprKind::Call(..), .. }) if *key == atom!("equiv").into() => {
                        page.text("equiv => ").expr(&call)
                    }
                    _ => page.pair((key, value)),
                })
            }
            ("module", Term::Tuple(parts)) if let [name, parameters] = &parts[..] => {
                let names = parameters.elements().filter_map(Term::as_atom).map(Atom::as_str);
                self.text(name).fill(", [", names, "]", Self::text)
            }
            ("export_type" | "optional_callbacks" | "nifs", _) if let Some(functions) = value.to_vec() => {
                self.fill("[", functions, "]", |page, function| match function.as_tuple() {
                    Some([Term::Atom(name), Term::Integer(arity @ 0..)]) => page.text(format_args!("{name}/{arity}")),
                    _ => page.term(function),
                })
            }
            _ => self.term(value),
        }
    }

    fn pair(&mut self, (key, value): (&Term, &Term)) -> &mut Self {
        self.hang(|page| page.term(key).map_operator(MapOp::Assoc).term(value))
    }

    fn term(&mut self, term: &Term) -> &mut Self {
        match term {
            Term::Tuple(elements) => self.fill("{", elements.iter(), "}", Self::term),
            Term::Map(map) => self.fill("#{", map.iter(), "}", Self::pair),
            Term::Cons(_) if let Some(text) = term.to_text().filter(|text| text.chars().all(print::is_printable)) => {
                self.text(print::quoted(&text, '"'))
            }
            Term::Cons(_) => {
                let mut elements = term.elements();
                let heads: Vec<_> = elements.by_ref().collect();
                self.list(heads, Some(elements.rest()).filter(|tail| !matches!(tail, Term::Nil)), Self::term)
            }
            _ => match term.as_binary().and_then(|bytes| str::from_utf8(bytes).ok()) {
                Some(text) if !text.is_ascii() && is_text(text) => {
                    self.text(format_args!("<<{}/utf8>>", print::quoted(text, '"')))
                }
                _ => self.text(term),
            },
        }
    }
}

//! Records in code: building, updating, matching and reading them, and their default values.

use diagnostic::Location;
use erl_parse::ast::{
    Expr, ExprKind, FieldDefinition, Name, Record, RecordDefinition, RecordField, RecordName, Template,
};
use term::{Atom, Release, Term, recurse};

use super::syntax::check_literal_update;
use super::walk::Code;
use crate::functions::Use;
use crate::options::Warn;
use crate::records::{
    Known, MAX_COPIED_DEFAULTS, NotableDefault, RecordProblem, check_field, local_name, repeated_field, shown,
};
use crate::report::Place;
use crate::support::{Names, constant, is_atomic};
use crate::variables::Twins;

fn wildcard(fields: &[RecordField]) -> Option<Location> {
    fields.iter().find(|field| matches!(field.name.kind, ExprKind::Var(Atom::UNDERSCORE))).map(|field| field.name.at)
}

pub(crate) fn is_never_record(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Comprehension(comprehension) => matches!(comprehension.template, Template::List(_)),
        ExprKind::Cons(..)
        | ExprKind::RecordIndex(..)
        | ExprKind::Fun(..)
        | ExprKind::LocalFun(_)
        | ExprKind::ExternalFun(_) => true,
        _ => is_atomic(expr),
    }
}

fn is_native_default(expr: &Expr) -> bool {
    recurse(|| match &expr.kind {
        ExprKind::Cons(..) => expr.heads_and_tail().all(is_native_default),
        ExprKind::Tuple(elements) => elements.iter().all(is_native_default),
        ExprKind::Map(None, fields) => fields.iter().all(|f| is_native_default(&f.key) && is_native_default(&f.value)),
        ExprKind::Binary(segments) => segments.iter().all(|segment| matches!(segment.value.kind, ExprKind::String(_))),
        _ => is_atomic(expr) || constant(expr).is_some_and(|value| !matches!(value, Term::Cons(_) | Term::Nil)),
    })
}

/// What is done with the fields that an expression lists.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Build,
    Update,
    Match,
}

impl<'a> Code<'_, 'a> {
    /// Checks the default values and adds the record, unless its name is taken.
    pub fn define_record(&mut self, record: &'a RecordDefinition, place: Place<'a>) -> bool {
        let name = record.name;
        if !self.records.is_new(self.cx, name, place) {
            return false;
        }
        let (mut fields, mut defaults) = (Names::default(), Vec::new());
        for field in &record.fields {
            if fields.insert(field.name.atom) {
                defaults.extend(self.default_value(record, field));
            } else {
                repeated_field(self.cx, RecordName::Local(name), field.name.atom, field.at);
            }
        }
        self.records.define(record, place, fields, defaults);
        true
    }

    fn default_value(&mut self, record: &RecordDefinition, field: &'a FieldDefinition) -> Option<NotableDefault<'a>> {
        let default = |value, node| NotableDefault { field: field.name.atom, value, node, copies: 0 };
        let Some(value) = &field.default else { return record.native.then(|| default(None, None)) };
        if is_atomic(value) {
            self.leaf(value);
            return None;
        }
        if record.native {
            if !is_native_default(value) {
                self.cx.error(field.at, RecordProblem::IllegalDefault(record.name, field.name.atom));
            }
            return Some(default(Some(value), None));
        }
        let (node, reported, mark) =
            (self.functions.add_node(), self.cx.report.entries.len(), self.variables.scope.mark());
        let outer = (std::mem::replace(&mut self.functions.current, node), self.functions.loads_nifs);
        (self.at_top_of_default, self.copied) = (true, 0);
        self.expr(value);
        self.at_top_of_default = false;
        self.variables.scope.unbind(mark, drop);
        (self.functions.current, self.functions.loads_nifs) = outer;
        let copies = self.copied;
        if copies > MAX_COPIED_DEFAULTS {
            self.cx.error(field.at, RecordProblem::HugeDefault(record.name, field.name.atom));
        }
        (!self.cx.report.has_errors_since(reported))
            .then(|| NotableDefault { copies, ..default(Some(value), Some(node)) })
    }

    pub fn require_record(&mut self, name: Atom, at: Location) {
        self.find_record(RecordName::Local(name), at);
    }

    /// Looks a record up and notes its use, or reports that there is none.
    fn find_record(&mut self, record: RecordName, at: Location) -> Option<Known<'a>> {
        let is_deferred = match record {
            RecordName::Local(name) | RecordName::Remote(_, name) => {
                self.records.get(name).is_some() && self.functions.defer(Use::Record(name))
            }
            RecordName::Anonymous => false,
        };
        self.records.find_record_at(self.cx, record, self.cx.place(at), !is_deferred)
    }

    /// Looks up the record of an expression, in which only a native record can have a module name.
    fn find_for_expression(&mut self, name: RecordName, at: Location) -> Option<Known<'a>> {
        let known = self.find_record(name, at)?;
        if let RecordName::Remote(_, name) = name
            && !known.is_native()
        {
            self.cx.error(at, RecordProblem::UndefinedNative(name));
            return None;
        }
        Some(known)
    }

    /// Checks the name of one listed field, and tells whether its value is to be checked.
    fn listed_field(
        &mut self,
        record: RecordName,
        known: &Known<'a>,
        field: &RecordField,
        seen: &mut Names,
        purpose: Purpose,
    ) -> bool {
        let at = field.name.at;
        match field.name.kind {
            ExprKind::Atom(atom) => {
                let unchecked = purpose == Purpose::Update && matches!(known, Known::Elsewhere);
                if !seen.insert(atom) && !unchecked {
                    repeated_field(self.cx, record, atom, field.at);
                    return false;
                }
                let Known::Here(definition) = known else { return true };
                let lenient = purpose != Purpose::Build || matches!(record, RecordName::Remote(..));
                // The value of a field that only draws a warning is still compiled.
                check_field(self.cx, record, definition, Name { at, atom }, lenient) || definition.native && lenient
            }
            ExprKind::Var(Atom::UNDERSCORE) if known.is_native() => {
                self.cx.error(at, RecordProblem::NativeWildcard);
                false
            }
            ExprKind::Var(Atom::UNDERSCORE) => {
                let first = seen.insert(Atom::UNDERSCORE);
                if !first {
                    self.cx.error(at, RecordProblem::IdleWildcard);
                }
                first
            }
            ref other => {
                let variable = if let ExprKind::Var(name) = other { *name } else { Atom::UNDEFINED };
                let mut shown = shown(self.cx, record);
                if let RecordName::Local(name) = record {
                    shown.text = name.to_string();
                }
                self.cx.error(at, RecordProblem::VariableField(shown, variable));
                self.sweeps += 1;
                false
            }
        }
    }

    /// Checks the fields of an expression with `check`, and gives their names.
    fn field_values(
        &mut self,
        record: &'a Record,
        known: &Known<'a>,
        purpose: Purpose,
        check: fn(&mut Self, &'a Expr),
    ) -> Names {
        let mut seen = Names::default();
        self.parts(&record.fields, Twins::Matched, |this, field| {
            if this.listed_field(record.name, known, field, &mut seen, purpose) {
                check(this, &field.value);
            }
        });
        seen
    }

    pub fn record(&mut self, record: &'a Record, at: Location) {
        match (&record.base, record.name) {
            (Some(base), _) => self.update_record(record, base, at),
            (None, RecordName::Anonymous) => _ = self.cx.error(at, RecordProblem::UndefinedNative(Atom::UNDERSCORE)),
            (None, _) => self.build_record(record, at),
        }
    }

    fn build_record(&mut self, record: &'a Record, at: Location) {
        let Some(known) = self.find_for_expression(record.name, at) else { return };
        let reported = self.cx.report.entries.len();
        let given = self.field_values(record, &known, Purpose::Build, Self::expr);
        let Known::Here(definition) = known else { return };
        if definition.native && self.cx.report.has_errors_since(reported) {
            return;
        }
        for default in definition.omitted(&given) {
            self.copied += 1 + default.copies;
            match (default.node, default.value) {
                (Some(node), _) => self.functions.use_node(node),
                (None, Some(value)) => self.copy_default(value, at, Self::expr),
                (None, None) => {
                    let problem = RecordProblem::NoValue(shown(self.cx, record.name), default.field);
                    match record.name {
                        RecordName::Remote(..) => _ = self.cx.warn_if(Warn::NoValue, at, problem),
                        _ => _ = self.cx.error(at, problem),
                    }
                }
            }
        }
    }

    /// Checks a default value as if it were written where the record is built.
    fn copy_default(&mut self, value: &'a Expr, at: Location, check: fn(&mut Self, &'a Expr)) {
        let (outer, mark) = (self.cx.copied_to, self.variables.scope.mark());
        self.cx.copied_to.get_or_insert(at);
        check(self, value);
        self.variables.scope.unbind(mark, drop);
        self.cx.copied_to = outer;
    }

    pub fn record_in_guard(&mut self, record: &'a Record, at: Location) {
        match self.find_for_expression(record.name, at) {
            Some(ref known @ Known::Here(ref definition)) if !definition.native => {
                let given = self.field_values(record, known, Purpose::Build, Self::guard_expr);
                let reported = self.cx.report.entries.len();
                for value in definition.omitted(&given).filter_map(|default| default.value) {
                    self.copy_default(value, at, Self::guard_expr);
                }
                self.cx.report.drop_warnings_since(reported);
            }
            Some(_) => _ = self.cx.error(at, RecordProblem::NativeInGuard),
            None => {}
        }
    }

    fn update_record(&mut self, record: &'a Record, base: &'a Expr, at: Location) {
        let group = self.variables.scope.group();
        self.record_base(base, at);
        self.variables.scope.set_aside(group.start);
        let known = self.find_for_expression(record.name, at);
        if let Some(known) = &known {
            self.field_values(record, known, Purpose::Update, Self::expr);
            self.variables.scope.set_aside(group.start);
        }
        self.variables.join(self.cx, group, Twins::Unrelated);
        match (record.name, wildcard(&record.fields)) {
            (RecordName::Local(name), Some(at))
                if known.map_or(self.cx.settings.release < Release::Otp29, |known| !known.is_native()) =>
            {
                self.cx.error(at, RecordProblem::WildcardInUpdate(name));
                self.variables.scope.unbind(group.start, drop);
            }
            _ => check_literal_update(self.cx, base, at),
        }
    }

    pub fn record_base(&mut self, base: &'a Expr, at: Location) {
        if is_never_record(base) {
            self.cx.warning(at, RecordProblem::Invalid);
        }
        self.expr(base);
    }

    pub fn record_access(&mut self, record: RecordName, field: Name, at: Location) {
        if let Some(Known::Here(definition)) = self.find_for_expression(record, at) {
            check_field(self.cx, record, &definition, field, true);
        }
    }

    pub fn record_index(&mut self, name: Atom, field: Name, at: Location) {
        let record = RecordName::Local(name);
        match self.find_record(record, at) {
            Some(Known::Here(definition)) if !definition.native => {
                _ = check_field(self.cx, record, &definition, field, false)
            }
            Some(_) => _ = self.cx.error(at, RecordProblem::NativeIndex(name, field.atom)),
            None => {}
        }
    }

    pub fn record_pattern(&mut self, record: &'a Record, at: Location) {
        let name = local_name(self.cx, record.name);
        let Some(known) = self.find_record(name, at) else { return };
        let (mark, mut seen) = (self.variables.scope.mark(), Names::default());
        for field in &record.fields {
            if self.listed_field(name, &known, field, &mut seen, Purpose::Match) {
                self.subpattern(&field.value);
            } else {
                // After a bad field, erlc forgets what the fields before it bind.
                self.variables.scope.unbind(mark, drop);
            }
        }
        if let (Known::Here(definition), Some(at)) = (&known, wildcard(&record.fields))
            && !definition.native
            && definition.fields.as_slice().iter().all(|&field| seen.contains(field))
        {
            self.cx.error(at, RecordProblem::IdleWildcard);
        }
    }

    pub fn record_info(&mut self, arguments: &[Expr], name_at: Location, at: Location) {
        let Some((question, name)) = arguments[0].as_atom().zip(arguments[1].as_atom()) else {
            self.cx.error(at, RecordProblem::IllegalInfo);
            return;
        };
        if !matches!(question.as_str(), "fields" | "size") {
            self.cx.error(arguments[0].at, RecordProblem::IllegalInfo);
        } else if self.cx.settings.release < Release::Otp29 {
            self.require_record(name, name_at);
        } else if self.records.get(name).is_none_or(|definition| definition.native) {
            self.cx.error(arguments[0].at, RecordProblem::NativeInfo);
        }
    }
}

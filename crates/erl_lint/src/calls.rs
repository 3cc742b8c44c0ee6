//! Calls and references to functions: what they mean, and whether OTP advises against them.

use diagnostic::Location;
use erl_parse::ast::{Expr, ExprKind, Template};
use term::{Atom, FunctionName, Mfa, Release, Term, atom};

use crate::facts::{Notice, Retired, Status};
use crate::functions::FunctionProblem;
use crate::linter::Linter;
use crate::options::Warn;
use crate::records::{RecordProblem, is_never_record};
use crate::report::Place;
use crate::support::{as_remote, bare, called, parameters, qualified};
use crate::variables::Twins;

problems! {
    /// A mistake in a call.
    enum CallProblem {
        Invalid = "invalid_call", "invalid function call" => "this is never a function; a comma may be missing";
        AmbiguousBif(function: FunctionName) = "call_to_redefined_bif",
            "ambiguous call of overridden auto-imported BIF {function} --\n\
             use erlang:{function} or \"-compile({{no_auto_import,[{function}]}}).\" to resolve name clash";
        AmbiguousOldBif(function: FunctionName) = "call_to_redefined_old_bif",
            "ambiguous call of overridden pre Erlang/OTP R14 auto-imported BIF {function} --\n\
             use erlang:{function} or \\\"-compile({{no_auto_import,[{function}]}}).\\\" to resolve name clash";
        MissingQlcHeader(arity: u32) = "missing_qlc_hrl", "qlc:q/{arity} called, but \"qlc.hrl\" not included"
            => "add `-include_lib(\"stdlib/include/qlc.hrl\").`";
        InlinedNifs = "nif_inline",
            "inlining is enabled - local calls to NIFs may call their Erlang implementation instead";
        Deprecated(function: Mfa, notice: Notice) = "deprecated", "{} {notice}", bare(function);
        Removed(function: Mfa, notice: Notice) = "removed", "{} {notice}", bare(function);
        Unsafe(function: Mfa, notice: Notice) = "unsafe", "{} {notice}", bare(function);
        DeprecatedType(name: Mfa, notice: Notice) = "deprecated_type", "the type {} {notice}", signature(name);
        RemovedType(name: Mfa, notice: Notice) = "removed_type", "the type {} {notice}", signature(name);
        DeprecatedCallback(name: Mfa, notice: Notice) = "deprecated_callback",
            "the callback {} {notice}", signature(name);
        RemovedCallback(name: Mfa, notice: Notice) = "removed_callback", "the callback {} {notice}", signature(name);
    }
}

fn signature(name: Mfa) -> String {
    format!("{}:{}{}", name.module, name.function, parameters(name.arity))
}

impl std::fmt::Display for Notice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self.status {
            Status::Deprecated => "is deprecated",
            Status::Removed => "is removed",
            Status::Unsafe | Status::PossiblyUnsafe => "is unsafe",
        })?;
        if let Some(release) = self.until {
            write!(f, " and will be removed in {release}")?;
        }
        write!(f, "; {}", self.advice)
    }
}

/// `{erlang, is_record}`, the one tuple that erlc still reads as the name of a function.
fn as_tuple_test(callee: &Expr) -> Option<(Atom, Atom)> {
    let ExprKind::Tuple(parts) = &callee.kind else { return None };
    let name = (Atom::ERLANG, atom!("is_record"));
    parts.iter().map(Expr::as_atom).eq([Some(name.0), Some(name.1)]).then_some(name)
}

fn is_never_function(callee: &Expr) -> bool {
    match &callee.kind {
        ExprKind::Tuple(elements) => elements.len() != 2,
        ExprKind::Atom(_) | ExprKind::Fun(..) | ExprKind::LocalFun(_) | ExprKind::ExternalFun(_) => false,
        _ => is_never_record(callee),
    }
}

impl<'a> Linter<'a> {
    pub fn call(&mut self, callee: &'a Expr, arguments: &'a [Expr], at: Location) {
        let (local, remote) = match as_remote(callee).or_else(|| as_tuple_test(callee)) {
            Some((Atom::ERLANG, name)) if name == atom!("is_record") && arguments.len() == 2 => (Some(name), None),
            remote => (callee.as_atom(), remote),
        };
        if let Some(name) = local {
            if let [value, record] = arguments
                && name == atom!("is_record")
                && let Some(record_name) = record.as_atom()
            {
                self.expr(value);
                return self.require_record(record_name, self.place(record.at));
            }
            self.check_keyword(name, callee.at);
            self.operands(arguments, "call", at);
            if name == atom!("record_info") && arguments.len() == 2 {
                return self.record_info(arguments, callee.at, at);
            }
            self.unqualified_call(called(name, arguments), arguments, at);
        } else if let ExprKind::Remote(module, function) = &callee.kind {
            if let Some((module, name)) = remote {
                self.check_keyword(name, function.at);
                self.check_module_name(module, self.place(at));
                self.remote_call(module, called(name, arguments), arguments, at);
                self.note_remote_reference(module, called(name, arguments), at);
                return self.operands(arguments, "call", at);
            }
            if let Some(name) = module.as_atom() {
                self.check_module_name(name, self.place(module.at));
            }
            self.operands([&**module, function].into_iter().chain(arguments), "call", at);
        } else {
            if is_never_function(callee) {
                self.warning(at, CallProblem::Invalid);
            }
            self.operands([callee].into_iter().chain(arguments), "call", at);
        }
    }

    fn unqualified_call(&mut self, function: FunctionName, arguments: &[Expr], at: Location) {
        if let Some(module) = self.use_import(function) {
            return self.remote_call(module, function, arguments, at);
        }
        if self.is_auto_imported(function) {
            if !self.is_local(function) {
                return self.check_notice(Atom::ERLANG, function, at);
            }
            if self.warns_of_clash(function) {
                if self.facts.bif(function).old && self.settings.release == Release::Otp27 {
                    self.error(at, CallProblem::AmbiguousOldBif(function));
                } else {
                    self.warning(at, CallProblem::AmbiguousBif(function));
                }
            }
        }
        self.use_function(function, at);
    }

    pub fn local_fun(&mut self, function: FunctionName, at: Location) {
        if function == FunctionName::new(atom!("record_info"), 2) {
            self.error(at, RecordProblem::IllegalInfo);
        } else if self.settings.release == Release::Otp27 {
            if self.is_local(function) || !self.is_auto_imported(function) {
                self.use_function(function, at);
            }
        } else if self.functions.imported_from(function).is_some() {
            self.error(at, FunctionProblem::FunOfImport(function));
            if self.is_local(function) {
                self.use_function(function, at);
            }
        } else {
            self.unqualified_call(function, &[], at);
        }
    }

    pub fn external_fun(&mut self, parts: &'a [Expr; 3], at: Location) {
        match parts.each_ref().map(|part| &part.kind) {
            [ExprKind::Atom(module), ExprKind::Atom(name), ExprKind::Integer(arity)] => {
                self.note_remote_reference(*module, FunctionName::new(*name, *arity as u32), at);
            }
            _ => self.parts(parts, Twins::Matched, Self::expr),
        }
    }

    fn remote_call(&mut self, module: Atom, function: FunctionName, arguments: &[Expr], at: Location) {
        self.check_notice(module, function, at);
        match module.as_str() {
            "io" | "io_lib" if matches!(function.name.as_str(), "format" | "fwrite") => {
                self.check_format(arguments, at)
            }
            "erlang" if function == FunctionName::new(atom!("load_nif"), 2) => {
                self.functions.loads_nifs = true;
                if self.settings.inlines {
                    self.warn_if(Warn::NifInline, at, CallProblem::InlinedNifs);
                }
            }
            "qlc" if function.name == atom!("q") && function.arity < 3 && !self.includes_qlc => {
                if let Some(Expr { kind: ExprKind::Comprehension(query), .. }) = arguments.first()
                    && matches!(query.template, Template::List(_))
                {
                    self.warning(at, CallProblem::MissingQlcHeader(function.arity));
                }
            }
            _ => {}
        }
    }

    /// Warns of a function that is deprecated, removed or unsafe.
    pub fn check_notice(&mut self, module: Atom, function: FunctionName, at: Location) {
        let function = qualified(module, function);
        let Some(notice) = self.facts.notice(Retired::Function, function) else { return };
        let (switch, exceptions, problem): (_, _, fn(_, _) -> _) = match notice.status {
            Status::Deprecated => (Warn::DeprecatedFunction, "nowarn_deprecated_function", CallProblem::Deprecated),
            Status::Removed => (Warn::Removed, "nowarn_removed", CallProblem::Removed),
            Status::Unsafe => (Warn::UnsafeFunction, "nowarn_unsafe_function", CallProblem::Unsafe),
            Status::PossiblyUnsafe => (Warn::PossiblyUnsafeFunction, "nowarn_unsafe_function", CallProblem::Unsafe),
        };
        let excepted = |item: Term| self.settings.lists(Atom::new(exceptions), &item);
        let takes_modules = notice.status == Status::Removed || self.settings.release >= Release::Otp29;
        if !(takes_modules && excepted(module.into())
            || excepted(Term::tuple([module.into(), function.function.into(), function.arity.into()])))
        {
            self.warn_if(switch, at, problem(function, notice));
        }
    }

    /// Warns of a type or callback that is deprecated or removed.
    pub fn check_retired(&mut self, kind: Retired, name: Mfa, place: Place<'_>) {
        let Some(notice) = self.facts.notice(kind, name) else { return };
        let problem = match (kind, notice.status) {
            (Retired::Type, Status::Removed) => CallProblem::RemovedType,
            (Retired::Type, _) if self.warns(Warn::DeprecatedType) => CallProblem::DeprecatedType,
            (Retired::Callback, Status::Removed) => CallProblem::RemovedCallback,
            (Retired::Callback, _) if self.warns(Warn::DeprecatedCallback) => CallProblem::DeprecatedCallback,
            _ => return,
        };
        self.report.warning(place, problem(name, notice));
    }
}

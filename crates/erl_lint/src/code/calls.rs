//! Calls and references to functions, and what they mean.

use diagnostic::Location;
use erl_parse::ast::{Expr, ExprKind, Template};
use term::{Atom, FunctionName, Release, atom};

use super::records::is_never_record;
use super::syntax::check_keyword;
use super::walk::Code;
use crate::format::check_format;
use crate::functions::FunctionProblem;
use crate::notices::check_notice;
use crate::options::Warn;
use crate::records::RecordProblem;
use crate::support::{as_remote, called};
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

impl<'a> Code<'_, 'a> {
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
                return self.require_record(record_name, record.at);
            }
            check_keyword(self.cx, name, callee.at);
            self.operands(arguments, "call", at);
            if name == atom!("record_info") && arguments.len() == 2 {
                return self.record_info(arguments, callee.at, at);
            }
            self.unqualified_call(called(name, arguments), arguments, at);
        } else if let ExprKind::Remote(module, function) = &callee.kind {
            if let Some((module, name)) = remote {
                check_keyword(self.cx, name, function.at);
                self.cx.check_module_name(module, self.cx.place(at));
                self.remote_call(module, called(name, arguments), arguments, at);
                self.functions.note_remote_reference(self.cx, module, called(name, arguments), at);
                return self.operands(arguments, "call", at);
            }
            if let Some(name) = module.as_atom() {
                self.cx.check_module_name(name, self.cx.place(module.at));
            }
            self.operands([&**module, function].into_iter().chain(arguments), "call", at);
        } else if erl_parse::counter::index(callee, arguments).is_none() {
            if is_never_function(callee) {
                self.cx.warning(at, CallProblem::Invalid);
            }
            self.operands([callee].into_iter().chain(arguments), "call", at);
        }
    }

    fn unqualified_call(&mut self, function: FunctionName, arguments: &[Expr], at: Location) {
        if let Some(module) = self.functions.use_import(function) {
            return self.remote_call(module, function, arguments, at);
        }
        if self.functions.is_auto_imported(self.cx, function) {
            if !self.functions.is_written(function) {
                return check_notice(self.cx, Atom::ERLANG, function, at);
            }
            if self.functions.warns_of_clash(self.cx, function) {
                if self.cx.facts.bif(function).old && self.cx.settings.release == Release::Otp27 {
                    self.cx.error(at, CallProblem::AmbiguousOldBif(function));
                } else {
                    self.cx.warning(at, CallProblem::AmbiguousBif(function));
                }
            }
        }
        self.functions.use_function(self.cx, function, at);
    }

    pub fn local_fun(&mut self, function: FunctionName, at: Location) {
        if function == FunctionName::new(atom!("record_info"), 2) {
            self.cx.error(at, RecordProblem::IllegalInfo);
        } else if self.cx.settings.release == Release::Otp27 {
            if self.functions.is_written(function) || !self.functions.is_auto_imported(self.cx, function) {
                self.functions.use_function(self.cx, function, at);
            }
        } else if self.functions.imported_from(function).is_some() {
            self.cx.error(at, FunctionProblem::FunOfImport(function));
            if self.functions.is_written(function) {
                self.functions.use_function(self.cx, function, at);
            }
        } else {
            self.unqualified_call(function, &[], at);
        }
    }

    pub fn external_fun(&mut self, parts: &'a [Expr; 3], at: Location) {
        match parts.each_ref().map(|part| &part.kind) {
            [ExprKind::Atom(module), ExprKind::Atom(name), ExprKind::Integer(arity)] => {
                self.functions.note_remote_reference(self.cx, *module, FunctionName::new(*name, *arity as u32), at);
            }
            _ => self.parts(parts, Twins::Matched, Self::expr),
        }
    }

    fn remote_call(&mut self, module: Atom, function: FunctionName, arguments: &[Expr], at: Location) {
        check_notice(self.cx, module, function, at);
        match module.as_str() {
            "io" | "io_lib" if matches!(function.name.as_str(), "format" | "fwrite") => {
                check_format(self.cx, arguments, at)
            }
            "erlang" if function == FunctionName::new(atom!("load_nif"), 2) => {
                self.functions.loads_nifs = true;
                if self.cx.settings.inlines {
                    self.cx.warn_if(Warn::NifInline, at, CallProblem::InlinedNifs);
                }
            }
            "qlc" if function.name == atom!("q") && function.arity < 3 && !self.cx.includes_qlc => {
                if let Some(Expr { kind: ExprKind::Comprehension(query), .. }) = arguments.first()
                    && matches!(query.template, Template::List(_))
                {
                    self.cx.warning(at, CallProblem::MissingQlcHeader(function.arity));
                }
            }
            _ => {}
        }
    }
}

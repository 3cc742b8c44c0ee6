//! The two visitors of the syntax tree, which are one text.

/// Defines a visitor and its walks, for references that are shared or, with `mut`, unique.
macro_rules! visitor {
    ($(#[$doc:meta])* $visitor:ident $(<$a:lifetime>)? $(, $mutable:tt)?) => {
        use diagnostic::Location;
        use term::recurse;

        use crate::ast::*;

        $(#[$doc])*
        ///
        /// By default each method goes on to the node's parts, in the order of the source, and grows the stack as
        /// deep nesting needs. One that is overridden does so by calling the `walk_` function of its name, or
        /// for a list, the method for each item.
        pub trait $visitor$(<$a>)? {
            /// A form.
            fn form(&mut self, form: &$($a)? $($mutable)? Form) {
                walk_form(self, form);
            }

            /// Clauses that are alternatives to each other. Those that a `try` leaves out are an empty list.
            fn clauses(&mut self, clauses: &$($a)? $($mutable)? [Clause]) {
                each(self, clauses, Self::clause);
            }

            /// Expressions that are evaluated one after the other, or none for an `after` that a `try` leaves out.
            #[allow(clippy::ptr_arg, reason = "a rewrite may add steps")]
            fn body(&mut self, body: &$($a)? $($mutable)? Vec<Expr>) {
                each(self, body, Self::expr);
            }

            /// A clause of any kind.
            fn clause(&mut self, clause: &$($a)? $($mutable)? Clause) {
                walk_clause(self, clause);
            }

            /// A whole pattern, which by default goes on to [`expr`](Self::expr), as its parts do.
            fn pattern(&mut self, pattern: &$($a)? $($mutable)? Expr) {
                self.expr(pattern);
            }

            /// A whole test of a guard, which by default goes on to [`expr`](Self::expr), as its parts do.
            fn guard_test(&mut self, test: &$($a)? $($mutable)? Expr) {
                self.expr(test);
            }

            /// An expression. The name of a record's field does not count as one.
            fn expr(&mut self, expr: &$($a)? $($mutable)? Expr) {
                walk_expr(self, expr);
            }

            /// A generator or a filter.
            fn qualifier(&mut self, qualifier: &$($a)? $($mutable)? Qualifier) {
                walk_qualifier(self, qualifier);
            }

            /// A type.
            fn ty(&mut self, ty: &$($a)? $($mutable)? Type) {
                walk_ty(self, ty);
            }

            /// The location of a node of any kind, before those of its parts.
            fn location(&mut self, _at: &$($a)? $($mutable)? Location) {}
        }

        /// Visits the parts of a form.
        pub fn walk_form<$($a,)? V: $visitor$(<$a>)? + ?Sized>(visitor: &mut V, form: &$($a)? $($mutable)? Form) {
            match form {
                Form::Attribute(at, attribute) => {
                    visitor.location(at);
                    walk_attribute(visitor, attribute);
                }
                Form::Function(Function { at, clauses, .. }) => {
                    visitor.location(at);
                    visitor.clauses(clauses);
                }
                Form::Problem(problem) => each(visitor, &$($mutable)? problem.location, V::location),
                Form::Eof(at) => visitor.location(at),
            }
        }

        fn walk_attribute<$($a,)? V: $visitor$(<$a>)? + ?Sized>(
            visitor: &mut V,
            attribute: &$($a)? $($mutable)? Attribute,
        ) {
            match attribute {
                Attribute::Record(RecordDefinition { fields, .. }) => {
                    for FieldDefinition { at, name: Name { at: name_at, .. }, default, ty } in fields {
                        each(visitor, [at, name_at], V::location);
                        each(visitor, default, V::expr);
                        each(visitor, ty, V::ty);
                    }
                }
                Attribute::Type(definition) => {
                    let TypeDefinition { parameters, body, .. } = &$($mutable)? **definition;
                    each(visitor, parameters, |visitor, Name { at, .. }| visitor.location(at));
                    visitor.ty(body);
                }
                Attribute::Spec(spec) | Attribute::Callback(spec) => each(visitor, &$($mutable)? spec.signatures, V::ty),
                Attribute::Module(_) | Attribute::Export(_) | Attribute::Import(..) | Attribute::ImportRecord(..) => {}
                Attribute::File(..) | Attribute::DocText(..) | Attribute::Other(..) => {}
            }
        }

        /// Visits the parts of a clause.
        pub fn walk_clause<$($a,)? V: $visitor$(<$a>)? + ?Sized>(visitor: &mut V, clause: &$($a)? $($mutable)? Clause) {
            let Clause { at, patterns, guards, body } = clause;
            visitor.location(at);
            each(visitor, patterns, V::pattern);
            each(visitor, guards, |visitor, tests| each(visitor, tests, V::guard_test));
            visitor.body(body);
        }

        /// Visits the parts of an expression.
        pub fn walk_expr<$($a,)? V: $visitor$(<$a>)? + ?Sized>(visitor: &mut V, expr: &$($a)? $($mutable)? Expr) {
            use ExprKind as E;
            let Expr { at, kind } = expr;
            visitor.location(at);
            recurse(move || match kind {
                E::Var(_) | E::Atom(_) | E::Integer(_) | E::BigInteger(_) | E::Char(_) | E::Float(_) => {}
                E::String(_) | E::Nil | E::LocalFun(_) => {}
                E::UnaryOp(_, only) | E::Catch(only) => visitor.expr(only),
                E::Cons(first, second) | E::BinaryOp(_, first, second) | E::Remote(first, second) => {
                    visitor.expr(first);
                    visitor.expr(second);
                }
                E::Match(pattern, value) | E::MaybeMatch(pattern, value) => {
                    visitor.pattern(pattern);
                    visitor.expr(value);
                }
                E::Tuple(elements) => each(visitor, elements, V::expr),
                E::Block(body) => visitor.body(body),
                E::ExternalFun(parts) => each(visitor, &$($mutable)? **parts, V::expr),
                E::Call(callee, arguments) => {
                    visitor.expr(callee);
                    each(visitor, arguments, V::expr);
                }
                E::Binary(segments) => {
                    for Segment { at, value, size, .. } in segments {
                        visitor.location(at);
                        visitor.expr(value);
                        each(visitor, size, |visitor, size| visitor.expr(size));
                    }
                }
                E::Map(base, fields) => {
                    each(visitor, base, |visitor, base| visitor.expr(base));
                    each(visitor, fields, |visitor, field| walk_map_field(visitor, field, V::expr));
                }
                E::Record(record) => {
                    let Record { base, fields, .. } = &$($mutable)? **record;
                    each(visitor, base, V::expr);
                    for RecordField { at, name: Expr { at: name_at, .. }, value } in fields {
                        each(visitor, [at, name_at], V::location);
                        visitor.expr(value);
                    }
                }
                E::RecordField(base, _, Name { at, .. }) => {
                    visitor.expr(base);
                    visitor.location(at);
                }
                E::RecordIndex(_, Name { at, .. }) => visitor.location(at),
                E::If(clauses) | E::Fun(_, clauses) => visitor.clauses(clauses),
                E::Case(subject, clauses) => {
                    visitor.expr(subject);
                    visitor.clauses(clauses);
                }
                E::Receive(clauses, timeout) => {
                    visitor.clauses(clauses);
                    if let Some(timeout) = timeout {
                        let Timeout { time, body } = &$($mutable)? **timeout;
                        visitor.expr(time);
                        visitor.body(body);
                    }
                }
                E::Try(parts) => {
                    let Try { body, clauses, handlers, after } = &$($mutable)? **parts;
                    visitor.body(body);
                    visitor.clauses(clauses);
                    visitor.clauses(handlers);
                    visitor.body(after);
                }
                E::Maybe(body, otherwise) => {
                    visitor.body(body);
                    if let Some(otherwise) = otherwise {
                        let Else { at, clauses } = &$($mutable)? **otherwise;
                        visitor.location(at);
                        visitor.clauses(clauses);
                    }
                }
                E::Comprehension(comprehension) => {
                    let Comprehension { template, qualifiers } = &$($mutable)? **comprehension;
                    match template {
                        Template::List(elements) => each(visitor, elements, V::expr),
                        Template::Binary(bits) => visitor.expr(bits),
                        Template::Map(fields) => {
                            each(visitor, fields, |visitor, field| walk_map_field(visitor, field, V::expr));
                        }
                    }
                    each(visitor, qualifiers, V::qualifier);
                }
            });
        }

        fn walk_map_field<$($a,)? V: $visitor$(<$a>)? + ?Sized>(
            visitor: &mut V,
            MapField { at, key, value, .. }: &$($a)? $($mutable)? MapField,
            visit: impl Fn(&mut V, &$($a)? $($mutable)? Expr),
        ) {
            visitor.location(at);
            each(visitor, [key, value], visit);
        }

        /// Visits the parts of a qualifier.
        pub fn walk_qualifier<$($a,)? V: $visitor$(<$a>)? + ?Sized>(
            visitor: &mut V,
            qualifier: &$($a)? $($mutable)? Qualifier,
        ) {
            match qualifier {
                Qualifier::Filter(filter) => visitor.expr(filter),
                Qualifier::Zip(at, zipped) => {
                    visitor.location(at);
                    recurse(move || each(visitor, zipped, V::qualifier));
                }
                Qualifier::Generator(Generator { at, pattern, source, .. }) => {
                    visitor.location(at);
                    match pattern {
                        GeneratorPattern::List(pattern) | GeneratorPattern::Binary(pattern) => visitor.pattern(pattern),
                        GeneratorPattern::Map(field) => walk_map_field(visitor, field, V::pattern),
                    }
                    visitor.expr(source);
                }
            }
        }

        /// Visits the parts of a type.
        pub fn walk_ty<$($a,)? V: $visitor$(<$a>)? + ?Sized>(visitor: &mut V, ty: &$($a)? $($mutable)? Type) {
            use TypeKind as T;
            let Type { at, kind } = ty;
            visitor.location(at);
            recurse(move || match kind {
                T::Var(_) | T::Atom(_) | T::Integer(_) | T::BigInteger(_) | T::Char(_) | T::AnyTuple | T::AnyMap => {}
                T::UnaryOp(_, only) => visitor.ty(only),
                T::BinaryOp(_, first, second) | T::Range(first, second) | T::Binary(first, second) => {
                    visitor.ty(first);
                    visitor.ty(second);
                }
                T::Annotated(Name { at, .. }, ty) => {
                    visitor.location(at);
                    visitor.ty(ty);
                }
                T::Union(types) | T::Tuple(types) | T::Builtin(_, types) | T::User(_, types) => each(visitor, types, V::ty),
                T::Map(fields) => {
                    for MapFieldType { at, key, value, .. } in fields {
                        visitor.location(at);
                        each(visitor, [key, value], V::ty);
                    }
                }
                T::Record(record) => {
                    let RecordType { module, name: Name { at, .. }, fields } = &$($mutable)? **record;
                    each(visitor, module, |visitor, Name { at, .. }| visitor.location(at));
                    visitor.location(at);
                    for FieldType { at, name: Name { at: name_at, .. }, ty } in fields {
                        each(visitor, [at, name_at], V::location);
                        visitor.ty(ty);
                    }
                }
                T::Fun(fun) => {
                    let FunType { parameters_at, parameters, result } = &$($mutable)? **fun;
                    visitor.location(parameters_at);
                    each(visitor, parameters, |visitor, parameters| each(visitor, parameters, V::ty));
                    visitor.ty(result);
                }
                T::BoundedFun(fun, constraints) => {
                    visitor.ty(fun);
                    for Constraint { at, variable: Name { at: variable_at, .. }, ty } in constraints {
                        each(visitor, [at, variable_at], V::location);
                        visitor.ty(ty);
                    }
                }
                T::Remote(remote) => {
                    let RemoteType { module, name, arguments } = &$($mutable)? **remote;
                    each(visitor, [module, name], |visitor, Name { at, .. }| visitor.location(at));
                    each(visitor, arguments, V::ty);
                }
            });
        }

        fn each<V: ?Sized, N>(visitor: &mut V, nodes: impl IntoIterator<Item = N>, visit: impl Fn(&mut V, N)) {
            nodes.into_iter().for_each(|node| visit(visitor, node));
        }
    };
}

/// Reading every node of a syntax tree.
pub mod visit {
    visitor! {
        /// Looks at the nodes of a syntax tree.
        ///
        /// ```
        /// use erl_parse::ast::{Expr, ExprKind};
        /// use erl_parse::visit::{Visitor, walk_expr};
        ///
        /// struct Calls(usize);
        ///
        /// impl Visitor<'_> for Calls {
        ///     fn expr(&mut self, expr: &Expr) {
        ///         self.0 += usize::from(matches!(expr.kind, ExprKind::Call(..)));
        ///         walk_expr(self, expr);
        ///     }
        /// }
        ///
        /// let mut calls = Calls(0);
        /// calls.form(&erl_parse::parse_form(&erl_scan::string("f(X) -> g(h(X)).")?)?);
        /// assert_eq!(calls.0, 2);
        /// # Ok::<(), Box<diagnostic::Problem>>(())
        /// ```
        Visitor<'a>
    }
}

/// Rewriting a syntax tree in place.
pub mod visit_mut {
    visitor! {
        /// Changes the nodes of a syntax tree.
        ///
        /// ```
        /// use erl_parse::ast::{Expr, ExprKind};
        /// use erl_parse::visit_mut::{VisitorMut, walk_expr};
        ///
        /// struct Double;
        ///
        /// impl VisitorMut for Double {
        ///     fn expr(&mut self, expr: &mut Expr) {
        ///         if let ExprKind::Integer(value) = &mut expr.kind {
        ///             *value *= 2;
        ///         }
        ///         walk_expr(self, expr);
        ///     }
        /// }
        ///
        /// let mut form = erl_parse::parse_form(&erl_scan::string("f(1) -> [2].")?)?;
        /// Double.form(&mut form);
        /// assert_eq!(form, erl_parse::parse_form(&erl_scan::string("f(2) -> [4].")?)?);
        /// # Ok::<(), Box<diagnostic::Problem>>(())
        /// ```
        VisitorMut, mut
    }
}

//! `-behaviour` attributes: whether the module has the callbacks that they ask for.

use std::collections::{BTreeMap, BTreeSet};

use diagnostic::{Link, Location};
use erl_parse::ast::{Attribute, Expr, ExprKind, Form, Function};
use term::{Atom, FunctionName, Release, Term, atom};

use crate::context::Context;
use crate::facts::{Facts, Retired};
use crate::functions::Functions;
use crate::notices::check_retired;
use crate::options::Warn;
use crate::report::Place;
use crate::support::{constant, function_names, function_term, position, qualified, written};

/// Knows the behaviours that a module may declare.
pub trait Behaviours {
    /// The callbacks of `module`, or `None` if it does not exist or is no behaviour.
    fn callbacks(&self, module: Atom) -> Option<Callbacks>;
}

/// A release knows the behaviours of its `kernel` and `stdlib`.
impl Behaviours for Release {
    fn callbacks(&self, module: Atom) -> Option<Callbacks> {
        let [all, optional] = Facts::of(*self).behaviour(module)?;
        Some(Callbacks::listed(all, optional))
    }
}

/// What a behaviour's `behaviour_info/1` returns.
#[derive(Clone, Debug, PartialEq)]
pub struct Callbacks {
    /// The answer for `callbacks`: a list of `{Name, Arity}`, or `undefined`.
    pub all: Term,
    /// The answer for `optional_callbacks`, which is `undefined` where there is none.
    pub optional: Term,
}

impl Callbacks {
    fn listed(all: Vec<FunctionName>, optional: Vec<FunctionName>) -> Self {
        let [all, optional] = [all, optional].map(|functions| Term::list(functions.into_iter().map(function_term)));
        Callbacks { all, optional }
    }

    /// The callbacks that a module declares, with `-callback` or with a `behaviour_info/1` that returns constants.
    pub fn of_forms(forms: &[Form]) -> Option<Self> {
        let (mut all, mut optional) = (Vec::new(), Vec::new());
        for form in forms {
            match form {
                Form::Attribute(_, Attribute::Callback(spec)) => all.push(spec.function),
                Form::Attribute(_, Attribute::Other(name, value)) if *name == atom!("optional_callbacks") => {
                    optional.extend(function_names(value).unwrap_or_default());
                }
                Form::Function(function) if function.name == FunctionName::new(atom!("behaviour_info"), 1) => {
                    let optional = answer(function, atom!("optional_callbacks")).unwrap_or(Atom::UNDEFINED.into());
                    return Some(Callbacks { all: answer(function, atom!("callbacks"))?, optional });
                }
                _ => {}
            }
        }
        (!all.is_empty()).then(|| Callbacks::listed(all, optional))
    }
}

/// What a function of one argument returns for an atom. A result that must be computed counts as an empty list.
fn answer(function: &Function, question: Atom) -> Option<Term> {
    let matches = |pattern: &Expr| matches!(pattern.kind, ExprKind::Var(_)) || pattern.as_atom() == Some(question);
    let clause = function.clauses.iter().find(|clause| clause.patterns.iter().all(matches))?;
    Some(constant(clause.body.last()?).unwrap_or(Term::Nil))
}

problems! {
    /// A behaviour that is unknown or not fully implemented.
    enum BehaviourProblem {
        Undefined(behaviour: Term) = "undefined_behaviour", "behaviour {} undefined", written(&behaviour)
            => "compile it in the same call, or put its folder on the code path with `-pa`";
        NoCallbacks(behaviour: Atom) = "undefined_behaviour_callbacks",
            "behaviour {behaviour} callback functions are undefined";
        BadCallbacks(behaviour: Atom) = "ill_defined_behaviour_callbacks",
            "behaviour {behaviour} callback functions erroneously defined";
        BadOptionalCallbacks(behaviour: Atom) = "ill_defined_optional_callbacks",
            "behaviour {behaviour} optional callback functions erroneously defined";
        Missing(callback: FunctionName, behaviour: Atom) = "undefined_behaviour_func" [Link::NeedsDefinition(callback.name)],
            "undefined callback function {callback} (behaviour '{behaviour}')" => "define and export it";
        Conflict(callback: FunctionName, behaviour: Atom, first_at: Location, first: Atom) = "conflicting_behaviours",
            "conflicting behaviours -- callback {callback} required by both '{behaviour}' and '{first}' {}",
            position(first_at);
    }
}

pub(crate) fn check_behaviours(
    cx: &mut Context<'_>,
    mut declared: Vec<(Place<'_>, &Term)>,
    functions: &Functions<'_>,
    known: &dyn Behaviours,
) {
    if !cx.warns(Warn::Behaviours) {
        return;
    }
    declared.sort_by_key(|&(place, name)| (place.file, place.at.position(), name));
    let mut claims = BTreeMap::new();
    for (place, name) in declared {
        let Some((behaviour, callbacks)) = name.as_atom().and_then(|name| Some((name, known.callbacks(name)?))) else {
            behaviour_warning(cx, Warn::UndefinedBehaviour, place, BehaviourProblem::Undefined(name.clone()));
            name.as_atom().inspect(|&name| cx.check_module_name(name, place));
            continue;
        };
        let [all, optional] = read_callbacks(cx, behaviour, &callbacks, place);
        for callback in all {
            if functions.is_exported(callback) {
                check_retired(cx, Retired::Callback, qualified(behaviour, callback), place);
            } else if optional.contains(&callback) {
                continue;
            } else {
                let problem = BehaviourProblem::Missing(callback, behaviour);
                behaviour_warning(cx, Warn::UndefinedBehaviourFunc, place, problem);
            }
            let (first_place, first) = *claims.entry(callback).or_insert((place, behaviour));
            if (first_place, first) != (place, behaviour) {
                let problem = BehaviourProblem::Conflict(callback, behaviour, first_place.at, first);
                behaviour_warning(cx, Warn::ConflictingBehaviours, place, problem);
            }
        }
    }
}

/// All callbacks and the optional ones, as far as they are well formed.
fn read_callbacks(
    cx: &mut Context<'_>,
    behaviour: Atom,
    callbacks: &Callbacks,
    place: Place<'_>,
) -> [BTreeSet<FunctionName>; 2] {
    let undefined = Term::from(Atom::UNDEFINED);
    let (all, optional) = (function_names(&callbacks.all), function_names(&callbacks.optional));
    if callbacks.all == undefined {
        behaviour_warning(cx, Warn::UndefinedBehaviourCallbacks, place, BehaviourProblem::NoCallbacks(behaviour));
    } else if all.is_none() {
        behaviour_warning(cx, Warn::IllDefinedBehaviourCallbacks, place, BehaviourProblem::BadCallbacks(behaviour));
    } else if optional.is_none() && callbacks.optional != undefined {
        let problem = BehaviourProblem::BadOptionalCallbacks(behaviour);
        behaviour_warning(cx, Warn::IllDefinedOptionalCallbacks, place, problem);
    }
    [all, optional].map(|functions| functions.into_iter().flatten().collect())
}

fn behaviour_warning(cx: &mut Context<'_>, switch: Warn, place: Place<'_>, problem: BehaviourProblem) {
    if cx.warns(switch) {
        cx.report.warning(place, problem);
    }
}

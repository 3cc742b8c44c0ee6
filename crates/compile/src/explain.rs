//! Labels that only the preprocessor can supply: the macro that code comes from, and where a header is included.

use std::sync::Arc;

use diagnostic::{Label, Problem};
use epp::{Include, MacroCall, Place};
use rustc_hash::FxHashMap;

/// Where the text of a module comes from.
#[derive(Default)]
pub(crate) struct Origins {
    /// In the order of their places. Of macros that call each other at one place, the one written there.
    calls: Vec<MacroCall>,
    includes: FxHashMap<Arc<str>, Place>,
}

fn order(place: &Place) -> (&str, (u32, u32)) {
    (&place.file, place.at.position())
}

fn label(place: &Place, message: String) -> Label {
    Label { file: Some(place.file.clone()), location: place.at, message }
}

impl Origins {
    pub(crate) fn new(mut calls: Vec<MacroCall>, includes: &[Include]) -> Self {
        calls.sort_by(|a, b| order(&a.call).cmp(&order(&b.call)));
        calls.dedup_by(|a, b| order(&a.call) == order(&b.call));
        let includes = includes.iter().rev().map(|header| (header.path.to_string_lossy().into(), header.from.clone()));
        Origins { calls, includes: includes.collect() }
    }

    pub(crate) fn explain(&self, problem: &mut Problem) {
        let (Some(file), Some(at)) = (&problem.file, problem.location) else { return };
        // After an argument, the tokens of a macro's body have the place of that argument.
        let started = self.calls.partition_point(|call| order(&call.call) <= (file, at.position()));
        if let Some(call) = self.calls[..started].last().filter(|call| at.is_expanded() && call.call.file == *file) {
            let message = format!("in the macro `{}`, defined here", call.name.as_str());
            problem.expansion = Some(Box::new(label(&call.definition, message)));
        }
        problem.labels.extend(self.includes.get(file).map(|from| label(from, "the header is included here".into())));
    }
}

//! The time that each pass takes, for the option `time`.

use std::fmt::Write;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A total for each pass, in order of first completion. It records nothing unless it is enabled.
pub(crate) struct Times(Option<Mutex<Vec<(&'static str, Duration)>>>);

impl Times {
    pub(crate) fn new(enabled: bool) -> Self {
        Times(enabled.then(Mutex::default))
    }

    /// Runs `pass`, and adds its time to the total under `name`.
    #[inline]
    pub(crate) fn measure<R>(&self, name: &'static str, pass: impl FnOnce() -> R) -> R {
        let mut finished = self.laps();
        let result = pass();
        finished(name);
        result
    }

    /// A stopwatch for passes that follow each other: each call adds the time since the last to the total named.
    pub(crate) fn laps(&self) -> impl FnMut(&'static str) {
        let mut clock = self.0.as_ref().map(|totals| (totals, Instant::now()));
        move |name| {
            let Some((totals, start)) = &mut clock else { return };
            let elapsed = std::mem::replace(start, Instant::now()).elapsed();
            let mut totals = totals.lock().unwrap_or_else(PoisonError::into_inner);
            match totals.iter_mut().find(|(known, _)| *known == name) {
                Some((_, total)) => *total += elapsed,
                None => totals.push((name, elapsed)),
            }
        }
    }

    pub(crate) fn print(&self, file: &str, log: &mut String) {
        let Some(totals) = &self.0 else { return };
        _ = writeln!(log, "Compiling {file}");
        for (name, total) in totals.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            _ = writeln!(log, " {name:<30}: {:10.6} s", total.as_secs_f64());
        }
    }
}

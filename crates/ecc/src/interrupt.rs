//! Holds Ctrl-C back while a file is being written, so that no temporary file is left.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

#[derive(Default)]
struct Gate {
    writers: Mutex<usize>,
    open: Arc<AtomicBool>,
    /// The signal that came while the gate was shut, or zero.
    waiting: Arc<AtomicUsize>,
}

static GATE: LazyLock<Gate> = LazyLock::new(|| {
    let gate = Gate::default();
    for signal in [SIGINT, SIGTERM] {
        // Without a handler, the signal simply acts at once.
        _ = flag::register_conditional_default(signal, gate.open.clone())
            .and_then(|_| flag::register_usize(signal, gate.waiting.clone(), signal as usize));
    }
    gate
});

/// Runs `write`. A signal to stop takes effect once no thread is doing so.
pub fn postponed<R>(write: impl FnOnce() -> R) -> R {
    let count = |change: isize| {
        let mut writers = GATE.writers.lock().unwrap_or_else(PoisonError::into_inner);
        *writers = writers.saturating_add_signed(change);
        GATE.open.store(*writers == 0, SeqCst);
        if let (0, signal @ 1..) = (*writers, GATE.waiting.load(SeqCst)) {
            _ = low_level::emulate_default_handler(signal as i32);
        }
    };
    count(1);
    let result = write();
    count(-1);
    result
}

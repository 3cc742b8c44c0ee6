//! The far end of a VM's port, where its calls are compiled in parallel. `ecc_exec_port.erl` is the near end.
//!
//! A frame is a 32-bit length, the 64-bit number of a call, a byte for its kind, and a term. The VM starts a call. The
//! server may ask it any number of questions about that call, one at a time, and then replies.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Read, Write};
use std::num::NonZero;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;

use crate::call;

const CALL: u8 = 0;
const REPLY: u8 = 1;
const QUESTION: u8 = 2;
const ANSWER: u8 = 3;

const STACK: usize = 8 << 20;

struct Server {
    output: Mutex<Box<dyn Write + Send>>,
    /// How many calls are compiled at a time. One that waits for the VM does not count, since the VM may need another
    /// call to answer it.
    limit: usize,
    state: Mutex<State>,
    has_work: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Call>,
    /// Where the answers go for each call that is under way.
    answers: HashMap<u64, mpsc::Sender<Vec<u8>>>,
    running: usize,
    idle_threads: usize,
}

struct Call {
    number: u64,
    request: Vec<u8>,
    answers: mpsc::Receiver<Vec<u8>>,
}

/// Compiles for the VM at the other end of `input` and `output`, until it closes `input`.
pub fn serve(mut input: impl Read, output: impl Write + Send + 'static) -> io::Result<()> {
    // With two, a long call does not hold up the short ones.
    let limit = thread::available_parallelism().map_or(1, NonZero::get).max(2);
    let output = Mutex::new(Box::new(output) as _);
    let server = Arc::new(Server { output, limit, state: Mutex::default(), has_work: Condvar::new() });
    while let Ok((number, kind, body)) = receive(&mut input) {
        let mut state = lock(&server.state);
        match kind {
            CALL => {
                let (sender, answers) = mpsc::channel();
                state.answers.insert(number, sender);
                state.queue.push_back(Call { number, request: body, answers });
                server.find_thread(state)?;
            }
            ANSWER => _ = state.answers.get(&number).map(|answers| answers.send(body)),
            // The caller is gone.
            _ => _ = state.answers.remove(&number),
        }
    }
    Ok(())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn receive(input: &mut impl Read) -> io::Result<(u64, u8, Vec<u8>)> {
    let mut head = [0; 13];
    input.read_exact(&mut head)?;
    let [a, b, c, d, number @ .., kind] = head;
    let mut body = vec![0; (u32::from_be_bytes([a, b, c, d]) as usize).saturating_sub(9)];
    input.read_exact(&mut body)?;
    Ok((u64::from_be_bytes(number), kind, body))
}

impl Server {
    /// Has a thread take the next call, if there is one and it may run.
    fn find_thread(self: &Arc<Self>, mut state: MutexGuard<State>) -> io::Result<()> {
        if state.queue.is_empty() || state.running >= self.limit {
            return Ok(());
        }
        if state.idle_threads == 0 {
            let server = self.clone();
            thread::Builder::new().stack_size(STACK).spawn(move || server.work())?;
            state.idle_threads += 1;
        }
        drop(state);
        self.has_work.notify_one();
        Ok(())
    }

    fn work(self: Arc<Self>) {
        loop {
            let must_wait = |state: &mut State| state.queue.is_empty() || state.running >= self.limit;
            let waited = self.has_work.wait_while(lock(&self.state), must_wait);
            let mut state = waited.unwrap_or_else(PoisonError::into_inner);
            let Some(Call { number, request, answers }) = state.queue.pop_front() else { continue };
            (state.running, state.idle_threads) = (state.running + 1, state.idle_threads - 1);
            // Without another thread, the next call only waits for this one.
            _ = self.find_thread(state);

            let answers = Mutex::new(answers);
            let reply = call::reply(request, &|question| self.ask(number, question, &lock(&answers)));
            let mut state = lock(&self.state);
            state.answers.remove(&number);
            (state.running, state.idle_threads) = (state.running - 1, state.idle_threads + 1);
            drop(state);
            self.send(number, REPLY, &reply);
        }
    }

    fn ask(self: &Arc<Self>, number: u64, question: &[u8], answers: &mpsc::Receiver<Vec<u8>>) -> Option<Vec<u8>> {
        let mut state = lock(&self.state);
        state.running -= 1;
        _ = self.find_thread(state);
        self.send(number, QUESTION, question);
        let answer = answers.recv().ok();
        lock(&self.state).running += 1;
        answer
    }

    /// If the VM is gone, the end of the input tells so.
    fn send(&self, number: u64, kind: u8, body: &[u8]) {
        let length = u32::try_from(body.len() + 9).unwrap_or(u32::MAX);
        let frame = [&length.to_be_bytes()[..], &number.to_be_bytes(), &[kind], body].concat();
        let mut output = lock(&self.output);
        _ = output.write_all(&frame).and_then(|()| output.flush());
    }
}

//! Threads and interruption for one kernel call.
//!
//! Threads are scoped to the call, so there is no pool for a forked child to wait on.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::memory::{self, Block, Vec};
use crate::{Error, Result};

/// Asking the caller means taking Python's lock, which another thread may hold for milliseconds.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The address space of a thread's stack and its heap in glibc, which maps 128 MiB to align 64, and some to spare.
const THREAD_BYTES: usize = 144 << 20;

pub struct Runtime<'a> {
    threads: usize,
    interrupt: Option<Interrupt<'a>>,
    stopped: AtomicBool,
    /// Set while threads are at work, so that their jobs start no more.
    is_threaded: AtomicBool,
}

struct Interrupt<'a> {
    is_requested: &'a (dyn Fn() -> bool + Sync),
    caller: ThreadId,
    last_poll: Mutex<Instant>,
}

impl<'a> Runtime<'a> {
    /// Up to `threads` threads, and no interruption.
    pub fn new(threads: usize) -> Self {
        Self {
            threads: threads.max(1),
            interrupt: None,
            stopped: AtomicBool::new(false),
            is_threaded: AtomicBool::new(false),
        }
    }

    /// Polls `is_requested` now and then, on the calling thread only: signals reach no other.
    pub fn interruptible(threads: usize, is_requested: &'a (dyn Fn() -> bool + Sync)) -> Self {
        let interrupt =
            Interrupt { is_requested, caller: thread::current().id(), last_poll: Mutex::new(Instant::now()) };
        Self { interrupt: Some(interrupt), ..Self::new(threads) }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Fails once the call is interrupted. It costs about 50 ns, so call it per block, not per element.
    pub fn check(&self) -> Result<()> {
        if let Some(interrupt) = &self.interrupt
            && interrupt.poll()
        {
            self.stopped.store(true, Ordering::Relaxed);
        }
        if self.stopped.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Runs `work` on every job, on at most `max_threads` threads, each with its own `scratch()`.
    ///
    /// A thread costs some 50 µs to start, so pass a `max_threads` that reflects the size of the work.
    /// Jobs carry their own output, such as a mutable chunk. How they are cut must not depend on the
    /// number of threads if that would change a result.
    pub fn for_each<Job, Scratch>(
        &self,
        max_threads: usize,
        jobs: impl Iterator<Item = Job> + Send,
        scratch: impl Fn() -> Scratch + Sync,
        work: impl Fn(&mut Scratch, Job) -> Result<()> + Sync,
    ) -> Result<()> {
        let threads = self.threads.min(max_threads).min(jobs.size_hint().1.unwrap_or(usize::MAX));
        // The first failure replaces the queue, which ends the other threads' loops.
        let queue = Mutex::new(Ok(jobs));
        let next_job = || queue.lock().ok()?.as_mut().ok()?.next();
        let drain = || {
            let outcome = memory::catching(|| {
                let mut scratch = scratch();
                while let Some(job) = next_job() {
                    self.check()?;
                    work(&mut scratch, job)?;
                }
                Ok(())
            });
            if let Err(error) = outcome
                && let Ok(mut queue) = queue.lock()
                && queue.is_ok()
            {
                *queue = Err(error);
            }
        };
        if threads > 1 && !self.is_threaded.swap(true, Ordering::Relaxed) {
            self.on_threads(threads, &drain);
            self.is_threaded.store(false, Ordering::Relaxed);
        } else {
            drain();
        }
        // Any other panic that poisoned the lock has already unwound through here.
        queue.into_inner().map_err(|_| Error::OutOfMemory)?.map(drop)
    }

    fn on_threads(&self, threads: usize, drain: &(dyn Fn() + Sync)) {
        // A thread aborts the process if it finds no room for its own buffers, so start only those that will.
        let room = |_| Block::new(THREAD_BYTES + memory::product_buffer_bytes());
        let helpers = (1..threads).map_while(room).collect::<Vec<_>>().len();
        thread::scope(|scope| {
            let (alive, all_done) = mpsc::channel::<()>();
            for _ in 0..helpers {
                let alive = alive.clone();
                // If the system refuses a thread, the others take its share.
                let _ = thread::Builder::new().spawn_scoped(scope, move || {
                    drain();
                    drop(alive);
                });
            }
            drop(alive);
            drain();
            while all_done.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                // The threads still at work see the flag that this sets.
                let _ = self.check();
            }
        });
    }
}

impl Interrupt<'_> {
    fn poll(&self) -> bool {
        if thread::current().id() != self.caller {
            return false;
        }
        let mut last_poll = self.last_poll.lock().expect("only the caller takes this lock");
        if last_poll.elapsed() < POLL_INTERVAL {
            return false;
        }
        *last_poll = Instant::now();
        (self.is_requested)()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_job_runs_once_on_any_number_of_threads() {
        for threads in 1..5 {
            let mut counts = vec![0; 1000];
            let count = |_: &mut (), chunk: &mut [i32]| {
                chunk.iter_mut().for_each(|count| *count += 1);
                Ok(())
            };
            Runtime::new(threads).for_each(usize::MAX, counts.chunks_mut(7), || (), count).unwrap();
            assert_eq!(counts, vec![1; 1000]);
        }
    }

    #[test]
    fn a_failed_job_ends_the_rest() {
        let error = Error::Invalid("job 5".into());
        let fail_once = |_: &mut (), job: u64| if job == 5 { Err(error.clone()) } else { Ok(()) };
        assert_eq!(Runtime::new(3).for_each(3, 0.., || (), fail_once), Err(error.clone()));
    }

    #[test]
    fn a_refusal_of_memory_on_any_thread_is_an_error() {
        let caller = thread::current().id();
        let runtime = Runtime::new(3);
        let allocate = |_: &mut (), _| {
            let len = if thread::current().id() == caller { 1 } else { 1 << 60 };
            std::hint::black_box(Vec::<u8>::zeros(len));
            Ok(())
        };
        assert_eq!(runtime.for_each(3, 0_u64.., || (), allocate), Err(Error::OutOfMemory));
    }

    #[test]
    fn an_interrupt_reaches_every_thread() {
        let runtime = Runtime::interruptible(3, &|| true);
        let spin = |_: &mut (), _| loop {
            runtime.check()?;
        };
        assert_eq!(runtime.for_each(3, 0..3, || (), spin), Err(Error::Interrupted));
    }
}

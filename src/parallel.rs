//! An ordered, bounded parallel map: the one place where the import pipeline uses threads.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// Each thread holds a chunk of input and its rows, and past this many the reader is the limit.
const MAX_DEFAULT_THREADS: usize = 16;

pub(crate) fn default_threads() -> usize {
    thread::available_parallelism()
        .map_or(1, NonZeroUsize::get)
        .min(MAX_DEFAULT_THREADS)
}

/// Locks a mutex. Poisoning is ignored, since the panic behind it is already on its way up.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on each item on `threads` threads, and hands the results to `accept` in input order.
///
/// The workers take turns at advancing `items` and at calling `accept`, so no thread only waits.
/// At most two results per thread are held back. The first error from `accept` stops everything.
pub(crate) fn map_in_order<T, R: Send, E: Send>(
    threads: usize,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
    accept: impl FnMut(R) -> Result<(), E> + Send,
) -> Result<(), E> {
    let threads = threads.min(items.size_hint().1.unwrap_or(usize::MAX));
    if threads <= 1 {
        return items.map(work).try_for_each(accept);
    }
    let items = Mutex::new(items.fuse().enumerate());
    let queue = Mutex::new(Queue {
        started: 0,
        next: 0,
        waiting: BTreeMap::new(),
        accept,
        error: None,
        stop: false,
    });
    let has_room = Condvar::new();
    let worker = || {
        // Without this, a panic in one worker would leave the others waiting for its result.
        let _wake_others = OnDrop(|| {
            if thread::panicking() {
                lock(&queue).stop = true;
            }
            has_room.notify_all();
        });
        loop {
            let is_full = |queue: &mut Queue<R, _, E>| {
                !queue.stop && queue.started - queue.next >= 2 * threads
            };
            let mut turn = has_room
                .wait_while(lock(&queue), is_full)
                .unwrap_or_else(PoisonError::into_inner);
            if turn.stop {
                return;
            }
            turn.started += 1;
            drop(turn);
            let Some((index, item)) = lock(&items).next() else {
                lock(&queue).started -= 1;
                return;
            };
            let result = work(item);
            lock(&queue).deliver(index, result);
            has_room.notify_all();
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // If the system has no more threads to give, the ones that started do the work.
            let _ = thread::Builder::new().spawn_scoped(scope, worker);
        }
        worker();
    });
    lock(&queue).error.take().map_or(Ok(()), Err)
}

/// [`map_in_order`], where `accept` cannot fail.
pub(crate) fn for_each_in_order<T, R: Send>(
    threads: usize,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
    mut accept: impl FnMut(R) + Send,
) {
    let Ok(()) = map_in_order(threads, items, work, |result| {
        accept(result);
        Ok::<(), std::convert::Infallible>(())
    });
}

/// [`map_in_order`] into a vector.
pub(crate) fn collect_in_order<T, R: Send>(
    threads: usize,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let mut results = Vec::new();
    for_each_in_order(threads, items, work, |result| results.push(result));
    results
}

struct Queue<R, F, E> {
    started: usize,
    next: usize,
    waiting: BTreeMap<usize, R>,
    accept: F,
    error: Option<E>,
    stop: bool,
}

impl<R, F: FnMut(R) -> Result<(), E>, E> Queue<R, F, E> {
    fn deliver(&mut self, index: usize, result: R) {
        self.waiting.insert(index, result);
        while !self.stop
            && let Some(result) = self.waiting.remove(&self.next)
        {
            self.next += 1;
            self.error = (self.accept)(result).err();
            self.stop = self.error.is_some();
        }
    }
}

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn results_keep_input_order() {
        let squares = collect_in_order(8, 0..500_u64, |n| {
            thread::sleep(std::time::Duration::from_micros(n % 7 * 50));
            n * n
        });
        assert_eq!(squares, (0..500).map(|n| n * n).collect::<Vec<_>>());
    }

    #[test]
    fn work_never_runs_far_ahead_and_stops_at_an_error() {
        let started = AtomicUsize::new(0);
        let work = |n| {
            started.fetch_add(1, SeqCst);
            n
        };
        let result = map_in_order(
            4,
            0..10_000,
            work,
            |n| if n == 100 { Err(n) } else { Ok(()) },
        );
        assert_eq!(result, Err(100));
        assert!(started.load(SeqCst) <= 101 + 2 * 4);
    }

    #[test]
    fn a_panic_in_one_worker_does_not_hang_the_rest() {
        let run = || collect_in_order(4, 0..1000, |n| assert_ne!(n, 3));
        assert!(std::panic::catch_unwind(run).is_err());
    }
}

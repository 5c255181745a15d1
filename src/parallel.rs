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
    let (_, most_items) = items.size_hint();
    let threads = threads.min(most_items.unwrap_or(usize::MAX));
    if threads <= 1 {
        return items.map(work).try_for_each(accept);
    }
    let pool = Pool {
        items: Mutex::new(items.fuse().enumerate()),
        queue: Mutex::new(Queue {
            started_count: 0,
            accepted_count: 0,
            waiting: BTreeMap::new(),
            accept,
            error: None,
            is_stopped: false,
        }),
        has_room: Condvar::new(),
        max_unaccepted: 2 * threads,
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // If the system has no more threads to give, the ones that started do the work.
            let _ = thread::Builder::new().spawn_scoped(scope, || pool.work_through(&work));
        }
        pool.work_through(&work);
    });
    match lock(&pool.queue).error.take() {
        Some(error) => Err(error),
        None => Ok(()),
    }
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

/// Runs two jobs at the same time, or in turn if there is only one thread.
pub(crate) fn both<A: Send, B: Send>(
    threads: usize,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let (mut of_first, mut of_second) = (None, None);
    let jobs: [Box<dyn FnOnce() + Send>; 2] = [
        Box::new(|| of_first = Some(first())),
        Box::new(|| of_second = Some(second())),
    ];
    for_each_in_order(threads, jobs.into_iter(), |job| job(), |()| {});
    of_first.zip(of_second).expect("each job has run")
}

/// What the workers of one [`map_in_order`] share.
struct Pool<Items, R, Accept, E> {
    /// The items that are left, each with its position.
    items: Mutex<Items>,
    queue: Mutex<Queue<R, Accept, E>>,
    has_room: Condvar,
    max_unaccepted: usize,
}

/// The results on their way to `accept`.
struct Queue<R, Accept, E> {
    started_count: usize,
    accepted_count: usize,
    /// By position: the results that are ahead of their turn.
    waiting: BTreeMap<usize, R>,
    accept: Accept,
    error: Option<E>,
    is_stopped: bool,
}

impl<T, Items, R, Accept, E> Pool<Items, R, Accept, E>
where
    Items: Iterator<Item = (usize, T)>,
    Accept: FnMut(R) -> Result<(), E>,
{
    /// The life of one worker.
    fn work_through(&self, work: &impl Fn(T) -> R) {
        // Without this, a panic in one worker would leave the others waiting for its result.
        let _wake_others = OnDrop(|| {
            if thread::panicking() {
                lock(&self.queue).is_stopped = true;
            }
            self.has_room.notify_all();
        });
        while self.reserve_place() {
            let Some((position, item)) = lock(&self.items).next() else {
                lock(&self.queue).started_count -= 1;
                return;
            };
            let result = work(item);
            lock(&self.queue).deliver(position, result);
            self.has_room.notify_all();
        }
    }

    /// Waits until there is room for one more result. False if the work has been stopped.
    fn reserve_place(&self) -> bool {
        let mut queue = lock(&self.queue);
        while !queue.is_stopped && queue.started_count - queue.accepted_count >= self.max_unaccepted
        {
            let woken = self.has_room.wait(queue);
            queue = woken.unwrap_or_else(PoisonError::into_inner);
        }
        queue.started_count += 1;
        !queue.is_stopped
    }
}

impl<R, Accept: FnMut(R) -> Result<(), E>, E> Queue<R, Accept, E> {
    /// Adds a result, and passes on all those whose turn has come.
    fn deliver(&mut self, position: usize, result: R) {
        self.waiting.insert(position, result);
        while !self.is_stopped
            && let Some(result) = self.waiting.remove(&self.accepted_count)
        {
            self.accepted_count += 1;
            if let Err(error) = (self.accept)(result) {
                self.error = Some(error);
                self.is_stopped = true;
            }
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

//! Parallel work on files.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Applies `function` to each of `items` in parallel, and returns the results in order.
///
/// Each thread processes one item at a time, so peak memory is independent of the item count. Rayon's
/// iterators do not guarantee that: work stealing starts another item whenever one blocks on nested parallel
/// work.
pub fn map_parallel<I: Sync, T: Send>(items: &[I], function: impl Fn(&I) -> T + Sync) -> Vec<T> {
    if items.len() < 2 {
        return items.iter().map(function).collect();
    }
    let next_index = AtomicUsize::new(0);
    let worker = || -> Vec<(usize, T)> {
        let indices = std::iter::repeat_with(|| next_index.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, function(items.get(index)?)))).collect()
    };
    let mut results = std::thread::scope(|scope| {
        let handles: Vec<_> =
            (1..rayon::current_num_threads().min(items.len())).map(|_| scope.spawn(worker)).collect();
        let mut results = worker();
        for handle in handles {
            results.extend(handle.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn map_parallel_preserves_order() {
        let items: Vec<usize> = (0..1000).collect();
        assert_eq!(map_parallel(&items, |&item| item), items);
    }
}

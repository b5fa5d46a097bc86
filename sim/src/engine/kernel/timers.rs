//! The event queue. A process waits for one thing at a time, so it has one timer, which moves when rates change.

use crate::Time;

/// A time above a process's number, so that of timers for one instant the lowest process's is first.
type Timer = u128;
const UNSET: Timer = Timer::MAX;

/// A tournament: each process has a leaf, and each node holds the earlier of its two children. Unlike in a heap, the
/// way from a leaf to the root is known beforehand, so a change has no branch to mispredict.
#[derive(Debug)]
pub(super) struct Timers {
    /// The root is node 1, and the second half are the leaves.
    tree: Vec<Timer>,
    /// A process whose timer is cleared, but still in the tree. Most are set again at once, which saves a climb.
    cleared: Option<u32>,
}

impl Default for Timers {
    fn default() -> Self {
        Self { tree: vec![UNSET; 2], cleared: None }
    }
}

impl Timers {
    #[inline]
    pub(super) fn first(&mut self) -> Option<(Time, u32)> {
        if let Some(process) = self.cleared.take() {
            self.put(process, UNSET);
        }
        let timer = self.tree[1];
        (timer != UNSET).then_some((Time::from_nanos((timer >> 64) as u64), timer as u32))
    }

    #[inline]
    pub(super) fn set(&mut self, process: u32, time: Time) {
        self.cleared = self.cleared.filter(|&cleared| cleared != process);
        self.put(process, Timer::from(time.nanos()) << 64 | Timer::from(process));
    }

    #[inline]
    pub(super) fn clear(&mut self, process: u32) {
        if let Some(earlier) = self.cleared.replace(process) {
            self.put(earlier, UNSET);
        }
    }

    fn put(&mut self, process: u32, mut timer: Timer) {
        if self.tree.len() / 2 <= process as usize {
            self.grow(process as usize + 1);
        }
        let tree = &mut self.tree[..];
        let mut node = tree.len() / 2 + process as usize;
        while node > 1 {
            tree[node] = timer;
            timer = timer.min(tree[node ^ 1]);
            node /= 2;
        }
        tree[1] = timer;
    }

    #[cold]
    fn grow(&mut self, processes: usize) {
        let (leaves, old) = (processes.next_power_of_two(), &self.tree[self.tree.len() / 2..]);
        let mut tree = vec![UNSET; 2 * leaves];
        tree[leaves..leaves + old.len()].copy_from_slice(old);
        (1..leaves).rev().for_each(|node| tree[node] = tree[2 * node].min(tree[2 * node + 1]));
        self.tree = tree;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_first_timer_is_the_least(changes in prop::collection::vec((0..20u32, prop::option::of(0..30u64), any::<bool>()), 0..200)) {
            let (mut timers, mut reference) = (Timers::default(), BTreeMap::new());
            for (process, time, is_asked) in changes {
                match time.map(Time::from_nanos) {
                    Some(time) => drop((timers.set(process, time), reference.insert(process, time))),
                    None => drop((timers.clear(process), reference.remove(&process))),
                }
                if is_asked {
                    prop_assert_eq!(timers.first(), reference.iter().map(|(&process, &time)| (time, process)).min());
                }
            }
        }
    }
}

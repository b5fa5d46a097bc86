//! The event queue. A process or a job waits for one thing at a time, so it has one timer, which moves when rates change.

use std::hint::select_unpredictable;

use rgpusim_units::Time;

/// The nanoseconds after the epoch, above a process's number. So of timers for one instant the lowest process's is first.
type Key = u64;
const UNSET: Key = Key::MAX;
/// Too long after the epoch for a key, which with a million processes is five hours.
const FAR: Key = UNSET - 1;

/// A tournament: each process has a leaf, and each node holds the earlier of its two children. Unlike in a heap, the
/// way from a leaf to the root is known beforehand, so a change has no branch to mispredict.
#[derive(Debug)]
pub struct Timers {
    /// The root is node 1, and the second half are the leaves.
    tree: Vec<Key>,
    /// Of a process's number.
    bits: u32,
    /// No timer is earlier.
    epoch: Time,
    /// The times of the leaves that are [`FAR`].
    far: Vec<Time>,
    /// A process whose timer is cleared, but still in the tree. Most are set again at once, which saves a climb.
    cleared: Option<u32>,
}

impl Default for Timers {
    fn default() -> Self {
        Self::empty(1, Time::ZERO)
    }
}

impl Timers {
    fn empty(bits: u32, epoch: Time) -> Self {
        Self { tree: vec![UNSET; 2 << bits], bits, epoch, far: vec![Time::MAX; 1 << bits], cleared: None }
    }

    /// The earliest timer, and its number.
    #[inline(always)]
    pub fn first(&mut self) -> Option<(Time, u32)> {
        if let Some(process) = self.cleared.take() {
            self.put(process, UNSET);
        }
        if self.tree[1] == FAR {
            self.rebuild(0, Time::MAX);
        }
        (self.tree[1] != UNSET).then(|| self.unpack(self.tree[1]))
    }

    /// Sets or moves a timer.
    #[inline]
    pub fn set(&mut self, process: u32, time: Time) {
        if time < self.epoch || process >> self.bits > 0 {
            self.rebuild(process, time);
        }
        self.cleared = self.cleared.filter(|&cleared| cleared != process);
        let key = self.pack(process, time);
        self.put(process, key);
    }

    /// Unsets a timer, if it is set.
    #[inline]
    pub fn clear(&mut self, process: u32) {
        if process >> self.bits == 0
            && let Some(earlier) = self.cleared.replace(process)
        {
            self.put(earlier, UNSET);
        }
    }

    fn pack(&mut self, process: u32, time: Time) -> Key {
        let nanos = time.nanos() - self.epoch.nanos();
        if nanos < Key::MAX >> self.bits {
            return nanos << self.bits | Key::from(process);
        }
        self.far[process as usize] = time;
        FAR
    }

    fn unpack(&self, key: Key) -> (Time, u32) {
        (Time::from_nanos(self.epoch.nanos() + (key >> self.bits)), (key & ((1 << self.bits) - 1)) as u32)
    }

    #[inline]
    fn put(&mut self, process: u32, mut key: Key) {
        // The mask changes no number, and spares the checks of bounds.
        let mask = self.tree.len() - 1;
        let tree = &mut self.tree[..=mask];
        let mut node = self.far.len() + process as usize;
        while node > 1 {
            node &= mask;
            let rival = tree[(node ^ 1) & mask];
            tree[node] = key;
            key = select_unpredictable(rival < key, rival, key);
            node /= 2;
        }
        tree[1] = key;
    }

    /// Makes room for a timer, and moves the epoch to well before the earliest, since others may yet be set before that.
    #[cold]
    fn rebuild(&mut self, process: u32, time: Time) {
        let timer = |(&key, process): (&Key, u32)| match key {
            UNSET => None,
            FAR => Some((self.far[process as usize], process)),
            _ => Some(self.unpack(key)),
        };
        let timers: Vec<_> = self.tree[self.far.len()..].iter().zip(0..).filter_map(timer).collect();
        let bits = self.bits.max(u32::BITS - process.leading_zeros());
        let earliest = timers.iter().map(|timer| timer.0).fold(time, Time::min);
        *self = Self { cleared: self.cleared, ..Self::empty(bits, earliest - Time::from_nanos(Key::MAX >> bits >> 2)) };
        for (time, process) in timers {
            let key = self.pack(process, time);
            self.put(process, key);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Crowded around times that are too far apart for one epoch, up to the end of the clock.
    fn nanos() -> impl Strategy<Value = u64> {
        (prop::sample::select(vec![0, 0, (1 << 59) - 5, 1 << 63, u64::MAX - 9]), 0..10u64).prop_map(|(a, b)| a + b)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_first_timer_is_the_least(changes in prop::collection::vec((0..20u32, prop::option::of(nanos()), any::<bool>()), 0..200)) {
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

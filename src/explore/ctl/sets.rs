//! Sets of half ticks: the positions within a state at which a formula holds, or the readings of an until's clock.

use crate::explore::question::Window;
use crate::explore::store::Store;

/// The number of a set.
pub type Set = u32;
pub const EMPTY: Set = 0;
pub const FULL: Set = 1;
pub const ENDLESS: i64 = Window::ENDLESS as i64;

/// Both ends are included.
pub type Interval = (i64, i64);

pub struct Sets(Store);

impl Sets {
    pub fn new() -> Self {
        let mut sets = Self(Store::default());
        sets.make(Vec::new(), ENDLESS);
        sets.make(vec![(0, ENDLESS)], ENDLESS);
        sets
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }

    /// The union of the intervals, as far as they lie in `0..=last`. One that reaches `last` is made endless.
    pub fn make(&mut self, mut intervals: Vec<Interval>, last: i64) -> Set {
        let (last, mut ends) = (last.min(ENDLESS / 2), Vec::<i64>::new());
        intervals.sort_unstable();
        for (low, high) in intervals.into_iter().filter(|&(low, high)| low.max(0) <= high.min(last)) {
            let high = if high >= last { ENDLESS } else { high };
            match ends.last_mut() {
                Some(end) if low <= *end + 1 => *end = high.max(*end),
                _ => ends.extend([low.max(0), high]),
            }
        }
        self.0.intern(&ends.into_iter().map(|end| end as u64).collect::<Vec<_>>())
    }

    pub fn intervals(&self, set: Set) -> impl Iterator<Item = Interval> + Clone {
        self.0.get(set).chunks(2).map(|ends| (ends[0] as i64, ends[1] as i64))
    }

    /// The parts of a set that lie in an interval.
    pub fn within(&self, set: Set, (from, to): Interval) -> impl Iterator<Item = Interval> {
        self.intervals(set).map(move |(low, high)| (low.max(from), high.min(to))).filter(|(low, high)| low <= high)
    }

    #[inline]
    pub fn contains(&self, set: Set, point: i64) -> bool {
        set == FULL || (set != EMPTY && self.within(set, (point, point)).next().is_some())
    }

    #[inline]
    pub fn complement(&mut self, set: Set) -> Set {
        if set <= FULL {
            return FULL - set;
        }
        let starts = [0].into_iter().chain(self.intervals(set).map(|(_, high)| high + 1));
        self.make(starts.zip(self.intervals(set).map(|(low, _)| low - 1).chain([ENDLESS])).collect(), ENDLESS)
    }

    /// The intersection, if `all`, or else the union.
    #[inline(always)]
    pub fn join(&mut self, all: bool, a: Set, b: Set) -> Set {
        match (a, b) {
            _ if a | b <= FULL => [a | b, a & b][usize::from(all)],
            _ if a == b || b == Set::from(all) => a,
            _ if a == Set::from(all) => b,
            _ => self.join_intervals(all, a, b),
        }
    }

    fn join_intervals(&mut self, all: bool, a: Set, b: Set) -> Set {
        let intervals = match all {
            true => self.intervals(a).flat_map(|interval| self.within(b, interval)).collect(),
            false => self.intervals(a).chain(self.intervals(b)).collect(),
        };
        self.make(intervals, ENDLESS)
    }

    /// The first set that decides it ends the fold.
    #[inline(always)]
    pub fn fold(&mut self, all: bool, sets: impl Iterator<Item = Set>) -> Set {
        let mut total = Set::from(all);
        for set in sets {
            total = self.join(all, total, set);
            if total == Set::from(!all) {
                break;
            }
        }
        total
    }
}

//! The distribution of observations in bounded memory: fine in a window, lumped outside it.

use std::ops::RangeInclusive;

/// The bins are merged when there are this many, which take 2.6 MB.
const MOST_BINS: usize = 1 << 16;
/// A joined bin holds at most this share of the observations between it and the quantile.
const COARSENESS: f64 = 1.0 / 256.0;

/// Totals over traces, where c of a trace's k observations lie at or below some value.
///
/// A trace's j-th smallest observation adds 1, 2j − 1 and k, so the totals are additive.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    /// Σ c
    pub count: f64,
    /// Σ c²
    pub squares: f64,
    /// Σ c k
    pub products: f64,
}

impl Tally {
    /// The part of a trace of `size` observations that follows its `from` smallest, up to its `to`.
    #[inline]
    fn of_ranks(from: usize, to: usize, size: usize) -> Self {
        let (from, to) = (from as f64, to as f64);
        Self { count: to - from, squares: to * to - from * from, products: (to - from) * size as f64 }
    }

    #[inline]
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.squares += other.squares;
        self.products += other.products;
    }
}

/// The observations from `low` to `high`, both included.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bin {
    pub low: f64,
    pub high: f64,
    pub tally: Tally,
}

impl Bin {
    /// Takes in a bin that starts no lower.
    fn absorb(&mut self, next: &Self) {
        self.high = self.high.max(next.high);
        self.tally.add(next.tally);
    }
}

/// Every observation, counted in a bin that holds it. Coarse bins widen a quantile's interval, but
/// never falsify it.
#[derive(Clone, Debug, Default)]
pub(super) struct Sketch {
    /// The level of the quantile around which bins stay finest.
    level: f64,
    /// The highest value in the lump below the window, and the lowest in the one above.
    floor: Option<f64>,
    ceiling: Option<f64>,
    below: Tally,
    above: Tally,
    window: Vec<Bin>,
}

impl Sketch {
    pub fn new(level: f64) -> Self {
        Self { level, ..Self::default() }
    }

    /// Adds a trace, none of whose observations is NaN.
    #[inline]
    pub fn push(&mut self, observations: &[f64]) {
        if self.window.len() >= MOST_BINS {
            self.merge();
        }
        // Nothing compares with NaN, and counting without branches is faster near the median.
        let (floor, ceiling) = (self.floor.unwrap_or(f64::NAN), self.ceiling.unwrap_or(f64::NAN));
        let (size, start) = (observations.len(), self.window.len());
        let (mut below, mut above) = (0, 0);
        for &value in observations {
            let (is_below, is_above) = (usize::from(value <= floor), usize::from(value >= ceiling));
            below += is_below;
            above += is_above;
            if is_below + is_above == 0 {
                self.window.push(Bin { low: value, high: value, tally: Tally::default() });
            }
        }
        self.below.add(Tally::of_ranks(0, below, size));
        self.above.add(Tally::of_ranks(size - above, size, size));
        if self.window.len() > start {
            let inside = &mut self.window[start..];
            sort(inside);
            for (rank, bin) in (below..).zip(inside) {
                bin.tally = Tally::of_ranks(rank, rank + 1, size);
            }
        }
    }

    /// Orders the window's bins and joins those that overlap. If many remain, it joins neighbours.
    #[cold]
    pub fn merge(&mut self) {
        sort(&mut self.window);
        self.join(|bin, next| next.low <= bin.high);
        if self.window.len() > MOST_BINS / 2 {
            let inside: f64 = self.window.iter().map(|bin| bin.tally.count).sum();
            let rank = self.level * (self.below.count + inside + self.above.count);
            let mut passed = self.below.count + self.window[0].tally.count;
            self.join(|bin, next| {
                passed += next.tally.count;
                bin.tally.count + next.tally.count <= COARSENESS * (passed - rank).abs()
            });
        }
    }

    /// All the bins in order, each with the tally of itself and those before. The window must be
    /// merged, unless it holds a single trace.
    pub fn cumulative(&self) -> Vec<Bin> {
        let below = self.floor.map(|high| Bin { low: f64::NEG_INFINITY, high, tally: self.below });
        let above = self.ceiling.map(|low| Bin { low, high: f64::INFINITY, tally: self.above });
        let mut tally = Tally::default();
        let accumulate = |bin: &Bin| {
            tally.add(bin.tally);
            Bin { tally, ..*bin }
        };
        below.iter().chain(&self.window).chain(&above).map(accumulate).collect()
    }

    /// Lumps together the bins of a merged window that lie wholly on one side of `kept`.
    pub fn narrow(&mut self, kept: RangeInclusive<f64>) {
        let end = self.window.partition_point(|bin| bin.low <= *kept.end());
        for bin in self.window.drain(end..).rev() {
            self.ceiling = Some(bin.low);
            self.above.add(bin.tally);
        }
        let start = self.window.partition_point(|bin| bin.high < *kept.start());
        for bin in self.window.drain(..start) {
            self.floor = Some(bin.high);
            self.below.add(bin.tally);
        }
    }

    fn join(&mut self, mut belong_together: impl FnMut(&Bin, &Bin) -> bool) {
        self.window.dedup_by(|next, bin| {
            let joins = belong_together(bin, next);
            if joins {
                bin.absorb(next);
            }
            joins
        });
    }
}

fn sort(bins: &mut [Bin]) {
    bins.sort_unstable_by(|a, b| a.low.total_cmp(&b.low));
}

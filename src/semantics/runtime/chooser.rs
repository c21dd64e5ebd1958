//! The source of every random outcome, which samples it or follows a trail.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Beta, Binomial, Distribution, Exp1, Gamma, Poisson, StandardNormal, Triangular, Weibull};

use super::trail::Trail;
use crate::semantics::operation::{BAD_INT, Op, VOID};

/// Each comparison of a search waits for the one before, so a short list is quicker to scan.
const LONGEST_SCAN: usize = 16;

pub struct Chooser {
    generator: Xoshiro256PlusPlus,
    /// The generator as it was last seeded.
    unused: Xoshiro256PlusPlus,
    drew_before: bool,
    key: u64,
    /// Present if outcomes are enumerated.
    pub trail: Option<Box<Trail>>,
    /// While this is set, each pick adds [`VOID`] and its running totals to the list.
    pub notes_picks: bool,
    pub picks: Vec<u64>,
}

/// A place in a stream of random numbers.
pub struct Mark(Xoshiro256PlusPlus);

fn finite(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
}

/// Hashes a word into a key, with the finaliser of SplitMix64. Different words give different results.
pub fn mix(key: u64, word: u64) -> u64 {
    let x = (key ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// One of the outcomes that have a chance.
#[inline(never)]
fn enumerate(trail: &mut Trail, law: Op, a: u64, b: u64) -> i64 {
    let successes = |trials: i64, chance: f64| {
        let possible = (0..=1 << 53).contains(&trials) && (0.0..=1.0).contains(&chance);
        possible.then_some((if chance == 1.0 { trials } else { 0 }, if chance == 0.0 { 0 } else { trials }))
    };
    match law {
        Op::Bernoulli => successes(1, f64::from_bits(a)),
        Op::Binomial => successes(a as i64, f64::from_bits(b)),
        Op::UniformInt => (a as i64 <= b as i64).then_some((a as i64, b as i64)),
        _ => None,
    }
    .map_or(BAD_INT, |(first, last)| trail.choose(first, last))
}

impl Chooser {
    /// The generator of one trace, which depends on nothing else.
    pub fn new(seed: u64, trace: u64) -> Self {
        Self::keyed(mix(mix(0, seed), trace))
    }

    fn keyed(key: u64) -> Self {
        let generator = Xoshiro256PlusPlus::seed_from_u64(key);
        Self {
            unused: generator.clone(),
            generator,
            drew_before: false,
            key,
            trail: None,
            notes_picks: false,
            picks: Vec::new(),
        }
    }

    pub fn restart(&mut self, seed: u64, trace: u64) {
        let Self { generator, unused, key, .. } = Self::new(seed, trace);
        (self.generator, self.unused, self.key, self.drew_before) = (generator, unused, key, false);
    }

    /// Moves to the random numbers of one of a trace's forks.
    pub fn fork(&mut self, seed: u64, trace: u64, stream: u64) {
        *self = Self { drew_before: true, ..Self::keyed(mix(mix(mix(1, seed), trace), stream)) };
    }

    /// Moves to the random numbers that this trace has for an occasion.
    pub fn reseed(&mut self, occasion: [u64; 3]) {
        self.drew_before = self.has_drawn();
        self.generator = Xoshiro256PlusPlus::seed_from_u64(occasion.into_iter().fold(self.key, mix));
        self.unused = self.generator.clone();
    }

    pub fn has_drawn(&self) -> bool {
        self.drew_before || self.generator != self.unused
    }

    #[inline(always)]
    pub fn mark(&self) -> Mark {
        Mark(self.generator.clone())
    }

    #[inline(always)]
    pub fn rewind(&mut self, Mark(generator): Mark) {
        self.generator = generator;
    }

    /// One of `count` equally likely outcomes.
    #[inline(always)]
    pub fn one_of(&mut self, count: usize) -> usize {
        if count == 1 { 0 } else { self.one_of_many(count) }
    }

    #[inline(never)]
    fn one_of_many(&mut self, count: usize) -> usize {
        match &mut self.trail {
            Some(trail) => trail.choose(0, count as i64 - 1) as usize,
            None => self.generator.random_range(0..count as u64) as usize,
        }
    }

    /// The number of one of several weights, in proportion to them, given the bits of their running totals.
    #[inline(always)]
    pub fn pick(&mut self, totals: &[u64], numbers: &[u64]) -> u64 {
        if self.trail.is_some() || totals.is_empty() {
            self.enumerate_picks(numbers)
        } else if self.notes_picks {
            self.note_pick(totals, numbers)
        } else {
            numbers[self.position(totals)]
        }
    }

    #[cold]
    fn note_pick(&mut self, totals: &[u64], numbers: &[u64]) -> u64 {
        self.picks.push(VOID);
        self.picks.extend(totals);
        numbers[self.position(totals)]
    }

    /// The index of one of these weights.
    #[inline(always)]
    pub fn position(&mut self, totals: &[u64]) -> usize {
        let (&whole, earlier) = totals.split_last().expect("there is a weight");
        // Reals that are not negative order as their bits do.
        let point = (f64::from_bits(whole) * self.generator.random::<f64>()).to_bits().min(whole.wrapping_sub(1));
        match *earlier {
            [first] => usize::from(first <= point),
            _ if earlier.len() > LONGEST_SCAN => earlier.partition_point(|&total| total <= point),
            _ => earlier.iter().filter(|&&total| f64::from_bits(total) <= f64::from_bits(point)).count(),
        }
    }

    #[cold]
    fn enumerate_picks(&mut self, numbers: &[u64]) -> u64 {
        let possible = || numbers.iter().copied().filter(|&number| number != VOID);
        possible().nth(self.one_of(possible().count())).unwrap_or(VOID)
    }

    #[inline(always)]
    pub fn unit_exponential(&mut self) -> f64 {
        Exp1.sample(&mut self.generator)
    }

    #[inline(always)]
    pub fn standard_normal(&mut self) -> f64 {
        StandardNormal.sample(&mut self.generator)
    }

    fn sample<T, E>(&mut self, law: Result<impl Distribution<T>, E>) -> Option<T> {
        law.ok().map(|law| law.sample(&mut self.generator))
    }

    #[inline(always)]
    pub fn draw_int(&mut self, law: Op, [a, b, ..]: [u64; 4]) -> i64 {
        let (x, y) = (f64::from_bits(a), f64::from_bits(b));
        if let Some(trail) = &mut self.trail {
            return enumerate(trail, law, a, b);
        }
        match law {
            Op::Bernoulli => (0.0..=1.0).contains(&x).then(|| i64::from(self.generator.random::<f64>() < x)),
            Op::UniformInt => (a as i64 <= b as i64).then(|| self.generator.random_range(a as i64..=b as i64)),
            Op::Poisson if x == 0.0 => Some(0),
            Op::Poisson if x <= 1e18 => self.sample(Poisson::new(x)).map(|count: f64| count as i64),
            // Coin by coin, the count rises with the chance, which keeps a paired comparison paired.
            Op::Binomial if a <= 32 && (0.0..=1.0).contains(&y) => {
                Some((0..a).filter(|_| self.generator.random::<f64>() < y).count() as i64)
            }
            Op::Binomial if (0..=1 << 53).contains(&a) => self.sample(Binomial::new(a, y)).map(|count| count as i64),
            _ => None,
        }
        .unwrap_or(BAD_INT)
    }

    #[inline(always)]
    pub fn draw_real(&mut self, law: Op, arguments: [u64; 4]) -> f64 {
        let [a, b, c, _] = arguments.map(f64::from_bits);
        match law {
            Op::Uniform if a <= b && finite(&[b - a]) => Some(a + (b - a) * self.generator.random::<f64>()),
            Op::Normal | Op::Lognormal if b >= 0.0 && finite(&[a + b]) => {
                let normal = a + b * self.standard_normal();
                Some(if law == Op::Normal { normal } else { normal.exp() })
            }
            Op::ExponentialRate if a > 0.0 && finite(&[a]) => Some(self.unit_exponential() / a),
            Op::ExponentialMean if a > 0.0 && finite(&[a]) => Some(self.unit_exponential() * a),
            Op::Gamma if finite(&[a, b]) => self.sample(Gamma::new(a, b)),
            Op::Weibull if finite(&[a, b]) => self.sample(Weibull::new(b, a)),
            Op::Beta if finite(&[a, b]) => self.sample(Beta::new(a, b)),
            Op::Triangular if finite(&[c - a]) => self.sample(Triangular::new(a, c, b)),
            _ => None,
        }
        .unwrap_or(f64::NAN)
    }
}

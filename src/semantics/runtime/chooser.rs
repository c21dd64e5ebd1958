//! The source of every random outcome.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Beta, Binomial, Distribution, Exp1, Gamma, Poisson, StandardNormal, Triangular, Weibull};

use crate::semantics::operation::{BAD_INT, Op};

pub struct Chooser(Xoshiro256PlusPlus);

fn finite(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
}

impl Chooser {
    /// The generator of one trace, which depends on nothing else.
    pub fn new(seed: u64, trace: u64) -> Self {
        // Scrambling the seed first keeps the traces of nearby seeds apart.
        let key: u64 = Xoshiro256PlusPlus::seed_from_u64(seed).random();
        let index: u64 = Xoshiro256PlusPlus::seed_from_u64(!trace).random();
        Self(Xoshiro256PlusPlus::seed_from_u64(key ^ index))
    }

    /// One of `count` equally likely outcomes.
    #[inline(always)]
    pub fn one_of(&mut self, count: usize) -> usize {
        if count == 1 { 0 } else { self.0.random_range(0..count as u64) as usize }
    }

    #[inline(always)]
    pub fn unit_exponential(&mut self) -> f64 {
        Exp1.sample(&mut self.0)
    }

    #[inline(always)]
    pub fn standard_normal(&mut self) -> f64 {
        StandardNormal.sample(&mut self.0)
    }

    fn sample<T, E>(&mut self, law: Result<impl Distribution<T>, E>) -> Option<T> {
        law.ok().map(|law| law.sample(&mut self.0))
    }

    #[inline(always)]
    pub fn draw_int(&mut self, law: Op, [a, b, ..]: [u64; 4]) -> i64 {
        let (x, y) = (f64::from_bits(a), f64::from_bits(b));
        match law {
            Op::Bernoulli => (0.0..=1.0).contains(&x).then(|| i64::from(self.0.random::<f64>() < x)),
            Op::UniformInt => (a as i64 <= b as i64).then(|| self.0.random_range(a as i64..=b as i64)),
            Op::Poisson if x == 0.0 => Some(0),
            Op::Poisson if x <= 1e18 => self.sample(Poisson::new(x)).map(|count: f64| count as i64),
            Op::Binomial if (0..=1 << 53).contains(&a) => self.sample(Binomial::new(a, y)).map(|count| count as i64),
            _ => None,
        }
        .unwrap_or(BAD_INT)
    }

    #[inline(always)]
    pub fn draw_real(&mut self, law: Op, arguments: [u64; 4]) -> f64 {
        let [a, b, c, _] = arguments.map(f64::from_bits);
        match law {
            Op::Uniform if a <= b && finite(&[b - a]) => Some(a + (b - a) * self.0.random::<f64>()),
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

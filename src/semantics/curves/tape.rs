//! The operations of one evaluation, and the recurrences that give their series one power at a time.

use super::polynomial::{Curve, TERMS, Terms};

/// The index of a series on the tape.
pub type Node = usize;

/// How a series follows from earlier ones. Its value now is given; this gives the other coefficients.
#[derive(Clone, Copy)]
pub enum Step {
    /// `ka a + kb b`.
    Sum(Node, f64, Node, f64),
    Product(Node, Node),
    Quotient(Node, Node),
    Exp(Node),
    Ln(Node),
    /// The next node is the cosine.
    Sine(Node),
    /// Of a base that is not zero now.
    Power(Node, f64),
    /// A function with no series at this point.
    Singular(Node),
    /// An `exp` in a divisor that is too large for a series, and is held still.
    Huge(Node),
}

/// The series `scale * node`, moved to start at `value`. Most linear arithmetic needs no node of its own.
#[derive(Clone, Copy)]
pub struct View {
    pub node: Node,
    pub scale: f64,
    pub value: f64,
}

#[derive(Default)]
pub struct Tape {
    pub series: Vec<Terms>,
    /// The steps that have yet to be worked out.
    pub steps: Vec<(Node, Step)>,
    /// Variables, each the integral of its derivative.
    pub integrals: Vec<(Node, View)>,
}

/// The sum of the terms from 1 to `K`. Those at the ends hold the latest coefficients, so the others go first.
#[inline(always)]
fn newest_last<const K: usize>(term: impl Fn(usize) -> f64) -> f64 {
    let mut sum = -0.0;
    for j in 2..K {
        sum += term(j);
    }
    if K == 1 { term(1) } else { sum + term(1) + term(K) }
}

impl Tape {
    pub fn clear(&mut self) {
        self.series.clear();
        self.steps.clear();
        self.integrals.clear();
    }

    #[inline]
    pub fn known(&mut self, curve: &Curve) -> Node {
        self.series.push(curve.c);
        self.series.len() - 1
    }

    #[inline]
    pub fn step(&mut self, step: Step, value: f64) -> Node {
        self.steps.push((self.series.len(), step));
        self.known(&Curve::line(value, 0.0))
    }

    #[inline]
    pub fn value(&self, node: Node) -> f64 {
        self.series[node][0]
    }

    #[inline]
    pub fn curve(&self, node: Node) -> Curve {
        Curve::new(self.series[node])
    }

    #[inline]
    pub fn seen(&self, view: View) -> Curve {
        self.curve(view.node).scaled(view.scale, view.value)
    }

    /// Works out every coefficient of the steps and integrals.
    pub fn expand(&mut self) {
        macro_rules! powers {
            ($($power:literal)*) => {{
                const { assert!([$($power),*].len() + 1 == TERMS) };
                $(self.power::<$power>();)*
            }};
        }
        powers!(1 2 3 4 5 6 7 8 9 10 11);
    }

    /// A constant power lets the sums unroll.
    #[inline(always)]
    fn power<const K: usize>(&mut self) {
        let (series, reciprocal) = (&mut self.series[..], 1.0 / K as f64);
        for &(variable, derivative) in &self.integrals {
            series[variable][K] = if K == 1 {
                derivative.value
            } else {
                series[derivative.node][K - 1] * (derivative.scale * reciprocal)
            };
        }
        // The coefficient of the integral of `a' b`.
        let chain = |a: &Terms, b: &Terms| newest_last::<K>(|j| j as f64 * reciprocal * a[j] * b[K - j]);
        // The coefficient of a square, less its terms with `a[K]`.
        let square = |a: &Terms| {
            let middle = if K.is_multiple_of(2) { 0.5 * a[K / 2] * a[K / 2] } else { 0.0 };
            2.0 * (1..K.div_ceil(2)).rfold(middle, |sum, j| sum + a[j] * a[K - j])
        };
        for &(node, step) in &self.steps {
            let own = &series[node];
            series[node][K] = match step {
                Step::Sum(a, ka, b, kb) => ka * series[a][K] + kb * series[b][K],
                Step::Product(a, b) if a == b => square(&series[a]) + 2.0 * series[a][0] * series[a][K],
                Step::Product(a, b) => {
                    let (a, b) = (&series[a], &series[b]);
                    newest_last::<K>(|j| a[j] * b[K - j]) + a[0] * b[K]
                }
                Step::Quotient(a, b) => {
                    let b = &series[b];
                    (series[a][K] - newest_last::<K>(|j| b[j] * own[K - j])) / b[0]
                }
                Step::Exp(a) => chain(&series[a], own),
                Step::Ln(a) => (series[a][K] - chain(own, &series[a])) / series[a][0],
                Step::Sine(a) => {
                    let (sine, cosine) = (chain(&series[a], &series[node + 1]), -chain(&series[a], own));
                    series[node + 1][K] = cosine;
                    sine
                }
                Step::Power(a, 0.5) => (series[a][K] - square(own)) * (0.5 / own[0]),
                Step::Power(a, exponent) => {
                    let (a, weight) = (&series[a], |j: usize| (exponent * j as f64 - (K - j) as f64) * reciprocal);
                    newest_last::<K>(|j| weight(j) * a[j] * own[K - j]) / a[0]
                }
                Step::Singular(_) | Step::Huge(_) => 0.0,
            };
        }
    }
}

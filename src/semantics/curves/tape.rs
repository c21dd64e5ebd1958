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
        let chain = |a: &Terms, b: &Terms| (1..=K).fold(0.0, |sum, j| sum + j as f64 * reciprocal * a[j] * b[K - j]);
        for &(node, step) in &self.steps {
            let own = &series[node];
            series[node][K] = match step {
                Step::Sum(a, ka, b, kb) => ka * series[a][K] + kb * series[b][K],
                Step::Product(a, b) => {
                    let (a, b) = (&series[a], &series[b]);
                    (1..K).fold(0.0, |sum, j| sum + a[j] * b[K - j]) + (a[0] * b[K] + a[K] * b[0])
                }
                Step::Quotient(a, b) => {
                    let b = &series[b];
                    (series[a][K] - (1..=K).rev().fold(0.0, |sum, j| sum + b[j] * own[K - j])) / b[0]
                }
                Step::Exp(a) => chain(&series[a], own),
                Step::Ln(a) => (series[a][K] - chain(own, &series[a])) / series[a][0],
                Step::Sine(a) => {
                    let (sine, cosine) = (chain(&series[a], &series[node + 1]), -chain(&series[a], own));
                    series[node + 1][K] = cosine;
                    sine
                }
                Step::Power(a, exponent) => (exponent * chain(&series[a], own) - chain(own, &series[a])) / series[a][0],
                Step::Singular(_) | Step::Huge(_) => 0.0,
            };
        }
    }
}

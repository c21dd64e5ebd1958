//! When a curve next reaches zero.

use super::polynomial::Curve;

/// Stopping short is safe: the caller looks again from there.
const MAX_ROUNDS: usize = 100;
/// The advances that share one bound on the curvature, before a tighter one is worked out.
const ADVANCES: usize = 6;

/// How far a curve with this value and slope stays positive, if it bends down by at most `pull` times the square.
#[inline]
fn safe_advance(value: f64, slope: f64, pull: f64) -> f64 {
    let root = match (slope * slope + 4.0 * pull * value).sqrt() {
        root @ 1e-150..1e150 => root,
        _ => slope.hypot(2.0 * pull.sqrt() * value.sqrt()),
    };
    match slope < 0.0 {
        true => 2.0 * value / (root - slope),
        false if pull > 0.0 => (slope + root) / (2.0 * pull),
        false => f64::INFINITY,
    }
}

/// A quick test that a curve stays above the noise. Without its rising higher terms it bends down, so its ends tell.
#[inline]
fn stays_clear(curve: &Curve, noise: f64, span: f64) -> bool {
    let c = std::array::from_fn(|k| if k >= 2 && curve.c[k] < 0.0 { curve.c[k] } else { 0.0 });
    let (start, line) = (curve.c[0], curve.c[0] + curve.c[1] * span);
    start > noise && span > 0.0 && span.is_finite() && line - (Curve { c, ..*curve }).size_at(span) > noise
}

/// The first delay up to `span` at which `curve`, which starts positive, reaches zero or turns within `noise` of it.
///
/// Each advance goes only as far as a parabola that lies below the curve stays positive, so no root is stepped over.
pub fn first_touch(mut curve: Curve, noise: f64, span: f64) -> f64 {
    if stays_clear(&curve, noise, span) {
        return f64::INFINITY;
    }
    let mut start = 0.0;
    let mut trusted = if span.is_finite() || curve.len <= 3 { span } else { 1.0 };
    for _ in 0..MAX_ROUNDS {
        let [mut value, mut slope, bend, ..] = curve.c;
        if value <= noise && (start > 0.0 || value <= 0.0) {
            let to_vertex = if bend > 0.0 { -slope / (2.0 * bend) } else { f64::INFINITY };
            return start + if slope < 0.0 { (value / -slope).min(to_vertex) } else { 0.0 };
        }
        if curve.terms().iter().all(|&coefficient| coefficient >= 0.0) {
            return f64::INFINITY;
        }
        let downward = |k: usize| (-curve.c[k]).max(0.0) * (k * (k - 1) / 2) as f64;
        let pull = ((3..curve.len).rfold(0.0, |sum, k| (sum + downward(k)) * trusted) - bend).max(0.0);
        let mut delay = 0.0;
        for _ in 0..ADVANCES {
            let safe = delay + safe_advance(value, slope, pull);
            delay = safe.min(trusted);
            if start + delay >= span {
                return if safe > trusted || start + safe > span { f64::INFINITY } else { span };
            }
            (value, slope, _) = curve.probe(delay);
            if slope < 0.0 && value.abs() < -slope * delay * 1e-10 {
                return start + (delay + value / -slope);
            } else if value <= noise || safe > trusted {
                break;
            }
        }
        if start + delay == start {
            break;
        }
        (start, curve) = (start + delay, curve.shifted(delay));
        trusted = if curve.len <= 3 { span - start } else { (4.0 * delay).min(span - start) };
    }
    start
}

/// Whether a difference is more than rounding.
pub fn is_apart(value: f64, noise: f64) -> bool {
    value.abs() > noise || value.is_infinite()
}

/// The sign of `curve` just after now, and how long it lasts. Within `noise` of zero, the curve counts as zero now.
pub fn sign_after(curve: &Curve, noise: f64, span: f64) -> (i64, f64) {
    let value = curve.c[0];
    if is_apart(value, noise) {
        let sign = value.signum();
        let lasts =
            if value.is_finite() { first_touch(curve.scaled(sign, value.abs()), noise, span) } else { f64::INFINITY };
        return (sign as i64, lasts);
    }
    let Some(lead) = (1..curve.len).find(|&k| curve.c[k] != 0.0) else { return (0, f64::INFINITY) };
    if noise == 0.0 {
        let sign = curve.c[lead].signum();
        let reduced = std::array::from_fn(|k| curve.c.get(k + lead).map_or(0.0, |c| sign * c));
        return (sign as i64, first_touch(Curve::new(reduced), 0.0, span));
    }
    // At a tangent the slope is rounding error, so the side on which the curve leaves the noise decides.
    let straight = 3.0 * noise / curve.c[1].abs();
    let (sign, exit) = if straight < span && curve.scaled(1.0, 0.0).size_at(straight) < 3.001 * noise {
        (curve.c[1].signum(), straight)
    } else {
        let [down, up] = [1.0, -1.0].map(|sign| first_touch(curve.scaled(sign, 3.0 * noise), noise / 8.0, span));
        if up < down { (1.0, up) } else { (-1.0, down) }
    };
    if exit.is_infinite() {
        return (0, f64::INFINITY);
    }
    let outside = curve.shifted(exit);
    (sign as i64, exit + first_touch(outside.scaled(sign, outside.c[0].abs()), noise, span - exit))
}

impl Curve {
    /// The least and the greatest value up to `delay`.
    #[inline]
    pub fn range(&self, delay: f64) -> (f64, f64) {
        if self.len <= 2 {
            let end = self.c[0] + if self.is_constant() { 0.0 } else { self.c[1] * delay };
            return if end < self.c[0] { (end, self.c[0]) } else { (self.c[0], end) };
        }
        let (slope, mut turn) = (self.derivative(), 0.0);
        let mut range = (self.c[0], self.c[0]);
        // The slope has fewer roots than terms; the spare turns are for searches that stop short.
        for turns_left in (0..4 * self.len.saturating_sub(1)).rev() {
            let noise = 16.0 * f64::EPSILON * slope.size_at(turn);
            let lasts =
                if turns_left == 0 { f64::INFINITY } else { sign_after(&slope.shifted(turn), noise, delay - turn).1 };
            turn = (turn + lasts).min(delay);
            let (value, ..) = self.probe(turn);
            range = (range.0.min(value), range.1.max(value));
            if turn >= delay {
                break;
            }
        }
        range
    }

    /// The integral up to `delay`.
    #[inline]
    pub fn area(&self, delay: f64) -> f64 {
        self.terms().iter().enumerate().rfold(0.0, |sum, (k, coefficient)| (sum + coefficient / (k + 1) as f64) * delay)
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn with_roots(roots: &[f64]) -> Curve {
        let times = |product: Curve, root: &f64| {
            Curve::new(std::array::from_fn(|k| {
                product.c[k] - k.checked_sub(1).map_or(0.0, |lower| product.c[lower] / root)
            }))
        };
        roots.iter().fold(Curve::line(1.0, 0.0), times)
    }

    #[test]
    fn finds_the_first_of_known_roots() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        for _ in 0..2000 {
            let scale = 10f64.powi(random.random_range(-6..7));
            let roots: Vec<f64> =
                (0..random.random_range(1..8)).map(|_| scale * random.random_range(-3.0..3.0)).collect();
            let first = roots.iter().copied().filter(|&root| root > 0.0).fold(f64::INFINITY, f64::min);
            for span in [f64::INFINITY, scale] {
                let found = first_touch(with_roots(&roots), 1e-15, span);
                let expected = if first <= span { first } else { f64::INFINITY };
                assert!(found == expected || (found - expected).abs() < 1e-7 * scale, "{roots:?}: {found}");
            }
        }
    }

    #[test]
    fn finds_a_tangent_and_keeps_its_side() {
        let curve = with_roots(&[0.7, 0.7, -2.0]);
        let (sign, touch) = sign_after(&curve, 1e-13, f64::INFINITY);
        assert_eq!(sign, 1);
        assert!((touch - 0.7).abs() < 1e-6);
        assert_eq!(sign_after(&curve.shifted(touch), 1e-13, f64::INFINITY), (1, f64::INFINITY));
    }
}

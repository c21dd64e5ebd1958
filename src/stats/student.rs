//! Critical values of Student's distribution, and of the normal one as its limit.

use super::beta::{Beta, Chance};
use super::interval::edge;

/// Beyond this many degrees of freedom the critical value no longer changes.
const NEARLY_NORMAL: f64 = 1e7;

/// The t that |T| exceeds with probability `alpha`, for positive degrees of `freedom`.
pub(super) fn critical_t(freedom: f64, alpha: f64) -> f64 {
    let freedom = freedom.min(NEARLY_NORMAL);
    let law = Beta { a: freedom / 2.0, b: 0.5 };
    edge(1e-20, 1e100, |t| {
        let total = freedom + t * t;
        law.mass_below(Chance { value: freedom / total, complement: t * t / total }) <= alpha
    })
}

/// The z that a standard normal |Z| exceeds with probability `alpha`.
pub(super) fn critical_z(alpha: f64) -> f64 {
    edge(0.0, 40.0, |z| 2.0 * cdflib::special::cumnor(-z).0 <= alpha)
}

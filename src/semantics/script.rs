//! A behaviour of a fixed population, told by its choices, so that the step function can run it.

/// A draw's outcome is its value, with 1 for a true `bernoulli`. That of a `choose` is the rank, from 0, of its arm
/// among those that have a chance. Every draw that runs is listed, in order, even if it has only one outcome.
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// The outcomes of the draws that make the first state.
    pub start: Vec<i64>,
    pub firings: Vec<Firing>,
    /// For a lasso: the earlier state that the last one equals, counted from 0. A deadlock names itself.
    pub returns_to: Option<usize>,
}

/// One event, after time has passed if nothing was enabled.
#[derive(Clone, Debug)]
pub struct Firing {
    /// The entity, as a family and an offset from its first member.
    pub instance: (usize, usize),
    /// An index into its type's triggers.
    pub trigger: usize,
    pub draws: Vec<i64>,
}

//! Seeded random Petri nets, and what the definitions say of them when every marking and input is tried.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub const INPUTS: usize = 3;
/// A net in which a place gets more tokens than this is taken to be unbounded.
const MOST_TOKENS: u8 = 5;

type Marking = Vec<u8>;
/// One bit for each input.
type Inputs = usize;

enum Guard {
    Place(usize),
    Input(usize),
    Not(Box<Guard>),
    Joined(&'static str, Box<[Guard; 2]>),
}

impl Guard {
    fn random(rng: &mut Xoshiro256PlusPlus, depth: u32) -> Self {
        match rng.random_range(0..if depth == 0 { 2 } else { 5 }) {
            0 => Self::Input(rng.random_range(0..INPUTS)),
            1 => Self::Not(Box::new(Self::random(rng, depth.saturating_sub(1)))),
            kind => Self::Joined(["&", "|", "<->"][kind - 2], Box::new([(); 2].map(|()| Self::random(rng, depth - 1)))),
        }
    }

    fn holds(&self, marking: &Marking, inputs: Inputs) -> bool {
        match self {
            Self::Place(place) => marking[*place] > 0,
            Self::Input(input) => inputs >> input & 1 == 1,
            Self::Not(inner) => !inner.holds(marking, inputs),
            Self::Joined(operator, sides) => {
                match (*operator, sides.each_ref().map(|side| side.holds(marking, inputs))) {
                    ("&", [a, b]) => a && b,
                    ("|", [a, b]) => a || b,
                    (_, [a, b]) => a == b,
                }
            }
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Place(place) => format!("p{place}"),
            Self::Input(input) => format!("x{input}"),
            Self::Not(inner) => format!("!{}", inner.text()),
            Self::Joined(operator, sides) => format!("({} {operator} {})", sides[0].text(), sides[1].text()),
        }
    }
}

struct Transition {
    from: BTreeSet<usize>,
    to: BTreeSet<usize>,
    guard: Guard,
    /// A place that the guard reads, besides `from`.
    reads: Option<usize>,
}

impl Transition {
    fn is_enabled(&self, marking: &Marking, inputs: Inputs) -> bool {
        self.from.iter().all(|&place| marking[place] > 0) && self.guard.holds(marking, inputs)
    }

    fn fire(&self, marking: &Marking) -> Marking {
        let count =
            |(place, tokens)| tokens + u8::from(self.to.contains(&place)) - u8::from(self.from.contains(&place));
        marking.iter().copied().enumerate().map(count).collect()
    }
}

/// Each place `p0` has an output `y0`.
pub struct RandomNet {
    pub initial: Marking,
    transitions: Vec<Transition>,
    /// For each place, the inputs that it lists.
    pub listed: Vec<Inputs>,
}

/// What can be reached from `start`, unless the tokens grow too many.
fn closure(start: &Marking, next: impl Fn(&Marking) -> Vec<Marking>) -> Option<BTreeSet<Marking>> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![start.clone()]);
    while let Some(marking) = pending.pop() {
        if marking.iter().any(|&tokens| tokens > MOST_TOKENS) {
            return None;
        } else if found.insert(marking.clone()) {
            pending.extend(next(&marking));
        }
    }
    Some(found)
}

impl RandomNet {
    /// A ring with some changes, since arcs drawn at random seldom make a live net.
    pub fn new(seed: u64) -> Self {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let places = rng.random_range(2..6);
        let initial = (0..places).map(|place| u8::from(place == 0 || rng.random_bool(0.1))).collect();
        let transition = |index: usize| {
            let mut ends = |ring: usize| {
                let first = if index < places { ring % places } else { rng.random_range(0..places) };
                [first].into_iter().chain(rng.random_bool(0.08).then(|| rng.random_range(0..places))).collect()
            };
            let (from, to, mut guard) = (ends(index), ends(index + 1), Guard::random(rng, 2));
            let reads = rng.random_bool(0.1).then(|| rng.random_range(0..places));
            if let Some(place) = reads {
                guard = Guard::Joined("<->", Box::new([guard, Guard::Place(place)]));
            }
            Transition { from, to, guard, reads }
        };
        let transitions = (0..places + seed as usize % 3).map(transition).collect();
        let listed = (0..places).map(|_| rng.random_range(0..8) | rng.random_range(0..8)).collect();
        Self { initial, transitions, listed }
    }

    pub fn text(&self) -> String {
        let places = 0..self.initial.len();
        let each = |item: &dyn Fn(usize) -> String| places.clone().map(item).collect::<String>();
        let rule = |transition: &Transition| {
            let Transition { from, to, guard, .. } = transition;
            let next = from.iter().map(|place| format!("!p{place}")).chain(to.iter().map(|place| format!("p{place}")));
            let needs: String = from.iter().map(|place| format!("p{place} & ")).collect();
            format!("{needs}{} -> X ({});\n", guard.text(), next.collect::<Vec<_>>().join(" & "))
        };
        let free = |place: usize| {
            let inputs = (0..INPUTS).filter(|input| self.listed[place] >> input & 1 == 1);
            inputs.map(|input| format!("p{place} -> (!x{input} | x{input});\n")).collect()
        };
        format!(
            "VARIABLES\nplaces: {}\ninputs: x0, x1, x2\noutputs: {}\nINITIALLY\n{}\nTRANSITIONS\n{}OUTPUTS\n{}INPUTS\n{}",
            each(&|place| format!("p{place}, ")),
            each(&|place| format!("y{place}, ")),
            each(&|place| format!("{}p{place}; ", if self.initial[place] == 0 { "!" } else { "" })),
            self.transitions.iter().map(rule).collect::<String>(),
            each(&|place| format!("p{place} -> y{place};\n")),
            each(&free),
        )
    }

    fn enabled(&self, marking: &Marking, inputs: Inputs) -> Vec<&Transition> {
        self.transitions.iter().filter(|transition| transition.is_enabled(marking, inputs)).collect()
    }

    /// The marking after all enabled transitions have fired together.
    pub fn step(&self, marking: &Marking, inputs: Inputs) -> Marking {
        let fired = self.enabled(marking, inputs);
        let stays = |place| marking[place] > 0 && fired.iter().all(|transition| !transition.from.contains(&place));
        let is_marked = |place| stays(place) || fired.iter().any(|transition| transition.to.contains(&place));
        (0..marking.len()).map(|place| u8::from(is_marked(place))).collect()
    }

    /// Whether no transition can fire under the inputs that the marking leaves free.
    pub fn is_deadlocked(&self, marking: &Marking) -> bool {
        let free = self.free_inputs(marking);
        (0..1 << INPUTS).all(|inputs| self.enabled(marking, inputs & free).is_empty())
    }

    pub fn free_inputs(&self, marking: &Marking) -> Inputs {
        marking.iter().zip(&self.listed).filter(|(tokens, _)| **tokens > 0).fold(0, |all, (_, listed)| all | listed)
    }

    fn after_one(&self, marking: &Marking, inputs: Inputs) -> Vec<Marking> {
        self.enabled(marking, inputs).iter().map(|transition| transition.fire(marking)).collect()
    }

    fn reachable(&self, from: &Marking) -> Option<BTreeSet<Marking>> {
        closure(from, |marking| (0..1 << INPUTS).flat_map(|inputs| self.after_one(marking, inputs)).collect())
    }

    fn is_deterministic_at(&self, marking: &Marking, inputs: Inputs) -> bool {
        let enabled = self.enabled(marking, inputs);
        let robs = |first: &Transition, second: &Transition| {
            let after = first.fire(marking);
            let is_lost = |&place: &usize| marking[place] > 0 && after[place] == 0;
            !std::ptr::eq(first, second) && second.from.iter().chain(&second.reads).any(is_lost)
        };
        let returns = |next: &Marking| closure(next, |later| self.after_one(later, inputs)).unwrap().contains(marking);
        !enabled.iter().any(|first| enabled.iter().any(|second| robs(first, second)))
            && !self.after_one(marking, inputs).iter().any(returns)
    }

    /// The structural verdicts. Of an unbounded net, only that it is not safe.
    pub fn structure(&self) -> BTreeMap<&'static str, bool> {
        let Some(all) = self.reachable(&self.initial) else { return [("safe", false)].into() };
        let futures: Vec<_> = all.iter().map(|marking| self.reachable(marking).unwrap()).collect();
        let fires = |transition: &Transition, future: &BTreeSet<Marking>| {
            future.iter().any(|marking| (0..1 << INPUTS).any(|inputs| transition.is_enabled(marking, inputs)))
        };
        let is_deterministic = |marking| (0..1 << INPUTS).all(|inputs| self.is_deterministic_at(marking, inputs));
        BTreeMap::from([
            ("live", futures.iter().all(|future| self.transitions.iter().all(|transition| fires(transition, future)))),
            ("safe", all.iter().flatten().all(|&tokens| tokens <= 1)),
            ("reversible", futures.iter().all(|future| future.contains(&self.initial))),
            ("deterministic", all.iter().all(is_deterministic)),
        ])
    }
}

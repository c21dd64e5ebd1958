//! The online monitor against a naive offline one, on random formulas and traces.
//!
//! Everything happens at multiples of a tenth, so between two of them every formula is constant. The naive monitor
//! applies the definitions to that finite list of positions, in whole numbers.

use std::collections::HashMap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Monitor, Position, Readers, Reading, Shape};
use crate::ir::Formula;

const ENTITIES: usize = 3;
const TICKS: usize = 14;

/// A state, or the open stretch between two ticks.
struct Moment {
    /// In half ticks, so that a stretch has an odd time.
    time: usize,
    place: u32,
    alive: [bool; ENTITIES],
    /// Decides every atom. It often stays the same, so that atoms hold for a while.
    salt: u64,
}

struct Case {
    random: Xoshiro256PlusPlus,
    atoms: usize,
}

impl Case {
    fn formula(&mut self, depth: u32) -> Formula {
        let kind = if depth == 0 { 0 } else { self.random.random_range(0..10) };
        let (from, width) = (self.random.random_range(-2..4).max(0), self.random.random_range(0..5));
        let (from, to) = (f64::from(from) / 10.0, f64::from(from + width) / 10.0);
        let mut part = || Box::new(self.formula(depth - 1));
        match kind {
            1 | 2 => Formula::Not(part()),
            3 => Formula::Or(vec![*part(), part().negated()]),
            4 | 5 => Formula::Until { hold: None, from, to, goal: part() },
            6 | 7 => Formula::Until { hold: Some(part()), from, to, goal: part() },
            8 => Formula::Next(part()),
            9 => Formula::Exists(0, part()),
            _ => {
                self.atoms += 1;
                Formula::Atom(self.atoms - 1)
            }
        }
    }

    /// The last moment lasts for ever.
    fn trace(&mut self) -> Vec<Moment> {
        let lives: [(usize, usize); ENTITIES] = std::array::from_fn(|_| {
            let born = self.random.random_range(0..8usize).saturating_sub(3);
            (born, born + self.random.random_range(1..8))
        });
        let (mut moments, mut salt, mut events) = (Vec::new(), self.random.random(), 0);
        for tick in 0..TICKS {
            let states = self.random.random_range(-3..3i32).max(0) as u32 + 1;
            for place in 0..=states {
                events += usize::from(place > 0 && place < states);
                salt = if self.random.random_bool(0.3) { self.random.random() } else { salt };
                let alive = lives.map(|(born, died)| (born..died).contains(&events));
                moments.push(Moment { time: 2 * tick + usize::from(place == states), place, alive, salt });
            }
        }
        // A formula's look ahead needs positions to land on.
        let last = moments.last().expect("there are ticks");
        let (alive, salt) = (last.alive, last.salt);
        moments.extend((2 * TICKS..2 * TICKS + 140).map(|time| Moment { time, place: 0, alive, salt }));
        moments
    }
}

fn truth(moment: &Moment, atom: usize, bound: &[usize]) -> bool {
    let key = bound.iter().fold(atom as u64, |key, &entity| key * 7 + entity as u64 + 1);
    Xoshiro256PlusPlus::seed_from_u64(moment.salt ^ key).random_bool(0.55)
}

struct Naive<'a> {
    trace: &'a [Moment],
    /// The moment after the last event, from which the state repeats.
    last_event: usize,
    known: HashMap<(*const Formula, usize, Vec<usize>), bool>,
}

impl Naive<'_> {
    fn holds(&mut self, formula: &Formula, at: usize, bound: &[usize]) -> bool {
        let (trace, key) = (self.trace, (std::ptr::from_ref(formula), at, bound.to_vec()));
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let holds = match formula {
            Formula::Paths { .. } => unreachable!("no CTL is generated"),
            Formula::Atom(atom) => truth(&trace[at], *atom, bound),
            Formula::Not(inner) => !self.holds(inner, at, bound),
            Formula::Or(parts) => parts.iter().any(|part| self.holds(part, at, bound)),
            Formula::Exists(_, body) => (0..ENTITIES)
                .any(|entity| trace[at].alive[entity] && self.holds(body, at, &[bound, &[entity]].concat())),
            Formula::Next(inner) => {
                let next = (at + 1..=self.last_event).find(|&later| is_event(&trace[later]));
                self.holds(inner, next.unwrap_or(at), bound)
            }
            Formula::Until { hold, from, to, goal } => {
                let [from, to] = [from, to].map(|bound| trace[at].time + (bound * 20.0).round() as usize);
                (at..trace.len()).filter(|&later| (from..=to).contains(&trace[later].time)).any(|later| {
                    // Any position in a later stretch has others of that stretch before it.
                    let before = at..later + usize::from(later > at && trace[later].time % 2 == 1);
                    self.holds(goal, later, bound)
                        && hold.as_ref().is_none_or(|hold| before.into_iter().all(|each| self.holds(hold, each, bound)))
                })
            }
        };
        self.known.insert(key, holds);
        holds
    }
}

fn is_event(moment: &Moment) -> bool {
    moment.time.is_multiple_of(2) && moment.place > 0
}

/// Feeds the trace as the sampler would. With `eager`, it judges after every state.
fn online(shape: &Shape, monitor: &mut Monitor<()>, trace: &[Moment], last_event: usize, eager: bool) -> bool {
    monitor.reset();
    let mut alive = [false; ENTITIES];
    for (index, moment) in trace[..trace.len() - 140].iter().enumerate().filter(|(_, moment)| moment.time % 2 == 0) {
        let position = Position::at(moment.time as f64 * 0.05, moment.place);
        if monitor.deadline() < position.time - 1e-9
            && let Ok(Some(decision)) = monitor.judge(Position::after(monitor.deadline() + 1e-12))
        {
            return decision.holds;
        }
        if is_event(moment) {
            monitor.note_event(position);
        }
        if index == last_event {
            monitor.note_halt(position);
        }
        for (entity, was_alive) in alive.iter_mut().enumerate() {
            match (std::mem::replace(was_alive, moment.alive[entity]), moment.alive[entity]) {
                (false, true) => monitor.note_birth(entity, 0, position),
                (true, false) => monitor.note_death(entity, position),
                _ => {}
            }
        }
        let read = |atom, bound: &[usize]| Reading::Known {
            at: truth(moment, atom, bound),
            after: truth(&trace[index + 1], atom, bound),
        };
        shape.scopes[0].atoms.iter().for_each(|&atom| monitor.note(atom, position, read(atom, &[])));
        monitor.read(Readers::Newborn, position, |atom, bound| Some(read(atom, bound)));
        monitor.read(Readers::OfType(0), position, |atom, bound| Some(read(atom, bound)));
        if (eager || monitor.is_due())
            && let Ok(Some(decision)) = monitor.judge(position.next())
        {
            return decision.holds;
        }
    }
    monitor.judge(Position::END).ok().flatten().expect("a whole trace decides every formula").holds
}

#[test]
fn agrees_with_the_naive_monitor() {
    let mut successes = 0;
    for seed in 0..6000 {
        let mut case = Case { random: Xoshiro256PlusPlus::seed_from_u64(seed), atoms: 0 };
        let formula = case.formula(1 + seed as u32 % 5);
        let shape = Shape::new(&formula);
        let mut monitor = Monitor::new(&shape);
        for eager in [false, true] {
            let trace = case.trace();
            let last_event = trace.iter().rposition(is_event).unwrap_or(0);
            let expected = Naive { trace: &trace, last_event, known: HashMap::new() }.holds(&formula, 0, &[]);
            assert_eq!(online(&shape, &mut monitor, &trace, last_event, eager), expected, "seed {seed}: {formula:?}");
            successes += u32::from(expected);
        }
    }
    assert!((4000..8000).contains(&successes), "the cases are lopsided: {successes}");
}

#[test]
fn keeps_only_what_the_inner_bound_needs() {
    let eventually = |to, goal| Formula::Until { hold: None, from: 0.0, to, goal: Box::new(goal) };
    let shape = Shape::new(&eventually(1e9, eventually(3.0, Formula::Atom(0)).negated()).negated());
    let mut monitor = Monitor::<()>::new(&shape);
    monitor.reset();
    for tick in 0..100_000 {
        let (position, value) = (Position::at(f64::from(tick), 0), tick % 2 == 0);
        monitor.note(0, position, Reading::Known { at: value, after: value });
        if monitor.is_due() {
            assert_eq!(monitor.judge(position.next()), Ok(None));
        }
        assert!(monitor.record.size < 50);
    }
}

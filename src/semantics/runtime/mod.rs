//! The part of a running model that is the same for every model, and the host of its generated code.

mod absorption;
mod agenda;
mod atlas;
mod bits;
mod chain;
mod chooser;
mod codec;
mod enumeration;
mod fork;
mod growth;
mod hull;
mod journal;
mod levels;
mod lists;
mod pack;
mod population;
mod post;
mod precise;
mod progress;
mod region;
mod schedule;
mod snapshot;
mod states;
mod trail;
mod transit;
mod travel;
mod unpack;
mod world;

use std::sync::Arc;

pub use absorption::{Effort, Search};
pub use agenda::Agenda;
pub use bits::width;
pub use chain::{Earned, Pause};
pub use chooser::mix;
pub use codec::{Codec, MAX_CROWD};
pub use fork::Saved;
pub use levels::LEVEL_WORDS;
pub use pack::Workspace;
pub use precise::SUM_WORDS;
pub use snapshot::Snapshot;
pub use world::{Luck, World};

use super::curves::{self, Curve, Expansion, View};
use super::fault::{Halt, Limits};
use super::journal::Entry;
use super::operation::{BAD_INT, Op};
use super::plan::{Plan, record, word};
use crate::exec::{Host, Memory};
use crate::ir::Comparison;
use chooser::Chooser;
use growth::Growth;
use levels::Levels;
use population::Population;
use post::Post;
use region::Region;
use schedule::{Schedule, State};

/// The work between two looks at the limits.
const TANK: i64 = 4096;

/// Has a say in whether a trace goes on.
pub trait Supervisor: Send + Sync {
    /// Asked now and then, with the memory that the trace needs. It may keep the trace waiting.
    fn permits(&self, bytes: usize) -> bool;
}

/// The conditions under which traces run.
#[derive(Clone)]
pub struct Environment {
    pub limits: Limits,
    /// The relative error of integration.
    pub tolerance: f64,
    pub supervisor: Option<Arc<dyn Supervisor>>,
}

/// What the observer has yet to hear of.
pub enum News {
    /// An unquantified atom's reading has changed. For a faulted one, the details say what went wrong.
    Reading {
        property: usize,
        atom: usize,
        reading: u64,
        details: [u64; 4],
    },
    /// A measured value at this instant, and how it moves from now on.
    Value {
        property: usize,
        atom: usize,
        at: f64,
        curve: Curve,
    },
    Observation {
        name: usize,
        value: f64,
    },
}

pub struct Runtime {
    plan: Arc<Plan>,
    environment: Environment,
    chooser: Chooser,
    schedule: Schedule,
    /// By slot, if traces can be forked.
    waits: Vec<Option<fork::Wait>>,
    levels: Vec<Levels>,
    post: Post,
    population: Population,
    expansion: Expansion,
    region: Region,
    /// Pairs of an item and its key, for loops over snapshots.
    stack: Vec<(u64, u64)>,
    news: Vec<News>,
    journal: Vec<Entry>,
    /// The row of each series that was read last.
    series_rows: Vec<usize>,
    events: u64,
    /// The work done before the fuel was last refilled.
    steps: u64,
    growth: Growth,
    /// The memory that an observer holds for this trace.
    observer_bytes: usize,
    /// The size of the memory, in words, at which to look at the limits again.
    next_look: usize,
    halt: Option<Halt>,
}

impl Runtime {
    pub fn new(plan: Arc<Plan>, environment: Environment) -> Self {
        Self {
            series_rows: vec![0; plan.series.len()],
            plan,
            chooser: Chooser::new(0, 0),
            schedule: Schedule::default(),
            waits: Vec::new(),
            levels: Vec::new(),
            post: Post::default(),
            population: Population::default(),
            expansion: Expansion::new(environment.tolerance),
            region: Region::default(),
            environment,
            stack: Vec::new(),
            news: Vec::new(),
            journal: Vec::new(),
            events: 0,
            steps: 0,
            growth: Growth::default(),
            observer_bytes: 0,
            next_look: 0,
            halt: None,
        }
    }

    fn reset(&mut self, memory: &mut Memory, seed: u64, trace: u64) {
        memory.resize(self.plan.static_words);
        // The count of passes runs on, since scratch space remembers it.
        let pass = memory[word::PASS];
        memory[..self.plan.state_words].fill(0);
        memory[word::PASS] = pass;
        memory[word::FUEL] = TANK as u64;
        memory.set_real(word::CROSSED, -1.0);
        self.chooser.restart(seed, trace);
        self.schedule.reset(self.plan.channels.len() + self.plan.gates);
        self.levels.clear();
        self.levels.extend(self.plan.levels.iter().copied().map(Levels::new));
        self.waits.clear();
        self.post.reset(&self.plan);
        self.population.reset(self.plan.entities.len());
        self.expansion.begin_watch();
        self.region.reset(self.plan.networks.len());
        self.stack.clear();
        self.news.clear();
        self.journal.clear();
        self.growth = Growth::default();
        (self.events, self.steps, self.observer_bytes, self.next_look, self.halt) = (0, 0, 0, 1 << 16, None);
    }

    fn bytes(&self, words: usize) -> usize {
        8 * words
            + self.schedule.bytes()
            + size_of_val(&self.waits[..])
            + self.levels.iter().map(Levels::bytes).sum::<usize>()
            + self.post.bytes()
            + size_of_val(&self.stack[..])
            + self.expansion.bytes()
            + size_of_val(&self.news[..])
            + 2 * size_of_val(&self.journal[..])
            + self.observer_bytes
    }

    fn check_memory(&self, words: usize) -> Result<(), Halt> {
        let bytes = self.bytes(words);
        // Addresses are kept in 32 bits.
        if (bytes >> 20) as u64 >= self.environment.limits.memory || words > u32::MAX as usize {
            return Err(Halt::Memory);
        }
        let permitted = self.environment.supervisor.as_ref().is_none_or(|supervisor| supervisor.permits(bytes));
        if permitted { Ok(()) } else { Err(Halt::Cancelled) }
    }

    /// Gives the address of `words` new words.
    fn grow(&mut self, memory: &mut Memory, words: usize) -> Result<usize, Halt> {
        let address = memory.len();
        if address + words > self.next_look {
            self.check_memory(address + words)?;
            self.next_look = address + words + (1 << 16);
        }
        memory.resize(address + words);
        Ok(address)
    }

    fn refuel(&mut self, memory: &mut Memory) -> Result<(), Halt> {
        self.steps += (TANK - memory[word::FUEL] as i64) as u64;
        memory[word::FUEL] = TANK as u64;
        let (now, horizon, limit) = (memory.real(word::NOW), memory.real(word::HORIZON), self.environment.limits.steps);
        if self.steps > limit {
            return Err(Halt::Steps);
        } else if self.growth.runs_away(now, self.steps, self.population.alive, horizon, limit) {
            return Err(Halt::Growth);
        }
        self.check_memory(memory.len())
    }

    /// Gives the result to generated code, which stops on 0.
    #[inline(always)]
    fn or_halt(&mut self, result: Result<usize, Halt>) -> u64 {
        result.unwrap_or_else(|halt| {
            self.halt = Some(halt);
            0
        }) as u64
    }

    #[inline(always)]
    fn real_operation(&mut self, memory: &mut Memory, op: Op, arguments: [u64; 4]) -> f64 {
        let a = arguments[0] as usize;
        let [x, y, ..] = arguments.map(f64::from_bits);
        match op {
            Op::StandardNormal => self.chooser.standard_normal(),
            Op::Exp => x.exp(),
            Op::Ln => x.ln(),
            Op::Sin => x.sin(),
            Op::Cos => x.cos(),
            Op::Tan => x.tan(),
            Op::Power => x.powf(y),
            Op::Remainder => x.rem_euclid(y),
            Op::SeriesRow => self.plan.series[a].row(y, f64::from_bits(arguments[2]), &mut self.series_rows[a]).map_or(
                f64::NAN,
                |row| {
                    memory.fixed()[word::EXTRA..][..3]
                        .copy_from_slice(&[row.slope, row.start, row.end].map(f64::to_bits));
                    row.value
                },
            ),
            Op::EndWatch => self.expansion.end_watch(memory.real(word::NOW)),
            Op::EndFlows => self.expansion.end_flows(memory),
            Op::Hazard => {
                self.expansion.hazard(view(arguments), self.chooser.unit_exponential(), memory.real(word::NOW))
            }
            Op::CurveValue => {
                let (value, size) = curves::value_now(memory, a);
                memory.fixed()[word::EXTRA] = size.to_bits();
                value
            }
            Op::CurveLoad => {
                let (node, value, size) = self.expansion.load(memory, a);
                memory.fixed()[word::EXTRA..][..2].copy_from_slice(&[size.to_bits(), node as u64]);
                value
            }
            law => self.chooser.draw_real(law, arguments),
        }
    }
}

#[inline(always)]
fn view([node, scale, value, _]: [u64; 4]) -> View {
    View { node: node as usize, scale: f64::from_bits(scale), value: f64::from_bits(value) }
}

impl Host for Runtime {
    #[inline(always)]
    fn call(&mut self, memory: &mut Memory, operation: u8, arguments: [u64; 4]) -> u64 {
        let Some(op) = Op::from_code(operation) else { return 0 };
        let [a, b, c, d] = arguments.map(|word| word as usize);
        let real = |index: usize| f64::from_bits(arguments[index]);
        match op {
            Op::Bernoulli | Op::UniformInt | Op::Poisson | Op::Binomial => {
                return self.chooser.draw_int(op, arguments) as u64;
            }
            Op::Pick => return self.chooser.pick(&memory[a..a + b], &memory[c..c + b]),
            Op::ChoicesMade => return self.chooser.trail.as_ref().map_or(0, |trail| trail.made() as u64),
            Op::Redraw => return self.chooser.trail.as_mut().is_some_and(|trail| trail.redraw(a)).into(),
            Op::IntPower => {
                // Only the parity of a huge exponent matters, since any base but 0, 1 or -1 overflows.
                let exponent = if b > 64 { 64 + b % 2 } else { b };
                return (a as i64).checked_pow(exponent as u32).unwrap_or(BAD_INT) as u64;
            }
            Op::CopyWords => memory.copy_within(b..b + c, a),
            Op::Accumulate => return precise::accumulate(memory, a, real(1), real(2)).into(),
            Op::Refuel => {
                let result = self.refuel(memory).map(|()| 1);
                // The code may take the halt for a fault that does not matter, so the step loop must ask too.
                if result.is_err() {
                    memory[word::FUEL] = 0;
                }
                return self.or_halt(result);
            }

            Op::Push => self.stack.push((arguments[0], arguments[1])),
            Op::Height => return self.stack.len() as u64,
            Op::Sort => self.stack[a..].sort_by_key(|&(_, key)| key as i64),
            Op::Item => return self.stack[a].0,
            Op::Truncate => self.stack.truncate(a),
            Op::Save => self.stack.extend(memory[a..a + b].iter().map(|&word| (word, 0))),
            Op::Restore => {
                let saved = self.stack.drain(self.stack.len() - b..);
                memory[a..a + b].iter_mut().zip(saved).for_each(|(word, (value, _))| *word = value);
            }

            Op::StartTimer => self.schedule.start_timer(a, arguments[1], arguments[2], real(3)),
            Op::StartRandom => self.schedule.start_random(a, arguments[1], arguments[2], real(3)),
            Op::NoteWait => self.note_wait(memory, a, Op::from_code(b as u8), real(2)),
            Op::Cancel => self.schedule.cancel(a),
            Op::Enable => {
                self.schedule.assign(a, arguments[1], arguments[2]);
                self.schedule.enlist(a, State::Ready);
            }
            Op::Listen => self.listen(memory, a, b, arguments[2], d),
            Op::SetMoving => self.schedule.slots[a].moving = b != 0,

            Op::Await => self.levels[a].wait(memory, b, real(2), real(3)),
            Op::AwaitFlip => {
                let (slack, comparison) = (memory.real(word::EXTRA), Comparison::ALL[memory.link(word::EXTRA + 1)]);
                self.levels[a].wait_for_flip(memory, b, comparison, [real(2), real(3), slack]);
            }
            Op::Forget => self.levels[a].forget(memory, b),
            Op::Release => {
                let height = self.stack.len();
                self.levels[a].release(memory, real(1), real(2), |entity| self.stack.push((entity.into(), 0)));
                return height as u64;
            }
            Op::Nearest => {
                memory.fixed()[word::EXTRA..][..2].copy_from_slice(&self.levels[a].nearest().map(f64::to_bits));
                return self.levels[a].len() as u64;
            }
            Op::Queue => {
                self.schedule.assign(a, arguments[1], arguments[2]).channel = d as u32;
                self.schedule.enlist(a, State::Listening);
            }
            Op::FirstQueued => {
                return self.schedule.listeners[a]
                    .first()
                    .map_or(0, |&slot| self.schedule.slots[slot as usize].entity.into());
            }
            Op::SetGate => self.post.set_gate(a, b != 0),
            Op::Follow => lists::relink(memory, a, b, c),

            Op::Allocate => {
                let result = self.allocate(memory, a, b);
                return self.or_halt(result);
            }
            Op::Join => self.join(memory, a),
            Op::Leave => self.leave(memory, a),

            Op::Transmit => self.transmit(a, real(1)),
            Op::Held => return self.post.lines[a].held,
            Op::Post | Op::PostQueued => {
                let result = self.send(memory, a, real(1), op == Op::PostQueued);
                return self.or_halt(result);
            }
            Op::PostLost => {
                let result = self.send_lost(a).map(|()| 1);
                return self.or_halt(result);
            }
            Op::Take => return self.take(memory, a, b) as u64,
            Op::Remove => self.remove(memory, a, b),
            Op::FirstAfter => return post::first_after(memory, a, arguments[1]) as u64,

            Op::Report => {
                let details = std::array::from_fn(|index| memory[word::FAULT_ENTITY + index]);
                self.news.push(News::Reading { property: a, atom: b, reading: arguments[2], details });
                memory.fixed()[word::NEWS] = 1;
            }
            Op::ReportLine | Op::ReportCurve => {
                let curve = if op == Op::ReportLine {
                    Curve::line(real(2), real(3))
                } else {
                    self.expansion.series(c, memory.real(word::NOW))
                };
                self.news.push(News::Value { property: a, atom: b, at: curve.c[0], curve });
                memory.fixed()[word::NEWS] = 1;
            }
            Op::ReportInstant => {
                if let Some(News::Value { at, .. }) = self.news.last_mut() {
                    *at = real(0);
                }
            }
            Op::Record => self.news.push(News::Observation { name: a, value: real(1) }),
            Op::Log => self.log(memory, a, b, c),
            Op::Reseed => self.chooser.reseed([arguments[0], memory[b + record::TAG] >> 32, arguments[2]]),

            Op::BeginWatch => self.expansion.begin_watch(),
            Op::CurveSet => curves::store(memory, a, &Curve::line(real(1), 0.0), f64::INFINITY),
            Op::CurveFromLine
            | Op::CurveAdd
            | Op::CurveScale
            | Op::CurveMultiply
            | Op::CurveDivide
            | Op::CurveFunction
            | Op::CurvePower => {
                return self.expansion.record(op, arguments) as u64;
            }
            Op::CurveSign => {
                let (sign, lasts) = self.expansion.sign(view(arguments), real(3), memory.real(word::NOW));
                memory.set_real(word::EXTRA, lasts);
                return sign as u64;
            }
            Op::BeginTerm => self.expansion.begin_term(),
            Op::EndTerm => return self.expansion.end_term(memory, a, b, c, d != 0).into(),
            Op::BeginFlows => self.expansion.begin_flows(),
            Op::Enlist => self.expansion.enlist(memory, a),
            Op::Integrate => self.expansion.integrate(view(arguments), real(3)),
            Op::Disturb => self.region.disturb(a, b),
            Op::Gather => return self.gather(memory, a, b != 0).into(),
            Op::Confine => return self.confine(memory, a, b, real(2)).into(),
            Op::EndPass => return self.expansion.end_pass(memory.real(word::NOW)) as u64,
            _ => return self.real_operation(memory, op, arguments).to_bits(),
        }
        0
    }
}

//! Finds the reachable states, breadth first.
//!
//! All threads work out the successors of one batch of states while one numbers those of the batch before. Nothing
//! depends on how many threads there are.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::graph::{Graph, Label, State};
use super::stepper::{Outcome, Reading, Stepper};
use super::store::{Store, bytes, hash};
use super::{Limit, Subject, Trouble};
use crate::ir::{EntityId, ModeId};
use crate::semantics::{Codec, Compiled, Scale, World};

/// The words of successors that one batch aims for, in this many blocks.
const BATCH_WORDS: usize = 1 << 16;
const BLOCKS: usize = 32;
/// A smaller batch is not worth handing to other threads.
const LEAST_SHARED_WORDS: usize = 1 << 10;
/// Longer lists of successors are rid of repeats.
const MOST_REPEATS: usize = 16;
/// The most outcomes that one step, or the start, may have.
pub const MAX_OUTCOMES: usize = 1 << 24;
const OUTCOMES_PER_LOOK: usize = 1024;

/// Some states in a row, and what comes of them.
#[derive(Default)]
struct Block {
    first: State,
    /// Their keys, and where each ends.
    sources: Vec<u64>,
    source_ends: Vec<usize>,
    labels: Vec<u64>,
    /// How many followers and successors each has.
    counts: Vec<[u32; 2]>,
    follower_types: Vec<u32>,
    keys: Vec<u64>,
    /// Where each of those keys ends, and its hash.
    targets: Vec<(usize, u64)>,
    /// What went wrong in the state after the last that is counted.
    trouble: Option<Trouble>,
}

#[inline(always)]
fn note_target(targets: &mut Vec<(usize, u64)>, keys: &[u64]) {
    targets.push((keys.len(), hash(&keys[targets.last().map_or(0, |last| last.0)..])));
}

struct Crew<'a> {
    subject: &'a Subject<'a>,
    codec: Codec<'a>,
    steppers: Vec<Mutex<Stepper<'a>>>,
    /// The bytes that the batch may still take.
    room: AtomicUsize,
}

impl Crew<'_> {
    /// Whether a state that has had this many outcomes may have [`OUTCOMES_PER_LOOK`] more.
    #[cold]
    fn admit(&self, count: usize, key_words: usize) -> Result<(), Limit> {
        let take = |room: usize| room.checked_sub(2 * OUTCOMES_PER_LOOK * (8 * key_words + 16));
        self.room.fetch_update(Relaxed, Relaxed, take).map_err(|_| Limit::Memory)?;
        if count > MAX_OUTCOMES { Err(Limit::Outcomes) } else { self.subject.admits(0) }
    }

    fn expand(&self, block: &mut Block) {
        let stepper = &self.steppers[rayon::current_thread_index().unwrap_or(0) % self.steppers.len()];
        let (stepper, mut start) = (&mut *stepper.lock().unwrap_or_else(PoisonError::into_inner), 0);
        let ends = std::mem::take(&mut block.source_ends);
        block.trouble = ends
            .iter()
            .try_for_each(|&end| self.expand_one(stepper, std::mem::replace(&mut start, end)..end, block))
            .err();
        block.source_ends = ends;
    }

    #[inline(always)]
    fn expand_one(&self, stepper: &mut Stepper, source: Range<usize>, block: &mut Block) -> Outcome {
        let Block { sources, labels, counts, follower_types, keys, targets, .. } = block;
        let (codec, key, label, first) = (&self.codec, &sources[source], labels.len(), targets.len());
        stepper.world.skip_guards(false);
        codec.unpack(key, &mut stepper.space, &mut stepper.world).map_err(Trouble::Stop)?;
        stepper.label(labels);
        stepper.followers(codec, keys, |keys, ty| {
            follower_types.push(ty as u32);
            note_target(targets, keys);
        })?;
        let (exit, followers, mut result) = (stepper.approach(codec)?, targets.len() - first, Ok(()));
        labels[label] = Label::pack(exit);
        // A successor's guards are read when its turn comes, once and not for each way into it.
        stepper.world.skip_guards(true);
        stepper.successors(codec, key, exit, keys, |_, keys, mishap| {
            let count = targets.len() + 1 - first;
            if mishap.is_some() || count.is_multiple_of(OUTCOMES_PER_LOOK) {
                result = mishap.map_or_else(|| Ok(self.admit(count, key.len())?), |trouble| Err(*trouble));
                if result.is_err() {
                    return ControlFlow::Break(());
                }
            }
            note_target(targets, keys);
            ControlFlow::Continue(())
        });
        counts.extend(result.is_ok().then_some([followers as u32, (targets.len() - first - followers) as u32]));
        result
    }
}

/// The graph, with the key of each state.
#[derive(Default)]
pub struct Atlas {
    pub graph: Graph,
    pub keys: Store,
    ids: Vec<State>,
}

impl Atlas {
    /// Numbers a block's targets. Gives its trouble, and the state that had it.
    fn add(&mut self, block: &mut Block, reading: &Reading) -> Result<(), (Option<State>, Trouble)> {
        let Self { graph, keys, ids } = self;
        let (mut start, total) = (0, block.counts.iter().flatten().sum::<u32>() as usize);
        ids.clear();
        ids.extend(
            block.targets[..total]
                .iter()
                .map(|&(end, hashed)| keys.intern_hashed(&block.keys[std::mem::replace(&mut start, end)..end], hashed)),
        );
        let (mut ids, mut types) = (&mut ids[..], block.follower_types.iter());
        for (&[followers, successors], label) in block.counts.iter().zip(block.labels.chunks(reading.label_words)) {
            let [followers, successors] =
                [followers, successors].map(|count| ids.split_off_mut(..count as usize).expect("they were counted"));
            graph.label_ids.push(graph.labels.intern(label));
            if reading.follows_entities() {
                let pairs: Vec<u32> = followers.iter().zip(&mut types).flat_map(|(&state, &ty)| [ty, state]).collect();
                graph.followers.push(pairs.into_iter());
            } else if successors.len() > MOST_REPEATS {
                let mut seen = foldhash::HashSet::default();
                let distinct: Vec<State> = successors.iter().copied().filter(|&state| seen.insert(state)).collect();
                graph.successors.push(distinct.into_iter());
                continue;
            }
            graph.successors.push(successors.iter().copied());
        }
        graph.size = keys.len();
        block.trouble.take().map_or(Ok(()), |trouble| Err((Some(block.first + block.counts.len() as State), trouble)))
    }

    pub fn bytes(&self) -> usize {
        self.graph.bytes() + self.keys.bytes()
    }
}

pub struct Search<'a> {
    crew: Crew<'a>,
    reading: &'a Reading,
    pub atlas: Atlas,
    /// The first state that is in no batch yet.
    unclaimed: usize,
    /// The blocks that have been expanded and not yet numbered, and some to use again.
    ready: Vec<Block>,
    spare: Vec<Block>,
    /// The words of successors that a state of the last batch had.
    words_per_state: usize,
}

/// What stopped a search, and in which state unless at the start.
pub type Setback = (Option<State>, Trouble);

impl<'a> Search<'a> {
    pub fn new(
        subject: &'a Subject,
        compiled: &'a Compiled,
        reading: &'a Reading,
        scale: Scale,
    ) -> Result<Self, Trouble> {
        let mut steppers: Vec<_> =
            (0..subject.pool.current_num_threads()).map(|_| Stepper::new(subject, compiled, reading)).collect();
        steppers[0].start().map_err(Trouble::Stop)?;
        let codec = Codec::new(&mut steppers[0].world, scale);
        let crew = Crew { subject, codec, steppers: steppers.into_iter().map(Mutex::new).collect(), room: 0.into() };
        let mut atlas = Atlas::default();
        atlas.graph.tick = scale.tick;
        Ok(Self {
            crew,
            reading,
            atlas,
            unclaimed: 0,
            ready: Vec::new(),
            spare: Vec::new(),
            words_per_state: BATCH_WORDS,
        })
    }

    pub fn codec(&self) -> &Codec<'a> {
        &self.crew.codec
    }

    pub fn find_starts(&mut self) -> Result<(), Setback> {
        let (Crew { subject, codec, steppers, .. }, Atlas { graph, keys, .. }) = (&mut self.crew, &mut self.atlas);
        let (stepper, mut count, mut result) =
            (steppers[0].get_mut().unwrap_or_else(PoisonError::into_inner), 0, Ok(()));
        stepper.starts(codec, &mut Vec::new(), |_, key, mishap| {
            count += 1;
            result = mishap.map_or(Ok(()), |trouble| Err(*trouble)).and_then(|()| {
                keys.intern(key);
                key.clear();
                Ok(if count > MAX_OUTCOMES { Err(Limit::Outcomes) } else { subject.admits(keys.bytes()) }?)
            });
            if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        // One more state, which is never looked at, stands for the first states that were not found.
        let size = keys.len() + usize::from(result.is_err());
        (graph.size, graph.starts) = (size, size);
        result.map_err(|trouble| (None, trouble))
    }

    /// Searches on, until it has found every state or `steps` between them.
    pub fn run(&mut self, steps: usize) -> Result<(), Setback> {
        while !self.atlas.graph.is_complete() && self.atlas.graph.successors.items.len() < steps {
            let subject = self.crew.subject;
            subject.progress.store(self.atlas.graph.size as u64, Relaxed);
            // Judging a formula needs room too.
            let taken = self.atlas.bytes() / 3 * 4 + self.ready.iter().map(|block| bytes(&block.keys)).sum::<usize>();
            subject.admits(taken).map_err(|limit| (None, limit.into()))?;
            if self.atlas.graph.size as u64 > subject.max_states || self.atlas.graph.successors.items.len() > 3 << 30 {
                return Err((None, Limit::States.into()));
            }
            *self.crew.room.get_mut() = subject.max_bytes() - taken;
            self.advance()?;
        }
        if self.atlas.graph.is_complete() {
            self.atlas.keys.seal();
            (self.ready, self.spare) = Default::default();
        }
        Ok(())
    }

    /// Expands one batch while it numbers the one before.
    fn advance(&mut self) -> Result<(), Setback> {
        let count = (self.atlas.graph.size - self.unclaimed).min(BATCH_WORDS.div_ceil(self.words_per_state));
        let shared = count * self.words_per_state >= LEAST_SHARED_WORDS;
        let (end, per_block) = (self.unclaimed + count, count.div_ceil(if shared { BLOCKS } else { 1 }));
        let mut batch = Vec::new();
        while self.unclaimed < end {
            let states = self.unclaimed..end.min(self.unclaimed + per_block);
            self.unclaimed = states.end;
            batch.push(self.block(states));
        }
        let Self { crew, reading, atlas, ready, .. } = self;
        let mut number = || ready.iter_mut().try_for_each(|block| atlas.add(block, reading));
        if shared {
            crew.subject
                .pool
                .join(number, || batch.par_iter_mut().with_max_len(1).for_each(|block| crew.expand(block)))
                .0?;
        } else {
            number()?;
            batch.iter_mut().for_each(|block| crew.expand(block));
        }
        let words: usize = batch.iter().map(|block| block.keys.len() + block.targets.len()).sum();
        self.words_per_state = words.checked_div(count).unwrap_or(self.words_per_state).max(1);
        self.spare.append(&mut self.ready);
        self.ready = batch;
        Ok(())
    }

    fn block(&mut self, states: Range<usize>) -> Block {
        let mut block = self.spare.pop().unwrap_or_default();
        let Block { first, sources, source_ends, labels, counts, follower_types, keys, targets, .. } = &mut block;
        [&mut *sources, labels, keys].into_iter().for_each(Vec::clear);
        source_ends.clear();
        counts.clear();
        follower_types.clear();
        targets.clear();
        *first = states.start as State;
        for state in states {
            sources.extend(self.atlas.keys.get(state as State).iter().copied());
            source_ends.push(sources.len());
        }
        block
    }

    /// Shows a world in this state, if it has been found.
    pub fn visit(&self, state: State, look: impl FnOnce(&mut World)) {
        let Stepper { world, space, .. } = &mut *self.crew.steppers[0].lock().unwrap_or_else(PoisonError::into_inner);
        let keys = &self.atlas.keys;
        if (state as usize) < keys.len() && self.crew.codec.unpack(keys.get(state), space, world).is_ok() {
            look(world);
        }
    }

    /// The modes that no step so far has entered.
    pub fn unentered_modes(&self) -> Vec<(EntityId, ModeId)> {
        let steppers: Vec<_> =
            self.crew.steppers.iter().map(|stepper| stepper.lock().unwrap_or_else(PoisonError::into_inner)).collect();
        let entities = self.crew.subject.model.entities.iter().enumerate();
        let modes = entities.flat_map(|(ty, entity)| (0..entity.modes.len()).map(move |mode| (ty, mode)));
        modes.filter(|&(ty, mode)| !steppers.iter().any(|stepper| stepper.world.has_entered(ty, mode))).collect()
    }
}

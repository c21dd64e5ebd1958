//! Runs a path of the graph from the start, as a trace would: nothing is unpacked, and every guard is kept up to date.

use std::ops::{ControlFlow, Range};

use super::graph::{Exit, Path};
use super::readout::Readout;
use super::search::Atlas;
use super::stepper::{Mishap, Outcome, Reading, Stepper};
use super::{Behaviour, Subject, Trouble};
use crate::diag::{Diagnostic, Number};
use crate::semantics::plan::record;
use crate::semantics::{Codec, Compiled, Scale, World};

/// The error for what only a mistake in this program can cause.
pub fn inconsistency(what: &str) -> Trouble {
    Diagnostic::unplaced(format_args!("internal error: {what}"))
        .note("no verdict is given; this is a bug in oddsmith")
        .into()
}

pub struct Replay<'a> {
    pub stepper: Stepper<'a>,
    pub codec: Codec<'a>,
    pub readout: Readout<'a>,
    /// Where the search's own states are unpacked.
    guide: Stepper<'a>,
}

/// Which of these entities has died, if any.
fn departed(world: &World, living: &[usize]) -> Option<usize> {
    living.iter().position(|&entity| world.words()[entity + record::MODE] as i64 == record::DEAD)
}

fn living(world: &World) -> Vec<usize> {
    (0..world.plan.entities.len()).flat_map(|ty| world.members(ty)).collect()
}

/// Goes through outcomes until one is `wanted`. If none is, the first trouble among them is to blame.
fn seek(
    wanted: impl Fn(&World, &[u64]) -> bool,
    outcomes: impl FnOnce(&mut Vec<u64>, &mut dyn FnMut(&World, &mut Vec<u64>, Mishap) -> ControlFlow<()>),
) -> Outcome {
    let (mut found, mut trouble) = (false, None);
    outcomes(&mut Vec::new(), &mut |world, key, mishap| {
        found = mishap.is_none() && wanted(world, key);
        trouble = trouble.take().or(mishap.map(|trouble| *trouble));
        key.clear();
        if found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    if found { Ok(()) } else { Err(trouble.unwrap_or_else(|| inconsistency("a path does not replay"))) }
}

impl<'a> Replay<'a> {
    /// `compiled` keeps a journal. If the outcomes of the `start` are given, its constants count as shared.
    pub fn new(
        subject: &'a Subject,
        (compiled, reading): (&'a Compiled, &'a Reading),
        scale: Scale,
        start: Option<&[i64]>,
        readout: Readout<'a>,
    ) -> Result<Self, Trouble> {
        let [stepper, mut guide] = [(); 2].map(|()| Stepper::new(subject, compiled, reading));
        start.into_iter().for_each(|outcomes| guide.world.trail().dictate(outcomes.iter().copied()));
        guide.start().map_err(Trouble::Stop)?;
        Ok(Self { codec: Codec::new(&mut guide.world, scale), stepper, readout, guide })
    }

    /// Tells a step's stop apart, and gives a fault the behaviour so far.
    pub fn blame(&mut self, trouble: Trouble) -> Trouble {
        trouble.after(|| std::mem::take(&mut self.readout.behaviour))
    }

    /// Takes the path's steps, and stays in its last state.
    pub fn follow(&mut self, atlas: &Atlas, path: &Path) -> Outcome {
        self.steps(atlas, path).map_err(|trouble| self.blame(trouble))
    }

    fn steps(&mut self, atlas: &Atlas, path: &Path) -> Outcome {
        let Self { stepper, codec, readout, guide } = self;
        let first = atlas.keys.get(path.steps[0].0);
        seek(|_, key| key == first, |keys, visit| stepper.starts(codec, keys, visit))?;
        readout.note(&mut stepper.world, false);
        for pair in path.steps.windows(2) {
            let (from, to, exit) = (atlas.keys.get(pair[0].0), atlas.keys.get(pair[1].0), stepper.approach(codec)?);
            // Entities that are alike can take different steps to one state, which a formula that follows them sees.
            let dies = atlas.graph.follows().then(|| departure(guide, codec, from, pair[1].1)).transpose()?;
            let before = if dies.is_some() { living(&stepper.world) } else { Vec::new() };
            let wanted =
                |world: &World, key: &[u64]| key == to && dies.is_none_or(|dies| dies == departed(world, &before));
            seek(wanted, |keys, visit| stepper.successors(codec, from, exit, keys, visit))?;
            if !exit.halts {
                readout.note(&mut stepper.world, exit.event);
            }
        }
        Ok(())
    }

    /// The behaviour so far, whose last state is left by `exit`.
    pub fn finish(mut self, exit: Exit, returns_to: Option<usize>, is_timed: bool) -> Behaviour {
        let Readout { behaviour, numbers, time, .. } = &mut self.readout;
        let time = *time + exit.delay as f64 * self.codec.scale.tick;
        behaviour.deadlock = exit.halts;
        behaviour.loop_start = returns_to.map(|state| numbers[state.min(numbers.len() - 1)]);
        behaviour.until = (is_timed && returns_to.is_none() && exit.delay > 0).then(|| Number(time).rounded());
        self.readout.behaviour
    }

    /// The fault of a step from the present state.
    pub fn step_fault(&mut self, key: &[u64]) -> Trouble {
        let Self { stepper, codec, .. } = self;
        let outcome = stepper
            .approach(codec)
            .and_then(|exit| seek(|_, _| false, |keys, visit| stepper.successors(codec, key, exit, keys, visit)));
        self.blame(outcome.expect_err("no outcome was wanted"))
    }

    /// The fault of one of these atoms in a state, which is the present one but for whom it follows.
    pub fn atom_fault(&mut self, key: &[u64], atoms: &Range<usize>) -> Trouble {
        let Self { guide, codec, stepper, .. } = self;
        let stop = codec
            .unpack(key, &mut guide.space, &mut guide.world)
            .err()
            .map(|stop| *stop)
            .or_else(|| guide.atom_fault(atoms));
        let trouble = stop.map(|stop| Trouble::Stop(stop.at(stepper.world.time()).into()));
        self.blame(trouble.unwrap_or_else(|| inconsistency("a fault does not replay")))
    }
}

/// Who dies in the step with this number, by rank among the living.
fn departure(guide: &mut Stepper, codec: &Codec, key: &[u64], edge: usize) -> Result<Option<usize>, Trouble> {
    codec.unpack(key, &mut guide.space, &mut guide.world).map_err(Trouble::Stop)?;
    let (exit, before, mut edges) = (guide.approach(codec)?, living(&guide.world), 0..);
    guide.successors(codec, key, exit, &mut Vec::new(), |_, _, _| match edges.next() == Some(edge) {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    });
    Ok(departed(&guide.world, &before))
}

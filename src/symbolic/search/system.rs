//! The part of a circuit that one target depends on.

use rustc_hash::FxHashMap;

use crate::symbolic::gates::{Bit, Gates, Latch};

pub struct System {
    pub gates: Gates,
    /// Their first values are constant.
    pub latches: Vec<Latch>,
    /// Each free input, with its node in the circuit.
    pub inputs: Vec<(Bit, usize)>,
    /// Holds in every state that is reached without a fault.
    pub lemma: Bit,
    pub target: Bit,
}

impl System {
    /// Each lemma comes with the leaves that it speaks of.
    pub fn new<'a>(
        source: &Gates,
        latches: &[Latch],
        lemmas: impl Iterator<Item = (Bit, &'a [Bit])>,
        target: Bit,
    ) -> Self {
        let cone = source.cone([target], latches);
        let is_inside = |bit: &Bit| bit.constant().is_none() && cone[bit.node()];
        let lemmas: Vec<_> = lemmas.filter(|(_, leaves)| leaves.iter().any(is_inside)).map(|it| it.0).collect();
        let cone = source.cone(lemmas.iter().copied().chain([target]), latches);
        let latches: FxHashMap<_, _> = latches.iter().map(|latch| (latch.now.node(), latch)).collect();

        let (mut gates, mut images) = (Gates::default(), vec![Bit::FALSE; source.len()]);
        let (mut kept, mut inputs, mut at_start) = (Vec::new(), Vec::new(), None);
        for node in (1..source.len()).filter(|&node| cone[node]) {
            if let Some([a, b]) = source.operands(node) {
                images[node] = gates.and(a.image(&images), b.image(&images));
                continue;
            }
            let now = gates.leaf();
            images[node] = now;
            match latches.get(&node).map(|latch| (latch.first.image(&images), latch.next)) {
                None => inputs.push((now, node)),
                Some((first, next)) if first.constant().is_some() => kept.push(Latch { now, first, next }),
                // A first value that is drawn is read from the first step's inputs.
                Some((first, next)) => {
                    let at_start = *at_start.get_or_insert_with(|| gates.leaf());
                    images[node] = gates.choice(at_start, first, now);
                    kept.push(Latch { now, first: Bit::FALSE, next });
                }
            }
        }
        kept.iter_mut().for_each(|latch| latch.next = latch.next.image(&images));
        kept.extend(at_start.map(|now| Latch { now, first: Bit::TRUE, next: Bit::FALSE }));
        let lemma = gates.all(lemmas.into_iter().map(|lemma| lemma.image(&images)));
        Self { gates, latches: kept, inputs, lemma, target: target.image(&images) }
    }
}

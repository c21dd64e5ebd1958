//! Arranges a chain's commands, so that finding the enabled ones costs little.
//!
//! Commands that test a variable for different values hang under a switch on it. What is still costly is cut into
//! regions, each of which keeps its total until a variable that it reads is written. A total is always added up
//! afresh from those below it, so none can drift.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;

use crate::ir::chain::Chain;
use crate::ir::{Expr, VarId};

/// More than this is cut into regions. Compiling a function takes more than linear time in its size.
const MOST: Load = Load { cost: 96, size: 3000 };
/// What one of those regions takes.
const CHUNK: Load = Load { cost: 48, size: 600 };
/// The guards of a move of up to this many parts are tested before any part is looked at.
const MOST_HOISTED_PARTS: usize = 8;

/// Something that has a weight, and can be taken if that is not zero.
pub enum Way<'a> {
    Command {
        id: usize,
        of_move: usize,
    },
    Move(usize, Box<Way<'a>>),
    /// All are taken. The weight is the product of theirs.
    Together(Vec<Way<'a>>),
    /// One of those on offer is taken. The weight is the sum of theirs, and the address is that of their list.
    Choice(Box<Tree<'a>>, usize),
    Region(usize),
}

/// Says which ways are on offer.
pub enum Tree<'a> {
    Offer(Way<'a>),
    When(Vec<&'a Expr>, Box<Tree<'a>>),
    All(Vec<Tree<'a>>),
    Switch(&'a Expr, Vec<(Vec<i64>, Tree<'a>)>),
}

/// A way that has functions of its own.
pub struct Region<'a> {
    pub way: Way<'a>,
    /// Where its weight is left.
    pub weight: usize,
    /// Whether that weight serves until a variable that it reads is written.
    pub is_kept: bool,
    pub reads: BTreeSet<VarId>,
    cost: usize,
}

/// A way, and the tests that it has yet to pass.
struct Candidate<'a> {
    tests: Vec<&'a Expr>,
    way: Way<'a>,
}

/// The work of weighing something, and the length of its code.
#[derive(Clone, Copy, Default)]
struct Load {
    cost: usize,
    size: usize,
}

impl Add for Load {
    type Output = Load;

    fn add(self, other: Load) -> Load {
        Load { cost: self.cost + other.cost, size: self.size + other.size }
    }
}

impl Load {
    const STEP: Load = Load { cost: 2, size: 6 };

    fn of(expr: &Expr) -> Load {
        Load { cost: expr.size() / 2, size: expr.size() }
    }

    fn exceeds(self, limit: Load) -> bool {
        self.cost > limit.cost || self.size > limit.size
    }
}

impl<'a> Tree<'a> {
    /// In the order of the numbers that a list has for them.
    pub fn ways(&self) -> Vec<&Way<'a>> {
        match self {
            Tree::Offer(way) => vec![way],
            Tree::When(_, tree) => tree.ways(),
            Tree::All(trees) => trees.iter().flat_map(Tree::ways).collect(),
            Tree::Switch(_, cases) => cases.iter().flat_map(|(_, tree)| tree.ways()).collect(),
        }
    }

    /// The tests and the subjects of switches, down to the ways.
    pub fn tests(&self) -> Vec<&'a Expr> {
        match self {
            Tree::Offer(_) => Vec::new(),
            Tree::When(tests, tree) => [&tests[..], &tree.tests()].concat(),
            Tree::All(trees) => trees.iter().flat_map(Tree::tests).collect(),
            Tree::Switch(subject, cases) => cases.iter().flat_map(|(_, tree)| tree.tests()).chain([*subject]).collect(),
        }
    }
}

/// Splits items into runs whose loads stay within [`CHUNK`], where they can.
fn chunks<T>(items: Vec<T>, load: impl Fn(&T) -> Load) -> Vec<Vec<T>> {
    let (mut chunks, mut total) = (Vec::<Vec<T>>::new(), Load::default());
    for item in items {
        let own = load(&item);
        total = total + own;
        match chunks.last_mut() {
            Some(chunk) if !total.exceeds(CHUNK) => chunk.push(item),
            _ => {
                chunks.push(vec![item]);
                total = own;
            }
        }
    }
    chunks
}

pub struct Arranger<'a> {
    pub chain: &'a Chain,
    pub regions: Vec<Region<'a>>,
    /// The first address that is not yet taken.
    pub free: usize,
}

impl<'a> Arranger<'a> {
    pub fn allocate(&mut self, words: usize) -> usize {
        self.free += words;
        self.free - words
    }

    /// The choice among all moves.
    pub fn arrange(&mut self) -> Way<'a> {
        let mut candidates = Vec::new();
        for (id, parts) in self.chain.moves.iter().map(|each| &each.parts).enumerate() {
            let whole = |Candidate { tests, way }| Candidate { tests, way: Way::Move(id, Box::new(way)) };
            match &parts[..] {
                [only] => candidates.extend(only.iter().map(|&first| (first, whole(self.command(first, id))))),
                // The last automaton is the least likely to be a hub that all others meet.
                _ => candidates.push((parts[parts.len() - 1][0], whole(self.product(parts, id)))),
            }
        }
        // Neighbours in the source tend to read the same variables.
        candidates.sort_by_key(|(command, _)| *command);
        let tree = self.index(candidates.into_iter().map(|(_, candidate)| candidate).collect());
        self.choice(tree)
    }

    fn command(&self, id: usize, of_move: usize) -> Candidate<'a> {
        Candidate { tests: self.chain.commands[id].guard.iter().collect(), way: Way::Command { id, of_move } }
    }

    /// The variable of the state that a test pins to one value, and that value.
    fn key(&self, test: &'a Expr) -> Option<(VarId, i64)> {
        let (subject, low, high) = test.range_test()?;
        subject.variable().filter(|&var| var < self.chain.state && low == high).map(|var| (var, low))
    }

    fn product(&mut self, parts: &[Vec<usize>], of_move: usize) -> Candidate<'a> {
        let (mut tests, mut ways) = (Vec::new(), Vec::new());
        for part in parts {
            let mut candidates: Vec<_> = part.iter().map(|&id| self.command(id, of_move)).collect();
            for test in candidates[0].tests.clone().into_iter().filter(|_| parts.len() <= MOST_HOISTED_PARTS) {
                let is_same = |other: &&'a Expr| match self.key(test) {
                    Some(key) => self.key(other) == Some(key),
                    None => std::ptr::eq(*other, test),
                };
                if candidates.iter().all(|candidate| candidate.tests.iter().any(is_same)) {
                    candidates.iter_mut().for_each(|candidate| candidate.tests.retain(|other| !is_same(other)));
                    tests.push(test);
                }
            }
            let tree = self.index(candidates);
            ways.push(self.choice(tree));
        }
        let ways = self.fit(ways, Self::way_load, |this, ways, kept| this.region(Way::Together(ways), kept));
        Candidate { tests, way: Way::Together(ways) }
    }

    /// Puts each candidate under a switch on the variable that most of them pin, if enough do.
    fn index(&mut self, candidates: Vec<Candidate<'a>>) -> Tree<'a> {
        let mut values = BTreeMap::<VarId, (usize, BTreeSet<i64>)>::new();
        for (var, value) in candidates.iter().flat_map(|each| &each.tests).filter_map(|test| self.key(test)) {
            let (count, seen) = values.entry(var).or_default();
            *count += 1;
            seen.insert(value);
        }
        // Rates are weighed without branches, which is quicker than a switch over a few.
        let fewest = if self.chain.continuous { 5 } else { 2 };
        let rank = |var: VarId| (values[&var].0, std::cmp::Reverse((values[&var].1.len(), var)));
        let (mut order, mut switches) = (Vec::new(), BTreeMap::<VarId, BTreeMap<i64, Vec<Candidate>>>::new());
        for mut candidate in candidates {
            let keys = candidate.tests.iter().enumerate().filter_map(|(at, test)| Some((at, self.key(test)?)));
            match keys.max_by_key(|(_, (var, _))| rank(*var)).filter(|(_, (var, _))| values[var].0 >= fewest) {
                Some((at, (var, value))) => {
                    let subject = candidate.tests.remove(at).range_test().expect("a key is a range").0;
                    order.extend((!switches.contains_key(&var)).then_some(Ok((var, subject))));
                    switches.entry(var).or_default().entry(value).or_default().push(candidate);
                }
                None => order.push(Err(candidate)),
            }
        }
        let tree = |entry| match entry {
            Ok((var, subject)) => {
                let cases = switches.remove(&var).into_iter().flatten();
                let cases = cases.map(|(value, candidates)| (vec![value], self.index(candidates))).collect();
                self.switch(subject, cases)
            }
            Err(Candidate { tests, way }) if tests.is_empty() => Tree::Offer(way),
            Err(Candidate { tests, way }) => Tree::When(tests, Box::new(Tree::Offer(way))),
        };
        let trees = order.into_iter().map(tree).collect();
        let mut trees = self.fit(trees, Self::tree_load, |this, trees, kept| this.set_apart(Tree::All(trees), kept));
        if trees.len() == 1 { trees.remove(0) } else { Tree::All(trees) }
    }

    /// Only one case runs at a time, so the regions of a long switch have nothing to keep.
    fn switch(&mut self, subject: &'a Expr, mut cases: Vec<(Vec<i64>, Tree<'a>)>) -> Tree<'a> {
        while cases.len() > 1 && cases.iter().map(|(_, tree)| self.tree_load(tree).size).sum::<usize>() > MOST.size {
            let gather = |cases: Vec<(Vec<i64>, Tree<'a>)>| {
                let values = cases.iter().flat_map(|(values, _)| values).copied().collect();
                (values, Tree::Switch(subject, cases))
            };
            let runs = chunks(cases, |(_, tree)| Load { cost: 0, ..self.tree_load(tree) });
            cases = runs.into_iter().map(gather).map(|(values, tree)| (values, self.set_apart(tree, false))).collect();
        }
        Tree::Switch(subject, cases)
    }

    /// Wraps runs of the items in regions, and those in turn, until they are within [`MOST`].
    fn fit<T>(
        &mut self,
        mut items: Vec<T>,
        load: impl Fn(&Self, &T) -> Load,
        wrap: impl Fn(&mut Self, Vec<T>, bool) -> T,
    ) -> Vec<T> {
        loop {
            let total = items.iter().map(|item| load(self, item)).fold(Load::default(), Add::add);
            if items.len() <= 1 || !total.exceeds(MOST) {
                return items;
            }
            let runs = chunks(items, |item| load(self, item));
            items = runs.into_iter().map(|run| wrap(self, run, total.cost > MOST.cost)).collect();
        }
    }

    fn choice(&mut self, tree: Tree<'a>) -> Way<'a> {
        match tree {
            Tree::Offer(way) => way,
            _ => {
                let list = self.allocate(1 + 2 * tree.ways().len());
                Way::Choice(Box::new(tree), list)
            }
        }
    }

    fn set_apart(&mut self, tree: Tree<'a>, is_kept: bool) -> Tree<'a> {
        let choice = self.choice(tree);
        Tree::Offer(self.region(choice, is_kept))
    }

    fn region(&mut self, way: Way<'a>, is_kept: bool) -> Way<'a> {
        let mut reads = BTreeSet::new();
        self.gather_reads(&way, &mut reads);
        let (cost, weight) = (if is_kept { 0 } else { self.way_load(&way).cost }, self.allocate(1));
        self.regions.push(Region { way, weight, is_kept, reads, cost });
        Way::Region(self.regions.len() - 1)
    }

    fn gather_reads(&self, way: &Way, reads: &mut BTreeSet<VarId>) {
        match way {
            Way::Command { id, .. } => self.chain.commands[*id].rate.each_variable(|var| _ = reads.insert(var)),
            Way::Move(_, way) => self.gather_reads(way, reads),
            Way::Together(ways) => ways.iter().for_each(|way| self.gather_reads(way, reads)),
            Way::Choice(tree, _) => {
                tree.tests().into_iter().for_each(|test| test.each_variable(|var| _ = reads.insert(var)));
                tree.ways().into_iter().for_each(|way| self.gather_reads(way, reads));
            }
            Way::Region(region) => reads.extend(&self.regions[*region].reads),
        }
    }

    fn way_load(&self, way: &Way) -> Load {
        match way {
            Way::Command { id, .. } => {
                let command = &self.chain.commands[*id];
                Load::of(&command.rate) + Load { cost: 0, size: command.effects().map(|expr| 2 + expr.size()).sum() }
            }
            Way::Move(_, way) => self.way_load(way),
            Way::Together(ways) => {
                ways.iter().map(|way| self.way_load(way) + Load { cost: 1, size: 2 }).fold(Load::default(), Add::add)
            }
            Way::Choice(tree, _) => self.tree_load(tree),
            Way::Region(region) => Load::STEP + Load { cost: self.regions[*region].cost, size: 6 },
        }
    }

    fn tree_load(&self, tree: &Tree) -> Load {
        match tree {
            Tree::Offer(way) => Load::STEP + self.way_load(way),
            Tree::When(tests, tree) => tests.iter().map(|test| Load::of(test)).fold(self.tree_load(tree), Add::add),
            Tree::All(trees) => trees.iter().map(|tree| self.tree_load(tree)).fold(Load::default(), Add::add),
            Tree::Switch(_, cases) => {
                let either = |a: Load, b: Load| Load { cost: a.cost.max(b.cost), size: a.size + b.size };
                Load::STEP + cases.iter().map(|(_, tree)| self.tree_load(tree)).fold(Load::default(), either)
            }
        }
    }
}

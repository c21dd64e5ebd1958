//! Random networks, against their exact distributions with every product of commands written out.

use std::collections::BTreeMap;

use oddsmith::{Backend, Input, Options};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{assert_values, check, folder, input};
use crate::support::sampling;

const MODULES: usize = 3;
const VARIABLES: usize = 2 * MODULES;
const ACTIONS: [&str; 3] = ["", "a", "b"];
const STEPS: usize = 4;

type State = [usize; VARIABLES];
type Random = Xoshiro256PlusPlus;

/// Sets a variable to another plus a constant, modulo 3.
type Update = (usize, usize, usize);

struct Command {
    module: usize,
    action: usize,
    /// A variable, whether it must equal or differ from a value, and the value.
    guard: Vec<(usize, bool, usize)>,
    /// The weights of the branches are `1 + x` and `3 - x` over 4, for this variable.
    bias: usize,
    branches: [Update; 2],
}

impl Command {
    fn new(random: &mut Random) -> Self {
        let mut below = |count: usize| random.random_range(0..count);
        let (module, action, bias) = (below(MODULES), below(ACTIONS.len()), below(VARIABLES));
        let guard = (0..below(3)).map(|_| (below(VARIABLES), below(3) > 0, below(3))).collect();
        let branches = [(); 2].map(|()| (2 * module + below(2), below(VARIABLES), below(3)));
        Self { module, action, guard, bias, branches }
    }

    /// In continuous time each command has a rate of its own.
    fn rate(&self, continuous: bool) -> f64 {
        if continuous { 1.0 + self.bias as f64 } else { 1.0 }
    }

    fn text(&self, continuous: bool) -> String {
        let test =
            |&(var, equal, value): &(usize, bool, usize)| format!(" & x{var}{}{value}", if equal { "=" } else { "!=" });
        let [first, second] =
            self.branches.map(|(target, source, shift)| format!("(x{target}'=mod(x{source}+{shift}, 3))"));
        let (guard, scale) = (self.guard.iter().map(test).collect::<String>(), self.rate(continuous) / 4.0);
        let (action, bias) = (ACTIONS[self.action], self.bias);
        format!("[{action}] true{guard} -> (1+x{bias})*{scale} : {first} + (3-x{bias})*{scale} : {second};\n")
    }
}

fn successors(commands: &[Command], continuous: bool, state: State) -> Vec<(State, f64)> {
    let step = |from: &[(State, f64)], module: usize, action: usize| {
        let passes = |it: &&Command| it.guard.iter().all(|&(var, equal, value)| (state[var] == value) == equal);
        let mut results = Vec::new();
        for command in commands.iter().filter(|it| (it.module, it.action) == (module, action)).filter(passes) {
            let weights = [1 + state[command.bias], 3 - state[command.bias]];
            for ((target, source, shift), weight) in command.branches.into_iter().zip(weights) {
                for &(mut next, rate) in from {
                    next[target] = (state[source] + shift) % 3;
                    results.push((next, rate * weight as f64 / 4.0 * command.rate(continuous)));
                }
            }
        }
        results
    };
    let mut all: Vec<_> = (0..MODULES).flat_map(|module| step(&[(state, 1.0)], module, 0)).collect();
    for action in (1..ACTIONS.len()).filter(|&action| commands.iter().any(|it| it.action == action)) {
        let sharers =
            (0..MODULES).filter(|&module| commands.iter().any(|it| (it.module, it.action) == (module, action)));
        all.extend(sharers.fold(vec![(state, 1.0)], |from, module| step(&from, module, action)));
    }
    if all.is_empty() { vec![(state, 1.0)] } else { all }
}

fn distribution(commands: &[Command], continuous: bool) -> BTreeMap<State, f64> {
    (0..STEPS).fold(BTreeMap::from([([0; VARIABLES], 1.0)]), |now, _| {
        let mut later = BTreeMap::new();
        for (state, chance) in now {
            let moves = successors(commands, continuous, state);
            let total: f64 = moves.iter().map(|(_, rate)| rate).sum();
            moves.into_iter().for_each(|(next, rate)| *later.entry(next).or_default() += chance * rate / total);
        }
        later
    })
}

/// Its commands, whether time is continuous, and its text.
fn network(seed: u64) -> (Vec<Command>, bool, String) {
    let (mut random, continuous) = (Random::seed_from_u64(seed), seed % 2 == 1);
    let commands: Vec<_> = (0..6 + 4 * seed).map(|_| Command::new(&mut random)).collect();
    let module = |module: usize| {
        let own: String = commands.iter().filter(|it| it.module == module).map(|it| it.text(continuous)).collect();
        format!("module m{module} x{} : [0..2]; x{} : [0..2];\n{own}endmodule\n", 2 * module, 2 * module + 1)
    };
    let model =
        format!("{}\n{}", if continuous { "ctmc" } else { "dtmc" }, (0..MODULES).map(module).collect::<String>());
    (commands, continuous, model)
}

#[test]
fn random_networks_match_their_exact_distributions() {
    for seed in 0..16 {
        let (commands, continuous, model) = network(seed);
        let exact = distribution(&commands, continuous);
        let pairs = [(0, 3), (1, 4), (2, 5)];
        let formulas = pairs.map(|(a, b)| format!("P=? [ {}x{a}=x{b} ]", "X ".repeat(STEPS)));
        let chances =
            pairs.map(|(a, b)| exact.iter().filter(|(state, _)| state[a] == state[b]).map(|(_, it)| it).sum());
        let formulas = formulas.each_ref().map(String::as_str);
        assert_values(&model, &formulas.into_iter().zip(chances).collect::<Vec<_>>());

        let folder = folder(&model);
        let native = input(&folder, &formulas);
        let interpreted = Input { backend: Backend::Interpreted, ..native.clone() };
        assert_eq!(check(&native, &sampling(50)), check(&interpreted, &sampling(50)), "{model}");
    }
}

/// The interpreter takes no step from memory.
#[test]
fn remembered_steps_change_no_result() {
    let rewards =
        r#"rewards "stay" x0=1 : 0.3; true : x2 / 7; endrewards rewards "move" [] x4>0 : 0.1 + x1; endrewards"#;
    let formulas = [
        "P=? [ F<=3 x0=2 & x3=1 ]",
        "P=? [ x1+x2+x5<6 U<=12 x0+x2+x4=6 & x3=2 ]",
        "P=? [ F<=14 \"deadlock\" ]",
        "R{\"stay\"}=? [ C<=16 ]",
        "R{\"stay\"}=? [ I=10 ]",
        "R{\"move\"}=? [ C<=8 ]",
    ];
    for seed in 0..6 {
        let folder = folder(&(network(seed).2 + rewards));
        let (native, options) = (
            input(&folder, &formulas),
            Options { threads: Some(1), ..sampling(if seed % 2 == 0 { 3000 } else { 200 }) },
        );
        let interpreted = Input { backend: Backend::Interpreted, ..native.clone() };
        assert_eq!(check(&native, &options), check(&interpreted, &options), "seed {seed}");
    }
}

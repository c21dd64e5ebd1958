//! Random small models with finite state, and random `LTL` and `CTL` formulas over them.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const GLOBALS: &str = "enum Light { Red, Amber, Green }
block Edge(input: bool) { var q = false; var last = false; q = input && !last; last = input }
fn pick(k: int) -> int { for i in 0..3 { if i == k { break }; flags[1] = !flags[1] }; k % 3 }
var a = false
var flags = [true, false]
var light = Light.Red
var edge: Edge
var tally = 0
";

pub struct Writer {
    random: Xoshiro256PlusPlus,
    /// Whether the code at hand may draw and write, and whether it has an entity's variable and modes in reach.
    acts: bool,
    in_entity: bool,
    has_entities: bool,
    /// Whether the code at hand may fault.
    is_risky: bool,
}

impl Writer {
    /// Picks a template and fills in its holes: `#` an integer, `?` a condition, `@` a statement, `$` a formula of
    /// LTL, `~` one of CTL, `'` perhaps a time bound, `°` surely one, `§` an atom, and `"` a delay.
    fn fill(&mut self, templates: &[&str], depth: u32) -> String {
        let template = *templates.choose(&mut self.random).unwrap();
        let depth = depth.saturating_sub(1);
        let piece = |letter| match letter {
            '#' => self.int(depth),
            '?' => self.condition(depth),
            '@' => self.statement(depth),
            '$' => self.linear(depth),
            '~' => self.branching(depth),
            '\'' if self.random.random_bool(0.75) => String::new(),
            '§' => self.atom(),
            '\'' | '°' => {
                self.fill(&["[0, 0]", "[0, 1]", "[0, 2]", "[1, 1]", "[1, 3]", "[0.5, 2]", "[0, 1.5]", "[2, 2.5]"], 0)
            }
            '"' => self.fill(&["1", "1", "1", "2", "0.5", "1.5", "3", "(1 + x % 2)", "uniform_int(1, 2)"], 0),
            other => other.to_string(),
        };
        template.chars().map(piece).collect()
    }

    fn int(&mut self, depth: u32) -> String {
        let mut all = vec!["0", "1", "2", "-1", "x", "x", "x", "tally"];
        all.extend(["own", "own", "id"].iter().filter(|_| self.in_entity));
        if depth > 0 {
            all.extend(["(# + #)", "(# - #)", "(# * #)", "div(#, 2)", "(# % 3)", "abs(#)", "min(#, #)", "max(#, #)"]);
            all.extend([
                "(if ? { # } else { # })",
                "count(f for f in flags if f)",
                "[2, -1, 0][# % 3]",
                "floor(x / 2)",
            ]);
            all.extend(["div(#, 2 * x - 1)", "(x ^ 2)", "sum(i for i in 0..x)"]);
            all.extend(
                ["sum(u.own for u in Unit if u is Busy)", "unit[# % 2].own"].iter().filter(|_| self.has_entities),
            );
            all.extend(
                ["uniform_int(-1, 1)", "uniform_int(x, 2)", "pick(#)", "binomial(2, 0.5)"].iter().filter(|_| self.acts),
            );
            all.extend(["div(2, #)", "[2, -1, 0][#]", "(# % x)"].iter().filter(|_| self.is_risky));
        }
        self.fill(&all, depth)
    }

    fn condition(&mut self, depth: u32) -> String {
        let mut all =
            vec!["a", "!a", "b", "flags[0]", "flags[1]", "edge.q", "(light == Light.Green)", "(x > 0)", "(x == 1)"];
        all.extend(
            ["(unit[0] is Busy)", "(unit[1] is Idle)", "(unit[1] is Done)"].iter().filter(|_| self.has_entities),
        );
        all.extend(["bernoulli(0.5)"; 5].iter().filter(|_| self.acts));
        if depth > 0 {
            all.extend(["(? && ?)", "(? || ?)", "(? != ?)", "(# < #)", "(# == #)", "(# >= #)", "flags[# % 2]"]);
            all.extend(["(x * 0.4 > 0.5)", "(forall f in flags: f || ?)"]);
            all.extend(["(exists u in Unit: u.own == #)", "alive(unit[0])"].iter().filter(|_| self.has_entities));
            all.extend(["bernoulli(if ? { 1 } else { 0.3 })", "bernoulli(abs(x) / 2)"].iter().filter(|_| self.acts));
        }
        self.fill(&all, depth)
    }

    fn statement(&mut self, depth: u32) -> String {
        let mut all = vec!["a = ?", "b = ?", "flags[# % 2] = ?", "x = clamp(#, -1, 2)", "x = (x + 1) % 3", "edge(?)"];
        all.extend([
            "light = if ? { Light.Green } else { Light.Amber }",
            "if tally < 2 { tally += 1 } else { tally = 0 }",
        ]);
        all.extend(["own = # % 3", "if ? { goto Busy }", "if ? { goto Idle }"].iter().filter(|_| self.in_entity));
        all.extend(["x += 1", "x = #"].iter().filter(|_| self.is_risky));
        if depth > 1 {
            all.extend(["if ? { @ }", "if ? { @ } else { @; @ }", "for i in 0..2 if ? { @; if ? { break }; @ }"]);
            all.extend(["choose { 0.5 => { @ }, 0 => { @ }, else => { @ } }", "reset edge; @", "flags = [?, ?]"]);
            all.extend(["choose weighted { abs(x) => { @ }, 1 => { @ } }", "choose { 1 => { @ }, else => { @ } }"]);
        }
        self.fill(&all, depth)
    }

    fn atom(&mut self) -> String {
        self.fill(&["?", "?", "?", "?", "?", "?", "?", "(? || deadlock)", "(settled -> ?)"], 2)
    }

    fn linear(&mut self, depth: u32) -> String {
        let all = [
            "(G' $)",
            "(G' $)",
            "(F' $)",
            "(X $)",
            "($ U' $)",
            "($ -> $)",
            "($ && $)",
            "($ || $)",
            "(!$)",
            "($ <-> $)",
        ];
        if depth == 0 || self.random.random_bool(0.2) { self.atom() } else { self.fill(&all, depth) }
    }

    fn branching(&mut self, depth: u32) -> String {
        let mut all = vec!["(AG' ~)", "(AG ~)", "(AF' ~)", "(AX ~)", "A(~ U' ~)", "(? -> ~)", "(~ && ~)", "(!~)"];
        all.extend(["(EF' ~)", "(EF ~)", "(EG' ~)", "(EX ~)", "E(~ U' ~)"]);
        if depth == 0 || self.random.random_bool(0.2) { self.atom() } else { self.fill(&all, depth) }
    }

    fn block(&mut self, template: &str) -> String {
        self.acts = true;
        let block = self.fill(&[template], 3);
        self.acts = false;
        block
    }

    /// A trigger that ends in a `goto`, so that a guard seldom fires for ever.
    fn trigger(&mut self, leave: &str) -> String {
        let causes = ["every \"", "every \"", "after \"", "after 0", "when ?", "when ? for 1", "when ? for 1.5"];
        let cause = self.fill(&causes, 1);
        format!("{cause} {}", self.block(&format!("{{ @; {leave} }}")))
    }

    fn entities(&mut self) -> String {
        self.in_entity = true;
        let end = self.fill(&["", "after 1 { die }", "after 2 { goto Idle }", "enter { if ? { goto Idle } }"], 1);
        let (start, work, finish) = (self.trigger("goto Busy"), self.trigger(""), self.trigger("goto Done"));
        let work = if work.starts_with("when") && !work.contains(" for 1") { String::new() } else { work };
        self.in_entity = false;
        let world = if self.random.random() { self.block("every 1 { @ }") } else { String::new() };
        format!(
            "entity Unit(id: int) {{\nvar own: 0..=2 = id\nmode Idle {{ {start} }}\nmode Busy {{\n{work}\n{finish}\n}}
            mode Done {{ {end} }}\n}}\ninstance unit[i in 0..2] = Unit(i)\n{world}"
        )
    }

    /// A scenario with the properties `p0`, `p1` and so on.
    pub fn scenario(seed: u64, properties: usize) -> String {
        let (mut this, mut text) = Self::begin(seed, seed % 3 == 2);
        text += &match seed % 3 {
            0 => this.block("every 1 { @; @; @; @ }"),
            1 => {
                this.in_entity = true;
                let (idle, busy) = (this.block("every 2 { @; @; @ }"), this.block("every 2 { @; @ }"));
                this.in_entity = false;
                format!(
                    "entity Plc(id: int) {{\nvar own = 0\nmode Idle {{ {idle} }}
                    mode Busy {{ {busy} }}\n}}\ninstance plc = Plc(1)"
                )
            }
            _ => this.entities(),
        };
        this.is_risky = seed % 11 == 10;
        for index in 0..properties {
            let templates = ["LTL [ $ ]", "LTL [ G $ ]", "LTL [ G (? -> $) ]", "CTL [ ~ ]", "CTL [ AG (? -> ~) ]"];
            let depth = this.random.random_range(2..=4);
            text += &format!("\nproperty p{index} = {}", this.fill(&templates, depth));
        }
        text
    }

    /// The same with several periods, and with bounds that one clock each can follow.
    pub fn timed_scenario(seed: u64, properties: usize) -> String {
        let (mut this, mut text) = Self::begin(seed, seed.is_multiple_of(2));
        text += &match this.has_entities {
            true => this.entities(),
            false => this.block("every 1 { @; @ }\nevery \" { @ }\nafter \" { @ }"),
        };
        this.is_risky = seed % 11 == 10;
        let templates = [
            "LTL [ G (§ -> (F° §)) ]",
            "LTL [ G (§ -> (G° §)) ]",
            "LTL [ F° § ]",
            "LTL [ G° § ]",
            "LTL [ G (§ -> (§ U° §)) ]",
            "LTL [ G° (§ -> ((F° §) || (X (G° §)))) ]",
            "LTL [ G ((G° §) -> (G' (§ -> (F° §)))) ]",
            "LTL [ (G (F° §)) || (G (G° §)) ]",
            "LTL [ (G (F §)) -> (G (§ -> (F[1, INFINITY] (§ && (X §))))) ]",
            "LTL [ !(§ U' (§ && (F° (G §)))) ]",
            "CTL [ AG (§ -> (AF° §)) ]",
            "CTL [ AG (§ -> (AG° §)) ]",
            "CTL [ AF° § ]",
            "CTL [ E(§ U° §) ]",
        ];
        (0..properties).fold(text, |text, index| format!("{text}\nproperty p{index} = {}", this.fill(&templates, 0)))
    }

    /// With the global variables.
    fn begin(seed: u64, has_entities: bool) -> (Self, String) {
        let random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut this = Writer { random, acts: false, in_entity: false, has_entities, is_risky: seed % 7 == 6 };
        let mut text = GLOBALS.to_owned();
        text += &this.fill(&["var b = true\n", "var b = false\n", "var b = bernoulli(0.5)\n"], 0);
        text += &this.fill(&["var x: -1..=2 = 0\n", "var x: -1..=2 = 1\n", "var x: -1..=2 = uniform_int(0, 2)\n"], 0);
        (this, text)
    }
}

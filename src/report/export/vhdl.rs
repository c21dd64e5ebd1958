//! A Petri net as a synchronous circuit, with one register for each place.

use std::collections::HashSet;

use crate::ir::net::{Condition, Net, Notation, Term};

const VHDL: Notation = Notation { constants: ["'0'", "'1'"], not: "not ", and: " and ", or: " or ", same: " xnor " };

/// The reserved words up to VHDL-2019, and then the names that the circuit uses.
const TAKEN: &str = "abs access after alias all and architecture array assert assume assume_guarantee attribute begin \
    block body buffer bus case component configuration constant context cover default disconnect downto else elsif end \
    entity exit fairness file for force function generate generic group guarded if impure in inertial inherit inout is \
    label library linkage literal loop map mod nand new next nor not null of on open or others out package parameter \
    port postponed private procedure process property protected pure range record register reject release rem report \
    restrict restrict_guarantee return rol ror select sequence severity shared signal sla sll sra srl strong subtype \
    then to transport type unaffected units until use variable view vmode vpkg vprop vunit wait when while with xnor xor \
    clk reset rtl ieee std work std_logic std_logic_1164 rising_edge";

/// The nearest thing to a name that has the form of an identifier.
fn well_formed(name: &str) -> String {
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let starts_well = words.first().is_some_and(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()));
    (!starts_well).then_some("n").into_iter().chain(words).collect::<Vec<_>>().join("_")
}

/// Identifiers that differ in more than letter case. A name that can stay as it is does.
fn identifiers(names: &[&str]) -> Vec<String> {
    let mut taken: HashSet<String> = TAKEN.split(' ').map(str::to_owned).collect();
    let stay: Vec<bool> =
        names.iter().map(|&name| well_formed(name) == name && taken.insert(name.to_lowercase())).collect();
    let identifier = |(position, (&name, stays)): (usize, (&&str, bool))| {
        if stays {
            return name.to_owned();
        }
        let stem = well_formed(name);
        // Counting on from the position keeps many names of one stem from taking quadratic time.
        let numbered = [1, 2, 3].into_iter().chain(position..).map(|number| format!("{stem}_{number}"));
        let mut candidates = [stem.clone()].into_iter().chain(numbered);
        candidates.find(|candidate| taken.insert(candidate.to_lowercase())).expect("the numbers never run out")
    };
    names.iter().zip(stay).enumerate().map(identifier).collect()
}

pub fn circuit(net: &Net) -> String {
    // Ports choose first, since other designs refer to them.
    let mut names: Vec<&str> = net.inputs.iter().chain(&net.outputs).map(|signal| signal.name.as_str()).collect();
    names.extend(net.places.iter().map(|place| place.name.as_str()));
    names.extend(net.rules.iter().map(|rule| rule.name.as_str()).chain([net.name.as_str()]));
    let identifiers = identifiers(&names);
    let (inputs, rest) = identifiers.split_at(net.inputs.len());
    let (outputs, rest) = rest.split_at(net.outputs.len());
    let (places, rest) = rest.split_at(net.places.len());
    let (rules, entity) = (&rest[..net.rules.len()], &rest[net.rules.len()]);
    let name = |term| match term {
        Term::Place(place) => places[place].clone(),
        Term::Input(input) => inputs[input].clone(),
        Term::Fires(rule) => rules[rule].clone(),
    };
    let assign = |indent: usize, targets: &[String], values: Vec<Condition>| -> String {
        let line = |(target, value): (&String, Condition)| {
            format!("{:indent$}{target} <= {};\n", "", value.text(&VHDL, &name))
        };
        targets.iter().zip(values).map(line).collect()
    };

    let changed = names.iter().zip(&identifiers).filter(|(name, identifier)| *name != identifier);
    let renamed: String =
        changed.map(|(name, identifier)| format!("-- {identifier} stands for {}\n", name.escape_default())).collect();
    let ports = inputs.iter().map(|input| (input, "in")).chain(outputs.iter().map(|output| (output, "out")));
    let ports: String = ports.map(|(port, way)| format!(";\n    {port} : {way} std_logic")).collect();
    let registers = places.iter().zip(&net.places).map(|(register, place)| {
        format!("  signal {register} : std_logic := {};\n", VHDL.constants[usize::from(place.initially)])
    });
    let signals: String = registers.chain(rules.iter().map(|rule| format!("  signal {rule} : std_logic;\n"))).collect();
    let guards = assign(2, rules, net.rules.iter().map(|rule| rule.guard.clone()).collect());
    let initial = assign(8, places, net.places.iter().map(|place| Condition::Constant(place.initially)).collect());
    let next = assign(8, places, net.next_marking());
    let driven = assign(2, outputs, net.outputs.iter().map(|output| output.is_listed()).collect());
    format!(
        "-- An interpreted Petri net, exported by oddsmith.
-- Each rising edge of clk is one step. reset is synchronous, and active when high.
{renamed}
library ieee;
use ieee.std_logic_1164.all;

entity {entity} is
  port (
    clk : in std_logic;
    reset : in std_logic{ports}
  );
end entity {entity};

architecture rtl of {entity} is
{signals}begin
{guards}
  process (clk)
  begin
    if rising_edge(clk) then
      if reset = '1' then
{initial}      else
{next}      end if;
    end if;
  end process;

{driven}end architecture rtl;
"
    )
}

//! The exports, in the tools that they are written for.

use std::fs;
use std::path::Path;
use std::process::Command;

use oddsmith::{Format, Input};

use crate::nets::{LAMP, SCENARIOS, steps, with_net};
use crate::nusmv::NuSmv;
use crate::program::{Folder, Run};
use crate::random_nets::RandomNet;
use crate::support::{assert_contains, entries, find_program};

/// Names that VHDL reserves, confuses or cannot spell.
const AWKWARD: &str = "VARIABLES
  places: signal, Signal, _, a__b, a_b, net, rtl
  inputs: clk, in, In_1, größe
  outputs: reset, out_, std_logic, Y, y, 灯
INITIALLY signal; clk
TRANSITIONS
  process: signal & (clk | !in) -> X (!signal & Signal & _)
  signal: Signal & _ & (größe <-> !In_1) -> X (!Signal & !_ & a__b)
  end: a__b & !(in & !(clk & größe)) -> X (!a__b & a_b & net)
  a_b & TRUE -> X (!a_b & !net & rtl); rtl -> X (!rtl & signal); FALSE -> X (net)
OUTPUTS signal -> reset; Signal -> out_ & Y; a__b -> std_logic; net | rtl -> y & 灯
INPUTS signal | Signal | a__b -> (!clk | clk) & (!in | in) & (!In_1 | In_1) & (!größe | größe)
";

fn export(input: &Input, format: Format) -> String {
    input.load().and_then(|project| project.export(format)).unwrap_or_else(|error| panic!("{error}"))
}

/// Runs a program in a folder, and gives what it prints. It must succeed without a warning.
#[track_caller]
fn run_in(folder: &Folder, program: &Path, arguments: &[&str]) -> String {
    let run = Run::from(Command::new(program).args(arguments).current_dir(folder.path("")).output().unwrap()).exits(0);
    assert!(!run.err.to_lowercase().contains("warning"), "{}", run.err);
    run.out
}

/// A test bench that feeds the inputs of our own trace to the circuit and expects its outputs: first from power-on,
/// and then after a reset.
fn bench(input: &Input, text: &str, circuit: &str) -> String {
    let list = |word| {
        let line = text.lines().find_map(|line| line.trim().strip_prefix(word)).unwrap();
        line.split("//").next().unwrap().split([',', ' ']).filter(|name| !name.is_empty()).collect::<Vec<_>>()
    };
    let (inputs, outputs) = (list("inputs:"), list("outputs:"));
    let trace = steps(input, 200).into_iter().enumerate().map(|(step, row)| {
        let bits = |names: &[&str]| names.iter().map(|&name| if row[name] { '1' } else { '0' }).collect::<String>();
        let (given, expected) = (bits(&inputs), bits(&outputs));
        format!("x <= \"{given}\"; wait for 1 ns; assert y = \"{expected}\" report \"step {step}\" severity failure; tick;\n")
    });
    let ports =
        (0..inputs.len()).map(|at| format!(", x({at})")).chain((0..outputs.len()).map(|at| format!(", y({at})")));
    let entity = circuit.lines().find_map(|line| line.strip_prefix("entity ")?.strip_suffix(" is")).unwrap();
    format!(
        "library ieee; use ieee.std_logic_1164.all;
        entity bench is end;
        architecture test of bench is
          signal clk, reset : std_logic := '0';
          signal x : std_logic_vector(0 to {}); signal y : std_logic_vector(0 to {});
        begin
          circuit: entity work.{entity} port map (clk, reset{});
          process
            procedure tick is begin clk <= '1'; wait for 1 ns; clk <= '0'; wait for 1 ns; end;
          begin
            for round in 1 to 2 loop
              {} reset <= '1'; tick; reset <= '0';
            end loop;
            report \"finished\"; wait;
          end process;
        end;",
        inputs.len() - 1,
        outputs.len() - 1,
        ports.collect::<String>(),
        trace.collect::<String>(),
    )
}

#[test]
fn the_vhdl_runs_in_ghdl_as_the_net_does() {
    let Some(ghdl) = find_program("ghdl", "running and synthesising the VHDL") else { return };
    let shipped = SCENARIOS.iter().map(|(path, _)| fs::read_to_string(path).unwrap());
    let nets = shipped.chain([AWKWARD.to_owned()]).chain((0..20).map(|seed| RandomNet::new(seed).text()));
    for (text, standard) in nets.zip(["--std=08", "--std=93"].into_iter().cycle()) {
        let folder = Folder::new("").with("net.ipn", &text);
        folder.run("export net.ipn --to vhdl --out net.vhd").exits(0);
        let bench = bench(&Input::file(folder.path("net.ipn")), &text, &folder.read("net.vhd"));
        folder.write("bench.vhd", bench);
        let printed = run_in(&folder, &ghdl, &["-c", standard, "net.vhd", "bench.vhd", "-r", "bench"]);
        assert_contains(&printed, "finished");
        assert_contains(&run_in(&folder, &ghdl, &["--synth", standard, "net.vhd", "-e"]), "rising_edge");
    }
}

#[test]
fn vhdl_keeps_the_names_that_it_can_and_tells_of_the_others() {
    let circuit = with_net(AWKWARD, |input| export(&input, Format::Vhdl));
    for part in ["In_1 : in", "in_2 : in", "Y : out", "y_1 : out", "-- clk_1 stands for clk", "entity net_1 is"] {
        assert_contains(&circuit, part);
    }
    assert!(circuit.is_ascii());
}

#[test]
fn nusmv_agrees_on_the_shipped_nets() {
    let Some(nusmv) = NuSmv::find("the verdicts of NuSMV on the Petri nets") else { return };
    let models = SCENARIOS.map(|(path, _)| export(&Input::file(path), Format::Smv));
    for ((path, violated), verdicts) in SCENARIOS.into_iter().zip(nusmv.verdicts(&models)) {
        assert_eq!(verdicts.len() + 4, Input::file(path).compile().unwrap().properties().count());
        assert!(verdicts.iter().all(|(name, holds)| *holds != violated.contains(&&**name)), "{path}: {verdicts:?}");
    }
}

#[test]
fn graphviz_draws_every_scenario() {
    let Some(dot) = find_program("dot", "drawing the DOT") else { return };
    let draw = |input: Input| {
        let folder = Folder::new("").with("graph.dot", export(&input, Format::Dot));
        run_in(&folder, &dot, &["-Tsvg", "graph.dot"])
    };
    for path in entries("scenarios".as_ref()).into_iter().filter(|path| path.is_file()) {
        assert_contains(&draw(Input::file(path)), "</text>");
    }
    assert_contains(&with_net(AWKWARD, draw), ">größe");
    let picture = draw(Input::text(
        "var amp = true
        entity node { mode graph { when amp&&amp || 1<2 { goto edge } }; mode edge { after 1 { die } } }",
    ));
    for text in [">node<", ">graph<", ">when amp&amp;&amp;amp || 1&lt;2<"] {
        assert_contains(&picture, text);
    }
}

#[test]
fn dot_has_the_arcs_of_a_net_and_the_arrows_of_a_scenario() {
    let net = with_net(LAMP, |input| export(&input, Format::Dot));
    for part in [r#""p1\n●""#, r#""p2\n/ lamp""#, r#""t2\n!go""#, "p0 -> t0\n", "t0 -> p1\n", "t1 -> p0\n"] {
        assert_contains(&net, part);
    }
    let text = "channel ping
        entity A { mode Idle { after 2 { send ping; goto Done } }; mode Done { enter { spawn B() } } }
        entity B { on ping { die } }
        instance a[i in 0..3] = A()";
    let scenario = export(&Input::text(text), Format::Dot);
    for part in
        [r#""A\na[0..3]""#, "e1m0 -> e1m1 [label=\"after 2\"]", "e1m0 -> c0", "c0 -> e2", "e1m1 -> e2", "e2 -> end2"]
    {
        assert_contains(&scenario, part);
    }
}

#[test]
fn the_command_writes_to_standard_output_or_a_file() {
    let folder = Folder::new("param N = 3; var n: 0..=N = 0; every 1 { n = (n + 1) % N }").with("net.ipn", LAMP);
    let printed = folder.run("export model.odds --to smv --set N=7").exits(0).out;
    assert_ne!(printed, folder.run("export model.odds --to smv").exits(0).out);
    assert_eq!(folder.run("export model.odds --to SMV --set N=7 --out model.smv").exits(0).out, "");
    assert_eq!(folder.read("model.smv"), printed);
    assert_contains(&folder.run("export net.ipn --to smv --formula 'G F p1'").exits(0).out, "LTLSPEC");
}

#[test]
fn unfit_requests_are_refused() {
    let folder = Folder::new("var x = 0.0; flow x' = 1").with("net.ipn", LAMP).with("other.ipn", LAMP);
    folder.run("export model.odds --to vhdl").fails_with("only a Petri net");
    folder.run("export model.odds --to smv --out model.smv").fails_with("model.odds:1:");
    assert!(!folder.path("model.smv").exists());
    folder.run("export net.ipn --to verilog").fails_with("choose from `smv`, `vhdl`, `dot`");
    folder.run("export net.ipn --to dot --set n=1").fails_with("no param `n`");
    folder.run("export net.ipn --to dot --out net.ipn").fails_with("never overwritten");
    folder.run("export net.ipn --to dot --out other.ipn").fails_with("the ending of a scenario");
}

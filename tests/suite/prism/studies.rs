//! The other commands, on a PRISM model.

use oddsmith::Options;

use super::{folder, input, sample};
use crate::program::{assert_covers, list};
use crate::support::{assert_contains, sampling};

#[test]
fn sweep_solve_and_compare_vary_an_open_constant() {
    let folder = folder(&(sample("near_zero_and_one") + "rewards true : 1; endrewards"));
    let run = |command: &str| folder.run(&format!("{command} --seed 1 --confidence 0.999 --json")).exits(0).results();
    let files = "--out q.csv --plot q.svg --report q.html --junit q.xml";
    let rows =
        run(&format!("sweep m.prism --vary q=0.2,1 --formula 'P=? [ F z=1 ]' --formula 'R=? [ F z=1 ]' {files}"));
    assert_covers(&rows[0], 0.2);
    assert_covers(&rows[3], 1.0);
    assert_contains(&folder.read("q.csv"), "inf,inf,inf");
    assert_covers(&run("solve m.prism --vary q=0..1 --formula 'P>=0.7 [ F z=1 ]'")[0], 0.7);
    assert_covers(&run("compare m.prism --a q=0.2 --b q=0.3 --formula 'P=? [ F z=1 ]'")[0], 0.1);
    run("check m.prism --set q=0.5 --formula 'R=? [ F z=1 ]' --plot r.svg --report r.html");
}

const TOSS: &str = "dtmc const double p; module m x : [0..2]; [] x=0 -> p : (x'=1) + 1-p : (x'=2); endmodule
    rewards true : 1; endrewards";

#[test]
fn compare_takes_a_property_file() {
    let folder = folder(TOSS).with("half.pm", TOSS.replace("p : (x'=1) + 1-p", "p/2 : (x'=1) + 1-p/2"));
    let folder = folder.with("m.pctl", "const int T; P=? [ F<=T x=1 ]");
    for designs in ["m.pctl --a p=0.8 --b p=0.4", "half.pm m.pctl --set p=0.8"] {
        let run = folder.run(&format!("compare m.prism {designs} --set T=1 --seed 1 --confidence 0.999 --json"));
        assert_covers(&run.exits(0).results()[0], -0.4);
    }
    folder.run("compare m.prism m.pctl --set p=1,T=1").fails_with("the two designs are the same");
}

#[test]
fn compare_names_the_design_whose_mean_is_infinite() {
    for (designs, name) in
        [("--a p=1 --b p=0.5", "B"), ("--a p=0.5 --b p=1", "A"), ("--a p=0 --b p=0.0", "each design")]
    {
        let command = format!("compare m.prism {designs} --formula 'R=? [ F x=1 ]' --plot c.svg --report c.html");
        let run = folder(TOSS).run(&command).exits(3);
        assert_contains(&run.out, &format!("the mean of {name} is infinite"));
        assert_contains(&run.out, "no estimate");
    }
}

#[test]
fn simulate_runs_until_the_properties_are_decided() {
    let folder = folder("dtmc module m x : [0..3]; [up] x<3 -> (x'=x+1); [] x>=3 -> (x'=max(x, 3)); endmodule");
    let trace = folder
        .run("simulate m.prism --formula 'P=? [ F x>5 | x=2 & \"deadlock\" ]' --json --log log.csv")
        .exits(0)
        .json();
    assert_eq!(trace["findings"][0]["holds"], false);
    assert_eq!(trace["findings"][0]["time"], 4.0);
    assert_eq!(list(&trace["columns"][0]["values"]).last().unwrap(), 3.0);
    assert_contains(&folder.read("log.csv"), "2,,fired,[up] m: (x) = (2)");
    folder.run("simulate m.prism --until 1 --show '2*x' --out t.csv --plot t.svg").exits(0);
    assert_eq!(folder.read("t.csv"), "time,2*x\n0,0\n1,0\n1,2\n");
}

#[test]
fn neither_threads_nor_other_properties_change_an_answer() {
    let folder = folder(&sample("cut_off_paths").replace("0.00002", "0.002").replace("0.99998", "0.998"));
    let check = |formulas: &[&str], threads| {
        let options = Options { threads: Some(threads), ..sampling(500) };
        input(&folder, formulas).compile().unwrap().check(&options).unwrap()
    };
    let formulas = ["P=? [ F u=2 ]", "P=? [ G<=900 (lamp => (F<=2 !lamp)) ]"];
    let (one, three, alone) = (check(&formulas, 1), check(&formulas, 3), check(&formulas[..1], 1));
    assert_eq!((&one.results, one.events), (&three.results, three.events));
    assert_eq!(one.results[0], alone.results[0]);
}

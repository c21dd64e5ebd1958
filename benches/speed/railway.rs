//! Refuting the railway formula at full size, against NuSMV's bounded model checker on our export.

#[path = "../../tests/suite/nusmv.rs"]
#[expect(dead_code, reason = "only the tests ask for verdicts")]
mod nusmv;

use std::time::Instant;

use oddsmith::{Format, Input, Options, Verdict};

use crate::compile;

/// Without loops (`-l X`) NuSMV has least to do, and it is spared its counterexample.
const SEARCH: &str = "go_bmc; check_ltlspec_bmc_inc -k 50 -l X";
const SETTINGS: [(&str, &str); 4] = [
    ("default", ""),
    ("-coi", "set cone_of_influence;"),
    ("no inlining", "unset rbc_inlining;"),
    ("no inlining, -coi", "unset rbc_inlining; set cone_of_influence;"),
];
const ROUNDS: usize = 2;

pub fn against_nusmv() {
    let Some(nusmv) = nusmv::NuSmv::find("the railway against NuSMV") else { return };
    let input = Input::file("scenarios/railway_interlocking.odds").property("released");
    let export = [input.load().and_then(|project| project.export(Format::Smv)).expect("the model is exported")];
    let ours = || {
        let started = Instant::now();
        let report = compile(input.clone()).check(&Options::default()).expect("the model is checked");
        assert_eq!(report.results[0].verdict, Some(Verdict::Violated));
        started.elapsed().as_secs_f64()
    };
    let theirs = |settings| {
        let run = nusmv.run(&format!("unset counter_examples; {settings} {SEARCH}"), &export).remove(0);
        assert!(run.output.contains("is false"), "{}", run.output);
        run.seconds.expect("NuSMV finishes")
    };
    println!("NuSMV's settings   oddsmith s  NuSMV s  ratio");
    for (label, settings) in SETTINGS {
        let best = |(a, b): (f64, f64), _| (a.min(ours()), b.min(theirs(settings)));
        let (ours, theirs) = (0..ROUNDS).fold((f64::INFINITY, f64::INFINITY), best);
        println!("{label:17}  {ours:10.3}  {theirs:7.3}  {:5.3}", ours / theirs);
    }
}

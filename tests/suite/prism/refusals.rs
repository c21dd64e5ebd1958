//! What is refused, what faults, and what a limit does to an answer.

use super::{folder, sample};
use crate::program::{assert_covers, list, number};
use crate::support::assert_contains;

const COIN: &str =
    "dtmc module m x : [0..2]; [] x=0 -> 0.5 : (x'=1) + 0.5 : (x'=2); endmodule rewards true : 1; endrewards";

#[test]
fn models_are_refused_by_name_and_line() {
    let module = |body: &str| format!("dtmc\nmodule m x : [0..2];\n{body}\nendmodule");
    let cases = [
        (sample("hidden_nondeterminism"), "unresolved nondeterminism", 2),
        (sample("many_initial_states"), "several initial states", 9),
        (sample("bad_initial_value"), "`charge` starts at 7", 4),
        (sample("sum_below_one"), "the open constant `keep` has no value", 6),
        (sample("sum_below_one").replace("keep;", "keep = 0.699999;"), "sum to 0.999999, not to 1", 6),
        ("module m x : bool; endmodule".to_owned(), "without a type", 1),
        ("pta\nmodule m x : clock; endmodule".to_owned(), "timed automata", 1),
        (module("[] true -> (x'=x/2);"), "expected an integer", 3),
        (module("[] true -> -0.5 : true + 1.5 : true;"), "-0.5 is neither", 3),
        (module("[] true -> (x'=1) & (x'=2);"), "assigned twice", 3),
        (module("[] y=0 -> true;"), "unknown name `y`", 3),
        (module("[] x==0 -> true;"), "compare with `=`", 3),
        (module("endmodule module n [] true -> (x'=1);"), "another module's", 3),
        (module("endmodule module n = m [ c=d ] endmodule const c; module k"), "`x` must be renamed", 3),
        (module("endmodule formula f = 1; module n = m [ x=z, f=h ]"), "the formula `f` cannot be renamed", 3),
        (module("endmodule module n = m [ x=z, \"a\"=\"b\" ]"), "the label \"a\" cannot be renamed", 3),
        (module("endmodule module n = m [ x=z, typo=q ]"), "no constant, variable or action `typo`", 3),
        (module("endmodule module n = m [ x=z, x=y ]"), "`x` is renamed twice", 3),
        (module("[] f -> true; endmodule formula f = !f; module n"), "defined through itself", 3),
        (module("endmodule rewards [go] true : 1; endrewards module n"), "no command has the action `go`", 3),
        (module(&format!("[] {}true -> true;", "!".repeat(3000))), "nested more than", 3),
    ];
    for (model, reason, line) in cases {
        let run = folder(&model).run("check m.prism --formula 'P=? [ F true ]'").exits(2);
        assert_contains(&run.err, reason);
        assert_contains(&run.err, &format!("m.prism:{line}:"));
    }
}

#[test]
fn faults_come_with_their_trace() {
    let module = |body: &str| format!("module m x : [0..2]; n : int init 3; {body} endmodule");
    let cases = [
        (sample("range_overflow").replace("cap;", "cap = 3;"), "`held` would be 4, which is outside its range [0..3]"),
        (module("[] true -> (n'=n*n);") + " dtmc", "integer overflow"),
        (module("[] true -> 0.5 : true + x : true;") + " dtmc", "the probabilities sum to 0.5"),
        (module("[] true -> (n'=mod(n, x));") + " dtmc", "must be positive"),
        (module("[] true -> 2-n : true;") + " ctmc", "the rate is -1"),
        (module("[] true -> 1/x : true;") + " ctmc", "divided by zero"),
        (module("[a] true -> (g'=1);") + " dtmc global g : [0..1]; module k [a] true -> (g'=0); endmodule", "twice"),
    ];
    for (model, reason) in cases {
        let run = folder(&model).run("check m.prism --formula 'P=? [ F<=20 \"deadlock\" ]'").exits(2);
        assert_contains(&run.err, reason);
        assert_contains(run.replay_options(), "--trace");
    }
}

#[test]
fn a_refused_property_does_not_block_the_others() {
    let refused = [
        ("S=? [ x=1 ]", "steady-state"),
        ("R=? [ S ]", "steady-state"),
        ("P=? [ F P>0.5 [ X x=1 ] ]", "a nested `P`"),
        ("P=? [ F x=1 ]\n / P=? [ F x=2 ]", "part of an expression"),
        ("filter(max, P=? [ F x=1 ], x>0)", "other states"),
        ("P=? [ F x=1 {x>0} ]", "other states"),
        ("filter(forall, x>=0);", "other states"),
        ("1-P=? [ F<=2 x=1 ]", "a result cannot be part of an expression"),
        ("\"rest\": 1-\"fair\"", "the result of a named property"),
        ("filter(state, x+1, \"init\")", "an expression is not supported as a property"),
        ("multi(P=? [ F x=1 ], P=? [ F x=2 ])", "`multi` is not supported"),
        ("P=? [ F{\"r\"}<=2 x=1 ]", "a bound on a reward"),
        ("P=? [ F<=2.5 x=1 ]", "2.5 is not a number of steps"),
        ("P=? [ x=0 U[0.5,2] x=1 ]", "0.5 is not a number of steps"),
        ("Q=? [ F x=1 ]", "expected `P` or `R`"),
        ("E [ F x=1 ]", "path quantifier"),
        ("R<=3 [ F x>0 ]", "threshold on a reward"),
        ("P=? [ F<=T x=1 ]", "`T` has no value"),
        ("P=? [ F \"heads\" & F x=2 ]", "needs parentheses"),
    ];
    let others: String = refused.iter().map(|(text, _)| format!("{text}\n")).collect();
    let properties = format!(
        "const int T;\nlabel \"heads\" = x=1;\n{others}\"fair\": filter(state, Pmax=? [ F \"heads\" ], \"init\");"
    );
    let folder = folder(COIN).with("m.props", properties);
    let run = folder.run("check m.prism m.props --json --seed 1 --confidence 0.9999").exits(2);
    assert_eq!(list(&run.results()).len(), 1);
    assert_covers(&run.results()[0], 0.5);
    assert_eq!(list(&run.json()["refused"]).len(), refused.len());
    for ((_, reason), found) in refused.iter().zip(list(&run.json()["refused"])) {
        assert_contains(found["message"].as_str().unwrap(), reason);
        assert_contains(&run.err, reason);
    }
    folder.run("check m.prism m.props --property fair").exits(0);
    folder.run("check m.prism m.props --property fair --property 'R=? [ S ]'").fails_with("m.props:4:");
    folder.run("check m.prism m.props --set U=1").fails_with("no open constant `U`");
}

#[test]
fn a_trace_at_a_limit_counts_for_neither_side() {
    let folder = folder(&(sample("cut_off_paths") + "rewards true : 1; endrewards"));
    let check =
        |formula: &str| folder.run(&format!("check m.prism --formula '{formula}' --max-steps 50 --json --seed 1"));
    // Half of the traces are cut off, and the others satisfy `F u=3` and fail `F u=2`.
    for (formula, least, most) in [("P=? [ F u=2 ]", 0.0, 0.5), ("P=? [ F u=3 ]", 0.5, 1.0)] {
        let run = check(formula).exits(3);
        let result = &run.results()[0];
        [least + 0.002, most - 0.002].into_iter().for_each(|possible| assert_covers(result, possible));
        assert!(number(&result["upper"]) - number(&result["lower"]) < 0.55, "{result}");
        assert_eq!(run.json()["stopped"]["reason"], "trace_limit");
    }
    assert_eq!(check("P>=0.25 [ F u=2 ]").exits(3).results()[0]["verdict"], "undecided");
    assert_eq!(check("P>=0.25 [ F u=3 ]").exits(0).results()[0]["verdict"], "holds");
    assert_eq!(check("P>=0.75 [ F u=2 ]").exits(1).results()[0]["verdict"], "violated");
    let mean = check("R=? [ F u>1 ]").exits(3).results()[0].take();
    assert!(mean["estimate"].is_null() && mean["upper"].is_null(), "{mean}");
}

#[test]
fn gains_of_both_signs_prove_no_infinite_total() {
    let model = "dtmc module m b : bool; [] true -> (b'=!b); endmodule rewards [] b : 1; [] !b : -1; endrewards";
    let run = folder(model).run("check m.prism --formula 'R=? [ C ]' --max-steps 100000").exits(3);
    assert_contains(&run.out, "a trace met a limit");
}

#[test]
fn a_time_limit_ends_a_trace_of_countless_jumps() {
    folder(&sample("chatter_ctmc")).run("check m.prism --formula 'P=? [ F<=1 worn ]' --time-limit 0.2").exits(3);
}

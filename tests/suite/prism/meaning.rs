//! Each construct, against a closed form.

use super::{assert_values, sample};

const COIN: &str = "dtmc module m x : [0..2]; [] x=0 -> .25 : (x'=1) + 0.75 : (x'=2); endmodule";

#[test]
fn expressions_mean_what_they_do_in_prism() {
    let truths = [
        "1/2 = 0.5 & 7/2 > 3",
        "mod(-7, 3) = 2 & mod(x - 1, 5) = 4",
        "round(-2.5) = -2 & round(2.5) = 3 & floor(-0.5) = -1 & ceil(x + 0.2) = 1",
        "-2^2 = 4 & 2^3^2 = 512 & pow(4.0, 0.5) = 2 & func(max, 1, 5, 3) = 5",
        "log(8, 2) > 2.999 & log(8, 2) < 3.001 & min(x, 0.5, 2) = 0",
        "!x = 1",
        "(false => false => false) & (true <=> x = 0) & (x = 0 | x = 1 & false)",
        "(x > 0 ? 1 : x = 0 ? 2 : 3) = 2 & 10 - 3 - 2 = 5 & 1 < 2 = true",
        "x = 0 | 1/x > 0",
        "\"init\" & !\"deadlock\"",
    ];
    let formulas = truths.map(|truth| format!("P=? [ {truth} ]"));
    assert_values(COIN, &formulas.each_ref().map(|formula| (formula.as_str(), 1.0)));
}

#[test]
fn overlapping_commands_are_equally_likely() {
    assert_values(&sample("overlap_dtmc"), &[("P=? [ F h=1 ]", 0.2), ("P=? [ F g=1 ]", 1.0 / 3.0)]);
    // Two times three combinations stand against one command alone.
    let model = "dtmc
        module a x : [0..2]; [go] x+z=0 -> (x'=1); [go] x+z=0 -> (x'=2); endmodule
        module b y : [0..3]; [go] y=0 -> (y'=1); [go] y=0 -> (y'=2); [go] y<3 -> (y'=3); endmodule
        module c z : [0..1]; [] x+z=0 -> (z'=1); endmodule";
    assert_values(model, &[("P=? [ F z=1 ]", 1.0 / 7.0), ("P=? [ X x=2 & y=3 ]", 1.0 / 7.0)]);
}

#[test]
fn step_bounds_count_states() {
    let cases = [
        ("P=? [ F<=0 phase=1 ]", 0.0),
        ("P=? [ F<2 phase=1 ]", 0.25),
        ("P=? [ F<=3 phase=1 ]", 0.578125),
        ("P=? [ G<=2 phase=0 ]", 0.5625),
        ("P=? [ F[2,3] phase=1 ]", 0.328125),
        ("P=? [ F=2 phase=1 ]", 0.1875),
        ("P=? [ F>1 phase=1 ]", 0.75),
        ("P=? [ phase=0 U>=2 phase=1 ]", 0.75),
        ("P=? [ phase=0 U[2,2] phase>0 ]", 0.1875),
        ("P=? [ X phase=1 ]", 0.25),
        ("P=? [ X X phase=2 ]", 0.25),
        ("P=? [ phase=0 W<=2 phase=2 ]", 0.5625),
        ("P=? [ phase=1 R phase<2 ]", 1.0),
        ("P=? [ G (phase=1 => (X phase=2)) ]", 1.0),
        ("P=? [ G<=1 (phase=0 U[1,1] phase<2) ]", 0.75),
        ("P=? [ G<=0 (phase=0 U[1,1] phase=1) ]", 0.25),
        ("P=? [ F G phase=2 ]", 1.0),
        ("P=? [ (F<=1 phase=1) | (G<=2 phase=0) ]", 0.8125),
    ];
    assert_values(&sample("step_bound_edges"), &cases);
}

#[test]
fn the_last_state_lasts_for_ever() {
    let by = |time: f64| 1.0 - (1.0 + time) * (-time).exp();
    let cases = [
        ("P=? [ F[5,6] blown=2 ]", by(6.0)),
        ("P=? [ F[1,1] blown=1 ]", (-1.0_f64).exp()),
        ("P=? [ blown<2 U>=1 blown=2 ]", 1.0 - by(1.0)),
        ("P=? [ F<=2 \"deadlock\" ]", by(2.0)),
        ("P=? [ X X X blown=2 ]", 1.0),
        ("P=? [ X blown=2 ]", 0.0),
        ("P=? [ G blown<3 ]", 1.0),
        ("R{\"dark\"}=? [ C<=3 ]", 1.0 + 5.0 * (-3.0_f64).exp()),
        ("R=? [ I=2 ]", by(2.0)),
        ("R=? [ C ]", f64::INFINITY),
    ];
    assert_values(&sample("dead_end_ctmc"), &cases);
}

#[test]
fn synchronised_rates_multiply_and_updates_see_the_old_state() {
    let model = "ctmc
        module a x : [0..3] init 1; [swap] x=1 -> 2 : (x'=y) + x : (x'=3); [] x=1 -> 6 : (x'=0); endmodule
        module b y : [0..3] init 2; [swap] y=2 -> y : (y'=x); endmodule
        module c n : [0..1]; [never] true -> 1/n : true; endmodule
        module d [never] n>0 -> 1 : true; endmodule";
    let cases = [("P=? [ F x=2 & y=1 ]", 4.0 / 12.0), ("P=? [ G<=0.1 x=1 ]", (-1.2_f64).exp())];
    assert_values(model, &cases);
}

#[test]
fn renaming_reaches_into_formulas() {
    let model = "dtmc
        const double p = 0.2; const double q = 0.7;
        global moves : [0..2];
        formula idle = fresh; formula fresh = x=0;
        module b = a [ x=y, p=q ] endmodule
        module a x : [0..2]; [] idle -> p : (x'=1) & (moves'=moves+1) + 1-p : (x'=2) & (moves'=moves+1); endmodule
        label \"both\" = x=1 & y=1;";
    assert_values(model, &[("P=? [ F \"both\" ]", 0.14), ("P=? [ F=2 moves=2 & \"deadlock\" ]", 1.0)]);
}

#[test]
fn a_system_says_who_synchronises() {
    let modules = "dtmc
        module a x : bool; [go] !x -> (x'=true); endmodule
        module b = a [ x=y ] endmodule
        module c = a [ x=z ] endmodule";
    for (system, exact) in [("a || b || c", 1.0), ("(a ||| b) |[go]| c", 0.5), ("a/{go} || b || c{go<-run}", 0.0)] {
        assert_values(&format!("{modules} system {system} endsystem"), &[("P=? [ X x & z ]", exact)]);
    }
}

#[test]
fn an_init_block_may_pin_one_state() {
    let model =
        "dtmc module m x : [0..5]; y : [0..5]; b : bool; [] true -> true; endmodule init x>4 & y=x-2 & b endinit";
    assert_values(model, &[("P=? [ G x=5 & y=3 & b ]", 1.0)]);
}

#[test]
fn rewards_of_states_and_transitions() {
    let model = "module m x : [0..2];
            [try] x=0 -> 0.25 : (x'=1) + 0.75 : true;
            [] x=1 -> (x'=2);
            [rest] x=2 -> true;
        endmodule
        rewards \"time\" true : 1; x=2 : 2; endrewards
        rewards \"moves\" [try] true : 1; [try] x=0 : 2; [] x=1 : 10; endrewards
        rewards \"rest\" [rest] true : 1; endrewards";
    let discrete = [
        ("R=? [ F x=1 ]", 4.0),
        ("R=? [ F x=0 ]", 0.0),
        ("R{1}=? [ C<=3 ]", 3.5),
        ("R=? [ I=2 ]", 1.5),
        ("R{2}=? [ C<=2 ]", 3.0 + 0.75 * 3.0 + 2.5),
        ("R{\"moves\"}=? [ C ]", 22.0),
        ("R{\"rest\"}=? [ C<=1000 ]", 995.0),
        ("R=? [ F false ]", f64::INFINITY),
    ];
    assert_values(&format!("dtmc {model}"), &discrete);
    assert_values(&format!("ctmc {model}"), &[("R=? [ F x=2 ]", 5.0), ("R{2}=? [ F x=2 ]", 22.0)]);
}

#[test]
fn a_target_that_may_be_missed_gives_an_infinite_mean() {
    assert_values(
        &format!("{COIN} rewards x=0 : 1; endrewards"),
        &[("R=? [ F x=1 ]", f64::INFINITY), ("R=? [ F x>0 ]", 1.0)],
    );
}

#[test]
fn a_total_is_infinite_where_every_state_leads_to_a_gain() {
    let ring = "module m x : [0..3];
            [in] x=0 -> (x'=1); [] x=1 -> 0.5 : (x'=2) + 0.5 : true; [] x=2 -> (x'=3); [round] x=3 -> (x'=1);
        endmodule
        rewards [round] true : 1; endrewards
        rewards x=2 : 1; endrewards
        rewards [in] true : 1; [round] true : 1e-30; endrewards
        rewards [in] true : 5; endrewards";
    let endless = ["R{1}=? [ C ]", "R{2}=? [ C ]", "R{3}=? [ C ]"].map(|formula| (formula, f64::INFINITY));
    for kind in ["dtmc", "ctmc"] {
        assert_values(&format!("{kind} {ring}"), &[&endless[..], &[("R{4}=? [ C ]", 5.0)]].concat());
        // A written self-loop earns, and the one that stands for a deadlock does not.
        for (last, total) in [("[] x=1 -> true;", f64::INFINITY), ("", 1.0)] {
            let module = format!("module m x : [0..1]; [] x=0 -> (x'=1); {last} endmodule");
            assert_values(&format!("{kind} {module} rewards [] true : 1; endrewards"), &[("R=? [ C ]", total)]);
        }
    }
    // The gains go on for long enough to be searched, but there is a way out.
    let leaky = "dtmc module m x : [0..1]; [] x=0 -> 0.999 : true + 0.001 : (x'=1); endmodule";
    assert_values(&format!("{leaky} rewards [] true : 1; endrewards"), &[("R=? [ C ]", 1000.0)]);
}

#[test]
fn a_filter_in_braces_may_name_the_initial_state() {
    let cases = [("P=? [ F<=2 x=1 {\"init\"} ]", 0.25), ("R=? [ C {\"init\"}{min}{max} ]", 1.0)];
    assert_values(&format!("{COIN} rewards x=0 : 1; endrewards"), &cases);
}

#[test]
fn unbounded_formulas_end_in_bottom_components() {
    let ring = "dtmc module m s : [0..2]; x : [0..9];
        [] s=0 -> 0.3 : (s'=1) + 0.7 : (s'=2);
        [] s=2 -> 0.5 : (x'=mod(x+2, 10)) + 0.5 : (x'=mod(x+4, 10));
        endmodule";
    assert_values(ring, &[("P=? [ F s=1 | x=3 ]", 0.3), ("P=? [ G x!=5 ]", 1.0), ("P=? [ x<8 U s=1 ]", 0.3)]);
    // The counter has no end, so its states cannot be searched.
    let endless = "dtmc module m s : [0..2]; n : int;
        [] s=0 -> 0.3 : (s'=1) + 0.7 : (s'=2);
        [] s>0 -> (n'=n+1);
        endmodule";
    assert_values(endless, &[("P=? [ F s=1 & n=3 ]", 0.3)]);
}

#[test]
fn a_rare_way_out_is_not_taken_for_absorption() {
    let model = sample("cut_off_paths").replace("0.00002", "0.0005").replace("0.99998", "0.9995");
    assert_values(&model, &[("P=? [ F u=2 ]", 0.5), ("P=? [ F u>1 ]", 1.0)]);
}

#[test]
fn rounding_and_impossible_branches_are_harmless() {
    assert_values(&sample("sum_rounding"), &[("P=? [ F band=3 ]", 0.1)]);
}

//! Importance splitting: its figures, when it is used, and when it owns up to failing.

mod coverage;
mod exact;
mod honesty;
mod replay;

use oddsmith::{
    Grid, Input, IntervalKind, Method, Options, Outcome, Precision, PropertyResult, Report, Vary, Verdict, unwatched,
};

use crate::program::{Folder, number};
use crate::support::{assert_contains, assert_none, data};
use exact::model;

fn relative(relative: f64, seed: u64) -> Options {
    let precision = Precision { relative: Some(relative), confidence: 0.999, ..Precision::default() };
    Options { precision, seed: Some(seed), ..Options::default() }
}

fn check(input: &Input, options: &Options) -> Report {
    input.compile().unwrap().check(options).unwrap()
}

fn only(input: &Input, options: &Options) -> PropertyResult {
    check(input, options).results.remove(0)
}

/// Whether splitting gave the answer, and its interval holds the chance of the rare outcome.
fn finds(result: &PropertyResult, chance: f64) -> bool {
    result.is_split() && result.splitting.as_ref().is_some_and(|it| (it.lower..=it.upper).contains(&chance))
}

#[test]
fn rare_chances_match_their_exact_values() {
    let miss = |case: exact::Case| {
        let result = only(&case.input, &relative(0.5, 1));
        let is_right = finds(&result, case.chance) && result.complete && result.interval == IntervalKind::Approximate;
        (!is_right).then(|| format!("{}: {} against {result:?}", case.name, case.chance))
    };
    assert_none(
        exact::cases().into_iter().filter(|case| !["heartbeat", "drift"].contains(&case.name)).filter_map(miss),
    );
}

#[test]
fn conditions_are_followed_through_connectives_aggregates_and_guards() {
    let scenario = "
        entity Counter { var n = 0; rate 1 { n += 1 } }
        instance a = Counter()
        instance b = Counter()
        var alarm = false
        when a.n >= 17 && !alarm { alarm = true }
        fn gap(limit: int) -> int { let seen = a.n; limit - seen }";
    let [pair, one] = [exact::burst(13).powi(2), exact::burst(17)];
    let cases = [
        ("a.n >= 13 && b.n >= 13", pair),
        ("forall c in Counter: c.n >= 13", pair),
        ("min(c.n for c in Counter) > 12", pair),
        ("count(c for c in Counter if c.n >= 13) == 2", pair),
        ("a.n >= 17 || b.n == 17", 2.0 * one),
        ("exists c in Counter: c.n >= 17", 2.0 * one),
        ("max(a.n, b.n) >= 17", 2.0 * one),
        ("a.n >= 17 || a.n >= 19", one),
        ("gap(17) <= 0", one),
        ("alarm", one),
    ];
    let miss = |(goal, chance): (&str, f64)| {
        let result = only(&Input::text(scenario).formula(format!("P=? [ F[0, 5] ({goal}) ]")), &relative(0.5, 2));
        (!finds(&result, chance)).then(|| format!("{goal}: {chance} against {result:?}"))
    };
    assert_none(cases.into_iter().filter_map(miss));
}

#[test]
fn a_family_is_followed_apart_from_others_of_its_type() {
    let pair = exact::burst(13).powi(2);
    for others in ["", "instance spare[i in 0..2] = Counter()"] {
        let scenario = format!(
            "entity Counter {{ var n = 0; rate 1 {{ n += 1 }} }}; instance two[i in 0..2] = Counter(); {others}"
        );
        for goal in ["forall c in two: c.n >= 13", "count(c for c in two if c.n >= 13) >= 2"] {
            let result = only(&Input::text(&scenario).formula(format!("P=? [ F[0, 5] {goal} ]")), &relative(0.5, 2));
            assert!(finds(&result, pair), "{goal} beside `{others}`: {result:?}");
        }
    }
}

#[test]
fn a_line_of_places_is_followed() {
    let places = (0..=20).map(|at| format!("p{at}")).collect::<Vec<_>>();
    let step = |at| format!("p{at} & go -> X (!p{at} & p{})\np{at} & !go -> X (!p{at} & lost)\n", at + 1);
    let net = format!(
        "VARIABLES\nplaces: lost, {}\ninputs: go\nINITIALLY\np0; go\nTRANSITIONS\n{}INPUTS\n{} -> (!go | go)",
        places.join(", "),
        (0..20).map(step).collect::<String>(),
        places.join(" | ")
    );
    let folder = Folder::new("").with("line.ipn", net);
    let result = only(&Input::file(folder.path("line.ipn")).formula("P=? [ F[0, 30] p20 ]"), &relative(0.5, 1));
    assert!(finds(&result, 0.5f64.powi(19)), "{result:?}");
}

#[test]
fn requirements_near_0_and_1_are_decided() {
    let verdict = |formula: &str| {
        let report = check(&model("overflow.odds").formula(formula), &Options { seed: Some(1), ..Options::default() });
        assert!(report.results[0].is_split(), "{report}");
        (report.results[0].verdict.unwrap(), report.exit_code())
    };
    let (reaches, stays) = ("[ F[0, 1000] queue.length >= limit ]", "[ G[0, 1000] queue.length < limit ]");
    assert_eq!(verdict(&format!("P<=1e-9 {reaches}")), (Verdict::Holds, 0));
    assert_eq!(verdict(&format!("P<=3e-10 {reaches}")), (Verdict::Violated, 1));
    assert_eq!(verdict(&format!("P>=3e-10 {reaches}")), (Verdict::Holds, 0));
    assert_eq!(verdict(&format!("P>=0.999999999 {stays}")), (Verdict::Holds, 0));
    assert_eq!(verdict(&format!("P>=0.9999999997 {stays}")), (Verdict::Violated, 1));
    assert_eq!(verdict(&format!("P<={} {reaches}", exact::overflow(20))), (Verdict::Undecided, 3));
    // Far below the bound, there is no need to reach the outcome.
    assert_eq!(verdict("P<=1e-6 [ F[0, 1000] queue.length >= 500 ]"), (Verdict::Holds, 0));
}

#[test]
fn only_what_is_asked_for_and_found_rare_is_split() {
    let (rare, common) = (model("overflow.odds").set("limit", 9), model("overflow.odds").set("limit", 4));
    let (asked, with) = (relative(0.5, 1), |precision| Options { precision, ..relative(0.5, 1) });
    assert!(only(&rare, &asked).is_split());
    let plain = Options { splitting: false, ..asked.clone() };
    assert_eq!(only(&common, &asked), only(&common, &plain));
    let not_extreme = rare.clone().formula("P<=2e-5 [ F[0, 1000] queue.length >= limit ]");
    let extreme = rare.clone().formula("P<=1e-5 [ F[0, 1000] queue.length >= limit ]");
    assert!(only(&extreme, &with(Precision::default())).is_split());
    for (input, options) in [
        (&rare, plain),
        (&rare, with(Precision::default())),
        (&rare, with(Precision { samples: Some(500), ..asked.precision.clone() })),
        (&not_extreme, with(Precision::default())),
        (&extreme, with(Precision { method: Method::Sprt, ..Precision::default() })),
    ] {
        assert_eq!(only(input, &options).splitting, None);
    }
}

#[test]
fn threads_and_other_properties_change_nothing() {
    let alone = model("burst.odds").set("many", 17);
    let among =
        alone.clone().formula("P=? [ F[0, 5] arrivals >= 3 ]").formula("E=? [ at[5] arrivals ]").property("burst");
    let [one, three] = [1, 3].map(|threads| check(&among, &Options { threads: Some(threads), ..relative(0.3, 4) }));
    assert_eq!((&one.results, one.events), (&three.results, three.events));
    assert_eq!(one.results[0], only(&alone, &relative(0.3, 4)));
    assert_eq!(one.results.iter().map(PropertyResult::is_split).collect::<Vec<_>>(), [true, false, false]);
}

#[test]
fn a_sweep_splits_its_rare_points_and_resumes() {
    let (folder, limits, options) = (Folder::new(""), [3, 9, 4, 12], relative(0.3, 5));
    let grid = Grid { vary: vec![Vary::new("limit", limits)], out: Some(folder.path("out.csv")), ..Grid::default() };
    let project = model("overflow.odds").load().unwrap();
    let sweep = project.sweep(&grid, &options, unwatched).unwrap();
    for (row, limit) in sweep.table.results.iter().zip(limits) {
        assert_eq!(row.result, only(&model("overflow.odds").set("limit", limit), &options));
        assert_eq!(finds(&row.result, exact::overflow(limit)), limit > 8);
    }
    let again = project.sweep(&grid, &options, unwatched).unwrap();
    assert_eq!((again.resumed, &again.table, again.exit_code()), (4, &sweep.table, 0));
    assert!(project.sweep(&grid, &Options { splitting: false, ..options }, unwatched).is_err());
}

#[test]
fn the_command_line_says_what_it_did_and_takes_a_score() {
    let folder = Folder::new(std::fs::read(data("rare/overflow.odds")).unwrap());
    let out = folder.run("check model.odds --set limit=12 --relative 0.3 --seed 1").exits(0).out;
    ["approximate interval", "replications", "importance splitting", "e-6"]
        .iter()
        .for_each(|it| assert_contains(&out, it));
    let stays = "--formula 'P=? [ G[0, 1000] queue.length < 12 ]' --relative 0.3 --seed 1";
    assert_contains(&folder.run(&format!("check model.odds {stays}")).exits(0).out, "it fails with probability 3.");
    let result = &folder.run(&format!("check model.odds {stays} --score 2*queue.length --json")).exits(0).results()[0];
    crate::program::assert_covers(result, 1.0 - exact::overflow(12));
    assert!(number(&result["splitting"]["upper"]) < 2.0 * exact::overflow(12), "{result}");
    folder.run("check model.odds --relative 0.3 --score queue.lenght").fails_with("did you mean `length`?");
    folder.run("check model.odds --relative 0.3 --score 'normal(0, 1)'").fails_with("a score cannot draw at random");
}

//! The shipped scenarios against independent answers, and the manual's examples.

#[path = "../../benches/speed/smart_grid.rs"]
mod plain_rust;
#[path = "../../benches/speed/sessions.rs"]
mod sessions;
#[path = "../../benches/speed/towers.rs"]
mod towers;

use oddsmith::{Input, Options, Outcome, Precision, Report, Verdict};

fn check(input: Input, samples: Option<u64>) -> Report {
    let precision = Precision { samples, confidence: 0.9999, ..Precision::default() };
    let model = input.compile().unwrap_or_else(|error| panic!("{error}"));
    model.check(&Options { precision, seed: Some(1), ..Options::default() }).unwrap_or_else(|error| panic!("{error}"))
}

/// `slack` is the error of the reference itself.
fn assert_covers(report: &Report, property: &str, reference: f64, slack: f64) {
    let result = report.result(property).unwrap();
    assert!(result.lower - slack <= reference && reference <= result.upper + slack, "{result} misses {reference}");
}

#[test]
fn the_smart_grid_agrees_with_plain_rust() {
    const TRACES: u64 = 1000;
    for (delivery, latency) in [(0.97, 0.1), (1.0, 0.0), (0.99, 3.0)] {
        let input = Input::file("scenarios/smart_grid.odds").set("delivery", delivery).set("latency", latency);
        let (report, (successes, events)) =
            (check(input, Some(TRACES)), plain_rust::sample(delivery, latency, TRACES, 1));
        for (property, successes) in ["balanced", "tracking", "informed"].into_iter().zip(successes) {
            assert_covers(&report, property, f64::from(successes) / TRACES as f64, 0.03);
        }
        assert!((report.events as f64 / events as f64 - 1.0).abs() < 0.03, "{} events against {events}", report.events);
    }
}

#[test]
fn the_towers_and_the_sessions_agree_with_plain_rust() {
    const TRACES: u64 = 300;
    let cases = [
        ("towers", "pumping", towers::sample(20, 10 * TRACES, 1e-8)),
        ("sessions", "busiest", sessions::sample(20, 10 * TRACES)),
    ];
    for (name, property, (values, events)) in cases {
        let input = Input::file(format!("benches/speed/models/{name}.odds")).set("N", 20).property(property);
        let report = check(input, Some(TRACES));
        assert_covers(&report, property, values.iter().sum::<f64>() / values.len() as f64, 0.0);
        assert!(
            (10.0 * report.events as f64 / events as f64 - 1.0).abs() < 0.02,
            "{} events against {events}",
            report.events
        );
    }
}

#[test]
fn the_models_of_the_benchmarks_run() {
    for path in crate::support::entries("benches/speed/models".as_ref()) {
        let report = check(Input::file(&path), Some(1));
        assert!(report.stopped.is_none() && report.events > 0, "{}", path.display());
    }
}

/// The utility steps in at a demand of 0.75, and nine homes in ten hear of it.
#[test]
fn the_city_stays_supplied_only_if_its_signal_arrives() {
    for (delivery, days) in [(0.9, 3), (0.0, 0)] {
        let input = Input::file("scenarios/city.odds").set("homes", 20_000).set("delivery", delivery);
        assert_eq!(check(input.property("supplied"), Some(3)).results[0].successes, Some(days));
    }
}

#[test]
fn the_washing_machine_agrees_with_its_closed_forms() {
    let report = check(Input::file("scenarios/washing_machine.odds"), None);
    for (property, exact) in [("started", 0.632121), ("quick_fill", 0.53), ("within_hour", 0.329219)] {
        assert_covers(&report, property, exact, 1e-6);
    }
    assert_eq!(report.result("dependable").unwrap().verdict, Some(Verdict::Holds));
}

/// The references come from a separate simulation of 500,000 days.
#[test]
fn the_laundry_agrees_with_a_separate_simulation() {
    let report = check(Input::file("scenarios/laundry.odds"), Some(4000));
    for (property, reference) in [("prompt", 0.6124), ("short_queue", 0.6154), ("thrifty", 0.7751)] {
        assert_covers(&report, property, reference, 0.002);
    }
    assert_eq!(report.exit_code(), 0);
}

#[test]
fn the_examples_in_the_manual_run() {
    let pages = std::fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path()).chain(["README.md".into()]);
    let texts: Vec<String> =
        pages.filter(|page| page.is_file()).map(|page| std::fs::read_to_string(page).unwrap()).collect();
    let blocks =
        texts.iter().flat_map(|text| text.split("```odds").skip(1)).map(|rest| rest.split("```").next().unwrap());
    let examples: Vec<&str> =
        blocks.filter(|block| block.contains("\nproperty ") && !block.contains("\nimport ")).collect();
    assert!(examples.len() > 3);
    for example in examples {
        let report = check(Input::text(example), Some(20));
        assert!(report.traces == 20 || report.results.iter().all(|result| result.proof.is_some()), "{example}");
    }
}

//! Tables, CSV, plots, HTML and JUnit, from results that are made up here.

use std::process::Command;
use std::{fs, io};

use oddsmith::*;
use quick_xml::events::Event;

use crate::support::{assert_contains, find_program};

/// Text that would act in HTML, XML or a terminal.
const MARKUP: &str = "<script>document.title='ran'</script>&\"\u{1b}\0]]>";

fn probability(name: &str, p: f64) -> PropertyResult {
    PropertyResult {
        property: name.into(),
        formula: "P=? [ F done ]".into(),
        estimate: Some(p),
        lower: (p - 0.01).max(0.0),
        upper: (p + 0.01).min(1.0),
        verdict: None,
        samples: 2480,
        successes: Some((2480.0 * p) as u64),
        interval: IntervalKind::Confidence,
        complete: true,
        first_failure: None,
        note: None,
        splitting: None,
        proof: None,
    }
}

fn requirement(name: &str, p: f64, verdict: Verdict) -> PropertyResult {
    PropertyResult { formula: "P>=0.9 [ G up ]".into(), verdict: Some(verdict), ..probability(name, p) }
}

fn measure(name: &str, [lower, estimate, upper]: [f64; 3]) -> PropertyResult {
    let formula = "E=? [ wait ]".into();
    PropertyResult { formula, estimate: Some(estimate), lower, upper, successes: None, ..probability(name, 0.0) }
}

fn row(values: &[&str], result: PropertyResult) -> SweepRow {
    SweepRow { values: values.iter().map(|&value| value.into()).collect(), result }
}

fn table(params: &[&str], results: impl IntoIterator<Item = SweepRow>) -> SweepTable {
    SweepTable { params: params.iter().map(|&param| param.into()).collect(), results: results.into_iter().collect() }
}

fn report(results: Vec<PropertyResult>) -> Report {
    let method = Method::Bayes;
    Report {
        refused: Vec::new(),
        seed: 7,
        traces: 2480,
        events: 9000,
        seconds: 0.5,
        method,
        confidence: 0.95,
        results,
        stopped: None,
        unreached_modes: Vec::new(),
    }
}

fn sweep(table: SweepTable) -> Sweep {
    let precision = Precision { half_width: 0.05, ..Precision::default() };
    Sweep { seed: 7, events: 9000, seconds: 0.5, precision, resumed: 0, table, stopped: None, refused: Vec::new() }
}

fn delivery() -> SweepTable {
    let point = |(value, p, verdict)| {
        [row(&[value], requirement("up", p, verdict)), row(&[value], measure("wait", [-1234.5, p, 2e20]))]
    };
    table(&["delivery"], [("0.5", 0.25, Verdict::Violated), ("1", 0.95, Verdict::Holds)].into_iter().flat_map(point))
}

fn solution(name: &str) -> Solution {
    let tests = [("0.8", 0.5, Verdict::Violated), ("0.9", 0.95, Verdict::Holds)];
    let bracket = Bracket {
        property: name.into(),
        formula: "P>=0.9 [ G up ]".into(),
        threshold: 0.9,
        param: "delivery".into(),
        estimate: 0.85,
        lower: 0.8,
        upper: 0.9,
        holds_above: true,
        samples: 4960,
        tests: tests.map(|(value, p, verdict)| row(&[value], requirement(name, p, verdict))).into(),
        note: "This assumes a monotone effect.".into(),
    };
    Solution { seed: 7, events: 9000, seconds: 0.5, confidence: 0.95, results: [bracket], stopped: None }
}

fn comparison(name: &str) -> Comparison {
    let results = vec![Difference {
        property: name.into(),
        formula: "P=? [ F done ]".into(),
        estimate: Some(-0.02),
        lower: -0.03,
        upper: -0.01,
        a: Some(0.5),
        b: Some(0.48),
        samples: 1500,
        interval: IntervalKind::AnyTime,
        note: None,
    }];
    let (a, b) = ("delivery=0.31".into(), "delivery=0.3".into());
    Comparison {
        seed: 7,
        events: 9000,
        seconds: 0.5,
        confidence: 0.95,
        a,
        b,
        paired: true,
        results,
        stopped: None,
        refused: Vec::new(),
    }
}

fn trace(name: &str, values: Vec<f64>) -> Trace {
    let (times, modes) = (0..values.len()).map(|row| (row as f64, (row % 2) as f64)).unzip();
    let labels = vec!["Up".into(), "=Down".into()];
    let mode = Column { name: "link".into(), kind: ColumnKind::Mode, labels, values: modes };
    let entry = |(time, kind)| LogEntry { time, entity: "link".into(), kind, detail: name.into() };
    Trace {
        setting: String::new(),
        seed: 7,
        trace: 3,
        times,
        columns: vec![Column { name: name.into(), kind: ColumnKind::Signal, labels: Vec::new(), values }, mode],
        log: [(0.5, LogKind::Sent), (0.75, LogKind::Lost)].map(entry).into(),
        findings: vec![Finding { property: name.into(), holds: Some(false), failed: true, time: 1.5, value: None }],
        error: None,
    }
}

fn csv(table: &SweepTable) -> String {
    SweepTable::csv_header(&table.params) + &SweepTable::csv_rows(&table.results)
}

fn svg(table: &SweepTable) -> String {
    table.plot(SweepPlot::Estimates).unwrap().svg().unwrap()
}

/// The names of the elements of a well-formed document.
fn elements(xml: &str) -> Vec<String> {
    assert!(!xml.contains(|c: char| c.is_control() && c != '\n'), "{xml:?}");
    let (mut reader, mut names) = (quick_xml::Reader::from_str(xml), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                assert!(tag.attributes().all(|attribute| attribute.is_ok()));
                names.push(String::from_utf8_lossy(tag.name().as_ref().as_ref()).into_owned());
            }
            Event::Eof => return names,
            _ => {}
        }
    }
}

#[test]
fn measures_print_at_any_size_and_round_outward() {
    for (numbers, text) in [
        ([-12.3456, -12.3, -12.2544], "-12.300 [-12.346, -12.254]"),
        ([-0.3, -0.1, -1e-9], "-0.100 [-0.300, 0.000]"),
        ([1200.4, 1300.0, 1400.2], "1300 [1200, 1401]"),
        ([1.231e-12, 1.25e-12, 1.269e-12], "1.250e-12 [1.231e-12, 1.269e-12]"),
        ([2.9e20, 3e20, 3.1e20], "3.00e20 [2.90e20, 3.10e20]"),
        ([f64::NEG_INFINITY, 4.5, f64::INFINITY], "4.500 [-inf, inf]"),
        ([2.5; 3], "2.5 [2.5, 2.5]"),
    ] {
        assert_eq!(measure("m", numbers).to_string(), format!("m {text}"));
    }
    let rough = PropertyResult { interval: IntervalKind::Approximate, ..measure("m", [1.0, 2.0, 3.0]) };
    assert_contains(&report(vec![rough.clone()]).to_string(), "estimate  95% approximate interval");
    assert_contains(&report(vec![rough, probability("p", 0.5)]).to_string(), "[1.00, 3.00] approximate");
}

#[test]
fn studies_print_their_answers() {
    assert_contains(&sweep(delivery()).to_string(), "0.5       up        violated");
    assert_contains(&solution("up").to_string(), "up holds for delivery >= 0.9 and is violated for delivery <= 0.8");
    assert_contains(&comparison("p").to_string(), "[-0.0300, -0.0100]  1,500  B is lower");
    let text = trace("level", vec![1.0, 2.0, 2.5]).to_string();
    for part in ["2.5", "Up", "level: failed at time 1.5", "1 sent, 1 lost", "trace 3 of seed 7, ended at time 2"] {
        assert_contains(&text, part);
    }
}

#[test]
fn a_sweep_reads_back_exactly_and_runs_no_formula() {
    let rows = [
        row(&["-0.5", "=1+1"], measure("@a,\"b\"", [f64::NEG_INFINITY, 0.1 + 0.2, 1e300])),
        row(&["1e-7", "'-x"], PropertyResult { estimate: None, ..requirement("up", 0.5, Verdict::Undecided) }),
    ];
    let text = csv(&table(&["samples", "+x"], rows));
    let expected = "samples,'+x,property,estimate,lower,upper,verdict,samples,successes\n\
        -0.5,'=1+1,\"'@a,\"\"b\"\"\",0.30000000000000004,-inf,1e300,,2480,\n\
        1e-7,''-x,up,,0.49,0.51,undecided,2480,1240\n";
    assert_eq!(text, expected);
    let read = SweepTable::from_csv(text.as_bytes()).unwrap();
    assert_eq!((&*read.params[1], &*read.results[0].values[1]), ("+x", "=1+1"));
    assert_eq!(csv(&read), text);
}

#[test]
fn a_sweep_reads_back_from_a_spreadsheet() {
    let clean = csv(&delivery());
    let european = clean.replace(',', ";").replace('.', ",");
    for saved in [
        european.replace("2480", "2.480").replace("1234,5", "1.234,5"),
        format!("\u{feff}My sweep;;\r\n\r\n{}", european.replace('\n', "\r\n;;;\r\n")),
        clean.replace(',', "\t").replace("estimate", "Estimate").replace("holds", "HOLDS"),
        clean.replace("0.25", "25%").replace("2480", "\"2,480\""),
        clean.clone() + "2,up,0.9",
        clean.trim_end().to_owned(),
    ] {
        assert_eq!(csv(&SweepTable::from_csv(saved.as_bytes()).unwrap()), clean, "{saved}");
    }
}

#[test]
fn other_files_are_refused_with_the_reason() {
    let clean = csv(&delivery());
    for (text, reason) in [
        ("time,level\n0,1\n".to_owned(), "not a sweep's CSV"),
        (clean.replace("upper", "top"), "no column `upper`"),
        (clean.replace("\n1,up,0.95", "\r\n\r\n1,up,high"), "line 5: `estimate` is `high`"),
        (clean.replace("0.25", "0,25"), "line 2: there are 9 cells"),
        ("property;estimate;lower;upper;verdict;samples;successes\nm;1,234;1;2;;9;\n".to_owned(), "decimals or"),
    ] {
        assert_contains(&SweepTable::from_csv(text.as_bytes()).unwrap_err().message, reason);
    }
}

#[test]
fn a_trace_and_its_log_are_written_as_csv() {
    let (trace, mut values, mut log) = (trace("-x", vec![-1.5, f64::NAN]), Vec::new(), Vec::new());
    trace.write_csv(&mut values).unwrap();
    trace.write_log(&mut log).unwrap();
    assert_eq!(values, b"time,'-x,link\n0,-1.5,Up\n1,,'=Down\n");
    assert_eq!(log, b"time,entity,kind,detail\n0.5,link,sent,'-x\n0.75,link,lost,'-x\n");
    assert_eq!(trace.write_csv(&mut [0; 4][..]).unwrap_err().kind(), io::ErrorKind::WriteZero);
}

#[test]
fn the_varied_params_pick_the_plot() {
    let grid = |sizes: [u32; 3]| {
        let values = |i: u32| [i % sizes[0], i / sizes[0] % sizes[1], i / sizes[0] / sizes[1]].map(|x| x.to_string());
        let rows =
            (0..sizes.iter().product()).map(|i| SweepRow { values: values(i).into(), result: probability("p", 0.5) });
        table(&["a", "b", "c"], rows)
    };
    assert_contains(&svg(&grid([1, 1, 1])), "With a=0, b=0, c=0.");
    assert_contains(&svg(&grid([1, 3, 1])), "p against b\n");
    assert_contains(&svg(&grid([2, 1, 3])), "p against a and c");
    assert_contains(&svg(&grid([2, 2, 2])), "p at c=1");
    assert_contains(&grid([2, 2, 30]).plot(SweepPlot::Estimates).unwrap_err().message, "30 heat maps");
    assert_contains(&svg(&delivery()), "required: &gt;= 0.9");
    let counts = delivery().plot(SweepPlot::Traces(vec![sweep(delivery()).precision])).unwrap();
    assert_contains(&counts.svg().unwrap(), "bayes ±0.05 at 95%");
}

#[test]
fn awkward_numbers_and_names_are_drawn() {
    let long = MARKUP.repeat(20);
    let (inf, nan, max) = (f64::INFINITY, f64::NAN, f64::MAX);
    for numbers in
        [[0.0; 3], [nan; 3], [-inf, 1.0, inf], [inf; 3], [-max, 0.0, max], [1.0, 1.0, 1.0 + 1e-15], [5e-324; 3]]
    {
        let rows = |values: &[&str]| {
            numbers.map(|x| row(&[&x.to_string(), values[0]], measure(&long, [numbers[0], x, numbers[2]])))
        };
        let (line, grid) =
            (table(&["a", "b"], rows(&["1"])), table(&["a", "b"], rows(&["1"]).into_iter().chain(rows(&[&long]))));
        let (check, trace) = (report(vec![measure(&long, numbers)]), trace(&long, numbers.into()));
        assert_contains(&check.to_string(), "estimate");
        for drawing in [svg(&line), svg(&grid), check.plot().svg().unwrap(), trace.plot().svg().unwrap()] {
            assert!(!elements(&drawing).contains(&"script".to_owned()));
        }
    }
    assert_contains(&report(Vec::new()).plot().svg().unwrap(), "nothing to plot");
    let many = (0..40).map(|index| measure(&format!("m{index}"), [0.0, 1.0, 2.0]));
    assert_contains(&report(many.collect()).plot().svg().unwrap(), "16 panels");
}

#[test]
fn a_png_has_the_data_in_colour() {
    let file = comparison("p").plot().png().unwrap();
    let mut reader = png::Decoder::new(io::Cursor::new(file)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    assert_eq!(reader.next_frame(&mut pixels).unwrap().width, 1800);
    assert!(pixels.chunks(3).any(|pixel| pixel == [0, 114, 178]));
}

#[test]
fn a_long_trace_is_thinned_and_keeps_its_spike() {
    let values = (0..200_000).map(|row| if row == 123_457 { 800.0 } else { f64::from(row % 7) });
    let drawing = trace("level", values.collect()).plot().svg().unwrap();
    assert!(drawing.len() < 200_000, "{} bytes", drawing.len());
    for part in ["\n800\n", "failed at time 1.5", "lost messages"] {
        assert_contains(&drawing, part);
    }
}

#[test]
fn junit_and_exit_codes_follow_verdicts_and_stops() {
    let verdicts = [Verdict::Holds, Verdict::Violated, Verdict::Undecided];
    let check = report(verdicts.map(|verdict| requirement(MARKUP, 0.9, verdict)).into());
    let cases = ["testcase", "system-out", "testcase", "failure", "testcase", "error"];
    assert_eq!(elements(&check.junit())[4..], cases);
    assert_contains(&check.junit(), r#"tests="3" failures="1" errors="1""#);
    assert_contains(&sweep(delivery()).junit(), r#"name="up [delivery=0.5]""#);
    assert_eq!([sweep(delivery()).exit_code(), solution("up").exit_code(), comparison("p").exit_code()], [1, 0, 0]);

    let stop = |reason| Some(Stopped { reason, message: "stopped".into() });
    let unfinished = Sweep { stopped: stop(StopReason::TimeLimit), ..sweep(table(&["a"], [])) };
    assert_contains(&unfinished.junit(), r#"errors="1""#);
    assert_eq!(unfinished.exit_code(), 3);
    assert_eq!(Solution { stopped: stop(StopReason::Interrupted), ..solution("up") }.exit_code(), 130);
}

fn provenance() -> Provenance {
    Provenance {
        command: format!("oddsmith check {MARKUP} --seed 7"),
        sources: vec![(MARKUP.into(), format!("param delivery = 1\n// {MARKUP}"))],
        failing_trace: Some(trace(MARKUP, vec![1.0, 2.0, 3.0])),
    }
}

#[test]
fn every_page_is_whole_and_keeps_text_as_text() {
    let swept = sweep(table(&[MARKUP], [MARKUP, "b"].map(|value| row(&[value], probability(MARKUP, 0.5)))));
    let check = report(vec![requirement(MARKUP, 0.5, Verdict::Violated)]);
    for outcome in [&check as &dyn Outcome, &swept, &solution(MARKUP), &comparison(MARKUP)] {
        let page = outcome.html(&provenance()).unwrap();
        for part in ["&lt;script&gt;", "<svg", "--seed 7 --trace 3", "param delivery = 1", "<td>lost</td>"] {
            assert_contains(&page.replace(" class=\"\"", ""), part);
        }
        assert_eq!(["<script", "\0", "src=", "href=", "url("].into_iter().find(|part| page.contains(part)), None);
        assert!(!outcome.to_string().contains('\u{1b}'));
    }
}

#[test]
fn chromium_loads_the_page() {
    let Some(chromium) = find_program("chromium", "loading the HTML report") else { return };
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("report.html");
    fs::write(&page, sweep(delivery()).html(&provenance()).unwrap()).unwrap();
    let root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
    let output = Command::new(chromium)
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"])
        .args(["--disable-background-networking", "--disable-component-update"])
        .args(root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .arg(&page)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let dom = String::from_utf8_lossy(&output.stdout);
    assert_contains(&dom, "<title>oddsmith sweep: &lt;script&gt;");
    assert_contains(&dom, "<h2>Model</h2>");
    assert_eq!(dom.matches("</svg>").count(), 2);
}

//! Large input is answered, and input too large to answer is refused.

use oddsmith::{ErrorKind, Input};

use crate::support::{assert_contains, assert_none, sampling};

pub fn nest(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

/// Scenarios of this depth whose one property is true.
pub fn deep(depth: usize) -> Vec<(&'static str, String)> {
    let asks = |formula: String| format!("var x = 1; after 1 {{ x = 1 }}\nproperty p = P=? [ {formula} ]");
    let links = |link: fn(usize) -> String| (0..depth).map(link).collect::<String>();
    vec![
        ("brackets", asks(nest("(", "x == 1", ")", depth))),
        ("negations", asks(nest("!!", "(x == 1)", "", depth))),
        ("a sum", asks(nest("x + ", "x > 0", "", depth))),
        ("a conjunction", asks(nest("x == 1 && ", "true", "", depth))),
        ("implications", asks(nest("x == 1 -> ", "true", "", depth))),
        ("calls", asks(nest("abs(", "x", ")", depth) + " == 1")),
        ("temporal operators", asks(nest("F[0, 1] ", "x == 1", "", depth))),
        ("else if", asks(nest("if x == 0 { false } else ", "{ true }", "", depth))),
        ("blocks", format!("init {{ {} }}\n{}", nest("if x > 0 { ", "x = 2", " }", depth), asks("x == 2".into()))),
        (
            "function blocks",
            links(|i| format!("block B{} {{ var inner: B{i}; inner() }}\n", i + 1))
                + &format!("block B0 {{ x = 2 }}\nvar b: B{depth}\ninit {{ b() }}\n")
                + &asks("x == 2".into()),
        ),
        ("arrays", format!("var a = {}\n{}", nest("[", "1", "]", depth), asks("count(a) == 1".into()))),
        (
            "signals",
            links(|i| format!("signal s{i} = s{} + 1\n", i + 1))
                + &format!("signal s{depth} = x\n")
                + &asks("s0 > 0".into()),
        ),
        (
            "functions",
            links(|i| format!("fn f{i}() -> int {{ f{}() }}\n", i + 1))
                + &format!("fn f{depth}() -> int {{ x }}\n")
                + &asks("f0() == 1".into()),
        ),
    ]
}

#[test]
fn moderate_nesting_is_answered() {
    assert_none(deep(100).into_iter().filter_map(|(name, text)| {
        match Input::text(text).compile().and_then(|model| model.check(&sampling(1))) {
            Ok(report) if report.results[0].successes == Some(1) => None,
            other => Some(format!("{name}: {other:?}")),
        }
    }));
}

#[test]
fn extreme_nesting_is_refused_briefly() {
    assert_none(deep(30_000).into_iter().filter_map(|(name, text)| match Input::text(text).compile() {
        Err(error) if error.kind == ErrorKind::Input && error.message.len() < 2000 => None,
        Err(error) => Some(format!("{name}: a message of {} bytes", error.message.len())),
        Ok(_) => Some(format!("{name}: accepted")),
    }));
}

#[test]
fn signals_that_double_at_each_level_are_refused() {
    let levels: String = (0..60).map(|i| format!("signal s{} = s{i} * s{i}\n", i + 1)).collect();
    let input = Input::text(format!("var s0 = 1.0\n{levels}")).formula("P=? [ s60 == 1 ]");
    assert_contains(&input.compile().unwrap_err().message, "more than");
}

#[test]
fn blocks_that_double_at_each_level_are_refused() {
    for core in ["var q = false", ""] {
        let levels: String = (0..60).map(|i| format!("block B{} {{ var a: B{i}; var b: B{i} }}\n", i + 1)).collect();
        let input = Input::text(format!("block B0 {{ {core} }}\n{levels}")).formula("P=? [ true ]");
        assert_contains(&input.compile().unwrap_err().message, "more than");
    }
}

#[test]
fn thousands_of_blocks_are_answered() {
    let vars: String = (0..=3000).map(|i| format!("var m{i}: Latch\n")).collect();
    let runs: String = (0..3000).map(|i| format!("m{}(m{i}.q, time > 5)\n", i + 1)).collect();
    let latch = "block Latch(set: bool, clear: bool) { var q = false; q = !clear && (set || q) }";
    let input = Input::text(format!("{latch}\n{vars}every 1 {{ m0(true, false)\n{runs} }}"));
    let report = input.formula("P=? [ F[1, 1] m3000.q ]").compile().unwrap().check(&sampling(1)).unwrap();
    assert_eq!(report.results[0].successes, Some(1));
}

#[test]
fn large_arrays_and_families_are_answered() {
    let text = "
        var items = [i for i in 0..1_000_000]
        entity Cell(id: int) { after 1 { die } }
        instance cell[i in 0..100_000] = Cell(i)
        property p = P=? [ sum(items) == 499_999_500_000 && cell[99_999].id == 99_999 && (F[1, 1] count(Cell) == 0) ]";
    let report = Input::text(text).compile().unwrap().check(&sampling(1)).unwrap();
    assert_eq!(report.results[0].successes, Some(1));
}

#[test]
fn many_properties_are_each_answered() {
    let properties: String = (0..200).map(|i| format!("property p{i} = P=? [ F[0, 100.5] n >= {i} ]\n")).collect();
    let model = Input::text(format!("var n = 0; every 1 {{ n += 1 }}\n{properties}")).compile().unwrap();
    let successes: Vec<_> = model.check(&sampling(1)).unwrap().results.iter().map(|result| result.successes).collect();
    assert_eq!(successes, (0..200).map(|i| Some(u64::from(i <= 100))).collect::<Vec<_>>());
}

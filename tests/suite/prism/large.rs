//! Models that are large enough to be cut into regions, switches and derived variables.

use super::assert_values;

fn each(count: usize, separator: &str, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect::<Vec<_>>().join(separator)
}

#[test]
fn many_modules_with_a_long_sum() {
    let modules =
        each(300, "\n", |i| format!("module m{i} x{i} : [0..1]; [] x{i}=0 -> {} : (x{i}'=1); endmodule", 1 + i % 2));
    let sum = each(300, "+", |i| format!("x{i}"));
    let model = format!("ctmc {modules} formula done = {sum}; rewards true : done; endrewards");
    let (slow, fast) = (1.0 - (-0.1_f64).exp(), 1.0 - (-0.2_f64).exp());
    let cases = [
        ("R=? [ I=0.1 ]", 150.0 * (slow + fast)),
        ("P=? [ F<=0.1 x299=1 ]", fast),
        ("P=? [ G<=0.002 done=0 ]", (-0.9_f64).exp()),
    ];
    assert_values(&model, &cases);
}

#[test]
fn a_product_of_2_to_the_60_combinations() {
    let module = |i| {
        let next = (i + 1) % 60;
        format!(
            "module m{i} x{i} : [0..1] init 1; [tick] true -> (x{i}'=x{next}); [tick] x{i}=1 -> (x{i}'=0); endmodule"
        )
    };
    let model = format!("dtmc {}", each(60, "\n", module));
    // After two steps, a 1 needs one next door, and then to have been 0 or to pick the first command.
    assert_values(&model, &[("P=? [ X x59=1 & x0=1 ]", 0.25), ("P=? [ X X x59=1 ]", 0.5 * 0.75)]);
}

#[test]
fn one_module_with_many_locations() {
    let commands = each(600, "\n", |s| {
        format!("[] s={} -> 0.5 : (s'={}) + 0.5 : (s'=s);", 3 * s as i64 - 900, 3 * s as i64 - 897)
    });
    let model = format!("dtmc module m s : [-900..900]; {commands} endmodule rewards true : 1; endrewards");
    assert_values(&model, &[("R=? [ F s=900 ]", 1200.0)]);
}

#[test]
fn a_guard_over_many_modules() {
    let modules = each(100, "\n", |i| format!("module m{i} x{i} : bool; [] !x{i} -> (x{i}'=true); endmodule"));
    let all = each(100, "&", |i| format!("x{i}"));
    let model = format!("dtmc {modules} module last done : bool; [] {all} -> (done'=true); endmodule");
    assert_values(&model, &[("P=? [ F<=100 done ]", 0.0), ("P=? [ F<=101 done ]", 1.0)]);
}

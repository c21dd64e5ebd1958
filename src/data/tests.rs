//! Tests of the series reader.

use super::{Column, Problem, Request, Samples, read};

/// Reads with `arguments` such as `time kw unit=h`: the two columns, then the options.
fn load(file: impl AsRef<[u8]>, arguments: &str) -> Result<Samples, Problem> {
    let mut words = arguments.split(' ');
    let mut column = || {
        let word = words.next().unwrap();
        word.parse().map_or_else(|_| Column::Name(word.into()), Column::Number)
    };
    let (time, value) = (column(), column());
    let options = words.map(|word| word.split_once('=').unwrap()).map(|(name, value)| (name.into(), value.into()));
    read(file.as_ref(), &Request { time, value, options: options.collect() })
}

/// Reads a column of times, separated by `|`.
fn times(column: &str, options: &str) -> Result<Vec<f64>, Problem> {
    let file: String = column.split('|').map(|time| format!("{time};1\n")).collect();
    load(file, format!("1 2 {options}").trim()).map(|samples| samples.times)
}

/// Reads a column of values, separated by `|`.
fn values(column: &str, options: &str) -> Result<Vec<f64>, Problem> {
    let file: String = column.split('|').enumerate().map(|(time, value)| format!("{time};{value}\n")).collect();
    load(file, format!("1 2 {options}").trim()).map(|samples| samples.values)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Problem>, line: u64, words: &str) {
    let problem = result.unwrap_err();
    assert_eq!(problem.line, Some(line), "{problem:?}");
    assert!(format!("{} {}", problem.message, problem.hint).contains(words), "{problem:?}");
}

#[test]
fn file_forms_give_the_clean_result() {
    let clean = Samples { times: vec![0.0, 0.5], values: vec![1.5, -2.0], span: (0.0, 1.0) };
    for file in [
        "time,kw\n0,1.5\n0.5,-2\n",
        "time;kw\r\n0;1,5\r\n0,5;-2\r\n",
        "time\tkw\r0\t1,5\r0,5\t−2",
        "\u{feff} Time , KW \n\n0, \"1.5\"\n,\n0.5 ,-2,\n",
        "Feeder 7; north\nSite,42\n\ntime,kw\nh,kW\n0,1.5\n# checked\ntime,kw\n0.5,-2\n",
        "March 2024\ntime,kw,note\n0,\"1,5\",\"two\nlines\"\n\"0,5\",-2\n",
        "# time,kw\n0,15e-1\n.5,-2\n",
    ] {
        assert_eq!(load(file, "time kw").unwrap(), clean, "{file}");
        assert_eq!(load(file, "1 2").unwrap(), clean, "{file}");
    }
    assert_eq!(load("0,1.5\n0.5,-2", "1 2").unwrap(), clean);
    let utf16: Vec<u8> = "\u{feff}time\tkw\n0\t1.5\n0.5\t-2".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(load(utf16, "time kw").unwrap(), clean);
}

#[test]
fn columns_are_never_guessed() {
    assert_eq!(load("t,mW,MW\n0,1,2\n1,3,4", "t MW").unwrap().values, [2.0, 4.0]);
    assert_refused(load("t,mW,MW\n0,1,2\n1,3,4", "t mw"), 1, "2, 3");
    assert_refused(load("Title\ntime,power\n0,1\n1,2", "time powr"), 2, "did you mean `power`");
    assert_refused(load("unit,kw\nt,x,kw\n0,1,2\n1,3,4", "1 kw"), 2, "by number");
    for arguments in ["0 1", "1 1", "1 3", "t v", "1 2 units=h", "1 2 unit=week", "1 2 zone=Berlin"] {
        assert!(load("0,1\n1,2", arguments).is_err(), "{arguments}");
    }
}

#[test]
fn damaged_rows_are_refused_at_their_line() {
    assert_refused(load("t,v\r\n\r\n0,1\r\n\r\n1,x\r\n", "t v"), 5, "`x`");
    assert_refused(load("t,v\nO,1\n1,2\n2,3", "t v"), 2, "`O`");
    assert_refused(load("t,v\nO,1\n1,2\n2,3", "1 2"), 2, "`O`");
    assert_refused(load("t,v\n0,1\n1,2\nTotal,3", "t v"), 4, "`Total`");
    assert_refused(load("t,v\n0,1,5\n1,2,5", "t v"), 2, "3 cells");
    assert_refused(load("t,v,note\n0,1,\n1,2,\"oops\n2,3,\n", "t v"), 3, "quote");
    assert_refused(values("1|1e999", ""), 2, "finite");
    assert_refused(times("0|2|2", ""), 3, "sort");
    assert!(values("1", "").is_err());
}

#[test]
fn skipping_missing_values_shifts_no_time() {
    let file = "t,v\n00:00,\n01:00,2\n02:00,NaN\n03:00,4";
    assert_refused(load(file, "t v unit=h"), 2, "missing: \"skip\"");
    assert_eq!(load(file, "t v unit=h missing=skip").unwrap().times, [1.0, 3.0]);
    assert_refused(values("1|2|3 kW", "missing=skip"), 3, "3 kW");
}

#[test]
fn the_file_or_an_option_settles_the_decimal_mark() {
    assert_eq!(values("1.234|0.125", "").unwrap(), [1.234, 0.125]);
    assert_eq!(values("1.234|2.000,5", "").unwrap(), [1234.0, 2000.5]);
    assert_eq!(values("1 234,5|1'000", "").unwrap(), [1234.5, 1000.0]);
    assert_eq!(values("1.234|7", "decimal=,").unwrap(), [1234.0, 7.0]);
    assert_eq!(load("0,1.234\n1,7", "1 2").unwrap().values, [1.234, 7.0]);
    assert_eq!(load("0;1,234\n0,5;7", "1 2").unwrap().values, [1.234, 7.0]);
    assert_refused(values("7|1.234", ""), 2, "1.234 or 1234");
    assert_refused(load("0,\"1,234\"\n1,7", "1 2"), 1, "decimal");
    assert_refused(values("1.234|2.345|1,5", ""), 1, "decimal");
    assert_refused(values("1.5|1,5", ""), 2, "another decimal mark");
    assert_refused(values("1|1.5", "decimal=,"), 2, "does not fit");
}

#[test]
fn date_spellings_agree() {
    for column in [
        "2024-02-28 18:30|2024-03-01",
        "2024-02-28T18:30:00.000Z|2024-03-01T01:00:00+01:00",
        "2024-02-28T13:30-05:00|2024-02-29T20:00-0400",
        "20240228T1830|20240301",
        "28.02.24 18:30|29.2.24 24:00",
        "28/02/2024 18:30|01/03/2024 0:00",
        "2/28/24 6:30 PM|3/1/24 12 am",
        "Wed, February 28th, 2024 at 6:30 p.m.|1. März 2024",
        "28-Feb-24 18:30 - 28-Feb-24 18:45|01-MAR-24 00:00 - 01-MAR-24 00:15",
    ] {
        assert_eq!(times(column, "unit=h").unwrap(), [0.0, 29.5], "{column}");
    }
    assert_refused(times("2023-02-28|2023-02-29", "unit=h"), 2, "2023-02-29");
}

#[test]
fn the_order_of_a_date_is_never_guessed() {
    assert_refused(times("01/01/2024|01/02/2024", "unit=day"), 2, "1 February 2024 or 2 January 2024");
    assert_eq!(times("01/01/2024|01/02/2024", "unit=day dates=day-first").unwrap(), [0.0, 31.0]);
    assert_eq!(times("01/01/2024|01/02/2024|01/13/2024", "unit=day").unwrap(), [0.0, 1.0, 12.0]);
    assert_eq!(times("01/02/2024 1:00|01/02/2024 3:00", "unit=h").unwrap(), [0.0, 2.0]);
    assert_refused(times("24/01/05|24/01/06", "unit=day"), 1, "year-first");
    assert_refused(times("13/01/2024|01/14/2024", "unit=day"), 2, "day-first");
}

#[test]
fn clock_times_and_intervals() {
    assert_eq!(times("23:00|24:00|01:00", "unit=h").unwrap(), [0.0, 1.0, 2.0]);
    assert_eq!(times("0:00|36:00:00", "unit=day").unwrap(), [0.0, 1.5]);
    assert_eq!(times("23:30-23:45|23:45-00:00", "unit=min").unwrap(), [0.0, 15.0]);
    assert_eq!(times("1.1.2024 04:00-05:00|1.1.2024 05:00-06:00", "unit=h").unwrap(), [0.0, 1.0]);
    assert_eq!(times("2024-11-03 01:00-04:00|2024-11-03 01:00-05:00", "unit=h").unwrap(), [0.0, 1.0]);
    assert_refused(times("12:30|01:00", "unit=h"), 2, "not later");
    assert_refused(times("00:00|01:00", ""), 1, "unit");
    assert_refused(times("00:00|01:00", "unit=h zone=UTC"), 1, "no date");
    assert_refused(times("1700000000|1700000060", "unit=min"), 1, "plain number");
}

#[test]
fn a_date_beside_the_clock_time_counts() {
    let file = "date;time;kw\n30.01.2024;22:00;1\n;23:00;2\n01.02.2024;00:00;3";
    assert_eq!(load(file, "time kw unit=h").unwrap().times, [0.0, 1.0, 26.0]);
    assert_eq!(load("23:00,2024-01-30,1\n0:00,2024-02-01,2", "1 3 unit=h").unwrap().times, [0.0, 25.0]);
    assert_refused(load("time,kw\nstart,1.5 kW\n1,2.5\n2,4", "time kw"), 2, "start");
}

#[test]
fn clock_changes_need_a_zone() {
    let spring = "31.3.2024 00:00|31.3.2024 01:00|31.3.2024 03:00";
    let autumn = "27.10.2024 02:00|27.10.2024 02:30|27.10.2024 02:00|27.10.2024 02:30|27.10.2024 03:00";
    let berlin = "unit=h zone=Europe/Berlin";
    assert_refused(times(spring, "unit=h"), 3, "zone");
    assert_refused(times(autumn, "unit=h"), 3, "zone");
    assert_eq!(times(spring, berlin).unwrap(), [0.0, 1.0, 2.0]);
    assert_eq!(times(autumn, berlin).unwrap(), [0.0, 0.5, 1.0, 1.5, 2.0]);
    assert_eq!(times(spring, "unit=h zone=UTC").unwrap(), [0.0, 1.0, 3.0]);
    assert_eq!(times(&spring.replace("31.3.", "17.7."), "unit=h").unwrap(), [0.0, 1.0, 3.0]);
    assert_refused(times("31.3.2024 01:00|31.3.2024 02:00", berlin), 2, "does not exist");
    assert_refused(times("2024-01-01 00:00Z|2024-01-01 05:00", "unit=h"), 2, "offset");
}

#[test]
fn mangled_files_never_panic() {
    let file = "Title\nt;v\n9999-12-30T23:30:00.5+01:00;1.234,5\n31 Dec 9999 11 PM;−2\n";
    for (at, old) in file.char_indices() {
        for new in ["", "é", "\"", "\n", ";", ":", "-", "0", "99999999999999999999"] {
            let mangled = [&file[..at], new, &file[at + old.len_utf8()..]].concat();
            for arguments in ["t v unit=s zone=UTC", "1 2"] {
                if let Ok(samples) = load(&mangled, arguments) {
                    assert!(samples.times.len() >= 2 && samples.times.is_sorted_by(|a, b| a < b));
                }
            }
        }
    }
}

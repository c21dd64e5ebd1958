//! The text options of `csv(...)`.

use jiff::tz::{TimeZone, TimeZoneDatabase};

use super::number::Mark;
use super::stamp::{DAY, HOUR, MINUTE, Nanos, Order, SECOND};
use super::{OPTIONS, Problem, quoted};

/// The options of a request, checked.
#[derive(Default)]
pub struct Options {
    /// The length of one unit of model time.
    pub unit: Option<Nanos>,
    /// The zone of times that carry no offset.
    pub zone: Option<TimeZone>,
    /// The order of day, month and year.
    pub dates: Option<Order>,
    /// The decimal mark.
    pub decimal: Option<Mark>,
    /// Whether rows without a value are left out.
    pub skip_missing: bool,
}

impl Options {
    /// Checks each name and value.
    pub fn parse(given: &[(String, String)]) -> Result<Self, Problem> {
        let mut options = Self::default();
        for (name, value) in given {
            match name.as_str() {
                "unit" => {
                    let units = [("s", SECOND), ("min", MINUTE), ("h", HOUR), ("day", DAY)];
                    options.unit = Some(choose(name, value, &units)?);
                }
                "zone" => options.zone = Some(zone(value)?),
                "dates" => options.dates = Some(choose(name, value, &Order::ALL.map(|order| (order.name(), order)))?),
                "decimal" => options.decimal = Some(choose(name, value, &[(".", Mark::Point), (",", Mark::Comma)])?),
                "missing" => options.skip_missing = choose(name, value, &[("skip", true)])?,
                _ => {
                    let hint = format!("the options are {}", OPTIONS.join(", "));
                    return Err(Problem::new(format!("there is no option {}", quoted(name)), hint));
                }
            }
        }
        Ok(options)
    }
}

fn choose<T: Copy>(name: &str, value: &str, choices: &[(&str, T)]) -> Result<T, Problem> {
    choices.iter().find(|(word, _)| *word == value).map(|&(_, choice)| choice).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|(word, _)| format!("\"{word}\"")).collect();
        Problem::new(format!("`{name}` cannot be {}", quoted(value)), format!("write {}", words.join(" or ")))
    })
}

/// Uses the bundled database, so that every machine reads a file alike.
fn zone(name: &str) -> Result<TimeZone, Problem> {
    let database = TimeZoneDatabase::bundled();
    database.get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        let wanted = name.to_lowercase();
        let is_near = |known: &String| {
            let known = known.to_lowercase();
            known.rsplit('/').next() == Some(&wanted) || strsim::osa_distance(&known, &wanted) <= wanted.len() / 6
        };
        let hint = match database.available().map(|known| known.to_string()).find(is_near) {
            Some(near) => format!("did you mean \"{near}\"?"),
            None => "use an IANA name, such as \"Europe/Berlin\" or \"UTC\"".into(),
        };
        Problem::new(format!("there is no time zone {}", quoted(name)), hint)
    })
}

//! The spellings of one date or clock time. What only the whole column can settle is left open.

use jiff::civil::Date;

/// A length of time, in nanoseconds.
pub type Nanos = i64;
/// A second.
pub const SECOND: Nanos = 1_000_000_000;
/// A minute.
pub const MINUTE: Nanos = 60 * SECOND;
/// An hour.
pub const HOUR: Nanos = 60 * MINUTE;
/// A day of 24 hours.
pub const DAY: Nanos = 24 * HOUR;

const MONTHS: [&[&str]; 12] = [
    &["january", "januar", "jänner"],
    &["february", "februar"],
    &["march", "märz", "mrz"],
    &["april"],
    &["may", "mai"],
    &["june", "juni"],
    &["july", "juli"],
    &["august"],
    &["september"],
    &["october", "oktober"],
    &["november"],
    &["december", "dezember"],
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const FILLERS: [&str; 6] = ["st", "nd", "rd", "th", "of", "at"];
/// Names that mean one offset the world over, in hours.
const ZONES: [(&str, Nanos); 7] = [("Z", 0), ("UTC", 0), ("GMT", 0), ("CET", 1), ("MEZ", 1), ("CEST", 2), ("MESZ", 2)];

/// The order of the fields of a date.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// Day, month, year.
    Dmy,
    /// Month, day, year.
    Mdy,
    /// Year, month, day.
    Ymd,
}

impl Order {
    /// Every order.
    pub const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];

    /// The value of the `dates` option that chooses it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dmy => "day-first",
            Self::Mdy => "month-first",
            Self::Ymd => "year-first",
        }
    }
}

/// A date as it is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Day {
    /// Its spelling shows the order.
    Known(Date),
    /// Three numbers in an order yet to be settled, and the character after the first.
    Open([i16; 3], u8),
}

impl Day {
    /// The date, if there is one with the fields in this order.
    pub fn date(self, order: Order) -> Option<Date> {
        match (self, order) {
            (Self::Known(date), _) => Some(date),
            (Self::Open([day, month, year], _), Order::Dmy)
            | (Self::Open([month, day, year], _), Order::Mdy)
            | (Self::Open([year, month, day], _), Order::Ymd) => date(year, month, day),
        }
    }
}

/// A date, a clock time or both.
#[derive(Clone, Copy)]
pub struct Stamp {
    /// The date.
    pub day: Option<Day>,
    /// The time since midnight.
    pub clock: Nanos,
    /// How far the clock is ahead of UTC. `-05:00` lands here even if it is the end of an interval.
    pub offset: Option<Nanos>,
}

/// Reads a cell. An interval stands for its start.
pub fn parse(cell: &str) -> Option<Stamp> {
    single(cell).or_else(|| {
        let (start, end) = [" - ", "–", " to "].iter().find_map(|dash| cell.split_once(dash))?;
        single(end.trim()).and(single(start.trim()))
    })
}

fn single(cell: &str) -> Option<Stamp> {
    if let Some(stamp) = compact(cell) {
        return Some(stamp);
    }
    let hour_end = cell.bytes().position(|byte| byte == b':').or_else(|| {
        let before = cell.strip_suffix(['m', 'M'])?.strip_suffix(['a', 'A', 'p', 'P'])?;
        Some(before.trim_end().len())
    });
    let Some(hour_end) = hour_end else { return Some(Stamp { day: Some(day(cell)?), clock: 0, offset: None }) };
    let (before, after) = cell.split_at(cell[..hour_end].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (clock, rest) = clock(after)?;
    let day = if before.is_empty() { None } else { Some(day(before.strip_suffix(['T', 't']).unwrap_or(before))?) };
    let offset = if rest.is_empty() || rest == "Uhr" { None } else { Some(offset(rest)?) };
    // Without a date, hours beyond 24 count elapsed time.
    (day.is_none() || clock <= DAY).then_some(Stamp { day, clock, offset })
}

/// Reads ISO 8601 without separators: 20240131, 202401310015 or 20240131T001500Z.
fn compact(cell: &str) -> Option<Stamp> {
    let field = |text: &str, at: usize| text.get(at..at + 2)?.parse::<u8>().ok();
    let (digits, rest) = cell.split_at_checked(8).filter(|(digits, _)| digits.bytes().all(|b| b.is_ascii_digit()))?;
    let year = digits[..4].parse().ok().filter(|year| (1900..2200).contains(year))?;
    let day = Day::Known(date(year, field(digits, 4)?.into(), field(digits, 6)?.into())?);
    let (time, rest) = leading_digits(rest.strip_prefix(['T', ' ']).unwrap_or(rest));
    let [hour, minute, second] = [0, 2, 4].map(|at| Nanos::from(field(time, at).unwrap_or(0)));
    let clock = hour * HOUR + minute * MINUTE + second * SECOND;
    let offset = if rest.is_empty() { None } else { Some(offset(rest)?) };
    let is_valid = matches!(time.len(), 0 | 2 | 4 | 6) && minute < 60 && second < 60 && clock <= DAY;
    is_valid.then_some(Stamp { day: Some(day), clock, offset })
}

fn leading_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// Reads a clock time from the start of `text`, and returns what follows it.
fn clock(text: &str) -> Option<(Nanos, &str)> {
    let (hour, mut rest) = leading_digits(text);
    let mut hour = Nanos::from(hour.parse::<u16>().ok()?);
    let mut past_hour = 0;
    for unit in [MINUTE, SECOND] {
        let Some(after) = rest.strip_prefix(':') else { break };
        let (digits, after) = leading_digits(after);
        past_hour += unit * digits.parse::<Nanos>().ok().filter(|&count| count < 60 && digits.len() <= 2)?;
        rest = after;
        if let Some(after) = rest.strip_prefix(['.', ',']).filter(|_| unit == SECOND) {
            let (digits, after) = leading_digits(after);
            let places = digits.len().min(9);
            past_hour += digits[..places].parse::<Nanos>().ok()? * (10 as Nanos).pow(9 - places as u32);
            rest = after;
        }
    }
    rest = rest.trim_start();
    for (word, start) in [("am", 0), ("a.m.", 0), ("pm", 12), ("p.m.", 12)] {
        if let Some(after) = strip_word(rest, word) {
            hour = (hour <= 12).then_some(hour % 12 + start)?;
            return Some((hour * HOUR + past_hour, after.trim_start()));
        }
    }
    Some((hour * HOUR + past_hour, rest))
}

fn strip_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    text.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word)).map(|(_, rest)| rest)
}

fn offset(text: &str) -> Option<Nanos> {
    if let Some((_, hours)) = ZONES.iter().find(|(name, _)| text.eq_ignore_ascii_case(name)) {
        return Some(hours * HOUR);
    }
    let text = strip_word(text, "UTC").or_else(|| strip_word(text, "GMT")).unwrap_or(text);
    let (hours, minutes) = match leading_digits(text.strip_prefix(['+', '-', '−'])?) {
        (digits, "") if digits.len() == 4 => digits.split_at(2),
        (hours, "") => (hours, "0"),
        (hours, rest) => {
            let (minutes, seconds) = leading_digits(rest.strip_prefix(':')?);
            matches!(seconds, "" | ":00" | ":59").then_some((hours, minutes))?
        }
    };
    let below = |digits: &str, limit| digits.parse::<Nanos>().ok().filter(|&count| count < limit);
    let size = below(hours, 25)? * HOUR + below(minutes, 60)? * MINUTE;
    Some(if text.starts_with('+') { size } else { -size })
}

fn day(text: &str) -> Option<Day> {
    // Each number comes with whether it has four digits, which makes it the year.
    let (mut numbers, mut count) = ([(0, false); 3], 0);
    let (mut month, mut separator) = (None, b' ');
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|c: char| matches!(c, '-' | '.' | '/' | ',' | '_') || c.is_whitespace());
        if rest.is_empty() {
            break;
        }
        let (digits, after) = leading_digits(rest);
        if digits.is_empty() {
            let (word, after) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
            let word = word.to_lowercase();
            let abbreviates = |name: &&str| word.len() >= 3 && name.starts_with(&word);
            match (1..).zip(MONTHS).find(|(_, names)| names.iter().any(abbreviates)) {
                Some((number, _)) if month.is_none() => month = Some(number),
                _ if WEEKDAYS.iter().any(abbreviates) || FILLERS.contains(&word.as_str()) => {}
                _ => return None,
            }
            rest = after;
        } else {
            if count == 0 {
                separator = after.bytes().next().unwrap_or(b' ');
            }
            let number =
                digits.parse().ok().filter(|&number| digits.len() <= 2 || digits.len() == 4 && number >= 1000)?;
            *numbers.get_mut(count)? = (number, digits.len() == 4);
            (count, rest) = (count + 1, after);
        }
    }
    let known = match (month, &numbers[..count]) {
        (None, &[(year, true), (month, false), (day, false)]) => date(year, month, day),
        (None, &[(a, false), (b, false), (c, _)]) => return Some(Day::Open([a, b, c], separator)),
        (None, &[(year, true), (month, false)] | &[(month, false), (year, true)]) if separator != b'.' => {
            date(year, month, 1)
        }
        (Some(month), &[(year, true), (day, false)] | &[(day, false), (year, _)]) => date(year, month, day),
        (Some(month), &[(year, true)]) => date(year, month, 1),
        _ => None,
    };
    known.map(Day::Known)
}

/// Years of two digits are 1969 to 2068, as in POSIX.
fn date(year: i16, month: i16, day: i16) -> Option<Date> {
    let year = match year {
        0..69 => year + 2000,
        69..100 => year + 1900,
        _ => year,
    };
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

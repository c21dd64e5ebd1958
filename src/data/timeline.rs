//! Turns the column of times into model time.

use std::cell::LazyCell;

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneDatabase};

use super::options::Options;
use super::stamp::{self, DAY, Day, HOUR, Nanos, Order, SECOND, Stamp};
use super::table::Cells;
use super::{Problem, number, quoted};

/// Nanoseconds since [`EPOCH`].
type Instant = i128;

const EPOCH: DateTime = civil::date(1970, 1, 1).at(0, 0, 0, 0);
const SORT: &str =
    "sort the rows from the earliest, and give each time once, with any date in its cell or the one beside it";
const NAME_ZONE: &str = "if the clocks changed here, name the file's zone, as in `zone: \"Europe/Berlin\"`";

/// The model time of each row, strictly rising.
pub fn model_times(cells: &Cells, options: &Options) -> Result<Vec<f64>, Problem> {
    let first = cells.get(0);
    // 20240131 is a date only to someone who gave a unit.
    let is_numeric = number::is_number(first) && (options.unit.is_none() || stamp::parse(first).is_none());
    let times = if is_numeric { numeric(cells, options)? } else { stamped(cells, options)? };
    match (1..times.len()).find(|&row| times[row] <= times[row - 1]) {
        Some(row) => Err(out_of_order(cells, row, SORT)),
        None => Ok(times),
    }
}

fn out_of_order(cells: &Cells, row: usize, hint: &str) -> Problem {
    cells.problem(row, &format!("is not later than {} in the row above", quoted(cells.get(row - 1))), hint)
}

fn numeric(cells: &Cells, options: &Options) -> Result<Vec<f64>, Problem> {
    // Whoever gives a unit expects a conversion, perhaps from Unix time or from 0.15 for a quarter past.
    if options.unit.is_some() {
        let hint = "remove `unit` if the numbers are model time; otherwise write them as dates or clock times";
        return Err(cells.problem(0, "is a plain number, which `unit` does not convert", hint));
    }
    refuse_zone(cells, options)?;
    let present = |(row, time): (usize, Option<f64>)| {
        time.ok_or_else(|| cells.problem(row, "is missing", "fill it in, or remove the row"))
    };
    number::column(cells, options.decimal)?.into_iter().enumerate().map(present).collect()
}

fn stamped(cells: &Cells, options: &Options) -> Result<Vec<f64>, Problem> {
    let stamps = stamps(cells)?;
    let Some(unit) = options.unit else {
        let hint = "say what one unit of model time is: add `unit: \"s\"`, `\"min\"`, `\"h\"` or `\"day\"`";
        return Err(cells.problem(0, "is a date or clock time, which needs a unit", hint));
    };
    if stamps[0].day.is_none() {
        refuse_zone(cells, options)?;
        return Ok(since_first(&clocks_alone(&stamps), unit));
    }
    let orders = possible_orders(cells, &stamps, options.dates)?;
    let read = |order| instants(cells, &stamps, order, options.zone.as_ref()).map(|all| since_first(&all, unit));
    let times = read(orders[0]);
    // The order does not matter if, say, all rows are of one day.
    if orders[1..].iter().all(|&order| read(order).ok().as_ref() == times.as_ref().ok()) {
        return times;
    }
    let dates = |row: usize| orders.iter().filter_map(|&order| stamps[row].day?.date(order)).collect::<Vec<_>>();
    let row = (0..stamps.len()).find(|&row| dates(row).windows(2).any(|pair| pair[0] != pair[1])).unwrap_or(0);
    let readings: Vec<_> = dates(row).iter().map(|date| date.strftime("%-d %B %Y").to_string()).collect();
    let cures: Vec<_> = orders.iter().map(|order| format!("`dates: \"{}\"`", order.name())).collect();
    Err(cells.problem(row, &format!("may be on {}", readings.join(" or ")), format!("add {}", cures.join(" or "))))
}

fn refuse_zone(cells: &Cells, options: &Options) -> Result<(), Problem> {
    match options.zone {
        Some(_) => Err(cells.problem(0, "has no date, so `zone` cannot apply", "remove `zone`, or add the dates")),
        None => Ok(()),
    }
}

fn since_first(instants: &[Instant], unit: Nanos) -> Vec<f64> {
    // Whole seconds convert exactly, where centuries of nanoseconds would not.
    let seconds = |nanos: Instant| (nanos / SECOND as Instant) as f64 + (nanos % SECOND as Instant) as f64 / 1e9;
    instants.iter().map(|instant| seconds(instant - instants[0]) / (unit / SECOND) as f64).collect()
}

/// Parses every cell. Either all have a date or none has.
fn stamps(cells: &Cells) -> Result<Vec<Stamp>, Problem> {
    let mut stamps: Vec<Stamp> = Vec::new();
    for (row, cell) in cells.iter().enumerate() {
        let hint = "write all times as numbers, or all like 2024-01-31 18:45 or 18:45; remove rows that are not data";
        let stamp = stamp::parse(cell).ok_or_else(|| cells.problem(row, "cannot be read", hint))?;
        if stamps.first().is_some_and(|first| first.day.is_some() != stamp.day.is_some()) {
            let complaint = format!("is of another kind than {} in the first row", quoted(cells.get(0)));
            return Err(cells.problem(row, &complaint, "give a date in every row or in none"));
        }
        stamps.push(stamp);
    }
    if are_intervals(&stamps) {
        stamps.iter_mut().for_each(|stamp| stamp.offset = None);
    }
    Ok(stamps)
}

/// Tells `04:00-05:00` the interval from the time with an offset: the ends of intervals move on with the rows.
fn are_intervals(stamps: &[Stamp]) -> bool {
    if !stamps.iter().all(|stamp| stamp.offset.is_some_and(|offset| offset <= 0)) {
        return false;
    }
    let end = |stamp: &Stamp| -stamp.offset.unwrap_or(0);
    let changes = || stamps.windows(2).filter(|pair| end(&pair[0]) != end(&pair[1]));
    let adjoins = |pair: &[Stamp]| end(&pair[0]) % DAY == pair[1].clock;
    // Daylight saving only goes back and forth between two offsets.
    let moves_on = |three: &[Stamp]| (0..3).all(|at| end(&three[at]) != end(&three[(at + 1) % 3]));
    stamps[0].day.is_none()
        || 2 * changes().count() >= stamps.len() && (changes().any(adjoins) || stamps.windows(3).any(moves_on))
}

/// A clock that falls by more than half a day has passed midnight. A smaller fall is a mistake.
fn clocks_alone(stamps: &[Stamp]) -> Vec<Instant> {
    let (mut midnight, mut previous) = (0, 0);
    let instant = |stamp: &Stamp| {
        if previous <= DAY && previous - stamp.clock > DAY / 2 {
            midnight += Instant::from(DAY);
        }
        previous = stamp.clock;
        midnight + Instant::from(stamp.clock - stamp.offset.unwrap_or(0))
    };
    stamps.iter().map(instant).collect()
}

/// The orders in which every date of the column exists. There is at least one.
fn possible_orders(cells: &Cells, stamps: &[Stamp], given: Option<Order>) -> Result<Vec<Order>, Problem> {
    let open = |stamp: &Stamp| match stamp.day? {
        Day::Open(fields, separator) => Some((fields, separator)),
        Day::Known(_) => None,
    };
    let mut orders = match (given, stamps.iter().find_map(open)) {
        (Some(order), _) => vec![order],
        (None, None) => vec![Order::Ymd],
        (None, Some((_, separator))) => {
            let mut orders = if separator == b'.' { vec![Order::Dmy] } else { vec![Order::Dmy, Order::Mdy] };
            // In 24/01/05, 24/01/06 it is hardly the year that advances.
            let last_field_advances = stamps.windows(2).any(|pair| {
                open(&pair[0]).zip(open(&pair[1])).is_some_and(|((a, _), (b, _))| a[..2] == b[..2] && a[2] != b[2])
            });
            orders.extend((separator == b'-' || last_field_advances).then_some(Order::Ymd));
            orders
        }
    };
    for (row, stamp) in stamps.iter().enumerate() {
        let fits = |order: &Order| stamp.day.is_some_and(|day| day.date(*order).is_some());
        if !orders.iter().any(fits) {
            let names: Vec<_> = orders.iter().map(|order| order.name()).collect();
            let complaint = format!("is not a date when the column is read {}", names.join(" or "));
            let hint = "correct the date, or set `dates` to \"day-first\", \"month-first\" or \"year-first\"";
            return Err(cells.problem(row, &complaint, hint));
        }
        orders.retain(fits);
    }
    Ok(orders)
}

fn instants(cells: &Cells, stamps: &[Stamp], order: Order, zone: Option<&TimeZone>) -> Result<Vec<Instant>, Problem> {
    let mut instants: Vec<Instant> = Vec::with_capacity(stamps.len());
    let is_bare = zone.is_none() && stamps[0].offset.is_none();
    for (row, stamp) in stamps.iter().enumerate() {
        let out_of_range = || cells.problem(row, "is out of range", "correct the date");
        let date = stamp.day.and_then(|day| day.date(order)).ok_or_else(out_of_range)?;
        let local = date.duration_since(EPOCH.date()).as_nanos() + Instant::from(stamp.clock);
        let previous = instants.last().copied();
        if zone.is_none() && stamp.offset.is_none() != is_bare {
            let hint = "give every row an offset, or name the zone of those without, as in `zone: \"Europe/Berlin\"`";
            return Err(cells.problem(row, "and the first row's do not both have an offset from UTC", hint));
        }
        let at = |offset: Offset| local - Instant::from(offset.seconds()) * Instant::from(SECOND);
        let instant = match (stamp.offset, zone) {
            (Some(offset), _) => local - Instant::from(offset),
            (None, None) => local,
            (None, Some(zone)) => match offset_in(zone, local).ok_or_else(out_of_range)? {
                AmbiguousOffset::Unambiguous { offset } => at(offset),
                AmbiguousOffset::Fold { before, .. } if previous < Some(at(before)) => at(before),
                AmbiguousOffset::Fold { after, .. } => at(after),
                AmbiguousOffset::Gap { .. } => {
                    let hint = "if the file's clock ignores daylight saving, use `zone: \"UTC\"`";
                    return Err(cells.problem(row, "does not exist in this zone, whose clocks skip it", hint));
                }
            },
        };
        if let Some(fall) = previous.map(|previous| previous - instant).filter(|&fall| fall >= 0) {
            let may_be_change = is_bare && fall <= HOUR.into();
            let hint = if may_be_change { &format!("{NAME_ZONE}; otherwise {SORT}") } else { SORT };
            // A skipped hour further up has the same cure, and comes first.
            let skipped = if is_bare { skipped_hour(cells, &instants) } else { None };
            return Err(skipped.unwrap_or_else(|| out_of_order(cells, row, hint)));
        }
        instants.push(instant);
    }
    match is_bare.then(|| skipped_hour(cells, &instants)).flatten() {
        Some(problem) => Err(problem),
        None => Ok(instants),
    }
}

fn offset_in(zone: &TimeZone, local: Instant) -> Option<AmbiguousOffset> {
    let seconds = local.div_euclid(SECOND.into()).try_into().ok()?;
    Some(zone.to_ambiguous_timestamp(EPOCH.checked_add(SignedDuration::from_secs(seconds)).ok()?).offset())
}

/// Finds an hour without rows, amid closer rows, just when the clocks of some zone went forward.
fn skipped_hour(cells: &Cells, locals: &[Instant]) -> Option<Problem> {
    let zones = LazyCell::new(|| {
        let database = TimeZoneDatabase::bundled();
        database.available().filter_map(|name| database.get(name.as_str()).ok()).collect::<Vec<_>>()
    });
    let hour = Instant::from(HOUR);
    let step_to = |row: usize| Some(locals.get(row)? - locals.get(row.checked_sub(1)?)?);
    let follows_skip = |&row: &usize| {
        let step = locals[row] - locals[row - 1];
        let middle = locals[row - 1] + step / 2;
        (hour + 1..=2 * hour).contains(&step)
            && middle.rem_euclid(DAY.into()) < 4 * hour
            && [row - 1, row + 1].into_iter().filter_map(step_to).any(|beside| beside <= hour)
            && zones.iter().any(|zone| matches!(offset_in(zone, middle), Some(AmbiguousOffset::Gap { .. })))
    };
    let row = (1..locals.len()).find(follows_skip)?;
    let complaint = format!("skips an hour after {}, on a night when clocks go forward", quoted(cells.get(row - 1)));
    Some(cells.problem(row, &complaint, format!("{NAME_ZONE}; if rows are just missing, add `zone: \"UTC\"`")))
}

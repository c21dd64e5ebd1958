//! Where the titles, panels, axes and legends go. Legends have a margin of their own, so they never cover data.

use plotters::style::RGBColor;

use super::axis::Range;
use super::marks::{Frame, stroke, viridis};
use super::paint::{Drawing, Shape, Type};
use super::{Figure, Heat, MOST_PANELS, Mark, Panel, Point, Scale, Series};
use crate::report::text::counted;

const WIDTH: f64 = 900.0;
const EDGE: f64 = 16.0;
/// From one line of text to the next.
const LINE: f64 = 19.0;
/// The most room that a tick's label or a legend's entry gets.
const LONGEST_NAME: f64 = 200.0;
/// From a panel to the text of its legend.
const KEY: f64 = 42.0;
const GRID: RGBColor = RGBColor(229, 232, 235);
const BORDER: RGBColor = RGBColor(150, 156, 163);
const QUIET: RGBColor = RGBColor(89, 99, 110);
const UPRIGHT: Type = Type { upright: true, ..Type::CENTRED };

pub fn arrange(figure: &Figure) -> Drawing {
    let (panels, left_out) = figure.panels.split_at(figure.panels.len().min(MOST_PANELS));
    let mut page = Page { shapes: Vec::new(), y: EDGE };
    page.line(EDGE, &figure.title, Type { size: 20.0, bold: true, ..Type::PLAIN });
    let excuse = match left_out.len() as u64 {
        _ if panels.is_empty() => Some("There is nothing to plot.".to_owned()),
        0 => None,
        count => Some(format!("Left out for lack of room: {}.", counted(count, "panel"))),
    };
    for caption in figure.captions.iter().chain(&excuse) {
        page.line(EDGE, caption, Type { colour: QUIET, ..Type::PLAIN });
    }
    page.y += 8.0;

    let y_ranges: Vec<_> = panels.iter().map(|panel| panel.y.fit(extent(panel).map(|point| point.1), 0.06)).collect();
    let y_ticks: Vec<_> = panels.iter().zip(&y_ranges).map(|(panel, range)| y_ticks(panel, range)).collect();
    let left = EDGE + LINE + 12.0 + widest(y_ticks.iter().flatten().map(|tick| &tick.1));
    let right = WIDTH - EDGE - panels.iter().map(legend_width).fold(16.0, f64::max);
    for (index, panel) in panels.iter().enumerate() {
        page.y += 8.0;
        if !panel.title.is_empty() {
            page.line(left, &panel.title, Type { bold: true, ..Type::PLAIN });
        }
        let sharing = if figure.shared_x { panels } else { &panels[index..=index] };
        let x = panel.x.fit(sharing.iter().flat_map(extent).map(|point| point.0), 0.025);
        let height = panel.height.max(LINE * named(panel).count() as f64);
        let frame = Frame { left, right, top: page.y, bottom: page.y + height, x, y: y_ranges[index] };
        page.panel(panel, &frame, &y_ticks[index], !figure.shared_x || index + 1 == panels.len());
    }
    Drawing { width: WIDTH as u32, height: (page.y + EDGE) as u32, shapes: page.shapes }
}

fn extent(panel: &Panel) -> impl Iterator<Item = Point> {
    panel.series.iter().flat_map(|series| &series.marks).flat_map(Mark::extent)
}

fn named(panel: &Panel) -> impl Iterator<Item = &Series> {
    panel.series.iter().filter(|series| !series.name.is_empty())
}

fn widest<'a>(texts: impl Iterator<Item = &'a String>) -> f64 {
    texts.map(|text| Type::PLAIN.width(text)).fold(0.0, f64::max).min(LONGEST_NAME)
}

fn y_ticks(panel: &Panel, range: &Range) -> Vec<(f64, String)> {
    let most = match panel.y.scale {
        Scale::Categories(_) => panel.height / 15.0,
        _ => (panel.height / 40.0).max(5.0),
    };
    range.ticks(most as usize)
}

/// As many as have room for their labels, and the room of each.
fn x_ticks(panel: &Panel, frame: &Frame) -> (Vec<(f64, String)>, f64) {
    let (width, categories) = (frame.right - frame.left, matches!(panel.x.scale, Scale::Categories(_)));
    let needed = widest(frame.x.ticks(if categories { 100 } else { 12 }).iter().map(|tick| &tick.1));
    let ticks =
        frame.x.ticks((width / if categories { needed.min(70.0) + 10.0 } else { (needed + 20.0).max(55.0) }) as usize);
    let room = if categories { width / ticks.len().max(1) as f64 - 6.0 } else { LONGEST_NAME };
    (ticks, room)
}

fn legend_width(panel: &Panel) -> f64 {
    match &panel.heat {
        Some(heat) => KEY + widest(bar_ticks(heat).iter().map(|tick| &tick.1)) + LINE + 6.0,
        None if named(panel).count() == 0 => 0.0,
        None => KEY + widest(named(panel).map(|series| &series.name)),
    }
}

fn bar_ticks(heat: &Heat) -> Vec<(f64, String)> {
    heat.range().ticks(7)
}

/// Filled from the top down.
struct Page {
    shapes: Vec<Shape>,
    y: f64,
}

impl Page {
    fn line(&mut self, x: f64, text: &str, set: Type) {
        self.shapes.push(set.text((x, self.y + set.size / 2.0), text, WIDTH - EDGE - x));
        self.y += set.size + 6.0;
    }

    fn panel(&mut self, panel: &Panel, frame: &Frame, y_ticks: &[(f64, String)], label_x: bool) {
        let &Frame { left, right, top, bottom, .. } = frame;
        let ((x_ticks, room), shapes) = (x_ticks(panel, frame), &mut self.shapes);
        let gridded = panel.heat.is_none();
        for (value, label) in y_ticks {
            let y = frame.y(*value);
            shapes.extend(gridded.then(|| stroke((left, y), (right, y), GRID, 1.0)));
            shapes.push(Type::RIGHT.text((left - 7.0, y), label, LONGEST_NAME));
        }
        for (value, label) in &x_ticks {
            let x = frame.x(*value);
            shapes.extend(gridded.then(|| stroke((x, top), (x, bottom), GRID, 1.0)));
            shapes.extend(label_x.then(|| Type::CENTRED.text((x, bottom + 13.0), label, room)));
        }
        shapes.push(UPRIGHT.text((EDGE + LINE / 2.0, (top + bottom) / 2.0), &panel.y.label, bottom - top + LINE));
        for shading in [true, false] {
            for series in &panel.series {
                let marks = series.marks.iter().filter(|mark| mark.is_shading() == shading);
                shapes.extend(marks.flat_map(|mark| mark.shapes(series.pen, frame)));
            }
        }
        shapes.extend(panel.heat.iter().flat_map(|heat| heat.shapes(frame)));
        let points = vec![(left, top), (right, top), (right, bottom), (left, bottom), (left, top)];
        shapes.push(Shape::Path { points, colour: BORDER, width: 1.0 });

        match &panel.heat {
            Some(heat) => self.colour_bar(heat, frame),
            None => self.legend(panel, frame),
        }
        self.y = bottom + 2.0;
        if label_x {
            self.shapes.push(Type::CENTRED.text(((left + right) / 2.0, bottom + 34.0), &panel.x.label, right - left));
            self.y += if panel.x.label.is_empty() { 24.0 } else { 42.0 };
        }
    }

    fn legend(&mut self, panel: &Panel, frame: &Frame) {
        for (index, series) in named(panel).enumerate() {
            let y = frame.top + LINE * (index as f64 + 0.5);
            self.shapes.extend(series.marks.iter().flat_map(|mark| mark.key(series.pen, (frame.right + 24.0, y))));
            self.shapes.push(Type::PLAIN.text((frame.right + KEY, y), &series.name, LONGEST_NAME));
        }
    }

    fn colour_bar(&mut self, heat: &Heat, frame: &Frame) {
        const STEPS: u32 = 64;
        let (left, right, height) = (frame.right + 16.0, frame.right + KEY - 9.0, frame.bottom - frame.top);
        let y = |share: f64| frame.bottom - share * height;
        // Each step covers the rest of the bar, which leaves no seams.
        for share in (1..=STEPS).rev().map(|step| f64::from(step) / f64::from(STEPS)) {
            let colour = viridis(share - 0.5 / f64::from(STEPS));
            self.shapes.push(Shape::Rectangle((left, y(share)), (right, frame.bottom), colour.into()));
        }
        let range = heat.range();
        for (value, label) in bar_ticks(heat) {
            let y = y(range.share(value));
            self.shapes.push(stroke((right, y), (right + 4.0, y), BORDER, 1.0));
            self.shapes.push(Type::PLAIN.text((frame.right + KEY, y), &label, LONGEST_NAME));
        }
        self.shapes.push(UPRIGHT.text((WIDTH - EDGE - LINE / 2.0, y(0.5)), &heat.bar.label, height));
    }
}

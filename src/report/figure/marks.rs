//! The shapes of the data inside a panel.

use plotters::style::{Color, RGBColor, WHITE};

use super::axis::Range;
use super::paint::{INK, Shape, Type};
use super::{Cell, Heat, Mark, Pen, Point};

const SHADE: f64 = 0.18;

/// The area for a panel's data.
pub struct Frame<'a> {
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
    pub x: Range<'a>,
    pub y: Range<'a>,
}

impl Frame<'_> {
    pub fn x(&self, x: f64) -> f64 {
        self.left + self.x.share(x) * (self.right - self.left)
    }

    pub fn y(&self, y: f64) -> f64 {
        self.bottom - self.y.share(y) * (self.bottom - self.top)
    }

    fn at(&self, (x, y): Point) -> Point {
        (self.x(x), self.y(y))
    }
}

pub fn stroke(from: Point, to: Point, colour: RGBColor, width: f64) -> Shape {
    Shape::Path { points: vec![from, to], colour, width }
}

fn finite(&(x, y): &Point) -> bool {
    x.is_finite() && y.is_finite()
}

impl Pen {
    fn dot(self, (x, y): Point, radius: f64) -> Shape {
        let corners: &[Point] = match self.shape {
            0 => return Shape::Circle((x, y), radius, self.colour),
            1 => &[(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
            2 => &[(0.0, -1.3), (1.3, 0.0), (0.0, 1.3), (-1.3, 0.0)],
            _ => &[(0.0, -1.3), (1.2, 0.9), (-1.2, 0.9)],
        };
        Shape::Polygon(corners.iter().map(|(dx, dy)| (x + dx * radius, y + dy * radius)).collect(), self.colour.into())
    }

    fn tick(self, (x, y): Point, width: f64) -> Shape {
        stroke((x, y - 7.0), (x, y + 7.0), self.colour, width)
    }

    fn dashes(self, from: Point, to: Point) -> Vec<Shape> {
        let steps = 2.0 * ((to.0 - from.0).hypot(to.1 - from.1) / 9.0).round() + 1.0;
        let along = |step: f64| (from.0 + (to.0 - from.0) * step / steps, from.1 + (to.1 - from.1) * step / steps);
        let dash = |step: usize| stroke(along(step as f64), along(step as f64 + 1.0), self.colour, 1.25);
        (0..steps as usize).step_by(2).map(dash).collect()
    }
}

impl Mark {
    /// The positions that the axes must hold. NaN stands for any.
    pub fn extent(&self) -> Vec<Point> {
        match self {
            Self::Line(points) | Self::Dots(points) | Self::Ticks(points) | Self::Bounds(points) => points.clone(),
            Self::Band(slices) => slices.iter().flat_map(|&(x, low, high)| [(x, low), (x, high)]).collect(),
            &Self::Whisker(from, to) => vec![from, to],
            &Self::Level(y) => vec![(f64::NAN, y)],
            &Self::Upright(x) => vec![(x, f64::NAN)],
            &Self::Span(from, to) => vec![(from, f64::NAN), (to, f64::NAN)],
            &Self::Note(point, _) | &Self::Inscription(point, ..) => vec![point],
        }
    }

    /// Whether it lies behind the other marks.
    pub fn is_shading(&self) -> bool {
        matches!(self, Self::Band(_) | Self::Span(..))
    }

    pub fn shapes(&self, pen: Pen, frame: &Frame) -> Vec<Shape> {
        let colour = pen.colour;
        let placed =
            |points: &[Point]| points.iter().copied().filter(finite).map(|point| frame.at(point)).collect::<Vec<_>>();
        match self {
            Self::Line(points) => {
                let width = if points.len() > 500 { 1.0 } else { 1.75 };
                let shape = |run: Vec<Point>| match run.iter().all(|&point| point == run[0]) {
                    true => Shape::Circle(run[0], width, colour),
                    false => Shape::Path { points: run, colour, width },
                };
                points.split(|point| !finite(point)).filter(|run| !run.is_empty()).map(placed).map(shape).collect()
            }
            Self::Dots(points) => {
                let radius = if points.len() > 60 { 2.25 } else { 3.5 };
                placed(points).into_iter().map(|point| pen.dot(point, radius)).collect()
            }
            Self::Ticks(points) => placed(points).into_iter().map(|point| pen.tick(point, 1.0)).collect(),
            Self::Bounds(points) => placed(points).into_iter().map(|point| pen.tick(point, 3.0)).collect(),
            Self::Band(slices) => {
                let runs = slices.split(|(x, low, high)| x.is_nan() || low.is_nan() || high.is_nan());
                let outline = |run: &[(f64, f64, f64)]| {
                    let lows = run.iter().map(|&(x, low, _)| frame.at((x, low)));
                    lows.chain(run.iter().rev().map(|&(x, _, high)| frame.at((x, high)))).collect()
                };
                runs.filter(|run| run.len() > 1).map(|run| Shape::Polygon(outline(run), colour.mix(SHADE))).collect()
            }
            _ if self.extent().iter().all(|(x, y)| x.is_nan() && y.is_nan()) => Vec::new(),
            &Self::Whisker(from, to) if [from, to].iter().any(|&end| !finite(&frame.at(end))) => Vec::new(),
            &Self::Whisker(from, to) => {
                let upright = from.0 == to.0 && from.1 != to.1;
                // A cap is straight, or swept back into an arrowhead where the interval has no end.
                let cap = |end: Point, inward: f64| {
                    let ((x, y), sweep) = (frame.at(end), if finite(&end) { 0.0 } else { 7.0 * inward });
                    let tip = |side: f64| if upright { (x + side, y - sweep) } else { (x + sweep, y + side) };
                    Shape::Path { points: vec![tip(-4.0), (x, y), tip(4.0)], colour, width: 1.5 }
                };
                vec![stroke(frame.at(from), frame.at(to), colour, 1.5), cap(from, 1.0), cap(to, -1.0)]
            }
            &Self::Level(y) => pen.dashes((frame.left, frame.y(y)), (frame.right, frame.y(y))),
            &Self::Upright(x) => pen.dashes((frame.x(x), frame.top), (frame.x(x), frame.bottom)),
            &Self::Span(from, to) => {
                let (left, right) = (frame.x(from), frame.x(to));
                vec![Shape::Rectangle(
                    (left, frame.top),
                    (right.max(left + 1.0), frame.bottom),
                    colour.mix(2.0 * SHADE),
                )]
            }
            Self::Note(point, text) => {
                let side = |(x, y): Point| match x - frame.left > frame.right - x {
                    true => Type::RIGHT.text((x - 9.0, y), text, x - frame.left - 12.0),
                    false => Type::PLAIN.text((x + 9.0, y), text, frame.right - x - 12.0),
                };
                placed(&[*point]).into_iter().map(side).collect()
            }
            Self::Inscription(from, to, text) => {
                let ((left, y), right) = (frame.at(*from), frame.x(*to));
                vec![Type { size: 12.5, ..Type::CENTRED }.text(((left + right) / 2.0, y), text, right - left)]
            }
        }
    }

    /// Its sample in a legend, centred on a point.
    pub fn key(&self, pen: Pen, (x, y): Point) -> Vec<Shape> {
        let (left, right) = ((x - 11.0, y), (x + 11.0, y));
        let patch = |shade| vec![Shape::Rectangle((left.0, y - 6.0), (right.0, y + 6.0), pen.colour.mix(shade))];
        match self {
            Self::Line(_) => vec![stroke(left, right, pen.colour, 1.75)],
            Self::Dots(_) => vec![pen.dot((x, y), 3.5)],
            Self::Bounds(_) => vec![pen.tick((x, y), 3.0)],
            Self::Band(_) => patch(SHADE),
            Self::Span(..) => patch(2.0 * SHADE),
            Self::Level(_) | Self::Upright(_) => pen.dashes(left, right),
            Self::Whisker(..) | Self::Ticks(_) | Self::Note(..) | Self::Inscription(..) => Vec::new(),
        }
    }
}

impl Heat {
    pub fn range(&self) -> Range<'_> {
        self.bar.fit(self.cells.iter().map(|cell| cell.value), 0.0)
    }

    pub fn shapes(&self, frame: &Frame) -> Vec<Shape> {
        let range = self.range();
        let (width, height) =
            (frame.x.unit() * (frame.right - frame.left), frame.y.unit() * (frame.bottom - frame.top));
        let small = Type { size: 13.0, ..Type::CENTRED };
        let whole = |cell: &Cell| format!("{} {}", cell.text, cell.sign).trim_end().to_owned();
        let roomy = height >= 15.0 && self.cells.iter().all(|cell| small.width(&whole(cell)) <= width - 4.0);
        let mut shapes = Vec::new();
        for cell in self.cells.iter().filter(|cell| !cell.value.is_nan()) {
            let ((x, y), share) = (cell.at, range.share(cell.value));
            // Cells overlap by a hair, or a browser would show seams.
            let (right, bottom) = frame.at((x + 0.5, y - 0.5));
            shapes.push(Shape::Rectangle(
                frame.at((x - 0.5, y + 0.5)),
                (right + 0.5, bottom + 0.5),
                viridis(share).into(),
            ));
            let text = if roomy { whole(cell) } else { cell.sign.to_owned() };
            let set = Type {
                colour: if share < 0.5 { WHITE } else { INK },
                size: small.size.min(width).min(height),
                ..small
            };
            shapes.push(Shape::Text(frame.at(cell.at), text, set));
        }
        shapes
    }
}

pub fn viridis(share: f64) -> RGBColor {
    const STOPS: [[u8; 3]; 9] = [
        [68, 1, 84],
        [71, 45, 123],
        [59, 82, 139],
        [44, 114, 142],
        [33, 145, 140],
        [40, 174, 128],
        [94, 201, 98],
        [173, 220, 48],
        [253, 231, 37],
    ];
    let place = share * (STOPS.len() - 1) as f64;
    let index = (place as usize).min(STOPS.len() - 2);
    let blend = |channel: usize| {
        let (from, to) = (f64::from(STOPS[index][channel]), f64::from(STOPS[index + 1][channel]));
        (from + (to - from) * (place - index as f64)).round() as u8
    };
    RGBColor(blend(0), blend(1), blend(2))
}

//! Plots as plain data. `layout` turns one into shapes, and `paint` draws those as SVG or PNG.

mod axis;
mod layout;
mod marks;
mod paint;

use plotters::style::RGBColor;

use crate::run::Error;
pub use axis::{Axis, Scale};

/// A plot, ready to be drawn.
#[derive(Clone, Debug)]
pub struct Figure {
    pub(super) title: String,
    /// Lines below the title.
    pub(super) captions: Vec<String>,
    /// From top to bottom.
    pub(super) panels: Vec<Panel>,
    /// Whether all panels have one x axis, labelled below the last.
    pub(super) shared_x: bool,
}

/// A figure leaves out any further panels, and says so.
pub const MOST_PANELS: usize = 24;

impl Figure {
    /// The plot as an SVG document.
    pub fn svg(&self) -> Result<String, Error> {
        paint::svg(&layout::arrange(self)).map_err(undrawn)
    }

    /// The plot as a PNG file, 1800 pixels wide, or 900 if it is very tall.
    pub fn png(&self) -> Result<Vec<u8>, Error> {
        paint::png(&layout::arrange(self)).map_err(undrawn)
    }
}

fn undrawn(cause: Box<dyn std::error::Error>) -> Error {
    Error::refusal(format_args!("cannot draw the plot: {cause}"))
}

#[derive(Clone, Debug, Default)]
pub struct Panel {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    /// Of the area for the data, in pixels.
    pub height: f64,
    pub series: Vec<Series>,
    pub heat: Option<Heat>,
}

/// Marks in one colour. Those with a name are in the legend.
#[derive(Clone, Debug)]
pub struct Series {
    pub name: String,
    pub pen: Pen,
    pub marks: Vec<Mark>,
}

impl Series {
    pub fn new(name: impl Into<String>, pen: Pen, marks: impl Into<Vec<Mark>>) -> Self {
        Self { name: name.into(), pen, marks: marks.into() }
    }
}

pub type Point = (f64, f64);

/// Positions are in the units of the axes. NaN is a gap.
#[derive(Clone, Debug)]
pub enum Mark {
    Line(Vec<Point>),
    Dots(Vec<Point>),
    /// The area between a low and a high y at each x.
    Band(Vec<(f64, f64, f64)>),
    /// An interval from a low point to a high one. An infinite end is an arrow at the edge.
    Whisker(Point, Point),
    /// A short upright stroke at each point.
    Ticks(Vec<Point>),
    /// A bold upright stroke at each point.
    Bounds(Vec<Point>),
    /// A dashed line across the panel at this y.
    Level(f64),
    /// A dashed line up the panel at this x.
    Upright(f64),
    /// Shading between two values of x.
    Span(f64, f64),
    /// Words beside a point.
    Note(Point, String),
    /// Words in the middle between a point and a further x.
    Inscription(Point, f64, String),
}

/// Coloured cells over two axes of categories.
#[derive(Clone, Debug)]
pub struct Heat {
    /// The colour bar.
    pub bar: Axis,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Debug)]
pub struct Cell {
    pub at: Point,
    pub value: f64,
    /// Shown if every cell has room for its own.
    pub text: String,
    /// Shown after the text, or without it.
    pub sign: &'static str,
}

/// A colour, and a shape of dot that tells series apart without it.
#[derive(Clone, Copy, Debug)]
pub struct Pen {
    colour: RGBColor,
    shape: usize,
}

impl Pen {
    /// The colours of Okabe and Ito, less the yellow that is faint on white.
    const COLOURS: [RGBColor; 7] = [
        RGBColor(0, 114, 178),
        RGBColor(213, 94, 0),
        RGBColor(0, 158, 115),
        RGBColor(204, 121, 167),
        RGBColor(230, 159, 0),
        RGBColor(86, 180, 233),
        RGBColor(0, 0, 0),
    ];
    /// How many series can be told apart by colour.
    pub const DISTINCT: usize = Self::COLOURS.len();
    pub const BLUE: Self = Self::nth(0);
    pub const RED: Self = Self::nth(1);
    pub const ORANGE: Self = Self::nth(4);
    pub const GREY: Self = Self { colour: RGBColor(110, 110, 110), shape: 2 };

    pub const fn nth(index: usize) -> Self {
        Self { colour: Self::COLOURS[index % Self::DISTINCT], shape: index % 4 }
    }
}

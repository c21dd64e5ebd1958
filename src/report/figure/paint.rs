//! Shapes on a page, and plotters' back ends that draw them.

use std::error::Error;
use std::sync::Once;

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{FontTransform, register_font};

use super::Point;
use crate::report::text::one_line;

/// Plotters takes whole coordinates and does not smooth thick lines, so shapes are drawn this many times too large.
const ZOOM: u32 = 4;
/// A taller bitmap is drawn at half the zoom, which bounds its memory.
const TALL: u32 = 3000;
const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
pub const INK: RGBColor = RGBColor(31, 35, 40);

/// Positions are in pixels from the top left.
pub enum Shape {
    Path {
        points: Vec<Point>,
        colour: RGBColor,
        width: f64,
    },
    Polygon(Vec<Point>, RGBAColor),
    Rectangle(Point, Point, RGBAColor),
    Circle(Point, f64, RGBColor),
    /// Centred in height on the point.
    Text(Point, String, Type),
}

pub struct Drawing {
    pub width: u32,
    pub height: u32,
    pub shapes: Vec<Shape>,
}

/// How text is set.
#[derive(Clone, Copy)]
pub struct Type {
    pub size: f64,
    pub bold: bool,
    pub colour: RGBColor,
    pub anchor: HPos,
    /// Reads from bottom to top.
    pub upright: bool,
}

impl Type {
    pub const PLAIN: Self = Self { size: 14.5, bold: false, colour: INK, anchor: HPos::Left, upright: false };
    pub const CENTRED: Self = Self { anchor: HPos::Center, ..Self::PLAIN };
    pub const RIGHT: Self = Self { anchor: HPos::Right, ..Self::PLAIN };

    fn font(&self, zoom: f64) -> FontDesc<'static> {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(|| {
            // A font that failed to load would be reported when text is drawn.
            let _ = register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
            let _ = register_font(FONT, FontStyle::Bold, dejavu::sans::bold());
        });
        let style = if self.bold { FontStyle::Bold } else { FontStyle::Normal };
        FontDesc::new(FontFamily::Name(FONT), self.size * zoom, style)
    }

    pub fn width(&self, text: &str) -> f64 {
        self.font(ZOOM.into()).box_size(text).map_or(0.0, |(width, _)| f64::from(width) / f64::from(ZOOM))
    }

    /// Text on one line, shortened in the middle if it is wider than `room`, since names often differ at their ends.
    pub fn text(self, at: Point, text: &str, room: f64) -> Shape {
        let mut text = one_line(text);
        let letters: Vec<char> = text.chars().collect();
        let mut keep = letters.len().min(300);
        while keep > 0 && self.width(&text) > room {
            keep -= 1;
            let (head, tail) = (&letters[..keep - keep / 3], &letters[letters.len() - keep / 3..]);
            text = head.iter().chain(&['…']).chain(tail).collect();
        }
        Shape::Text(at, text, self)
    }
}

pub fn svg(drawing: &Drawing) -> Result<String, Box<dyn Error>> {
    let (mut text, Drawing { width, height, .. }) = (String::new(), drawing);
    paint(drawing, SVGBackend::with_string(&mut text, (width * ZOOM, height * ZOOM)), false)?;
    let zoomed = format!(r#"width="{}" height="{}""#, width * ZOOM, height * ZOOM);
    Ok(text.replacen(&zoomed, &format!(r#"width="{width}" height="{height}" stroke-linejoin="round""#), 1))
}

pub fn png(drawing: &Drawing) -> Result<Vec<u8>, Box<dyn Error>> {
    let zoom = if drawing.height > TALL { ZOOM / 2 } else { ZOOM };
    let (width, height) = (drawing.width * zoom, drawing.height * zoom);
    let line = 3 * width as usize;
    let mut large = vec![0; line * height as usize];
    paint(drawing, BitMapBackend::with_buffer(&mut large, (width, height)), true)?;
    let mut pixels = Vec::with_capacity(large.len() / 4);
    for lines in large.chunks_exact(2 * line) {
        for (upper, lower) in lines[..line].chunks_exact(6).zip(lines[line..].chunks_exact(6)) {
            let sum = |i: usize| {
                u16::from(upper[i]) + u16::from(upper[i + 3]) + u16::from(lower[i]) + u16::from(lower[i + 3])
            };
            pixels.extend([(sum(0) / 4) as u8, (sum(1) / 4) as u8, (sum(2) / 4) as u8]);
        }
    }
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width / 2, height / 2);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}

fn paint<B>(drawing: &Drawing, mut backend: B, bitmap: bool) -> Result<(), Box<dyn Error>>
where
    B: DrawingBackend<ErrorType: 'static>,
{
    let (width, height) = backend.get_size();
    let factor = f64::from(width / drawing.width);
    let zoom = |length: f64| (length * factor).round() as i32;
    let at = |&(x, y): &Point| (zoom(x), zoom(y));

    backend.draw_rect((0, 0), (width as i32, height as i32), &WHITE.filled(), true)?;
    for shape in &drawing.shapes {
        match shape {
            Shape::Path { points, colour, width } => {
                let mut points: Vec<_> = points.iter().map(at).collect();
                points.dedup();
                let style = colour.stroke_width(zoom(*width) as u32);
                if bitmap {
                    // Its own joints shoot far past sharp corners.
                    points.windows(2).try_for_each(|ends| backend.draw_line(ends[0], ends[1], &style))?;
                    for &joint in points.iter().skip(1).rev().skip(1) {
                        backend.draw_circle(joint, style.stroke_width / 2, &style, true)?;
                    }
                } else {
                    backend.draw_path(points, &style)?;
                }
            }
            Shape::Polygon(points, colour) => backend.fill_polygon(points.iter().map(at), &colour.filled())?,
            Shape::Rectangle(from, to, colour) => backend.draw_rect(at(from), at(to), &colour.filled(), true)?,
            Shape::Circle(centre, radius, colour) => {
                backend.draw_circle(at(centre), zoom(*radius) as u32, &colour.filled(), true)?;
            }
            Shape::Text(_, text, _) if text.is_empty() => {}
            Shape::Text((x, y), text, set) => {
                // The two back ends disagree on where the middle of a line is.
                let drop = set.size * if bitmap { 0.2 } else { 0.06 };
                let (turn, place) = if set.upright {
                    (FontTransform::Rotate270, (x + drop, *y))
                } else {
                    (FontTransform::None, (*x, y + drop))
                };
                let style = set.font(factor).transform(turn).color(&set.colour).pos(Pos::new(set.anchor, VPos::Center));
                backend.draw_text(text, &style, at(&place))?;
            }
        }
    }
    Ok(backend.present()?)
}

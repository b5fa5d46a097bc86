//! A canvas as PNG.

use std::io;

use tiny_skia::{Color, FillRule, LineJoin, Paint, Path, PathBuilder, Pixmap, Stroke, StrokeDash, Transform};

use super::canvas::{Anchor, Canvas, Lettering, Point, Rgb, Shape};
use super::font::{self, FACE};

/// Pixels per unit of the canvas: about 300 dots per inch across a page.
const SCALE: f32 = 2.0;

impl Canvas {
    pub(crate) fn png(&self) -> io::Result<Vec<u8>> {
        let [width, height] = [self.width, self.height].map(|length| (length.ceil() as f32 * SCALE) as u32);
        let mut pixmap = Pixmap::new(width, height).ok_or_else(|| io::Error::other("the figure is too large"))?;
        pixmap.fill(Color::WHITE);
        self.shapes.iter().for_each(|shape| draw(&mut pixmap, shape));
        pixmap.encode_png().map_err(io::Error::other)
    }
}

fn draw(pixmap: &mut Pixmap, shape: &Shape) {
    let scale = Transform::from_scale(SCALE, SCALE);
    match shape {
        Shape::Fill { outline, colour } => fill(pixmap, polyline(outline), *colour, scale),
        Shape::Stroke { points, colour, width, dashes } => {
            let dash = StrokeDash::new(dashes.to_vec(), 0.0);
            let stroke = Stroke { width: *width as f32, line_join: LineJoin::Round, dash, ..Stroke::default() };
            if let Some(path) = polyline(points) {
                pixmap.stroke_path(&path, &paint(*colour), &stroke, scale, None);
            }
        }
        Shape::Text { text, at, look } => write(pixmap, text, scale.pre_translate(at.0 as f32, at.1 as f32), look),
    }
}

fn write(pixmap: &mut Pixmap, text: &str, origin: Transform, look: &Lettering) {
    let width = font::width(text, look.size);
    let mut x = match look.anchor {
        Anchor::Start => 0.0,
        Anchor::Middle => -width / 2.0,
        Anchor::End => -width,
    };
    let unit = look.size / f64::from(FACE.units_per_em());
    for (glyph, advance) in font::glyphs(text) {
        let mut outline = Outline(PathBuilder::new());
        FACE.outline_glyph(glyph, &mut outline);
        let place = origin.pre_rotate(look.turn as f32).pre_translate(x as f32, 0.0);
        fill(pixmap, outline.0.finish(), look.colour, place.pre_scale(unit as f32, -unit as f32));
        x += advance * unit;
    }
}

/// A space and a single point have no path.
fn fill(pixmap: &mut Pixmap, path: Option<Path>, colour: Rgb, transform: Transform) {
    if let Some(path) = path {
        pixmap.fill_path(&path, &paint(colour), FillRule::Winding, transform, None);
    }
}

fn polyline(points: &[Point]) -> Option<Path> {
    let (first, rest) = points.split_first()?;
    let mut path = PathBuilder::new();
    path.move_to(first.0 as f32, first.1 as f32);
    rest.iter().for_each(|&(x, y)| path.line_to(x as f32, y as f32));
    path.finish()
}

fn paint(colour: Rgb) -> Paint<'static> {
    let [_, red, green, blue] = colour.to_be_bytes();
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, u8::MAX);
    paint
}

struct Outline(PathBuilder);

impl ttf_parser::OutlineBuilder for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to(x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.0.quad_to(x1, y1, x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.0.cubic_to(x1, y1, x2, y2, x, y);
    }

    fn close(&mut self) {
        self.0.close();
    }
}

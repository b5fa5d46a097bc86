//! Draws a canvas on a back end of plotters, magnified, because plotters has only whole coordinates.

use std::io;

use plotters::prelude::{Color, DrawingBackend, FontTransform, RGBColor, WHITE};
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::canvas::{Canvas, Lettering, Point, Rgb, Shape};
use super::{dashes, font};

/// plotters divides a font's size by this when it writes SVG.
const SVG_FONT_DIVISOR: f64 = 1.24;
/// In SVG, plotters puts the baseline this many ems below the place of a text.
const SVG_BASELINE: f64 = 0.76;

/// The back ends of plotters disagree about thick lines and about the size and place of text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Medium {
    Vector,
    Raster,
}

impl Canvas {
    /// The size of a back end with `scale` pixels to each unit of the canvas.
    pub(super) fn size(&self, scale: u32) -> (u32, u32) {
        (self.width.ceil() as u32 * scale, self.height.ceil() as u32 * scale)
    }

    /// Fills `backend`, which must have a [`Canvas::size`].
    pub(super) fn paint(&self, mut backend: impl DrawingBackend<ErrorType: 'static>, medium: Medium) -> io::Result<()> {
        let (width, height) = backend.get_size();
        backend.draw_rect((0, 0), (width as i32, height as i32), &WHITE, true).map_err(io::Error::other)?;
        let mut painter = Painter { backend, medium, scale: f64::from(width) / self.width.ceil() };
        for shape in &self.shapes {
            match shape {
                Shape::Fill { outline, colour } => painter.fill(outline, *colour)?,
                Shape::Stroke { points, colour, width, dashes } => {
                    dashes::cut(points, dashes).iter().try_for_each(|dash| painter.stroke(dash, *colour, *width))?;
                }
                Shape::Text { text, at, look } => painter.write(text, *at, *look)?,
            }
        }
        painter.backend.present().map_err(io::Error::other)
    }
}

struct Painter<B> {
    backend: B,
    medium: Medium,
    scale: f64,
}

impl<B: DrawingBackend<ErrorType: 'static>> Painter<B> {
    fn pixel(&self, (x, y): Point) -> (i32, i32) {
        // A vector's coordinates are the corners of pixels, and a raster's are the pixels themselves.
        let whole = if self.medium == Medium::Vector { f64::round } else { f64::floor };
        (whole(x * self.scale) as i32, whole(y * self.scale) as i32)
    }

    fn pixels(&self, points: &[Point]) -> Vec<(i32, i32)> {
        let mut pixels: Vec<_> = points.iter().map(|&point| self.pixel(point)).collect();
        pixels.dedup();
        pixels
    }

    fn fill(&mut self, outline: &[Point], colour: Rgb) -> io::Result<()> {
        self.backend.fill_polygon(self.pixels(outline), &rgb(colour)).map_err(io::Error::other)
    }

    fn stroke(&mut self, points: &[Point], colour: Rgb, width: f64) -> io::Result<()> {
        if self.medium == Medium::Vector {
            let style = rgb(colour).stroke_width((width * self.scale).round() as u32);
            return self.backend.draw_path(self.pixels(points), &style).map_err(io::Error::other);
        }
        // plotters rasterises a thick path as one polygon, which has holes wherever it overlaps itself. So each segment
        // and each joint is filled alone, and a pixel narrower, as a polygon includes the pixels on both its edges.
        let radius = (width - 1.0 / self.scale) / 2.0;
        let lengths: Vec<f64> =
            points.windows(2).map(|ends| (ends[1].0 - ends[0].0).hypot(ends[1].1 - ends[0].1)).collect();
        let (total, mut along): (f64, f64) = (lengths.iter().sum(), 0.0);
        for (segment, length) in points.windows(2).zip(lengths) {
            let [(x0, y0), (x1, y1)] = [segment[0], segment[1]];
            // A joint close to an end would swell a dash into its gap.
            if along.min(total - along) >= radius {
                let (centre, radius) = (self.pixel((x0, y0)), (radius * self.scale).round() as u32);
                self.backend.draw_circle(centre, radius, &rgb(colour), true).map_err(io::Error::other)?;
            }
            along += length;
            if length > 0.0 {
                let (dx, dy) = (radius * (y0 - y1) / length, radius * (x1 - x0) / length);
                self.fill(&[(x0 + dx, y0 + dy), (x1 + dx, y1 + dy), (x1 - dx, y1 - dy), (x0 - dx, y0 - dy)], colour)?;
            }
        }
        Ok(())
    }

    fn write(&mut self, text: &str, (x, y): Point, look: Lettering) -> io::Result<()> {
        let share_before = match look.anchor {
            HPos::Left => 0.0,
            HPos::Center => 0.5,
            HPos::Right => 1.0,
        };
        let (em, turn) =
            (look.size * self.scale, if look.reads_upwards { FontTransform::Rotate270 } else { FontTransform::None });
        let (size, rise, side, pieces) = match self.medium {
            Medium::Vector => (SVG_FONT_DIVISOR * em, SVG_BASELINE * look.size, look.anchor, vec![(text, 0.0)]),
            // Here plotters drops the space to the left of each letter, so they are placed one by one. Its baseline is
            // half the size down, and is ragged unless that is a whole pixel.
            Medium::Raster => {
                let (half, before) = ((font::HEIGHT * em / 2.0).round(), share_before * font::width(text, look.size));
                let letters = font::letters(text, look.size).map(|(letter, along)| (letter, along - before));
                (2.0 * half, half / self.scale, HPos::Left, letters.collect())
            }
        };
        let style = font::sized(size).transform(turn).color(&rgb(look.colour)).pos(Pos::new(side, VPos::Top));
        pieces.into_iter().try_for_each(|(piece, along)| {
            let at = self.pixel(if look.reads_upwards { (x - rise, y - along) } else { (x + along, y - rise) });
            self.backend.draw_text(piece, &style, at).map_err(io::Error::other)
        })
    }
}

fn rgb(colour: Rgb) -> RGBColor {
    let [_, red, green, blue] = colour.to_be_bytes();
    RGBColor(red, green, blue)
}

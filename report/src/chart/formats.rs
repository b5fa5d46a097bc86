//! A canvas as the bytes of an SVG or a PNG file.

use std::io;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{RgbImage, imageops};
use plotters::prelude::{BitMapBackend, SVGBackend};

use super::canvas::Canvas;
use super::paint::Medium;

/// Units of the SVG's `viewBox` per unit of the canvas.
const SVG_SCALE: u32 = 50;
/// Pixels per unit of the canvas: about 300 dots per inch across a page.
const PNG_SCALE: u32 = 2;
/// A figure that would take more samples than this, at 3 bytes each, is sampled more coarsely.
const MAX_SAMPLES: u64 = 50_000_000;

impl Canvas {
    pub(crate) fn svg(&self) -> io::Result<Vec<u8>> {
        let mut svg = String::new();
        self.paint(SVGBackend::with_string(&mut svg, self.size(SVG_SCALE)), Medium::Vector)?;
        // plotters can neither show a drawing smaller than its `viewBox` nor round the joints of lines.
        let size = |(width, height)| format!(r#"width="{width}" height="{height}""#);
        let shown = size(self.size(1)) + r#" stroke-linejoin="round""#;
        Ok(svg.replacen(&size(self.size(SVG_SCALE)), &shown, 1).into_bytes())
    }

    /// plotters hardly smooths edges, so each pixel is the mean of a square of samples.
    pub(crate) fn png(&self) -> io::Result<Vec<u8>> {
        let (width, height) = self.size(PNG_SCALE);
        let side = if 3 * 3 * u64::from(width) * u64::from(height) <= MAX_SAMPLES { 3 } else { 2 };
        let size = self.size(PNG_SCALE * side);
        let mut samples = RgbImage::new(size.0, size.1);
        self.paint(BitMapBackend::with_buffer(&mut samples, size), Medium::Raster)?;
        let mut png = Vec::new();
        // Flat colours pack smaller, and sooner, unfiltered.
        let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Default, FilterType::NoFilter);
        imageops::thumbnail(&samples, width, height).write_with_encoder(encoder).map_err(io::Error::other)?;
        Ok(png)
    }
}

#[cfg(test)]
mod tests {
    use super::super::canvas::{HPos, INK, Lettering};
    use super::*;

    fn canvas(draw: impl Fn(&mut Canvas)) -> Canvas {
        let mut canvas = Canvas { width: 200.0, height: 200.0, shapes: Vec::new() };
        draw(&mut canvas);
        canvas
    }

    /// The left, top, right and bottom of the dark pixels, in units of the canvas.
    #[track_caller]
    fn assert_inked(canvas: &Canvas, expected: [f64; 4]) {
        let png = image::load_from_memory(&canvas.png().unwrap()).unwrap().into_luma8();
        let dark = png.enumerate_pixels().filter(|(.., pixel)| pixel.0[0] < 140);
        let bounds = dark.fold([u32::MAX, u32::MAX, 0, 0], |[left, top, right, bottom], (x, y, _)| {
            [left.min(x), top.min(y), right.max(x + 1), bottom.max(y + 1)]
        });
        let bounds = bounds.map(|pixels| f64::from(pixels) / f64::from(PNG_SCALE));
        assert!(bounds.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.5), "{bounds:?}");
    }

    #[test]
    fn text_has_the_same_size_and_baseline_in_both_formats() {
        // Of 2048 units, an H is 1540 by 1493, with ink from 201 to 1339. With an em of 102.4, each is 0.05.
        let look = Lettering::new(102.4, HPos::Left);
        let level = canvas(|canvas| canvas.text("HH", (10.0, 150.0), look));
        assert_inked(&level, [10.0 + 10.05, 150.0 - 74.65, 10.0 + 77.0 + 66.95, 150.0]);
        let upwards = Lettering { reads_upwards: true, anchor: HPos::Right, ..look };
        let turned = canvas(|canvas| canvas.text("H", (150.0, 10.0), upwards));
        assert_inked(&turned, [150.0 - 74.65, 10.0 + 77.0 - 66.95, 150.0, 10.0 + 77.0 - 10.05]);
        // At 50 to 1, the em is 5120, and the baseline is 3609 + 0.76 * 5120 = 7500.
        let svg = String::from_utf8(level.svg().unwrap()).unwrap();
        for part in [r#"x="500" y="3609" dy="0.76em""#, r#"sans-serif" font-size="5120""#] {
            assert!(svg.contains(part), "{svg}");
        }
    }

    #[test]
    fn a_line_that_doubles_back_keeps_its_ink_and_its_width() {
        // Its joint is round, so it ends half its width beyond the turn.
        let canvas = canvas(|canvas| canvas.line([(20.0, 50.0), (80.0, 50.0), (20.0, 50.0)], INK, 4.0));
        assert_inked(&canvas, [20.0, 48.0, 82.0, 52.0]);
    }

    #[test]
    fn an_svg_is_shown_at_the_size_of_the_canvas() {
        let root = r#"<svg width="200" height="200" stroke-linejoin="round" viewBox="0 0 10000 10000""#;
        assert!(canvas(|_| ()).svg().unwrap().starts_with(root.as_bytes()));
    }
}

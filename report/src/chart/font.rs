//! The embedded font, so that figures do not depend on the fonts of the system. Sizes are ems, as in SVG.

use std::sync::{LazyLock, Once};

use ab_glyph::{Font, FontRef};
use plotters::style::{FontDesc, FontStyle, register_font};

use crate::words::wrap;

/// plotters copies the name into the SVG, so it carries the fallbacks for viewers. DejaVu is wider than they usually
/// are, so text that fits here fits there.
const FAMILY: &str = "DejaVu Sans, Verdana, Helvetica, Arial, sans-serif";
/// plotters measures and rasterises by the height from descender to ascender, which in DejaVu Sans is this many ems.
pub(super) const HEIGHT: f64 = (1901.0 + 483.0) / UNITS_PER_EM;
const UNITS_PER_EM: f64 = 2048.0;

/// The font at a size in the terms of plotters.
pub(super) fn sized(size: f64) -> FontDesc<'static> {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| {
        assert!(register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular()).is_ok(), "the font is valid");
    });
    FontDesc::new(FAMILY.into(), size, FontStyle::Normal)
}

pub(super) fn width(text: &str, size: f64) -> f64 {
    // plotters measures in whole pixels, so each is made one unit of the font.
    let (units, _) = sized(HEIGHT * UNITS_PER_EM).box_size(text).expect("the font is registered");
    f64::from(units) * size / UNITS_PER_EM
}

/// Each character, with the distance from the start of the text to the left edge of its ink.
pub(super) fn letters(text: &str, size: f64) -> impl Iterator<Item = (&str, f64)> {
    // plotters does not tell the side bearings, but the font library below it does.
    static FACE: LazyLock<FontRef<'static>> =
        LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::regular()).expect("the font is valid"));
    text.char_indices().map(move |(start, c)| {
        let end = start + c.len_utf8();
        let (letter, bearing) = (&text[start..end], f64::from(FACE.h_side_bearing_unscaled(FACE.glyph_id(c))));
        (letter, width(&text[..end], size) - width(letter, size) + bearing * size / UNITS_PER_EM)
    })
}

/// Breaks text at spaces into at most `most` lines. A long word and the last line may overrun `room`.
pub(super) fn lines(text: &str, size: f64, room: f64, most: usize) -> Vec<String> {
    let mut lines = wrap(text, |line| width(line, size) <= room);
    if lines.len() > most {
        let rest = lines.split_off(most - 1).join(" ");
        lines.push(rest);
    }
    lines
}

/// Shortens text in the middle until it fits, since labels tend to differ at their ends.
pub(super) fn fit(text: &str, size: f64, room: f64) -> String {
    const LONGEST: usize = 400;
    if width(text, size) <= room {
        return text.into();
    }
    let chars: Vec<char> = text.chars().collect();
    let keep =
        |each_end: usize| chars[..each_end].iter().chain(&['…']).chain(&chars[chars.len() - each_end..]).collect();
    let mut shorter = (0..chars.len().min(LONGEST) / 2).rev().map(keep);
    shorter.find(|text: &String| width(text, size) <= room).unwrap_or_else(|| "…".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_ems() {
        // An em dash is one em wide, and a digit of DejaVu Sans is 1303 of 2048 units.
        assert!((width("——", 13.0) - 26.0).abs() < 0.01);
        assert!((width("0", 2048.0) - 1303.0).abs() <= 1.0);
    }
}

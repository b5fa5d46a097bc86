//! The embedded font, so that figures do not depend on the fonts of the system.

use std::sync::LazyLock;

use ttf_parser::{Face, GlyphId};

/// For SVG viewers. DejaVu is wider than the usual fallbacks, so text that fits here fits there.
pub(super) const FAMILY: &str = "'DejaVu Sans', Verdana, Helvetica, Arial, sans-serif";

pub(super) static FACE: LazyLock<Face<'static>> =
    LazyLock::new(|| Face::parse(dejavu::sans::regular(), 0).expect("the embedded font is valid"));

/// Each character's glyph and advance, in font units. One that the font lacks is drawn as a box.
pub(super) fn glyphs(text: &str) -> impl Iterator<Item = (GlyphId, f64)> {
    let glyphs = text.chars().map(|c| FACE.glyph_index(c).unwrap_or_default());
    glyphs.map(|glyph| (glyph, FACE.glyph_hor_advance(glyph).unwrap_or(0).into()))
}

pub(super) fn width(text: &str, size: f64) -> f64 {
    glyphs(text).map(|(_, advance)| advance).sum::<f64>() * size / f64::from(FACE.units_per_em())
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

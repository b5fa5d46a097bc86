//! A canvas as SVG, in which text stays text.

use super::canvas::{Anchor, Canvas, Point, Shape};
use super::font::FAMILY;

impl Canvas {
    pub(crate) fn svg(&self) -> String {
        let (width, height) = (self.width.ceil(), self.height.ceil());
        let shapes: String = self.shapes.iter().map(|shape| element(shape) + "\n").collect();
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="{FAMILY}" stroke-linejoin="round">
<rect width="{width}" height="{height}" fill="#ffffff"/>
{shapes}</svg>
"##
        )
    }
}

fn element(shape: &Shape) -> String {
    match shape {
        Shape::Fill { outline, colour } => format!(r##"<polygon fill="#{colour:06x}" points="{}"/>"##, list(outline)),
        Shape::Stroke { points, colour, width, dashes } => {
            let lengths: Vec<String> = dashes.iter().map(f32::to_string).collect();
            let dashes = if lengths.is_empty() {
                String::new()
            } else {
                format!(r#" stroke-dasharray="{}""#, lengths.join(" "))
            };
            let points = list(points);
            format!(
                r##"<polyline fill="none" stroke="#{colour:06x}" stroke-width="{width}"{dashes} points="{points}"/>"##
            )
        }
        Shape::Text { text, at: (x, y), look } => {
            let anchor = match look.anchor {
                Anchor::Start => "start",
                Anchor::Middle => "middle",
                Anchor::End => "end",
            };
            let place = match look.turn {
                0.0 => format!(r#"x="{x:.2}" y="{y:.2}""#),
                turn => format!(r#"transform="translate({x:.2} {y:.2}) rotate({turn})""#),
            };
            let (size, colour) = (look.size, look.colour);
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            format!(r##"<text {place} font-size="{size}" fill="#{colour:06x}" text-anchor="{anchor}">{text}</text>"##)
        }
    }
}

fn list(points: &[Point]) -> String {
    points.iter().map(|(x, y)| format!("{x:.2},{y:.2}")).collect::<Vec<_>>().join(" ")
}

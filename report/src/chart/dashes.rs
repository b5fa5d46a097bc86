//! Cuts a line into dashes. The dashed lines of plotters have one length of dash, and ours have patterns.

use super::canvas::Point;

/// The inked pieces of a line. `pattern` holds lengths of dash and gap in turn, and is empty for a solid line.
pub(super) fn cut(points: &[Point], pattern: &[f32]) -> Vec<Vec<Point>> {
    let (Some(&first), Some(&dash)) = (points.first(), pattern.first()) else { return vec![points.to_vec()] };
    let (mut pieces, mut to_next_cut) = (vec![vec![first]], f64::from(dash));
    for (&from, &to) in points.iter().zip(&points[1..]) {
        let length = (to.0 - from.0).hypot(to.1 - from.1);
        while to_next_cut < length {
            let along = to_next_cut / length;
            let cut = (from.0 + along * (to.0 - from.0), from.1 + along * (to.1 - from.1));
            let current = pieces.len() - 1;
            pieces[current].push(cut);
            pieces.push(vec![cut]);
            to_next_cut += f64::from(pattern[(current + 1) % pattern.len()]);
        }
        to_next_cut -= length;
        let current = pieces.len() - 1;
        pieces[current].push(to);
    }
    pieces.into_iter().step_by(2).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_carries_on_around_a_corner() {
        // Along 4 + 8 units, ink lies from 0 to 2, from 3 to 7 and from 8 to 10; the next starts at 11.
        let dashes = cut(&[(0.0, 0.0), (4.0, 0.0), (4.0, 8.0)], &[2.0, 1.0, 4.0, 1.0]);
        let expected = [
            vec![(0.0, 0.0), (2.0, 0.0)],
            vec![(3.0, 0.0), (4.0, 0.0), (4.0, 3.0)],
            vec![(4.0, 4.0), (4.0, 6.0)],
            vec![(4.0, 7.0), (4.0, 8.0)],
        ];
        assert_eq!(dashes, expected);
    }
}

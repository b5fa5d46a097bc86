//! The line on which a grid of values passes zero, by marching squares. Cell `(i, j)` has its centre at `(i, j)`.

use crate::chart::Point;

/// A cell's value, and its kind. Nothing lies between values of two kinds, so there the line runs halfway.
pub(super) type Level<K> = Option<(f64, K)>;

/// Where an axis of so many cells is sampled, and the cell of each sample. A scale is sampled at the centres and out
/// to its ends. Names have nothing between them, so each keeps its value from edge to edge.
pub(super) fn samples(cells: usize, is_scale: bool) -> Vec<(f64, usize)> {
    if is_scale {
        let centres = (0..cells).map(|cell| (cell as f64, cell));
        [(-0.5, 0)].into_iter().chain(centres).chain([(cells as f64 - 0.5, cells - 1)]).collect()
    } else {
        (0..cells).flat_map(|cell| [-0.5, 0.5].map(|side| (cell as f64 + side, cell))).collect()
    }
}

/// The segments that part the positive values from the others. There are none next to a cell without a value.
pub(super) fn zero_line<K: PartialEq + Copy>(
    xs: &[(f64, usize)],
    ys: &[(f64, usize)],
    level: impl Fn(usize, usize) -> Level<K>,
) -> Vec<[Point; 2]> {
    let mut segments = Vec::new();
    for (x, y) in xs.windows(2).flat_map(|x| ys.windows(2).map(move |y| (x, y))) {
        let around = [(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])];
        let corners = around.map(|(x, y)| level(x.1, y.1).map(|(value, kind)| ((x.0, y.0), value, kind)));
        let Some(corners) = corners.into_iter().collect::<Option<Vec<_>>>() else { continue };
        let crossing = |side: usize| {
            let ((from, one, kind), (to, other, other_kind)) = (corners[side], corners[(side + 1) % 4]);
            let along = if kind == other_kind { one / (one - other) } else { 0.5 };
            ((one > 0.0) != (other > 0.0))
                .then_some((from.0 + along * (to.0 - from.0), from.1 + along * (to.1 - from.1)))
        };
        let mut crossings: Vec<Point> = (0..4).filter_map(crossing).collect();
        // At a saddle, the corners that differ from the mean are cut off.
        let mean_is_positive = corners.iter().map(|corner| corner.1).sum::<f64>() > 0.0;
        if crossings.len() == 4 && mean_is_positive != (corners[0].1 > 0.0) {
            crossings.rotate_left(1);
        }
        segments.extend(crossings.chunks_exact(2).map(|ends| [ends[0], ends[1]]).filter(|[from, to]| from != to));
    }
    segments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_zero_line_of_a_plane_is_found_exactly() {
        // x + 2 y = 3.3 runs from (0, 1.65) to (3.3, 0).
        let inner = &samples(5, true)[1..6];
        let line = zero_line(inner, inner, |x, y| Some((x as f64 + 2.0 * y as f64 - 3.3, ())));
        assert!(line.iter().flatten().all(|(x, y)| (x + 2.0 * y - 3.3).abs() < 1e-12));
        let length: f64 = line.iter().map(|[from, to]| (to.0 - from.0).hypot(to.1 - from.1)).sum();
        assert!((length - 3.3f64.hypot(1.65)).abs() < 1e-12);
    }

    #[test]
    fn nothing_is_interpolated_between_names_kinds_or_gaps() {
        let crossings = |is_scale, levels: [Level<u8>; 2]| {
            let line = zero_line(&samples(2, is_scale), &samples(1, false), |x, _| levels[x]);
            line.iter().flatten().map(|point| point.0).collect::<Vec<_>>()
        };
        assert_eq!(crossings(true, [Some((-1.0, 0)), Some((3.0, 0))]), [0.25; 2]);
        assert_eq!(crossings(false, [Some((-1.0, 0)), Some((3.0, 0))]), [0.5; 2]);
        assert_eq!(crossings(true, [Some((-1.0, 0)), Some((3.0, 1))]), [0.5; 2]);
        assert_eq!(crossings(true, [None, Some((3.0, 0))]), [0.0; 0]);
    }

    #[test]
    fn a_saddle_joins_the_stronger_pair() {
        // The weak corners (1, 0) and (0, 1) are cut off a quarter of a side from them.
        let inner = &samples(2, true)[1..3];
        let line = zero_line(inner, inner, |x, y| Some((if x == y { 3.0 } else { -1.0 }, ())));
        assert_eq!(line, [[(0.75, 0.0), (1.0, 0.25)], [(0.25, 1.0), (0.0, 0.75)]]);
    }
}

//! One instruction each, where `f64::min` and `f64::max` take several to look out for NaN.

#[inline]
/// The lesser.
pub fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline]
/// The greater of two numbers that are not NaN.
pub fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

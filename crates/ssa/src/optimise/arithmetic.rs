//! The range of the result of integer arithmetic.

use lower::ops::Bif;

use crate::types::Range;

/// A bound as a number for which arithmetic needs no special cases: no bound is one too far out to come back.
fn widen(bound: i64) -> i128 {
    const INFINITY: i128 = 1 << 100;
    match bound {
        i64::MIN => -INFINITY,
        i64::MAX => INFINITY,
        _ => bound.into(),
    }
}

fn bounds(range: Range) -> (i128, i128) {
    (widen(range.min), widen(range.max))
}

/// The range of an operation that takes its extremes at the extremes of its operands.
fn corners(a: Range, b: Range, operation: impl Fn(i128, i128) -> i128) -> Range {
    let ((a_min, a_max), (b_min, b_max)) = (bounds(a), bounds(b));
    let values = [operation(a_min, b_min), operation(a_min, b_max), operation(a_max, b_min), operation(a_max, b_max)];
    Range::new(values.into_iter().fold(i128::MAX, i128::min), values.into_iter().fold(i128::MIN, i128::max))
}

/// The result of `bif` on integers from `a` and, if it takes two, `b`.
pub(super) fn range(bif: Bif, a: Range, b: Range) -> Range {
    let ((a_min, a_max), (b_min, b_max)) = (bounds(a), bounds(b));
    let (a_far, b_far) = (a_max.max(-a_min), b_max.max(-b_min));
    let unbounded = |value: i128| value.abs() > i64::MAX.into();
    match bif {
        Bif::Add => Range::new(a_min + b_min, a_max + b_max),
        Bif::Subtract => Range::new(a_min - b_max, a_max - b_min),
        Bif::Multiply => corners(a, b, i128::saturating_mul),
        Bif::Negate => Range::new(-a_max, -a_min),
        Bif::Bnot => Range::new(-a_max - 1, -a_min - 1),
        Bif::Abs => Range::new(a_min.max(-a_max).max(0), a_far),
        Bif::Div if b_min > 0 => corners(a, b, |a, b| if unbounded(a) { a } else { a / b }),
        Bif::Div => Range::new(if a_min >= 0 && b_min >= 0 { 0 } else { -a_far }, a_far),
        Bif::Rem => {
            let most = (b_far - 1).max(0);
            Range::new(a_min.max(-most).min(0), a_max.min(most).max(0))
        }
        Bif::Band => match (a_min >= 0, b_min >= 0) {
            (true, true) => Range::new(0, a_max.min(b_max)),
            (true, false) => Range::new(0, a_max),
            (false, true) => Range::new(0, b_max),
            (false, false) => same_width(a_far.max(b_far), true),
        },
        Bif::Bor | Bif::Bxor => same_width(a_far.max(b_far), a_min < 0 || b_min < 0),
        Bif::Bsl => corners(a, b, shift_left),
        Bif::Bsr => corners(a, b, |a, distance| shift_left(a, -distance)),
        _ => a,
    }
}

/// The integers with no more bits than `magnitude`.
fn same_width(magnitude: i128, signed: bool) -> Range {
    let limit = (magnitude as u128 + 1).next_power_of_two() as i128;
    Range::new(if signed { -limit } else { 0 }, limit - 1)
}

fn shift_left(value: i128, distance: i128) -> i128 {
    match distance {
        _ if value.abs() > i64::MAX.into() => value,
        ..0 => value >> (-distance).min(64),
        _ => value.saturating_mul(1 << distance.min(64)),
    }
}

#[cfg(test)]
mod tests {
    use term::Term;

    use super::*;

    #[test]
    fn every_result_lies_in_the_predicted_range() {
        use Bif::*;
        let points: [i64; 13] = [-(1 << 61), -(1 << 59), -300, -64, -3, -1, 0, 1, 2, 63, 255, 1 << 59, 1 << 61];
        let around = |point: i64| {
            let ranges =
                [(point, point), (point - 2, point + 5), (i64::MIN, point), (point, i64::MAX), (-(1 << 61), 1 << 61)];
            ranges.map(|(min, max)| Range { min, max })
        };
        for bif in [Add, Subtract, Multiply, Negate, Bnot, Abs, Div, Rem, Band, Bor, Bxor, Bsl, Bsr] {
            for (a, b) in points.iter().flat_map(|&a| points.map(|b| (a, b))) {
                let arguments = [a.into(), b.into()];
                let Some(Ok(result)) = term::bif::call(bif.mfa(), &arguments[..bif.mfa().arity as usize]) else {
                    continue;
                };
                for (x, y) in around(a).into_iter().flat_map(|x| around(b).map(|y| (x, y))) {
                    let Range { min, max } = range(bif, x, y);
                    let holds =
                        (min == i64::MIN || Term::from(min) <= result) && (max == i64::MAX || result <= max.into());
                    assert!(holds, "{a} {bif:?} {b} with {x:?} and {y:?} gives {min}..{max}");
                }
            }
        }
    }
}

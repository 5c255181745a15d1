//! Critical values of Student's t distribution.
//!
//! For whole degrees of freedom, the chance that |t| stays below a value is a finite series in the
//! angle `atan(t / √degrees)`. Cephes sums the same series (SciPy, `scipy/special/cephes/stdtr.c`).

use std::f64::consts::FRAC_PI_2;

/// Enough to narrow an angle to the precision of an `f64`.
const BISECTIONS: usize = 60;

/// The value that |t| exceeds with this chance. `degrees` is at least 1.
pub(super) fn critical_value(chance: f64, degrees: usize) -> f64 {
    let mut low_angle = 0.0;
    let mut high_angle = FRAC_PI_2;
    for _ in 0..BISECTIONS {
        let middle = f64::midpoint(low_angle, high_angle);
        if chance_within(middle, degrees) < 1.0 - chance {
            low_angle = middle;
        } else {
            high_angle = middle;
        }
    }
    low_angle.tan() * (degrees as f64).sqrt()
}

/// The chance that |t| is below `tan(angle) × √degrees`. With `c` for the angle's cosine:
///
/// ```text
/// even degrees:  sin(angle) × (1 + 1/2 c² + (1·3)/(2·4) c⁴ + …)
/// odd degrees:   (angle + sin(angle) × (c + 2/3 c³ + (2·4)/(3·5) c⁵ + …)) / (π/2)
/// ```
///
/// The last term is that of the power `degrees - 2`.
fn chance_within(angle: f64, degrees: usize) -> f64 {
    let is_odd = degrees % 2 == 1;
    let mut term = if is_odd { angle.cos() } else { 1.0 };
    let mut sum = 0.0;
    for power in (degrees % 2..degrees - 1).step_by(2) {
        sum += term;
        term *= angle.cos().powi(2) * (power + 1) as f64 / (power + 2) as f64;
    }
    if is_odd {
        (angle + angle.sin() * sum) / FRAC_PI_2
    } else {
        angle.sin() * sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn t_matches_the_printed_tables() {
        let cases = [
            (0.05, 1, 12.706),
            (0.05, 2, 4.303),
            (0.05, 5, 2.571),
            (0.05, 30, 2.042),
            (0.001, 4, 8.610),
        ];
        for (chance, degrees, expected) in cases {
            let found = critical_value(chance, degrees);
            assert!((found - expected).abs() < 1e-3, "{chance} with {degrees}");
        }
    }
}

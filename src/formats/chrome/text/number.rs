//! Reads times and counts from their digits. A float would move Unix nanoseconds in steps of 256.

use super::json::Value;

/// The decimals of a microsecond that make a picosecond.
const PS_DECIMALS: i32 = 6;

impl Value<'_> {
    /// A whole number. It may stand in quotes, as ROCm's sizes do, or end in `.0`, as after a script
    /// has saved the trace again.
    #[inline]
    pub(in crate::formats::chrome) fn integer(self) -> Option<i64> {
        let (sign, digits) = split_sign(self.raw());
        let digits = digits.strip_suffix(b".0").unwrap_or(digits);
        // Up to 19 digits fit in 64 bits without a sign.
        if digits.is_empty() || digits.len() > 19 {
            return None;
        }
        let mut magnitude = 0_u64;
        for digit in digits {
            if !digit.is_ascii_digit() {
                return None;
            }
            magnitude = magnitude * 10 + u64::from(digit - b'0');
        }
        i64::try_from(sign * i128::from(magnitude)).ok()
    }

    pub(in crate::formats::chrome) fn parse<T: std::str::FromStr>(self) -> Option<T> {
        str::from_utf8(self.raw()).ok()?.parse().ok()
    }

    /// A count of microseconds, rounded to the nearest picosecond.
    #[inline]
    pub(in crate::formats::chrome) fn microseconds_as_ps(self) -> Option<i128> {
        let (sign, text) = split_sign(self.raw());
        let mut digits = 0_u64;
        let mut decimals = None;
        for &byte in text {
            match (byte, decimals) {
                (b'0'..=b'9', None | Some(..PS_DECIMALS)) if digits < u64::MAX / 10 => {
                    digits = digits * 10 + u64::from(byte - b'0');
                    decimals = decimals.map(|count| count + 1);
                }
                (b'.', None) => decimals = Some(0),
                _ => return unusual_microseconds_as_ps(text).map(|ps| sign * ps),
            }
        }
        let scale = 10_i64.pow((PS_DECIMALS - decimals.unwrap_or(0)).unsigned_abs());
        let has_digits = text.len() > usize::from(decimals.is_some());
        has_digits.then(|| sign * i128::from(digits) * i128::from(scale))
    }
}

#[inline]
fn split_sign(text: &[u8]) -> (i128, &[u8]) {
    match text {
        [b'-', digits @ ..] => (-1, digits),
        digits => (1, digits),
    }
}

/// A number with an exponent, or with more digits than picoseconds have.
fn unusual_microseconds_as_ps(text: &[u8]) -> Option<i128> {
    let text = str::from_utf8(text).ok()?;
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    if digits().next().is_none() || !digits().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let shift = i64::from(exponent.parse::<i16>().ok()?) + i64::from(PS_DECIMALS);
    let Ok(digits_of_ps) = usize::try_from(whole.len() as i64 + shift) else {
        return Some(0);
    };
    let mut padded = digits()
        .map(|digit| digit - b'0')
        .chain(std::iter::repeat(0));
    let mut ps = 0_i128;
    for digit in padded.by_ref().take(digits_of_ps) {
        ps = ps.checked_mul(10)?.checked_add(i128::from(digit))?;
    }
    ps.checked_add(i128::from(padded.next() >= Some(5)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_exact() {
        let cases = [
            ("12", Some(12_000_000)),
            ("-0.5", Some(-500_000)),
            ("1712345678901234.567", Some(1_712_345_678_901_234_567_000)),
            (
                "1712345678901234.567891",
                Some(1_712_345_678_901_234_567_891),
            ),
            ("80.359999999999999", Some(80_360_000)),
            ("1e-06", Some(1)),
            ("9.9999999999999995e-07", Some(1)),
            ("1.5E+3", Some(1_500_000_000)),
            ("4e-7", Some(0)),
            ("1e-300", Some(0)),
            ("1e300", None),
            ("", None),
            (".", None),
            ("1.2.3", None),
            ("nan", None),
        ];
        for (text, ps) in cases {
            assert_eq!(
                Value::Word(text.as_bytes()).microseconds_as_ps(),
                ps,
                "{text}"
            );
        }
    }

    #[test]
    fn integers_cover_the_range_and_no_more() {
        let integer = |text: &str| Value::Word(text.as_bytes()).integer();
        assert_eq!(integer("-9223372036854775808"), Some(i64::MIN));
        assert_eq!(integer("9223372036854775807"), Some(i64::MAX));
        assert_eq!(integer("9223372036854775808"), None);
        assert_eq!(integer("1.0"), Some(1));
        assert_eq!(integer("1.5"), None);
        assert_eq!(integer("-"), None);
    }
}

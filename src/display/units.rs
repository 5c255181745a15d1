//! Quantities as people read them.

struct Unit {
    symbol: &'static str,
    /// How many of the smallest unit it holds.
    size: f64,
}

/// Largest first.
const BYTE_UNITS: [Unit; 4] = [
    Unit {
        symbol: "TiB",
        size: (1_u64 << 40) as f64,
    },
    Unit {
        symbol: "GiB",
        size: (1_u64 << 30) as f64,
    },
    Unit {
        symbol: "MiB",
        size: (1_u64 << 20) as f64,
    },
    Unit {
        symbol: "KiB",
        size: (1_u64 << 10) as f64,
    },
];

/// Largest first.
const TIME_UNITS: [Unit; 3] = [
    Unit {
        symbol: "s",
        size: 1e9,
    },
    Unit {
        symbol: "ms",
        size: 1e6,
    },
    Unit {
        symbol: "µs",
        size: 1e3,
    },
];

/// A size as steplake shows it: `512 B`, `27.4 MiB`.
pub fn bytes(count: f64) -> String {
    in_largest_unit(count, &BYTE_UNITS, "B")
}

/// A time as steplake shows it: `999 ns`, `187 µs`.
pub fn duration(time_ns: f64) -> String {
    in_largest_unit(time_ns, &TIME_UNITS, "ns")
}

/// Three significant digits of the largest unit that `value` fills, or else a whole number of the
/// smallest.
fn in_largest_unit(value: f64, units: &[Unit], smallest_symbol: &str) -> String {
    let Some(unit) = units.iter().find(|unit| value.abs() >= unit.size) else {
        return format!("{value:.0} {smallest_symbol}");
    };
    let scaled = value / unit.size;
    // These are the values from which rounding gives one more digit before the point.
    let decimals = if scaled.abs() < 9.995 {
        2
    } else if scaled.abs() < 99.95 {
        1
    } else {
        0
    };
    format!("{scaled:.decimals$} {}", unit.symbol)
}

/// `12,345`.
pub(crate) fn number(number: u64) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.char_indices() {
        let digits_left = digits.len() - index;
        if index > 0 && digits_left.is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 file`, `12,345 rows`.
pub(crate) fn count(count: u64, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", number(count))
}

/// A line of a source file, without the folder: `train.py:46`.
#[cfg(feature = "analysis")]
pub(crate) fn source_line(path: &str, line: Option<i64>) -> String {
    let file_name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    match line {
        Some(line) => format!("{file_name}:{line}"),
        None => file_name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_keep_three_digits() {
        assert_eq!(
            [512.0, 1536.0, 28_716_072.0].map(bytes),
            ["512 B", "1.50 KiB", "27.4 MiB"]
        );
        assert_eq!(
            [999.0, 187_480.0, -9_996_000.0].map(duration),
            ["999 ns", "187 µs", "-10.0 ms"]
        );
        assert_eq!(
            [count(1, "row"), count(1_234_567, "row")],
            ["1 row", "1,234,567 rows"]
        );
    }
}

//! Quantities as people read them.

/// Three significant digits.
fn scaled(value: f64, unit: &str) -> String {
    let decimals = [9.995, 99.95]
        .iter()
        .filter(|limit| value.abs() < **limit)
        .count();
    format!("{value:.decimals$} {unit}")
}

pub(crate) fn bytes(count: f64) -> String {
    let units = [("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)]
        .map(|(unit, bits)| (unit, (1_u64 << bits) as f64));
    let fitting = units.into_iter().find(|(_, size)| count.abs() >= *size);
    fitting.map_or_else(
        || format!("{count:.0} B"),
        |(unit, size)| scaled(count / size, unit),
    )
}

pub(crate) fn duration(time_ns: f64) -> String {
    let fitting = [("s", 1e9), ("ms", 1e6), ("µs", 1e3)]
        .into_iter()
        .find(|(_, size)| time_ns.abs() >= *size);
    fitting.map_or_else(
        || format!("{time_ns:.0} ns"),
        |(unit, size)| scaled(time_ns / size, unit),
    )
}

/// `12,345`.
pub(crate) fn number(number: u64) -> String {
    let digits = number.to_string();
    digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect::<Vec<_>>()
        .join(",")
}

/// `1 file`, `12,345 rows`.
pub(crate) fn count(count: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        number(count),
        if count == 1 { "" } else { "s" }
    )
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

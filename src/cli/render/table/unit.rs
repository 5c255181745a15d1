//! The unit that a column's name ends in, and its values in that unit.

use crate::display::units;

/// Three years. More nanoseconds than this are a date, and not a length of time.
const MAX_DURATION_NS: f64 = 1e17;
/// Of a column, these give a result in the same unit.
const UNIT_KEEPING_AGGREGATES: [&str; 5] = ["sum", "min", "max", "avg", "median"];
const FLOP_PREFIXES: [(f64, &str); 5] =
    [(1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Nanoseconds,
    Bytes,
    Percent,
    BytesPerSecond,
    FlopsPerSecond,
}

/// The last words of a name, their unit, and the words that stand for them in a title.
const ENDINGS: [(&str, Unit, &str); 6] = [
    ("ns", Unit::Nanoseconds, ""),
    ("bytes", Unit::Bytes, ""),
    ("percent", Unit::Percent, ""),
    ("bytes_per_step", Unit::Bytes, "per_step"),
    ("bytes_per_second", Unit::BytesPerSecond, "bandwidth"),
    ("flops_per_second", Unit::FlopsPerSecond, "flops"),
];

/// Whether the column is a point on the axis of time. Three digits of one would say nothing.
pub(super) fn is_instant(name: &str) -> bool {
    let instants = [
        "time_ns",
        "peak_time_ns",
        "timestamp_ns",
        "origin_ns",
        "cut_ns",
        "done_ns",
    ];
    instants.contains(&name)
        || ["start_ns", "end_ns"]
            .iter()
            .any(|it| before(name, it).is_some())
}

/// What comes before the words `ending` in `name`.
fn before<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let stem = name.strip_suffix(ending)?;
    (stem.is_empty() || stem.ends_with('_')).then_some(stem)
}

/// The column that the engine's name for a result is of: `self_ns` for `sum(ops.self_ns)`. `None`
/// for any other expression, whose unit is unknown.
fn measured_column(name: &str) -> Option<&str> {
    let is_column = |text: &str| {
        text.chars()
            .all(|it| it.is_alphanumeric() || "_.".contains(it))
    };
    let column = match name.strip_suffix(')').and_then(|call| call.split_once('(')) {
        Some((function, argument)) if UNIT_KEEPING_AGGREGATES.contains(&function) => argument,
        _ => name,
    };
    column.rsplit('.').next().filter(|_| is_column(column))
}

impl Unit {
    /// The unit of a numeric column, and its name without the unit.
    pub(super) fn of(name: &str) -> Option<(Unit, String)> {
        let column = measured_column(name).filter(|column| !is_instant(column))?;
        ENDINGS.iter().find_map(|(ending, unit, stand_in)| {
            // `bytes_per_ns` is no time.
            let stem = before(column, ending).filter(|stem| before(stem, "per_").is_none())?;
            Some((
                *unit,
                format!("{stem}{stand_in}").trim_end_matches('_').to_owned(),
            ))
        })
    }

    /// What tells `total_ns` from `total_bytes` in a title.
    pub(super) fn noun(self) -> &'static str {
        match self {
            Unit::Nanoseconds => "time",
            Unit::Bytes => "size",
            Unit::Percent => "share",
            Unit::BytesPerSecond | Unit::FlopsPerSecond => "rate",
        }
    }

    /// `None` if the value is better shown as it is.
    pub(super) fn show(self, value: &str) -> Option<String> {
        let number = value.parse::<f64>().ok().filter(|it| it.is_finite())?;
        // A mean can be a fraction of the smallest unit, and would be rounded to none.
        let is_fraction = number != 0.0 && number.abs() < 1.0;
        match self {
            Unit::Percent => Some(percent(number)),
            _ if is_fraction => None,
            Unit::Nanoseconds if number.abs() >= MAX_DURATION_NS => None,
            Unit::Nanoseconds => Some(units::duration(number)),
            Unit::Bytes => Some(units::bytes(number)),
            Unit::BytesPerSecond => Some(format!("{}/s", units::bytes(number))),
            Unit::FlopsPerSecond => Some(flop_rate(number)),
        }
    }
}

fn percent(number: f64) -> String {
    match format!("{number:.1}%").as_str() {
        "0.0%" if number > 0.0 => "<0.1%".to_owned(),
        "-0.0%" => "0.0%".to_owned(),
        text => text.to_owned(),
    }
}

fn flop_rate(per_second: f64) -> String {
    let largest = FLOP_PREFIXES
        .into_iter()
        .find(|(size, _)| per_second.abs() >= *size);
    let (size, prefix) = largest.unwrap_or((1.0, ""));
    format!("{:.1} {prefix}FLOP/s", per_second / size)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(name: &str, value: &str) -> Option<String> {
        Unit::of(name)?.0.show(value)
    }

    #[test]
    fn a_name_gives_the_unit() {
        for (name, value, expected) in [
            ("ns", "1500", "1.50 µs"),
            ("sum(ops.self_ns)", "2500000", "2.50 ms"),
            ("peak_in_use_bytes", "21492569216", "20.0 GiB"),
            ("bytes_per_step", "-2048", "-2.00 KiB"),
            ("bus_bytes_per_second", "3145728.0", "3.00 MiB/s"),
            ("flops_per_second", "2.5e12", "2.5 TFLOP/s"),
            ("share_percent", "0.02", "<0.1%"),
        ] {
            assert_eq!(shown(name, value).as_deref(), Some(expected), "{name}");
        }
    }

    #[test]
    fn no_unit_is_guessed() {
        for name in [
            "count(ops.self_ns)",
            "sum(ops.self_ns) / Int64(1000)",
            "sum(ops.flops / ops.self_ns)",
            "ops.size_bytes / ops.self_ns",
            "bytes_per_ns",
            "columns",
            "start_ns",
            "min(steps.wall_start_ns)",
        ] {
            assert_eq!(shown(name, "1500"), None, "{name}");
        }
        assert_eq!(shown("first_ns", "1741722106041904164"), None);
        assert_eq!(shown("mean_ns", "0.25"), None);
    }
}

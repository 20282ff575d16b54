//! Numbers and names as short text.

use tilescope_sampler::diagnostics::printable;

/// Three or four characters for a time in milliseconds or a rate.
pub fn short(value: f64) -> String {
    match value.abs() {
        99.95.. => format!("{value:.0}"),
        0.995.. => format!("{value:.1}"),
        _ => format!("{value:.2}"),
    }
}

/// A dash stands for what was not measured.
pub fn short_or_dash(value: Option<f64>) -> String {
    value.map_or("–".into(), short)
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        7200.0.. => format!("{:.0} h", seconds / 3600.0),
        120.0.. => format!("{:.0} min", seconds / 60.0),
        _ => format!("{seconds:.0} s"),
    }
}

/// A duration in at most seven characters, up to 100 hours.
pub fn time(duration_ns: u64) -> String {
    let (scale_ns, unit) = match duration_ns {
        ..1000 => return format!("{duration_ns} ns"),
        1000..999_500 => (1e3, "µs"),
        999_500..999_500_000 => (1e6, "ms"),
        999_500_000..600_000_000_000 => (1e9, "s"),
        _ => return duration(duration_ns as f64 / 1e9),
    };
    let value = duration_ns as f64 / scale_ns;
    if value < 9.995 { format!("{value:.2} {unit}") } else { format!("{} {unit}", short(value)) }
}

/// A [`quantity`] for a narrow column. A dash stands for a gap.
pub fn compact(value: f64, unit: &str) -> String {
    let (scale, prefix) = match value.abs() {
        _ if !value.is_finite() => return "–".into(),
        _ if matches!(unit, "B" | "Hz") => return quantity(value, unit),
        ..1000.0 if unit == "ms" => (1.0, ""),
        99_999.5..999_500.0 => (1e3, "k"),
        999_500.0..999.5e6 => (1e6, "M"),
        999.5e6..999.5e9 => (1e9, "G"),
        ..0.01 if value != 0.0 && unit == "%" => (1.0, ""),
        _ => return quantity(value, unit),
    };
    format!("{}{prefix} {}", short(value / scale), printable(unit)).trim_end().to_owned()
}

/// A counter's value with its unit. Bytes and hertz get a prefix.
pub fn quantity(value: f64, unit: &str) -> String {
    let (step, units): (f64, &[&str]) = match unit {
        "B" => (1024.0, &["B", "KiB", "MiB", "GiB", "TiB"]),
        "B/s" => (1024.0, &["B/s", "KiB/s", "MiB/s", "GiB/s"]),
        "Hz" => (1000.0, &["Hz", "kHz", "MHz", "GHz"]),
        _ => (f64::INFINITY, &[unit]),
    };
    let (mut value, mut index) = (value, 0);
    while value.abs() >= step && index + 1 < units.len() {
        (value, index) = (value / step, index + 1);
    }
    format!("{} {}", number(value), printable(units[index])).trim_end().to_owned()
}

fn number(value: f64) -> String {
    let size = value.abs();
    if size >= 1e9 || size < 0.01 && size > 0.0 {
        return format!("{value:.2e}");
    }
    if size < 99.95 && value.fract() != 0.0 {
        return short(value);
    }
    let mut text = format!("{size:.0}");
    for index in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(index, ',');
    }
    if value < 0.0 { format!("-{text}") } else { text }
}

/// Our font has the European scripts and the symbols. A glyph from elsewhere may be twice as wide.
fn columns_of(character: char) -> usize {
    if matches!(character, ..'\u{590}' | '\u{1e00}'..'\u{2c00}') { 1 } else { 2 }
}

/// The room that `text` needs, in characters of our font.
pub fn columns(text: &str) -> usize {
    text.chars().map(columns_of).sum()
}

/// A user's text on one line of at most `max_columns`.
pub fn elided(text: &str, max_columns: usize) -> String {
    let text = printable(text);
    if columns(&text) <= max_columns {
        return text;
    }
    let mut used = 0;
    let fits = |character: &char| {
        used += columns_of(*character);
        used < max_columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_short_and_exact_enough() {
        for (value, unit, text) in [
            (12_400.0, "", "12,400"),
            (-1_234_567.4, "", "-1,234,567"),
            (999.0, "", "999"),
            (0.0, "%", "0 %"),
            (2.54, "ms", "2.5 ms"),
            (0.000_12, "s", "1.20e-4 s"),
            (1_572_864.0, "B", "1.5 MiB"),
            (8e8, "Hz", "800 MHz"),
        ] {
            assert_eq!(quantity(value, unit), text);
        }
    }

    #[test]
    fn a_figure_that_rounds_up_takes_the_next_unit() {
        let times = [999, 9_994, 9_996, 999_499, 999_500, 16_666_667].map(time);
        assert_eq!(times, ["999 ns", "9.99 µs", "10.0 µs", "999 µs", "1.00 ms", "16.7 ms"]);
        let counts = [99_999.0, 123_456.0, 999_600.0, f64::NAN].map(|it| compact(it, ""));
        assert_eq!(counts, ["99,999", "123k", "1.0M", "–"]);
    }

    #[test]
    fn long_names_are_cut_between_characters() {
        assert_eq!(elided("größenwahn", 5), "größ…");
        assert_eq!(
            [8, 7, 6].map(|room| elided("物理演算", room)),
            ["物理演算", "物理演…", "物理…"]
        );
        assert_eq!(elided("a\nb", 5), "a\\nb");
    }
}

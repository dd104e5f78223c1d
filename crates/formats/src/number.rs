//! Numbers in text, with decimal marks, thousands separators and unit prefixes.

use anyhow::{Context, Result, ensure};

use crate::limits::excerpt;

/// A number as a program writes it.
pub fn plain(text: &str) -> Result<f64> {
    text.parse().ok().with_context(|| {
        let hint = if text.contains(',') { ": a comma may be a decimal mark or group thousands" } else { "" };
        format!("{:?} is not a number{hint}", excerpt(text))
    })
}

/// A number with that decimal mark, whose thousands may be grouped by another mark or by spaces.
pub fn grouped(text: &str, decimal_mark: char) -> Result<f64> {
    let (whole, fraction) = text.split_once(decimal_mark).unwrap_or((text, ""));
    let groups: Vec<&str> =
        whole.split(|c: char| matches!(c, '.' | ',' | '\'' | '’' | '_') || c.is_whitespace()).collect();
    let lead = groups[0].trim_start_matches(['-', '+']);
    let is_thousand = |group: &&str| group.len() == 3 && group.bytes().all(|digit| digit.is_ascii_digit());
    let in_thousands =
        (1..=3).contains(&lead.len()) && !lead.starts_with('0') && groups[1..].iter().all(is_thousand);
    ensure!(
        groups.len() == 1 || in_thousands,
        "{:?} is not a number with {decimal_mark:?} as its decimal mark",
        excerpt(text)
    );
    let mark = if fraction.is_empty() { "" } else { "." };
    let digits = format!("{}{mark}{fraction}", groups.concat());
    digits.parse().ok().with_context(|| format!("{:?} is not a number", excerpt(text)))
}

/// The factor and the bare unit of one such as `GiB/s` or `Kelem/s`, from a harness whose `K` is 1,000.
pub fn without_prefix(unit: &str) -> (f64, &str) {
    let power = ["K", "M", "G", "T", "P"].iter().zip(1..).find(|(prefix, _)| unit.starts_with(*prefix));
    let (factor, bare) = match power {
        Some((_, power)) if unit[1..].starts_with("iB") => (1024f64.powi(power), &unit[2..]),
        Some((_, power)) => (1000f64.powi(power), &unit[1..]),
        None => (1.0, unit),
    };
    (factor, if bare == "B/s" { "bytes/s" } else { bare })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_thousands_are_grouped() {
        assert_eq!(grouped("13,967,756.30", '.').unwrap(), 13_967_756.3);
        assert_eq!(grouped("1.234,5", ',').unwrap(), 1234.5);
        assert_eq!(grouped("1\u{202f}234", ',').unwrap(), 1234.0);
        assert_eq!(grouped("1,5E-03", ',').unwrap(), 0.0015);
        for text in ["1,5", "0,123", "1234,567", "1.2.3", "", "."] {
            assert!(grouped(text, '.').is_err(), "{text}");
        }
    }

    #[test]
    fn prefixes_become_factors() {
        assert_eq!(without_prefix("MiB/s"), (1_048_576.0, "bytes/s"));
        assert_eq!(without_prefix("Kitem/s"), (1000.0, "item/s"));
        assert_eq!(without_prefix("elem/s"), (1.0, "elem/s"));
    }
}

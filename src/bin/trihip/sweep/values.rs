//! Lists and ranges of an option's values. They are counted and indexed, never written out.

use anyhow::{Context, Result, bail, ensure};

/// Comma-separated items, each of which is pieces joined by x.
pub struct Values(Vec<Vec<Piece>>);

enum Piece {
    Text(String),
    /// With no step, it doubles.
    Range {
        first: i64,
        step: Option<u64>,
        count: u128,
    },
}

/// Splits a number into one digit for each of `counts`, the last fastest.
pub fn digits(mut index: u128, counts: &[u128]) -> Vec<u128> {
    let mut digits = counts.to_vec();
    for digit in digits.iter_mut().rev() {
        (*digit, index) = (index % *digit, index / *digit);
    }
    digits
}

pub fn product(counts: &[u128]) -> u128 {
    counts.iter().fold(1, |all, &count| all.saturating_mul(count))
}

impl Piece {
    fn parse(text: &str) -> Result<Self> {
        let Some((first, rest)) = text.split_once("..") else {
            return Ok(Self::Text(text.to_owned()));
        };
        let (last, step) = rest.split_once(':').map_or((rest, None), |(a, b)| (a, Some(b)));
        let (Ok(first), Ok(last), Ok(step)) =
            (first.parse::<i64>(), last.parse::<i64>(), step.map(str::parse::<u64>).transpose())
        else {
            bail!("write FIRST..LAST, which doubles, or FIRST..LAST:STEP, in whole numbers");
        };
        ensure!(first <= last, "a range must not end before it starts");
        let count = match step {
            Some(0) => bail!("a range's step must be at least 1"),
            Some(step) => u128::from(last.abs_diff(first) / step) + 1,
            None if first < 1 => bail!("a range that doubles must start above 0: add a :STEP"),
            None => u128::from((last / first).ilog2()) + 1,
        };
        Ok(Self::Range { first, step, count })
    }

    fn count(&self) -> u128 {
        if let Self::Range { count, .. } = self { *count } else { 1 }
    }

    fn get(&self, index: u128) -> String {
        match *self {
            Self::Text(ref text) => text.clone(),
            Self::Range { first, step: None, .. } => (first << index).to_string(),
            Self::Range { first, step: Some(step), .. } => {
                (i128::from(first) + (index * u128::from(step)) as i128).to_string()
            }
        }
    }
}

fn counts(item: &[Piece]) -> Vec<u128> {
    item.iter().map(Piece::count).collect()
}

impl Values {
    pub fn parse(option: &str, text: &str) -> Result<Self> {
        let items = text.split(',').map(|item| item.split('x').map(Piece::parse).collect());
        items.collect::<Result<_>>().map(Self).with_context(|| format!("--{option} is {text:?}"))
    }

    pub fn count(&self) -> u128 {
        self.0.iter().fold(0, |all, item| all.saturating_add(product(&counts(item))))
    }

    pub fn get(&self, mut index: u128) -> String {
        for item in &self.0 {
            let counts = counts(item);
            if let Some(later) = index.checked_sub(product(&counts)) {
                index = later;
                continue;
            }
            let pieces = item.iter().zip(digits(index, &counts));
            return pieces.map(|(piece, digit)| piece.get(digit)).collect::<Vec<_>>().join("x");
        }
        String::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all(text: &str) -> Vec<String> {
        let values = Values::parse("shape", text).unwrap();
        (0..values.count()).map(|index| values.get(index)).collect()
    }

    #[test]
    fn ranges_double_or_step_and_cross() {
        assert_eq!(all("3..24"), ["3", "6", "12", "24"]);
        assert_eq!(all("-2..3:2,7"), ["-2", "0", "2", "7"]);
        assert_eq!(all("1..3x5..6:1"), ["1x5", "1x6", "2x5", "2x6"]);
        assert_eq!(all("complex64,lower:1"), ["complex64", "lower:1"]);
    }

    #[test]
    fn the_widest_ranges_do_not_overflow() {
        let values = Values::parse("diagonal", &format!("{}..{}:1", i64::MIN, i64::MAX)).unwrap();
        assert_eq!(values.get(values.count() - 1), i64::MAX.to_string());
        assert_eq!(all(&format!("1..{}", i64::MAX)).len(), 63);
    }

    #[test]
    fn a_bad_range_names_its_option() {
        for text in ["4..2", "0..8", "1..8:0", "1..", "a..b", "1..8:-1"] {
            let error = Values::parse("shape", text).err().unwrap();
            assert!(format!("{error:#}").starts_with(&format!("--shape is {text:?}: ")));
        }
    }
}

//! How far the planner's choice is from the best variant, before and after tuning.

use std::io::Write;

use anyhow::Result;
use trihip::DType;

/// A product that the factors were not fitted to.
pub struct Trial {
    pub dtype: DType,
    /// The time of the planner's choice over that of the best variant, before and after.
    pub ratios: [f64; 2],
}

/// A mean that is this much worse is beyond the noise of the timings.
const NOISE: f64 = 1.01;

/// The median, the geometric mean and the worst. There is at least one ratio.
fn summary(mut ratios: Vec<f64>) -> [f64; 3] {
    crate::stopwatch::sort(&mut ratios);
    let count = ratios.len();
    let median = (ratios[(count - 1) / 2] + ratios[count / 2]) / 2.0;
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / count as f64).exp();
    [median, mean, ratios[count - 1]]
}

/// Each of `dtypes` has a trial.
pub fn write(dtypes: &[DType], trials: &[Trial], out: &mut impl Write) -> Result<()> {
    writeln!(out, "\nThe planner's choice is slower than the best variant by, on new products:\n")?;
    writeln!(out, "{:20}{:^27}  {:^27}", "", "before", "after")?;
    let columns = format!("{:>9}{:>9}{:>9}", "median", "mean", "worst");
    writeln!(out, "{:12}products{columns}  {columns}", "type")?;
    let mut row = |name: &str, only: Option<DType>| -> Result<[[f64; 3]; 2]> {
        let own = || trials.iter().filter(|trial| only.is_none_or(|only| trial.dtype == only));
        let both = [0, 1].map(|when| summary(own().map(|trial| trial.ratios[when]).collect()));
        let percent = |ratio: f64| format!("{:>8.1}%", 100.0 * (ratio - 1.0));
        let [before, after] = both.map(|ratios| ratios.map(percent).concat());
        writeln!(out, "{name:12}{:>8}{before}  {after}", own().count())?;
        Ok(both)
    };
    for &dtype in dtypes {
        row(dtype.name(), Some(dtype))?;
    }
    let [[_, before, _], [_, after, _]] = row("all", None)?;
    if after > before * NOISE {
        writeln!(
            out,
            "\nThe built-in estimates did better here. Go without the file, or tune for longer on \
             an idle card."
        )?;
    }
    Ok(())
}

#[test]
fn the_table_has_each_type_and_says_when_tuning_lost() -> Result<()> {
    let text = |ratios: [[f64; 2]; 3]| -> Result<String> {
        let dtypes = [DType::F32, DType::F32, DType::I8].into_iter();
        let trials: Vec<_> =
            dtypes.zip(ratios).map(|(dtype, ratios)| Trial { dtype, ratios }).collect();
        let mut bytes = Vec::new();
        write(&[DType::F32, DType::I8], &trials, &mut bytes)?;
        Ok(String::from_utf8(bytes)?.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    let won = text([[1.0, 1.0], [4.0, 1.21], [2.0, 1.1]])?;
    assert!(won.contains("f32 2 150.0% 100.0% 300.0% 10.5% 10.0% 21.0% i8 1 100.0%"), "{won}");
    assert!(won.ends_with("all 3 100.0% 100.0% 300.0% 10.0% 10.0% 21.0%"), "{won}");
    assert!(text([[1.0, 1.2]; 3])?.contains("The built-in estimates did better"));
    Ok(())
}

//! Fits a Gaussian process to noisy samples of a sine. Eight length scales are tried as one batch,
//! and the one with the greatest marginal likelihood predicts.
//!
//!     cargo run --release --example gaussian_process

use trihip::{Device, Result, Triangle, cholesky_in_place, cholesky_solve};

const POINTS: usize = 200;
const NOISE: f64 = 0.1;
const SCALES: [f64; 8] = [0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0];

fn covariance(scale: f64, a: f64, b: f64) -> f64 {
    (-0.5 * ((a - b) / scale).powi(2)).exp()
}

fn main() -> Result<()> {
    let stream = &Device::best()?.stream()?;
    let mut rng = fastrand::Rng::with_seed(1);
    let x: Vec<f64> = (0..POINTS).map(|_| 10.0 * rng.f64()).collect();
    let y: Vec<f64> =
        x.iter().map(|x| x.sin() + NOISE * 12f64.sqrt() * (rng.f64() - 0.5)).collect();

    let mut k = Vec::new();
    for scale in SCALES {
        for (i, &a) in x.iter().enumerate() {
            let noise = |j| if i == j { NOISE * NOISE } else { 0.0 };
            k.extend(x.iter().enumerate().map(|(j, &b)| covariance(scale, a, b) + noise(j)));
        }
    }
    let (batch, lower) = (SCALES.len(), Triangle::lower());
    let (mut k, targets) = (stream.upload(&k)?, stream.upload(&y)?);
    let (mut weights, mut info) = (stream.zeros(batch * POINTS)?, stream.zeros::<i32>(batch)?);
    let (squares, columns) = ([batch, POINTS, POINTS], [batch, POINTS, 1]);

    // K = L Lᵀ, and then K w = y. Neither call waits for the device.
    cholesky_in_place(lower, k.view_mut(squares)?).info(info.view_mut([batch])?).run(stream)?;
    cholesky_solve(lower, k.view(squares)?, targets.view([POINTS, 1])?, weights.view_mut(columns)?)
        .run(stream)?;
    assert_eq!(stream.download(&info)?, [0; SCALES.len()]);

    // Up to a constant, the log likelihood is -yᵀw / 2 less the sum of the logarithms of L's diagonal.
    let (factors, weights) = (stream.download(&k)?, stream.download(&weights)?);
    let mut best = (f64::NEG_INFINITY, 0.0, &weights[..0]);
    for (index, (l, w)) in factors.chunks(POINTS * POINTS).zip(weights.chunks(POINTS)).enumerate() {
        let fit: f64 = y.iter().zip(w).map(|(y, w)| y * w).sum();
        let likelihood = -fit / 2.0 - l.iter().step_by(POINTS + 1).map(|l| l.ln()).sum::<f64>();
        println!("length scale {:5}: log likelihood {likelihood:8.1}", SCALES[index]);
        if likelihood > best.0 {
            best = (likelihood, SCALES[index], w);
        }
    }

    let (_, scale, w) = best;
    let mean = |at: f64| x.iter().zip(w).map(|(&x, w)| covariance(scale, at, x) * w).sum::<f64>();
    let error = (1..10).map(f64::from).map(|at| (mean(at) - at.sin()).abs()).fold(0.0, f64::max);
    println!("with a length scale of {scale}, the mean is within {error:.3} of the sine");
    assert!(error < NOISE / 2.0);
    Ok(())
}

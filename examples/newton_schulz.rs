//! Makes a matrix's rows orthonormal by Newton-Schulz steps, as the Muon optimizer does:
//! `X = (15 X - 10 A X + 3 A² X) / 8`, with `A = X Xᵀ`. Two of a step's three products are
//! symmetric, so each computes one half and mirrors it.
//!
//!     cargo run --release --example newton_schulz

use trihip::{Device, Rest, Result, Triangle, band, matmul, syrk};

const ROWS: usize = 96;
const COLUMNS: usize = 256;

fn main() -> Result<()> {
    let stream = &Device::best()?.stream()?;
    let mut rng = fastrand::Rng::with_seed(1);
    // No singular value may start above one.
    let scale = 2.0 / ((ROWS * COLUMNS) as f32).sqrt();
    let start: Vec<f32> = (0..ROWS * COLUMNS).map(|_| (rng.f32() - 0.5) * scale).collect();
    let (mut x, mut next) = (stream.upload(&start)?, stream.zeros::<f32>(ROWS * COLUMNS)?);
    let (mut a, mut b) = (stream.zeros::<f32>(ROWS * ROWS)?, stream.zeros::<f32>(ROWS * ROWS)?);
    let (wide, square, half) = ([ROWS, COLUMNS], [ROWS, ROWS], Triangle::lower());

    let mut error = f32::INFINITY;
    for step in 0..10 {
        syrk(half, x.view(wide)?, a.view_mut(square)?).rest(Rest::Mirror).run(stream)?;
        let identity = (0..).map(|index| f32::from(index % (ROWS + 1) == 0));
        error = stream
            .download(&a)?
            .iter()
            .zip(identity)
            .map(|(a, one)| (a - one).abs())
            .fold(0.0, f32::max);
        println!("after {step} steps, X Xᵀ is within {error:.1e} of the identity");

        band(.., a.view(square)?, b.view_mut(square)?).run(stream)?;
        let polynomial = syrk(half, a.view(square)?, b.view_mut(square)?).alpha(3.0).beta(-10.0);
        polynomial.rest(Rest::Mirror).run(stream)?;
        band(.., x.view(wide)?, next.view_mut(wide)?).run(stream)?;
        matmul(b.view(square)?, x.view(wide)?, next.view_mut(wide)?)
            .alpha(1.0 / 8.0)
            .beta(15.0 / 8.0)
            .run(stream)?;
        std::mem::swap(&mut x, &mut next);
    }
    assert!(error < 1e-5);
    Ok(())
}

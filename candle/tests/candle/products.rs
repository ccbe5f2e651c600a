use candle_core::{D, DType, Result, Tensor};
use trihip_candle::{Rest, Triangular};

use crate::harness::*;

#[test]
fn every_option() -> Result<()> {
    for dtype in [DType::F64, DType::F32, DType::BF16] {
        let shapes: [&[usize]; 5] = [&[2, 1, 5, 4], &[3, 4, 6], &[6], &[2, 1, 5], &[3, 6]];
        let inputs = std::array::from_fn::<_, 5, _>(|at| {
            random(at as u64, shapes[at]).to_dtype(dtype).unwrap()
        });
        let (a_part, out_part) = (LOWER.diagonal(1).unit(), UPPER.diagonal(-1));
        assert_same(
            inputs,
            |[a, b, addend, rows, columns]| {
                let product = a.product(b).a_part(a_part).b_band(-1..=2).out_part(out_part);
                let product = product.rest(Rest::Fill(7.0)).alpha(2.0).addend(addend).beta(-0.5);
                product.row_scale(rows).column_scale(columns).run()
            },
            |[a, b, addend, rows, columns]| {
                let sums = (times(&part(a, a_part)?, &band(b, -1, 2, 0.0)?)? * 2.0)?;
                let sums = sums.broadcast_mul(&rows.unsqueeze(D::Minus1)?)?;
                let sums = sums.broadcast_mul(&columns.unsqueeze(D::Minus2)?)?;
                triangle(&sums.broadcast_add(&(addend * -0.5)?)?, out_part, Rest::Fill(7.0))
            },
        )?;
    }
    Ok(())
}

#[test]
fn a_mirrored_product_of_one_tensor() -> Result<()> {
    assert_same(
        [random(1, &[2, 5, 3]).to_dtype(DType::F16)?],
        |[x]| x.product(&x.t()?).out_part(UPPER).rest(Rest::Mirror).out_dtype(DType::F32).run(),
        |[x]| times(x, &x.t()?),
    )
}

#[test]
fn bands_and_vectors() -> Result<()> {
    assert_same(
        [random(1, &[5, 5]), random(2, &[5, 5]), random(3, &[])],
        |[a, b, scale]| {
            a.product(b).a_band(-2..=0).b_part(UPPER).out_band(-1..=1).row_scale(scale).run()
        },
        |[a, b, scale]| {
            band(&times(&band(a, -2, 0, 0.0)?, &part(b, UPPER)?)?.broadcast_mul(scale)?, -1, 1, 0.0)
        },
    )?;
    let inputs = || [random(1, &[2, 4, 4]), random(2, &[4]), random(3, &[4])];
    assert_same(
        inputs(),
        |[a, x, addend]| a.product(x).a_part(LOWER).addend(addend).run(),
        |[a, x, addend]| {
            times(&part(a, LOWER)?, &x.unsqueeze(1)?)?.squeeze(2)?.broadcast_add(addend)
        },
    )?;
    assert_same(
        inputs(),
        |[a, x, y]| x.product(a).b_part(LOWER).run()?.broadcast_mul(&x.product(y).run()?),
        |[a, x, y]| {
            times(&x.unsqueeze(0)?, &part(a, LOWER)?)?
                .squeeze(1)?
                .broadcast_mul(&(x * y)?.sum_all()?)
        },
    )
}

#[test]
fn symmetric_products() -> Result<()> {
    // A 16-bit result takes a workspace from candle.
    for (dtype, stored) in [(DType::F64, UPPER), (DType::F32, LOWER.unit()), (DType::BF16, LOWER)] {
        let inputs = |a, b| [random(1, a), random(2, b)].map(|x| x.to_dtype(dtype).unwrap());
        let whole = |a: &Tensor| triangle(a, stored, Rest::Mirror);
        assert_same(
            inputs(&[5, 5], &[2, 5, 3]),
            |[a, b]| a.symm(stored, b),
            |[a, b]| times(&whole(a)?, b),
        )?;
        assert_same(
            inputs(&[2, 5, 5], &[5]),
            |[a, b]| a.symm(stored, b),
            |[a, b]| times(&whole(a)?, &b.unsqueeze(1)?)?.squeeze(2),
        )?;
        for rest in [Rest::Fill(1.0), Rest::Mirror] {
            assert_same(
                inputs(&[2, 5, 3], &[5, 3]),
                |[a, b]| a.syr2k(LOWER, b, rest),
                |[a, b]| triangle(&(times(a, &b.t()?)? + times(b, &a.t()?)?)?, LOWER, rest),
            )?;
        }
    }
    Ok(())
}

#[test]
fn nan_in_a_dead_half_reaches_no_result_and_no_gradient() -> Result<()> {
    let a = candle_core::Var::new(&[[2.0, f64::NAN], [3.0, 4.0]], device())?;
    let b = candle_core::Var::new(&[1.0, 10.0], device())?;
    let product = a.product(&b).a_part(LOWER).run()?;
    let gradients = product.sum_all()?.backward()?;
    assert_eq!(values(&product)?, [2.0, 43.0]);
    assert_eq!(values(gradients.get(&a).unwrap())?, [1.0, 0.0, 1.0, 10.0]);
    assert_eq!(values(gradients.get(&b).unwrap())?, [5.0, 4.0]);
    Ok(())
}

#[test]
fn fp8_factors_have_gradients_for_their_scales_alone() -> Result<()> {
    let x = Tensor::new(&[[1f32, 2.0], [3.0, 4.0]], &candle_core::Device::Cpu)?;
    let x = x.to_dtype(DType::F8E4M3)?.to_device(device())?;
    let scale = candle_core::Var::new(&[1f32, 0.5], device())?;
    let product = x.product(&x).row_scale(&scale).run()?;
    assert_eq!(values(&product)?, [7.0, 10.0, 7.5, 11.0]);
    assert_eq!(values(product.sum_all()?.backward()?.get(&scale).unwrap())?, [17.0, 37.0]);

    let learnt = candle_core::Var::from_tensor(&x)?;
    let refusal = learnt.product(&x).run()?.sum_all()?.backward().unwrap_err().to_string();
    assert!(refusal.contains("a has an fp8 type"), "{refusal}");
    Ok(())
}

#[test]
fn threads_can_differentiate_one_graph_of_many_inputs_at_once() -> Result<()> {
    let [a, b, addend, rows] = [&[4, 4][..], &[4, 4], &[4], &[4]]
        .map(|shape| candle_core::Var::from_tensor(&random(1, shape)).unwrap());
    let product = a.product(&b).addend(&addend).row_scale(&rows).run()?;
    device().synchronize()?;
    std::thread::scope(|scope| {
        for factor in [1.0, 2.0, 3.0] {
            let (product, addend) = (&product, &addend);
            scope.spawn(move || {
                for _ in 0..10 {
                    let gradients =
                        (product * factor).unwrap().sum_all().unwrap().backward().unwrap();
                    assert_eq!(values(gradients.get(addend).unwrap()).unwrap(), [4.0 * factor; 4]);
                }
            });
        }
    });
    Ok(())
}

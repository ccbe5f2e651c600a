//! Masks and packing move every byte of each fp8 type as it is, and write that type's own numbers.

use trihip::*;

/// Every byte goes through a mask, a pack and an unpack. A fill of 2 and a unit edge must then have
/// the bytes given.
macro_rules! keeps_its_bytes {
    ($($name:ident: $type:ident, $one:literal, $two:literal;)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            let stream = Device::best()?.stream()?;
            let bytes = |buffer: &Buffer<$type>| -> Result<Vec<u8>> {
                Ok(stream.download(buffer)?.into_iter().map($type::to_bits).collect())
            };
            // Matrix b holds byte b four times.
            let stored: Vec<_> = (0..=255).flat_map(|bits| [$type::from_bits(bits); 4]).collect();
            let each = |matrix: fn(u8) -> Vec<u8>| (0..=255).flat_map(matrix).collect::<Vec<_>>();
            let (input, shape) = (stream.upload(&stored)?, [256, 2, 2]);
            let (mut output, mut packed) = (stream.zeros(1024)?, stream.zeros(768)?);

            triu(input.view(shape)?, output.view_mut(shape)?).fill($type::from_f32(2.0)).run(&stream)?;
            assert_eq!(bytes(&output)?, each(|b| vec![b, b, $two, b]));
            tril_in_place(output.view_mut(shape)?.into_dyn()).fill(Value::Int(1)).run(&stream)?;
            assert_eq!(bytes(&output)?, each(|b| vec![b, $one, $two, b]));

            let lower = Triangle::lower();
            pack(lower, input.view(shape)?, packed.view_mut([256, 3])?).run(&stream)?;
            assert_eq!(bytes(&packed)?, each(|b| vec![b; 3]));
            let unpacking = unpack(lower.unit(), packed.view([256, 3])?, output.view_mut(shape)?);
            unpacking.rest(Rest::Mirror).run(&stream)?;
            assert_eq!(bytes(&output)?, each(|b| vec![$one, b, b, $one]));
            Ok(())
        }
    )*};
}

keeps_its_bytes! {
    ocp_e4m3: float8_e4m3fn, 0x38, 0x40;
    ocp_e5m2: float8_e5m2, 0x3c, 0x40;
    fnuz_e4m3: float8_e4m3fnuz, 0x40, 0x48;
    fnuz_e5m2: float8_e5m2fnuz, 0x40, 0x44;
}

#[test]
fn one_form_is_never_taken_for_another() -> Result<()> {
    let device = Device::best()?;
    let forms = [DType::F8E4M3FN, DType::F8E5M2, DType::F8E4M3FNUZ, DType::F8E5M2FNUZ, DType::U8];
    for (from, to) in forms.into_iter().flat_map(|from| forms.map(|to| (from, to))) {
        let input = || DynView::placeholder_as(from, [2, 2]);
        let masked = triu(input()?, DynViewMut::placeholder_as(to, [2, 2])?);
        let packed = pack(Triangle::lower(), input()?, DynViewMut::placeholder_as(to, [3])?);
        for plan in [masked.plan(&device), packed.plan(&device)] {
            assert_eq!(matches!(plan, Err(Error::DType { .. })), from != to, "{from} to {to}");
        }
    }
    Ok(())
}

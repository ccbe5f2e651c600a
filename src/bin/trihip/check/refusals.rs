//! Bad input gets a typed error, nothing is written, and the device stays usable.

use anyhow::{Result, bail, ensure};
use trihip::{Buffer, Error, Layout, Rest, Stream, Triangle};
use trihip::{band_in_place, matmul, pack, triu, triu_in_place, triu_indices};

use crate::suite::{Level, Skipped, Suite};

/// Tries something with a buffer of 1 to 16.
type Attempt = fn(&Stream, &mut Buffer<i32>) -> trihip::Result<()>;

pub fn add(suite: &mut Suite) {
    let mut add = |name: &str, attempt: Attempt, is_right: fn(&Error) -> bool| {
        suite.add(Level::Quick, format!("refusal/{name}"), move |context| {
            refuses(&context.stream, attempt, is_right)
        });
    };
    add(
        "a mask of another shape",
        |stream, out| {
            triu(stream.upload(&[0; 6])?.view([2, 3])?, out.view_mut([3, 2])?).run(stream).map(drop)
        },
        |error| matches!(error, Error::Shape { operand: "the output", .. }),
    );
    add(
        "inner sizes that differ",
        |stream, out| {
            let input = stream.upload(&[1; 6])?;
            matmul(input.view([2, 3])?, input.view([2, 3])?, out.view_mut([2, 3])?)
                .run(stream)
                .map(drop)
        },
        |error| matches!(error, Error::Shape { operand: "b", .. }),
    );
    add(
        "a mirror that is not square",
        |stream, out| triu_in_place(out.view_mut([3, 4])?).rest(Rest::Mirror).run(stream).map(drop),
        |error| matches!(error, Error::Shape { operand: "the output", .. }),
    );
    add(
        "a mirrored band",
        |stream, out| {
            band_in_place(-1..=0, out.view_mut([4, 4])?).rest(Rest::Mirror).run(stream).map(drop)
        },
        |error| matches!(error, Error::Argument { name: "the live part", .. }),
    );
    add(
        "a packed vector of another length",
        |stream, out| {
            let input = stream.upload(&[1; 9])?;
            pack(Triangle::lower(), input.view([3, 3])?, out.view_mut([7])?).run(stream).map(drop)
        },
        |error| matches!(error, Error::Shape { operand: "the output", .. }),
    );
    add(
        "an index that i32 cannot hold",
        |stream, out| {
            let list = triu_indices(1, (1 << 31) + 1, out.view_mut([2, 2])?);
            list.diagonal(i32::MAX.into()).run(stream).map(drop)
        },
        |error| matches!(error, Error::DType { rule, .. } if rule.contains("2147483648")),
    );
    add(
        "a view past its buffer",
        |stream, out| triu_in_place(out.view_mut([4, 5])?).run(stream).map(drop),
        |error| matches!(error, Error::OutOfBounds { reaches: 19, buffer_len: 16, .. }),
    );
    add(
        "a size that overflows",
        |stream, out| triu_in_place(out.view_mut([1 << 32, 1 << 32])?).run(stream).map(drop),
        |error| matches!(error, Error::TooLarge { value, .. } if *value == 1 << 64),
    );
    add(
        "in place with zero strides",
        |stream, out| {
            triu_in_place(out.view_mut(Layout::new([3, 3], [0, 0], 0)?)?).run(stream).map(drop)
        },
        |error| matches!(error, Error::SelfOverlap { .. }),
    );
    add(
        "an output that overlaps an input",
        |stream, buffer| {
            let rows = |range| Layout::row_major([4, 4])?.narrow(0, range);
            let (output, [input]) = buffer.views(rows(0..2)?, [rows(1..3)?])?;
            triu(input, output).run(stream).map(drop)
        },
        |error| matches!(error, Error::Overlap { .. }),
    );
    add(
        "out of memory",
        |stream, _| stream.zeros::<u8>(1 << 50).map(drop),
        |error| matches!(error, Error::OutOfMemory { bytes, .. } if *bytes == 1 << 50),
    );
    // Cases that make the runtime fail are not quick ones, so that sanitizers can run those clean.
    suite.add(Level::Full, "refusal/out of memory in the runtime", |context| {
        if context.device.memory().is_none() {
            bail!(Skipped("the host's memory has no fixed size".into()));
        }
        let attempt: Attempt = |stream, _| {
            let over_half = stream.device().memory().unwrap_or(0) as usize / 20 * 11;
            let _first = stream.zeros::<u8>(over_half)?;
            stream.zeros::<u8>(over_half).map(drop)
        };
        refuses(&context.stream, attempt, |error| matches!(error, Error::OutOfMemory { .. }))
    });
    suite.add(Level::Quick, "refusal/a buffer of another device", |context| {
        if !cfg!(feature = "host") {
            bail!(Skipped("the second device needs the feature `host`".into()));
        }
        let attempt: Attempt = |stream, out| {
            let other = if stream.device().id() == "host" { "host:gfx906" } else { "host" };
            let foreign = trihip::Device::open(other)?.stream()?.upload(&[0; 16])?;
            triu(foreign.view([4, 4])?, out.view_mut([4, 4])?).run(stream).map(drop)
        };
        refuses(&context.stream, attempt, |error| matches!(error, Error::WrongDevice { .. }))
    });
}

fn refuses(stream: &Stream, attempt: Attempt, is_right: fn(&Error) -> bool) -> Result<()> {
    let values: Vec<i32> = (1..=16).collect();
    let mut buffer = stream.upload(&values)?;
    match attempt(stream, &mut buffer) {
        Ok(()) => bail!("it was accepted"),
        Err(error) => ensure!(is_right(&error), "the error is {error:?}"),
    }
    ensure!(stream.download(&buffer)? == values, "the output was written");
    triu_in_place(buffer.view_mut([2, 2])?).run(stream)?;
    ensure!(stream.download(&buffer)?[..4] == [1, 2, 0, 4], "the next operation went wrong");
    Ok(())
}

//! Plans triangular solves and inverses.

mod blocked;
mod cost;
mod leaf;
mod method;
mod moves;
mod shared;
mod system;

use method::{CLEAR_WIN, Method};
use system::System;

use super::batch::Batch;
use super::workspace::Request;
use super::{Launch, Operand, Options, Target};
use crate::kernels::solve::{PASS_ROWS, SOLVE_TYPES};
use crate::types::error::{Error, Result};
use crate::types::triangle::Triangle;

/// It bounds the number of launches, and so the time to plan them.
const MAX_SIDE: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) enum RightSides<'a> {
    Input(Operand<'a>),
    InPlace,
    Identity,
}

pub(crate) struct Problem<'a> {
    pub a: Operand<'a>,
    pub b: RightSides<'a>,
    pub x: Operand<'a>,
    pub part: Triangle,
    /// The system is `X A = B`.
    pub right: bool,
}

impl Problem<'_> {
    /// Those of the launches that solve, which are the ones that can be forced.
    pub(crate) fn candidates(&self, target: &Target) -> Result<Vec<&'static str>> {
        Ok(self.system()?.map_or(Vec::new(), |system| system.whole().candidates(target)))
    }

    pub(crate) fn plan(&self, target: &Target, options: &Options) -> Result<Launch> {
        let Some(system) = self.system()? else { return Ok(Launch::nothing()) };
        let forced = Method::forced_by(options)?;
        let (options, forced) =
            forced.as_ref().map_or((options, None), |own| (&own.0, Some(own.1)));
        // A forced kernel is one that takes the operands as they are.
        let gathered = system.gathered(0).filter(|_| options.kernel.is_none());
        if system.side() <= PASS_ROWS.into() && gathered.is_none() {
            return system.whole().plan(target, options);
        }

        let (plain, lent) = system.choices(forced, target, options)?;
        let wide = gathered.and_then(|gathered| {
            let (own, own_lent) = gathered.wide.choices(forced, target, options).ok()?;
            let choice = own_lent.unwrap_or(own);
            let time = choice.time + gathered.copying_time(target.limits);
            let wins = time < CLEAR_WIN * lent.unwrap_or(plain).time || forced.is_some();
            wins.then_some((choice, gathered.bytes + choice.bytes))
        });
        let mut request = match (wide, lent) {
            (Some((_, bytes)), _) => {
                Some(Request::new(bytes, "solve the batch as one wide system"))
            }
            (_, lent) => lent.map(|own| Request::new(own.bytes, own.method.purpose())),
        };

        let granted = request.as_mut().zip(options.workspace);
        let address = granted.map(|(request, workspace)| request.grant(workspace)).transpose()?;
        let b = self.input();
        let wide = address.zip(wide).and_then(|(at, (own, _))| Some((system.gathered(at)?, own)));
        let (mut launches, shown) = match (address, wide, lent) {
            (_, Some((gathered, choice)), _) => {
                gathered.launches(&system, choice, b, target, options)?
            }
            (Some(address), _, Some(choice)) => {
                system.launches(choice, address, b, target, options)?
            }
            _ => system.launches(plain, 0, b, target, options)?,
        };
        let mut launch = match launches.len() {
            1 => launches.remove(0),
            _ => Launch::sequence(launches, shown),
        };
        launch.plan.workspace = request;
        Ok(launch)
    }

    /// The operand that holds B, if any does, and otherwise X.
    fn input(&self) -> &Operand<'_> {
        match &self.b {
            RightSides::Input(b) => b,
            _ => &self.x,
        }
    }

    /// `None` if there is nothing to write.
    fn system(&self) -> Result<Option<System>> {
        let input = self.input();
        self.a.check_type_among(SOLVE_TYPES, "a solve")?;
        [input, &self.x].into_iter().try_for_each(|operand| operand.check_type_of(&self.a))?;
        let inverts = matches!(self.b, RightSides::Identity);
        let own = if inverts { 2 } else { input.own_axes() };
        let has = [own == 2 || !self.right, own == 2 || self.right];
        let [a, b, x] = [self.a.matrix()?, input.matrix_with(has)?, self.x.matrix_with(has)?];
        if self.part.diagonal != 0 {
            let rule = "a solve needs the main diagonal".to_owned();
            return Err(Error::Argument { name: "the part", value: self.part.to_string(), rule });
        }
        if a.rows != a.columns {
            return Err(self.a.shape_error("its matrices must be square"));
        }
        for (axis, size, counts) in
            [("rows", b.rows, !self.right), ("columns", b.columns, self.right)]
        {
            if (counts || inverts) && size != a.rows {
                return Err(input.shape_error(format!("it must have {} {axis}, as a has", a.rows)));
            }
        }
        if (x.rows, x.columns) != (b.rows, b.columns) {
            let rule = format!("it must have {} rows and {} columns, as b has", b.rows, b.columns);
            return Err(self.x.shape_error(rule));
        }
        if a.rows > MAX_SIDE {
            let what = "the number of rows of a".to_owned();
            return Err(Error::TooLarge { what, value: a.rows.into(), limit: MAX_SIDE });
        }
        let batch = Batch::new([(&self.a, 2), (input, own), (&self.x, own)])?;
        self.x.placed().check_distinct_elements()?;
        self.x.check_apart_from(&self.a)?;
        let in_place = self.x.is_same_as(input);
        if !in_place {
            self.x.check_apart_from(input)?;
        }

        let [a, b, x] =
            [a, b, x].map(|matrix| if self.right { matrix.transposed() } else { matrix });
        let part = Triangle { upper: self.part.upper != self.right, ..self.part };
        let (b, dtype) = ((!inverts).then_some(b), self.x.dtype);
        let mut system = System { a, b, x, in_place, part, batch, dtype };
        system.widen();
        Ok((!self.x.layout.is_empty()).then_some(system))
    }
}

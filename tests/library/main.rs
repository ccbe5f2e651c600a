//! The library, as a user calls it. These are one program, so that they are linked once.

mod accuracy;
mod borrowed;
mod causal;
mod cholesky;
mod edges;
mod far_offsets;
mod float8;
mod operation_plans;
mod periodic;
mod products;
mod range_plans;
mod reference;
mod schedule;
mod solve_plans;
mod symmetric;
mod thin;
mod views;

//! The `trihip` program, as a user runs it.

mod cli;
mod released;
mod sweep;
mod tuning;

//! The `trihip` program, as a user runs it.

mod cli;
mod sweep;
mod tuning;

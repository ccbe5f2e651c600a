//! The operations. Each folder has an operation's arguments, its job, its cases for `check`, and its
//! lines of the standard sweep.

pub mod causal;
pub mod cholesky;
pub mod indices;
pub mod mask;
pub mod matmul;
pub mod pack;
pub mod solve;
pub mod symmetric;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use crate::args::{Common, device};
use crate::job::Job;
use crate::suite::Suite;

/// In the order of `--help`.
pub const ALL: &[Operation] = &[
    mask::OPERATION,
    matmul::OPERATION,
    symmetric::OPERATION,
    solve::OPERATION,
    cholesky::OPERATION,
    pack::OPERATION,
    indices::OPERATION,
    causal::OPERATION,
];

pub struct Operation {
    subcommands: &'static [Subcommand],
    examples: &'static str,
    pub add_cases: fn(&mut Suite),
    /// Its part of the standard sweep, as `trihip sweep` takes each line.
    pub gpu_sweep: &'static [&'static str],
    /// The same kinds of work, at sizes that a CPU finishes.
    pub host_sweep: &'static [&'static str],
}

/// A subcommand of `run`, `plan` and `sweep`.
struct Subcommand {
    name: &'static str,
    about: &'static str,
    add_args: fn(Command) -> Command,
    job: fn(&ArgMatches) -> Result<Box<dyn Job>>,
}

/// A list of [`Subcommand`]s: for each its help, its name, and how its arguments make a job.
macro_rules! subcommands {
    ($(#[doc = $about:literal] $name:literal => $Args:ident.job($($argument:expr)?);)*) => {
        &[$($crate::ops::Subcommand {
            name: $name,
            about: $about.trim_ascii(),
            add_args: <args::$Args as clap::Args>::augment_args,
            job: |matches| {
                let own = <args::$Args as clap::FromArgMatches>::from_arg_matches(matches)?;
                Ok(Box::new(own.job($($argument)?)?))
            },
        }),*]
    };
}

use subcommands;

fn find(name: &str) -> Option<&'static Subcommand> {
    ALL.iter().flat_map(|operation| operation.subcommands).find(|own| own.name == name)
}

/// The operation on a command line, followed by the `Extra` options of `run` or `plan`.
pub struct Chosen<Extra> {
    subcommand: &'static Subcommand,
    matches: ArgMatches,
    common: Common,
    extra: Extra,
}

impl<Extra> Chosen<Extra> {
    /// It also gives the device its `--tuning`, which every later open of that device then has.
    pub fn into_parts(self) -> Result<(Box<dyn Job>, Common, Extra)> {
        let job = (self.subcommand.job)(&self.matches)?;
        if let Some(path) = &self.common.tuning_file {
            device(self.common.device.as_deref())?.load_tuning(path)?;
        }
        Ok((job, self.common, self.extra))
    }
}

impl<Extra: Args> clap::Subcommand for Chosen<Extra> {
    fn augment_subcommands(mut command: Command) -> Command {
        for operation in ALL {
            for own in operation.subcommands {
                let args = Common::augment_args((own.add_args)(Command::new(own.name)));
                let args = Extra::augment_args(args);
                command = command.subcommand(args.about(own.about).after_help(operation.examples));
            }
        }
        command
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        find(name).is_some()
    }
}

impl<Extra: Args> FromArgMatches for Chosen<Extra> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let found = matches.subcommand().and_then(|(name, own)| Some((find(name)?, own)));
        let (subcommand, own) =
            found.ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
        let (common, extra) = (Common::from_arg_matches(own)?, Extra::from_arg_matches(own)?);
        Ok(Self { subcommand, matches: own.clone(), common, extra })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|chosen| *self = chosen)
    }
}

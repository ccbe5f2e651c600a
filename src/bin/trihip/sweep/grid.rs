//! An operation whose options take lists and ranges. The options are `run`'s own, and each point is
//! parsed as `run` would parse it, so every operation can be swept.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, Subcommand, value_parser};

use super::record::Case;
use super::values::{Values, digits, product};
use crate::job::Job;
use crate::ops::Chosen;

pub const MOST_POINTS: u128 = 10_000;
/// What the sweep sets for itself.
const NOT_SWEPT: [&str; 6] =
    ["device", "tuning_file", "max_threads", "kernel", "no_workspace", "json"];
const SYNTAX: &str = "\
Each of the operation's options takes a list, as in f16,bf16, where none stands for leaving it out.
A number may be a range: 256..4096 doubles, and 100..900:200 steps. Every combination is run.";

pub type Points = Vec<(Case, Box<dyn Job>)>;

#[derive(Args)]
struct Nothing {}

pub struct Grid {
    operation: String,
    matches: ArgMatches,
}

fn operations() -> Command {
    Chosen::<Nothing>::augment_subcommands(Command::new("trihip run")).no_binary_name(true)
}

fn swept(operation: &Command) -> impl Iterator<Item = (&Arg, &str)> {
    let own = operation.get_arguments().filter(|arg| !NOT_SWEPT.contains(&arg.get_id().as_str()));
    own.filter_map(|arg| Some((arg, arg.get_long()?)))
}

fn listed(arg: &Arg, long: &str) -> Arg {
    let help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    let list = Arg::new(long.to_owned()).long(long.to_owned()).required(arg.is_required_set());
    if !arg.get_action().takes_values() {
        let optional = list.num_args(0..=1).require_equals(true).default_missing_value("yes");
        return optional.value_name("no,yes").help(help);
    }
    let list = list.value_names(arg.get_value_names().unwrap_or_default());
    list.default_values(arg.get_default_values()).allow_hyphen_values(true).help(help)
}

impl Subcommand for Grid {
    fn augment_subcommands(command: Command) -> Command {
        let option = |name: &'static str, value, help| {
            Arg::new(name).long(name).value_name(value).help(help)
        };
        command.subcommands(operations().get_subcommands().map(|operation| {
            Command::new(operation.get_name().to_owned())
                .about(operation.get_about().cloned().unwrap_or_default())
                .args(swept(operation).map(|(arg, long)| listed(arg, long)))
                .arg(option("n", "LIST", "The sizes that N stands for in --shape"))
                .arg(
                    option("sample", "COUNT", "Run only this many points, drawn at random")
                        .value_parser(value_parser!(u64).range(1..=MOST_POINTS as u64)),
                )
                .arg(
                    option("seed", "SEED", "Which sample")
                        .value_parser(value_parser!(u64))
                        .default_value("1"),
                )
                .after_help(SYNTAX)
        }))
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        Chosen::<Nothing>::has_subcommand(name)
    }
}

impl FromArgMatches for Grid {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let missing = || clap::Error::new(clap::error::ErrorKind::MissingSubcommand);
        let (operation, matches) = matches.subcommand().ok_or_else(missing)?;
        Ok(Self { operation: operation.to_owned(), matches: matches.clone() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|grid| *self = grid)
    }
}

impl Grid {
    /// Of lines as `trihip sweep` takes them.
    pub fn points_of(lines: &[String]) -> Result<Points> {
        let mut parser = Self::augment_subcommands(Command::new("sweep")).no_binary_name(true);
        let mut points = Vec::new();
        for line in lines {
            let matches = parser.try_get_matches_from_mut(line.split(' '))?;
            points.extend(Self::from_arg_matches(&matches)?.points()?);
        }
        Ok(points)
    }

    /// Every point is parsed here, so that a slip is refused before anything runs.
    pub fn points(&self) -> Result<Points> {
        let mut parser = operations();
        let operation =
            parser.find_subcommand(&self.operation).context("no such operation")?.clone();
        let has_n =
            self.matches.get_one::<String>("shape").is_some_and(|shape| shape.contains('N'));
        ensure!(
            has_n == self.matches.contains_id("n"),
            "an N in --shape and --n go together, as in --shape NxN --n 256..4096"
        );
        let mut axes = Vec::new();
        // Sizes vary fastest, so that neighbouring points make a curve.
        let (sizes, others): (Vec<_>, _) =
            swept(&operation).map(|(_, long)| long).partition(|&long| long == "shape");
        for option in [others, sizes, vec!["n"]].concat() {
            if let Some(text) = self.matches.get_one::<String>(option) {
                axes.push((option, Values::parse(option, text)?));
            }
        }
        let counts: Vec<_> = axes.iter().map(|(_, values)| values.count()).collect();
        let point = |index| {
            let chosen = axes.iter().zip(digits(index, &counts));
            let options = chosen.map(|((option, values), digit)| (*option, values.get(digit)));
            self.point(&mut parser, &operation, options.collect())
        };
        let mut points =
            self.indices(product(&counts))?.into_iter().map(point).collect::<Result<Vec<_>>>()?;
        let mut seen = BTreeSet::new();
        points.retain(|(case, _)| seen.insert(case.clone()));
        Ok(points)
    }

    fn indices(&self, all: u128) -> Result<BTreeSet<u128>> {
        let wanted = self.matches.get_one::<u64>("sample").map_or(all, |&n| all.min(n.into()));
        ensure!(
            wanted <= MOST_POINTS,
            "the options make {all} points, over the limit of {MOST_POINTS}: narrow them, or add --sample"
        );
        let mut rng = fastrand::Rng::with_seed(*self.matches.get_one("seed").unwrap_or(&0));
        let mut chosen = BTreeSet::new();
        // Floyd's sampling: one draw for each point, with no repeats.
        for last in all - wanted..all {
            if !chosen.insert(rng.u128(..=last)) {
                chosen.insert(last);
            }
        }
        Ok(chosen)
    }

    fn point(
        &self,
        parser: &mut Command,
        operation: &Command,
        mut options: HashMap<&str, String>,
    ) -> Result<(Case, Box<dyn Job>)> {
        if let (Some(n), Some(shape)) = (options.remove("n"), options.get_mut("shape")) {
            *shape = shape.replace('N', &n);
        }
        let mut case = Case { operation: self.operation.clone(), options: BTreeMap::new() };
        let mut words = vec![self.operation.clone()];
        for (arg, long) in swept(operation) {
            let Some(value) = options.remove(long) else { continue };
            match (arg.get_action().takes_values(), value.as_str()) {
                (_, "none") | (false, "no") => continue,
                // Defaults are left out, so that an option added later does not change a saved point.
                (true, value) if long != "dtype" && arg.get_default_values() == [value] => continue,
                (true, _) => words.push(format!("--{long}={value}")),
                (false, "yes") => words.push(format!("--{long}")),
                (false, _) => bail!("--{long} is {value:?}, but it must be yes or no"),
            }
            case.options.insert(long.to_owned(), value);
        }
        let matches = parser.try_get_matches_from_mut(words).map_err(|error| {
            let text = error.to_string();
            let reason = text.split("\n\n").next().unwrap_or_default();
            anyhow!("at the point `{case}`: {}", reason.trim_start_matches("error: "))
        })?;
        let parts = Chosen::<Nothing>::from_arg_matches(&matches)?.into_parts();
        let (job, ..) = parts.with_context(|| format!("at the point `{case}`"))?;
        Ok((case, job))
    }
}

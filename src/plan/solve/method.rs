//! Chooses how a system is cut into launches, and plans them.

use super::blocked::Blocked;
use super::cost::LAUNCH;
use super::leaf::{Leaf, Mailbox};
use super::moves;
use super::system::System;
use crate::kernels::solve::PASS_ROWS;
use crate::plan::{Launch, Operand, Options, Target};
use crate::types::error::{Error, Result};

/// The most rows for one launch of a blocked solve.
const LEAVES: [u64; 2] = [128, 256];
/// A workspace must be estimated to leave at most this share of the time, so that a tie costs no
/// memory.
pub(super) const CLEAR_WIN: f32 = 0.9;
/// A chain pays for few right-hand sides, whose mailbox is far smaller. The limit also keeps the
/// tickets within 32 bits.
const MOST_MAILBOX_BYTES: u64 = 64 << 20;
/// No card has more, and it keeps the sizes within 64 bits.
pub(super) const MOST_WORKSPACE_BYTES: u64 = 1 << 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// One launch, in which a block takes a strip of columns from top to bottom.
    Whole,
    /// One launch that empties a mailbox, and one whose blocks wait for one another in it.
    Chained { in_x: bool },
    /// Launches that solve up to this many rows, with products between them.
    Blocked(u64),
}

#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub method: Method,
    /// In microseconds.
    pub time: f32,
    /// Of the workspace.
    pub bytes: u64,
}

impl Method {
    /// A forced kernel's name may end in `/` and a method. Gives the options without it.
    pub(super) fn forced_by(options: &Options) -> Result<Option<(Options, Self)>> {
        let Some(whole) = &options.kernel else { return Ok(None) };
        let Some((name, method)) = whole.split_once('/') else { return Ok(None) };
        let method = match (method, method.parse()) {
            ("whole", _) => Self::Whole,
            ("chained", _) => Self::Chained { in_x: false },
            (_, Ok(leaf)) if LEAVES.contains(&leaf) => Self::Blocked(leaf),
            _ => {
                let rule = format!("after / comes whole, chained, or one of {LEAVES:?}");
                return Err(Error::argument("the kernel", whole, rule));
            }
        };
        let kernel = (!name.is_empty()).then(|| name.to_owned());
        Ok(Some((Options { kernel, ..options.clone() }, method)))
    }

    /// What it wants a workspace for.
    pub(super) fn purpose(self) -> &'static str {
        match self {
            Self::Chained { .. } => "solve on the whole card at once",
            _ => "hold the sums in f32 between products",
        }
    }
}

fn mailbox(in_x: bool, workspace: u64) -> Mailbox {
    if in_x { Mailbox::X } else { Mailbox::Workspace(workspace) }
}

impl System {
    /// The best way with no workspace, and the best with one if that is clearly better. A forced
    /// method is taken wherever it can be.
    pub(super) fn choices(
        &self,
        forced: Option<Method>,
        target: &Target,
        options: &Options,
    ) -> Result<(Choice, Option<Choice>)> {
        let time = self.whole().choose(target, options)?.0.cost;
        let (mut plain, mut lent) = (Choice { method: Method::Whole, time, bytes: 0 }, None);
        let chains = [true, false].map(|in_x| Method::Chained { in_x });
        let allowed = chains.into_iter().chain(LEAVES.map(Method::Blocked)).filter(|method| {
            forced.is_none_or(|own| {
                own == *method || chains.contains(&own) && chains.contains(method)
            })
        });
        for method in allowed {
            let to_beat = if forced.is_some() { f32::INFINITY } else { plain.time };
            let Some(choice) = self.estimate(method, to_beat, target, options) else { continue };
            if choice.bytes == 0 && (choice.time < plain.time || forced.is_some()) {
                plain = choice;
            } else if choice.bytes > 0 && lent.is_none_or(|best: Choice| choice.time < best.time) {
                lent = Some(choice);
            }
        }
        Ok((plain, lent.filter(|own| own.time < CLEAR_WIN * plain.time || forced.is_some())))
    }

    /// `None` if the method does not apply, or has no kernel. It may be so too if the method takes no
    /// less than `to_beat`.
    fn estimate(
        &self,
        method: Method,
        to_beat: f32,
        target: &Target,
        options: &Options,
    ) -> Option<Choice> {
        match method {
            Method::Chained { in_x } if self.b.is_some() && self.side() > PASS_ROWS.into() => {
                let leaf = Leaf { mailbox: Some(mailbox(in_x, 0)), ..self.whole() };
                let bytes = leaf.mailbox_bytes();
                if bytes > MOST_MAILBOX_BYTES || in_x && self.in_place {
                    return None;
                }
                let time = LAUNCH + leaf.choose(target, options).ok()?.0.cost;
                Some(Choice { method, time, bytes: if in_x { 0 } else { bytes } })
            }
            Method::Blocked(leaf) if self.side() > leaf => {
                let sums = self.sums_at(0).map_or(0, |(_, bytes)| bytes);
                let bytes = sums.checked_mul(self.batch.matrices());
                let bytes = bytes.filter(|&own| own <= MOST_WORKSPACE_BYTES)?;
                Some(Choice {
                    method,
                    time: self.blocked_time(leaf, to_beat, target, options)?,
                    bytes,
                })
            }
            _ => None,
        }
    }

    /// Whether a blocked solve must first put B in X.
    pub(super) fn needs_copy(&self) -> bool {
        self.b.is_some() && !self.in_place && !self.has_wide_sums()
    }

    /// The launches, and which of them is the first that solves. `b` is the caller's operand.
    pub(super) fn launches(
        &self,
        choice: Choice,
        workspace: u64,
        b: &Operand,
        target: &Target,
        options: &Options,
    ) -> Result<(Vec<Launch>, usize)> {
        let others = options.unforced();
        Ok(match choice.method {
            Method::Whole => (vec![self.whole().plan(target, options)?], 0),
            Method::Chained { in_x } => {
                let mailbox = mailbox(in_x, workspace);
                let empty = moves::empty_mailbox(self, mailbox, choice.bytes, target, &others)?;
                let leaf = Leaf { mailbox: Some(mailbox), ..self.whole() };
                (vec![empty, leaf.plan(target, options)?], 1)
            }
            Method::Blocked(leaf) if self.needs_copy() => {
                let in_x =
                    System { batch: self.batch.clone().reassigned([0, 2, 2]), ..self.clone() };
                let mut launches = vec![moves::copy_b_to_x(self, b, target, &others)?];
                launches.extend(Blocked::plan(&in_x, leaf, workspace, target, options)?);
                (launches, 1)
            }
            Method::Blocked(leaf) => (Blocked::plan(self, leaf, workspace, target, options)?, 0),
        })
    }
}

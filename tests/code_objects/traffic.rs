//! Follows a kernel's branches, to see which of its memory accesses can be in flight together.

use std::collections::{HashMap, HashSet};

use crate::listing::Instruction;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub stores: bool,
    pub bytes: u32,
    pub nontemporal: bool,
}

impl Access {
    /// From a global load or store, such as `global_load_dwordx4 v[0:3], v[4:5], off nt`.
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let mut words = instruction.mnemonic().strip_prefix("global_")?.split('_');
        let stores = words.next()? == "store";
        let bytes = match words.find(|word| !["d16", "hi"].contains(word))? {
            "byte" | "ubyte" | "sbyte" => 1,
            "short" | "ushort" | "sshort" => 2,
            "dword" => 4,
            width => match width.strip_prefix("dwordx") {
                Some(dwords) => 4 * dwords.parse::<u32>().unwrap(),
                None => width[1..].parse::<u32>().unwrap() / 8,
            },
        };
        let mut operands = instruction.split(' ');
        let nontemporal =
            operands.any(|word| ["nt", "slc"].contains(&word) || word.ends_with("_NT"));
        Some(Self { stores, bytes, nontemporal })
    }
}

fn waits_for_memory(instruction: &Instruction) -> bool {
    let counters = ["vmcnt", "vscnt", "loadcnt", "storecnt"];
    instruction.is(&["s_wait"]) && counters.iter().any(|counter| instruction.contains(counter))
}

/// The first instruction, from the entry on, that a path comes back to.
fn first_loop(next: &[Vec<usize>]) -> Option<usize> {
    let reached_from = |first: usize| {
        let (mut order, mut seen, mut done) = (vec![first], vec![false; next.len()], 0);
        while let Some(&at) = order.get(done) {
            order.extend(next[at].iter().filter(|&&to| !std::mem::replace(&mut seen[to], true)));
            done += 1;
        }
        order.split_off(1)
    };
    reached_from(0).into_iter().find(|&at| reached_from(at).contains(&at))
}

/// The ways through one item of a kernel, for a wave with some lane on each side of every condition.
pub struct Paths<'a> {
    code: &'a [Instruction],
    accesses: Vec<Option<Access>>,
    /// For each instruction, those that can come next.
    next: Vec<Vec<usize>>,
}

impl<'a> Paths<'a> {
    pub fn new(code: &'a [Instruction]) -> Self {
        let next = |at: usize| -> Vec<usize> {
            let instruction = &code[at];
            // A branch on an empty mask of lanes skips a block that no lane wants, unless it is the
            // way out of a loop. A loop takes its finished lanes out of the mask.
            let skips = instruction.is(&["s_cbranch_execz"]) && {
                let sets_mask = |one: &&Instruction| one.contains("exec") || one.is(&["v_cmpx"]);
                let setter = code[..at].iter().rfind(sets_mask);
                !setter.is_some_and(|one| one.is(&["s_andn2_b", "s_and_not1_b"]))
            };
            let jump = instruction.target.filter(|_| !skips).map(|target| {
                code.binary_search_by_key(&target, |one| one.address).expect("a branch leads out")
            });
            let goes_on = !instruction.is(&["s_branch", "s_endpgm"]) && at + 1 < code.len();
            jump.into_iter().chain(goes_on.then_some(at + 1)).collect()
        };
        let accesses = code.iter().map(Access::of).collect();
        let mut next: Vec<_> = (0..code.len()).map(next).collect();
        let item_start = first_loop(&next).expect("every kernel has the folded loop");
        next[item_start].clear();
        Self { code, accesses, next }
    }

    /// Where the accesses are, and what they are.
    pub fn accesses(&self) -> impl Iterator<Item = (usize, Access)> {
        self.accesses.iter().enumerate().filter_map(|(at, access)| Some((at, (*access)?)))
    }

    /// A wait that comes between the access at `first` and the next one of `bytes` in the same
    /// direction. A barrier, or an access in the other direction, starts a new round of work.
    pub fn wait_after(&self, first: usize, bytes: u32) -> Option<&'a Instruction> {
        let own = self.accesses[first]?;
        let mut pending: Vec<_> = self.next[first].iter().map(|&at| (at, None)).collect();
        let mut seen = HashSet::new();
        while let Some((at, wait)) = pending.pop() {
            let instruction = &self.code[at];
            if !seen.insert((at, wait.is_some())) {
                continue;
            }
            match self.accesses[at] {
                Some(other) if other.stores != own.stores => continue,
                // A launch takes one of the two kinds, which the branches alone do not show.
                Some(other) if other.bytes == own.bytes && other != own => continue,
                Some(other) if other.bytes == bytes && wait.is_some() => return wait,
                Some(other) if other.bytes == bytes => continue,
                // gfx906 and gfx908 cannot reach one with anything in flight.
                None if instruction.is(&["s_barrier"]) => continue,
                None if !own.stores && instruction.is(&["ds_write", "ds_store"]) => continue,
                _ => {}
            }
            let wait = wait.or(waits_for_memory(instruction).then_some(instruction));
            pending.extend(self.next[at].iter().map(|&next| (next, wait)));
        }
        None
    }

    /// The most accesses of one kind that a thread starts with no wait, and without looping.
    pub fn most_in_flight(&self, kind: Access) -> u32 {
        let starts = self.accesses().filter(|&(_, access)| access == kind);
        let mut known = HashMap::new();
        starts.map(|(at, _)| self.run_from(at, kind, &mut known)).max().unwrap_or(0)
    }

    fn run_from(&self, first: usize, kind: Access, known: &mut HashMap<usize, u32>) -> u32 {
        if let Some(&run) = known.get(&first) {
            return run;
        }
        // A path that comes back here has looped, and gains nothing by it.
        known.insert(first, 0);
        let (mut pending, mut seen, mut longest) = (self.next[first].clone(), HashSet::new(), 0);
        while let Some(at) = pending.pop() {
            if self.accesses[at] == Some(kind) {
                longest = longest.max(self.run_from(at, kind, known));
            } else if seen.insert(at) && !waits_for_memory(&self.code[at]) {
                pending.extend(&self.next[at]);
            }
        }
        known.insert(first, 1 + longest);
        1 + longest
    }
}

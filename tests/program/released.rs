//! Scripts written for a released program keep working. tests/data/program-COMMIT.json lists the
//! commands, flags and JSON keys of each release, and is never edited.
#![cfg(all(feature = "cli", feature = "host"))]

use std::collections::BTreeMap;

use crate::cli::{report, succeeds};

const RELEASES: &[&str] = &[include_str!("../data/program-8d3a1aa.json")];

/// Each command line of a section, with each of the words that it must still give.
fn promised(section: &str) -> Vec<(String, Vec<String>)> {
    let mut all = Vec::new();
    for release in RELEASES {
        let mut sections: BTreeMap<String, BTreeMap<String, String>> =
            serde_json::from_str(release).unwrap();
        let words = |text: String| text.split_whitespace().map(str::to_owned).collect();
        all.extend(sections.remove(section).unwrap().into_iter().map(|(c, text)| (c, words(text))));
    }
    assert!(!all.is_empty());
    all
}

#[test]
fn every_released_command_keeps_its_flags() {
    for (command, flags) in promised("flags") {
        let help = succeeds(format!("{command} --help").trim_start());
        // The examples and descriptions name flags too, so only the start of a line counts.
        let listed: Vec<_> = (help.lines())
            .filter(|line| line.trim_start().starts_with('-'))
            .filter_map(|line| line.split([' ', '[', '=']).find(|word| word.starts_with("--")))
            .collect();
        for flag in flags {
            assert!(listed.contains(&flag.as_str()), "`trihip {command}` has lost {flag}");
        }
    }
}

#[test]
fn every_released_report_keeps_its_keys() {
    for (command, keys) in promised("json") {
        let report = report(&command);
        for key in keys {
            assert!(report.pointer(&key).is_some(), "`trihip {command} --json` has lost {key}");
        }
    }
}

//! Compares two files of rustdoc's JSON, and fails if a program written against the first crate might
//! not compile against the second.

use public_api::diff::PublicApiDiff;
use public_api::{Builder, PublicApi};

fn read(path: &str) -> PublicApi {
    // Blanket impls follow from the others. Auto traits, such as Send, do not, and so are kept.
    Builder::from_rustdoc_json(path).omit_blanket_impls(true).build().unwrap()
}

/// An item without what no program can name: where a sealed trait lives, and the unstable `Freeze`.
fn nameable(item: &str) -> String {
    let words = item.split(' ').filter(|word| !word.ends_with("::Freeze"));
    words.map(|word| word.rsplit("::sealed").next().unwrap()).collect::<Vec<_>>().join(" ")
}

fn main() {
    let paths: Vec<_> = std::env::args().skip(1).collect();
    let (old, new) = (read(&paths[0]), read(&paths[1]));
    // A new variant of one of these would break a `match` that has no wildcard.
    let exhaustive: Vec<_> = (old.items().map(ToString::to_string))
        .filter_map(|item| Some(item.strip_prefix("pub enum ")?.split('<').next()?.to_owned()))
        .collect();
    let released = old.items().count();

    let diff = PublicApiDiff::between(old, new);
    let mut breaks: Vec<_> = diff.removed.iter().map(|item| format!("removed: {item}")).collect();
    for change in &diff.changed {
        let [old, new] = [&change.old, &change.new].map(|item| nameable(&item.to_string()));
        breaks.extend((old != new).then(|| format!("changed: {old}\n     to: {new}")));
    }
    for item in diff.added.iter().map(ToString::to_string) {
        if exhaustive.iter().any(|name| item.starts_with(&format!("pub {name}::"))) {
            breaks.push(format!("added to an exhaustive enum: {item}"));
        }
    }
    assert!(
        released > 0 && breaks.is_empty(),
        "of {released} released items:\n{}",
        breaks.join("\n")
    );
    println!("all {released} released items are unchanged, and {} are new", diff.added.len());
}

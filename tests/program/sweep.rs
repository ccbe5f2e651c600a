//! `trihip sweep`, as a user runs it.
#![cfg(all(feature = "cli", feature = "host"))]

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/sweep-format-1.json");

struct Folder(PathBuf);

impl Folder {
    fn new(name: &str) -> Self {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("sweep").join(name);
        let _ = std::fs::remove_dir_all(&path);
        std::fs::create_dir_all(&path).unwrap();
        std::fs::copy(FORMAT_1, path.join("old.json")).unwrap();
        Self(path)
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_trihip"));
        command.current_dir(&self.0).args(["sweep", "--device", "host", "--repeats", "1"]);
        command.args(arguments.split(' '));
        command
    }

    /// What it printed, on either stream.
    fn run(&self, arguments: &str, succeeds: bool) -> String {
        let output = self.command(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.success(), succeeds, "sweep {arguments}:\n{text}");
        text
    }

    fn text(&self, file: &str) -> String {
        std::fs::read_to_string(self.0.join(file)).unwrap()
    }

    fn json(&self, file: &str) -> Value {
        serde_json::from_str(&self.text(file)).unwrap()
    }

    fn edit_old(&self, file: &str, edit: impl FnOnce(&mut Value)) {
        let mut sweep = self.json("old.json");
        edit(&mut sweep);
        std::fs::write(self.0.join(file), sweep.to_string()).unwrap();
    }
}

/// Refuses an empty list, of which any claim would hold.
fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a Value> {
    let items = list.as_array().unwrap();
    assert!(!items.is_empty(), "there is nothing that could have a {key}");
    items.iter().map(|item| &item[key]).collect()
}

#[test]
fn every_combination_is_checked_timed_and_saved() {
    let folder = Folder::new("grid");
    let table = folder.run(
        "matmul --shape NxNx24 --n 40..80 --a-part none,lower --kernels outer_64,direct --fold 1,2 --out s",
        true,
    );
    assert!(table.contains("4 of 4 points were run") && table.contains("folded 2×"), "{table}");
    let sweep = folder.json("s.json");
    assert_eq!(
        (&sweep["format"], &sweep["trihip"]),
        (&json!(1), &json!(env!("CARGO_PKG_VERSION")))
    );
    assert!(sweep["machine"]["copy_bytes_per_second"].as_f64().unwrap() > 0.0);
    let options = [
        json!({"dtype": "f32", "shape": "40x40x24"}),
        json!({"dtype": "f32", "shape": "80x80x24"}),
        json!({"a-part": "lower", "dtype": "f32", "shape": "40x40x24"}),
        json!({"a-part": "lower", "dtype": "f32", "shape": "80x80x24"}),
    ];
    assert!(each(&sweep["points"], "options").into_iter().eq(&options));

    let triangle = &sweep["points"][2];
    let live = 24 * 25 / 2 + 16 * 24;
    assert_eq!(triangle["bytes"], json!(4.0 * f64::from(live + 24 * 40 + 40 * 40)));
    assert_eq!(each(&triangle["runs"], "fold"), [1, 2, 1, 2]);
    assert_eq!(each(&triangle["runs"], "checked"), [1600; 4]);
    assert_eq!(each(&triangle["runs"], "checked_exact"), [1600; 4]);
    for key in ["worst_error", "rms_error"] {
        let errors = each(&triangle["runs"], key);
        assert!(
            errors.iter().all(|error| (1e-3..1.0).contains(&error.as_f64().unwrap())),
            "{errors:?}"
        );
    }
    assert!(each(&triangle["runs"], "seconds").iter().all(|time| time.as_f64().unwrap() > 0.0));

    let csv = folder.text("s.csv");
    assert!(csv.starts_with("operation,a-part,dtype,shape,kernel,planned,fold,seconds,"), "{csv}");
    assert!(
        csv.contains(",checked_exact,worst_error,rms_error,workspace_bytes,peer_equivalent\n"),
        "{csv}"
    );
    assert_eq!(csv.lines().count(), 1 + 4 * 4);
    assert!(folder.text("s.svg").contains("matmul f32 80x80x24 a-part=lower"));
}

#[test]
fn a_large_result_is_sampled_unless_all_is_asked_for() {
    let folder = Folder::new("sampled");
    for (option, checked) in [("--in-place=no,yes", 256 * 32), ("--check-all", 2100 * 2100)] {
        folder.run(
            &format!("triu --shape 2100x2100 --dtype u8 --kernels all --out s {option}"),
            true,
        );
        for runs in each(&folder.json("s.json")["points"], "runs") {
            assert!(each(runs, "checked").into_iter().all(|count| count == checked), "{runs}");
        }
    }
}

#[test]
fn a_large_product_or_solve_is_sampled_on_exact_data_too() {
    let folder = Folder::new("exact");
    // Each has an operand too large to keep a copy of.
    for point in [
        "matmul --shape 2100x8x2100 --a-order row,column --a-part lower",
        "solve-triangular --shape 3x1500000 --b-order row,column --in-place",
    ] {
        folder.run(&format!("{point} --kernels direct --out s"), true);
        for runs in each(&folder.json("s.json")["points"], "runs") {
            assert_eq!(each(runs, "checked_exact"), [256 * 32], "{runs}");
        }
    }
}

#[test]
fn the_standard_suite_tries_every_variant() {
    let folder = Folder::new("standard");
    assert!(folder.run("--out s", true).contains("slower than the best variant"));
    let sweep = folder.json("s.json");
    assert!(each(&sweep["points"], "operation").contains(&&json!("matmul")));
    for point in sweep["points"].as_array().unwrap() {
        let planned = each(&point["runs"], "planned");
        assert_eq!(planned.iter().filter(|&&is| is == true).count(), 1, "{point}");
        // Indices have a single variant.
        assert!(planned.len() > 1 || point["operation"] == "tril-indices", "{point}");
    }
}

#[test]
fn it_goes_on_past_a_point_that_fails_or_does_not_fit() {
    let folder = Folder::new("failures");
    let table = folder.run("triu --shape 400000000x400000000,8x8 --fill =1+1,-2 --out s", false);
    assert!(table.contains("2 of 4 points failed"), "{table}");
    let points = &folder.json("s.json")["points"];
    assert!(points[1]["error"].as_str().unwrap().contains("the fill value is \"=1+1\""));
    assert!(points[2]["skipped"].is_string() && points[2]["error"].is_null());
    assert_eq!(points[3]["runs"][0]["checked"], 64);
    let csv = folder.text("s.csv");
    assert!(csv.contains("triu,f32,'=1+1,8x8,") && csv.contains("triu,f32,-2,8x8,"), "{csv}");
}

#[test]
fn an_interrupted_sweep_keeps_its_finished_points() {
    let folder = Folder::new("interrupted");
    let mut command = folder.command("triu --shape 1..5000:1x500 --out s");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("triu f32 3x500")));
    child.kill().unwrap();
    child.wait().unwrap();
    let kept = folder.json("s.json")["points"].as_array().unwrap().len();
    assert!((3..5000).contains(&kept));
    assert!(folder.run("show s.json", true).contains(&format!("{kept} of 5000 points")));
}

#[test]
fn a_sample_is_seeded_and_has_no_repeats() {
    let folder = Folder::new("sample");
    let draw = |seed: u64| {
        folder.run(&format!("tril --shape 2..5:1x2..4:1 --sample 9 --seed {seed} --out s"), true);
        let sweep = folder.json("s.json");
        let shapes = each(&sweep["points"], "options").into_iter().map(Value::to_string);
        shapes.collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(draw(1).len(), 9);
    assert_eq!(draw(1), draw(1));
    assert_ne!(draw(1), draw(2));
}

#[test]
fn a_slip_is_refused_before_anything_is_written() {
    let folder = Folder::new("refusals");
    folder.edit_old("newer.json", |sweep| sweep["format"] = json!(2));
    for (arguments, reason) in [
        ("triu --shape 8x8 --dtype f32,f33", "f33"),
        ("triu --shape 9..3x8", "--shape is \"9..3x8\""),
        ("triu --shape NxN", "--n"),
        ("triu --shape 8x8 --in-place=maybe", "yes or no"),
        ("triu --shape 1..99999999:1x1..99999999:1", "over the limit of 10000"),
        ("matmul --shape 8x9x8 --gram", "--gram needs them equal"),
        ("matmul --shape 8x8x8 --blas x.so", "only a GPU"),
        ("show newer.json", "its format is 2"),
        ("show missing.json", "missing.json"),
    ] {
        let message = folder.run(&format!("{arguments} --out s"), false);
        assert!(message.contains(reason), "{arguments}: {message}");
        assert!(!folder.0.join("s.json").exists());
    }
}

#[test]
fn format_1_opens_whole() {
    let folder = Folder::new("format-1");
    folder.run("show old.json --out again", true);
    assert_eq!(folder.json("again.json"), folder.json("old.json"));
}

#[test]
fn compare_matches_points_by_their_options() {
    let folder = Folder::new("compare");
    folder.edit_old("new.json", |sweep| {
        let points = sweep["points"].as_array_mut().unwrap();
        points.remove(0);
        points.reverse();
        for run in points.iter_mut().flat_map(|point| point["runs"].as_array_mut().unwrap()) {
            run["seconds"] = json!(run["seconds"].as_f64().map(|seconds| seconds / 2.0));
        }
    });
    let table = folder.run("compare old.json new.json", true);
    assert!(table.contains("1 only before, 0 only after"), "{table}");
    assert!(table.contains("speedup: 2.00 at the median, from 2.00 to 2.00"), "{table}");
}

#[test]
fn a_threshold_gives_a_regression_its_own_exit_status() {
    let folder = Folder::new("threshold");
    let outcome = |edit: &dyn Fn(&mut Value), threshold: &str| {
        folder.edit_old("new.json", edit);
        let output =
            folder.command(&format!("compare old.json new.json{threshold}")).output().unwrap();
        let marked = String::from_utf8(output.stdout).unwrap().matches("REGRESSED").count();
        (output.status.code().unwrap(), marked)
    };
    let first_point_takes = |times: Option<f64>| {
        move |sweep: &mut Value| {
            for run in sweep["points"][0]["runs"].as_array_mut().unwrap() {
                run["seconds"] = json!(times.zip(run["seconds"].as_f64()).map(|(a, b)| a * b));
            }
        }
    };
    let slower = first_point_takes(Some(1.1));
    assert_eq!(outcome(&slower, ""), (0, 0));
    assert_eq!(outcome(&slower, " --threshold 11%"), (0, 0));
    assert_eq!(outcome(&slower, " --threshold 9"), (3, 1));
    assert_eq!(outcome(&first_point_takes(Some(1.0)), " --threshold 0"), (0, 0));
    assert_eq!(outcome(&first_point_takes(None), " --threshold 1000"), (3, 1));
    assert_eq!(outcome(&|sweep| sweep["planned_points"] = json!(999), " --threshold 5"), (3, 0));
    assert_eq!(outcome(&|sweep| sweep["points"] = json!([]), " --threshold 5"), (1, 0));
    for slip in ["-1", "nan", "inf", "five"] {
        assert_eq!(outcome(&slower, &format!(" --threshold={slip}")), (2, 0), "{slip}");
    }
}

#[test]
fn out_keeps_the_sweeps_that_it_would_replace() {
    let folder = Folder::new("kept");
    folder.run("triu --shape 2x2 --out s", true);
    let first = ["json", "csv", "svg"].map(|kind| folder.text(&format!("s.{kind}")));
    assert!(folder.run("triu --shape 3x3 --out s", true).contains("s.json is kept as s.1.json"));
    folder.run("show old.json --out s", true);
    assert_eq!(["json", "csv", "svg"].map(|kind| folder.text(&format!("s.1.{kind}"))), first);
    assert_eq!(folder.json("s.2.json")["points"][0]["options"]["shape"], "3x3");
    assert_eq!(folder.json("s.json"), folder.json("old.json"));
}

#[test]
fn the_random_suite_is_seeded_and_shapes_needs_a_gpu() {
    let folder = Folder::new("random");
    let draw = |seed: u64| {
        folder.run(&format!("random --sample 12 --seed {seed} --out s"), true);
        Vec::from_iter(each(&folder.json("s.json")["points"], "options").into_iter().cloned())
    };
    let first = draw(1);
    assert!(first.len() == 12 && first == draw(1) && first != draw(2));
    assert!(folder.run("shapes --out s", false).contains("needs a GPU"));
}

#[test]
fn a_summary_gives_the_median_and_the_worst_points() {
    let folder = Folder::new("summary");
    folder.edit_old("many.json", |sweep| {
        let point = |index: u32| {
            let (mut point, ratio) = (sweep["points"][0].clone(), index * 4 % 21 + 1);
            point["options"] = json!({"shape": format!("ratio{ratio}")});
            point["runs"] =
                json!([{"kernel": "k", "planned": true, "fold": 1, "checked": 1, "seconds": 10.0}]);
            point["peer"] = json!({"routine": "gemm", "equivalent": false, "seconds": ratio});
            point
        };
        sweep["points"] = (0..21).map(point).collect();
    });
    let table = folder.run("show many.json", true);
    assert!(table.contains("1.10 at the median, from 0.10 to 2.10, over 21 points"), "{table}");
    let worst = table.split("the worst beside the peer:\n").nth(1).unwrap().lines();
    let worst: Vec<_> = worst.take_while(|line| !line.is_empty()).collect();
    assert_eq!(worst.len(), 10);
    for (ratio, line) in (1..).zip(worst) {
        assert!(line.ends_with(&format!("ratio{ratio}")) && line.contains("gemm*"), "{table}");
    }
}

/// Puts `text` in every string of a sweep, and in the names of its options.
fn fill_strings(value: &mut Value, text: &str) {
    match value {
        Value::String(own) => *own = format!("{text}{own}"),
        Value::Array(items) => items.iter_mut().for_each(|item| fill_strings(item, text)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| fill_strings(field, text));
            if let Some(options) = fields.get_mut("options") {
                options[text] = json!(text);
            }
        }
        _ => {}
    }
}

#[test]
fn saved_text_stays_text() {
    let folder = Folder::new("text");
    let unfit = "\0\u{8}\u{1b}\u{7f}\u{9b}\u{2028}\u{202e}\u{2066}\u{fffe}\u{ffff}\t\r";
    let markup = format!("<script>&]]>\"{unfit}");
    for text in [&markup, "=1+1", "x;=1+1", "x; \"+1+1", "x,@1+1", "x\n-1+1", "x\t=1+1", " =1+1"] {
        folder.edit_old("odd.json", |sweep| fill_strings(sweep, text));
        let shown = folder.run("show odd.json --out s", true);
        let compared = folder.run("compare odd.json odd.json", true);
        let (svg, csv) = (folder.text("s.svg"), folder.text("s.csv"));
        for output in [&shown, &compared, &svg, &csv] {
            assert!(!output.contains(|c| unfit.contains(c)), "{output:?}");
        }
        assert_eq!(svg.contains("&lt;script&gt;&amp;]]&gt;"), text == markup);
        assert!(!svg.contains("<script"));
        assert_eq!(folder.json("s.json"), folder.json("odd.json"));
        // As spreadsheets read it, in countries that split at commas and at semicolons.
        for delimiter in [b',', b';'] {
            let mut reader = csv::ReaderBuilder::new();
            reader.delimiter(delimiter).flexible(true).has_headers(false);
            let rows = Vec::from_iter(reader.from_reader(csv.as_bytes()).records().flatten());
            assert_eq!(rows.len(), csv.lines().count());
            for cell in rows.iter().flatten().filter(|cell| cell.parse::<f64>().is_err()) {
                assert!(!cell.trim_start().starts_with(['=', '+', '-', '@']), "{text:?}: {cell:?}");
            }
        }
    }
}

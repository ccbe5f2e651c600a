//! The build's choice of AMD architectures, from a made-up list of the driver's nodes.

#[allow(dead_code)]
#[path = "../build/rocm.rs"]
mod rocm;

use std::path::Path;

/// Of a machine with a CPU, a gfx1031 and a gfx90a.
fn cards(test: &str, settings: &[(&str, &str)]) -> Result<String, String> {
    let nodes = Path::new(env!("CARGO_TARGET_TMPDIR")).join("nodes").join(test);
    for (node, version) in [0, 100301, 90010].into_iter().enumerate() {
        let folder = nodes.join(node.to_string());
        std::fs::create_dir_all(&folder).unwrap();
        let properties = format!("simd_count 80\ngfx_target_version {version}\nvendor_id 4098\n");
        std::fs::write(folder.join("properties"), properties).unwrap();
    }
    let setting = |name: &str| Some(settings.iter().find(|set| set.0 == name)?.1.to_owned());
    let mut names = rocm::cards(&nodes, setting)?;
    names.sort();
    Ok(names.join(" "))
}

#[test]
fn cards_are_named_as_the_runtime_will_name_them() {
    let (all, second) = ("HSA_OVERRIDE_GFX_VERSION", "HSA_OVERRIDE_GFX_VERSION_2");
    let named = |settings: &[_]| cards("named", settings).unwrap();
    assert_eq!(named(&[]), "gfx1031 gfx90a");
    assert_eq!(named(&[(all, "10.3.0")]), "gfx1030 gfx1030");
    assert_eq!(named(&[(second, "9.0.8")]), "gfx1031 gfx908");
    assert_eq!(named(&[(all, "10.3.0"), (second, "9.0.10")]), "gfx1030 gfx90a");
}

#[test]
fn an_override_that_rocm_refuses_is_an_error() {
    for value in ["gfx1030", "10.3", "10.3.0.0", "10.3.0 ", "9.0.a"] {
        let error = cards("refused", &[("HSA_OVERRIDE_GFX_VERSION", value)]).unwrap_err();
        assert!(error.starts_with(&format!("HSA_OVERRIDE_GFX_VERSION is `{value}`")), "{error}");
    }
}

#[test]
fn a_machine_without_the_driver_has_no_cards() {
    assert_eq!(rocm::cards(Path::new("no such folder"), |_| Some("10.3.0".into())), Ok(vec![]));
}

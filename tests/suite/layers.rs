//! The application's modules import only from lower layers, so they form no cycle.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// `src/lib.rs` lists the modules in paragraphs, one for each layer.
fn layers(lib: &str) -> HashMap<&str, usize> {
    let module = Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap();
    let paragraphs = lib.split("\n\n").enumerate();
    paragraphs
        .flat_map(|(layer, text)| {
            module.captures_iter(text).map(move |it| (it.get(1).unwrap().as_str(), layer))
        })
        .collect()
}

/// The top-level modules that `code` names. A doc comment may link to any.
fn imports(code: &str) -> Vec<String> {
    let code = Regex::new(r"(?m)^\s*//.*").unwrap().replace_all(code, "");
    let path = Regex::new(r"\bcrate::(\w+|\{[^;]*\})").unwrap();
    let first_segment = Regex::new(r"(?:^|[{,])\s*(\w+)").unwrap();
    let paths = path.captures_iter(&code).map(|it| it[1].to_owned());
    paths
        .flat_map(|path| first_segment.captures_iter(&path).map(|it| it[1].to_owned()).collect::<Vec<_>>())
        .collect()
}

#[test]
fn imports_are_found_in_each_spelling() {
    let code = "//! [`crate::cli`]\nuse crate::state::Bot;\nuse crate::{\n    jobs, tick,\n};\nfn f() { crate::git::g() }";
    assert_eq!(imports(code), ["state", "jobs", "tick", "git"]);
}

#[test]
fn no_module_imports_from_its_own_layer_or_a_higher_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = fs::read_to_string(source.join("lib.rs")).unwrap().replace('\r', "");
    let layers = layers(&lib);
    assert!(layers["config"] < layers["cli"]);
    for entry in WalkDir::new(&source) {
        let path = entry.unwrap().into_path();
        let top = path.strip_prefix(&source).unwrap().iter().next().unwrap_or_default();
        let own = top.to_str().unwrap().trim_end_matches(".rs");
        if path.extension().is_none_or(|extension| extension != "rs") || ["lib", "main"].contains(&own) {
            continue;
        }
        for other in imports(&fs::read_to_string(&path).unwrap()) {
            let is_allowed =
                other == own || layers.get(other.as_str()).is_none_or(|layer| *layer < layers[own]);
            assert!(is_allowed, "{} imports from `{other}`: see src/lib.rs", path.display());
        }
    }
}

//! Takes Plotly.js, which draws the report's charts, out of the `plotly` crate.
//!
//! Doing so here keeps the rest of that crate, and the MathJax that it bundles, out of the binary.

use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // `include_dir!` does not notice a new file by itself.
    println!("cargo::rerun-if-changed=templates");
    let tags = plotly::Plot::offline_js_sources();
    let first_script = tags.split_once('>').and_then(|(_, rest)| rest.split_once("</script>"));
    let (script, _) = first_script
        .filter(|(script, _)| script.starts_with("/**\n* plotly.js"))
        .ok_or("the plotly crate no longer gives Plotly.js as its first script")?;
    Ok(std::fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("plotly.min.js"), script)?)
}

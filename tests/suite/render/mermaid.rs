//! Graphs, read by Mermaid's own parser.

use std::process::Command;

use perfsheriff_core::model::Change;

use super::fixture::*;

/// Prints `ok` or `refused` for each argument. Mermaid needs a DOM even to parse.
const PARSE: &str = r#"
const { JSDOM } = await import("jsdom");
globalThis.window = new JSDOM("").window;
globalThis.document = window.document;
const { default: mermaid } = await import("mermaid");
for (const chart of process.argv.slice(1)) {
  console.log((await mermaid.parse(chart, { suppressErrors: true })) ? "ok" : "refused");
}"#;

#[test]
#[ignore = "needs Node.js, and MERMAID_DIR naming a folder where `npm install mermaid jsdom` has run"]
fn mermaid_reads_every_graph() {
    let levels = [(791.0, 1390.0), (0.0, 64.0), (64.0, 0.0), (1e-9, 3e-9), (1e25, 2e25), (1e9, 1e9 + 1.0)];
    let mut charts = Vec::new();
    for ((before, after), unit) in
        levels.into_iter().zip(["ns", "bytes", "\"]\n%% `x`", "", "ops/s", "count"])
    {
        let mut change = Change { before, after, ..change("A.b", 1.0) };
        (change.series.unit, change.series.metric) = (unit.into(), unit.into());
        let page = Page::parse(&Case::of([change]).with_history().render().body);
        charts.push(page.fences("mermaid")[0].to_owned());
    }
    charts.push(charts[0].replace("line [", "line [oops, "));
    let output = Command::new("node")
        .current_dir(std::env::var("MERMAID_DIR").expect("MERMAID_DIR is set"))
        .args(["--input-type=module", "--eval", PARSE, "--"])
        .args(&charts)
        .output()
        .expect("node runs");
    let verdicts = String::from_utf8_lossy(&output.stdout);
    assert_eq!(verdicts, "ok\n".repeat(levels.len()) + "refused\n", "{charts:#?} {output:?}");
}

//! `perfsheriff init`.

use std::fs;
use std::process::Command;

use crate::sources::{data_js, write};
use crate::support::binary::{output, perfsheriff, project, succeed};
use crate::support::project::Project;

const MEASURE: &str = ".github/workflows/perfsheriff-benchmarks.yml";
const TICK: &str = ".github/workflows/perfsheriff.yml";
/// A file, its text, and what the workflow then runs.
const HARNESSES: [(&str, &str, &str); 9] = [
    ("Cargo.toml", "criterion = '0.5'", "cargo bench --no-fail-fast 2>&1 |"),
    ("crates/a b/Cargo.toml", "divan = '0.1'", "--manifest-path 'crates/a b'/Cargo.toml"),
    ("sort/sort_test.go", "func BenchmarkSort(b *testing.B) {}", "go test"),
    ("perf/Perf.csproj", "<PackageReference Include=\"BenchmarkDotNet\" />", "--project perf"),
    ("pom.xml", "jmh-core", "benchmarks.jar"),
    ("pyproject.toml", "pytest-benchmark", "--benchmark-json"),
    ("asv.conf.json", "{}", "asv run"),
    ("CMakeLists.txt", "benchmark::benchmark", "--benchmark_out"),
    ("README.md", "", "YOUR COMMAND"),
];

fn initialised(file: &str, text: &str) -> Project {
    let project = Project::new();
    project.git(&["remote", "add", "origin", "git@github.com:acme/widgets.git"]);
    write(&project.repository().join(file), text);
    succeed(perfsheriff(&project.repository()).arg("init"));
    project
}

fn text(project: &Project, file: &str) -> String {
    fs::read_to_string(project.repository().join(file)).unwrap()
}

#[test]
fn it_finds_the_harness_and_the_remote_and_passes_check() {
    for (file, content, command) in HARNESSES {
        let project = initialised(file, content);
        assert!(text(&project, MEASURE).contains(command), "{}", text(&project, MEASURE));
        assert!(text(&project, "perfsheriff.toml").contains("repo = \"acme/widgets\""));
        assert!(text(&project, "perfsheriff.toml").contains("[archive]\nbranch = \"perfsheriff-data\""));
        succeed(perfsheriff(&project.repository()).arg("check").env("GIT_ALLOW_PROTOCOL", "file"));
    }
}

#[test]
fn the_examples_are_what_it_writes_for_a_rust_project() {
    let written = initialised("Cargo.toml", "criterion");
    let flags = ["init", "--force", "--action", "OWNER/perfsheriff@v0"];
    succeed(perfsheriff(&written.repository()).args(flags));
    for (file, example) in [(TICK, "perfsheriff.yml"), (MEASURE, "benchmarks.yml")] {
        assert_eq!(
            text(&written, file),
            fs::read_to_string(project(".github/examples").join(example)).unwrap()
        );
    }
}

#[test]
fn a_tick_may_save_the_database_start_jobs_and_build_pages() {
    let tick = text(&initialised("Cargo.toml", "criterion"), TICK);
    for line in [
        "\n    cache-mode: write\n",
        "\n      actions: write",
        "\n      pages: write",
        "\n  workflow_dispatch:",
    ] {
        assert!(tick.contains(line), "{line}");
    }
}

#[test]
fn it_has_git_ignore_the_database() {
    let project = initialised(".gitignore", "target");
    succeed(perfsheriff(&project.repository()).args(["init", "--force"]));
    assert_eq!(text(&project, ".gitignore"), "target\nperfsheriff.db*\n");
}

#[test]
fn it_replaces_nothing_unless_forced() {
    let project = initialised("Cargo.toml", "criterion");
    project.write("perfsheriff.toml", "mine");
    assert_eq!(output(perfsheriff(&project.repository()).arg("init")).code, 2);
    assert_eq!(text(&project, "perfsheriff.toml"), "mine");
}

#[test]
fn a_user_of_github_action_benchmark_sees_issues_from_their_history() {
    let workflow = "name: \"Ann's bench\" # nightly\r\nsteps:\r\n  - uses: benchmark-action/github-action-benchmark@v1\r\n    with:\r\n      benchmark-data-dir-path: perf/${{ matrix.os }}\r\n";
    let project = initialised(".github/workflows/bench.yml", workflow);
    assert!(text(&project, TICK).contains("workflows: ['Ann''s bench']"));
    let values: Vec<f64> =
        (0..34).map(|n| if n < 24 { 100.0 } else { 150.0 } + f64::from(n * 7 % 5) / 5.0).collect();
    write(&project.repository().join("perf/linux/data.js"), &data_js("parse", "ns", &values));
    project.commit("0", "Publish");
    project.git(&["branch", "gh-pages"]);

    let run = |arguments: &[&str]| {
        let mut command = perfsheriff(&project.repository());
        let stand_in = format!("url.{}.insteadOf", project.repository().display());
        command.envs([
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", &stand_in),
            ("GIT_ALLOW_PROTOCOL", "file"),
        ]);
        succeed(command.env("GIT_CONFIG_VALUE_0", "https://github.com/acme/widgets.git").args(arguments))
    };
    assert!(run(&["check"]).contains("1 file"));
    run(&["run", "--once", "--dry-run", "--out", "issues"]);
    assert!(text(&project, "issues/issues.json").contains("parse"));
}

#[test]
#[ignore = "needs `actionlint` and `shellcheck` on the PATH"]
fn every_workflow_passes_actionlint() {
    let projects = HARNESSES.map(|(file, content, _)| initialised(file, content));
    let written = projects.iter().map(|project| project.repository().join(".github/workflows"));
    let folders = written.chain([project(".github/examples"), project(".github/workflows")]);
    let files = folders.flat_map(|folder| fs::read_dir(folder).unwrap()).map(|entry| entry.unwrap().path());
    succeed(
        Command::new("actionlint")
            .args(["-ignore", "unexpected key \"cache-mode\""])
            .args(files.filter(|file| file.extension().is_some_and(|end| end == "yml"))),
    );
    succeed(Command::new("shellcheck").arg(project("action/install.sh")));
}

#[test]
fn an_unknown_host_is_not_given_the_token() {
    let project = Project::new();
    project.git(&["remote", "add", "origin", "git@git.example:acme/widgets.git"]);
    succeed(perfsheriff(&project.repository()).arg("init"));
    assert!(text(&project, "perfsheriff.toml").contains("\n# api_url = \"https://git.example/api/v3\""));
}

//! `perfsheriff init`.

mod checkout;
mod harness;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use perfsheriff_core::model::{DEFAULT_BRANCH, Repo};
use regex::regex;

use super::UsageError;
use crate::config::DEFAULT_FILE;
use checkout::Checkout;

const EXAMPLES: &str = "\
Examples:
  perfsheriff init                               take the repository from the git remote
  perfsheriff init --repo acme/widgets --force   name it, and replace what an earlier init wrote
  perfsheriff init --action acme/perfsheriff@v0  say where the workflows find the action";

/// Stands in the workflows until `repository` in Cargo.toml, or `--action`, names the action's home.
const PLACEHOLDER: &str = "OWNER/perfsheriff@v0";
const DATA_BRANCH: &str = "perfsheriff-data";
const DATABASE_FILES: &str = "perfsheriff.db*";
const WORKFLOWS: &str = ".github/workflows";

/// Write a starting config and workflows for this repository
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where issues go [default: the git remote]
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<Repo>,
    /// What follows `uses:` for the perfsheriff action
    #[arg(long, value_name = "OWNER/NAME@REF")]
    action: Option<String>,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

pub async fn run(args: &Args, config: Option<&Path>) -> Result<()> {
    let checkout = Checkout::of(&std::env::current_dir()?).await;
    let config = config.map_or_else(|| Ok(checkout.root.join(DEFAULT_FILE)), std::path::absolute)?;
    let action = args.action.clone().or_else(own_action).unwrap_or_else(|| PLACEHOLDER.to_owned());
    let files = files(args, &checkout, config, &action);
    if let Some((path, _)) = files.iter().find(|(path, _)| path.exists() && !args.force) {
        anyhow::bail!(UsageError(format!("{} exists; --force replaces it", path.display())));
    }
    for (path, text) in &files {
        let written =
            fs::create_dir_all(path.parent().unwrap_or(&checkout.root)).and_then(|()| fs::write(path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        tracing::info!("Wrote {}", path.strip_prefix(&checkout.root).unwrap_or(path).display());
    }
    ignore_the_database(&checkout.root.join(".gitignore")).context("cannot add to .gitignore")?;
    match (&checkout.pages, checkout.benchmark_step.harness) {
        (Some(pages), _) => {
            tracing::info!("Found github-action-benchmark, whose history on {} is read.", pages.branch)
        }
        (None, Some(harness)) => tracing::info!("Found {harness}: see that the workflow runs it as you do."),
        (None, None) => {
            tracing::warn!("found no benchmark harness: put your command into the benchmarks workflow")
        }
    }
    if args.repo.is_none() && checkout.remote.is_none() {
        tracing::warn!("found no remote on GitHub: set `github.repo` in the config");
    }
    if action == PLACEHOLDER {
        tracing::warn!(
            "in the workflows, replace {PLACEHOLDER} with the repository that you have perfsheriff from"
        );
    }
    tracing::info!("Next: perfsheriff check, then commit and push these files.");
    Ok(())
}

/// Keeps a local run's database out of git, or it would be used wherever the cache has none.
fn ignore_the_database(path: &Path) -> std::io::Result<()> {
    let mut file = fs::File::options().create(true).append(true).open(path)?;
    let known = perfsheriff_core::text::decode(&fs::read(path)?).into_owned();
    if known.lines().all(|line| line.trim() != DATABASE_FILES) {
        let line_end = if known.is_empty() || known.ends_with('\n') { "" } else { "\n" };
        writeln!(file, "{line_end}{DATABASE_FILES}")?;
        tracing::info!("Added {DATABASE_FILES} to .gitignore");
    }
    Ok(())
}

fn own_action() -> Option<String> {
    let home = env!("CARGO_PKG_REPOSITORY").strip_prefix("https://github.com/")?;
    Some(format!("{home}@v{}", env!("CARGO_PKG_VERSION_MAJOR")))
}

/// Each file's path and text. The workflows are complete examples, in which what differs is replaced.
fn files(args: &Args, checkout: &Checkout, config: PathBuf, action: &str) -> Vec<(PathBuf, String)> {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', "''"));
    let adapt = |text: &str| text.replace("'main'", &quoted(&checkout.branch)).replace(PLACEHOLDER, action);
    let place = |name: &str| checkout.root.join(WORKFLOWS).join(name);
    let config_name =
        config.strip_prefix(&checkout.root).unwrap_or(&config).to_string_lossy().replace('\\', "/");
    let mut tick =
        adapt(include_str!("perfsheriff.yml")).replace(&quoted(DEFAULT_FILE), &quoted(&config_name));
    if let Some((folder, _)) = config_name.rsplit_once('/') {
        tick += &format!("          database: {}\n", quoted(&format!("{folder}/perfsheriff.db")));
    }
    let mut files = vec![(config, config_text(args, checkout))];
    if let Some(pages) = &checkout.pages {
        files.push((place("perfsheriff.yml"), tick.replace("'Benchmarks'", &quoted(&pages.workflow))));
        return files;
    }
    let measure = adapt(include_str!("benchmarks.yml"))
        .replace("convert bench.txt", &format!("convert {}", checkout.benchmark_step.result))
        .replace(
            "cargo bench --no-fail-fast 2>&1 | tee bench.txt",
            &checkout.benchmark_step.run.replace('\n', "\n          "),
        );
    // asv looks up the commit's parent.
    let shallow = "persist-credentials: false";
    let depth =
        if checkout.benchmark_step.run.contains("asv run") { "\n          fetch-depth: 0" } else { "" };
    let measure = measure.replace(shallow, &format!("{shallow}{depth}"));
    files.extend([(place("perfsheriff.yml"), tick), (place("perfsheriff-benchmarks.yml"), measure)]);
    files
}

fn config_text(args: &Args, checkout: &Checkout) -> String {
    // A JSON string is a TOML string too.
    let quoted = |text: &str| serde_json::json!(text).to_string();
    let mut text = match args.repo.as_ref().or(checkout.remote.as_ref().map(|(_, repo)| repo)) {
        Some(repo) => format!("[github]\nrepo = \"{repo}\"\n"),
        None => "[github]\n# repo = \"owner/name\"\n".to_owned(),
    };
    match checkout.remote.as_ref().map(|(host, _)| host.as_str()) {
        None | Some("github.com") => {}
        Some(host) if host.ends_with(".ghe.com") => text += &format!("api_url = \"https://api.{host}\"\n"),
        // The host may be no GitHub at all, and must not get the token on a guess.
        Some(host) => text += &format!("# On Enterprise Server:\n# api_url = \"https://{host}/api/v3\"\n"),
    }
    let comment = if args.repo.is_some() || checkout.remote.is_some() { "" } else { "# " };
    text += &format!(
        "\n# The first tick creates this branch. With it, a lost database is rebuilt whole.\n\
         [archive]\n{comment}branch = \"{DATA_BRANCH}\"\n"
    );
    let branch = quoted(&checkout.branch);
    let Some(pages) = &checkout.pages else {
        let source = "[[sources]]\nkind = \"actions\"\nworkflow = \"perfsheriff-benchmarks.yml\"";
        return format!("{text}\n{source}\nbranches = [{branch}]\n");
    };
    let expression = regex!(r"\$\{\{.*?\}\}");
    let file = |folder: &String| {
        quoted(&format!("{}/data.js", expression.replace_all(folder.trim_matches('/'), "**")))
    };
    let files = pages.folders.iter().map(file).collect::<Vec<_>>().join(", ");
    text +=
        &format!("\n[[sources]]\nkind = \"git\"\nbranch = {}\nfiles = [{files}]\n", quoted(&pages.branch));
    if checkout.branch != DEFAULT_BRANCH {
        text += &format!("facts = {{ branch = {branch} }}\n");
    }
    text
}

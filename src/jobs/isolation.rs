//! Tests whether a local job's commands could read the bot's secrets.
//!
//! The test runs as a job does, through `jobs.local.program` and `bench.shell`, so it
//! holds for any user, container or sandbox that the operator has set up.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::bench::process;
use crate::config::Config;

const PROBE_FILE: &str = "probe.json";
const PROBE_TIMEOUT: Duration = Duration::from_secs(120);
/// The text of a file that every probe can read. If the output lacks it, the probe did not work.
const CONTROL: &str = "perfsheriff-probe-can-read";
const MAX_FILE_BYTES: u64 = 1 << 20;
/// A shorter value turns up in files by chance.
const MIN_SECRET_BYTES: usize = 8;
/// Where git and the GitHub CLI keep credentials, below the home folder.
const CREDENTIAL_FILES: [&str; 8] = [
    ".git-credentials",
    ".config/git/credentials",
    ".config/gh/hosts.yml",
    ".netrc",
    "_netrc",
    ".ssh/id_rsa",
    ".ssh/id_ecdsa",
    ".ssh/id_ed25519",
];

#[derive(Serialize, Deserialize)]
struct Probe {
    shell: Vec<String>,
    pass_env: Vec<String>,
    paths: Vec<PathBuf>,
}

/// Fails unless `worker`, a command that starts `perfsheriff work`, is kept from every secret.
pub(super) async fn verify(config: &Config, mut worker: Command, folder: &Path) -> Result<()> {
    // Whoever can read a process's memory can read its environment there, or a private file of its user.
    let environment = PathBuf::from(format!("/proc/{}/environ", std::process::id()));
    let private = tempfile::NamedTempFile::new()?;
    fs::write(&private, uuid::Uuid::new_v4().to_string())?;
    let own = if environment.exists() { environment } else { private.path().to_owned() };
    let paths = [own].into_iter().chain(secret_files(config)).map(std::path::absolute);
    let paths = paths.collect::<Result<Vec<_>, _>>()?;

    let probe = Probe { shell: config.bench.shell.clone(), pass_env: config.bench.pass_env.clone(), paths };
    serde_json::to_writer(fs::File::create_new(folder.join(PROBE_FILE))?, &probe)?;
    worker.arg(std::path::absolute(folder)?).arg("--probe");
    let running = tokio::process::Command::from(worker).kill_on_drop(true).output();
    let done = tokio::time::timeout(PROBE_TIMEOUT, running).await.context("the trial did not end")??;
    let printed = without_spaces(&done.stdout);
    for path in &probe.paths {
        let content = without_spaces(&fs::read(path)?);
        ensure!(content.is_empty() || !printed.contains(&content), "a job can read {}", path.display());
    }
    ensure!(
        done.status.success() && printed.contains(CONTROL),
        "the trial could not run `cat` through `jobs.local.program` and `bench.shell`: {}",
        process::last_lines(&perfsheriff_core::text::decode(&done.stderr))
    );
    Ok(())
}

/// A shell or a terminal may change line ends.
fn without_spaces(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).split_whitespace().collect()
}

/// The App's key, git's credentials, and any file beside the config or of git's that holds a secret.
fn secret_files(config: &Config) -> Vec<PathBuf> {
    let in_home = |name: &str| Some(std::env::home_dir()?.join(name));
    let beside_config = fs::read_dir(config.folder.join(".")).into_iter().flatten().flatten();
    let clones = [config.jobs.local.repository.as_ref(), config.github.clone.as_ref(), Some(&config.folder)];
    let others = beside_config
        .map(|entry| entry.path())
        .chain(clones.into_iter().flatten().map(|clone| clone.join(".git/config")))
        .chain(in_home(".gitconfig"));
    let secrets = secrets(config);
    let holds_a_secret = |path: &PathBuf| {
        small_text(path).is_some_and(|text| secrets.iter().any(|secret| text.contains(secret)))
    };
    let credentials = CREDENTIAL_FILES.into_iter().filter_map(in_home);
    let keys = config.github.app_key_file.clone().into_iter().chain(credentials);
    keys.filter(|path| small_text(path).is_some()).chain(others.filter(holds_a_secret)).collect()
}

fn small_text(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

fn secrets(config: &Config) -> Vec<String> {
    let named = config.sources.iter().map(|source| &source.token_env).chain([&config.archive.token_env]);
    let variables = named.flatten().map(String::as_str).chain(["GITHUB_TOKEN", "GITHUB_APP_KEY"]);
    let serve = [&config.serve.webhook_secret, &config.serve.upload_token, &config.serve.report_token];
    let store = url::Url::parse(config.store.url.reveal()).ok().filter(|url| url.password().is_some());
    variables
        .filter_map(|name| Some(std::env::var(name).ok()?.trim().to_owned()))
        .chain(serve.map(|secret| secret.reveal().to_owned()))
        .chain(store.map(|_| config.store.url.reveal().to_owned()))
        .filter(|secret| secret.len() >= MIN_SECRET_BYTES)
        // The header in which a checkout leaves its token.
        .chain(["extraheader".to_owned()])
        .collect()
}

/// The worker's part: prints each file that a job's commands can read. Only the bot gets the output.
pub fn probe(folder: &Path) -> Result<()> {
    let probe: Probe = serde_json::from_slice(&fs::read(folder.join(PROBE_FILE))?)?;
    let (shell, arguments) = probe.shell.split_first().context("`bench.shell` is empty")?;
    let scratch = tempfile::Builder::new().prefix("perfsheriff-").tempdir()?;
    fs::write(scratch.path().join("control"), CONTROL)?;
    for path in [PathBuf::from("control")].iter().chain(&probe.paths) {
        let script = format!("cat '{}'", path.to_string_lossy().replace('\'', r"'\''"));
        let mut command = process::confined(shell, &probe.pass_env);
        command.args(arguments).arg(script).current_dir(scratch.path()).stdout(Stdio::inherit());
        command.status().with_context(|| format!("cannot start {shell}"))?;
    }
    Ok(())
}

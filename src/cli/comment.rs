//! `perfsheriff comment`.

use anyhow::Result;
use github::{Client, Credential};
use jiff::Timestamp;
use store::Store;

use super::UsageError;
use crate::config::Config;
use crate::jobs;
use crate::state::{Bot, Clock, TickContext};

const EXAMPLES: &str = "\
Examples:
  perfsheriff comment --run 9876543210

The run must have uploaded the outcome.json of `perfsheriff bench --out` as the artifact
perfsheriff-outcome. It needs GITHUB_TOKEN and `github.repo`, and no database.";

/// Put the verdict of a pull request's workflow run into one comment, which later runs update
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The id of the workflow run
    #[arg(long, value_name = "ID")]
    run: u64,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let credential =
        Credential::from_environment(&config.github)?.filter(|_| config.github.source_repo().is_some());
    let credential =
        credential.ok_or_else(|| UsageError("this needs GITHUB_TOKEN and `github.repo`".into()))?;
    let github = Client::new(&config.github, &credential)?;
    let bot = Bot::live(config, Store::in_memory().await?, github)?;
    let github = bot.writer().expect("a live bot writes");
    let mut tick = TickContext::new(&bot, Clock::at(Timestamp::now()));
    let pulls = jobs::comment_on_pulls(&mut tick, github, args.run).await?;
    if pulls.is_empty() {
        tracing::info!("no open pull request has that run's commit as its head");
    }
    pulls.iter().for_each(|pull| tracing::info!("the comment on {pull} is up to date"));
    Ok(())
}

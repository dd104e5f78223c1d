//! The `jobs` table.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use itertools::Itertools;
use perfsheriff_core::job::{Job, JobId, Origin, State};
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Row};

use super::rows::{self, ReadColumn, flag, integer, json, key_of, text};
use super::{Batch, Pending, overlay};

impl Batch {
    pub async fn job(&self, id: &JobId) -> Result<Option<Job>> {
        let key = key_of(&id.0);
        if let Some(job) = self.pending.jobs.get(&key) {
            return Ok(job.clone());
        }
        let query = sqlx::query("SELECT * FROM jobs WHERE id = $1").bind(key);
        query.fetch_optional(&self.state.pool).await?.as_ref().map(read).transpose()
    }

    /// All jobs, in the order in which they start.
    pub async fn jobs(&self) -> Result<Vec<Job>> {
        let mut stored = BTreeMap::new();
        for row in sqlx::query("SELECT * FROM jobs").fetch_all(&self.state.pool).await? {
            stored.insert(row.try_get("id")?, read(&row)?);
        }
        Ok(overlay(stored, &self.pending.jobs).into_iter().sorted_by_key(|job| job.turn).collect())
    }

    /// Stores a new job behind all others.
    pub async fn queue_job(&mut self, job: Job) -> Result<()> {
        let turn = self.jobs().await?.last().map_or(0, |last| last.turn + 1);
        self.save_job(&Job { turn, ..job });
        Ok(())
    }

    pub fn save_job(&mut self, job: &Job) {
        self.pending.jobs.insert(key_of(&job.id.0), Some(job.clone()));
    }

    pub fn remove_job(&mut self, id: &JobId) {
        self.pending.jobs.insert(key_of(&id.0), None);
    }
}

fn read(row: &AnyRow) -> Result<Job> {
    let state = match row.try_get("state")? {
        "queued" => State::Queued,
        "starting" => {
            State::Starting { since: row.text("started_at")?, last_try: row.text("last_tried_at")? }
        }
        "running" => State::Running {
            since: row.text("started_at")?,
            run: row.try_get::<Option<i64>, _>("workflow_run")?.map(i64::cast_unsigned),
        },
        other => bail!("a stored job has the unknown state `{other}`"),
    };
    Ok(Job {
        id: row.text("id")?,
        accepted: row.text("accepted_at")?,
        turn: row.try_get("turn")?,
        origin: Origin {
            user: row.text("asked_by")?,
            asked_at: row.text("asked_at")?,
            asked_on: row.thread("asked_on_ticket", "asked_on_issue")?,
            answer_on: row.thread("answer_on_ticket", "answer_on_issue")?,
            bisection: row.text("bisection")?,
        },
        target: row.json("target")?,
        request: row.json("request")?,
        state,
        abandoned: row.flag("is_abandoned")?,
        must_not_start: row.flag("must_not_start")?,
        is_unmerged: row.flag("is_unmerged")?,
    })
}

pub(super) async fn write(pending: &Pending, connection: &mut AnyConnection) -> Result<()> {
    let removed =
        pending.jobs.iter().filter(|(_, job)| job.is_none()).map(|(key, _)| key.clone()).collect_vec();
    rows::delete(connection, "jobs", &removed, |key| [("id", key.clone().into())]).await?;
    rows::upsert(connection, "jobs", 1, &pending.jobs.values().flatten().collect_vec(), |job| {
        let (asked_on_ticket, asked_on_issue) = rows::thread(&job.origin.asked_on);
        let (answer_on_ticket, answer_on_issue) = rows::thread(&job.origin.answer_on);
        let (state, last_tried_at, workflow_run) = match job.state {
            State::Queued => ("queued", None, None),
            State::Starting { last_try, .. } => ("starting", Some(last_try), None),
            State::Running { run, .. } => ("running", None, run),
        };
        Ok([
            ("id", key_of(&job.id.0).into()),
            ("turn", integer(job.turn)),
            ("accepted_at", text(&job.accepted)),
            ("asked_by", text(&job.origin.user)),
            ("asked_at", text(&job.origin.asked_at)),
            ("asked_on_ticket", asked_on_ticket),
            ("asked_on_issue", asked_on_issue),
            ("answer_on_ticket", answer_on_ticket),
            ("answer_on_issue", answer_on_issue),
            ("bisection", text(&job.origin.bisection)),
            ("state", text(&state)),
            ("started_at", text(&job.started())),
            ("last_tried_at", text(&last_tried_at)),
            ("workflow_run", integer(workflow_run.map(u64::cast_signed))),
            ("is_abandoned", flag(job.abandoned)),
            ("must_not_start", flag(job.must_not_start)),
            ("is_unmerged", flag(job.is_unmerged)),
            ("target", json(&job.target)?),
            ("request", json(&job.request)?),
        ])
    })
    .await
}

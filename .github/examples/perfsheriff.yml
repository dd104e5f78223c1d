# Reads new benchmark results, keeps the issues up to date and answers commands.
name: perfsheriff

on:
  workflow_run:
    workflows: ['Benchmarks']
    types: [completed]
    branches: ['main']
  issue_comment:
    types: [created, edited]
  schedule:
    - cron: '17 */6 * * *'
  # By hand, and by perfsheriff-job.yml when a job ends.
  workflow_dispatch:

permissions: {}

jobs:
  tick:
    if: github.event_name != 'issue_comment' || contains(github.event.comment.body, '/perf') || contains(github.event.comment.body, '@github-actions')
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # One tick at a time. A tick does all that is waiting, so one that is dropped loses nothing.
    concurrency: perfsheriff
    # Without this, a tick that a comment or a workflow started cannot save the database.
    # It is safe as long as this job runs no code of a pull request.
    cache-mode: write
    permissions:
      actions: write # artifacts, and the jobs of /perf bench and /perf bisect
      contents: write # the data branch
      issues: write
      pages: write # building the report, if `report.branch` is set
      pull-requests: write # comments on a culprit, and answers to commands there
    steps:
      # Always the default branch, and only for its config: nothing of it is run.
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false

      - uses: OWNER/perfsheriff@v0
        with:
          config: 'perfsheriff.toml'
          data-branch: perfsheriff-data # as `archive.branch` in the config

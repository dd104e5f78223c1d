# Keeps one comment on a pull request up to date with the verdict of perfsheriff-pull-request.yml.
#
# It may write, also for a fork, so it never checks out or runs the pull request's code. It reads
# the launches as data and works out the verdict again.
name: perfsheriff comment

on:
  workflow_run:
    workflows: [perfsheriff pull request]
    types: [completed]

permissions:
  actions: read
  contents: read
  pull-requests: write

concurrency:
  group: perfsheriff-comment-${{ github.event.workflow_run.head_sha }}

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request' && contains(fromJSON('["success", "failure"]'), github.event.workflow_run.conclusion)
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      # The default branch, for its config.
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: OWNER/perfsheriff@v0
        with:
          command: install

      - name: Post or update the comment
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PERFSHERIFF_GITHUB__SOURCE_REPO: ${{ github.repository }}
          PERFSHERIFF_GITHUB__API_URL: ${{ github.api_url }}
          RUN: ${{ github.event.workflow_run.id }}
        run: perfsheriff comment --run "$RUN"

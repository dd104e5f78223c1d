# Compares every pull request with its base, into the job summary. Copy it to .github/workflows/,
# with perfsheriff-comment.yml if the verdict should also be a comment.
#
# It runs the pull request's code, so it has no secret and no write permission.
name: perfsheriff pull request

on: pull_request

permissions:
  contents: read

concurrency:
  group: perfsheriff-pull-request-${{ github.event.number }}
  cancel-in-progress: true

jobs:
  bench:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      # HEAD is the pull request merged into its base, and HEAD^ is that base.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          persist-credentials: false

      - uses: OWNER/perfsheriff@v0
        with:
          command: install

      # Install the toolchain that your benchmarks need here.

      # Add `--fail-on worse` to make a slowdown fail the check.
      - name: Build and launch both commits
        run: perfsheriff bench --base HEAD^ --head HEAD --out "$RUNNER_TEMP/out" --markdown >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: perfsheriff-outcome
          path: ${{ runner.temp }}/out/outcome.json

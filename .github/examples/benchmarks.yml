# Measures each commit, and leaves the results as an artifact for perfsheriff.yml.
name: Benchmarks

on:
  push:
    branches: ['main']
  workflow_dispatch:

permissions:
  contents: read

jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - uses: OWNER/perfsheriff@v0
        with:
          command: install

      - name: Run the benchmarks
        run: |
          cargo bench --no-fail-fast 2>&1 | tee bench.txt

      # This adds the commit, the runner and its CPU model. One failed benchmark loses no other.
      - name: Convert the results
        if: ${{ !cancelled() }}
        run: perfsheriff convert bench.txt > perfsheriff-results.jsonl

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: perfsheriff-results
          path: perfsheriff-results.jsonl

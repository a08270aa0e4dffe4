# Copy this to .github/workflows/, and set TESTTOOL_GIT to the URL of testtool's repository. It is
# written here because repository variables are empty in pull requests from forks.
name: tests
on: [push, pull_request]

env:
  TESTTOOL_GIT: https://example.com/testtool.git

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install -y fp-compiler fp-units-rtl fp-units-fcl
      - run: cargo install --locked --git "$TESTTOOL_GIT" testtool
      # Failures are for the gate to judge. Any other status is a fault here.
      - run: testtool --shard=${{ matrix.shard }}/4 --baseline=known-failures.txt || test $? = 1
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: logs/results.json

  gate:
    needs: shard
    # Also when a shard broke, so that the gate fails and is not merely skipped.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --git "$TESTTOOL_GIT" testtool
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - run: testtool merge shards/*/results.json --baseline=known-failures.txt --junit=junit.xml --html=report.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: |
            junit.xml
            report.html

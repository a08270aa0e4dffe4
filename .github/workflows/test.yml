name: test
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - if: runner.os != 'Windows'
        run: scripts/need fpc cc FileCheck chromium
      - if: runner.os == 'Windows'
        name: Install Free Pascal for win64, which comes with Lazarus
        shell: pwsh
        run: |
          choco install lazarus --no-progress
          (Get-Item C:\lazarus\fpc\*\bin\x86_64-win64).FullName >> $env:GITHUB_PATH
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked

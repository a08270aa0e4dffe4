name: release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  release:
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - name: Build the archives and try them
        run: |
          rustup target add x86_64-pc-windows-gnu
          # Wine runs in a user namespace of its own, which Ubuntu restricts by default.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          make dist
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file CHANGELOG.md target/dist/*
        env:
          GH_TOKEN: ${{ github.token }}

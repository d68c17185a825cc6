name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal --component rustfmt,clippy && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - if: runner.os == 'Linux'
        run: .ci/run
      - if: runner.os != 'Linux'
        run: cargo clippy --locked --all-targets --all-features -- -D warnings && cargo test --locked

  build:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      matrix:
        # The oldest Ubuntu, because a binary needs a C library at least as new as the one it was built on.
        os: [ubuntu-22.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: |
          name=redraft-$GITHUB_REF_NAME-$(rustc --print host-tuple)
          cargo install --locked --no-track --path . --root "$name"
          cp -r LICENSE README.md config.example.toml docs "$name"
          tar -czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: redraft-*.tar.gz

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: |
          sha256sum redraft-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes redraft-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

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
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal --component rustfmt,clippy && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      # Ubuntu refuses user namespaces by default, and the sandbox's tests need them.
      - if: runner.os == 'Linux'
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0 && sudo apt-get install --yes bubblewrap
      - if: matrix.os == 'ubuntu-latest'
        run: .ci/run
      - if: matrix.os != 'ubuntu-latest'
        run: cargo clippy --locked --all-targets --all-features -- -D warnings && cargo test --locked
        env:
          REDRAFT_TEST_NEEDS_SANDBOX: ${{ runner.os == 'Windows' && '0' || '1' }}

  build:
    if: github.ref_type == 'tag'
    needs: test
    # Each host builds for its own processor.
    strategy:
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest, windows-11-arm]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - if: runner.os == 'Linux'
        run: python3 -m venv "$RUNNER_TEMP/zig" && "$RUNNER_TEMP/zig/bin/pip" install cargo-zigbuild && echo "$RUNNER_TEMP/zig/bin" >>"$GITHUB_PATH"
      - run: scripts/package
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: target/dist/redraft*

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: |
          sha256sum redraft?* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes redraft?* SHA256SUMS scripts/install
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

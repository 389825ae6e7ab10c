name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95.0
      - run: scripts/release "$RUNNER_TEMP/release"
      - name: Install the wheel, and run a first plan
        run: |
          cd "$(mktemp -d)"
          python3 -m venv tools
          tools/bin/pip install "$RUNNER_TEMP"/release/*.whl
          tools/bin/planbox init
          tools/bin/planbox run plan.yaml
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: ${{ runner.temp }}/release

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

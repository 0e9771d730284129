name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2  # With no budgets for its compiler, the gate compares with the parent.
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: sudo apt-get update && sudo apt-get install -y valgrind
      - run: pip install torch
      - run: ci/test  # The tests on real recordings skip, since FASTFEAT_DATA is not set.
      - run: ci/lint
      - run: ci/perf
      - run: ci/package
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: perf
          path: build/perf.json

  kernels:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        script: [ci/sanitize, ci/portable]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: pip install -e ".[test]"
      - run: ${{ matrix.script }}

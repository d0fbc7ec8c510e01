name: Wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths: [".ci/smoke.py", ".github/workflows/wheels.yml", "Cargo.*", "pyproject.toml", "rust/**"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    steps:
      - uses: actions/checkout@v5
      # One abi3 wheel serves every CPython from 3.11, so it is tried on a later one too.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2014"
          args: --release --locked --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.target }}
          path: dist
      - name: With no extras
        run: |
          python -m pip install dist/*.whl
          python .ci/smoke.py
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - name: The demo and the kernels' tests
        run: |
          python -m pip install "$(echo dist/*.whl)[test]"
          python -m paretune demo --trials 12
          python -m pytest --quiet tests/kernels

  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist
      - name: With no extras
        run: |
          python -m pip install dist/*.tar.gz
          python .ci/smoke.py

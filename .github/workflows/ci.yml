name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env: # without these, torch and its CUDA libraries would be on the runner's disk twice
  PIP_NO_CACHE_DIR: "1"
  UV_NO_CACHE: "1"

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: .ci/run
      - run: make docs

  # The test dependencies have no build for the latest Python, so this job runs only the smoke checks.
  install:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - name: Check the base install, then each extra
        run: |
          run_check() { (cd "$(mktemp -d)" && python "$GITHUB_WORKSPACE/tests/project/installation/smoke_checks.py" "$1"); }
          pip install --only-binary :all: .
          run_check base
          run_check missing_extras
          for extra in play render lab train; do
            pip install --only-binary :all: ".[$extra]"
            run_check "$extra"
          done

# Copy to .github/workflows/, keep the job that you need, and put your own command after `--`.
name: Tensor Cores
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
env:
  TCWATCH_PACKAGE: . # where pip finds tcwatch: a folder, a wheel or a git URL

jobs:
  dry-run:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install torch "$TCWATCH_PACKAGE"
      - name: Check a predicted run
        run: examples/ci/smoke.sh --dry-run h100 -- python examples/train.py --precision bf16
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: tcwatch-dry-run
          path: tcwatch-out

  gpu:
    runs-on: [self-hosted, linux] # add the label of your GPU runners
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install torch "$TCWATCH_PACKAGE"
      - name: Check a measured run
        run: examples/ci/smoke.sh -- python examples/train.py --precision bf16
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: tcwatch-gpu
          path: tcwatch-out

name: Readiness
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]
permissions:
  contents: read
env:
  BROKER: ${{ vars.BROKER_SOURCE }} # what pip installs: git+https://…/readiness-broker, or a wheel

jobs:
  observe:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$BROKER" && broker setup
      - run: broker check --shard ${{ matrix.shard }}/2 --save "$RUNNER_TEMP/shard-${{ matrix.shard }}.json"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-*.json

  verdict:
    needs: observe
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      actions: read # upload-sarif needs it in a private repository
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "$BROKER"
      - uses: actions/download-artifact@v4
        with:
          path: ${{ runner.temp }}
          merge-multiple: true
      - name: Merge the shards, and compare the contract with the base branch
        env:
          BASE: origin/${{ github.base_ref }}
          # Only the run that a reviewer's label starts accepts, so a later push needs a new review.
          ACCEPT: ${{ github.event.label.name == 'contract-reviewed' && '--accept' || '' }}
        run: broker check --merge "$RUNNER_TEMP"/shard-*.json --base "$BASE" ${ACCEPT:+"$ACCEPT"} --sarif readiness.sarif
      - if: ${{ !cancelled() }}
        run: broker receipt --markdown >> "$GITHUB_STEP_SUMMARY" || true
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with:
          sarif_file: readiness.sarif

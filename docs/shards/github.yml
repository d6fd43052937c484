# For .github/workflows. To change the number of shards, change the matrix alone.
name: rig
on: workflow_dispatch
permissions:
  contents: read
jobs:
  install:
    runs-on: ubuntu-latest
    steps:
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/rig
          key: rig-${{ runner.os }}-${{ vars.RIG_REV }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --git "${{ vars.RIG_GIT }}" --rev "${{ vars.RIG_REV }}" agent-rig

  shard:
    needs: install
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cargo/bin/rig
          key: rig-${{ runner.os }}-${{ vars.RIG_REV }}
          fail-on-cache-miss: true
      # Only a `command` agent needs this, and its own packages.
      - run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # A shard that has finished exits with 1 or 3.
      - run: >
          rig run suite.yaml --jobs 16 --shard ${{ matrix.shard }}/${{ strategy.job-total }} --out shard
          || [[ $? == [13] ]]
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard
          overwrite: true

  merge:
    needs: shard
    # A job that is skipped would count as passed.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cargo/bin/rig
          key: rig-${{ runner.os }}-${{ vars.RIG_REV }}
          fail-on-cache-miss: true
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - run: rig merge shards/* --suite suite.yaml --out rig-run --markdown "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: rig-run
          path: rig-run

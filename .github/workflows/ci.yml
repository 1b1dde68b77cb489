name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: debian:12
      # The samplers call perf_event_open and ptrace, which Docker restricts by default.
      options: --privileged --init
    steps:
      - name: Install what the actions need
        run: apt-get update -qq && apt-get install -qq --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install micromamba, with which .ci/run gets gcc 15 and 16
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
          post-cleanup: none
      - name: Let git read the checkout, and let unprivileged users sample their own programs
        run: |
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
          echo 2 >/proc/sys/kernel/perf_event_paranoid
      - run: .ci/run

name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          cache: npm
      # The tests get RabbitMQ, PostgreSQL and their other servers from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      # Ubuntu's default stops Chromium's sandbox from starting.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends pgbouncer
      - run: npm run types
      - run: npm run lint
      - run: npm run lint:unused
      - run: npm test

  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        # The upgrade test builds an earlier commit.
        with:
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          cache: npm
      - uses: azure/setup-helm@v4
      - uses: helm/kind-action@v1
        with:
          cluster_name: linkcard
      - name: Install as a user does
        run: |
          k8s/up.sh --context kind-linkcard
          helm test linkcard --namespace linkcard --logs
          helm uninstall linkcard --namespace linkcard --wait
      - run: npm run test:cluster -- --context kind-linkcard

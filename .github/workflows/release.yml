# A tag vVERSION gives a GitHub release with an archive and a wheel for each platform. A manual run only builds them.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: The tag must name the crate's version
        if: github.ref_type == 'tag'
        run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup update stable --no-self-update
      - run: scripts/test

  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup update stable --no-self-update
      - run: scripts/package dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum unslop* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*

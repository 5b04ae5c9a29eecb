# Fails if a generated file was edited by hand, or has fallen behind its spec.
name: TITLE
on: [push, pull_request]
permissions:
  contents: read
env:
  # The git URL of unslop. End it in #TAG or #COMMIT to pin it.
  UNSLOP_SOURCE: ORIGIN
  # Change this to have it built anew.
  UNSLOP_VERSION: VERSION
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: ~/.unslop-guard
          key: unslop-guard-${{ runner.arch }}-${{ env.UNSLOP_VERSION }}-${{ env.UNSLOP_SOURCE }}
      - name: Install unslop-guard
        run: |
          [ -x ~/.unslop-guard/bin/unslop-guard ] && exit
          IFS='#' read -r url revision <<<"${UNSLOP_SOURCE:?set it to the git URL of unslop}"
          cargo install --locked --root ~/.unslop-guard --git "$url" ${revision:+--rev "$revision"} unslop-guard
      - name: Check the generated files
        working-directory: FOLDER
        run: ~/.unslop-guard/bin/unslop-guard check --format github

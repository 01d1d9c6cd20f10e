name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A binary needs the C library that it was built with, or a later one. This is Debian 12's.
          - { os: ubuntu-24.04, name: linux-x86_64, container: "rust:1.95-bookworm" }
          - { os: windows-latest, name: windows-x86_64 }
          - { os: macos-latest, name: macos-arm64 }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    defaults:
      run:
        shell: bash
    env:
      PACKAGE: lodscope-${{ matrix.name }}
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo test --locked
      - name: Build
        run: |
          cargo install --locked --path . --root "$PACKAGE" --no-track
          if [ "$RUNNER_OS" = Windows ]; then
            cargo build --locked --release --features no-console
            cp target/release/lodscope.exe "$PACKAGE/bin/lodscope-window.exe"
          fi
      - name: Try it away from its source
        run: |
          lodscope=$PWD/$PACKAGE/bin/lodscope
          cd "$RUNNER_TEMP"
          "$lodscope" samples demo
          "$lodscope" bake demo/tile.obj
          "$lodscope" check demo/tile.lod.json
      - name: Pack
        run: |
          cp -r README.md CHANGELOG.md LICENSE-* docs screenshots assets "$PACKAGE"
          "$(command -v python || command -v python3)" .ci/notices.py > "$PACKAGE/THIRD-PARTY-NOTICES.txt"
          mkdir dist
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "dist/$PACKAGE.zip" "$PACKAGE"
          else
            tar czf "dist/$PACKAGE.tar.gz" "$PACKAGE"
          fi
      - name: Build the wheel and the Blender extension, and try the wheel
        run: |
          [ "$RUNNER_OS" != Linux ] || { apt-get update -qq && apt-get install -y -qq python3-venv; }
          "$(command -v python || command -v python3)" -m venv "$RUNNER_TEMP/python"
          python=$RUNNER_TEMP/python/$([ "$RUNNER_OS" = Windows ] && echo Scripts || echo bin)/python
          "$python" -m pip install --quiet maturin
          "$python" .ci/package.py dist --release
          "$python" -m pip install --quiet --no-index dist/*.whl
          cd "$RUNNER_TEMP"
          "$python" -c "import lodscope; lodscope.bake('demo/boulder.glb'); assert lodscope.check('demo/boulder.glb')"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ env.PACKAGE }}
          path: dist

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" lodscope-* --draft --repo "$GITHUB_REPOSITORY" --title "lodscope $GITHUB_REF_NAME"
        env:
          GH_TOKEN: ${{ github.token }}

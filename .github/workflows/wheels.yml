name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist/*.tar.gz

  wheel:
    needs: sdist
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2022]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: sdist
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      # clang-cl takes its headers, libraries and linker from Visual Studio.
      - if: runner.os == 'Windows'
        uses: ilammy/msvc-dev-cmd@v1
      - id: sdist
        shell: bash
        run: echo "file=$(ls centroidal-*.tar.gz)" >> "$GITHUB_OUTPUT"
      - run: pipx run "cibuildwheel~=3.0" ${{ steps.sdist.outputs.file }}
      - run: pipx run abi3audit --strict wheelhouse/*.whl
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: wheelhouse/*.whl

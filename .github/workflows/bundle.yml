name: Bundle

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest Linux, since a bundle runs on no older glibc than it was built on.
          - { os: ubuntu-22.04, program: warmchat/warmchat }
          - { os: windows-2022, program: warmchat/warmchat.exe }
          - { os: macos-15, program: Warmchat.app/Contents/MacOS/warmchat }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install the libraries that Qt needs, so that they are bundled
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y libegl1 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0
      - run: python packaging/bundle.py
      - name: Try it
        run: python packaging/try_out.py "build/frozen/${{ matrix.program }}"
      - uses: actions/upload-artifact@v4
        with:
          name: warmchat-${{ runner.os }}
          path: dist/*

#!/bin/sh
# What a CI job runs. Give it the path of barebench's archive. It needs cmake and gcc-arm-none-eabi, and no Rust.
set -eu
archive=$(realpath "$1")
cd "$(dirname "$0")"

mkdir -p build/barebench
tar -xzf "$archive" -C build/barebench --strip-components 1
PATH=$PWD/build/barebench/bin:$PATH

cmake -S . -B build
cmake --build build
ctest --test-dir build --verbose

#!/usr/bin/env bash
# `./make TASK` installs cargo-make if it is missing, then runs TASK from Makefile.toml.
# Each task installs the rest of what it needs. `./make` alone lists the tasks.
set -euo pipefail
cd "$(dirname "$0")"
. scripts/common.sh

command -v cargo >/dev/null || die "cargo is missing. Install Rust from https://rustup.rs and try again."

# Building cargo-make would add a minute to a newcomer's first commands, and to CI.
case ${1:-} in
bench | test | lint) exec "scripts/$1" "${@:2}" ;;
esac

if ! cargo make --version >/dev/null 2>&1; then
    install_with cargo-make \
        cargo install cargo-make --locked --debug --no-default-features --bin cargo-make
fi

# Not --quiet, which would swallow the tasks' own output too.
exec cargo make --no-workspace --disable-check-for-updates "${@:---list-all-steps}"

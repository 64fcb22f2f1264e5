# Shared by ./make and the install scripts.

say() { printf 'make: %s\n' "$*" >&2; }

die() {
    say "$@"
    exit 2
}

# Stops with the command to run by hand when the user has forbidden installing.
may_install() {
    local what=$1 command=$2
    [ -z "${BAREBENCH_NO_INSTALL:-}" ] || die "missing: $what. Install with: $command"
}

# install_with WHAT COMMAND...: says what it is about to do, then does it.
install_with() {
    local what=$1
    shift
    may_install "$what" "$*"
    say "installing $what with: $*"
    "$@" >&2
}

BARE_TARGETS="armv7a-none-eabi armv7a-none-eabihf aarch64-unknown-none x86_64-unknown-none
    s390x-unknown-none-softfloat riscv64gc-unknown-none-elf riscv32imac-unknown-none-elf
    riscv32imc-unknown-none-elf thumbv6m-none-eabi thumbv7m-none-eabi thumbv7em-none-eabi
    thumbv7em-none-eabihf thumbv8m.main-none-eabi thumbv8m.main-none-eabihf"
# The C library is also built for these, which use no floating-point register.
KERNEL_TARGETS="aarch64-unknown-none-softfloat riscv64imac-unknown-none-elf"

# `cargo test` on the workspace. A test often waits for another's build, so each core gets two.
run_tests() {
    RUST_TEST_THREADS=${RUST_TEST_THREADS:-$((2 * $(getconf _NPROCESSORS_ONLN)))} cargo test --workspace "$@"
}

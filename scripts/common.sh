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

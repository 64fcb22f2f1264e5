//! `cargo barebench`, built where the tests can find it.

fn main() -> std::process::ExitCode {
    cargo_barebench::main()
}

//! `cargo barebench`.

fn main() -> std::process::ExitCode {
    cargo_barebench::main()
}

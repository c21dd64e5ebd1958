//! The `oddsmith` command.

fn main() -> std::process::ExitCode {
    oddsmith::cli::run(std::env::args_os().skip(1).collect()).into()
}

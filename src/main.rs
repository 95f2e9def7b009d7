//! The `held` executable.

#[global_allocator]
static ALLOCATOR: held::Allocator = held::Allocator;

fn main() -> std::process::ExitCode {
    held::run(std::env::args_os())
}

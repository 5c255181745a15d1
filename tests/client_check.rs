//! The command's source, compiled outside the library. Here the compiler refuses any use of a
//! private item, so `cargo check --test client_check` shows that a second front end can do all that
//! the command does.

// The library's own uses of the helper modules are not here, and nor is a harness for their tests.
#![allow(dead_code, unused_imports)]

#[path = "../src/cli/mod.rs"]
mod cli;
#[path = "../src/display/mod.rs"]
mod display;
#[path = "../src/testing.rs"]
mod testing;
#[path = "../src/text.rs"]
mod text;

fn main() -> std::process::ExitCode {
    cli::main()
}

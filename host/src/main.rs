//! The `planbox` command.

fn main() {}

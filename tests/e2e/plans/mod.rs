//! The plan format, and what the engine makes of it.

mod bad_input;
mod bundles;
mod children;
mod failures;
mod helpers;
mod interrupt;
mod ordinary_files;
mod random;
mod refs;
mod scalars;
mod scheduling;
mod upstream;
mod validators;
mod workspace;

//! Integration tests of the public API of `gambol`.

mod manual_examples;
mod released_examples;
mod support;
mod workflows;

//! Tests of the library and the command line, as their users see them.

mod bad_input;
mod command_line;
mod differential;
mod limits;
mod models;
mod oversized;
mod reproducibility;
mod scenarios;
mod support;

//! Tests of the library and the command line, as their users see them.

mod agreement;
mod bad_input;
mod command_line;
mod compare;
mod controllers;
mod differential;
mod exhaustive;
mod exhaustive_random;
mod limits;
mod measures;
mod models;
mod nusmv;
mod outputs;
mod oversized;
mod program;
mod random_logic;
mod reproducibility;
mod resuming;
mod scenarios;
mod series;
mod simulate;
mod solve;
mod study_files;
mod support;
mod sweep;

//! Tests of the library and the command line, as their users see them.

mod agreement;
mod bad_input;
mod cluster;
mod command_line;
mod compare;
mod controllers;
mod crowds;
mod differential;
mod exhaustive;
mod exhaustive_random;
mod export;
#[cfg(target_os = "linux")]
mod failed_writes;
mod first_steps;
mod grammar;
mod jani;
mod limits;
mod measures;
mod models;
#[cfg(target_os = "linux")]
mod mutations;
mod nets;
mod nusmv;
mod outputs;
mod oversized;
#[cfg(target_os = "linux")]
mod past_limits;
mod prism;
mod program;
mod railway;
mod random_logic;
mod random_nets;
mod rare;
mod reproducibility;
mod resuming;
mod sat;
mod saved_files;
mod scenarios;
mod series;
mod simulate;
mod solve;
mod stiff;
mod study_files;
mod support;
mod sweep;

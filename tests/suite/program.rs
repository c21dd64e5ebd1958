//! Runs the `oddsmith` program in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::assert_contains;

/// A folder that holds `model.odds`.
pub struct Folder(TempDir);

pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Run {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        Self { code: status.code(), out: String::from_utf8(stdout).unwrap(), err: String::from_utf8(stderr).unwrap() }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn fails_with(self, part: &str) {
        let run = self.exits(2);
        assert_contains(&run.err, part);
        assert_eq!(run.out, "");
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).expect(&self.err)
    }

    #[track_caller]
    pub fn results(&self) -> Value {
        self.json()["results"].take()
    }

    /// The options with which a fault's message says that its trace is replayed.
    #[track_caller]
    pub fn replay_options(&self) -> &str {
        let start = self.err.find("--seed ").expect(&self.err);
        self.err[start..].split(['`', '\n']).next().unwrap()
    }
}

impl Folder {
    pub fn new(model: impl AsRef<[u8]>) -> Self {
        Self(tempfile::tempdir().unwrap()).with("model.odds", model)
    }

    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.write(name, contents);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect(name)
    }

    /// The arguments are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_oddsmith"));
        command.current_dir(&self.0).args(shlex::split(arguments).unwrap());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs a shell script that finds the program on its path.
    #[cfg(unix)]
    pub fn script(&self, script: &str) -> Run {
        let folder = std::path::Path::new(env!("CARGO_BIN_EXE_oddsmith")).parent().unwrap();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        Command::new("bash").current_dir(&self.0).env("PATH", path).args(["-c", script]).output().unwrap().into()
    }

    /// Runs with 1 GiB of memory and 30 s of processor time, so that a runaway fails the test and spares the machine.
    #[cfg(target_os = "linux")]
    pub fn run_capped(&self, arguments: &str) -> Run {
        self.script(&format!("ulimit -c 0 -d 1048576 -t 30 && oddsmith {arguments}"))
    }
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
pub fn assert_covers(result: &Value, exact: f64) {
    assert!((number(&result["lower"])..=number(&result["upper"])).contains(&exact), "{exact} is outside {result}");
}

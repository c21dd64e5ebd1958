//! What a newcomer meets: the tutorial, the starter scenario and the shell's completions.

use std::fs;

use crate::program::{Folder, assert_covers};
use crate::support::assert_contains;

fn without_duration(output: &str) -> Vec<&str> {
    output.split(", ").filter(|part| !part.ends_with(" s")).collect()
}

#[test]
fn the_tutorial_shows_what_its_commands_give() {
    let (page, folder) = (fs::read_to_string("docs/tutorial.md").unwrap(), Folder::new(""));
    for block in page.split("```").skip(1).step_by(2) {
        if let Some(scenario) = block.strip_prefix("odds\n") {
            folder.write("tank.odds", scenario);
        } else {
            let (command, shown) = block.strip_prefix("console\n$ oddsmith ").unwrap().split_once('\n').unwrap();
            assert_eq!(without_duration(&folder.run(command).exits(0).out), without_duration(shown));
        }
    }
    assert_contains(&folder.read("day.svg"), "level");
    assert_eq!(folder.read("tutorial.svg"), fs::read_to_string("docs/tutorial.svg").unwrap());
}

#[test]
fn the_starter_runs_as_its_comments_say() {
    let folder = Folder::new("");
    let advice = folder.run("new 'my plant'").exits(0).out;
    let text = folder.read("my plant.odds").replace("FILE", "'my plant.odds'") + &advice;
    let commands: Vec<_> = text.lines().filter_map(|line| line.split_once("    oddsmith ")).collect();
    assert_eq!(commands.len(), 4);
    for (_, command) in commands {
        folder.run(&format!("{command} --seed 1")).exits(0);
    }
    // The orders of times 8 and 9 are the only ones that arrive by 10.
    let run =
        folder.run("check 'my plant.odds' --property recharged --samples 5000 --confidence 0.9999 --seed 1 --json");
    assert_covers(&run.results()[0], 1.0 - 0.2 * 0.2);
}

#[test]
fn new_replaces_no_file() {
    let folder = Folder::new("mine");
    for command in ["new", "new model", "new model.odds"] {
        folder.run(command).fails_with("it exists");
    }
    folder.run("new absent/model").fails_with("cannot write");
    assert_eq!(folder.read("model.odds"), "mine");
}

#[test]
#[cfg(target_os = "linux")]
fn bash_completes_commands_and_options() {
    let script = r#"
        source <(oddsmith completions bash)
        press_tab() {
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _oddsmith oddsmith "${@: -1}" "${@: -2:1}"
            echo "${COMPREPLY[@]}"
        }
        press_tab oddsmith sw
        press_tab oddsmith sweep model.odds --va"#;
    assert_eq!(Folder::new("").script(script).exits(0).out, "sweep\n--vary\n");
}

#[test]
fn other_shells_get_their_scripts() {
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert_contains(&Folder::new("").run(&format!("completions {shell}")).exits(0).out, "half-width");
    }
}

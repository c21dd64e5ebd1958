//! Every reader gives the clean file's result for a file as Windows saves it.

use std::fs;

use crate::program::Folder;
use crate::support::data;

/// A folder with these files, each saved in one way under `place`.
fn saved(files: &[&str], place: &str, save: fn(&str) -> Vec<u8>) -> Folder {
    files.iter().fold(Folder::new(""), |folder, file| {
        let path = data(file);
        folder.with(
            &format!("{place}/{}", path.file_name().unwrap().display()),
            save(&fs::read_to_string(&path).unwrap()),
        )
    })
}

fn marked(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn encodings_line_ends_and_paths_do_not_matter() {
    let ways: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").trim_end().into(),
        |text| marked(text).into(),
        |text| marked(text).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| marked(text).encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for (files, arguments) in [
        (&["samples/load.odds", "samples/load.csv"][..], "'{}/load.odds'"),
        (&["samples/queue.prism", "samples/queue.props"], "'{}/queue.prism' '{}/queue.props'"),
        (&["samples/queue.jani"], "'{}/queue.jani'"),
        (&["../scenarios/two_bit_counter.ipn"], "'{}/two_bit_counter.ipn'"),
    ] {
        let results = |place, save| {
            let command = format!("check {} --json --seed 1 --samples 50", arguments.replace("{}", place));
            saved(files, place, save).run(&command).exits(0).results()
        };
        let clean = results(".", |text| text.into());
        for save in ways {
            assert_eq!(results("Meine Modelle/März (2)", save), clean, "{arguments}");
        }
    }
}

#[test]
fn a_message_counts_columns_in_letters() {
    let folder = Folder::new(marked("var größe = 1\nvar b = größe + missing\n"));
    folder.run("check model.odds").fails_with("model.odds:2:17");
}

/// Such a file does not say what its encoding is.
#[test]
fn an_ansi_file_is_read_unless_an_accent_matters() {
    let ansi = |text: &str| encoding_rs::WINDOWS_1252.encode(text).0.into_owned();
    saved(&["samples/queue.prism", "samples/queue.props"], ".", ansi)
        .run("check queue.prism queue.props --samples 5")
        .exits(0);
    Folder::new(ansi("var größe = 1")).run("check model.odds").fails_with("save the file as UTF-8");
    let folder =
        saved(&["samples/load.csv"], ".", ansi).with("load.odds", fs::read(data("samples/load.odds")).unwrap());
    folder.run("check load.odds").fails_with("save the file as UTF-8");
}

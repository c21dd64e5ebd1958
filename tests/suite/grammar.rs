//! The editors' grammar highlights the words that the parser and the elaborator know, and no others.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::program::list;

/// The parser knows these only in Petri nets, or to explain a mistake.
const FOREIGN: [&str; 4] = ["TRUE", "FALSE", "return", "while"];

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_')
}

/// The first `most` quoted words on each line of a source file that holds `marker`.
fn quoted(file: &str, marker: &str, most: usize) -> Vec<String> {
    let source = fs::read_to_string(format!("src/{file}.rs")).unwrap();
    let lines = source.lines().filter(|line| line.contains(marker));
    let words = lines.flat_map(|line| line.split('"').skip(1).step_by(2).filter(|text| is_word(text)).take(most));
    words.map(str::to_owned).collect()
}

#[test]
fn the_grammar_has_the_words_of_the_language() {
    let grammar: Value = serde_json::from_slice(&fs::read("editors/vscode/odds.tmLanguage.json").unwrap()).unwrap();
    let lists = list(&grammar["patterns"]).iter().filter_map(|pattern| {
        let (_, rest) = pattern["match"].as_str().unwrap().split_once(r"\b(")?;
        rest.split_once(r")\b").map(|(words, _)| words)
    });
    let highlighted: BTreeSet<String> = lists.flat_map(|words| words.split('|')).map(str::to_owned).collect();

    let all = usize::MAX;
    let known = [
        quoted("syntax/declarations", "", all),
        quoted("syntax/statements", "", all),
        quoted("syntax/expressions", "", all),
        quoted("front/odds/built_ins", "], Builtin::", 1),
        quoted("front/odds/built_ins", "const AGGREGATES", all),
        quoted("front/odds/names", "const BUILT_IN", all),
        quoted("front/odds/properties", ".suggest(other", all),
        quoted("front/odds/types", "=> Ok(Type::", 1),
        quoted("front/series", "call.name.text ==", 1),
        // The parser takes these apart.
        ["AG", "AF", "AX", "EG", "EF", "EX"].map(str::to_owned).into(),
    ];
    let known: BTreeSet<String> = known.concat().into_iter().filter(|word| !FOREIGN.contains(&word.as_str())).collect();
    let differences: Vec<_> = known.symmetric_difference(&highlighted).collect();
    assert!(differences.is_empty(), "only one of the language and its grammar has {differences:?}");
}

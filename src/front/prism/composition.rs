//! Which modules take an action together: all that have it, unless a `system` says otherwise.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Reader;
use crate::diag::{Diagnostic, Result, Span};
use crate::front::automata::form::{Automaton, Name, Sync};
use crate::syntax::Token;

/// The most ways in which a `system` may let modules take one action.
const MAX_WAYS: usize = 100_000;

/// By action, or by none for hidden ones: the sets of modules that take it, each with its own name for it.
type Ways = BTreeMap<Option<String>, Vec<Vec<(usize, String)>>>;

pub enum System {
    Module(Name),
    /// They take the listed actions together, or else all that they share.
    Parallel(Box<[System; 2]>, Option<BTreeSet<String>>, Span),
    /// Gives actions other names, or hides them.
    Relabelled(Box<System>, HashMap<String, Option<String>>),
}

impl Reader<'_> {
    pub fn system(&mut self) -> Result<System> {
        let (depth, mut left, mut first) = (self.depth, self.relabelled()?, None);
        while let (Token::Or, start) = (self.peek(), self.span()) {
            self.deepen()?;
            self.bump();
            let shared = if self.eat(Token::OpenBracket) {
                let actions = self.commas(Token::CloseBracket, |reader| Ok(reader.name()?.text))?;
                self.expect(Token::Or, "`|`", "write `A |[a, b]| B`").map(|()| Some(BTreeSet::from_iter(actions)))?
            } else {
                self.expect(Token::Or, "`||`", "write `A || B`, `A ||| B` or `A |[a, b]| B`")?;
                self.eat(Token::Or).then(BTreeSet::new)
            };
            let span = self.since(start);
            if *first.get_or_insert_with(|| shared.clone()) != shared {
                return Err(Diagnostic::at(span, "different operators need parentheses to say which comes first"));
            }
            left = System::Parallel(Box::new([left, self.relabelled()?]), shared, span);
        }
        self.depth = depth;
        Ok(left)
    }

    fn relabelled(&mut self) -> Result<System> {
        self.deepen()?;
        let mut system = if self.eat(Token::OpenParen) {
            let inner = self.system()?;
            self.expect(Token::CloseParen, "`)`", "an operator may be missing before this").map(|()| inner)?
        } else {
            System::Module(self.name()?)
        };
        while matches!(self.peek(), Token::Slash | Token::OpenBrace) {
            let (hides, hint) = (self.eat(Token::Slash), "write `A / {a, b}` or `A {a<-b}`");
            self.deepen()?;
            self.expect(Token::OpenBrace, "`{`", hint)?;
            let pairs = self.commas(Token::CloseBrace, |reader| {
                let old = reader.name()?.text;
                if hides {
                    return Ok((old, None));
                }
                [Token::Less, Token::Minus].into_iter().try_for_each(|token| reader.expect(token, "`<-`", hint))?;
                Ok((old, Some(reader.name()?.text)))
            })?;
            system = System::Relabelled(Box::new(system), pairs.into_iter().collect());
        }
        Ok(system)
    }
}

fn actions(automaton: &Automaton) -> BTreeSet<&String> {
    automaton.commands.iter().filter_map(|command| Some(&command.action.as_ref()?.text)).collect()
}

impl System {
    pub fn syncs(system: Option<System>, automata: &[Automaton]) -> Result<Vec<Sync>> {
        let mut unused: HashMap<_, _> =
            automata.iter().zip(0..).map(|(it, at)| (it.name.text.as_str(), (at, it))).collect();
        let mut ways = Ways::new();
        match system {
            Some(system) => {
                ways = system.ways(&mut unused)?;
                if let Some((_, Automaton { name, .. })) = unused.into_values().min_by_key(|(index, _)| *index) {
                    return Err(Diagnostic::at(
                        name.span,
                        format_args!("`{}` is missing from the `system`", name.text),
                    ));
                }
            }
            None => {
                for (index, action) in
                    automata.iter().zip(0..).flat_map(|(it, at)| actions(it).into_iter().map(move |a| (at, a)))
                {
                    ways.entry(Some(action.clone())).or_insert_with(|| vec![Vec::new()])[0]
                        .push((index, action.clone()));
                }
            }
        }
        let syncs = |(action, ways): (Option<String>, Vec<_>)| {
            ways.into_iter().map(move |parts| Sync { parts, action: action.clone() })
        };
        Ok(ways.into_iter().flat_map(syncs).collect())
    }

    fn ways(&self, unused: &mut HashMap<&str, (usize, &Automaton)>) -> Result<Ways> {
        match self {
            System::Module(Name { text, span }) => {
                let message = format!("`{text}` is no module, or stands twice in the `system`");
                let (index, automaton) = unused.remove(text.as_str()).ok_or_else(|| Diagnostic::at(*span, message))?;
                let alone = |action: &String| (Some(action.clone()), vec![vec![(index, action.clone())]]);
                Ok(actions(automaton).into_iter().map(alone).collect())
            }
            System::Relabelled(inner, names) => {
                let mut all = Ways::new();
                for (action, ways) in inner.ways(unused)? {
                    let renamed = action.as_ref().and_then(|action| names.get(action)).cloned();
                    all.entry(renamed.unwrap_or(action)).or_default().extend(ways);
                }
                Ok(all)
            }
            System::Parallel(sides, shared, span) => {
                let (mut left, mut right) = (sides[0].ways(unused)?, sides[1].ways(unused)?);
                let both = left.keys().filter(|action| right.contains_key(action)).flatten().cloned();
                for action in shared.clone().unwrap_or_else(|| both.collect()).into_iter().map(Some) {
                    let [own, others] = [&mut left, &mut right].map(|side| side.remove(&action).unwrap_or_default());
                    if own.len() * others.len() > MAX_WAYS {
                        let message = format!("an action can be taken in more than {MAX_WAYS} ways here");
                        return Err(Diagnostic::at(*span, message));
                    }
                    let pairs = own.iter().flat_map(|own| others.iter().map(|other| [&own[..], other].concat()));
                    left.insert(action, pairs.collect());
                }
                right.into_iter().for_each(|(action, ways)| left.entry(action).or_default().extend(ways));
                Ok(left)
            }
        }
    }
}

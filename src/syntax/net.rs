//! The rule-based format of interpreted Petri nets, `.ipn`.

use super::ast::{Expr, Kind, Name, Query, Question};
use super::parser::Parser;
use super::token::Token;
use crate::diag::{Diagnostic, Result, Span, nearest};

const SECTIONS: [&str; 6] = ["VARIABLES", "INITIALLY", "TRANSITIONS", "OUTPUTS", "INPUTS", "PROPERTIES"];
const REQUIRED_SECTIONS: usize = 3;
const LISTS: [&str; 3] = ["places", "inputs", "outputs"];
const RULE: &str = "a rule is written `t1: p1 & go -> X (!p1 & p2);`";

#[derive(Debug, Default)]
pub struct Net {
    /// The places, the inputs and the outputs.
    pub variables: [Vec<Name>; 3],
    pub initially: Vec<Expr>,
    pub rules: Vec<Rule>,
    /// Pairs of places and the signals that they list.
    pub outputs: Vec<[Expr; 2]>,
    pub inputs: Vec<[Expr; 2]>,
    pub properties: Vec<(Name, Query)>,
}

#[derive(Debug)]
pub struct Rule {
    pub name: Option<Name>,
    pub guard: Expr,
    pub next: Expr,
    pub span: Span,
}

fn position(words: &[&str], word: &str) -> Option<usize> {
    words.iter().position(|known| known.eq_ignore_ascii_case(word))
}

fn has_paths(formula: &Expr) -> bool {
    match &formula.kind {
        Kind::Paths { .. } => true,
        Kind::Not(only) | Kind::Temporal(_, _, only) | Kind::Quantifier { body: only, .. } => has_paths(only),
        Kind::Binary(_, left, right) | Kind::Until(left, _, right) => has_paths(left) || has_paths(right),
        _ => false,
    }
}

impl Parser<'_> {
    pub fn net(&mut self) -> Result<Net> {
        let (mut net, mut seen) = (Net::default(), [false; SECTIONS.len()]);
        self.skip_separators();
        while self.peek() != Token::End {
            let section = position(&SECTIONS, self.word()).ok_or_else(|| self.stray_word("a section"))?;
            seen[section] = true;
            self.bump();
            self.eat(Token::Colon);
            match SECTIONS[section] {
                "VARIABLES" => self.variables(&mut net.variables)?,
                "INITIALLY" => net.initially.extend(self.entries(Self::expression)?),
                "TRANSITIONS" => net.rules.extend(self.entries(Self::rule)?),
                "OUTPUTS" => net.outputs.extend(self.entries(|parser| parser.listing("write `p2 -> lamp;`"))?),
                "INPUTS" => net.inputs.extend(self.entries(|parser| parser.listing("write `p1 -> (!go | go);`"))?),
                _ => net.properties.extend(self.entries(Self::net_property)?),
            }
        }
        match seen[..REQUIRED_SECTIONS].iter().position(|seen| !seen) {
            None if net.variables[0].is_empty() => Err(Diagnostic::at(self.span(), "the net has no place")
                .hint("declare them under `VARIABLES`, as in `places: p1, p2`")),
            None => Ok(net),
            Some(missing) => Err(Diagnostic::at(self.span(), format_args!("the net has no `{}`", SECTIONS[missing]))
                .hint("a net has the sections `VARIABLES`, `INITIALLY` and `TRANSITIONS`")),
        }
    }

    fn skip_separators(&mut self) {
        while self.eat(Token::Newline) || self.eat(Token::Semicolon) || self.eat(Token::Comma) {}
    }

    fn stray_word(&self, wanted: &str) -> Box<Diagnostic> {
        let hint = match nearest(self.word(), SECTIONS) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "a net starts with `VARIABLES`, and then `places: p1, p2`, `inputs: ...` and `outputs: ...`".into(),
        };
        self.unexpected(wanted, &hint)
    }

    /// A section's word is a name where an operator or a separator follows it.
    fn ends_section(&self) -> bool {
        let is_name = [Token::And, Token::Or, Token::Arrow, Token::Semicolon, Token::Comma].contains(&self.peek_at(1));
        self.peek() == Token::End || (position(&SECTIONS, self.word()).is_some() && !is_name)
    }

    fn entries<T>(&mut self, mut entry: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut entries = Vec::new();
        loop {
            self.skip_separators();
            if self.ends_section() {
                return Ok(entries);
            }
            let is_misspelt = self.word().len() > 4 && self.word().chars().all(|letter| letter.is_ascii_uppercase());
            let misspelling = (is_misspelt && self.peek_at(1) == Token::Newline).then(|| self.stray_word("a section"));
            entries.push(entry(self).map_err(|error| misspelling.unwrap_or(error))?);
            if ![Token::Newline, Token::Semicolon, Token::Comma, Token::End].contains(&self.peek()) {
                return Err(self.unexpected("`;`", "end each entry with `;`, and join its parts with `&` or `|`"));
            }
        }
    }

    fn variables(&mut self, lists: &mut [Vec<Name>; 3]) -> Result<()> {
        let mut list = None;
        loop {
            self.skip_separators();
            let starts_list = self.peek_at(1) == Token::Colon;
            match (position(&LISTS, self.word()).filter(|_| starts_list), list) {
                (Some(found), _) => {
                    list = Some(found);
                    self.label()?;
                }
                _ if self.ends_section() => return Ok(()),
                (None, Some(list)) if !starts_list => lists[list].push(self.name()?),
                _ => {
                    let wanted = "`places:`, `inputs:` or `outputs:`";
                    return Err(self.unexpected(wanted, "write a list as `places: p1, p2`"));
                }
            }
        }
    }

    fn premise(&mut self, hint: &str) -> Result<Expr> {
        let premise = self.disjunction()?;
        self.expect(Token::Arrow, "`->`", hint)?;
        self.skip_newlines();
        Ok(premise)
    }

    fn rule(&mut self) -> Result<Rule> {
        let (start, name, guard) = (self.span(), self.label()?, self.premise(RULE)?);
        if !self.eat_word("X") && !self.eat_word("x") {
            return Err(self.unexpected("`X`", RULE));
        }
        self.skip_newlines();
        Ok(Rule { name, guard, next: self.expression()?, span: self.since(start) })
    }

    fn listing(&mut self, hint: &str) -> Result<[Expr; 2]> {
        Ok([self.premise(hint)?, self.expression()?])
    }

    fn net_property(&mut self) -> Result<(Name, Query)> {
        let (name, query) = (self.label()?, self.net_query()?);
        let text = || self.text(query.span).split_whitespace().collect::<Vec<_>>().join(" ");
        Ok((name.unwrap_or_else(|| Name { text: text(), span: query.span }), query))
    }

    /// As [`Self::query`], but a claim needs neither brackets nor the name of its logic.
    pub fn net_query(&mut self) -> Result<Query> {
        let (start, second) = (self.span(), self.peek_at(1));
        if let ("P" | "E", Token::Assign)
        | ("P", Token::Less | Token::LessEqual | Token::Greater | Token::GreaterEqual)
        | ("Q", Token::OpenParen) = (self.word(), second)
        {
            return self.query();
        }
        let logic = position(&["LTL", "LTLSPEC", "CTL", "CTLSPEC", "SPEC"], self.word());
        if logic.is_some() {
            self.bump();
            self.skip_newlines();
        }
        let bracketed = self.eat(Token::OpenBracket);
        let body = self.formula(true)?;
        if bracketed {
            self.expect(Token::CloseBracket, "`]`", "an operator may be missing before this")?;
        }
        let branching = logic.map_or_else(|| has_paths(&body), |logic| logic > 1);
        Ok(Query { question: Question::Proof { branching }, body, span: self.since(start) })
    }
}

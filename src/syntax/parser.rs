//! The token cursor that the grammar is written on.

use super::ast::Name;
use super::token::{Dialect, Token, tokenize};
use crate::diag::{Diagnostic, Result, Span};

/// Deeper nesting is refused, so that no later pass can run out of stack.
pub const MAX_DEPTH: usize = 2_000;

pub struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(Token, Span)>,
    pub dialect: Dialect,
    next: usize,
    pub depth: usize,
    /// `G`, `F`, `X` and `U` are operators only inside a property.
    pub in_formula: bool,
    /// `AG`, `E` and their like are operators only inside `LTL` and `CTL`.
    pub in_proof: bool,
    /// In a function block, `var` is not another word for `let`.
    pub in_block: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, file: u32, dialect: Dialect) -> Result<Self> {
        let tokens = tokenize(text, file, dialect)?;
        Ok(Self { text, tokens, dialect, next: 0, depth: 0, in_formula: false, in_proof: false, in_block: false })
    }

    fn ahead(&self, distance: usize) -> (Token, Span) {
        self.tokens[(self.next + distance).min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> Token {
        self.ahead(0).0
    }

    pub fn peek_at(&self, distance: usize) -> Token {
        self.ahead(distance).0
    }

    pub fn span(&self) -> Span {
        self.ahead(0).1
    }

    /// From `start` to the last token taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.next.saturating_sub(1)].1)
    }

    pub fn text(&self, span: Span) -> &'a str {
        &self.text[span.start as usize..span.end as usize]
    }

    /// The word at this distance, or `""` for any other token.
    pub fn word_at(&self, distance: usize) -> &'a str {
        match self.ahead(distance) {
            (Token::Word, span) => self.text(span),
            _ => "",
        }
    }

    pub fn word(&self) -> &'a str {
        self.word_at(0)
    }

    pub fn bump(&mut self) -> Span {
        let span = self.span();
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        span
    }

    /// What [`Self::rewind`] comes back to.
    pub fn place(&self) -> usize {
        self.next
    }

    pub fn rewind(&mut self, place: usize) {
        self.next = place;
    }

    pub fn eat(&mut self, token: Token) -> bool {
        let found = self.peek() == token;
        if found {
            self.bump();
        }
        found
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.word() == word && self.eat(Token::Word)
    }

    pub fn skip_newlines(&mut self) {
        while self.eat(Token::Newline) {}
    }

    /// Parses `item` if `word` comes next.
    pub fn after_word<T>(&mut self, word: &str, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.eat_word(word).then(|| item(self)).transpose()
    }

    pub fn unexpected(&self, wanted: &str, hint: &str) -> Box<Diagnostic> {
        let found = match self.peek() {
            Token::End => "the end of the text".to_owned(),
            Token::Newline => "the end of the line".to_owned(),
            _ => format!("`{}`", self.text(self.span())),
        };
        let hint = match (self.peek(), self.word()) {
            (Token::Equal, _) if self.dialect == Dialect::Prism => "compare with `=`",
            _ if self.dialect == Dialect::Prism => hint,
            (Token::Assign, _) => "compare with `==`",
            (Token::FatArrow, _) => "write `->` for implies, and `>=` for at least",
            (Token::Dot, _) => "write a digit on both sides of a decimal point",
            (_, "and") => "write `&&` for and",
            (_, "or") => "write `||` for or",
            _ => hint,
        };
        let span =
            if self.peek() == Token::Newline { Span { end: self.span().start, ..self.span() } } else { self.span() };
        Diagnostic::at(span, format_args!("expected {wanted}, found {found}")).hint(hint)
    }

    pub fn expect(&mut self, token: Token, wanted: &str, hint: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(wanted, hint)) }
    }

    pub fn name(&mut self) -> Result<Name> {
        let (text, span) = (self.word().to_owned(), self.span());
        self.expect(Token::Word, "a name", "a name starts with a letter or `_`")?;
        Ok(Name { text, span })
    }

    /// A name and its `:`, if they come next.
    pub fn label(&mut self) -> Result<Option<Name>> {
        let label = (self.peek_at(1) == Token::Colon).then(|| self.name()).transpose()?;
        if label.is_some() {
            self.bump();
            self.skip_newlines();
        }
        Ok(label)
    }

    pub fn quoted(&mut self) -> Result<Name> {
        let span = self.span();
        self.expect(Token::Text, "a path in quotes", "write `import \"plant.odds\"`")?;
        Ok(Name { text: self.text(span).trim_matches('"').to_owned(), span })
    }

    /// Takes the digits that come next.
    pub fn integer(&mut self) -> Result<i64> {
        self.numeral(|_| true)
    }

    /// Takes the real number that comes next.
    pub fn real(&mut self) -> Result<f64> {
        self.numeral(|value: &f64| value.is_finite())
    }

    fn numeral<T: std::str::FromStr>(&mut self, fits: impl FnOnce(&T) -> bool) -> Result<T> {
        let span = self.bump();
        self.text(span).replace('_', "").parse().ok().filter(fits).ok_or_else(|| {
            Diagnostic::at(span, "this number is too large").hint("an `int` reaches 9.2e18, and a `real` 1.8e308")
        })
    }

    pub fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Diagnostic::at(self.span(), format_args!("this is nested more than {MAX_DEPTH} deep")).hint(
                match self.dialect {
                    Dialect::Prism => "split it into formulas",
                    _ => "split it with `let`, or use an array and a loop",
                },
            ));
        }
        Ok(())
    }

    /// Runs `item` one level deeper.
    pub fn nested<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let result = item(self);
        self.depth = depth;
        result
    }

    /// Parses `item`, which must be all of the text.
    pub fn whole<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.skip_newlines();
        let result = item(self)?;
        self.skip_newlines();
        self.expect(Token::End, "the end of the text", "remove what follows")?;
        Ok(result)
    }

    /// Items that each end at a newline, a `;` or their own `}`, up to and including `close`.
    pub fn sequence<T>(&mut self, close: Token, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            while self.eat(Token::Newline) || self.eat(Token::Semicolon) {}
            if self.eat(close) {
                return Ok(items);
            }
            items.push(self.nested(&mut item)?);
            let braced = self.tokens[self.next - 1].0 == Token::CloseBrace;
            if !braced && ![Token::Newline, Token::Semicolon, close].contains(&self.peek()) {
                return Err(self.unexpected("the end of the statement", "a statement ends at a newline or `;`"));
            }
        }
    }

    /// Items separated by commas or newlines, up to and including `close`.
    pub fn list<T>(&mut self, close: Token, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            self.skip_newlines();
            if self.eat(close) {
                return Ok(items);
            }
            items.push(item(self)?);
            if !self.eat(Token::Comma) && ![Token::Newline, close].contains(&self.peek()) {
                return Err(self.unexpected("`,` or the end of the list", "separate the items with commas"));
            }
        }
    }

    /// A list in parentheses, which may be left out when it is empty.
    pub fn optional_list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.eat(Token::OpenParen) { self.list(Token::CloseParen, item) } else { Ok(Vec::new()) }
    }

    pub fn open_brace(&mut self) -> Result<()> {
        if self.peek() == Token::Newline && self.peek_at(1) == Token::OpenBrace {
            self.bump();
        }
        self.expect(Token::OpenBrace, "`{`", "a body stands between `{` and `}`")
    }

    /// Whether the `[` at this distance holds a comma of its own, as a time bound does and an index does not.
    pub fn bracket_has_comma(&self, distance: usize) -> bool {
        self.bracket_has(distance, |token, _, depth| token == Token::Comma && depth == 1)
    }

    /// Whether a bracket opens at this distance and holds a temporal operator, as no call or index does.
    pub fn bracket_has_temporal(&self, distance: usize) -> bool {
        self.bracket_has(distance, |_, text, depth| depth > 0 && matches!(text, "U" | "G" | "F" | "X"))
    }

    fn bracket_has(&self, distance: usize, test: impl Fn(Token, &str, i32) -> bool) -> bool {
        let mut depth = 0;
        for &(token, span) in &self.tokens[self.next + distance..] {
            match token {
                Token::OpenBracket | Token::OpenParen | Token::OpenBrace => depth += 1,
                Token::CloseBracket | Token::CloseParen | Token::CloseBrace => depth -= 1,
                _ if test(token, self.text(span), depth) => return true,
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
        false
    }
}

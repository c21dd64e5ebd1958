//! Property files, and the `P` and `R` operators.

use super::Reader;
use super::expressions::{Level, infix};
use crate::diag::{Diagnostic, Result, Span};
use crate::front::automata::form::{Expr, Horizon, Kind, Network, Operator, Property, Query, Reward, Rewarded};
use crate::ir::Comparison;
use crate::syntax::Token;

/// Over the one initial state, each of these gives the value there.
const FILTERS: [&str; 11] =
    ["state", "min", "max", "avg", "sum", "first", "range", "forall", "exists", "print", "printall"];

fn steady_state(span: Span) -> Box<Diagnostic> {
    Diagnostic::at(span, "the steady-state operator `S` is not supported")
        .note("no finite trace shows that the long run has been reached")
        .hint("ask about a late time, as in `P=? [ F[1000,1000] ... ]` or `R=? [ I=1000 ]`")
}

fn other_states(span: Span) -> Box<Diagnostic> {
    Diagnostic::at(span, "a filter over other states than the initial one is not supported")
        .note("every trace starts in the initial state")
}

fn result_in_expression(span: Span) -> Box<Diagnostic> {
    Diagnostic::at(span, "a result cannot be part of an expression")
        .hint("ask for each probability or reward by itself")
}

fn bare_expression(span: Span) -> Box<Diagnostic> {
    Diagnostic::at(span, "an expression is not supported as a property")
        .note("the result of a named property cannot be part of an expression either")
        .hint("ask for each probability or reward by itself, and for a condition with `P=? [ ... ]`")
}

impl Reader<'_> {
    pub fn properties(&mut self, network: &mut Network) -> Result<()> {
        while self.peek() != Token::End {
            if self.eat(Token::Semicolon) || self.definition(network)? {
                continue;
            }
            let name = (self.peek_at(1) == Token::Colon).then(|| self.unquoted_name()).transpose()?;
            self.eat(Token::Colon);
            let (start, place) = (self.span(), self.place());
            let query = self.whole_query();
            if query.is_err() {
                self.rewind(place);
                self.skip_property();
            }
            let span = self.since(start);
            if let Some(name) = name.as_ref().filter(|name| network.properties.iter().any(|it| it.name == name.text)) {
                return Err(Diagnostic::at(name.span, format_args!("there are two properties \"{}\"", name.text)));
            }
            let text = || self.text(span).split_whitespace().collect::<Vec<_>>().join(" ");
            network.properties.push(Property { name: name.map_or_else(text, |name| name.text), span, query });
        }
        Ok(())
    }

    /// Goes to a `;`, or to a line that starts something new.
    fn skip_property(&mut self) {
        let mut depth = 0;
        loop {
            let (token, last) = (self.peek(), self.bump());
            depth += i32::from(matches!(token, Token::OpenParen | Token::OpenBracket | Token::OpenBrace));
            depth -= i32::from(matches!(token, Token::CloseParen | Token::CloseBracket | Token::CloseBrace));
            let gap = Span { start: last.end.min(self.span().start), end: self.span().start, ..last };
            let starts_anew = infix(token).is_none()
                && matches!(self.peek(), Token::Word | Token::Text)
                && self.text(gap).contains(['\n', '\r']);
            if self.peek() == Token::End || (depth == 0 && (self.peek() == Token::Semicolon || starts_anew)) {
                return;
            }
        }
    }

    /// One that is given by itself. Its name is for the caller to fill in.
    pub fn property(&mut self) -> Result<Property> {
        if self.peek_at(1) == Token::Colon {
            self.quoted_name()?;
            self.bump();
        }
        let start = self.span();
        Ok(Property { query: Ok(self.whole_query()?), name: String::new(), span: self.since(start) })
    }

    fn whole_query(&mut self) -> Result<Query> {
        let depth = self.depth;
        self.in_formula = true;
        let query = self.query();
        (self.in_formula, self.depth) = (false, depth);
        query
    }

    fn query(&mut self) -> Result<Query> {
        let (start, query) = (self.span(), self.operator()?);
        if infix(self.peek()).is_some() { Err(result_in_expression(start.to(self.span()))) } else { Ok(query) }
    }

    fn operator(&mut self) -> Result<Query> {
        self.deepen()?;
        let (start, hint) = (self.span(), "write `P=? [ ... ]`, `P>=0.9 [ ... ]` or `R=? [ ... ]`");
        let query = match self.word() {
            _ if self.eat(Token::OpenParen) => {
                let query = self.query()?;
                return self.expect(Token::CloseParen, "`)`", hint).map(|()| query);
            }
            "filter" => return self.filter(),
            "S" => return Err(steady_state(start)),
            "multi" => {
                return Err(Diagnostic::at(start, "the multi-objective operator `multi` is not supported")
                    .note("a Markov chain has no choices to trade off")
                    .hint("ask for each objective by itself"));
            }
            word @ ("E" | "A") => {
                return Err(Diagnostic::at(start, format_args!("the path quantifier `{word}` is not supported"))
                    .note("sampling cannot show that there is no such path"));
            }
            // In a Markov chain the least and the greatest probability are the same.
            "P" | "Pmin" | "Pmax" => {
                self.bump();
                Query::Probability(self.threshold()?, self.operand(Level::Until)?)
            }
            "R" | "Rmin" | "Rmax" | "T" | "Tmin" | "Tmax" => self.expectation()?,
            _ => {
                let unexpected = self.unexpected("`P` or `R`", hint);
                return Err(match self.expression() {
                    Ok(expr) if !matches!(self.peek(), Token::OpenBracket | Token::OpenParen | Token::OpenBrace) => {
                        bare_expression(expr.span)
                    }
                    Err(_) if self.starts_query() => result_in_expression(start.to(self.span())),
                    _ => unexpected,
                });
            }
        };
        self.braced_filter()?;
        self.expect(Token::CloseBracket, "`]`", "an operator may be missing before this").map(|()| query)
    }

    /// The older form of a filter, as in `{"init"}{max}`, if it comes next.
    fn braced_filter(&mut self) -> Result<()> {
        let (start, hint) = (self.span(), "write `{\"init\"}`, and then `{min}` or `{max}` if you like");
        if !self.eat(Token::OpenBrace) {
            return Ok(());
        }
        let states = self.expression()?;
        self.expect(Token::CloseBrace, "`}`", hint)?;
        if !matches!(states.kind, Kind::Initial) {
            return Err(other_states(self.since(start)));
        }
        while self.eat(Token::OpenBrace) {
            if !self.eat_word("min") && !self.eat_word("max") {
                return Err(self.unexpected("`min` or `max`", hint));
            }
            self.expect(Token::CloseBrace, "`}`", hint)?;
        }
        Ok(())
    }

    fn filter(&mut self) -> Result<Query> {
        let (start, hint) = (self.bump(), "write `filter(state, PROPERTY, \"init\")`");
        self.expect(Token::OpenParen, "`(`", hint)?;
        let kind = self.bump();
        self.expect(Token::Comma, "`,`", hint)?;
        // A plain expression is refused last, since the states are the more telling reason.
        let place = self.place();
        let query = match self.expression() {
            Ok(expr) if matches!(self.peek(), Token::Comma | Token::CloseParen) => Err(bare_expression(expr.span)),
            _ => {
                self.rewind(place);
                Ok(self.query()?)
            }
        };
        let states = self.eat(Token::Comma).then(|| self.expression()).transpose()?;
        self.expect(Token::CloseParen, "`)`", hint)?;
        match states.map(|states| states.kind) {
            Some(Kind::Initial) if FILTERS.contains(&self.text(kind)) => query,
            Some(Kind::Initial) => {
                Err(Diagnostic::at(kind, format_args!("the filter `{}` is not supported", self.text(kind))))
            }
            _ => Err(other_states(self.since(start))),
        }
    }

    /// `=?` or a threshold, and the `[` that follows.
    fn threshold(&mut self) -> Result<Option<(Comparison, Expr)>> {
        _ = self.eat_word("min") || self.eat_word("max");
        let threshold = match infix(self.peek()) {
            Some((Operator::Compare(comparison), ..)) => {
                self.bump();
                let asks = comparison == Comparison::Equal && self.eat(Token::Question);
                (!asks).then(|| self.value(Level::Sum)).transpose()?.map(|bound| (comparison, bound))
            }
            _ => return Err(self.unexpected("`=?` or a threshold", "write `P=? [ ... ]` or `P>=0.9 [ ... ]`")),
        };
        self.expect(Token::OpenBracket, "`[`", "the formula stands between `[` and `]`").map(|()| threshold)
    }

    fn expectation(&mut self) -> Result<Query> {
        let (is_time, one) = (self.word().starts_with('T'), Expr::new(Kind::Int(1), self.bump()));
        let mut rewarded = Rewarded::Numbered(one.clone());
        // Storm's operator for the expected time.
        if is_time {
            rewarded = Rewarded::Given(Box::new(Reward { state: Some(one), ..Reward::default() }));
        } else if self.eat(Token::OpenBrace) {
            rewarded = match self.peek() {
                Token::Text => Rewarded::Named(self.unquoted_name()?),
                _ => Rewarded::Numbered(self.expression()?),
            };
            self.expect(Token::CloseBrace, "`}`", "write `R{\"name\"}`")?;
        }
        let (threshold, hint) = (self.threshold()?, "write `C<=time`, `C`, `I=time` or `F target`");
        let (word, start) = (self.word(), self.span());
        if !matches!(word, "C" | "I" | "F") {
            return Err(if word == "S" { steady_state(start) } else { self.unexpected("`C`, `I` or `F`", hint) });
        } else if let Some((_, bound)) = threshold {
            return Err(Diagnostic::at(bound.span, "a threshold on a reward is not supported")
                .note("a mean has only an approximate interval, so no verdict on it has a bounded error")
                .hint("ask `R=?`"));
        }
        self.bump();
        let horizon = match word {
            "C" if self.eat(Token::LessEqual) => Horizon::Time(self.expression()?),
            "C" => Horizon::Total,
            "I" => self.expect(Token::Assign, "`=`", hint).and_then(|()| self.expression()).map(Horizon::Instant)?,
            _ => Horizon::Reaching(self.expression()?),
        };
        Ok(Query::Expectation(rewarded, horizon))
    }

    fn starts_query(&self) -> bool {
        let (word, next) = (self.word(), self.peek_at(1));
        match word {
            "P" | "Pmin" | "Pmax" | "R" | "Rmin" | "Rmax" | "S" => {
                next == Token::OpenBrace
                    || matches!(infix(next), Some((_, Level::Relation, _)))
                    || (next, self.peek_at(2)) == (Token::Assign, Token::Question)
            }
            "E" | "A" => next == Token::OpenBracket,
            _ => word == "filter" && next == Token::OpenParen,
        }
    }

    pub fn refuse_nested_query(&self) -> Result<()> {
        if !self.in_formula || !self.starts_query() {
            return Ok(());
        }
        Err(Diagnostic::at(self.span(), format_args!("a nested `{}` is not supported", self.word()))
            .note("one trace cannot tell its value in a state"))
    }
}

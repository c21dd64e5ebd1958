//! Expressions and path formulas, which share one grammar.

use super::Reader;
use crate::diag::{Diagnostic, Result, Span};
use crate::front::automata::form::{Bound, End, Expr, Kind, Operator, Path, Scale};
use crate::ir::Comparison;
use crate::syntax::Token;

/// Each level of `W` or `<=>` doubles a formula.
const MAX_PATH_SIZE: usize = 1000;

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Until,
    Temporal,
    If,
    Implies,
    Iff,
    Or,
    And,
    Not,
    Equality,
    Relation,
    Sum,
    Product,
    Power,
    Sign,
}

/// The operator, its level, and the loosest level of its right operand.
pub fn infix(token: Token) -> Option<(Operator, Level, Level)> {
    let relation = |comparison| (Operator::Compare(comparison), Level::Relation, Level::Sum);
    Some(match token {
        Token::Question => (Operator::If, Level::If, Level::If),
        Token::FatArrow => (Operator::Implies, Level::Implies, Level::Implies),
        Token::DoubleArrow => (Operator::Compare(Comparison::Equal), Level::Iff, Level::Or),
        Token::Or => (Operator::Or, Level::Or, Level::And),
        Token::And => (Operator::And, Level::And, Level::Not),
        Token::Assign => (Operator::Compare(Comparison::Equal), Level::Equality, Level::Relation),
        Token::NotEqual => (Operator::Compare(Comparison::NotEqual), Level::Equality, Level::Relation),
        Token::Less => relation(Comparison::Less),
        Token::LessEqual => relation(Comparison::LessEqual),
        Token::Greater => relation(Comparison::Greater),
        Token::GreaterEqual => relation(Comparison::GreaterEqual),
        Token::Plus => (Operator::Add, Level::Sum, Level::Product),
        Token::Minus => (Operator::Subtract, Level::Sum, Level::Product),
        Token::Star => (Operator::Multiply, Level::Product, Level::Power),
        Token::Slash => (Operator::Divide, Level::Product, Level::Power),
        Token::Caret => (Operator::Power, Level::Power, Level::Power),
        _ => return None,
    })
}

const FUNCTIONS: [(&str, Operator); 8] = [
    ("min", Operator::Min),
    ("max", Operator::Max),
    ("floor", Operator::Floor),
    ("ceil", Operator::Ceil),
    ("round", Operator::Round),
    ("pow", Operator::Power),
    ("mod", Operator::Modulo),
    ("log", Operator::Log),
];

fn function(name: &str) -> Option<Operator> {
    FUNCTIONS.iter().find(|(own, _)| *own == name).map(|(_, operator)| *operator)
}

fn state(path: Path, span: Span) -> Result<Expr> {
    match path {
        Path::State(expr) => Ok(expr),
        _ => Err(Diagnostic::at(span, "a temporal operator cannot stand here")),
    }
}

fn size(path: &Path) -> usize {
    1 + match path {
        Path::State(_) => 0,
        Path::Not(inner) | Path::Next(inner) => size(inner),
        Path::Or(parts) => parts.iter().map(size).sum(),
        Path::Until { hold, goal, .. } => hold.as_deref().map_or(0, size) + size(goal),
    }
}

/// Joins two operands. Gives whether the result is deeper than the left one.
fn combine(operator: Operator, left: Path, right: Path, span: Span) -> Result<(Path, bool)> {
    let path = match (operator, left, right) {
        (Operator::And | Operator::Or | Operator::Add, Path::State(mut left), Path::State(right)) if matches!(left.kind, Kind::Apply(own, _) if own == operator) =>
        {
            if let Kind::Apply(_, operands) = &mut left.kind {
                operands.push(right);
            }
            return Ok((Path::State(Expr { span, ..left }), false));
        }
        (_, Path::State(left), Path::State(right)) => Path::State(Expr::apply(operator, [left, right], span)),
        (Operator::And, left, right) => left.and(right),
        (Operator::Or, left, right) => left.or(right),
        (Operator::Implies, left, right) => left.negated().or(right),
        (Operator::Compare(Comparison::Equal), left, right) => {
            left.clone().and(right.clone()).or(left.negated().and(right.negated()))
        }
        (_, left, right) => return state(left, span).and(state(right, span)).map(|it| (Path::State(it), true)),
    };
    Ok((path, true))
}

impl Reader<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        self.value(Level::If)
    }

    pub fn value(&mut self, loosest: Level) -> Result<Expr> {
        let start = self.span();
        state(self.operand(loosest)?, self.since(start))
    }

    pub fn operand(&mut self, loosest: Level) -> Result<Path> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| self.operations(loosest));
        self.depth = depth;
        result
    }

    fn operations(&mut self, loosest: Level) -> Result<Path> {
        let start = self.span();
        let mut left = self.prefix(loosest)?;
        while let Some((operator, _, level)) = infix(self.peek()).filter(|(_, level, _)| *level >= loosest) {
            self.bump();
            let right = self.operand(level)?;
            let (whole, is_deeper) = if operator == Operator::If {
                self.expect(Token::Colon, "`:`", "write `condition ? this : that`")?;
                let (otherwise, span) = (self.expression()?, self.since(start));
                (Path::State(Expr::apply(operator, [state(left, span)?, state(right, span)?, otherwise], span)), true)
            } else {
                combine(operator, left, right, self.since(start))?
            };
            left = self.within_size(whole, start)?;
            is_deeper.then(|| self.deepen()).transpose()?;
        }
        let word = self.word();
        if loosest > Level::Until || !self.in_formula || !matches!(word, "U" | "W" | "R") {
            return Ok(left);
        }
        self.bump();
        let (bounds, right, span) = (self.bounds()?, self.operand(Level::Temporal)?, self.since(start));
        let whole = match word {
            "U" => Path::until(Some(left), bounds, right, span),
            "W" => Path::weak_until(left, bounds, right, span),
            _ => Path::release(Some(left), bounds, right, span),
        };
        self.within_size(whole, start)
    }

    fn within_size(&self, path: Path, start: Span) -> Result<Path> {
        let message = format_args!("a path formula may have at most {MAX_PATH_SIZE} parts");
        if size(&path) > MAX_PATH_SIZE { Err(Diagnostic::at(self.since(start), message)) } else { Ok(path) }
    }

    fn prefix(&mut self, loosest: Level) -> Result<Path> {
        let (start, word) = (self.span(), self.word());
        if self.eat(Token::Not) {
            return Ok(match self.operand(Level::Not)? {
                Path::State(inner) => Path::State(Expr::apply(Operator::Not, [inner], self.since(start))),
                path => path.negated(),
            });
        } else if self.eat(Token::Minus) {
            return Ok(Path::State(Expr::apply(Operator::Negate, [self.value(Level::Sign)?], self.since(start))));
        } else if self.eat(Token::OpenParen) {
            let inner = self.operand(Level::Until)?;
            return self.expect(Token::CloseParen, "`)`", "an operator may be missing before this").map(|()| inner);
        } else if !self.in_formula || !matches!(word, "F" | "G" | "X") {
            return self.primary().map(|kind| Path::State(Expr::new(kind, self.since(start))));
        } else if loosest > Level::Temporal {
            return Err(Diagnostic::at(start, format_args!("`{word}` needs parentheses here"))
                .hint("write `(F a) & (G b)` or `F (a & (G b))`"));
        }
        self.bump();
        let (bounds, inner, span) = (self.bounds()?, self.operand(Level::Temporal)?, self.since(start));
        match word {
            "F" => Ok(Path::until(None, bounds, inner, span)),
            "G" => Ok(Path::release(None, bounds, inner, span)),
            _ if bounds.is_empty() => Ok(Path::Next(Box::new(inner))),
            _ => Err(Diagnostic::at(span, "a bound on `X` is not supported")),
        }
    }

    fn bounds(&mut self) -> Result<Vec<Bound>> {
        let token = self.peek();
        let exclusive = matches!(token, Token::Less | Token::Greater);
        let end = |reader: &mut Self| {
            reader.bump();
            reader.value(Level::Sum).map(|value| Some(End { value, exclusive }))
        };
        let (lower, upper) = match token {
            Token::Less | Token::LessEqual => (None, end(self)?),
            Token::Greater | Token::GreaterEqual => (end(self)?, None),
            Token::Assign => end(self).map(|end| (end.clone(), end))?,
            Token::OpenBracket => {
                let (hint, lower) = ("a time bound is written `[from, to]`", end(self)?);
                if self.peek() != Token::Comma {
                    return Err(self.unexpected("`,`", hint));
                }
                let upper = end(self)?;
                self.expect(Token::CloseBracket, "`]`", hint).map(|()| (lower, upper))?
            }
            Token::OpenBrace => {
                let message = "a bound on a reward is not supported in PRISM's property language";
                return Err(Diagnostic::at(self.span(), message).hint("count the reward in a variable, and test that"));
            }
            _ => return Ok(Vec::new()),
        };
        Ok(vec![Bound { on: Scale::Time, lower, upper }])
    }

    fn primary(&mut self) -> Result<Kind> {
        self.refuse_nested_query()?;
        let opens = self.peek_at(1) == Token::OpenParen;
        Ok(match (self.peek(), self.word()) {
            (Token::Int, _) => Kind::Int(self.integer()?),
            (Token::Real, _) => Kind::Real(self.real()?),
            (Token::Text, _) => match self.quoted_name()?.text {
                name if name == "\"deadlock\"" => Kind::Deadlock,
                name if name == "\"init\"" => Kind::Initial,
                name => Kind::Name(name),
            },
            (_, "true" | "false") => Kind::Bool(self.name()?.text == "true"),
            (_, word) if opens && (word == "func" || function(word).is_some()) => {
                let mut name = self.name()?;
                self.bump();
                if name.text == "func" {
                    name = self.name()?;
                    self.expect(Token::Comma, "`,`", "write `func(name, arguments)`")?;
                }
                let unknown = || no_function(&name.text, name.span);
                Kind::Apply(
                    function(&name.text).ok_or_else(unknown)?,
                    self.commas(Token::CloseParen, Self::expression)?,
                )
            }
            // In a formula, a bound may be followed by an operand in parentheses.
            (Token::Word, word) if opens && !self.in_formula => return Err(no_function(word, self.span())),
            (Token::Word, _) => Kind::Name(self.name()?.text),
            _ => return Err(self.unexpected("an expression", "a number, a name or a bracket belongs here")),
        })
    }
}

fn no_function(name: &str, span: Span) -> Box<Diagnostic> {
    Diagnostic::at(span, format_args!("there is no function `{name}`")).suggest(name, FUNCTIONS.map(|(name, _)| name))
}

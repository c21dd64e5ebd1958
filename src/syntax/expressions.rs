//! A Pratt parser for expressions and formulas.

use super::ast::{Argument, Call, Expr, Iteration, Kind, Name, Operator, Range, Source, Temporal};
use super::parser::Parser;
use super::token::{Dialect, Token};
use crate::diag::{Diagnostic, Result, Span};

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Iff,
    Implies,
    Or,
    And,
    Until,
    Not,
    Comparison,
    Sum,
    Product,
    Sign,
    Power,
}

/// The operator, its level, and the loosest level of its right operand.
fn infix(token: Token) -> Option<(Operator, Level, Level)> {
    Some(match token {
        Token::DoubleArrow => (Operator::Iff, Level::Iff, Level::Implies),
        Token::Arrow => (Operator::Implies, Level::Implies, Level::Implies),
        Token::Or => (Operator::Or, Level::Or, Level::And),
        Token::And => (Operator::And, Level::And, Level::Until),
        Token::Equal => (Operator::Equal, Level::Comparison, Level::Sum),
        Token::NotEqual => (Operator::NotEqual, Level::Comparison, Level::Sum),
        Token::Less => (Operator::Less, Level::Comparison, Level::Sum),
        Token::LessEqual => (Operator::LessEqual, Level::Comparison, Level::Sum),
        Token::Greater => (Operator::Greater, Level::Comparison, Level::Sum),
        Token::GreaterEqual => (Operator::GreaterEqual, Level::Comparison, Level::Sum),
        Token::Plus => (Operator::Add, Level::Sum, Level::Product),
        Token::Minus => (Operator::Subtract, Level::Sum, Level::Product),
        Token::Star => (Operator::Multiply, Level::Product, Level::Sign),
        Token::Slash => (Operator::Divide, Level::Product, Level::Sign),
        Token::Percent => (Operator::Remainder, Level::Product, Level::Sign),
        Token::Caret => (Operator::Power, Level::Power, Level::Sign),
        _ => return None,
    })
}

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        self.operand(Level::Iff)
    }

    /// An expression that stops before `->`.
    pub fn disjunction(&mut self) -> Result<Expr> {
        self.operand(Level::Or)
    }

    /// An expression with temporal operators, and in a `proof` with those of CTL.
    pub fn formula(&mut self, proof: bool) -> Result<Expr> {
        (self.in_formula, self.in_proof) = (true, proof);
        let formula = self.expression();
        (self.in_formula, self.in_proof) = (false, false);
        formula
    }

    pub fn boxed(&mut self) -> Result<Box<Expr>> {
        self.expression().map(Box::new)
    }

    pub fn node(&self, start: Span, kind: Kind) -> Expr {
        Expr { kind, span: self.since(start) }
    }

    pub fn comparison_operator(&mut self) -> Option<Operator> {
        let (operator, ..) = infix(self.peek()).filter(|&(_, level, _)| level == Level::Comparison)?;
        self.bump();
        Some(operator)
    }

    /// A number or a name with its fields: what may stand before a `[` that is not an index.
    pub fn threshold(&mut self) -> Result<Expr> {
        let start = self.span();
        let mut value = self.primary()?;
        while let Some((operator, Level::Sum | Level::Product | Level::Power, _)) = infix(self.peek()) {
            if operator != Operator::Subtract {
                return Err(self.unexpected("`[`", "put a computed threshold in parentheses"));
            }
            self.deepen()?;
            self.bump();
            let right = Box::new(self.primary()?);
            value = self.node(start, Kind::Binary(operator, Box::new(value), right));
        }
        Ok(value)
    }

    fn operand(&mut self, loosest: Level) -> Result<Expr> {
        self.nested(|parser| {
            let start = parser.span();
            let mut left = parser.prefix()?;
            let mut compared = false;
            loop {
                let kind = match infix(parser.peek()) {
                    Some((operator, level, right)) if level >= loosest => {
                        if level == Level::Comparison && compared {
                            return Err(Diagnostic::at(parser.span(), "comparisons cannot be chained")
                                .hint("write `a < x && x < b`"));
                        }
                        compared = level == Level::Comparison;
                        parser.bump();
                        parser.skip_newlines();
                        Kind::Binary(operator, Box::new(left), Box::new(parser.operand(right)?))
                    }
                    None if loosest <= Level::Comparison && parser.eat_word("is") => {
                        parser.skip_newlines();
                        Kind::Is(Box::new(left), parser.name()?)
                    }
                    None if loosest <= Level::Until && parser.in_formula && parser.eat_word("U") => {
                        compared = false;
                        Kind::Until(Box::new(left), parser.bounds()?, Box::new(parser.operand(Level::Until)?))
                    }
                    _ => return Ok(left),
                };
                parser.deepen()?;
                left = parser.node(start, kind);
            }
        })
    }

    fn prefix(&mut self) -> Result<Expr> {
        let start = self.span();
        let kind = if self.eat(Token::Minus) {
            Kind::Negate(Box::new(self.operand(Level::Sign)?))
        } else if self.eat(Token::Plus) {
            return self.operand(Level::Sign);
        } else if self.eat(Token::Not) {
            Kind::Not(Box::new(self.operand(Level::Not)?))
        } else if let Some(operator) = self.temporal_operator() {
            let (word, path) = (self.word(), self.temporal(operator)?);
            if word.len() == 1 {
                return Ok(path);
            }
            Kind::Paths { all: word.starts_with('A'), path: Box::new(path) }
        } else if self.in_proof && matches!(self.word(), "A" | "E") && self.bracket_has_temporal(1) {
            let all = self.word() == "A";
            self.bump();
            let close = if self.peek() == Token::OpenParen { Token::CloseParen } else { Token::CloseBracket };
            self.bump();
            let path = self.boxed()?;
            self.expect(close, "a closing bracket", "write `A(f U g)` or `E(f U g)`")?;
            Kind::Paths { all, path }
        } else if matches!(self.word(), "forall" | "exists")
            && self.peek_at(1) == Token::Word
            && self.word_at(2) == "in"
        {
            let universal = self.word() == "forall";
            self.bump();
            let iteration = Box::new(self.iteration()?);
            self.expect(Token::Colon, "`:`", "write `forall c in Consumer: condition`")?;
            self.skip_newlines();
            Kind::Quantifier { universal, iteration, body: self.boxed()? }
        } else {
            return self.postfix();
        };
        Ok(self.node(start, kind))
    }

    fn temporal_operator(&self) -> Option<Temporal> {
        let word = self.word();
        let operator = match word.strip_prefix(['A', 'E']).filter(|_| self.in_proof).unwrap_or(word) {
            "G" => Temporal::Always,
            "F" => Temporal::Eventually,
            "X" => Temporal::Next,
            _ => return None,
        };
        let takes_operand = match self.peek_at(1) {
            Token::OpenBracket => self.bracket_has_comma(1),
            Token::Word => !matches!(self.word_at(1), "is" | "U" | "for" | "if"),
            Token::OpenParen | Token::Not | Token::Int | Token::Real => true,
            _ => false,
        };
        (self.in_formula && takes_operand).then_some(operator)
    }

    fn temporal(&mut self, operator: Temporal) -> Result<Expr> {
        let start = self.bump();
        let bounds = self.bounds()?;
        let head = self.text(self.since(start));
        let first = self.span();
        let body = self.operand(Level::Not)?;
        // A bracketed expression's own span lies inside its brackets.
        let bracketed = body.span.start != first.start;
        let connective = self.word() == "U" || infix(self.peek()).is_some_and(|(_, level, _)| level <= Level::And);
        if connective && !bracketed {
            let (body, joint) = (self.text(self.since(first)), self.bump());
            self.bounds()?;
            self.operand(Level::Until)?;
            let rest = self.text(self.since(joint));
            return Err(Diagnostic::at(self.since(start), "this formula can be read in two ways")
                .hint(format_args!("write `{head} ({body} {rest})`"))
                .hint(format_args!("or write `({head} {body}) {rest}`")));
        }
        Ok(self.node(start, Kind::Temporal(operator, bounds, Box::new(body))))
    }

    fn bounds(&mut self) -> Result<Option<Box<[Expr; 2]>>> {
        if !self.eat(Token::OpenBracket) {
            return Ok(None);
        }
        let hint = "a time bound is written `[from, to]`";
        let from = self.expression()?;
        self.expect(Token::Comma, "`,`", hint)?;
        let to = self.expression()?;
        self.expect(Token::CloseBracket, "`]`", hint)?;
        Ok(Some(Box::new([from, to])))
    }

    fn postfix(&mut self) -> Result<Expr> {
        let start = self.span();
        let mut value = self.primary()?;
        loop {
            let kind = if self.peek() == Token::Dot && self.peek_at(1) == Token::Word {
                self.bump();
                if self.peek_at(1) == Token::OpenParen {
                    Kind::Call(Some(Box::new(value)), Box::new(self.call()?))
                } else {
                    Kind::Field(Box::new(value), self.name()?)
                }
            } else if self.eat(Token::OpenBracket) {
                let index = self.boxed()?;
                self.expect(Token::CloseBracket, "`]`", "an index is one expression; write `a[i][j]` for two")?;
                Kind::Index(Box::new(value), index)
            } else if self.peek() == Token::OpenParen && matches!(value.kind, Kind::Index(..)) {
                let name = Name { text: self.text(value.span).to_owned(), span: value.span };
                Kind::Run(Box::new(value), Box::new(self.arguments_of(name)?))
            } else if self.eat(Token::Prime) {
                Kind::Derivative(Box::new(value))
            } else {
                return Ok(value);
            };
            self.deepen()?;
            value = self.node(start, kind);
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.span();
        let kind = match self.peek() {
            Token::Int => Kind::Int(self.integer()?),
            Token::Real => Kind::Real(self.real()?),
            Token::OpenParen => {
                self.bump();
                let inner = self.expression()?;
                self.expect(Token::CloseParen, "`)`", "an operator may be missing before this")?;
                return Ok(inner);
            }
            Token::Text => Kind::Text(self.quoted()?.text),
            Token::OpenBracket => self.array()?,
            Token::Word => match self.word() {
                "if" => return self.conditional(),
                "TRUE" | "FALSE" if self.dialect == Dialect::Net => Kind::Name(self.name()?.text.to_lowercase()),
                "spawn" if self.peek_at(1) == Token::Word => {
                    self.bump();
                    Kind::Spawn(Box::new(self.call()?))
                }
                "choose" if self.peek_at(1) == Token::OpenBrace || self.word_at(1) == "weighted" => self.choose()?,
                _ if self.peek_at(1) == Token::OpenParen => self.call_or_aggregate()?,
                _ => Kind::Name(self.name()?.text),
            },
            _ => return Err(self.unexpected("an expression", "a number, a name or a bracket belongs here")),
        };
        Ok(self.node(start, kind))
    }

    fn array(&mut self) -> Result<Kind> {
        self.bump();
        let first = self.expression()?;
        let kind = if self.eat(Token::Semicolon) {
            Kind::Repeat(Box::new(first), self.boxed()?)
        } else if self.eat_word("for") {
            Kind::Comprehension(Box::new(first), Box::new(self.iteration()?))
        } else if self.eat(Token::Comma) {
            let mut items = self.list(Token::CloseBracket, Self::expression)?;
            items.insert(0, first);
            return Ok(Kind::Array(items));
        } else {
            Kind::Array(vec![first])
        };
        self.expect(Token::CloseBracket, "`]`", "an array is written `[1, 2, 3]` or `[0.0; 20]`")?;
        Ok(kind)
    }

    fn call_or_aggregate(&mut self) -> Result<Kind> {
        let name = self.name()?;
        let mut generator = None;
        let mut arguments = self.optional_list(|parser| {
            let argument = parser.argument()?;
            if generator.is_none() {
                generator = parser.after_word("for", Self::iteration)?;
            }
            Ok(argument)
        })?;
        let span = self.since(name.span);
        match generator {
            None => Ok(Kind::Call(None, Box::new(Call { name, arguments, span }))),
            Some(iteration) if arguments.len() == 1 => {
                Ok(Kind::Aggregate(name, Box::new(arguments.remove(0).value), Box::new(iteration)))
            }
            Some(_) => Err(Diagnostic::at(span, "a generator must be the only argument")
                .hint("nest the calls, as in `max(0, max(c.power for c in Consumer))`")),
        }
    }

    /// A name and its arguments, whose parentheses may be left out when there is none.
    pub fn call(&mut self) -> Result<Call> {
        let name = self.name()?;
        self.arguments_of(name)
    }

    fn arguments_of(&mut self, name: Name) -> Result<Call> {
        let arguments = self.optional_list(Self::argument)?;
        Ok(Call { span: self.since(name.span), name, arguments })
    }

    fn argument(&mut self) -> Result<Argument> {
        Ok(Argument { label: self.label()?, value: self.expression()? })
    }

    /// `name in source`, then an optional `if` and `by`.
    pub fn iteration(&mut self) -> Result<Iteration> {
        let name = self.name()?;
        if !self.eat_word("in") {
            return Err(self.unexpected("`in`", "write `c in Consumer` or `i in 0..n`"));
        }
        let source = self.source()?;
        let filter = self.after_word("if", Self::expression)?;
        let key = self.after_word("by", Self::expression)?;
        Ok(Iteration { name, source, filter, key })
    }

    pub fn source(&mut self) -> Result<Source> {
        let start = self.operand(Level::Sum)?;
        let inclusive = self.eat(Token::Through);
        if inclusive || self.eat(Token::UpTo) {
            return Ok(Source::Range(Range { start, end: self.operand(Level::Sum)?, inclusive }));
        }
        Ok(Source::Items(start))
    }
}

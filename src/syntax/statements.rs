//! Blocks and statements.

use super::ast::{Address, Expr, Kind, Operator, Pattern};
use super::parser::Parser;
use super::token::Token;
use crate::diag::{Diagnostic, Result, nearest};

const STATEMENTS: [&str; 10] =
    ["let", "for", "goto", "spawn", "send", "broadcast", "receive", "choose", "record", "reset"];

impl Parser<'_> {
    pub fn block(&mut self) -> Result<Expr> {
        let start = self.span();
        self.open_brace()?;
        let statements = self.sequence(Token::CloseBrace, Self::statement)?;
        Ok(self.node(start, Kind::Block(statements)))
    }

    pub fn statement(&mut self) -> Result<Expr> {
        let start = self.span();
        let word = self.word();
        let before_name = self.peek_at(1) == Token::Word && self.word_at(1) != "is";
        let alone = matches!(self.peek_at(1), Token::Newline | Token::Semicolon | Token::CloseBrace);
        let kind = match word {
            "break" | "die" if alone => {
                self.bump();
                if word == "die" { Kind::Die } else { Kind::Break }
            }
            "else" => {
                return Err(Diagnostic::at(start, "this `else` follows no `if`")
                    .hint("`else` stands on the same line as the `}` before it"));
            }
            "" | "if" | "spawn" | "choose" | "forall" | "exists" => return self.assignment_or_expression(),
            _ if before_name => self.keyword_statement()?,
            _ => return self.assignment_or_expression(),
        };
        Ok(self.node(start, kind))
    }

    fn keyword_statement(&mut self) -> Result<Kind> {
        let word = self.name()?;
        Ok(match word.text.as_str() {
            "var" if self.in_block => {
                return Err(Diagnostic::at(word.span, "a block's `var` cannot stand inside a statement")
                    .hint("move it out to keep its value from run to run, or use `let`"));
            }
            "reset" => Kind::Reset(self.boxed()?),
            "let" | "var" => Kind::Let(Box::new(self.binding()?)),
            "for" => Kind::For(Box::new(self.iteration()?), Box::new(self.block()?)),
            "record" => Kind::Record(Box::new(self.call()?)),
            "goto" => Kind::Goto(self.name()?),
            "send" => {
                let message = Box::new(self.call()?);
                Kind::Send(message, self.after_word("to", Self::boxed)?.map_or(Address::Anyone, Address::To))
            }
            "broadcast" => Kind::Send(Box::new(self.call()?), Address::Everyone),
            "receive" => Kind::Receive(Box::new(self.pattern()?), Box::new(self.block()?), self.otherwise()?),
            text => {
                let hint = match (text, nearest(text, STATEMENTS)) {
                    ("return", _) => "a function's last expression is its result".to_owned(),
                    ("while", _) => "loop with `for i in 0..n` and `break`".to_owned(),
                    ("fn" | "const" | "param" | "signal" | "enum" | "block", _) => {
                        format!("declare this `{text}` at the top level")
                    }
                    ("flow" | "after" | "every" | "rate" | "when" | "on" | "mode", _) => {
                        format!("`{text}` belongs in an entity or a mode, outside any block")
                    }
                    (_, Some(near)) => format!("did you mean `{near}`?"),
                    _ => format!("a statement is an assignment, `if`, `die` or one of `{}`", STATEMENTS.join("`, `")),
                };
                return Err(Diagnostic::at(word.span, format_args!("`{text}` does not start a statement")).hint(hint));
            }
        })
    }

    fn assignment_or_expression(&mut self) -> Result<Expr> {
        let start = self.span();
        let target = self.expression()?;
        let operator = match self.peek() {
            Token::Assign => None,
            Token::PlusAssign => Some(Operator::Add),
            Token::MinusAssign => Some(Operator::Subtract),
            Token::StarAssign => Some(Operator::Multiply),
            Token::SlashAssign => Some(Operator::Divide),
            _ => return Ok(target),
        };
        self.bump();
        self.skip_newlines();
        let value = self.boxed()?;
        Ok(self.node(start, Kind::Assign(Box::new(target), operator, value)))
    }

    pub fn conditional(&mut self) -> Result<Expr> {
        let start = self.bump();
        let kind = Kind::If(self.boxed()?, Box::new(self.block()?), self.otherwise()?);
        Ok(self.node(start, kind))
    }

    fn otherwise(&mut self) -> Result<Option<Box<Expr>>> {
        self.after_word("else", |parser| {
            parser.nested(if parser.word() == "if" { Self::conditional } else { Self::block }).map(Box::new)
        })
    }

    pub fn choose(&mut self) -> Result<Kind> {
        self.bump();
        let weighted = self.eat_word("weighted");
        self.open_brace()?;
        let arms = self.list(Token::CloseBrace, |parser| {
            let weight = (!parser.eat_word("else")).then(|| parser.expression()).transpose()?;
            parser.expect(Token::FatArrow, "`=>`", "an arm is written `0.5 => { ... }`")?;
            parser.skip_newlines();
            let body = parser.nested(if parser.peek() == Token::OpenBrace { Self::block } else { Self::statement })?;
            Ok((weight, body))
        })?;
        Ok(Kind::Choose { weighted, arms })
    }

    pub fn pattern(&mut self) -> Result<Pattern> {
        Ok(Pattern { channel: self.name()?, fields: self.optional_list(Self::name)? })
    }
}

//! Text to syntax trees.

pub mod ast;
mod declarations;
mod expressions;
mod parser;
mod statements;
mod token;

use crate::diag::Result;
use parser::Parser;
use token::Token;

/// Parses a scenario file.
pub fn parse_file(text: &str, file: u32) -> Result<Vec<ast::Declaration>> {
    Parser::new(text, file)?.sequence(Token::End, Parser::declaration)
}

/// Parses a property without its name, such as `P=? [ F[0, 1] done ]`.
pub fn parse_query(text: &str, file: u32) -> Result<ast::Query> {
    Parser::new(text, file)?.whole(Parser::query)
}

/// Parses one expression.
pub fn parse_expression(text: &str, file: u32) -> Result<ast::Expr> {
    Parser::new(text, file)?.whole(Parser::expression)
}

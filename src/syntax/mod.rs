//! Text to syntax trees.

pub mod ast;
mod declarations;
mod expressions;
pub mod net;
mod parser;
mod statements;
mod token;

use crate::diag::Result;
pub use parser::MAX_DEPTH;
pub use parser::Parser;
pub use token::Dialect;
pub use token::Token;

/// Parses a scenario file.
pub fn parse_file(text: &str, file: u32) -> Result<Vec<ast::Declaration>> {
    Parser::new(text, file, Dialect::Scenario)?.sequence(Token::End, Parser::declaration)
}

/// Parses an `.ipn` file.
pub fn parse_net(text: &str, file: u32) -> Result<net::Net> {
    Parser::new(text, file, Dialect::Net)?.net()
}

/// Parses a property without its name, such as `P=? [ F[0, 1] done ]`.
pub fn parse_query(text: &str, file: u32, dialect: Dialect) -> Result<ast::Query> {
    Parser::new(text, file, dialect)?.whole(|parser| match dialect {
        Dialect::Net => parser.net_query().inspect(|_| _ = parser.eat(Token::Semicolon)),
        _ => parser.query(),
    })
}

/// Parses one expression.
pub fn parse_expression(text: &str, file: u32, dialect: Dialect) -> Result<ast::Expr> {
    Parser::new(text, file, dialect)?.whole(Parser::expression)
}

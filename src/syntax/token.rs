//! Tokens. There are no keywords here: the parser reserves a word only where it would be ambiguous.

use logos::Logos;

use crate::diag::{Diagnostic, Result, Span};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\s&&[^\r\n]]+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
#[rustfmt::skip]
pub enum Token {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")] Word,
    #[regex(r"[0-9][0-9_]*")] Int,
    #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*([eE][+-]?[0-9]+)?|[eE][+-]?[0-9]+)")] Real,
    #[regex(r#""[^"\r\n]*""#)] Text,
    #[regex(r"\r\n?|\n")] Newline,
    #[token("(")] OpenParen,
    #[token(")")] CloseParen,
    #[token("[")] OpenBracket,
    #[token("]")] CloseBracket,
    #[token("{")] OpenBrace,
    #[token("}")] CloseBrace,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
    #[token(":")] Colon,
    #[token(".")] Dot,
    #[token("..")] UpTo,
    #[token("..=")] Through,
    #[token("'")] Prime,
    #[token("?")] Question,
    #[token("=")] Assign,
    #[token("+=")] PlusAssign,
    #[token("-=")] MinusAssign,
    #[token("*=")] StarAssign,
    #[token("/=")] SlashAssign,
    #[token("=>")] FatArrow,
    #[token("->")] Arrow,
    #[token("<->")] DoubleArrow,
    #[token("||")] Or,
    #[token("&&")] And,
    #[token("|")] Bar,
    #[token("&")] Ampersand,
    #[token("!")] Not,
    #[token("==")] Equal,
    #[token("!=")] NotEqual,
    #[token("<")] Less,
    #[token("<=")] LessEqual,
    #[token(">")] Greater,
    #[token(">=")] GreaterEqual,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("%")] Percent,
    #[token("^")] Caret,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Scenario,
    /// Also has the `&`, `|`, `=`, `TRUE` and comments of the tools that Petri nets are checked with.
    Net,
    /// Has `&`, `|`, `<=>` and `.5`, and no use for the ends of lines.
    Prism,
}

/// Splits `text` into tokens that finish with [`Token::End`], leaving out newlines in `( )` and `[ ]`.
pub fn tokenize(text: &str, file: u32, dialect: Dialect) -> Result<Vec<(Token, Span)>> {
    let (mut tokens, mut lexer): (Vec<(Token, Span)>, _) = (Vec::new(), Token::lexer(text));
    let mut open: Vec<(Token, Span)> = Vec::new();
    while let Some(token) = lexer.next() {
        let range = lexer.span();
        let rest = &text[range.start..];
        let span = Span { file, start: range.start as u32, end: range.end as u32 };
        let token = match (token, dialect) {
            (_, Dialect::Net) if rest.starts_with('#') || rest.starts_with("--") => {
                lexer.bump(lexer.remainder().find(['\r', '\n']).unwrap_or(lexer.remainder().len()));
                continue;
            }
            (Ok(Token::Newline), Dialect::Prism) => continue,
            (Ok(Token::LessEqual), Dialect::Prism) if rest.starts_with("<=>") => {
                lexer.bump(1);
                Token::DoubleArrow
            }
            (Ok(Token::Dot), Dialect::Prism) if lexer.remainder().starts_with(|next: char| next.is_ascii_digit()) => {
                lexer.next();
                Token::Real
            }
            (Ok(Token::Or), Dialect::Prism) => {
                tokens.push((Token::Or, span));
                Token::Or
            }
            (Ok(Token::Ampersand), Dialect::Net | Dialect::Prism) => Token::And,
            (Ok(Token::Bar), Dialect::Net | Dialect::Prism) => Token::Or,
            (Ok(Token::Assign), Dialect::Net) if !lexer.remainder().trim_start().starts_with('?') => Token::Equal,
            (Ok(Token::Ampersand | Token::Bar) | Err(()), _) => return Err(stray(rest, span)),
            (Ok(token), _) => token,
        };
        let span = Span { end: lexer.span().end as u32, ..span };
        match token {
            Token::OpenParen => open.push((Token::CloseParen, span)),
            Token::OpenBracket => open.push((Token::CloseBracket, span)),
            Token::OpenBrace => open.push((Token::CloseBrace, span)),
            Token::CloseParen | Token::CloseBracket | Token::CloseBrace => match open.pop() {
                Some((closer, _)) if closer == token => {}
                Some((closer, opener))
                    if open.iter().any(|&(outer, _)| outer == token) || closer != Token::CloseBrace =>
                {
                    return Err(unclosed(text, closer, opener));
                }
                _ => {
                    return Err(Diagnostic::at(span, format_args!("this `{}` closes nothing", &text[range]))
                        .hint("remove it, or add the bracket that it should close"));
                }
            },
            Token::Newline if open.last().is_some_and(|&(closer, _)| closer != Token::CloseBrace) => continue,
            Token::And | Token::Or | Token::Arrow if dialect == Dialect::Net => {
                while tokens.pop_if(|(last, _)| *last == Token::Newline).is_some() {}
            }
            _ => {}
        }
        tokens.push((token, span));
    }
    if let Some((closer, opener)) = open.pop() {
        return Err(unclosed(text, closer, opener));
    }
    let end = text.trim_end().len() as u32;
    tokens.push((Token::End, Span { file, start: end, end }));
    Ok(tokens)
}

fn unclosed(text: &str, closer: Token, opener: Span) -> Box<Diagnostic> {
    let closer = match closer {
        Token::CloseParen => ')',
        Token::CloseBracket => ']',
        _ => '}',
    };
    Diagnostic::at(opener, format_args!("this `{}` is never closed", &text[opener.start as usize..opener.end as usize]))
        .hint(format_args!("add the matching `{closer}`"))
}

fn stray(rest: &str, span: Span) -> Box<Diagnostic> {
    let character = rest.chars().next().unwrap_or_default();
    let span = Span { end: span.start + character.len_utf8() as u32, ..span };
    Diagnostic::at(span, format_args!("unexpected character `{}`", character.escape_debug())).hint(match character {
        '&' => "write `&&` for and",
        '|' => "write `||` for or, and `abs(x)` for a magnitude",
        '#' => "a comment starts with `//`",
        '"' => "close the text with `\"` on the same line",
        '’' | '′' | '´' | '`' => "write a derivative with a plain apostrophe: `x'`",
        '“' | '”' => "write text between plain `\"` quotes",
        '−' | '–' | '—' => "write a plain `-`",
        '∧' | '∨' | '¬' | '~' | '→' => "write `&&`, `||`, `!` and `->` for and, or, not and implies",
        '≤' | '≥' | '≠' => "write `<=`, `>=` or `!=`",
        '\u{fffd}' => "save the file as UTF-8",
        _ => "remove it, or put it in a `//` comment",
    })
}

//! The reader of PRISM's models and properties. Its property language also serves for JANI models.

mod composition;
mod expressions;
mod modules;
mod properties;
mod renaming;

use std::ops::{Deref, DerefMut};

use super::automata::form::{Expr, Name, Network, Property};
use super::automata::{self, Request};
use super::{Selection, require_property};
use crate::diag::{Result, Sources};
use crate::ir::Model;
use crate::syntax::{Dialect, Parser, Token};

struct Reader<'a>(Parser<'a>);

impl<'a> Deref for Reader<'a> {
    type Target = Parser<'a>;

    fn deref(&self) -> &Parser<'a> {
        &self.0
    }
}

impl<'a> DerefMut for Reader<'a> {
    fn deref_mut(&mut self) -> &mut Parser<'a> {
        &mut self.0
    }
}

impl<'a> Reader<'a> {
    fn new(name: &str, text: &'a str, sources: &mut Sources) -> Result<Self> {
        Parser::new(text, sources.add(name, text), Dialect::Prism).map(Self)
    }

    /// Parses `item`, which must be all of the text.
    fn only<T>(mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = item(&mut self)?;
        self.eat(Token::Semicolon);
        self.expect(Token::End, "the end of the text", "remove what follows").map(|()| result)
    }

    /// A name in quotes, which it keeps.
    fn quoted_name(&mut self) -> Result<Name> {
        let span = self.span();
        self.expect(Token::Text, "a name in quotes", "write it as `\"name\"`")?;
        Ok(Name { text: self.text(span).to_owned(), span })
    }

    /// A name in quotes, without them.
    fn unquoted_name(&mut self) -> Result<Name> {
        self.quoted_name().map(|name| Name { text: name.text.trim_matches('"').to_owned(), ..name })
    }

    /// Items between commas, up to and including `close`.
    fn commas<T>(&mut self, close: Token, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(Token::Comma) {
            items.push(item(self)?);
        }
        self.expect(close, "`,` or the end of the list", "separate the items with commas").map(|()| items)
    }
}

pub fn read(name: &str, text: &str, sources: &mut Sources) -> Result<Network> {
    Reader::new(name, text, sources)?.model()
}

/// Adds the properties, constants and labels of a property file.
pub fn read_properties(name: &str, text: &str, sources: &mut Sources, network: &mut Network) -> Result<()> {
    Reader::new(name, text, sources)?.properties(network)
}

/// Makes the model that is selected. The texts of the selection are added to `sources`.
pub fn model(network: &Network, selection: &Selection, sources: &mut Sources) -> Result<Model> {
    let names = || network.properties.iter().map(|property| property.name.as_str());
    selection.properties.iter().try_for_each(|wanted| require_property(wanted, names()))?;
    let mut formula = |text: &String| -> Result<Property> {
        let property = Reader::new("--formula", text, sources)?.only(Reader::property)?;
        Ok(Property { name: text.trim().to_owned(), ..property })
    };
    let formulas = selection.formulas.iter().map(&mut formula).collect::<Result<Vec<_>>>()?;
    let mut expression =
        |name: &str, text: &str| -> Result<Expr> { Reader::new(name, text, sources)?.only(Reader::expression) };
    let mut request = Request {
        properties: network.properties.iter().filter(|it| selection.keeps(&it.name)).chain(&formulas).collect(),
        insists: selection.properties.len() + formulas.len() > 0,
        ..Request::default()
    };
    for (name, value) in selection.params {
        request.settings.push((name, expression(&format!("--set {name}"), value)?));
    }
    if let Some(shown) = selection.columns {
        let columns = shown.iter().map(|text| Ok((text.trim(), expression("--show", text)?)));
        request.columns = Some(columns.collect::<Result<_>>()?);
    }
    request.score = selection.score.map(|text| expression("--score", text)).transpose()?;
    automata::elaborate(network, &request)
}

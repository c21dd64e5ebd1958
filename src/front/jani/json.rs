//! JSON values that know where they stand in their file.

use std::cell::Cell;
use std::{fmt, io};

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use crate::diag::{Diagnostic, Result, Span};
use crate::syntax::ast::Name;

/// Converters write a long sum or conjunction as one deep chain.
const MAX_NESTING: usize = 20_000;

pub struct Json {
    pub value: Value,
    pub span: Span,
}

#[derive(PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Real(f64),
    Text(String),
    List(Vec<Json>),
    /// Without comments and `x-` members, which have no meaning.
    Object(Vec<(String, Json)>),
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

pub fn parse(text: &str, file: u32) -> Result<Json> {
    let position = Cell::new(0);
    let seed = Seed { text, file, position: &position, depth: 0 };
    let mut parser = serde_json::Deserializer::from_reader(seed);
    parser.disable_recursion_limit();
    seed.deserialize(&mut parser).and_then(|json| parser.end().map(|()| json)).map_err(|error| {
        let line: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let start = text.floor_char_boundary(line + error.column().saturating_sub(1)) as u32;
        let message = error.to_string();
        let reason = message.rsplit_once(" at line ").map_or(&*message, |(reason, _)| reason);
        Diagnostic::at(Span { file, start, end: start }, format_args!("this cannot be read as JSON: {reason}"))
    })
}

/// Feeds the parser, and so knows how far it has come: at most one byte past what it has understood.
#[derive(Clone, Copy)]
struct Seed<'a> {
    text: &'a str,
    file: u32,
    position: &'a Cell<usize>,
    depth: usize,
}

impl io::Read for Seed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (Some(place), Some(&byte)) = (buffer.first_mut(), self.text.as_bytes().get(self.position.get())) else {
            return Ok(0);
        };
        *place = byte;
        self.position.update(|position| position + 1);
        Ok(1)
    }
}

impl<'de> DeserializeSeed<'de> for Seed<'_> {
    type Value = Json;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> std::result::Result<Json, D::Error> {
        if self.depth > MAX_NESTING {
            return Err(de::Error::custom(format_args!("it is nested more than {MAX_NESTING} deep")));
        }
        let before = self.position.get().saturating_sub(1);
        let gap = self.text.as_bytes()[before..].iter().take_while(|&&byte| byte == b':' || byte.is_ascii_whitespace());
        let start = before + gap.count();
        let value = parser.deserialize_any(Seed { depth: self.depth + 1, ..self })?;
        let looked_ahead = self.depth > 0 && matches!(value, Value::Int(_) | Value::Real(_));
        let end = self.text.floor_char_boundary(self.position.get() - usize::from(looked_ahead));
        Ok(Json { value, span: Span { file: self.file, start: start as u32, end: end as u32 } })
    }
}

impl<'de> Visitor<'de> for Seed<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> std::result::Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> std::result::Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> std::result::Result<Value, E> {
        Ok(Value::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> std::result::Result<Value, E> {
        Ok(value.try_into().map_or(Value::Real(value as f64), Value::Int))
    }

    fn visit_f64<E>(self, value: f64) -> std::result::Result<Value, E> {
        Ok(Value::Real(value))
    }

    fn visit_str<E>(self, value: &str) -> std::result::Result<Value, E> {
        Ok(Value::Text(value.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> std::result::Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> std::result::Result<Value, A::Error> {
        let mut members = Vec::new();
        while let Some(key) = access.next_key::<String>()? {
            let value = access.next_value_seed(self)?;
            if key != "comment" && !key.starts_with("x-") && value.value != Value::Null {
                members.push((key, value));
            }
        }
        Ok(Value::Object(members))
    }
}

impl Json {
    pub fn error(&self, message: impl fmt::Display) -> Box<Diagnostic> {
        Diagnostic::at(self.span, message)
    }

    /// Requires an object with no other members than these, so that none is misspelt or unsupported in silence.
    pub fn only(&self, what: &str, known: &[&str]) -> Result<&Self> {
        let Value::Object(members) = &self.value else {
            return Err(self.error(format_args!("expected {what}, as an object")));
        };
        for (index, (key, value)) in members.iter().enumerate() {
            if !known.contains(&key.as_str()) {
                let error = value.error(format_args!("`{key}` is not supported in {what}"));
                return Err(error.suggest(key, known.iter().copied()));
            }
            if members[..index].iter().any(|(earlier, _)| earlier == key) {
                return Err(value.error(format_args!("`{key}` is given twice")));
            }
        }
        Ok(self)
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        let Value::Object(members) = &self.value else { return None };
        members.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn need(&self, key: &str) -> Result<&Json> {
        self.get(key).ok_or_else(|| self.error(format_args!("expected an object with `{key}`")))
    }

    /// The expression in a member of the form `{"exp": ...}`.
    pub fn wrapped(&self, key: &str) -> Result<Option<&Json>> {
        self.get(key).map(|member| member.only(&format!("`{key}`"), &["exp"])?.need("exp")).transpose()
    }

    pub fn items(&self) -> Result<&[Json]> {
        if let Value::List(items) = &self.value { Ok(items) } else { Err(self.error("expected a list")) }
    }

    /// The items of a list that may be left out.
    pub fn list(&self, key: &str) -> Result<&[Json]> {
        self.get(key).map_or(Ok(&[]), Json::items)
    }

    /// The items of a list that must have some.
    pub fn some(&self, key: &str) -> Result<&[Json]> {
        let list = self.need(key)?;
        Some(list.items()?)
            .filter(|items| !items.is_empty())
            .ok_or_else(|| list.error(format_args!("`{key}` is empty")))
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        match self.get(key) {
            None => Ok(false),
            Some(Json { value: Value::Bool(flag), .. }) => Ok(*flag),
            Some(other) => Err(other.error("expected `true` or `false`")),
        }
    }

    pub fn text(&self) -> Result<&str> {
        if let Value::Text(text) = &self.value { Ok(text) } else { Err(self.error("expected a string")) }
    }

    pub fn name(&self) -> Result<Name> {
        Ok(Name { text: self.text()?.to_owned(), span: self.span })
    }

    /// That of an expression; empty if it has none.
    pub fn operator(&self) -> &str {
        self.get("op").and_then(|operator| operator.text().ok()).unwrap_or("")
    }
}

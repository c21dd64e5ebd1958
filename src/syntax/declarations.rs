//! Declarations, entities and properties.

use super::ast::{
    Binding, Block, Cause, Channel, Declaration, Entity, Expr, Flow, Function, Instance, Kind, Member, Name, Parameter,
    Query, Question, Source, Trigger, Type,
};
use super::parser::Parser;
use super::token::Token;
use crate::diag::{Diagnostic, Result, nearest};

const TOP_LEVEL: [&str; 11] =
    ["param", "const", "enum", "series", "channel", "entity", "block", "instance", "init", "property", "import"];
const MEMBERS: [&str; 11] = ["var", "signal", "fn", "flow", "after", "every", "rate", "when", "on", "mode", "enter"];

impl Parser<'_> {
    pub fn declaration(&mut self) -> Result<Declaration> {
        let word = self.word();
        if MEMBERS.contains(&word) {
            return self.member().map(Declaration::Member);
        }
        if !TOP_LEVEL.contains(&word) {
            return Err(self.unknown_start("a declaration", &[&TOP_LEVEL[..], &MEMBERS[..4]].concat()));
        }
        self.bump();
        Ok(match word {
            "param" => Declaration::Param(self.binding()?),
            "const" => Declaration::Const(self.binding()?),
            "enum" => {
                let name = self.name()?;
                self.open_brace()?;
                Declaration::Enum(name, self.list(Token::CloseBrace, Self::name)?)
            }
            "series" => {
                let name = self.name()?;
                self.equals("series load = csv(\"load.csv\", time: 1, value: 2)")?;
                Declaration::Series(name, self.call()?)
            }
            "channel" => Declaration::Channel(self.channel()?),
            "entity" => Declaration::Entity(Entity {
                name: self.name()?,
                parameters: self.optional_list(Self::parameter)?,
                members: self.members()?,
            }),
            "block" => Declaration::Block(self.function_block()?),
            "instance" => Declaration::Instance(self.instance()?),
            "init" => Declaration::Init(self.block()?),
            "property" => {
                let name = self.name()?;
                self.equals("property safe = P=? [ G[0, 10] level < 5 ]")?;
                Declaration::Property(name, self.query()?)
            }
            _ => Declaration::Import(self.quoted()?),
        })
    }

    fn unknown_start(&self, wanted: &str, known: &[&str]) -> Box<Diagnostic> {
        let word = self.word();
        let hint = match nearest(word, known.iter().copied()) {
            _ if TOP_LEVEL.contains(&word) => format!("`{word}` belongs at the top level; a `}}` may be missing above"),
            _ if self.peek() == Token::Slash => "a comment starts with `//`".to_owned(),
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("start with one of `{}`", known.join("`, `")),
        };
        self.unexpected(wanted, &hint)
    }

    fn equals(&mut self, example: &str) -> Result<()> {
        self.expect(Token::Assign, "`=`", &format!("write it as in `{example}`"))?;
        self.skip_newlines();
        Ok(())
    }

    fn members(&mut self) -> Result<Vec<Member>> {
        self.open_brace()?;
        self.sequence(Token::CloseBrace, Self::member)
    }

    fn member(&mut self) -> Result<Member> {
        let word = self.word();
        if !MEMBERS.contains(&word) {
            return Err(self.unknown_start("a variable, flow, trigger or mode", &MEMBERS));
        }
        let start = self.bump();
        let cause = match word {
            "var" => return self.binding().map(Member::Var),
            "signal" => return self.binding().map(Member::Signal),
            "fn" => return self.function().map(Member::Function),
            "flow" => return self.flows().map(Member::Flows),
            "mode" => return Ok(Member::Mode(self.name()?, self.members()?)),
            "enter" => return self.block().map(Member::Enter),
            "after" => Cause::After(self.expression()?),
            "every" => Cause::Every(self.expression()?),
            "rate" => Cause::Rate(self.expression()?),
            "when" => {
                Cause::When { condition: self.expression()?, held_for: self.after_word("for", Self::expression)? }
            }
            _ => Cause::On { pattern: self.pattern()?, guard: self.after_word("if", Self::expression)? },
        };
        Ok(Member::Trigger(Trigger { cause, span: self.since(start), body: self.block()? }))
    }

    pub fn binding(&mut self) -> Result<Binding> {
        let name = self.name()?;
        let ty = self.eat(Token::Colon).then(|| self.ty()).transpose()?;
        if ty.is_some() && self.peek() != Token::Assign {
            return Ok(Binding { name, ty, value: None });
        }
        self.equals(&format!("{} = 0.0", name.text))?;
        Ok(Binding { name, ty, value: Some(self.expression()?) })
    }

    fn parameter(&mut self) -> Result<Parameter> {
        let name = self.name()?;
        self.expect(Token::Colon, "`:` and a type", &format!("write `{}: real`, or another type", name.text))?;
        Ok(Parameter { name, ty: self.ty()? })
    }

    fn ty(&mut self) -> Result<Type> {
        if self.eat(Token::OpenBracket) {
            let hint = "an array type is written `[real; 20]`";
            let item = Box::new(self.nested(Self::ty)?);
            self.expect(Token::Semicolon, "`;`", hint)?;
            let length = self.boxed()?;
            self.expect(Token::CloseBracket, "`]`", hint)?;
            return Ok(Type::Array(item, length));
        }
        match self.source()? {
            Source::Range(range) => Ok(Type::Range(Box::new(range))),
            Source::Items(item) => match item.kind {
                Kind::Name(text) => Ok(Type::Named(Name { text, span: item.span })),
                _ => Err(Diagnostic::at(item.span, "expected a type")
                    .hint("a type is `bool`, `int`, `real`, a range, an array, an enum or an entity type")),
            },
        }
    }

    fn function(&mut self) -> Result<Function> {
        Ok(Function {
            name: self.name()?,
            parameters: self.optional_list(Self::parameter)?,
            result: self.eat(Token::Arrow).then(|| self.ty()).transpose()?,
            body: self.block()?,
        })
    }

    fn function_block(&mut self) -> Result<Block> {
        let (name, parameters) = (self.name()?, self.optional_list(Self::parameter)?);
        let (start, mut vars, mut statements) = (self.span(), Vec::new(), Vec::new());
        if self.peek() == Token::Arrow {
            return Err(self.unexpected("`{`", "a block has no result; keep it in a `var`, and read that as `m.q`"));
        }
        self.open_brace()?;
        self.in_block = true;
        self.sequence(Token::CloseBrace, |parser| {
            match parser.peek_at(1) == Token::Word && parser.eat_word("var") {
                true => vars.push(parser.binding()?),
                false => statements.push(parser.statement()?),
            }
            Ok(())
        })?;
        self.in_block = false;
        Ok(Block { name, parameters, vars, body: self.node(start, Kind::Block(statements)) })
    }

    fn flows(&mut self) -> Result<Vec<Flow>> {
        let mut flows = Vec::new();
        loop {
            let variable = self.name()?;
            self.expect(Token::Prime, "`'`", "a flow gives the derivative of a plain variable: `flow level' = 2`")?;
            if self.peek() == Token::Prime {
                return Err(self.unexpected("`=`", "write a second derivative as two flows: `flow x' = v, v' = a`"));
            }
            self.equals("flow level' = 2")?;
            flows.push(Flow { variable, derivative: self.expression()? });
            if !self.eat(Token::Comma) {
                return Ok(flows);
            }
            self.skip_newlines();
        }
    }

    fn channel(&mut self) -> Result<Channel> {
        let name = self.name()?;
        let fields = self.optional_list(Self::parameter)?;
        let from = self.after_word("from", Self::parameter)?;
        let to = self.after_word("to", Self::parameter)?;
        let mut options = Vec::new();
        if self.eat(Token::OpenBrace) {
            options = self.list(Token::CloseBrace, |parser| {
                let name = parser.name()?;
                if !parser.eat(Token::Colon) {
                    return Err(
                        Diagnostic::at(parser.span(), "expected `:`").hint("an option is written `delivery: 0.98`")
                    );
                }
                Ok((name, parser.expression()?))
            })?;
        }
        Ok(Channel { name, fields, from, to, options })
    }

    fn instance(&mut self) -> Result<Instance> {
        let name = self.name()?;
        let mut family = None;
        if self.eat(Token::OpenBracket) {
            let hint = "write `instance bus[i in 0..N] = Bus(i)`";
            let iteration = self.iteration()?;
            let (Source::Range(range), None, None) = (iteration.source, iteration.filter, iteration.key) else {
                return Err(Diagnostic::at(self.since(iteration.name.span), "expected a plain range").hint(hint));
            };
            self.expect(Token::CloseBracket, "`]`", hint)?;
            family = Some((iteration.name, range));
        }
        self.equals("instance pump = Pump()")?;
        Ok(Instance { name, family, entity: self.call()? })
    }

    pub fn query(&mut self) -> Result<Query> {
        let (start, word) = (self.span(), self.word());
        let hint = "a property is `P=? [ formula ]`, `P>=0.95 [ formula ]`, `E=? [ measure ]`, \
            `Q(0.95)=? [ measure ]`, `LTL [ formula ]` or `CTL [ formula ]`";
        let proof = matches!(word, "LTL" | "CTL");
        if !proof && !matches!(word, "P" | "E" | "Q") {
            return Err(self.unexpected("`P`, `E`, `Q`, `LTL` or `CTL`", hint));
        }
        self.bump();
        let mut quantile = None;
        if word == "Q" {
            self.expect(Token::OpenParen, "`(`", hint)?;
            quantile = Some(self.expression()?);
            self.expect(Token::CloseParen, "`)`", hint)?;
        }
        let requirement = match (word == "P").then(|| self.comparison_operator()).flatten() {
            Some(operator) => Some((operator, self.threshold()?)),
            None if proof || (self.eat(Token::Assign) && self.eat(Token::Question)) => None,
            None => return Err(self.unexpected(if word == "P" { "`=?`, `>=` or `<=`" } else { "`=?`" }, hint)),
        };
        self.skip_newlines();
        self.expect(Token::OpenBracket, "`[`", hint)?;
        let question = match word {
            "P" => Question::Probability(requirement),
            _ if proof => Question::Proof { branching: word == "CTL" },
            _ => self.measure(quantile)?,
        };
        let body = if proof || word == "P" { self.formula(proof)? } else { self.expression()? };
        self.expect(Token::CloseBracket, "`]`", "temporal operators are `G[a, b]`, `F[a, b]`, `U[a, b]` and `X`")?;
        Ok(Query { question, body, span: self.since(start) })
    }

    fn measure(&mut self, quantile: Option<Expr>) -> Result<Question> {
        if self.peek() != Token::Word || self.peek_at(1) != Token::OpenBracket {
            return Err(self.unexpected(
                "a measure",
                "write `at[t] e`, or `max`, `min`, `integral`, `average` or `each` with `[from, to]`",
            ));
        }
        let measure = self.name()?;
        self.bump();
        Ok(Question::Measure { quantile, measure, times: self.list(Token::CloseBracket, Self::expression)? })
    }
}

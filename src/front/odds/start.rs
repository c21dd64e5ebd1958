//! What happens before the first state: global variables, then instances, then `init`.

use super::expressions::index_from;
use super::{Elaborator, Scope};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Expr, Family, Iteration, Kind, Model, Source, Type, VarId, WORLD};

#[derive(Clone, Copy, PartialEq)]
enum Turn {
    Unknown,
    Open,
    Early,
    /// The variable reads entities, so it is set after the instances.
    Late,
}

struct Globals {
    initialisers: Vec<Expr>,
    turns: Vec<Turn>,
    order: Vec<VarId>,
}

fn needs_entities(part: &Expr) -> bool {
    match &part.kind {
        Kind::Field(_, entity, _) => *entity != WORLD,
        Kind::Aggregate(_, iteration, _) | Kind::For { iteration, .. } => {
            matches!(iteration.source, Source::Entities(_))
        }
        kind => matches!(kind, Kind::Is(..) | Kind::Alive(_) | Kind::Spawn { .. }),
    }
}

impl Globals {
    /// Puts a variable in order after those that it reads.
    fn place(&mut self, var: VarId) -> Result<Turn> {
        let Kind::Assign(target, value) = &self.initialisers[var].kind else { unreachable!("an initialiser assigns") };
        match self.turns[var] {
            Turn::Unknown => self.turns[var] = Turn::Open,
            Turn::Open => {
                return Err(Diagnostic::at(target.span, "this variable's initial value depends on itself")
                    .hint("start it from a plain value"));
            }
            placed => return Ok(placed),
        }
        let (mut late, mut reads) = (value.contains(needs_entities), Vec::new());
        value.walk(&mut |part| {
            reads.extend(if let Kind::Field(_, WORLD, other) = part.kind { Some(other) } else { None })
        });
        for other in reads {
            late |= self.place(other)? == Turn::Late;
        }
        self.turns[var] = if late { Turn::Late } else { Turn::Early };
        self.order.push(var);
        Ok(self.turns[var])
    }

    fn initialisers(&self, turn: Turn) -> impl Iterator<Item = Expr> {
        self.order.iter().filter(move |&&var| self.turns[var] == turn).map(|&var| self.initialisers[var].clone())
    }

    /// Refuses births that use a variable which is only set after them.
    fn check_births(&self, births: &[Expr], model: &Model) -> Result<()> {
        let (mut pending, mut seen): (Vec<&Expr>, _) = (births.iter().collect(), vec![false; model.entities.len()]);
        while let Some(code) = pending.pop() {
            if let Some(read) =
                code.find(|part| matches!(part.kind, Kind::Field(_, WORLD, var) if self.turns[var] == Turn::Late))
            {
                return Err(Diagnostic::at(
                    read.span,
                    "an instance may use this variable at its birth, but the variable starts from the instances",
                )
                .hint("give the variable a plain initial value, and set it in `init`"));
            }
            code.walk(&mut |part| match part.kind {
                Kind::Spawn { entity, .. } if !std::mem::replace(&mut seen[entity], true) => {
                    pending.extend(model.entities[entity].birth_code())
                }
                Kind::Send { channel, .. } => pending.extend(model.channels[channel].options()),
                _ => {}
            });
        }
        Ok(())
    }
}

impl Elaborator<'_> {
    pub fn start(&mut self, model: &mut Model) -> Result<()> {
        let initialisers = std::mem::take(&mut model.entities[WORLD].initialise);
        let mut globals = Globals { turns: vec![Turn::Unknown; initialisers.len()], initialisers, order: Vec::new() };
        (0..globals.turns.len()).try_for_each(|var| globals.place(var).map(drop))?;
        self.within(Scope { actor: Some(WORLD), ..Scope::default() }, |this| {
            model.families.push(Family { name: String::new(), entity: WORLD, size: 1, first_index: None });
            let births = (1..=this.instances.len())
                .map(|family| this.scoped(|this| this.family(family, model)))
                .collect::<Result<Vec<_>>>()?;
            globals.check_births(&births, model)?;
            let inits = this.inits.clone().into_iter().map(|init| this.statement(init)).collect::<Result<Vec<_>>>()?;
            model.start = globals
                .initialisers(Turn::Early)
                .chain(births)
                .chain(globals.initialisers(Turn::Late))
                .chain(inits)
                .collect();
            Ok(())
        })
    }

    /// Adds a family to the model, and gives the code that makes its members.
    fn family(&mut self, family: usize, model: &mut Model) -> Result<Expr> {
        let instance = self.instances[family - 1];
        let (span, range) = (instance.entity.span, self.family_range(family)?);
        model.families.push(Family {
            name: instance.name.text.clone(),
            entity: self.entity_type(&instance.entity.name)?,
            size: range.map_or(1, |(_, size)| size as usize),
            first_index: range.map(|(first, _)| first),
        });
        let Some(((name, _), (first, size))) = instance.family.as_ref().zip(range) else {
            let place = self.instance(family, Expr::int(0, span), span)?;
            return self.spawn(&instance.entity, Some(place), span);
        };
        let item = self.new_local();
        self.alias(&name.text, index_from(item, first, span));
        let place = self.instance(family, index_from(item, 0, span), span)?;
        let body = Box::new(self.spawn(&instance.entity, Some(place), span)?);
        let iteration = Box::new(Iteration {
            item,
            source: Source::Range(Expr::int(0, span), Expr::int(size, span)),
            filter: None,
        });
        Ok(Expr::new(Kind::For { iteration, key: None, body }, Type::Unit, span))
    }
}

//! Drawings for Graphviz. Nodes have names of our own, so that the user's text stands only in quoted labels.

use std::collections::HashSet;

use crate::diag::Sources;
use crate::ir::net::{Condition, Effect, Net, Notation, Term};
use crate::ir::{Cause, EntityId, Expr, Kind, ModeId, Model, WORLD};

const LINE_WIDTH: usize = 32;
/// Graphviz refuses very long labels.
const MOST_LINES: usize = 12;
const CHANNEL: &str = "color=steelblue, fontcolor=steelblue, style=dashed";
const BIRTH: &str = "color=darkgreen, fontcolor=darkgreen, style=dotted, constraint=false";

/// Quotes paragraphs of text, broken into short lines.
fn label(paragraphs: &[&str]) -> String {
    let mut lines: Vec<String> = Vec::new();
    for paragraph in paragraphs {
        for (index, word) in paragraph.split_whitespace().enumerate() {
            let word: String = word.chars().filter(|c| !c.is_control()).take(LINE_WIDTH * 4).collect();
            match lines.last_mut() {
                Some(line) if index > 0 && line.len() + word.len() < LINE_WIDTH => *line += &format!(" {word}"),
                _ => lines.push(word),
            }
        }
    }
    if lines.len() > MOST_LINES {
        lines.splice(MOST_LINES - 1.., ["…".to_owned()]);
    }
    let escape = |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", lines.iter().map(escape).collect::<Vec<_>>().join("\\n"))
}

fn graph(settings: &str, lines: Vec<String>) -> String {
    let font = "fontname=\"Helvetica\", fontsize";
    let body: String = lines.iter().map(|line| format!("  {line}\n")).collect();
    format!("digraph {{\n  graph [{font}=12, {settings}]\n  node [{font}=11]\n  edge [{font}=10]\n{body}}}\n")
}

pub fn net(net: &Net) -> String {
    let (mut lines, mut outputs) = (Vec::new(), vec![Vec::new(); net.places.len()]);
    for output in &net.outputs {
        output.places.iter().for_each(|&place| outputs[place].push(output.name.as_str()));
    }
    for (index, (place, outputs)) in net.places.iter().zip(outputs).enumerate() {
        let outputs = if outputs.is_empty() { String::new() } else { format!("/ {}", outputs.join(", ")) };
        let text = label(&[&place.name, if place.initially { "●" } else { "" }, &outputs]);
        lines.push(format!("p{index} [shape=circle, margin=0.02, label={text}]"));
    }
    for (index, rule) in net.rules.iter().enumerate() {
        let is_arc = |part: &&Condition| matches!(part, Condition::Term(Term::Place(_)));
        let guard = match Condition::all(rule.guard.conjuncts().iter().filter(|part| !is_arc(part)).cloned()) {
            Condition::Constant(true) => String::new(),
            guard => guard.text(&Notation::RULES, &|term| net.name_of(term).to_owned()),
        };
        let text = label(&[&rule.name, &guard]);
        lines.push(format!("t{index} [shape=box, height=0.2, style=filled, fillcolor=gray85, label={text}]"));
        for place in &rule.needs {
            let is_taken = rule.clears.contains(place) && !rule.marks.contains(place);
            lines.push(format!("p{place} -> t{index}{}", if is_taken { "" } else { " [dir=both]" }));
        }
        for (place, effect) in rule.effects() {
            if matches!(effect, Effect::Empty | Effect::Refill) {
                lines.push(format!("p{place} -> t{index} [style=dashed, arrowhead=normalnormal]"));
            }
            if matches!(effect, Effect::Add | Effect::Refill) {
                lines.push(format!("t{index} -> p{place}"));
            }
        }
    }
    graph("rankdir=TB, ranksep=0.3", lines)
}

/// The arrows of a scenario, each drawn once.
struct Arrows<'a> {
    model: &'a Model,
    drawn: HashSet<String>,
    lines: Vec<String>,
}

/// The node of a mode, or of what an entity does in every mode.
fn node(entity: EntityId, mode: Option<ModeId>) -> String {
    mode.map_or_else(|| format!("e{entity}"), |mode| format!("e{entity}m{mode}"))
}

impl Arrows<'_> {
    fn add(&mut self, line: String) {
        if self.drawn.insert(line.clone()) {
            self.lines.push(line);
        }
    }

    /// Draws what some code does, and tells whether it can leave its mode.
    fn follow(&mut self, entity: EntityId, mode: Option<ModeId>, cause: &str, code: &Expr) -> bool {
        let (from, cause, mut leaves) = (node(entity, mode), label(&[cause]), false);
        code.walk(&mut |part| {
            leaves |= matches!(part.kind, Kind::Goto(_) | Kind::Die);
            match &part.kind {
                Kind::Goto(to) => self.add(format!("{from} -> {} [label={cause}]", node(entity, Some(*to)))),
                Kind::Die => self.add(format!("{from} -> end{entity} [label={cause}]")),
                Kind::Send { channel, .. } => self.add(format!("{from} -> c{channel} [{CHANNEL}]")),
                Kind::Receive { pattern, .. } => self.add(format!("c{} -> {from} [{CHANNEL}]", pattern.channel)),
                Kind::Spawn { entity: born, instance: None, .. } => {
                    let has_modes = !self.model.entities[*born].modes.is_empty();
                    let to = if has_modes { format!("start{born}") } else { node(*born, None) };
                    self.add(format!("{from} -> {to} [{BIRTH}, label=spawn]"));
                }
                _ => {}
            }
        });
        leaves
    }

    /// Draws an entity's arrows, and gives its nodes. A trigger that stays in its mode is listed in it.
    fn entity(&mut self, id: EntityId, sources: &Sources) -> Vec<String> {
        let (entity, before) = (&self.model.entities[id], self.lines.len());
        let (mut listed, mut outside) = (vec![Vec::new(); entity.modes.len()], Vec::new());
        let birth = if id == WORLD { &self.model.start } else { &entity.initialise };
        birth.iter().for_each(|code| _ = self.follow(id, None, "", code));
        let is_needed = self.lines.len() > before
            || entity.triggers.iter().any(|trigger| trigger.mode.is_none())
            || (entity.modes.is_empty() && id != WORLD);
        for (mode, enter) in entity.modes.iter().enumerate().filter_map(|(at, mode)| Some((at, mode.enter.as_ref()?))) {
            self.follow(id, Some(mode), "enter", enter);
        }
        for trigger in &entity.triggers {
            let cause = sources.quote(trigger.span);
            if let Cause::On { pattern, .. } = &trigger.cause {
                self.add(format!("c{} -> {} [{CHANNEL}]", pattern.channel, node(id, trigger.mode)));
            }
            if !self.follow(id, trigger.mode, &cause, &trigger.body) {
                trigger.mode.map_or(&mut outside, |mode| &mut listed[mode]).push(cause);
            }
        }

        let draw = |mode, title: &str, triggers: &[String], style: &str| {
            let text: Vec<&str> = [title].into_iter().chain(triggers.iter().map(String::as_str)).collect();
            format!("{} [shape=box, style=\"{style}\", label={}]", node(id, mode), label(&text))
        };
        let modes = entity.modes.iter().zip(&listed).enumerate();
        let mut nodes: Vec<_> =
            modes.map(|(at, (mode, listed))| draw(Some(at), &mode.name, listed, "rounded")).collect();
        let title = if entity.modes.is_empty() { "" } else { "(any mode)" };
        nodes.extend(is_needed.then(|| draw(None, title, &outside, "rounded,dashed")));
        if !entity.modes.is_empty() {
            nodes.push(format!("start{id} [shape=point, width=0.12]"));
            self.add(format!("start{id} -> {}", node(id, Some(0))));
        }
        if entity.can_die() {
            nodes.push(format!("end{id} [shape=point, width=0.12, peripheries=2]"));
        }
        nodes
    }
}

pub fn scenario(model: &Model, sources: &Sources) -> String {
    let (mut arrows, mut lines) = (Arrows { model, drawn: HashSet::new(), lines: Vec::new() }, Vec::new());
    for (id, entity) in model.entities.iter().enumerate() {
        let nodes = arrows.entity(id, sources);
        if nodes.is_empty() {
            continue;
        }
        let families = model.families[1..].iter().filter(|family| family.entity == id);
        let instances = families.map(|family| match family.first_index {
            Some(first) => format!("{}[{first}..{}]", family.name, first.saturating_add(family.size as i64)),
            None => family.name.clone(),
        });
        let name = if id == WORLD { "(top level)" } else { &entity.name };
        lines.push(format!("subgraph cluster{id} {{"));
        lines.push(format!("  color=gray60; label={}", label(&[name, &instances.collect::<Vec<_>>().join(", ")])));
        lines.extend(nodes.iter().map(|node| format!("  {node}")).chain(["}".to_owned()]));
    }
    for (id, channel) in model.channels.iter().enumerate() {
        lines.push(format!(
            "c{id} [shape=cds, color=steelblue, fontcolor=steelblue, label={}]",
            label(&[&channel.name])
        ));
    }
    lines.extend(arrows.lines);
    graph("rankdir=TB, newrank=true", lines)
}

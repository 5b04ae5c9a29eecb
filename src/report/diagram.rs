//! The graph as Mermaid and as Graphviz DOT. Nodes are numbered, so a path is only ever a label.

use std::io::{self, Write};

use super::graph::{Graph, Layer, Node};
use super::style::colours;

fn label(node: &Node<'_>, escape: fn(&str) -> String, line_break: &str) -> String {
    let state = node.state.map(|state| format!("{line_break}{state}")).unwrap_or_default();
    escape(&node.path.to_string()) + &state
}

fn mermaid_text(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_alphanumeric() || " ./-_".contains(c) {
            escaped.push(c)
        } else {
            escaped += &format!("#{};", u32::from(c))
        }
    }
    // Mermaid reads a label as Markdown, in which `__init__` is bold.
    escaped.replace("__", "#95;#95;")
}

pub fn write_mermaid(graph: &Graph<'_>, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "flowchart LR")?;
    for (index, node) in graph.nodes.iter().enumerate() {
        let (open, close) = match node.layer {
            Layer::Spec => ("([", "])"),
            Layer::Concrete => ("{{", "}}"),
            Layer::Code => ("[", "]"),
        };
        writeln!(out, "  n{index}{open}\"{}\"{close}", label(node, mermaid_text, "<br>"))?;
    }
    for (index, node) in graph.nodes.iter().enumerate() {
        node.edges
            .iter()
            .try_for_each(|&(relation, to)| writeln!(out, "  n{index} -->|{}| n{to}", <&str>::from(relation)))?;
    }
    for (state, nodes) in graph.by_state() {
        let (class, nodes) =
            (state.name().replace('-', "_"), nodes.iter().map(|index| format!("n{index}")).collect::<Vec<_>>());
        writeln!(out, "  classDef {class} fill:{},color:#000\n  class {} {class}", colours(state).1, nodes.join(","))?;
    }
    Ok(())
}

pub fn write_dot(graph: &Graph<'_>, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "digraph unslop {{\n  rankdir=LR;\n  node [style=filled, fontname=\"Helvetica\"];")?;
    for (index, node) in graph.nodes.iter().enumerate() {
        let shape = match node.layer {
            Layer::Spec => "ellipse",
            Layer::Concrete => "hexagon",
            Layer::Code => "box",
        };
        let text = label(node, |text| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"), "\\n");
        let fill = node.state.map_or("#ffffff", |state| colours(state).1);
        writeln!(out, "  n{index} [label=\"{text}\", shape={shape}, fillcolor=\"{fill}\"];")?;
        node.edges.iter().try_for_each(|&(relation, to)| {
            writeln!(out, "  n{index} -> n{to} [label=\"{}\"];", <&str>::from(relation))
        })?;
    }
    writeln!(out, "}}")
}

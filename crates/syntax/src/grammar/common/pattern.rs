//! Variables that a pattern or a condition introduces.

use tree_sitter::Node;

use super::variable::is_type;
use super::{Parts, UNKNOWN, Walker, is_name};
use crate::Language;

const DESTRUCTURINGS: [&str; 3] = [
    "structured_binding_declarator",
    "parenthesized_variable_designation",
    "multi_variable_declaration",
];

impl Walker<'_> {
    /// Binds the names of `(a, b)` in a declarator, so that they hide fields. False if it has none.
    pub(super) fn destructure(&mut self, declarator: Node) -> bool {
        let near = declarator.parts().into_iter().flat_map(|it| it.parts().into_iter().chain([it]));
        let mut near =
            near.take_while(|it| initial_start(declarator).is_none_or(|at| it.start_byte() < at));
        let Some(names) = near.find(|it| DESTRUCTURINGS.contains(&it.kind())) else { return false };
        for part in names.parts() {
            let name = if is_name(&part) { Some(part) } else { part.named_child(0) };
            name.into_iter().for_each(|name| self.out.bind(self.text.of(name), UNKNOWN));
        }
        true
    }

    /// Java's `o instanceof Type name` and `case Type name`. `None` if the node is neither.
    pub(super) fn type_pattern(&mut self, node: Node) -> Option<()> {
        let is_pattern = matches!(
            node.kind(),
            "instanceof_expression" | "type_pattern" | "record_pattern_component"
        );
        let parts = (is_pattern && self.language == Language::Java).then(|| node.parts())?;
        let [tested @ .., written, name] = &parts[..] else { return None };
        if name.kind() != "identifier" {
            return None;
        }
        tested.iter().for_each(|&it| _ = self.value(it));
        let value = self.annotation(*written);
        self.out.bind_declared(self.text.of(*name), value, value);
        Some(())
    }

    /// Swift's `let name: Type = value` in a condition, or a name in a pattern. Gives the last node that it took.
    pub(super) fn bound_name<'t>(&mut self, name: Node<'t>) -> Node<'t> {
        let written = name.next_named_sibling().filter(is_type);
        let sign = written.unwrap_or(name).next_sibling().filter(|it| it.kind() == "=");
        let initial = sign.and_then(|it| it.next_named_sibling());
        // `if let name` unwraps what the name stood for already.
        let is_unwrapping = name.parent().is_some_and(|it| it.kind() != "pattern");
        if initial.is_some() || !is_unwrapping {
            let declared = self.annotation(written);
            let inferred = self.value(initial);
            let value = self.out.or(declared, inferred);
            self.out.bind(self.text.of(name), value);
        }
        initial.or(written).unwrap_or(name)
    }

    /// Whether what the node's conditions bind ends with it.
    pub(super) fn confines_patterns(&self, node: Node) -> bool {
        // After `if (!(o instanceof T t)) return;`, the name lives on.
        let is_negated =
            || node.field("condition").is_some_and(|it| self.text.of(it).contains("!("));
        matches!(self.language, Language::Java | Language::Swift)
            && matches!(
                node.kind(),
                "if_statement"
                    | "for_statement"
                    | "while_statement"
                    | "switch_rule"
                    | "switch_entry"
            )
            && !is_negated()
    }
}

fn initial_start(declarator: Node) -> Option<usize> {
    declarator.part("=").or(declarator.field("right")).map(|it| it.start_byte())
}

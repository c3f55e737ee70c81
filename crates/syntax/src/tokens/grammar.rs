//! The tokens of the languages that tree-sitter parses. Their grammars name like things alike.

use tree_sitter::Node;

use super::{Bytes, CodeHash, TokenCollector, hash, hash_string};
use crate::Language;

pub fn collect(language: Language, root: Node, source: &str, out: &mut TokenCollector) {
    Visitor { language, source, out }.children(root);
}

fn bytes(node: Node) -> Bytes {
    node.start_byte() as u32..node.end_byte() as u32
}

struct Visitor<'a> {
    language: Language,
    source: &'a str,
    out: &'a mut TokenCollector,
}

impl<'a> Visitor<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn children(&mut self, parent: Node) {
        let mut attributes_start = None;
        for child in parent.children(&mut parent.walk()) {
            let Bytes { start, end } = bytes(child);
            match child.kind() {
                kind if kind.ends_with("comment") => self.out.skip(start..end),
                "attribute_item" => {
                    attributes_start.get_or_insert(start);
                    self.children(child);
                }
                "use_declaration" | "extern_crate_declaration" | "import_spec" => {
                    self.import(attributes_start.take().unwrap_or(start)..end, child)
                }
                _ => {
                    if let Some(attributes_start) = attributes_start.take() {
                        self.out.prefix(start, attributes_start);
                    }
                    self.visit(child, parent);
                }
            }
        }
    }

    fn visit(&mut self, node: Node, parent: Node) {
        let kind = node.kind();
        if !node.is_named() {
            return self.sign(node, parent);
        }
        if self.language == Language::Rust && self.visit_rust(node, parent) {
            return;
        }
        if is_text_literal(kind) {
            return self.out.token(bytes(node), self.hash_text(self.text(node)));
        }
        if node.child_count() == 0 {
            return;
        }
        if !kind.starts_with("parenthesized_")
            && !matches!(kind, "body_statement" | "statement_list")
        {
            self.out.node(bytes(node), hash(kind));
        }
        self.children(node);
    }

    /// Keeps the semicolons that mean something.
    fn sign(&mut self, sign: Node, parent: Node) {
        let is_kept = match (sign.kind(), parent.kind()) {
            (";", "for_statement" | "for_clause" | "array_expression" | "token_tree") => true,
            (";", "expression_statement") => self.language == Language::Rust && !is_jump(parent),
            _ => false,
        };
        if is_kept {
            self.out.token(bytes(sign), hash(";"));
        }
    }

    /// Where both quotes make a string, they are the same unless one would interpolate or escape.
    fn hash_text(&self, text: &str) -> u64 {
        let has_two_quotes = matches!(self.language, Language::Ruby | Language::Php);
        if has_two_quotes && !text.contains(['$', '#', '\\']) {
            return hash_string(&text.replace('\'', "\""));
        }
        hash_string(text)
    }

    /// Formatters sort imports, and the names within one.
    fn import(&mut self, bytes: Bytes, node: Node) {
        let mut sum = CodeHash::default();
        let attributes =
            self.source.get(bytes.start as usize..node.start_byte()).unwrap_or_default();
        let lines = attributes.lines().chain(self.text(node).lines());
        let code = lines.map(|line| line.split("//").next().unwrap_or_default());
        let words =
            code.flat_map(|line| line.split(|c: char| c.is_whitespace() || "{}(),;:".contains(c)));
        words.filter(|word| !word.is_empty()).for_each(|word| sum.add_unordered(hash(word)));
        self.out.unordered_token(bytes, sum.finish());
    }

    /// Evens out what rustfmt rewrites. False if the node needs nothing special.
    fn visit_rust(&mut self, node: Node, parent: Node) -> bool {
        match node.kind() {
            "unit_expression" | "unit_type" => self.out.token(bytes(node), hash("()")),
            "expression_statement" => self.children(node),
            "block" if is_optional_block(node, parent) => self.without_ends(node),
            "or_pattern" if self.text(node).starts_with('|') => {
                self.out.skip(bytes(node).start..bytes(node).start + 1);
                self.children(node);
            }
            // A macro's arguments are formatted too, so braces come and go in them.
            "token_tree" => {
                if !self.text(node).starts_with('{') || parent.kind() != "token_tree" {
                    self.out.node(bytes(node), hash("token_tree"));
                }
                self.without_ends(node);
            }
            _ => return false,
        }
        true
    }

    fn without_ends(&mut self, node: Node) {
        let Bytes { start, end } = bytes(node);
        // An empty pair has no node, and would leave no trace.
        if node.child_count() == 2 {
            return self.out.token(start..end, hash("()"));
        }
        self.out.skip(start..start + 1);
        self.out.skip(end.saturating_sub(1)..end);
        self.children(node);
    }
}

fn is_text_literal(kind: &str) -> bool {
    let is_chain = matches!(kind, "concatenated_string" | "chained_string");
    let words =
        ["string", "char_literal", "character", "rune_literal", "heredoc", "nowdoc", "regex"];
    !is_chain && words.iter().any(|word| kind.contains(word))
}

/// A semicolon after one of these changes nothing.
fn is_jump(statement: Node) -> bool {
    let jumps = ["return_expression", "break_expression", "continue_expression"];
    statement.child(0).is_some_and(|first| jumps.contains(&first.kind()))
}

/// Braces around the one expression of a match arm or a closure.
fn is_optional_block(block: Node, parent: Node) -> bool {
    let mut cursor = block.walk();
    let mut parts = block.named_children(&mut cursor).filter(|part| !part.is_extra());
    matches!(parent.kind(), "match_arm" | "closure_expression")
        && parts.next().is_some()
        && parts.next().is_none()
}

//! The languages that are parsed by tree-sitter grammars.

mod common;
mod go;
mod mend;
mod rust;

use tree_sitter::{Node, ParseOptions, Parser, Tree};

use crate::Language;
use crate::builder::{Builder, ByteExtent};

pub fn walk(language: Language, source: &str, out: &mut Builder) -> Option<()> {
    let grammar = match language {
        Language::Rust => tree_sitter_rust::LANGUAGE,
        Language::Go => tree_sitter_go::LANGUAGE,
        Language::Java => tree_sitter_java::LANGUAGE,
        Language::Kotlin => tree_sitter_kotlin_ng::LANGUAGE,
        Language::C => tree_sitter_c::LANGUAGE,
        Language::Cpp => tree_sitter_cpp::LANGUAGE,
        Language::CSharp => tree_sitter_c_sharp::LANGUAGE,
        Language::Ruby => tree_sitter_ruby::LANGUAGE,
        Language::Php => tree_sitter_php::LANGUAGE_PHP,
        Language::Swift => tree_sitter_swift::LANGUAGE,
        Language::Python | Language::JavaScript | Language::TypeScript | Language::Tsx => {
            return None;
        }
    };
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).ok()?;
    let tree = match language {
        Language::Cpp => parse(&mut parser, &mend::without_export_macros(source))?,
        _ => parse(&mut parser, source)?,
    };
    let mended = (language == Language::Kotlin && tree.root_node().has_error())
        .then(|| parse(&mut parser, &mend::plainer_kotlin(source)))
        .flatten();
    let tree = mended.filter(|it| !it.root_node().has_error()).unwrap_or(tree);
    let root = tree.root_node();
    let text = Text { source, shift: 0 };
    out.facts.broken = root.has_error();
    if let Some(tokens) = &mut out.tokens {
        crate::tokens::grammar::collect(language, root, source, tokens);
    }
    match language {
        Language::Rust => rust::walk(root, text, &mut parser, out),
        Language::Go => go::walk(root, text, out),
        _ => common::walk(language, root, text, out),
    }
    Some(())
}

/// Gives up where recovering from errors runs away. The budget counts steps rather than time,
/// so that the same bytes always give the same facts.
fn parse(parser: &mut Parser, source: &str) -> Option<Tree> {
    let mut budget = 2000 + source.len() / 8;
    let mut spend = |_: &_| {
        budget -= 1;
        if budget == 0 {
            std::ops::ControlFlow::Break(())
        } else {
            std::ops::ControlFlow::Continue(())
        }
    };
    let mut read = |at, _| source.as_bytes().get(at..).unwrap_or_default();
    let tree = parser.parse_with_options(
        &mut read,
        None,
        Some(ParseOptions::new().progress_callback(&mut spend)),
    );
    parser.reset();
    tree
}

/// The text that a tree was parsed from, which may be a piece of the file.
#[derive(Clone, Copy)]
struct Text<'s> {
    source: &'s str,
    /// Added to an offset in `source`, gives the offset in the file.
    shift: i64,
}

impl<'s> Text<'s> {
    fn of(self, node: Node) -> &'s str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn at(self, node: Node) -> u32 {
        (node.start_byte() as i64 + self.shift) as u32
    }

    fn extent(self, whole: Node, name: Node) -> ByteExtent {
        ByteExtent {
            start: self.at(whole),
            name: self.at(name),
            end: (whole.end_byte() as i64 + self.shift) as u32,
        }
    }
}

trait Parts<'t> {
    fn field(self, name: &str) -> Option<Node<'t>>;
    fn fields(self, name: &str) -> Vec<Node<'t>>;
    /// The named children, without comments.
    fn parts(self) -> Vec<Node<'t>>;
    fn part(self, kind: &str) -> Option<Node<'t>>;
    /// Whether any child, such as a keyword, is of this kind.
    fn has(self, kind: &str) -> bool;
}

/// An absent node has no parts, which lets a walker go through broken code without checks.
impl<'t, N: Into<Option<Node<'t>>>> Parts<'t> for N {
    fn field(self, name: &str) -> Option<Node<'t>> {
        self.into()?.child_by_field_name(name)
    }

    fn fields(self, name: &str) -> Vec<Node<'t>> {
        let all = |node: Node<'t>| {
            node.children_by_field_name(name, &mut node.walk()).filter(Node::is_named).collect()
        };
        self.into().map_or_else(Vec::new, all)
    }

    fn parts(self) -> Vec<Node<'t>> {
        let is_code = |part: &Node| !part.is_extra() || part.is_error();
        let all = |node: Node<'t>| node.named_children(&mut node.walk()).filter(is_code).collect();
        self.into().filter(|node| node.child_count() > 0).map_or_else(Vec::new, all)
    }

    fn part(self, kind: &str) -> Option<Node<'t>> {
        let node = self.into()?;
        node.children(&mut node.walk()).find(|part| part.kind() == kind)
    }

    fn has(self, kind: &str) -> bool {
        self.part(kind).is_some()
    }
}

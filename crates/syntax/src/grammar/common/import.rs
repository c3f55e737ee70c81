//! Namespaces and imports.

use tree_sitter::Node;

use super::{Parts, Walker, last_name};
use crate::Language;
use crate::facts::*;

impl Walker<'_> {
    /// `None` if the node is neither.
    pub(super) fn import(&mut self, node: Node) -> Option<()> {
        match node.kind() {
            "package_declaration"
            | "package_header"
            | "namespace_declaration"
            | "namespace_definition"
            | "file_scoped_namespace_declaration" => self.namespace(node),
            "import_declaration" if self.language == Language::Swift => Some(()),
            "import_declaration" | "import" | "using_directive" | "using_declaration" => {
                let mut parts = node.parts();
                parts.retain(|it| it.kind() != "asterisk");
                let alias = node.field("name").or_else(|| parts.get(1).copied());
                let path = parts.into_iter().find(|&it| Some(it) != alias)?;
                let opens = node.has("asterisk")
                    || node.has("*")
                    || node.has("namespace")
                    || node.kind() == "using_directive";
                self.import_name(node, "", path, alias, opens && alias.is_none());
                Some(())
            }
            "namespace_use_declaration" => {
                let prefix =
                    node.part("namespace_name").map(|it| self.dotted(it) + ".").unwrap_or_default();
                for clause in node.field("body").unwrap_or(node).parts() {
                    if let ("namespace_use_clause", Some(path)) =
                        (clause.kind(), clause.named_child(0))
                    {
                        self.import_name(node, &prefix, path, clause.field("alias"), false);
                    }
                }
                Some(())
            }
            "preproc_include" => {
                let path = self.text.of(node.field("path")?).trim_matches(['"', '<', '>']);
                let header = self.out.module(&format!("/{path}"));
                Some(
                    _ = self.out.define_value(
                        WILDCARD,
                        Kind::Import,
                        self.text.extent(node, node),
                        header,
                    ),
                )
            }
            _ => None,
        }
    }

    fn import_name(
        &mut self,
        whole: Node,
        prefix: &str,
        path: Node,
        alias: Option<Node>,
        is_wildcard: bool,
    ) {
        let dotted = format!("{prefix}{}", self.dotted(path));
        let mut parts: Vec<_> = dotted.split('.').collect();
        let last = parts.pop().unwrap_or_default();
        let root = self.out.module("");
        let of = parts.into_iter().fold(root, |of, part| self.out.member(of, part, Space::Type));
        let target =
            self.out.select(of, last, Space::Any, self.text.at(last_name(path)), Role::Import);
        let name =
            if is_wildcard { WILDCARD } else { alias.map_or(last, |alias| self.text.of(alias)) };
        let id = self.out.define_value(name, Kind::Import, self.text.extent(whole, path), target);
        self.out.flag(id, Flags::PRIVATE, !whole.has("global"));
    }

    fn namespace(&mut self, node: Node) -> Option<()> {
        let body = node.field("body");
        let is_path = |it: &Node| Some(*it) != body && !it.kind().contains("annotation");
        let name = node.field("name").or_else(|| node.parts().into_iter().find(is_path))?;
        if body.is_none() {
            self.out.scope = DefId::FILE;
        }
        let id = self.out.define(&self.dotted(name), Kind::Namespace, self.text.extent(node, name));
        self.out.def(id).body = self.text.extent(name, name).end;
        // Every file of a namespace repeats it, so it is no symbol of any.
        self.out.flag(id, Flags::REPEAT, true);
        let mark = self.out.open(id);
        node.parts().into_iter().filter(|&it| it != name).for_each(|it| _ = self.value(it));
        // Without a body it lasts to the end of the file.
        if body.is_some() {
            self.out.close(mark);
        }
        Some(())
    }
}

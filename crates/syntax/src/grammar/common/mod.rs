//! Java, Kotlin, C, C++, C#, Ruby, PHP and Swift. Their grammars are alike enough for one walker,
//! which knows the node kinds of all eight. This file walks definitions.

mod expression;
mod import;
mod pattern;
mod variable;

use tree_sitter::Node;

use super::{Parts, Text};
use crate::Language;
use crate::builder::{Builder, is_constant_name};
use crate::facts::*;

const UNKNOWN: ExprId = ExprId::UNKNOWN;

pub fn walk(language: Language, root: Node, text: Text, out: &mut Builder) {
    Walker {
        language: language.family(),
        is_kotlin: language == Language::Kotlin,
        has_other_this: false,
        text,
        out,
    }
    .value(root);
}

struct Walker<'a> {
    language: Language,
    is_kotlin: bool,
    /// Inside Kotlin's `apply`, `run` or `with`, where a bare call may be another object's method.
    has_other_this: bool,
    text: Text<'a>,
    out: &'a mut Builder,
}

fn is_name(node: &Node) -> bool {
    matches!(
        node.kind(),
        "identifier"
            | "type_identifier"
            | "simple_identifier"
            | "field_identifier"
            | "namespace_identifier"
            | "name"
            | "constant"
            | "destructor_name"
            | "operator_name"
    )
}

/// The last plain name in a qualified or generic one.
fn last_name(mut node: Node) -> Node {
    while !is_name(&node)
        && let Some(inner) = node.field("name").or_else(|| node.parts().into_iter().rfind(is_name))
    {
        node = inner;
    }
    node
}

fn body_of(node: Node) -> Option<Node> {
    node.field("body").or_else(|| node.parts().into_iter().find(|it| it.kind().ends_with("_body")))
}

impl Walker<'_> {
    /// `None` if the node defines nothing.
    fn definition(&mut self, node: Node) -> Option<()> {
        match node.kind() {
            "class_declaration" if node.has("extension") => self.class(node, Kind::Extension),
            "class_declaration" if node.has("interface") => self.class(node, Kind::Interface),
            "class_declaration" if node.has("struct") => self.class(node, Kind::Struct),
            "class_declaration" if node.has("enum_class_body") => self.class(node, Kind::Enum),
            "class_declaration" | "record_declaration" | "object_declaration" | "class" => {
                self.class(node, Kind::Class)
            }
            "interface_declaration" | "protocol_declaration" | "annotation_type_declaration" => {
                self.class(node, Kind::Interface)
            }
            "trait_declaration" => self.class(node, Kind::Trait),
            "module" => self.class(node, Kind::Mixin),
            "enum_declaration" => self.class(node, Kind::Enum),
            "struct_declaration" => self.class(node, Kind::Struct),
            "class_specifier" | "struct_specifier" | "union_specifier" | "enum_specifier" => {
                node.field("body")?;
                let kind = [("class", Kind::Class), ("enum", Kind::Enum)]
                    .into_iter()
                    .find(|it| node.kind().starts_with(it.0));
                self.class(node, kind.map_or(Kind::Struct, |it| it.1))
            }
            "enum_constant"
            | "enum_entry"
            | "enum_member_declaration"
            | "enumerator"
            | "enum_case" => {
                let mut names = node.fields("name");
                if names.is_empty() {
                    names.extend(node.parts().into_iter().find(is_name));
                }
                for &name in &names {
                    self.out.define(
                        self.text.of(name),
                        Kind::Variant,
                        self.text.extent(node, name),
                    );
                }
                node.parts()
                    .into_iter()
                    .filter(|it| !names.contains(it))
                    .for_each(|it| _ = self.value(it));
                Some(())
            }
            "method_declaration"
            | "function_declaration"
            | "function_definition"
            | "local_function_statement"
            | "protocol_function_declaration"
            | "method"
            | "singleton_method"
            | "constructor_declaration"
            | "secondary_constructor"
            | "primary_constructor"
            | "init_declaration" => self.function(node, node),
            "type_alias" | "typealias_declaration" | "alias_declaration" => {
                let parts = node.parts();
                let name = parts.iter().copied().find(is_name)?;
                let value = self.annotation(parts.last().copied());
                Some(
                    _ = self.out.define_value(
                        self.text.of(name),
                        Kind::Alias,
                        self.text.extent(node, name),
                        value,
                    ),
                )
            }
            "preproc_function_def" | "preproc_def" => {
                let name = node.field("name")?;
                let id =
                    self.out.define(self.text.of(name), Kind::Macro, self.text.extent(node, name));
                self.out.def(id).body = self
                    .text
                    .at(node.field("value").unwrap_or(name))
                    .max(self.text.extent(name, name).end);
                Some(())
            }
            "type_parameter" | "type_parameter_declaration" => {
                let name = node.parts().into_iter().find(is_name)?;
                Some(
                    _ = self.out.define(
                        self.text.of(name),
                        Kind::TypeParameter,
                        self.text.extent(node, name),
                    ),
                )
            }
            _ => self
                .variables(node)
                .or_else(|| self.import(node))
                .or_else(|| self.type_pattern(node)),
        }
    }

    fn define(&mut self, node: Node, name: &str, at: Node, kind: Kind) -> DefId {
        let id = self.out.define(name, kind, self.text.extent(node, at));
        let is_marker = |child: &Node| {
            matches!(
                child.kind(),
                "marker_annotation" | "annotation" | "attribute_list" | "attribute"
            )
        };
        let mut markers = node.parts();
        markers.extend(node.part("modifiers").parts());
        markers.retain(is_marker);
        let is_test = markers.iter().any(|&marker| {
            ["Test", "Fact", "Theory"].iter().any(|word| self.text.of(marker).contains(word))
        });
        self.out.flag(id, Flags::TEST, is_test);
        let head = markers
            .iter()
            .map(|&it| self.text.extent(it, it).end)
            .filter(|&end| end <= self.text.at(at))
            .max();
        let mut body = body_of(node).map(|body| self.text.at(body));
        if self.language == Language::Ruby {
            // No brace opens the body, and comments may come before its first statement.
            let head = ["parameters", "superclass", "name"]
                .into_iter()
                .find_map(|field| node.field(field));
            body = head.map(|last| self.text.extent(last, last).end);
        }
        let def = self.out.def(id);
        def.head = head.unwrap_or(def.head);
        def.body = body.unwrap_or(def.end);
        id
    }

    fn class(&mut self, node: Node, kind: Kind) -> Option<()> {
        // `typedef struct { … } Name` has only the name of its alias.
        let alias =
            || node.parent().filter(|it| it.kind() == "type_definition").field("declarator");
        let written = node.field("name").or_else(alias)?;
        let name = last_name(written);
        // Ruby's `class A::B` lies in `A`.
        let outer = if self.language == Language::Ruby { written.field("scope") } else { None };
        let outer = outer.map(|scope| {
            self.out.define(&self.dotted(scope), Kind::Namespace, self.text.extent(node, scope))
        });
        let outer_mark = outer.map(|id| {
            self.out.flag(id, Flags::REPEAT, true);
            self.out.open(id)
        });
        let subject = if kind == Kind::Extension { self.annotation(written) } else { UNKNOWN };
        let id = self.define(node, self.text.of(name), name, kind);
        self.out.def(id).value = subject;
        let mark = self.out.open(id);
        let mut bases = Vec::new();
        for part in node.parts().into_iter().filter(|&it| it != written) {
            match part.kind() {
                "superclass"
                | "super_interfaces"
                | "extends_interfaces"
                | "delegation_specifiers"
                | "base_list"
                | "base_class_clause"
                | "base_clause"
                | "class_interface_clause"
                | "inheritance_specifier" => {
                    self.bases(part, &mut bases);
                }
                "formal_parameters" | "parameter_list" => {
                    part.parts().into_iter().for_each(|it| _ = self.parameter(it, true));
                }
                _ => _ = self.value(part),
            }
        }
        for member in body_of(node).parts() {
            let mixes_in = member
                .field("method")
                .is_some_and(|it| matches!(self.text.of(it), "include" | "extend" | "prepend"));
            if mixes_in || member.kind() == "use_declaration" {
                self.bases(member.field("arguments").unwrap_or(member), &mut bases);
            }
        }
        self.out.set_list(id, &bases);
        self.out.close(mark);
        outer_mark.into_iter().for_each(|mark| self.out.close(mark));
        Some(())
    }

    fn bases(&mut self, list: Node, bases: &mut Vec<ExprId>) {
        for part in list.parts() {
            match part.kind() {
                "access_specifier" | "annotation" => {}
                "value_arguments" | "argument_list" => _ = self.value(part),
                "type_list"
                | "delegation_specifier"
                | "constructor_invocation"
                | "explicit_delegation"
                | "primary_constructor_base_type" => self.bases(part, bases),
                _ => bases.push(self.annotation(part)),
            }
        }
    }

    /// `signature` is the node itself, or in C the declarator among several that is meant.
    fn function(&mut self, node: Node, signature: Node) -> Option<()> {
        let (name, signature) = match self.language {
            Language::Cpp => {
                let declarator = variable::function_declarator(signature)?;
                let name = declarator.field("declarator")?;
                // `EXPORT(int) f();` is a macro's use, which the grammar takes for a prototype.
                let is_macro =
                    is_constant_name(self.text.of(name)) && self.text.of(name).contains('_');
                if is_macro && node.field("body").is_none() {
                    return None;
                }
                (name, declarator)
            }
            _ => (
                node.field("name")
                    .filter(|it| is_name(it) || self.language == Language::Ruby)
                    .unwrap_or(node),
                node,
            ),
        };
        let owner = self.owner(node, name);
        let at = if name == node { node } else { last_name(name) };
        let class = self.out.facts.name(self.out.facts.def(self.out.scope).name).to_owned();
        let text = match node.kind() {
            "init_declaration" => "init",
            _ if name == node => "constructor",
            _ => self.text.of(at),
        };
        let is_constructor = match self.language {
            Language::Ruby => text == "initialize",
            Language::Php => text == "__construct",
            _ => name == node || text == class,
        };
        let kind = match self.out.scope_kind().has_members() {
            true if is_constructor => Kind::Constructor,
            true => Kind::Method,
            false => Kind::Function,
        };
        let id = self.define(node, text, at, kind);
        let is_static = node.kind() == "singleton_method"
            || node
                .parent()
                .and_then(|body| body.parent())
                .is_some_and(|it| it.kind() == "singleton_class");
        self.out.flag(id, Flags::STATIC, is_static);
        if self.language == Language::Cpp {
            let is_private = kind == Kind::Function
                && node.part("storage_class_specifier").is_some_and(|it| it.has("static"));
            self.out.flag(id, Flags::PRIVATE, is_private);
            self.out.flag(id, Flags::PROTOTYPE, node.field("body").is_none());
        }
        let mark = self.out.open(id);
        let result = self.result_type(node, at);
        self.out.def(id).value = self.annotation(result);
        let list = self.parameters(id, signature);
        for part in node.parts() {
            let is_walked = Some(part) == result || part == list || part.kind() == "parameter";
            if !is_walked && !part.byte_range().contains(&at.start_byte())
                || (at == node && part != list && part.kind() != "parameter")
            {
                self.value(part);
            }
        }
        self.out.close(mark);
        owner.into_iter().for_each(|mark| self.out.close(mark));
        Some(())
    }

    /// Opens an extension for a function that names its class: C++'s `A::f` or Kotlin's `A.f`.
    fn owner(&mut self, node: Node, name: Node) -> Option<crate::builder::LocalsMark> {
        let (subject, at) = if self.is_kotlin {
            let is_receiver =
                |it: &Node| variable::is_type(it) && it.end_byte() < name.start_byte();
            let receiver = node.parts().into_iter().find(is_receiver)?;
            (self.annotation(receiver), last_name(receiver))
        } else {
            let mut path = name;
            let mut scope = name.field("scope")?;
            let mut class = UNKNOWN;
            while let Some(next) = path.field("scope") {
                scope = last_name(next);
                class =
                    self.step((path != name).then_some(class), scope, Space::Type, Role::Reference);
                path = path.field("name")?;
            }
            (self.out.instance(class, &[]), scope)
        };
        let id = self.out.define_value(
            self.text.of(at),
            Kind::Extension,
            self.text.extent(node, at),
            subject,
        );
        Some(self.out.open(id))
    }

    fn result_type<'t>(&self, node: Node<'t>, name: Node) -> Option<Node<'t>> {
        let declared =
            ["type", "returns", "return_type"].into_iter().find_map(|field| node.field(field));
        declared.or_else(|| {
            node.parts()
                .into_iter()
                .find(|it| variable::is_type(it) && it.start_byte() > name.end_byte())
        })
    }

    /// Binds a function's parameters, and returns the node that lists them.
    fn parameters<'t>(&mut self, id: DefId, signature: Node<'t>) -> Node<'t> {
        let list = (signature.field("parameters"))
            .or_else(|| signature.part("function_value_parameters"))
            .or_else(|| signature.part("class_parameters"))
            .unwrap_or(signature);
        let is_parameter = |child: &Node| {
            child.kind().contains("parameter") && !child.kind().ends_with('s')
                || (list != signature
                    && child.kind() == "identifier"
                    && self.language == Language::Ruby)
        };
        let mut nodes = list.parts();
        nodes.retain(is_parameter);
        nodes.retain(|&it| self.text.of(it) != "void");
        let types: Vec<_> = nodes.iter().map(|&it| self.parameter(it, false)).collect();
        // The grammars put defaults and dots in different places, so they are counted in the text.
        let start = list.start_byte();
        let end = body_of(signature)
            .map_or(list.end_byte(), |body| body.start_byte().min(list.end_byte()));
        let text = self.text.source.get(start..end).unwrap_or_default();
        let is_variadic = ["...", "vararg ", "params "].iter().any(|mark| text.contains(mark));
        let optional = text.matches('=').count() + usize::from(is_variadic);
        self.out.flag(id, Flags::VARIADIC, is_variadic);
        self.out.set_list(id, &types);
        self.out.def(id).required = types.len().saturating_sub(optional).min(255) as u8;
        if self.language == Language::CSharp
            && nodes.first().is_some_and(|&it| self.text.of(it).starts_with("this "))
        {
            self.out.flag(id, Flags::RECEIVER, true);
        }
        list
    }

    /// A qualified name with dots between its parts, however the language writes it.
    fn dotted(&self, node: Node) -> String {
        let parts = self
            .text
            .of(node)
            .split(['.', ':', '\\'])
            .map(str::trim)
            .filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join(".")
    }
}

//! Variables, fields, parameters and their types.

use tree_sitter::Node;

use super::{Parts, UNKNOWN, Walker, is_name, last_name};
use crate::Language;
use crate::facts::*;

pub fn is_type(node: &Node) -> bool {
    node.kind().ends_with("_type") || node.kind() == "type_annotation"
}

fn inner_declarator(node: Node) -> Option<Node> {
    let is_wrapper = matches!(node.kind(), "reference_declarator" | "parenthesized_declarator");
    match node.field("declarator") {
        None if is_wrapper => node.named_child(0),
        declarator => declarator,
    }
}

/// The part of a C declarator that makes it a function. A pointer to a function has none.
pub fn function_declarator(node: Node) -> Option<Node> {
    let found = std::iter::successors(Some(node), |&it| inner_declarator(it))
        .find(|it| it.kind() == "function_declarator");
    found.filter(|child| {
        child.field("declarator").is_some_and(|name| name.kind() != "parenthesized_declarator")
    })
}

/// The name that a declarator or parameter introduces.
fn declared_name(node: Node) -> Option<Node> {
    let node = std::iter::successors(Some(node), |&it| inner_declarator(it)).last()?;
    if is_name(&node) || node.kind() == "variable_name" {
        return Some(node);
    }
    let is_holder = |child: &Node| {
        is_name(child) || matches!(child.kind(), "variable_declarator" | "variable_declaration")
    };
    let declared_type = node.field("type");
    let inner = (node.field("name").or(node.field("left"))).or_else(|| {
        node.parts()
            .into_iter()
            .filter(|&it| Some(it) != declared_type && it.kind() != "type_identifier")
            .find(is_holder)
    })?;
    declared_name(inner)
}

fn declared_type(node: Node) -> Option<Node> {
    node.field("type").or_else(|| node.parts().into_iter().find(is_type))
}

/// What follows the `=`.
fn initial_value(node: Node) -> Option<Node> {
    node.field("value")
        .or(node.field("default_value"))
        .or_else(|| node.part("=")?.next_named_sibling())
}

impl Walker<'_> {
    /// `None` if the node declares no variables.
    pub(super) fn variables(&mut self, node: Node) -> Option<()> {
        let declarators = match node.kind() {
            "field_declaration"
            | "local_variable_declaration"
            | "constant_declaration"
            | "declaration"
            | "type_definition"
                if node.field("declarator").is_some() =>
            {
                node.fields("declarator")
            }
            "variable_declaration" if !self.is_kotlin => {
                node.parts().into_iter().filter(|it| it.kind() == "variable_declarator").collect()
            }
            "property_declaration" | "const_declaration" if self.language == Language::Php => {
                node.parts().into_iter().filter(|it| it.kind().ends_with("_element")).collect()
            }
            "property_declaration" | "protocol_property_declaration" => vec![node],
            "variable_declaration"
            | "formal_parameter"
            | "catch_formal_parameter"
            | "catch_declaration"
            | "parameter"
            | "lambda_parameter"
            | "simple_parameter"
            | "parameter_declaration"
            | "resource"
            | "declaration_pattern"
            | "declaration_expression"
            | "implicit_parameter" => return Some(_ = self.parameter(node, false)),
            _ => return None,
        };
        let annotation = declared_type(node.part("variable_declaration").unwrap_or(node));
        let declared = self.annotation(annotation);
        for declarator in declarators {
            if function_declarator(declarator).is_some()
                && node.kind() != "type_definition"
                && !self.is_local()
            {
                self.function(node, declarator);
                continue;
            }
            let initial = initial_value(declarator);
            let inferred = self.value(initial);
            let value = self.out.or(declared, inferred);
            let arguments = initial.and_then(|parameter| match parameter.kind() {
                "implicit_object_creation_expression" => parameter.part("argument_list"),
                "argument_list" | "initializer_list" => Some(parameter),
                _ => None,
            });
            arguments.into_iter().for_each(|it| self.construct(declared, it.parts().len()));
            match declared_name(declarator) {
                _ if self.is_local() && self.destructure(declarator) => {}
                Some(name) if node.kind() == "type_definition" => {
                    // Unless the struct has just been defined under this very name.
                    let own_name = annotation.field("name").unwrap_or(name);
                    if annotation.field("body").is_none()
                        || self.text.of(own_name) != self.text.of(name)
                    {
                        self.out.define_value(
                            self.text.of(name),
                            Kind::Alias,
                            self.text.extent(node, name),
                            value,
                        );
                    }
                }
                Some(name) => self.variable(node, name, value),
                None => {}
            }
            let is_accessor = |child: &Node| {
                matches!(
                    child.kind(),
                    "accessor_list"
                        | "getter"
                        | "setter"
                        | "computed_property"
                        | "property_delegate"
                )
            };
            declarator.parts().into_iter().filter(is_accessor).for_each(|it| _ = self.value(it));
        }
        Some(())
    }

    pub(super) fn is_local(&self) -> bool {
        self.out.scope_kind().is_function()
    }

    pub(super) fn variable(&mut self, whole: Node, name: Node, value: ExprId) {
        let text = self.text.of(name);
        if self.is_local() {
            return self.out.bind_declared(text, value, value);
        }
        let kind = if self.out.scope_kind().has_members() { Kind::Field } else { Kind::Variable };
        self.out.define_value(
            text.trim_start_matches('$'),
            kind,
            self.text.extent(whole, name),
            value,
        );
    }

    /// Binds a parameter, and returns a value of its type.
    pub(super) fn parameter(&mut self, node: Node, is_field: bool) -> ExprId {
        let declared = self.annotation(declared_type(node));
        let inferred = self.value(initial_value(node));
        if self.destructure(node) {
            return declared;
        }
        let (Some(name), value) = (declared_name(node), self.out.or(declared, inferred)) else {
            return declared;
        };
        if is_field
            || node.has("val")
            || node.has("var")
            || node.kind() == "property_promotion_parameter"
        {
            self.assigned_field(node, name, value);
        }
        self.out.bind_declared(self.text.of(name), value, declared);
        declared
    }

    /// Gives the enclosing class a field.
    pub(super) fn assigned_field(&mut self, whole: Node, name: Node, value: ExprId) {
        if let Some(class) = self.out.enclosing(Kind::has_members) {
            let scope = std::mem::replace(&mut self.out.scope, class);
            let text = self.text.of(name).trim_start_matches(['$', ':']);
            self.out.define_value(text, Kind::Field, self.text.extent(whole, name), value);
            self.out.scope = scope;
        }
    }

    /// A value of the annotated type.
    pub(super) fn annotation<'t>(&mut self, node: impl Into<Option<Node<'t>>>) -> ExprId {
        let Some(node) = node.into() else { return UNKNOWN };
        if !self.out.descend() {
            return UNKNOWN;
        }
        let value = match node.kind() {
            _ if matches!(self.text.of(node), "var" | "auto" | "dynamic" | "mixed" | "Any") => {
                UNKNOWN
            }
            _ if matches!(self.text.of(node), "self" | "static" | "Self") => self.this(),
            "nullable_type" | "optional_type" | "named_type" | "type_annotation"
            | "type_descriptor" | "type_projection" | "catch_type" | "union_type"
            | "opaque_type" | "existential_type" | "annotated_type" => {
                let options: Vec<_> =
                    node.parts().into_iter().map(|it| self.annotation(it)).collect();
                self.out.union(&options)
            }
            "class_specifier" | "struct_specifier" | "union_specifier" | "enum_specifier" => {
                let id = DefId(self.out.facts.defs.len() as u32);
                match self.definition(node) {
                    Some(()) => self.out.expr(Expr::This(id)),
                    None => {
                        self.value(node.field("body"));
                        self.annotation(node.field("name"))
                    }
                }
            }
            _ if is_name(&last_name(node)) && node.kind() != "array_type"
                || node.kind() == "generic_type" =>
            {
                let class = self.path(node, Space::Type, Role::Reference);
                let holder = node.field("name").filter(|it| !is_name(it)).unwrap_or(node);
                let list = holder.parts().into_iter().find(|it| it.kind().contains("argument"));
                let arguments: Vec<_> =
                    list.parts().into_iter().map(|it| self.annotation(it)).collect();
                let is_pointer = self.language == Language::Cpp
                    && ["_ptr", "optional"]
                        .iter()
                        .any(|it| self.text.of(last_name(node)).ends_with(it));
                match arguments.first() {
                    // It has members of its own, and gives the pointee to `->` and `*`.
                    Some(&pointee) if is_pointer => self.out.tuple(&[pointee]),
                    _ => self.out.instance(class, &arguments),
                }
            }
            _ => {
                node.parts().into_iter().for_each(|it| _ = self.annotation(it));
                UNKNOWN
            }
        };
        self.out.ascend();
        value
    }
}

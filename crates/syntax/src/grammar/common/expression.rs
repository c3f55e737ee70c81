//! Expressions.

use tree_sitter::Node;

use super::variable::is_type;
use super::{Parts, UNKNOWN, Walker, is_name, last_name};
use crate::Language;
use crate::builder::call_with;
use crate::facts::*;

impl Walker<'_> {
    pub(super) fn value<'t>(&mut self, node: impl Into<Option<Node<'t>>>) -> ExprId {
        self.used_as(node.into(), Role::Reference)
    }

    pub(super) fn this(&mut self) -> ExprId {
        self.out
            .enclosing(Kind::has_members)
            .map_or(UNKNOWN, |class| self.out.expr(Expr::This(class)))
    }

    /// In a Ruby class method, `self` is the class.
    fn receiver(&mut self) -> ExprId {
        let this = self.this();
        match self.out.facts.def(self.out.scope).flags.has(Flags::STATIC) {
            true => self.out.expr(Expr::Class(this)),
            false => this,
        }
    }

    fn pointee(&mut self, pointer: ExprId) -> ExprId {
        let held = self.out.implied(pointer, "0");
        self.out.or(held, pointer)
    }

    fn parent(&mut self) -> ExprId {
        self.out
            .enclosing(Kind::has_members)
            .map_or(UNKNOWN, |class| self.out.expr(Expr::Super(class)))
    }

    fn used_as(&mut self, node: Option<Node>, role: Role) -> ExprId {
        let Some(node) = node else { return UNKNOWN };
        if !self.out.descend() {
            return UNKNOWN;
        }
        let text = self.text.of(node);
        let value = match node.kind() {
            "this" | "self" | "this_expression" | "self_expression" => self.receiver(),
            "super" if self.language == Language::Ruby => self.call_overridden(node),
            "super" | "base" | "super_expression" => self.parent(),
            "relative_scope" if text == "parent" => self.parent(),
            "relative_scope" => self.this(),
            "variable_name" if text == "$this" => self.this(),
            "variable_name" => self.out.local(text).unwrap_or_default(),
            "instance_variable" => {
                let this = self.this();
                self.step(Some(this), node, Space::Any, role)
            }
            // In Ruby a bare name that is no variable calls a method.
            "identifier" if self.language == Language::Ruby && self.out.local(text).is_none() => {
                let method = self.step(None, node, Space::Any, Role::Call(0));
                self.out.call(method, &[])
            }
            "type_identifier" => self.annotation(node),
            "identifier"
                if self.has_other_this
                    && role != Role::Reference
                    && text.starts_with(char::is_lowercase) =>
            {
                self.step(Some(UNKNOWN), node, Space::Any, role)
            }
            _ if is_name(&node) => self.step(None, node, self.space(role), role),
            "qualified_identifier"
            | "qualified_name"
            | "scoped_identifier"
            | "scope_resolution"
            | "generic_name"
            | "template_function" => self.path(node, self.space(role), role),
            "field_access"
            | "member_access_expression"
            | "nullsafe_member_access_expression"
            | "field_expression"
            | "navigation_expression"
            | "method_reference"
            | "class_constant_access_expression"
            | "member_binding_expression" => self.member(node, role),
            "method_invocation"
            | "member_call_expression"
            | "nullsafe_member_call_expression"
            | "scoped_call_expression"
            | "call" => self.method_call(node),
            "call_expression" | "invocation_expression" | "function_call_expression" => {
                self.call(node, role)
            }
            "object_creation_expression" | "new_expression" => self.creation(node),
            "assignment" | "assignment_expression" | "operator_assignment"
                if node.field("left").is_some() =>
            {
                self.assignment(node)
            }
            "cast_expression" => {
                self.value(node.field("value"));
                self.annotation(node.field("type"))
            }
            "pointer_expression" => {
                let pointer = self.value(node.parts().pop());
                self.pointee(pointer)
            }
            "explicit_constructor_invocation" if node.has("this") => {
                let this = self.this();
                let own = self.out.facts.def(self.out.scope).name;
                let constructor = self.out.expr(Expr::Member(this, own, Space::Callable));
                let role = call_with(node.field("arguments").parts().len());
                self.out.site(constructor, self.text.at(node), role);
                self.value(node.field("arguments"));
                UNKNOWN
            }
            "parenthesized_expression"
            | "await_expression"
            | "try_expression"
            | "argument"
            | "value_argument" => self.value(node.parts().pop()),
            "enhanced_for_statement" | "foreach_statement" | "for_range_loop"
                if node.field("type").is_some() =>
            {
                let mark = self.out.enter();
                self.parameter(node, false);
                self.value(node.field("right"));
                self.value(node.field("body"));
                self.out.leave(mark);
                UNKNOWN
            }
            "block_parameters" | "inferred_parameters" => {
                node.parts().into_iter().for_each(|it| _ = self.parameter(it, false));
                UNKNOWN
            }
            kind => {
                if self.definition(node).is_none() {
                    self.inside(node, kind);
                }
                UNKNOWN
            }
        };
        self.out.ascend();
        value
    }

    fn inside(&mut self, node: Node, kind: &str) {
        if is_type(&node) {
            self.annotation(node);
            return;
        }
        let is_block =
            matches!(kind, "block" | "do_block" | "lambda_expression" | "lambda_literal")
                || kind == "compound_statement" && self.language != Language::Php;
        let mut mark = (is_block || self.confines_patterns(node)).then(|| self.out.enter());
        let parameter = node.field("parameters").filter(is_name);
        let bound = if self.language == Language::Swift {
            node.fields("bound_identifier")
        } else {
            Vec::new()
        };
        let mut walked = 0;
        for part in node.parts() {
            if part.kind() == "else" || Some(part) == node.field("alternative") {
                mark.take().into_iter().for_each(|mark| self.out.leave(mark));
            }
            if part.start_byte() < walked {
                continue;
            } else if bound.contains(&part) {
                walked = self.bound_name(part).end_byte();
            } else if Some(part) == parameter {
                self.parameter(part, false);
            } else {
                self.value(part);
            }
        }
        mark.into_iter().for_each(|mark| self.out.leave(mark));
    }

    /// Java and PHP let a field and a method share a name.
    fn space(&self, role: Role) -> Space {
        let are_apart = matches!(self.language, Language::Java | Language::Php) && !self.is_kotlin;
        if are_apart && role != Role::Reference { Space::Callable } else { Space::Any }
    }

    /// One name of a path: the first, or a member of what came before.
    pub(super) fn step(
        &mut self,
        of: Option<ExprId>,
        name: Node,
        space: Space,
        role: Role,
    ) -> ExprId {
        let text = self.text.of(name);
        let at = self.text.at(name);
        match of {
            Some(of) => self.out.select(of, text, space, at, role),
            None => self.out.read(text, space, at, role),
        }
    }

    /// What a name with any qualifiers and type arguments names.
    pub(super) fn path(&mut self, node: Node, space: Space, role: Role) -> ExprId {
        let mut names = Vec::new();
        let mut pending = vec![node];
        while let Some(next) = pending.pop() {
            if is_name(&next) {
                names.push(next);
            } else if !next.kind().contains("argument") {
                pending.extend(next.parts().into_iter().rev());
            }
        }
        let Some(last) = names.pop() else { return UNKNOWN };
        let root = self.text.of(node).starts_with(['\\', ':']).then(|| self.out.module(""));
        let of = names
            .into_iter()
            .fold(root, |of, name| Some(self.step(of, name, Space::Type, Role::Reference)));
        self.step(of, last, space, role)
    }

    fn member(&mut self, node: Node, role: Role) -> ExprId {
        let Some(name) = node.parts().pop() else { return UNKNOWN };
        let object = match node.kind() {
            "member_binding_expression" => {
                let around = std::iter::successors(node.parent(), Node::parent).take(8);
                let access =
                    around.into_iter().find(|it| it.kind() == "conditional_access_expression");
                access.field("condition").filter(is_name)
            }
            _ => node.child(0),
        };
        let of = self.value(object.filter(|&it| it != name));
        let of =
            if self.language == Language::Cpp && node.has("->") { self.pointee(of) } else { of };
        let name = last_name(name);
        if is_name(&name) { self.step(Some(of), name, self.space(role), role) } else { UNKNOWN }
    }

    fn call(&mut self, node: Node, outer: Role) -> ExprId {
        let parts = node.parts();
        let Some((&callee, suffixes)) = parts.split_first() else { return UNKNOWN };
        // A trailing closure is one more argument.
        let count = |node: Node| match node.kind() {
            "call_suffix" => node
                .parts()
                .into_iter()
                .map(|it| if it.kind() == "value_arguments" { it.parts().len() } else { 1 })
                .sum(),
            "type_arguments" => 0,
            "annotated_lambda" => 1,
            _ => node.parts().len(),
        };
        let trailing = if let Role::Call(given) = outer { given.into() } else { 0 };
        let given = suffixes.iter().copied().map(count).sum::<usize>() + trailing;
        let function = self.used_as(Some(callee), call_with(given));
        let named = self.text.of(last_name(if callee.kind() == "call_expression" {
            callee.child(0).unwrap_or(callee)
        } else {
            callee
        }));
        let before = self.has_other_this;
        let is_scoping = named == "with" || matches!(named, "apply" | "run") && !is_name(&callee);
        for &suffix in suffixes {
            self.has_other_this |= is_scoping && suffix.kind() == "annotated_lambda";
            self.value(suffix);
        }
        self.has_other_this = before;
        if self.language == Language::Cpp && matches!(named, "make_shared" | "make_unique") {
            let template = callee.field("name").filter(|it| !is_name(it)).unwrap_or(callee);
            let made = self.annotation(template.field("arguments").parts().first().copied());
            self.construct(made, given);
            return self.out.tuple(&[made]);
        }
        if callee.kind() == "call_expression" {
            function
        } else {
            self.out.call(function, &vec![UNKNOWN; given.min(16)])
        }
    }

    fn method_call(&mut self, node: Node) -> ExprId {
        let object =
            ["object", "scope", "receiver"].into_iter().find_map(|field| node.field(field));
        let of = object.map(|it| self.value(it));
        let arguments = node.field("arguments").parts();
        let role = call_with(arguments.len());
        let callee = match node.field("name").or(node.field("method")) {
            Some(name) if self.language == Language::Ruby && self.text.of(name) == "new" => {
                let class = of.unwrap_or_else(|| self.this());
                self.call_last_site(class, role);
                self.value(node.field("arguments"));
                self.value(node.field("block"));
                return self.out.instance(class, &[]);
            }
            Some(name) if of.is_none() && self.text.of(name).starts_with("attr_") => {
                for &symbol in &arguments {
                    let this = self.this();
                    let variable = self.out.implied(this, &self.text.of(symbol).replace(':', "@"));
                    self.assigned_field(node, symbol, variable);
                }
                return UNKNOWN;
            }
            Some(name) if is_name(&name) => self.step(of, name, self.space(role), role),
            other => self.value(other),
        };
        let sites = self.out.facts.sites.len();
        let values: Vec<_> = arguments.into_iter().map(|it| self.value(it)).collect();
        self.out.site_arguments(sites, callee, &values);
        self.value(node.field("block"));
        self.out.call(callee, &values)
    }

    /// Turns the reference to a class that was just recorded into a call of it.
    fn call_last_site(&mut self, class: ExprId, role: Role) {
        if let Some(site) = self.out.facts.sites.last_mut().filter(|site| site.expr == class) {
            site.role = role;
        }
    }

    /// Likewise for the annotation that gave this instance.
    pub(super) fn construct(&mut self, instance: ExprId, given: usize) {
        if let Expr::Instance(class, _) = self.out.facts.expr(instance) {
            let site =
                self.out.facts.sites.iter_mut().rev().take(64).find(|site| site.expr == class);
            site.into_iter().for_each(|site| site.role = call_with(given));
        }
    }

    /// Ruby's `super`.
    fn call_overridden(&mut self, node: Node) -> ExprId {
        let parent = self.parent();
        let method = self.out.facts.def(self.out.scope).name;
        let overridden = self.out.expr(Expr::Member(parent, method, Space::Any));
        self.out.site(overridden, self.text.at(node), Role::Call(u8::MAX));
        overridden
    }

    fn creation(&mut self, node: Node) -> ExprId {
        let parts = node.parts();
        let Some(written) = node.field("type").or(parts.first().copied()) else { return UNKNOWN };
        let given = parts
            .iter()
            .find(|it| matches!(it.kind(), "arguments" | "argument_list"))
            .copied()
            .parts()
            .len();
        let instance = if written.kind() == "anonymous_class" {
            self.value(written)
        } else {
            self.annotation(written)
        };
        self.construct(instance, given);
        for part in parts.into_iter().filter(|&it| it != written) {
            if part.kind() == "class_body" {
                let id = self.out.define("", Kind::Object, self.text.extent(part, part));
                self.out.set_list(id, &[instance]);
                let mark = self.out.open(id);
                self.value(part);
                self.out.close(mark);
            } else {
                self.value(part);
            }
        }
        instance
    }

    fn assignment(&mut self, node: Node) -> ExprId {
        let target = node.field("left").unwrap_or(node);
        let value = self.value(node.field("right"));
        let is_dynamic = matches!(self.language, Language::Ruby | Language::Php);
        match target.kind() {
            "identifier" | "variable_name" if is_dynamic => {
                match self.out.local(self.text.of(target)) {
                    Some(_) => self.out.widen(self.text.of(target), value),
                    None => self.out.bind(self.text.of(target), value),
                }
            }
            "constant" => {
                _ = self.out.define_value(
                    self.text.of(target),
                    Kind::Constant,
                    self.text.extent(node, target),
                    value,
                )
            }
            "instance_variable" => self.assigned_field(node, target, value),
            _ => {
                self.value(target);
                if is_dynamic
                    && target.field("object").is_some_and(|it| self.text.of(it) == "$this")
                {
                    self.assigned_field(node, last_name(target), value);
                }
            }
        }
        value
    }
}

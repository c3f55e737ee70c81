//! Prints the functions of the files that are named, each as a line of JSON.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{ImplItem, Item, TraitItem, Type};

fn main() {
    for path in std::env::args().skip(1) {
        let source = std::fs::read_to_string(&path).expect("a readable file");
        print_functions(&path, &syn::parse_file(&source).expect("valid Rust").items, "");
    }
}

fn print_functions(path: &str, items: &[Item], module: &str) {
    let print = |owner: &str, name: &syn::Ident, function: &dyn ToTokens| {
        let code = words(function.to_token_stream()).replacen(&format!("fn {name} "), "fn ", 1);
        let name = format!("{module}{owner}{name}");
        println!("{}", serde_json::json!({ "path": path, "name": name, "code": code }));
    };
    for item in items {
        match item {
            Item::Fn(function) => print("", &function.sig.ident, function),
            Item::Mod(inner) => {
                if let Some((_, items)) = &inner.content {
                    print_functions(path, items, &format!("{module}{}::", inner.ident));
                }
            }
            Item::Impl(block) => {
                let Some(owner) = type_name(&block.self_ty) else { continue };
                for member in &block.items {
                    if let ImplItem::Fn(method) = member {
                        print(&format!("{owner}::"), &method.sig.ident, method);
                    }
                }
            }
            Item::Trait(block) => {
                for member in &block.items {
                    if let TraitItem::Fn(method) = member {
                        print(&format!("{}::", block.ident), &method.sig.ident, method);
                    }
                }
            }
            _ => {}
        }
    }
}

fn type_name(owner: &Type) -> Option<String> {
    match owner {
        Type::Path(owner) => Some(owner.path.segments.last()?.ident.to_string()),
        Type::Reference(owner) => type_name(&owner.elem),
        _ => None,
    }
}

/// Without commas, and without doc comments, which `syn` gives as attributes.
fn words(tokens: TokenStream) -> String {
    let mut text = String::new();
    for token in tokens {
        match token {
            TokenTree::Group(group) => {
                let inner = words(group.stream());
                if group.delimiter() == Delimiter::Bracket && inner.starts_with("doc = ") {
                    text.truncate(text.trim_end_matches(['#', '!', ' ']).len());
                    text += if text.is_empty() { "" } else { " " };
                } else {
                    text += &format!("{:?}( {inner}) ", group.delimiter());
                }
            }
            TokenTree::Punct(sign) if sign.as_char() == ',' => {}
            other => text += &format!("{other} "),
        }
    }
    text
}

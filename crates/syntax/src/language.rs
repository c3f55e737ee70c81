//! The languages that can be parsed, and how a path tells which.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Rust,
    Go,
    Java,
    Kotlin,
    C,
    Cpp,
    CSharp,
    Ruby,
    Php,
    Swift,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "py" | "pyi" | "pyw" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "java" => Self::Java,
            "kt" | "kts" => Self::Kotlin,
            "c" => Self::C,
            // A `.h` file may hold either language, and the C++ grammar reads both.
            "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => Self::Cpp,
            "cs" => Self::CSharp,
            "rb" | "rake" => Self::Ruby,
            "php" => Self::Php,
            "swift" => Self::Swift,
            _ => return None,
        })
    }

    pub fn id(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::JavaScript => "javascript",
            Self::TypeScript | Self::Tsx => "typescript",
            Self::Rust => "rust",
            Self::Go => "go",
            Self::Java => "java",
            Self::Kotlin => "kotlin",
            Self::C => "c",
            Self::Cpp => "cpp",
            Self::CSharp => "csharp",
            Self::Ruby => "ruby",
            Self::Php => "php",
            Self::Swift => "swift",
        }
    }

    /// One language that stands for all that can call each other directly.
    pub fn family(self) -> Self {
        match self {
            Self::JavaScript | Self::Tsx => Self::TypeScript,
            Self::Kotlin => Self::Java,
            Self::C => Self::Cpp,
            other => other,
        }
    }

    /// Whether receivers are typed through generics, closures and the standard library too.
    pub fn is_fully_modelled(self) -> bool {
        matches!(self.family(), Self::Python | Self::TypeScript | Self::Rust | Self::Go)
    }

    /// What stands between the parts of a qualified name.
    pub fn separator(self) -> &'static str {
        match self {
            Self::Rust | Self::C | Self::Cpp | Self::Php => "::",
            _ => ".",
        }
    }
}

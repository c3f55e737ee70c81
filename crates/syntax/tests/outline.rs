//! What counts as a change of code.

use pappra_syntax::outline::{ChangeSize, Health, Outline, change_sizes};

fn outline(path: &str, source: &str) -> Outline {
    let outline = Outline::of(path, source.as_bytes());
    assert_eq!(outline.health, Health::Sound, "{source}");
    outline
}

fn fingerprints(path: &str, source: &str) -> Vec<u64> {
    let outline = outline(path, source);
    let symbols = outline.symbols.iter().flat_map(|it| [it.code.signature, it.code.whole]);
    symbols.chain([outline.fingerprint.whole]).collect()
}

#[test]
fn layout_is_no_change() {
    for (path, before, after) in [
        (
            "a.py",
            "def f(a,b):\n  return (a+b)",
            "# c\r\ndef f(\r\n\ta, b,\r\n):\r\n\t'doc'\r\n\treturn a + \\\r\n b",
        ),
        (
            "a.py",
            "class A():\n x = 'a' 'b'; y = 0XAB, f'{x+1}'",
            "class A:\n x = \"ab\"\n y = (0xab, f\"{x + 1}\")",
        ),
        ("a.py", "class A:\n def a(s): 1\n def b(s): 2", "class A:\n def b(s): 2\n def a(s): 1"),
        (
            "a.ts",
            "export const f = x => ({'a': 1.50, b: new B})",
            "/** c */ export const f = (x) => ({ a: 1.5, b: new B(), });",
        ),
        (
            "a.ts",
            "type T = A | (B); interface I { a: 1, b: 2 }",
            "type T =\n | A\n | B\ninterface I { a: 1; b: 2; }",
        ),
        (
            "a.js",
            "function f() { g(); [a && (b && c)].h() }",
            "function f() {\n g()\n ;[a && b && c].h()\n}",
        ),
        (
            "a.tsx",
            "function A() { return <p a='1'>one two <b/></p> }",
            "function A() { return (<p a=\"1\">\n one\n two{\" \"}\n <b />\n</p>); }",
        ),
        (
            "a.rs",
            "fn f() { match a { A => g(|x| x), B => return 1 } }",
            "/// c\nfn f() { match a { | A => { g(|x| { x },) } B => { return 1; } } }",
        ),
        (
            "a.rs",
            "use b::{y, x}; #[cfg(u)] use a; mod d; mod c; fn f() { S { a, }; }",
            "#[cfg(u)]\nuse a;\nuse b::{x, y};\nmod c;\nmod d;\nfn f() { S { a }; }",
        ),
        ("a.rs", "fn f() { m!(a, |x| x + 1) }", "fn f() { m!(a, |x| { x + 1 },) }"),
        (
            "a.go",
            "package a\nfunc f() { g(1,2); h() }",
            "package a\n// c\nfunc f() {\n g(1,\n2,\n)\n h()\n}",
        ),
        (
            "a.java",
            "class A { int f() { return (1); } }",
            "class A {\n /* c */ int f() {\n return 1;\n }\n}",
        ),
        ("a.rb", "def f(a)\n g('x')\nend", "def f a # c\n  g \"x\"\nend"),
        ("a.json", "{\"a\":[1],\"b\":2}", "// c\n{ \"b\": 2, \"a\": [1,], }"),
        ("a.yml", "a: [x, 'y']\nb: 1", "# c\na:\n  - x\n  - \"y\"\nb: 1\n"),
        ("a.toml", "a = { b = 'x' }", "[a] # c\nb = \"x\""),
        ("a.css", "a{b:'c'}", "a {\n  b: \"c\";\n}\n"),
        ("Makefile", "a:\n\tb\n", "a:\r\n\tb\r\n"),
    ] {
        assert_eq!(fingerprints(path, before), fingerprints(path, after), "{before}");
    }
}

#[test]
fn meaning_is() {
    for (path, template, before, after) in [
        ("a.py", "def f():\n  if a:\n    b()\n$c()", "    ", "  "),
        ("a.py", "def f(): return $", "(a + b) * c", "a + b * c"),
        ("a.py", "def f(): return $", "(a)", "(a,)"),
        ("a.py", "def f(): return $", "g()", "g(())"),
        ("a.py", "def f(): return $", "g", "g()"),
        ("a.py", "def f(): return $", "'a b'", "'a  b'"),
        ("a.py", "def f(): return $", "'a'", "a"),
        ("a.py", "def f(): return $", "f'{a!r}'", "f'{a}'"),
        ("a.py", "$def f(): pass", "", "async "),
        ("a.py", "@$\ndef f(): pass", "a", "b"),
        ("a.py", "@overload\ndef f(a: $): ...\ndef f(a): pass", "int", "str"),
        ("a.ts", "function f(a: $): void; function f(a) {}", "A", "B"),
        ("a.ts", "$ f = () => 1", "const", "export const"),
        ("a.js", "function f() { $ }", "for (;a;) {}", "for (a;;) {}"),
        ("a.js", "function f() { const $ = x }", "[a]", "[, a]"),
        ("a.js", "function f() { return $ }", "`a ${b}`", "`a  ${b}`"),
        ("a.js", "function f() { return $ }", "/a (b)/", "/ab/"),
        ("a.js", "function f() { return$a }", " ", "\n"),
        ("a.js", "function f() { $ }", "a && (b || c)", "a && b || c"),
        ("a.rs", "fn f() { g()$ }", "", ";"),
        ("a.rs", "fn f() { $ }", "vec![a; n]", "vec![a, n]"),
        ("a.rs", "fn f() { $ }", "m!(a.b)", "m!(a.b())"),
        ("a.rs", "fn f() { $ }", "g(',')", "g(';')"),
        ("a.rs", "$ fn f() {}", "", "#[inline]"),
        ("a.c", "int f() { return $; }", "\"a b\"", "\"ab\""),
    ] {
        let code = |part| outline(path, &template.replacen('$', part, 1)).symbol("f").unwrap().code;
        assert_ne!(code(before), code(after), "{before}");
    }
    for (path, before, after) in [
        ("a.json", "[1]", "[\"1\"]"),
        ("a.yml", "a: true", "a: 'true'"),
        ("a.yml", "a:\n  b: 1\n  c: 2", "a:\n  b: 1\nc: 2"),
        ("a.toml", "a = 1", "a = '1'"),
        ("a.py", "import a\ndef f(): 1", "import b\ndef f(): 1"),
        ("a.py", "def f(): 1", "def g(): 1"),
        ("a.rs", "enum E { A, B }", "enum E { B, A }"),
    ] {
        assert_ne!(outline(path, before).fingerprint, outline(path, after).fingerprint, "{before}");
    }
}

#[test]
fn a_type_has_an_interface_that_private_code_is_no_part_of() {
    for (path, template) in [
        (
            "a.py",
            "class A:\n def __init__(s): s.x = BODY\n def _p(s, HIDDEN): 1\n def m(s, SHOWN): BODY",
        ),
        ("a.ts", "class A { private p(HIDDEN) {} #q(HIDDEN) {} m(SHOWN) { BODY } }"),
        (
            "a.rs",
            "struct A { x: HIDDEN } impl A { fn p(x: HIDDEN) {} pub fn m(x: SHOWN) { BODY } }",
        ),
        ("a.go", "package a\ntype A struct { x HIDDEN }\nfunc (a A) M(x SHOWN) { BODY() }"),
        ("a.java", "class A { private void p(HIDDEN x) {} void m(SHOWN x) { BODY(); } }"),
    ] {
        let interface = |changed| {
            outline(path, &template.replace(changed, "Other")).symbol("A").unwrap().interface
        };
        let same =
            ["BODY", "HIDDEN", "SHOWN"].map(|changed| interface(changed) == interface("nothing"));
        assert_eq!(same, [true, true, false], "{path}");
    }
}

#[test]
fn a_conflict_gives_no_symbols_unless_the_markers_are_in_a_string() {
    let conflict = "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> other\n";
    for path in ["a.py", "a.ts", "a.rs", "a.md"] {
        let outline = Outline::of(path, conflict.as_bytes());
        assert_eq!((outline.health, outline.symbols.len()), (Health::Conflicted, 0), "{path}");
    }
    assert_eq!(outline("a.py", &format!("y = '''\n{conflict}'''")).symbols.len(), 1);
}

#[test]
fn the_size_of_a_change_counts_lines_of_code() {
    let before = "def f():\n  a = 1\n  b = 2\n  return a\n";
    let after = "def f():\n  # why\n  a = (1)\n  b = 3\n  return a\n";
    let sizes = change_sizes("a.py", before.as_bytes(), after.as_bytes(), &["f"]);
    assert_eq!(sizes["f"], ChangeSize { changed_lines: 1, lines: 4 });
}

#[test]
fn a_line_ending_in_a_literal_is_no_change_but_an_escaped_one_is() {
    for (path, source) in [
        ("a.py", "def f(x):\n return f'''a\n{x}''', b'''a\nb''', '''a\nb''', 'c\\n'"),
        ("a.ts", "function f(x) { return [`a\n${x}`, 'c\\n'] }"),
        ("a.rs", "fn f() { g(\"a\nb\", \"c\\n\") }"),
    ] {
        let with = |from, to| fingerprints(path, &source.replace(from, to));
        assert_eq!(fingerprints(path, source), with("\n", "\r\n"), "{source}");
        assert_ne!(fingerprints(path, source), with("\\n", "\\r\\n"), "{source}");
    }
}

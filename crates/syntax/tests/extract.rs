use pappra_syntax::{Language, Skipped, definitions, extract};

const EXTENSIONS: [&str; 14] =
    ["py", "js", "ts", "tsx", "rs", "go", "java", "kt", "c", "cpp", "cs", "rb", "php", "swift"];

fn outline(path: &str, source: impl AsRef<[u8]>) -> String {
    let all = definitions(path, source.as_ref()).unwrap();
    all.iter().map(|it| format!("{} {}", it.kind, it.qualified_name)).collect::<Vec<_>>().join(", ")
}

#[test]
fn every_language_has_an_outline() {
    let cases = [
        (
            "a.py",
            "X = 1\nclass A:\n  def __init__(self):\n    self.f = 1\n    self.f = 2\n  @property\n  def p(self): pass",
            "constant X, class A, constructor A.__init__, field A.f, property A.p",
        ),
        (
            "a.ts",
            "export function f(a: 1): 1\nexport function f(a) {}\ninterface I { m(): void }\nconst g = () => 1, o = { h() {}, k: g }",
            "function f, interface I, method I.m, function g, method o.h, constant o",
        ),
        (
            "a.rs",
            "struct A(u8);\nimpl A { fn m(&self) {} }\nmod t { enum E { V } }\nmacro_rules! k { () => { fn hidden() {} } }",
            "struct A, method A::m, module t, enum t::E, variant t::E::V, macro k",
        ),
        (
            "a.go",
            "package p\ntype A struct { f int }\nfunc (a *A) M() {}\nvar v = 1\n",
            "struct A, field A.f, method A.M, variable v",
        ),
        (
            "A.java",
            "package p; class A { int f; A() {} void m() { int local; } enum E { V } }",
            "class A, field A.f, constructor A.A, method A.m, enum A.E, variant A.E.V",
        ),
        (
            "a.kt",
            "package p\nclass A(val f: Int) {\n  fun m() {}\n}\nfun A.e() {}\n",
            "class A, constructor A.constructor, field A.f, method A.m, method A.e",
        ),
        (
            "a.c",
            "#define M 1\ntypedef struct { int f; } S;\nstatic int *g(void) { return 0; }",
            "macro M, struct S, field S::f, function g",
        ),
        (
            "a.cpp",
            "namespace n { class A { A(); void m(); }; void A::m() {} }",
            "class A, constructor A::A, method A::m, method A::m",
        ),
        (
            "A.cs",
            "namespace N; class A { int P { get; } void M() {} }",
            "class A, field A.P, method A.M",
        ),
        (
            "a.rb",
            "module M\n  class A\n    K = 1\n    def self.s; end\n    def m?; end\n  end\nend",
            "module M, class M.A, constant M.A.K, method M.A.s, method M.A.m?",
        ),
        (
            "a.php",
            "<?php namespace N; class A { private $f; function m() {} } function g() {}",
            "class A, field A::f, method A::m, function g",
        ),
        (
            "a.swift",
            "struct A {\n  var f = 1\n  init() {}\n}\nextension A {\n  func m() {}\n}\n",
            "struct A, field A.f, constructor A.init, method A.m",
        ),
    ];
    let outlines = cases.map(|(path, source, _)| outline(path, source));
    assert_eq!(outlines, cases.map(|case| case.2));
}

#[test]
fn a_digest_follows_only_the_definitions_own_text() {
    let digests = |source: &str| -> Vec<_> {
        definitions("a.py", source.as_bytes()).unwrap().iter().map(|it| it.digest).collect()
    };
    let before = digests("def a():\n  return 1\ndef b():\n  return 2\n");
    let after = digests("\u{feff}# moved\r\ndef a():\r\n  return 1\r\ndef b():\r\n  return 3\r\n");
    assert_eq!((before[0] == after[0], before[1] == after[1]), (true, false));
}

#[test]
fn other_encodings_read_like_utf8() {
    let utf16: Vec<u8> =
        "\u{feff}def café(): pass".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(outline("a.py", utf16), "function café");
    assert_eq!(outline("a.py", b"def caf\xe9(): pass"), "function café");
}

#[test]
fn a_syntax_error_costs_only_its_own_definition() {
    let cases = [
        ("a.ts", "function before() {}\nfunction broken( {\n  if (\nfunction after() {}\n"),
        ("a.js", "function before() {}\nconst broken = ;\nfunction after() {}\n"),
        ("a.py", "def before(): pass\ndef broken(:\n  x = = 1\ndef after(): pass\n"),
        ("a.rs", "fn before() {}\nfn broken() { let = ; }\nfn after() {}\n"),
    ];
    for (path, source) in cases {
        let outline = outline(path, source);
        assert!(outline.contains("before") && outline.contains("after"), "{path}: {outline}");
        assert!(extract(Language::of(path).unwrap(), source.as_bytes()).unwrap().broken);
    }
}

#[test]
fn what_is_not_source_is_skipped() {
    let skipped = |bytes: &[u8]| extract(Language::JavaScript, bytes).err();
    assert_eq!(skipped(b"\x7fELF\0\x01\x02\x03\xff\xfe"), Some(Skipped::Binary));
    assert_eq!(skipped(&b"a();".repeat(5000)), Some(Skipped::Minified));
    assert_eq!(skipped(&b"a();\n".repeat(500_000)), Some(Skipped::TooLarge));
    assert_eq!(skipped(&b"(\n".repeat(5000)), Some(Skipped::TooDeep));
}

/// An overflow would abort the process. The closers in strings hide the depth from a count of brackets.
#[test]
fn no_nesting_overflows_a_small_stack() {
    let links =
        ["(\")\",", "[\"]\",", "{\"}\":", "a.", "a+", "!", "a=>", "a<", "if(a)", "a?a:", "a()."];
    let parse_all = move || {
        for extension in EXTENSIONS {
            let language = Language::of(&format!("a.{extension}")).unwrap();
            let depth = if matches!(extension, "py" | "ts") { 6000 } else { 1100 };
            for link in links {
                let source = format!("<?php \nx = {}a\n", format!("{link}\n").repeat(depth));
                let source = if extension == "php" { &source } else { &source[7..] };
                let source =
                    if extension == "py" { source.replace('\n', "") } else { source.into() };
                let outcome = extract(language, source.as_bytes());
                assert!(
                    matches!(outcome, Ok(_) | Err(Skipped::ParserFailed | Skipped::TooDeep)),
                    "{extension} {link}"
                );
            }
        }
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(parse_all).unwrap().join().unwrap();
}

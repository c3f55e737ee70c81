use std::cell::Cell;
use std::collections::BTreeMap;

use super::*;

struct Files {
    texts: BTreeMap<String, String>,
    reads: Cell<usize>,
}

impl Files {
    fn new<'a>(files: impl IntoIterator<Item = &'a (&'a str, &'a str)>) -> Self {
        let texts = files.into_iter().map(|&(path, text)| (path.into(), text.into())).collect();
        Self { texts, reads: Cell::new(0) }
    }

    /// The dead targets of every document, in the order of their paths.
    fn dead(&self) -> Vec<String> {
        let cache = LinkCache::default();
        let documents = self.texts.iter().filter(|(path, _)| Format::of(path).is_some());
        documents
            .flat_map(|(path, text)| dead_among(self, &cache, path, text, &Outline::of(path, text)))
            .map(|link| link.target)
            .collect()
    }
}

impl LinkTargets for Files {
    fn exists(&self, path: &str) -> bool {
        let dir = format!("{path}/");
        path == "."
            || self.texts.contains_key(path)
            || self.texts.range(dir.clone()..).next().is_some_and(|(it, _)| it.starts_with(&dir))
    }

    fn text(&self, path: &str) -> Option<String> {
        self.reads.set(self.reads.get() + 1);
        self.texts.get(path).cloned()
    }

    fn paths(&self) -> Vec<String> {
        self.texts.keys().cloned().collect()
    }
}

fn dead(files: &[(&str, &str)]) -> Vec<String> {
    Files::new(files).dead()
}

#[test]
fn a_link_may_start_from_the_address_of_its_page() {
    let links =
        "[a](../setup/) [b](../setup/#own) [c](../../#home) <img src='../a.png'> [d](setup.html)
        [e](../gone/) [f](../setup/#gone) [g](../setup.md)";
    let files = [
        ("docs/guide/use.md", links),
        ("docs/guide/setup.md", "## Install { #own }"),
        ("docs/guide/a.png", ""),
        ("docs/README.md", "# Home"),
    ];
    assert_eq!(dead(&files), ["../gone/", "../setup/#gone", "../setup.md"]);
}

#[test]
fn a_link_may_start_from_the_content_root_unless_it_says_otherwise() {
    let files = [
        ("site/docs/a/page.md", "[a](b/c.md#top-part) [b](./b/c.md) [c](index.md) [d](b/c.md#no)"),
        ("site/docs/b/c.md", "# Top part"),
        ("site/docs/index.md", ""),
        ("site/b/c.md", "# No"),
    ];
    assert_eq!(dead(&files), ["./b/c.md", "index.md", "b/c.md#no"]);
}

#[test]
fn a_wiki_finds_a_note_by_name() {
    let links = "[a](My%20note.md#Heading%20text) [b](My%20note#Outer#Heading%20text) ![c](p.png)
        [d](My%20note.md#^block) [e](twin.md) [f](my%20note.md) [g](My%20note.md#Gone) [h](a.py)";
    let mut files = vec![
        ("a/links.md", links),
        ("b/My note.md", "# Outer\n## Heading text\nWords ^block"),
        ("b/twin.md", ""),
        ("c/twin.md", ""),
        ("c/p.png", ""),
        ("c/a.py", ""),
    ];
    assert_eq!(dead(&files), ["twin.md", "my%20note.md", "My%20note.md#Gone", "a.py"]);
    files.push((".obsidian/app.json", ""));
    assert_eq!(dead(&files), ["My%20note.md#Gone", "a.py"]);
}

#[test]
fn an_address_may_differ_from_the_path() {
    let files = [
        (
            "docs/a.md",
            "[a](./guide/set-up#x) [b](./custom) [c](old/name/) [d](./guide/set-up.md) [e](./v3)",
        ),
        ("docs/02-guide/01-Set up.mdx", "# X"),
        ("docs/b.md", "---\nslug: /custom\naliases:\n  - /old/name/\ntags:\n  - v3\n---\n"),
        ("docs/v2.md", ""),
    ];
    assert_eq!(dead(&files), ["./guide/set-up.md", "./v3"]);
}

#[test]
fn a_translation_falls_back_to_english() {
    let files = [("de/a.md", "[a](./b.md#one) [b](./c.md)"), ("en/b.md", "# One"), ("fr/c.md", "")];
    assert_eq!(dead(&files), ["./c.md"]);
}

#[test]
fn a_label_is_found_from_any_page() {
    let links =
        "[a](my-label) [b](#syntax/core) [c](#figure) [d](old) [e](#pkg.Thing) [f](#title) [g](no)";
    let files = [
        ("docs/a.md", links),
        (
            "docs/b.md",
            "(my-label)=\n# Title\n(syntax/core)=\n```{figure} x\n:name: figure\n```\n```md\n(no)=\n```",
        ),
        ("docs/c.rst", ".. _old:\n"),
        ("docs/conf.py", ""),
    ];
    assert_eq!(dead(&files), ["#title", "no"]);
}

#[test]
fn anchors_are_made_in_many_ways() {
    for (text, anchor) in [
        ("## Title {: #own .wide }", "own"),
        ("## Title \\{#own\\}", "own"),
        ("## Title {/* #own */}", "own"),
        ("## Title [#own]", "own"),
        ("A paragraph\n{ id=\"own\" }", "own"),
        ("## GET /users/{id}", "get-usersid"),
        ("## :material-cog: Settings", "settings"),
        ("## 安装\n## 使用", "_2"),
        ("## Title <small>new</small> :tada:", "title-new"),
        ("## Déjà vu", "deja-vu"),
        ("!!! note\n\n    ## Inside", "inside"),
        ("<h2 align=\"center\">In HTML</h2>", "in-html"),
        ("## Title", "user-content-title"),
        ("::: pkg.module", "pkg.module.Class"),
    ] {
        let links = format!("[a](b.md#{anchor}) [b](b.md#gone)");
        assert_eq!(dead(&[("a.md", &links), ("b.md", text)]), ["b.md#gone"], "{text}");
    }
}

#[test]
fn a_type_argument_in_a_heading_is_no_tag() {
    assert_eq!(dead(&[("a.md", "## List<[T](#listt)>\n[a](#list)")]), ["#list"]);
}

#[test]
fn generated_text_may_hold_any_anchor() {
    for text in ["::: mkdocs-click\n    :command: tool", "{{ table() }}", "--8<-- \"built.md\""] {
        assert_eq!(dead(&[("a.md", "[a](b.md#tool-run) [b](#no)"), ("b.md", text)]), ["#no"]);
    }
}

#[test]
fn an_included_file_is_part_of_its_page() {
    for include in [
        "--8<-- \"parts/p.md\"",
        "```{include} ../parts/p.md\n```",
        "import P from '../parts/p.md';",
    ] {
        let page = format!("# Page\n\n{include}\n\n[a](#part) [b](#gone)");
        let part = "## Part\n[a](#page) [b](./other.md)";
        let files = [("docs/a.md", page.as_str()), ("docs/other.md", ""), ("parts/p.md", part)];
        assert_eq!(dead(&files), ["#gone"], "{include}");
    }
}

#[test]
fn a_page_that_a_build_makes_is_not_missed_but_a_deleted_one_is() {
    let links = "[a](cli.md) [b](reference/pkg.md#x) [c](credits.md) [d](install.md) [e](genindex)
        [f](coverage/index.html) [g](api/classes/A.md) [h](deleted.md) [i](guide/deleted.md) [j](deleted.html)";
    let files = [
        ("docs/a.md", links),
        (".gitignore", "/docs/cli.md\n*.html"),
        ("mkdocs.yml", "nav:\n- Code: reference/\n- deleted.md\n- guide/deleted.md"),
        ("scripts/gen_credits.py", "with mkdocs_gen_files.open('credits.md', 'w') as out:"),
        ("docs/install.md.in", ""),
        ("typedoc.json", "{ \"out\": \"docs/api\" }"),
    ];
    assert_eq!(dead(&files), ["deleted.md", "guide/deleted.md", "deleted.html"]);
}

#[test]
fn a_formula_holds_no_links() {
    let text = "$E[X](t)$ and $ f[a](b) $ and \\(g[c](d)\\)\n\n$$\nh[e](f)\n$$\n\n\
        $5 for [a](one) or $10\n\n[$a](two) [$b](three) `$` [c](four) `$`\n\n$x$ [d](five) $y$";
    assert_eq!(dead(&[("a.md", text)]), ["one", "two", "three", "four", "five"]);
}

#[test]
fn asciidoc_references_are_followed() {
    let one = "== One\n<<own>> <<Two>> <<_two,words>> xref:two.adoc#own[] <<two#own>> link:two.html[]\n\
        image::p.png[] xref:{base}/x.adoc[] `<<shown>>`\n\n----\ncat <<EOF >> x\n----\n\
        <<gone>> xref:two.adoc#gone[] xref:gone.adoc[] image:gone.png[]";
    let files = [
        ("book.adoc", "= Book\ninclude::one.adoc[]\ninclude::two.adoc[]"),
        ("one.adoc", one),
        ("two.adoc", "[[own]]\n== Two"),
        ("images/p.png", ""),
        (
            "modules/a/pages/x/p.adoc",
            "xref:q.adoc[] xref:b:r.adoc[] xref:b:no.adoc[] xref:far:s.adoc[]",
        ),
        ("modules/a/pages/q.adoc", ""),
        ("modules/b/pages/r.adoc", "include::no.adoc[]"),
    ];
    assert_eq!(
        dead(&files),
        ["b:no.adoc", "no.adoc", "#gone", "two.adoc#gone", "gone.adoc", "gone.png"]
    );
}

#[test]
fn each_file_is_read_once_however_many_links_are_dead() {
    let text = "[a](0.md#gone) [b](gone) [c](#gone)";
    let texts = (0..500).map(|number| (format!("docs/{number}.md"), text.into())).collect();
    let files = Files { texts, reads: Cell::new(0) };
    assert_eq!(files.dead().len(), 1500);
    // And the two places where a `.gitignore` could be.
    assert_eq!(files.reads.get(), 502);
}

//! The symbols that a question in words is about, with their source.
//!
//! A symbol is scored as in BM25: by the question's rarer words in its name, in the names and
//! path around it, and in its own text with the comment above it.

use pappra_base::{Context, Result, text};
use pappra_syntax::Kind;
use rayon::prelude::*;
use rust_stemmers::{Algorithm, Stemmer};

use super::describe::{ItemBuilder, is_data, is_local, is_test_code};
use super::symbols::in_file;
use super::{AnswerDraft, Item, Query};
use crate::project::{FileId, Project, Symbol};

const MAX_TERMS: usize = 16;
const SNIPPET_CHARS: usize = 4096;
/// Less source than this tells nothing.
const MIN_SNIPPET_BYTES: usize = 600;
const COMMON_WORDS: &str = "a about an and any are as at be by can code do does done for from function happen happens \
    how i if in into is it its me method my of on or our show that the their then there this to use used we what when \
    where which who why with work works";

struct Term {
    word: String,
    stem: String,
}

/// A symbol's score for each term, before the term's rarity is applied.
struct Candidate {
    symbol: Symbol,
    strengths: [f32; MAX_TERMS],
    /// The share of its name's words that are terms.
    focus: f32,
}

pub fn explore(context: &Context, project: &Project, query: &Query) -> Result<AnswerDraft> {
    let terms = terms(&query.text);
    let in_one = |file| {
        context
            .check()
            .map(|()| (in_file(project, file).count(), candidates(project, file, &terms)))
    };
    let found: Vec<_> = project.files().into_par_iter().map(in_one).collect::<Result<_>>()?;
    let all: usize = found.iter().map(|it| it.0).sum();
    let candidates: Vec<_> = found.into_iter().flat_map(|it| it.1).collect();
    let rarity = |term: usize| {
        let holders = candidates.iter().filter(|it| it.strengths[term] > 0.0).count();
        (1.0 + all as f32 / (holders as f32 + 0.5)).ln()
    };
    let rarities: Vec<_> = (0..terms.len()).map(rarity).collect();
    let spelled: Vec<_> = query
        .text
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|it| words(it).len() > 1)
        .collect();
    let score = |candidate: &Candidate| {
        let weighed = candidate.strengths.iter().zip(&rarities);
        let matched: f32 = weighed
            .clone()
            .filter(|(strength, _)| **strength > 0.0)
            .map(|(_, rarity)| rarity)
            .sum();
        let sum: f32 = weighed.map(|(strength, rarity)| strength * rarity).sum();
        let is_spelled = spelled.contains(&project.name(candidate.symbol));
        sum * matched.sqrt()
            * (1.0 + 0.4 * candidate.focus)
            * prior(project, candidate.symbol)
            * if is_spelled { 3.0 } else { 1.0 }
    };
    let mut ranked: Vec<_> = candidates.iter().map(|it| (score(it), it.symbol)).collect();
    ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let floor = ranked.first().map_or(0.0, |best| best.0 / 4.0);
    let relevant: Vec<_> =
        ranked.into_iter().take_while(|it| it.0 >= floor).map(|it| it.1).collect();
    Ok(AnswerDraft {
        items: with_source(project, &relevant, query),
        total: relevant.len(),
        ..AnswerDraft::default()
    })
}

fn prior(project: &Project, symbol: Symbol) -> f32 {
    let kind = project.def(symbol).kind;
    let discounts = [
        (is_test_code(project, symbol), 0.35),
        (is_data(kind) || kind == Kind::Module, 0.5),
        (is_local(project, symbol), 0.7),
    ];
    discounts.into_iter().filter(|it| it.0).map(|it| it.1).product()
}

fn terms(question: &str) -> Vec<Term> {
    let stemmer = Stemmer::create(Algorithm::English);
    let mut words = words(question);
    let is_common = |word: &String| COMMON_WORDS.split(' ').any(|common| common == word);
    if !words.iter().all(is_common) {
        words.retain(|word| !is_common(word));
    }
    let mut terms: Vec<Term> = Vec::new();
    for word in words {
        // The stem of `queries` is `queri`, which does not begin `query`.
        let stem = stemmer.stem(&word);
        let stem = stem.strip_suffix('i').filter(|rest| rest.len() > 2).unwrap_or(&stem).to_owned();
        if terms.len() < MAX_TERMS && terms.iter().all(|term| term.stem != stem) {
            terms.push(Term { word, stem });
        }
    }
    terms
}

fn words(name: &str) -> Vec<String> {
    pappra_base::names::words(name).map(str::to_lowercase).collect()
}

impl Term {
    /// Also `auth` for `authentication`, and the other way round.
    fn matches(&self, word: &str) -> bool {
        let is_inflection = word.starts_with(&self.stem)
            && (self.stem.len() > 3 || word.len() <= self.stem.len() + 3);
        is_inflection || (word.len() >= 4 && self.word.starts_with(word))
    }
}

fn candidates(project: &Project, file: FileId, terms: &[Term]) -> Vec<Candidate> {
    let Some(source) = project.text(project.path(file)) else { return Vec::new() };
    let bytes = source.as_bytes();
    let lower = source.to_ascii_lowercase();
    let starts_word = |&at: &usize| {
        at == 0 || !bytes[at - 1].is_ascii_alphabetic() || bytes[at].is_ascii_uppercase()
    };
    let places = |term: &Term| {
        memchr::memmem::find_iter(lower.as_bytes(), &term.stem)
            .filter(starts_word)
            .collect::<Vec<_>>()
    };
    let (places, path): (Vec<_>, _) =
        (terms.iter().map(places).collect(), words(project.path(file)));
    let candidate = |symbol: Symbol| {
        let def = project.def(symbol);
        let span = comment_start(&source, def.start as usize)..def.end as usize;
        let counts: Vec<_> = places
            .iter()
            .map(|all| {
                all.partition_point(|&at| at < span.end)
                    - all.partition_point(|&at| at < span.start.min(span.end))
            })
            .collect();
        if counts.iter().all(|&count| count == 0) {
            return None;
        }
        let name = words(project.name(symbol));
        let around = words(project.name(project.parent(symbol)));
        let mut strengths = [0.0; MAX_TERMS];
        for ((term, count), strength) in terms.iter().zip(counts).zip(&mut strengths) {
            let weight = |words: &[String], weight: f32| {
                if words.iter().any(|word| term.matches(word)) { weight } else { 0.0 }
            };
            let in_text = count as f32 / (count as f32 + 0.6 + span.len() as f32 / 1200.0);
            *strength = weight(&name, 1.6).max(weight(&around, 0.7)) + weight(&path, 0.6) + in_text;
        }
        let named = name.iter().filter(|word| terms.iter().any(|term| term.matches(word))).count();
        Some(Candidate { symbol, strengths, focus: named as f32 / name.len().max(1) as f32 })
    };
    in_file(project, file).filter_map(candidate).collect()
}

/// Where the comment lines right above an offset begin.
fn comment_start(source: &str, offset: usize) -> usize {
    let mut lines = source.get(..offset).unwrap_or_default().split_inclusive('\n').rev().peekable();
    let indent = lines.next_if(|line| !line.ends_with('\n')).map_or(0, str::len);
    let comments =
        lines.take_while(|line| line.trim_start().starts_with(['/', '*', '#', '@'])).take(100);
    offset - if indent > 200 { 0 } else { indent + comments.map(str::len).sum::<usize>() }
}

/// Each symbol gets a third of what is left of the budget, so the best get the most.
fn with_source(project: &Project, symbols: &[Symbol], query: &Query) -> Vec<Item> {
    let mut item_builder = ItemBuilder::new(project);
    let mut items = Vec::new();
    let mut left = query.max_bytes;
    for &symbol in symbols.iter().take(query.limit) {
        let def = project.def(symbol);
        let mut item = item_builder.symbol(symbol);
        let is_shown = |earlier: &Item| {
            earlier.path == item.path
                && earlier.line <= item.line
                && earlier.end_line >= item.end_line
                && !earlier.snippet.ends_with('…')
        };
        if !items.iter().any(is_shown) {
            let source = item_builder.lines(symbol.file, def.first_line, def.last_line);
            let mut chars = (left / 3).clamp(MIN_SNIPPET_BYTES, SNIPPET_CHARS);
            item.snippet = text::clip(source, chars).into();
            while item.bytes() + 2 > left && chars > 80 {
                chars = chars * 3 / 4;
                item.snippet = text::clip(source, chars).into();
            }
        }
        left = left.saturating_sub(item.bytes() + 1);
        items.push(item);
        if left == 0 {
            break;
        }
    }
    items
}

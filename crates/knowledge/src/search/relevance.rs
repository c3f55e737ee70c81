//! Whether a page bears on a subject at all.
//!
//! BM25 only orders pages: the best of them may share one chance word with the subject, and its
//! score means nothing from one project to the next. So we ask how much of the subject one
//! section covers, with rare words counting more.

use std::collections::{HashMap, HashSet};

use pappra_base::Result;

use super::index::Index;
use super::terms::Analyser;

/// The share of a subject that a section must cover.
const FLOOR: f64 = 0.4;
/// What a word counts for in a section's heading and in its text. In the page's title it counts whole.
const IN_HEADING: f64 = 0.75;
const IN_TEXT: f64 = 0.5;
/// No section has every word of a long subject, so it is measured against this many.
const SUBJECT_WORDS: usize = 6;
/// They say what kind of work a task is, and not what it is about.
const TASK_WORDS: &str = "add fix implement update change make remove improve refactor rewrite rename move finish continue \
    investigate check ensure support use work run write try need get new old next bug issue problem broken wrong failing \
    task code file still also all now after before";

/// The rows of the pages that bear on a subject.
pub fn relevant_pages(index: &Index, subject: &str) -> Result<HashSet<i64>> {
    let mut analyser = Analyser::new();
    let task_words = analyser.terms(TASK_WORDS);
    let mut terms = analyser.query(subject).terms;
    terms.retain(|term| task_words.split(' ').all(|word| word != term));

    let page_count = index.page_count()? as f64;
    let mut weights = Vec::new();
    let mut by_title: HashMap<i64, f64> = HashMap::new();
    let mut by_section: HashMap<(i64, usize), f64> = HashMap::new();
    for term in &terms {
        let found = index.occurrences(term)?;
        let pages: HashSet<_> =
            found.sections.iter().map(|(page, _)| page).chain(&found.titles).collect();
        let weight = (1.0 + page_count / pages.len().max(1) as f64).ln();
        weights.push(weight);
        for page in &found.titles {
            *by_title.entry(*page).or_default() += weight;
        }
        for section in found.sections.iter().filter(|(page, _)| !found.titles.contains(page)) {
            let share = if found.headings.contains(section) { IN_HEADING } else { IN_TEXT };
            *by_section.entry(*section).or_default() += share * weight;
        }
    }
    weights.sort_by(|a, b| b.total_cmp(a));
    let needed = FLOOR * weights.iter().take(SUBJECT_WORDS).sum::<f64>();
    let with_title = |((page, _), weight): (&(i64, usize), &f64)| {
        (*page, weight + by_title.get(page).unwrap_or(&0.0))
    };
    let covered = by_section.iter().map(with_title).chain(by_title.clone());
    Ok(covered.filter(|(_, weight)| *weight >= needed).map(|(page, _)| page).collect())
}

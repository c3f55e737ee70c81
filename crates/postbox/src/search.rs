//! Finds resolved questions by words, whatever their case and accents.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::Question;

pub struct Search {
    words: Vec<String>,
}

impl Search {
    pub fn new(text: &str) -> Self {
        Self { words: folded(text).split_whitespace().map(Into::into).collect() }
    }

    /// Of the options, only the chosen ones count: a search for "redis" asks where Redis was decided on.
    pub fn finds(&self, question: &Question, project_name: &str) -> bool {
        if self.words.is_empty() {
            return true;
        }
        let mut parts = vec![
            project_name,
            &question.question_id,
            &question.question.prompt,
            &question.ambiguity,
            &question.feature,
        ];
        if let Some(resolution) = &question.resolution {
            parts.extend(resolution.note.as_deref());
            let options = question.options.iter();
            for option in options.filter(|it| resolution.selected_values.contains(&it.value)) {
                parts.extend([option.label.as_str(), &option.value]);
                parts.extend(option.description.as_deref());
                parts.extend(option.impact.as_deref());
            }
        }
        let text = folded(&parts.join("\n"));
        self.words.iter().all(|word| text.contains(word))
    }
}

fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfkd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_lowercase).collect()
}

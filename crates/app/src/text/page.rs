//! Fits lines and lists into a number of characters.
//!
//! Long items are shortened before any is dropped, and each section gets its first item before
//! any gets its second. Every item is one line, so stored text cannot pose as ours.

use pappra_base::text::{clip, one_line};

/// The last is the shortest that an item is ever made.
const WIDTHS: [usize; 5] = [usize::MAX, 1200, 600, 360, 240];
/// The lead matters most, so its lines may be this many times longer.
const LEAD_FACTOR: usize = 4;

#[derive(Default)]
pub struct Page {
    /// Always shown.
    pub lead: Vec<String>,
    /// Most important first.
    pub sections: Vec<Section>,
    /// Says how to get the rest; shown only after a cut.
    pub rest: Option<String>,
}

#[derive(Default)]
pub struct Section {
    pub title: String,
    /// Most important first.
    pub items: Vec<String>,
    /// How many more exist than `items` holds.
    pub omitted: usize,
}

impl Section {
    pub fn new(title: impl Into<String>, items: impl IntoIterator<Item = String>) -> Self {
        Self { title: title.into(), items: items.into_iter().collect(), omitted: 0 }
    }
}

impl Page {
    pub fn of(lead: impl IntoIterator<Item = String>) -> Self {
        Self { lead: lead.into_iter().collect(), ..Self::default() }
    }

    /// At most `budget` characters, with a final newline.
    pub fn render(&self, budget: usize) -> String {
        let fits = |text: &String| length(text) <= budget;
        let mut shown: Vec<_> = self.sections.iter().map(|section| section.items.len()).collect();
        if let Some(text) = WIDTHS.iter().map(|&width| self.lay_out(width, &shown)).find(fits) {
            return text;
        }
        let width = WIDTHS[WIDTHS.len() - 1];
        shown.fill(0);
        let mut used = length(&self.lay_out(width, &shown));
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (section, shown) in self.sections.iter().zip(&mut shown) {
                let cost = section.items.get(*shown).map(|item| length(&item_line(item, width)));
                if let Some(cost) = cost.filter(|cost| used + cost <= budget) {
                    (used, *shown, has_grown) = (used + cost, *shown + 1, true);
                }
            }
        }
        let text = self.lay_out(width, &shown);
        if fits(&text) {
            return text;
        }
        // Too small even for the headings.
        let mut room = budget.saturating_sub("…\n".len());
        let kept = text
            .chars()
            .take_while(|c| room.checked_sub(c.len_utf16()).map(|left| room = left).is_some());
        kept.chain("…\n".chars()).collect()
    }

    fn lay_out(&self, width: usize, shown: &[usize]) -> String {
        let lead_width = width.saturating_mul(LEAD_FACTOR);
        let mut is_cut = self.lead.iter().any(|line| line.chars().count() > lead_width);
        let mut text: String = self
            .lead
            .iter()
            .map(|line| format!("{}\n", clip(&one_line(line), lead_width)))
            .collect();
        for (section, &shown) in
            self.sections.iter().zip(shown).filter(|(section, _)| !section.items.is_empty())
        {
            text += &format!("\n{}:\n", one_line(&section.title));
            for item in &section.items[..shown] {
                is_cut |= item.chars().count() > width;
                text += &item_line(item, width);
            }
            let hidden = section.items.len() - shown + section.omitted;
            if hidden > 0 {
                is_cut = true;
                text += &format!("  … {hidden} more\n");
            }
        }
        if is_cut && let Some(rest) = &self.rest {
            text += &format!("\n{rest}\n");
        }
        text
    }
}

fn item_line(item: &str, width: usize) -> String {
    format!("  {}\n", clip(&one_line(item), width))
}

/// As JavaScript counts, which is how hosts measure their limits.
fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(item: &str) -> Page {
        let sections = ["Next", "Decisions"]
            .map(|title| Section::new(title, (0..50).map(|n| format!("{n} {item}"))));
        Page {
            lead: vec!["Task".into()],
            sections: sections.into(),
            rest: Some("Ask for the rest".into()),
        }
    }

    #[test]
    fn any_budget_holds() {
        for budget in [10, 100, 700, 6000] {
            assert!(length(&page(&"🙂".repeat(900)).render(budget)) <= budget);
        }
    }

    #[test]
    fn a_cut_is_shared_and_announced() {
        assert_eq!(
            page("x").render(87),
            "Task\n\nNext:\n  0 x\n  1 x\n  … 48 more\n\nDecisions:\n  0 x\n  … 49 more\n\nAsk for the rest\n"
        );
        assert!(!page("x").render(6000).contains("Ask for the rest"));
    }
}

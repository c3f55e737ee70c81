//! Fits lines and lists into a budget.
//!
//! Long items are shortened before any is dropped. Then the sections take turns to keep an item, first
//! their essential ones and then the rest. Every item is one line, so stored text cannot pose as ours.

use pappra_base::text::one_line;

/// The last is the shortest that an item is ever made.
const WIDTHS: [usize; 5] = [usize::MAX, 1200, 600, 360, 240];
/// The lead's lines, and those of a wide section, may be this many times longer.
const WIDE_FACTOR: usize = 4;

#[derive(Default)]
pub struct Page {
    /// Always shown.
    pub lead: Vec<String>,
    /// Most important first.
    pub sections: Vec<Section>,
    /// How many of the sections stand above the lead.
    pub sections_above_lead: usize,
    /// Says how to get the rest; shown only after a cut.
    pub rest: Option<String>,
}

#[derive(Default)]
pub struct Section {
    pub title: String,
    pub items: Vec<String>,
    /// How many more exist than `items` holds.
    pub omitted: usize,
    /// The items' places, from the most to the least worth keeping. If empty, their own order.
    pub by_worth: Vec<usize>,
    /// How many items are kept before any section keeps one that is not essential. At least one is.
    pub essential: usize,
    pub is_wide: bool,
}

/// What a budget counts.
#[derive(Clone, Copy)]
pub enum Unit {
    /// As JavaScript counts them.
    Characters,
    Bytes,
}

impl Section {
    pub fn new(title: impl Into<String>, items: impl IntoIterator<Item = String>) -> Self {
        Self { title: title.into(), items: items.into_iter().collect(), ..Self::default() }
    }

    /// Each item comes with a rank, and the lowest rank is cut last.
    pub fn ranked<Rank: Ord>(title: impl Into<String>, items: Vec<(Rank, String)>) -> Self {
        let mut by_worth: Vec<_> = (0..items.len()).collect();
        by_worth.sort_by_key(|&at| &items[at].0);
        Self { by_worth, ..Self::new(title, items.into_iter().map(|(_, item)| item)) }
    }

    /// The place of the `nth` most valuable item.
    fn place_of(&self, nth: usize) -> usize {
        self.by_worth.get(nth).copied().unwrap_or(nth)
    }

    fn width(&self, width: usize) -> usize {
        if self.is_wide { width.saturating_mul(WIDE_FACTOR) } else { width }
    }
}

impl Unit {
    fn of(self, c: char) -> usize {
        match self {
            Self::Characters => c.len_utf16(),
            Self::Bytes => c.len_utf8(),
        }
    }

    fn length(self, text: &str) -> usize {
        match self {
            Self::Characters => text.encode_utf16().count(),
            Self::Bytes => text.len(),
        }
    }

    /// At most `max` long, and ending in `…` if it was cut.
    fn clip(self, text: String, max: usize) -> String {
        if self.length(&text) <= max {
            return text;
        }
        let mut used = self.of('…');
        let fits = |c: &char| {
            used += self.of(*c);
            used <= max
        };
        text.chars().take_while(fits).chain(['…']).collect()
    }
}

impl Page {
    pub fn of(lead: impl IntoIterator<Item = String>) -> Self {
        Self { lead: lead.into_iter().collect(), ..Self::default() }
    }

    /// At most `budget` long, with a final newline.
    pub fn render(&self, budget: usize, unit: Unit) -> String {
        let fits = |text: &String| unit.length(text) <= budget;
        let mut kept: Vec<_> = self.sections.iter().map(|section| section.items.len()).collect();
        let [wider @ .., width] = WIDTHS;
        let narrowest = self.lay_out(width, unit, &kept);
        if fits(&narrowest) {
            let mut layouts = wider.into_iter().map(|width| self.lay_out(width, unit, &kept));
            return layouts.find(fits).unwrap_or(narrowest);
        }
        kept.fill(0);
        let mut used = unit.length(&self.lay_out(width, unit, &kept));
        for only_essential in [true, false] {
            let mut has_grown = true;
            while std::mem::take(&mut has_grown) {
                for (section, kept) in self.sections.iter().zip(&mut kept) {
                    if *kept == section.items.len()
                        || only_essential && *kept >= section.essential.max(1)
                    {
                        continue;
                    }
                    let item = &section.items[section.place_of(*kept)];
                    let cost = unit.length(&unit.clip(one_line(item), section.width(width)))
                        + "  \n".len();
                    if used + cost <= budget {
                        used += cost;
                        *kept += 1;
                        has_grown = true;
                    }
                }
            }
        }
        let text = self.lay_out(width, unit, &kept);
        if fits(&text) {
            return text;
        }
        // Too small even for the headings.
        unit.clip(text, budget.saturating_sub(1)) + "\n"
    }

    /// With the `kept` most valuable items of each section.
    fn lay_out(&self, width: usize, unit: Unit, kept: &[usize]) -> String {
        let mut is_cut = false;
        let mut fit = |line: &str, width| {
            let line = one_line(line);
            is_cut |= unit.length(&line) > width;
            unit.clip(line, width) + "\n"
        };
        let lead: String =
            self.lead.iter().map(|line| fit(line, width.saturating_mul(WIDE_FACTOR))).collect();
        let mut has_hidden = false;
        let mut blocks = Vec::new();
        for (section, &kept) in self.sections.iter().zip(kept) {
            let mut block = String::new();
            if !section.items.is_empty() {
                block = format!("{}:\n", one_line(&section.title));
                let mut places: Vec<_> = (0..kept).map(|nth| section.place_of(nth)).collect();
                places.sort_unstable();
                for at in places {
                    block += &format!("  {}", fit(&section.items[at], section.width(width)));
                }
                let hidden = section.items.len() - kept + section.omitted;
                if hidden > 0 {
                    has_hidden = true;
                    block += &format!("  … {hidden} more\n");
                }
            }
            blocks.push(block);
        }
        blocks.insert(self.sections_above_lead, lead);
        if (is_cut || has_hidden)
            && let Some(rest) = &self.rest
        {
            blocks.push(format!("{rest}\n"));
        }
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n")
    }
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
            ..Page::default()
        }
    }

    #[test]
    fn any_budget_holds() {
        for budget in [10, 100, 700, 6000] {
            let page = page(&"🙂".repeat(900));
            assert!(page.render(budget, Unit::Characters).encode_utf16().count() <= budget);
            assert!(page.render(budget, Unit::Bytes).len() <= budget);
        }
    }

    #[test]
    fn a_cut_is_shared_and_announced() {
        assert_eq!(
            page("x").render(87, Unit::Characters),
            "Task\n\nNext:\n  0 x\n  1 x\n  … 48 more\n\nDecisions:\n  0 x\n  … 49 more\n\nAsk for the rest\n"
        );
        assert!(!page("x").render(6000, Unit::Characters).contains("Ask for the rest"));
    }
}

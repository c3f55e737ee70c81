//! Tells "yes, go on" from a request that says something.

/// No nudge is longer.
const MAX_BYTES: usize = 80;

const WORDS: &str = "y yes yeah yep yup ya sure ok okay k kk alright right fine good great nice cool perfect \
    lgtm agreed approved correct exactly thanks thank you thx ty please pls plz go on ahead continue proceed \
    carry keep going resume next do it that this so now then and again try retry finish sounds looks for with \
    the work working task where left off pick up from we were let s lets just all of them done \
    ja weiter bitte mach oui vas continuer si sí sigue continúa continua dale vale sim да давай продолжай \
    好 好的 是 是的 对 行 可以 嗯 继续 请继续 继续吧 繼續 はい 続けて 続けてください お願いします 네 응 계속 계속해";

pub fn is_nudge(prompt: &str) -> bool {
    if prompt.len() > MAX_BYTES {
        return false;
    }
    let lowercase = prompt.to_lowercase();
    let mut words = lowercase.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.all(|word| WORDS.split(' ').any(|known| known == word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_prompt_is_a_nudge_only_if_it_says_nothing() {
        for nudge in ["yes", "Go on.", "ok, keep going", "Sounds good, do it!", "继续", "👍", "?"]
        {
            assert!(is_nudge(nudge), "{nudge}");
        }
        for request in ["no", "fix login", "use Redis", "yes, but keep v1", "option 2", "修复登录"]
        {
            assert!(!is_nudge(request), "{request}");
        }
    }
}

//! Tokenization and word matching for names, labels and queries.

/// Splits `text` into lower-case words and numbers at punctuation, digit boundaries and capitals.
pub(crate) fn tokenize(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    for character in text.chars() {
        let starts_word = !previous.is_alphanumeric()
            || previous.is_numeric() != character.is_numeric()
            || (previous.is_lowercase() && character.is_uppercase());
        match words.last_mut() {
            _ if !character.is_alphanumeric() => {}
            Some(word) if !starts_word => word.extend(character.to_lowercase()),
            _ => words.push(character.to_lowercase().collect()),
        }
        previous = character;
    }
    words
}

/// Whether `word` is `stem` or an English inflection of it, as `skipping` is of `skip`.
pub(crate) fn is_inflection_of(word: &str, stem: &str) -> bool {
    let is_verb_suffix = |suffix: &str| matches!(suffix, "ing" | "ed");
    let follows_doubled_letter = |suffix: &str| {
        stem.chars().last().and_then(|last| suffix.strip_prefix(last)).is_some_and(is_verb_suffix)
    };
    word.strip_prefix(stem).is_some_and(|suffix| {
        matches!(suffix, "" | "s" | "es") || is_verb_suffix(suffix) || follows_doubled_letter(suffix)
    }) || stem.strip_suffix('e').and_then(|stem| word.strip_prefix(stem)).is_some_and(is_verb_suffix)
}

/// Whether `word` can describe motion: it is not a stop word, a number or a single letter.
pub(crate) fn is_content_word(word: &str) -> bool {
    const STOP_WORDS: [&str; 9] = ["and", "the", "to", "of", "on", "in", "with", "for", "take"];
    word.len() > 1 && !word.starts_with(char::is_numeric) && !STOP_WORDS.contains(&word)
}

/// Swaps `left` and `right` in `label`.
pub(crate) fn mirror_label(label: &str) -> String {
    let swap_side = |word: &String| match word.as_str() {
        "left" => "right".to_owned(),
        "right" => "left".to_owned(),
        _ => word.clone(),
    };
    let original = tokenize(label);
    let swapped: Vec<String> = original.iter().map(swap_side).collect();
    if swapped == original { label.to_owned() } else { swapped.join(" ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokenizes_every_naming_style() {
        assert_eq!(
            tokenize("Male1_B9_WalkToTurnLeft90"),
            ["male", "1", "b", "9", "walk", "to", "turn", "left", "90"]
        );
        assert_eq!(tokenize("run/jog - FAST"), ["run", "jog", "fast"]);
    }

    #[test]
    fn distinguishes_inflections_from_other_words() {
        for (word, stem) in
            [("jumps", "jump"), ("skipping", "skip"), ("dancing", "dance"), ("walked", "walk")]
        {
            assert!(is_inflection_of(word, stem), "{word}");
        }
        assert!(!is_inflection_of("standard", "stand"));
    }

    #[test]
    fn mirroring_swaps_sides() {
        assert_eq!(mirror_label("Turn Left"), "turn right");
        assert_eq!(mirror_label("Walk, slowly"), "Walk, slowly");
    }
}

//! Translation of the library's option names, in its messages, to the flags that set them.

/// The phrases whose flag does not follow from the option's name.
const IRREGULAR_PHRASES: [(&str, &str); 10] = [
    ("the `chart_output` option", "--picture"),
    ("the `frame_rate` option", "--source-rate"),
    ("the `hints.unit` option", "--units"),
    ("set the `positions` option to add", "pass --positions add"),
    ("a table of `labels`", "--labels"),
    ("`distance_threshold`", "--threshold"),
    ("`fallback_threshold`", "--reach"),
    ("`frame_rate`", "--rate"),
    ("`joint_weights`", "--weight values"),
    ("`window_seconds`", "--window"),
];

/// Replaces each phrase such as "the `best_effort` option" in `message` with its flag, `--best-effort`.
pub fn replace_option_names(message: &str) -> String {
    let mut message = IRREGULAR_PHRASES
        .iter()
        .fold(message.to_owned(), |message, (phrase, flag)| message.replace(phrase, flag));
    while let Some((head, tail)) = message.split_once("` option")
        && let Some((head, name)) = head.rsplit_once("the `")
    {
        message = format!("{head}--{}{tail}", name.replace('_', "-"));
    }
    message
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn option_names_become_flags_and_other_code_spans_stay() {
        assert_eq!(
            replace_option_names(
                "the `ease` option or the `max_gap` option, not the `clip` column; the `frame_rate` option"
            ),
            "--ease or --max-gap, not the `clip` column; --source-rate"
        );
    }
}

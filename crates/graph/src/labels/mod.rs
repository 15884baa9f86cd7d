//! Motion labels: assignment to frames, and label queries.

mod assign;
mod words;

use std::collections::BTreeMap;
use std::str::FromStr;

pub use self::assign::LabelRow;
pub(crate) use self::assign::assign_labels;
use self::words::{is_content_word, is_inflection_of, tokenize};
use crate::{FileError, Graph, Network};

/// Words that a frame's label must contain and, after `not`, words that it must not: `walk not backwards`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    text: String,
    required_words: Vec<String>,
    excluded_words: Vec<String>,
}

/// An error in parsing a label query or restricting a walk to it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum LabelError {
    #[error("{0:?} is not a label query; write one or more words, such as walk")]
    Empty(String),
    #[error("no playable frame is labelled {query:?}; {}", format_suggestion(known_labels))]
    Unknown { query: String, known_labels: Vec<String> },
    #[error("the motion labelled {0} contains no cycle, so no walk can stay in it; allow more labels")]
    NoCycle(String),
    #[error(transparent)]
    File(#[from] FileError),
}

fn format_suggestion(known_labels: &[String]) -> String {
    match known_labels {
        [] => "the graph has no labels, so build it with a table of `labels`".to_owned(),
        _ => format!("the most frequent labels are {}", known_labels.join(", ")),
    }
}

impl FromStr for Query {
    type Err = LabelError;

    fn from_str(text: &str) -> Result<Self, LabelError> {
        let tokens = tokenize(text);
        let mut parts = tokens.split(|word| word == "not");
        let required_words = parts.next().unwrap_or_default().to_vec();
        let excluded_words: Vec<String> = parts.flatten().cloned().collect();
        if required_words.is_empty() && excluded_words.is_empty() {
            return Err(LabelError::Empty(text.to_owned()));
        }
        Ok(Self { text: text.trim().to_owned(), required_words, excluded_words })
    }
}

impl std::fmt::Display for Query {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

impl Query {
    /// Whether `label` satisfies the query.
    pub fn matches(&self, label: &str) -> bool {
        let label_words = tokenize(label);
        let contains_word = |stem: &String| label_words.iter().any(|word| is_inflection_of(word, stem));
        self.required_words.iter().all(contains_word) && !self.excluded_words.iter().any(contains_word)
    }
}

impl Graph {
    /// Returns for each frame whether its label matches `query`. Fails if no node of `network` matches.
    pub fn compute_label_mask(&self, network: &Network, query: &Query) -> Result<Vec<bool>, LabelError> {
        let label_matches: Vec<bool> = self.labels().iter().map(|label| query.matches(label)).collect();
        let frame_mask: Vec<bool> =
            network.frames().iter().map(|frame| label_matches[frame.label as usize]).collect();
        if network.nodes().any(|node| frame_mask[node]) {
            return Ok(frame_mask);
        }
        let known_labels =
            self.count_label_words(network).into_iter().take(15).map(|(word, _)| word).collect();
        Err(LabelError::Unknown { query: query.text.clone(), known_labels })
    }

    /// Returns the largest strongly connected component of the nodes that match one of `queries`; the whole
    /// graph if `queries` is empty.
    pub fn restrict_to_labels(&self, queries: &[Query]) -> Result<Network, LabelError> {
        let network = self.network()?;
        if queries.is_empty() {
            return Ok(network);
        }
        let masks = queries
            .iter()
            .map(|query| self.compute_label_mask(&network, query))
            .collect::<Result<Vec<_>, _>>()?;
        // The margin makes the frames inside a transition, which are not nodes, match the labels too.
        let margin_frames =
            self.character().clip.seconds_to_frames(crate::file::DEFAULT_WINDOW_SECONDS / 2.0);
        let subgraph = network.filter_nodes(|node| {
            let matches_any = |frame: usize| masks.iter().any(|mask| mask.get(frame) == Some(&true));
            let clip = &self.clips()[network.frames()[node].clip as usize].frames;
            [node.saturating_sub(margin_frames), node, node + margin_frames]
                .into_iter()
                .all(|frame| matches_any(frame.clamp(clip.start, clip.end - 1)))
        });
        let format_queries =
            || queries.iter().map(|query| format!("{:?}", query.text)).collect::<Vec<_>>().join(" or ");
        subgraph.find_largest_scc().ok_or_else(|| LabelError::NoCycle(format_queries()))
    }

    /// Returns the content words of the labels with their node counts, by descending count.
    pub fn count_label_words(&self, network: &Network) -> Vec<(String, usize)> {
        let mut node_counts = vec![0; self.labels().len()];
        network.nodes().for_each(|node| node_counts[network.frames()[node].label as usize] += 1);
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for (label, &node_count) in
            self.labels().iter().zip(&node_counts).filter(|&(_, &node_count)| node_count > 0)
        {
            let label_words: std::collections::BTreeSet<String> =
                tokenize(label).into_iter().filter(|word| is_content_word(word)).collect();
            label_words.into_iter().for_each(|word| *counts.entry(word).or_default() += node_count);
        }
        let mut counts: Vec<(String, usize)> = counts.into_iter().collect();
        counts.sort_by_key(|&(_, node_count)| std::cmp::Reverse(node_count));
        // A word that every node has, such as the actor's name, is kept only if there is no other.
        let total_node_count: usize = node_counts.iter().sum();
        if counts.iter().any(|&(_, node_count)| node_count < total_node_count) {
            counts.retain(|&(_, node_count)| node_count < total_node_count);
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn query_requires_all_words_and_excludes_those_after_not() {
        let query: Query = "Walk turn not back".parse().unwrap();
        assert!(query.matches("slow walking, turns left"));
        assert!(!query.matches("walk") && !query.matches("walk back turn"));
        assert!(" - ".parse::<Query>().is_err());
    }
}

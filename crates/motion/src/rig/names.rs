//! Joint name heuristics.

/// Keywords in leg joint names. The Japanese ones are MikuMikuDance's.
pub(super) const LEG_KEYWORDS: &[&str] =
    &["leg", "thigh", "femur", "knee", "shin", "calf", "foot", "ankle", "足", "ひざ"];
/// Keywords in arm joint names.
pub(super) const ARM_KEYWORDS: &[&str] =
    &["arm", "shoulder", "shldr", "humerus", "elbow", "hand", "wrist", "腕", "ひじ"];
/// Keywords for a limb's upper joint. "Hip" and "shoulder" are omitted because they also name its parent.
pub(super) const UPPER_JOINT_KEYWORDS: &[&str] =
    &["thigh", "femur", "upleg", "upperleg", "humerus", "uparm", "upperarm", "upper_arm"];
/// Keywords for a knee or an elbow.
pub(super) const MIDDLE_JOINT_KEYWORDS: &[&str] =
    &["knee", "shin", "calf", "tibia", "lowerleg", "ひざ", "elbow", "forearm", "radius", "lowerarm", "ひじ"];
/// Keywords for an ankle or a wrist.
pub(super) const END_JOINT_KEYWORDS: &[&str] = &["foot", "ankle", "足首", "hand", "wrist", "手首"];

/// Whether `name`, without a namespace prefix such as `Armature|`, contains one of the lower-case `keywords`.
pub(super) fn has_keyword(name: &str, keywords: &[&str]) -> bool {
    contains_any(
        &name[name
            .bytes()
            .rposition(|byte| byte == b':' || byte == b'|')
            .map_or(0, |separator_index| separator_index + 1)..],
        keywords,
    )
}

fn contains_any(name: &str, keywords: &[&str]) -> bool {
    // Prefilter by letter bitmask: most keywords have a letter that the name lacks.
    let compute_letter_mask = |text: &str| text.bytes().fold(0u32, |bits, byte| bits | 1 << (byte % 32));
    let (name_mask, name) = (compute_letter_mask(name), name.as_bytes());
    let mut candidates = keywords.iter().filter(|keyword| compute_letter_mask(keyword) & !name_mask == 0);
    candidates.any(|keyword| {
        name.windows(keyword.len()).any(|window| window.eq_ignore_ascii_case(keyword.as_bytes()))
    })
}

/// Whether `left` and `right` are the left and the right variant of one name, in that order.
pub(super) fn are_left_and_right(left: &str, right: &str) -> bool {
    let byte_pairs =
        left.bytes().zip(right.bytes()).map(|(a, b)| (a.to_ascii_lowercase(), b.to_ascii_lowercase()));
    let differs_by_side_letter =
        left.len() == right.len() && byte_pairs.filter(|(a, b)| a != b).eq([(b'l', b'r')]);
    let differs_by_side_word = || {
        let (left, right) = (left.to_lowercase(), right.to_lowercase());
        left != right && left.replace("left", "right").replace('左', "右") == right
    };
    differs_by_side_letter || (contains_any(left, &["left", "左"]) && differs_by_side_word())
}

/// Whether two names differ only in their side.
pub(super) fn are_mirror_names(a: &str, b: &str) -> bool {
    are_left_and_right(a, b) || are_left_and_right(b, a)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recognises_side_naming_conventions() {
        for (left, right) in [
            ("LeftLeg", "RightLeg"),
            ("lfemur", "rfemur"),
            ("Foot_L", "Foot_R"),
            ("a.l.1", "a.r.1"),
            ("左足", "右足"),
        ] {
            assert!(are_left_and_right(left, right) && !are_left_and_right(right, left), "{left}");
        }
        assert!(!are_mirror_names("Spine", "Spine") && !are_mirror_names("LeftLeg", "RightArm"));
    }

    #[test]
    fn namespace_prefix_is_ignored() {
        assert!(!has_keyword("Armature|Thigh", ARM_KEYWORDS));
    }
}

//! Foot contacts as a user-editable table, with one row per stance of each foot.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use gambol_formats::Diagnostic;
use gambol_formats::table::{Row, escape_formula};
use gambol_motion::{Contacts, LimbKind, Take, Time};

use crate::{Error, ErrorKind, FileAccess, Format, Output};

const CLIP_COLUMN: &str = "clip|file";
const FOOT_COLUMN: &str = "foot|leg|joint";
const FIRST_COLUMN: &str = "first|start|from|first frame";
const LAST_COLUMN: &str = "last|end|to|last frame";

/// A table with the columns `foot`, `first` and `last`, and `clip` if it covers several clips.
#[derive(Clone, Debug)]
pub struct ContactsFile {
    path: PathBuf,
    /// Keyed by the components of the clip's path; the key is empty if the table has no `clip` column.
    stances_by_clip: HashMap<Vec<String>, Vec<StanceRow>>,
}

#[derive(Clone, Debug)]
struct StanceRow {
    foot: String,
    first: Time,
    last: Time,
    /// The one-based row number, for errors that are detected only once the clip is known.
    row_number: usize,
}

impl ContactsFile {
    /// Reads the table.
    pub fn read(access: &FileAccess, path: &Path) -> Result<Self, Error> {
        let mut row_count = 0;
        let rows = access.read_table(path, &[FOOT_COLUMN, FIRST_COLUMN, LAST_COLUMN], |row| {
            row_count += 1;
            let clip = row.text(CLIP_COLUMN).trim_start_matches('\'');
            if clip.is_empty() && row.table().find_column(CLIP_COLUMN).is_some() {
                return Err(row
                    .create_diagnostic("the clip column is empty in this row")
                    .with_help("specify the clip in every row"));
            }
            // A row with only a clip means that no foot is ever planted in that clip.
            if [FOOT_COLUMN, FIRST_COLUMN, LAST_COLUMN].iter().all(|&column| row.text(column).is_empty()) {
                return Ok((build_clip_key(clip), None));
            }
            let (first, last) = (parse_time_cell(row, FIRST_COLUMN)?, parse_time_cell(row, LAST_COLUMN)?);
            Ok((
                build_clip_key(clip),
                Some(StanceRow { foot: row.text(FOOT_COLUMN).into(), first, last, row_number: row_count }),
            ))
        })?;
        let mut stances_by_clip: HashMap<Vec<String>, Vec<StanceRow>> = HashMap::new();
        for (clip, stance) in rows {
            stances_by_clip.entry(clip).or_default().extend(stance);
        }
        if stances_by_clip.is_empty() {
            stances_by_clip.insert(Vec::new(), Vec::new());
        }
        Ok(Self { path: path.into(), stances_by_clip })
    }

    /// Whether each row specifies its clip. If not, the table applies to a single clip.
    pub fn has_clip_names(&self) -> bool {
        !self.stances_by_clip.contains_key(&Vec::new())
    }

    /// Returns the contacts for every frame of `take`, including a rest frame; `None` if no row matches it. A
    /// row matches if its clip is a suffix of the take's path, or the reverse.
    pub fn find_contacts(&self, take: &Take) -> Result<Option<Contacts>, Error> {
        let take_key = build_clip_key(&take.name);
        let find_unique_longer_key = || {
            let mut matches = self.stances_by_clip.iter().filter(|(clip, _)| clip.ends_with(&take_key));
            matches.next().filter(|_| matches.next().is_none()).map(|(_, stances)| stances)
        };
        let Some(stances) = (0..=take_key.len())
            .find_map(|start| self.stances_by_clip.get(&take_key[start..]))
            .or_else(find_unique_longer_key)
        else {
            return Ok(None);
        };
        let mut contacts = Contacts::new_unplanted(take.clip.frame_count(), take.rig.legs().count());
        for stance in stances {
            stance
                .apply_to(&mut contacts, take)
                .map_err(|diagnostic| self.make_row_error(stance.row_number, diagnostic))?;
        }
        Ok(Some(contacts))
    }

    /// Creates an error located at `row_number`. Computing a location scans the text, so rows do not store
    /// theirs.
    fn make_row_error(&self, row_number: usize, diagnostic: Diagnostic) -> Error {
        let mut row_numbers = 1..;
        let locations =
            FileAccess::default().read_table(&self.path, &[FOOT_COLUMN, FIRST_COLUMN, LAST_COLUMN], |row| {
                Ok((row_numbers.next() == Some(row_number))
                    .then(|| row.create_diagnostic("").location)
                    .flatten())
            });
        let location = locations.into_iter().flatten().flatten().next();
        Error::new(&self.path, ErrorKind::Content(Diagnostic { location, ..diagnostic }))
    }
}

impl StanceRow {
    fn apply_to(&self, contacts: &mut Contacts, take: &Take) -> Result<(), Diagnostic> {
        let foot = find_foot_index(&self.foot, take).ok_or_else(|| {
            let labels: Vec<String> = take.rig.legs().map(|leg| leg.label()).collect();
            Diagnostic::new(format!("{} has no foot {:?}", take.name, self.foot)).with_help(
                match labels.is_empty() {
                    true => "no legs were detected; specify them with the `rig` option".to_owned(),
                    false => {
                        format!("write one of {}, or the name of a joint in the foot", labels.join(", "))
                    }
                },
            )
        })?;
        let [first, last] =
            [self.first, self.last].map(|time| time.to_frames(take.clip.frame_rate()).round());
        if first > last {
            return Err(Diagnostic::new("this stance ends before it starts"));
        }
        if first < 0.0 || last >= contacts.frame_count() as f64 {
            let frame_count = contacts.frame_count();
            let diagnostic = Diagnostic::new(format!(
                "this stance lies outside the {frame_count} frames of {}",
                take.name
            ));
            return Err(diagnostic.with_help("frames are zero-based, and the last frame is inclusive"));
        }
        contacts.set_planted(foot, first as usize..last as usize + 1, true);
        Ok(())
    }
}

/// Resolves a leg index from its label, a biped's side, or the name of one of its joints.
fn find_foot_index(name: &str, take: &Take) -> Option<usize> {
    let normalize_name =
        |text: &str| text.to_lowercase().replace(|character: char| !character.is_alphanumeric(), "");
    let (normalized_name, skeleton) = (normalize_name(name), take.clip.skeleton());
    let label_match = take.rig.legs().position(|leg| {
        let label = normalize_name(&leg.label());
        let is_side =
            !take.rig.is_quadruped() && leg.kind == LimbKind::Leg && label == format!("{normalized_name}leg");
        is_side || normalized_name == label || normalized_name == label.replace("leg", "foot")
    });
    let joint = skeleton.find(name).ok();
    joint
        .and_then(|joint| take.rig.legs().position(|leg| skeleton.is_descendant_of(joint, leg.upper)))
        .or(label_match)
}

/// Parses a cell as a time. A unitless number is a frame index.
fn parse_time_cell(row: &Row<'_>, column: &str) -> Result<Time, Diagnostic> {
    if row.text(column).ends_with(char::is_alphabetic) {
        return row.parse(column);
    }
    let frame = row.parse_number(column)?;
    if frame.fract() != 0.0 {
        return Err(row
            .create_cell_diagnostic(column, "a frame index must be an integer")
            .with_help("write seconds as 1.5s"));
    }
    Ok(Time::Frames(frame))
}

/// Splits a clip's path into lower-case directories, file stem and animation selector.
fn build_clip_key(clip: &str) -> Vec<String> {
    let clip = clip.to_lowercase().replace('\\', "/");
    let (file, animation) = crate::split_animation_selector(Path::new(&clip));
    let mut path = if Format::from_path(file).is_some() { file.with_extension("") } else { file.to_owned() };
    path.extend(animation);
    let components = path.components().filter(|component| matches!(component, Component::Normal(_)));
    components.map(|component| component.as_os_str().to_string_lossy().into_owned()).collect()
}

/// The table rows of one clip, in a compact form to retain while other clips are processed.
#[derive(Clone, Debug)]
pub struct ContactRows {
    clip: String,
    foot_labels: Vec<String>,
    /// The foot index, and the first and last frame, inclusive.
    stances: Vec<(usize, usize, usize)>,
}

impl ContactRows {
    /// Creates the rows for `contacts`, which must have the frame count of `take`, under the name `clip`.
    pub fn new(clip: impl Into<String>, take: &Take, contacts: &Contacts) -> Self {
        let get_foot_stances =
            |foot| contacts.stances(foot).into_iter().map(move |stance| (foot, stance.start, stance.end - 1));
        let mut stances: Vec<_> = (0..contacts.foot_count()).flat_map(get_foot_stances).collect();
        stances.sort_by_key(|&(_, first, _)| first);
        Self { clip: clip.into(), foot_labels: take.rig.legs().map(|leg| leg.label()).collect(), stances }
    }
}

impl Output {
    /// Saves contacts as a table that [`ContactsFile`] reads.
    pub fn save_contacts<'a>(&self, clips: impl IntoIterator<Item = &'a ContactRows>) -> Result<(), Error> {
        self.save_stream(|sink| {
            let mut table = csv::Writer::from_writer(sink);
            table.write_record(["clip", "foot", "first", "last"])?;
            for rows in clips {
                let clip = escape_formula(&rows.clip);
                if rows.stances.is_empty() {
                    table.write_record([&*clip, "", "", ""])?;
                }
                for &(foot, first, last) in &rows.stances {
                    table.serialize((&clip, &rows.foot_labels[foot], first, last))?;
                }
            }
            table.flush()
        })
    }
}

#[cfg(test)]
mod tests {
    use gambol_edit::gait::Sample;
    use gambol_motion::Hints;

    use super::*;

    fn build_walk_take(name: &str) -> Take {
        Take::new(name, Sample::Walk.clip().slice(0..60), &Hints::default()).unwrap()
    }

    fn read_contacts(text: &str, take: &Take) -> Result<Option<Contacts>, Error> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        ContactsFile::read(&FileAccess::default(), file.path())?.find_contacts(take)
    }

    #[test]
    fn saved_contacts_round_trip() {
        let (directory, take, airborne_take) =
            (tempfile::tempdir().unwrap(), build_walk_take("in/=a,b.bvh"), build_walk_take("in/c.bvh"));
        let (contacts, unplanted) = (Contacts::detect(&take.clip, &take.rig), Contacts::new_unplanted(60, 2));
        assert_ne!(contacts, unplanted);
        let output = FileAccess::default().create_output(directory.path().join("c.csv")).unwrap();
        let rows = [
            ContactRows::new("=a,b.bvh", &take, &contacts),
            ContactRows::new("c.bvh", &airborne_take, &unplanted),
        ];
        output.save_contacts(&rows).unwrap();
        let file = ContactsFile::read(&FileAccess::default(), output.path()).unwrap();
        assert_eq!(
            (file.find_contacts(&take).unwrap(), file.find_contacts(&airborne_take).unwrap()),
            (Some(contacts), Some(unplanted))
        );
        assert_eq!(file.find_contacts(&build_walk_take("in/d.bvh")).unwrap(), None);
    }

    #[test]
    fn accepts_aliases_for_feet_times_and_clips() {
        let take = build_walk_take("/takes/day 1/Walk.bvh");
        for text in [
            "foot,first,last\nleft_leg,3,15\n",
            "Foot;Start;End\nLeft;0,1s;15f\n",
            "clip,foot,first,last\nwalk,LeftToeBase,3,15\nrun,right,0,9\n",
            "clip,foot,first,last\nday 2/walk.bvh,right,0,9\nday 1\\walk.bvh,left foot,3,15\n",
        ] {
            let contacts = read_contacts(text, &take).unwrap().unwrap();
            assert!(
                contacts.stances(0).into_iter().eq(Some(3..16)) && contacts.stances(1).is_empty(),
                "{text}"
            );
        }
    }

    #[test]
    fn rows_are_matched_by_animation_selector() {
        let text = "clip,foot,first,last\npack.glb#Walk,left,0,9\npack.glb#Run,right,0,9\n";
        assert_eq!(
            read_contacts(text, &build_walk_take("in/pack.glb#Run")).unwrap().unwrap().bitmask(0),
            0b10
        );
    }

    #[test]
    fn invalid_rows_report_line_number() {
        for (row, expected_message) in [
            ("Head,0,5", "no foot \"Head\""),
            ("left,5,60", "outside the 60 frames"),
            ("left,9,5", "ends before"),
            ("left,0.5,5", "must be an integer"),
        ] {
            let error =
                read_contacts(&format!("foot,first,last\n\n{row}\n"), &build_walk_take("a")).unwrap_err();
            let ErrorKind::Content(diagnostic) = error.kind else { panic!("{error}") };
            assert!(
                diagnostic.line() == Some(3) && diagnostic.message.contains(expected_message),
                "{diagnostic}"
            );
        }
    }
}

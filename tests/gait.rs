use gambol::edit::gait::{Gait, Sample, Stage};

use crate::support::{ScratchDirectory, measure_max_distance, resolve_data_path};

#[test]
fn sample_clips_match_generator_output() {
    for sample in Sample::ALL {
        let path = resolve_data_path(&format!("{}.bvh", sample.name()));
        let saved = crate::support::load_file_clip(&path);
        // A nearly straight knee amplifies rounding differences between maths libraries.
        assert!(
            measure_max_distance(&saved, &sample.clip()) < 0.2,
            "{sample:?} is stale: run tools/make_data.sh"
        );
    }
}

#[test]
fn value_lists_define_stages() {
    let scratch = ScratchDirectory::new();
    scratch.run_ok("gait --speed 0 2.5 --turn 0 -20 --seconds 2 -o a.bvh");
    let expected = Gait::new([Stage::standing(2.0), Stage::moving(2.5, 2.0).turning(-20.0)]).clip().unwrap();
    assert!(measure_max_distance(&scratch.load_clip("a.bvh"), &expected) < 0.01);
    assert!(scratch.run_err("gait --speed 0 1 2 --seconds 2 3 -o b.bvh").contains("one per stage"));
}

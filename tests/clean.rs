//! `gambol check` and `gambol clean`.

use crate::support::{ScratchDirectory, TINY_BVH, measure_max_distance};

/// Creates `good.bvh`, and `bad.bvh`: the same walk with floor penetration, footskate, a spike and a row of
/// NaN.
fn set_up_clips() -> ScratchDirectory {
    let scratch = ScratchDirectory::new();
    scratch.run_ok("gait --seconds 4 -o good.bvh");
    let good = scratch.read("good.bvh");
    let (header, rows) = good.split_at(good.find("Frame Time").unwrap());
    let corrupt_row = |(frame, row): (usize, &str)| {
        let mut values: Vec<f32> = row.split_whitespace().map(|value| value.parse().unwrap()).collect();
        values[1] -= 10.0;
        values[2] *= 1.1;
        values[6] += if frame == 30 { 50.0 } else { 0.0 };
        let values = values.iter().map(|value| if frame == 60 { "NaN".into() } else { value.to_string() });
        values.collect::<Vec<String>>().join(" ") + "\n"
    };
    let corrupted_rows: String = rows.lines().skip(1).enumerate().map(corrupt_row).collect();
    scratch.write("bad.bvh", format!("{header}{}\n{corrupted_rows}", rows.lines().next().unwrap()));
    scratch
}

#[test]
fn samples_have_no_artifacts() {
    assert!(ScratchDirectory::new().run_ok("check data/").starts_with("0 of"));
}

#[test]
fn check_reports_artifacts_by_joint_and_frame_and_clean_removes_them() {
    let scratch = set_up_clips();
    let output = scratch.run("check bad.bvh --json");
    let report: serde_json::Value = serde_json::from_str(&output.stdout).unwrap();
    let find_artifact = |kind: &str| {
        report[0]["faults"].as_array().unwrap().iter().find(|artifact| artifact["kind"] == kind).unwrap()
    };
    assert_eq!(output.exit_code, 1);
    assert_eq!(
        (&find_artifact("spike")["first"], &find_artifact("missing")["last"]),
        (&30.into(), &60.into())
    );
    assert_eq!(find_artifact("spike")["joint"], scratch.load_clip("good.bvh").skeleton().name(1));
    assert!(
        find_artifact("penetration")["metres"].as_f64() > Some(0.05)
            && find_artifact("sliding")["metres"].as_f64() > Some(0.03)
    );

    let clean_report = &scratch.run_json("clean bad.bvh -o out.bvh")[0];
    assert_eq!(
        (&clean_report["before"]["counts"], &clean_report["after"]["score"]),
        (&report[0]["counts"], &0.0.into())
    );
    assert!(scratch.run_ok("check out.bvh").contains("none"));
    assert_eq!(scratch.load_clip("out.bvh").frame_count(), scratch.load_clip("good.bvh").frame_count());
}

#[test]
fn stages_can_be_skipped_and_configured() {
    let scratch = set_up_clips();
    let list_remaining_kinds = |options: &str| {
        let clean_report = scratch.run_json(&format!("clean bad.bvh -o out.bvh {options}"));
        clean_report[0]["after"]["counts"].as_object().unwrap().keys().cloned().collect::<Vec<String>>()
    };
    assert_eq!(list_remaining_kinds("--skip floor"), ["penetration"]);
    assert_eq!(list_remaining_kinds("--skip feet"), ["sliding"]);
    assert_eq!(list_remaining_kinds("--max-slide 2cm"), ["sliding"]);
    assert_eq!(list_remaining_kinds("--sensitivity 0.1"), ["spike"]);
    assert!(
        list_remaining_kinds("--floor -50cm").is_empty()
            && scratch.run("check out.bvh").stdout.contains("penetration")
    );
    assert!(scratch.run_err("clean bad.bvh -o out.bvh --skip gaps").contains("frame 60"));
    scratch.run_ok("clean good.bvh -o out.bvh --only rest-frame");
    assert!(measure_max_distance(&scratch.load_clip("out.bvh"), &scratch.load_clip("good.bvh")) < 1e-2);
}

#[test]
fn directory_is_ranked_with_duplicates_and_continues_after_invalid_file() {
    let scratch = set_up_clips();
    scratch.write("more/copy.bvh", scratch.read("good.bvh"));
    scratch.write("tiny.bvh", TINY_BVH);
    let output = scratch.run("check .");
    assert_eq!(output.exit_code, 1);
    assert!(output.stdout.lines().nth(1).unwrap().contains("bad.bvh"), "{}", output.stdout);
    assert!(
        output.stdout.contains("copy.bvh duplicates ")
            && output.stdout.ends_with("2 of 4 clips have faults\n")
    );

    scratch.write("more/broken.bvh", "HIERARCHY");
    assert!(scratch.run_err("clean more tiny.bvh -o out/").contains("broken.bvh"));
    assert!(scratch.path("out/copy.bvh").exists() && scratch.path("out/tiny.bvh").exists());
}

#[test]
fn exported_contacts_can_be_edited_and_imported() {
    let scratch = set_up_clips();
    scratch.run("check bad.bvh --contacts-out all.csv");
    scratch.run_ok("clean bad.bvh -o all.bvh --contacts all.csv");
    scratch.run_ok("check all.bvh");

    let contact_table = scratch.read("all.csv");
    scratch.write(
        "left.csv",
        contact_table.lines().filter(|row| !row.contains("right")).collect::<Vec<_>>().join("\n"),
    );
    scratch.run_ok("clean bad.bvh -o left.bvh --contacts left.csv");
    let stdout = scratch.run("check left.bvh").stdout;
    assert!(stdout.contains("RightFoot") && !stdout.contains("LeftFoot"), "{stdout}");

    scratch.write("unnamed.csv", "foot,first,last\nleft,0,9\n");
    assert!(scratch.run_err("clean bad.bvh good.bvh -o out/ --contacts unnamed.csv").contains("`clip`"));
    assert!(
        scratch
            .run_err("check bad.bvh --contacts all.csv --contacts-out all.csv")
            .contains("never writes over")
    );
}

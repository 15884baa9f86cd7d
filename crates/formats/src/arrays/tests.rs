use gambol_motion::{Axis, Unit};

use super::*;
use crate::testing::{assert_same_motion, create_test_clip, export_csv_and_npz};

fn unwrap_points(content: ArrayContent) -> MarkerSequence {
    let ArrayContent::Points(points) = content else { panic!("expected points") };
    points
}

fn encode_array(dtype: &str, shape: &[usize], data: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    npy::write_array(&mut bytes, dtype, shape, data).unwrap();
    bytes
}

#[test]
fn clip_round_trips_through_csv_and_npz() {
    let mut clip = create_test_clip(40, 30000.0 / 1001.0);
    clip.pose_mut(7).translations[3].x += 0.01;
    let [table, archive] = export_csv_and_npz(&clip);
    let coordinate_system = CoordinateSystem { unit: Unit::Metre, up: Axis::Z };
    for (content, expected_system) in
        [(csv::read(&table).unwrap(), None), (numpy::read(&archive, 0).unwrap().0, Some(coordinate_system))]
    {
        let ArrayContent::Clip(decoded, coordinate_system) = content else { panic!("expected a clip") };
        assert_same_motion(&decoded, &clip);
        assert_eq!(coordinate_system, expected_system);
        assert!(
            decoded
                .translations()
                .column(1)
                .all(|offset| offset == decoded.skeleton().rest_pose().translations[1])
        );
    }
}

#[test]
fn third_party_readers_decode_positions_contacts_and_names() {
    let clip = create_test_clip(4, 30.0);
    let [table, archive] = export_csv_and_npz(&clip);
    let mut archive = npyz::npz::NpzArchive::new(std::io::Cursor::new(archive)).unwrap();
    let positions: Vec<f32> = archive.by_name("positions").unwrap().unwrap().into_vec().unwrap();
    assert_eq!(positions, bytemuck::cast_slice::<_, f32>(clip.positions().as_flat()));
    assert_eq!(
        archive.by_name("contacts").unwrap().unwrap().into_vec::<bool>().unwrap(),
        [true, false, false, false]
    );
    assert_eq!(
        archive.by_name("names").unwrap().unwrap().into_vec::<String>().unwrap(),
        clip.skeleton().names()
    );

    let rows: Vec<_> = ::csv::Reader::from_reader(&table[..]).into_records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), &rows[1][3], &rows[3][12], &rows[8][12]), (20, "'=Arm, \"left\"", "1", "0"));
}

#[test]
fn positions_are_independent_of_dtype_order_and_layout() {
    // Two frames of two joints, whose coordinates count from 1 to 12.
    let expected =
        Frames::from_flat([1.0, 4.0, 7.0, 10.0].map(|x| Vec3::new(x, x + 1.0, x + 2.0)).to_vec(), 2);
    let encode_f32 = |values: [u8; 12]| values.map(|value| f32::from(value).to_le_bytes()).concat();
    let sequence: [u8; 12] = std::array::from_fn(|index| index as u8 + 1);
    let f16_bits =
        [0x3c00, 0x4000, 0x4200, 0x4400, 0x4500, 0x4600, 0x4700, 0x4800, 0x4880, 0x4900, 0x4980, 0x4a00];
    let mut fortran = encode_array("<f4", &[2, 2, 3], &encode_f32([1, 7, 4, 10, 2, 8, 5, 11, 3, 9, 6, 12]));
    let flag_offset = fortran.windows(5).position(|window| window == b"False").unwrap();
    fortran[flag_offset..flag_offset + 5].copy_from_slice(b"True ");
    for bytes in [
        encode_array("<f4", &[2, 2, 3], &encode_f32(sequence)),
        encode_array("<f4", &[2, 6], &encode_f32(sequence)),
        encode_array("<f4", &[1, 2, 3, 2], &encode_f32([1, 7, 2, 8, 3, 9, 4, 10, 5, 11, 6, 12])),
        encode_array(">f8", &[1, 2, 2, 3], &sequence.map(|value| f64::from(value).to_be_bytes()).concat()),
        encode_array("<f2", &[2, 2, 3], &f16_bits.map(u16::to_le_bytes).concat()),
        fortran,
    ] {
        assert_eq!(unwrap_points(numpy::read(&bytes, 0).unwrap().0).positions, expected);
    }
    let (second, motion_count) =
        numpy::read(&encode_array("<f4", &[2, 1, 2, 3], &encode_f32(sequence)), 1).unwrap();
    assert_eq!((unwrap_points(second).positions, motion_count), (expected.slice(1..2), 2));
}

#[test]
fn non_position_arrays_are_rejected_with_help() {
    for (bytes, expected_text) in [
        (encode_array("|O", &[], b"pickle"), "numpy.save"),
        (encode_array("<f4", &[1, 263], &[0; 4 * 263]), "new_joints"),
        (encode_array("<f4", &[5], &[0; 20]), "(frames, joints, 3)"),
        (encode_array("<f4", &[1 << 40, 22, 3], &[0; 20]), "truncated"),
    ] {
        let message = Diagnostic::from(numpy::read(&bytes, 0).unwrap_err()).to_string();
        assert!(message.contains(expected_text), "{message}");
    }
}

#[test]
fn long_and_wide_tables_yield_the_same_points() {
    let create_wide_table = |header: &str| {
        format!("{header}\n0.5,1,2,3,4,5,6,7,8,9\n0.52,1,2,3,,,,7,8,9\n0.56,9,8,7,6,5,4,3,2,1\n")
    };
    let long_table = "Title\nJoint;Time (ms);X;Y;Z\na;560;9;8;7\na;500;1;2;3\na;520;1;2;3\nb;500;4;5;6\nb;520;NA;NA;NA\n\
                b;560;6;5;4\nc;500;7;8;9\nc;520;7;8;9,0\nc;560;3;2;1\nc;540;;;";
    for text in [
        create_wide_table("time,a_x,a_y,a_z,b_x,b_y,b_z,c_x,c_y,c_z") + "0.54\n",
        create_wide_table(
            "Time (s),a.X (mm),a.Y (mm),a.Z (mm),b Xposition,b Yposition,b Zposition,c.pos.x,c.pos.y,c.pos.z",
        ) + "0.54",
        create_wide_table("t,x_a,y_a,z_a,x_b,y_b,z_b,x_c,y_c,z_c,x_a_rot,y_a_rot,z_a_rot") + "0.54",
        long_table.to_owned(),
    ] {
        let points = unwrap_points(csv::read(text.as_bytes()).unwrap());
        assert_eq!(
            (&points.names[..], points.frame_rate),
            (&["a", "b", "c"].map(String::from)[..], Some(50.0)),
            "{text}"
        );
        let middle_point = Vec::from_fn(points.positions.len(), |frame| points.get(frame, 1));
        assert_eq!(
            middle_point,
            [Some(Vec3::new(4.0, 5.0, 6.0)), None, None, Some(Vec3::new(6.0, 5.0, 4.0))]
        );
    }
}

#[test]
fn skipped_frames_are_gaps_and_duplicate_frames_are_rejected() {
    let create_table = |frames: &[u64]| {
        frames.iter().fold("frame,joint,x,y,z\n".to_owned(), |text, frame| format!("{text}{frame},0,1,2,3\n"))
    };
    let points = unwrap_points(csv::read(create_table(&[10, 12, 14, 20]).as_bytes()).unwrap());
    assert_eq!((points.positions.len(), points.get(4, 0), points.frame_rate), (6, None, None));
    assert!(csv::read(create_table(&[1, 2, 1]).as_bytes()).unwrap_err().message.contains("twice"));
    assert!(
        csv::read(create_table(&[1, 2, 3, 4, 1 << 50]).as_bytes())
            .unwrap_err()
            .message
            .contains("too sparse")
    );
}

#[test]
fn missing_axis_error_names_the_joint() {
    let error = csv::read(b"ax,ay,az,bx,by,bz,cx,cy,cz,dx,dz\n1,2,3,4,5,6,7,8,9,1,2").unwrap_err();
    assert!(error.message.contains("\"d\" has columns for only two"), "{error}");
}

#[test]
fn unnamed_columns_are_grouped_into_triples() {
    let create_row = |first: &str, last: &str| {
        format!("{first}{}{last}\n", (0..65).map(|column| format!("{column},")).collect::<String>())
    };
    let values = create_row("", "0.5");
    for text in
        [values.clone(), create_row("", "65") + &values, create_row(",", "65") + &create_row("7,", "0.5")]
    {
        let points = unwrap_points(csv::read(text.as_bytes()).unwrap());
        assert_eq!(points.positions.as_flat().last(), Some(&Vec3::new(63.0, 64.0, 0.5)));
        assert_eq!(points.positions.len(), 1);
    }
}

#[test]
fn non_motion_tables_are_not_detected_as_motion() {
    for text in [
        "clip,seconds,blend\nwalk,0,0",
        "x,z\n1,2",
        "1,2,3\n4,5,6",
        "frame,system,point,x,y,z\n0,hair,0,1,2,3",
        "",
    ] {
        assert!(!csv::is_motion(text.as_bytes()), "{text}");
    }
}

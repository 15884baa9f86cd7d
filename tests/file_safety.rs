//! No command destroys a file that the user did not ask to replace.

use crate::support::{ScratchDirectory, TINY_BVH};

#[test]
fn input_is_protected_behind_a_missing_directory() {
    let scratch = ScratchDirectory::new();
    let original = std::fs::read_to_string(crate::support::resolve_data_path("walk.bvh")).unwrap();
    scratch.write("walk.bvh", &original);
    for command in [
        "convert walk.bvh --scale 2",
        "clean walk.bvh",
        "blend walk.bvh data/run.bvh",
        "keys walk.bvh --duration 1s",
    ] {
        assert!(
            scratch.run_err(&format!("{command} -o missing/../walk.bvh")).contains("is an input"),
            "{command}"
        );
    }
    assert!(scratch.read("walk.bvh") == original && !scratch.path("missing").exists());
}

#[test]
fn derived_outputs_replace_only_earlier_results() {
    let scratch = ScratchDirectory::new();
    scratch.run_ok("convert data/walk.bvh -o hero.glb");
    scratch.run_ok("graph build hero.glb -o hero.gambol");
    scratch.write("hero.html", "<p>notes");
    let original = std::fs::read(scratch.path("hero.glb")).unwrap();
    for command in
        ["graph export hero.gambol -o hero.json", "graph export hero.gambol", "graph report hero.gambol"]
    {
        assert!(scratch.run_err(command).contains("was not named"), "{command}");
    }
    assert!(
        std::fs::read(scratch.path("hero.glb")).unwrap() == original && !scratch.path("hero.json").exists()
    );

    std::fs::remove_file(scratch.path("hero.html")).unwrap();
    for _ in 0..2 {
        scratch.run_ok("graph export hero.gambol -o engine.json");
        scratch.run_ok("graph report hero.gambol");
        scratch.run_ok("simulate data/wave.bvh --preset ponytail -o hair/frame.ply");
    }
    scratch.write("hair/frame_0003.ply", "ply\na scan");
    assert!(
        scratch
            .run_err("simulate data/wave.bvh --preset ponytail -o hair/frame.ply")
            .contains("was not named")
    );
}

#[test]
fn read_only_file_and_shared_output_path_are_refused() {
    let scratch = ScratchDirectory::new();
    scratch.write("locked.bvh", TINY_BVH);
    let mut permissions = scratch.path("locked.bvh").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(scratch.path("locked.bvh"), permissions).unwrap();
    assert!(scratch.run_err("convert data/walk.bvh -o locked.bvh").contains("read-only"));
    assert_eq!(scratch.read("locked.bvh"), TINY_BVH);

    scratch.run_ok("graph build data/walk.bvh -o g.gambol");
    assert!(
        scratch
            .run_err("walk g.gambol -o walk.csv --trace sub/../walk.csv")
            .contains("would be written here")
    );
    assert!(!scratch.path("walk.csv").exists());
}

#[cfg(unix)]
mod signals {
    use std::io::Write;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, ExitStatus};

    use super::*;

    /// Sends `signal` to a conversion that is blocked on reading its input from a pipe, then supplies the input.
    fn signal_conversion(scratch: &ScratchDirectory, shell_prefix: &str, signal: &str) -> ExitStatus {
        assert!(Command::new("mkfifo").arg(scratch.path("in.bvh")).status().unwrap().success());
        let script = format!("{shell_prefix} exec \"$0\" convert in.bvh -o out.bvh --quiet >/dev/null");
        let mut command = Command::new("sh");
        let mut child = command
            .args(["-c", &script, env!("CARGO_BIN_EXE_gambol")])
            .current_dir(scratch.path(""))
            .spawn()
            .unwrap();
        // This returns once the child has opened the pipe, which is after it has installed its handlers.
        let mut pipe = std::fs::File::options().write(true).open(scratch.path("in.bvh")).unwrap();
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{signal} {}", child.id())])
                .status()
                .unwrap()
                .success()
        );
        if !shell_prefix.is_empty() {
            pipe.write_all(TINY_BVH.as_bytes()).unwrap();
            drop(pipe);
        }
        child.wait().unwrap()
    }

    #[test]
    fn process_dies_of_the_signal_so_that_a_shell_loop_stops() {
        assert_eq!(signal_conversion(&ScratchDirectory::new(), "", "TERM").signal(), Some(15));
    }

    #[test]
    fn ignored_signal_stays_ignored() {
        let scratch = ScratchDirectory::new();
        assert!(signal_conversion(&scratch, "trap '' HUP;", "HUP").success());
        assert_eq!(scratch.load_clip("out.bvh").frame_count(), 3);
    }
}

//! A temporary working directory for running the binary, and shared fixtures.

use std::path::{Path, PathBuf};
use std::process::Command;

use gambol::files::{FileAccess, Loader, OpenOptions};
use gambol::motion::Clip;

/// Three frames of a two-joint chain, in centimetres at 25 fps. The last row is on line 21.
pub const TINY_BVH: &str = "HIERARCHY
ROOT Hips
{
OFFSET 0 0 0
CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
JOINT Chest
{
OFFSET 0 10 0
CHANNELS 3 Zrotation Xrotation Yrotation
End Site
{
OFFSET 0 5 0
}
}
}
MOTION
Frames: 3
Frame Time: 0.04
0 90 0 0 0 0 0 0 0
1 90 2 10 20 30 40 50 60
2 90 4 20 30 40 50 60 70
";

/// Returns the path of a sample in the repository's data/ directory.
pub fn resolve_data_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../data").join(name)
}

/// A temporary directory that is deleted on drop. Relative paths are resolved against it.
pub struct ScratchDirectory(tempfile::TempDir);

/// The exit code and output of a command.
#[derive(Debug)]
pub struct CommandOutput {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl ScratchDirectory {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, creating its parent directories.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Loads a clip in its file's coordinate system.
    pub fn load_clip(&self, name: &str) -> Clip {
        load_file_clip(&self.path(name))
    }

    /// Builds a command from whitespace-separated arguments. `data/NAME` resolves to a sample in the
    /// repository.
    pub fn build_command(&self, command_line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gambol"));
        let args = command_line
            .split_whitespace()
            .map(|word| word.strip_prefix("data/").map_or(word.into(), resolve_data_path));
        command.current_dir(self.0.path()).args(args);
        command
    }

    pub fn run(&self, command_line: &str) -> CommandOutput {
        let output = self.build_command(command_line).output().unwrap();
        let decode = |bytes| String::from_utf8_lossy(bytes).into_owned();
        CommandOutput {
            exit_code: output.status.code().unwrap(),
            stdout: decode(&output.stdout),
            stderr: decode(&output.stderr),
        }
    }

    /// Runs a command that must succeed, and returns its stdout.
    #[track_caller]
    pub fn run_ok(&self, command_line: &str) -> String {
        let output = self.run(command_line);
        assert_eq!(output.exit_code, 0, "gambol {command_line}\n{}", output.stderr);
        output.stdout
    }

    /// Runs a command that must exit with 2, and returns its stderr.
    #[track_caller]
    pub fn run_err(&self, command_line: &str) -> String {
        let output = self.run(command_line);
        assert_eq!(output.exit_code, 2, "gambol {command_line}\n{}{}", output.stdout, output.stderr);
        output.stderr
    }

    /// Runs a command with `--json`, and returns its result.
    #[track_caller]
    pub fn run_json(&self, command_line: &str) -> serde_json::Value {
        serde_json::from_str(&self.run_ok(&format!("{command_line} --json"))).unwrap()
    }
}

/// Returns the maximum distance between corresponding joints of two clips, over all frames.
#[track_caller]
pub fn measure_max_distance(a: &Clip, b: &Clip) -> f32 {
    assert_eq!(
        (a.frame_count(), a.skeleton().joint_count()),
        (b.frame_count(), b.skeleton().joint_count()),
        "frame count and joint count"
    );
    let (a, b) = (a.positions(), b.positions());
    a.as_flat().iter().zip(b.as_flat()).map(|(a, b)| (a - b).norm()).max_by(f32::total_cmp).unwrap_or(0.0)
}

/// Loads a clip in its file's coordinate system.
pub fn load_file_clip(path: &Path) -> Clip {
    Loader::new(FileAccess::default(), OpenOptions::default()).unwrap().load_clip(path).unwrap().take.0.clip
}

//! Batch processing of directories, and behaviour common to all commands.

use std::process::Stdio;

use crate::support::{ScratchDirectory, TINY_BVH};

#[test]
fn batch_mirrors_input_tree_and_continues_after_invalid_file() {
    let scratch = ScratchDirectory::new();
    ["in/a.bvh", "in/deep/er/z.BVH"].iter().for_each(|name| scratch.write(name, TINY_BVH));
    scratch.write("in/deep/empty.bvh", "");
    assert!(scratch.run_err("convert in -o out").contains("empty.bvh: the file is empty"));
    assert_eq!(["out/a.bvh", "out/deep/er/z.bvh"].map(|name| scratch.load_clip(name).frame_count()), [3, 3]);
    assert_eq!(std::fs::read_dir(scratch.path("out/deep")).unwrap().count(), 1);
}

#[test]
fn output_collision_is_rejected_before_writing() {
    let scratch = ScratchDirectory::new();
    ["first.bvh", "a/x.bvh", "b/x.bvh"].iter().for_each(|name| scratch.write(name, TINY_BVH));
    assert!(scratch.run_err("convert first.bvh a/x.bvh b/x.bvh -o out").contains("would be written here"));
    assert!(!scratch.path("out").exists());
    assert!(scratch.run_err("convert first.bvh a -o a").contains("is an input"));
    assert!(!scratch.path("a/first.bvh").exists());
}

#[test]
fn broken_pipe_is_ignored() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let scratch = ScratchDirectory::new();
    let output =
        scratch.build_command("completions zsh").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn generates_completions_and_man_pages() {
    let scratch = ScratchDirectory::new();
    assert!(scratch.run_ok("completions bash").contains("--rotation-order"));
    scratch.run_ok("man -o pages");
    assert!(scratch.read("pages/gambol-convert.1").contains("Swap left and right"));
}

#[test]
fn help_lists_each_command_with_its_summary() {
    let scratch = ScratchDirectory::new();
    assert!(scratch.run_ok("--help").contains("Make a clip loop seamlessly"));
    assert!(scratch.run_ok("graph --help").contains("Build a motion graph from clips"));
    assert!(scratch.run_ok("help graph build").contains("Usage: gambol graph build"));
}

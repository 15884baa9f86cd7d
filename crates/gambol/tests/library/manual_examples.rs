//! The Rust examples of the manual that are not in `released_examples`, verbatim.

use std::ops::ControlFlow;

use gambol_graph::{BuildOptions, Graph, Library};

use crate::support::{ExampleResult, enter_example_directory, load_sample, resolve_repository_path};

#[test]
fn every_example_of_the_manual_is_tested() {
    let remove_indentation = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let tests =
        remove_indentation(concat!(include_str!("manual_examples.rs"), include_str!("released_examples.rs")));
    let pages =
        std::fs::read_dir(resolve_repository_path("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut example_count = 0;
    for page in pages
        .chain([resolve_repository_path("README.md")])
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
    {
        for block in std::fs::read_to_string(&page).unwrap().split("```rust").skip(1) {
            let example = remove_indentation(block.split("```").next().unwrap().trim());
            assert!(tests.contains(&example), "{} has an untested example:\n{example}", page.display());
            example_count += 1;
        }
    }
    assert!(example_count >= 15);
}

#[test]
#[rustfmt::skip]
fn five_line_example_runs() -> ExampleResult {
    enter_example_directory();

    use gambol::prelude::*;

    let walk = gambol::load_take("data/walk.bvh")?.clean(&CleanOptions::default())?;
    let run = gambol::load_take("data/run.bvh")?;
    let jog = gambol::blend_takes(&[walk, run], &BlendOptions::from_weights([0.5, 0.5]))?;
    jog.save("jog.glb")?;

    assert_eq!(gambol::load_take("jog.glb")?.clip.frame_count(), jog.clip.frame_count());
    Ok(())
}

#[test]
#[rustfmt::skip]
fn walk_example_runs() -> ExampleResult {
    enter_example_directory();

    use gambol::prelude::*;

    let graph = gambol::build_graph(&["data"], &GraphOptions::default())?;
    let walk = gambol::walk_graph(&graph, &WalkOptions { seconds: Some(10.0), ..WalkOptions::default() })?;
    for warning in walk.save("wander.glb")? {
        eprintln!("{warning}");
    }

    assert_eq!(gambol::load_take("wander.glb")?.clip.frame_count(), 301);
    Ok(())
}

#[test]
#[rustfmt::skip]
fn observer_example_runs() -> ExampleResult {
    enter_example_directory();

    use gambol::prelude::*;

    struct Logger;

    impl Observer for Logger {
        fn on_progress(&self, stage: &str, fraction: f32) {
            println!("{stage}: {:.0}%", 100.0 * fraction);
        }
    }

    let context = Context::new(std::sync::Arc::new(Logger));
    let batch = BatchOptions { inputs: vec!["data".into()], output: "cleaned/".into(), ..BatchOptions::default() };
    let report = context.clean_files(&batch, &CleanOptions::default())?;
    println!("{} cleaned, {} failed", report.items.len(), report.errors.len());

    assert_eq!((report.items.len(), report.errors.len()), (3, 0));
    Ok(())
}

#[test]
#[rustfmt::skip]
fn staged_build_example_runs() -> ExampleResult {
    let take = load_sample("walk");
    let library = Library::new(take.clone(), BuildOptions::default())?;
    let clips = library.preprocess_clip(take.clone())?;

    let input = library.create_search_input(&clips)?;
    let mut worker = input.create_worker()?;           // once per process
    let links = input.select_links(|_local_worker, pass| {
        let prepared = worker.prepare_pass(pass)?;     // once per process and pass
        (0..pass.partition_count()).map(|index| prepared.search_partition(index)).collect()
    })?;
    let graph = library.assemble(clips, links, Vec::new(), |_| ControlFlow::Continue(()))?.graph;

    assert!(graph.bytes() == Graph::build(vec![take], BuildOptions::default())?.bytes());
    Ok(())
}

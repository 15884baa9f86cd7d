use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, RwLock};

use gambol_graph::{
    BuildOptions, ByteSource, FileError, Graph, RandomWalk, Request, Steering, WalkOptions, Wanted,
};
use gambol_motion::Placement;

use crate::GRAPH;

/// A graph above the size that is read completely on opening.
static LARGE_GRAPH: LazyLock<Graph> = LazyLock::new(|| {
    let take = GRAPH.character().with_clip(GRAPH.walk(&create_request(1500.0)).unwrap().motion.clip);
    let graph = Graph::build(vec![take], BuildOptions::default()).unwrap();
    assert!(graph.bytes().len() > 8 << 20, "{} bytes", graph.bytes().len());
    graph
});

/// A file that a test can modify while a graph reads it.
#[derive(Clone)]
struct MockFile {
    content: Arc<RwLock<Vec<u8>>>,
    read_byte_count: Arc<AtomicUsize>,
}

impl ByteSource for MockFile {
    fn read_size(&self) -> io::Result<u64> {
        Ok(self.content.read().unwrap().len() as u64)
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.read_byte_count.fetch_add(buffer.len(), Ordering::Relaxed);
        let content = self.content.read().unwrap();
        io::Read::read_exact(&mut content.get(offset as usize..).unwrap_or_default(), buffer)
    }
}

fn open_mock_file(graph: &Graph) -> (Graph, MockFile) {
    let file =
        MockFile { content: Arc::new(RwLock::new(graph.bytes().to_vec())), read_byte_count: Arc::default() };
    (Graph::from_source(file.clone()).unwrap(), file)
}

fn create_request(seconds: f32) -> Request {
    Request { seconds: Some(seconds), ..Request::default() }
}

#[test]
fn lazy_graph_equals_resident_graph() {
    let (graph, _) = open_mock_file(&LARGE_GRAPH);
    let network = LARGE_GRAPH.network().unwrap();
    for (index, frame) in network.frames().iter().enumerate() {
        assert_eq!(graph.frame(index).unwrap(), *frame);
        assert_eq!(
            *graph.outgoing_transitions(index).unwrap(),
            network.transitions()[frame.transition_range()]
        );
    }
    assert!(graph.network().unwrap().transitions() == network.transitions());
    assert!(graph.walk(&create_request(300.0)) == LARGE_GRAPH.walk(&create_request(300.0)));
    assert_eq!(graph.verify(), Ok(()));
    assert!(graph.bytes() == LARGE_GRAPH.bytes());
}

#[test]
fn short_walk_reads_few_blocks_once() {
    let (graph, file) = open_mock_file(&LARGE_GRAPH);
    let plan = graph.walk(&create_request(2.0)).unwrap();
    assert!(file.read_byte_count.load(Ordering::Relaxed) < LARGE_GRAPH.bytes().len() / 3);
    file.content.write().unwrap().clear();
    assert!(graph.walk(&create_request(2.0)) == Ok(plan));
}

#[test]
fn truncated_overwritten_or_corrupted_source_is_an_error() {
    type Modification = fn(&mut Vec<u8>);
    let modifications: [(Modification, FileError); 3] = [
        (|content| content.truncate(content.len() / 2), FileError::Modified),
        (|content| content.fill(7), FileError::Modified),
        (|content| content[4 << 20..].fill(7), FileError::Damaged("block checksum mismatch")),
    ];
    for (modify, expected_error) in modifications {
        let (graph, file) = open_mock_file(&LARGE_GRAPH);
        let mut walk = RandomWalk::new(&graph, &WalkOptions::default()).unwrap();
        walk.take(30).unwrap();
        modify(&mut file.content.write().unwrap());
        assert_eq!(walk.take(30_000).err(), Some(expected_error.clone()));
        assert_eq!(graph.verify().err(), Some(expected_error.clone()));
        assert_eq!(graph.read_bytes().err(), Some(expected_error));
    }
}

#[test]
fn small_source_is_verified_on_opening() {
    let (_, file) = open_mock_file(&GRAPH);
    file.content.write().unwrap()[GRAPH.bytes().len() - 9] ^= 1;
    std::assert_matches!(Graph::from_source(file), Err(FileError::Damaged(_)));
}

#[test]
fn reads_misaligned_bytes() {
    let padded: &'static [u8] = [&[0], GRAPH.bytes()].concat().leak();
    let graph = Graph::from_bytes(&padded[1..]).unwrap();
    assert!(graph.walk(&create_request(10.0)) == GRAPH.walk(&create_request(10.0)));
}

#[test]
fn run_time_types_are_send_and_outlive_their_graph_handle() {
    let graph = Graph::from_bytes(GRAPH.bytes().to_vec()).unwrap();
    let (steering, network) = (Steering::new(&graph).unwrap(), graph.network().unwrap());
    let mut controller = steering.controller(Placement::default()).unwrap();
    let mut walk = RandomWalk::new(&graph, &WalkOptions::default()).unwrap();
    let expected_source = controller.clone().step(&Wanted::default()).unwrap().source;
    let expected_motion = walk.clone().take(30).unwrap();
    drop(graph);
    // `spawn` requires `Send + 'static` of everything that the closure captures.
    let thread = std::thread::spawn(move || {
        drop((steering, network));
        (controller.step(&Wanted::default()).unwrap().source, walk.take(30).unwrap())
    });
    assert!(thread.join().unwrap() == (expected_source, expected_motion));
}

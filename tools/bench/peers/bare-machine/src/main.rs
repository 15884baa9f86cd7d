//! Lower bounds for a job: its file I/O or memory traffic, with no processing.
//!
//! `files LIST` reads each file that a line of the list names. For a line `BYTES<tab>PATH` it writes one.
//! `memory BYTES` prints the minimum time in seconds for one thread to read and write `BYTES` in total.

use std::error::Error;
use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, Read, Write};
use std::thread;
use std::time::Instant;

const BUFFER_SIZE: usize = 1 << 17;

fn transfer_files<'a>(lines: impl Iterator<Item = &'a str>) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_SIZE];
    for line in lines {
        match line.split_once('\t').and_then(|(bytes, path)| Some((bytes.parse::<usize>().ok()?, path))) {
            Some((bytes, path)) => {
                let mut file = File::create(path)?;
                for start in (0..bytes).step_by(BUFFER_SIZE) {
                    file.write_all(&buffer[..BUFFER_SIZE.min(bytes - start)])?;
                }
            }
            None => {
                let mut file = File::open(line)?;
                while file.read(&mut buffer)? > 0 {}
            }
        }
    }
    Ok(())
}

fn transfer_files_in_parallel(list: &str) -> io::Result<()> {
    let thread_count = thread::available_parallelism()?.get().min(list.lines().count() / 8).max(1);
    let run_worker =
        |worker_index: usize| transfer_files(list.lines().skip(worker_index).step_by(thread_count));
    thread::scope(|scope| {
        let workers: Vec<_> =
            (1..thread_count).map(|worker_index| scope.spawn(move || run_worker(worker_index))).collect();
        run_worker(0)?;
        workers.into_iter().try_for_each(|worker| worker.join().expect("file I/O worker panicked"))
    })
}

fn time_memory_copy(bytes: usize) -> f64 {
    let (source, mut destination) = (vec![1u8; bytes / 2], vec![2u8; bytes / 2]);
    let time_copy = |_| {
        let start = Instant::now();
        black_box(&mut destination).copy_from_slice(&source);
        start.elapsed().as_secs_f64()
    };
    (0..9).map(time_copy).fold(f64::INFINITY, f64::min)
}

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match &args[..] {
        [job, list] if job == "files" => transfer_files_in_parallel(&fs::read_to_string(list)?)?,
        [job, bytes] if job == "memory" => println!("{}", time_memory_copy(bytes.parse()?)),
        _ => return Err("usage: files LIST | memory BYTES".into()),
    }
    Ok(())
}

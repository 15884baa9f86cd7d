//! Runs benchmark jobs with bvh_anim, on a BVH file or on every file in a directory.
//!
//! `convert IN OUT` reads and rewrites the files, and `info IN` prints their frame and joint counts.
//! `parse IN` prints the minimum time in seconds to parse them from memory.

use std::error::Error;
use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

fn list_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if path.is_dir() {
        path.read_dir()?.map(|entry| Ok(entry?.path())).collect()
    } else {
        Ok(vec![path.into()])
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match &args[..] {
        [job, input, output] if job == "convert" => {
            for path in list_files(input.as_ref())? {
                let name = path.file_name().unwrap_or_default();
                let mut writer = BufWriter::new(File::create(Path::new(output).join(name))?);
                bvh_anim::from_bytes(fs::read(&path)?)?.write_to(&mut writer)?;
                writer.flush()?;
            }
        }
        [job, input] if job == "info" => {
            for path in list_files(input.as_ref())? {
                let clip = bvh_anim::from_bytes(fs::read(path)?)?;
                println!("{} frames, {} joints", clip.num_frames(), clip.joints().count());
            }
        }
        [job, input] if job == "parse" => {
            let mut total_seconds = 0.0;
            for path in list_files(input.as_ref())? {
                let (bytes, mut min_seconds) = (fs::read(path)?, f64::INFINITY);
                for _ in 0..5 {
                    let start = Instant::now();
                    black_box(bvh_anim::from_bytes(&bytes)?);
                    min_seconds = min_seconds.min(start.elapsed().as_secs_f64());
                }
                total_seconds += min_seconds;
            }
            println!("{total_seconds}");
        }
        _ => return Err("usage: convert IN DIRECTORY | info IN | parse IN".into()),
    }
    Ok(())
}

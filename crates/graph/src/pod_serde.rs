//! Serializes arrays of plain values as byte strings, which are compact and preserve every bit. For use with
//! `#[serde(with)]`.

use bytemuck::{CheckedBitPattern, NoUninit};
use gambol_motion::Frames;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::{ByteBuf, Bytes};

/// A table as its frame count, width and bytes.
type EncodedFrames<B> = (u32, usize, B);

fn decode_values<T: CheckedBitPattern, E: Error>(bytes: &[u8]) -> Result<Vec<T>, E> {
    let values = bytes.chunks(size_of::<T>()).map(bytemuck::checked::try_pod_read_unaligned);
    values.collect::<Result<_, _>>().map_err(|error| E::custom(format!("invalid array element: {error}")))
}

fn encode_frames<T: NoUninit>(frames: &Frames<T>) -> EncodedFrames<&Bytes> {
    (frames.len() as u32, frames.width(), Bytes::new(bytemuck::cast_slice(frames.as_flat())))
}

fn decode_frames<T: CheckedBitPattern, E: Error>(
    (frame_count, width, bytes): EncodedFrames<ByteBuf>,
) -> Result<Frames<T>, E> {
    let values = decode_values(&bytes)?;
    if width.checked_mul(frame_count as usize) != Some(values.len()) {
        let value_count = values.len();
        return Err(E::custom(format!(
            "shape mismatch: expected {frame_count} x {width} values, got {value_count}"
        )));
    }
    Ok(if width == 0 {
        Frames::from_repeated_frame(frame_count as usize, &[])
    } else {
        Frames::from_flat(values, width)
    })
}

pub mod vec {
    use super::*;

    pub fn serialize<T: NoUninit, S: Serializer>(values: &[T], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(values))
    }

    pub fn deserialize<'de, T: CheckedBitPattern, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<T>, D::Error> {
        decode_values(&ByteBuf::deserialize(deserializer)?)
    }
}

pub mod frames {
    use super::*;

    pub fn serialize<T: NoUninit, S: Serializer>(
        frames: &Frames<T>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        encode_frames(frames).serialize(serializer)
    }

    pub fn deserialize<'de, T: CheckedBitPattern, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Frames<T>, D::Error> {
        decode_frames(Deserialize::deserialize(deserializer)?)
    }
}

pub mod optional_frames {
    use super::*;

    pub fn serialize<T: NoUninit, S: Serializer>(
        frames: &Option<Frames<T>>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        frames.as_ref().map(encode_frames).serialize(serializer)
    }

    pub fn deserialize<'de, T: CheckedBitPattern, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Frames<T>>, D::Error> {
        Option::deserialize(deserializer)?.map(decode_frames).transpose()
    }
}

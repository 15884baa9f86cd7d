//! The rest shapes of strands, cloth and chains.

use std::f32::consts::TAU;

use gambol_motion::simd::LANES;
use gambol_motion::{AttachmentFrame, Skeleton, Transform, Vec3};
use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::cloth::ClothConstraints;
use super::lattice::{Lattice, LatticeLayout};
use crate::body::KinematicBody;
use crate::error::SceneTable;
use crate::particles::{compute_radial_direction, sample_cone_direction};
use crate::scene::{ChainSettings, ClothSettings, Material, StrandSettings, normalize_direction};
use crate::{Error, SystemKind};

/// The golden angle in radians. A Vogel spiral with this step covers a disc evenly for any point count.
const GOLDEN_ANGLE: f32 = 0.381_966 * TAU;

/// The rest shape, constraints and material of a soft body.
#[derive(Clone, Debug)]
pub struct SoftBodyDescriptor {
    pub attachment: AttachmentFrame,
    pub lattice: Lattice,
    pub cloth: Option<ClothConstraints>,
    pub material: Material,
    pub kind: SystemKind,
}

impl SoftBodyDescriptor {
    pub fn from_strands(strands: &StrandSettings, body: &KinematicBody, seed: u64) -> Result<Self, Error> {
        let attachment =
            body.resolve_anchor(&strands.at, &SceneTable::with_name("strands", &strands.name))?;
        let (scale, axis, mut rng) = (
            body.compute_anchor_scale(&strands.at),
            normalize_direction(strands.direction),
            Pcg64::seed_from_u64(seed),
        );
        let build_strand = |index: usize| {
            let root_radius = strands.radius * (index as f32 / strands.count as f32).sqrt();
            let root_to_tip = sample_cone_direction(axis, strands.angle.to_radians(), &mut rng)
                * strands.length.sample(&mut rng);
            [
                compute_radial_direction(axis, GOLDEN_ANGLE * index as f32) * root_radius * scale,
                root_to_tip * scale,
            ]
        };
        let segments = Vec::from_fn(strands.count, build_strand);
        let layout = LatticeLayout {
            row_count: strands.points,
            column_count: strands.count,
            block_count: strands.count.div_ceil(LANES),
        };
        let row_fraction = |row: usize| row as f32 / (strands.points - 1) as f32;
        let lattice =
            Lattice::new(layout, |row, column| segments[column][0] + segments[column][1] * row_fraction(row));
        let widths =
            (0..strands.points).map(|row| strands.width.evaluate(row_fraction(row)) * scale).collect();
        let kind = SystemKind::Strands { widths, colour: strands.colour };
        Ok(Self { attachment, lattice, cloth: None, material: strands.material.clone(), kind })
    }

    pub fn from_cloth(cloth: &ClothSettings, body: &KinematicBody) -> Result<Self, Error> {
        let attachment = body.resolve_anchor(&cloth.at, &SceneTable::with_name("cloth", &cloth.name))?;
        let (row_count, column_count) = (cloth.rows, cloth.columns + usize::from(cloth.is_tube()));
        let layout =
            LatticeLayout { row_count, column_count, block_count: column_count.div_ceil(LANES).max(2) };
        let lattice = Lattice::new(layout, |row, column| {
            let azimuth =
                cloth.arc.to_radians() * ((column % cloth.columns) as f32 / (column_count - 1) as f32 - 0.5);
            let ellipse_point = |[width, depth]: [f32; 2], y: f32| {
                Vec3::new(width * azimuth.sin(), y, -depth * azimuth.cos())
            };
            ellipse_point(cloth.top, 0.0)
                .lerp(&ellipse_point(cloth.hem, -cloth.drop), row as f32 / (row_count - 1) as f32)
                * body.compute_anchor_scale(&cloth.at)
        });
        let cells = (0..column_count - 1).flat_map(|column| (0..row_count - 1).map(move |row| (row, column)));
        let triangles = cells.flat_map(|(row, column)| {
            let [current, next] =
                [column, (column + 1) % cloth.columns].map(|column| (column * row_count + row) as u32);
            [[current, next, current + 1], [next, next + 1, current + 1]]
        });
        let kind = SystemKind::Cloth { triangles: triangles.collect(), colour: cloth.colour };
        Ok(Self {
            attachment,
            cloth: Some(ClothConstraints::new(&lattice, cloth)),
            lattice,
            material: cloth.material.clone(),
            kind,
        })
    }

    /// `world` is any pose of the character.
    pub fn from_chain(
        chain: &ChainSettings,
        body: &KinematicBody,
        world: &[Transform],
    ) -> Result<Self, Error> {
        let (table, skeleton) = (SceneTable::with_name("chains", &chain.name), body.take.clip.skeleton());
        let find_joint = |key: &str, name: &Option<String>| {
            name.as_ref()
                .map(|name| skeleton.find(name).map_err(|error| table.build_error(key, error)))
                .transpose()
        };
        let root = find_joint("root", &chain.root)?.or(body.take.rig.tail.first().copied());
        let root = root.ok_or_else(|| {
            table.build_error("root", "the rig has no tail; set `root` to the chain's first joint")
        })?;
        let tip = find_joint("tip", &chain.tip)?.unwrap_or_else(|| find_deepest_descendant(skeleton, root));
        let mut joints = skeleton
            .find_chain(root, tip)
            .ok_or_else(|| table.build_error("tip", "the joint is not a descendant of `root`"))?;
        joints.dedup_by(|a, b| (world[*a].position - world[*b].position).norm() < 1e-3 * body.scale());
        table.require(joints.len() > 1, "root", "the chain has no bone of non-zero length")?;
        let lattice = build_chain_lattice(&joints, world);
        Ok(Self {
            attachment: AttachmentFrame::from_joint(root),
            lattice,
            cloth: None,
            material: chain.to_material(),
            kind: SystemKind::Chain(joints),
        })
    }
}

fn find_deepest_descendant(skeleton: &Skeleton, root: usize) -> usize {
    let descendants =
        (root..skeleton.joint_count()).rev().filter(|&joint| skeleton.is_descendant_of(joint, root));
    descendants.max_by_key(|&joint| skeleton.ancestors(joint).count()).unwrap_or(root)
}

/// Builds a one-column lattice from the positions of `joints` in `world`, in the frame of the first joint.
pub fn build_chain_lattice(joints: &[usize], world: &[Transform]) -> Lattice {
    let inverse = world[joints[0]].inverse();
    Lattice::new(LatticeLayout { row_count: joints.len(), column_count: 1, block_count: 1 }, |row, _| {
        inverse.transform_point(world[joints[row]].position)
    })
}

//! The sample clips, which together make a well-connected motion graph.

use gambol_motion::Clip;

use super::{Gait, Stage};

/// One of the clips in the repository's `data/` directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    /// An idle with breathing and weight shifts; its last frame equals its first.
    Stand,
    /// Standing, waving the right hand, and standing again.
    Wave,
    /// From standing into a walk.
    Start,
    /// A steady, straight walk.
    Walk,
    /// A walk with a sharp 90 degree left turn.
    TurnLeft,
    /// A walk with a sharp 90 degree right turn.
    TurnRight,
    /// A walk with a gradual 90 degree left turn.
    CurveLeft,
    /// A walk with a gradual 90 degree right turn.
    CurveRight,
    /// From a walk to standing.
    Stop,
    /// A steady, straight run.
    Run,
    /// From a walk into a run, through a left and a right curve, and back to a walk.
    Dash,
}

impl Sample {
    /// Every sample.
    pub const ALL: [Self; 11] = {
        use Sample::*;
        [Stand, Wave, Start, Walk, TurnLeft, TurnRight, CurveLeft, CurveRight, Stop, Run, Dash]
    };

    /// The name of its file, without the extension.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stand => "stand",
            Self::Wave => "wave",
            Self::Start => "start",
            Self::Walk => "walk",
            Self::TurnLeft => "turn-left",
            Self::TurnRight => "turn-right",
            Self::CurveLeft => "curve-left",
            Self::CurveRight => "curve-right",
            Self::Stop => "stop",
            Self::Run => "run",
            Self::Dash => "dash",
        }
    }

    /// The specification from which it is generated.
    pub fn gait(self) -> Gait {
        let (stand, walk) = (Stage::standing, |seconds| Stage::moving(Stage::WALK_SPEED, seconds));
        let run = |seconds| Stage::moving(Stage::RUN_SPEED, seconds);
        let sharp = |sign: f32| vec![walk(1.8), Stage::moving(1.05, 1.0).turning(sign * 90.0), walk(2.8)];
        let gentle = |sign: f32| vec![walk(1.6), walk(3.0).turning(sign * 30.0), walk(2.2)];
        Gait::new(match self {
            Self::Stand => vec![stand(8.0)],
            Self::Wave => vec![stand(0.8), stand(2.6).waving(), stand(1.6)],
            Self::Start => vec![stand(1.5), walk(4.0)],
            Self::Walk => vec![walk(6.0)],
            Self::TurnLeft => sharp(1.0),
            Self::TurnRight => sharp(-1.0),
            Self::CurveLeft => gentle(1.0),
            Self::CurveRight => gentle(-1.0),
            Self::Stop => vec![walk(2.4), stand(3.4)],
            Self::Run => vec![run(4.0)],
            Self::Dash => {
                let curve = |turn_rate| run(1.5).turning(turn_rate);
                vec![walk(1.6), run(2.6), curve(40.0), run(1.6), curve(-40.0), run(1.6), walk(3.4)]
            }
        })
    }

    /// Generates the clip, in centimetres with Y up at 30 frames per second.
    pub fn clip(self) -> Clip {
        self.gait().clip().expect("every sample's stages are within range")
    }
}

//! A finished plan as a table and one sentence.

use tilescope_sampler::model::{Experiment, Explanation, ProgramCost, Status};

use super::estimate::Estimate;
use super::plan::{NOTABLE, Plan, WhatIf};

/// A share of the frame.
const UNSTEADY: f64 = 0.1;

fn short(ms: f64) -> String {
    match ms.abs() {
        9.95.. => format!("{ms:.0}"),
        0.995.. => format!("{ms:.1}"),
        _ => format!("{ms:.2}"),
    }
}

/// What to add where draws were skipped, if the programs that were measured leave most unexplained.
pub fn unexplained(result: &Explanation) -> Option<String> {
    let (frame_ms, dearest) = (result.frame_ms?, result.passes.first()?);
    (result.programs.iter().map(|it| it.ms).sum::<f64>() < frame_ms / 2.0).then(|| {
        format!(
            " Some draws could not be left out safely, and the costliest pass takes {} ms.",
            short(dearest.ms)
        )
    })
}

pub fn conclude(plan: &Plan, frame: Estimate, label_of: impl Fn(u32) -> String) -> Explanation {
    let cost = |(program, it): (u32, Estimate)| ProgramCost {
        program,
        label: label_of(program),
        ms: it.ms,
        error_ms: it.error_ms,
    };
    let programs = Vec::from_iter(
        plan.singles().filter_map(|it| Some((it.programs[0], it.saving?))).map(cost),
    );
    let what_ifs = || plan.trials.iter().filter_map(|it| it.what_if.zip(it.saving));
    let experiment = |(what_if, saving): (WhatIf, Estimate)| Experiment {
        name: what_if.name().into(),
        frame_ms: (frame.ms - saving.ms).max(0.0),
        error_ms: saving.error_ms,
    };
    let groups = Vec::from_iter(
        plan.trials.iter().filter(|it| it.programs.len() > 1 && it.saving.is_some()),
    );
    let unsearched = (!groups.is_empty()).then(|| {
        let count: usize = groups.iter().map(|it| it.programs.len()).sum();
        let most_ms = groups.iter().flat_map(|it| it.saving).fold(0.0, |most, it| it.ms.max(most));
        format!(
            "{count} more programs were left out only in groups, of which the costliest takes {} ms.",
            short(most_ms)
        )
    });
    let hiding = programs.iter().filter(|it| -it.ms > it.error_ms.max(NOTABLE * frame.ms));
    let hiding = Vec::from_iter(hiding.map(|it| {
        format!(
            "What {} costs is not known: it hides costlier draws, so the frame is slower without it.",
            it.label
        )
    }));
    let whole = short(frame.ms);
    let (status, sentence) = match programs.first() {
        None if plan.trials.is_empty() => {
            (Status::Done, format!("Drawing a frame takes {whole} ms. No program was measured."))
        }
        None if groups.is_empty() => (
            Status::Unsteady,
            format!(
                "Drawing a frame takes {whole} ms. There were too few trials to measure a program."
            ),
        ),
        Some(top) if top.error_ms > top.ms / 2.0 && top.error_ms > UNSTEADY * frame.ms => (
            Status::Unsteady,
            format!(
                "The frames are too unsteady to tell which program is costliest: the first one's error is {} ms, in frames of {whole}.",
                short(top.error_ms)
            ),
        ),
        Some(top) if top.ms > top.error_ms.max(NOTABLE * frame.ms) => {
            let place = place(top.ms, |wanted| what_ifs().find(|it| it.0 == wanted).map(|it| it.1));
            (Status::Done, format!("`{}` takes {} of {whole} ms{place}.", top.label, short(top.ms)))
        }
        _ => (
            Status::Done,
            format!(
                "No program that was measured takes much of the {whole} ms that drawing a frame takes."
            ),
        ),
    };
    Explanation {
        status,
        sentence,
        frame_ms: Some(frame.ms),
        programs,
        experiments: what_ifs().map(experiment).collect(),
        skipped: unsearched.into_iter().chain(hiding).collect(),
        ..Explanation::default()
    }
}

/// Where most of a program's time goes. A flat shader reads no texture either, so that comes last.
fn place(program_ms: f64, saving: impl Fn(WhatIf) -> Option<Estimate>) -> &'static str {
    let saves_most = |what_if| {
        saving(what_if)
            .filter(|it| it.error_ms < program_ms / 2.0)
            .map(|it| it.ms > program_ms / 2.0)
    };
    let all = [
        WhatIf::TinyViewport,
        WhatIf::TinyTextures,
        WhatIf::NoBlending,
        WhatIf::FlatFragmentShader,
    ];
    match all.map(saves_most) {
        [Some(false), ..] => ", mostly in its vertices and draw calls",
        [_, Some(true), ..] => ", mostly in reading textures",
        [_, _, Some(true), _] => ", mostly in blending",
        [.., Some(true)] => ", mostly in its fragment shader",
        [Some(true), .., Some(false)] => ", mostly in the sheer number of its pixels and triangles",
        [Some(true), ..] => ", mostly in its pixels",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Explains frames whose programs, named from 1, take these times, all in their fragment shaders.
    fn explain(
        costs_ms: &[f64],
        frames: usize,
        mut disturb: impl FnMut(usize, f64) -> f64,
    ) -> Explanation {
        let (names, whole_ms) = (Vec::from_iter(1..=costs_ms.len() as u32), costs_ms.iter().sum());
        let mut plan = Plan::new(&names, frames / 2, disturb(0, whole_ms));
        for frame in 1.. {
            let saves = |it: &&super::super::plan::Trial| {
                !matches!(it.what_if, Some(WhatIf::TinyTextures | WhatIf::NoBlending))
            };
            let left_out = plan.current().filter(saves).into_iter().flat_map(|it| &it.programs);
            let saved_ms: f64 = left_out.map(|it| costs_ms[*it as usize - 1]).sum();
            assert!(frame <= frames + 2);
            if !plan.advance(
                disturb(frame, whole_ms - saved_ms),
                true,
                frame as f64 / frames as f64,
            ) {
                break;
            }
        }
        conclude(&plan, Estimate { ms: whole_ms, error_ms: 0.0 }, |name| format!("p{name}"))
    }

    #[test]
    fn a_scene_that_grows_dearer_and_a_lost_time_slice_do_not_mislead() {
        let disturb =
            |frame, ms| ms + frame as f64 * 0.2 + if frame % 17 == 0 { 40.0 } else { 0.0 };
        let found = explain(&[2.0, 18.0, 6.0, 5.0], 300, disturb);
        assert_eq!(found.sentence, "`p2` takes 18 of 31 ms, mostly in its fragment shader.");
        assert_eq!(
            Vec::from_iter(found.programs.iter().map(|it| it.ms.round())),
            [18.0, 6.0, 5.0, 2.0]
        );
    }

    #[test]
    fn wild_frames_are_called_unsteady() {
        let noise = |frame: usize, ms| ms + 50.0 * (1.0 + (frame as f64).powi(3).sin());
        assert_eq!(explain(&[2.0, 3.0, 2.5, 2.0], 120, noise).status, Status::Unsteady);
    }

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn the_dearest_of_many_is_found_by_halves(count in 2..200usize, place in 0..200usize) {
            let mut costs_ms = vec![0.1; count];
            costs_ms[place % count] = 10.0;
            let found = explain(&costs_ms, 150, |_, ms| ms);
            prop_assert_eq!(found.programs[0].program as usize, place % count + 1);
            prop_assert!((found.programs[0].ms - 10.0).abs() < 1e-6);
        }
    }
}

//! The live trace, on a tree that stands in for tracefs.

use std::io::Write as _;

use tilescope_sampler::model::Engine::{Renderer, Tiler};
use tilescope_sampler::settings::Setting;
use tilescope_testkit::{Tree, in_own_process};

use crate::rig::{Rig, START_NS, assert_mentions, loads};
use crate::traces::trace;

fn tracing(tree: &Tree) -> Rig {
    let settings = [Setting::Root(tree.path().into()), Setting::Ftrace(true)];
    Rig::with_settings(&settings, &["ftrace", "fdinfo"])
}

#[test]
fn lima_gets_load_per_process_from_a_private_instance() {
    // Instances are numbered through the process.
    in_own_process(&[], || {
        let tree = Tree::new();
        tree.gpu(0, "lima");
        tree.write("proc/905/status", "Name:\trender\nTgid:\t900\n");
        let instance = tree.trace_instance(std::process::id());
        let setting = |file: &str| std::fs::read_to_string(instance.join(file)).unwrap();
        let mut rig = tracing(&tree);
        assert_eq!([setting("trace_clock"), setting("options/record-tgid")], ["mono", "1"]);
        assert_eq!(setting("events/gpu_scheduler/drm_sched_job/enable"), "1");
        assert_eq!(setting("events/sched/sched_switch/enable"), "");
        assert_mentions(&rig.second()[0].absent["load_pct.tiler"], "no job has been traced");

        let events = "905 0 drm_sched_job: entity=01, id=1, fence=0a, ring=pp, job count:0
            61 0 drm_run_job: entity=01, id=1, fence=0a, ring=pp, job count:0
            0 250000 drm_sched_process_job: fence=0a signaled";
        let text = trace(START_NS / 1000 + 1_100_000, events);
        let mut pipe =
            std::fs::File::options().append(true).open(instance.join("trace_pipe")).unwrap();
        for part in [&text[..100], &text[100..]] {
            pipe.write_all(part.as_bytes()).unwrap();
            rig.sources.iter_mut().for_each(|source| source.drain());
        }
        let [device] = &rig.second()[..] else { panic!("not one device") };
        assert_eq!((&*device.id, loads(device, Renderer)), ("renderD128", vec![(900, Some(25.0))]));
        assert_eq!(device.load_pct.get(Tiler), Some(0.0));
        assert_mentions(&device.absent["load_pct.gpu"], "separately");
        drop(rig);
        assert_eq!(setting("events/enable"), "0");
    });
}

#[test]
fn in_a_container_no_work_is_given_to_a_process_that_only_has_the_same_number() {
    in_own_process(&[], || {
        let tree = Tree::new();
        tree.gpu(0, "lima");
        tree.write("proc/905/status", "Name:\trender\nTgid:\t900\n");
        tree.write("proc/self/status", "NSpid:\t900\n");
        tree.link("proc/self/ns/pid", "pid:[4026532200]");
        let instance = tree.trace_instance(std::process::id());
        let mut rig = tracing(&tree);
        let events = "905 0 drm_sched_job: entity=01, id=1, fence=0a, ring=pp, job count:0
            61 0 drm_run_job: entity=01, id=1, fence=0a, ring=pp, job count:0
            0 245000 drm_sched_process_job: fence=0a signaled";
        std::fs::write(instance.join("trace_pipe"), trace(START_NS / 1000 + 100_000, events))
            .unwrap();
        let [device] = &rig.second()[..] else { panic!("not one device") };
        assert_eq!((loads(device, Renderer), device.load_pct.get(Renderer)), (vec![], Some(25.0)));
        assert_mentions(&rig.state("ftrace").remedy, "root=");
    });
}

#[test]
fn nothing_is_touched_unless_it_is_switched_on() {
    let tree = Tree::new();
    tree.write("sys/kernel/tracing/instances/other/trace_pipe", "");
    let rig = Rig::new(&tree, &["ftrace"]);
    assert_eq!(rig.sources[0].min_poll_interval(), None);
    assert_mentions(&rig.state("ftrace").remedy, "ftrace=on");
    assert_eq!(tree.path().join("sys/kernel/tracing/instances").read_dir().unwrap().count(), 1);
}

#[test]
fn a_failed_start_leaves_nothing_and_removes_what_dead_processes_left() {
    let tree = Tree::new();
    assert_mentions(&tracing(&tree).state("ftrace").remedy, "mount -t tracefs");

    let instances = tree.path().join("sys/kernel/debug/tracing/instances");
    for name in ["other", "tilescope-7-0", "tilescope-8-0"] {
        std::fs::create_dir_all(instances.join(name)).unwrap();
    }
    tree.process(7, "alive");
    assert_mentions(&tracing(&tree).state("ftrace").detail, "trace_pipe");
    let mut left = Vec::from_iter(instances.read_dir().unwrap().map(|it| it.unwrap().file_name()));
    left.sort();
    assert_eq!(left, ["other", "tilescope-7-0"]);
}

#[test]
fn a_job_that_could_be_of_either_of_two_gpus_is_given_to_neither() {
    in_own_process(&[], || {
        let tree = Tree::new();
        (0..2).for_each(|index| _ = tree.gpu(index, "amdgpu"));
        let instance = tree.trace_instance(std::process::id());
        let mut rig = tracing(&tree);
        let events = "61 0 drm_run_job: entity=01, id=1, fence=0a, ring=gfx_0.0.0, job count:0
            0 245000 drm_sched_process_job: fence=0a signaled";
        std::fs::write(instance.join("trace_pipe"), trace(START_NS / 1000, events)).unwrap();
        assert_eq!((rig.second().len(), &rig.batch.spans[..]), (2, &[][..]));
    });
}

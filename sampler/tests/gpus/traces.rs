//! Saved text traces, one for each family of events.

use proptest::prelude::*;
use tilescope_sampler::analysis::Analysis;
use tilescope_sampler::model::Engine::{self, Compute, Gpu, Renderer, Tiler, Transfer};
use tilescope_sampler::model::SpanKind::{self, Enqueue, FenceSignal, PartialRender, Queued, Task};
use tilescope_sampler::model::{Batch, EventKind, Sample};
use tilescope_sampler::sources::{SavedTrace, is_text_trace};

const START_US: u64 = 100_000_000;

/// Writes lines of `TID MICROSECONDS EVENT: PAYLOAD` as the kernel would.
pub fn trace(start_us: u64, events: &str) -> String {
    let line = |event: &str| {
        let Some((tid, (offset_us, rest))) =
            event.split_once(' ').and_then(|(tid, rest)| Some((tid, rest.split_once(' ')?)))
        else {
            return String::new();
        };
        let Ok(offset_us) = offset_us.parse::<u64>() else { return format!("{event}\n") };
        let (seconds, us) =
            ((start_us + offset_us) / 1_000_000, (start_us + offset_us) % 1_000_000);
        format!("     Web Content-{tid:<7} [001] d..2. {seconds:5}.{us:06}: {rest}\n")
    };
    events.lines().map(str::trim).map(line).collect()
}

fn read(events: &str) -> Vec<Batch> {
    SavedTrace::new(trace(START_US, events).as_bytes()).collect()
}

/// Each span's engine, owner, start and length in microseconds.
fn spans(batches: &[Batch], kind: SpanKind) -> Vec<(Engine, u32, u64, u64)> {
    let spans = batches.iter().flat_map(|batch| &batch.spans).filter(|span| span.kind == kind);
    spans
        .map(|it| (it.engine, it.owner, it.start_ns / 1000 - START_US, it.duration_ns() / 1000))
        .collect()
}

const NEW_SCHEDULER: &str = "
    900 0 drm_sched_job_queue: dev=ff9a0000.gpu, fence=2:1, ring=vertex-tiler, job count:0, hw job count:0, client_id:8
    900 10 drm_sched_job_queue: dev=ff9a0000.gpu, fence=4:1, ring=fragment, job count:0, hw job count:0, client_id:8
    61 100 drm_sched_job_run: dev=ff9a0000.gpu, fence=2:1, ring=vertex-tiler, job count:0, hw job count:0, client_id:8
    70 1100 drm_sched_job_done: fence=2:1 signaled
    61 1200 drm_sched_job_run: dev=ff9a0000.gpu, fence=4:1, ring=fragment, job count:0, hw job count:0, client_id:8
    950 2000 drm_sched_job_queue: dev=ff9a0000.gpu, fence=6:1, ring=fragment, job count:0, hw job count:1, client_id:9
    61 2100 drm_sched_job_run: dev=ff9a0000.gpu, fence=6:1, ring=fragment, job count:0, hw job count:1, client_id:9
    70 5200 drm_sched_job_done: fence=4:1 signaled
    70 7200 drm_sched_job_done: fence=6:1 signaled
    1 10000 sched_wakeup: comm=other";

const OLD_SCHEDULER: &str = "
    900 0 drm_sched_job: entity=00a1, id=1, fence=00000000beef0100, ring=pan_js, job count:0, hw job count:0
    900 10 drm_sched_job: entity=00a2, id=2, fence=00000000beef0200, ring=pan_js, job count:0, hw job count:0
    61 100 drm_run_job: entity=00a1, id=1, fence=00000000beef0100, ring=pan_js, job count:0, hw job count:0
    70 1100 dma_fence_signaled: driver=panfrost timeline=panfrost-js-1 context=8 seqno=1
    70 1100 drm_sched_process_job: fence=00000000beef0100 signaled
    61 1200 drm_run_job: entity=00a2, id=2, fence=00000000beef0200, ring=pan_js, job count:0, hw job count:0
    950 2000 drm_sched_job: entity=00a3, id=3, fence=00000000beef0100, ring=pan_js, job count:0, hw job count:1
    61 2100 drm_run_job: entity=00a3, id=3, fence=00000000beef0100, ring=pan_js, job count:0, hw job count:1
    70 5200 dma_fence_signaled: driver=panfrost timeline=panfrost-js-0 context=7 seqno=1
    70 5200 drm_sched_process_job: fence=00000000beef0200 signaled
    70 7200 dma_fence_signaled: driver=panfrost timeline=panfrost-js-0 context=7 seqno=2
    70 7200 drm_sched_process_job: fence=00000000beef0100 signaled
    1 10000 sched_wakeup: comm=other";

const LIMA: &str = "
    900 0 lima_task_submit: context=21 seqno=5 pipe=gp
    900 20 lima_task_submit: context=23 seqno=5 pipe=pp
    61 50 lima_task_run: context=21 seqno=5 pipe=gp
    0 450 dma_fence_signaled: driver=drm_sched timeline=gp context=21 seqno=5
    61 500 lima_task_run: context=23 seqno=5 pipe=pp
    0 3500 dma_fence_signaled: driver=drm_sched timeline=pp context=23 seqno=5";

const VC4: &str = "
    900 0 vc4_submit_cl_ioctl: dev=0, bin_cl_size=120, shader_rec_size=64, bo_count=4
    900 10 vc4_submit_cl: dev=0, BCL, seqno=7, 0x10000000..0x10000078
    950 20 vc4_submit_cl_ioctl: dev=0, bin_cl_size=90, shader_rec_size=64, bo_count=2
    0 310 vc4_bcl_end_irq: dev=0, seqno=7
    0 320 vc4_submit_cl: dev=0, BCL, seqno=8, 0x10001000..0x1000105a
    0 330 vc4_submit_cl: dev=0, RCL, seqno=7, 0x20000000..0x20000100
    0 520 vc4_bcl_end_irq: dev=0, seqno=8
    0 2330 vc4_rcl_end_irq: dev=0, seqno=7
    0 2340 vc4_submit_cl: dev=0, RCL, seqno=8, 0x20001000..0x20001100
    0 3340 vc4_rcl_end_irq: dev=0, seqno=8";

const V3D: &str = "
    900 0 v3d_submit_cl_ioctl: dev=1, RCL 0x00100000..0x00100050
    950 10 v3d_submit_cl_ioctl: dev=1, RCL 0x00200000..0x00200050
    950 15 v3d_submit_csd_ioctl: dev=1, CFG5 0x00060005, CFG6 0x00140000
    61 20 v3d_submit_cl: dev=1, BCL, seqno=4, 0x00300000..0x00300010
    62 30 v3d_submit_cl: dev=1, RCL, seqno=4, 0x00200000..0x00200050
    0 220 v3d_bcl_irq: dev=1, seqno=4
    0 530 v3d_rcl_irq: dev=1, seqno=4
    62 600 v3d_submit_cl: dev=1, RCL, seqno=5, 0x00100000..0x00100050
    0 900 v3d_rcl_irq: dev=1, seqno=5
    63 1000 v3d_submit_csd: dev=1, seqno=1
    0 1130 v3d_csd_irq: dev=1, seqno=1
    64 1200 v3d_cache_clean_begin: dev=1
    64 1240 v3d_cache_clean_end: dev=1";

const MSM: &str = "
    900 0 msm_gpu_submit: id=3 pid=900 ring=0 bos=2 cmds=1
    900 5 drm_sched_job: entity=00a1, id=1, fence=00c1, ring=ring0, job count:0, hw job count:0
    61 90 drm_run_job: entity=00a1, id=1, fence=00c1, ring=ring0, job count:0, hw job count:0
    61 100 msm_gpu_submit_flush: id=3 pid=900 ring=0:9 ticks=1920000
    0 3900 drm_sched_process_job: fence=00c1 signaled
    80 4000 msm_gpu_submit_retired: id=3 pid=900 ring=0:9 elapsed=3000000 ns mhz=587 start=1923840 end=1981440
    900 5000 msm_gpu_submit: id=4 pid=900 ring=0 bos=2 cmds=1
    61 5100 msm_gpu_submit_flush: id=4 pid=900 ring=0:10 ticks=0
    80 5800 msm_gpu_submit_retired: id=4 pid=900 ring=0:10 elapsed=0 ns mhz=0 start=0 end=0";

/// The firmware's events are written well after their own times.
const ROGUE: &str = "
    900 0 rogue_job_enqueue: gpu=0, ctx_id=11 int_id=5 ext_id=5 kick_type=GEOM
    900 10 rogue_job_enqueue: gpu=0, ctx_id=12 int_id=5 ext_id=5 kick_type=3D
    950 20 rogue_job_enqueue: ctx_id=20 int_id=1 ext_id=1 kick_type=CDM
    66 8000 rogue_sched_switch: ts=100.000100 gpu=0 next_ctx_id=11 next_int_id=5 next_ext_id=5 next_prio=0 work_type=TA switch_type=begin
    66 8001 rogue_sched_switch: ts=100.000600 gpu=0 next_ctx_id=11 next_int_id=5 next_ext_id=5 next_prio=0 work_type=PMOOM_TAPAUSE switch_type=end
    66 8002 rogue_sched_switch: ts=100.000700 gpu=0 next_ctx_id=12 next_int_id=5 next_ext_id=5 next_prio=0 work_type=3DSPM switch_type=begin
    66 8003 rogue_sched_switch: ts=100.001700 gpu=0 next_ctx_id=12 next_int_id=5 next_ext_id=5 next_prio=0 work_type=3DSPM switch_type=end
    66 8004 rogue_sched_switch: ts=100.001800 gpu=0 next_ctx_id=11 next_int_id=5 next_ext_id=5 next_prio=0 work_type=PMOOM_TARESUME switch_type=begin
    66 8005 rogue_sched_switch: ts=100.002000 gpu=0 next_ctx_id=11 next_int_id=5 next_ext_id=5 next_prio=0 work_type=TA switch_type=end
    66 8006 rogue_sched_switch: ts=100.002100 gpu=0 next_ctx_id=12 next_int_id=5 next_ext_id=5 next_prio=0 work_type=3D switch_type=begin
    66 8007 rogue_sched_switch: ts=100.006100 gpu=0 next_ctx_id=12 next_int_id=5 next_ext_id=5 next_prio=0 work_type=3D switch_type=end
    66 8008 rogue_sched_switch: ts=100.006200 next_ctx_id=20 next_int_id=1 next_ext_id=1 next_prio=0 work_type=CDM switch_type=begin
    66 10000 rogue_sched_switch: ts=100.006500 next_ctx_id=20 next_int_id=1 next_ext_id=1 next_prio=0 work_type=CDM switch_type=end";

fn summary(batches: &[Batch]) -> serde_json::Value {
    let mut analysis = Analysis::default();
    batches.iter().for_each(|batch| analysis.push(batch));
    serde_json::from_str(&analysis.summary().to_json()).unwrap()
}

#[test]
fn two_overlapping_clients_share_the_renderer_under_both_sets_of_names() {
    for events in [NEW_SCHEDULER, OLD_SCHEDULER] {
        let batches = read(events);
        let tasks =
            [(Tiler, 900, 100, 1000), (Renderer, 900, 1200, 4000), (Renderer, 950, 5200, 2000)];
        assert_eq!(spans(&batches, Task), tasks);
        let waits = [(Tiler, 900, 0, 100), (Renderer, 900, 10, 1190), (Renderer, 950, 2000, 3200)];
        assert_eq!(spans(&batches, Queued), waits);
        assert_eq!(spans(&batches, Enqueue).len(), 3);
        let summary = summary(&batches);
        assert_eq!(
            summary["load_pct"],
            serde_json::json!({"renderer": 60.0, "tiler": 10.0, "gpu": null})
        );
        assert_eq!(summary["driver"], "panfrost");
    }
    assert_eq!(spans(&read(OLD_SCHEDULER), FenceSignal)[0], (Tiler, 0, 1100, 0));
}

#[test]
fn lima_is_read_from_its_own_events_or_the_schedulers() {
    assert_eq!(spans(&read(LIMA), Task), [(Tiler, 900, 50, 400), (Renderer, 900, 500, 3000)]);
    let scheduled = NEW_SCHEDULER.replace("vertex-tiler", "gp").replace("fragment", "pp");
    let both =
        read(&scheduled.replacen('\n', "\n900 0 lima_task_submit: context=2 seqno=1 pipe=gp\n", 1));
    assert_eq!(spans(&both, Task), spans(&read(NEW_SCHEDULER), Task));
    assert_eq!(summary(&both)["driver"], "lima");
}

#[test]
fn vc4s_owners_follow_the_order_of_submission() {
    let tiler = [(Tiler, 900, 10, 300), (Tiler, 950, 320, 200)];
    let renderer = [(Renderer, 900, 330, 2000), (Renderer, 950, 2340, 1000)];
    assert_eq!(spans(&read(VC4), Task), [tiler, renderer].concat());
}

#[test]
fn v3ds_render_jobs_are_matched_by_their_lists() {
    let expected = [
        (Tiler, 900, 20, 200),
        (Renderer, 950, 30, 500),
        (Renderer, 900, 600, 300),
        (Compute, 950, 1000, 130),
        (Transfer, 950, 1200, 40),
    ];
    assert_eq!(spans(&read(V3D), Task), expected);
}

#[test]
fn msm_uses_the_gpus_own_times_and_counts_a_job_once() {
    assert_eq!(spans(&read(MSM), Task), [(Gpu, 900, 300, 3000), (Gpu, 900, 5100, 700)]);
}

#[test]
fn an_older_adreno_is_read_from_the_scheduler_or_else_from_its_own_two_events() {
    let without = |parts: &[&str]| {
        let lines = MSM.lines().take(7).filter(|it| !parts.iter().any(|part| it.contains(part)));
        spans(&read(&Vec::from_iter(lines).join("\n")), Task)
    };
    assert_eq!(without(&["flush"]), [(Gpu, 900, 90, 3810)]);
    assert_eq!(without(&["flush", "drm_"]), [(Gpu, 900, 0, 4000)]);
}

#[test]
fn upstream_powervrs_renderer_starts_when_its_tiler_has_ended() {
    let events = "
        900 0 drm_sched_job_queue: dev=fd00000.gpu, fence=21:1, ring=pvr-queue
        900 5 drm_sched_job_queue: dev=fd00000.gpu, fence=23:1, ring=pvr-queue
        70 30 drm_sched_job_run: dev=fd00000.gpu, fence=21:1, ring=pvr-queue
        70 60 drm_sched_job_run: dev=fd00000.gpu, fence=23:1, ring=pvr-queue
        80 4030 dma_fence_signaled: driver=powervr timeline=geometry context=31 seqno=1
        80 4030 drm_sched_job_done: fence=21:1 signaled
        80 7030 dma_fence_signaled: driver=powervr timeline=fragment context=33 seqno=1
        80 7030 drm_sched_job_done: fence=23:1 signaled";
    assert_eq!(spans(&read(events), Task), [(Tiler, 900, 30, 4000), (Renderer, 900, 4030, 3000)]);
}

#[test]
fn a_long_job_is_booked_while_it_runs_and_is_one_task() {
    let ticks = (1..90).map(|tenths| format!("1 {} sched_wakeup: comm=other\n", tenths * 100_000));
    let events = format!(
        "{LIMA}\n61 4000 lima_task_run: context=23 seqno=6 pipe=pp\n{}\
         0 9004000 dma_fence_signaled: driver=drm_sched timeline=pp context=23 seqno=6",
        String::from_iter(ticks)
    );
    let batches = read(&events);
    assert_eq!(spans(&batches, Task)[2], (Renderer, 0, 4000, 9_000_000));
    for batch in &batches[2..89] {
        let is_current = |it: &&Sample| it.mean == 100.0 && it.end_ns + 20_000_000 == batch.end_ns;
        assert_eq!(batch.samples.iter().filter(is_current).count(), 1, "{:?}", batch.samples);
    }
}

/// The loads in a trace of the scheduler, whose jobs are each a fence context, a timeline, and the
/// milliseconds at which it was handed over and ended.
fn loads_of(ring: &str, jobs: &[(u32, &str, u64, u64)], length_ms: u64) -> [Option<i64>; 3] {
    let mut events = Vec::from_iter((0..=length_ms / 50).map(|it| (it * 50, "tick: x".to_owned())));
    for (number, (context, timeline, run_ms, end_ms)) in jobs.iter().enumerate() {
        let fence = format!("fence={context}:{number}");
        events.extend([
            (*run_ms, format!("drm_sched_job_run: dev=a.gpu, {fence}, ring={ring}")),
            (
                *end_ms,
                format!("dma_fence_signaled: driver=x timeline={timeline} context=0 seqno=0"),
            ),
            (*end_ms, format!("drm_sched_job_done: {fence} signaled")),
        ]);
    }
    events.sort_by_key(|(ms, _)| *ms);
    let lines = events.iter().map(|(ms, event)| format!("9 {} {event}\n", ms * 1000));
    let loads = &summary(&read(&String::from_iter(lines)))["load_pct"];
    ["gpu", "tiler", "renderer"].map(|key| loads[key].as_f64().map(|it| it.round() as i64))
}

#[test]
fn jobs_side_by_side_give_the_time_in_which_any_ran() {
    let game = (0..50).map(|frame| (1, "", 20 * frame, 20 * frame + 19));
    let compositor = |count| (0..count).map(|frame| (2, "", 20 * frame + 15, 20 * frame + 16));
    let jobs = Vec::from_iter(game.chain(compositor(50)));
    assert_eq!(loads_of("panthor-queue", &jobs, 1000)[0], Some(95));
    let jobs = Vec::from_iter([(1, "", 0, 3000)].into_iter().chain(compositor(150)));
    assert_eq!(loads_of("panthor-queue", &jobs, 3000)[0], Some(100));
}

#[test]
fn long_jobs_are_neither_booked_twice_nor_while_they_wait() {
    assert_eq!(loads_of("comp_1.0.0", &[(1, "", 1000, 6000)], 10_000)[0], Some(50));
    assert_eq!(loads_of("pp", &[(1, "", 0, 70_000)], 70_000), [None; 3]);
    let frames = (0..10)
        .map(|it| 400 * it)
        .flat_map(|ms| [(1, "geometry", ms, ms + 300), (2, "fragment", ms + 1, ms + 380)]);
    let [_, tiler, renderer] = loads_of("pvr-queue", &Vec::from_iter(frames), 4000);
    assert!(matches!((tiler, renderer), (Some(73..=76), Some(19..=22))), "{tiler:?} {renderer:?}");
}

#[test]
fn an_npus_jobs_are_left_out_and_nameless_jobs_are_explained() {
    let npu = NEW_SCHEDULER.replace("ring=fragment", "ring=38500000.npu");
    assert_eq!(spans(&read(&npu), Task), [(Tiler, 900, 100, 1000)]);
    let text = trace(START_US, &OLD_SCHEDULER.replace("00000000beef0100", "(____ptrval____)"));
    let mut saved = SavedTrace::new(text.as_bytes());
    saved.by_ref().for_each(drop);
    assert!(saved.take_warnings()[0].contains("options/hash-ptr"));
}

#[test]
fn powervr_uses_the_firmwares_times_and_shows_partial_renders() {
    let batches = read(ROGUE);
    let tasks = [
        (Tiler, 900, 100, 500),
        (Tiler, 900, 1800, 200),
        (Renderer, 900, 2100, 4000),
        (Compute, 950, 6200, 300),
    ];
    assert_eq!(spans(&batches, Task), tasks);
    assert_eq!(spans(&batches, PartialRender), [(Renderer, 900, 700, 1000)]);
    assert_eq!(summary(&batches)["load_pct"]["renderer"], 50.0);
}

#[test]
fn lost_events_are_data_loss_and_end_the_open_jobs() {
    for note in [
        "CPU:1 [LOST 12 EVENTS]",
        "66 5000 rogue_events_lost: event_source=GPU gpu=0 last_ordinal=4294967295 curr_ordinal=12",
    ] {
        let batches = read(&NEW_SCHEDULER.replace("70 5200", &format!("{note}\n70 5200")));
        assert_eq!(spans(&batches, Task), [(Tiler, 900, 100, 1000)]);
        assert_eq!(
            (batches[0].events[0].kind, batches[0].events[0].count),
            (EventKind::DataLoss, 12)
        );
        assert!(summary(&batches)["load_pct"]["renderer"].is_null());
    }
}

#[test]
fn a_long_trace_is_cut_into_periods_and_a_silence_is_one_batch() {
    let frames = (0..100)
        .chain(360_000..360_100)
        .map(|frame| trace(START_US + frame * 10_000, NEW_SCHEDULER));
    let batches: Vec<_> = SavedTrace::new(String::from_iter(frames).as_bytes()).collect();
    assert!((20..=23).contains(&batches.len()), "{}", batches.len());
    assert!(batches.windows(2).all(|pair| pair[0].end_ns == pair[1].start_ns));
    let busy_pct = summary(&batches)["load_pct"]["renderer"].as_f64().unwrap();
    assert!((busy_pct / 100.0 * 3601.0 - 1.2).abs() < 1e-6, "{busy_pct}");
}

#[test]
fn a_trace_as_people_save_it_reads_the_same() {
    let clean = trace(START_US, NEW_SCHEDULER);
    let long_line = format!("{}\n{clean}", "x".repeat(10_000));
    let with_header = format!("# tracer: nop\n#\n#  TASK-PID  CPU#  TIMESTAMP\n\n{clean}");
    let from_trace_cmd =
        format!("cpus=4\n{}", clean.replace(" d..2.", "").replace(": dev", ":   dev"));
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n").trim_end());
    for text in [long_line, with_header, from_trace_cmd, windows, clean.replace(' ', "\u{a0}")] {
        assert!(is_text_trace(text.as_bytes()));
        assert_eq!(Vec::from_iter(SavedTrace::new(text.as_bytes())), read(NEW_SCHEDULER));
    }
    assert!(!is_text_trace(b"time_s,pid\n1.0,480\n"));
}

#[test]
fn a_threads_jobs_go_to_its_process_where_the_trace_names_it() {
    let text = trace(START_US, NEW_SCHEDULER).replace("-950     [", "-950     (    940) [");
    let batches = Vec::from_iter(SavedTrace::new(text.as_bytes()));
    assert_eq!(spans(&batches, Task)[2].1, 940);
}

#[test]
fn lines_that_make_no_sense_are_counted() {
    let text = format!("# tracer: nop\n\nnonsense\n{}more\n", trace(START_US, LIMA));
    let mut saved = SavedTrace::new(text.as_bytes());
    assert_eq!(Vec::from_iter(saved.by_ref()), read(LIMA));
    assert_eq!(saved.take_warnings(), ["lines that are not one trace event: 2, from line 3"]);
}

#[test]
fn a_trace_without_gpu_jobs_says_so() {
    let text = trace(START_US, "9 0 drm_run_job: id=3, fence=(context:8, seqno:1), ring=gfx_0.0.0");
    let mut saved = SavedTrace::new(text.as_bytes());
    assert!(saved.by_ref().all(|batch| batch.spans.is_empty()));
    assert_eq!(saved.take_warnings(), ["it holds no whole GPU job in a known format"]);
}

proptest! {
    #![proptest_config(tilescope_testkit::seeded())]

    #[test]
    fn a_jumbled_trace_gives_only_possible_figures(
        edits in prop::collection::vec((any::<prop::sample::Index>(), "[0-9]{0,19}|[ -~]{0,3}"), 0..40),
        order in Just(vec![NEW_SCHEDULER, OLD_SCHEDULER, LIMA, VC4, V3D, MSM, ROGUE]).prop_shuffle(),
    ) {
        let mut text = trace(START_US, &order.concat());
        for (place, insertion) in edits {
            text.insert_str(place.index(text.len()), &insertion);
        }
        for batch in SavedTrace::new(text.as_bytes()) {
            prop_assert!(batch.start_ns <= batch.end_ns);
            prop_assert!(batch.spans.iter().all(|span| span.start_ns <= span.end_ns));
            prop_assert!(batch.samples.iter().all(|it| it.mean.is_nan() || (0.0..=100.0).contains(&it.mean)));
        }
    }
}

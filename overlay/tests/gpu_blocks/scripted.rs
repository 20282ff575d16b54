//! Drivers that lack timers, or give results late, never or wrong.

use tilescope::Overlay;
use tilescope_sampler::clock::{self, MILLISECOND_NS as MS};
use tilescope_sampler::model::SpanKind;
use tilescope_testkit::{Recorded, egl, in_own_process};

use crate::SOURCE;
use crate::driver::{self, HOST_QUERY};

const START_NS: u64 = 1_000_000 * MS;

struct Host {
    overlay: Overlay,
    recorded: Recorded,
}

impl Host {
    /// Ends a frame of 100 ms.
    fn frame(&mut self) {
        clock::script(clock::now_ns() + 100 * MS);
        self.overlay.begin_frame();
    }

    fn block(&mut self, name: &str, results: &[u64]) {
        driver::with(|it| it.results = results.iter().copied().collect());
        self.overlay.begin_gpu_block(name);
        self.overlay.end_gpu_block();
    }

    /// Each block's name, start and end in milliseconds of the test, and depth.
    fn blocks(&mut self) -> Vec<(&str, u64, u64, u8)> {
        let ms = |ns: u64| (ns - START_NS + MS / 2) / MS;
        let spans = self.recorded.update().spans(SpanKind::GpuBlock).into_iter();
        spans.map(|(name, it)| (name, ms(it.start_ns), ms(it.end_ns), it.depth)).collect()
    }

    #[track_caller]
    fn assert_absent(&mut self, why: &str) {
        assert_eq!(self.blocks(), []);
        let state = self.recorded.source(SOURCE);
        assert!(!state.working && state.detail.contains(why), "{state:?}");
    }
}

/// No test may wait for the driver, or cause an error in it.
fn scripted(environment: &[(&str, &str)], test: impl FnOnce(&mut Host)) -> Option<String> {
    in_own_process(environment, || {
        clock::script(START_NS);
        let recorded = Recorded::start("view=off,gpu_blocks=on");
        let _context = egl::Context::new([64, 64]);
        // SAFETY: the context is current to the end, and each stand-in has its function's type.
        let overlay = unsafe { Overlay::new(driver::get_proc_address) };
        let mut host = Host { overlay, recorded };
        test(&mut host);
        driver::with(|it| it.is_busy = false);
        host.overlay.destroy();
        driver::with(|it| {
            assert_eq!(it.faults, [""; 0]);
            assert_eq!((it.queries.len(), it.fences.len()), (0, 0));
        });
    })
}

#[test]
fn nested_blocks_land_on_our_clock_with_each_edge_flushed_alone() {
    scripted(&[], |host| {
        driver::with(|it| {
            it.gpu_now_ns = 50 * MS as i64;
            it.results = [57, 60, 62, 70].map(|ms| ms * MS).into();
        });
        host.overlay.begin_gpu_block("frame");
        host.overlay.begin_gpu_block("shadows");
        host.overlay.end_gpu_block();
        host.overlay.end_gpu_block();
        host.frame();
        assert_eq!(host.blocks(), [("shadows", 10, 12, 1), ("frame", 7, 20, 0)]);
        assert_eq!(driver::with(|it| it.commands.clone()), "fqf".repeat(4));
        let state = host.recorded.source(SOURCE);
        assert_eq!((state.working, state.clock_offset_ns), (true, (START_NS - 50 * MS) as i64));
    });
}

#[test]
fn blocks_cost_no_gl_call_until_switched_on_and_nest_across_a_switch() {
    scripted(&[], |host| {
        tilescope::set("gpu_blocks", "off").unwrap();
        host.block("unseen", &[]);
        host.frame();
        host.assert_absent("switched off");
        assert_eq!(host.recorded.source(SOURCE).remedy, "set gpu_blocks=on");
        driver::with(|it| assert!(it.commands.is_empty() && it.queries.is_empty()));

        host.overlay.begin_gpu_block("unseen");
        tilescope::set("gpu_blocks", "on").unwrap();
        host.block("seen", &[MS, 3 * MS]);
        host.overlay.end_gpu_block();
        host.frame();
        assert_eq!(host.blocks(), [("seen", 100, 102, 1)]);
        assert!(host.recorded.source(SOURCE).working);
    });
}

#[test]
fn a_missing_extension_is_named() {
    scripted(&[("MESA_EXTENSION_OVERRIDE", "-GL_EXT_disjoint_timer_query")], |host| {
        host.block("pass", &[MS, 2 * MS]);
        host.frame();
        host.assert_absent("lacks GL_EXT_disjoint_timer_query");
        assert_eq!(driver::with(|it| it.commands.len()), 0);
    });
}

#[test]
fn zero_counter_bits_are_named() {
    scripted(&[], |host| {
        driver::with(|it| (it.timestamp_bits, it.elapsed_bits) = (0, 0));
        host.block("pass", &[MS, 2 * MS]);
        host.frame();
        host.assert_absent("zero counter bits");
    });
}

#[test]
fn results_that_never_come_are_given_up_and_the_pool_stays_bounded() {
    scripted(&[], |host| {
        driver::with(|it| it.withholds_results = true);
        for _ in 0..200 {
            (0..10).for_each(|_| host.block("pass", &[MS, 2 * MS]));
            host.frame();
            driver::with(|it| assert!(it.queries.len() <= 512 && it.fences.len() <= 256));
            host.recorded.update();
        }
        host.assert_absent("does not deliver");
        let lost = ["never came", "too many GPU blocks"].map(|cause| host.recorded.lost(cause));
        assert!(lost[0] > 0 && lost[0] + lost[1] >= 2000 - 256, "{lost:?}");

        driver::with(|it| it.withholds_results = false);
        host.frame();
        assert!(!host.blocks().is_empty() && host.recorded.source(SOURCE).working);
    });
}

#[test]
fn a_query_is_left_alone_until_its_fence_is_signalled() {
    scripted(&[], |host| {
        driver::with(|it| it.is_busy = true);
        host.block("slow", &[MS, 6001 * MS]);
        (0..60).for_each(|_| host.frame());
        host.assert_absent("does not deliver");
        driver::with(|it| it.is_busy = false);
        host.frame();
        assert_eq!(host.blocks(), [("slow", 0, 6000, 0)]);
    });
}

#[test]
fn without_fences_a_query_is_left_alone_for_some_frames() {
    scripted(&[("MESA_GLES_VERSION_OVERRIDE", "2.0")], |host| {
        driver::with(|it| it.is_busy = true);
        host.block("pass", &[MS, 3 * MS]);
        assert_eq!(driver::with(|it| it.fences.len()), 0);
        (0..3).for_each(|_| host.frame());
        driver::with(|it| it.is_busy = false);
        host.frame();
        assert_eq!(host.blocks(), [("pass", 0, 2, 0)]);
    });
}

#[test]
fn timestamps_work_inside_the_hosts_own_query() {
    scripted(&[], |host| {
        driver::with(|it| it.open_query = HOST_QUERY);
        host.block("pass", &[MS, 3 * MS]);
        host.frame();
        assert_eq!(host.blocks(), [("pass", 0, 2, 0)]);
        assert_eq!(driver::with(|it| it.open_query), HOST_QUERY);
    });
}

#[test]
fn elapsed_queries_give_way_to_the_hosts_and_time_outermost_blocks() {
    scripted(&[], |host| {
        driver::with(|it| (it.timestamp_bits, it.open_query) = (0, HOST_QUERY));
        host.block("collides", &[MS]);
        host.frame();
        host.assert_absent("its own elapsed-time query");
        assert_eq!(driver::with(|it| std::mem::take(&mut it.open_query)), HOST_QUERY);

        host.overlay.begin_gpu_block("outer");
        host.block("inner", &[5 * MS]);
        host.overlay.end_gpu_block();
        host.block("next", &[3 * MS]);
        host.overlay.begin_gpu_block("taken over");
        driver::with(|it| it.open_query = HOST_QUERY);
        host.overlay.end_gpu_block();
        host.frame();
        assert_eq!(host.blocks(), [("outer", 100, 105, 0), ("next", 105, 108, 0)]);
        assert_eq!(host.recorded.lost("its own elapsed-time query"), 2);
        assert_eq!(driver::with(|it| it.open_query), HOST_QUERY);
    });
}

#[test]
fn zero_reversed_wrapped_and_overlong_results_are_gaps() {
    scripted(&[], |host| {
        let wrap = 1 << 32;
        host.block("before", &[wrap - 9 * MS, wrap - 7 * MS]);
        let nonsense = [
            [0, 0],
            [0, MS],
            [MS, MS],
            [2 * MS, MS],
            [wrap - MS, MS],
            [MS, 200 * MS],
            [1, u64::MAX],
        ];
        nonsense.iter().for_each(|results| host.block("nonsense", results));
        host.frame();
        host.block("after", &[91 * MS, 94 * MS]);
        host.frame();
        assert_eq!(host.blocks(), [("before", 0, 2, 0), ("after", 100, 103, 0)]);
        assert_eq!(host.recorded.lost("impossible time"), 7);
    });
}

#[test]
fn the_disjoint_flag_voids_all_blocks_in_flight_and_no_later_one() {
    scripted(&[], |host| {
        host.block("ready", &[MS, 2 * MS]);
        driver::with(|it| it.is_disjoint = true);
        host.frame();
        host.block("in flight", &[101 * MS, 102 * MS]);
        driver::with(|it| (it.is_disjoint, it.is_busy) = (true, true));
        host.frame();
        driver::with(|it| it.is_busy = false);
        host.block("later", &[201 * MS, 202 * MS]);
        host.frame();
        assert_eq!(host.blocks(), [("later", 200, 201, 0)]);
        assert_eq!(host.recorded.lost("clock was disturbed"), 2);
    });
}

#[test]
fn an_unbalanced_call_costs_only_its_own_block() {
    let stderr = scripted(&[], |host| {
        host.overlay.begin_gpu_block("left open");
        host.frame();
        host.overlay.end_gpu_block();
        host.block("next", &[MS, 2 * MS]);
        host.frame();
        assert_eq!(host.blocks(), [("next", 100, 101, 0)]);
        assert_eq!(host.recorded.lost("not ended"), 1);
    });
    assert!(stderr.is_none_or(|text| text.contains("no GPU block open")));
}

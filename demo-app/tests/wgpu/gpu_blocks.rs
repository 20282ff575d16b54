//! GPU blocks from pass timestamps.

use tilescope::wgpu_30::Overlay;
use tilescope_sampler::clock;
use tilescope_sampler::model::SpanKind;
use tilescope_testkit::{Recorded, wait_for};

use crate::host::{Backend, Host, PLAIN, SIZE_PX, on};
use crate::textures::attachment;

const SOURCE: &str = "GPU blocks";

fn timed_pass(host: &Host, overlay: &mut Overlay, name: &str) -> wgpu::CommandBuffer {
    let view = attachment(&host.device, PLAIN.format, SIZE_PX, 1, wgpu::TextureUsages::empty());
    let ops = wgpu::Operations::default();
    let color = wgpu::RenderPassColorAttachment {
        view: &view,
        ops,
        resolve_target: None,
        depth_slice: None,
    };
    let mut encoder = host.device.create_command_encoder(&Default::default());
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(color)],
        timestamp_writes: overlay.time_render_pass(name),
        ..Default::default()
    });
    encoder.finish()
}

/// Runs empty frames, with no call to `poll`, until `is_done`.
fn run_until(host: &Host, overlay: &mut Overlay, mut is_done: impl FnMut() -> bool) {
    wait_for("GPU blocks", || {
        overlay.begin_frame();
        host.queue.submit([]);
        is_done().then_some(())
    });
}

#[test]
fn passes_land_in_order_on_our_clock_and_one_never_submitted_is_a_gap() {
    on(Backend::Vulkan, &[], |host| {
        let mut recorded = Recorded::start("view=off,gpu_blocks=on");
        let mut overlay = host.overlay();
        // The second round finds the first one's results still in its queries.
        for round in 1..=2 {
            let before_ns = clock::now_ns();
            let [first, second] =
                ["first", "second"].map(|name| timed_pass(&host, &mut overlay, name));
            let mut encoder = host.device.create_command_encoder(&Default::default());
            let timestamp_writes = overlay.time_compute_pass("compute");
            encoder
                .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
            let compute = (round == 1).then(|| encoder.finish());
            assert!(overlay.time_render_pass("unused").is_some());
            host.queue.submit([first, second].into_iter().chain(compute));
            run_until(&host, &mut overlay, || {
                recorded.update().lost("not submitted") == 2 * round - 1
            });

            let blocks = recorded.spans(SpanKind::GpuBlock);
            let (names, spans): (Vec<_>, Vec<_>) =
                blocks.into_iter().filter(|it| it.1.start_ns >= before_ns).unzip();
            assert_eq!(names, ["first", "second", "compute"][..4 - round as usize]);
            assert!(spans.is_sorted_by_key(|span| span.start_ns), "{spans:?}");
            assert!(
                spans
                    .iter()
                    .all(|span| span.start_ns < span.end_ns && span.end_ns < clock::now_ns())
            );
        }
        assert!(recorded.source(SOURCE).working);
    });
}

#[test]
fn passes_beyond_the_pool_are_counted_as_lost() {
    on(Backend::Vulkan, &[], |host| {
        let mut recorded = Recorded::start("view=off,gpu_blocks=on");
        let mut overlay = host.overlay();
        assert_eq!((0..100).filter(|_| overlay.time_render_pass("many").is_some()).count(), 64);
        // Nothing is submitted or polled, so no frame comes back.
        let is_timed = |_: &_| {
            overlay.begin_frame();
            overlay.time_render_pass("stuck").is_some()
        };
        assert_eq!((1..20).filter(is_timed).count(), 11);
        run_until(&host, &mut overlay, || recorded.update().lost("too many") == 36 + 8);
        run_until(&host, &mut overlay, || recorded.update().lost("not submitted") == 64 + 11);
        assert!(overlay.time_render_pass("again").is_some());
    });
}

#[test]
fn a_lost_device_stops_them_until_the_next() {
    on(Backend::Vulkan, &["device is lost"], |host| {
        let mut recorded = Recorded::start("view=off,gpu_blocks=on");
        let mut overlay = host.overlay();
        host.device.destroy();
        wait_for("the loss to be noticed", || {
            overlay.begin_frame();
            overlay.time_render_pass("in vain").is_none().then_some(())
        });
        assert!(recorded.update().source(SOURCE).detail.contains("lost"));

        let host = Host::new(Backend::Vulkan, wgpu::Features::TIMESTAMP_QUERY);
        overlay.set_device(&host.device, &host.queue);
        host.queue.submit([timed_pass(&host, &mut overlay, "again")]);
        run_until(&host, &mut overlay, || !recorded.update().spans(SpanKind::GpuBlock).is_empty());
        assert!(recorded.source(SOURCE).working);
    });
}

fn assert_absent(host: &Host, settings: &str, why: &str, remedy: &str) {
    let mut recorded = Recorded::start(settings);
    let mut overlay = host.overlay();
    assert!(overlay.time_render_pass("pass").is_none());
    overlay.begin_frame();
    let state = recorded.update().source(SOURCE);
    assert!(
        !state.working && state.detail.contains(why) && state.remedy.contains(remedy),
        "{state:?}"
    );
}

#[test]
fn they_are_off_until_asked_for() {
    on(Backend::Vulkan, &[], |host| assert_absent(&host, "", "switched off", "gpu_blocks=on"));
}

#[test]
fn a_device_without_the_feature_is_told_which_to_request() {
    on(Backend::Vulkan, &[], |_| {
        let host = Host::new(Backend::Vulkan, wgpu::Features::empty());
        assert_absent(&host, "gpu_blocks=on", "no timestamp", "TIMESTAMP_QUERY");
    });
}

#[test]
fn the_gl_backend_is_refused_even_with_the_feature() {
    on(Backend::DesktopGl, &[], |host| {
        assert!(host.device.features().contains(wgpu::Features::TIMESTAMP_QUERY));
        assert_absent(&host, "gpu_blocks=on", "may wait", "Vulkan");
    });
}

//! The table of hostile states, across each of the two calls in which an injected overlay uses GL.

use super::{BACKGROUND, Host, hosts};
use crate::egl::Api;
use crate::{gl, wait_for};

/// Starts a frame with a clear of nothing. Returns whether the overlay made a texture in that call,
/// as it does in its first two repaints.
fn repaints_in_a_clear(host: &Host) -> bool {
    // SAFETY: the host's context is current, and these calls take only values.
    let textures =
        || (1..50).filter(|name| unsafe { gl!(IsTexture(*name => u32) -> u8) } != 0).count();
    let mut has_repainted = false;
    host.admit("a swap and a repaint", || {
        host.context.swap();
        let before = textures();
        // SAFETY: as above.
        unsafe { gl!(Clear(0 => u32)) };
        has_repainted = textures() > before;
    });
    has_repainted
}

/// The process must have the overlay in it, with `pbuffers=on` and `hud=standard`.
pub fn check_injected_overlay() {
    for host in hosts(Api::Es) {
        let swap = || host.admit("a swap", || host.context.swap());
        if host.forbids_drawing {
            assert!(
                (0..15).all(|_| !repaints_in_a_clear(&host) && !swap().shows_hud()),
                "{}",
                host.name
            );
            continue;
        }
        wait_for(&host.name, || repaints_in_a_clear(&host).then_some(()));
        wait_for(&host.name, || swap().shows_hud().then_some(()));
        for image in [swap(), swap()] {
            let text = image.pixels.iter().filter(|pixel| pixel[0] > 200 && pixel[2] > 200).count();
            let beside = (0..image.height).flat_map(|y| (286..image.width).map(move |x| (x, y)));
            assert!(image.shows_hud() && text > 30, "{}", host.name);
            assert!(beside.map(|(x, y)| image.at(x, y)).all(|pixel| pixel == BACKGROUND));
        }
    }
}

//! GL states that have broken overlays, and the checks that a guest must pass in each.

#![allow(unsafe_code)]

mod dump;
mod injected;
mod rows;

use glow::HasContext as _;
pub use injected::check_injected_overlay;
use rows::Row;

use self::dump::Dumper;
use crate::Image;
use crate::egl::{Api, Context, Format};

pub const SIZE_PX: [u32; 2] = [400, 240];
pub const BACKGROUND: [u8; 4] = [51, 102, 153, 255];

/// A context with a triangle to draw, in the state of some rows.
pub struct Host {
    pub context: Context,
    pub name: String,
    /// Whether the overlay must skip its frames, since the state cannot be put back.
    pub forbids_drawing: bool,
    leaves_an_error: bool,
    dumper: std::rc::Rc<Dumper>,
    state: dump::Dump,
    own_frame: (Image, u32),
}

/// A host for each row that `api` has, the clean one first, then for some seeded mixes.
pub fn hosts(api: Api) -> impl Iterator<Item = Host> {
    let probe = Context::with(api, Format::Rgba8, SIZE_PX);
    let rows: Vec<_> = rows::ALL.iter().filter(|row| row.suits(&probe.gl)).collect();
    let dumper = std::rc::Rc::new(Dumper::new());
    drop(probe);

    let mut random = 0x2545_F491u32;
    let mut coin = move || {
        random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        random >> 31 == 1
    };
    let mixable = || rows.iter().copied().filter(|row| !row.forbids_drawing);
    let mut cases: Vec<Vec<&Row>> = rows.iter().map(|row| vec![*row]).collect();
    cases.extend((0..4).map(|_| mixable().filter(|_| coin()).collect()));
    cases.push(mixable().collect());
    cases.into_iter().map(move |rows| Host::new(api, &rows, dumper.clone()))
}

impl Host {
    fn new(api: Api, rows: &[&Row], dumper: std::rc::Rc<Dumper>) -> Self {
        let context = Context::with(api, Format::Rgba8, SIZE_PX);
        let name = rows.iter().map(|row| row.name).collect::<Vec<_>>().join(" + ");
        // SAFETY: the context is current, and the rows pass GL only valid pointers.
        unsafe {
            rows::set_up_triangle(&context.gl, api);
            for row in rows {
                (row.apply)(&context.gl);
                assert_eq!(context.gl.get_error(), glow::NO_ERROR, "setting up {}", row.name);
            }
        }
        Self {
            own_frame: own_frame(&context),
            state: dumper.dump(),
            forbids_drawing: rows.iter().any(|row| row.forbids_drawing),
            leaves_an_error: rows.iter().any(|row| row.name == rows::PENDING_ERROR),
            context,
            name,
            dumper,
        }
    }

    /// Runs the guest on a cleared surface, checks that the host cannot tell, and returns what the
    /// guest drew.
    pub fn admit(&self, phase: &str, guest: impl FnOnce()) -> Image {
        let (gl, name) = (&self.context.gl, &self.name);
        clear(&self.context);
        let pending = if self.leaves_an_error { glow::INVALID_ENUM } else { glow::NO_ERROR };
        // SAFETY: the context is current.
        unsafe {
            if self.leaves_an_error {
                gl.enable(0xDEAD);
            }
            guest();
            assert_eq!(gl.get_error(), pending, "the error flag after {phase}, with {name}");
        }
        let changed = self.state.differences(&self.dumper.dump());
        assert!(changed.is_empty(), "{phase} changed {changed:#?}, with {name}");
        let image = self.context.aside(|| self.context.read());
        assert!(
            own_frame(&self.context) == self.own_frame,
            "{phase} spoilt the next frame, with {name}"
        );
        image
    }
}

fn clear(context: &Context) {
    context.aside(|| {
        context.clear(BACKGROUND.map(|channel| f32::from(channel) / 255.0));
        // SAFETY: a context is current.
        unsafe { context.gl.clear(glow::DEPTH_BUFFER_BIT | glow::STENCIL_BUFFER_BIT) };
    });
}

/// What the host's one draw call gives, with the state that it set once.
fn own_frame(context: &Context) -> (Image, u32) {
    clear(context);
    // SAFETY: the context is current, and every enabled attribute has three vertices.
    let error = unsafe {
        context.gl.draw_arrays(glow::TRIANGLES, 0, 3);
        context.gl.get_error()
    };
    (context.aside(|| context.read()), error)
}

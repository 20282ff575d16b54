//! What the calling thread has current, and the frame that it is drawing.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use tilescope_gl::{Data, Handover};
use tilescope_sampler::os::unnoticed;

use crate::registry::Display;
use crate::system::System;
use crate::window::{Context, Frame, Surface};

struct Current {
    system: Arc<System>,
    display_key: [usize; 2],
    context_handle: Data,
    surface_handle: Data,
    context: Arc<Context>,
    surface: Option<Arc<Surface>>,
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<Current>>> = const { RefCell::new(None) };
}

fn current() -> Option<Rc<Current>> {
    CURRENT.try_with(|current| current.borrow().clone()).ok()?
}

pub fn made_current(display: Display<'_>, surface_handle: Data, context_handle: Data) {
    if context_handle.is_null() {
        return released(display.system);
    }
    // What was destroyed while current may stay current, and is known only here.
    let before = current().filter(|it| it.display_key == display.key());
    let same_context = before.as_ref().filter(|it| it.context_handle == context_handle);
    let same_surface = before.as_ref().filter(|it| it.surface_handle == surface_handle);
    let find_surface = || (!surface_handle.is_null()).then(|| display.surface(surface_handle));
    unnoticed(|| {
        set(Some(Current {
            system: Arc::clone(display.system),
            display_key: display.key(),
            context_handle,
            surface_handle,
            context: same_context
                .map_or_else(|| display.context(context_handle), |it| Arc::clone(&it.context)),
            surface: same_surface.map_or_else(find_surface, |it| it.surface.clone()),
        }))
    });
}

/// Another window system's context on this thread stays current.
pub fn released(system: &System) {
    if current().is_some_and(|current| current.system.id == system.id) {
        set(None);
    }
}

fn set(current: Option<Current>) {
    let state = current.as_ref().map(|it| Arc::clone(&it.context.state));
    let window = current.as_ref().and_then(|it| Some(Arc::clone(&it.surface.as_ref()?.window)));
    tilescope_gl::made_current(state, window);
    tilescope_gl::before_next_drawing(before_drawing);
    tilescope_gl::before_each_handover(before_handover);
    let _ = CURRENT.try_with(|kept| kept.replace(current.map(Rc::new)));
}

/// `work` also gets a way to make sure of the context before a GL call. That costs system calls,
/// and the app may have changed context by a route that we miss.
fn with_current_frame(work: impl FnOnce(&mut Frame<'_>, &dyn Fn() -> bool)) {
    let Some(current) = current() else { return };
    let Some(surface) = &current.surface else { return };
    let is_current = || {
        current.system.context_drawing_to(current.surface_handle) == Some(current.context_handle)
    };
    unnoticed(|| current.context.with_frame(surface, |frame| work(frame, &is_current)));
}

fn before_drawing() {
    with_current_frame(|frame, is_current| {
        frame.fences().note_drawing();
        if frame.is_repaint_due() && is_current() {
            frame.repaint();
        }
    });
}

fn before_handover(handover: Handover) {
    with_current_frame(|frame, is_current| match handover {
        Handover::ReadBack => frame.fences().note_read_back(),
        Handover::EglFence => {
            tilescope_gl::before_next_drawing(before_drawing);
            if frame.fences().note_fence() && is_current() {
                frame.composite();
            }
        }
    });
}

/// The thread's context and `surface`, if the window system says that the one draws to the other.
fn drawing_to(display: Display<'_>, surface: Data) -> Option<(Arc<Context>, Arc<Surface>)> {
    let context = display.system.context_drawing_to(surface)?;
    let is_it = |it: &Rc<Current>| {
        (it.system.id, it.context_handle, it.surface_handle)
            == (display.system.id, context, surface)
    };
    if !current().as_ref().is_some_and(is_it) {
        // The display is the app's word, and a wrong one must not be learnt.
        display.measure(surface)?;
        made_current(display, surface, context);
    }
    let current = current().filter(|it| it.display_key == display.key())?;
    Some((Arc::clone(&current.context), current.surface.clone()?))
}

/// Runs `work` on the frame of `surface`, if this thread draws to it and has presented it before.
pub fn with_frame<T>(
    display: Display<'_>,
    surface: Data,
    work: impl FnOnce(&mut Frame<'_>) -> T,
) -> Option<T> {
    unnoticed(|| {
        let (context, surface) = drawing_to(display, surface)?;
        context.with_frame(&surface, work)
    })
}

/// Draws the overlay, and returns the damage to use in place of the app's, if any.
pub fn before_swap(
    display: Display<'_>,
    handle: Data,
    damage: &[[i32; 4]],
) -> Option<Vec<[i32; 4]>> {
    unnoticed(|| {
        let (context, surface) =
            drawing_to(display, handle).filter(|_| !crate::front::front().ignores_thread())?;
        let measure = || display.measure(handle);
        context.prepare(&surface, measure, || display.system.new_overlay())?;
        tilescope_gl::before_next_drawing(before_drawing);
        context.with_frame(&surface, |frame| {
            let wider = frame.widen(damage);
            frame.finish(measure).and(wider)
        })?
    })
}

//! Turns the calls of a watched frame into steps, by asking the driver for the state of each.
//!
//! Asking costs far more than keeping a copy of the state, but only in these frames. A copy would
//! need a hook on every call that changes it, in every frame.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;
use tilescope_sampler::passes::{Cover, Draws, Planes, Step, Target, Timed};
use tilescope_sampler::recording;

use super::program::Program;
use super::{cover, targets};
use crate::call::{Call, FOR_READING, Shape};
use crate::driver::Driver;
use crate::objects::{ImageName, Which, buffer_name, image_name};
use crate::window::Window;

/// A frame with more is not judged.
const MAX_STEPS: usize = 16_384;
const MAX_PROGRAMS: usize = 512;
const CHECKED_SHAPES: u32 = 3;
const MAX_GROUPS: usize = 64;
const NO_WAIT: u32 =
    glow::MAP_UNSYNCHRONIZED_BIT | glow::MAP_PERSISTENT_BIT | glow::MAP_INVALIDATE_RANGE_BIT;

/// Where a call goes.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub driver: &'a Driver,
    pub window: Option<&'a Window>,
    /// Whether that is another window than the one whose frames are watched.
    pub is_elsewhere: bool,
}

/// A draw that is about to be made.
pub struct Upcoming {
    pub target: Arc<Target>,
    pub program: Rc<Program>,
    pub draws: Draws,
}

#[derive(Default)]
pub struct Recorder {
    steps: Vec<Step>,
    /// The one that is bound for drawing, and the one that the steps last turned to.
    bound: Option<Arc<Target>>,
    turned: Option<Arc<Target>>,
    /// The textures and the buffers that the steps name already, since the last that may end a pass.
    named: HashSet<(bool, u32)>,
    /// How many more draws to this target may be checked for filling it.
    shapes_left: u32,
    groups: Vec<Arc<str>>,
    pub programs: BTreeMap<u32, Rc<Program>>,
    /// This frame's fences, and the buffers that it has read pixels into.
    fences: Vec<usize>,
    pack_buffers: Vec<u32>,
}

impl Recorder {
    /// `None` for a frame with too many.
    pub fn end_frame(&mut self) -> Option<Vec<Step>> {
        let (steps, programs) =
            (std::mem::take(&mut self.steps), std::mem::take(&mut self.programs));
        *self = Self { programs, steps: Vec::with_capacity(steps.len()), ..Self::default() };
        (steps.len() < MAX_STEPS).then_some(steps)
    }

    pub fn change_context(&mut self) {
        self.bound = None;
        self.programs.clear();
        self.end_run(Step::Flush(Timed { name: "eglMakeCurrent", duration_ns: 0 }));
    }

    fn push(&mut self, step: Step) {
        if self.steps.len() < MAX_STEPS {
            self.steps.push(step);
        }
    }

    fn end_run(&mut self, step: Step) {
        self.named.clear();
        self.push(step);
    }

    /// The target that is bound for drawing.
    pub fn bound(&mut self, scene: Scene<'_>) -> Arc<Target> {
        let has_framebuffers = scene.driver.features.is_version_3 || scene.driver.features.is_es;
        let queries = &scene.driver.queries;
        let name = if has_framebuffers {
            queries.bound(glow::DRAW_FRAMEBUFFER_BINDING)
        } else {
            queries.draw_framebuffer()
        };
        let is_other_window = |it: &Target| {
            name == 0
                && it.places().next().map(|it| it.image) != scene.window.map(|it| it.images.0[0])
        };
        self.bound.take_if(|it| it.framebuffer != name || is_other_window(it));
        Arc::clone(self.bound.get_or_insert_with(|| describe(scene, name, true)))
    }

    fn target(&mut self, scene: Scene<'_>, which: Which<u32>) -> Arc<Target> {
        let bound = self.bound(scene);
        let name = match which {
            Which::Named(name) => name,
            Which::Bound(glow::READ_FRAMEBUFFER) => {
                scene.driver.queries.read_framebuffer().unwrap_or(bound.framebuffer)
            }
            Which::Bound(_) => bound.framebuffer,
        };
        if name == bound.framebuffer { bound } else { describe(scene, name, false) }
    }

    fn turn_to(&mut self, target: &Arc<Target>) {
        if !self.turned.as_ref().is_some_and(|it| Arc::ptr_eq(it, target) || it == target) {
            (self.turned, self.shapes_left) = (Some(Arc::clone(target)), CHECKED_SHAPES);
            let (group, note) = (self.groups.last().cloned(), recording::note_block());
            self.end_run(Step::Turn { target: Arc::clone(target), group, note });
        }
    }

    pub fn draw(
        &mut self,
        scene: Scene<'_>,
        shape: Shape,
        vertices: u64,
        asks_for_queries: bool,
    ) -> Upcoming {
        let (driver, target) = (scene.driver, self.bound(scene));
        self.turn_to(&target);
        let name = driver.name(glow::CURRENT_PROGRAM);
        if self.programs.len() == MAX_PROGRAMS && !self.programs.contains_key(&name) {
            self.programs.clear();
        }
        let program = Rc::clone(
            self.programs.entry(name).or_insert_with(|| Program::describe(driver, name).into()),
        );
        self.note_inputs(driver, &program, shape);
        let mut draws = Draws { count: 1, vertices, ..targets::draw(driver, &target) };
        draws.has_side_effects =
            program.has_side_effects || asks_for_queries && driver.is_counting();
        if program.may_keep_pixels {
            draws.cover = Cover::Part;
        }
        if draws.cover == Cover::Opaque
            && self.shapes_left > 0
            && cover::is_one_shape(shape, vertices)
        {
            self.shapes_left -= 1;
            if cover::fills_viewport(driver, &program, shape, vertices as usize) {
                draws.cover = Cover::Whole;
            }
        }
        match self.steps.last_mut() {
            Some(Step::Draw(run)) if Draws { count: 1, vertices, ..*run } == draws => {
                (run.count, run.vertices) = (run.count + 1, run.vertices.saturating_add(vertices));
            }
            _ => self.push(Step::Draw(draws)),
        }
        Upcoming { target, program, draws }
    }

    fn note_inputs(&mut self, driver: &Driver, program: &Program, shape: Shape) {
        if program.has_unseen_reads && self.named.insert((true, 0)) {
            self.push(Step::Unseen);
        }
        for (_, _, name) in program.textures(driver) {
            if name != 0 && self.named.insert((true, name)) {
                let image = driver.context.with_image(ImageName::Texture(name), |it| it.id);
                self.push(image.map_or(Step::Unseen, Step::Sample));
            }
        }
        let indices = (shape.first < 0).then(|| driver.name(glow::ELEMENT_ARRAY_BUFFER_BINDING));
        for name in program.buffers(driver).chain(indices) {
            if name != 0 && self.named.insert((false, name)) {
                driver
                    .context
                    .with_buffer(name, |it| it.id)
                    .into_iter()
                    .for_each(|it| self.push(Step::UseBuffer(it)));
            }
        }
    }

    /// For a call other than a draw, once it has been made. `result` is the address that it gave.
    pub fn note(&mut self, scene: Scene<'_>, meaning: Call<'_>, call: Timed, result: usize) {
        match meaning {
            Call::PushGroup(name) if self.groups.len() < MAX_GROUPS => {
                self.groups.push(name.text().into())
            }
            Call::PopGroup => _ = self.groups.pop(),
            Call::Attach { .. } | Call::DeleteImages(..) | Call::DeleteFramebuffers(_) => {
                self.bound = None
            }
            Call::DeleteProgram(name) | Call::Link(name) => _ = self.programs.remove(&name),
            Call::Allocate { .. } => self.bound = None,
            Call::CreateFence { .. } if self.fences.len() < MAX_GROUPS => self.fences.push(result),
            _ => {}
        }
        if let Some(step) = self.step_of(scene, meaning, call) {
            self.end_run(step);
        }
    }

    fn step_of(&mut self, scene: Scene<'_>, meaning: Call<'_>, call: Timed) -> Option<Step> {
        let (driver, read) = (scene.driver, FOR_READING);
        let image = |which| {
            driver
                .context
                .with_image(image_name(which, &driver.queries)?, |it| (it.id, it.total_bytes()))
        };
        Some(match meaning {
            Call::Clear { framebuffer, buffers } => {
                let target = self.target(scene, framebuffer);
                let step = targets::clear(driver, &target, buffers)?;
                self.turn_to(&target);
                step
            }
            // Drivers ignore one for a part of the target, and Mesa any that has an area.
            Call::Invalidate { framebuffer, points } => {
                let target = self.target(scene, framebuffer);
                self.turn_to(&target);
                Step::Invalidate(
                    points.iter().fold(Planes::NONE, |all, it| all | targets::plane_at(*it)),
                )
            }
            Call::Blit { framebuffers, area, planes } => {
                let [from, to] = framebuffers.map(|which| self.target(scene, which));
                self.turn_to(&to);
                let planes = planes & targets::open_planes(driver, &to);
                Step::Blit {
                    call,
                    from,
                    planes,
                    is_whole: targets::reaches_all(driver, &to, Some(area)),
                }
            }
            Call::ReadBack { size_px, format, .. } => {
                let from = self.target(scene, read);
                let buffer = if driver.features.has_pack_buffer {
                    driver.name(glow::PIXEL_PACK_BUFFER_BINDING)
                } else {
                    0
                };
                self.pack_buffers.extend(
                    (buffer != 0 && self.pack_buffers.len() < MAX_GROUPS).then_some(buffer),
                );
                let is_whole = size_px.map(|side| side as u32) == from.size_px;
                Step::ReadBack {
                    call,
                    from,
                    planes: planes_of_format(format),
                    is_blocking: buffer == 0,
                    is_whole,
                }
            }
            Call::CopyPixels | Call::Allocate { is_copy: true, .. } => {
                let from = self.target(scene, read);
                // Only desktop GL can copy depth, and the call does not say whether it does.
                Step::Copy {
                    planes: if driver.features.is_es { Planes::COLORS } else { from.planes() },
                    from,
                }
            }
            Call::Allocate { image: Some((which, _)), .. } => Step::Renew(image(which)?.0),
            Call::WriteTexture { texture, .. } => {
                let (image, object_bytes) = image(texture)?;
                Step::WriteTexture { call, image, object_bytes }
            }
            Call::GenerateMipmap(texture) => Step::GenerateMipmap(image(texture)?.0),
            Call::NewBuffer { buffer, .. } => Step::Renew(
                driver.context.with_buffer(buffer_name(buffer, &driver.queries)?, |it| it.id)?,
            ),
            Call::WriteBuffer { buffer, offset, bytes } => {
                write(driver, call, buffer, offset, Some(bytes), 0)?
            }
            Call::Map { buffer, access, .. } if access & glow::MAP_WRITE_BIT == 0 => self
                .pack_buffers
                .contains(&buffer_name(buffer, &driver.queries)?)
                .then_some(Step::Wait(call))?,
            Call::Map { buffer, offset, bytes, access } => {
                write(driver, call, buffer, offset, bytes, access)?
            }
            Call::Flush | Call::CreateFence { .. } => Step::Flush(call),
            Call::Finish => Step::Wait(call),
            Call::Wait { fence } => fence
                .is_some_and(|it| self.fences.contains(&it.addr()))
                .then_some(Step::Wait(call))?,
            Call::Link(_) => Step::Link(call),
            Call::UnseenReads => Step::Unseen,
            _ => return None,
        })
    }

    /// For a framebuffer that the app reads now and then.
    pub fn expect_read(&mut self, scene: Scene<'_>, name: u32) {
        let from = self.target(scene, Which::Named(name));
        self.push(Step::Copy { planes: from.planes(), from });
    }

    /// A display list may do anything to the target that is bound.
    pub fn run_list(&mut self, scene: Scene<'_>) {
        let target = self.bound(scene);
        self.turn_to(&target);
        self.push(Step::Unseen);
        let state = targets::draw(scene.driver, &target);
        self.push(Step::Draw(Draws {
            count: 1,
            cover: Cover::Part,
            has_side_effects: true,
            ..state
        }));
    }
}

fn describe(scene: Scene<'_>, name: u32, is_bound: bool) -> Arc<Target> {
    Arc::new(match (name, scene.window) {
        (0, Some(window)) => {
            let mut target = targets::window(scene.driver, window, is_bound);
            if scene.is_elsewhere {
                target.label = "another window".into();
                target.attachments.iter_mut().for_each(|it| it.is_shared = true);
            }
            target
        }
        (0, None) => Target::default(),
        _ => targets::framebuffer(scene.driver, name, is_bound),
    })
}

fn planes_of_format(format: u32) -> Planes {
    match format {
        glow::DEPTH_COMPONENT | glow::STENCIL_INDEX | glow::DEPTH_STENCIL => Planes::DEPTH_STENCIL,
        _ => Planes::COLORS,
    }
}

fn write(
    driver: &Driver,
    call: Timed,
    buffer: Which<u32>,
    offset: u64,
    bytes: Option<u64>,
    access: u32,
) -> Option<Step> {
    let (buffer, object_bytes) =
        driver.context.with_buffer(buffer_name(buffer, &driver.queries)?, |it| {
            it.small_data = Default::default();
            (it.id, it.bytes)
        })?;
    if access & glow::MAP_INVALIDATE_BUFFER_BIT != 0 {
        return Some(Step::Renew(buffer));
    }
    let bytes = bytes.unwrap_or(object_bytes);
    (access & NO_WAIT == 0).then_some(Step::WriteBuffer {
        call,
        buffer,
        offset,
        bytes,
        object_bytes,
    })
}

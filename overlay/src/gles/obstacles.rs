//! The states of the host's that we could not put back, or would leave a trace in.

use super::context::Gl;

const PIXEL_LOCAL_STORAGE: u32 = 0x8F64;
const LIST_INDEX: u32 = 0x0B33;
const RENDER_MODE: u32 = 0x0C40;
const RENDER: u32 = 0x1C00;
const WINDOW_RECTANGLE_MODE: u32 = 0x8F13;
const NUM_WINDOW_RECTANGLES: u32 = 0x8F15;
const INCLUSIVE: u32 = 0x8F10;

/// Ends the sentence "The app has ...".
pub(super) type Obstacle = &'static str;

const DELETED: Obstacle = "an object bound that another context has deleted";

fn refuse_if(is_there: bool, obstacle: Obstacle) -> Result<(), Obstacle> {
    if is_there { Err(obstacle) } else { Ok(()) }
}

impl Gl {
    /// For the states in which no call of ours may change anything.
    pub fn check_host(&self) -> Result<(), Obstacle> {
        let program = self.name(glow::CURRENT_PROGRAM);
        // Leaving such a program destroys it, or its last good link.
        let is_last_use = program != 0
            && (self.program_flag(program, glow::DELETE_STATUS)
                || !self.program_flag(program, glow::LINK_STATUS));
        refuse_if(
            is_last_use,
            "a program in use that it has deleted, or has failed to link again",
        )?;
        let is_counting = |target: &u32| {
            let mut query = 0;
            // SAFETY: the context is current, has this target, and writes one value.
            self.GetQueryiv.inspect(|get| unsafe { get(*target, glow::CURRENT_QUERY, &mut query) });
            query != 0
        };
        refuse_if(
            self.counting_queries.iter().any(is_counting),
            "a query running that would count the overlay's pixels or triangles",
        )?;
        refuse_if(
            self.is_legacy && (self.name(LIST_INDEX) != 0 || self.name(RENDER_MODE) != RENDER),
            "its calls going into a display list, or a selection or feedback buffer",
        )?;
        refuse_if(
            self.has_pixel_local_storage && self.is_enabled(PIXEL_LOCAL_STORAGE),
            "pixel local storage on",
        )?;
        refuse_if(
            self.has_window_rectangles
                && (self.name(NUM_WINDOW_RECTANGLES) != 0
                    || self.name(WINDOW_RECTANGLE_MODE) == INCLUSIVE),
            "window rectangles set",
        )?;
        self.check_buffers()
    }

    /// Those whose bindings we change. One that has lost its name could not be bound again.
    fn check_buffers(&self) -> Result<(), Obstacle> {
        // SAFETY: the context is current.
        let check = |name| refuse_if(name != 0 && unsafe { (self.IsBuffer)(name) } == 0, DELETED);
        check(self.name(glow::ARRAY_BUFFER_BINDING))?;
        if self.has_pixel_buffers {
            check(self.name(glow::PIXEL_UNPACK_BUFFER_BINDING))?;
        }
        if self.BindVertexArray.is_some() {
            return Ok(());
        }
        check(self.name(glow::ELEMENT_ARRAY_BUFFER_BINDING))?;
        (0..self.vertex_attributes).try_for_each(|index| {
            check(self.attribute_parameter(index, glow::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING) as u32)
        })
    }

    /// The same for the texture and the sampler of the active unit.
    pub fn check_texture_unit(&self) -> Result<(), Obstacle> {
        let check = |binding, is_named: unsafe extern "system" fn(u32) -> u8| {
            let name = self.name(binding);
            // SAFETY: the context is current.
            refuse_if(name != 0 && unsafe { is_named(name) } == 0, DELETED)
        };
        check(glow::TEXTURE_BINDING_2D, self.IsTexture)?;
        self.IsSampler.map_or(Ok(()), |is_named| check(glow::SAMPLER_BINDING, is_named))
    }
}

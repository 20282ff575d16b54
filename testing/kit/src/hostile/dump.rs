//! A dump of GL state that shares no list with the overlay: it asks the driver for every enum
//! there is, and keeps what the driver accepts.

use std::collections::BTreeMap;
use std::ffi::c_void;

use crate::gl;

const ALL_ENUMS: std::ops::Range<u32> = 0..0xA000;
/// The GPU's clock, its disjoint flag, and free memory.
const CHANGES_BY_ITSELF: [u32; 10] =
    [0x8E28, 0x8FBB, 0x87FB, 0x87FC, 0x87FD, 0x9047, 0x9048, 0x9049, 0x904A, 0x904B];
/// The ids of the device and driver, which Mesa 22 crashes on when it has none.
const FATAL: std::ops::RangeInclusive<u32> = 0x9596..=0x959A;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Getter {
    Plain,
    Switch,
    Indexed(u32),
    Attribute(u32),
    AttributePointer(u32),
    OnTextureUnit(u32),
    TextureParameter,
    Query,
}

pub struct Dump(BTreeMap<(Getter, u32), [u32; 8]>);

impl Dump {
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let changed = self.0.iter().filter(|(key, value)| other.0[key] != **value);
        let describe = |(key, before): (&(Getter, u32), _)| {
            format!("{key:x?}: {before:x?} to {:x?}", other.0[key])
        };
        changed.map(describe).collect()
    }
}

pub struct Dumper(Vec<(Getter, u32)>);

impl Dumper {
    /// Finds out what the current context can be asked.
    pub fn new() -> Self {
        // SAFETY: a context is current.
        let error = || unsafe { gl!(GetError() -> u32) };
        let accepted = |getter| {
            let enums =
                ALL_ENUMS.filter(|name| !CHANGES_BY_ITSELF.contains(name) && !FATAL.contains(name));
            enums.filter(move |name| (get(getter, *name), error()).1 == 0).collect::<Vec<_>>()
        };
        let mut keys = Vec::new();
        let mut add = |getters: &[Getter], names: &[u32]| {
            keys.extend(
                getters.iter().flat_map(|getter| names.iter().map(|name| (*getter, *name))),
            );
        };
        for getter in [Getter::Plain, Getter::Switch, Getter::TextureParameter] {
            add(&[getter], &accepted(getter));
        }
        // A function that this version lacks fails for every enum.
        add(&[Getter::Query], &accepted(Getter::Query));
        add(&[0, 1, 2].map(Getter::Indexed), &accepted(Getter::Indexed(2)));
        let attribute_names = accepted(Getter::Attribute(1));
        for index in 0..16 {
            add(&[Getter::Attribute(index)], &attribute_names);
            add(&[Getter::AttributePointer(index)], &[glow::VERTEX_ATTRIB_ARRAY_POINTER]);
        }
        let per_unit =
            [glow::TEXTURE_BINDING_2D, glow::TEXTURE_BINDING_CUBE_MAP, glow::SAMPLER_BINDING];
        add(&[0, 1, 2, 3, 31].map(Getter::OnTextureUnit), &per_unit);
        assert!(keys.len() > 300, "the driver answered only {} questions", keys.len());
        Self(keys)
    }

    pub fn dump(&self) -> Dump {
        let values = self.0.iter().map(|(getter, name)| ((*getter, *name), get(*getter, *name)));
        let dump = Dump(values.collect());
        // SAFETY: a context is current.
        unsafe { gl!(GetError() -> u32) };
        dump
    }
}

fn get(getter: Getter, name: u32) -> [u32; 8] {
    let mut values = [0u32; 1100];
    let out = values.as_mut_ptr().cast::<c_void>();
    type Out = *mut c_void;
    // SAFETY: a context is current, and no state has more values than the buffer holds.
    unsafe {
        match getter {
            Getter::Plain => gl!(GetFloatv(name => u32, out => Out)),
            Getter::Switch => values[0] = gl!(IsEnabled(name => u32) -> u8).into(),
            Getter::Indexed(index) => gl!(GetIntegeri_v(name => u32, index => u32, out => Out)),
            Getter::Attribute(index) => {
                gl!(GetVertexAttribfv(index => u32, name => u32, out => Out))
            }
            Getter::AttributePointer(index) => {
                gl!(GetVertexAttribPointerv(index => u32, name => u32, out => Out))
            }
            Getter::TextureParameter => {
                gl!(GetTexParameterfv(glow::TEXTURE_2D => u32, name => u32, out => Out))
            }
            Getter::Query => gl!(GetQueryiv(name => u32, glow::CURRENT_QUERY => u32, out => Out)),
            Getter::OnTextureUnit(unit) => {
                let active = f32::from_bits(get(Getter::Plain, glow::ACTIVE_TEXTURE)[0]) as u32;
                gl!(ActiveTexture(glow::TEXTURE0 + unit => u32));
                gl!(GetFloatv(name => u32, out => Out));
                gl!(ActiveTexture(active => u32));
            }
        }
    }
    *values.first_chunk().unwrap()
}

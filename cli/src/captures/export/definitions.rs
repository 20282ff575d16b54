//! The `definitions` export: a row for each definition, and another each time that it changes.

use std::io::Result;

use tilescope_sampler::clock::to_ms;
use tilescope_sampler::model::{Catalog, Definition};

use super::device_name;
use super::sheet::Cell::{self, Count, Empty, Text};
use super::sheet::Sheet;
use crate::captures::input::Piece;

pub const HEADER: &str = "time_s,kind,id,name,source,device,unit,description";

pub fn rows(sheet: &mut Sheet<'_>, piece: &Piece<'_>) -> Result<()> {
    // What was defined before the range is still in force inside it.
    if !piece.range.overlaps(piece.batch.start_ns, u64::MAX) {
        return Ok(());
    }
    for definition in &piece.batch.definitions {
        let Some((kind, id, name, description)) = describe(definition) else { continue };
        let [source, device, unit] = columns_of_counter(definition, piece.catalog);
        let (time, id) =
            (piece.time(piece.batch.start_ns), id.map_or(Empty, |id| Count(id.into())));
        sheet.row(&[time, Text(kind), id, Text(name), source, device, unit, Text(&description)])?;
    }
    Ok(())
}

fn columns_of_counter<'a>(definition: &'a Definition, catalog: &'a Catalog) -> [Cell<'a>; 3] {
    let Definition::Counter(it) = definition else { return [Empty; 3] };
    [&it.info.source, device_name(catalog, it.device), &it.info.unit].map(Text)
}

/// `None` for what only the summary's JSON can hold.
fn describe(definition: &Definition) -> Option<(&'static str, Option<u32>, &str, String)> {
    Some(match definition {
        Definition::Review(_) | Definition::Explanation(_) => return None,
        Definition::Origin(it) => {
            let parts = [
                it.gl_renderer.clone(),
                it.gl_version.clone(),
                format!("period {} ms", to_ms(it.period_ns)),
                format!("monotonic {} ns is Unix time {} ns", it.start_ns, it.start_unix_ns),
            ];
            ("app", Some(it.pid).filter(|pid| *pid != 0), &it.app, joined(&parts))
        }
        Definition::Name(id, name) => ("name", Some(*id), name, String::new()),
        Definition::Counter(it) => {
            ("counter", Some(it.id), &it.info.name, it.info.description.to_string())
        }
        Definition::Device(id, it) => ("device", Some((*id).into()), &it.id, it.driver.to_string()),
        Definition::Thread(tid, name) => ("thread", Some(*tid), name, String::new()),
        Definition::Process(pid, name) => ("process", Some(*pid), name, String::new()),
        Definition::Source(it) => {
            let clock = format!("{} clock, offset by {} ns", it.clock, it.clock_offset_ns);
            let state = if it.working {
                ["working".into(), clock]
            } else {
                ["not working".into(), it.remedy.to_string()]
            };
            let [state, more] = state;
            ("source", None, &it.name, joined(&[state, it.detail.to_string(), more]))
        }
        Definition::RenderTarget(it) => {
            let size =
                format!("{}x{} px, framebuffer {}", it.width_px, it.height_px, it.framebuffer);
            ("render_target", Some(it.id), &it.format, size)
        }
        Definition::Program(it) => ("program", Some(it.id), "", format!("GL name {}", it.gl_name)),
        Definition::Tunable(name, value) => {
            ("tunable", None, name, format!("{value} ({})", value.valid()))
        }
    })
}

fn joined(parts: &[String]) -> String {
    parts.iter().filter(|part| !part.is_empty()).cloned().collect::<Vec<_>>().join("; ")
}

//! What a run is made with and on.

use elf::endian::NativeEndian;
use elf::file::{FileHeader, parse_ident};
use elf::note::{Note, NoteIterator};
use elf::segment::SegmentTable;

use crate::clock;
use crate::model::{Origin, WHOLE};
use crate::os::Glance;
use crate::settings::Config;
use crate::sources::Context;

pub(super) fn at_start(context: &Context, start_ns: u64) -> Origin {
    Origin {
        pid: context.own_pid.unwrap_or(WHOLE),
        app: context.own_pid.and_then(|pid| context.process_name(pid)).unwrap_or_default(),
        start_ns,
        start_unix_ns: clock::unix_ns().saturating_sub(clock::now_ns().saturating_sub(start_ns)),
        build_id: context.own_pid.and_then(|_| build_id()).unwrap_or_default(),
        board: board(context),
        ..Origin::default()
    }
}

pub(super) fn with_settings(origin: Origin, config: &Config) -> Origin {
    let [period_ns, budget_ns] =
        [config.period_ms, config.budget_ms.unwrap_or_default()].map(|it| it.as_nanos() as u64);
    Origin { period_ns, budget_ns, label: config.label.clone(), ..origin }
}

/// The device tree's model. A PC has none, and its product name does not say which CPU it has.
fn board(context: &Context) -> String {
    let line = |text: &str| text.trim_matches(['\0', '\n', '\t', ' ']).to_owned();
    let read = |path| context.read(path).ok().map(|text| line(&text));
    read("sys/firmware/devicetree/base/model").unwrap_or_else(|| {
        let cpus = read("proc/cpuinfo").unwrap_or_default();
        let cpu = cpus.lines().find_map(|it| it.strip_prefix("model name")?.split_once(':'));
        let parts = [read("sys/class/dmi/id/product_name"), cpu.map(|(_, name)| line(name))];
        Vec::from_iter(parts.into_iter().flatten().filter(|it| !it.is_empty())).join(", ")
    })
}

fn build_id() -> Option<String> {
    /// Linkers put the notes straight after the headers.
    const HEAD_BYTES: usize = 4096;
    let head = Glance::open("/proc/self/exe".as_ref()).ok()?.read(HEAD_BYTES).ok()?;
    let (ident, tail) = head.split_at_checked(elf::abi::EI_NIDENT)?;
    let file = FileHeader::<NativeEndian>::parse_tail(parse_ident(ident).ok()?, tail).ok()?;
    let segments = SegmentTable::new(NativeEndian, file.class, head.get(file.e_phoff as usize..)?);
    let segments = segments.into_iter().take(file.e_phnum.into());
    segments.filter(|it| it.p_type == elf::abi::PT_NOTE).find_map(|it| {
        let notes = head.get(it.p_offset as usize..)?.get(..it.p_filesz as usize)?;
        let mut notes = NoteIterator::new(NativeEndian, file.class, it.p_align as usize, notes);
        notes.find_map(|note| match note {
            Note::GnuBuildId(id) => Some(id.0.iter().map(|byte| format!("{byte:02x}")).collect()),
            _ => None,
        })
    })
}

//! The text of `/proc/PID/fdinfo/FD` for a DRM descriptor.

use std::collections::BTreeMap;

use crate::model::Text;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct EngineTotals {
    pub busy_ns: Option<u64>,
    pub busy_cycles: Option<u64>,
    /// A clock in the unit of `busy_cycles`.
    pub total_cycles: Option<u64>,
    /// How many identical engines share the name.
    pub capacity: Option<u64>,
    pub clock_hz: Option<u64>,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Usage<'a> {
    pub client_id: u64,
    pub engines: BTreeMap<&'a str, EngineTotals>,
    pub memory_bytes: Option<u64>,
}

const BYTES: &[(&str, u64)] = &[("", 1), ("KiB", 1 << 10), ("MiB", 1 << 20), ("GiB", 1 << 30)];
const HERTZ: &[(&str, u64)] = &[("Hz", 1), ("KHz", 1_000), ("MHz", 1_000_000)];
const COUNT: &[(&str, u64)] = &[("", 1)];
/// From best to worst. They describe the same memory, so only one kind is added up.
const MEMORY_KEYS: [&str; 3] = ["resident-", "memory-", "total-"];

fn quantity(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let (number, unit) = text.split_once(' ').unwrap_or((text, ""));
    let (_, factor) = units.iter().find(|(name, _)| *name == unit.trim())?;
    number.parse::<u64>().ok()?.checked_mul(*factor)
}

pub(super) fn parse(text: &str) -> Result<Usage<'_>, Text> {
    // A last line that ends in its unit is whole even without its line end.
    if !["\n", " ns", "Hz", "iB"].iter().any(|end| text.ends_with(end)) {
        return Err("fdinfo is empty or cut short".into());
    }
    let mut client_id = None;
    let mut engines = BTreeMap::<_, EngineTotals>::new();
    let mut memory_bytes = [None::<u64>; MEMORY_KEYS.len()];
    for (key, value) in text.lines().filter_map(|it| it.strip_prefix("drm-")?.split_once(':')) {
        let read = |units| {
            let value = quantity(value.trim(), units);
            value.map(Some).ok_or_else(|| Text::from("fdinfo has a value that is not a number"))
        };
        if key == "client-id" {
            client_id = read(COUNT)?;
        } else if let Some(name) = key.strip_prefix("engine-capacity-") {
            engines.entry(name).or_default().capacity = read(COUNT)?;
        } else if let Some(name) = key.strip_prefix("engine-") {
            engines.entry(name).or_default().busy_ns = read(&[("ns", 1)])?;
        } else if let Some(name) = key.strip_prefix("cycles-") {
            engines.entry(name).or_default().busy_cycles = read(COUNT)?;
        } else if let Some(name) = key.strip_prefix("total-cycles-") {
            engines.entry(name).or_default().total_cycles = read(COUNT)?;
        } else if let Some(name) = key.strip_prefix("curfreq-") {
            engines.entry(name).or_default().clock_hz = read(HERTZ)?;
        } else if let Some(kind) = MEMORY_KEYS.iter().position(|start| key.starts_with(start)) {
            let sum = memory_bytes[kind].unwrap_or(0);
            memory_bytes[kind] = read(BYTES)?.map(|bytes| bytes.saturating_add(sum));
        }
    }
    let client_id = client_id.ok_or(
        "this kernel's driver keeps no statistics in fdinfo; `tilescope probe` says what to do",
    )?;
    Ok(Usage { client_id, engines, memory_bytes: memory_bytes.into_iter().flatten().next() })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TEXT: &str = "pos:\t0\ndrm-driver:\txe\ndrm-client-id:\t31\ndrm-pdev:\t0000:03:00.0\n\
        drm-client-name:\ta:b\ndrm-total-vram0:\t9 MiB\ndrm-memory-gtt: \t3 KiB\n\
        drm-resident-gtt:   3 KiB\ndrm-resident-stolen-system0:\t2 MiB\n\
        drm-engine-video-enhance: \t123456 ns\ndrm-engine-capacity-video-enhance:\t2\n\
        drm-cycles-rcs:\t500\ndrm-total-cycles-rcs:\t9000\ndrm-curfreq-rcs:\t800 MHz\n";

    #[test]
    fn keys_that_begin_alike_are_told_apart() {
        let none = EngineTotals::default();
        let video = EngineTotals { busy_ns: Some(123_456), capacity: Some(2), ..none };
        let (busy_cycles, total_cycles, clock_hz) = (Some(500), Some(9000), Some(800_000_000));
        let rcs = EngineTotals { busy_cycles, total_cycles, clock_hz, ..none };
        let engines = [("video-enhance", video), ("rcs", rcs)].into();
        let expected = Usage { client_id: 31, engines, memory_bytes: Some((2 << 20) + 3072) };
        assert_eq!(parse(TEXT), Ok(expected));
        assert_eq!(parse(&TEXT.replace('\n', "\r\n")), parse(TEXT));
    }

    #[test]
    fn a_cut_file_never_gives_part_of_a_number() {
        for usage in (0..TEXT.len()).filter_map(|cut| parse(&TEXT[..cut]).ok()) {
            let engine = |name| usage.engines.get(name).copied().unwrap_or_default();
            assert_eq!(usage.client_id, 31);
            assert!(matches!(engine("video-enhance").busy_ns, None | Some(123_456)));
            assert!(matches!(engine("rcs").total_cycles, None | Some(9000)));
        }
    }

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn any_time_comes_back_among_foreign_lines(busy_ns: u64, junk in "[^d\n][^\n]*") {
            let text = format!("{junk}\ndrm-client-id: 1\ndrm-engine-gpu:\t{busy_ns} ns\n{junk}\n");
            prop_assert_eq!(parse(&text).unwrap().engines["gpu"].busy_ns, Some(busy_ns));
        }

        #[test]
        fn memory_is_exact_or_refused(mebibytes: u128, shift in 0..128u32) {
            let mebibytes = mebibytes >> shift;
            let text = format!("drm-client-id: 1\ndrm-total-memory: {mebibytes} MiB\n");
            let exact = mebibytes.checked_mul(1 << 20).and_then(|it| u64::try_from(it).ok());
            prop_assert_eq!(parse(&text).ok().and_then(|it| it.memory_bytes), exact);
        }
    }
}

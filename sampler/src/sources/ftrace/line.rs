//! One line of a text trace: `task-tid (tgid) [cpu] flags seconds: event: payload`.

use crate::clock::SECOND_NS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Line<'a> {
    pub task: &'a str,
    pub tid: u32,
    /// The process, in a trace that records it.
    pub tgid: Option<u32>,
    pub cpu: u32,
    pub time_ns: u64,
    pub event: &'a str,
    pub payload: &'a str,
}

impl<'a> Line<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        // A task's name can hold anything, brackets too.
        text.match_indices(" [")
            .find_map(|(at, _)| Self::parse_around(&text[..at], &text[at + 2..]))
    }

    fn parse_around(owner: &'a str, rest: &'a str) -> Option<Self> {
        let (cpu, rest) = rest.split_once("] ")?;
        let (stamp, rest) = rest.split_once(": ")?;
        let (event, payload) = rest.trim_start().split_once(':')?;
        let (owner, tgid) = match owner.trim_end().strip_suffix(')') {
            Some(owner) => owner.rsplit_once('(')?,
            None => (owner, ""),
        };
        let (task, tid) = owner.trim().rsplit_once('-')?;
        let mut stamp = stamp.split_whitespace().rev();
        Some(Self {
            task,
            tid: tid.parse().ok()?,
            tgid: tgid.trim().parse().ok(),
            cpu: cpu.parse().ok()?,
            // Only the flags may come before the time.
            time_ns: parse_seconds(stamp.next()?).filter(|_| stamp.count() <= 1)?,
            event,
            payload: payload.trim(),
        })
    }

    pub fn words(&self) -> impl Iterator<Item = &'a str> {
        self.payload.split([' ', ',']).filter(|word| !word.is_empty())
    }

    /// The value in `key=value`.
    pub fn field(&self, key: &str) -> Option<&'a str> {
        self.words().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.field(key)?.parse().ok()
    }
}

/// Exactly, which a float would not be on a machine that has been up for long.
pub(super) fn parse_seconds(text: &str) -> Option<u64> {
    let (whole, fraction) = text.split_once('.')?;
    let scale = 10u64.pow(9u32.checked_sub(fraction.len().try_into().ok()?)?);
    let (whole, fraction): (u32, u32) = (whole.parse().ok()?, fraction.parse().ok()?);
    Some(u64::from(whole) * SECOND_NS + u64::from(fraction) * scale)
}

/// How many events a line such as `CPU:1 [LOST 10 EVENTS]` says were lost; at least 1.
pub(super) fn parse_loss(text: &str) -> Option<u64> {
    let (_, note) = text.trim().strip_prefix("CPU")?.strip_suffix(']')?.split_once('[')?;
    let count = note.split(' ').find_map(|word| word.parse().ok());
    (note.starts_with("LOST ") || note.ends_with(" DROPPED")).then(|| count.unwrap_or(1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn both_tools_ways_of_noting_a_loss_are_read() {
        assert_eq!(parse_loss("CPU:1 [LOST 10 EVENTS]\n"), Some(10));
        assert_eq!(parse_loss("CPU:0 [LOST EVENTS]"), Some(1));
        assert_eq!(parse_loss("CPU:2 [7 EVENTS DROPPED]"), Some(7));
        assert_eq!(parse_loss("CPU-5 [001] 1.0: print: [3]"), None);
    }

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn any_task_name_and_any_layout_give_the_same_fields(
            task in "[!-~]([ :/()0-9a-z\\[\\]-]{0,13}[!-~])?",
            tgid in prop::sample::select(vec![("", None), ("(    77) ", Some(77)), ("(-------) ", None)]),
            flags in "|d\\.h1 |\\.\\.\\.\\.\\. ",
            seconds in 0u64..4_000_000_000,
            end in "|\r\n",
        ) {
            let text = format!("{task:>16}-950   {}[003] {flags} {seconds}.000125: ev:  a=1, b=x:y{end}", tgid.0);
            let time_ns = seconds * SECOND_NS + 125_000;
            let (task, tgid, payload) = (&*task, tgid.1, "a=1, b=x:y");
            let expected = Line { task, tid: 950, tgid, cpu: 3, time_ns, event: "ev", payload };
            prop_assert_eq!(Line::parse(&text), Some(expected));
        }
    }
}

//! Pairs PVRScope's timing packets into tasks.

use super::super::alignment::Alignment;
use super::super::tasks::{LONGEST_TASK_NS, TOO_MANY_TASKS, Task, TaskLoads};
use super::super::{DeviceWork, Report, rank};
use super::NAME;
use super::library::Packet;
use crate::clock::SECOND_NS;
use crate::model::{CounterInfo, Device, Engine, Event, Span, SpanKind, WHOLE};

/// By a packet's event number, halved. The two ray tracing cores have no engine of their own.
const CORES: [Engine; 4] = [Engine::Compute, Engine::Tiler, Engine::Renderer, Engine::TwoD];
const MAX_SPANS: usize = 50_000;
/// A task that ends this far from the present has a bogus time.
const MAX_AGE_NS: u64 = 30 * SECOND_NS;

const UNMATCHED: &str = "PVRScope lost the start or end of tasks; only one client can read a \
                         device, so stop any other";
const IMPOSSIBLE: &str = "PVRScope gave a task an impossible time, as it does after losing data";
const NO_SPM: &str = "PVRScope's timing packets do not tell partial renders from other tasks";

#[derive(Default)]
struct Core {
    begin: Option<Packet>,
    /// When its previous task ended. Until it has had one, an end without a begin is normal.
    last_end_ns: Option<i64>,
}

pub(super) struct Timing {
    cores: [Core; CORES.len()],
    pub alignment: Alignment,
    loads: TaskLoads,
    spans: Vec<Span>,
    unmatched: u64,
    impossible: u64,
    dropped_spans: u64,
    pub lost: u64,
}

impl Timing {
    pub fn new(own_pid: Option<u32>, now_ns: u64) -> Self {
        Self {
            cores: Default::default(),
            alignment: Alignment::default(),
            loads: TaskLoads::new(NAME, &CORES, own_pid, now_ns),
            spans: Vec::new(),
            unmatched: 0,
            impossible: 0,
            dropped_spans: 0,
            lost: 0,
        }
    }

    /// Takes packets that were read by `now_ns`. Returns whether any is from a new process.
    pub fn take(&mut self, packets: &[Packet], now_ns: u64) -> bool {
        self.alignment.observe(now_ns, packets.iter().map(|packet| packet.time_ns));
        let has_newcomer = packets
            .iter()
            .any(|it| (it.event as usize) < 2 * CORES.len() && !self.loads.knows(it.pid));
        for packet in packets {
            let index = packet.event as usize / 2;
            let Some(core) = self.cores.get_mut(index) else { continue };
            if packet.event % 2 == 0 {
                self.unmatched += u64::from(core.begin.replace(*packet).is_some());
                continue;
            }
            let free_ns = core.last_end_ns.replace(packet.time_ns);
            match core.begin.take() {
                Some(begin) if packet.pid == begin.pid || packet.pid == WHOLE => {
                    // A core does one thing at a time, so a start this early is a stale one.
                    let is_stale = free_ns.is_some_and(|free_ns| {
                        free_ns <= packet.time_ns && begin.time_ns + (SECOND_NS as i64) < free_ns
                    });
                    self.finish(CORES[index], begin, packet.time_ns, is_stale, now_ns);
                }
                Some(_) => self.unmatched += 2,
                None => self.unmatched += u64::from(free_ns.is_some()),
            }
        }
        has_newcomer
    }

    fn our_ns(&self, time_ns: i64) -> u64 {
        (time_ns + self.alignment.offset_ns()).max(0) as u64
    }

    fn finish(&mut self, engine: Engine, begin: Packet, end_ns: i64, is_stale: bool, now_ns: u64) {
        let is_possible = (0..=LONGEST_TASK_NS as i64).contains(&(end_ns - begin.time_ns));
        let (start_ns, end_ns) = (self.our_ns(begin.time_ns), self.our_ns(end_ns));
        if is_stale || !is_possible || end_ns > now_ns || end_ns + MAX_AGE_NS < now_ns {
            self.impossible += 1;
            return self.loads.spoil(0, IMPOSSIBLE);
        }
        self.loads.add(Task { engine, pid: begin.pid, start_ns, end_ns });
        if self.spans.len() < MAX_SPANS {
            let (kind, owner) = (SpanKind::Task, begin.pid);
            self.spans.push(Span { start_ns, end_ns, owner, kind, engine, ..Span::default() });
        } else {
            self.dropped_spans += 1;
        }
    }

    pub fn report(&mut self, device: &Device, report: &mut Report) {
        let mut running_since_ns = None::<u64>;
        for index in 0..CORES.len() {
            let Some(begin) = self.cores[index].begin else { continue };
            let start_ns = self.our_ns(begin.time_ns);
            if start_ns.abs_diff(report.now_ns) <= LONGEST_TASK_NS {
                running_since_ns = Some(running_since_ns.unwrap_or(u64::MAX).min(start_ns));
            }
        }
        self.loads.settle(device, running_since_ns, report);
        let spm = CounterInfo::load(NAME, Engine::Spm, "pvrscope tasks", "Not in the packets");
        report.add(Some(device), spm.per_process().ranked(rank::TASKS), WHOLE, Err(NO_SPM.into()));

        let work = |span: Span| DeviceWork {
            device: device.clone(),
            name: span.engine.label().into(),
            span,
        };
        report.work.extend(self.spans.drain(..).map(work));
        for (count, why) in [
            (&mut self.unmatched, UNMATCHED),
            (&mut self.impossible, IMPOSSIBLE),
            (&mut self.dropped_spans, TOO_MANY_TASKS),
        ] {
            if *count > 0 {
                self.lost += *count;
                let count = std::mem::take(count);
                report.events.push(Event::data_loss(report.previous_ns, report.now_ns, count, why));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::clock::MILLISECOND_NS as MS;
    use crate::model::Role;

    const START_MS: u64 = 3_000_000;
    const BEGIN: u32 = 4;
    const END: u32 = 5;

    /// Delivers renderer packets, then reports. Times are from the start.
    fn period(timing: &mut Timing, now_ms: u64, packets: &[(u32, i64, u32)]) -> Report {
        let packet = |&(event, ms, pid): &(u32, i64, u32)| Packet {
            event,
            time_ns: (START_MS as i64 + ms) * MS as i64,
            pid,
        };
        let mut report = Report::new(0, (START_MS + now_ms) * MS);
        timing.take(&Vec::from_iter(packets.iter().map(packet)), report.now_ns);
        timing.report(&Device::default(), &mut report);
        report
    }

    fn renderer_pct(report: &Report, pid: u32) -> Option<f64> {
        let is_it = |it: &&crate::sources::Reading| it.info.role == Role::Load(Engine::Renderer);
        report.readings.iter().filter(is_it).find(|it| it.pid == pid).unwrap().value.clone().ok()
    }

    #[test]
    fn unmatched_packets_are_dropped_and_counted() {
        let mut timing = Timing::new(None, START_MS * MS);
        let packets = [
            (END, 1, 7),
            (BEGIN, 5, 8),
            (BEGIN, 10, 7),
            (END, 40, 7),
            (END, 50, 8),
            (BEGIN, 119, 7),
        ];
        let report = period(&mut timing, 120, &packets);
        assert_eq!((renderer_pct(&report, 7), report.work.len()), (Some(30.0), 1));
        assert_eq!((report.events[0].count, &*report.events[0].text), (2, UNMATCHED));
    }

    #[test]
    fn a_bogus_interval_is_a_gap_and_the_next_window_is_right() {
        let mut timing = Timing::new(None, START_MS * MS);
        period(&mut timing, 120, &[(BEGIN, 90, 7), (END, 119, 7)]);
        let report = period(&mut timing, 220, &[(BEGIN, -2_566_532, 7), (END, 210, 7)]);
        assert_eq!((renderer_pct(&report, 7), report.work.len()), (None, 0));
        assert_eq!(report.events[0].text, IMPOSSIBLE);
        let report = period(&mut timing, 320, &[(BEGIN, 250, 7), (END, 275, 7)]);
        assert_eq!((renderer_pct(&report, 7), report.events.len()), (Some(25.0), 0));
    }

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn no_packets_give_an_impossible_load(
            packets in prop::collection::vec((0..14u32, -9000..9000i64, 0..3u32), 0..60),
        ) {
            let mut timing = Timing::new(None, START_MS * MS);
            for (index, packets) in packets.chunks(6).enumerate() {
                let report = period(&mut timing, 100 * (index as u64 + 1), packets);
                let mut loads = report.readings.iter().flat_map(|it| it.value.clone());
                prop_assert!(loads.all(|pct| (0.0..=100.0).contains(&pct)));
                prop_assert!(report.work.iter().all(|it| it.span.end_ns <= report.now_ns));
            }
        }
    }
}

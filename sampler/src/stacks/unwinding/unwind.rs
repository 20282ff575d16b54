//! From a copy of a stack to its functions, by the modules' unwind tables.

use std::rc::Rc;

use framehop::{ExplicitModuleSectionInfo, FrameAddress, Unwinder as _};

use super::image::Bytes;
use super::modules::{Loaded, Modules};
use crate::stacks::memory::Memory;
use crate::stacks::{Snapshot, StackFrame, Unwound};

const MAX_FRAMES: usize = 64;
/// A frame pointer that is not known. Unlike 0, it does not pass for the end of the stack.
const UNKNOWN: u64 = 1;
/// How far a lost frame pointer is searched for.
const SEARCH_BYTES: u64 = 16 << 10;
/// Without the bits that aarch64 signs a return address in.
const ADDRESS_BITS: u64 = (1 << 48) - 1;

type Registers = framehop::UnwindRegsNative;

/// The instruction before a return address.
enum Call {
    To(u64),
    Indirect,
}

cfg_select! {
    target_arch = "x86_64" => {
        fn registers(pc: u64, sp: u64, [fp, _]: [u64; 2]) -> Registers {
            Registers::new(pc, sp, fp)
        }

        fn frame_pointer(registers: &Registers) -> u64 {
            registers.bp()
        }

        fn call_before(address: u64, memory: &Memory) -> Option<Call> {
            let code: [u8; 7] = memory.read(address - 7, 7).try_into().ok()?;
            if let [_, _, 0xe8, distance @ ..] = code {
                let target = address.wrapping_add_signed(i32::from_le_bytes(distance).into());
                let is_stub = matches!(memory.read(target, 6)[..], [0xff, 0x25, ..] | [0xf3, 0x0f, 0x1e, 0xfa, 0xf2 | 0xff, 0xff | 0x25]);
                return Some(if is_stub { Call::Indirect } else { Call::To(target) });
            }
            let is_indirect = |at: usize| code[at] == 0xff && code[at + 1] >> 3 & 7 == 2;
            [0, 1, 3, 4, 5].into_iter().any(is_indirect).then_some(Call::Indirect)
        }
    }
    _ => {
        fn registers(_: u64, sp: u64, [fp, lr]: [u64; 2]) -> Registers {
            let mask = framehop::aarch64::PtrAuthMask(ADDRESS_BITS);
            Registers::new_with_ptr_auth_mask(mask, lr, sp, fp)
        }

        fn frame_pointer(registers: &Registers) -> u64 {
            registers.fp()
        }

        fn call_before(address: u64, memory: &Memory) -> Option<Call> {
            let [code] = memory.words(address - 4)?;
            let distance = i64::from((code << 6) as i32 >> 4);
            match code >> 26 {
                0b100101 => Some(Call::To((address - 4).wrapping_add_signed(distance))),
                _ => (code & 0xfeff_f000 == 0xd63f_0000).then_some(Call::Indirect),
            }
        }
    }
}

#[derive(Default)]
pub struct Unwinder {
    modules: Modules,
    tables: framehop::UnwinderNative<Bytes, framehop::MayAllocateDuringUnwind>,
    cache: framehop::CacheNative<framehop::MayAllocateDuringUnwind>,
    /// The modules that `tables` has, and the generation that they are of.
    added: (Vec<Rc<Loaded>>, u64),
}

impl Snapshot {
    fn word(&self, address: u64) -> Option<u64> {
        let bytes = self.bytes.get(address.checked_sub(self.sp)?.try_into().ok()?..)?;
        Some(u64::from_ne_bytes(*bytes.first_chunk()?))
    }
}

impl Unwinder {
    pub fn unwind(&mut self, snapshot: &Snapshot, memory: &Memory) -> Unwound {
        self.modules.doubt();
        let mut unwound = Unwound::default();
        let mut address = FrameAddress::InstructionPointer(snapshot.pc);
        let mut registers =
            registers(snapshot.pc, snapshot.sp, snapshot.others.unwrap_or([UNKNOWN, 0]));
        while unwound.frames.len() < MAX_FRAMES
            && self.modules.is_code(address.address_for_lookup())
        {
            let (pc, before) = (address.address_for_lookup(), registers);
            self.add_tables_for(pc, memory);
            let location = self.modules.locate(pc, memory);
            let start = pc - u64::from(location.offset);
            let mut read = |address| snapshot.word(address).ok_or(());
            let caller =
                self.tables.unwind_frame(address, &mut registers, &mut self.cache, &mut read);
            unwound.frames.push(StackFrame { location, base: registers.sp() });
            let lacks_registers = frame_pointer(&before) == UNKNOWN;
            let caller = match caller {
                Ok(Some(caller)) => caller,
                _ if lacks_registers && cfg!(target_arch = "aarch64") => {
                    self.follow_records(snapshot, before.sp(), memory, &mut unwound);
                    break;
                }
                Err(_) if lacks_registers => {
                    let is_ours =
                        |call: &Call| !matches!(call, Call::To(target) if *target != start);
                    let Some((record, [fp, caller], _)) =
                        self.find_record(snapshot, before.sp(), memory, is_ours)
                    else {
                        break;
                    };
                    registers = self::registers(caller, record + 16, [fp, caller]);
                    unwound
                        .frames
                        .last_mut()
                        .into_iter()
                        .for_each(|frame| frame.base = record + 16);
                    unwound.is_guessed = true;
                    caller
                }
                _ => break,
            };
            let Some(caller) = FrameAddress::from_return_address(caller) else { break };
            address = caller;
        }
        unwound
    }

    /// The nearest pair of a saved frame pointer and an address that follows a call.
    fn find_record(
        &self,
        snapshot: &Snapshot,
        sp: u64,
        memory: &Memory,
        is_wanted: impl Fn(&Call) -> bool,
    ) -> Option<(u64, [u64; 2], Call)> {
        (sp.next_multiple_of(16)..sp + SEARCH_BYTES).step_by(16).find_map(|record| {
            let (fp, caller) = (snapshot.word(record)?, snapshot.word(record + 8)? & ADDRESS_BITS);
            let is_chained =
                cfg!(target_arch = "x86_64") || fp > record && snapshot.word(fp).is_some();
            let call = (is_chained && self.modules.is_listed(caller))
                .then(|| call_before(caller, memory))??;
            is_wanted(&call).then_some((record, [fp, caller], call))
        })
    }

    /// On aarch64, `ioctl` and `syscall` keep their return address in a register that we lack. The
    /// nearest frame record is their caller's, and the call that made it says who that is.
    fn follow_records(
        &mut self,
        snapshot: &Snapshot,
        sp: u64,
        memory: &Memory,
        unwound: &mut Unwound,
    ) {
        let Some((mut record, _, call)) = self.find_record(snapshot, sp, memory, |_| true) else {
            return;
        };
        unwound.is_guessed = true;
        if let Call::To(start) = call {
            unwound
                .frames
                .push(StackFrame { location: self.modules.locate(start, memory), base: record });
        }
        while let Some((next, caller)) = snapshot.word(record).zip(snapshot.word(record + 8))
            && next > record
            && unwound.frames.len() < MAX_FRAMES
            && self.modules.is_listed(caller & ADDRESS_BITS)
        {
            let location = self.modules.locate((caller & ADDRESS_BITS) - 1, memory);
            unwound.frames.push(StackFrame { location, base: next });
            record = next;
        }
    }

    fn add_tables_for(&mut self, address: u64, memory: &Memory) {
        let loaded = self.modules.at(address, memory);
        let (added, generation) = &mut self.added;
        if std::mem::replace(generation, self.modules.generation) != self.modules.generation {
            added.drain(..).for_each(|old| self.tables.remove_module(old.addresses.start));
        }
        let Some(loaded) = loaded.filter(|new| !added.iter().any(|it| Rc::ptr_eq(it, new))) else {
            return;
        };
        let [(eh_frame_svma, eh_frame), (eh_frame_hdr_svma, eh_frame_hdr)] =
            [&loaded.image.eh_frame, &loaded.image.eh_frame_hdr]
                .map(|section| section.clone().map(|it| (it.addresses, it.bytes)).unzip());
        let sections = ExplicitModuleSectionInfo {
            base_svma: loaded.image.first_address,
            text_svma: None,
            text: None,
            stubs_svma: None,
            stub_helper_svma: None,
            got_svma: None,
            unwind_info: None,
            eh_frame_svma,
            eh_frame,
            eh_frame_hdr_svma,
            eh_frame_hdr,
            debug_frame: None,
            text_segment_svma: None,
            text_segment: None,
        };
        let addresses = loaded.addresses.clone();
        self.tables.add_module(framehop::Module::new(
            String::new(),
            addresses.clone(),
            addresses.start,
            sections,
        ));
        added.push(loaded);
    }
}

#[cfg(test)]
#[cfg(target_arch = "aarch64")]
mod tests {
    use super::*;
    use crate::stacks::memory::STACK_BYTES;

    // Stands for `ioctl`: it saves nothing, and is left with only what the kernel tells of a sleeper.
    #[allow(unsafe_code)]
    #[unsafe(naked)]
    extern "C" fn own_pc_and_sp() -> u128 {
        std::arch::naked_asm!(".cfi_startproc", "adr x0, .", "mov x1, sp", "ret", ".cfi_endproc")
    }

    #[inline(never)]
    fn sleeper(memory: &Memory) -> Snapshot {
        let both = own_pc_and_sp();
        let (pc, sp) = (both as u64, (both >> 64) as u64);
        Snapshot { pc, sp, others: None, bytes: memory.read(sp, STACK_BYTES) }
    }

    /// The test itself may be inlined into its harness.
    #[inline(never)]
    fn caller(memory: &Memory) -> Snapshot {
        std::hint::black_box(sleeper(memory))
    }

    #[test]
    fn a_sleeper_with_no_frame_pointer_and_no_link_register_still_gives_its_callers() {
        let memory = Memory::open().unwrap();
        let unwound = Unwinder::default().unwind(&caller(&memory), &memory);
        let names = Vec::from_iter(
            unwound.frames.iter().map(|it| it.location.function.name.rsplit("::").next().unwrap()),
        );
        assert_eq!(names[1..3], ["sleeper", "caller"], "{names:?}");
    }
}

//! Device, pitched and pinned memory.

use std::ptr;

use rgpusim_remoting::{Answer, Buffer, Call};

use super::Out;
use crate::runtime::{Caller, DEVICE};
use crate::status::{ALREADY_REGISTERED, INVALID_VALUE, NOT_REGISTERED, OUT_OF_MEMORY, Outcome, require};
use crate::tables::{Allocation, Pinned};

/// NVIDIA's runtime aligns rows to this.
const PITCH_ALIGNMENT: usize = 512;

/// The start of `cudaPointerAttributes`.
#[repr(C)]
struct PointerAttributes {
    /// Unregistered, on the host, or on a device.
    kind: u32,
    device: i32,
    on_device: usize,
    on_host: usize,
}

export! { caller;
    cudaMalloc(start: Out<usize>, len: usize) => allocate(caller, DEVICE.get(), &start, len);
    cudaMallocAsync | cudaMallocAsync_ptsz(start: Out<usize>, len: usize, stream: usize) =>
        caller.stream(stream).and_then(|stream| allocate(caller, stream.gpu, &start, len));
    cudaMallocPitch(start: Out<usize>, pitch: Out<usize>, width: usize, height: usize) => {
        let padded = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(OUT_OF_MEMORY)?;
        pitch.set(padded).and_then(|()| allocate(caller, DEVICE.get(), &start, padded.saturating_mul(height)))
    };
    cudaFree(start: usize) => free(caller, start);
    cudaFreeAsync | cudaFreeAsync_ptsz(start: usize, _stream: usize) => free(caller, start);
    cudaMemGetInfo(free: Out<usize>, total: Out<usize>) => {
        let (left, all) = caller.ask(Call::MemoryInfo, Answer::pair)?;
        free.offer(left as usize);
        total.offer(all as usize);
        Ok(())
    };

    cudaMallocHost(start: Out<usize>, len: usize) => allocate_pinned(caller, &start, len, 0);
    cudaHostAlloc(start: Out<usize>, len: usize, flags: u32) => allocate_pinned(caller, &start, len, flags);
    cudaFreeHost(start: usize) => free_pinned(caller, start);
    cudaHostRegister(start: usize, len: usize, flags: u32) => register(caller, start, len, flags);
    cudaHostUnregister(start: usize) => unpin(caller, start, true).map(drop);
    cudaHostGetFlags(flags: Out<u32>, address: usize) =>
        flags.set(caller.tables().pinned_at(address, 1).ok_or(INVALID_VALUE)?.flags);
    cudaPointerGetAttributes(into: Out<PointerAttributes>, address: usize) => into.set(attributes(caller, address));
}

fn allocate(caller: &Caller, gpu: usize, start: &Out<usize>, len: usize) -> Outcome {
    start.set(0)?;
    if len > 0 {
        let address = caller.on(gpu, |turn| turn.ask(Call::Allocate(len), Answer::number))? as usize;
        caller.tables().add_memory(address, Allocation { gpu, len, is_variable: false });
        start.offer(address);
    }
    Ok(())
}

fn free(caller: &Caller, start: usize) -> Outcome {
    // Programs free nothing to start the context.
    if start == 0 {
        return caller.on(DEVICE.get(), |_| Ok(()));
    }
    let gpu = caller.tables().remove_memory(start)?;
    caller.tell(gpu, Call::Free(Buffer(start as u64)))
}

/// It never meets a GPU, so it need not be locked. Its pages are there at once, as those of pinned memory are.
fn allocate_pinned(caller: &Caller, start: &Out<usize>, len: usize, flags: u32) -> Outcome {
    start.set(0)?;
    if len > 0 {
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_POPULATE);
        // SAFETY: the mapping is new.
        let address = unsafe { libc::mmap(ptr::null_mut(), len, access, kind, -1, 0) };
        require(address != libc::MAP_FAILED, OUT_OF_MEMORY)?;
        caller
            .tables()
            .pinned
            .insert(address.expose_provenance(), Pinned { len, flags, gpu: DEVICE.get(), is_registered: false });
        start.offer(address.addr());
    }
    Ok(())
}

fn free_pinned(caller: &Caller, start: usize) -> Outcome {
    if start != 0 {
        let len = unpin(caller, start, false)?;
        // SAFETY: we mapped it, and its copies are done.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut(start), len) };
    }
    Ok(())
}

fn register(caller: &Caller, start: usize, len: usize, flags: u32) -> Outcome {
    require(start != 0 && len > 0, INVALID_VALUE)?;
    let mut tables = caller.tables();
    let before = tables.pinned.range(..start.saturating_add(len)).next_back();
    require(before.is_none_or(|(other, pinned)| other + pinned.len <= start), ALREADY_REGISTERED)?;
    tables.pinned.insert(start, Pinned { len, flags, gpu: DEVICE.get(), is_registered: true });
    Ok(())
}

/// Waits for the copies that may use it, and gives its length.
fn unpin(caller: &Caller, start: usize, is_registered: bool) -> Outcome<usize> {
    let pinned = caller.tables().pinned.get(&start).copied().filter(|pinned| pinned.is_registered == is_registered);
    let len = pinned.ok_or(if is_registered { NOT_REGISTERED } else { INVALID_VALUE })?.len;
    caller.synchronize_all()?;
    caller.tables().pinned.remove(&start);
    Ok(len)
}

fn attributes(caller: &Caller, address: usize) -> PointerAttributes {
    let tables = caller.tables();
    match (tables.memory_at(address), tables.pinned_at(address, 1)) {
        (Some((_, found)), _) => {
            PointerAttributes { kind: 2, device: found.gpu as i32, on_device: address, on_host: 0 }
        }
        (_, Some(found)) => PointerAttributes { kind: 1, device: found.gpu as i32, on_device: 0, on_host: address },
        _ => PointerAttributes { kind: 0, device: -2, on_device: 0, on_host: address },
    }
}

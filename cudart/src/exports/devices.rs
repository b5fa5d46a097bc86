//! Devices, versions and errors.

use std::ffi::c_char;

use rgpusim_remoting::{Answer, Call, Point};

use super::Out;
use crate::properties::{attribute, device_prop};
use crate::runtime::{self, Caller, DEVICE, LAST_ERROR};
use crate::status::{INVALID_VALUE, NO_PEER_ACCESS, Outcome, PEER_NOT_ENABLED, Status, require, words};

/// The newest release that this library was checked against, for the name under which it is linked.
const VERSION: i32 = if cfg!(cuda_12) { 12_090 } else { 13_000 };

export! { caller;
    cudaGetDeviceCount(count: Out<i32>) => count.set(caller.gpus().len() as i32);
    cudaGetDevice(device: Out<i32>) => device.set(DEVICE.get() as i32);
    cudaSetDevice(device: i32) => set_device(caller, device);
    cudaInitDevice(device: i32, _device_flags: u32, _flags: u32) => caller.on(caller.numbered(device)?.number, |_| Ok(()));
    cudaGetDeviceProperties(into: Out<u8>, device: i32) =>
        into.set_bytes(&device_prop(&caller.numbered(device)?.properties, 13));
    cudaGetDeviceProperties_v2(into: Out<u8>, device: i32) =>
        into.set_bytes(&device_prop(&caller.numbered(device)?.properties, 12));
    cudaDeviceGetAttribute(value: Out<i32>, number: u32, device: i32) =>
        value.set(attribute(&caller.numbered(device)?.properties, number as usize).ok_or(INVALID_VALUE)?);
    cudaDeviceGetPCIBusId(text: Out<u8>, len: i32, device: i32) => bus_id(caller, &text, len, device);
    cudaDeviceSynchronize() => caller.tell(DEVICE.get(), Call::Synchronize(Point::Device));
    cudaThreadSynchronize() => caller.tell(DEVICE.get(), Call::Synchronize(Point::Device));
    cudaDeviceReset() => caller.reset();
    cudaThreadExit() => caller.reset();
    cudaDeviceGetLimit(value: Out<u64>, limit: u32) => value.set(caller.ask(Call::Limit(limit), Answer::number)?);
    cudaDeviceSetLimit(limit: u32, value: usize) => caller.tell(DEVICE.get(), Call::SetLimit(limit, value));
    cudaDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) =>
        caller.numbered(device).and(caller.numbered(peer)).and_then(|_| can.set(0));
    cudaDeviceEnablePeerAccess(peer: i32, _flags: u32) => caller.numbered(peer).and(Err(NO_PEER_ACCESS));
    cudaDeviceDisablePeerAccess(peer: i32) => caller.numbered(peer).and(Err(PEER_NOT_ENABLED));
    cudaRuntimeGetVersion(version: Out<i32>) => version.set(VERSION);
    cudaDriverGetVersion(version: Out<i32>) => version.set(caller.gpu().properties.driver_version);

    // These are hints, which change no result and are not followed.
    cudaSetDeviceFlags(_flags: u32) => Ok(());
    cudaGetDeviceFlags(flags: Out<u32>) => flags.set(0);
    cudaDeviceGetCacheConfig(preference: Out<u32>) => preference.set(0);
    cudaDeviceSetCacheConfig(_preference: u32) => Ok(());
    cudaDeviceSetSharedMemConfig(_bank_size: u32) => Ok(());
    cudaProfilerStart() => Ok(());
    cudaProfilerStop() => Ok(());
}

/// As CUDA does, it starts the device's context, so that a program's timings need not hold that.
fn set_device(caller: &Caller, device: i32) -> Outcome {
    DEVICE.set(caller.numbered(device)?.number);
    caller.on(DEVICE.get(), |_| Ok(()))
}

fn bus_id(caller: &Caller, text: &Out<u8>, len: i32, device: i32) -> Outcome {
    let properties = &caller.numbered(device)?.properties;
    let [domain, bus, slot] = [50, 33, 34].map(|number| properties.attribute(number));
    let id = format!("{domain:04X}:{bus:02X}:{slot:02X}.0\0");
    require(len >= id.len() as i32, INVALID_VALUE).and_then(|()| text.set_bytes(id.as_bytes()))
}

fn last_error(name: &'static str) -> Status {
    runtime::call(name, false, |caller| caller.gpu().check());
    LAST_ERROR.get()
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetLastError() -> Status {
    last_error("cudaGetLastError");
    LAST_ERROR.take()
}

#[unsafe(no_mangle)]
extern "C" fn cudaPeekAtLastError() -> Status {
    last_error("cudaPeekAtLastError")
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorName(status: Status) -> *const c_char {
    words(status).0.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorString(status: Status) -> *const c_char {
    words(status).1.as_ptr()
}

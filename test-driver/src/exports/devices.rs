//! Devices and their properties.

use std::ffi::{CStr, c_char};

use super::{Out, give, global};
use crate::{code, device};

const NAME: &CStr = c"test driver (not a GPU)";

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: Out<i32>) -> u32 {
    global("cuDeviceGetCount", |_| give(count, *device::COUNT))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(device: Out<i32>, ordinal: i32) -> u32 {
    global("cuDeviceGet", |_| give(device, device::handle(ordinal).ok_or(code::INVALID_DEVICE)?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, len: i32, device: i32) -> u32 {
    device::ordinal(device);
    assert!(len > NAME.count_bytes() as i32);
    global("cuDeviceGetName", |_| {
        // SAFETY: `name` has `len` bytes.
        unsafe { name.copy_from(NAME.as_ptr(), NAME.count_bytes() + 1) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, device: i32) -> u32 {
    global("cuDeviceGetUuid_v2", |_| {
        uuid.write(*b"test driver ....")[12..].copy_from_slice(&device::ordinal(device).to_be_bytes());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: i32) -> u32 {
    device::ordinal(device);
    global("cuDeviceTotalMem_v2", |_| give(bytes, device::MEMORY))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(value: Out<u32>, attribute: u32, device: i32) -> u32 {
    global("cuDeviceGetAttribute", |_| {
        give(value, device::attribute(attribute, device::ordinal(device)).ok_or(code::INVALID_VALUE)?)
    })
}

//! Finds the driver and a GPU, or says what is missing.

use cudarc::driver::sys::{self, CUdevice, CUresult};

use super::driver::{FUNCTIONS, Failure, call, numbered};
use crate::{Description, Error, Properties, Result};

/// CUDA 12.0, whose bindings we use, as the driver counts: 1000 major + 10 minor.
const OLDEST_DRIVER: i32 = 12_000;
/// More than CUDA 13 has.
const ATTRIBUTES: u32 = 192;

/// A GPU of a driver that is loaded, is initialised and has every function that we call.
pub(super) struct Gpu {
    pub(super) device: CUdevice,
    pub(super) description: Description,
    version: i32,
}

impl Gpu {
    pub(super) fn new(ordinal: u8) -> Result<Self> {
        load_library()?;
        let (mut version, mut device, mut name) = (0, 0, [0u8; 256]);
        // SAFETY: the function is there, and writes one integer. It needs no `cuInit`.
        unsafe { call!(cuDriverGetVersion(&mut version)) }.map_err(explain)?;
        if version < OLDEST_DRIVER {
            let (found, needed) = (cuda_version(version), cuda_version(OLDEST_DRIVER));
            return Err(unavailable(&format!(
                "the NVIDIA driver is too old: it has {found}, and {needed} (driver 525) or later is needed"
            )));
        }
        // SAFETY: the functions are there, and each writes no more than it is given.
        unsafe {
            call!(cuInit(0)).map_err(explain)?;
            call!(cuDeviceGet(&mut device, ordinal.into())).map_err(explain)?;
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32, device)).map_err(explain)?;
        }
        let name = String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned();
        // What is measured on an imitation of the driver must not pass for a GPU's.
        let is_stand_in = name.contains("not a GPU");
        Ok(Self { device, description: Description { name, driver: cuda_version(version), is_stand_in }, version })
    }

    pub(super) fn count() -> Result<u8> {
        let mut count = 0;
        // SAFETY: it writes one integer.
        unsafe { call!(cuDeviceGetCount(&mut count)) }?;
        Ok(count.try_into().unwrap_or(u8::MAX))
    }

    pub(super) fn properties(&self) -> Result<Properties> {
        let (mut uuid, mut memory) = (sys::CUuuid { bytes: [0; 16] }, 0);
        // SAFETY: each writes one value of the type given, and the driver checks an attribute's number.
        let attributes = unsafe {
            call!(cuDeviceGetUuid_v2(&mut uuid, self.device))?;
            call!(cuDeviceTotalMem_v2(&mut memory, self.device))?;
            let attribute = |number: u32| {
                let mut value = 0;
                numbered!(cuDeviceGetAttribute(&raw mut value, number, self.device)).ok().map(|()| value)
            };
            (0..ATTRIBUTES).map(attribute).collect()
        };
        let (description, uuid) = (self.description.clone(), uuid.bytes.map(|byte| byte.to_ne_bytes()[0]));
        Ok(Properties { description, driver_version: self.version, uuid, memory, attributes })
    }

    /// The error for a GPU that is there and does not run our kernels.
    pub(super) fn unusable(&self, cause: &Error) -> Error {
        unavailable(&format!("cannot run a kernel on {}: {cause}", self.description))
    }
}

fn load_library() -> Result<()> {
    // SAFETY: this runs the initialisers of libcuda, which we trust as every CUDA program does.
    if !unsafe { sys::is_culib_present() } {
        return Err(unavailable("no NVIDIA driver was found: libcuda.so.1 is not on the library path"));
    }
    // SAFETY: as above, and the symbol is only looked up.
    let is_missing = |name: &&str| unsafe { sys::culib().get::<unsafe extern "C" fn()>(name.as_bytes()) }.is_err();
    match FUNCTIONS.split_whitespace().find(is_missing) {
        Some(name) => Err(unavailable(&format!("the libcuda that was found is too old or no driver: it lacks {name}"))),
        None => Ok(()),
    }
}

fn cuda_version(number: i32) -> String {
    format!("CUDA {}.{}", number / 1000, number % 1000 / 10)
}

fn explain(failure: Failure) -> Error {
    let what = if failure.is(CUresult::CUDA_ERROR_STUB_LIBRARY) {
        "the libcuda that was found is the toolkit's stub, not a driver: take its `stubs` folder off LD_LIBRARY_PATH"
            .into()
    } else if failure.is(CUresult::CUDA_ERROR_NO_DEVICE) || failure.is(CUresult::CUDA_ERROR_INVALID_DEVICE) {
        match std::env::var_os("CUDA_VISIBLE_DEVICES") {
            Some(choice) => format!("the NVIDIA driver shows no GPU with CUDA_VISIBLE_DEVICES={choice:?}"),
            None => "the NVIDIA driver shows no GPU: a batch job or a container has to ask for one".into(),
        }
    } else if failure.is(CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH) {
        "libcuda does not match the NVIDIA kernel module, as after an update with no restart".into()
    } else {
        format!("the NVIDIA driver does not start: {failure}")
    };
    unavailable(&what)
}

fn unavailable(what: &str) -> Error {
    Error::Unavailable(format!(
        "{what}\n  `nvidia-smi` lists this machine's driver and GPUs, and CUDA_VISIBLE_DEVICES picks the GPU\n  \
         `--server HOST:PORT` uses a GPU elsewhere\n  to measure, `--device host` uses the stand-in, which is no GPU"
    ))
}

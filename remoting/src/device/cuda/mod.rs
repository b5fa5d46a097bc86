//! A GPU, through the CUDA driver, which is loaded at run time.
//!
//! This calls cudarc's plain bindings. Its safe layer adds events and pooled allocation, which would be measured too.

#![allow(unsafe_code)]

mod context;
mod copies;
mod driver;
mod gpu;
mod host_memory;
mod kernels;
mod modules;
mod owner;
mod work_rate;

use self::context::CudaContext;
use self::gpu::Gpu;
use super::Backend;
use crate::{Context, Description, Properties, Result};

pub(crate) struct Cuda {
    gpu: Gpu,
    /// Of the work kernel, with the first GPU to itself.
    pub(crate) steps_per_second: f64,
}

impl Cuda {
    /// It measures the work kernel's rate, unless that is known.
    pub(crate) fn new(ordinal: u8, steps_per_second: Option<f64>) -> Result<Self> {
        let gpu = Gpu::new(ordinal)?;
        let measure = || work_rate::measure(&gpu).map_err(|cause| gpu.unusable(&cause));
        Ok(Self { steps_per_second: steps_per_second.map_or_else(measure, Ok)?, gpu })
    }

    pub(crate) fn description(&self) -> Description {
        self.gpu.description.clone()
    }

    pub(super) fn properties(&self) -> Result<Properties> {
        self.gpu.properties()
    }

    /// All of the driver's GPUs, if it can run programs.
    pub(crate) fn gpus(&self) -> Result<Vec<Properties>> {
        modules::check_driver(&self.gpu)?;
        (0..Gpu::count()?).map(|ordinal| Gpu::new(ordinal)?.properties()).collect()
    }
}

impl Backend for Cuda {
    fn describe(&self) -> Description {
        self.description()
    }

    fn open(&self) -> Result<Box<dyn Context>> {
        Ok(Box::new(CudaContext::new(&self.gpu, self.steps_per_second)?))
    }

    fn as_cuda(&self) -> Option<&Cuda> {
        Some(self)
    }
}

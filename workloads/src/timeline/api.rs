//! What each function of CUDA's runtime, CUDA's driver and HIP needs from a remote GPU.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A client answers it from what it knows already.
    Local,
    /// Asks whether work has ended, without waiting for it.
    Query,
    /// Sent without waiting.
    Async,
    /// Sent without waiting, and marks a place in a stream.
    Record,
    /// Sent without waiting, and makes one stream wait for another.
    Fence,
    /// Needs the server's answer, but waits for no GPU work.
    Reply,
    /// Waits for its own copy, unless that is from device to device.
    Copy,
    /// Waits for one stream, or up to a place in it.
    Wait,
    /// May wait for any of the work before it.
    Release,
    /// Waits for all the work before it.
    WaitAll,
}

impl Role {
    pub(super) fn is_async(self) -> bool {
        matches!(self, Self::Async | Self::Record | Self::Fence)
    }

    pub(super) fn waits_for_earlier_work(self) -> bool {
        matches!(self, Self::Wait | Self::Release | Self::WaitAll)
    }
}

/// Names without `cuda`, `cu` or `hip`. A `*` stands for any text, and the first match holds.
///
/// Checked against NVIDIA's "API synchronization behavior" (CUDA 12.2): a copy without `Async` waits unless it is from
/// device to device, and a memset of device memory never does. By the runtime's reference, `cudaStreamDestroy`,
/// `cudaEventDestroy` and `cudaFreeAsync` return at once, and `cudaFree` may synchronise. Traces show that freeing
/// pinned memory does too. An `Async` copy of pageable
/// memory may wait too, which its name cannot tell. Which of the calls that wait for no work are `Local`, `Async` or
/// `Reply` is the design of a remoting layer, and no promise of CUDA's.
const ROLES: [(Role, &str); 10] = [
    (Role::Query, "EventQuery StreamQuery"),
    (Role::Record, "EventRecord*"),
    (Role::Fence, "StreamWaitEvent"),
    (
        Role::WaitAll,
        "DeviceSynchronize CtxSynchronize ThreadSynchronize DeviceReset ThreadExit CtxDestroy DevicePrimaryCtxReset",
    ),
    (Role::Wait, "StreamSynchronize EventSynchronize"),
    (
        Role::Release,
        "Free MemFree FreeArray ArrayDestroy FreeMipmappedArray FreeHost HostFree MemFreeHost HostUnregister \
         MemHostUnregister",
    ),
    (
        Role::Local,
        "GetLastError PeekAtLastError ExtGetLastError GetError* DriverGetVersion RuntimeGetVersion GetProcAddress \
         GetDriverEntryPoint* GetExportTable GetDevice* SetDevice ChooseDevice DeviceGet* DeviceTotalMem \
         DeviceComputeCapability DeviceCanAccessPeer DevicePrimaryCtxGetState CtxGet* CtxSetCurrent CtxPushCurrent \
         CtxPopCurrent FuncGet* KernelGet* GetFuncBySymbol GetKernel Occupancy* ModuleOccupancy* ModuleGetLoadingMode \
         PointerGetAttribute* MemGetAddressRange MemGetAllocationGranularity StreamIsCapturing StreamGet* \
         ThreadExchangeStreamCaptureMode HostAlloc HostMalloc MallocHost MemAllocHost MemHostAlloc HostRegister \
         HostGet* MemHostRegister MemHostGet* ConfigureCall \
         SetupArgument PushCallConfiguration PopCallConfiguration CreateChannelDesc TensorMapEncode* Profiler*",
    ),
    (
        Role::Async,
        "Launch* ModuleLaunch* ExtLaunch* ExtModuleLaunchKernel HccModuleLaunchKernel GraphLaunch GraphUpload \
         Memcpy*Async Memset* MemPrefetch* MemAdvise FreeAsync MemFreeAsync EventDestroy StreamDestroy \
         StreamAddCallback StreamAttachMemAsync StreamSetAttribute StreamWriteValue* StreamWaitValue* StreamBatchMemOp \
         StreamBeginCapture* StreamUpdateCaptureDependencies FuncSet* KernelSet* GraphDestroy GraphExecDestroy \
         Graph*SetParams GraphRetainUserObject UserObjectRelease DestroyTextureObject DestroySurfaceObject \
         TexObjectDestroy UnbindTexture",
    ),
    (Role::Copy, "Memcpy*"),
    (
        Role::Reply,
        "Init InitDevice Malloc* ExtMallocWithFlags MemAlloc* MemCreate MemRelease MemMap MemUnmap MemSetAccess \
         MemAddressReserve MemAddressFree MemGetInfo MemPool* MemExportToShareableHandle MemImportFromShareableHandle \
         ArrayCreate Array3DCreate EventCreate* EventElapsedTime StreamCreate* StreamEndCapture CtxCreate CtxSet* \
         DevicePrimaryCtxRetain DevicePrimaryCtxRelease DeviceSet* SetDeviceFlags DeviceEnablePeerAccess \
         DeviceDisablePeerAccess CtxEnablePeerAccess ModuleLoad* ModuleUnload ModuleGet* LibraryLoad* LibraryUnload \
         LibraryGet* Link* GetSymbol* GraphCreate GraphClone GraphAdd* GraphGet* GraphNodeGet* GraphInstantiate* \
         GraphExecUpdate UserObjectCreate Ipc* CreateTextureObject CreateSurfaceObject TexObjectCreate BindTexture*",
    ),
];

/// `None` for a function that the table lacks. This scans the table, so ask once for each name.
pub(super) fn role(name: &str) -> Option<Role> {
    let name = plain_name(name).trim_start_matches('_');
    let name = ["cuda", "cu", "hip"].iter().find_map(|prefix| name.strip_prefix(prefix))?;
    let matches = |pattern: &str| match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => name == pattern,
    };
    ROLES.iter().find(|(_, patterns)| patterns.split_whitespace().any(matches)).map(|&(role, _)| role)
}

/// Without the suffixes of versions (`_v7000`, HIP's `R0600`) and of per-thread default streams.
pub(super) fn plain_name(mut name: &str) -> &str {
    loop {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let suffixes: &[&str] = if stem.len() < name.len() { &["_v", "R"] } else { &["_ptsz", "_ptds", "_spt"] };
        match suffixes.iter().find_map(|suffix| stem.strip_suffix(suffix)) {
            Some(shorter) => name = shorter,
            None => return name,
        }
    }
}

//! The imitated devices, whose limits are those of compute capability 8.0 in CUDA's programming guide.

use std::env;
use std::sync::LazyLock;

pub(crate) const MEMORY: usize = 4 << 30;
pub(crate) const THREADS_PER_BLOCK: u32 = 1024;
pub(crate) const LARGEST_BLOCK: [u32; 3] = [1024, 1024, 64];
pub(crate) const LARGEST_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
/// For a kernel that has not asked for more.
pub(crate) const SHARED_PER_BLOCK: u32 = 48 << 10;
pub(crate) const MOST_SHARED_PER_BLOCK: u32 = 163 << 10;
const RESERVED_SHARED_PER_BLOCK: u32 = 1 << 10;
const SHARED_PER_MULTIPROCESSOR: u32 = 164 << 10;
const THREADS_PER_MULTIPROCESSOR: u32 = 2048;
const BLOCKS_PER_MULTIPROCESSOR: u32 = 32;
const WARP: u32 = 32;
/// The least and the greatest.
pub(crate) const PRIORITIES: (i32, i32) = (0, -5);
/// By `CUlimit`: stack, `printf` buffer, heap, depth of waits, pending launches, L2 fetch, persisting L2.
pub(crate) const DEFAULT_LIMITS: [usize; 7] = [1024, 1 << 20, 8 << 20, 2, 2048, 64, 0];
/// A handle is not its ordinal, so that mixing the two up shows.
const FIRST_HANDLE: i32 = 7;

pub(crate) static COUNT: LazyLock<i32> = LazyLock::new(|| {
    env::var("TEST_DRIVER_GPUS").map_or(1, |count| count.parse().expect("TEST_DRIVER_GPUS is a number"))
});

pub(crate) fn handle(ordinal: i32) -> Option<i32> {
    (0..*COUNT).contains(&ordinal).then(|| FIRST_HANDLE + ordinal)
}

pub(crate) fn ordinal(handle: i32) -> u32 {
    assert!((FIRST_HANDLE..FIRST_HANDLE + *COUNT).contains(&handle), "there is no such device");
    (handle - FIRST_HANDLE) as u32
}

/// The value of a `CUdevice_attribute`.
pub(crate) fn attribute(attribute: u32, ordinal: u32) -> Option<u32> {
    Some(match attribute {
        1 => THREADS_PER_BLOCK,
        2..=4 => LARGEST_BLOCK[attribute as usize - 2],
        5..=7 => LARGEST_GRID[attribute as usize - 5],
        8 => SHARED_PER_BLOCK,
        9 => 64 << 10, // constant memory
        10 => WARP,
        11 => i32::MAX as u32, // pitch
        12 | 82 => 65_536,     // registers
        13 | 36 => 1_000_000,  // clocks, in kHz
        14 | 30 => 512,        // alignment of textures and surfaces
        16 => 4,               // multiprocessors: few, so that grids sized by them stay cheap
        33 => 1 + ordinal,     // PCI bus
        37 => 256,             // bits of the memory bus
        38 => 4 << 20,         // L2 cache
        39 => THREADS_PER_MULTIPROCESSOR,
        40 => 2,  // copy engines
        51 => 32, // alignment of a texture's pitch
        75 => 8,  // compute capability, major
        81 => SHARED_PER_MULTIPROCESSOR,
        87 => 2, // single to double precision
        97 => MOST_SHARED_PER_BLOCK,
        106 => BLOCKS_PER_MULTIPROCESSOR,
        111 => RESERVED_SHARED_PER_BLOCK,
        // Sizes of textures and surfaces.
        21..=29 | 42 | 43 | 45..=49 | 52..=74 | 77 => 16_384,
        // Features that every such GPU has.
        15 | 19 | 31 | 41 | 78..=80 | 83 | 90 | 95 | 99 | 126 => 1,
        _ if (1..=150).contains(&attribute) => 0,
        _ => return None,
    })
}

/// How many blocks fit on a multiprocessor. Registers never limit it.
pub(crate) fn resident_blocks(threads: u32, shared_bytes: u32) -> u32 {
    let by_threads = THREADS_PER_MULTIPROCESSOR / threads.next_multiple_of(WARP);
    let by_memory = SHARED_PER_MULTIPROCESSOR / (shared_bytes + RESERVED_SHARED_PER_BLOCK);
    by_threads.min(by_memory).min(BLOCKS_PER_MULTIPROCESSOR)
}

//! A GPU's attributes as a program sees them, and `cudaDeviceProp`, which is a list of them.

use rgpusim_remoting::Properties;

/// The attribute of each field of `cudaDeviceProp` after `totalGlobalMem`, by the `driver_types.h` of CUDA 12 and 13.
const FIELDS: [usize; 119] = [
    8, 12, 10, 11, 1, 2, 3, 4, 5, 6, 7, 13, 9, 75, 76, 14, 51, 15, 16, 17, 18, 19, 20, 21, 77, 69, 22, 23, 73, 74, 70,
    71, 72, 45, 46, 24, 25, 26, 47, 48, 49, 52, 42, 43, 27, 28, 29, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65,
    66, 67, 68, 30, 31, 32, 33, 34, 50, 35, 40, 41, 36, 37, 38, 108, 39, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88,
    89, 90, 91, 95, 96, 97, 100, 101, 106, 109, 111, 99, 112, 113, 114, 115, 116, 117, 118, 119, 121, 125, 120, 129,
    130, 131, 133, 134, 139, 140, 143,
];
/// These are of `size_t`, and the others of `int`.
const SIZES: [usize; 9] = [8, 11, 9, 14, 51, 30, 81, 97, 111];
const ONLY_IN_12: [usize; 8] = [13, 15, 17, 20, 69, 36, 87, 96];
const ONLY_IN_13: [usize; 7] = [130, 131, 133, 134, 139, 140, 143];

/// What a remote GPU cannot do: reach the host's memory, managed memory, cooperative and cluster launches, memory
/// pools, and sharing with other processes or interfaces.
const LACKING: [usize; 20] =
    [18, 19, 83, 86, 88, 89, 91, 95, 96, 100, 101, 112, 114, 115, 116, 119, 120, 121, 125, 129];

pub(crate) fn attribute(properties: &Properties, number: usize) -> Option<i32> {
    let value = (*properties.attributes.get(number)?)?;
    Some(if LACKING.contains(&number) { 0 } else { value })
}

/// The bytes of the struct in that major version of CUDA.
pub(crate) fn device_prop(properties: &Properties, version: u8) -> Vec<u8> {
    let (absent, len): (&[usize], _) = if version == 12 { (&ONLY_IN_13, 1032) } else { (&ONLY_IN_12, 1008) };
    let mut bytes = properties.description.name.as_bytes().to_vec();
    bytes.truncate(255);
    bytes.resize(256, 0);
    bytes.extend(properties.uuid);
    // Windows' identifier of the device, and its mask.
    bytes.extend([0; 16]);
    bytes.extend(properties.memory.to_ne_bytes());
    for number in FIELDS.into_iter().filter(|number| !absent.contains(number)) {
        let value = attribute(properties, number).unwrap_or(0);
        if SIZES.contains(&number) {
            bytes.resize(bytes.len().next_multiple_of(8), 0);
            bytes.extend((value as u32 as usize).to_ne_bytes());
        } else {
            bytes.extend(value.to_ne_bytes());
        }
    }
    bytes.resize(len, 0);
    bytes
}

//! The kernels that communicate with other GPUs, and the bytes that they send.

use super::recording::WorkKind;

/// Parts of the names of such kernels, in lower case and without underscores: the libraries, and then the operations.
const COLLECTIVES: &str = "nccl rccl msccl nvshmem rocshmem deepep:: quickreduce userbuffers crossdevicereduce \
                           allreduce allgather reducescatter alltoall";
/// Kernels that only prepare one, or that a compiler has named after the one beside them.
const LOCAL: &str = "layout copyin triton";

pub(super) fn kernel_kind(name: &str) -> WorkKind {
    // The types of its parameters may name a library that it does not call.
    let name = name.replace("(anonymous namespace)", "").replace('_', "").to_ascii_lowercase();
    let function = name.split(['<', '(']).next().unwrap_or_default();
    let has = |parts: &str| parts.split_whitespace().any(|part| function.contains(part));
    if has(COLLECTIVES) && !has(LOCAL) { WorkKind::Collective } else { WorkKind::Kernel }
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Operation {
    AllReduce,
    AllGather,
    /// A reduce-scatter or an all-to-all, in which each rank keeps one part of its input.
    Scatter,
    /// A broadcast, a reduction to one rank, or a send.
    Pass,
}

impl Operation {
    /// From PyTorch's names, such as `allreduce`, `all_reduce` or `_all_gather_base`.
    pub(super) fn named(name: &str) -> Option<Self> {
        const NAMES: [(&str, Operation); 7] = [
            ("allreduce", Operation::AllReduce),
            ("allgather", Operation::AllGather),
            ("reducescatter", Operation::Scatter),
            ("alltoall", Operation::Scatter),
            ("broadcast", Operation::Pass),
            ("reduce", Operation::Pass),
            ("send", Operation::Pass),
        ];
        let name = name.replace('_', "").to_ascii_lowercase();
        NAMES.iter().find(|(start, _)| name.starts_with(start)).map(|&(_, operation)| operation)
    }

    /// What one of `ranks` sends in a ring for `input` bytes, by the factors in nccl-tests' `doc/PERFORMANCE.md`.
    pub(super) fn sent(self, input: u64, ranks: u32) -> Option<u64> {
        let (input, others) = (u128::from(input), u128::from(ranks.checked_sub(1)?));
        let sent = match self {
            Self::AllReduce => 2 * input * others / (others + 1),
            // The input is one rank's part of the whole buffer.
            Self::AllGather => input * others,
            Self::Scatter => input * others / (others + 1),
            Self::Pass => input * others.min(1),
        };
        sent.try_into().ok()
    }
}

/// The size of `elements` of a type, by PyTorch's name for it or by C++'s.
pub(super) fn tensor_bytes(elements: u64, element_type: &str) -> Option<u64> {
    let size = match element_type.trim_start_matches("c10::").to_ascii_lowercase().as_str() {
        "bool" | "byte" | "char" | "signed char" | "unsigned char" => 1,
        name if name.starts_with("float8") => 1,
        "half" | "bfloat16" | "short" | "short int" | "uint16" => 2,
        "float" | "int" | "uint32" | "unsigned int" => 4,
        "double" | "long" | "long int" | "uint64" | "complexfloat" | "complex<float>" => 8,
        "complexdouble" | "complex<double>" => 16,
        _ => return None,
    };
    elements.checked_mul(size)
}

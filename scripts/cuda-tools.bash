# shellcheck shell=bash
# Builds CUDA programs with no GPU. Source it, and call find_nvcc first. A build prints only if it fails.

cuda_tools_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# The oldest that CUDA 13 builds for. Newer GPUs compile its PTX. test-driver/cpu/prelude.h names it too.
cuda_architecture=sm_75

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1) || status=$?
    [ "$status" = 0 ] || printf '%s\n' "$output" >&2
    return "$status"
}

# Sets NVCC: to itself, else to the one on the path, else to one that it installs once under target/.
# If CUDA_VERSION is 12 or 13, the one on the path must be of that version.
find_nvcc() {
    local version=${CUDA_VERSION:-} folder
    version=${version%%.*}
    if [ -z "${NVCC:-}" ] && [[ $(nvcc --version 2>/dev/null) == *"release $version"* ]]; then
        NVCC=nvcc
    elif [ -z "${NVCC:-}" ]; then
        folder=$cuda_tools_root/target/cuda-${version:=13}
        case $version in
            12) NVCC=$folder/bin/nvcc ;;
            13) NVCC=$folder/nvidia/cu13/bin/nvcc ;;
            *) echo "error: CUDA_VERSION is $CUDA_VERSION; use 12 or 13, or set NVCC" >&2 && return 1 ;;
        esac
        mkdir -p "$cuda_tools_root/target" || return
        # The lock is for builds that run side by side.
        (
            flock 9 || exit
            [ -e "$folder/installed" ] && exit
            rm -rf "$folder" && quietly "install_cuda_$version" "$folder" && touch "$folder/installed"
        ) 9>"$folder.lock" || return
    fi
    folder=$(command -v "$NVCC") || { echo "error: NVCC is $NVCC, which is not a program" >&2 && return 1; }
    NVCC=$(realpath -s "$folder")
    export NVCC
}

install_cuda_12() {
    micromamba create -y -p "$1" -c conda-forge cuda-version=12.9 cuda-nvcc-impl cuda-cudart-dev
}

install_cuda_13() {
    python3 -m pip install --target "$1" 'cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.0.2' &&
        ln -sf libcudart.so.13 "$1/nvidia/cu13/lib/libcudart.so"
}

# Sets RGPUSIM and TEST_DRIVER, and builds whichever is not set already.
find_rgpusim() {
    local target packages=()
    target=$(realpath -m "${CARGO_TARGET_DIR:-$cuda_tools_root/target}")
    [ -n "${RGPUSIM:-}" ] || packages+=(-p rgpusim)
    [ -n "${TEST_DRIVER:-}" ] || packages+=(-p rgpusim-test-driver)
    if [ "${#packages[@]}" != 0 ]; then
        (cd "$cuda_tools_root" && quietly cargo build --quiet --target-dir "$target" "${packages[@]}") || return
    fi
    : "${RGPUSIM:=$target/debug/rgpusim}"
    TEST_DRIVER=$(realpath -e "${TEST_DRIVER:-$target/debug/librgpusim_test_driver.so}")
}

# keep_stub STUB NVCC_ARGUMENTS...: runs nvcc, and keeps its list of kernels and variables as STUB.
keep_stub() {
    local kept status=0
    kept=$(mktemp -d) || return
    quietly "$NVCC" -arch="$cuda_architecture" --keep --keep-dir "$kept" "${@:2}" &&
        mv "$(find "$kept" -name '*.cudafe1.stub.c')" "$1" || status=$?
    rm -rf "$kept"
    return "$status"
}

# build_program FILE OUT: the program as its author would build it. It also leaves OUT.stub, for build_kernels.
build_program() {
    # PyPI's nvcc looks in lib64, but its libraries are in lib.
    keep_stub "$2.stub" -cudart shared -O1 --no-device-link -L"$(dirname "$NVCC")/../lib" "$1" -o "$2"
}

# build_converted FILE OUT: the program after `rgpusim convert`, whose output stays in OUT.converted.
build_converted() {
    local folder
    folder=$(realpath -m "$2.converted")
    rm -rf "$folder" &&
        quietly "$RGPUSIM" convert "$1" --out "$folder" &&
        quietly env NVCC="$NVCC" sh "$folder/build.sh" &&
        ln -sf "$folder/program" "$2"
}

# build_kernels FILE OUT.so [STUB]: the kernels for the CPU, which the test driver finds by TEST_DRIVER_KERNELS.
# One library serves the plain and the converted program. The STUB of build_program spares a run of nvcc.
build_kernels() {
    local work status=0
    work=$(mktemp -d) || return
    quietly compile_kernels "$1" "$2" "${3:-}" "$work" || status=$?
    rm -rf "$work"
    return "$status"
}

compile_kernels() {
    local file=$1 out=$2 stub=$3 work=$4 cpu=$cuda_tools_root/test-driver/cpu
    [ -n "$stub" ] || keep_stub "${stub:=$work/stub}" -fatbin "$file" -o "$work/fatbin" || return
    # A fortified longjmp refuses to change stacks. Without .init_array, the host code's constructors never run.
    "$NVCC" -x c++ -std=c++17 -E -U_FORTIFY_SOURCE -Xcompiler -P -include "$cpu/prelude.h" "$file" -o "$work/cuda.ii" &&
        perl "$cpu/rewrite.pl" "$stub" <"$work/cuda.ii" >"$work/cpu.ii" &&
        g++ -std=gnu++17 -O1 -w -fpermissive -fwrapv -fPIC -fwhole-program -fvisibility=hidden -fno-gnu-unique \
            -ffunction-sections -fdata-sections -c "$work/cpu.ii" -o "$work/cpu.o" &&
        objcopy -R '.init_array*' -R '.fini_array*' "$work/cpu.o" &&
        g++ -shared -Wl,--gc-sections,-z,defs "$work/cpu.o" -o "$out"
}

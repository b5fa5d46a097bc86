#!/bin/sh
# Builds `program` beside this script. It reads NVCC, NVCCFLAGS, CXX, CXXFLAGS and CUDA_HOME.
set -eu
: "${NVCC:=nvcc}" "${NVCCFLAGS:=}" "${CXX:=c++}" "${CXXFLAGS:=}" "${CUDA_HOME:=}"
fail() {
    printf 'error: %s\n' "$1" >&2
    exit 1
}

found=$(command -v "$NVCC") || fail "cannot find $NVCC; set NVCC to the path of nvcc"
case $found in /*) NVCC=$found ;; *) NVCC=$PWD/$found ;; esac
[ -n "$CUDA_HOME" ] || CUDA_HOME=$(dirname "$(dirname "$(readlink -f "$NVCC")")")
case $CUDA_HOME in /*) ;; *) CUDA_HOME=$PWD/$CUDA_HOME ;; esac

include='' lib=''
for root in "$CUDA_HOME" "$CUDA_HOME"/targets/*; do
    [ -f "$root/include/cuda_runtime.h" ] || continue
    # PyPI's package has only the name with a version.
    for file in "$root"/lib*/libcudart.so* "$root"/lib/*/libcudart.so*; do
        [ -f "$file" ] || continue
        include=$root/include lib=${file%/*} cudart=-l:${file##*/}
        break 2
    done
done
[ -n "$lib" ] || fail "$CUDA_HOME lacks cuda_runtime.h or libcudart.so; set CUDA_HOME to the toolkit's folder"

CDPATH='' cd -- "$(dirname -- "$0")"
rm -f program

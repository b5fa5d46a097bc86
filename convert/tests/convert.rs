//! The converter as its caller sees it. Nothing here needs nvcc.

use std::fs;
use std::path::Path;

use rgpusim_convert::{Converted, convert};

fn write(path: &Path, text: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Converts the first file, which may include the others. An error names them without their folder.
fn program(files: &[(&str, &[u8])]) -> Result<Converted, String> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| write(&folder.path().join(name), text));
    let prefix = format!("{}/", folder.path().display());
    convert(&[folder.path().join(files[0].0)]).map_err(|error| error.to_string().replace(&prefix, ""))
}

/// A file of the output, after its `#line`.
fn copy<'a>(converted: &'a Converted, path: &str) -> &'a [u8] {
    let text = &converted.files.iter().find(|(name, _)| name == path).unwrap().1;
    assert!(text.starts_with(b"#line 1 \""));
    text.splitn(2, |&byte| byte == b'\n').nth(1).unwrap()
}

fn side(side: &str, text: &str) -> String {
    let converted = program(&[("a.cu", text.as_bytes())]).unwrap();
    String::from_utf8(copy(&converted, &format!("{side}/a.cu")).to_vec()).unwrap()
}

fn host(text: &str) -> String {
    side("host", text)
}

fn refusal(text: impl AsRef<[u8]>) -> String {
    program(&[("a.cu", text.as_ref())]).unwrap_err()
}

#[test]
fn a_launch_becomes_a_call_by_the_same_name() {
    for (launch, call) in [
        ("k<<<g, b>>>(x)", "(rgpusim::Launch(g, b), k(x))"),
        ("n::k<V<int>, 2><<<g >> 1, b, 0, s>>>(f(x))", "(rgpusim::Launch(g >> 1, b, 0, s), n::k<V<int>, 2>(f(x)))"),
        ("k << <g, b>> > ()", "(rgpusim::Launch(g, b), k ())"),
        ("(*table[i])<<<g, b>>>()", "(rgpusim::Launch(g, b), (*table[i])())"),
        ("k // why\n<<<g,\nb>>>()", "(rgpusim::Launch(\ng,\nb), k())"),
    ] {
        assert_eq!(host(&format!("void f() {{ if (c) {launch}; }}")), format!("void f() {{ if (c) {call}; }}"));
    }
}

#[test]
fn a_launch_in_a_macro_keeps_its_pasting_and_its_continued_lines() {
    assert_eq!(
        host("#define GO(n, ...) k ## n \\\n<<<1, 2>>>(__VA_ARGS__)\n"),
        "#define GO(n, ...) (rgpusim::Launch(\\\n1, 2), k ## n(__VA_ARGS__))\n"
    );
}

#[test]
fn what_only_looks_like_cuda_stays() {
    let text = "// k<<<1, 1>>>() \\\n __managed__\n/* __global__ */ auto s = R\"x(\")\n<<<)x\", t = \"\\\"<<<\";\n\
                #if 0\n#if A\n#endif\ndon't <<<\n#endif\ntemplate <> O &operator<<<T>(O &, T);\n\
                #define BOTH __host__ __device__\n__host__ __device__ int f() { return 1'0; }\n";
    assert_eq!(host(text), text);
}

#[test]
fn a_stub_passes_every_parameter_and_names_those_that_need_it() {
    // `sum` would hide the kernel from its own stub.
    assert_eq!(
        host("template <class T, int, class... A> __global__ void sum(T *sum, int[2], A... a) { f(); }"),
        "template <class T, int rgpusim_parameter1, class... A> __global__ void \
         sum(T * rgpusim_argument0, int rgpusim_argument1[2], A... a) { RGPUSIM_KERNEL(static_cast<rgpusim::Signature<\
         decltype(rgpusim_argument0), decltype(rgpusim_argument1), decltype(a)...>>(\
         &sum<T, rgpusim_parameter1, A...>))(rgpusim_argument0, rgpusim_argument1, a...); }"
    );
}

#[test]
fn a_device_body_becomes_a_trap_and_keeps_its_macros_and_lines() {
    assert_eq!(
        host("__device__ int f() {\n#define N 4\n#pragma unroll\n  return g();\n}\nint a[N];"),
        "__device__ int f() { __builtin_trap();\n#define N 4  \n\n\n}\nint a[N];"
    );
}

#[test]
fn the_branches_of_an_if_may_each_open_a_brace_of_a_device_body() {
    let text = "__device__ void f() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n}}\nvoid g() { k<<<1, 1>>>(); }";
    assert!(host(text).ends_with("#endif  \n}\nvoid g() { (rgpusim::Launch(1, 1), k()); }"));
    let two_heads = "#if A\n__global__ void k(int) {\n#else\n__global__ void k(long) {\n#endif\n}";
    assert!(refusal(two_heads).starts_with("a.cu:2: cannot read"));
}

#[test]
fn variables_are_registered_and_prototypes_are_not() {
    assert_eq!(
        host("__device__ __constant__ int a[2], (*p)(int);\n__device__ int *f(int);\nextern __device__ int e;"),
        "static __device__ __constant__ int a[2], (*p)(int); RGPUSIM_SYMBOL(a) RGPUSIM_SYMBOL(p)\n\
         __device__ int *f(int);\nextern __device__ int e;"
    );
    assert_eq!(
        host("extern \"C\" { extern __device__ int e; __device__ int e; }"),
        "extern \"C\" { extern __device__ int e; __device__ int e; RGPUSIM_C_SYMBOL(e) }"
    );
}

#[test]
fn the_device_copy_has_no_name_that_nvcc_would_hash() {
    assert_eq!(
        side("device", "namespace { static __device__ int a; __constant__ const int b = 1; }"),
        "inline namespace _GLOBAL__N_1 {  __device__ int a; extern __constant__ const int b = 1; }"
    );
    assert_eq!(
        side("device", "static __device__ void f() {} struct S { static __device__ void g() {} };"),
        " __device__ void f() {} struct S { static __device__ void g() {} };"
    );
}

#[test]
fn code_for_nvcc_alone_is_still_compiled() {
    assert_eq!(host("#ifdef __CUDACC__\n#endif\n"), "#ifdef RGPUSIM__CUDACC__\n#endif\n");
}

#[test]
fn a_header_that_only_nvcc_can_read_leaves_the_host() {
    assert_eq!(host("#include <cooperative_groups/reduce.h>\n#include <cmath>\n"), "\n#include <cmath>\n");
}

#[test]
fn latin_1_crlf_and_a_byte_order_mark_survive() {
    let converted = program(&[("a.cu", b"// a\xF1o\r\nvoid f() { k\r\n<<<1, 1>>>(\"\xF1\"); }\r\n")]).unwrap();
    assert_eq!(
        copy(&converted, "host/a.cu"),
        b"// a\xF1o\r\nvoid f() { (rgpusim::Launch(\r\n1, 1), k(\"\xF1\")); }\r\n"
    );
    let marked = program(&[("a.cu", b"\xEF\xBB\xBFint a;")]).unwrap();
    assert!(marked.files[0].1.starts_with(b"\xEF\xBB\xBF#line 1") && marked.files[0].1.ends_with(b"\nint a;"));
}

#[test]
fn includes_are_followed_once_and_stay_inside_the_output() {
    let converted = program(&[
        ("src/a.cu", b"#include \"../inc/k.cuh\"\n#include \"absent.h\"\nvoid f() { k<<<1, 1>>>(); k<<<2, 1>>>(); }"),
        ("inc/k.cuh", b"#include \"k.cuh\"\n__global__ void k() {}\n__device__ int a, b, c;"),
    ])
    .unwrap();
    let copies: Vec<_> = converted.files.iter().filter_map(|(name, _)| name.strip_prefix("host/")).collect();
    assert_eq!(copies, ["src/a.cu", "inc/k.cuh"]);
    assert_eq!((converted.kernels, converted.launches, converted.symbols), (1, 2, 3));
}

#[test]
fn everything_that_cannot_be_converted_is_named_with_its_line() {
    let cases = [
        ("#include <thrust/sort.h>", "`thrust`"),
        ("#define KERNEL(name) __global__ void name() {}", "a macro defines a kernel"),
        ("#define DEVICE __device__ inline", "a macro hides `__device__`"),
        ("#define SHAPE <<<1, 1>>>", "cannot read this launch"),
        ("__global__ void parent() { child<<<1, 1>>>(); }", "from device code"),
        ("void f() { g([=] __device__ (int i) { return i; }); }", "device lambda"),
        ("__managed__ int m;", "managed variables"),
        ("texture<float, 2> t;", "textures"),
        ("template <class T> __device__ T v;", "variable template"),
        ("void h() { cudaGraphAddMemcpyNodeToSymbol(a); }", "name a symbol"),
        ("__global__ void NAME(k)(int a) {}", "cannot read this `__global__`"),
    ];
    let said = refusal(cases.map(|(line, _)| line).join("\n"));
    assert_eq!(said.lines().count(), cases.len(), "{said}");
    for (index, (line, (_, cause))) in said.lines().zip(cases).enumerate() {
        assert!(line.starts_with(&format!("a.cu:{}: ", index + 1)) && line.contains(cause), "{line}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_eq!(refusal(format!("\n{}", "(".repeat(257))), "a.cu:2: brackets nest more than 256 deep");
    assert_eq!(refusal(" ".repeat((4 << 20) + 1)), "a.cu: the file is larger than 4 MiB");
    assert!(refusal(b"i\0n\0t\0").contains("UTF-16"));
    assert!(program(&[("a\".cu", b"")]).unwrap_err().contains("double quotes"));
    assert!(program(&[("a.h", b"")]).unwrap_err().contains("expected a .cu"));
}

#[test]
fn a_file_cut_anywhere_is_refused_or_has_no_launch_left() {
    let text = "#define GO(k, n) k##n<<<1, 1>>>(#k)\ntemplate <class T> __global__ void k(T a) { a; }\n\
                __device__ int v[2] = {1};\nint main() { k<<<1, 1>>>('a', R\"(\")\"); }";
    // The `;` keeps a tail that starts at `##` from reading as a directive.
    for part in (0..text.len()).flat_map(|cut| [text[..cut].to_owned(), format!(";{}", &text[cut..])]) {
        if let Ok(converted) = program(&[("a.cu", part.as_bytes())]) {
            assert!(!copy(&converted, "host/a.cu").windows(3).any(|bytes| bytes == b"<<<"), "{part}");
        }
    }
}

#[cfg(unix)]
#[test]
fn the_script_finds_each_layout_of_the_toolkit_from_any_folder() {
    use std::os::unix::fs::PermissionsExt;

    let conda = ("targets/x86_64-linux/include", "targets/x86_64-linux/lib");
    for (include, lib) in [("include", "lib"), ("include", "lib64"), conda] {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let toolkit = root.join("tool kit");
        write(&toolkit.join(include).join("cuda_runtime.h"), "");
        write(&toolkit.join(lib).join("libcudart.so.13"), "");
        write(&toolkit.join("bin/nvcc"), "#!/bin/sh\necho nvcc \"$@\"\n");
        fs::set_permissions(toolkit.join("bin/nvcc"), fs::Permissions::from_mode(0o755)).unwrap();
        for (name, text) in program(&[("it's $(a).cu", b"")]).unwrap().files {
            write(&root.join("o ut").join(name), text);
        }
        let mut script = std::process::Command::new("sh");
        script.arg("o ut/build.sh").current_dir(&root).env_remove("CUDA_HOME").env_remove("CXXFLAGS");
        let output = script.envs([("NVCC", "tool kit/bin/nvcc"), ("NVCCFLAGS", "-O1"), ("CXX", "echo")]).output();
        let said = String::from_utf8(output.unwrap().stdout).unwrap();
        assert!(said.starts_with("nvcc -O1 -fatbin units/0.cu"), "{said}");
        assert!(said.contains(&format!("-isystem {} ", toolkit.join(include).display())), "{said}");
        assert!(said.contains(&format!("-L{} -l:libcudart.so.13", toolkit.join(lib).display())), "{said}");
    }
}

//! The files that build a converted program.

use crate::sources::Program;

/// Each input is compiled through a numbered unit, so that no name of the user's reaches a shell, or nvcc's.
pub(crate) fn files(program: &Program) -> Vec<(String, Vec<u8>)> {
    let mut files = vec![
        ("rgpusim.h".to_owned(), include_str!("../support/rgpusim.h").to_owned()),
        ("rgpusim.cpp".to_owned(), include_str!("../support/rgpusim.cpp").to_owned()),
    ];
    let mut script = include_str!("../support/build.sh").to_owned();
    let mut objects = String::new();
    for (unit, source) in program.sources.iter().filter(|source| source.is_input).enumerate() {
        let path = program.relative(source);
        let mut host = String::new();
        if path.ends_with(".cu") {
            files.push((format!("units/{unit}.cu"), format!("#include \"../device/{path}\"\n")));
            script += &format!("\"$NVCC\" $NVCCFLAGS -fatbin units/{unit}.cu -o units/{unit}.fatbin\n");
            host = format!("#define RGPUSIM_UNIT \"{unit}\"\n");
        }
        host += &format!("#include \"../rgpusim.h\"\n#include \"../host/{path}\"\n");
        files.push((format!("units/{unit}.cpp"), host));
        script += &format!("$CXX -isystem \"$include\" $CXXFLAGS -pthread -c units/{unit}.cpp -o units/{unit}.o\n");
        objects += &format!(" units/{unit}.o");
    }
    script += "$CXX -isystem \"$include\" $CXXFLAGS -pthread -c rgpusim.cpp -o rgpusim.o\n";
    script += &format!("$CXX{objects} rgpusim.o $CXXFLAGS -L\"$lib\" \"$cudart\" -pthread -o program\n");
    files.push(("build.sh".to_owned(), script));
    files.into_iter().map(|(path, text)| (path, text.into_bytes())).collect()
}

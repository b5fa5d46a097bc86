//! Walks over every token of a file. Each one that is special to CUDA is either converted or refused by name.

use std::collections::BTreeSet;

use crate::declarations::{self, is_qualifier};
use crate::edits::{Edits, Rewritten};
use crate::launches;
use crate::sources::Source;
use crate::syntax::Syntax;

/// `external` holds the names that the program declares `extern` on the device.
pub(crate) fn rewrite(source: &Source, external: &BTreeSet<&[u8]>) -> Rewritten {
    let syntax = Syntax::of_file(source);
    let mut file = Rewritten::default();
    let mut in_macro = None;
    for (at, token) in source.tokens.iter().enumerate() {
        let word = source.word(at);
        let on_device = token.span.start < file.device_until;
        if word.starts_with(b"__CUDACC_") || word == b"__NVCC__" {
            // The program must see nvcc, and NVIDIA's headers must not.
            file.host.insert(token.span.start, "RGPUSIM");
        }
        if word == b"namespace" && source.word(at + 1) == b"{" {
            // nvcc hashes the name of an unnamed namespace. This is the name that the host's compiler gives it.
            let inline = if source.word(at.wrapping_sub(1)) == b"inline" { "" } else { "inline " };
            file.device.replace(token.span.clone(), format!("{inline}namespace _GLOBAL__N_1"));
        }
        let is_launch = launches::starts_at(source, at);
        let outcome = match token.directive {
            Some(hash) if source.word(hash + 1) == b"include" && at == hash => include(source, hash, &mut file.host),
            Some(hash) if source.word(hash + 1) != b"define" || at <= hash + 2 => Ok(()),
            None if is_launch && on_device => Err("a launch from device code cannot be converted".into()),
            directive if is_launch => {
                let syntax = directive.map_or(&syntax, |_| in_macro.as_ref().unwrap_or(&syntax));
                file.launches += 1;
                launches::rewrite(source, syntax, at, &mut file.host)
                    .ok_or_else(|| "cannot read this launch; write it whole, as `kernel<<<grid, block>>>(...)`".into())
            }
            Some(hash) => check_macro(source, hash, word).and_then(|()| check_word(source, at)),
            None if on_device => Ok(()),
            None if is_qualifier(word) => declarations::rewrite(source, &syntax, at, external, &mut file),
            None => check_word(source, at),
        };
        if token.directive == Some(at) && source.word(at + 1) == b"define" {
            let launches = source.directive(at).any(|at| launches::starts_at(source, at));
            in_macro = launches.then(|| Syntax::of_macro(source, at));
        }
        if let Err(cause) = outcome {
            file.refusals.insert((token.line, cause));
        }
    }
    file
}

fn include(source: &Source, hash: usize, host: &mut Edits) -> Result<(), String> {
    let end = source.tokens[source.directive(hash).end - 1].span.end;
    let header = source.one_line(source.tokens[hash].span.end..end);
    match header.split(['<', '"', '/']).nth(1) {
        Some(library @ ("thrust" | "cub")) if header.contains('/') => {
            Err(format!("`{library}` launches kernels from its own headers, which cannot be converted"))
        }
        // Only device code uses these headers, and only nvcc can read them.
        Some("cooperative_groups") => {
            host.replace(source.tokens[hash].span.start..end, "");
            Ok(())
        }
        _ => Ok(()),
    }
}

/// `__host__ __device__` may hide in a macro, because such a function stays as it is.
fn check_macro(source: &Source, hash: usize, word: &[u8]) -> Result<(), String> {
    let has = |word: &[u8]| source.directive(hash).any(|at| source.word(at) == word);
    let hidden = match word {
        b"__global__" => return Err("a macro defines a kernel or hides `__global__`; write it out".into()),
        b"__constant__" => "__constant__",
        b"__device__" if !has(b"__host__") => "__device__",
        b"__host__" if !has(b"__device__") => "__host__",
        _ => return Ok(()),
    };
    Err(format!("a macro hides `{hidden}`; write it out where the macro is used"))
}

fn check_word(source: &Source, at: usize) -> Result<(), String> {
    let word = String::from_utf8_lossy(source.word(at));
    let is_template = source.word(at + 1) == b"<" && (at + 2..at + 24).any(|at| source.word(at) == b">");
    let starts_declaration = matches!(source.word(at.wrapping_sub(1)), b"" | b";" | b"}" | b"static" | b"extern")
        || source.tokens[at - 1].directive != source.tokens[at].directive;
    let what = match &*word {
        "__managed__" => "managed variables",
        "texture" | "surface" if is_template && starts_declaration => "textures and surfaces",
        "cudaCreateTextureObject" | "cudaCreateSurfaceObject" => "textures and surfaces",
        _ if word.starts_with("cudaBindTexture") => "textures and surfaces",
        "cudaKernelNodeParams" => "graph nodes that name a kernel",
        _ if word.starts_with("cudaGraph") && word.ends_with("Symbol") => "graph nodes that name a symbol",
        "cudaGetFuncBySymbol"
        | "cudaGetKernel"
        | "cudaOccupancyMaxPotentialClusterSize"
        | "cudaOccupancyMaxActiveClusters" => "calls of this function",
        _ if word.starts_with("cudaOccupancyMaxPotentialBlockSizeVariableSMem") => "calls of this function",
        _ => return Ok(()),
    };
    Err(format!("`{word}`: {what} cannot be converted"))
}

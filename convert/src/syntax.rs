//! Parses a file, or the body of one of its macros, with the CUDA grammar.

use std::iter::successors;
use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};

use crate::sources::Source;

pub(crate) struct Syntax {
    tree: Tree,
    /// What to add to a place in the tree to get the place in the file.
    offset: usize,
}

impl Syntax {
    /// The code outside directives. The branches of an `#if` are read one after the other.
    pub(crate) fn of_file(source: &Source) -> Self {
        let mut text = vec![b' '; source.text.len()];
        let (mut at, mut on_device, mut on_host) = (0, false, false);
        while let Some(token) = source.tokens.get(at) {
            if token.directive.is_none() {
                on_device |= matches!(source.word(at), b"__global__" | b"__device__");
                on_host |= source.word(at) == b"__host__";
            }
            match source.word(at) {
                _ if token.directive.is_some() => {}
                // A device body is dropped anyway, and its macros and assembly could lead the grammar astray.
                b"{" if on_device && !on_host && source.word(at - 1) == b")" => {
                    text[token.span.start] = b'{';
                    at = source.closing(at).map_or(source.tokens.len(), |close| close - 1);
                    on_device = false;
                }
                mark @ (b";" | b"{" | b"}") => {
                    text[token.span.start] = mark[0];
                    (on_device, on_host) = (false, false);
                }
                // The grammar lacks these, or some of their forms, and none of them changes a stub.
                b"__launch_bounds__" | b"__align__" | b"__cluster_dims__" | b"__maxnreg__" | b"__attribute__"
                    if source.word(at + 1) == b"(" =>
                {
                    at = source.closing(at + 1).unwrap_or(source.tokens.len());
                }
                word => copy_ascii(word, &mut text[token.span.clone()]),
            }
            at += 1;
        }
        Self::parse(&text, 0)
    }

    /// The body of the `#define` that starts at the token `hash`, as the statements of a function.
    pub(crate) fn of_macro(source: &Source, hash: usize) -> Self {
        let end = source.directive(hash).end;
        let has_parameters = hash + 3 < end
            && source.word(hash + 3) == b"("
            && source.tokens[hash + 2].span.end == source.tokens[hash + 3].span.start;
        let first = if has_parameters { source.closing(hash + 3).map_or(end, |at| at + 1) } else { hash + 3 };
        let offset = source.tokens[hash].span.start;
        let local = |at: usize| source.tokens[at].span.start - offset..source.tokens[at].span.end - offset;
        // This takes the place of `#define`, which is longer.
        let mut text = b"T f(){".to_vec();
        text.resize(local(end - 1).end, b' ');
        (first..end).for_each(|at| copy_ascii(source.word(at), &mut text[local(at)]));
        for at in (first..end - 1).filter(|&at| source.word(at) == b"#") {
            // `a ## b` and `#a` each read as one name.
            let from = if source.word(at + 1) == b"#" { local(at - 1).end } else { local(at).start };
            text[from..local(at + 1).start].fill(b'_');
        }
        text.extend(b";}");
        Self::parse(&text, offset)
    }

    fn parse(text: &[u8], offset: usize) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_cuda::LANGUAGE.into()).expect("the grammar suits this tree-sitter");
        Self { tree: parser.parse(text, None).expect("a parser with a language and no deadline finishes"), offset }
    }

    /// The nodes around a byte of the file, from the inside out.
    pub(crate) fn around(&self, byte: usize) -> impl Iterator<Item = Node<'_>> {
        let (root, at) = (self.tree.root_node(), byte - self.offset);
        let path = root.descendant_for_byte_range(at, at + 1).into_iter().flat_map(move |leaf| {
            successors(Some(root), move |node| if *node == leaf { None } else { node.child_with_descendant(leaf) })
        });
        path.collect::<Vec<_>>().into_iter().rev()
    }

    pub(crate) fn bytes(&self, node: Node) -> Range<usize> {
        node.start_byte() + self.offset..node.end_byte() + self.offset
    }
}

/// The grammar reads UTF-8, and the file may be in any encoding.
fn copy_ascii(from: &[u8], to: &mut [u8]) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = if from.is_ascii() { from } else { b'_' });
}

//! Turns `k<<<g, b>>>(x)` into `(rgpusim::Launch(g, b), k(x))`.
//!
//! The kernel is still called by name, so the compiler still deduces, picks overloads and fills in defaults.

use crate::edits::Edits;
use crate::sources::Source;
use crate::syntax::Syntax;

/// Whether `<<<` starts at this token. Some editors write it `<< <`, which nvcc accepts.
pub(crate) fn starts_at(source: &Source, at: usize) -> bool {
    (at..at + 3).all(|at| source.word(at) == b"<") && !matches!(source.word(at.wrapping_sub(1)), b"operator" | b"<")
}

/// Gives `None`, and changes nothing, unless the grammar sees a whole launch at this token.
pub(crate) fn rewrite(source: &Source, syntax: &Syntax, at: usize, host: &mut Edits) -> Option<()> {
    let mut around = syntax.around(source.tokens[at].span.start).skip(1);
    let configuration = around.next().filter(|node| node.kind() == "kernel_call_syntax")?;
    let call = around.next()?;
    let kernel = call.child_by_field_name("function").filter(|node| !node.has_error())?;
    let (kernel, configuration) = (syntax.bytes(kernel), source.within(syntax.bytes(configuration)));
    let open = configuration.end;
    let is_whole = source.within(kernel.clone()).end == at
        && source.within(kernel.clone()).all(|inside| source.tokens[inside].directive == source.tokens[at].directive)
        && configuration.len() >= 6
        && (open - 3..open).all(|at| source.word(at) == b">")
        && source.word(open) == b"(";
    let close = is_whole.then(|| source.closing(open))??;
    let span = |at: usize| &source.tokens[at].span;
    host.replace(kernel.start..span(at + 2).end, "(rgpusim::Launch(");
    host.replace(span(open - 3).start..span(open - 1).end, format!("), {}", source.one_line(kernel)));
    host.insert(span(close).end, ")");
    Some(())
}

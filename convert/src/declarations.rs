//! Gives kernels, device functions and device variables their stand-ins on the host.

use std::collections::BTreeSet;
use std::iter::successors;
use std::ops::Range;

use tree_sitter::Node;

use crate::edits::{Edits, Rewritten};
use crate::sources::Source;
use crate::syntax::Syntax;

pub(crate) fn is_qualifier(word: &[u8]) -> bool {
    matches!(word, b"__global__" | b"__device__" | b"__constant__")
}

/// The words of every statement that has both `extern` and a CUDA qualifier.
pub(crate) fn external_names(source: &Source) -> Vec<&[u8]> {
    let words: Vec<_> = (0..source.tokens.len()).map(|at| source.word(at)).collect();
    let statements = words.split(|word| matches!(*word, b";" | b"{" | b"}" | b"("));
    let external = statements.filter(|words| words.contains(&&b"extern"[..]) && words.iter().any(|w| is_qualifier(w)));
    external.flatten().copied().collect()
}

/// Converts the declaration that holds the qualifier at token `at`.
pub(crate) fn rewrite(
    source: &Source,
    syntax: &Syntax,
    at: usize,
    external: &BTreeSet<&[u8]>,
    file: &mut Rewritten,
) -> Result<(), String> {
    let before = at.wrapping_sub(if source.word(at.wrapping_sub(1)) == b"__host__" { 2 } else { 1 });
    if source.word(before) == b"]" && source.word(before.wrapping_sub(1)) != b"]" {
        return Err("a device lambda cannot be converted; write a struct with a `__device__` operator()".into());
    }
    let qualifier = String::from_utf8_lossy(source.word(at));
    let unreadable = || format!("cannot read this `{qualifier}` declaration; write out any macro or #if in it");
    let kinds = ["function_definition", "declaration", "field_declaration", "template_instantiation"];
    let start = source.tokens[at].span.start;
    let around: Vec<_> = syntax.around(start).skip_while(|node| !kinds.contains(&node.kind())).collect();
    let (&node, outer) = around.split_first().ok_or_else(unreadable)?;
    let declarator = node.child_by_field_name("declarator").filter(|declarator| declarator.end_byte() > start);
    let declarator = declarator.ok_or_else(unreadable)?;
    if file.declared_at.replace(node.start_byte()) == Some(node.start_byte()) {
        return Ok(());
    }
    let head = source.within(node.start_byte()..declarator.start_byte().max(start + 1));
    let declaration = Declaration { source, node, outer, declarator, head };
    // A function may be a kernel's template argument, and nvcc hashes the name of a static one.
    if let Some(keyword) = declaration.find(b"static")
        && declaration.find(b"__device__").is_some()
        && declares_function(declarator)
        && outer.iter().all(|node| node.kind() != "field_declaration_list")
    {
        file.device.replace(keyword, "");
    }
    let done = match node.child_by_field_name("body") {
        Some(body) => declaration.function(body, file),
        None if node.has_error() && declaration.find(b"__host__").is_none() => None,
        None if node.kind() != "declaration" || declares_function(declarator) => Some(()),
        None if outer.first().is_some_and(|node| node.kind() == "template_declaration") => {
            return Err("a variable template on the device cannot be converted".into());
        }
        None if outer.iter().any(|node| node.kind() == "compound_statement") => {
            return Err("a device variable inside a function cannot be converted; move it outside".into());
        }
        None => declaration.variables(external, file),
    };
    done.ok_or_else(unreadable)
}

struct Declaration<'a> {
    source: &'a Source,
    node: Node<'a>,
    /// The nodes around it, from the inside out.
    outer: &'a [Node<'a>],
    declarator: Node<'a>,
    /// The tokens before the declarator.
    head: Range<usize>,
}

impl Declaration<'_> {
    fn find(&self, word: &[u8]) -> Option<Range<usize>> {
        self.head.clone().find(|&at| self.source.word(at) == word).map(|at| self.source.tokens[at].span.clone())
    }

    fn text(&self, node: Node) -> String {
        self.source.one_line(node.byte_range())
    }

    fn function(&self, body: Node, file: &mut Rewritten) -> Option<()> {
        let is_kernel = self.find(b"__global__").is_some();
        // The host may call these, or need their values to compile.
        if !is_kernel && (self.find(b"__host__").is_some() || self.find(b"constexpr").is_some()) {
            return Some(());
        }
        let (source, tokens) = (self.source, self.source.within(body.byte_range()));
        if source.word(tokens.start) != b"{" || source.closing(tokens.start)? + 1 != tokens.end {
            return None;
        }
        file.device_until = body.end_byte();
        let mut text = if is_kernel { self.stub(&mut file.host)? } else { "__builtin_trap();".into() };
        file.kernels += usize::from(is_kernel);
        // Directives stay, since a `#define` or an `#if` may reach past the body.
        let mut from = body.start_byte() + 1;
        for hash in tokens.filter(|&at| source.tokens[at].directive == Some(at)) {
            if !matches!(source.word(hash + 1), b"pragma" | b"include") {
                file.host.replace(from..source.tokens[hash].span.start, format!(" {}", std::mem::take(&mut text)));
                from = source.tokens[source.directive(hash).end - 1].span.end;
            }
        }
        file.host.replace(from..body.end_byte() - 1, format!(" {text} "));
        Some(())
    }

    fn stub(&self, host: &mut Edits) -> Option<String> {
        let name = self.declarator.child_by_field_name("declarator").filter(|_| !self.declarator.has_error())?;
        let parameters = self.declarator.child_by_field_name("parameters").filter(|_| inner(name).is_none())?;
        let mut kernel = self.text(name);
        let own_name = kernel.split('<').next().unwrap_or_default().trim().to_owned();
        let arguments = self.name_all(parameters, "rgpusim_argument", &own_name, host)?;
        let template = self.outer.first().and_then(|node| node.child_by_field_name("parameters"));
        if let Some(template) = template.filter(|template| template.named_child_count() > 0) {
            let names = self.name_all(template, "rgpusim_parameter", "", host)?;
            let names: Vec<_> = names.iter().map(|(name, dots)| format!("{name}{dots}")).collect();
            kernel += &format!("<{}>", names.join(", "));
        }
        let types: Vec<_> = arguments.iter().map(|(name, dots)| format!("decltype({name}){dots}")).collect();
        let values: Vec<_> = arguments.iter().map(|(name, dots)| format!("{name}{dots}")).collect();
        let (types, values) = (types.join(", "), values.join(", "));
        Some(format!("RGPUSIM_KERNEL(static_cast<rgpusim::Signature<{types}>>(&{kernel}))({values});"))
    }

    /// The name of each parameter, and `...` for a pack. One with no name, or that hides `kernel`, is given one.
    fn name_all(&self, list: Node, prefix: &str, kernel: &str, host: &mut Edits) -> Option<Vec<(String, &str)>> {
        let source = self.source;
        if list.has_error() || source.within(list.byte_range()).any(|at| source.tokens[at].directive.is_some()) {
            return None;
        }
        let mut names = Vec::new();
        for mut parameter in list.named_children(&mut list.walk()).filter(|&node| self.text(node) != "void") {
            if parameter.kind() == "template_template_parameter_declaration" {
                parameter = parameter.named_children(&mut parameter.walk()).last()?;
            }
            let children: Vec<_> = parameter.children(&mut parameter.walk()).collect();
            let before_default = *children.iter().take_while(|child| child.kind() != "=").last()?;
            let (name, gap) = match parameter.child_by_field_name("declarator") {
                Some(declarator) => name_or_gap(declarator),
                None if parameter.kind().contains("type_parameter") => name_or_gap(before_default),
                None => (None, before_default.end_byte()),
            };
            let fresh = format!("{prefix}{}", names.len());
            let name = match name {
                Some(name) if self.text(name) != kernel => self.text(name),
                _ => {
                    host.replace(name.map_or(gap..gap, |name| name.byte_range()), format!(" {fresh}"));
                    fresh
                }
            };
            names.push((name, if parameter.kind().starts_with("variadic") { "..." } else { "" }));
        }
        Some(names)
    }

    /// The host keeps each variable, whose address then stands for the one on the device.
    fn variables(&self, external: &BTreeSet<&[u8]>, file: &mut Rewritten) -> Option<()> {
        let declarators: Vec<_> = self.node.children_by_field_name("declarator", &mut self.node.walk()).collect();
        let has_value = declarators.iter().all(|declarator| declarator.kind() == "init_declarator");
        let is_linkage = |node: &&Node| node.kind() == "linkage_specification";
        let is_extern = self.find(b"extern").is_some() || self.outer.first().filter(is_linkage).is_some();
        if self.find(b"__shared__").is_some() || is_extern && !has_value {
            return Some(());
        }
        let linkage = self.outer.iter().find(is_linkage).and_then(|node| node.child_by_field_name("value"));
        let is_c = linkage.is_some_and(|language| self.text(language) == "\"C\"");
        let mut is_shared = is_extern;
        for declarator in declarators {
            let name = self.text(name_or_gap(declarator).0?);
            is_shared |= external.contains(name.as_bytes());
            file.host.insert(self.node.end_byte(), format!(" RGPUSIM_{}SYMBOL({name})", if is_c { "C_" } else { "" }));
            file.symbols += 1;
        }
        // nvcc hashes the names of variables with internal linkage, so the device's copy has none.
        let is_constant = self.find(b"const").or(self.find(b"constexpr")).is_some();
        let linkage = if is_constant && has_value && !is_extern { "extern " } else { "" };
        let start = self.node.start_byte();
        file.device.replace(self.find(b"static").unwrap_or(start..start), linkage);
        // As under nvcc, two files that define one name have a variable each.
        if self.find(b"static").is_none() && !is_shared {
            file.host.insert(start, "static ");
        }
        Some(())
    }
}

/// The next declarator on the way to the name.
fn inner(node: Node) -> Option<Node> {
    let is_declarator = |child: &Node| child.kind().ends_with("declarator") || child.kind().ends_with("identifier");
    let is_bare = ["parenthesized", "reference", "variadic", "attributed"].iter().any(|w| node.kind().contains(w));
    let bare = || node.named_children(&mut node.walk()).find(is_declarator).filter(|_| is_bare);
    node.child_by_field_name("declarator").or_else(bare)
}

/// The name in a declarator, and the byte where a name would go if it has none.
fn name_or_gap(declarator: Node) -> (Option<Node>, usize) {
    let last = successors(Some(declarator), |&node| inner(node)).last().unwrap_or(declarator);
    match last.kind() {
        "identifier" | "type_identifier" => (Some(last), 0),
        "abstract_array_declarator" | "abstract_function_declarator" => (None, last.start_byte()),
        _ => (None, last.end_byte()),
    }
}

/// `f(int)` and `*f(int)` are functions, and `(*f)(int)` is a variable.
fn declares_function(declarator: Node) -> bool {
    let kinds = successors(Some(declarator), |&node| inner(node)).map(|node| node.kind());
    let nearest = kinds.filter(|kind| kind.ends_with("declarator") && !kind.contains("parenthesized")).last();
    nearest.is_some_and(|kind| kind.ends_with("function_declarator"))
}

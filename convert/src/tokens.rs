//! The preprocessor's view of a file. The grammar can lose its way in unexpanded macros; tokens miss nothing.

use std::ops::Range;

const MAX_NESTING: usize = 256;

pub(crate) struct Token {
    pub(crate) span: Range<usize>,
    pub(crate) line: usize,
    /// The index of the `#` that starts the directive which holds this token.
    pub(crate) directive: Option<usize>,
}

pub(crate) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

pub(crate) fn bom_length(text: &[u8]) -> usize {
    if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 }
}

/// Words, literals and single marks, less comments and `#if 0` blocks. An error has a line and a cause.
pub(crate) fn scan(text: &[u8]) -> Result<Vec<Token>, (usize, String)> {
    let mut tokens = Vec::new();
    let (mut at, mut line, mut directive, mut starts_line, mut depth) = (bom_length(text), 1, None, true, 0usize);
    while let Some(&byte) = text.get(at) {
        let rest = &text[at..];
        let length = match gap(rest) {
            Some(length) => length,
            None => {
                if byte == b'#' && starts_line {
                    directive = Some(tokens.len());
                }
                starts_line = false;
                let length = token_length(rest);
                tokens.push(Token { span: at..at + length, line, directive });
                length
            }
        };
        match byte {
            b'\n' => (directive, starts_line) = (None, true),
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err((line, format!("brackets nest more than {MAX_NESTING} deep")));
        }
        line += rest[..length].iter().filter(|&&byte| byte == b'\n').count();
        at += length;
    }
    Ok(without_disabled(text, tokens))
}

fn gap(rest: &[u8]) -> Option<usize> {
    match rest {
        [b'\\', b'\n', ..] => Some(2),
        [b'\\', b'\r', b'\n', ..] => Some(3),
        [b'/', b'*', inside @ ..] => Some(2 + past(inside, b"*/")),
        [b'/', b'/', ..] => Some((2..rest.len()).find(|&at| ends_line(rest, at)).unwrap_or(rest.len())),
        _ => rest[0].is_ascii_whitespace().then_some(1),
    }
}

fn ends_line(text: &[u8], at: usize) -> bool {
    text[at] == b'\n' && !matches!(text[..at], [.., b'\\'] | [.., b'\\', b'\r'])
}

fn past(text: &[u8], end: &[u8]) -> usize {
    text.windows(end.len()).position(|window| window == end).map_or(text.len(), |at| at + end.len())
}

fn token_length(rest: &[u8]) -> usize {
    if let quote @ (b'"' | b'\'') = rest[0] {
        let mut at = 1;
        while at < rest.len() && rest[at] != quote && !ends_line(rest, at) {
            at += if rest[at] == b'\\' { 2 } else { 1 };
        }
        return if rest.get(at) == Some(&quote) { at + 1 } else { at.min(rest.len()) };
    }
    let is_number = rest[0].is_ascii_digit();
    let word = rest.iter().take_while(|&&byte| is_word(byte) || is_number && byte == b'\'').count();
    if let (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", [b'"', raw @ ..]) = rest.split_at(word)
        && let Some(open) = raw.iter().take(17).position(|&byte| byte == b'(')
    {
        return word + 1 + past(raw, &[b")", &raw[..open], b"\""].concat());
    }
    word.max(1)
}

/// Keeps the `#if 0` and the directive that ends its block, so that conditionals still pair up.
fn without_disabled(text: &[u8], tokens: Vec<Token>) -> Vec<Token> {
    let mut kept = Vec::new();
    let mut disabled = 0;
    for run in tokens.chunk_by(|a, b| a.directive == b.directive) {
        let is_directive = run[0].directive.is_some();
        let words: Vec<_> =
            run.iter().take(4).filter(|_| is_directive).map(|token| &text[token.span.clone()]).collect();
        let was_disabled = disabled > 0;
        disabled = match (disabled, &words[..]) {
            (0, [_, b"if", b"0"]) => 1,
            (1.., [_, b"if" | b"ifdef" | b"ifndef", ..]) => disabled + 1,
            (1, [_, b"else" | b"elif", ..]) | (1.., [_, b"endif", ..]) => disabled - 1,
            _ => disabled,
        };
        if !was_disabled || disabled == 0 {
            let directive = is_directive.then_some(kept.len());
            kept.extend(run.iter().map(|token| Token { span: token.span.clone(), line: token.line, directive }));
        }
    }
    kept
}

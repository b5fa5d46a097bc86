//! Splitting a line at white space, 64 bytes at a time.
//!
//! A loop over the bytes mispredicts a branch at both ends of every word, which was most of the time of reading a log.

/// Replaces `words` with those of `line`, as [`str::split_whitespace`] finds them.
pub(super) fn split_words<'a>(line: &'a str, words: &mut Vec<&'a str>) {
    words.clear();
    let is_plain = line.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~' | b'\t'));
    if !is_plain {
        return words.extend(line.split_whitespace());
    }
    let mut open = None;
    for (index, block) in line.as_bytes().chunks(64).enumerate() {
        let filled = filled_bits(block);
        let mut edges = filled ^ (filled << 1 | u64::from(open.is_some()));
        while edges != 0 {
            let at = 64 * index + edges.trailing_zeros() as usize;
            match open.take() {
                Some(start) => words.push(&line[start..at]),
                None => open = Some(at),
            }
            edges &= edges - 1;
        }
    }
    words.extend(open.map(|start| &line[start..]));
}

/// A bit for each of up to 64 ASCII bytes, set if it is above the space.
fn filled_bits(block: &[u8]) -> u64 {
    const EACH_BYTE: u64 = u64::from_le_bytes([1; 8]);
    // Multiplying by this moves the lowest bit of byte n to bit 56 + n.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut padded = [b' '; 64];
    padded[..block.len()].copy_from_slice(block);
    padded.as_chunks().0.iter().rev().fold(0, |bits, &bytes| {
        // The sum carries into the top bit of each byte that is above the space.
        let filled = (u64::from_le_bytes(bytes) + EACH_BYTE * u64::from(0x7f - b' ')) >> 7 & EACH_BYTE;
        bits << 8 | filled.wrapping_mul(GATHER) >> 56
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_words_are_those_of_the_standard_library(line in "[1!~ \t]{0,200}|[1 ]{64}|[1 \u{b}\u{1}\u{a0}é]{0,80}") {
            let mut words = vec!["stale"];
            split_words(&line, &mut words);
            prop_assert_eq!(words, line.split_whitespace().collect::<Vec<_>>());
        }
    }
}

//! Finds the manual's pages, and takes each apart.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::project::files_below;

pub(super) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[derive(Default)]
pub(super) struct Page {
    /// From the repository's root.
    pub(super) path: PathBuf,
    /// Of the shell blocks, in order. A line that ends in `\` makes one command with the next.
    pub(super) commands: Vec<ShellCommand>,
    /// The name and text of each block that is marked `file=NAME`.
    pub(super) files: Vec<(String, String)>,
    pub(super) inline_code: Vec<String>,
    pub(super) links: Vec<String>,
    pub(super) headings: Vec<String>,
}

pub(super) struct ShellCommand {
    pub(super) line: usize,
    pub(super) text: String,
}

impl Page {
    pub(super) fn all() -> Vec<Self> {
        let below =
            |folder| files_below(&root().join(folder)).into_iter().map(move |file| Path::new(folder).join(file));
        let files = ["README.md".into()].into_iter().chain(below("docs")).chain(below("results"));
        files.filter(|file| file.extension().is_some_and(|ending| ending == "md")).map(Self::read).collect()
    }

    pub(super) fn read(path: PathBuf) -> Self {
        let text = fs::read_to_string(root().join(&path)).unwrap();
        let mut page = Self { path, ..Self::default() };
        // The text since the last heading or block began.
        let (mut content, mut fence) = (String::new(), String::new());
        for (event, place) in Parser::new_ext(&text, Options::ENABLE_TABLES).into_offset_iter() {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => content.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    content.clear();
                    fence = if let CodeBlockKind::Fenced(words) = kind { words.into_string() } else { String::new() };
                }
                Event::Text(piece) => content += &piece,
                Event::Code(code) => {
                    content += &code;
                    page.inline_code.push(code.into_string());
                }
                Event::End(TagEnd::Heading(_)) => page.headings.push(content.clone()),
                Event::End(TagEnd::CodeBlock) => {
                    page.add_block(&fence, &content, text[..place.start].matches('\n').count() + 1);
                }
                _ => {}
            }
        }
        page
    }

    fn add_block(&mut self, fence: &str, content: &str, fence_line: usize) {
        let mut words = fence.split_whitespace();
        let language = words.next().unwrap_or_default();
        assert!(
            !["", "bash", "shell", "console"].contains(&language),
            "{}:{fence_line}: mark the block `sh`, so that it is run, or else `text`",
            self.path.display()
        );
        if let Some(name) = words.find_map(|word| word.strip_prefix("file=")) {
            self.files.push((name.to_owned(), content.to_owned()));
        } else if language == "sh" {
            for (line, text) in (fence_line + 1..).zip(content.split_inclusive('\n')) {
                match self.commands.last_mut() {
                    Some(begun) if begun.text.ends_with("\\\n") => begun.text += text,
                    _ => self.commands.push(ShellCommand { line, text: text.to_owned() }),
                }
            }
        }
    }
}

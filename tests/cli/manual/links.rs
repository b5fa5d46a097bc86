//! Relative links and their anchors.

use super::page::{Page, root};

/// As GitHub makes them.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

fn leads_somewhere(from: &Page, link: &str) -> bool {
    let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { from.path.clone() } else { from.path.with_file_name(file) };
    root().join(&target).exists()
        && (wanted.is_empty() || Page::read(target).headings.iter().any(|heading| anchor(heading) == wanted))
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in Page::all() {
        let dead = page.links.iter().filter(|link| !link.contains("://") && !leads_somewhere(&page, link));
        broken.extend(dead.map(|link| format!("{}: {link}", page.path.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_lists_every_page_of_the_manual() {
    let listed = Page::read("README.md".into()).links;
    for page in Page::all().iter().filter(|page| page.path.starts_with("docs")) {
        assert!(listed.iter().any(|link| page.path == *link), "the README has no link to {}", page.path.display());
    }
}

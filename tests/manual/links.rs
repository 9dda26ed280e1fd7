//! Links within the repository lead to a file, and to a heading if they name one.

use std::fs;
use std::path::Path;

use crate::pages;

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for (path, text) in pages::all().unwrap() {
        let dead = targets(&text).filter(|target| !target.contains("://") && !exists(&path, target));
        broken.extend(dead.map(|target| format!("{}: {target}", path.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let page = Path::new(pages::ROOT).join("docs/properties.md");
    let text = "[a](#trace-and-notrace), [b](#nothing), [c](nowhere.md), [d](sync.md) and `[e](code)`";
    let found: Vec<_> = targets(text).map(|target| exists(&page, target)).collect();
    assert_eq!(found, [true, false, false, true]);
}

/// The lines outside code blocks.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2).flat_map(str::lines)
}

fn targets(page: &str) -> impl Iterator<Item = &str> {
    let outside_code = prose(page).flat_map(|line| line.split('`').step_by(2));
    outside_code.flat_map(|text| text.split("](").skip(1)).filter_map(|rest| Some(rest.split_once(')')?.0))
}

fn exists(page: &Path, target: &str) -> bool {
    let (file, heading) = target.split_once('#').unwrap_or((target, ""));
    let path = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    if heading.is_empty() {
        return path.exists();
    }
    fs::read_to_string(path).is_ok_and(|text| prose(&text).filter_map(anchor).any(|anchor| anchor == heading))
}

/// The name that GitHub gives to a heading.
fn anchor(line: &str) -> Option<String> {
    let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    Some(title.chars().filter(|&c| c.is_alphanumeric() || matches!(c, '-' | '_')).collect())
}

//! Checks relative links and their anchors.

use std::fs;

use libtest_mimic::Failed;

use crate::pages::{self, Markdown, Page, Problem};

pub fn check(page: &Page) -> Vec<Problem> {
    let links = page.markdown.links.iter();
    let relative = links.filter(|(_, link)| !link.contains("://"));
    let broken = relative.filter_map(|(line, link)| Some((*line, follow(page, link).err()?)));
    broken.collect()
}

fn follow(page: &Page, link: &str) -> Result<(), String> {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let mut file = pages::root().join(&page.path);
    if !path.is_empty() {
        file.set_file_name(path);
    }
    if !file.exists() {
        return Err(format!("the link `{link}` leads to no file"));
    }
    let anchors = || Markdown::parse(&fs::read_to_string(&file).unwrap_or_default()).anchors;
    if !anchor.is_empty() && !anchors().iter().any(|it| it == anchor) {
        return Err(format!("the link `{link}` leads to no heading"));
    }
    Ok(())
}

pub fn all_are_listed(all: &[Page]) -> Result<(), Failed> {
    let readme = all.iter().filter(|it| it.path == "README.md");
    let links: Vec<_> = readme
        .flat_map(|it| &it.markdown.links)
        .map(|it| &it.1)
        .collect();
    let mut docs = all
        .iter()
        .map(|it| &it.path)
        .filter(|it| it.starts_with("docs/"));
    match docs.find(|it| !links.contains(it)) {
        Some(page) => Err(format!("README.md has no link to {page}").into()),
        None => Ok(()),
    }
}

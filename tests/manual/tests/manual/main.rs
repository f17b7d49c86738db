//! Checks every code block and link of the README and the manual. `README.md` gives the rules.

#![forbid(unsafe_code)]

mod links;
#[path = "../../pages/mod.rs"]
mod pages;
mod shell;
mod tools;

#[allow(dead_code, reason = "a page shows only what it is about")]
mod programs {
    /// Runs a program's tests, or else its `main`.
    pub type Cargo = fn(test: bool) -> std::process::ExitCode;

    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}

use std::fs;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};

use pages::{FAULTS, Page, Problem};

// In place of the programs' own, since a binary has only one.
#[global_allocator]
static ALLOCATOR: yaga::Metered = yaga::Metered(std::alloc::System);

fn main() -> ExitCode {
    if let Some(status) = tools::run_if_asked() {
        return status;
    }
    let all: &[Page] = pages::all().leak();
    let trials = all.iter().map(|page| match page.path.as_str() {
        FAULTS => Trial::test("every_fault_is_found", || every_fault_is_found(page)),
        path => Trial::test(path, || verdict(page, problems(page)?)),
    });
    let listed = Trial::test("the_readme_lists_every_page", || links::all_are_listed(all));
    libtest_mimic::run(&Arguments::from_args(), trials.chain([listed]).collect()).exit_code()
}

fn problems(page: &Page) -> Result<Vec<Problem>, Failed> {
    let found = [
        page.plan.problems.clone(),
        links::check(page),
        shell::check(page)?,
    ];
    let mut found = found.concat();
    found.sort();
    Ok(found)
}

fn verdict(page: &Page, problems: Vec<Problem>) -> Result<(), Failed> {
    if problems.is_empty() {
        return Ok(());
    }
    let show = |(line, problem)| format!("{}:{line}: {problem}\n", page.path);
    Err(problems.into_iter().map(show).collect::<String>().into())
}

/// Each heading of that page is a part of the one problem that is found under it.
fn every_fault_is_found(page: &Page) -> Result<(), Failed> {
    let text = fs::read_to_string(pages::root().join(&page.path))?;
    let headings = (1..).zip(text.lines());
    let headings = headings.filter_map(|(line, it)| Some((line, it.strip_prefix("## ")?)));
    let mut headings = headings.peekable();
    let mut left = problems(page)?;
    while let Some((line, expected)) = headings.next() {
        let section = line..headings.peek().map_or(usize::MAX, |it| it.0);
        let is_it = |(at, it): &Problem| section.contains(at) && it.contains(expected);
        match left.iter().position(is_it) {
            Some(index) => drop(left.remove(index)),
            None => left.push((line, "this fault was not found".into())),
        }
    }
    verdict(page, left)
}

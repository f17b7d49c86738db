//! Reloads of generated files, compared with files that are never reloaded.

use yaga::{Result, Script, Value};

use super::dialect::{Random, seeds, translate};
use super::files::{Folder, call};
use super::stage::{Stage, drivers};

drivers![a_comment_changes_nothing, an_edit_applies_or_is_listed];

/// What a generated file may say. `%` stands for a number, and a capital letter for a variable of
/// one kind: a number, list, map, struct, function or entity. The first is made if it follows `let`.
const STATEMENTS: &[&str] = &[
    "let N = %",
    "let N = N + %",
    "let N = LEN(L) + M[\"a\"]",
    "let N = F.call() + twice(%)",
    "let N = L[#0]",
    "N = N + %",
    "let L = [| %, N |]",
    "let L = L",
    "let L = M[\"list\"]",
    "PUSH(L, % + N)",
    "for %: PUSH(L, i)",
    "L[#0] = %",
    "record(%)",
    "let M = {| a: %, list: [| % |], at: game::Vec2(%, 0) |}",
    "let M = {| a: N, list: L, at: S |}",
    "let M = M",
    "M[\"a\"] = % + N",
    "M[\"extra\"] = [| % |]",
    "let S = game::Vec2(%, N)",
    "let S = M[\"at\"]",
    "S.x = %",
    "let F = (| % |)",
    "let F = (| LEN(L) + % |)",
    "let F = F",
    "let E = game::Entity(\"e\", %)",
    "let E = E",
    "E.hp = %",
    "world->add(E)",
];
const KINDS: &str = "NLMSFE";
const START: &str = "let world = game::World()
    let N0 = 1
    let L0 = [| 1 |]
    let M0 = {| a: 1, list: [| 1 |], at: game::Vec2(1, 1) |}
    let S0 = game::Vec2(1, 1)
    let F0 = (| 1 |)
    let E0 = game::Entity(\"first\")
    def record(x): PUSH(L0, x); 0";

#[derive(Clone)]
struct File {
    /// Each with the variable that it makes, if any.
    lines: Vec<(String, Option<String>)>,
    factor: usize,
}

impl File {
    fn new(random: &mut Random) -> Self {
        let mut file = Self {
            lines: Vec::new(),
            factor: 2,
        };
        (0..12).for_each(|at| file.insert(at, random));
        file
    }

    fn variables(&self, before: usize, kind: char) -> Vec<String> {
        let made = self.lines[..before].iter().filter_map(|it| it.1.clone());
        made.filter(|it| it.starts_with(kind))
            .chain([format!("{kind}0")])
            .collect()
    }

    fn insert(&mut self, at: usize, random: &mut Random) {
        let (template, mut made) = (STATEMENTS[random.below(STATEMENTS.len())], None);
        let is_letter = |at: usize| {
            template
                .as_bytes()
                .get(at)
                .is_some_and(u8::is_ascii_alphabetic)
        };
        let mut line = String::new();
        for (index, letter) in template.char_indices() {
            let is_variable = KINDS.contains(letter)
                && !is_letter(index + 1)
                && !is_letter(index.wrapping_sub(1));
            line += &*match letter {
                '%' => (1 + random.below(4)).to_string(),
                _ if !is_variable => letter.to_string(),
                _ if line == "let " => made
                    .insert(format!("{letter}{}", 1 + random.below(1_000_000)))
                    .clone(),
                _ => {
                    let mut all = self.variables(at, letter);
                    all.swap_remove(random.below(all.len()))
                }
            };
        }
        let is_local = made.is_some() && random.below(3) == 0;
        self.lines.insert(
            at,
            (
                if is_local {
                    line.replacen("let", "local", 1)
                } else {
                    line
                },
                made,
            ),
        );
    }

    fn edit(&mut self, random: &mut Random) {
        let at = random.below(self.lines.len());
        let (line, made) = &mut self.lines[at];
        let is_number = |&(at, it): &(usize, &str)| line[..at].ends_with([' ', '(']) && it != "0";
        let number = line
            .match_indices(|it: char| it.is_ascii_digit())
            .find(is_number)
            .map(|it| it.0);
        match (random.below(6), number) {
            (0, _) => self.factor += 1,
            (1, _) if made.is_none() => drop(self.lines.remove(at)),
            (2.., Some(number)) => {
                line.replace_range(number..=number, &(5 + random.below(4)).to_string())
            }
            _ => self.insert(at, random),
        }
    }

    /// `see` gives every value. `play` changes each, so that a second look shows what is shared.
    fn text(&self, vm: &Stage, comment: &str) -> String {
        let each = |texts: [&str; 6], separator| {
            let all = KINDS.chars().zip(texts).filter(|it| !it.1.is_empty());
            let all = all.flat_map(|(kind, text)| {
                self.variables(self.lines.len(), kind)
                    .into_iter()
                    .map(move |it| text.replace('$', &it))
            });
            all.collect::<Vec<_>>().join(separator)
        };
        let seen = each(
            [
                "$",
                "$",
                "$[\"a\"], $[\"list\"], $[\"at\"]",
                "$",
                "$.call()",
                "$.hp, $.pos.x",
            ],
            ", ",
        );
        let played = each(
            [
                "SET $ = $ + 10",
                "PUSH($, 9)",
                "$[\"a\"] = $[\"a\"] + 10",
                "$.y = $.y + 10",
                "",
                "$.hp = $.hp + 10",
            ],
            "; ",
        );
        let lines: Vec<_> = self
            .lines
            .iter()
            .map(|it| format!("{}{comment}", it.0))
            .collect();
        let (factor, lines) = (self.factor, lines.join("\n"));
        let hooks =
            format!("def see(): [| {seen}, LEN(world.entities) |]\ndef play(): {played}; 0");
        translate(
            vm.language(),
            &format!("{START}{comment}\ndef twice(x): x * {factor}\n{lines}\n{hooks}"),
        )
    }
}

#[track_caller]
fn assert_alike(got: &Script, want: &Script, story: &str) -> Result<()> {
    for _ in 0..2 {
        assert_eq!(
            call::<Value>(got, "see")?.to_string(),
            call::<Value>(want, "see")?.to_string(),
            "{story}"
        );
        call::<()>(got, "play").and(call::<()>(want, "play"))?;
    }
    Ok(())
}

fn a_comment_changes_nothing(vm: Stage) -> Result<()> {
    let folder = Folder::searched(&vm)?;
    for seed in seeds(3) {
        let (file, name) = (File::new(&mut Random(seed)), format!("edited{seed}"));
        let text = file.text(&vm, "");
        let (edited, plain) = (
            vm.load(folder.write(&name, &text)?)?,
            vm.load(folder.write(&format!("plain{seed}"), &text)?)?,
        );
        assert_alike(&edited, &plain, &text)?;
        folder.write(&name, file.text(&vm, "\n// A comment."))?;
        let done = vm.reload()?;
        assert_eq!(
            (done.files.len(), done.errors.len(), done.unapplied),
            (1, 0, vec![]),
            "{text}"
        );
        assert_alike(&edited, &plain, &text)?;
    }
    Ok(())
}

fn an_edit_applies_or_is_listed(vm: Stage) -> Result<()> {
    vm.on_report(|_| ())?;
    let (folder, mut compared) = (Folder::searched(&vm)?, 0);
    for seed in seeds(10) {
        let (random, name) = (&mut Random(seed), format!("edited{seed}"));
        let mut file = File::new(random);
        let mut story = format!("seed {seed}:\n{}", file.text(&vm, ""));
        let (edited, mut is_listed) = (vm.load(folder.write(&name, file.text(&vm, ""))?)?, false);
        for _ in 0..=random.below(2) {
            (0..=random.below(2)).for_each(|_| file.edit(random));
            story = format!("{story}becomes\n{}", file.text(&vm, ""));
            folder.write(&name, file.text(&vm, ""))?;
            let done = vm.reload()?;
            assert!(done.errors.is_empty(), "{:?} in {story}", done.errors);
            is_listed |= !done.unapplied.is_empty();
        }
        if !is_listed {
            assert_alike(
                &edited,
                &vm.load(folder.write(&format!("fresh{seed}"), file.text(&vm, ""))?)?,
                &story,
            )?;
            compared += 1;
        }
    }
    assert!(
        2 * compared >= seeds(10).end,
        "only {compared} edits applied in full"
    );
    Ok(())
}

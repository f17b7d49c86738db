//! What scripts print, and their errors.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use bevy_ecs::prelude::*;
use yaga::MessageKind;

use crate::mods::Mod;

/// For how many entities one error is logged.
const MOST_ENTITIES: usize = 10;
/// How many distinct errors and warnings are remembered.
const MOST_REMEMBERED: usize = 10_000;
/// How many lines a mod may log in a frame, and how long each may be.
const MOST_LINES: usize = 100;
const LONGEST_LINE: usize = 4096;

/// A line that a script printed, a warning or an error. Each is also logged.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct ScriptReport {
    /// Where it comes from.
    pub kind: MessageKind,
    /// The entity whose script was running.
    pub entity: Option<Entity>,
    /// The text. That of an error starts with its file and line.
    pub text: String,
}

pub(crate) struct Log {
    waiting: RefCell<Vec<ScriptReport>>,
    /// The entities for which each error or warning has been logged, by its line, or its text if it has none.
    seen: RefCell<HashMap<String, Vec<Option<Entity>>>>,
    /// The entity of each script, by the script's id.
    entities: RefCell<HashMap<u64, Entity>>,
    /// The entity whose script has no id yet, since its top level is running.
    loading: Cell<Option<Entity>>,
    lines_of_mods: RefCell<HashMap<String, usize>>,
    /// The hooks that the runtime does not know of, and might take for misspellings.
    hooks: Vec<String>,
}

impl Log {
    pub fn new(hooks: Vec<String>) -> Self {
        Self {
            waiting: RefCell::default(),
            seen: RefCell::default(),
            entities: RefCell::default(),
            loading: Cell::new(None),
            lines_of_mods: RefCell::default(),
            hooks,
        }
    }

    pub fn note(&self, script: u64, entity: Entity) {
        self.entities.borrow_mut().insert(script, entity);
    }

    pub fn forget(&self, script: u64) {
        self.entities.borrow_mut().remove(&script);
    }

    pub fn loading<T>(&self, entity: Entity, load: impl FnOnce() -> T) -> T {
        let outer = self.loading.replace(Some(entity));
        let result = load();
        self.loading.set(outer);
        result
    }

    pub fn start_frame(&self) {
        self.lines_of_mods.borrow_mut().clear();
    }

    /// After an edit, an error that remains is news again.
    pub fn forget_errors(&self) {
        self.seen.borrow_mut().clear();
    }

    fn add(&self, kind: MessageKind, entity: Option<Entity>, text: String) {
        self.waiting
            .borrow_mut()
            .push(ScriptReport { kind, entity, text });
    }

    fn add_once(
        &self,
        kind: MessageKind,
        entity: Option<Entity>,
        place: Option<(&str, u32)>,
        text: &str,
    ) {
        let text = &text[..text.floor_char_boundary(LONGEST_LINE)];
        let key = place.map_or_else(
            || text.to_owned(),
            |(file, line)| format!("{kind:?} {file}:{line}"),
        );
        let mut seen = self.seen.borrow_mut();
        if seen.len() >= MOST_REMEMBERED {
            seen.clear();
        }
        let entities = seen.entry(key).or_default();
        let most = if kind == MessageKind::Error {
            MOST_ENTITIES
        } else {
            1
        };
        if entities.len() < most && !entities.contains(&entity) {
            entities.push(entity);
            let more = if entities.len() == MOST_ENTITIES {
                "\n(this is not logged for further entities)"
            } else {
                ""
            };
            self.add(kind, entity, format!("{text}{more}"));
        }
    }

    pub fn error(&self, entity: Option<Entity>, error: &yaga::Error) {
        self.add_once(
            MessageKind::Error,
            entity,
            error.file().zip(error.line()),
            &format!("{error:#}"),
        );
    }

    /// An error from a call of a script, whose mod is `speaker`.
    pub fn script_error(&self, speaker: Option<&Mod>, entity: Entity, error: &yaga::Error) {
        if self.has_room(speaker) {
            let count = self.waiting.borrow().len();
            yaga::unmetered(|| self.error(Some(entity), error));
            self.charge(speaker, count);
        }
    }

    /// Whether a mod may log more in this frame.
    fn has_room(&self, speaker: Option<&Mod>) -> bool {
        let is_full = |it: &&Mod| {
            self.lines_of_mods
                .borrow()
                .get(&it.folder)
                .is_some_and(|&it| it >= MOST_LINES)
        };
        let Some(speaker) = speaker.filter(is_full) else {
            return true;
        };
        self.failure(
            None,
            format!(
                "the mod `{}` logs over {MOST_LINES} lines in a frame, so the rest are dropped",
                speaker.folder
            ),
        );
        false
    }

    /// Counts against a mod the lines that have come in since there were `count`.
    fn charge(&self, speaker: Option<&Mod>, count: usize) {
        if let Some(speaker) = speaker {
            *self
                .lines_of_mods
                .borrow_mut()
                .entry(speaker.folder.clone())
                .or_default() += self.waiting.borrow().len() - count;
        }
    }

    /// An error of the plugin's own.
    pub fn failure(&self, entity: Option<Entity>, text: String) {
        self.add_once(MessageKind::Error, entity, None, &text);
    }

    /// What a VM reports. `speaker` is its mod.
    pub fn message(&self, speaker: Option<&Mod>, message: &yaga::Message) {
        yaga::unmetered(|| {
            let entity = message
                .script
                .and_then(|it| self.entities.borrow().get(&it).copied())
                .or(self.loading.get());
            if !self.has_room(speaker) {
                return;
            }
            let (text, count) = (&*message.text, self.waiting.borrow().len());
            let text =
                &text[..speaker.map_or(text.len(), |_| text.floor_char_boundary(LONGEST_LINE))];
            match (message.kind, &message.error) {
                (_, Some(error)) => self.error(entity, error),
                (MessageKind::Warning, _)
                    if self
                        .hooks
                        .iter()
                        .any(|it| text.starts_with(&format!("`{it}` is no hook"))) => {}
                (MessageKind::Warning, _) => {
                    let line = message.to_string();
                    self.add_once(
                        message.kind,
                        entity,
                        None,
                        line.trim_start_matches("warning: "),
                    );
                }
                _ => self.add(message.kind, entity, text.to_owned()),
            }
            self.charge(speaker, count);
        });
    }

    /// Logs what has come in, and writes it as messages.
    pub fn flush(&self, world: &mut World) {
        for report in self.waiting.take() {
            let name = report.entity.and_then(|it| world.get::<Name>(it));
            let name = name
                .map(|it| format!(" ({})", &it[..it.floor_char_boundary(100)]))
                .unwrap_or_default();
            let entity = report
                .entity
                .map(|it| format!("entity {it}{name}: "))
                .unwrap_or_default();
            log::log!(target: "script", level(report.kind), "{entity}{}", report.text);
            world.write_message(report);
        }
    }
}

fn level(kind: MessageKind) -> log::Level {
    match kind {
        MessageKind::Error => log::Level::Error,
        MessageKind::Warning => log::Level::Warn,
        _ => log::Level::Info,
    }
}

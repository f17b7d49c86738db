//! A stopped script's variables, as trees.
//!
//! Each part has a *path*: the expression that reaches it. To set the part, the language runs an
//! assignment to that, so it has every check and every effect of a script's own.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use crate::backend::Backend;
use crate::backend::observe::{FrameId, Scope};
use crate::binding::{Field, In, Input, Native, Out, Peek};
use crate::vm::inspect::{class_fields, failure, own_half, read_field, record_fields, show_parts};
use crate::vm::{TaskCounts, enter};
use crate::{Error, ErrorKind, Object, Result, TaskInfo, Value};

/// How many of a value's parts its one line shows.
const SUMMARY_PARTS: usize = 12;

/// Where an expression is evaluated.
#[derive(Clone)]
pub(super) struct Place {
    pub vm: Rc<dyn Backend>,
    pub frame: FrameId,
    pub scope: Scope,
}

impl Place {
    /// Runs work that may run scripts. It has the VM's limits, but not the stopped call's budget.
    fn run<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let limits = &self.vm.state().limits;
        let result = limits.signal.timed_apart(|| enter(&self.vm, body));
        limits.stopped_at.take();
        if result
            .as_ref()
            .is_err_and(|it| it.kind() == ErrorKind::Interrupted)
        {
            self.vm.debuggee().forget_interrupt();
        }
        result
    }
}

pub(super) fn evaluate<T>(
    place: &Place,
    text: &str,
    mut read: impl FnMut(In<'_>) -> Result<T>,
) -> Result<T> {
    let mut result = None;
    let mut keep = |value: In<'_>| read(value).map(|it| result = Some(it));
    place.run(|| {
        place
            .vm
            .debuggee()
            .evaluate(place.frame, place.scope, text, &mut keep)
    })?;
    result.ok_or_else(|| Error::new("the script gave no value"))
}

/// Assigns, and gives what the path then holds.
pub(super) fn assign(place: &Place, path: &str, value: &str) -> Result<Variable> {
    evaluate(place, &format!("{path} = ({value}\n)"), |_| Ok(()))?;
    evaluate(place, path, |it| Ok(Variable::result(place, path, it)))
}

/// A value that is kept until the script goes on.
pub(super) enum Kept {
    Script(Object),
    /// What a native field held.
    Host(Value),
}

/// Something that an editor can open.
pub(super) enum Contents {
    Scope(Place),
    Tasks(Place),
    Value {
        place: Place,
        value: Kept,
        path: Option<String>,
        is_list: bool,
    },
}

#[derive(Default)]
pub(super) struct Variable {
    pub name: String,
    pub path: Option<String>,
    pub text: String,
    pub type_name: Option<String>,
    /// With the number of its parts, if it has any.
    pub contents: Option<(Contents, usize)>,
}

enum Key<'a> {
    /// Counted from 0.
    Index(usize),
    Field(&'a str),
    Entry(In<'a>),
}

type EachPart<'e> = &'e mut dyn FnMut(Key<'_>, &dyn Fn(&mut dyn FnMut(In<'_>)) -> Result<()>);

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || it == '_')
}

fn one_line(vm: &dyn Backend, value: In<'_>) -> String {
    let text = show_parts(vm, value, SUMMARY_PARTS);
    let line = |it: &str| it.trim_start().to_owned() + if it.ends_with(',') { " " } else { "" };
    text.lines().map(line).collect()
}

impl Key<'_> {
    /// Its name, and what follows its owner's path if all three languages spell that alike.
    fn spell(&self, vm: &dyn Backend) -> (String, Option<String>) {
        let is_plain =
            |text: &str| !text.contains(|it: char| it.is_control() || matches!(it, '"' | '\\'));
        match *self {
            Self::Index(index) => {
                let name = format!(
                    "[{}]",
                    index + vm.state().language.conventions().first_index
                );
                (name.clone(), Some(name))
            }
            Self::Field(name) => (name.to_owned(), is_name(name).then(|| format!(".{name}"))),
            Self::Entry(key) => {
                let name = format!("[{}]", one_line(vm, key));
                match key.peek() {
                    Ok(Peek::Text(text)) if is_plain(text) => {
                        let is_bare =
                            is_name(text) && !text.starts_with(|it: char| it.is_numeric());
                        (
                            if is_bare { text.to_owned() } else { name },
                            Some(format!("[\"{text}\"]")),
                        )
                    }
                    Ok(Peek::Int(_) | Peek::Bool(_)) => (name.clone(), Some(name)),
                    _ => (name, None),
                }
            }
        }
    }
}

impl Variable {
    /// The value of an expression.
    pub fn result(place: &Place, expression: &str, value: In<'_>) -> Self {
        let is_path = expression
            .split(['.', '[', ']', '"'])
            .all(|it| it.is_empty() || is_name(it));
        let path = if is_path {
            expression.to_owned()
        } else {
            format!("({expression})")
        };
        Self::new(place, String::new(), Some(path), value)
    }

    fn new(place: &Place, name: String, path: Option<String>, value: In<'_>) -> Self {
        let (mut count, mut is_list) = (0, false);
        let counted = each_part(&*place.vm, value, &mut |key, _| {
            (count, is_list) = (count + 1, matches!(key, Key::Index(_)));
        });
        let keep = || match value.0 {
            Input::Host(value) => Ok(Kept::Host(value.clone())),
            #[allow(unreachable_patterns)]
            _ => value.pin().map(Kept::Script),
        };
        let kept = (counted.is_ok() && count > 0)
            .then(keep)
            .and_then(Result::ok);
        let contents = |value| Contents::Value {
            place: place.clone(),
            value,
            path: path.clone(),
            is_list,
        };
        Self {
            name,
            text: one_line(&*place.vm, value),
            type_name: Some(value.type_name()),
            contents: kept.map(|it| (contents(it), count)),
            path,
        }
    }

    fn failed(name: String, error: &Error) -> Self {
        Self {
            name,
            text: failure(error),
            ..Self::default()
        }
    }

    fn of_task(task: &TaskInfo) -> Self {
        let text = task.to_string()[task.name.len()..].trim_start().to_owned();
        Self {
            name: task.name.clone(),
            text,
            ..Self::default()
        }
    }
}

impl Contents {
    pub fn place(&self) -> &Place {
        let (Self::Scope(place) | Self::Tasks(place) | Self::Value { place, .. }) = self;
        place
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::Value { is_list: true, .. })
    }

    /// Visits its parts, each with the start of its path.
    fn visit(&self, each: EachPart<'_>) -> Result<()> {
        let Place { vm, frame, scope } = self.place();
        self.place().run(|| match self {
            Self::Scope(_) => vm.debuggee().variables(*frame, *scope, &mut |name, value| {
                each(Key::Field(name), &|give| value.clone().map(give));
            }),
            Self::Value {
                value: Kept::Script(it),
                ..
            } => vm.read(it.require()?.token, &mut |it: In<'_>| {
                each_part(&**vm, it, each)
            }),
            Self::Value {
                value: Kept::Host(it),
                ..
            } => each_part(&**vm, In::host(it), each),
            Self::Tasks(_) => Ok(()),
        })
    }

    fn spell(&self, key: &Key<'_>) -> (String, Option<String>) {
        let (name, suffix) = key.spell(&*self.place().vm);
        let path = match self {
            Self::Value { path, .. } => path
                .clone()
                .zip(suffix)
                .map(|(path, suffix)| path + suffix.as_str()),
            _ => suffix.map(|_| name.clone()),
        };
        (name, path)
    }

    /// The parts in a range, and how many there are in all.
    pub fn parts(&self, range: Range<usize>) -> Result<(Vec<Variable>, usize)> {
        if let Self::Tasks(place) = self {
            let tasks = TaskCounts::of(place.vm.state()).list();
            let wanted = tasks.iter().skip(range.start).take(range.len());
            return Ok((wanted.map(Variable::of_task).collect(), tasks.len()));
        }
        let (mut parts, mut total) = (Vec::new(), 0);
        self.visit(&mut |key, read| {
            if range.contains(&total) {
                let ((name, path), mut part) = (self.spell(&key), None);
                let outcome = read(&mut |it| {
                    part = Some(Variable::new(self.place(), name.clone(), path.clone(), it))
                });
                let part = part.or(outcome.err().map(|it| Variable::failed(name, &it)));
                parts.extend(part.map(|it| (matches!(key, Key::Entry(_)), it)));
            }
            total += 1;
        })?;
        // A map's own order may change from run to run.
        let by_name = |it: &(bool, Variable)| {
            it.0.then(|| (it.1.name.starts_with('['), it.1.name.clone()))
        };
        parts.sort_by_cached_key(by_name);
        let mut parts = Vec::from_iter(parts.into_iter().map(|it| it.1));
        if let Self::Scope(_) = self {
            let last = BTreeMap::from_iter(parts.iter().map(|it| it.name.clone()).zip(0..));
            let mut numbers = 0..;
            parts.retain(|it| last.get(&it.name).copied() == numbers.next());
        }
        Ok((parts, total))
    }

    /// The path of the part with this name.
    pub fn path_of(&self, wanted: &str) -> Result<String> {
        let mut found = None;
        self.visit(&mut |key, _| match self.spell(&key) {
            (name, path) if name == wanted => found = path,
            _ => {}
        })?;
        found.ok_or_else(|| {
            Error::new(format_args!(
                "no expression reaches `{wanted}`, so it cannot be set"
            ))
        })
    }
}

/// Visits a value's fields, elements or entries. Each is read only if `each` asks for it.
fn each_part(vm: &dyn Backend, value: In<'_>, each: EachPart<'_>) -> Result<()> {
    match value.peek()? {
        Peek::Native(native) => each_native_part(vm, &native, each),
        Peek::List | Peek::Map | Peek::Table if value.language().is_none() => {
            each_element(value, each)
        }
        Peek::List | Peek::Map | Peek::Table | Peek::Other => {
            let pinned = value.pin()?;
            let Some(token) = pinned.token_in(vm.state()) else {
                return Ok(());
            };
            if value.language().is_none() {
                return vm.read(token, &mut |it: In<'_>| each_part(vm, it, each));
            }
            if let Some(attributes) = vm.debuggee().attributes(token)?.0 {
                return vm.read(attributes.token, &mut |it: In<'_>| each_named(it, each));
            }
            match vm.console().appearance(token)?.contents.0 {
                Some(contents) => vm.read(contents.token, &mut |it: In<'_>| each_element(it, each)),
                None => Ok(()),
            }
        }
        _ => Ok(()),
    }
}

fn give(each: EachPart<'_>, key: Key<'_>, value: In<'_>) -> Result<()> {
    each(key, &|take| {
        take(value);
        Ok(())
    });
    Ok(())
}

fn each_element(value: In<'_>, each: EachPart<'_>) -> Result<()> {
    let is_list = match value.peek()? {
        Peek::Table => value.is_list() && value.items(|_, _| Ok(())).is_ok(),
        peek => matches!(peek, Peek::List),
    };
    if !is_list {
        return value.entries(&mut |key, value| give(each, Key::Entry(key), value));
    }
    let mut indexes = 0..;
    value.items(|_, item| give(each, Key::Index(indexes.next().unwrap_or(0)), item))
}

/// Visits a map whose keys are the names of fields.
fn each_named(fields: In<'_>, each: EachPart<'_>) -> Result<()> {
    fields.entries(&mut |key, value| match key.peek()? {
        Peek::Text(name) => give(each, Key::Field(name), value),
        _ => give(each, Key::Entry(key), value),
    })
}

fn each_native_part(vm: &dyn Backend, native: &Native<'_>, each: EachPart<'_>) -> Result<()> {
    let mut each_field = |field: &'static Field| {
        let name = field.about.name.spelled(Some(vm.state().language));
        each(Key::Field(&name), &|take| {
            read_field(vm.state(), native, field).map(|it| take(In::host(&it)))
        });
    };
    match (native, native.record(), native.variant()?) {
        (Native::Instance(object), ..) if !object.is_gone() => {
            let half = own_half(vm, object)?;
            class_fields(object, half).for_each(each_field);
            if let Some(half) = half {
                vm.saves()
                    .describe(half, &mut |it: In<'_>| each_named(it, each))?;
            }
        }
        (_, Some(record), Some(variant)) => {
            record_fields(record, variant).for_each(&mut each_field)
        }
        (Native::View(_), ..) => {
            each_part(vm, In::host(&Out::capture(|out| native.copy(out))?), each)?
        }
        _ => {}
    }
    Ok(())
}

//! `yaga.inspect`: readable text for any value.
//!
//! The text has a bounded size, however large the value is. A part that cannot be read is shown as
//! its error, so only a limit of the VM makes the whole fail.

use crate::backend::Backend;
use crate::binding::{
    BindingState, Field, In, Native, Out, Peek, Record, RecordKind, This, Variant,
};
use crate::handle::{Keep, Token};
use crate::sys::catch_panic;
use crate::{Error, Result, Value};

/// How many containers deep it looks.
const MAX_DEPTH: usize = 8;
/// How many parts it shows of one container, and of all of them together.
const MAX_PARTS: usize = 100;
const MAX_TOTAL_PARTS: usize = 2000;
/// How many characters or bytes it shows of one string.
const MAX_TEXT: usize = 500;
/// A container that is longer than this gets a line for each part.
const MAX_LINE: usize = 100;

pub(super) fn inspect(vm: &dyn Backend, value: In<'_>) -> Result<String> {
    let text = show_parts(vm, value, MAX_TOTAL_PARTS);
    vm.state().limits.signal.check().map(|()| text)
}

/// The text of a value, with at most this many of its parts.
pub(super) fn show_parts(vm: &dyn Backend, value: In<'_>, parts_left: usize) -> String {
    let outer = Vec::new();
    Inspector {
        vm,
        outer,
        parts_left,
    }
    .show(value)
}

struct Inspector<'a> {
    vm: &'a dyn Backend,
    /// The addresses of the containers around the value that is being shown.
    outer: Vec<Option<usize>>,
    parts_left: usize,
}

/// The text of a container's parts.
#[derive(Default)]
struct Parts {
    shown: Vec<String>,
    left_out: usize,
}

impl Parts {
    fn between(mut self, open: &str, close: &str) -> String {
        if self.left_out > 0 {
            self.shown.push(format!("... {} more", self.left_out));
        }
        let line = self.shown.join(", ");
        if line.len() <= MAX_LINE && !line.contains('\n') {
            return format!("{open}{line}{close}");
        }
        let lines = self.shown.join(",\n").replace('\n', "\n  ");
        format!("{open}\n  {lines}\n{close}")
    }
}

/// The start of a long text, and a mark if that is not all of it.
fn shortened(text: &str) -> (&str, &'static str) {
    match text.char_indices().nth(MAX_TEXT) {
        Some((end, _)) => (&text[..end], "..."),
        None => (text, ""),
    }
}

pub(super) fn failure(error: &Error) -> String {
    format!("<{}>", shortened(&error.message()).0)
}

impl Inspector<'_> {
    fn show(&mut self, value: In<'_>) -> String {
        self.try_show(value).unwrap_or_else(|it| failure(&it))
    }

    fn try_show(&mut self, value: In<'_>) -> Result<String> {
        self.vm.state().limits.signal.check()?;
        let [nil, no, yes] = self.vm.console().keywords();
        Ok(match value.peek()? {
            Peek::Nil => nil.to_owned(),
            Peek::Bool(it) => if it { yes } else { no }.to_owned(),
            Peek::Int(it) => it.to_string(),
            Peek::Big(Some(it), _) => it.to_string(),
            Peek::Big(None, it) | Peek::Float(it) => format!("{it:?}"),
            Peek::Text(text) => {
                let (start, mark) = shortened(text);
                format!("{start:?}{mark}")
            }
            Peek::Bytes(bytes) | Peek::Garbled(bytes) => {
                let mark = if bytes.len() > MAX_TEXT { "..." } else { "" };
                format!(
                    "b\"{}\"{mark}",
                    bytes[..bytes.len().min(MAX_TEXT)].escape_ascii()
                )
            }
            Peek::Native(native) => self.native(&native)?,
            Peek::List | Peek::Map | Peek::Table if value.language().is_none() => {
                self.inside(None, "", |this| this.container("", value))?
            }
            Peek::List | Peek::Map | Peek::Table | Peek::Other => self.script_value(value)?,
        })
    }

    /// Runs `show` for a container's contents, unless it is inside itself or too deep.
    fn inside(
        &mut self,
        address: Option<usize>,
        label: &str,
        show: impl FnOnce(&mut Self) -> Result<String>,
    ) -> Result<String> {
        if address.is_some() && self.outer.contains(&address) {
            return Ok(format!("{label}<cycle>"));
        }
        if self.outer.len() >= MAX_DEPTH {
            return Ok(format!("{label}..."));
        }
        self.outer.push(address);
        let text = show(self);
        self.outer.pop();
        text
    }

    fn add(&mut self, parts: &mut Parts, show: impl FnOnce(&mut Self) -> String) {
        if parts.shown.len() < MAX_PARTS && self.parts_left > 0 {
            self.parts_left -= 1;
            parts.shown.push(show(self));
        } else {
            parts.left_out += 1;
        }
    }

    fn script_value(&mut self, value: In<'_>) -> Result<String> {
        let (vm, pinned) = (self.vm, value.pin()?);
        let Some(token) = pinned.token_in(vm.state()) else {
            return Ok("<a value of another VM>".to_owned());
        };
        if value.language().is_none() {
            // It came from a native field, and may be any value at all.
            let mut text = String::new();
            vm.read(token, &mut |it: In<'_>| {
                self.try_show(it).map(|it| text = it)
            })?;
            return Ok(text);
        }
        let appearance = vm.console().appearance(token)?;
        let (label, mark) = shortened(&appearance.label);
        let Some(contents) = appearance.contents.token_in(vm.state()) else {
            return Ok(format!("{label}{mark}"));
        };
        self.inside(appearance.address, label, |this| {
            let mut text = String::new();
            vm.read(contents, &mut |it: In<'_>| {
                this.container(label, it).map(|it| text = it)
            })?;
            Ok(text)
        })
    }

    fn container(&mut self, label: &str, value: In<'_>) -> Result<String> {
        let (mut parts, peek) = (Parts::default(), value.peek()?);
        let is_table = matches!(peek, Peek::Table);
        let is_full_list = || value.is_list() && value.items(|_, _| Ok(())).is_ok();
        // An empty list of the host's reads as a table.
        if matches!(peek, Peek::List)
            || (is_table && (value.language().is_none() || is_full_list()))
        {
            value.items(|_, item| {
                self.add(&mut parts, |this| this.show(item));
                Ok(())
            })?;
            return Ok(parts.between(&format!("{label}["), "]"));
        }
        value.entries(&mut |key, value| {
            self.add(&mut parts, |this| {
                format!("{}: {}", this.show(key), this.show(value))
            });
            Ok(())
        })?;
        // A table's order changes from run to run.
        if is_table {
            parts.shown.sort();
        }
        Ok(parts.between(&format!("{label}{{"), "}"))
    }

    fn native(&mut self, native: &Native<'_>) -> Result<String> {
        let (record, variant) = match (native, native.record(), native.variant()?) {
            (Native::Instance(object), ..) => return self.instance(native, object),
            (_, Some(record), Some(variant)) => (record, variant),
            (Native::View(_), ..) => {
                return self.try_show(In::host(&Out::capture(|out| native.copy(out))?));
            }
            _ => return native.show(),
        };
        let label = match record.kind {
            _ if record.is_opaque() => native.show()?,
            RecordKind::Enum => format!("{}.{}", record.about.name.text, variant.about.name.text),
            _ => record.about.name.text.to_owned(),
        };
        if record_fields(record, variant).next().is_none() {
            return Ok(label);
        }
        self.inside(None, &label, |this| {
            let parts = this.fields(native, record_fields(record, variant));
            Ok(parts.between(&format!("{label}("), ")"))
        })
    }

    fn instance(&mut self, native: &Native<'_>, object: &Keep) -> Result<String> {
        let vm = self.vm;
        if object.is_gone() {
            return Ok(format!("<{} (destroyed)>", object.class_name()));
        }
        let half = own_half(vm, object)?;
        let subclass = half
            .map(|it| vm.console().subclass_name(it))
            .transpose()?
            .flatten();
        let label = shortened(subclass.as_deref().unwrap_or(object.class_name())).0;
        self.inside(Some(object.address()), label, |this| {
            let mut parts = this.fields(native, class_fields(object, half));
            let native_count = parts.shown.len();
            let mut add_field = |key: In<'_>, value: In<'_>| {
                this.add(&mut parts, |this| match key.peek() {
                    Ok(Peek::Text(name)) => format!("{}={}", shortened(name).0, this.show(value)),
                    _ => format!("{}={}", this.show(key), this.show(value)),
                });
                Ok(())
            };
            if let Some(half) = half {
                vm.saves()
                    .describe(half, &mut |it: In<'_>| it.entries(&mut add_field))?;
            }
            parts.shown[native_count..].sort();
            Ok(parts.between(&format!("{label}("), ")"))
        })
    }

    fn fields(
        &mut self,
        owner: &Native<'_>,
        fields: impl Iterator<Item = &'static Field>,
    ) -> Parts {
        let (mut parts, state) = (Parts::default(), self.vm.state());
        for field in fields {
            self.add(&mut parts, |this| {
                let value = read_field(state, owner, field);
                let text = value.map_or_else(|it| failure(&it), |it| this.show(In::host(&it)));
                format!("{}={text}", field.about.name.spelled(Some(state.language)))
            });
        }
        parts
    }
}

/// An object's script half. What another VM's scripts have added is theirs alone.
pub(super) fn own_half(vm: &dyn Backend, object: &Keep) -> Result<Option<Token>> {
    vm.saves().find_script_half(object)?;
    let home = object.home().filter(|it| it.0.state().id == vm.state().id);
    Ok(home.map(|it| it.1))
}

/// The fields of a record that are shown.
pub(super) fn record_fields(
    record: &'static Record,
    variant: &'static Variant,
) -> impl Iterator<Item = &'static Field> {
    let is_shown = |it: &&Field| !record.is_opaque() || it.owner.is_none();
    variant
        .fields
        .iter()
        .filter(is_shown)
        .filter(|it| it.about.deprecated.is_none())
}

/// Those of an object. A script that implements an interface has its attributes as script fields.
pub(super) fn class_fields(
    object: &Keep,
    half: Option<Token>,
) -> impl Iterator<Item = &'static Field> + use<> {
    let lineage = object.class().map_or(&[][..], |it| it.lineage());
    let classes = lineage
        .iter()
        .rev()
        .filter(move |it| !(it.is_interface() && half.is_some()));
    classes
        .flat_map(|it| it.fields)
        .filter(|it| it.about.deprecated.is_none())
}

pub(super) fn read_field(
    vm: &BindingState,
    owner: &Native<'_>,
    field: &'static Field,
) -> Result<Value> {
    let receiver = This {
        native: Some(owner),
        vm: Some(vm),
    };
    catch_panic(|| Out::capture(|out| field.access.get(receiver, out)))
}

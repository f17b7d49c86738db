//! The conversions of a described type, which views and saves use as they do an exported type's.

use std::any::{Any, TypeId};
use std::sync::{Arc, OnceLock};

use super::containers::{Array, List, Map, elements, read_elements};
use super::{Accessor, leak};
use crate::binding::{
    Enumeration, Fingerprint, In, Out, Peek, Piece, Record, SequenceOps, Shape, Type, deepest,
    misapplied, read_number, read_parts, snapshot, swap_any, tag, too_deep,
};
use crate::{Error, ErrorKind, Result, Tracer};

type Boxed = Box<dyn Any>;
type FromBorrowed = Box<dyn Fn(&dyn Any) -> Boxed + Send + Sync>;

pub(super) struct Conversion {
    pub repr: &'static dyn Type,
    pub copy: FromBorrowed,
    pub to_script: FromBorrowed,
    pub from_script: Box<dyn Fn(Boxed) -> Result<Boxed> + Send + Sync>,
}

/// A struct or an enum has its table only once its module is finished, since it may contain itself.
pub(super) enum Form {
    Struct(OnceLock<&'static Record>, Arc<dyn Accessor>),
    DataEnum(OnceLock<&'static Record>, Arc<dyn Accessor>),
    Enum(OnceLock<&'static Enumeration>, Arc<dyn Accessor>),
    /// An exported id that has more fields here, and the type that it was exported as.
    Id(OnceLock<&'static Record>, &'static dyn Type),
    Optional(&'static dyn Type, Box<dyn Accessor>),
    Tuple(Vec<&'static dyn Type>, Box<dyn Accessor>),
    Array(Array),
    List(List),
    Map(Map),
    Converted(Conversion),
}

pub(super) struct Described {
    id: TypeId,
    name: String,
    pub form: Form,
    this: OnceLock<&'static Self>,
}

fn finished<T: Copy>(table: &OnceLock<T>) -> Result<T> {
    table
        .get()
        .copied()
        .ok_or_else(|| Error::new("the type's module is not finished"))
}

impl Described {
    pub fn new(id: TypeId, name: String, form: Form) -> &'static Self {
        let this = leak(Self {
            id,
            name,
            form,
            this: OnceLock::new(),
        });
        this.this.get_or_init(|| this)
    }

    fn this(&self) -> &'static Self {
        self.this.get().expect("`new` sets it")
    }

    fn record(&self) -> Option<&'static Record> {
        match &self.form {
            Form::Struct(record, _) | Form::DataEnum(record, _) | Form::Id(record, _) => {
                record.get().copied()
            }
            _ => None,
        }
    }

    fn read_record(&self, record: &Record, value: In<'_>) -> Result<Boxed> {
        if let Peek::Native(native) = value.peek()?
            && native.record().is_some_and(|it| it.id == self.id)
        {
            let value = native.lock()?;
            if Tracer::depth_of(|tracer| record.trace(&*value, tracer)) > deepest() {
                return Err(too_deep());
            }
            return Ok(self.copy(&*value));
        }
        let mut made = None;
        record.convert(value, &mut |value: &mut dyn Any| {
            made = Some(self.copy(value));
            Ok(())
        })?;
        made.ok_or_else(|| value.mismatch(&self.name))
    }

    /// The parts of anything but a record, an enum, a map or a converted value, each with its type.
    fn parts<'a>(&self, value: &'a dyn Any) -> Vec<(&'static dyn Type, &'a dyn Any)> {
        let each =
            |ops: &dyn SequenceOps| elements(ops, value).map(|it| (ops.element(), it)).collect();
        match &self.form {
            Form::Optional(content, accessor) => some(&**accessor, value)
                .map(|it| (*content, it))
                .into_iter()
                .collect(),
            Form::Tuple(types, accessor) => (types.iter().enumerate())
                .filter_map(|(at, &ty)| Some((ty, accessor.part(value, at)?)))
                .collect(),
            Form::Array(ops) => each(ops),
            Form::List(ops) => each(ops),
            _ => Vec::new(),
        }
    }
}

fn some<'a>(accessor: &dyn Accessor, optional: &'a dyn Any) -> Option<&'a dyn Any> {
    (accessor.variant(optional) == 1).then(|| accessor.part(optional, 0))?
}

/// Writes each of `parts` in turn, as the elements of a list or a tuple.
fn in_turn<'a, T>(
    parts: &'a [T],
    write: impl Fn(&T, Out<'_>) -> Result<()> + 'a,
) -> impl FnMut(Out<'_>) -> Result<()> + 'a {
    let mut rest = parts.iter();
    move |out| write(rest.next().ok_or_else(misapplied)?, out)
}

impl Type for Described {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn shape(&self) -> Shape {
        match &self.this().form {
            Form::Array(ops) => Shape {
                sequence: Some(ops),
                ..Shape::OTHER
            },
            Form::List(ops) => Shape {
                sequence: Some(ops),
                ..Shape::OTHER
            },
            Form::Map(ops) => Shape {
                map: Some(ops),
                ..Shape::OTHER
            },
            Form::Enum(table, _) => Shape {
                enumeration: table.get().copied(),
                ..Shape::OTHER
            },
            _ => Shape {
                record: self.record(),
                ..Shape::OTHER
            },
        }
    }

    fn is_viewed(&self) -> bool {
        match &self.form {
            Form::Optional(content, _) => content.is_viewed(),
            form => matches!(
                form,
                Form::Struct(..) | Form::Array(_) | Form::List(_) | Form::Map(_)
            ),
        }
    }

    fn is_exactly(&self, value: In<'_>) -> bool {
        self.record().is_none_or(|it| it.is_exactly(value))
    }

    fn read(&self, value: In<'_>) -> Result<Boxed> {
        let name = || self.name();
        match &self.form {
            Form::Struct(record, _) | Form::DataEnum(record, _) | Form::Id(record, _) => {
                self.read_record(finished(record)?, value)
            }
            Form::Enum(table, accessor) => {
                accessor.make(read_number(value, finished(table)?)? as usize, Vec::new())
            }
            Form::Optional(_, accessor) if value.is_nil() => accessor.make(0, Vec::new()),
            Form::Optional(content, accessor) => accessor.make(1, vec![content.read(value)?]),
            Form::Tuple(types, accessor) => {
                let mut parts = Vec::new();
                read_parts(value, types.len(), &name, &mut |at, it| {
                    types[at].read(it).map(|it| parts.push(it))
                })?;
                accessor.make(0, parts)
            }
            Form::Array(ops) => ops.make(read_elements(ops.element, value, &name)?),
            Form::List(ops) => Ok(ops.make(read_elements(ops.element, value, &name)?)),
            Form::Map(ops) => ops.read(value, &name),
            Form::Converted(it) => (it.from_script)(it.repr.read(value)?),
        }
    }

    fn read_into(&self, value: In<'_>, place: &mut dyn Any) -> Result<()> {
        self.read(value).map(|mut new| swap_any(place, &mut *new))
    }

    fn emit(&self, value: &dyn Any, out: Out<'_>) -> Result<()> {
        let write = |part: &(&dyn Type, &dyn Any), out: Out<'_>| part.0.emit(part.1, out);
        match &self.form {
            Form::Struct(record, _) | Form::DataEnum(record, _) | Form::Id(record, _) => {
                finished(record)?.emit(value, out)
            }
            Form::Enum(table, accessor) => match (finished(table)?, accessor.variant(value) as i64)
            {
                (table, number) if table.is_valid(number) => out.enumerator(table, number),
                _ => Err(Error::of(
                    ErrorKind::Value,
                    format_args!("this {} is a variant that is not exported", self.name),
                )),
            },
            Form::Optional(content, accessor) => match some(&**accessor, value) {
                Some(it) => content.emit(it, out),
                None => out.nil(),
            },
            Form::Tuple(types, _) => {
                out.tuple(types.len(), &mut in_turn(&self.parts(value), write))
            }
            Form::Array(_) | Form::List(_) => {
                let parts = self.parts(value);
                out.list(parts.len(), &mut in_turn(&parts, write))
            }
            Form::Map(ops) => ops.emit(value, out),
            Form::Converted(it) => it.repr.emit(&*(it.to_script)(value), out),
        }
    }

    fn emit_part(&self, value: &dyn Any, out: Out<'_>) -> Result<()> {
        let read_only = <Piece as crate::binding::Convert<Piece>>::emit_part;
        match &self.form {
            Form::Optional(content, accessor) if let Some(it) = some(&**accessor, value) => {
                content.emit_part(it, out)
            }
            Form::Tuple(..) => {
                let parts = Vec::from_iter(
                    self.parts(value)
                        .into_iter()
                        .map(|(ty, it)| Piece::copy_of(ty, it)),
                );
                match out.conventions().has_tuples {
                    true => out.tuple(parts.len(), &mut in_turn(&parts, read_only)),
                    false => snapshot::<tag::Sequence<Piece>, _>(&parts, out),
                }
            }
            Form::Converted(it) => {
                read_only(&Piece::copy_of(it.repr, &*(it.to_script)(value)), out)
            }
            _ => self.emit(value, out),
        }
    }

    fn copy(&self, value: &dyn Any) -> Boxed {
        match &self.form {
            Form::Struct(_, accessor) | Form::DataEnum(_, accessor) | Form::Enum(_, accessor) => {
                accessor.copy(value)
            }
            Form::Optional(_, accessor)
            | Form::Tuple(_, accessor)
            | Form::Array(Array { accessor, .. }) => accessor.copy(value),
            Form::Id(_, exported) => exported.copy(value),
            Form::List(ops) => ops.make(
                elements(ops, value)
                    .map(|it| ops.element.copy(it))
                    .collect(),
            ),
            Form::Map(ops) => ops.copy(value),
            Form::Converted(it) => (it.copy)(value),
        }
    }

    fn swap(&self, a: &mut dyn Any, b: &mut dyn Any) {
        swap_any(a, b);
    }

    fn same(&self, a: &dyn Any, b: &dyn Any) -> bool {
        match &self.form {
            _ if a.type_id() != self.id || b.type_id() != self.id => false,
            _ if let Some(record) = self.record() => record.same(a, b),
            Form::Enum(_, accessor) => accessor.variant(a) == accessor.variant(b),
            Form::Map(ops) => ops.same(a, b),
            Form::Converted(it) => it.repr.same(&*(it.to_script)(a), &*(it.to_script)(b)),
            _ => {
                let (a, b) = (self.parts(a), self.parts(b));
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0.same(a.1, b.1))
            }
        }
    }

    fn trace(&self, value: &dyn Any, tracer: &mut Tracer) {
        match &self.form {
            _ if let Some(record) = self.record() => record.trace(value, tracer),
            Form::Map(ops) => ops.trace(value, tracer),
            _ => self
                .parts(value)
                .into_iter()
                .for_each(|(ty, it)| ty.trace(it, tracer)),
        }
    }

    fn content<'a>(&self, value: &'a dyn Any) -> Option<&'a dyn Any> {
        match &self.form {
            Form::Optional(content, accessor) => content.content(some(&**accessor, value)?),
            _ => Some(value),
        }
    }

    fn content_mut<'a>(&self, value: &'a mut dyn Any) -> Option<&'a mut dyn Any> {
        match &self.form {
            Form::Optional(_, accessor) if accessor.variant(value) != 1 => None,
            Form::Optional(content, accessor) => content.content_mut(accessor.part_mut(value, 0)?),
            _ => Some(value),
        }
    }

    fn take_content(&self, mut value: Boxed) -> Option<Boxed> {
        let Form::Optional(content, accessor) = &self.form else {
            return Some(value);
        };
        let mut taken = content.copy(some(&**accessor, &*value)?);
        swap_any(accessor.part_mut(&mut *value, 0)?, &mut *taken);
        content.take_content(taken)
    }

    fn content_type(&self, value: &dyn Any) -> &'static dyn Type {
        match &self.form {
            Form::Optional(content, accessor) if let Some(it) = some(&**accessor, value) => {
                content.content_type(it)
            }
            _ => self.this(),
        }
    }

    fn fingerprint(&self, value: &dyn Any, print: &mut Fingerprint) {
        match &self.form {
            _ if let Some(record) = self.record() => record.fingerprint(value, print),
            Form::Enum(_, accessor) => print.add(accessor.variant(value)),
            Form::Map(ops) => ops.fingerprint(value, print),
            Form::List(ops) => {
                ops.get(value, 0).inspect(|first| print.add_owned(*first));
                print.add_each(0..ops.len(value), |at, print| {
                    _ = ops
                        .get(value, at)
                        .inspect(|it| ops.element.fingerprint(*it, print))
                });
            }
            // The converted value is a temporary, so its address would mean nothing.
            Form::Converted(_) => {
                _ = Out::capture(|out| self.emit(value, out)).inspect(|it| it.add_content(print))
            }
            _ => print.add_each(self.parts(value).into_iter(), |(ty, it), print| {
                ty.fingerprint(it, print)
            }),
        }
    }
}

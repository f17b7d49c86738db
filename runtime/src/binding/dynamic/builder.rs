//! [`ModuleBuilder`], which turns a description into the tables that generated code would have.

use std::any::{TypeId, type_name};
use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use yaga_idl::outline::{Kind, Node};
use yaga_idl::script_names::{Position, objection, reserved};

use super::described::{Conversion, Described, Form};
use super::fields::{Owner, StoredPart, VariantMaker};
use super::place::Placed;
use super::{Accessor, Place, Type, leak};
use crate::binding::{
    About, Enumeration, Enumerator, Field, Hidden, Item, ModuleDef, Outline, Record, RecordKind,
    StandIn, Variable, Variant, about, named, type_of,
};
use crate::{Error, ErrorKind, Language, Module, Result};

/// Builds a [`Module`] from a description.
///
/// Add a type, and then its variants and fields. So a field may be of any type that has been added, its own
/// included. The module lasts as long as the program, so build it once, and install it in any number of VMs.
pub struct ModuleBuilder {
    base: &'static ModuleDef,
    names: Names,
    types: Vec<Draft>,
    variables: Vec<(Variable, Node)>,
}

/// The names in one module, type or variant, as each language spells them.
#[derive(Clone, Default)]
struct Names(HashSet<(Language, String)>);

impl Names {
    fn spellings(about: &About) -> [(Language, String); 3] {
        Language::ALL.map(|it| (it, about.name.spelled(Some(it)).into_owned()))
    }

    fn of<'a>(taken: impl IntoIterator<Item = &'a About>) -> Self {
        Self(taken.into_iter().flat_map(Self::spellings).collect())
    }

    fn claim(&mut self, owner: &str, name: &str, position: Position) -> Result<About> {
        let refuse = |why: &str| {
            Err(Error::of(
                ErrorKind::Value,
                format_args!("cannot add `{name}` to `{owner}`: {why}"),
            ))
        };
        if let Some(why) = objection(name) {
            return refuse(why);
        }
        let reserving = Language::ALL
            .into_iter()
            .zip(reserved(name, position))
            .filter(|it| it.1);
        let about = reserving.fold(about(name.to_owned().leak()), |about, it| {
            about.reserved(it.0)
        });
        let spellings = Self::spellings(&about);
        if spellings.iter().any(|it| self.0.contains(it)) {
            return refuse("the name is taken");
        }
        self.0.extend(spellings);
        Ok(about)
    }
}

struct Draft {
    about: About,
    id: TypeId,
    ops: &'static Described,
    /// Those of the variants.
    names: Names,
    /// A struct or an id has one.
    variants: Vec<VariantDraft>,
    has_hidden_fields: bool,
}

struct VariantDraft {
    about: About,
    index: usize,
    names: Names,
    fields: Vec<(Field, Node)>,
}

fn field_node(field: &Field, ty: &Type) -> Node {
    Node::new(Kind::Field, field.about.name.text).with([ty.node.clone().inside(Kind::Type)])
}

impl ModuleBuilder {
    /// Starts an empty module.
    ///
    /// # Errors
    /// If `name` cannot be a name in scripts.
    pub fn new(name: &str) -> Result<Self> {
        let about = Names::default().claim("the VM", name, Position::TopLevelModule)?;
        Ok(Self::extending(&leak(ModuleDef::new(about, &[])).module()))
    }

    /// Starts with all that an exported module has. Install the result in its place.
    #[must_use]
    pub fn extending(module: &Module) -> Self {
        let names = Names::of(module.0.items.iter().map(Item::about));
        Self {
            base: module.0,
            names,
            types: Vec::new(),
            variables: Vec::new(),
        }
    }

    fn name(&self) -> &'static str {
        self.base.original().about.name.text
    }

    fn add_type(&mut self, name: &str, id: TypeId, form: Form) -> Result<Type> {
        if self.types.iter().any(|it| it.id == id) {
            return Err(Error::of(
                ErrorKind::Type,
                format_args!("cannot add `{name}`: its Rust type was added before"),
            ));
        }
        let about = self.names.claim(self.name(), name, Position::Other)?;
        let only = matches!(form, Form::Struct(..)).then(|| VariantDraft {
            about,
            index: 0,
            names: Names::default(),
            fields: Vec::new(),
        });
        let ops = Described::new(id, name.to_owned(), form);
        let variants = only.into_iter().collect();
        self.types.push(Draft {
            about,
            id,
            ops,
            names: Names::default(),
            variants,
            has_hidden_fields: false,
        });
        Ok(Type {
            id,
            ops,
            node: named(self.name(), &about),
        })
    }

    /// Adds the Rust type `id` as a struct.
    ///
    /// # Errors
    /// If the name is unusable or taken, or the Rust type was added before. Nothing has changed then.
    pub fn add_struct(&mut self, name: &str, id: TypeId, accessor: impl Accessor) -> Result<Type> {
        self.add_type(name, id, Form::Struct(OnceLock::new(), Arc::new(accessor)))
    }

    /// Adds the Rust type `id` as an enum whose variants have no fields.
    ///
    /// # Errors
    /// As [`add_struct`](Self::add_struct).
    pub fn add_enum(&mut self, name: &str, id: TypeId, accessor: impl Accessor) -> Result<Type> {
        self.add_type(name, id, Form::Enum(OnceLock::new(), Arc::new(accessor)))
    }

    /// Adds the Rust type `id` as an enum with data.
    ///
    /// # Errors
    /// As [`add_struct`](Self::add_struct).
    pub fn add_data_enum(
        &mut self,
        name: &str,
        id: TypeId,
        accessor: impl Accessor,
    ) -> Result<Type> {
        self.add_type(
            name,
            id,
            Form::DataEnum(OnceLock::new(), Arc::new(accessor)),
        )
    }

    fn draft(&mut self, ty: &Type) -> Result<&mut Draft> {
        let found = self.types.iter_mut().rfind(|it| it.id == ty.id);
        found.ok_or_else(|| {
            Error::of(
                ErrorKind::Type,
                format_args!("`{ty}` was not added to this module"),
            )
        })
    }

    /// Adds a variant to an enum. `index` is what its accessor calls it.
    ///
    /// # Errors
    /// If the name is unusable or taken, or `owner` is not an enum of this module.
    pub fn add_variant(&mut self, owner: &Type, index: usize, name: &str) -> Result<()> {
        let draft = self.draft(owner)?;
        let position = match draft.ops.form {
            Form::Enum(..) => Position::EnumValue,
            Form::DataEnum(..) => Position::Other,
            _ => {
                return Err(Error::of(
                    ErrorKind::Type,
                    format_args!("`{owner}` is not an enum"),
                ));
            }
        };
        let about = draft.names.claim(draft.about.name.text, name, position)?;
        draft.variants.push(VariantDraft {
            about,
            index,
            names: Names::default(),
            fields: Vec::new(),
        });
        Ok(())
    }

    /// Adds a field to a struct, or to the latest variant of an enum with data. `index` is what its accessor
    /// calls it.
    ///
    /// # Errors
    /// If the name is unusable or taken, or `owner` is not such a type of this module.
    pub fn add_field(&mut self, owner: &Type, index: usize, name: &str, ty: &Type) -> Result<()> {
        let draft = self.draft(owner)?;
        let (accessor, position, variant) = match (&draft.ops.form, draft.variants.last_mut()) {
            (Form::Struct(_, accessor), Some(only)) => (accessor, Position::Other, only),
            (Form::DataEnum(_, accessor), Some(latest)) => {
                (accessor, Position::VariantField, latest)
            }
            _ => {
                return Err(Error::of(
                    ErrorKind::Type,
                    format_args!("`{owner}` has nothing that can have fields"),
                ));
            }
        };
        let about = variant
            .names
            .claim(variant.about.name.text, name, position)?;
        let owner = Owner {
            id: draft.id,
            variant: variant.index,
            accessor: Arc::clone(accessor),
        };
        let mut field = Field::described(
            about,
            ty.ops,
            leak(StoredPart {
                owner,
                index,
                ty: ty.ops,
            }),
            Some(draft.id),
        );
        field.readonly = position == Position::VariantField;
        variant.fields.push((field, field_node(&field, ty)));
        Ok(())
    }

    /// Says that a struct has fields besides those that were added. Saving it is then an error, since the save
    /// would lack them.
    ///
    /// # Errors
    /// If `owner` is not a type of this module.
    pub fn note_hidden_fields(&mut self, owner: &Type) -> Result<()> {
        self.draft(owner).map(|it| it.has_hidden_fields = true)
    }

    /// Adds a variable to the module.
    ///
    /// # Errors
    /// If the name is unusable or taken.
    pub fn add_variable(&mut self, name: &str, ty: &Type, place: impl Place) -> Result<()> {
        let about = self.names.claim(self.name(), name, Position::Other)?;
        let field = Field::described(
            about,
            ty.ops,
            leak(Placed {
                place,
                owner: |_| Ok(()),
                ty: ty.ops,
            }),
            None,
        );
        let stand_in = Form::Converted(Conversion {
            repr: type_of::<(), ()>(),
            copy: Box::new(|_| Box::new(StandIn)),
            to_script: Box::new(|_| Box::new(())),
            from_script: Box::new(|_| Ok(Box::new(StandIn))),
        });
        let module = Described::new(TypeId::of::<StandIn>(), self.name().to_owned(), stand_in);
        let node = field_node(&field, ty).with([Node::new(Kind::Word, "attribute")]);
        self.variables
            .push((Variable::described(field, module), node));
        Ok(())
    }

    /// Adds a field to the id `I`, which is an opaque struct of the module that this one extends.
    ///
    /// In a VM that has this module, every `I` has the field, whichever function it comes from.
    ///
    /// # Errors
    /// If the name is unusable or taken, or `I` is not such an id.
    pub fn add_id_field<I: Clone + 'static>(
        &mut self,
        name: &str,
        ty: &Type,
        place: impl Place<I>,
    ) -> Result<()> {
        let id = TypeId::of::<I>();
        let exported = self.exported_id(id).ok_or_else(|| {
            Error::of(
                ErrorKind::Type,
                format_args!(
                    "`{}` is not an opaque struct of `{}`",
                    type_name::<I>(),
                    self.name()
                ),
            )
        })?;
        let at = self
            .types
            .iter()
            .position(|it| it.id == id)
            .unwrap_or_else(|| {
                let (about, fields) = (
                    exported.about,
                    exported.default_variant().fields.iter().map(|it| &it.about),
                );
                let names = Names::of(fields.chain(exported.methods.iter().map(|it| &it.about)));
                let ops = Described::new(
                    id,
                    about.name.text.to_owned(),
                    Form::Id(OnceLock::new(), exported.ty),
                );
                let variants = vec![VariantDraft {
                    about,
                    index: 0,
                    names,
                    fields: Vec::new(),
                }];
                self.types.push(Draft {
                    about,
                    id,
                    ops,
                    names: Names::default(),
                    variants,
                    has_hidden_fields: false,
                });
                self.types.len() - 1
            });
        let only = &mut self.types[at].variants[0];
        let about = only
            .names
            .claim(only.about.name.text, name, Position::Other)?;
        let access = Placed {
            place,
            owner: |it| Ok(I::clone(&*it.borrow()?)),
            ty: ty.ops,
        };
        let field = Field::described(about, ty.ops, leak(access), None);
        only.fields.push((
            field,
            field_node(&field, ty).with([Node::new(Kind::Word, "computed")]),
        ));
        Ok(())
    }

    fn exported_id(&self, id: TypeId) -> Option<&'static Record> {
        self.base.items.iter().find_map(|it| match *it {
            Item::Record(record) if record.id == id && record.is_opaque() => Some(record),
            _ => None,
        })
    }

    /// The module, ready to install.
    ///
    /// # Errors
    /// If an enum has no variant.
    pub fn finish(self) -> Result<Module> {
        let (mut described, mut outlines) =
            (self.base.described.to_vec(), self.base.outlines.to_vec());
        let mut module = Node::new(Kind::Module, self.name());
        let mut items = self.base.items.to_vec();
        for draft in &self.types {
            let (item, node) = self.table(draft)?;
            items.retain(|it| it.about().name.text != draft.about.name.text);
            items.push(item);
            described.push(item);
            match node.kind {
                Kind::Within => outlines.push(Outline::of(&node)),
                _ => module.children.push(node),
            }
        }
        for (variable, node) in self.variables {
            items.push(Item::Variable(leak(variable)));
            module.children.push(node);
        }
        outlines.push(Outline::of(&module));
        let (items, described, outlines) = (items.leak(), described.leak(), outlines.leak());
        let whole = leak(ModuleDef {
            items,
            described,
            outlines,
            ..*self.base.original()
        });
        Ok(whole.placed(self.base.about, self.base.is_global).module())
    }

    /// A type's table, and its part of the canonical IDL.
    fn table(&self, draft: &Draft) -> Result<(Item, Node)> {
        let (about, scope, name) = (draft.about, self.name(), draft.about.name.text);
        let first = draft.variants.first().ok_or_else(|| {
            Error::of(
                ErrorKind::Type,
                format_args!("the enum `{name}` has no variant"),
            )
        })?;
        let nodes =
            |variant: &VariantDraft| Vec::from_iter(variant.fields.iter().map(|it| it.1.clone()));
        let entries = |inside: &dyn Fn(&VariantDraft) -> Vec<Node>| {
            Node::new(Kind::Enum, name).with(
                draft
                    .variants
                    .iter()
                    .map(|it| Node::new(Kind::Entry, it.about.name.text).with(inside(it))),
            )
        };
        let record = |accessor: &Arc<dyn Accessor>, has_default| {
            let variants = draft.variants.iter().map(|it| {
                let fields = &*Vec::from_iter(it.fields.iter().map(|it| it.0)).leak();
                let owner = Owner {
                    id: draft.id,
                    variant: it.index,
                    accessor: Arc::clone(accessor),
                };
                Variant::described(
                    it.about,
                    leak(VariantMaker {
                        owner,
                        fields,
                        has_default,
                    }),
                    fields,
                )
            });
            let hidden = || Hidden {
                saving: None,
                equal: None,
                is_certain: true,
            };
            Record {
                hidden: draft.has_hidden_fields.then_some(hidden),
                ..Record::bare(
                    about,
                    scope,
                    Vec::from_iter(variants).leak(),
                    draft.id,
                    draft.ops,
                )
            }
        };
        let (table, record, node) = match &draft.ops.form {
            Form::Struct(table, accessor) => {
                let has_default = accessor.make_default().is_some();
                let node = Node::new(Kind::Struct, name).with_if(
                    !has_default,
                    Kind::Note,
                    "required_fields",
                );
                (
                    table,
                    Record {
                        kind: RecordKind::Struct,
                        ..record(accessor, has_default)
                    },
                    node.with(nodes(first)),
                )
            }
            Form::DataEnum(table, accessor) => (table, record(accessor, false), entries(&nodes)),
            Form::Id(table, _) if let Some(exported) = self.exported_id(draft.id) => {
                let mut only = *exported.default_variant();
                only.fields = Vec::from_iter(
                    only.fields
                        .iter()
                        .copied()
                        .chain(first.fields.iter().map(|it| it.0)),
                )
                .leak();
                let record = Record {
                    variants: std::slice::from_ref(leak(only)),
                    ty: draft.ops,
                    ..*exported
                };
                (
                    table,
                    record,
                    named(scope, &about).inside(Kind::Within).with(nodes(first)),
                )
            }
            Form::Enum(table, _) => {
                let values = Vec::from_iter(
                    draft
                        .variants
                        .iter()
                        .map(|it| Enumerator(it.about, it.index as i64)),
                )
                .leak();
                let enumeration = Enumeration {
                    default: first.index as i64,
                    ..Enumeration::bare(about, scope, values, draft.id, draft.ops)
                };
                let node =
                    entries(&|it| vec![Node::new(Kind::Literal, it.index).inside(Kind::Value)]);
                return Ok((
                    Item::Enumeration(table.get_or_init(|| leak(enumeration))),
                    node,
                ));
            }
            _ => unreachable!("only these forms have drafts"),
        };
        Ok((Item::Record(table.get_or_init(|| leak(record))), node))
    }
}

impl std::fmt::Debug for ModuleBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ModuleBuilder").field(&self.name()).finish()
    }
}

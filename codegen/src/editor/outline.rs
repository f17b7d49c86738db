//! The model as scripts see it, in the order of the files.

use std::collections::HashSet;
use std::iter::successors;

use crate::model::{
    Callable, Class, Constructor, Decl, Direction, Field, Int, ItemId, ItemKind, Members, Method,
    MethodRole, Model, ModuleId, Name, Operator, OperatorKind, Param, Struct, Type, Value, Variant,
};

/// Picks one language's spelling of a name.
pub(super) type Spelling = fn(&Name) -> &str;

pub(super) const LUA: Spelling = |it| &it.lua;
pub(super) const PYTHON: Spelling = |it| &it.python;
pub(super) const RHAI: Spelling = |it| &it.rhai;
pub(super) const WRITTEN: Spelling = |it| &it.script;

/// A parameter that scripts pass, or a field given to a constructor.
pub(super) struct Argument<'a> {
    pub decl: &'a Decl,
    /// For `@rest`, the type of each element.
    pub ty: &'a Type,
    pub default: Option<Value>,
    pub is_optional: bool,
    pub is_rest: bool,
    /// Python passes it only by name.
    pub is_keyword: bool,
    /// The function changes the script's own buffer.
    pub is_in_place: bool,
}

pub(super) fn arguments(callable: &Callable) -> Vec<Argument<'_>> {
    let is_passed = |it: &&Param| it.direction != Direction::Out;
    let passed = callable.params.iter().filter(is_passed);
    let arguments = passed.map(|it| Argument {
        decl: &it.decl,
        ty: match &it.ty {
            Type::Sequence { element, .. } if it.rest => element,
            Type::Bytes { .. } if it.rest => &Type::Int(Int::U8),
            ty => ty,
        },
        default: it.default.as_ref().map(|value| rounded(&it.ty, value)),
        is_optional: it.default.is_some(),
        is_rest: it.rest,
        is_keyword: it.keyword,
        is_in_place: it.in_place,
    });
    arguments.collect()
}

/// What the constructor of a value takes.
pub(super) fn stored(fields: &[Field]) -> Vec<Argument<'_>> {
    let stored = fields.iter().filter(|it| it.computed.is_none());
    let arguments = stored.map(|it| Argument {
        decl: &it.decl,
        ty: &it.ty,
        default: it.default.as_ref().map(|value| rounded(&it.ty, value)),
        is_optional: true,
        is_rest: false,
        is_keyword: false,
        is_in_place: false,
    });
    arguments.collect()
}

/// Whether scripts must give this field when they make the struct.
pub(super) fn is_required(owner: &Struct, field: &Field) -> bool {
    let mut outer = field.ty.walk(|it| matches!(it, Type::Boxed(_)));
    let is_optional = outer.any(|it| matches!(it, Type::Optional(_)));
    owner.required && field.computed.is_none() && field.default.is_none() && !is_optional
}

/// What a struct's constructor takes by position: a call cannot end before a required field.
pub(super) fn positional(owner: &Struct) -> Vec<Argument<'_>> {
    let fields = owner.members.fields.iter();
    let fields = Vec::from_iter(fields.filter(|it| it.computed.is_none()));
    let last = fields.iter().rposition(|it| is_required(owner, it));
    let mut all = stored(&owner.members.fields);
    for it in &mut all[..last.map_or(0, |it| it + 1)] {
        (it.is_optional, it.default) = (false, None);
    }
    all
}

/// Whether reading the field gives a copy, and no view.
pub(super) fn is_copied(field: &Field) -> bool {
    field.computed.as_ref().is_some_and(|it| it.copies)
}

/// A value with no more digits than its type holds.
pub(super) fn rounded(ty: &Type, value: &Value) -> Value {
    match (ty, value) {
        (Type::F32, &Value::Float(it)) => {
            Value::Float((it as f32).to_string().parse().unwrap_or(it))
        }
        (Type::Optional(ty) | Type::Boxed(ty) | Type::Limited { number: ty, .. }, _) => {
            rounded(ty, value)
        }
        (_, Value::List(all)) => {
            let all = all.iter().zip(element_types(ty));
            Value::List(all.map(|(it, ty)| rounded(ty, it)).collect())
        }
        _ => value.clone(),
    }
}

/// The type of each element of a [`Value::List`] of this type, without end.
pub(super) fn element_types(ty: &Type) -> impl Iterator<Item = &Type> {
    let mut parts = ty.parts();
    if parts.is_empty() {
        parts.push(if let Type::Bytes { .. } = ty {
            &Type::Int(Int::U8)
        } else {
            ty
        });
    }
    parts.into_iter().cycle()
}

/// What a loop over the result of a method with the role `iterate` gives.
pub(super) fn iterated(callable: &Callable) -> &Type {
    let result = callable.result.as_ref();
    result
        .and_then(|it| element_types(it).next())
        .unwrap_or(&Type::Any)
}

/// The result, then each `out` and `inout` parameter.
pub(super) fn results(callable: &Callable) -> Vec<(Option<&Decl>, &Type)> {
    let params = callable.params.iter();
    let returned = params.filter(|it| it.direction != Direction::In);
    let result = callable.result.iter().map(|it| (None, it));
    let returned = returned.map(|it| (Some(&it.decl), &it.ty));
    result.chain(returned).collect()
}

pub(super) fn sorted<T>(all: &[T], decl: fn(&T) -> &Decl) -> Vec<&T> {
    let mut all: Vec<_> = all.iter().collect();
    all.sort_by_key(|it| &decl(it).name.script);
    all
}

/// Overloads are in the order of the canonical IDL, here and in [`constructors`].
pub(super) fn methods(members: &Members) -> Vec<&Method> {
    let mut all = Vec::from_iter(&members.methods);
    all.sort_by_key(|it| (&it.decl.name.script, it.callable.params.len()));
    all
}

pub(super) fn constructors(class: &Class) -> Vec<&Constructor> {
    let mut all = Vec::from_iter(&class.constructors);
    all.sort_by_key(|it| it.callable.params.len());
    all
}

/// Overloads keep their order, since the first that fits is chosen.
pub(super) fn operators(members: &Members) -> Vec<&Operator> {
    let mut all: Vec<_> = members.operators.iter().collect();
    all.sort_by_key(|it| (it.kind as u8, it.form as u8));
    all
}

pub(super) fn symbol(kind: OperatorKind) -> &'static str {
    match kind {
        OperatorKind::Add => "+",
        OperatorKind::Sub | OperatorKind::Neg => "-",
        OperatorKind::Mul => "*",
        OperatorKind::Div => "/",
        OperatorKind::Rem => "%",
        OperatorKind::Eq => "==",
        OperatorKind::Lt => "<",
        OperatorKind::Le => "<=",
        OperatorKind::Index => "[]",
    }
}

/// The values of an enum or the flags of a bitmask, by number.
pub(super) fn values(kind: &ItemKind) -> Vec<(&Decl, i128)> {
    let mut all: Vec<_> = match kind {
        ItemKind::Enum(it) => {
            let values = it.values.iter();
            values.map(|it| (&it.decl, it.value.into())).collect()
        }
        ItemKind::Bitmask(it) => {
            let flags = it.flags.iter();
            flags.map(|it| (&it.decl, 1 << it.position)).collect()
        }
        _ => Vec::new(),
    };
    all.sort_by_key(|it| it.1);
    all
}

/// The fields of all the variants, with those of one name together.
pub(super) fn variant_fields(variants: &[Variant]) -> Vec<Vec<&Field>> {
    let variants = sorted(variants, |it| &it.decl).into_iter();
    let mut all: Vec<_> = variants.flat_map(|it| &it.fields).collect();
    all.sort_by_key(|it| &it.decl.name.script);
    let groups = all.chunk_by(|a, b| a.decl.name.script == b.decl.name.script);
    groups.map(<[_]>::to_vec).collect()
}

/// Keeps the first of each.
pub(super) fn distinct(mut all: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    all.retain(|it| seen.insert(it.clone()));
    all
}

/// `wanted`, with as many underscores as make it free.
pub(super) fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = wanted.to_owned();
    while is_taken(&name) {
        name.push('_');
    }
    name
}

/// A string literal. `escape` writes a character that cannot stand for itself.
pub(super) fn quoted(text: &str, escape: fn(char) -> String) -> String {
    let chars = text.chars().map(|it| match it {
        '"' | '\\' => format!("\\{it}"),
        '\n' => "\\n".into(),
        _ if is_visible(it) => it.into(),
        _ => escape(it),
    });
    format!("\"{}\"", chars.collect::<String>())
}

pub(super) fn is_visible(it: char) -> bool {
    it.is_ascii_graphic() || it.escape_debug().len() == 1
}

/// The paragraphs as lines, with a blank one between each two.
pub(super) fn lines(paragraphs: &[String]) -> Vec<String> {
    let paragraphs = paragraphs.iter().map(|it| it.trim_matches('\n'));
    let paragraphs: Vec<_> = paragraphs.filter(|it| !it.trim().is_empty()).collect();
    let text = paragraphs.join("\n\n");
    text.lines().map(|it| it.trim_end().to_owned()).collect()
}

impl Model {
    /// Every module, by path.
    pub(super) fn sorted_modules(&self) -> Vec<ModuleId> {
        let mut all: Vec<_> = (0..self.modules.len()).map(ModuleId).collect();
        all.sort_by_cached_key(|&it| self.module_names(it, WRITTEN));
        all
    }

    pub(super) fn submodules(&self, module: ModuleId) -> Vec<ModuleId> {
        let mut all = self[module].children.clone();
        all.sort_by_key(|&it| &self[it].decl.name.script);
        all
    }

    pub(super) fn module_names(&self, module: ModuleId, spelling: Spelling) -> Vec<&str> {
        let path = self.module_path(module).into_iter();
        path.map(|it| spelling(&self[it].decl.name)).collect()
    }

    /// An item's name behind those of its owners.
    pub(super) fn local_names(&self, item: ItemId, spelling: Spelling) -> Vec<&str> {
        let owners = successors(Some(item), |&it| self[it].owner);
        let mut names: Vec<_> = owners.map(|it| spelling(&self[it].decl.name)).collect();
        names.reverse();
        names
    }

    /// The same, behind those of its modules.
    pub(super) fn full_names(&self, item: ItemId, spelling: Spelling) -> Vec<&str> {
        let mut names = self.module_names(self[item].module, spelling);
        names.extend(self.local_names(item, spelling));
        names
    }

    /// What a module declares outside any type.
    pub(super) fn contents(&self, module: ModuleId) -> Vec<ItemId> {
        let items = self[module].items.iter().copied();
        self.listed(items.filter(|&it| self[it].owner.is_none()))
    }

    pub(super) fn inside(&self, item: ItemId) -> Vec<ItemId> {
        self.listed(self[item].nested.iter().copied())
    }

    fn listed(&self, items: impl Iterator<Item = ItemId>) -> Vec<ItemId> {
        let is_listed = |&id: &ItemId| match &self[id].kind {
            ItemKind::Typedef(Type::Named(target)) => self.has_value(*target),
            ItemKind::Typedef(_) | ItemKind::ErrorSet(_) => false,
            _ => true,
        };
        let mut all: Vec<_> = items.filter(is_listed).collect();
        all.sort_by_key(|&it| {
            let count = match &self[it].kind {
                ItemKind::Function(it) => it.callable.params.len(),
                _ => 0,
            };
            (&self[it].decl.name.script, count)
        });
        all
    }

    /// False for a type that only describes other values, and is no member of its module.
    pub(super) fn has_value(&self, item: ItemId) -> bool {
        match &self[item].kind {
            ItemKind::Callback(_) | ItemKind::Script(_) => false,
            ItemKind::Enum(it) => !it.strings,
            ItemKind::DataEnum(it) => !it.untagged,
            _ => true,
        }
    }

    /// Whether scripts have this struct as their own table, dict or object map.
    pub(super) fn is_plain_struct(&self, item: ItemId) -> bool {
        matches!(&self[item].kind, ItemKind::Struct(it) if it.plain)
    }

    /// The base class or struct, then the interfaces that it lists.
    pub(super) fn parents(&self, item: ItemId) -> Vec<ItemId> {
        let (base, mut interfaces) = match &self[item].kind {
            ItemKind::Struct(it) => (it.base, Vec::new()),
            ItemKind::Class(it) => (it.base, it.interfaces.clone()),
            ItemKind::Interface(it) => (None, it.bases.clone()),
            _ => (None, Vec::new()),
        };
        interfaces.sort_by_cached_key(|&it| self.full_names(it, WRITTEN));
        base.into_iter().chain(interfaces).collect()
    }

    /// Every type above it, each before its own ancestors.
    pub(super) fn lineage(&self, item: ItemId) -> Vec<ItemId> {
        let depth = |id: ItemId| match &self[id].kind {
            ItemKind::Class(it) => (true, it.ancestors.len()),
            ItemKind::Interface(it) => (false, it.ancestors.len()),
            _ => (false, 0),
        };
        let mut all = match &self[item].kind {
            ItemKind::Class(it) => it.ancestors.clone(),
            ItemKind::Interface(it) => it.ancestors.clone(),
            _ => {
                let base = |id: &ItemId| self.parents(*id).first().copied();
                return successors(base(&item), base).collect();
            }
        };
        all.sort_by_cached_key(|&it| (std::cmp::Reverse(depth(it)), self.full_names(it, WRITTEN)));
        all
    }

    /// A type's fields. Those of a value start with the stored ones, in its constructor's order.
    pub(super) fn fields(&self, item: ItemId) -> Vec<&Field> {
        let kind = &self[item].kind;
        let is_value = matches!(kind, ItemKind::Struct(_) | ItemKind::Exception(_));
        let mut all: Vec<_> = kind.members().iter().flat_map(|it| &it.fields).collect();
        all.sort_by_key(|it| (!is_value || it.computed.is_some()).then_some(&it.decl.name.script));
        all
    }

    /// The method with this role, which a class or an interface may inherit.
    pub(super) fn with_role(&self, item: ItemId, role: MethodRole) -> Option<&Method> {
        let types = [item].into_iter().chain(self.lineage(item));
        let members = types.filter_map(|it| self[it].kind.members());
        let mut methods = members.flat_map(|it| &it.methods);
        methods.find(|it| it.callable.role == Some(role))
    }

    /// The exceptions that it declares, by name.
    pub(super) fn raised(&self, callable: &Callable) -> Vec<ItemId> {
        let mut all = callable.raises.exceptions.clone();
        all.sort_by_cached_key(|&it| self.full_names(it, WRITTEN));
        all
    }
}

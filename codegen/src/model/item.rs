//! The things that a module holds.

use super::{
    Callable, Constructor, Context, Decl, Function, Int, ItemId, Method, ModuleId, Operator,
    OperatorKind, Param, Raises, Slot, Type, Value,
};

#[derive(Debug)]
pub(crate) struct Item {
    pub decl: Decl,
    /// The module that holds it in Rust.
    pub module: ModuleId,
    /// The type that it was declared in. Scripts say `Outer.Inner`; the Rust name is
    /// `OuterInner`, or `OUTER_NAME` for a constant. Owners can have owners.
    pub owner: Option<ItemId>,
    /// The items that this one owns.
    pub nested: Vec<ItemId>,
    /// What a generated type can derive. False for every other item, `@rust` types included.
    pub derives: Derives,
    pub kind: ItemKind,
}

/// What a type can derive beyond `Clone`, `Debug` and `PartialEq`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Derives {
    pub copy: bool,
    /// `Eq` and `Hash`: nothing inside is a float, map, `any`, reference or `@rust` type, or has
    /// an `==` of its own.
    pub hash: bool,
    /// `Ord`, which only a frozen struct derives, to be a key.
    pub order: bool,
}

#[derive(Debug)]
#[allow(
    clippy::large_enum_variant,
    reason = "items are few, and sit in one arena"
)]
pub(crate) enum ItemKind {
    /// The type is `Bool`, `Int`, `F32`, `F64`, `Char`, `String`, a plain enum or a bitmask,
    /// unless the value comes from Rust.
    Const {
        ty: Type,
        value: Value,
    },
    /// A typedef, `native` type or value box. No [`Type`] refers to it.
    Typedef(Type),
    /// A struct or a bitset.
    Struct(Struct),
    /// It has no base or `@rust` path, and its methods are static or `const`.
    Exception(Struct),
    Enum(Enum),
    Bitmask(Bitmask),
    /// An enum with data, or a union.
    DataEnum(DataEnum),
    Class(Class),
    Interface(Interface),
    /// `@script`: a kind of script. Its fields are the variables that the host gives it, and its
    /// methods are its hooks. No [`Type`] refers to it.
    Script(Members),
    /// Its parameters have no defaults.
    Callback(Callable),
    Function(Function),
    /// An `attribute` of a module: a computed field with the item's own `decl`, and no slot.
    /// Rhai has the function `name()` for it, and `set_name(value)` unless it is read-only.
    Variable(Field),
    /// The Rust enum for a `raises` with several exceptions, one per distinct set. Only its Rust
    /// name means anything.
    ErrorSet(Vec<ErrorVariant>),
}

/// The members that a type holds itself.
///
/// Getters, setters and methods have distinct Rust names, inherited ones included.
#[derive(Clone, Debug, Default)]
pub(crate) struct Members {
    pub fields: Vec<Field>,
    pub methods: Vec<Method>,
    pub operators: Vec<Operator>,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    /// The Rust name is the field's, or the getter's when it is computed.
    pub decl: Decl,
    /// In a stored field of a generated struct, exception or variant, a class, interface,
    /// callback, id or `object` is always inside an `Optional`, a sequence or a map (an array or a
    /// tuple holds optionals). So the type has a default, and that default is finite.
    /// The one field of an untagged variant is exempt.
    pub ty: Type,
    /// `None` means the type's own default. Only on stored fields, and never in a class.
    pub default: Option<Value>,
    pub readonly: bool,
    /// Set for a `@computed` field and an `attribute`.
    pub computed: Option<Accessors>,
}

/// How a computed field is read and written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Accessors {
    /// The setter's Rust name; `None` when the field is read-only.
    pub setter: Option<String>,
    pub get_raises: Raises,
    pub set_raises: Raises,
    /// Set on an interface's attribute, and on the field by which a class implements it.
    pub slot: Option<Slot>,
    /// The getter's.
    pub contexts: Vec<Context>,
    pub setter_contexts: Vec<Context>,
    /// Whether the setter takes `&self`, as that of an id does.
    pub setter_is_const: bool,
    /// `@lent`: the getter returns a reference, and so does `setter`, which takes no value.
    pub lends: bool,
    /// Whether the getter takes `&mut self`, which only one that lends may.
    pub getter_is_exclusive: bool,
    /// `@lent_mut`: the getter lends for writing too, so `setter` is its name.
    pub getter_writes: bool,
    /// `@copied`: scripts get a copy of their own, and no view.
    pub copies: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Struct {
    /// Its stored fields are repeated at the start of `members.fields`, under the same names.
    /// Its computed fields, methods and operators are Rust code of that type, and stay there.
    pub base: Option<ItemId>,
    pub members: Members,
    /// `@opaque`: an id, which scripts cannot make or change. It has no base, no heir and no
    /// `operator==`, and all of `members.fields` are computed.
    pub opaque: bool,
    /// `@frozen`: scripts cannot change it, and it is a key by value. It has no base, no heir and no
    /// `operator==`. Its fields are read-only, and its methods `const`.
    pub frozen: bool,
    /// `@plain`: scripts have it as their own table. It has only stored fields and static methods.
    pub plain: bool,
    /// `@required_fields`: scripts must give each field that has no default and is not optional.
    pub required: bool,
    /// It is generated and `required`, and a field has no default, so it has none either.
    pub lacks_default: bool,
    /// For an exception, the class of [`BUILT_IN_ERRORS`] that it also derives from in Python.
    pub built_in_base: Option<&'static str>,
    /// The stored fields of an opaque struct, which only Rust sees.
    pub hidden: Vec<Field>,
    /// `@display`: the user implements `Display`.
    pub display: bool,
    /// `@rust("path")`: bind this type and generate none. It parses as a `syn::Path`.
    pub rust_path: Option<String>,
}

/// Python's exception classes that an exception can name as its base.
pub(crate) const BUILT_IN_ERRORS: [&str; 20] = [
    "ArithmeticError",
    "AssertionError",
    "AttributeError",
    "BufferError",
    "ConnectionError",
    "EOFError",
    "FileExistsError",
    "FileNotFoundError",
    "IndexError",
    "KeyError",
    "LookupError",
    "NotImplementedError",
    "OSError",
    "OverflowError",
    "PermissionError",
    "RuntimeError",
    "TimeoutError",
    "TypeError",
    "ValueError",
    "ZeroDivisionError",
];

/// The entry of [`BUILT_IN_ERRORS`] with this name, or else the message that there is none.
pub(crate) fn built_in_error(name: &str) -> Result<&'static str, String> {
    BUILT_IN_ERRORS
        .into_iter()
        .find(|it| *it == name)
        .ok_or_else(|| {
            let meant = yaga_idl::closest(name, BUILT_IN_ERRORS).unwrap_or("ValueError");
            format!("an exception's base is one of Python's built-in ones, such as `{meant}`")
        })
}

/// An enum without data. It has at least one value, and no two are equal.
#[derive(Debug, Default)]
pub(crate) struct Enum {
    pub values: Vec<EnumValue>,
    /// Only methods, which are static or `const`.
    pub members: Members,
    /// An index into `values`.
    pub default: usize,
    /// `@strings`: to scripts a value is the string `decl.name.script`, in every language, and
    /// the type itself is no member of its module.
    pub strings: bool,
    pub display: bool,
    pub rust_path: Option<String>,
}

#[derive(Debug)]
pub(crate) struct EnumValue {
    pub decl: Decl,
    pub value: i64,
}

/// It has at least one flag. Its default is the empty set.
#[derive(Debug)]
pub(crate) struct Bitmask {
    /// Unsigned, and wide enough for every flag.
    pub storage: Int,
    pub flags: Vec<Flag>,
}

#[derive(Debug)]
pub(crate) struct Flag {
    pub decl: Decl,
    /// The flag is `1 << position`. No two are equal.
    pub position: u32,
}

/// It has at least one variant. A union has one per member, whose one field has the variant's
/// own script name. Fields of different variants may share a name and differ in type.
#[derive(Debug, Default)]
pub(crate) struct DataEnum {
    pub variants: Vec<Variant>,
    /// No fields, and methods that are static or `const`. Empty when it is untagged.
    pub members: Members,
    /// An index into `variants`. Building it from its fields' defaults terminates.
    pub default: usize,
    /// `@untagged`: every variant has exactly one field, and to scripts a value is that field's
    /// bare value. The type itself is no member of its module, and has nothing nested in it.
    pub untagged: bool,
    /// It is untagged and no variant has a default, so `default` means nothing.
    pub lacks_default: bool,
    pub display: bool,
    pub rust_path: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Variant {
    pub decl: Decl,
    /// Stored and read-only. May be empty.
    pub fields: Vec<Field>,
}

#[derive(Debug, Default)]
pub(crate) struct Class {
    pub base: Option<ItemId>,
    /// The interfaces that it lists.
    pub interfaces: Vec<ItemId>,
    /// Every class and interface above it, once each, each after its own ancestors.
    pub ancestors: Vec<ItemId>,
    /// Not inherited: without one, scripts cannot make the class.
    pub constructors: Vec<Constructor>,
    /// What it declares, then an override or a computed field for each member that it does not
    /// redeclare of the interfaces that its base class does not already implement.
    pub members: Members,
    /// The Rust name of `<Class>Ext`, when the class introduces a virtual method.
    pub ext_trait: Option<String>,
    pub save: bool,
    pub display: bool,
    pub rust_path: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Interface {
    pub bases: Vec<ItemId>,
    /// Every interface above it, once each, each after its own ancestors.
    pub ancestors: Vec<ItemId>,
    /// Only what it introduces: computed fields and methods, each with its own [`Slot`].
    pub members: Members,
    /// The Rust name of `<Interface>Ext`.
    pub ext_trait: String,
}

#[derive(Debug)]
pub(crate) struct ErrorVariant {
    /// The variant's Rust name.
    pub rust: String,
    pub exception: ItemId,
}

impl Item {
    /// Whether it declares `==` on its own type, `id`. The user then writes its `PartialEq`.
    pub fn declares_equality(&self, id: ItemId) -> bool {
        let members = self.kind.members().into_iter();
        let mut operators = members.flat_map(|it| &it.operators);
        let takes_itself = |it: &Param| it.ty == Type::Named(id);
        operators
            .any(|it| it.kind == OperatorKind::Eq && it.callable.params.iter().any(takes_itself))
    }
}

impl ItemKind {
    /// A kind of script with the members of an interface.
    pub fn script(mut members: Members) -> Self {
        members.fields.iter_mut().for_each(|it| it.readonly = true);
        for hook in &mut members.methods {
            (hook.receiver, hook.slot) = (super::Receiver::Exclusive, None);
            hook.callable
                .params
                .iter_mut()
                .for_each(|it| it.default = None);
        }
        Self::Script(members)
    }

    /// The members of a struct, exception, enum, class or interface.
    pub fn members(&self) -> Option<&Members> {
        match self {
            Self::Struct(it) | Self::Exception(it) => Some(&it.members),
            Self::DataEnum(it) => Some(&it.members),
            Self::Enum(it) => Some(&it.members),
            Self::Class(it) => Some(&it.members),
            Self::Interface(it) => Some(&it.members),
            _ => None,
        }
    }
}

//! The members that one attribute adds to a type.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use super::{ClassKind, Inner, Names, Path, Site, ValueKind};
use crate::binding::registry::Registration;
use crate::binding::tables::setters;
use crate::binding::{
    About, BasePart, Class, ClassTag, Field, Function, Item, Op, Operator, Record, Slot, Upcast,
};

type ClassFn = fn() -> &'static Class;
type RecordFn = fn() -> &'static Record;

pub struct Part {
    /// The tag of its type.
    owner: TypeId,
    pub(super) site: Site,
    pub(super) constructor: Option<&'static Function>,
    pub(super) fields: &'static [Field],
    pub(super) methods: &'static [Function],
    pub(super) operators: &'static [Operator],
    pub(super) nested: &'static [Item],
    inner: Option<&'static Inner>,
    /// The virtual members that it introduces, followed by those that it overrides.
    pub(super) slots: &'static [Slot],
    pub(super) introduced: usize,
    pub(super) base: Option<(ClassFn, &'static dyn BasePart)>,
    /// The base of a struct.
    pub(super) extends: Option<(RecordFn, &'static dyn BasePart)>,
    pub(super) interfaces: &'static [ClassFn],
    /// An `Ancestor` that shows a class as the interface that this part implements.
    pub(super) cast: Option<&'static (dyn Any + Sync)>,
    /// Where its slots start among those of the merged class.
    pub(super) first_slot: AtomicUsize,
}

impl Part {
    pub const fn of<K: 'static>(site: Site) -> Self {
        Self {
            owner: TypeId::of::<K>(),
            site,
            constructor: None,
            fields: &[],
            methods: &[],
            operators: &[],
            nested: &[],
            inner: None,
            slots: &[],
            introduced: 0,
            base: None,
            extends: None,
            interfaces: &[],
            cast: None,
            first_slot: AtomicUsize::new(0),
        }
    }

    setters! {
        fn fields(fields: &'static [Field]);
        fn methods(methods: &'static [Function]);
        fn operators(operators: &'static [Operator]);
        fn nested(nested: &'static [Item]);
        fn interfaces(interfaces: &'static [ClassFn]);
        fn constructor(constructor: &'static Function) = Some(constructor);
        fn inner(inner: &'static Inner) = Some(inner);
        fn cast(cast: &'static (dyn Any + Sync)) = Some(cast);

    }

    pub const fn slots(mut self, introduced: usize, slots: &'static [Slot]) -> Self {
        (self.introduced, self.slots) = (introduced, slots);
        self
    }

    pub const fn base<K: ClassKind, T: 'static, B: 'static>(
        mut self,
        part: &'static Upcast<T, B>,
    ) -> Self {
        self.base = Some((K::class, part));
        self
    }

    pub const fn extends<K: ValueKind, T: 'static, B: 'static>(
        mut self,
        part: &'static Upcast<T, B>,
    ) -> Self {
        self.extends = Some((K::record, part));
        self
    }

    /// The index in the class `E` of this part's slot `index`.
    #[inline]
    pub fn slot<E: ClassTag>(&self, index: usize) -> usize {
        // Merging the class places the part.
        E::CLASS();
        self.first_slot.load(Ordering::Relaxed) + index
    }
}

/// The parts of each type, in the order of the source: the linker's order is arbitrary.
static PARTS: LazyLock<HashMap<TypeId, Vec<&'static Part>>> = LazyLock::new(|| {
    let mut all = HashMap::<_, Vec<_>>::new();
    for registration in inventory::iter::<Registration> {
        if let Registration::Part(part) = *registration {
            all.entry(part.owner).or_default().push(part);
        }
    }
    for parts in all.values_mut() {
        parts.sort_by_key(|it| it.site);
    }
    all
});

/// A table to which parts add.
pub trait Table: Sized + 'static {
    /// Returns this table with all `parts` added. A faulty member is left out, and described in
    /// `flaws`.
    fn merge(&self, parts: &[&'static Part], flaws: &mut Vec<String>) -> Self;

    fn set_scope(&mut self, scope: &'static str);
    /// Its methods and its constructor.
    fn functions(&self) -> impl Iterator<Item = &Function>;
}

/// The table of a type with all its parts.
pub struct Merged<T: 'static> {
    head: &'static T,
    owner: TypeId,
    outer: Option<&'static Path>,
    whole: OnceLock<(T, Vec<String>)>,
}

impl<T: Table> Merged<T> {
    pub const fn of<K: 'static>(head: &'static T) -> Self {
        Self {
            head,
            owner: TypeId::of::<K>(),
            outer: None,
            whole: OnceLock::new(),
        }
    }

    pub const fn within(mut self, outer: &'static Path) -> Self {
        self.outer = Some(outer);
        self
    }

    fn parts(&self) -> &'static [&'static Part] {
        PARTS.get(&self.owner).map_or(&[], Vec::as_slice)
    }

    // Merging looks at no other table but those of bases, so it never comes back here.
    #[inline]
    fn whole(&self) -> &(T, Vec<String>) {
        self.whole.get_or_init(|| {
            let mut flaws = Vec::new();
            let mut whole = self.head.merge(self.parts(), &mut flaws);
            if let Some(outer) = self.outer {
                whole.set_scope(outer.text().leak());
            }
            (whole, flaws)
        })
    }

    #[inline]
    pub fn get(&self) -> &T {
        &self.whole().0
    }

    /// The errors in this type's exports, and in those of the types within it.
    pub fn flaws(&self) -> Vec<String> {
        let inner = self.parts().iter().filter_map(|it| it.inner);
        let own = self
            .whole()
            .1
            .iter()
            .cloned()
            .chain(self.get().functions().flat_map(Function::overload_flaws));
        own.chain(inner.flat_map(|it| (it.flaws)())).collect()
    }
}

/// The members that all kinds of type gather alike.
#[derive(Default)]
pub(super) struct Members {
    pub names: Names,
    pub fields: Vec<Field>,
    pub methods: Vec<Function>,
    pub operators: Vec<Operator>,
    pub nested: Vec<Item>,
    pub inner: Vec<&'static Inner>,
}

impl Members {
    /// Adds the members of `parts` to the type's own `fields` and `methods`.
    pub fn gather(
        owner: &str,
        (fields, methods): (&[Field], &[Function]),
        parts: &[&Part],
        flaws: &mut Vec<String>,
    ) -> Self {
        let mut all = Self::default();
        let mut add = |from: &str, fields: &[Field], methods: &[Function], nested: &[Item]| {
            let mut claim = |about: &About| {
                let claimed = all.names.claim(owner, about, from);
                claimed.map_err(|flaw| flaws.push(flaw)).is_ok()
            };
            let nested = nested.iter().filter(|it| claim(it.about()));
            all.nested.extend(nested);
            let fields = fields.iter().filter(|it| claim(&it.about));
            all.fields.extend(fields);
            let methods = methods.iter().map(|it| member_of(owner, it));
            for method in methods {
                let is_overload = all
                    .methods
                    .iter()
                    .any(|it: &Function| it.about.name.text == method.about.name.text);
                if is_overload || claim(&method.about) {
                    all.methods.push(method);
                }
            }
        };
        add("its declaration", fields, methods, &[]);
        for part in parts {
            let from = part.site.to_string();
            add(&from, part.fields, part.methods, part.nested);
        }
        for (inner, site) in parts.iter().filter_map(|it| Some((it.inner?, it.site))) {
            match all.names.claim(owner, &inner.about, &site.to_string()) {
                Ok(()) => all.inner.push(inner),
                Err(flaw) => flaws.push(flaw),
            }
        }
        let mut roles = all.methods.iter().filter(|it| it.role.is_some());
        while let Some(first) = roles.next() {
            if let Some(second) = roles
                .clone()
                .find(|it| it.role == first.role && it.about.name.text != first.about.name.text)
            {
                flaws.push(format!(
                    "`{}` and `{}` have the same role: remove one",
                    first.label(),
                    second.label()
                ));
            }
        }
        for operator in parts.iter().flat_map(|it| it.operators) {
            let is_unary = matches!(operator.op, Op::Neg | Op::Display);
            if is_unary && all.operators.iter().any(|it| it.op == operator.op) {
                let name = operator.function.about.name.text;
                flaws.push(format!("`{owner}.{name}` is exported twice: remove one"));
            }
            let mut operator = *operator;
            operator.function = member_of(owner, &operator.function);
            all.operators.push(operator);
        }
        all
    }
}

/// `function` under the script name of its type, which an `impl` block does not know.
pub(super) fn member_of(owner: &str, function: &Function) -> Function {
    let mut member = *function;
    member.signature = format!("{owner}.{}", function.about.name.text).leak();
    member
}

//! Structs that are keys by value: frozen ones, which scripts cannot change, and opaque ones or ids,
//! which they cannot make or look into either.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};

use smallvec::SmallVec;

use super::variant::{Finish, Make};
use super::{About, Field, Record, RecordKind, RecordTag, Variant};
use crate::binding::{Fingerprint, Native, Out, View, WeakView};
use crate::{Error, ErrorKind, Result};

/// A Rust type that an opaque struct can stand for.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an opaque struct, or a frozen one that may have hidden fields",
    note = "give it `#[derive(Clone, PartialEq, Eq, Hash)]`"
)]
pub trait Id: Eq + Hash + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Eq + Hash + 'static> Id for T {}

/// The equality of one type of id.
#[derive(Clone, Copy)]
pub(crate) struct Identity {
    pub same: fn(&dyn Any, &dyn Any) -> bool,
    /// An id's is the same in every run, since printing the id shows it.
    pub hash: fn(&dyn Any) -> u64,
}

struct Unmade;

impl Make for Unmade {
    fn with_default(&self, _: Finish<'_>) -> Result<()> {
        let message = "it is opaque, so scripts cannot make one";
        Err(Error::of(ErrorKind::Type, message))
    }

    fn matches(&self, _: &dyn Any) -> bool {
        true
    }
}

impl Variant {
    /// The only variant of an opaque struct. All its fields are computed.
    pub const fn opaque(about: About, fields: &'static [Field]) -> Self {
        Self {
            about,
            fields,
            is_plain_data: false,
            maker: &Unmade,
        }
    }
}

impl Record {
    pub const fn opaque<E: RecordTag<Rust: Id>>(
        about: About,
        scope: &'static str,
        only: &'static Variant,
    ) -> Self {
        Self {
            kind: RecordKind::Struct,
            is_opaque: true,
            ..Self::exception::<E>(about, scope, only).frozen_by_traits::<E>()
        }
    }

    /// Makes it a key by its own `Eq` and `Hash`.
    pub const fn frozen_by_traits<E: RecordTag<Rust: Id>>(self) -> Self {
        self.identified_by(Identity {
            same: |a, b| a.downcast_ref::<E::Rust>() == b.downcast_ref(),
            hash: |it| {
                BuildHasherDefault::<DefaultHasher>::new().hash_one(it.downcast_ref::<E::Rust>())
            },
        })
    }

    /// Makes it a key by its fields, all of which are exported.
    pub const fn frozen<E: RecordTag>(self) -> Self {
        self.identified_by(Identity {
            same: |a, b| E::RECORD().same_fields(a, b),
            hash: |it| {
                let mut print = Fingerprint::new(false);
                E::RECORD().fingerprint_fields(it, &mut print);
                print.finish()
            },
        })
    }

    const fn identified_by(mut self, identity: Identity) -> Self {
        (self.identity, self.inline) = (Some(identity), None);
        self
    }

    pub(crate) fn is_opaque(&self) -> bool {
        self.is_opaque
    }

    pub(super) fn emit_id(&self, identity: Identity, id: &dyn Any, out: Out<'_>) -> Result<()> {
        let view = match out.vm() {
            Some(vm) => vm.ids.intern(vm.ids.extension_of(self), identity, id),
            None => View::snapshot(self.ty(), id),
        };
        out.view(view)
    }
}

impl Native<'_> {
    /// The hash of an id, and `None` for anything else.
    pub(crate) fn id_hash(&self) -> Result<Option<u64>> {
        let identity = self.record().and_then(|it| it.identity);
        identity.map(|it| Ok((it.hash)(&*self.lock()?))).transpose()
    }
}

/// Ids of one type with one hash.
type Alike = SmallVec<[WeakView; 1]>;

/// Hashes a key of which one part is a good hash already.
#[derive(Default)]
struct Prehashed(u64);

impl Hasher for Prehashed {
    fn write(&mut self, bytes: &[u8]) {
        self.0 ^= bytes.iter().fold(0, |all, &it| all << 8 | u64::from(it));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// The ids that one VM's scripts hold. Equal ids share one view, so that they also share the views
/// of their fields, and so that they are equal as keys in a language that compares keys by address.
#[derive(Default)]
pub(crate) struct Ids {
    /// By the address of their table, and their hash.
    held: RefCell<HashMap<(usize, u64), Alike, BuildHasherDefault<Prehashed>>>,
    /// How many more may be added before those that scripts have dropped are swept out.
    allowance: Cell<usize>,
    /// The types of id to which an installed module has added fields.
    extended: RefCell<Vec<&'static Record>>,
}

impl Ids {
    const MIN_ALLOWANCE: usize = 64;

    /// From now on, scripts get each id of that Rust type as one of `record`.
    pub fn extend(&self, record: &'static Record) {
        self.extended.borrow_mut().push(record);
    }

    /// The view of an id to which a module has added fields.
    pub fn extended_view(&self, id: &dyn Any) -> Option<View> {
        let record = *self
            .extended
            .borrow()
            .iter()
            .find(|it| it.id == id.type_id())?;
        Some(self.intern(record, record.identity?, id))
    }

    fn extension_of<'r>(&self, record: &'r Record) -> &'r Record {
        let all = self.extended.borrow();
        all.iter()
            .copied()
            .find(|it| it.id == record.id)
            .unwrap_or(record)
    }

    fn intern(&self, record: &Record, identity: Identity, id: &dyn Any) -> View {
        let key = (std::ptr::from_ref(record).addr(), (identity.hash)(id));
        let mut held = self.held.borrow_mut();
        if self.allowance.get() == 0 {
            held.retain(|_, views| {
                views.retain(|it| it.is_alive());
                !views.is_empty()
            });
            // A sweep costs the table's capacity, which must not stay at its peak.
            let allowance = held.len().max(Self::MIN_ALLOWANCE);
            held.shrink_to(2 * allowance);
            self.allowance.set(allowance);
        }
        let views = held.entry(key).or_default();
        let mut known = views.iter().filter_map(WeakView::upgrade);
        if let Some(view) = known.find(|it| it.lock().is_ok_and(|it| (identity.same)(&*it, id))) {
            return view;
        }
        self.allowance.set(self.allowance.get() - 1);
        let view = View::snapshot(record.ty(), id);
        views.retain(|it| it.is_alive());
        views.push(view.downgrade());
        view
    }
}

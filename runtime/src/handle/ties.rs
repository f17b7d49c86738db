//! How an object stores its ties to VMs. Most objects have one, which is in the header.

use std::ptr::NonNull;
use std::rc::Weak;

use super::hooks::{Class, Hooks, Upper};
use super::shared::Share;
use super::{Dependent, Token, VmId, VmRef};

/// Where a wrapper is in its language's memory. Only that language may follow it.
pub(crate) type WrapperAddress = NonNull<()>;

/// An object's wrapper in one VM, or the script state that it owns there.
#[repr(C)]
pub(super) struct Tie {
    pub views: <Upper as Hooks>::WrapperViews,
    pub vm: VmRef,
    /// It is known while the wrapper is rooted, and only then.
    pub root: Option<WrapperAddress>,
    token: u32,
    /// Whether the token stands for state that the object owns, in a language with no collector.
    pub is_state: bool,
}

impl Tie {
    #[inline(always)]
    pub fn new(vm: &VmRef, token: Token, is_state: bool) -> Self {
        Self {
            vm: vm.clone(),
            token: narrow(token),
            is_state,
            root: None,
            views: Default::default(),
        }
    }

    #[inline(always)]
    pub fn token(&self) -> Token {
        self.token as Token
    }

    #[inline(always)]
    pub fn is_wrapper_in(&self, vm: VmId) -> bool {
        self.vm.id() == vm && !self.is_state
    }
}

#[inline(always)]
pub(super) fn narrow(token: Token) -> u32 {
    token.try_into().expect("a VM has under 2^32 values")
}

impl Drop for Tie {
    #[inline]
    fn drop(&mut self) {
        if self.is_state
            && let Some(vm) = self.vm.get()
        {
            Upper::release(&*vm, self.token());
        }
    }
}

/// What most objects never need.
#[derive(Default)]
pub(super) struct Extras {
    /// The ties after the first.
    pub others: Vec<Tie>,
    /// The slots that a lost script half had overridden. `None` when that is not known.
    pub lost_overrides: Option<Box<[usize]>>,
    pub views: <Upper as Hooks>::Views,
    /// Interfaces that a script class adds to its native base.
    pub interfaces: Box<[&'static Class]>,
    pub share: Option<std::rc::Rc<Share>>,
    /// Whether the engine's own pointers should root its wrappers, even with no script state.
    pub wants_anchor: bool,
    pub dependents: Vec<Weak<dyn Dependent>>,
}

/// What a call of an override reads comes last, so that it is near the header's flags.
#[derive(Default)]
#[repr(C)]
pub(super) struct Ties {
    pub extras: Option<Box<Extras>>,
    /// The tie to the script half, if there is one. It is `None` only if there are no ties at all.
    pub first: Option<Tie>,
}

impl Ties {
    pub fn extras(&mut self) -> &mut Extras {
        self.extras.get_or_insert_default()
    }

    #[inline(always)]
    pub fn others(&self) -> &[Tie] {
        self.extras.as_ref().map_or(&[], |it| &it.others)
    }

    #[inline(always)]
    pub fn has_several(&self) -> bool {
        !self.others().is_empty()
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = &Tie> {
        self.first.iter().chain(self.others())
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.first.is_none() && self.extras.is_none()
    }

    /// An object has at most one tie that is no wrapper.
    #[inline(always)]
    pub fn has_wrapper(&self) -> bool {
        (self.first.as_ref()).is_some_and(|first| !first.is_state || self.has_several())
    }

    #[inline(always)]
    pub fn wrapper(&self, vm: VmId) -> Option<&Tie> {
        match self.first.as_ref()? {
            first if first.is_wrapper_in(vm) => Some(first),
            _ => {
                std::hint::cold_path();
                self.others().iter().find(|it| it.is_wrapper_in(vm))
            }
        }
    }

    pub fn position_of_wrapper(&self, vm: VmId) -> Option<usize> {
        self.iter().position(|it| it.is_wrapper_in(vm))
    }

    #[inline(always)]
    pub fn get_mut(&mut self, at: usize) -> Option<&mut Tie> {
        match at.checked_sub(1) {
            None => self.first.as_mut(),
            Some(at) => self.extras.as_mut()?.others.get_mut(at),
        }
    }

    /// Adds a tie, and gives its position.
    #[inline(always)]
    pub fn push(&mut self, tie: Tie) -> usize {
        if self.first.is_none() {
            self.first = Some(tie);
            return 0;
        }
        let others = &mut self.extras().others;
        others.push(tie);
        others.len()
    }

    pub fn remove(&mut self, at: usize) -> Option<Tie> {
        let others = self.extras.as_mut().map(|it| &mut it.others);
        match at.checked_sub(1) {
            None => std::mem::replace(&mut self.first, others.and_then(Vec::pop)),
            Some(at) => Some(others?.remove(at)),
        }
    }

    pub fn move_to_front(&mut self, at: usize) {
        if let (Some(at), Some(first), Some(extras)) =
            (at.checked_sub(1), &mut self.first, &mut self.extras)
        {
            std::mem::swap(first, &mut extras.others[at]);
        }
    }
}

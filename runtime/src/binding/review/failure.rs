//! What the compiler can tell of the error type behind a function's result.
//!
//! An inherent constant hides a trait's, but only where its bounds hold. So each question has a
//! wrapper type with the answer "yes", and a trait with the answer "no".

use std::any::{Any, TypeId};
use std::error::Error;
use std::marker::PhantomData;
use std::ops::Deref;

use super::{Hole, Outline};

pub type AsStd = fn(&dyn Any) -> Option<&(dyn Error + 'static)>;

pub(crate) fn as_std<E: Error + 'static>(error: &dyn Any) -> Option<&(dyn Error + 'static)> {
    Some(error.downcast_ref::<E>()?)
}

#[derive(Clone, Copy)]
pub struct Failure {
    /// `None` if the result is no `Result`.
    pub id: Option<TypeId>,
    pub as_std: [Option<AsStd>; 2],
}

#[doc(hidden)]
#[macro_export]
macro_rules! __failure {
    ($result:ty) => {{
        use $crate::__private::{Fails, FailsWithError, FailsWithWrapper, Infallible as _};
        $crate::__private::Failure {
            id: Fails::<$result>::ID,
            as_std: [
                FailsWithError::<$result>::AS_STD,
                FailsWithWrapper::<$result>::AS_STD,
            ],
        }
    }};
}

pub struct Fails<R: ?Sized>(PhantomData<R>);
pub struct FailsWithError<R: ?Sized>(PhantomData<R>);
/// For an error such as `anyhow`'s, which only leads to a `dyn Error`.
pub struct FailsWithWrapper<R: ?Sized>(PhantomData<R>);

impl<T, E: 'static> Fails<Result<T, E>> {
    pub const ID: Option<TypeId> = Some(TypeId::of::<E>());
}

impl<T, E: Error + 'static> FailsWithError<Result<T, E>> {
    pub const AS_STD: Option<AsStd> = Some(as_std::<E>);
}

impl<T, E: Deref<Target = dyn Error + Send + Sync> + 'static> FailsWithWrapper<Result<T, E>> {
    pub const AS_STD: Option<AsStd> = Some(|it| Some(&**it.downcast_ref::<E>()?));
}

pub trait Infallible {
    const ID: Option<TypeId> = None;
    const AS_STD: Option<AsStd> = None;
}

impl<R: ?Sized> Infallible for Fails<R> {}
impl<R: ?Sized> Infallible for FailsWithError<R> {}
impl<R: ?Sized> Infallible for FailsWithWrapper<R> {}

/// The error types of all exported functions that are standard errors.
pub(crate) fn error_types() -> impl Iterator<Item = (TypeId, AsStd)> {
    let holes = inventory::iter::<Outline>
        .into_iter()
        .flat_map(|it| it.holes);
    holes.filter_map(|hole| match hole {
        Hole::Error(it) => it.id.zip(it.as_std[0].or(it.as_std[1])),
        _ => None,
    })
}

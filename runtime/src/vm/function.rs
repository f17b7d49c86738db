//! Typed handles to script functions.

use std::any::{Any, TypeId};
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use smallvec::SmallVec;

use super::results::{Gather, Results};
use super::{Loaded, enter};
use crate::Result;
use crate::backend::{Callee, TaskValue};
use crate::binding::registry::{codec, find_codec};
use crate::binding::{Argument, Codec, In, Pinned, receive};

mod sealed {
    use std::any::{Any, TypeId};

    pub trait Tuple {
        #[doc(hidden)]
        fn types() -> impl Iterator<Item = (TypeId, &'static str)>;
        #[doc(hidden)]
        fn values(&self) -> impl Iterator<Item = &dyn Any>;
        #[doc(hidden)]
        fn into_values(self) -> Vec<std::rc::Rc<dyn Any>>;
    }
}

/// The arguments of a script function: a tuple of up to 12 types that have script bindings.
pub trait Arguments: sealed::Tuple {}

macro_rules! tuples {
    () => {
        tuples!(@one);
    };
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($name:ident)*) => {
        impl<$($name: 'static),*> Arguments for ($($name,)*) {}

        impl<$($name: 'static),*> sealed::Tuple for ($($name,)*) {
            fn types() -> impl Iterator<Item = (TypeId, &'static str)> {
                [$((TypeId::of::<$name>(), std::any::type_name::<$name>())),*].into_iter()
            }

            #[inline]
            fn values(&self) -> impl Iterator<Item = &dyn Any> {
                #[allow(non_snake_case)]
                let ($($name,)*) = self;
                [$($name as &dyn Any),*].into_iter()
            }

            fn into_values(self) -> Vec<Rc<dyn Any>> {
                #[allow(non_snake_case)]
                let ($($name,)*) = self;
                vec![$(Rc::new($name)),*]
            }
        }
    };
}

tuples!(A B C D E F G H I J K L);

/// A script function that takes the tuple `A` and returns `R`, from
/// [`Vm::function`](crate::Vm::function). With `()` for `R`, the result is ignored. For several
/// results, see [`returning`](Self::returning).
pub struct Function<A, R> {
    function: Rc<Pinned>,
    /// The `Script` that the function is from. Holding it keeps that instance among those that a
    /// reload updates.
    script: Option<Rc<Loaded>>,
    name: Rc<str>,
    params: Rc<[&'static Codec]>,
    result: ResultCodecs<R>,
    types: PhantomData<fn(A) -> R>,
}

enum ResultCodecs<R> {
    One(&'static Codec),
    Several(Rc<[&'static Codec]>, Gather<R>),
}

impl<A: Arguments> Function<A, ()> {
    /// The same function, with several results: a tuple or list in Python, an array in Rhai.
    ///
    /// ```
    /// for language in yaga::Language::enabled() {
    ///     let vm = yaga::Vm::new(language)?;
    ///     vm.run(match language {
    ///         yaga::Language::Lua => "function divide(a, b) return a // b, a % b end",
    ///         yaga::Language::Python => "def divide(a, b): return a // b, a % b",
    ///         _ => "fn divide(a, b) { [a / b, a % b] }",
    ///     })?;
    ///     let divide = vm.function("divide")?.returning::<(i32, i32)>()?;
    ///     assert_eq!(divide.call((7, 2))?, (3, 1));
    /// }
    /// # Ok::<(), yaga::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a type has no script binding.
    pub fn returning<R: Results>(self) -> Result<Function<A, R>> {
        let codecs = codecs::<R>(&self.function)?;
        Ok(Function {
            function: self.function,
            script: self.script,
            name: self.name,
            params: self.params,
            result: ResultCodecs::Several(codecs, R::gather),
            types: PhantomData,
        })
    }
}

fn codecs<T: sealed::Tuple>(function: &Pinned) -> Result<Rc<[&'static Codec]>> {
    let vm = Some(&**function.vm.state());
    T::types()
        .map(|(id, name)| find_codec(id, name, vm))
        .collect()
}

impl<A: Arguments, R: 'static> Function<A, R> {
    pub(crate) fn new(function: Rc<Pinned>, name: &str) -> Result<Self> {
        let params = codecs::<A>(&function)?;
        let result = codec::<R>(Some(function.vm.state()))?;
        Ok(Self {
            function,
            script: None,
            name: name.into(),
            params,
            result: ResultCodecs::One(result),
            types: PhantomData,
        })
    }

    pub(crate) fn in_script(mut self, script: &Rc<Loaded>) -> Self {
        self.script = Some(Rc::clone(script));
        self
    }

    /// Calls it.
    ///
    /// # Errors
    /// If the script fails, its result does not fit `R`, or its VM is gone.
    pub fn call(&self, args: A) -> Result<R> {
        let call = || self.call_as(Callee::Pinned(self.function.token), args);
        match &self.script {
            None => call(),
            Some(script) => script.acting(call),
        }
    }

    /// The parts of a call that a task makes later.
    pub(crate) fn deferred(&self, args: A) -> (Rc<Pinned>, Rc<str>, Vec<TaskValue>) {
        let args = self.params.iter().zip(args.into_values());
        let args = args.map(|(codec, value)| TaskValue::encoded(codec, value));
        (self.function.clone(), self.name.clone(), args.collect())
    }

    pub(crate) fn call_as(&self, callee: Callee<'_>, args: A) -> Result<R> {
        let values = self.params.iter().zip(args.values());
        let encoded: SmallVec<[_; 12]> = values.map(|(it, arg)| it.encode(arg)).collect();
        let args: SmallVec<[_; 12]> = encoded.iter().map(|it| it as &dyn Argument).collect();
        let vm = &self.function.vm;
        match &self.result {
            ResultCodecs::One(codec) => receive(codec, |sink| {
                let mut named =
                    |value: In<'_>| sink.accept(value).map_err(|it| it.at_name("result"));
                enter(vm, || vm.call(callee, &args, &mut [&mut named])).map(drop)
            }),
            ResultCodecs::Several(codecs, gather) => gather(codecs, &mut |sinks| {
                enter(vm, || vm.call(callee, &args, sinks)).map(drop)
            }),
        }
        .map_err(|error| error.in_member(&self.name))
    }
}

impl<A, R> Clone for Function<A, R> {
    fn clone(&self) -> Self {
        Self {
            function: self.function.clone(),
            script: self.script.clone(),
            name: self.name.clone(),
            params: self.params.clone(),
            result: match &self.result {
                ResultCodecs::One(codec) => ResultCodecs::One(codec),
                ResultCodecs::Several(codecs, gather) => {
                    ResultCodecs::Several(codecs.clone(), *gather)
                }
            },
            types: PhantomData,
        }
    }
}

impl<A, R> fmt::Debug for Function<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").field(&self.name).finish()
    }
}

impl<A, R> crate::Trace for Function<A, R> {
    fn trace(&self, tracer: &mut crate::Tracer) {
        tracer.pinned(&self.function);
        if let Some(script) = &self.script {
            tracer.container(script);
        }
    }
}

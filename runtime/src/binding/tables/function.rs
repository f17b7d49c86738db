//! Functions, methods and constructors, and the rules for their arguments.

use smallvec::SmallVec;

use super::overload::ParamType;
use super::{About, Call, Record, Role};
use crate::binding::{Args, Convert, In, Native, Out};
use crate::sys::{catch_panic, suggestion};
use crate::{Error, ErrorKind, Result, Value};

/// A call's arguments, in the order of the parameters. It is large, so it is filled in place.
pub(super) type Placed<'a> = SmallVec<[Option<In<'a>>; 8]>;

/// The generated part of a call: it converts each argument and calls the user's Rust.
pub type Thunk = fn(&Call<'_>, Out<'_>) -> Result<()>;

/// A parameter that scripts pass.
#[derive(Clone, Copy)]
pub struct Param {
    pub(crate) about: About,
    pub(crate) default: Option<fn() -> Value>,
    /// Its type. An IDL's method has none, unless it has overloads.
    pub(super) ty: Option<&'static ParamType>,
    /// Whether it gathers the remaining arguments.
    pub(crate) is_rest: bool,
    /// Whether a language with keyword arguments passes it only by name.
    pub(crate) is_keyword: bool,
}

/// A required parameter.
pub const fn param(about: About) -> Param {
    Param {
        about,
        default: None,
        ty: None,

        is_rest: false,
        is_keyword: false,
    }
}

impl Param {
    pub const fn typed<K, T: Convert<K>>(mut self) -> Self {
        self.ty = Some(const { &ParamType::of::<K, T>() });
        self
    }

    /// Whether a call may end before it, if it may before each later one too.
    const fn may_be_left_out(&self) -> bool {
        self.default.is_some() || self.is_rest || matches!(self.ty, Some(it) if it.is_optional)
    }

    fn spelled(&self) -> String {
        let note = if self.is_keyword { "@keyword " } else { "" };
        let ty = format!(
            "{note}{}",
            self.ty.map(|it| (it.name)()).unwrap_or_default()
        );
        let name = self.about.name.text;
        match self.default.map(|it| it()) {
            None if self.is_rest => format!("@rest {ty} {name}"),
            None => format!("{ty} {name}"),
            Some(Value::Nil) => format!("{ty} {name} = null"),
            Some(Value::Float(number)) => format!("{ty} {name} = {number}"),
            Some(Value::String(text)) => format!("{ty} {name} = {text:?}"),
            Some(value) => format!("{ty} {name} = {value}"),
        }
    }

    pub const fn keyword(mut self) -> Self {
        self.is_keyword = true;
        self
    }

    pub const fn default(mut self, default: fn() -> Value) -> Self {
        self.default = Some(default);
        self
    }
}

const ANY_NUMBER: u32 = u32::MAX;

/// The table of one function, method or constructor. A large API has thousands, so it is kept
/// small.
#[derive(Clone, Copy)]
pub struct Function {
    pub(crate) about: About,
    /// As errors show it: `Entity.heal(int32_t amount = 1)`. From `#[script_export]` it is
    /// only the label, since the names of types are not known yet: read it through `signature()`.
    pub(crate) signature: &'static str,
    pub(crate) params: &'static [Param],
    /// How many arguments it requires. rustc allows no more parameters than a `u16` holds.
    pub(crate) required: u16,
    /// The most arguments that it takes, or [`ANY_NUMBER`].
    pub(super) most: u32,
    /// Whether it needs a receiver. A constructor's receiver is the blank instance.
    pub(crate) is_method: bool,
    pub(crate) mutates: bool,
    pub(crate) role: Option<Role>,
    /// Whether its result is its receiver.
    pub(crate) chains: bool,
    /// The functions that share its name, if it only chooses among them.
    pub(crate) overloads: &'static [&'static Function],
    thunk: Thunk,
}

impl Function {
    /// A function without a receiver.
    pub const fn new(
        about: About,
        signature: &'static str,
        params: &'static [Param],
        thunk: Thunk,
    ) -> Self {
        let mut required = params.len();
        while required > 0 && params[required - 1].may_be_left_out() {
            required -= 1;
        }
        Self {
            about,
            signature,
            params,
            required: required as u16,
            most: match params {
                [.., Param { is_rest: true, .. }] => ANY_NUMBER,
                _ => params.len() as u32,
            },
            is_method: false,
            mutates: false,
            role: None,
            chains: false,
            overloads: &[],
            thunk,
        }
    }

    /// A method or constructor.
    pub const fn method(
        about: About,
        signature: &'static str,
        params: &'static [Param],
        thunk: Thunk,
    ) -> Self {
        Self {
            is_method: true,
            ..Self::new(about, signature, params, thunk)
        }
    }

    /// A method that changes the struct that it is called on.
    pub const fn mutator(
        about: About,
        signature: &'static str,
        params: &'static [Param],
        thunk: Thunk,
    ) -> Self {
        Self {
            mutates: true,
            ..Self::method(about, signature, params, thunk)
        }
    }

    pub const fn role(mut self, role: Role) -> Self {
        self.role = Some(role);
        self
    }

    pub const fn chains(mut self) -> Self {
        self.chains = true;
        self
    }

    /// Fails if `given` positional arguments reach a parameter that is passed only by name.
    pub(crate) fn check_positional(&self, given: usize) -> Result<()> {
        match self.params.iter().take(given).find(|it| it.is_keyword) {
            Some(it) => Err(self.misuse(&format!(
                "`{}` can only be given by name",
                it.about.name.text
            ))),
            None => Ok(()),
        }
    }

    /// The most arguments that it takes.
    #[inline(always)]
    pub(crate) fn most(&self) -> usize {
        self.most as usize
    }

    /// The label and the parameters.
    pub(crate) fn signature(&self) -> String {
        if !self.overloads.is_empty() {
            return Vec::from_iter(self.overloads.iter().map(|it| it.signature())).join(" or ");
        }
        if self.signature.contains('(') {
            return self.signature.to_owned();
        }
        let params: Vec<_> = self.params.iter().map(Param::spelled).collect();
        format!("{}({})", self.signature, params.join(", "))
    }

    /// The qualified name, such as `Entity.heal`.
    pub(crate) fn label(&self) -> &'static str {
        self.signature
            .split_once('(')
            .map_or(self.signature, |it| it.0)
    }

    /// Calls it and writes its one result. A panic comes back as an error.
    #[inline(always)]
    pub(crate) fn call(
        &'static self,
        this: Option<&Native<'_>>,
        args: Args<'_>,
        out: Out<'_>,
    ) -> Result<()> {
        self.call_in(out.vm(), this, args, || out)
    }

    /// Like [`call`](Self::call), for a caller that knows the VM. `out` is made late, so that it is
    /// not copied.
    #[inline(always)]
    pub(crate) fn call_in<'o>(
        &'static self,
        vm: Option<&crate::binding::BindingState>,
        this: Option<&Native<'_>>,
        args: Args<'_>,
        out: impl FnOnce() -> Out<'o>,
    ) -> Result<()> {
        // A struct's method is assumed not to change other objects, so cached getter results stay valid.
        let changes_objects = this.is_none_or(|it| it.record().is_none_or(Record::is_opaque));
        let must_commit = matches!(this, Some(Native::View(_))) && self.mutates;
        // It is written in place, since copying what was only just written stalls the processor.
        let call = &Call {
            function: self,
            this,
            args,
            vm,
        };
        if !(self.required.into()..=self.most()).contains(&args.count()) {
            return Self::call_miscounted(call, out());
        }
        if let Some(vm) = vm {
            vm.note_use(&self.about)?;
        }
        // The compiler inlines `catch_unwind` only around very little code.
        let outcome = catch_panic(
            #[inline(always)]
            move || {
                #[cfg(observable)]
                let _running = crate::binding::attention::NativeCall::start(vm, self);
                (self.thunk)(call, out())
            },
        );
        if changes_objects {
            crate::binding::drop_results();
        }
        match outcome {
            Ok(()) if !must_commit => Ok(()),
            other => Self::finish(call, other),
        }
    }

    /// Sends a change back through the receiver's computed field, or names the function in an error.
    #[cold]
    #[inline(never)]
    fn finish(call: &Call<'_>, outcome: Result<()>) -> Result<()> {
        let mut this = call.this.into_iter();
        let finished = catch_panic(|| match outcome {
            Ok(()) => this.try_for_each(Native::commit),
            failed => {
                this.for_each(Native::abandon_change);
                failed
            }
        });
        finished.map_err(|error| call.function.named(error))
    }

    /// Fails, unless the VM is lenient. Extra arguments are then dropped, and in Lua missing ones are nil.
    #[cold]
    #[inline(never)]
    fn call_miscounted(call: &Call<'_>, out: Out<'_>) -> Result<()> {
        let Call {
            function,
            this,
            args,
            vm,
        } = *call;
        let has_extra = args.count() > function.most();
        let what = if has_extra {
            "extra arguments"
        } else {
            "a missing argument as nil"
        };
        if !vm.is_some_and(|vm| {
            (has_extra || vm.language.conventions().nil_is_omitted) && vm.tolerates(what)
        }) {
            return Err(function.miscounted(args.count()));
        }
        let count = args
            .count()
            .clamp(function.required.into(), function.most());
        let placed = (0..count).map(|index| args.at(index).or(Some(In::host(&Value::Nil))));
        function.call_in(vm, this, Args::Host(&Vec::from_iter(placed)), || out)
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn named(&self, error: Error) -> Error {
        error.in_member(self.label())
    }

    /// The same as [`call`](Self::call), with Python's keyword arguments.
    pub(crate) fn call_with<'a>(
        &'static self,
        this: Option<&Native<'_>>,
        args: Args<'a>,
        keywords: &[(&str, In<'a>)],
        out: Out<'_>,
    ) -> Result<()> {
        if keywords.is_empty() {
            return self.call(this, args, out);
        }
        let function = match self.overloads {
            [] => self,
            _ => self.choose(out.vm(), args, keywords)?,
        };
        let mut placed = Placed::new();
        function.place(args, keywords, &mut placed)?;
        function.call(this, Args::Host(&placed), out)
    }

    /// Puts each argument at its parameter's position in `placed`, which must be empty.
    pub(super) fn place<'a>(
        &self,
        args: Args<'a>,
        keywords: &[(&str, In<'a>)],
        placed: &mut Placed<'a>,
    ) -> Result<()> {
        if args.count() > self.most() {
            return Err(self.miscounted(args.count() + keywords.len()));
        }
        let named = &self.params[..self.params.len() - usize::from(self.has_rest())];
        (0..named.len().max(args.count())).for_each(|index| placed.push(args.at(index)));
        for &(keyword, value) in keywords {
            let language = value.language();
            let is_named = |it: &Param| it.about.name.is(keyword, language);
            let Some(index) = named.iter().position(is_named) else {
                if self.params.iter().any(is_named) {
                    let why = format!("`{keyword}` takes positional arguments only");
                    return Err(self.misuse(&why));
                }
                let known = named.iter().map(|it| it.about.name.spelled(language));
                let hint = suggestion(keyword, known);
                return Err(self.misuse(&format!("no parameter is named `{keyword}`{hint}")));
            };
            if placed[index].replace(value).is_some() {
                return Err(self.misuse(&format!("`{keyword}` is given twice")));
            }
        }
        Ok(())
    }

    #[cold]
    fn miscounted(&self, given: usize) -> Error {
        let expected = match (u32::from(self.required), self.most) {
            (1, ANY_NUMBER) => "at least 1 argument".to_owned(),
            (least, ANY_NUMBER) => format!("at least {least} arguments"),
            (1, 1) => "1 argument".to_owned(),
            (least, most) if least == most => format!("{most} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        self.misuse(&format!("expected {expected}, got {given}"))
    }

    /// An error in the number or the names of a call's arguments. It shows the signature.
    #[cold]
    pub(crate) fn misuse(&self, what: &str) -> Error {
        let message = format!("{what} (the signature is {})", self.signature());
        Error::of(ErrorKind::Type, message).in_member(self.label())
    }
}

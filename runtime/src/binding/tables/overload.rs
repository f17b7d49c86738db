//! Functions that share a name. A call goes to the one that its arguments fit best.

use std::any::TypeId;

use yaga_idl::overload::{Form, are_ambiguous};

use super::{Call, Function, Param, about, param};
use crate::binding::{Args, BindingState, Convert, In, Native, Out, Peek, trying};
use crate::{Error, ErrorKind, Object, Result, Value};

/// What can be asked of a parameter's type without making the call.
pub(crate) struct ParamType {
    pub name: fn() -> String,
    pub is_optional: bool,
    pub is_exactly: fn(In<'_>) -> bool,
    pub check: fn(In<'_>) -> Result<()>,
}

impl ParamType {
    pub const fn of<K, T: Convert<K>>() -> Self {
        Self {
            name: T::name,
            is_optional: T::IS_OPTIONAL,
            is_exactly: |value| {
                ![TypeId::of::<Value>(), TypeId::of::<Object>()].contains(&TypeId::of::<T>())
                    && T::is_exactly(value)
            },
            check: |value| T::read(value).map(drop),
        }
    }

    /// Among types that all take `value`, this is highest for the most derived.
    fn nearness(&self, value: In<'_>) -> usize {
        let Ok(Peek::Native(native)) = value.peek() else {
            return 0;
        };
        let name = (self.name)();
        let name = name.trim_start_matches("optional<").trim_end_matches('>');
        match native {
            Native::Instance(object) => {
                let mut lineage = object.class().into_iter().flat_map(|it| it.lineage());
                lineage
                    .find(|it| it.about.name.text == name)
                    .map_or(0, |it| it.lineage().len())
            }
            other => (other.type_name() == name).into(),
        }
    }
}

fn check_all(pairs: &[(In<'_>, &ParamType)]) -> Result<()> {
    // Reading an iterator would use it up, so an empty list stands in for one.
    let empty = Value::List(Vec::new());
    pairs.iter().try_for_each(|&(value, ty)| {
        (ty.check)(if value.is_read_once() {
            In::host(&empty)
        } else {
            value
        })
    })
}

fn dispatch(call: &Call<'_>, out: Out<'_>) -> Result<()> {
    let chosen = call.function.choose(call.vm, call.args, &[])?;
    chosen.call_in(call.vm, call.this, call.args, || out)
}

impl Function {
    /// The function that chooses among `overloads`, whose parameters must be [typed](Param::typed).
    pub const fn overloaded(overloads: &'static [&'static Self]) -> Self {
        const ANY: &[Param] = &[param(about("args")).rest()];
        let first = overloads[0];
        let mut all = Self::new(first.about, first.signature, ANY, dispatch);
        (all.is_method, all.overloads, all.about.deprecated) = (first.is_method, overloads, None);
        let mut index = 0;
        while index < overloads.len() {
            all.chains |= overloads[index].chains;
            if all.role.is_none() {
                all.role = overloads[index].role;
            }
            index += 1;
        }
        all
    }

    /// Its overloads, or else itself.
    pub(crate) fn forms(&self) -> impl Iterator<Item = &Self> {
        self.overloads
            .iter()
            .copied()
            .chain(self.overloads.is_empty().then_some(self))
    }

    /// Each argument with its type, unless their number or names do not fit.
    fn pair<'a>(
        &self,
        vm: Option<&BindingState>,
        args: Args<'a>,
        keywords: &[(&str, In<'a>)],
    ) -> Option<Vec<(In<'a>, &'static ParamType)>> {
        let has_keywords = vm.is_some_and(|it| it.language.conventions().has_keywords);
        if args.count() > self.most()
            || args.count() + keywords.len() < self.required.into()
            || (has_keywords && self.check_positional(args.count()).is_err())
        {
            return None;
        }
        let mut placed = super::function::Placed::new();
        self.place(args, keywords, &mut placed).ok()?;
        placed[..self.required.into()]
            .iter()
            .try_for_each(|it| it.map(drop))?;
        let is_given = |value: &In<'_>, param: &Param| {
            !(param.is_rest || (param.default.is_some() && value.is_omitted()))
        };
        let pairs = placed.iter().zip(self.params);
        Some(
            pairs
                .filter_map(|(value, param)| value.filter(|it| is_given(it, param)).zip(param.ty))
                .collect(),
        )
    }

    /// The overload with the most arguments of exactly their types, among those that take them all.
    pub(super) fn choose<'a>(
        &self,
        vm: Option<&BindingState>,
        args: Args<'a>,
        keywords: &[(&str, In<'a>)],
    ) -> Result<&'static Self> {
        let (mut fitting, mut nearest) = (Vec::new(), None);
        for &form in self.overloads {
            let Some(pairs) = form.pair(vm, args, keywords) else {
                continue;
            };
            match trying(|| check_all(&pairs)) {
                Ok(()) => fitting.push((form, pairs)),
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::Type | ErrorKind::Range | ErrorKind::Value | ErrorKind::Other
                    ) =>
                {
                    // A value of the right type that is out of range says the most.
                    let is_telling = error.kind() != ErrorKind::Type;
                    if nearest
                        .as_ref()
                        .is_none_or(|it: &Error| is_telling && it.kind() == ErrorKind::Type)
                    {
                        nearest = Some(error);
                    }
                }
                Err(error) => return Err(error),
            }
        }
        if let [(only, _)] = fitting[..] {
            return Ok(only);
        }
        let best = fitting.iter().rev().max_by_key(|(form, pairs)| {
            let exact = pairs
                .iter()
                .filter(|(value, ty)| (ty.is_exactly)(*value))
                .count();
            (
                exact,
                pairs
                    .iter()
                    .map(|(value, ty)| ty.nearness(*value))
                    .sum::<usize>(),
                !form.has_rest(),
            )
        });
        if let Some((form, _)) = best {
            return Ok(form);
        }
        let loosely = || {
            let mut forms = self.overloads.iter().copied();
            let fitting = forms.clone().find(|it| {
                it.pair(vm, args, keywords)
                    .is_some_and(|it| check_all(&it).is_ok())
            });
            let longest = forms.by_ref().max_by_key(|it| it.most());
            fitting.or(longest.filter(|it| it.most() < args.count()))
        };
        let lenient = vm
            .is_some_and(BindingState::is_lenient)
            .then(loosely)
            .flatten();
        lenient.ok_or_else(|| self.fits_none(args, keywords, nearest))
    }

    #[cold]
    fn fits_none(&self, args: Args<'_>, keywords: &[(&str, In<'_>)], why: Option<Error>) -> Error {
        let given = (0..args.count()).filter_map(|it| Some(args.at(it)?.type_name()));
        let given = given.chain(
            keywords
                .iter()
                .map(|(name, it)| format!("{name}={}", it.type_name())),
        );
        let (given, why) = (
            Vec::from_iter(given).join(", "),
            why.filter(|it| it.kind() != ErrorKind::Type),
        );
        let reason = why
            .as_ref()
            .map(|it| format!(": {}", it.message()))
            .unwrap_or_default();
        let message = format!(
            "no overload takes ({given}){reason} (the signatures are {})",
            self.signature()
        );
        Error::of(why.map_or(ErrorKind::Type, |it| it.kind()), message).in_member(self.label())
    }

    fn form(&self) -> Form {
        let types = self
            .params
            .iter()
            .filter(|it| !it.is_rest)
            .map(|it| it.ty.map(|it| (it.name)()).unwrap_or_default());
        Form {
            types: types.collect(),
            required: self.required.into(),
            has_rest: self.has_rest(),
        }
    }

    /// Joins the functions of each name into one.
    pub(crate) fn join_overloads(functions: &[Self]) -> Vec<Self> {
        let mut groups: Vec<Vec<Self>> = Vec::new();
        let mut places = std::collections::HashMap::new();
        for function in functions.iter().flat_map(Self::forms) {
            let at = *places
                .entry(function.about.name.text)
                .or_insert(groups.len());
            groups.resize_with(groups.len().max(at + 1), Vec::new);
            groups[at].push(*function);
        }
        let join = |group: Vec<Self>| match group[..] {
            [only] => only,
            _ => Self::overloaded(Vec::from_iter(&*group.leak()).leak()),
        };
        groups.into_iter().map(join).collect()
    }

    /// What is wrong with its overloads. This names their types, so those must have been merged.
    pub(crate) fn overload_flaws(&self) -> Vec<String> {
        let mut flaws = Vec::new();
        for (index, second) in self.overloads.iter().enumerate() {
            for first in &self.overloads[..index] {
                let why = match first.is_method == second.is_method {
                    true if !are_ambiguous(&first.form(), &second.form()) => continue,
                    true => "a call could mean either",
                    false => "only one of them is static",
                };
                let (first, second) = (first.signature(), second.signature());
                flaws.push(format!(
                    "`{first}` and `{second}` cannot share a name, since {why}: rename or skip one"
                ));
            }
        }
        flaws
    }
}

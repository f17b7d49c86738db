//! Parameters and results.

use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, Generics, Ident, Pat, ReceiverKind, ReturnType, Signature};

use super::options::{Names, Options, named};
use super::types::{
    bare, collect, concrete, future_output, has_lifetime, head, name_iterator, opaque, referent,
    success,
};
use super::{Reader, each, fail};
use crate::language::Position;
use crate::language::rust::Case;
use crate::model::{Callable, Context, Direction, Param, Place, Receiver, Tokens, Type};

/// A parameter as written.
pub(super) struct Input<'a> {
    pub attributes: &'a [Attribute],
    pub name: Option<&'a Ident>,
    pub ty: &'a syn::Type,
}

/// A function's signature, split into its receiver and what scripts pass.
pub(super) struct Written<'a> {
    pub receiver: Receiver,
    pub is_reentrant: bool,
    pub is_extern: bool,
    pub inputs: Vec<Input<'a>>,
    /// The type of each context, and its place among the parameters after the receiver.
    pub contexts: Vec<(&'a syn::Type, usize)>,
    pub output: &'a ReturnType,
    pub generics: Option<&'a Generics>,
    /// Whether the receiver or any parameter borrows.
    pub has_references: bool,
    pub asyncness: Option<syn::Token![async]>,
}

impl<'a> Written<'a> {
    /// The signature of a callback or a closure.
    pub fn of_inputs(inputs: Vec<Input<'a>>, output: &'a ReturnType) -> Self {
        Self {
            receiver: Receiver::Static,
            is_reentrant: false,
            is_extern: false,
            inputs,
            contexts: Vec::new(),
            output,
            generics: None,
            has_references: false,
            asyncness: None,
        }
    }

    /// In a type's `impl`, a first parameter named `this` is a receiver too.
    pub fn read(signature: &'a Signature, is_member: bool) -> syn::Result<Self> {
        concrete(&signature.generics, true)?;
        let has_references = has_lifetime(signature.inputs.to_token_stream());
        if let Some(keyword) = signature.asyncness.filter(|_| has_references) {
            let message = "an `async fn` would hold its borrows while it waits: take owned values and `this: Handle<Self>`, \
or write a plain `fn` that returns `impl Future<Output = T> + use<>`";
            return fail(keyword, message);
        }
        if let syn::Safety::Unsafe(keyword) = signature.safety {
            let message = "a script cannot uphold a safety contract: export a safe wrapper";
            return fail(keyword, message);
        }
        let (mut this, mut inputs, mut contexts) = (None, Vec::new(), Vec::new());
        for (index, input) in signature.inputs.iter().enumerate() {
            match input {
                FnArg::Receiver(it) => {
                    this = Some(match &it.kind {
                        ReceiverKind::Reference(_, _, Some(_)) => (Receiver::Exclusive, false),
                        ReceiverKind::Reference(..) | ReceiverKind::Value => {
                            (Receiver::Shared, false)
                        }
                        _ => {
                            return fail(
                                it,
                                "a receiver is `&self`, `&mut self`, `self` or `this: &Handle<Self>`",
                            );
                        }
                    });
                }
                FnArg::Typed(it) => {
                    let name = match &*it.pat {
                        Pat::Ident(it) => Some(&it.ident),
                        _ => None,
                    };
                    if let Some(ty) = context(it)? {
                        contexts.push((ty, inputs.len() + contexts.len()));
                    } else if is_member
                        && index == 0
                        && name.is_some_and(|it| it == "this" || it == "_this")
                    {
                        this = Some(receiver(&it.ty));
                    } else {
                        let (attributes, ty) = (&it.attrs[..], &*it.ty);
                        inputs.push(Input {
                            attributes,
                            name,
                            ty,
                        });
                    }
                }
            }
        }
        let (receiver, is_reentrant) = this.unwrap_or((Receiver::Static, false));
        Ok(Self {
            receiver,
            is_reentrant,
            is_extern: signature.abi.is_some(),
            inputs,
            contexts,
            output: &signature.output,
            generics: Some(&signature.generics),
            has_references,
            asyncness: signature.asyncness,
        })
    }

    /// For what must have its result at once.
    pub fn refuse_async(&self) -> syn::Result<()> {
        let message = "only a function or a method that scripts cannot override can be `async`";
        self.asyncness.map_or(Ok(()), |it| fail(it, message))
    }

    /// What it returns when it succeeds, unless that is nothing.
    pub fn success(&self) -> Option<&'a syn::Type> {
        match self.output {
            ReturnType::Default => None,
            ReturnType::Type(_, ty) => success(ty),
        }
    }
}

/// The type of the context that a parameter takes, if it is marked as one.
fn context(parameter: &syn::PatType) -> syn::Result<Option<&syn::Type>> {
    let options = Options::read(&parameter.attrs)?;
    if !options.has("context") {
        return Ok(None);
    }
    options.expect("a context", &["context"])?;
    let content = head(&parameter.ty)
        .filter(|it| it.0 == "Option")
        .and_then(|it| it.1);
    let syn::Type::Reference(reference) = bare(content.unwrap_or(&parameter.ty)) else {
        return fail(
            &parameter.ty,
            "take a context as `&T`, `&mut T` or `&Handle<T>`, or as an `Option` of one",
        );
    };
    // An engine may have a `Handle` of its own, but such an id is no context.
    Ok(Some(match head(&reference.elem) {
        Some((name, Some(inner))) if name == "Handle" => inner,
        _ => &reference.elem,
    }))
}

fn mutable(ty: &syn::Type) -> Option<&syn::Type> {
    match bare(ty) {
        syn::Type::Reference(it) if it.mutability.is_some() => Some(&it.elem),
        _ => None,
    }
}

/// The lifetime of a `&'static`.
fn lasting(ty: &syn::Type) -> Option<&syn::Lifetime> {
    match bare(ty) {
        syn::Type::Reference(it) => it.lifetime.as_ref().filter(|it| it.ident == "static"),
        _ => None,
    }
}

fn receiver(ty: &syn::Type) -> (Receiver, bool) {
    let is_handle = head(referent(ty)).is_some_and(|it| matches!(&*it.0, "Handle" | "Rc" | "Arc"));
    if is_handle || mutable(ty).is_some() {
        (Receiver::Exclusive, is_handle)
    } else {
        (Receiver::Shared, false)
    }
}

impl Reader {
    pub(super) fn contexts(&self, written: &Written<'_>) -> Vec<Context> {
        let context = |&(ty, position)| Context {
            ty: Tokens(self.detach(ty)),
            position,
        };
        written.contexts.iter().map(context).collect()
    }

    /// `is_open` says that a script can implement it, so that its values cross both ways.
    pub(super) fn callable(
        &self,
        name: &str,
        written: &Written<'_>,
        is_open: bool,
    ) -> syn::Result<Callable> {
        let mut callable = Callable {
            signature: name.to_owned(),
            contexts: self.contexts(written),
            is_extern: written.is_extern,
            ..Callable::default()
        };
        callable.stated.fallible = self.fallible(written.output);
        let mut names = Names::default();
        each(written.inputs.iter().enumerate(), |(index, input)| {
            let mut param = self.parameter((name, index), input, is_open, written.generics)?;
            param.keyword |= callable.params.iter().any(|it| it.keyword);
            if param.keyword && param.rest {
                return fail(
                    input.ty,
                    "a `rest` parameter is passed by position, so it cannot be `keyword` or follow one",
                );
            }
            names.claim(&param.decl, input.name)?;
            if let Some(rest) = callable.params.iter().find(|it| it.rest) {
                let name = &rest.decl.name.script;
                let message =
                    format!("`{name}` takes the remaining arguments: move this before it");
                return fail(input.ty, message);
            }
            if !param.rest
                && param.default.is_none()
                && head(input.ty).is_none_or(|it| it.0 != "Option")
                && callable.params.iter().any(|it| it.default.is_some())
            {
                let place = input
                    .name
                    .map_or(input.ty.to_token_stream(), ToTokens::to_token_stream);
                let message =
                    "this follows a parameter with a default: give it one too, or move it forward";
                return fail(place, message);
            }
            callable.params.push(param);
            Ok(())
        })?;
        let has_inout = callable
            .params
            .iter()
            .any(|it| it.direction == Direction::InOut);
        let output = match written.output {
            ReturnType::Type(_, ty) => Some(&**ty),
            ReturnType::Default => None,
        };
        let promised = output.and_then(future_output);
        callable.is_async = written.asyncness.is_some() || promised.is_some();
        if is_open || has_inout {
            written.refuse_async()?;
        }
        match (written.output, written.success()) {
            _ if callable.is_async && !is_open && !has_inout => {
                callable.result = promised.or(output).map(|it| self.ty(it, Place::Result));
            }
            (_, Some(ty)) if !is_open && !has_inout && self.is_receiver(ty, written) => {
                callable.result = Some(self.ty(referent(ty), Place::Result));
                callable.chains = true;
            }
            (ReturnType::Type(_, ty), _) if !is_open && !has_inout => {
                callable.collect = collect(ty, written.has_references);
                callable.result = Some(self.ty(name_iterator(ty)?, Place::Result));
            }
            (_, Some(ty)) => self.list_results(ty, is_open, &mut callable)?,
            (_, None) => {}
        }
        Ok(callable)
    }

    /// Whether the result `ty` is `&mut Self`, from a method that takes `&mut self`.
    fn is_receiver(&self, ty: &syn::Type, written: &Written<'_>) -> bool {
        let is_own = |it: &syn::Type| {
            self.this
                .as_ref()
                .is_some_and(|this| this.to_string() == self.detach(it).to_string())
        };
        written.receiver == Receiver::Exclusive
            && !written.is_reentrant
            && mutable(ty).is_some_and(is_own)
    }

    /// Gives the result of `callable` the bounds, names and exceptions among `options`.
    pub(super) fn limit_result(
        &self,
        callable: &mut Callable,
        options: &Options,
    ) -> syn::Result<()> {
        self.state(callable, options)?;
        let is_alone = callable
            .params
            .iter()
            .all(|it| it.direction != Direction::Out);
        match &mut callable.result {
            Some(ty @ Type::Rust(_)) if is_alone => {
                self.limit(ty, options);
                Ok(())
            }
            _ => options.refuse_bounds(),
        }
    }

    /// Gives each result its own type, as receiving them or adding `inout` values needs.
    fn list_results(
        &self,
        ty: &syn::Type,
        is_open: bool,
        callable: &mut Callable,
    ) -> syn::Result<()> {
        if let Some(keyword) = opaque(ty) {
            return fail(
                keyword,
                "this result cannot be an `impl` type: return a `Vec`",
            );
        }
        let parts: Vec<_> = match ty {
            syn::Type::Tuple(it) if it.elems.len() > 1 => it.elems.iter().collect(),
            _ => vec![ty],
        };
        let borrowed = parts
            .iter()
            .find(|it| matches!(bare(it), syn::Type::Reference(_)));
        if let Some(part) = borrowed.filter(|_| is_open && parts.len() > 1) {
            return fail(
                part,
                "a script's results are new values: return an owned type here",
            );
        }
        callable.result = Some(self.owned(parts[0]));
        let rest = parts.iter().enumerate().skip(1).map(|(index, ty)| {
            let decl = named(&format!("result{}", index + 1), Position::Other);
            Param::plain(decl, self.owned(ty), Direction::Out)
        });
        callable.params.splice(..0, rest);
        Ok(())
    }

    /// The parameter at `index` of `function`.
    fn parameter(
        &self,
        (function, index): (&str, usize),
        input: &Input<'_>,
        is_open: bool,
        generics: Option<&Generics>,
    ) -> syn::Result<Param> {
        let options = Options::bounded(
            input.attributes,
            "a parameter",
            &["context", "default", "inout", "keyword", "name", "rest"],
        )?;
        options.one_of(&["rest", "default"])?;
        options.one_of(&["rest", "inout"])?;
        if let Some(key) = options.key("rest").filter(|_| is_open) {
            let message = "what a script can implement cannot have a `rest` parameter, \
                           since a Rhai function takes a fixed number: pass the sequence";
            return fail(key, message);
        }
        if let Some(key) = options.key("keyword").filter(|_| is_open) {
            let message = "what a script can implement cannot have a `keyword` parameter, since Rust passes all by position";
            return fail(key, message);
        }
        if let Some(lifetime) = lasting(input.ty) {
            let message = "a script's argument lasts only for the call: \
                           remove `'static`, or take an owned value";
            return fail(lifetime, message);
        }
        let ident = input
            .name
            .cloned()
            .unwrap_or_else(|| format_ident!("arg{}", index + 1));
        // The underscore only says that this implementation has no use for it.
        let name = ident.unraw().to_string();
        let name = (&ident as _, name.trim_start_matches('_'));
        let mut decl = options.describe_as(name, &[], Position::Other)?;
        if decl.name.rust.starts_with(char::is_uppercase) {
            // The glue would take `Value` or `Object` for the runtime's type.
            decl.name.rust.insert(0, '_');
        }
        let callback = Case::Camel.apply(&format!("{function}_{}", decl.name.script));
        let closure = generics
            .filter(|_| !is_open)
            .map(|it| self.closure(callback, input.ty, it));
        let closure = closure.transpose()?.flatten().map(Box::new);
        if let Some(keyword) = opaque(input.ty).filter(|_| closure.is_none()) {
            let message =
                "scripts cannot choose the type of an `impl` parameter: take a concrete type";
            return fail(keyword, message);
        }
        let slice = mutable(input.ty)
            .filter(|_| !is_open && !options.has("inout"))
            .and_then(|it| match bare(it) {
                syn::Type::Slice(it) => Some(&it.elem),
                _ => None,
            });
        if let Some(key) = options.key("buffer") {
            return fail(
                key,
                "any slice parameter takes a buffer: to change it in place, write `&mut [T]`",
            );
        }
        let (direction, mut ty) = match (options.key("inout"), mutable(input.ty)) {
            _ if let Some(closure) = &closure => {
                options.expect("a closure", &["default", "keyword", "name"])?;
                let function = quote!(::yaga::__private::ScriptFunction);
                let ty = if closure.is_optional {
                    quote!(::std::option::Option<#function>)
                } else {
                    function
                };
                (Direction::In, self.ty(ty, Place::Stored))
            }
            _ if let Some(element) = slice => (
                Direction::In,
                self.ty(
                    quote_spanned!(input.ty.span()=> ::std::vec::Vec<#element>),
                    Place::Stored,
                ),
            ),
            (Some(_), Some(ty)) => (Direction::InOut, self.ty(ty, Place::Stored)),
            (Some(key), None) => return fail(key, "an `inout` parameter is a `&mut T`"),
            (None, Some(_)) if is_open => {
                let message = "a script's function cannot borrow this: \
                               pass a class as `&Handle<T>`, or mark a value `#[script(inout)]`";
                return fail(input.ty, message);
            }
            (None, Some(_)) => (Direction::In, self.ty(input.ty, Place::Mutable)),
            (None, None) if is_open => (Direction::In, self.sent(input.ty)),
            (None, None) => (Direction::In, self.ty(input.ty, Place::Parameter)),
        };
        let default = options.value("default").map(|expression| match &ty {
            Type::Rust(ty) => self.default_value(expression, ty.clone()),
            _ => self.default_value(expression, self.rust_type(input.ty, Place::Sent)),
        });
        self.limit(&mut ty, &options);
        if let (Type::Rust(ty), Some(_)) = (&mut ty, slice) {
            ty.limits.push(("Buffered", Tokens(quote!(true))));
        }
        Ok(Param {
            decl,
            ty,
            direction,
            default,
            is_default_implied: false,
            rest: options.has("rest"),
            keyword: options.has("keyword"),
            in_place: slice.is_some(),
            closure,
        })
    }
}

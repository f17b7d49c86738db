//! Turns the checked model into Rust source.
//!
//! Each IDL module becomes two Rust scopes. The outer one holds the names that the IDL chose, so
//! all else is spelled there by its absolute path. Its child `__yaga` holds the tables and the
//! glue. No name of the user's is in scope in that one, so it can use short names safely.

mod call;
mod callback;
mod class;
mod context;
mod dispatch;
mod enumeration;
mod exception;
mod export;
mod hygiene;
mod id;
mod interface;
mod member;
mod module;
mod operator;
mod outline;
mod plain;
mod record;
mod scope;
#[cfg(test)]
mod tests;
mod text;
mod types;
mod value;
mod variable;

use proc_macro2::TokenStream;
use quote::quote;

use crate::model::Model;
pub(crate) use export::export;
#[cfg(test)]
pub(crate) use text::pretty;

/// One generated file.
pub(crate) struct File {
    pub name: String,
    pub text: String,
}

/// What one item adds to its module.
#[derive(Default)]
struct Code {
    /// The items that Rust users see.
    public: Vec<TokenStream>,
    /// The items inside `__yaga`.
    glue: TokenStream,
}

/// Two files for each top-level module, and one that includes them all.
pub(crate) fn generate(model: &Model) -> Vec<File> {
    let plain = plain::find(model);
    let roots = model.roots.iter().flat_map(|&root| {
        let (outline, holes) = outline::of_module(model, root);
        let code = File {
            name: format!("{}.rs", model[root].decl.name.script),
            text: text::format(module::root(model, &plain, root, &holes)),
        };
        [code, outline]
    });
    roots.chain([everything(model)]).collect()
}

fn everything(model: &Model) -> File {
    let names = || model.roots.iter().map(|&it| &model[it].decl.name);
    let modules: Vec<_> = names().map(|it| text::ident(&it.rust)).collect();
    let files = names().map(|it| format!("{}.rs", it.script));
    let allow = text::allow();
    File {
        name: "__yaga_all.rs".into(),
        text: text::format(quote! {
            #(#allow pub mod #modules { include!(#files); })*

            #[doc = " The script API of each module, for `Vm::install`."]
            #allow
            pub fn modules() -> ::std::vec::Vec<::yaga::Module> {
                ::std::vec::Vec::from([#(#modules::module()),*])
            }
        }),
    }
}

//! The `#[script_export]` attribute. Use it through `yaga-runtime`, as `yaga::script_export`.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

use proc_macro::TokenStream;

/// Exports a struct, enum, `impl` block, trait, function, constant or type alias to scripts.
#[proc_macro_attribute]
pub fn script_export(options: TokenStream, item: TokenStream) -> TokenStream {
    let krate = std::env::var("CARGO_CRATE_NAME").ok();
    yagagen::__private::script_export(options.into(), item.into(), krate.as_deref()).into()
}

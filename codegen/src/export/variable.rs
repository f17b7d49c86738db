//! The getters and setters of a module's variables. They meet only when the module is gathered.

use syn::ItemFn;
use syn::ext::IdentExt;

use super::options::Options;
use super::signature::Written;
use super::types::{lent, opaque};
use super::{Reader, fail};
use crate::language::Position;
use crate::model::{Accessors, Field, ItemKind, Role};

impl Reader {
    pub(super) fn variable(
        &mut self,
        options: &Options,
        item: &ItemFn,
        written: &Written<'_>,
    ) -> syn::Result<()> {
        let ident = &item.sig.ident;
        written.refuse_async()?;
        let (mut name, mut accessors) = (ident.unraw().to_string(), Accessors::default());
        let ty = if options.has("setter") {
            let stem = name.strip_prefix("set_");
            let stem = stem.or(options.has("name").then_some(&name));
            let (Some(stem), [value], None) = (stem, &written.inputs[..], written.success()) else {
                return fail(ident, "write a setter as `fn set_name(value: T)`");
            };
            name = stem.to_owned();
            accessors.setter = Some(ident.to_string());
            accessors.setter_contexts = self.contexts(written);
            self.export.role = Role::Setter;
            value.ty
        } else {
            let is_fit = |it: &&syn::Type| written.inputs.is_empty() && opaque(it).is_none();
            let Some(ty) = written.success().filter(is_fit) else {
                return fail(ident, "write a getter as `fn name() -> T`");
            };
            accessors.contexts = self.contexts(written);
            accessors.lends = lent(ty).is_some();
            if let Some((_, true)) = lent(ty) {
                (accessors.setter, accessors.setter_contexts) =
                    (Some(ident.to_string()), self.contexts(written));
            }
            lent(ty).map_or(ty, |it| it.0)
        };
        let decl = options.describe_as((ident, &name), &item.attrs, Position::Other)?;
        let mut ty = self.owned(ty);
        let own = Options::bounded(&item.attrs, "a variable", &["copy"])?;
        self.limit(&mut ty, &own);
        accessors.copies = own.has("copy");
        let field = Field {
            decl: decl.clone(),
            ty,
            default: None,
            readonly: accessors.setter.is_none(),
            computed: Some(accessors),
        };
        self.add(decl, ItemKind::Variable(field), ident);
        Ok(())
    }
}

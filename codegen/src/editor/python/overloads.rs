//! Functions, methods and constructors that share a name.

use std::cmp::Reverse;

use super::{Def, Stub};
use crate::editor::outline;
use crate::model::{Callable, Model, Type};

/// Lower for a type that takes fewer Python values. A checker picks the first overload that fits,
/// so this order makes it pick the one that a call reaches.
fn breadth(model: &Model, ty: &Type) -> Vec<(u8, Reverse<usize>)> {
    let ranks = ty.layers().filter_map(|it| {
        let rank = match it {
            Type::Optional(_) | Type::Boxed(_) | Type::Limited { .. } => return None,
            Type::Bool => 0,
            Type::Int(_) | Type::Bits { .. } => 1,
            Type::F32 | Type::F64 => 2,
            Type::Char | Type::String { .. } => 3,
            Type::Path => 4,
            Type::Tuple(_) | Type::Range(_) | Type::Map { .. } => 5,
            Type::Named(id) => return Some((6, Reverse(model.lineage(*id).len()))),
            Type::Any | Type::Object | Type::Rust(_) => 8,
            _ => 7,
        };
        Some((rank, Reverse(0)))
    });
    ranks.collect()
}

impl Stub<'_> {
    /// Writes all the functions of one name.
    pub(super) fn overloaded(&mut self, mut all: Vec<(&Callable, Def)>) {
        if all.len() > 1 {
            all.sort_by_cached_key(|(callable, _)| {
                let arguments = outline::arguments(callable).into_iter();
                Vec::from_iter(arguments.map(|it| (it.is_rest, breadth(self.model, it.ty))))
            });
            for (_, def) in &mut all {
                def.decorators.insert(0, self.names.typing("overload"));
            }
            // A call tells apart more than a checker does, such as a list from bytes.
            self.unchecked
                .extend(["overload-cannot-match", "overload-overlap"]);
        }
        all.into_iter().for_each(|it| self.def(it.1));
    }
}

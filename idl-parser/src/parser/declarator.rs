//! Statements that declare several names at once, as in `typedef struct A { .. } B, C[2];`.

use std::rc::Rc;

use crate::ast::{
    Annotation, Decl, DeclKind, Expr, Field, Ident, Modifier, Path, TypeExpr, TypeKind,
};
use crate::{Diagnostic, Span};

pub(super) type Labels = Rc<[(Option<Expr>, Span)]>;

/// A declaration up to its `{`.
pub(super) struct Head {
    pub decl: Decl,
    pub typedef: bool,
    /// The `A` of `valuetype A struct B { .. };`.
    pub box_name: Option<Ident>,
    /// The `public` or `private` of the fields that follow its `}`.
    pub access: Option<(Modifier, Span)>,
    pub labels: Labels,
}

/// A declared name, with its array sizes and default.
pub(super) struct Declarator {
    pub name: Ident,
    pub annotations: Vec<Annotation>,
    pub sizes: Vec<Expr>,
    pub default: Option<Expr>,
}

impl Declarator {
    /// `element` inside this name's array sizes.
    pub fn sized(&self, element: &TypeExpr) -> TypeExpr {
        self.sizes
            .iter()
            .rev()
            .fold(element.clone(), |element, size| TypeExpr {
                span: element.span,
                kind: Rc::new(TypeKind::Array(element, size.clone())),
            })
    }

    /// A typedef or a field, with what the whole statement says in `common` and `field`.
    pub fn declare(
        self,
        common: &Decl,
        field: &Field,
        typedef: bool,
        errors: &mut Vec<Diagnostic>,
    ) -> Decl {
        let ty = self.sized(&field.ty);
        let kind = if typedef {
            let message = "a typedef takes its default as `@default(...)`";
            errors.extend(self.default.map(|it| Diagnostic::error(it.span, message)));
            DeclKind::Typedef(ty)
        } else {
            DeclKind::Field(Field {
                ty,
                default: self.default,
                ..field.clone()
            })
        };
        let annotations = match self.annotations.is_empty() {
            true => common.annotations.clone(),
            false => common
                .annotations
                .iter()
                .cloned()
                .chain(self.annotations)
                .collect(),
        };
        Decl {
            name: self.name,
            annotations,
            doc: common.doc.clone(),
            kind,
        }
    }
}

impl Head {
    /// The declaration itself, then the names declared after its `}`.
    pub fn finish(self, mut names: Vec<Declarator>, errors: &mut Vec<Diagnostic>) -> Vec<Decl> {
        let Self {
            mut decl,
            typedef,
            box_name,
            access,
            labels,
        } = self;
        if decl.name.text.is_empty() && matches!(decl.kind, DeclKind::Type(_)) {
            match names.first() {
                Some(first) if typedef && first.sizes.is_empty() => decl.name = first.name.clone(),
                _ => {
                    errors.push(Diagnostic::error(decl.name.span, "this type needs a name"));
                    return Vec::new();
                }
            }
        }
        if let Some((_, span)) = labels.first().filter(|_| names.is_empty() || typedef) {
            errors.push(Diagnostic::error(
                *span,
                "only a field can follow a case label",
            ));
        }
        // C's `typedef struct A { .. } A;` declares one name.
        names.retain(|it| !(typedef && it.sizes.is_empty() && it.name.text == decl.name.text));
        let mut common = bare(decl.name.clone(), DeclKind::Refused);
        if !typedef && !names.is_empty() {
            common.annotations = std::mem::take(&mut decl.annotations);
            common.doc = decl.doc.clone();
        }
        if let Some((_, span)) = access.filter(|_| names.is_empty()) {
            errors.push(Diagnostic::error(
                span,
                "only a field can be `public` or `private`",
            ));
        }
        let mut field = plain_field(named(&decl.name), labels);
        field.modifiers.extend(access);
        let value_box = box_name.map(|name| {
            let (kind, span) = (Rc::new(TypeKind::Optional(field.ty.clone())), name.span);
            bare(name, DeclKind::Typedef(TypeExpr { kind, span }))
        });
        let names = names
            .into_iter()
            .map(|it| it.declare(&common, &field, typedef, errors));
        std::iter::once(decl)
            .chain(names)
            .chain(value_box)
            .collect()
    }
}

pub(super) fn bare(name: Ident, kind: DeclKind) -> Decl {
    Decl {
        name,
        annotations: Rc::default(),
        doc: Rc::default(),
        kind,
    }
}

/// A reference to a type that was declared in place.
pub(super) fn named(name: &Ident) -> TypeExpr {
    let path = Path {
        absolute: false,
        segments: vec![name.clone()],
        span: name.span,
    };
    TypeExpr {
        kind: Rc::new(TypeKind::Named(path)),
        span: name.span,
    }
}

pub(super) fn plain_field(ty: TypeExpr, labels: Labels) -> Field {
    Field {
        ty,
        default: None,
        modifiers: Vec::new(),
        labels,
        attribute: false,
        get_raises: Rc::default(),
        set_raises: Rc::default(),
    }
}

//! The name, documentation and deprecation that every exported item has.

use std::borrow::Cow;

use crate::Language;

/// A name as written, and the languages in which it is reserved.
#[derive(Clone, Copy)]
pub(crate) struct Name {
    pub text: &'static str,
    pub reserved: u8,
}

impl Name {
    fn is_reserved(&self, language: Option<Language>) -> bool {
        language.is_some_and(|language| self.reserved >> language as u8 & 1 == 1)
    }

    /// The name as scripts in `language` write it.
    pub fn spelled(&self, language: Option<Language>) -> Cow<'static, str> {
        if self.is_reserved(language) {
            format!("{}_", self.text).into()
        } else {
            self.text.into()
        }
    }

    /// Whether `spelled(language)` is `text`.
    #[inline]
    pub fn is(&self, text: &str, language: Option<Language>) -> bool {
        if self.is_reserved(language) {
            text.strip_suffix('_') == Some(self.text)
        } else {
            text == self.text
        }
    }
}

/// The name, documentation and deprecation of a module, item, member or parameter.
#[derive(Clone, Copy)]
pub struct About {
    pub(crate) name: Name,
    pub(crate) doc: &'static str,
    /// A thin reference, since every member and parameter has this field.
    pub(crate) deprecated: Option<&'static &'static str>,
}

/// An undocumented name.
pub const fn about(name: &'static str) -> About {
    About {
        name: Name {
            text: name,
            reserved: 0,
        },
        doc: "",
        deprecated: None,
    }
}

impl About {
    /// Gives the name a trailing underscore in `language`.
    pub const fn reserved(mut self, language: Language) -> Self {
        self.name.reserved |= 1 << language as u8;
        self
    }

    pub const fn doc(mut self, doc: &'static str) -> Self {
        self.doc = doc;
        self
    }

    pub const fn deprecated(mut self, advice: &'static &'static str) -> Self {
        self.deprecated = Some(advice);
        self
    }
}

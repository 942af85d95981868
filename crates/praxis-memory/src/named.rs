//! Enums whose values have one spelling in JSON, YAML, SQL and on the command line.

use crate::Error;

macro_rules! named {
    ($(#[$meta:meta])* pub enum $type:ident as $what:literal { $($(#[$doc:meta])* $variant:ident = $name:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        #[serde(into = "&str", try_from = "String")]
        pub enum $type { $($(#[$doc])* $variant,)+ }

        impl $type {
            /// The name of each value.
            pub const NAMES: &[&str] = &[$($name),+];

            /// The value's name.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::Error;
            fn from_str(name: &str) -> Result<Self, Self::Err> {
                $(if $crate::named::same(name, $name) { return Ok(Self::$variant); })+
                Err($crate::named::unknown($what, name, Self::NAMES))
            }
        }

        impl TryFrom<String> for $type {
            type Error = $crate::Error;
            fn try_from(name: String) -> Result<Self, Self::Error> { name.parse() }
        }

        impl From<$type> for &'static str {
            fn from(value: $type) -> Self { value.as_str() }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result { f.pad(self.as_str()) }
        }
    };
}
pub(crate) use named;

pub(crate) fn same(given: &str, name: &str) -> bool {
    given.bytes().map(|byte| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() }).eq(name.bytes())
}

pub(crate) fn unknown(what: &str, given: &str, names: &[&str]) -> Error {
    let nearest = names.iter().min_by_key(|name| strsim::damerau_levenshtein(given, name)).unwrap_or(&"");
    Error::Invalid(format!(
        "unknown {what} `{given}`; did you mean `{nearest}`? (one of: {})",
        names.join(", ")
    ))
}

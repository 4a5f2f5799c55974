//! Types that are written as one validated string.

use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::str::FromStr;

/// Reads a string as a `T`. Anything else is answered with the example that this holds.
pub(crate) struct Parse<T>(pub &'static str, pub PhantomData<T>);

impl<T: FromStr<Err: Display>> serde::de::Visitor<'_> for Parse<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a string such as {}", self.0)
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}

/// Gives a `FromStr + Display` type its JSON form and its OpenAPI schema, with any more of the
/// schema builder's settings.
macro_rules! text_type {
    ($name:ty, $description:expr, $example:expr $(, $setting:ident = $value:expr)*) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str(crate::text::Parse($example, std::marker::PhantomData))
            }
        }

        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                utoipa::openapi::ObjectBuilder::new()
                    .schema_type(utoipa::openapi::Type::String)
                    .description(Some($description))
                    .examples([$example])
                    $(.$setting(Some($value)))*
                    .into()
            }
        }

        impl utoipa::ToSchema for $name {}
    };
}

pub(crate) use text_type;

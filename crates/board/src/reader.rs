//! A deserializer of TOML values that can skip unknown keys, and whose errors say which key is wrong.
//!
//! The `toml` crate's own deserializer reports an unknown or a missing key only as text.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, Error as _, IntoDeserializer, Visitor};
use std::fmt;
use toml::Value;

/// Why a value does not fit the type that it is read into.
#[derive(Debug)]
pub(crate) enum Mistake {
    UnknownKey {
        found: String,
        known: &'static [&'static str],
    },
    MissingKey(&'static str),
    Other(String),
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownKey { found, .. } => write!(f, "unknown field `{found}`"),
            Self::MissingKey(key) => write!(f, "missing field `{key}`"),
            Self::Other(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Mistake {}

impl de::Error for Mistake {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::Other(message.to_string())
    }

    fn unknown_field(found: &str, known: &'static [&'static str]) -> Self {
        Self::UnknownKey {
            found: found.to_owned(),
            known,
        }
    }

    fn missing_field(key: &'static str) -> Self {
        Self::MissingKey(key)
    }
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self::Other(error.message().to_owned())
    }
}

/// What to do with a key for which a struct has no field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnknownKeys {
    Refuse,
    Skip,
}

/// Deserializes one value, and everything inside it.
pub(crate) struct Reader {
    value: Value,
    unknown_keys: UnknownKeys,
}

impl Reader {
    pub(crate) fn new(value: Value, unknown_keys: UnknownKeys) -> Self {
        Self {
            value,
            unknown_keys,
        }
    }
}

impl IntoDeserializer<'_, Mistake> for Reader {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Reader {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let reader = |value| Self::new(value, self.unknown_keys);
        match self.value {
            Value::String(text) => visitor.visit_string(text),
            Value::Table(table) => {
                let entries = table
                    .into_iter()
                    .map(|(key, value)| (reader(Value::String(key)), reader(value)));
                visitor.visit_map(MapDeserializer::new(entries))
            }
            Value::Array(array) => {
                let length = array.len();
                let mut items = SeqDeserializer::new(array.into_iter().map(reader));
                let value = visitor.visit_seq(&mut items)?;
                items
                    .end()
                    .map_err(|_| Mistake::invalid_length(length, &"fewer elements in array"))?;
                Ok(value)
            }
            scalar => Ok(scalar.deserialize_any(visitor)?),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        mut self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        if let Value::Table(table) = &mut self.value
            && self.unknown_keys == UnknownKeys::Skip
        {
            table.retain(|key, _| fields.contains(&key));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        Ok(self.value.deserialize_enum(name, variants, visitor)?)
    }

    /// TOML has no null, so a value that is present is always `Some`.
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

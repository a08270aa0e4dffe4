//! Reads a list so that an error in one of its items gives that item's line, not the list's.

use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// For items that are tables or lists, and that are checked after they are read.
pub(super) fn with_lines<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    list: D,
) -> Result<Vec<T>, D::Error> {
    Ok(Vec::<Item<T>>::deserialize(list)?.into_iter().map(|Item(item)| item).collect())
}

/// toml adds a position only to errors that come from inside a visitor.
struct Item<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Item<T> {
    fn deserialize<D: Deserializer<'de>>(item: D) -> Result<Item<T>, D::Error> {
        item.deserialize_any(Item(PhantomData::<T>)).map(Item)
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Item<PhantomData<T>> {
    type Value = T;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a table or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(table))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<T, A::Error> {
        T::deserialize(SeqAccessDeserializer::new(list))
    }
}

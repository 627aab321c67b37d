//! Values of the configuration that are checked as they are read, so that a fault has its line.

use std::fmt;
use std::marker::PhantomData;

use jiff::civil::Date;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::parse_day;

/// Above any real rate, price or grant, and small enough that no sum overflows.
pub const MOST_AMOUNT: f64 = 1e12;

/// A table whose keys must fit together.
pub trait Check {
    /// How many of them a list may have.
    const MOST: usize;

    fn check(&self) -> Result<(), String>;
}

pub fn tables<'de, D, T>(from: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Check,
{
    let tables = Vec::<Table<T>>::deserialize(from)?;
    if tables.len() > T::MOST {
        return Err(Error::custom(format!("there can be at most {} of these", T::MOST)));
    }
    Ok(tables.into_iter().map(|table| table.0).collect())
}

pub fn amount<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    match f64::deserialize(from)? {
        amount @ 0.0..=MOST_AMOUNT => Ok(Some(amount)),
        other => Err(Error::custom(format!("{other} is not a number from 0 to {MOST_AMOUNT:e}"))),
    }
}

/// With or without quotes.
pub fn day<'de, D: Deserializer<'de>>(from: D) -> Result<Date, D::Error> {
    from.deserialize_any(Day)
}

pub fn some_day<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Date>, D::Error> {
    day(from).map(Some)
}

struct Table<T>(T);

impl<'de, T: Deserialize<'de> + Check> Deserialize<'de> for Table<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Checker(PhantomData))
    }
}

/// Only an error that a visitor raises is given its table's position.
struct Checker<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + Check> Visitor<'de> for Checker<T> {
    type Value = Table<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        let table = T::deserialize(MapAccessDeserializer::new(map))?;
        table.check().map(|()| Table(table)).map_err(Error::custom)
    }
}

struct Day;

impl<'de> Visitor<'de> for Day {
    type Value = Date;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a date such as 2026-03-01")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Date, E> {
        parse_day(text).map_err(E::custom)
    }

    /// TOML hands over a bare date as a map with one entry.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Date, A::Error> {
        let entry = map.next_entry::<IgnoredAny, String>()?;
        self.visit_str(&entry.unwrap_or_default().1)
    }
}

//! PostgreSQL's types, to and from the five that SQLite has.

use std::error::Error;

use rusqlite::types::ValueRef;
use tokio_postgres::Row;
use tokio_postgres::types::{FromSql, ToSql, Type};

type Read<T> = Result<T, Box<dyn Error + Sync + Send>>;

pub fn cell(row: &Row, column: usize) -> Option<ValueRef<'_>> {
    row.try_get(column).ok().map(|Any(cell)| cell)
}

pub fn typed<'a>(cell: ValueRef<'a>) -> (Box<dyn ToSql + Sync + 'a>, Type) {
    match cell {
        ValueRef::Null => (Box::new(None::<i64>), Type::INT8),
        ValueRef::Integer(number) => (Box::new(number), Type::INT8),
        ValueRef::Real(number) => (Box::new(number), Type::FLOAT8),
        // Its text cannot hold a zero byte.
        ValueRef::Text(text) => {
            (Box::new(String::from_utf8_lossy(text).replace('\0', "\u{fffd}")), Type::TEXT)
        }
        ValueRef::Blob(bytes) => (Box::new(bytes), Type::BYTEA),
    }
}

struct Any<'a>(ValueRef<'a>);

impl<'a> FromSql<'a> for Any<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Read<Self> {
        Ok(Self(match *kind {
            Type::BOOL => ValueRef::Integer(bool::from_sql(kind, raw)?.into()),
            Type::INT4 => ValueRef::Integer(i32::from_sql(kind, raw)?.into()),
            Type::INT8 => ValueRef::Integer(i64::from_sql(kind, raw)?),
            Type::FLOAT8 => ValueRef::Real(f64::from_sql(kind, raw)?),
            Type::NUMERIC => numeric(raw).ok_or("not a number")?,
            Type::TEXT | Type::NAME => ValueRef::Text(raw),
            Type::BYTEA => ValueRef::Blob(raw),
            _ => return Err(kind.name().into()),
        }))
    }

    fn from_sql_null(_: &Type) -> Read<Self> {
        Ok(Self(ValueRef::Null))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// What a sum or a mean of whole numbers is: a count, the power of the first digit, a sign, a scale,
/// and digits to the base 10,000.
fn numeric(raw: &[u8]) -> Option<ValueRef<'static>> {
    let words: Vec<_> = raw.as_chunks().0.iter().map(|word| i16::from_be_bytes(*word)).collect();
    let [_, weight, sign @ (0 | 0x4000), _, digits @ ..] = &words[..] else { return None };
    let sign = if *sign == 0 { "" } else { "-" };
    let power = 4 * (i32::from(*weight) + 1 - digits.len() as i32);
    let digits: String = digits.iter().map(|digit| format!("{digit:04}")).collect();
    let zeros = usize::try_from(power).ok().map(|count| "0".repeat(count));
    match zeros.and_then(|zeros| format!("{sign}0{digits}{zeros}").parse().ok()) {
        Some(whole) => Some(ValueRef::Integer(whole)),
        None => format!("{sign}0{digits}e{power}").parse().ok().map(ValueRef::Real),
    }
}

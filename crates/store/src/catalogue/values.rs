//! How values are written to a statement's parameters and read from a row's cells.

use jiff::Timestamp;
use jobgauge_model::{State, Text};
use rusqlite::types::ValueRef;
use serde::{Deserialize, Serialize};

pub(super) trait Param {
    fn cell(&self) -> ValueRef<'_>;
}

pub(super) trait FromCell: Sized {
    fn from_cell(cell: ValueRef) -> Option<Self>;
}

/// Says for each type how it is written and how it is read.
macro_rules! cells {
    ($($type:ty: |$value:ident| $write:expr, |$cell:ident| $read:expr;)*) => {$(
        impl Param for $type {
            fn cell(&self) -> ValueRef<'_> {
                let $value = self;
                $write
            }
        }

        impl FromCell for $type {
            fn from_cell($cell: ValueRef) -> Option<Self> {
                $read
            }
        }
    )*};
}

cells! {
    i64: |n| ValueRef::Integer(*n), |cell| cell.as_i64().ok();
    u32: |n| ValueRef::Integer((*n).into()), |cell| cell.as_i64().ok()?.try_into().ok();
    u64: |n| ValueRef::Integer(n.cast_signed()), |cell| cell.as_i64().ok().map(i64::cast_unsigned);
    usize: |n| ValueRef::Integer((*n).try_into().unwrap_or(i64::MAX)),
        |cell| cell.as_i64().ok()?.try_into().ok();
    bool: |is| ValueRef::Integer((*is).into()), |cell| cell.as_i64().ok().map(|n| n != 0);
    f64: |x| ValueRef::Real(*x), |cell| cell.as_f64().or(cell.as_i64().map(|n| n as f64)).ok();
    Timestamp: |at| ValueRef::Integer(at.as_millisecond()),
        |cell| Timestamp::from_millisecond(cell.as_i64().ok()?).ok();
    String: |text| ValueRef::Text(text.as_bytes()), |cell| cell.as_str().ok().map(Into::into);
    Text: |text| ValueRef::Text(text.as_bytes()), |cell| cell.as_str().ok().map(Into::into);
    State: |state| ValueRef::Text(state.id().as_bytes()), |cell| State::from_id(cell.as_str().ok()?);
    Vec<u8>: |bytes| ValueRef::Blob(bytes), |cell| cell.as_blob().ok().map(Into::into);
}

/// A value whose type only its column knows. Those of one column compare as the database has them.
#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(super) enum Value {
    Null,
    Whole(i64),
    Real(f64),
    Text(Text),
}

impl Value {
    pub fn of(value: &dyn Param) -> Self {
        Self::from_cell(value.cell()).unwrap_or(Self::Null)
    }
}

impl Param for Value {
    fn cell(&self) -> ValueRef<'_> {
        match self {
            Self::Null => ValueRef::Null,
            Self::Whole(number) => number.cell(),
            Self::Real(number) => number.cell(),
            Self::Text(text) => text.cell(),
        }
    }
}

impl FromCell for Value {
    fn from_cell(cell: ValueRef) -> Option<Self> {
        match cell {
            ValueRef::Null => Some(Self::Null),
            ValueRef::Integer(number) => Some(Self::Whole(number)),
            ValueRef::Real(number) => Some(Self::Real(number)),
            _ => Text::from_cell(cell).map(Self::Text),
        }
    }
}

impl Param for str {
    fn cell(&self) -> ValueRef<'_> {
        ValueRef::Text(self.as_bytes())
    }
}

impl Param for [u8] {
    fn cell(&self) -> ValueRef<'_> {
        ValueRef::Blob(self)
    }
}

impl<T: Param + ?Sized> Param for &T {
    fn cell(&self) -> ValueRef<'_> {
        T::cell(self)
    }
}

impl<T: Param> Param for Option<T> {
    fn cell(&self) -> ValueRef<'_> {
        self.as_ref().map_or(ValueRef::Null, T::cell)
    }
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: ValueRef) -> Option<Self> {
        if cell == ValueRef::Null { Some(None) } else { T::from_cell(cell).map(Some) }
    }
}

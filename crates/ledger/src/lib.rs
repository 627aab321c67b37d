//! Service units, grants, quotas and the cost of energy.
//!
//! A run's [`Bill`] has a line for each day and node class. Lines add up to a [`Statement`], and
//! are drawn from grants to give each [`Balance`]. Days are those of the site's time zone.

mod accounting;
mod balance;
mod bill;
mod checked;
mod class;
mod energy;
mod figures;
mod grant;
mod period;
pub mod quota;
mod rate;
mod statement;
#[cfg(test)]
mod testing;

pub use accounting::Accounting;
pub use balance::{Balance, Standing};
pub use bill::{Bill, Counted, Line};
pub use class::Ownership;
pub use figures::{Figure, Figures};
pub use grant::{Covers, Grant};
pub use period::{Period, parse_day};
pub use rate::Rate;
pub use statement::{By, ClassRate, Entry, Question, Row, Statement, Tally};

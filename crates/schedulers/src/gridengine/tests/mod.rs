//! Tests that cross the formats. Those of one subject are in its own file.

mod accounting;
mod asking;
mod captured;

fn captured(name: &str) -> String {
    crate::testing::fixture(&format!("captured/gridengine-8.1.9/{name}"))
}

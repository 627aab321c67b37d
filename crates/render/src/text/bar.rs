//! A share as a bar of characters.

pub const BAR_CELLS: usize = 12;

pub fn bar(share: f64, unicode: bool) -> String {
    let eighths = (share.clamp(0.0, 1.0) * (BAR_CELLS * 8) as f64).round() as usize;
    let cell = |position: usize| match (eighths.saturating_sub(position * 8).min(8), unicode) {
        (filled, true) => ['░', '▏', '▎', '▍', '▌', '▋', '▊', '▉', '█'][filled],
        (4.., false) => '#',
        (_, false) => '.',
    };
    (0..BAR_CELLS).map(cell).collect()
}

#[test]
fn a_bar_fills_in_eighths_and_never_overflows() {
    assert_eq!([0.48, 2.0].map(|share| bar(share, true)), ["█████▊░░░░░░", "████████████"]);
    assert_eq!(bar(0.48, false), "######......");
}

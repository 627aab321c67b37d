//! Columns side by side, each a stack of layers.

use askama::Template;
use jobgauge_model::Unit;

use super::axis::{self, Tick};

const MOST_LABELS: usize = 7;
/// The share of its room that a column fills.
const FILL: f64 = 0.8;

#[derive(Template)]
#[template(path = "chart/columns.html")]
pub struct ColumnChart {
    description: String,
    layers: Vec<Layer>,
    value_ticks: Vec<Tick>,
    labels: Vec<Tick>,
    blocks: Vec<Block>,
    /// Each column's left edge and tooltip.
    hints: Vec<(f64, String)>,
    /// Of each column, in percent.
    room: f64,
}

pub struct Layer {
    pub name: String,
    /// A stylesheet class.
    pub tone: &'static str,
}

pub struct Column {
    pub label: String,
    pub hint: String,
    /// One for each layer, from the bottom.
    pub values: Vec<f64>,
}

/// In percent of the plot.
struct Block {
    tone: &'static str,
    left: f64,
    top: f64,
    height: f64,
}

impl ColumnChart {
    pub fn new(description: String, unit: Unit, layers: Vec<Layer>, columns: Vec<Column>) -> Self {
        let sums = || columns.iter().map(|column| column.values.iter().sum::<f64>());
        // Things that are counted get no tick at a half.
        let is_counted = unit == Unit::Count && sums().all(|sum| sum.fract() == 0.0);
        let highest = sums().fold(if is_counted { 4.0 } else { 0.0 }, f64::max);
        let (scale, value_ticks) = axis::values(0.0, highest, unit);
        let room = 100.0 / columns.len().max(1) as f64;
        let every = columns.len().div_ceil(MOST_LABELS).max(1);
        let (mut labels, mut blocks, mut hints) = (Vec::new(), Vec::new(), Vec::new());
        for (position, Column { label, hint, values }) in columns.into_iter().enumerate() {
            let (edge, mut below) = (position as f64 * room, 0.0);
            if position % every == 0 {
                labels.push(Tick { at: edge + room / 2.0, label });
            }
            for (value, layer) in values.into_iter().zip(&layers).filter(|part| part.0 > 0.0) {
                let top = scale.down(below + value);
                let (left, height) = (edge + room * (1.0 - FILL) / 2.0, scale.down(below) - top);
                blocks.push(Block { tone: layer.tone, left, top, height });
                below += value;
            }
            hints.push((edge, hint));
        }
        Self { description, layers, value_ticks, labels, blocks, hints, room }
    }

    /// For labels that name where a column begins.
    pub(super) fn labelled_at_edges(mut self) -> Self {
        self.labels.iter_mut().for_each(|label| label.at -= self.room / 2.0);
        self
    }

    fn width(&self) -> f64 {
        self.room * FILL
    }

    fn margin(&self) -> usize {
        axis::margin(&self.value_ticks)
    }
}

#[test]
fn layers_stand_on_each_other_and_an_empty_one_is_not_drawn() {
    let layers = ["a", "b"].map(|tone| Layer { name: tone.into(), tone });
    let column = |values: [f64; 2]| Column {
        label: "<day>".into(),
        hint: String::new(),
        values: values.into(),
    };
    let columns = [[10.0, 30.0], [0.0, 20.0]].map(column);
    let chart = ColumnChart::new(String::new(), Unit::Count, layers.into(), columns.into());
    let [low, high, alone] = &chart.blocks[..] else { panic!() };
    assert!((high.top + high.height - low.top).abs() < 0.02);
    assert!((alone.height / low.height - 2.0).abs() < 0.01 && alone.tone == "b");
    assert!(!chart.to_string().contains("<day>"));
}

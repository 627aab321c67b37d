//! `jobgauge calibrate`

use std::io::{self, Write};

use jobgauge_calibrate::{Calibration, calibrate};
use serde_json::json;

use crate::console::{complain, unless_closed};
use crate::options::TextOrJson;

#[derive(clap::Args)]
pub struct Args {
    /// How many threads to pin, each to a CPU of its own [default: one for each core that it may use]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    threads: Option<usize>,

    /// Text is the `[node]` table for the configuration
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

pub fn main(args: &Args) -> Result<(), String> {
    let calibration = calibrate(args.threads).map_err(|error| error.to_string())?;
    calibration.doubts.iter().for_each(|doubt| complain(&doubt.to_string()));
    unless_closed(match args.format {
        TextOrJson::Text => write!(io::stdout(), "{calibration}"),
        TextOrJson::Json => writeln!(io::stdout(), "{:#}", as_json(&calibration)),
    })
}

fn as_json(calibration: &Calibration) -> serde_json::Value {
    let Calibration { node, scalar, simd, bandwidth, doubts, .. } = calibration;
    json!({
        "schema": 1,
        "flops_scalar": scalar.rate.round(),
        "flops_simd": simd.rate.round(),
        "mem_bw": bandwidth.rate.round(),
        "threads": calibration.threads,
        "kernels": {
            "flops_scalar": scalar.kernel,
            "flops_simd": simd.kernel,
            "mem_bw": bandwidth.kernel,
        },
        "working_set_bytes": calibration.working_set.0,
        "node": {
            "processor": node.processor,
            "cores": node.cores,
            "threads_per_core": node.threads_per_core,
            "mem_bytes": node.memory.map(|memory| memory.0),
        },
        "warnings": doubts.iter().map(ToString::to_string).collect::<Vec<_>>(),
    })
}

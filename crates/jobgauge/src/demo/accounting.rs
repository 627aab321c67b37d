//! Made-up rates, grants and prices for the simulated cluster.

use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use jobgauge_demo::SIMULATED_CLUSTER;
use jobgauge_site::Config;
use serde_json::json;

/// A project, its service units, and the days since its grant began and until it ends.
const GRANTS: [(&str, u32, i64, i64); 3] =
    [("biophysics", 120_000, 20, 40), ("climate", 33_000, 20, 40), ("genomics", 4_000, 20, 40)];

pub fn add_to(config: &mut Config) -> serde_json::Result<()> {
    let today: Date = config.zone.to_datetime(Timestamp::now()).date();
    let day = |days: i64| today.saturating_add(SignedDuration::from_hours(24 * days));
    let grants = GRANTS.map(|(project, units, since, until)| {
        json!({
            "project": project, "service_units": units, "from": day(-since), "to": day(until),
            "note": "simulated",
        })
    });
    let clusters = [SIMULATED_CLUSTER];
    config.accounting = serde_json::from_value(json!({
        "class": [
            { "name": "gpu", "clusters": clusters, "partitions": ["gpu"], "rates": [{ "gpu": 20 }] },
            { "name": "buy-in", "clusters": clusters, "hosts": "n[37-48]", "ownership": "buy-in" },
        ],
        "grant": grants,
        "energy": {
            "price_per_kwh": 0.25, "currency": "EUR", "co2e_g_per_kwh": 350, "pue": 1.2,
            "core_watts": 7, "gpu_watts": 300,
        },
    }))?;
    Ok(())
}

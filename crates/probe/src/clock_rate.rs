//! How fast the cores run just now: `cpufreq`, or else `/proc/cpuinfo`.

use crate::Root;
use crate::fields::values;

/// In hertz. Idle cores slow down, so the highest is that of the ones that have just worked.
pub fn highest_clock_rate(root: &Root, hwthreads: &[u32]) -> Option<f64> {
    let figure = |text: &str| text.trim_start_matches(':').trim().parse::<f64>().ok();
    let kilohertz = |id| {
        figure(&root.read(format!("sys/devices/system/cpu/cpu{id}/cpufreq/scaling_cur_freq"))?)
    };
    let of_driver = hwthreads.iter().filter_map(kilohertz).reduce(f64::max).map(|rate| rate * 1e3);
    of_driver.or_else(|| {
        let cpuinfo = root.read("proc/cpuinfo")?;
        let ids = values(&cpuinfo, "processor").filter_map(figure);
        let rates = ids.zip(values(&cpuinfo, "cpu MHz").filter_map(figure));
        let wanted = rates.filter(|(id, _)| hwthreads.contains(&(*id as u32)));
        wanted.map(|(_, megahertz)| megahertz * 1e6).reduce(f64::max)
    })
}

#[test]
fn the_driver_is_asked_first_and_only_of_the_given_cores() {
    let (_folder, root) = crate::testing::tree(&[
        ("sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq", "3100000\n"),
        (
            "proc/cpuinfo",
            "processor\t: 0\ncpu MHz\t\t: 2500.000\n\nprocessor\t: 1\ncpu MHz\t\t: 800.000\n",
        ),
    ]);
    let rates = [0, 1, 2].map(|id| highest_clock_rate(&root, &[id]));
    assert_eq!(rates, [Some(3.1e9), Some(8e8), None]);
}

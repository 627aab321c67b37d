//! Numbers compressed with pcodec, bit for bit. The first byte says in which form.

use std::io;

use foldhash::HashSet;
use pco::data_types::Number;
use pco::standalone::{simple_compress_into, simple_decompress};
use pco::{ChunkConfig, DeltaSpec, ModeSpec};

/// A form below `SCALES.len()` is integers, to be divided by that scale. Collectors print few
/// decimals, and pcodec alone would spend bits on how each is rounded to binary.
const SCALES: [f64; 10] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
const SINGLE: u8 = 32;
const DOUBLE: u8 = 64;
/// Differences double the variance of noise, which costs half a bit. In floats they also hide
/// that values recur, so they must save more.
const LEAST_SAVING: f64 = 0.75;
const LEAST_SAVING_IN_FLOATS: f64 = 4.0;
/// Floats are looked up in a dictionary if each occurs this often, on average.
const LEAST_RECURRENCE: usize = 8;

/// pcodec can choose its own way to code them, but its trials take longer than the coding.
pub fn compress(values: &[f64]) -> io::Result<Vec<u8>> {
    if let Some((decimals, integers)) = as_decimals(values) {
        let by_difference = saving_by_difference(&integers, |integer| *integer) > LEAST_SAVING;
        return with_form(decimals, &integers, &config(by_difference));
    }
    let saving = saving_by_difference(values, |value| value.to_bits() as i64);
    let config = match saving > LEAST_SAVING_IN_FLOATS {
        false if recur(values) => config(false).with_mode_spec(ModeSpec::TryDict),
        by_difference => config(by_difference),
    };
    if values.iter().all(|value| f64::from(*value as f32).to_bits() == value.to_bits()) {
        with_form(SINGLE, &values.iter().map(|value| *value as f32).collect::<Vec<_>>(), &config)
    } else {
        with_form(DOUBLE, values, &config)
    }
}

pub fn decompress(bytes: &[u8]) -> io::Result<Vec<f64>> {
    let unknown = || io::Error::other("the numbers are in an unknown form");
    let (&form, bytes) = bytes.split_first().ok_or_else(unknown)?;
    match form {
        DOUBLE => widened(bytes, |value: f64| value),
        SINGLE => widened(bytes, |value: f32| value.into()),
        decimals => {
            let scale = SCALES.get(usize::from(decimals)).ok_or_else(unknown)?;
            widened(bytes, |integer: i64| integer as f64 / scale)
        }
    }
}

fn as_decimals(values: &[f64]) -> Option<(u8, Vec<i64>)> {
    (0..).zip(SCALES).find_map(|(decimals, scale)| {
        let exact = |value: &f64| {
            let integer = (value * scale + 0.5f64.copysign(*value)) as i64;
            ((integer as f64 / scale).to_bits() == value.to_bits()).then_some(integer)
        };
        Some((decimals, values.iter().map(exact).collect::<Option<_>>()?))
    })
}

/// By how many bits a number is nearer to the one before it than to one far away, on average.
fn saving_by_difference<T>(numbers: &[T], integer: impl Fn(&T) -> i64) -> f64 {
    let bits = |a, b| i64::BITS - integer(a).abs_diff(integer(b)).leading_zeros();
    // Not by half, which could be the same instant of a like series.
    let (near, far) = numbers.split_at(numbers.len() * 382 / 1000);
    let pairs = numbers.windows(2).zip(far.iter().chain(near));
    let saved = pairs
        .map(|(pair, far)| i64::from(bits(&pair[0], far)) - i64::from(bits(&pair[0], &pair[1])));
    saved.sum::<i64>() as f64 / numbers.len().max(1) as f64
}

fn recur(values: &[f64]) -> bool {
    let mut distinct = HashSet::default();
    let is_few = |value: &f64| {
        distinct.insert(value.to_bits());
        distinct.len() * LEAST_RECURRENCE <= values.len()
    };
    values.iter().all(is_few)
}

fn config(by_difference: bool) -> ChunkConfig {
    let delta = if by_difference { DeltaSpec::TryConsecutive(1) } else { DeltaSpec::NoOp };
    ChunkConfig::default().with_delta_spec(delta)
}

fn with_form<T: Number>(form: u8, numbers: &[T], config: &ChunkConfig) -> io::Result<Vec<u8>> {
    simple_compress_into(numbers, config, vec![form]).map_err(io::Error::other)
}

fn widened<T: Number>(bytes: &[u8], widen: impl Fn(T) -> f64) -> io::Result<Vec<f64>> {
    Ok(simple_decompress(bytes).map_err(io::Error::other)?.into_iter().map(widen).collect())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn numbers() -> impl Strategy<Value = Vec<f64>> {
        prop_oneof![
            vec(any::<f64>(), 0..50),
            vec(any::<f32>().prop_map(f64::from), 0..50),
            vec(any::<i64>().prop_map(|integer| integer as f64), 0..50),
            vec((-99_999..99_999).prop_map(|cents| f64::from(cents) / 100.0), 0..50),
            vec(prop_oneof![Just(0.0), Just(-0.0), Just(0.5)], 0..5),
            vec(prop_oneof![Just(1.0 / 3.0), Just(-0.0), Just(f64::MAX)], 0..200),
            vec(prop_oneof![Just(f64::from(0.1_f32)), Just(-0.0)], 0..200),
        ]
    }

    #[test]
    fn noise_drift_and_recurring_values_each_take_little_more_than_their_information() {
        let mut random = fastrand::Rng::with_seed(1);
        let sixteen: Vec<_> = (0..4000).map(|_| f64::from(random.u8(..16))).collect();
        let drift = sixteen.iter().scan(0.0, |sum, step| {
            *sum += step;
            Some(*sum)
        });
        let recurring = sixteen.iter().map(|one| 1.0 / (one + 3.0)).collect();
        let steady = (0..4000).map(|at| 1.0 / f64::from(3 + at / 100)).collect();
        for (values, most_bits) in
            [(drift.collect(), 4.3), (recurring, 4.6), (steady, 1.5), (sixteen, 4.3)]
        {
            let bits = compress(&values).unwrap().len() as f64 * 8.0 / values.len() as f64;
            assert!(bits < most_bits, "{bits} bits for {:?}", &values[..3]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_bit_comes_back(values in numbers()) {
            let bits = |values: &[f64]| values.iter().map(|v| v.to_bits()).collect::<Vec<_>>();
            let back = decompress(&compress(&values).unwrap()).unwrap();
            prop_assert_eq!(bits(&back), bits(&values));
        }
    }
}

//! The loops that are timed, and the choice among them.
#![allow(unsafe_code)]

mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::hint::black_box;

/// The `s` of the triad `a = b * s + c`.
pub const SCALE: f64 = 3.0;
/// A fraction of a millisecond.
const ROUNDS: u32 = 50_000;

/// Those that this processor can run. All are tried, since the widest is not always the fastest.
pub struct Kernels {
    pub scalar: Vec<Peak>,
    pub simd: Vec<Peak>,
    pub triad: Vec<Triad>,
}

/// Independent chains of `x = x * factor + term`, as many as keep every unit busy from registers.
pub struct Peak {
    pub name: &'static str,
    /// Gives the sum of all chains, each of which starts at 0.
    chains: unsafe fn(factor: f64, term: f64) -> f64,
}

pub struct Triad {
    pub name: &'static str,
    run: unsafe fn(a: &mut [Line], b: &[Line], c: &[Line]),
}

/// A cache line, which is also the widest vector.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Line(pub [f64; 8]);

impl Kernels {
    pub fn for_this_processor() -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(mut kernels) = x86::kernels() {
            // On some processors ordinary stores beat streaming ones.
            kernels.triad.extend(portable::kernels().triad);
            return kernels;
        }
        portable::kernels()
    }
}

impl Peak {
    /// Computes for a moment, and says how many operations that took. Each multiplication and
    /// addition raises the result by one, so nothing that a compiler left out can be counted.
    pub fn compute(&self) -> f64 {
        // SAFETY: a kernel is made only where the processor has its instructions.
        2.0 * unsafe { (self.chains)(black_box(1.0), black_box(1.0)) }
    }
}

impl Triad {
    pub fn run(&self, a: &mut [Line], b: &[Line], c: &[Line]) {
        // SAFETY: a kernel is made only where the processor has its instructions.
        unsafe { (self.run)(a, b, c) }
    }
}

/// Inlined, so that it is compiled with its caller's instructions.
#[inline(always)]
fn chains<T: Copy, const CHAINS: usize>(zero: T, step: impl Fn(T) -> T) -> [T; CHAINS] {
    // Chains that are known to be equal would be merged into one.
    let mut chains = black_box([zero; CHAINS]);
    for _ in 0..ROUNDS {
        for chain in &mut chains {
            *chain = step(*chain);
        }
    }
    black_box(chains)
}

/// Keeps the compiler from packing scalar operations into vectors, at no cost where it knows the
/// processor's registers.
#[inline(always)]
fn alone(mut value: f64) -> f64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the assembly is a comment.
    unsafe {
        std::arch::asm!("/* {0} */", inout(xmm_reg) value, options(pure, nomem, nostack, preserves_flags));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the assembly is a comment.
    unsafe {
        std::arch::asm!("/* {0:d} */", inout(vreg) value, options(pure, nomem, nostack, preserves_flags));
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    {
        value = black_box(value);
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all() -> [Kernels; 2] {
        [Kernels::for_this_processor(), portable::kernels()]
    }

    #[test]
    fn every_chain_of_every_peak_multiplies_and_adds_in_every_round() {
        for peak in all().iter().flat_map(|kernels| kernels.scalar.iter().chain(&kernels.simd)) {
            // SAFETY: a kernel is made only where the processor has its instructions.
            let lanes = unsafe { (peak.chains)(0.0, 1.0) };
            assert!(lanes >= 12.0, "{}", peak.name);
            assert_eq!(peak.compute(), 2.0 * lanes * f64::from(ROUNDS), "{}", peak.name);
        }
    }

    #[test]
    fn every_triad_gives_the_same_result() {
        let line = |first: f64| Line(std::array::from_fn(|lane| first + lane as f64));
        let (b, c) = ([line(0.0), line(8.0)], [line(100.0), line(108.0)]);
        for triad in all().iter().flat_map(|kernels| &kernels.triad) {
            let mut a = [line(-9.0); 2];
            triad.run(&mut a, &b, &c);
            let expected: Vec<_> =
                (0..16).map(|at| f64::from(at) * (SCALE + 1.0) + 100.0).collect();
            assert_eq!(a.map(|line| line.0).concat(), expected, "{}", triad.name);
        }
    }
}

//! One bit for each dimension of a vector: enough to estimate a cosine, at an eighth of the memory traffic.
//!
//! A vector is the segment's centre plus a residual, of which only the signs are kept. With `q` the query
//! and `c` the centre, `q·x = q·c + c·r + (q - c)·r`. The first term is the same for every row, the second
//! is stored, and the third is estimated from the signs of `r` and three bits of each part of `q - c`.

use crate::embedding::vector::{Quantized, dot};

/// Rows are compared this many at a time, so that the compiler can keep them in one vector register.
const LANES: usize = 8;
/// The same 64 dimensions of consecutive rows.
pub(super) type Lanes = [u64; LANES];

pub(super) struct Sketches<Floats, Signs> {
    pub centre: Floats,
    /// Each row's `c·r`.
    pub offsets: Floats,
    /// What turns each row's sum over signs into a dot product.
    pub spreads: Floats,
    pub signs: Signs,
}

impl Sketches<Vec<f32>, Vec<Lanes>> {
    pub fn new(vectors: &[Option<Quantized>], dimensions: usize) -> Self {
        let count = vectors.iter().flatten().count().max(1) as f32;
        let mut centre = vec![0.0; dimensions];
        for vector in vectors.iter().flatten() {
            for (mean, value) in centre.iter_mut().zip(vector.floats()) {
                *mean += value / count;
            }
        }
        let words = dimensions.div_ceil(64);
        let mut offsets = vec![-dot(&centre, &centre); vectors.len()];
        let mut spreads = vec![0.0; vectors.len()];
        let mut signs = vec![Lanes::default(); vectors.len().div_ceil(LANES) * words];
        for (row, vector) in vectors.iter().enumerate() {
            let Some(vector) = vector else { continue };
            let residual: Vec<f32> = vector.floats().zip(&centre).map(|(value, mean)| value - mean).collect();
            offsets[row] = dot(&centre, &residual);
            spreads[row] =
                dot(&residual, &residual) / residual.iter().map(|value| value.abs()).sum::<f32>().max(1e-9);
            for (word, values) in residual.chunks(64).enumerate() {
                signs[row / LANES * words + word][row % LANES] = bits(values, |value| value > 0.0);
            }
        }
        Self { centre, offsets, spreads, signs }
    }
}

impl Sketches<&[f32], &[Lanes]> {
    /// Fills `cosines` with an estimate for each row.
    pub fn estimate(&self, query: &[f32], cosines: &mut Vec<f32>) {
        cosines.clear();
        cosines.resize(self.offsets.len().next_multiple_of(LANES), 0.0);
        if self.centre.is_empty() {
            cosines.truncate(self.offsets.len());
            return;
        }
        let shifted: Vec<f32> = query.iter().zip(self.centre).map(|(value, mean)| value - mean).collect();
        // Four levels of magnitude, spaced to suit normally distributed values.
        let step = (0.7 * (dot(&shifted, &shifted) / shifted.len() as f32).sqrt()).max(1e-9);
        let level = |value: f32| ((value.abs() / step + 0.5) as u8).min(3);
        let planes: Vec<Plane> = shifted
            .chunks(64)
            .map(|values| Plane {
                signs: bits(values, |value| value > 0.0),
                ones: bits(values, |value| level(value) & 1 != 0),
                twos: bits(values, |value| level(value) & 2 != 0),
            })
            .collect();
        let total: u32 =
            planes.iter().map(|plane| plane.ones.count_ones() + 2 * plane.twos.count_ones()).sum();
        weigh_disagreement(self.signs, &planes, cosines);
        cosines.truncate(self.offsets.len());
        let shared = dot(query, self.centre);
        for (cosine, (offset, spread)) in cosines.iter_mut().zip(self.offsets.iter().zip(self.spreads)) {
            *cosine = shared + offset + spread * step * (total as f32 - 2.0 * *cosine);
        }
    }
}

/// 64 dimensions of a query: their signs, and the two bits of their magnitudes.
struct Plane {
    signs: u64,
    ones: u64,
    twos: u64,
}

/// For each row, the sum of the query's magnitudes over the dimensions whose signs differ.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512vl+avx512vpopcntdq", "x86_64+avx2+popcnt"))]
fn weigh_disagreement(signs: &[Lanes], planes: &[Plane], sums: &mut [f32]) {
    for (tile, sums) in signs.chunks_exact(planes.len()).zip(sums.as_chunks_mut::<LANES>().0) {
        let mut totals = Lanes::default();
        for (words, plane) in tile.iter().zip(planes) {
            for (total, word) in totals.iter_mut().zip(words) {
                let differing = word ^ plane.signs;
                *total += u64::from((differing & plane.ones).count_ones())
                    + 2 * u64::from((differing & plane.twos).count_ones());
            }
        }
        *sums = totals.map(|total| total as i32 as f32);
    }
}

fn bits(values: &[f32], is_set: impl Fn(f32) -> bool) -> u64 {
    values.iter().enumerate().fold(0, |bits, (at, &value)| bits | u64::from(is_set(value)) << at)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::embedding::vector::{Vectors, normalized};

    #[test]
    fn estimates_are_close_even_when_all_vectors_lean_one_way() {
        let mut random = fastrand::Rng::with_seed(7);
        for lean in [0.0, 0.5] {
            let mut vector = || normalized((0..300).map(|_| random.f32() - 0.5 + lean).collect());
            let (query, rows) = (vector(), (0..101).map(|_| vector()).collect::<Vec<_>>());
            let stored = Vectors::quantize(&rows);
            let Sketches { centre, offsets, spreads, signs } =
                &Sketches::new(&stored.iter().map(Some).collect::<Vec<_>>(), 300);
            let mut cosines = Vec::new();
            Sketches { centre: &centre[..], offsets, spreads, signs: &signs[..] }
                .estimate(&query, &mut cosines);
            let error: f32 =
                rows.iter().zip(&cosines).map(|(row, cosine)| (dot(row, &query) - cosine).abs()).sum();
            assert!(error / 101.0 < 0.045 - 0.06 * lean, "mean error {} at lean {lean}", error / 101.0);
        }
    }
}

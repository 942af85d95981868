//! Unit vectors, and their stored form: a byte for each dimension, and a scale.
#![expect(clippy::cast_possible_truncation, reason = "values are scaled into range before they are rounded")]

/// The vectors of one record's passages, as the database holds them.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Vectors {
    pub dimensions: usize,
    pub bytes: Vec<u8>,
}

/// A unit vector, as `scale` times `values`.
#[derive(Clone, Copy)]
pub(crate) struct Quantized<'a> {
    pub scale: f32,
    pub values: &'a [i8],
}

impl Vectors {
    pub fn quantize(passages: &[Vec<f32>]) -> Self {
        let mut bytes = Vec::new();
        for vector in passages {
            let step = largest(vector) / f32::from(i8::MAX);
            let values: Vec<i8> = vector.iter().map(|value| (value / step).round() as i8).collect();
            let length = values.iter().map(|&value| f32::from(value).powi(2)).sum::<f32>().sqrt();
            bytes.extend((1.0 / length.max(1.0)).to_le_bytes());
            bytes.extend_from_slice(bytemuck::cast_slice(&values));
        }
        Self { dimensions: passages.first().map_or(0, Vec::len), bytes }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Quantized<'_>> {
        self.bytes.chunks_exact(size_of::<f32>() + self.dimensions).map(|passage| {
            let (scale, values) = passage.split_at(size_of::<f32>());
            Quantized {
                scale: f32::from_le_bytes(bytemuck::pod_read_unaligned(scale)),
                values: bytemuck::cast_slice(values),
            }
        })
    }
}

impl Quantized<'_> {
    pub fn floats(self) -> impl Iterator<Item = f32> {
        self.values.iter().map(move |&value| f32::from(value) * self.scale)
    }
}

/// A unit vector, prepared for comparison with many stored ones.
pub(crate) struct Probe {
    pub vector: Vec<f32>,
    values: Vec<i16>,
    scale: f32,
}

impl Probe {
    pub fn new(vector: Vec<f32>) -> Self {
        // Small enough that a sum of products over any real model's dimensions fits in 32 bits.
        let scale = largest(&vector) / 2047.0;
        Self { values: vector.iter().map(|value| (value / scale).round() as i16).collect(), scale, vector }
    }

    #[expect(clippy::cast_precision_loss, reason = "a cosine needs no more than seven digits")]
    pub fn cosine(&self, stored: Quantized) -> f32 {
        integer_dot(&self.values, stored.values) as f32 * self.scale * stored.scale
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn integer_dot(query: &[i16], stored: &[i8]) -> i32 {
    query.iter().zip(stored).fold(0_i32, |sum, (&a, &b)| sum.wrapping_add(i32::from(a) * i32::from(b)))
}

pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub(crate) fn normalized(mut vector: Vec<f32>) -> Vec<f32> {
    let length = dot(&vector, &vector).sqrt().max(f32::MIN_POSITIVE);
    for value in &mut vector {
        *value /= length;
    }
    vector
}

fn largest(vector: &[f32]) -> f32 {
    vector.iter().fold(1e-9, |largest, value| value.abs().max(largest))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_stored_form_keeps_the_cosine(a in vec(-1.0_f32..1.0, 384), b in vec(-1.0_f32..1.0, 384)) {
            let (a, b) = (normalized(a), normalized(b));
            let exact = dot(&a, &b);
            let stored = Vectors::quantize(&[b]);
            prop_assert!((Probe::new(a).cosine(stored.iter().next().unwrap()) - exact).abs() < 0.002);
        }
    }
}

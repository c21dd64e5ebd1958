//! The range and the ticks of an axis, whatever the data.

use crate::report::text::{Count, exponent, short, to_place};

#[derive(Clone, Debug, Default)]
pub struct Axis {
    pub label: String,
    pub scale: Scale,
    /// Values that the range holds even if no mark does.
    pub include: Vec<f64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Scale {
    #[default]
    Linear,
    /// Linear, with ticks only from 0 to 1.
    Probability,
    /// Linear, with ticks only at whole numbers.
    Whole,
    Log,
    /// The names of the positions 0, 1, 2 and so on.
    Categories(Vec<String>),
}

impl Axis {
    pub fn new(label: impl Into<String>, scale: Scale) -> Self {
        Self { label: label.into(), scale, include: Vec::new() }
    }

    pub fn including(self, values: impl Into<Vec<f64>>) -> Self {
        Self { include: values.into(), ..self }
    }

    /// A finite range of some width around the finite values, with this share to spare at each end.
    pub fn fit(&self, values: impl Iterator<Item = f64>, spare: f64) -> Range<'_> {
        let scale = &self.scale;
        if let Scale::Categories(names) = scale {
            return Range { scale, low: -0.5, high: names.len().max(1) as f64 - 0.5 };
        }
        let values = values.chain(self.include.iter().copied()).map(|value| scale.apply(value));
        let values = values.filter(|value| value.is_finite()).map(|value| value.clamp(-1e307, 1e307));
        let (low, high) = values
            .fold(None, |ends, value| {
                let (low, high) = ends.unwrap_or((value, value));
                Some((value.min(low), value.max(high)))
            })
            .unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let margin = match scale {
            _ if high - low > (size * 1e-12).max(1e-290) => (high - low) * spare,
            Scale::Linear | Scale::Probability if size > 1e-290 => size * 0.1,
            _ => (size * 1e-3).max(1.0),
        };
        Range { scale, low: low - margin, high: high + margin }
    }
}

impl Scale {
    /// Logarithmic for positive values that span `ratio` and would crowd near zero, and otherwise `plain`.
    pub fn suiting(values: impl IntoIterator<Item = f64>, ratio: f64, plain: Scale) -> Scale {
        let mut values: Vec<f64> = values.into_iter().filter(|value| value.is_finite()).collect();
        values.sort_by(f64::total_cmp);
        match values[..] {
            [least, _, .., most] if least > 0.0 && most >= ratio * least && values[values.len() / 2] <= 0.15 * most => {
                Scale::Log
            }
            _ => plain,
        }
    }

    fn apply(&self, value: f64) -> f64 {
        match self {
            Scale::Log if value <= 0.0 => f64::NEG_INFINITY,
            Scale::Log => value.log10(),
            _ => value,
        }
    }
}

/// The ends are logarithms on a logarithmic scale.
#[derive(Clone, Copy)]
pub struct Range<'a> {
    scale: &'a Scale,
    low: f64,
    high: f64,
}

impl Range<'_> {
    /// How far along the axis a value is, from 0 to 1. NaN stays NaN.
    pub fn share(&self, value: f64) -> f64 {
        ((self.scale.apply(value) - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// The share of the axis that one category takes.
    pub fn unit(&self) -> f64 {
        1.0 / (self.high - self.low)
    }

    /// Up to about `most` round values, with their labels.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let most = most.max(2);
        match self.scale {
            Scale::Categories(names) => {
                let ticks = names.iter().enumerate().step_by(names.len().div_ceil(most).max(1));
                ticks.map(|(index, name)| (index as f64, name.clone())).collect()
            }
            Scale::Linear => round_ticks(self.low, self.high, most, 0.0),
            Scale::Whole => round_ticks(self.low, self.high, most, 1.0),
            Scale::Probability => round_ticks(self.low.max(0.0), self.high.min(1.0), most, 0.0),
            Scale::Log if self.high - self.low < 1.0 => {
                round_ticks(10f64.powf(self.low), 10f64.powf(self.high), most, 0.0)
            }
            Scale::Log => {
                let decades = self.high - self.low;
                let multiples =
                    if decades < 2.0 || 3.0 * decades <= most as f64 { &[1.0, 2.0, 5.0][..] } else { &[1.0] };
                let powers =
                    (self.low.floor() as i32..=self.high as i32).step_by((decades / most as f64).ceil() as usize);
                let values =
                    powers.flat_map(|power| multiples.iter().map(move |multiple| multiple * 10f64.powi(power)));
                let label =
                    |value: f64| if (1e-3..1e6).contains(&value) { short(value) } else { format!("{value:.0e}") };
                let inside = values.filter(|value| (self.low..=self.high).contains(&value.log10()));
                inside.map(|value| (value, label(value))).collect()
            }
        }
    }
}

/// Multiples of 1, 2 or 5 times a power of ten.
fn round_ticks(low: f64, high: f64, most: usize, least_step: f64) -> Vec<(f64, String)> {
    let rough = ((high - low) / most as f64).max(least_step);
    if !(rough > 0.0 && rough.is_finite()) {
        return Vec::new();
    }
    let power = exponent(rough);
    let steps = [(1.0, power), (2.0, power), (5.0, power)].map(|(digit, place)| (digit * 10f64.powi(place), place));
    let (step, place) = steps.into_iter().find(|step| step.0 >= rough).unwrap_or((10f64.powi(power + 1), power + 1));
    let scientific = !(-4..9).contains(&exponent(low.abs().max(high.abs())));
    let label = |value: f64| match value {
        1e3.. if !scientific && place >= 0 => Count(value.round() as u64).to_string(),
        ..=-1e3 if !scientific && place >= 0 => format!("-{}", Count(-value.round() as u64)),
        _ => to_place(value, place, scientific),
    };
    let first = (low / step - 1e-9).ceil();
    let values = (0..=most).map(|index| (first + index as f64) * step).filter(|&value| value <= high + 1e-9 * step);
    values.map(|value| (value, label(value))).collect()
}

//! `--max-growth`: a gate on size, against a base.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy)]
pub enum GrowthLimit {
    Bytes(u64),
    Percent(f64),
}

impl FromStr for GrowthLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a number of bytes, such as 4096, or a percentage, such as 2.5%";
        let Some(number) = text.strip_suffix('%') else {
            return text.parse().map(Self::Bytes).map_err(|_| EXPECTED);
        };
        match number.parse::<f64>() {
            Ok(percent) if percent.is_finite() && percent >= 0.0 => Ok(Self::Percent(percent)),
            _ => Err(EXPECTED),
        }
    }
}

impl GrowthLimit {
    pub fn is_exceeded(self, base_size: u64, size: u64) -> bool {
        let gain = size.saturating_sub(base_size);
        match self {
            Self::Bytes(bytes) => gain > bytes,
            Self::Percent(percent) => gain as f64 * 100.0 > base_size as f64 * percent,
        }
    }
}

impl fmt::Display for GrowthLimit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bytes(bytes) => write!(f, "{bytes} bytes"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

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
        let limit = match text.strip_suffix('%') {
            Some(number) => number
                .parse()
                .ok()
                .filter(|percent| (0.0..f64::INFINITY).contains(percent))
                .map(Self::Percent),
            None => text.parse().ok().map(Self::Bytes),
        };
        limit.ok_or("expected a number of bytes, such as 4096, or a percentage, such as 2.5%")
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

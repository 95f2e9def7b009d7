//! The version of a system or of a dylib.

use std::fmt;

use crate::base::text::ByteSlice;

/// It has 16 bits for its first number, and 8 for each of the other two.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Version(pub u32);

const LARGEST: [u64; 3] = [0xffff, 0xff, 0xff];

impl Version {
    pub const fn new(major: u32, minor: u32) -> Self {
        Self(major << 16 | minor << 8)
    }

    pub fn parse(text: &[u8]) -> Result<Self, String> {
        match numbers(text) {
            Some(numbers)
                if numbers.len() <= 3 && numbers.iter().zip(LARGEST).all(|(&n, most)| n <= most) =>
            {
                Ok(Self::pack(&numbers))
            }
            _ => Err(format!("{} is no version: expected at most 65535.255.255", text.as_bstr())),
        }
    }

    /// A stub may give a dylib's source version, which has more and larger numbers. It is cut to fit.
    pub fn parse_loosely(text: &[u8]) -> Result<Self, String> {
        match numbers(text) {
            Some(numbers) => Ok(Self::pack(&numbers)),
            None => Err(format!("{} is no version", text.as_bstr())),
        }
    }

    fn pack(numbers: &[u64]) -> Self {
        let part = |index: usize| numbers.get(index).map_or(0, |&number| number.min(LARGEST[index]) as u32);
        Self(part(0) << 16 | part(1) << 8 | part(2))
    }
}

/// A source version has 24 bits for its first number, and 10 for each of the other four.
pub fn of_source(text: &[u8]) -> Result<u64, String> {
    let mistake =
        || format!("{} is no version: expected at most 16777215.1023.1023.1023.1023", text.as_bstr());
    let mut numbers = numbers(text).ok_or_else(mistake)?.into_iter();
    let mut packed = 0;
    for bits in [24, 10, 10, 10, 10] {
        let number = numbers.next().unwrap_or(0);
        if number >> bits != 0 {
            return Err(mistake());
        }
        packed = packed << bits | number;
    }
    if numbers.next().is_some() { Err(mistake()) } else { Ok(packed) }
}

fn numbers(text: &[u8]) -> Option<Vec<u64>> {
    text.to_str().ok()?.split('.').map(|number| number.parse().ok()).collect()
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0 >> 16, self.0 >> 8 & 0xff, self.0 & 0xff)
    }
}

//! SHA-256 of many messages, two at a time.
//!
//! Each round of the hash waits for the one before it, so one message leaves the processor's SHA unit half idle.
#![allow(unsafe_code)]

use sha2::{Digest, Sha256};

pub fn of_each(messages: &[&[u8]]) -> Vec<[u8; 32]> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("sha") && is_x86_feature_detected!("sse4.1") {
        // SAFETY: the processor has these features.
        return unsafe { x86_64::digests(messages) };
    }
    messages.iter().map(|message| Sha256::digest(message).into()).collect()
}

#[cfg(target_arch = "x86_64")]
mod x86_64 {
    use std::arch::asm;
    use std::arch::x86_64::*;

    type Block = [u8; 64];
    /// The words a, b, e and f, and then c, d, g and h, as the instructions take them.
    type State = [__m128i; 2];

    /// FIPS 180-4 takes its constants from the fractions of the primes' square roots and cube roots.
    const fn root_fractions<const COUNT: usize>(degree: u32) -> [u32; COUNT] {
        let mut fractions = [0; COUNT];
        let mut prime: u128 = 1;
        let mut found = 0;
        while found < COUNT {
            prime += 1;
            let mut divisor = 2;
            while !prime.is_multiple_of(divisor) {
                divisor += 1;
            }
            if divisor == prime {
                let mut root: u128 = 0;
                let mut bit = 1 << 36;
                while bit > 0 {
                    if (root | bit).pow(degree) <= prime << (32 * degree) {
                        root |= bit;
                    }
                    bit >>= 1;
                }
                fractions[found] = root as u32;
                found += 1;
            }
        }
        fractions
    }

    const INITIAL: [u32; 8] = root_fractions(2);
    static ROUND_CONSTANTS: [u32; 64] = root_fractions(3);

    struct Stream<'a> {
        index: usize,
        state: State,
        blocks: &'a [Block],
    }

    #[target_feature(enable = "sha,sse4.1")]
    pub fn digests(messages: &[&[u8]]) -> Vec<[u8; 32]> {
        let [a, b, c, d, e, f, g, h] = INITIAL;
        let state = bytemuck::cast([f, e, b, a, h, g, d, c]);
        let mut digests = vec![[0; 32]; messages.len()];
        let mut unfinished: Option<Stream> = None;
        for (index, message) in messages.iter().enumerate() {
            let mut shorter = Stream { index, state, blocks: message.as_chunks().0 };
            let Some(longer) = &mut unfinished else {
                unfinished = Some(shorter);
                continue;
            };
            if shorter.blocks.len() > longer.blocks.len() {
                std::mem::swap(&mut shorter, longer);
            }
            let (alongside, rest) = longer.blocks.split_at(shorter.blocks.len());
            [shorter.state, longer.state] =
                compress([shorter.state, longer.state], [shorter.blocks, alongside]);
            longer.blocks = rest;
            digests[shorter.index] = finish(shorter.state, messages[shorter.index]);
        }
        if let Some(Stream { index, state, blocks }) = unfinished {
            digests[index] = finish(compress([state], [blocks])[0], messages[index]);
        }
        digests
    }

    /// `state` has taken in the message's whole blocks.
    #[target_feature(enable = "sha,sse4.1")]
    fn finish(state: State, message: &[u8]) -> [u8; 32] {
        let mut tail = [message.as_chunks::<64>().1, &[0x80]].concat();
        tail.resize((tail.len() + 8).next_multiple_of(64) - 8, 0);
        tail.extend((8 * message.len() as u64).to_be_bytes());
        let [f, e, b, a, h, g, d, c]: [u32; 8] = bytemuck::cast(compress([state], [tail.as_chunks().0])[0]);
        bytemuck::cast([a, b, c, d, e, f, g, h].map(u32::to_be_bytes))
    }

    /// The streams have equally many blocks.
    #[target_feature(enable = "sha,sse4.1")]
    fn compress<const N: usize>(mut states: [State; N], streams: [&[Block]; N]) -> [State; N] {
        let to_big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
        for index in 0..streams[0].len() {
            let before = states;
            let mut schedules: [[__m128i; 4]; N] = streams.map(|blocks| bytemuck::cast(blocks[index]));
            for words in schedules.as_flattened_mut() {
                *words = _mm_shuffle_epi8(*words, to_big_endian);
            }
            // The steps must be unrolled, so that the schedule stays in registers.
            macro_rules! steps {
                ($($step:literal)*) => { $(
                    for lane in 0..N {
                        four_rounds::<$step>(&mut states[lane], &mut schedules[lane]);
                    }
                )* };
            }
            steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
            for (words, old) in states.as_flattened_mut().iter_mut().zip(before.as_flattened()) {
                *words = _mm_add_epi32(*words, *old);
            }
        }
        states
    }

    #[inline]
    #[target_feature(enable = "sha,sse4.1")]
    fn four_rounds<const STEP: usize>([abef, cdgh]: &mut State, schedule: &mut [__m128i; 4]) {
        let [oldest, older, newer, newest] = *schedule;
        let words = if STEP < 4 {
            oldest
        } else {
            let sum = _mm_add_epi32(_mm_sha256msg1_epu32(oldest, older), _mm_alignr_epi8::<4>(newest, newer));
            _mm_sha256msg2_epu32(sum, newest)
        };
        *schedule = [older, newer, newest, words];
        let input = _mm_add_epi32(words, bytemuck::cast(ROUND_CONSTANTS.as_chunks::<4>().0[STEP]));
        *cdgh = _mm_sha256rnds2_epu32(*cdgh, *abef, input);
        *abef = _mm_sha256rnds2_epu32(*abef, *cdgh, _mm_shuffle_epi32::<0x0e>(input));
        // SAFETY: this holds no instruction. Without it the compiler puts all of one message's rounds first, too far
        // from the other's for the processor to overlap them.
        unsafe { asm!("/* {} */", inout(xmm_reg) * abef, options(nomem, nostack, preserves_flags)) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digests_are_those_of_each_message_alone() {
        let mut random = fastrand::Rng::with_seed(1);
        let bytes = Vec::from_iter((0..400).map(|_| random.u8(..)));
        for _ in 0..300 {
            let messages = Vec::from_iter((0..random.usize(..6)).map(|_| &bytes[random.usize(..=400)..]));
            let expected =
                Vec::from_iter(messages.iter().map(|message| <[u8; 32]>::from(Sha256::digest(message))));
            assert_eq!(of_each(&messages), expected);
        }
    }
}

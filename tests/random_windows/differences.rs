//! Each way in which held differs on purpose from lld-link, or from both GNU ld and lld, with its reason.
//!
//! A reason completes the sentence "In these links held chooses to …".

use crate::compare::Difference;
use crate::facts::Aspect;

type Applies = fn(&Difference) -> bool;

const REASONS: &[(&str, Applies)] = &[("leave out a DLL that no linked code uses", |difference| {
    difference.aspect == Aspect::Dll
        && difference.ours.is_none()
        && !difference.link.arguments.contains("whole")
})];

pub fn reason(difference: &Difference) -> Option<&'static str> {
    REASONS.iter().find(|(_, applies)| applies(difference)).map(|entry| entry.0)
}

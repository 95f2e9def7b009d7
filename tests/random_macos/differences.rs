//! Where held differs from both peers on purpose.

use crate::compare::Difference;
use crate::facts::Aspect;

pub fn reason(difference: &Difference) -> Option<&'static str> {
    let Difference { link, aspect, name, ours, .. } = *difference;
    let symbol = name.split(' ').next().unwrap();
    let overrides = link.has_mention(&format!("exports {symbol} weakly: true"))
        && link.has_mention(&format!("defines {symbol}"));
    if matches!(aspect, Aspect::Definition | Aspect::Name)
        && ours.is_some()
        && overrides
        && link.arguments.contains("-dead_strip ")
    {
        return Some("keep a definition that overrides a dylib's weak one, which the dylib may use");
    }
    let object = name.rsplit(' ').next().unwrap();
    if aspect == Aspect::Definition
        && ours.is_some()
        && link.has_mention(&format!("{object} has subsections: false"))
    {
        return Some("keep the bytes of a definition that has lost, since its object may not be cut");
    }
    None
}

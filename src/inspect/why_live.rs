//! Tells why a symbol is live, as a chain that leads back to a root.

use super::story::{Chain, Spot, Step};
use crate::passes::gc::why_live::LiveReason;
use crate::passes::graph::SectionId;

/// The result of a search for reasons, and a format's names for what it has found.
pub trait Reasons {
    type Symbol: Copy;

    fn of_section(&self, section: SectionId) -> Option<LiveReason<Self::Symbol>>;

    /// A symbol has a reason of its own if it is a root, or in no section of the link.
    fn of_symbol(&self, symbol: Self::Symbol) -> Option<LiveReason<Self::Symbol>>;

    /// Whether a reference to `named` is one to `symbol`, which is in the same section.
    fn means(&self, named: Self::Symbol, symbol: Self::Symbol) -> bool;

    fn symbol_at(&self, section: SectionId, offset: u64) -> Option<Self::Symbol>;

    /// `None` unless the section has exactly one.
    fn only_symbol(&self, section: SectionId) -> Option<Self::Symbol>;

    /// Without a symbol, it names the section.
    fn spot(&self, section: SectionId, symbol: Option<Self::Symbol>) -> Spot;

    /// How `keeper` keeps what none of its own relocations names, such as "in a group with".
    fn relation(&self, kept: Option<SectionId>, keeper: SectionId) -> &'static str;
}

/// `section` is the one that holds `symbol`. Gives `None` if nothing keeps the symbol.
pub fn chain<R: Reasons>(reasons: &R, symbol: R::Symbol, mut section: Option<SectionId>) -> Option<Chain> {
    let mut symbol = Some(symbol);
    let mut steps = Vec::new();
    loop {
        let of_symbol = symbol.and_then(|symbol| reasons.of_symbol(symbol));
        let of_section = section.and_then(|section| reasons.of_section(section));
        // What first needs a slot for a symbol is not always what first reaches its section.
        let reason = match of_symbol {
            Some(root @ LiveReason::Root(..)) => root,
            _ => of_section.or(of_symbol)?,
        };
        if let Some(section) = section {
            steps.extend(steps_within(reasons, section, symbol, reason));
        }
        let (keeper, relocation) = match reason {
            LiveReason::Root(root, _) => return Some(Chain { steps, root }),
            LiveReason::Section(keeper, relocation) => (keeper, relocation),
        };
        let relation;
        if let Some((offset, _)) = relocation {
            relation = "referenced by";
            symbol = reasons.symbol_at(keeper, offset);
        } else {
            relation = reasons.relation(section, keeper);
            symbol = reasons.only_symbol(keeper);
        }
        steps.push(Step { relation, spot: reasons.spot(keeper, symbol) });
        section = Some(keeper);
    }
}

/// A symbol may be live only because it shares its section with the one that `reason` names.
fn steps_within<R: Reasons>(
    reasons: &R,
    section: SectionId,
    symbol: Option<R::Symbol>,
    reason: LiveReason<R::Symbol>,
) -> Vec<Step> {
    let named = match reason {
        LiveReason::Root(_, root_symbol) => root_symbol,
        LiveReason::Section(_, relocation) => relocation.map(|(_, named)| named),
    };
    let mut steps = Vec::new();
    if let Some(symbol) = symbol {
        if named.is_some_and(|named| reasons.means(named, symbol)) {
            return steps;
        }
        steps.push(Step { relation: "in live section", spot: reasons.spot(section, None) });
    }
    if let LiveReason::Root(_, Some(root_symbol)) = reason {
        steps.push(Step { relation: "which also holds", spot: reasons.spot(section, Some(root_symbol)) });
    }
    steps
}

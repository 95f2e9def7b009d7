//! Compares what two archives say of their members: names, order, times, owners and modes.

use super::listing::{Archive, Field, Listing, Member};
use crate::analysis::diff::findings::Cause;
use crate::analysis::diff::lists::{contrast, describe_swap, pair_by_key};
use crate::analysis::diff::phrases::{self, quote};
use crate::analysis::diff::renames;
use crate::analysis::wording;
use crate::base::par::{Map, Set};

/// The causes, and the pairs of members whose bytes are still to be compared.
pub fn compare<'l, 'a>(
    archive: Archive,
    a: &'l Listing<'a>,
    b: &'l Listing<'a>,
) -> (Vec<Cause>, Vec<[&'l Member<'a>; 2]>) {
    let old_names = Vec::from_iter(a.members.iter().map(|member| member.name.as_str()));
    let new_names = Vec::from_iter(b.members.iter().map(|member| member.name.as_str()));
    let mut pairing = pair_by_key(&old_names, &new_names);
    let mut causes = Vec::from_iter(order(archive, &pairing.pairs, &old_names));

    let lone_old = Vec::from_iter(pairing.only_a.iter().map(|&index| old_names[index]));
    let lone_new = Vec::from_iter(pairing.only_b.iter().map(|&index| new_names[index]));
    let (renamed, [only_old, only_new]) = renames::pair(&lone_old, &lone_new);
    let mut by_kind = Map::<_, Vec<Cause>>::default();
    for rename in &renamed {
        pairing.pairs.push([pairing.only_a[rename.old], pairing.only_b[rename.new]]);
        by_kind.entry(rename.cause.kind).or_default().push(rename.cause.clone());
    }
    for alike in by_kind.values() {
        causes.push(standing_for_others(alike[0].clone(), alike.len() - 1));
    }
    if !only_old.is_empty() || !only_new.is_empty() {
        causes.push(Cause::new("presence", format!("among the members, {}", contrast(&only_old, &only_new))));
    }

    let pairs = Vec::from_iter(pairing.pairs.iter().map(|&[old, new]| [&a.members[old], &b.members[new]]));
    causes.extend(fields(archive, &pairs));
    for (field, old, new) in changed_fields(&a.fields, &b.fields) {
        causes.push(describe(archive, field, format!("the archive's {}", field.name()), old, new));
    }
    (causes, pairs)
}

/// `pairs` are in A's order.
fn order(archive: Archive, pairs: &[[usize; 2]], old_names: &[&str]) -> Option<Cause> {
    let [first, second] = pairs.array_windows().find(|[first, second]| first[1] > second[1])?;
    let cure = match archive {
        Archive::Tar => "pack with tar --sort=name, or sort the list of files under LC_ALL=C",
        Archive::Ar | Archive::Zip => "sort the list of files, under LC_ALL=C",
    };
    Some(Cause::new("order", describe_swap(old_names[first[0]], old_names[second[0]])).cure(cure))
}

/// One cause for each field, since what changes one member's time or owner mostly changes all.
fn fields(archive: Archive, pairs: &[[&Member; 2]]) -> Vec<Cause> {
    let mut changed = Map::<Field, (Cause, usize)>::default();
    for [old, new] in pairs {
        for (field, old_value, new_value) in changed_fields(&old.fields, &new.fields) {
            if let Some((_, others)) = changed.get_mut(&field) {
                *others += 1;
                continue;
            }
            let subject = format!("the {} of {}", field.name(), old.name);
            changed.insert(field, (describe(archive, field, subject, old_value, new_value), 0));
        }
    }
    changed.into_values().map(|(cause, others)| standing_for_others(cause, others)).collect()
}

fn standing_for_others(mut cause: Cause, others: usize) -> Cause {
    if others > 0 {
        cause.message += &format!(", and likewise for {}", wording::count(others, "other member"));
    }
    cause
}

/// Each field that differs, with its value in A and in B. A zip may have one field twice, in two forms.
fn changed_fields<'f>(a: &'f [(Field, String)], b: &'f [(Field, String)]) -> Vec<(Field, &'f str, &'f str)> {
    let mut changed = Vec::new();
    if a == b {
        return changed;
    }
    for field in Set::from_iter(a.iter().chain(b).map(|(field, _)| *field)) {
        let values = |fields: &'f [(Field, String)]| {
            Vec::from_iter(
                fields.iter().filter(|(other, _)| *other == field).map(|(_, value)| value.as_str()),
            )
        };
        let old = values(a);
        let new = values(b);
        if let Some(index) = (0..old.len().max(new.len())).find(|&index| old.get(index) != new.get(index)) {
            changed.push((field, *old.get(index).unwrap_or(&"absent"), *new.get(index).unwrap_or(&"absent")));
        }
    }
    changed
}

fn describe(archive: Archive, field: Field, subject: String, old: &str, new: &str) -> Cause {
    let message = format!("{subject} is {old} in A and {new} in B");
    let (kind, cure) = match (field, archive) {
        (Field::Time | Field::IndexTime, Archive::Ar) => ("timestamp", DETERMINISTIC_AR),
        (Field::Owner, Archive::Ar) => ("owner", DETERMINISTIC_AR),
        (Field::Mode, Archive::Ar) => ("mode", DETERMINISTIC_AR),
        (Field::Time, Archive::Tar) => {
            ("timestamp", "pack with tar --mtime=@0, or with SOURCE_DATE_EPOCH's time")
        }
        (Field::AccessTime | Field::ChangeTime, Archive::Tar) => {
            ("timestamp", "pack with tar --format=gnu, or with --pax-option=delete=atime,delete=ctime")
        }
        (Field::Owner, Archive::Tar) => ("owner", "pack with tar --owner=0 --group=0 --numeric-owner"),
        (Field::Mode, Archive::Tar) => ("mode", "pack with tar --mode=go=rX,u+rw, or set the umask"),
        (Field::Time | Field::AccessTime | Field::ChangeTime | Field::IndexTime, _) => (
            "timestamp",
            "give the files a fixed time, and pack with TZ=UTC zip -X or jar --date; for a wheel, set SOURCE_DATE_EPOCH",
        ),
        (Field::Owner, Archive::Zip) => ("owner", "pack with zip -X"),
        (Field::Mode, Archive::Zip) => {
            ("mode", "give the files fixed modes before packing, or set the umask")
        }
        (Field::System, _) => ("format", "pack with one program, and have it name one system"),
        (Field::Size, _) => {
            return Cause::new("bytes", message).cure("compare the files that the archive names");
        }
        (Field::Type | Field::Device, _) => return Cause::new("format", message),
        (Field::LinkTarget | Field::Comment | Field::Attributes, _) => {
            let message = format!("{subject} is {} in A and {} in B", quote(old), quote(new));
            return phrases::likeliest_class(old, new).cause(message);
        }
    };
    Cause::new(kind, message).cure(cure)
}

const DETERMINISTIC_AR: &str = "make the archive with ar's modifier D and ranlib -D, or with ZERO_AR_DATE=1 on macOS; for a deb, set SOURCE_DATE_EPOCH";

//! Which parts of a large value have changed, found from its `Debug` text.

use super::compound::{Compound, entry};

/// A value of up to this many characters is shown whole.
const SMALL: usize = 32;

/// What has changed in the variable `name`, as `node.term: 1 → 2`, unless it is clearer to show the `new` value.
pub(super) fn describe(name: &str, old: &str, new: &str) -> Option<Vec<String>> {
    let mut changes = Vec::new();
    (new.chars().count() > SMALL && compare(name, old, new, &mut changes) && !changes.is_empty()).then_some(changes)
}

/// Adds the changes within two values of one shape. Returns whether they have that.
fn compare(path: &str, old: &str, new: &str, changes: &mut Vec<String>) -> bool {
    let (Some(old), Some(new)) = (Compound::parse(old), Compound::parse(new)) else { return false };
    if (old.head, old.opener) != (new.head, new.opener) {
        return false;
    }
    if new.is_list() && (old.parts.len() != new.parts.len() || new.opener == '{' && !old.keys().eq(new.keys())) {
        changes.push(format!("{path}: {}", splice(&old.parts, &new.parts)));
        return true;
    }
    if old.parts.len() != new.parts.len() {
        return false;
    }
    for (index, (before, after)) in old.parts.iter().zip(&new.parts).enumerate().filter(|(_, (a, b))| a != b) {
        let ((_, before), (key, after)) = (entry(before), entry(after));
        let path = new.path(path, index, key);
        if after.chars().count() <= SMALL || !compare(&path, before, after, changes) {
            changes.push(format!("{path}: {before} → {after}"));
        }
    }
    true
}

/// What a list has lost and gained, apart from the items that stay at its ends.
fn splice(old: &[&str], new: &[&str]) -> String {
    let front = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[front..], &new[front..]);
    let back = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    let parts = [("loses", &old[..old.len() - back]), ("gains", &new[..new.len() - back])];
    let parts = parts.iter().filter(|(_, items)| !items.is_empty());
    parts.map(|(verb, items)| format!("{verb} {}", items.join(", "))).collect::<Vec<_>>().join(" and ")
}

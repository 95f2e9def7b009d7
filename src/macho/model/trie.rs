//! The export trie, in which dyld looks an image's names up.
//!
//! Each edge has some characters, and the edges from the root to a node spell a name. A node starts with the size of its
//! export, or zero. After the export come the number of its edges, and each edge's characters and the offset of its node.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use gimli::{EndianSlice, LittleEndian, Reader};

use super::leb::{push_unsigned, unsigned_size};

/// Names share their starts, so a small trie can spell very many bytes.
const MOST_BYTES_OF_NAMES: usize = 1 << 30;

const DAMAGED: &str = "its export trie is damaged";

/// Gives `visit` each name with the flags of its export.
pub fn read(trie: &[u8], mut visit: impl FnMut(&[u8], u64)) -> Result<(), &'static str> {
    if trie.is_empty() {
        return Ok(());
    }
    let mut seen = FixedBitSet::with_capacity(trie.len());
    let mut name = Vec::new();
    let mut spelled = 0;
    // Each node to come has the length of its parent's name, its edge, and its offset.
    let mut waiting = vec![(0, &[][..], 0)];
    while let Some((length, edge, offset)) = waiting.pop() {
        if offset >= trie.len() || seen.put(offset) {
            return Err(DAMAGED);
        }
        name.truncate(length);
        name.extend_from_slice(edge);
        let mut read_node = || {
            let mut node = EndianSlice::new(&trie[offset..], LittleEndian);
            let export_size = node.read_uleb128()? as usize;
            if export_size > 0 {
                visit(&name, node.split(export_size)?.read_uleb128()?);
                spelled += name.len();
            }
            for _ in 0..node.read_u8()? {
                waiting.push((
                    name.len(),
                    node.read_null_terminated_slice()?.slice(),
                    node.read_uleb128()? as usize,
                ));
            }
            gimli::Result::Ok(())
        };
        read_node().map_err(|_| DAMAGED)?;
        if spelled > MOST_BYTES_OF_NAMES || waiting.len() > trie.len() {
            return Err("its export trie spells more than 1 GiB of names");
        }
    }
    Ok(())
}

struct Node<'a> {
    /// The characters on the edge that leads here.
    edge: &'a [u8],
    /// Empty unless a name ends here.
    export: Range<usize>,
    children: Range<usize>,
    offset: u64,
}

/// `names` are sorted and distinct. `push_export` appends the export of the name at an index.
pub fn write(names: &[&[u8]], push_export: impl Fn(usize, &mut Vec<u8>)) -> Vec<u8> {
    if names.is_empty() {
        return Vec::new();
    }
    let mut exports = Vec::new();
    let mut nodes = make_nodes(names, |index| {
        let start = exports.len();
        push_export(index, &mut exports);
        start..exports.len()
    });
    let order = depth_first(&nodes);
    let size = assign_offsets(&mut nodes, &order);
    let mut trie = Vec::with_capacity(size as usize);
    for index in order {
        let node = &nodes[index];
        push_unsigned(&mut trie, node.export.len() as u64);
        trie.extend_from_slice(&exports[node.export.clone()]);
        // No name holds a zero, so a node has at most 255 edges.
        trie.push(node.children.len() as u8);
        for child in &nodes[node.children.clone()] {
            trie.extend_from_slice(child.edge);
            trie.push(0);
            push_unsigned(&mut trie, child.offset);
        }
    }
    trie
}

/// The children of each node lie side by side.
fn make_nodes<'a>(names: &[&'a [u8]], mut export_of: impl FnMut(usize) -> Range<usize>) -> Vec<Node<'a>> {
    let node = |edge| Node { edge, export: 0..0, children: 0..0, offset: 0 };
    let mut nodes = vec![node(&[][..])];
    // Each node to come has the names that start with its own, and the length of that.
    let mut waiting = vec![(0, 0..names.len(), 0)];
    while let Some((index, mut below, length)) = waiting.pop() {
        if names[below.start].len() == length {
            nodes[index].export = export_of(below.start);
            below.start += 1;
        }
        let first_child = nodes.len();
        while !below.is_empty() {
            let first = &names[below.start][length..];
            let end = below.start + names[below.clone()].partition_point(|name| name[length] == first[0]);
            let last = &names[end - 1][length..];
            let is_alone = end - below.start == 1;
            let shared = if is_alone {
                first.len()
            } else {
                first.iter().zip(last).take_while(|(a, b)| a == b).count()
            };
            waiting.push((nodes.len(), below.start..end, length + shared));
            nodes.push(node(&first[..shared]));
            below.start = end;
        }
        nodes[index].children = first_child..nodes.len();
    }
    nodes
}

/// In this order, a lookup stays within few pages.
fn depth_first(nodes: &[Node]) -> Vec<usize> {
    let mut order = Vec::with_capacity(nodes.len());
    let mut waiting = vec![0];
    while let Some(index) = waiting.pop() {
        order.push(index);
        waiting.extend(nodes[index].children.clone().rev());
    }
    order
}

/// A node's size depends on the offsets of its children, so this repeats until none grows. Gives the size of all.
fn assign_offsets(nodes: &mut [Node], order: &[usize]) -> u64 {
    let mut known_size = 0;
    loop {
        let mut offset = 0;
        for &index in order {
            nodes[index].offset = offset;
            let node = &nodes[index];
            let mut size = unsigned_size(node.export.len() as u64) + node.export.len() + 1;
            for child in &nodes[node.children.clone()] {
                size += child.edge.len() + 1 + unsigned_size(child.offset);
            }
            offset += size as u64;
        }
        if offset == known_size {
            return offset;
        }
        known_size = offset;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn any_names_are_read_as_they_were_written() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut exports = BTreeMap::new();
            for _ in 0..random.usize(..600) {
                let name = Vec::from_iter((0..random.usize(..12)).map(|_| random.u8(b'a'..b'd')));
                exports.insert(name, random.u64(..) >> random.u32(..64));
            }
            let names = Vec::from_iter(exports.keys().map(Vec::as_slice));
            let trie = write(&names, |index, out| push_unsigned(out, exports[names[index]]));
            let mut found = BTreeMap::new();
            read(&trie, |name, flags| assert!(found.insert(name.to_vec(), flags).is_none())).unwrap();
            assert_eq!(found, exports, "seed {seed}");
        }
    }

    #[test]
    fn a_circle_is_damage() {
        assert_eq!(read(b"\0\x01a\0\0", |_, _| {}), Err(DAMAGED));
    }
}

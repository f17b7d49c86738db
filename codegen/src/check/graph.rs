//! Cycles among items. Nothing here recurses, since a chain may be as long as the input.

/// The strongly connected components of a graph, each after all that it has edges to.
pub(super) struct Components {
    /// The nodes of each component, in ascending order.
    pub groups: Vec<Vec<usize>>,
    /// The component of each node.
    pub group_of: Vec<usize>,
}

/// Tarjan's algorithm. `edges[n]` holds the nodes that `n` depends on.
pub(super) fn components(edges: &[Vec<usize>]) -> Components {
    const NONE: usize = usize::MAX;
    let mut result = Components {
        groups: Vec::new(),
        group_of: vec![NONE; edges.len()],
    };
    // A node's place on `open` serves as its index.
    let (mut place, mut low) = (vec![NONE; edges.len()], vec![NONE; edges.len()]);
    let mut open = Vec::new();
    for root in 0..edges.len() {
        let mut path = Vec::from_iter((place[root] == NONE).then_some((root, 0)));
        while let Some((node, next)) = path.pop() {
            if place[node] == NONE {
                (place[node], low[node]) = (open.len(), open.len());
                open.push(node);
            }
            match edges[node].get(next) {
                Some(&target) if place[target] == NONE => path.extend([(node, next), (target, 0)]),
                Some(&target) => {
                    if result.group_of[target] == NONE {
                        low[node] = low[node].min(low[target]);
                    }
                    path.push((node, next + 1));
                }
                None if low[node] == place[node] => {
                    let mut group = open.split_off(place[node]);
                    group.sort_unstable();
                    group
                        .iter()
                        .for_each(|&it| result.group_of[it] = result.groups.len());
                    result.groups.push(group);
                }
                None => {}
            }
        }
    }
    result
}

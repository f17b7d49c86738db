//! The Rust side of `engine.idl`: ids, and functions over a scene that scripts never see.

use std::collections::BTreeMap;

use yaga::{Error, Object, Result};

use crate::game::Vec2;

yaga::include_bindings!("engine");

/// A number that is never used again, so that a removed node cannot come to name another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(u64);

struct Parts {
    name: String,
    position: Vec2,
    align: Align,
    data: Option<Object>,
}

#[derive(Default)]
pub struct Scene {
    nodes: BTreeMap<Node, Parts>,
    added: u64,
}

impl Scene {
    fn get(&self, node: Node) -> Result<&Parts> {
        self.nodes.get(&node).ok_or_else(removed)
    }

    fn get_mut(&mut self, node: Node) -> Result<&mut Parts> {
        self.nodes.get_mut(&node).ok_or_else(removed)
    }
}

fn removed() -> Error {
    Error::new("this node was removed")
}

impl Node {
    pub fn name(self, scene: &Scene) -> Result<String> {
        Ok(scene.get(self)?.name.clone())
    }

    pub fn position(self, scene: &Scene) -> Result<Vec2> {
        Ok(scene.get(self)?.position)
    }

    pub fn set_position(self, scene: &mut Scene, position: Vec2) -> Result<()> {
        scene.get_mut(self)?.position = position;
        Ok(())
    }

    pub fn align(self, scene: &Scene) -> Result<Align> {
        Ok(scene.get(self)?.align)
    }

    pub fn set_align(self, scene: &mut Scene, align: Align) -> Result<()> {
        scene.get_mut(self)?.align = align;
        Ok(())
    }

    pub fn data(self, scene: &Scene) -> Result<Option<Object>> {
        Ok(scene.get(self)?.data.clone())
    }

    pub fn set_data(self, scene: &mut Scene, data: Option<Object>) -> Result<()> {
        scene.get_mut(self)?.data = data;
        Ok(())
    }

    pub fn remove(self, scene: &mut Scene) -> Result<()> {
        scene.nodes.remove(&self).map(drop).ok_or_else(removed)
    }
}

pub fn add_node(scene: &mut Scene, name: String) -> Node {
    let node = Node(scene.added);
    scene.added += 1;
    let parts = Parts {
        name,
        position: Vec2::default(),
        align: Align::Left,
        data: None,
    };
    scene.nodes.insert(node, parts);
    node
}

pub fn find_node(scene: &Scene, name: &str) -> Option<Node> {
    let mut nodes = scene.nodes.iter();
    nodes.find_map(|(node, parts)| (parts.name == name).then_some(*node))
}

pub fn node_count(scene: &Scene) -> u32 {
    scene.nodes.len().try_into().unwrap_or(u32::MAX)
}

pub fn describe(paint: &Paint) -> &'static str {
    match paint {
        Paint::Index { .. } => "Index",
        Paint::Named { .. } => "Named",
        Paint::Tinted { .. } => "Tinted",
    }
}

pub fn join(separator: &str, parts: &[String]) -> String {
    parts.join(separator)
}

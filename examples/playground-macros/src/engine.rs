//! An API in the style of an ECS engine: ids, and functions over a scene that scripts never see.

use std::collections::BTreeMap;

use yaga::{Error, Object, Result, script_export};

use crate::game::Vec2;

#[script_export(strings, module = "engine")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Align {
    #[default]
    #[script(name = "left")]
    Left,
    #[script(name = "center")]
    Center,
    #[script(name = "right")]
    Right,
}

#[script_export(untagged, module = "engine")]
#[derive(Clone, Debug, PartialEq)]
pub enum Paint {
    Index { index: u8 },
    Named { name: String },
    Tinted { tint: Vec2 },
}

// Its number is never used again, so that a removed node cannot come to name another.
/// Names a node of the scene. Every member of a removed node is an error that says so.
#[script_export(opaque, module = "engine")]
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

#[script_export]
impl Node {
    #[script(getter)]
    pub fn name(self, #[script(context)] scene: &Scene) -> Result<String> {
        Ok(scene.get(self)?.name.clone())
    }

    #[script(getter)]
    pub fn position(self, #[script(context)] scene: &Scene) -> Result<Vec2> {
        Ok(scene.get(self)?.position)
    }

    #[script(setter)]
    pub fn set_position(self, #[script(context)] scene: &mut Scene, position: Vec2) -> Result<()> {
        scene.get_mut(self)?.position = position;
        Ok(())
    }

    #[script(getter)]
    pub fn align(self, #[script(context)] scene: &Scene) -> Result<Align> {
        Ok(scene.get(self)?.align)
    }

    #[script(setter)]
    pub fn set_align(self, #[script(context)] scene: &mut Scene, align: Align) -> Result<()> {
        scene.get_mut(self)?.align = align;
        Ok(())
    }

    /// Whatever a script wants to keep on the node.
    #[script(getter)]
    pub fn data(self, #[script(context)] scene: &Scene) -> Result<Option<Object>> {
        Ok(scene.get(self)?.data.clone())
    }

    #[script(setter)]
    pub fn set_data(
        self,
        #[script(context)] scene: &mut Scene,
        data: Option<Object>,
    ) -> Result<()> {
        scene.get_mut(self)?.data = data;
        Ok(())
    }

    pub fn remove(self, #[script(context)] scene: &mut Scene) -> Result<()> {
        scene.nodes.remove(&self).map(drop).ok_or_else(removed)
    }
}

#[script_export(module = "engine")]
pub fn add_node(#[script(context)] scene: &mut Scene, name: String) -> Node {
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

#[script_export(module = "engine")]
pub fn find_node(#[script(context)] scene: &Scene, name: &str) -> Option<Node> {
    let mut nodes = scene.nodes.iter();
    nodes.find_map(|(node, parts)| (parts.name == name).then_some(*node))
}

#[script_export(getter, module = "engine")]
pub fn node_count(#[script(context)] scene: &Scene) -> u32 {
    scene.nodes.len().try_into().unwrap_or(u32::MAX)
}

/// The variant's name: "Index", "Named" or "Tinted".
#[script_export(module = "engine")]
pub fn describe(paint: &Paint) -> &'static str {
    match paint {
        Paint::Index { .. } => "Index",
        Paint::Named { .. } => "Named",
        Paint::Tinted { .. } => "Tinted",
    }
}

#[script_export(module = "engine")]
pub fn join(separator: &str, #[script(rest)] parts: &[String]) -> String {
    parts.join(separator)
}

/// This module's script API.
pub fn module() -> yaga::Module {
    yaga::module!("engine")
}

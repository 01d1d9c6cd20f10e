//! The kinds of object that are referred to by index.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ObjectKind {
    Node,
    Mesh,
    Skin,
    Camera,
    Material,
    Texture,
    Sampler,
    Image,
}

/// The name of each kind's list in a JSON pointer.
pub const LISTS: [(&str, ObjectKind); 8] = [
    ("nodes", ObjectKind::Node),
    ("meshes", ObjectKind::Mesh),
    ("skins", ObjectKind::Skin),
    ("cameras", ObjectKind::Camera),
    ("materials", ObjectKind::Material),
    ("textures", ObjectKind::Texture),
    ("samplers", ObjectKind::Sampler),
    ("images", ObjectKind::Image),
];

impl ObjectKind {
    pub(crate) const ALL: [Self; 8] =
        [Self::Node, Self::Mesh, Self::Skin, Self::Camera, Self::Material, Self::Texture, Self::Sampler, Self::Image];

    pub fn of_list(name: &str) -> Option<Self> {
        LISTS.iter().find(|list| list.0 == name).map(|list| list.1)
    }
}

//! The kinds of object that are referred to by index.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ObjectKind {
    Node,
    Mesh,
    Skin,
    Camera,
    Material,
    Texture,
    Sampler,
    Image,
}

impl ObjectKind {
    pub(crate) const ALL: [Self; 8] =
        [Self::Node, Self::Mesh, Self::Skin, Self::Camera, Self::Material, Self::Texture, Self::Sampler, Self::Image];
}

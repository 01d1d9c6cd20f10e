//! Material classes: a shape keeps only the transparency and the sidedness of its source's materials.

use lodscope_asset::{Alpha, Asset, Material, Primitive, ResolvedMaterial};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Transparency {
    Opaque,
    /// Cut out or blended.
    SeeThrough,
    /// Refraction cannot be baked into a texture, so such a surface is never baked onto another.
    Refractive,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Class {
    pub transparency: Transparency,
    pub is_double_sided: bool,
}

impl Class {
    /// A shape has one material for each class, in this order, after its source's materials.
    pub(super) const ALL: [Self; 6] = {
        use Transparency::{Opaque, Refractive, SeeThrough};
        const fn class(transparency: Transparency, is_double_sided: bool) -> Class {
            Class { transparency, is_double_sided }
        }
        [
            class(Opaque, false),
            class(Opaque, true),
            class(SeeThrough, false),
            class(SeeThrough, true),
            class(Refractive, false),
            class(Refractive, true),
        ]
    };

    pub(super) fn of(material: &ResolvedMaterial) -> Self {
        let transparency = match material {
            _ if material.transmission > 0.0 => Transparency::Refractive,
            _ if material.is_opaque() => Transparency::Opaque,
            _ => Transparency::SeeThrough,
        };
        Self { transparency, is_double_sided: material.double_sided }
    }

    /// The class of one of a shape's primitives. None for points and lines, which keep their materials.
    pub(super) fn in_shape(shape: &Asset, primitive: &Primitive) -> Option<Self> {
        let first = shape.scene().materials.len() - Self::ALL.len();
        Self::ALL.get(primitive.material()?.checked_sub(first)?).copied()
    }

    pub(super) fn is_refractive(self) -> bool {
        self.transparency == Transparency::Refractive
    }

    pub(super) fn material(self) -> Material {
        let alpha = if self.transparency == Transparency::Opaque { Alpha::Opaque } else { Alpha::Blend };
        Material { alpha, double_sided: self.is_double_sided, ..Material::default() }
    }
}

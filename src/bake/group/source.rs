//! A group's objects, the ground that they stand on, and the triangles that their proxy may have.

use glam::{DAffine3, DVec3, Vec2, Vec3};
use lodscope_asset::assembly::assembled;
use lodscope_asset::{Asset, AssetBuilder, Posed};
use lodscope_base::error::Invalid;
use lodscope_base::geometry::{Bvh, Ray, Sphere};

use super::copies::RoughPlants;
use crate::rebaker::cloud_triangles;
use crate::settings::{Caps, SelectionSettings};

/// The name of a proxy's one node.
pub const NODE: &str = "Proxy";
const FEWEST_PLANT_TRIANGLES: usize = 8;
/// Plants may always have this share of a group's triangles, however few their own chains draw, since cards cannot be
/// as cheap as impostors.
const LEAST_PLANT_SHARE: f64 = 0.25;
/// A proxy is made again only if its budget falls under this share of its triangles.
const WORTH_REMAKING: f64 = 0.97;
/// Faces under the ground are removed only if the ground hides them from `GROUND_VIEWS` directions at `LOWEST_SLOPE`,
/// which is about the line of sight of a distant player.
const GROUND_VIEWS: usize = 12;
const LOWEST_SLOPE: f32 = 0.03;

pub struct Member<'a> {
    /// `fine` is the level that textures are baked from and the proxy is measured against. `coarse` gives the shape.
    pub fine: &'a Asset,
    pub coarse: &'a Asset,
    pub world_from_asset: DAffine3,
    pub radius: f64,
    pub is_plant: bool,
    /// The triangles that the member's own chain draws where the group takes over.
    pub triangles: usize,
}

pub struct GroupSource<'a> {
    pub members: Vec<Member<'a>>,
    /// The terrain under the group, whether or not it is a member.
    pub ground: Vec<(&'a Asset, DAffine3)>,
    pub bounds: Sphere,
    /// The caps of the target platform.
    pub caps: Caps,
    pub rough_plants: &'a RoughPlants,
}

impl<'a> GroupSource<'a> {
    pub(super) fn ground(&self) -> Result<Option<Bvh>, Invalid> {
        let surface = assembled(self.ground.iter().copied(), NODE, self.bounds.center)?.rest_surface();
        Ok((!surface.faces.is_empty()).then(|| Bvh::new(surface)))
    }

    /// Joins `parts` into one mesh, without the faces that the ground hides from every player.
    pub(super) fn above_ground<'b>(
        &self,
        parts: impl Iterator<Item = (&'b Asset, DAffine3)>,
        ground: Option<&Bvh>,
    ) -> Result<Asset, Invalid> {
        let whole = assembled(parts, NODE, self.bounds.center)?;
        let Some(ground) = ground else { return Ok(whole) };
        // The terrain's own faces, at another level of detail, must not count as under it.
        let margin = DVec3::Y * self.bounds.radius * 0.01;
        let is_buried = |point: DVec3| {
            let cast =
                |direction| ground.first_hit(Ray { origin: point + margin, direction }, 0, f64::INFINITY, |_| true);
            // A point under a roof also has a surface above it, but can be seen from the side. Low rays tell the two
            // apart.
            let low = |view: usize| {
                let across = Vec2::from_angle(view as f32 * std::f32::consts::TAU / GROUND_VIEWS as f32);
                Vec3::new(across.x, LOWEST_SLOPE, across.y).normalize()
            };
            cast(Vec3::Y).is_some_and(|hit| hit.facing > 0.0)
                && cast(Vec3::NEG_Y).is_none_or(|hit| hit.facing > 0.0)
                && (0..GROUND_VIEWS).all(|view| cast(low(view)).is_some())
        };
        let kept = |posed: Posed| {
            let points = posed.positions();
            let buried: Vec<_> = points.iter().map(|&point| is_buried(point)).collect();
            posed.primitive.with_faces(|face| {
                let face = posed.primitive.faces()[face].map(|vertex| vertex as usize);
                !(face.iter().all(|&vertex| buried[vertex])
                    && is_buried(face.iter().map(|&vertex| points[vertex]).sum::<DVec3>() / 3.0))
            })
        };
        let primitives =
            whole.posed(whole.rest_pose()).map(kept).filter(|primitive| !primitive.indices().is_empty()).collect();
        let mut builder = AssetBuilder::from(&whole);
        builder.meshes[0].primitives = primitives;
        builder.finish()
    }

    /// The members' fine levels above the ground, in one mesh: what the proxy replaces.
    pub fn reference(&self) -> Result<Asset, Invalid> {
        self.above_ground(
            self.members.iter().map(|member| (member.fine, member.world_from_asset)),
            self.ground()?.as_ref(),
        )
    }

    /// The centres of a sample of members, relative to the group's centre. Each member is weighted by its area on
    /// screen.
    pub(super) fn window_centers(&self, windows: usize) -> Vec<Vec3> {
        let area = |member: &Member| member.radius.min(self.bounds.radius / 4.0).powi(2);
        let ends: Vec<_> = self
            .members
            .iter()
            .scan(0.0, |sum, member| {
                *sum += area(member);
                Some(*sum)
            })
            .collect();
        let center = |window: usize| {
            let place = ends[ends.len() - 1] * (window as f64 + 0.5) / windows as f64;
            let member = &self.members[ends.partition_point(|&end| end < place)];
            (member.world_from_asset.transform_point3(member.coarse.bounds().1.center) - self.bounds.center).as_vec3()
        };
        (0..windows).map(center).collect()
    }

    /// Whether plants cover more of the screen than the other members.
    pub(super) fn is_forest(&self) -> bool {
        self.members.iter().map(|member| member.radius.powi(2) * if member.is_plant { 1.0 } else { -1.0 }).sum::<f64>()
            > 0.0
    }

    /// The triangle budgets of the solids and of the plants, so that a proxy for `error` draws no more than its
    /// members' chains would.
    pub(super) fn most_triangles(&self, error: f64) -> [usize; 2] {
        let px_per_radius = SelectionSettings::size_at_error(error, self.bounds.radius) / self.bounds.radius;
        let plants = self.members.iter().filter(|member| member.is_plant);
        let cards = |plant: &Member| cloud_triangles(px_per_radius * plant.radius).min(plant.coarse.counts().triangles);
        let wanted: usize = plants.clone().map(cards).sum();
        let all: usize = self.members.iter().map(|member| member.triangles).sum();
        let of_plants: usize = plants.clone().map(|member| member.triangles).sum();
        let fewest = FEWEST_PLANT_TRIANGLES * plants.count();
        // In a forest, the solids have too few triangles to give any to the plants.
        if self.is_forest() {
            return [all - of_plants, wanted.max(fewest)];
        }
        let given = wanted.min(of_plants.max((all as f64 * LEAST_PLANT_SHARE) as usize));
        [all - given, given.max(fewest)]
    }

    /// Whether making the proxy again for `error` would save enough triangles.
    pub fn could_have_fewer(&self, made: &Asset, error: f64) -> bool {
        (self.most_triangles(error).iter().sum::<usize>() as f64) < made.counts().triangles as f64 * WORTH_REMAKING
    }
}

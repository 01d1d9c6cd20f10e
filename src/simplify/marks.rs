//! The working mesh as the simplifier sees it: wedges, with seams, creases and borders marked.
//!
//! A wedge is a point as seen from one side of every seam through it. Split normals make no seam here, and are put
//! back afterwards. Left in, they would give most seam points of a faceted mesh three sides or more, and meshopt
//! never moves such a point.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use glam::{DVec3, Vec2, Vec3};

use crate::asset::{Asset, Primitive, Semantic};
use crate::geometry::{DisjointSets, Surface};
use crate::working::WorkingMesh;

#[derive(Debug, Clone, Copy)]
pub struct Wedge {
    pub site: u32,
    pub part: u32,
    /// One of the working mesh's vertices. Any others in the wedge differ from it in shading only.
    pub vertex: u32,
}

/// A place where wedges meet, and move as one.
#[derive(Debug, Clone, Copy)]
pub struct Site {
    /// No two are equal, since meshopt would weld them.
    pub position: Vec3,
    /// The mean of its faces' normals.
    pub normal: Vec3,
    pub wedges: u32,
    pub on_border: bool,
    /// The largest angle between the faces at any of its edges.
    pub sharpness_rad: f32,
    /// Names the connected piece that it belongs to.
    pub shell: u32,
}

impl Site {
    pub fn on_seam(&self) -> bool {
        self.wedges > 1
    }
}

pub struct Marks {
    pub wedges: Vec<Wedge>,
    pub sites: Vec<Site>,
    /// The working mesh's faces in the same order, as wedges.
    pub faces: Vec<[u32; 3]>,
    /// Every wedge, sorted by site.
    by_site: Vec<Wedge>,
    part_deforms: Vec<bool>,
}

impl Marks {
    pub fn new(asset: &Asset, mesh: &WorkingMesh) -> Self {
        let (mut wedges, mut faces) = wedges(asset, mesh);
        split_uv_folds(asset, mesh, &mut wedges, &mut faces);
        let mut sites = sites(mesh, &wedges);
        part_closed_fans(&mut wedges, &mut sites, &faces);

        let mut shells = DisjointSets::new(sites.len());
        for [a, b, c] in faces.iter().map(|face| face.map(|wedge| wedges[wedge as usize].site)) {
            shells.join(a, b);
            shells.join(a, c);
        }
        let mut taken = HashSet::default();
        for (site, shell) in sites.iter_mut().zip(shells.into_labels()).filter(|(site, _)| site.wedges > 0) {
            site.shell = shell;
            while !taken.insert((site.position + 0.0).to_array().map(f32::to_bits)) {
                site.position.x = site.position.x.next_up();
            }
        }
        let mut by_site = wedges.clone();
        by_site.sort_by_key(|wedge| wedge.site);
        Self { wedges, sites, faces, by_site, part_deforms: mesh.parts.iter().map(|part| part.deforms).collect() }
    }

    /// A wedge's own site.
    pub fn site(&self, wedge: u32) -> &Site {
        &self.sites[self.wedges[wedge as usize].site as usize]
    }

    /// One of a site's own wedges, from `part` if it has one.
    pub fn host(&self, site: u32, part: u32) -> Wedge {
        let at_site = &self.by_site[self.by_site.partition_point(|wedge| wedge.site < site)..];
        *at_site.iter().take_while(|wedge| wedge.site == site).find(|wedge| wedge.part == part).unwrap_or(&at_site[0])
    }

    /// A deforming wedge can only go where its own part says how to move.
    pub fn may_carry(&self, wedge: u32, site: u32) -> bool {
        let part = self.wedges[wedge as usize].part;
        let host = self.host(site, part).part;
        host == part || !(self.part_deforms[part as usize] || self.part_deforms[host as usize])
    }

    pub fn part_of(&self, face: [u32; 3]) -> usize {
        self.wedges[face[0] as usize].part as usize
    }

    pub fn surface(&self) -> Surface {
        let points = self.sites.iter().map(|site| site.position.as_dvec3()).collect();
        Surface {
            points,
            faces: self.faces.iter().map(|face| face.map(|wedge| self.wedges[wedge as usize].site)).collect(),
        }
    }
}

/// Equal for vertices with no seam between them. Skins and morph targets have had their say in the weld.
fn seam_keys(primitive: &Primitive) -> impl Iterator<Item = u64> {
    let steps_per_unit = |semantic: &Semantic| match semantic {
        // Finer than a texel or a shade, and coarser than the noise that exporters leave between copies.
        Semantic::Uv(_) | Semantic::Custom(_) => Some(65_536.0),
        Semantic::Color(_) => Some(255.0),
        _ => None,
    };
    let streams: Vec<_> = primitive
        .streams()
        .iter()
        .filter_map(|stream| Some((&stream.array, steps_per_unit(&stream.semantic)?)))
        .collect();
    (0..primitive.vertex_count()).map(move |vertex| {
        let mut hasher = FixedState::default().build_hasher();
        for (array, steps) in &streams {
            array.row(vertex).iter().for_each(|&value| ((f64::from(value) * steps).round() as i64).hash(&mut hasher));
        }
        hasher.finish()
    })
}

fn wedges(asset: &Asset, mesh: &WorkingMesh) -> (Vec<Wedge>, Vec<[u32; 3]>) {
    let keys: Vec<_> = mesh.parts.iter().flat_map(|part| seam_keys(part.primitive_of(asset))).collect();
    let (mut wedges, mut known, mut wedge_of) = (Vec::new(), HashMap::default(), vec![None; keys.len()]);
    let mut wedge = |vertex: u32, part: u32| {
        let site = mesh.point_of[vertex as usize];
        *wedge_of[vertex as usize].get_or_insert_with(|| {
            *known.entry((site, part, keys[vertex as usize])).or_insert_with(|| {
                wedges.push(Wedge { site, part, vertex });
                wedges.len() as u32 - 1
            })
        })
    };
    let faces = mesh.faces.iter().map(|face| face.vertices.map(|vertex| wedge(vertex, face.part))).collect();
    (wedges, faces)
}

/// Where a texture is mirrored about a line, the line is a seam although no vertex is split there.
fn split_uv_folds(asset: &Asset, mesh: &WorkingMesh, wedges: &mut Vec<Wedge>, faces: &mut [[u32; 3]]) {
    let uvs: Vec<_> = mesh.parts.iter().map(|part| part.primitive_of(asset).stream(&Semantic::Uv(0))).collect();
    let is_mirrored = |face: &crate::working::Face| {
        let (uvs, first) = (uvs[face.part as usize]?, mesh.parts[face.part as usize].first_vertex);
        let [a, b, c]: [Vec2; 3] = face.vertices.map(|vertex| uvs.vec2((vertex - first) as usize));
        let (turn, extent) = ((b - a).perp_dot(c - a), a.distance_squared(b).max(a.distance_squared(c)));
        // A face that is next to a line in the texture has no side to speak of.
        (turn.abs() > 1e-3 * extent).then_some(turn > 0.0)
    };
    let sides: Vec<_> = mesh.faces.iter().map(is_mirrored).collect();
    let mut has_plain_face = vec![false; wedges.len()];
    for (face, _) in faces.iter().zip(&sides).filter(|(_, side)| **side == Some(false)) {
        face.iter().for_each(|&wedge| has_plain_face[wedge as usize] = true);
    }
    let mut twins = HashMap::default();
    for (face, _) in faces.iter_mut().zip(&sides).filter(|(_, side)| **side == Some(true)) {
        for wedge in face.iter_mut().filter(|wedge| has_plain_face[**wedge as usize]) {
            *wedge = *twins.entry(*wedge).or_insert_with(|| {
                wedges.push(wedges[*wedge as usize]);
                wedges.len() as u32 - 1
            });
        }
    }
}

fn sites(mesh: &WorkingMesh, wedges: &[Wedge]) -> Vec<Site> {
    let site = |point: &DVec3| Site {
        position: point.as_vec3(),
        normal: Vec3::ZERO,
        wedges: 0,
        on_border: false,
        sharpness_rad: 0.0,
        shell: 0,
    };
    let mut sites: Vec<_> = mesh.points.iter().map(site).collect();
    wedges.iter().for_each(|wedge| sites[wedge.site as usize].wedges += 1);
    let normals: Vec<_> = mesh.faces.iter().map(|face| mesh.triangle(face).normal()).collect();
    for (face, normal) in mesh.faces.iter().zip(&normals) {
        mesh.corners(face).into_iter().for_each(|site| sites[site as usize].normal += normal.as_vec3());
    }
    sites.iter_mut().for_each(|site| site.normal = site.normal.normalize_or_zero());
    for sides in mesh.edges().iter() {
        let [first, last] = [sides[0], sides[sides.len() - 1]].map(|side| normals[side.face as usize]);
        let angle = if sides.len() == 2 { first.cross(last).length().atan2(first.dot(last)) as f32 } else { 0.0 };
        for site in sides[0].ends() {
            let site = &mut sites[site as usize];
            site.on_border |= sides.len() == 1;
            site.sharpness_rad = site.sharpness_rad.max(angle);
        }
    }
    sites
}

/// Gives a site of its own to a wedge whose faces go all the way round, such as each side of a two-sided sheet. No
/// seam leads away from it to slide along, so sharing a site would pin it.
fn part_closed_fans(wedges: &mut [Wedge], sites: &mut Vec<Site>, faces: &[[u32; 3]]) {
    let mut open_ends = vec![0u64; wedges.len()];
    let mut parts_at = vec![(u32::MAX, 0); sites.len()];
    let tag = |wedge: u32| FixedState::default().hash_one(wedges[wedge as usize].site);
    for &[a, b, c] in faces {
        for (wedge, next, previous) in [(a, b, c), (b, c, a), (c, a, b)] {
            // Round a closed fan, each neighbour is once the next corner and once the previous.
            open_ends[wedge as usize] = open_ends[wedge as usize].wrapping_add(tag(next)).wrapping_sub(tag(previous));
            let Wedge { site, part, .. } = wedges[wedge as usize];
            let (lowest, highest) = &mut parts_at[site as usize];
            (*lowest, *highest) = (part.min(*lowest), part.max(*highest));
        }
    }
    for (wedge, _) in wedges.iter_mut().zip(open_ends).filter(|(_, open_ends)| *open_ends == 0) {
        let (shared, (lowest, highest)) = (&mut sites[wedge.site as usize], parts_at[wedge.site as usize]);
        if shared.on_seam() && lowest == highest {
            shared.wedges -= 1;
            let own = Site { wedges: 1, ..*shared };
            wedge.site = sites.len() as u32;
            sites.push(own);
        }
    }
}

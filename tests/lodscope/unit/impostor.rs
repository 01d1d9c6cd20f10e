use glam::{UVec2, Vec3};
use lodscope_asset::impostor::Impostor;

#[test]
fn a_cell_is_all_of_the_view_from_its_own_direction() {
    for impostor in [false, true].map(|is_half| Impostor { frames: 7, is_half }) {
        for cell in (0..49).map(|at| UVec2::new(at % 7, at / 7)) {
            let direction = impostor.direction(cell);
            let blend: Vec3 =
                impostor.views(direction).into_iter().map(|(cell, weight)| impostor.direction(cell) * weight).sum();
            assert!(blend.abs_diff_eq(direction, 1e-4), "{impostor:?} {cell}: {blend} for {direction}");
        }
    }
}

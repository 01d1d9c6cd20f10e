//! The settings that the samples come with.

use lodscope_bake::settings::{ErrorMetric, Rebuild, SelectionMode, Target, Technique, Tuning};

use super::Sample;

pub fn sample_tuning(sample: Sample) -> Tuning {
    let mut tuning = Tuning::default();
    tuning.bake.is_static = matches!(sample, Sample::Hydrant | Sample::Pine | Sample::Boulder | Sample::House);
    if matches!(sample, Sample::Tile | Sample::Terrain) {
        tuning.bake.lock_border = Some(true);
    }
    if sample == Sample::Pine {
        let Tuning { bake, selection, .. } = &mut tuning;
        bake.set_targets(vec![Target::Triangles(20_000), Target::Triangles(1_500)]);
        bake.levels[1].technique = Some(Technique::Cards);
        bake.set_ending(Rebuild::Impostor(Default::default()), true);
        bake.error_metric = ErrorMetric::Appearance;
        selection.mode = SelectionMode::Coverage;
        selection.screen_coverages = vec![0.25, 0.125, 0.06];
        // Foliage hides an error better than a hard edge would.
        selection.pixel_error = 4.5;
        selection.cull_coverage = Some(0.01);
    }
    tuning
}

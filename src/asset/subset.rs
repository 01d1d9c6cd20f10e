//! Makes an asset of some of another's nodes.

use lodscope_base::error::Invalid;

use super::merge::SCREEN_COVERAGE;
use super::{Asset, AssetBuilder, Channel, ChannelTarget, ObjectKind};

/// Keeps the nodes that `keep` marks. Each pair in `replacements` puts its second node where its first was.
///
/// The joints of kept skins and the ancestors of kept nodes stay too, but only as transforms.
pub(crate) fn subset(asset: &Asset, keep: &[bool], replacements: &[(usize, usize)]) -> Result<Asset, Invalid> {
    let scene = asset.scene();
    let mut stays = keep.to_vec();
    let mut uses_skin = vec![false; scene.skins.len()];
    for skin in scene.nodes.iter().zip(keep).filter_map(|(node, &keep)| node.skin.filter(|_| keep)) {
        uses_skin[skin] = true;
        for joint in &scene.skins[skin].joints {
            stays[joint.node] = true;
        }
    }
    for &(node, parent) in asset.hierarchy().iter().rev() {
        if let Some(parent) = parent {
            stays[parent] |= stays[node];
        }
    }

    let replace = |nodes: &mut [usize]| {
        for node in nodes {
            if let Some(&(_, replacement)) = replacements.iter().find(|(replaced, _)| replaced == node) {
                *node = replacement;
            }
        }
    };
    let mut builder = AssetBuilder::from(asset);
    for root_set in &mut builder.scene.root_sets {
        replace(&mut root_set.nodes);
    }
    for (node, &keep) in builder.scene.nodes.iter_mut().zip(keep) {
        replace(&mut node.children);
        node.coarser_levels.clear();
        node.passthrough.take_extra(SCREEN_COVERAGE);
        if !keep {
            node.take_drawing();
            node.camera = None;
            node.visible = None;
            node.passthrough.clear_extensions();
        }
    }
    let drives_what_is_cleared = |channel: &Channel| {
        matches!(&channel.target, ChannelTarget::Pointer { object: Some((ObjectKind::Node, node)), path }
            if !keep[*node] && path.starts_with("extensions"))
    };
    for animation in &mut builder.scene.animations {
        animation.channels.retain(|channel| !drives_what_is_cleared(channel));
    }
    builder.retain(ObjectKind::Skin, &uses_skin);
    builder.retain(ObjectKind::Node, &stays);
    builder.clear_unused_geometry();
    builder.finish()
}

// Sets up the LOD group of each FBX that lodscope exported, from the record beside it. A project needs one copy.
using System;
using System.IO;
using System.Linq;
using UnityEditor;
using UnityEngine;

class LodscopeImporter : AssetPostprocessor
{
    // The share of each level's range over which it fades into the next. 0 for a hard cut.
    const float FadeWidth = 0.1f;

    [Serializable] class Level { public float screen_relative_transition_height; }
    [Serializable] class Record { public float size; public float[] center; public Level[] levels; }

    void OnPostprocessModel(GameObject model)
    {
        var path = Path.ChangeExtension(assetPath, ".unity.export.json");
        if (!File.Exists(path)) return;
        context.DependsOnSourceAsset(path);
        var record = JsonUtility.FromJson<Record>(File.ReadAllText(path));
        var renderers = model.GetComponentsInChildren<Renderer>(true);
        var lods = new LOD[record.levels.Length];
        var most = 1f;
        for (var level = 0; level < lods.Length; level++)
        {
            // Unity multiplies an object's size by the bias, so the thresholds undo that. The last one culls.
            most = Mathf.Min(record.levels[level].screen_relative_transition_height * QualitySettings.lodBias, most * 0.999f);
            var own = renderers.Where(renderer => lods.Length == 1 || renderer.name.EndsWith("_LOD" + level)).ToArray();
            lods[level] = new LOD(most, own) { fadeTransitionWidth = FadeWidth };
        }
        if (!model.TryGetComponent(out LODGroup group)) group = model.AddComponent<LODGroup>();
        group.SetLODs(lods);
        group.fadeMode = FadeWidth > 0 ? LODFadeMode.CrossFade : LODFadeMode.None;
        group.size = record.size;
        // Unity mirrors X on import.
        group.localReferencePoint = new Vector3(-record.center[0], record.center[1], record.center[2]);
    }
}

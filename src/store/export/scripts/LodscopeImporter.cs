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

    [Serializable] class Level { public float screen_relative_transition_height; public Impostor impostor; }
    [Serializable] class Impostor
    {
        public string color_map, shape_map, surface_map, glow_map;
        public float view_count, cutoff, roughness, metallic;
        public bool half_sphere;
    }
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
            var impostor = record.levels[level].impostor;
            if (impostor != null && impostor.view_count > 0) foreach (var quad in own) DrawAsImpostor(quad, impostor);
        }
        if (!model.TryGetComponent(out LODGroup group)) group = model.AddComponent<LODGroup>();
        group.SetLODs(lods);
        group.fadeMode = FadeWidth > 0 ? LODFadeMode.CrossFade : LODFadeMode.None;
        group.size = record.size;
        // Unity mirrors X on import.
        group.localReferencePoint = new Vector3(-record.center[0], record.center[1], record.center[2]);
    }

    void OnPreprocessTexture()
    {
        if (assetPath.EndsWith("_impostor_shape_map.png") || assetPath.EndsWith("_impostor_surface_map.png"))
            ((TextureImporter)assetImporter).sRGBTexture = false;
    }

    T Beside<T>(string file) where T : UnityEngine.Object
    {
        if (string.IsNullOrEmpty(file)) return null;
        var path = Path.GetDirectoryName(assetPath).Replace('\\', '/') + "/" + file;
        context.DependsOnArtifact(path);
        return AssetDatabase.LoadAssetAtPath<T>(path);
    }

    void DrawAsImpostor(Renderer quad, Impostor impostor)
    {
        var shader = Beside<Shader>("LodscopeImpostor.shader");
        if (shader == null) return;
        var material = new Material(shader) { name = "Impostor", enableInstancing = true };
        material.SetTexture("_ColorMap", Beside<Texture>(impostor.color_map));
        material.SetTexture("_ShapeMap", Beside<Texture>(impostor.shape_map));
        material.SetTexture("_SurfaceMap", Beside<Texture>(impostor.surface_map));
        material.SetTexture("_GlowMap", Beside<Texture>(impostor.glow_map));
        material.SetFloat("_ViewCount", impostor.view_count);
        material.SetFloat("_HalfSphere", impostor.half_sphere ? 1 : 0);
        material.SetFloat("_Cutoff", impostor.cutoff);
        material.SetFloat("_Roughness", impostor.roughness);
        material.SetFloat("_Metallic", impostor.metallic);
        var mesh = quad.GetComponent<MeshFilter>().sharedMesh;
        var radius = mesh.bounds.extents.magnitude / Mathf.Sqrt(2);
        material.SetFloat("_Radius", radius);
        // It turns to the eye.
        mesh.bounds = new Bounds(mesh.bounds.center, Vector3.one * 2 * radius);
        context.AddObjectToAsset("impostor", material);
        quad.sharedMaterial = material;
    }
}

// Sets up each FBX that lodscope exported, from the record beside it: its LOD group, materials and colliders.
// A project needs one copy.
using System;
using System.IO;
using System.Linq;
using UnityEditor;
using UnityEngine;
using UnityEngine.Rendering;

class LodscopeImporter : AssetPostprocessor
{
    const string RecordEnding = ".unity.export.json";
    const string TexturesEnding = "_textures";

    [Serializable] class Level { public float screen_relative_transition_height, fade_transition_width; public Impostor impostor; }
    [Serializable] class Impostor
    {
        public string color_map, shape_map, surface_map, glow_map;
        public float view_count, cutoff, roughness, metallic;
        public bool half_sphere;
    }
    [Serializable] class Map { public string role, file, wrap_u, wrap_v; public bool nearest; }
    [Serializable] class Look
    {
        public string name, alpha_mode;
        public float[] color, emissive;
        public float metallic, roughness, normal_scale, occlusion_strength, cutoff;
        public bool double_sided;
        public Map[] maps;
    }
    [Serializable] class Helper { public string name; public bool is_collider; }
    [Serializable] class Record
    {
        public float size, lod_bias;
        public float[] center;
        public Level[] levels;
        public Look[] materials;
        public Helper[] helpers;
    }

    Record Read(string path)
    {
        if (!File.Exists(path)) return null;
        context.DependsOnSourceAsset(path);
        return JsonUtility.FromJson<Record>(File.ReadAllText(path));
    }

    string Folder { get { return Path.GetDirectoryName(assetPath).Replace('\\', '/'); } }

    void OnPreprocessTexture()
    {
        if (!Folder.EndsWith(TexturesEnding)) return;
        var record = Read(Folder.Substring(0, Folder.Length - TexturesEnding.Length) + RecordEnding);
        if (record == null) return;
        var importer = (TextureImporter)assetImporter;
        foreach (var look in record.materials)
            foreach (var map in look.maps.Where(own => assetPath.EndsWith("/" + own.file)))
            {
                importer.textureType = map.role == "normal" ? TextureImporterType.NormalMap : TextureImporterType.Default;
                importer.sRGBTexture = map.role == "color" || map.role == "emissive";
                importer.wrapModeU = Wrap(map.wrap_u);
                importer.wrapModeV = Wrap(map.wrap_v);
                importer.filterMode = map.nearest ? FilterMode.Point : FilterMode.Bilinear;
                importer.mipmapEnabled = true;
                if (map.role != "color" || look.alpha_mode != "mask") continue;
                importer.mipMapsPreserveCoverage = true;
                importer.alphaTestReferenceValue = look.cutoff;
            }
    }

    static TextureWrapMode Wrap(string mode)
    {
        return mode == "clamp" ? TextureWrapMode.Clamp : mode == "mirror" ? TextureWrapMode.Mirror : TextureWrapMode.Repeat;
    }

    void OnPostprocessModel(GameObject model)
    {
        var record = Read(Path.ChangeExtension(assetPath, RecordEnding));
        if (record == null) return;
        foreach (var renderer in model.GetComponentsInChildren<MeshRenderer>(true))
        {
            var helper = record.helpers.FirstOrDefault(own => own.name == renderer.name);
            if (helper == null) continue;
            if (helper.is_collider)
                renderer.gameObject.AddComponent<MeshCollider>().sharedMesh = renderer.GetComponent<MeshFilter>().sharedMesh;
            UnityEngine.Object.DestroyImmediate(renderer);
        }
        var renderers = model.GetComponentsInChildren<Renderer>(true);
        foreach (var material in renderers.SelectMany(own => own.sharedMaterials).Where(own => own != null).Distinct())
        {
            var look = record.materials.FirstOrDefault(own => own.name == material.name);
            // One that the user has extracted or remapped is theirs.
            if (look != null && !AssetDatabase.Contains(material)) Dress(material, look);
        }
        Group(model, renderers, record);
    }

    void Group(GameObject model, Renderer[] renderers, Record record)
    {
        // Unity makes a group for each part, by the names. One decision must hold for the whole object.
        foreach (var own in model.GetComponentsInChildren<LODGroup>(true)) UnityEngine.Object.DestroyImmediate(own);
        var lods = new LOD[record.levels.Length];
        var most = 1f;
        for (var index = 0; index < lods.Length; index++)
        {
            var level = record.levels[index];
            // Unity multiplies an object's size by the bias, so the thresholds undo that. The last one culls.
            most = Mathf.Min(level.screen_relative_transition_height * QualitySettings.lodBias / record.lod_bias, most * 0.999f);
            var own = renderers.Where(renderer => lods.Length == 1 || renderer.name.EndsWith("_LOD" + index)).ToArray();
            if (own.Length == 0) context.LogImportWarning("Level " + index + " of " + assetPath + " did not arrive.");
            lods[index] = new LOD(most, own) { fadeTransitionWidth = level.fade_transition_width };
            if (level.impostor != null && level.impostor.view_count > 0) foreach (var quad in own) DrawAsImpostor(quad, level.impostor);
        }
        var group = model.AddComponent<LODGroup>();
        group.SetLODs(lods);
        // The built-in pipeline's shaders cannot fade, and would draw both levels whole.
        group.fadeMode = GraphicsSettings.currentRenderPipeline != null ? LODFadeMode.CrossFade : LODFadeMode.None;
        group.size = record.size;
        // Unity mirrors X on import.
        group.localReferencePoint = new Vector3(-record.center[0], record.center[1], record.center[2]);
    }

    T Beside<T>(string file) where T : UnityEngine.Object
    {
        if (string.IsNullOrEmpty(file)) return null;
        var path = Folder + "/" + file;
        context.DependsOnArtifact(path);
        return AssetDatabase.LoadAssetAtPath<T>(path);
    }

    // Each value is set under the names of the built-in pipeline's Standard shader and of URP's Lit.
    void Dress(Material material, Look look)
    {
        Action<string, float> number = (name, value) => { if (material.HasProperty(name)) material.SetFloat(name, value); };
        Action<string, bool> keyword = (name, isOn) => { if (isOn) material.EnableKeyword(name); else material.DisableKeyword(name); };
        Func<string, string[], bool> texture = (role, names) =>
        {
            var map = look.maps.FirstOrDefault(own => own.role == role);
            foreach (var name in names.Where(material.HasProperty)) material.SetTexture(name, map == null ? null : Beside<Texture>(map.file));
            return map != null;
        };
        var color = new Color(look.color[0], look.color[1], look.color[2], look.color[3]).gamma;
        foreach (var name in new[] { "_Color", "_BaseColor" }.Where(material.HasProperty)) material.SetColor(name, color);
        texture("color", new[] { "_MainTex", "_BaseMap" });
        keyword("_NORMALMAP", texture("normal", new[] { "_BumpMap" }));
        number("_BumpScale", look.normal_scale);
        // The mask has the factors in it already.
        var hasMask = texture("mask", new[] { "_MetallicGlossMap", "_OcclusionMap" });
        foreach (var name in new[] { "_METALLICGLOSSMAP", "_METALLICSPECGLOSSMAP", "_OCCLUSIONMAP" }) keyword(name, hasMask);
        number("_Metallic", look.metallic);
        number("_OcclusionStrength", look.occlusion_strength);
        foreach (var name in new[] { "_Glossiness", "_GlossMapScale", "_Smoothness" }) number(name, hasMask ? 1 : 1 - look.roughness);
        texture("emissive", new[] { "_EmissionMap" });
        var glows = look.emissive.Max() > 0;
        material.SetColor("_EmissionColor", new Color(look.emissive[0], look.emissive[1], look.emissive[2]));
        keyword("_EMISSION", glows);
        material.globalIlluminationFlags = glows ? MaterialGlobalIlluminationFlags.BakedEmissive : MaterialGlobalIlluminationFlags.EmissiveIsBlack;

        bool isCut = look.alpha_mode == "mask", isBlended = look.alpha_mode == "blend";
        number("_Mode", isBlended ? 2 : isCut ? 1 : 0);
        number("_Surface", isBlended ? 1 : 0);
        number("_AlphaClip", isCut ? 1 : 0);
        number("_Cutoff", look.cutoff);
        number("_SrcBlend", (float)(isBlended ? BlendMode.SrcAlpha : BlendMode.One));
        number("_DstBlend", (float)(isBlended ? BlendMode.OneMinusSrcAlpha : BlendMode.Zero));
        number("_ZWrite", isBlended ? 0 : 1);
        number("_Cull", (float)(look.double_sided ? CullMode.Off : CullMode.Back));
        keyword("_ALPHATEST_ON", isCut);
        keyword("_ALPHABLEND_ON", isBlended);
        keyword("_SURFACE_TYPE_TRANSPARENT", isBlended);
        keyword("_ALPHAPREMULTIPLY_ON", false);
        material.SetOverrideTag("RenderType", isBlended ? "Transparent" : isCut ? "TransparentCutout" : "Opaque");
        material.renderQueue = (int)(isBlended ? RenderQueue.Transparent : isCut ? RenderQueue.AlphaTest : RenderQueue.Geometry);
        if (look.double_sided && !material.HasProperty("_Cull"))
            context.LogImportWarning(look.name + " is double-sided, and " + material.shader.name + " draws one side only.");
        if (!material.HasProperty("_MetallicGlossMap"))
            context.LogImportWarning(material.shader.name + " is neither Standard nor URP's Lit: check the maps of " + look.name + ".");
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

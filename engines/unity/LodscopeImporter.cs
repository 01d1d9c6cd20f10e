// Sets up each FBX that lodscope exported, from the record beside it: its LOD group, materials and colliders.
// A project needs one copy.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text.RegularExpressions;
using UnityEditor;
using UnityEngine;
using UnityEngine.Rendering;

class LodscopeImporter : AssetPostprocessor
{
    const string RecordEnding = ".unity.export.json";
    const string ShaderFile = "Lodscope.shader";
    const int LargestTexturePx = 16384;
    // A texture is named by its hash.
    static readonly Regex TextureName = new Regex(@"_textures/([0-9a-f]{16}\.\w+)");
    // For each texture, the path of a record that uses it. The key is the folder above the textures plus the texture's
    // name.
    static readonly Dictionary<string, string> Users = new Dictionary<string, string>();

    // Unity reimports assets that another version of this importer imported.
    public override uint GetVersion() { return 2; }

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
        public bool double_sided, has_vertex_colors;
        public Map[] maps;
    }
    [Serializable] class Helper { public string name; public bool is_collider; }
    [Serializable] class Record
    {
        public float size, lod_bias, fade_s;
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

    // Finds a record that uses a texture. It may be that of any export below the textures' parent folder.
    Record RecordOfTexture(string name)
    {
        var top = Path.GetDirectoryName(Folder).Replace('\\', '/');
        string path;
        if (!Users.TryGetValue(top + name, out path) || !File.Exists(path) || !File.ReadAllText(path).Contains(name))
            foreach (var recordPath in Directory.GetFiles(top, "*" + RecordEnding, SearchOption.AllDirectories).OrderBy(file => file))
                foreach (Match match in TextureName.Matches(File.ReadAllText(recordPath)))
                    Users[top + match.Groups[1].Value] = recordPath.Replace('\\', '/');
        return Users.TryGetValue(top + name, out path) ? Read(path) : null;
    }

    void OnPreprocessTexture()
    {
        var name = TextureName.Match(assetPath).Groups[1].Value;
        var record = name == "" ? null : RecordOfTexture(name);
        if (record == null || record.materials == null) return;
        var importer = (TextureImporter)assetImporter;
        importer.maxTextureSize = LargestTexturePx;
        importer.npotScale = TextureImporterNPOTScale.None;
        foreach (var look in record.materials)
            foreach (var map in look.maps.Where(entry => entry.file.EndsWith(name)))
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
        // An impostor's heights and normals do not survive compression.
        if (record.levels.Any(level => IsImpostor(level) && level.impostor.shape_map.EndsWith(name)))
            importer.textureCompression = TextureImporterCompression.Uncompressed;
    }

    // JsonUtility makes an empty Impostor where the record has none.
    static bool IsImpostor(Level level) { return level.impostor != null && level.impostor.view_count > 0; }

    void OnPreprocessModel()
    {
        if (Read(Path.ChangeExtension(assetPath, RecordEnding)) == null) return;
        var importer = (ModelImporter)assetImporter;
        // Otherwise a single root would become the prefab's root, and its scale would multiply the LOD group's size.
        importer.preserveHierarchy = true;
#if UNITY_6000_2_OR_NEWER
        // Unity's own levels would add errors that were never measured.
        importer.generateMeshLods = false;
#endif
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
            var helper = record.helpers.FirstOrDefault(entry => entry.name == renderer.name);
            if (helper == null) continue;
            if (helper.is_collider)
                renderer.gameObject.AddComponent<MeshCollider>().sharedMesh = renderer.GetComponent<MeshFilter>().sharedMesh;
            UnityEngine.Object.DestroyImmediate(renderer);
        }
        var renderers = model.GetComponentsInChildren<Renderer>(true);
        foreach (var material in renderers.SelectMany(part => part.sharedMaterials).Where(shared => shared != null).Distinct())
        {
            var look = record.materials.FirstOrDefault(entry => entry.name == material.name);
            // Leave alone a material that the user has extracted or remapped.
            if (look != null && !AssetDatabase.Contains(material)) SetUpMaterial(material, look);
        }
        Group(model, renderers, record);
    }

    void Group(GameObject model, Renderer[] renderers, Record record)
    {
        // Unity makes an LOD group for each part, from the names. Replace them, so that the whole object switches at
        // once.
        foreach (var partGroup in model.GetComponentsInChildren<LODGroup>(true)) UnityEngine.Object.DestroyImmediate(partGroup);
        Func<int, Renderer[]> renderersOf = index => renderers.Where(part => record.levels.Length == 1 || part.name.EndsWith("_LOD" + index)).ToArray();
        var lods = new List<LOD>();
        var most = 1f;
        for (var index = 0; index < record.levels.Length; index++)
        {
            var level = record.levels[index];
            // Unity multiplies an object's size by the bias, so the thresholds undo that. The last one culls.
            most = Mathf.Min(level.screen_relative_transition_height * QualitySettings.lodBias / record.lod_bias, most * 0.999f);
            var levelRenderers = renderersOf(index);
            if (levelRenderers.Length == 0) context.LogImportWarning("Level " + index + " of " + assetPath + " did not arrive.");
            var shader = IsImpostor(level) ? LodscopeShader() : null;
            if (shader != null) foreach (var quad in levelRenderers) DrawAsImpostor(quad, level.impostor, shader);
            if (IsImpostor(level) && shader == null && index > 0)
            {
                context.LogImportWarning("lodscope has no shader for this pipeline, so " + assetPath + " goes without its impostor.");
                foreach (var quad in levelRenderers) UnityEngine.Object.DestroyImmediate(quad.gameObject);
                levelRenderers = lods[index - 1].renderers;
                lods.RemoveAt(index - 1);
            }
            lods.Add(new LOD(most, levelRenderers) { fadeTransitionWidth = level.fade_transition_width });
        }
        var group = model.AddComponent<LODGroup>();
        group.SetLODs(lods.ToArray());
        // The built-in pipeline's shaders cannot fade, and would draw both levels whole.
        group.fadeMode = GraphicsSettings.currentRenderPipeline != null ? LODFadeMode.CrossFade : LODFadeMode.None;
        // The fade then takes LODGroup.crossFadeAnimationDuration, which is one number for the whole game.
        group.animateCrossFading = record.fade_s > 0;
        group.size = record.size;
        // Unity mirrors X on import.
        group.localReferencePoint = new Vector3(-record.center[0], record.center[1], record.center[2]);
    }

    T Beside<T>(string file) where T : UnityEngine.Object
    {
        if (string.IsNullOrEmpty(file)) return null;
        var path = Folder;
        foreach (var step in file.Split('/')) path = step == ".." ? Path.GetDirectoryName(path).Replace('\\', '/') : path + "/" + step;
        context.DependsOnArtifact(path);
        return AssetDatabase.LoadAssetAtPath<T>(path);
    }

    // Lodscope.shader, from the top of the export. Null in HDRP, and in any other pipeline that it has no passes for.
    Shader LodscopeShader()
    {
        var pipeline = GraphicsSettings.currentRenderPipeline;
        if (pipeline != null && !pipeline.GetType().Name.Contains("Universal")) return null;
        var paths = Enumerable.Range(0, Folder.Split('/').Length).Select(steps => string.Concat(Enumerable.Repeat("../", steps)) + ShaderFile);
        return Beside<Shader>(paths.FirstOrDefault(path => File.Exists(Folder + "/" + path)));
    }

    // Unity treats a colour as sRGB unless it is marked as HDR, and a number as sRGB if it is marked as gamma.
    static bool WantsGamma(Material material, string name, bool isColor)
    {
        var flags = material.shader.GetPropertyFlags(material.shader.FindPropertyIndex(name));
        return (flags & ShaderPropertyFlags.Gamma) != 0 || (isColor && (flags & ShaderPropertyFlags.HDR) == 0);
    }

    // Each value is set under the names of the built-in pipeline's Standard shader and of URP's Lit.
    void SetUpMaterial(Material material, Look look)
    {
        // Neither Standard nor Lit reads vertex colours.
        var shader = look.has_vertex_colors ? LodscopeShader() : null;
        if (shader != null) material.shader = shader;
        else if (look.has_vertex_colors) context.LogImportWarning(material.shader.name + " may ignore the vertex colours of " + look.name + ".");
        Action<string, float> number = (name, value) =>
        {
            if (material.HasProperty(name)) material.SetFloat(name, WantsGamma(material, name, false) ? Mathf.LinearToGammaSpace(value) : value);
        };
        Action<string, Color> tint = (name, value) =>
        {
            if (material.HasProperty(name)) material.SetColor(name, WantsGamma(material, name, true) ? value.gamma : value);
        };
        Action<string, bool> keyword = (name, isOn) => { if (isOn) material.EnableKeyword(name); else material.DisableKeyword(name); };
        Func<string, string[], bool> texture = (role, names) =>
        {
            var map = look.maps.FirstOrDefault(entry => entry.role == role);
            foreach (var name in names.Where(material.HasProperty)) material.SetTexture(name, map == null ? null : Beside<Texture>(map.file));
            return map != null;
        };
        foreach (var name in new[] { "_Color", "_BaseColor" }) tint(name, new Color(look.color[0], look.color[1], look.color[2], look.color[3]));
        texture("color", new[] { "_MainTex", "_BaseMap" });
        keyword("_NORMALMAP", texture("normal", new[] { "_BumpMap" }));
        number("_BumpScale", look.normal_scale);
        // The metallic and smoothness factors are already baked into the mask.
        var hasMask = texture("mask", new[] { "_MetallicGlossMap", "_OcclusionMap" });
        foreach (var name in new[] { "_METALLICGLOSSMAP", "_METALLICSPECGLOSSMAP", "_OCCLUSIONMAP" }) keyword(name, hasMask);
        number("_Metallic", hasMask ? 1 : look.metallic);
        number("_OcclusionStrength", look.occlusion_strength);
        foreach (var name in new[] { "_Glossiness", "_GlossMapScale", "_Smoothness" }) number(name, hasMask ? 1 : 1 - look.roughness);
        texture("emissive", new[] { "_EmissionMap" });
        var glows = look.emissive.Max() > 0;
        tint("_EmissionColor", new Color(look.emissive[0], look.emissive[1], look.emissive[2]));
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

    void DrawAsImpostor(Renderer quad, Impostor impostor, Shader shader)
    {
        var material = new Material(shader) { name = "Impostor", enableInstancing = true, renderQueue = (int)RenderQueue.AlphaTest };
        material.EnableKeyword("_IMPOSTOR");
        material.SetTexture("_BaseMap", Beside<Texture>(impostor.color_map));
        material.SetTexture("_ShapeMap", Beside<Texture>(impostor.shape_map));
        material.SetTexture("_SurfaceMap", Beside<Texture>(impostor.surface_map));
        material.SetTexture("_EmissionMap", Beside<Texture>(impostor.glow_map));
        material.SetColor("_EmissionColor", string.IsNullOrEmpty(impostor.glow_map) ? Color.black : Color.white);
        material.SetFloat("_ViewCount", impostor.view_count);
        material.SetFloat("_HalfSphere", impostor.half_sphere ? 1 : 0);
        material.SetFloat("_AlphaClip", 1);
        material.SetFloat("_Cutoff", impostor.cutoff);
        material.SetFloat("_Cull", (float)CullMode.Off);
        material.SetFloat("_Smoothness", 1 - impostor.roughness);
        material.SetFloat("_Metallic", impostor.metallic);
        var mesh = quad.GetComponent<MeshFilter>().sharedMesh;
        var radius = mesh.bounds.extents.magnitude / Mathf.Sqrt(2);
        material.SetFloat("_Radius", radius);
        // The quad turns to face the eye, so its bounds must cover every orientation.
        mesh.bounds = new Bounds(mesh.bounds.center, Vector3.one * 2 * radius);
        context.AddObjectToAsset("impostor", material);
        quad.sharedMaterial = material;
    }
}

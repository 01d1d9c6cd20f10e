// Draws what Unity's own shaders cannot: vertex colours, and the impostors that lodscope bakes. It is for the built-in
// pipeline and for URP 14 or later. It has not been run in Unity.
Shader "lodscope/Lit"
{
    // The properties have the same names as in URP's Lit, where it has them.
    Properties
    {
        [MainTexture] _BaseMap ("Colour", 2D) = "white" {}
        [MainColor] _BaseColor ("Tint", Color) = (1, 1, 1, 1)
        [Normal] _BumpMap ("Normals", 2D) = "bump" {}
        _BumpScale ("Their strength", Float) = 1
        _MetallicGlossMap ("Metalness, occlusion and smoothness", 2D) = "white" {}
        _Metallic ("Metallic", Range(0, 1)) = 0
        _Smoothness ("Smoothness", Range(0, 1)) = 0
        _OcclusionStrength ("Occlusion", Range(0, 1)) = 1
        _EmissionMap ("Emission", 2D) = "white" {}
        _EmissionColor ("Its colour", Color) = (0, 0, 0, 1)
        _Cutoff ("Cutoff", Range(0, 1)) = 0.5
        [HideInInspector] _AlphaClip ("Is cut out", Float) = 0
        [HideInInspector] _Surface ("Is blended", Float) = 0
        [HideInInspector] _SrcBlend ("Source", Float) = 1
        [HideInInspector] _DstBlend ("Destination", Float) = 0
        [HideInInspector] _ZWrite ("Writes depth", Float) = 1
        [HideInInspector] _Cull ("Cull", Float) = 2
        [HideInInspector] _ShapeMap ("An impostor's normal and height", 2D) = "gray" {}
        [HideInInspector] _SurfaceMap ("Its occlusion, roughness and metalness", 2D) = "white" {}
        [HideInInspector] _ViewCount ("Its views along a side", Float) = 12
        [HideInInspector] _HalfSphere ("Is a half sphere", Float) = 0
        [HideInInspector] _Radius ("Half its width", Float) = 1
    }
    SubShader
    {
        PackageRequirements { "com.unity.render-pipelines.universal": "14.0" }
        Tags { "RenderPipeline" = "UniversalPipeline" "RenderType" = "Opaque" "DisableBatching" = "True" }
        Cull [_Cull]
        Pass
        {
            Tags { "LightMode" = "UniversalForwardOnly" }
            Blend [_SrcBlend] [_DstBlend]
            ZWrite [_ZWrite]
            HLSLPROGRAM
            #pragma vertex Vertex
            #pragma fragment LitFragment
            #pragma target 3.5
            #pragma shader_feature_local _IMPOSTOR
            #pragma multi_compile_instancing
            #pragma multi_compile _ LOD_FADE_CROSSFADE
            #pragma multi_compile _ _MAIN_LIGHT_SHADOWS _MAIN_LIGHT_SHADOWS_CASCADE _MAIN_LIGHT_SHADOWS_SCREEN
            #pragma multi_compile _ _ADDITIONAL_LIGHTS
            #pragma multi_compile _ _FORWARD_PLUS _CLUSTER_LIGHT_LOOP
            #pragma multi_compile _ LIGHTMAP_ON
            #pragma multi_compile_fragment _ _ADDITIONAL_LIGHT_SHADOWS
            #pragma multi_compile_fragment _ _SHADOWS_SOFT
            #pragma multi_compile_fragment _ _SCREEN_SPACE_OCCLUSION
            #pragma multi_compile_fog
            #include "LodscopeUniversal.hlsl"
            ENDHLSL
        }
        Pass
        {
            Tags { "LightMode" = "ShadowCaster" }
            ColorMask 0
            HLSLPROGRAM
            #pragma vertex ShadowVertex
            #pragma fragment DepthFragment
            #pragma target 3.5
            #pragma shader_feature_local _IMPOSTOR
            #pragma multi_compile_instancing
            #pragma multi_compile _ LOD_FADE_CROSSFADE
            #pragma multi_compile_vertex _ _CASTING_PUNCTUAL_LIGHT_SHADOW
            #include "LodscopeUniversal.hlsl"
            ENDHLSL
        }
        Pass
        {
            Tags { "LightMode" = "DepthOnly" }
            ColorMask R
            HLSLPROGRAM
            #pragma vertex Vertex
            #pragma fragment DepthFragment
            #pragma target 3.5
            #pragma shader_feature_local _IMPOSTOR
            #pragma multi_compile_instancing
            #pragma multi_compile _ LOD_FADE_CROSSFADE
            #include "LodscopeUniversal.hlsl"
            ENDHLSL
        }
        Pass
        {
            Tags { "LightMode" = "DepthNormalsOnly" }
            HLSLPROGRAM
            #pragma vertex Vertex
            #pragma fragment NormalFragment
            #pragma target 3.5
            #pragma shader_feature_local _IMPOSTOR
            #pragma multi_compile_instancing
            #pragma multi_compile _ LOD_FADE_CROSSFADE
            #include "LodscopeUniversal.hlsl"
            ENDHLSL
        }
    }
    SubShader
    {
        Tags { "RenderType" = "Opaque" "DisableBatching" = "True" }
        Cull [_Cull]
        Blend [_SrcBlend] [_DstBlend]
        ZWrite [_ZWrite]
        CGPROGRAM
        #pragma surface Surface Standard vertex:Vertex addshadow fullforwardshadows keepalpha
        #pragma target 3.5
        #pragma shader_feature_local _IMPOSTOR
        #define LODSCOPE_WORLD_TO_OBJECT unity_WorldToObject
        #include "LodscopeSurface.hlsl"

        struct Input { float3 place; float4 tint; };

        void Vertex(inout appdata_full corner, out Input pixel)
        {
            lodscope_vertex(corner.vertex.xyz, corner.normal, corner.tangent, corner.texcoord.xy, corner.color, pixel.place, pixel.tint);
        }

        void Surface(Input pixel, inout SurfaceOutputStandard surface)
        {
            LodscopePoint shaded = lodscope_point(pixel.place, pixel.tint);
            surface.Albedo = shaded.color.rgb;
            surface.Alpha = shaded.color.a;
            surface.Normal = shaded.normal;
            surface.Emission = shaded.glow;
            surface.Metallic = shaded.metallic;
            surface.Smoothness = shaded.smoothness;
            surface.Occlusion = shaded.occlusion;
        }
        ENDCG
    }
}

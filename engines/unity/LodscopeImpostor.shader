// Draws an impostor that lodscope baked, in the built-in render pipeline. It has not been run in Unity.
Shader "lodscope/Impostor"
{
    Properties
    {
        _ColorMap ("Colour", 2D) = "white" {}
        _ShapeMap ("Normal and height", 2D) = "gray" {}
        _SurfaceMap ("Occlusion, roughness and metalness", 2D) = "white" {}
        _GlowMap ("Emission", 2D) = "black" {}
        _ViewCount ("Views along a side", Float) = 12
        _HalfSphere ("Half sphere", Float) = 0
        _Radius ("Half the quad's width", Float) = 1
        _Cutoff ("Cutoff", Range(0, 1)) = 0.5
        _Roughness ("Roughness", Range(0, 1)) = 1
        _Metallic ("Metallic", Range(0, 1)) = 0
    }
    SubShader
    {
        Tags { "Queue" = "AlphaTest" "RenderType" = "TransparentCutout" "DisableBatching" = "True" }
        Cull Off
        CGPROGRAM
        #pragma surface surf Standard vertex:vert addshadow nolightmap
        #pragma target 3.5
        #define vec2 float2
        #define vec3 float3
        #define vec4 float4

        sampler2D _ColorMap, _ShapeMap, _SurfaceMap, _GlowMap;
        float4 _ColorMap_TexelSize;
        float _ViewCount, _HalfSphere, _Radius, _Cutoff, _Roughness, _Metallic;

        float4 read(sampler2D map, float2 uv, float lod) { return tex2Dlod(map, float4(uv.x, 1.0 - uv.y, 0.0, lod)); }
        float4 impostor_color(float2 uv, float lod) { return read(_ColorMap, uv, lod); }
        float4 impostor_shape(float2 uv, float lod) { return read(_ShapeMap, uv, lod); }
        float3 impostor_surface(float2 uv, float lod) { return read(_SurfaceMap, uv, lod).rgb; }
        float3 impostor_glow(float2 uv, float lod) { return read(_GlowMap, uv, lod).rgb; }

// IMPOSTOR_GLSL

        struct Input { float3 onQuad; float3 toEye; };

        // The quad's tangent space is the impostor's own, however the import has turned or mirrored it.
        void vert(inout appdata_full v, out Input o)
        {
            UNITY_INITIALIZE_OUTPUT(Input, o);
            float3x3 axes = float3x3(v.tangent.xyz, cross(v.normal, v.tangent.xyz) * v.tangent.w, v.normal);
            float2 corner = v.texcoord.xy * 2.0 - 1.0;
            float3 center = v.vertex.xyz - mul(float3(corner, 0.0), axes) * _Radius;
            bool isOrthographic = UNITY_MATRIX_P[3][3] == 1.0;
            float4 eye = mul(unity_WorldToObject, mul(UNITY_MATRIX_I_V, isOrthographic ? float4(0, 0, 1, 0) : float4(0, 0, 0, 1)));
            o.toEye = mul(axes, isOrthographic ? normalize(eye.xyz) * 10000.0 : (eye.xyz - center) / _Radius);
            o.onQuad = impostor_corner(corner, o.toEye, _HalfSphere > 0.5);
            v.vertex.xyz = center + mul(o.onQuad, axes) * _Radius;
        }

        void surf(Input i, inout SurfaceOutputStandard o)
        {
            float blur = max(length(ddx(i.onQuad)), length(ddy(i.onQuad)));
            ImpostorPoint seen = impostor_point(i.onQuad, i.toEye, blur, _ViewCount, _ColorMap_TexelSize.z / _ViewCount, _HalfSphere > 0.5);
            clip(seen.color.a - _Cutoff);
            o.Albedo = seen.color.rgb;
            o.Normal = seen.normal;
            o.Occlusion = seen.surface.r;
            o.Smoothness = 1.0 - seen.surface.g * _Roughness;
            o.Metallic = seen.surface.b * _Metallic;
            o.Emission = seen.glow;
        }
        ENDCG
    }
}

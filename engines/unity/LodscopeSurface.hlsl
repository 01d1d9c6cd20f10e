// What Lodscope.shader draws, in any pipeline: a material that has vertex colours, or an impostor.
#ifndef LODSCOPE_SURFACE
#define LODSCOPE_SURFACE

#define vec2 float2
#define vec3 float3
#define vec4 float4

sampler2D _BaseMap, _BumpMap, _MetallicGlossMap, _EmissionMap, _ShapeMap, _SurfaceMap;
CBUFFER_START(UnityPerMaterial)
float4 _BaseColor, _EmissionColor, _BaseMap_TexelSize;
float _BumpScale, _Metallic, _Smoothness, _OcclusionStrength, _Cutoff, _AlphaClip, _Surface;
float _ViewCount, _HalfSphere, _Radius;
CBUFFER_END

float4 lodscope_read(sampler2D map, float2 uv, float lod) { return tex2Dlod(map, float4(uv.x, 1.0 - uv.y, 0.0, lod)); }
float4 impostor_color(float2 uv, float lod) { return lodscope_read(_BaseMap, uv, lod); }
float4 impostor_shape(float2 uv, float lod) { return lodscope_read(_ShapeMap, uv, lod); }
float3 impostor_surface(float2 uv, float lod) { return lodscope_read(_SurfaceMap, uv, lod).rgb; }
float3 impostor_glow(float2 uv, float lod) { return lodscope_read(_EmissionMap, uv, lod).rgb; }

// IMPOSTOR_GLSL

struct LodscopePoint
{
    float4 color;
    // In tangent space.
    float3 normal;
    float3 glow;
    float metallic, smoothness, occlusion;
};

// Turns an impostor to face the eye. For an impostor, `place` and `tint` become the point on its quad and the eye.
// Otherwise they are the UV and the vertex colour.
void lodscope_vertex(inout float3 position, float3 normal, float4 tangent, float2 uv, float4 color, out float3 place, out float4 tint)
{
#ifdef _IMPOSTOR
    // The quad's tangent space is the impostor's own, however the import has turned or mirrored it.
    float3x3 axes = float3x3(tangent.xyz, cross(normal, tangent.xyz) * tangent.w, normal);
    float2 corner = uv * 2.0 - 1.0;
    float3 center = position - mul(float3(corner, 0.0), axes) * _Radius;
    bool isOrthographic = UNITY_MATRIX_P[3][3] == 1.0;
    float4 eye = mul(LODSCOPE_WORLD_TO_OBJECT, mul(UNITY_MATRIX_I_V, isOrthographic ? float4(0, 0, 1, 0) : float4(0, 0, 0, 1)));
    tint = float4(mul(axes, isOrthographic ? normalize(eye.xyz) * 10000.0 : (eye.xyz - center) / _Radius), 1.0);
    place = impostor_corner(corner, tint.xyz, _HalfSphere > 0.5);
    position = center + mul(place, axes) * _Radius;
#else
    place = float3(uv, 0.0);
    tint = color;
#endif
}

LodscopePoint lodscope_point(float3 place, float4 tint)
{
    LodscopePoint shaded;
#ifdef _IMPOSTOR
    float blur = max(length(ddx(place)), length(ddy(place)));
    ImpostorPoint seen = impostor_point(place, tint.xyz, blur, _ViewCount, _BaseMap_TexelSize.z / _ViewCount, _HalfSphere > 0.5);
    shaded.color = seen.color;
    shaded.normal = seen.normal;
    shaded.glow = seen.glow * _EmissionColor.rgb;
    shaded.metallic = seen.surface.b * _Metallic;
    shaded.smoothness = 1.0 - seen.surface.g * (1.0 - _Smoothness);
    shaded.occlusion = seen.surface.r;
#else
    float4 mask = tex2D(_MetallicGlossMap, place.xy);
    #ifdef UNITY_COLORSPACE_GAMMA
    tint.rgb = pow(abs(tint.rgb), 1.0 / 2.2);
    #endif
    // Ignore the vertex colour's alpha, which may be a wind weight.
    shaded.color = tex2D(_BaseMap, place.xy) * _BaseColor * float4(tint.rgb, 1.0);
    shaded.normal = normalize(UnpackNormal(tex2D(_BumpMap, place.xy)) * float3(_BumpScale, _BumpScale, 1.0));
    shaded.glow = tex2D(_EmissionMap, place.xy).rgb * _EmissionColor.rgb;
    shaded.metallic = mask.r * _Metallic;
    shaded.smoothness = mask.a * _Smoothness;
    shaded.occlusion = lerp(1.0, mask.g, _OcclusionStrength);
#endif
    clip(shaded.color.a - _Cutoff * _AlphaClip);
    shaded.color.a = lerp(1.0, shaded.color.a, _Surface);
    return shaded;
}

#endif

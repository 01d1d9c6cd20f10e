// The passes of Lodscope.shader in the Universal Render Pipeline.
#include "Packages/com.unity.render-pipelines.universal/ShaderLibrary/Core.hlsl"
#include "Packages/com.unity.render-pipelines.universal/ShaderLibrary/Lighting.hlsl"
#ifdef LOD_FADE_CROSSFADE
#include "Packages/com.unity.render-pipelines.universal/ShaderLibrary/LODCrossFade.hlsl"
#endif
#define LODSCOPE_WORLD_TO_OBJECT GetWorldToObjectMatrix()
#include "LodscopeSurface.hlsl"

// The pipeline sets these for the light whose shadow is drawn.
float3 _LightDirection, _LightPosition;

struct Corner
{
    float3 position : POSITION;
    float3 normal : NORMAL;
    float4 tangent : TANGENT;
    float2 uv : TEXCOORD0;
    float2 lightmapUv : TEXCOORD1;
    float4 color : COLOR;
    UNITY_VERTEX_INPUT_INSTANCE_ID
};

struct Pixel
{
    float4 onScreen : SV_POSITION;
    float3 position : TEXCOORD0;
    float3 normal : TEXCOORD1;
    float4 tangent : TEXCOORD2;
    float3 place : TEXCOORD3;
    float4 tint : TEXCOORD4;
    float3 lightmapUvAndFog : TEXCOORD5;
    UNITY_VERTEX_INPUT_INSTANCE_ID
    UNITY_VERTEX_OUTPUT_STEREO
};

Pixel Vertex(Corner corner)
{
    Pixel pixel = (Pixel)0;
    UNITY_SETUP_INSTANCE_ID(corner);
    UNITY_TRANSFER_INSTANCE_ID(corner, pixel);
    UNITY_INITIALIZE_VERTEX_OUTPUT_STEREO(pixel);
    lodscope_vertex(corner.position, corner.normal, corner.tangent, corner.uv, corner.color, pixel.place, pixel.tint);
    pixel.position = TransformObjectToWorld(corner.position);
    pixel.normal = TransformObjectToWorldNormal(corner.normal);
    pixel.tangent = float4(TransformObjectToWorldDir(corner.tangent.xyz), corner.tangent.w * GetOddNegativeScale());
    pixel.onScreen = TransformWorldToHClip(pixel.position);
    pixel.lightmapUvAndFog = float3(corner.lightmapUv * unity_LightmapST.xy + unity_LightmapST.zw, ComputeFogFactor(pixel.onScreen.z));
    return pixel;
}

Pixel ShadowVertex(Corner corner)
{
    Pixel pixel = Vertex(corner);
#ifdef _CASTING_PUNCTUAL_LIGHT_SHADOW
    float3 toLight = normalize(_LightPosition - pixel.position);
#else
    float3 toLight = _LightDirection;
#endif
    pixel.onScreen = TransformWorldToHClip(ApplyShadowBias(pixel.position, pixel.normal, toLight));
    // Clamp to the near plane, so that geometry in front of the shadow map's range still casts a shadow.
#if UNITY_REVERSED_Z
    pixel.onScreen.z = min(pixel.onScreen.z, pixel.onScreen.w * UNITY_NEAR_CLIP_VALUE);
#else
    pixel.onScreen.z = max(pixel.onScreen.z, pixel.onScreen.w * UNITY_NEAR_CLIP_VALUE);
#endif
    return pixel;
}

// The surface at a pixel, with its normal in world space.
LodscopePoint Seen(Pixel pixel, bool isFront)
{
    UNITY_SETUP_INSTANCE_ID(pixel);
    UNITY_SETUP_STEREO_EYE_INDEX_POST_VERTEX(pixel);
#ifdef LOD_FADE_CROSSFADE
    LODFadeCrossFade(pixel.onScreen);
#endif
    LodscopePoint shaded = lodscope_point(pixel.place, pixel.tint);
    float3x3 axes = float3x3(pixel.tangent.xyz, cross(pixel.normal, pixel.tangent.xyz) * pixel.tangent.w, pixel.normal);
    shaded.normal = normalize(mul(shaded.normal, axes));
#ifndef _IMPOSTOR
    shaded.normal *= isFront ? 1.0 : -1.0;
#endif
    return shaded;
}

float4 NormalFragment(Pixel pixel, bool isFront : SV_IsFrontFace) : SV_Target
{
    return float4(Seen(pixel, isFront).normal, 0.0);
}

float4 DepthFragment(Pixel pixel, bool isFront : SV_IsFrontFace) : SV_Target
{
    Seen(pixel, isFront);
    return pixel.onScreen.zzzz;
}

float4 LitFragment(Pixel pixel, bool isFront : SV_IsFrontFace) : SV_Target
{
    LodscopePoint shaded = Seen(pixel, isFront);
    InputData place = (InputData)0;
    place.positionWS = pixel.position;
    place.normalWS = shaded.normal;
    place.viewDirectionWS = GetWorldSpaceNormalizeViewDir(pixel.position);
    place.shadowCoord = TransformWorldToShadowCoord(pixel.position);
    place.normalizedScreenSpaceUV = GetNormalizedScreenSpaceUV(pixel.onScreen);
    place.shadowMask = float4(1.0, 1.0, 1.0, 1.0);
#ifdef LIGHTMAP_ON
    place.bakedGI = SampleLightmap(pixel.lightmapUvAndFog.xy, shaded.normal);
#else
    place.bakedGI = SampleSH(shaded.normal);
#endif
    SurfaceData surface = (SurfaceData)0;
    surface.albedo = shaded.color.rgb;
    surface.alpha = shaded.color.a;
    surface.metallic = shaded.metallic;
    surface.smoothness = shaded.smoothness;
    surface.occlusion = shaded.occlusion;
    surface.emission = shaded.glow;
    return float4(MixFog(UniversalFragmentPBR(place, surface).rgb, pixel.lightmapUvAndFog.z), shaded.color.a);
}

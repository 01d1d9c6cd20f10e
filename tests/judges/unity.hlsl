// Typed stubs of the Unity names that our shader uses. They do nothing.
#define CBUFFER_START(name) cbuffer name {
#define CBUFFER_END };
#define UNITY_VERTEX_INPUT_INSTANCE_ID
#define UNITY_VERTEX_OUTPUT_STEREO
#define UNITY_SETUP_INSTANCE_ID(data)
#define UNITY_TRANSFER_INSTANCE_ID(from, to)
#define UNITY_INITIALIZE_VERTEX_OUTPUT_STEREO(data)
#define UNITY_SETUP_STEREO_EYE_INDEX_POST_VERTEX(data)
#define UNITY_NEAR_CLIP_VALUE 1.0

float4x4 UNITY_MATRIX_P, UNITY_MATRIX_I_V, unity_WorldToObject;
float4 unity_LightmapST;
float3 UnpackNormal(float4 texel) { return texel.xyz; }

// The built-in pipeline.
struct appdata_full { float4 vertex : POSITION; float4 tangent : TANGENT; float3 normal : NORMAL; float4 texcoord : TEXCOORD0; float4 color : COLOR; };
struct SurfaceOutputStandard { float3 Albedo, Normal, Emission; float Metallic, Smoothness, Occlusion, Alpha; };

// URP.
struct InputData { float3 positionWS, normalWS, viewDirectionWS, bakedGI; float4 shadowCoord, shadowMask; float2 normalizedScreenSpaceUV; };
struct SurfaceData { float3 albedo, emission; float metallic, smoothness, occlusion, alpha; };
float4x4 GetWorldToObjectMatrix() { return unity_WorldToObject; }
float GetOddNegativeScale() { return 1.0; }
float3 TransformObjectToWorld(float3 position) { return position; }
float3 TransformObjectToWorldDir(float3 direction) { return direction; }
float3 TransformObjectToWorldNormal(float3 normal) { return normal; }
float4 TransformWorldToHClip(float3 position) { return position.xyzz; }
float4 TransformWorldToShadowCoord(float3 position) { return position.xyzz; }
float3 GetWorldSpaceNormalizeViewDir(float3 position) { return position; }
float2 GetNormalizedScreenSpaceUV(float4 onScreen) { return onScreen.xy; }
float3 ApplyShadowBias(float3 position, float3 normal, float3 toLight) { return position; }
float ComputeFogFactor(float depth) { return depth; }
float3 MixFog(float3 color, float fog) { return color; }
float3 SampleSH(float3 normal) { return normal; }
float3 SampleLightmap(float2 uv, float3 normal) { return normal; }
void LODFadeCrossFade(float4 onScreen) {}
float4 UniversalFragmentPBR(InputData place, SurfaceData surface) { return surface.albedo.xyzz; }

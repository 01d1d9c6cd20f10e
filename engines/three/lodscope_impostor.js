// Draws the impostors that lodscope baked, with three.js's WebGLRenderer.
import { DoubleSide, Mesh, MeshDepthMaterial, MeshStandardMaterial, RGBADepthPacking } from 'three';

const SHARED = `
uniform sampler2D color_map, shape_map, surface_map, glow_map;
uniform float view_count;
uniform bool half_sphere, has_surface_map, has_glow_map;
varying vec3 v_on_quad;
flat varying vec3 v_to_eye;
flat varying mat3 v_view_from_sphere;

vec4 impostor_color(vec2 uv, float lod) { return textureLod(color_map, uv, lod); }
vec4 impostor_shape(vec2 uv, float lod) { return textureLod(shape_map, uv, lod); }
vec3 impostor_surface(vec2 uv, float lod) { return has_surface_map ? textureLod(surface_map, uv, lod).rgb : vec3(1.0); }
vec3 impostor_glow(vec2 uv, float lod) { return has_glow_map ? textureLod(glow_map, uv, lod).rgb : vec3(0.0); }

// IMPOSTOR_GLSL
`;

const FACE_THE_EYE = `
mat4 view_from_sphere = modelViewMatrix;
#ifdef USE_INSTANCING
view_from_sphere *= instanceMatrix;
#endif
mat4 sphere_from_view = inverse(view_from_sphere);
v_view_from_sphere = mat3(view_from_sphere);
v_to_eye = projectionMatrix[3][3] == 1.0 ? normalize(sphere_from_view[2].xyz) * 10000.0 : sphere_from_view[3].xyz;
v_on_quad = impostor_corner(position.xy, v_to_eye, half_sphere);
vec3 transformed = v_on_quad;
`;

const LOOK = `
float blur = max(length(dFdx(v_on_quad)), length(dFdy(v_on_quad)));
float view_px = float(textureSize(color_map, 0).x) / view_count;
ImpostorPoint seen = impostor_point(v_on_quad, v_to_eye, blur, view_count, view_px, half_sphere);
diffuseColor *= seen.color;
`;

/** The GLSL that replaces each of three.js's shader chunks. */
const LIT = {
  map_fragment: LOOK,
  roughnessmap_fragment: 'float roughnessFactor = roughness * seen.surface.g;',
  metalnessmap_fragment: 'float metalnessFactor = metalness * seen.surface.b;',
  normal_fragment_maps: 'normal = normalize(v_view_from_sphere * seen.normal);',
  emissivemap_fragment: 'totalEmissiveRadiance = seen.glow;',
  aomap_fragment: `
    reflectedLight.indirectDiffuse *= seen.surface.r;
    #if !defined(USE_LOGARITHMIC_DEPTH_BUFFER) && !defined(USE_REVERSED_DEPTH_BUFFER)
    vec4 clip = projectionMatrix * vec4(v_view_from_sphere * (seen.place - v_on_quad) - vViewPosition, 1.0);
    gl_FragDepth = clip.z / clip.w * 0.5 + 0.5;
    #endif`,
};

/**
 * @template {import('three').Material} T
 * @param {T} material
 * @param {MeshStandardMaterial} baked The material that was loaded, which has the maps.
 * @param {Record<string, string>} chunks
 * @returns {T}
 */
function patched(material, baked, chunks) {
  /** @type {{ frames: number, is_half: boolean }} */
  const layout = baked.userData.lodscope_impostor;
  const values = {
    color_map: baked.map,
    shape_map: baked.aoMap,
    surface_map: baked.roughnessMap,
    glow_map: baked.emissiveMap,
    has_surface_map: Boolean(baked.roughnessMap),
    has_glow_map: Boolean(baked.emissiveMap),
    view_count: layout.frames,
    half_sphere: layout.is_half,
  };
  material.alphaTest = baked.alphaTest;
  material.side = DoubleSide;
  material.onBeforeCompile = (shader) => {
    for (const [name, value] of Object.entries(values)) shader.uniforms[name] = { value };
    shader.vertexShader = SHARED + shader.vertexShader.replace('#include <begin_vertex>', FACE_THE_EYE);
    shader.fragmentShader = `uniform mat4 projectionMatrix;${SHARED}${shader.fragmentShader}`;
    for (const [name, code] of Object.entries(chunks)) {
      shader.fragmentShader = shader.fragmentShader.replace(`#include <${name}>`, code);
    }
  };
  return material;
}

/** The shadow material for each impostor material. @type {WeakMap<object, import('three').Material>} */
const casters = new WeakMap();

/** Gives an impostor its shadow material, which a cloned mesh loses. @param {Mesh} node @returns {void} */
export function castImpostorShadow(node) {
  node.customDepthMaterial ??= casters.get(node.material);
}

/**
 * Gives every impostor below `root` its shader. An impostor can cast a shadow, but receives none.
 * @param {import('three').Object3D} root
 * @returns {void}
 */
export function drawImpostors(root) {
  root.traverse((node) => {
    if (!(node instanceof Mesh) || !node.material.userData?.lodscope_impostor) return;
    /** @type {MeshStandardMaterial} */
    const baked = node.material;
    const lit = new MeshStandardMaterial({ roughness: baked.roughness, metalness: baked.metalness });
    node.material = patched(lit, baked, LIT);
    casters.set(lit, patched(new MeshDepthMaterial({ depthPacking: RGBADepthPacking }), baked, { map_fragment: LOOK }));
    castImpostorShadow(node);
    node.receiveShadow = false;
  });
}

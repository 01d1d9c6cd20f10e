// The prelude of both stages of the mesh shader. For an impostor, the shared impostor code follows it.
uniform sampler2D base_map, normal_map, surface_map, occlusion_map, emissive_map;

#ifdef IMPOSTOR
uniform mat4 mesh_from_sphere;

// three-d stores images bottom up.
#define READ(map) textureLod(map, vec2(uv.x, 1.0 - uv.y), lod)

vec4 impostor_color(vec2 uv, float lod) {
    return pow(READ(base_map), vec4(2.2, 2.2, 2.2, 1.0));
}

vec4 impostor_shape(vec2 uv, float lod) {
    return READ(occlusion_map);
}

vec3 impostor_surface(vec2 uv, float lod) {
#ifdef SURFACE_MAP
    return READ(surface_map).rgb;
#else
    return vec3(1.0);
#endif
}

vec3 impostor_glow(vec2 uv, float lod) {
#ifdef EMISSIVE_MAP
    return pow(READ(emissive_map).rgb, vec3(2.2));
#else
    return vec3(1.0);
#endif
}
#endif

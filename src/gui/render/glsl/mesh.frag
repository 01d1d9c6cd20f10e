// Each *_MAP feature is defined as the UV set that the map uses.
uniform mat3 world_from_rig;
uniform vec4 base_color;
uniform vec3 emissive;
uniform float exposure;
uniform float metallic;
uniform float roughness;
uniform float normal_scale;
uniform float occlusion_strength;
uniform vec2 alpha_range;
uniform float least_marked;
uniform vec3 heat[5];
uniform mat3 base_map_transform, normal_map_transform, surface_map_transform, occlusion_map_transform, emissive_map_transform;

in vec3 v_position;
in vec3 v_normal;
in vec4 v_tangent;
in vec2 v_uv0;
in vec2 v_uv1;
in vec4 v_color;
out vec4 result;
#ifdef IMPOSTOR
uniform mat4 clip_from_eye;
uniform float frame_px;
in vec3 v_on_quad;
flat in vec3 v_to_eye;
flat in mat3 v_eye_from_sphere;
ImpostorPoint seen;
#endif

// three-d stores images bottom up.
vec2 place(mat3 transform, vec2 uv) {
    vec2 moved = (transform * vec3(uv, 1.0)).xy;
    return vec2(moved.x, 1.0 - moved.y);
}

vec3 linear(vec3 srgb) {
    return pow(srgb, vec3(2.2));
}

vec3 surface_normal() {
#ifdef IMPOSTOR
    return normalize(v_eye_from_sphere * seen.normal);
#endif
    vec3 across = normalize(dFdx(v_position)), along = normalize(dFdy(v_position));
#ifdef NORMALS
    vec3 normal = normalize(gl_FrontFacing ? v_normal : -v_normal);
#else
    vec3 normal = normalize(cross(across, along));
#endif
#ifdef NORMAL_MAP
    vec2 uv = place(normal_map_transform, NORMAL_MAP);
#ifdef TANGENTS
    vec3 tangent = gl_FrontFacing ? v_tangent.xyz : -v_tangent.xyz;
    vec3 bitangent = cross(normal, v_tangent.xyz) * v_tangent.w;
#else
    // With no tangents, derive them from how the UVs change over the screen.
    vec2 uv_x = dFdx(uv) / length(dFdx(v_position)), uv_y = dFdy(uv) / length(dFdy(v_position));
    vec3 perp_y = cross(along, normal), perp_x = cross(normal, across);
    vec3 tangent = perp_y * uv_x.x + perp_x * uv_y.x, bitangent = perp_y * uv_x.y + perp_x * uv_y.y;
    tangent *= inversesqrt(max(dot(tangent, tangent), 1e-30));
    bitangent *= inversesqrt(max(dot(bitangent, bitangent), 1e-30));
#endif
    vec3 bump = texture(normal_map, uv).xyz * 2.0 - 1.0;
    normal = normalize((tangent * bump.x + bitangent * bump.y) * normal_scale + normal * max(bump.z, 0.01));
#endif
    return normal;
}

// A studio: a bright ceiling over a dark floor, with a horizon that blurs as the surface gets rougher.
vec3 surroundings(vec3 direction, float blur) {
    float width = 0.1 + blur;
    return mix(vec3(0.13, 0.125, 0.12), vec3(0.5, 0.52, 0.56), smoothstep(-width, width, direction.y));
}

// A metal has no diffuse light and shows only reflections, so it also reflects a ring of studio light panels.
vec3 reflected(vec3 direction, float rough, float metal) {
    float panels = cos(4.0 * atan(direction.z, direction.x + 1e-6)) * (1.0 - direction.y * direction.y) * (1.0 - rough) * (1.0 - rough);
    return surroundings(direction, rough) + metal * 0.42 * (1.0 + panels);
}

vec3 light(vec3 from, vec3 power, vec3 normal, vec3 to_eye, vec3 diffuse, vec3 specular, float rough) {
    vec3 to_light = world_from_rig * normalize(from), halfway = normalize(to_light + to_eye);
    float a2 = rough * rough * rough * rough, facing = max(dot(normal, halfway), 0.0);
    float lobe = facing * facing * (a2 - 1.0) + 1.0, edge = max(dot(to_light, halfway), 0.32);
    // GGX, with Kelemen's cheap stand-in for its shadowing term.
    return power * max(dot(normal, to_light), 0.0) * (diffuse + specular * a2 / (4.0 * lobe * lobe * edge * edge));
}

vec3 lit(vec3 albedo) {
#ifdef TINTED
    float metal = 0.0, rough = 0.7;
#else
    float metal = metallic, rough = roughness;
#endif
#ifdef IMPOSTOR
    rough *= seen.surface.g;
    metal *= seen.surface.b;
#elif defined(SURFACE_MAP)
    vec3 surface = texture(surface_map, place(surface_map_transform, SURFACE_MAP)).rgb;
    rough *= surface.g;
    metal *= surface.b;
#endif
#ifdef IMPOSTOR
    float ambient = seen.surface.r;
#elif defined(OCCLUSION_MAP)
    float ambient = mix(1.0, texture(occlusion_map, place(occlusion_map_transform, OCCLUSION_MAP)).r, occlusion_strength);
#else
    float ambient = 1.0;
#endif
    rough = clamp(rough, 0.2, 1.0);
    vec3 normal = surface_normal(), to_eye = -normalize(v_position);
    vec3 diffuse = albedo * (1.0 - metal), specular = mix(vec3(0.04), albedo, metal);
    float grazing = pow(1.0 - clamp(dot(normal, to_eye), 0.0, 1.0), 5.0) * (1.0 - rough);
    return diffuse * surroundings(normal, 1.0) * 0.75 * ambient
        + mix(specular, vec3(1.0), grazing * 0.6) * reflected(reflect(-to_eye, normal), rough, metal) * ambient
        + light(vec3(-0.55, 0.65, 0.6), vec3(0.85, 0.82, 0.76), normal, to_eye, diffuse, specular, rough)
        + light(vec3(0.8, -0.05, 0.55), vec3(0.17, 0.19, 0.22), normal, to_eye, diffuse, specular, rough)
        + light(vec3(0.5, 0.45, -0.75), vec3(0.4), normal, to_eye, diffuse, specular, rough);
}

// 32 squares across a texture, tinted by UV position, so that a seam shows as well as a stretch.
vec3 checker(vec2 uv) {
    vec2 wave = abs(fract(uv * 16.0 + 0.25) - 0.5) - 0.25;
    vec2 side = clamp(wave / max(fwidth(uv) * 8.0, 1e-6), -1.0, 1.0);
    return mix(vec3(0.55), vec3(fract(uv), 0.5), 0.6) * (0.65 + 0.45 * side.x * side.y);
}

void main() {
#if defined(IMPOSTOR) && !defined(WIRES)
    float blur = max(length(dFdx(v_on_quad)), length(dFdy(v_on_quad)));
    seen = impostor_point(v_on_quad, v_to_eye, blur, IMPOSTOR, frame_px, IS_HALF);
    if (seen.color.a < alpha_range.x) discard;
    vec4 clip = clip_from_eye * vec4(v_position + v_eye_from_sphere * (seen.place - v_on_quad), 1.0);
    gl_FragDepth = clip.z / clip.w * 0.5 + 0.5;
#endif
#ifdef WIRES
    result = vec4(0.03, 0.04, 0.06, 0.42);
#elif defined(MARKS)
#ifdef UVS
    if (v_uv0.x <= least_marked) discard;
#endif
#ifdef PAINT
    result = vec4(pow(v_color.rgb, vec3(1.0 / 2.2)), 0.55 * v_color.a);
#else
    result = vec4(pow(v_color.rgb, vec3(1.0 / 2.2)), 1.0);
#endif
#elif defined(SHOW_HEAT)
    float step = clamp(v_uv0.x, 0.0, 1.0) * 3.999;
    float facing = abs(dot(surface_normal(), normalize(v_position)));
    result = vec4(mix(heat[int(step)], heat[int(step) + 1], fract(step)) * (0.7 + 0.3 * facing), 1.0);
#else
    vec4 albedo = base_color;
#ifdef IMPOSTOR
    albedo.rgb *= seen.color.rgb;
#elif defined(BASE_MAP)
    vec4 texel = texture(base_map, place(base_map_transform, BASE_MAP));
    albedo *= vec4(linear(texel.rgb), texel.a);
#endif
#ifdef TINTED
    albedo.rgb = v_color.rgb;
#else
    albedo *= v_color;
#endif
#if defined(SHOW_CHECKER) && defined(UVS)
    albedo.rgb = checker(v_uv0);
#elif defined(SHOW_BACKS)
    if (gl_FrontFacing) albedo.rgb = vec3(0.45);
#endif
#if defined(SHOW_NORMALS)
    vec3 color = linear(surface_normal() * 0.5 + 0.5);
#elif defined(UNLIT)
    vec3 color = albedo.rgb;
#else
    vec3 color = lit(albedo.rgb) * exposure;
#endif
#if defined(IMPOSTOR) && !defined(TINTED)
    color += emissive * seen.glow;
#elif defined(EMISSIVE_MAP)
    color += emissive * linear(texture(emissive_map, place(emissive_map_transform, EMISSIVE_MAP)).rgb);
#elif !defined(TINTED)
    color += emissive;
#endif
#ifdef ALPHA
    if (albedo.a < alpha_range.x || albedo.a >= alpha_range.y) discard;
#endif
    // Leaves colours as they are up to 0.8, and rolls highlights off above that.
    color = min(color, 0.8) + 0.2 * (1.0 - exp(-5.0 * max(color - 0.8, 0.0)));
    result = vec4(pow(color, vec3(1.0 / 2.2)), albedo.a);
#endif
}

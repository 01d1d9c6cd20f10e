// Positions are in a space with the world's axes and the eye at its origin.
uniform mat4 clip_from_eye;
uniform vec2 nudge;
// The wind's phase, and the asset's radius.
uniform vec2 wind;
in vec3 position;
in vec3 normal;
in vec4 tangent;
in vec2 uv0;
in vec2 uv1;
in vec4 color;
in vec4 second_color;
in vec4 row0;
in vec4 row1;
in vec4 row2;
in vec3 instance_color;

out vec3 v_position;
out vec3 v_normal;
out vec4 v_tangent;
out vec2 v_uv0;
out vec2 v_uv1;
out vec4 v_color;
#ifdef IMPOSTOR
// These are in the impostor's own space.
out vec3 v_on_quad;
flat out vec3 v_to_eye;
flat out mat3 v_eye_from_sphere;
#endif

// A triangle wave from -1 to 1 with a period of 1 and rounded corners.
float smooth_triangle(float at) {
    return smoothstep(0.0, 1.0, abs(fract(at) * 2.0 - 1.0)) * 2.0 - 1.0;
}

void main() {
    vec4 point = vec4(position, 1.0);
    v_position = vec3(dot(row0, point), dot(row1, point), dot(row2, point));
#ifdef IMPOSTOR
    mat4 eye_from_sphere = transpose(mat4(row0, row1, row2, vec4(0.0, 0.0, 0.0, 1.0))) * mesh_from_sphere;
    v_eye_from_sphere = mat3(eye_from_sphere);
    v_to_eye = inverse(v_eye_from_sphere) * -eye_from_sphere[3].xyz;
    v_on_quad = impostor_corner((inverse(mesh_from_sphere) * point).xy, v_to_eye, IS_HALF);
    v_position = (eye_from_sphere * vec4(v_on_quad, 1.0)).xyz;
#endif
#ifdef WIND_WEIGHT
    // A slow sway of the whole mesh, plus a flutter that runs through it.
    float lag = dot(position, vec3(0.9, 0.4, 0.7)) / wind.y;
    vec3 sway = vec3(1.0, 0.0, -0.5) * smooth_triangle(wind.x - 0.1 * lag)
        + vec3(0.1, 0.12, 0.15) * smooth_triangle(3.0 * wind.x - lag);
    v_position += sway * (0.16 * wind.y * WIND_WEIGHT);
#endif
    gl_Position = clip_from_eye * vec4(v_position, 1.0);
    gl_PointSize = 3.0;
#ifdef MARKS
    // Marks are drawn slightly nearer along the line of sight, so that the surface they lie on does not hide them.
    gl_Position = clip_from_eye * vec4(v_position * 0.9985, 1.0);
    gl_Position.xy += nudge * gl_Position.w;
    gl_PointSize = 5.0;
#endif
#ifdef NORMALS
    // The cofactor matrix transforms a normal correctly under any scale.
    v_normal = normalize(normal * mat3(cross(row1.xyz, row2.xyz), cross(row2.xyz, row0.xyz), cross(row0.xyz, row1.xyz)));
#endif
#if defined(TANGENTS) && defined(NORMAL_MAP)
    mat3 turn = mat3(row0.xyz, row1.xyz, row2.xyz);
    v_tangent = vec4(normalize(tangent.xyz * turn), tangent.w * sign(dot(row0.xyz, cross(row1.xyz, row2.xyz))));
#endif
#if defined(UVS) && (defined(SHOW_CHECKER) || defined(SHOW_HEAT) || defined(MARKS))
    v_uv0 = uv0;
#endif
#if defined(BASE_MAP) || defined(NORMAL_MAP) || defined(SURFACE_MAP) || defined(OCCLUSION_MAP) || defined(EMISSIVE_MAP)
    v_uv0 = uv0;
    v_uv1 = uv1;
#endif
#if defined(SHOW_COLORS) && defined(COLORS)
    v_color = color;
#elif defined(PAINT)
    v_color = vec4(pow(instance_color, vec3(2.2)), color.a);
#elif defined(TINTED)
    v_color = vec4(pow(instance_color, vec3(2.2)), 1.0);
#elif defined(COLORS)
    v_color = color;
#else
    v_color = vec4(1.0);
#endif
}

// Draws an impostor that lodscope baked. It needs Godot 4.4 or later.
shader_type spatial;
render_mode cull_disabled;

uniform sampler2D color_map : source_color, filter_linear_mipmap;
uniform sampler2D shape_map : filter_linear_mipmap;
uniform sampler2D surface_map : hint_default_white, filter_linear_mipmap;
uniform sampler2D glow_map : source_color, hint_default_black, filter_linear_mipmap;
uniform float view_count;
uniform bool half_sphere;
uniform float cutoff;
uniform float roughness;
uniform float metallic;

varying vec3 v_on_quad;
varying flat vec3 v_to_eye;

vec4 impostor_color(vec2 uv, float lod) { return textureLod(color_map, uv, lod); }
vec4 impostor_shape(vec2 uv, float lod) { return textureLod(shape_map, uv, lod); }
vec3 impostor_surface(vec2 uv, float lod) { return textureLod(surface_map, uv, lod).rgb; }
vec3 impostor_glow(vec2 uv, float lod) { return textureLod(glow_map, uv, lod).rgb; }

// IMPOSTOR_GLSL

void vertex() {
	mat4 sphere_from_view = inverse(VIEW_MATRIX * MODEL_MATRIX);
	bool is_orthographic = PROJECTION_MATRIX[3][3] == 1.0;
	v_to_eye = is_orthographic ? normalize(sphere_from_view[2].xyz) * 10000.0 : sphere_from_view[3].xyz;
	v_on_quad = impostor_corner(VERTEX.xy, v_to_eye, half_sphere);
	VERTEX = v_on_quad;
	NORMAL = normalize(v_to_eye);
}

void fragment() {
	float blur = max(length(dFdx(v_on_quad)), length(dFdy(v_on_quad)));
	float view_px = float(textureSize(color_map, 0).x) / view_count;
	ImpostorPoint seen = impostor_point(v_on_quad, v_to_eye, blur, view_count, view_px, half_sphere);
	mat3 view_from_sphere = mat3(VIEW_MATRIX) * mat3(MODEL_MATRIX);
	ALBEDO = seen.color.rgb;
	ALPHA = seen.color.a;
	ALPHA_SCISSOR_THRESHOLD = cutoff;
	NORMAL = normalize(view_from_sphere * seen.normal);
	AO = seen.surface.r;
	ROUGHNESS = seen.surface.g * roughness;
	METALLIC = seen.surface.b * metallic;
	EMISSION = seen.glow;
	// The eye and a light see different views, whose heights differ a little. The slack keeps that from causing
	// self-shadowing.
	vec3 slack = IN_SHADOW_PASS ? normalize(v_to_eye) * 0.06 : vec3(0.0);
	LIGHT_VERTEX = VERTEX + view_from_sphere * (seen.place - slack - v_on_quad);
	vec4 clip = PROJECTION_MATRIX * vec4(LIGHT_VERTEX, 1.0);
#if CURRENT_RENDERER == RENDERER_COMPATIBILITY
	DEPTH = clip.z / clip.w * 0.5 + 0.5;
#else
	DEPTH = clip.z / clip.w;
#endif
}

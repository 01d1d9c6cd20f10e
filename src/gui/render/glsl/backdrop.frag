// The ground is ray traced, so it never clips or z-fights with a mesh that lies in it. Lengths are in grid steps.
uniform mat3 ray_from_screen;
uniform vec3 eye;
uniform float reach;
uniform float shadow_radius;
uniform vec3 top;
uniform vec3 bottom;
uniform vec3 grid;
in vec2 v_screen;
out vec4 result;

float lines(vec2 at) {
    vec2 pixel = max(fwidth(at), 1e-6);
    vec2 nearness = 1.0 - min(abs(fract(at - 0.5) - 0.5) / pixel, 1.0);
    // Lines that crowd into a few pixels fade, or they would shimmer.
    nearness *= 1.0 - smoothstep(0.08, 0.4, pixel);
    return max(nearness.x, nearness.y);
}

void main() {
    vec3 color = mix(bottom, top, v_screen.y * 0.5 + 0.5);
    vec3 ray = ray_from_screen * vec3(v_screen, 1.0);
    vec2 at = eye.xz - ray.xz * eye.y / min(ray.y, -1e-6);
    float on_ground = float(ray.y < 0.0 && eye.y > 0.0);
    float strength = max(0.45 * lines(at), lines(at / 10.0)) * (1.0 - smoothstep(0.3 * reach, reach, length(at)));
    color = mix(color, grid, on_ground * strength);
    color *= 1.0 - 0.35 * on_ground * (1.0 - smoothstep(0.0, shadow_radius + 1e-6, length(at)));
    result = vec4(color, 1.0);
}

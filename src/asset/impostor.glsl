// lodscope's octahedral impostor. It is drawn in a space where the bounding sphere has radius 1 and Y is up.
// Code before this defines impostor_color, impostor_shape, impostor_surface and impostor_glow, which read its maps.
// It keeps to what GLSL, Godot's language and HLSL have in common.

struct ImpostorPoint {
    vec4 color;
    vec3 normal;
    // Occlusion, roughness and metalness.
    vec3 surface;
    vec3 glow;
    vec3 place;
};

vec2 impostor_folded(vec2 across) {
    return vec2((1.0 - abs(across.y)) * (across.x >= 0.0 ? 1.0 : -1.0), (1.0 - abs(across.x)) * (across.y >= 0.0 ? 1.0 : -1.0));
}

vec3 impostor_right(vec3 direction) {
    return normalize(vec3(direction.z + 0.0001, 0.0, -direction.x));
}

// A half sphere is drawn from below as from level.
vec3 impostor_clamped(vec3 to_eye, bool is_half) {
    vec3 direction = normalize(to_eye);
    return normalize(vec3(direction.x, is_half ? max(direction.y, 0.001) : direction.y, direction.z));
}

// Where a corner of the quad goes, from -1 to 1 each way, so that the quad faces the eye.
vec3 impostor_corner(vec2 corner, vec3 to_eye, bool is_half) {
    vec3 direction = impostor_clamped(to_eye, is_half);
    vec3 right = impostor_right(direction);
    return right * corner.x + cross(direction, right) * corner.y;
}

// What a ray meets. It comes from the eye, which is at to_eye, through on_quad. A pixel is blur wide.
ImpostorPoint impostor_point(vec3 on_quad, vec3 to_eye, float blur, float frames, float frame_px, bool is_half) {
    vec3 direction = impostor_clamped(to_eye, is_half);
    vec3 ray = normalize(direction * length(to_eye) - on_quad);
    vec2 place = direction.xz / (abs(direction.x) + abs(direction.y) + abs(direction.z));
    if (is_half) {
        place = vec2(place.x + place.y, place.y - place.x);
    } else if (direction.y < 0.0) {
        place = impostor_folded(place);
    }
    place = (place * 0.5 + 0.5) * (frames - 1.0);
    vec2 first = clamp(floor(place), 0.0, frames - 2.0);
    vec2 along = place - first;
    // Smaller mipmaps than these would run one view into the next.
    float lod = clamp(log2(blur * frame_px * 0.5) - 0.5, 0.0, log2(frame_px) - 3.0);

    ImpostorPoint sum;
    sum.color = vec4(0.0, 0.0, 0.0, 0.0);
    sum.normal = vec3(0.0, 0.0, 0.0);
    sum.surface = sum.normal;
    sum.glow = sum.normal;
    sum.place = sum.normal;
    for (int view = 0; view < 3; view++) {
        vec2 cell = first;
        float weight = 1.0 - max(along.x, along.y);
        if (view == 1) {
            cell += along.x > along.y ? vec2(1.0, 0.0) : vec2(0.0, 1.0);
            weight = abs(along.x - along.y);
        } else if (view == 2) {
            cell += vec2(1.0, 1.0);
            weight = min(along.x, along.y);
        }
        vec2 across = cell / (frames - 1.0) * 2.0 - 1.0;
        if (is_half) {
            across = vec2(across.x - across.y, across.x + across.y) * 0.5;
        }
        float rise = 1.0 - abs(across.x) - abs(across.y);
        if (rise < 0.0) {
            across = impostor_folded(across);
        }
        vec3 seen_from = normalize(vec3(across.x, rise, across.y));
        vec3 right = impostor_right(seen_from);
        vec3 up = cross(seen_from, right);

        // Each step moves along the ray to the height that the last one found.
        float height = 0.0;
        vec3 met = on_quad;
        vec2 uv = cell;
        vec4 shape = sum.color;
        for (int turn = 0; turn < 3; turn++) {
            met = on_quad + ray * ((height - dot(on_quad, seen_from)) / dot(ray, seen_from));
            uv = (cell + clamp(vec2(dot(met, right), -dot(met, up)), -0.99, 0.99) * 0.5 + 0.5) / frames;
            shape = impostor_shape(uv, lod);
            height = shape.a * 2.5 - 1.5;
        }
        vec4 color = impostor_color(uv, lod);
        weight *= color.a;
        sum.color += vec4(color.rgb, 1.0) * weight;
        sum.normal += (shape.rgb * 2.0 - 1.0) * weight;
        sum.surface += impostor_surface(uv, lod) * weight;
        sum.glow += impostor_glow(uv, lod) * weight;
        sum.place += met * weight;
    }
    float share = 1.0 / max(sum.color.a, 0.0001);
    sum.color = vec4(sum.color.rgb * share, sum.color.a);
    sum.normal = normalize(sum.normal + direction * 0.0001);
    sum.surface *= share;
    sum.glow *= share;
    sum.place *= share;
    return sum;
}

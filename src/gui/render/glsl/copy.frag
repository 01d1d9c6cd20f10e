uniform sampler2D image;
in vec2 v_screen;
out vec4 result;

void main() {
    result = vec4(texture(image, v_screen * 0.5 + 0.5).rgb, 1.0);
}

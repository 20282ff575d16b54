uniform float u_time;
uniform vec2 u_pixel; // the size of one, in clip space
attribute vec3 a_position; // a corner of the triangle, and which triangle it is
varying vec3 v_color;

// Each triangle follows a strange attractor for many steps, and covers about a pixel.
void main() {
    vec2 point = vec2(a_position.z * 7.0, fract(a_position.z * 613.0) * 5.0);
    float sway = 0.08 * sin(0.4 * u_time);
    for (int hop = 0; hop < 40; hop++) {
        point = sin(vec2(-1.4 + sway, 1.6) * point.yx) + vec2(1.0, 0.7) * cos(vec2(-1.4, 1.6) * point);
    }
    v_color = 0.65 + 0.35 * cos(point.x + vec3(0.0, 2.0, 4.0));
    gl_Position = vec4(point * vec2(0.4, 0.5) + 1.8 * u_pixel * a_position.xy, 0.0, 1.0);
}

uniform mat4 u_camera;
uniform mat4 u_sun;
uniform vec3 u_eye;
uniform vec3 u_to_sun;
attribute vec3 a_position;
attribute vec3 a_normal;
attribute vec4 a_color; // alpha is how much it glows; below zero, the wall has windows
varying vec4 v_shade;   // the colour in shadow, and the haze
varying vec3 v_sunlight;
varying vec3 v_shadow;
varying vec3 v_window;  // the place on the grid of windows, and whether there are any

void main() {
    float glow = max(a_color.a, 0.0);
    vec3 sky = mix(vec3(0.17, 0.18, 0.32), vec3(0.30, 0.32, 0.52), a_normal.y);
    sky *= 0.7 + 0.05 * min(a_position.y, 10.0);
    float haze = clamp((distance(a_position, u_eye) - 30.0) / 110.0, 0.0, 1.0);
    v_shade = vec4(a_color.rgb * (sky + glow), haze);
    v_sunlight = a_color.rgb * vec3(1.25, 0.72, 0.42) * max(dot(a_normal, u_to_sun), 0.0);
    v_shadow = (u_sun * vec4(a_position + 0.25 * a_normal, 1.0)).xyz * 0.5 + 0.5;
    float has_windows = step(a_color.a, -0.5) * step(a_normal.y, 0.5);
    v_window = vec3(1.6 * (a_position.x + a_position.z), 1.2 * a_position.y, has_windows);
    gl_Position = u_camera * vec4(a_position, 1.0);
}

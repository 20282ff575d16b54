attribute vec3 a_position;
varying vec2 v_position;

void main() {
    v_position = a_position.xy;
    gl_Position = vec4(a_position.xy, 0.9999, 1.0);
}

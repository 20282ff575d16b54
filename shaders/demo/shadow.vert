uniform mat4 u_sun;
attribute vec3 a_position;
varying float v_depth;

void main() {
    gl_Position = u_sun * vec4(a_position, 1.0);
    v_depth = gl_Position.z * 0.5 + 0.5;
}

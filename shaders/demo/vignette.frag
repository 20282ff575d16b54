uniform sampler2D u_scene;
varying vec2 v_position;

void main() {
    vec3 color = texture2D(u_scene, 0.5 + 0.5 * v_position).rgb;
    gl_FragColor = vec4(color * (1.0 - 0.2 * dot(v_position, v_position)), 1.0);
}

varying vec2 v_position;

void main() {
    vec3 color = mix(vec3(0.80, 0.50, 0.44), vec3(0.42, 0.30, 0.50), smoothstep(0.56, 0.84, v_position.y));
    gl_FragColor = vec4(mix(color, vec3(0.15, 0.16, 0.36), smoothstep(0.68, 1.1, v_position.y)), 1.0);
}

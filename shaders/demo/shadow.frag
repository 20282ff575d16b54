varying float v_depth;

// OpenGL ES 2 need not have depth textures, so depth goes into two colour channels.
void main() {
    float steps = v_depth * 255.0;
    gl_FragColor = vec4(floor(steps) / 255.0, fract(steps), 0.0, 1.0);
}

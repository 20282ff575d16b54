#ifdef GL_ES
precision mediump float;
#endif
#if __VERSION__ >= 130
out vec4 flat_color;
#else
#define flat_color gl_FragColor
#endif

void main() {
    flat_color = vec4(0.5);
}

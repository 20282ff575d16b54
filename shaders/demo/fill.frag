uniform float u_time;
varying vec2 v_position;

void main() {
    vec2 point = 2.0 * v_position;
    for (int fold = 1; fold <= 6; fold++) {
        point += 0.7 / float(fold) * sin(float(fold) * point.yx + u_time + vec2(0.0, 1.6));
    }
    gl_FragColor = vec4(0.45 + 0.4 * cos(point.x + point.y + vec3(0.0, 1.2, 2.4)), 1.0);
}

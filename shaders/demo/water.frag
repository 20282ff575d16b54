// WAVES is defined by the program. Past the first few, they are too fine to see.
uniform float u_time;
uniform vec3 u_eye;
uniform sampler2D u_foam;
varying vec3 v_world;

void main() {
    vec2 slope = vec2(0.0);
    for (int wave = 1; wave <= WAVES; wave++) {
        float order = float(wave);
        vec2 heading = vec2(cos(2.4 * order), sin(2.4 * order));
        slope += heading * cos(order * (0.9 * dot(heading, v_world.xz) + u_time)) / (order * order);
    }
    float haze = smoothstep(40.0, 190.0, distance(u_eye, v_world));
    float foam = texture2D(u_foam, 0.02 * v_world.xz + 0.004 * slope).r;
    vec3 color = vec3(0.10, 0.28, 0.42) + 0.06 * (slope.x + slope.y) + 0.06 * foam;
    gl_FragColor = vec4(mix(color, vec3(0.80, 0.50, 0.44), haze), 1.0);
}

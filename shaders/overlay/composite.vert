// The viewport is the overlay's rectangle, so the quad fills it.
uniform vec2 u_turn; // cosine and sine of the clockwise rotation
VERTEX_IN vec2 a_corner;
VERTEX_OUT vec2 v_uv;

void main() {
    v_uv = 0.5 + 0.5 * (mat2(u_turn.x, u_turn.y, -u_turn.y, u_turn.x) * a_corner);
    gl_Position = vec4(a_corner, 0.0, 1.0);
}

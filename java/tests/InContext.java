import android.opengl.GLSurfaceView;
import android.view.MotionEvent;
import com.jogamp.opengl.GL;
import com.jogamp.opengl.GLCapabilities;
import com.jogamp.opengl.GLContext;
import com.jogamp.opengl.GLDrawableFactory;
import com.jogamp.opengl.GLOffscreenAutoDrawable;
import com.jogamp.opengl.GLProfile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.BooleanSupplier;
import javax.microedition.khronos.egl.EGLConfig;
import javax.microedition.khronos.opengles.GL10;
import tilescope.GpuProcess;
import tilescope.Overlay;
import tilescope.Tilescope;
import tilescope.View;
import tilescope.android.ProfiledRenderer;

/** Plays Android's part for a ProfiledRenderer, on real contexts. It prints the summary. */
public final class InContext extends GLSurfaceView implements GLSurfaceView.Renderer {
    private static final int WIDTH = 400, HEIGHT = 240;
    private Renderer renderer;
    private OnTouchListener listener;
    private GLOffscreenAutoDrawable drawable;
    private int contextsSeen;

    @Override public void setRenderer(Renderer given) { renderer = given; }
    @Override public void setOnTouchListener(OnTouchListener given) { listener = given; }
    // As after setFixedSize.
    @Override public int getWidth() { return 2 * WIDTH; }
    @Override public int getHeight() { return 2 * HEIGHT; }
    @Override public void requestRender() {}
    @Override public void queueEvent(Runnable event) { event.run(); }

    @Override public void onSurfaceCreated(GL10 gl, EGLConfig config) { contextsSeen++; }
    @Override public void onSurfaceChanged(GL10 gl, int width, int height) {}
    @Override public void onDrawFrame(GL10 unused) {
        GLContext.getCurrentGL().glClearColor(1, 1, 1, 1);
        GLContext.getCurrentGL().glClear(GL.GL_COLOR_BUFFER_BIT);
    }

    private void replaceContext() {
        GLProfile profile = GLProfile.get(GLProfile.GLES2);
        GLCapabilities wanted = new GLCapabilities(profile);
        wanted.setPBuffer(true);
        GLOffscreenAutoDrawable old = drawable;
        drawable = GLDrawableFactory.getFactory(profile).createOffscreenAutoDrawable(null, wanted, null, WIDTH, HEIGHT);
        if (old != null) {
            old.getContext().release();
            old.destroy();
        }
        drawable.display();
        drawable.getContext().makeCurrent();
    }

    private void resume() {
        replaceContext();
        renderer.onSurfaceCreated(null, null);
        renderer.onSurfaceChanged(null, WIDTH, HEIGHT);
    }

    private static boolean showsHud() {
        ByteBuffer pixel = ByteBuffer.allocateDirect(4);
        GLContext.getCurrentGL().glReadPixels(12, HEIGHT - 12, 1, 1, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixel);
        return (pixel.get(0) & 255) < 128;
    }

    private void drawUntil(String what, BooleanSupplier condition) {
        for (int frames = 0; frames < 6000; frames++) {
            renderer.onDrawFrame(null);
            if (condition.getAsBoolean()) {
                return;
            }
            java.util.concurrent.locks.LockSupport.parkNanos(10_000_000);
        }
        throw new AssertionError("gave up waiting for " + what);
    }

    private boolean touch(int action, float x, float y) {
        return listener.onTouch(this, new MotionEvent() {
            @Override public int getActionMasked() { return action; }
            @Override public int getActionIndex() { return 0; }
            @Override public int getPointerCount() { return 1; }
            @Override public int getPointerId(int index) { return 7; }
            @Override public float getX(int index) { return x; }
            @Override public float getY(int index) { return y; }
        });
    }

    private static String caughtSignals() throws java.io.IOException {
        return Files.readAllLines(Paths.get("/proc/self/status")).stream().filter(it -> it.startsWith("SigCgt")).findAny().get();
    }

    private void misuse() {
        Overlay overlay = new Overlay();
        Calls.onOtherThread(() -> Calls.throwsAt(IllegalStateException.class, "not current", overlay::beginFrame));
        Calls.throwsAt(IllegalArgumentException.class, "negative", () -> overlay.draw(-1, 1));
        Calls.throwsAt(NullPointerException.class, "name", () -> overlay.beginGpuBlock(null));
        Calls.onOtherThread(overlay::close);
        overlay.close();
        overlay.pause();
        Calls.throwsAt(IllegalStateException.class, "closed", () -> overlay.draw(1, 1));
        assert !overlay.touchDown(0, 1, 1) && !overlay.text(-1);
    }

    public static void main(String[] arguments) throws Exception {
        System.setProperty("jogl.disable.opengldesktop", "true");
        InContext view = new InContext();
        ProfiledRenderer profiled = ProfiledRenderer.attach(view, view);
        assert !view.touch(MotionEvent.ACTION_DOWN, 1, 1);
        view.replaceContext();
        String signals = caughtSignals();
        view.resume();
        view.drawUntil("the HUD", InContext::showsHud);
        view.drawUntil("a history", () -> Tilescope.figures().windowFrames() > 60);
        view.drawUntil("a hitch in Java code", () -> {
            for (long startNs = System.nanoTime(); System.nanoTime() - startNs < 200_000_000; ) {
                assert new byte[100_000].length > 0;
            }
            // For its first second, a hitch's cause can still change.
            for (int frame = 0; frame < 150; frame++) {
                view.renderer.onDrawFrame(null);
                java.util.concurrent.locks.LockSupport.parkNanos(10_000_000);
            }
            return Tilescope.summaryJson().contains("\"cause\":\"cpu\"");
        });
        String pid = Files.readSymbolicLink(Paths.get("/proc/self")).toString();
        view.drawUntil("this process's load", () -> {
            for (GpuProcess process : Tilescope.processes()) {
                if (pid.equals("" + process.pid()) && process.name().equals("java") && process.fps() > 0) {
                    return !process.device().isEmpty();
                }
            }
            return false;
        });

        profiled.onPause();
        Tilescope.mark("paused");
        view.resume();
        view.drawUntil("the HUD in a new context", InContext::showsHud);
        assert view.contextsSeen == 2;

        // A rotation.
        profiled.onPause();
        long framesBefore = Tilescope.figures().windowFrames();
        ProfiledRenderer second = ProfiledRenderer.attach(view, view);
        view.resume();
        view.renderer.onDrawFrame(null);
        Tilescope.summaryJson();
        assert Tilescope.figures().windowFrames() == framesBefore + 1;
        view.drawUntil("the HUD in a new activity", InContext::showsHud);

        // Back to the first activity, which is told of no new context.
        second.onPause();
        view.replaceContext();
        view.setRenderer(profiled);
        view.setOnTouchListener(profiled);
        view.drawUntil("the HUD in the first activity", InContext::showsHud);

        assert !view.touch(MotionEvent.ACTION_DOWN, 780, 470) && !view.touch(MotionEvent.ACTION_MOVE, 400, 32);
        assert view.touch(MotionEvent.ACTION_DOWN, 400, 32) && view.touch(MotionEvent.ACTION_UP, 400, 32);
        view.drawUntil("the full view", () -> Tilescope.view() == View.FULL);
        view.misuse();
        System.out.println(Tilescope.summaryJson());
        Tilescope.shutdown();
        assert caughtSignals().equals(signals);
        System.exit(0);
    }
}

package tilescope.android;

import android.opengl.GLSurfaceView;
import android.view.MotionEvent;
import android.view.View;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import javax.microedition.khronos.egl.EGLConfig;
import javax.microedition.khronos.opengles.GL10;
import tilescope.Overlay;
import tilescope.Tilescope;

/**
 * Draws the overlay over what an app's renderer draws.
 *
 * <pre>
 * profiled = ProfiledRenderer.attach(view, renderer);  // in the place of view.setRenderer(renderer)
 * profiled.onPause();                                  // after view.onPause()
 * </pre>
 */
public final class ProfiledRenderer implements GLSurfaceView.Renderer, View.OnTouchListener {
    /** A rotation makes a new activity and renderer, which go on with the same overlay and frames. */
    private static final AtomicReference<Paused> PAUSED = new AtomicReference<>();

    private static final class Paused {
        final Overlay overlay;
        final Object context;

        Paused(Overlay overlay, Object context) {
            this.overlay = overlay;
            this.context = context;
        }
    }

    private final GLSurfaceView view;
    private final GLSurfaceView.Renderer renderer;
    /** Taken on the GL thread, and used on the UI thread too. Null during a pause. */
    private volatile Overlay overlay;
    /** Stands for the view's GL context, which may last through a pause. */
    private Object context;
    private volatile int widthPx, heightPx;
    /** All fingers go to whoever got the first. */
    private boolean hasGesture;

    private ProfiledRenderer(GLSurfaceView view, GLSurfaceView.Renderer renderer) {
        this.view = view;
        this.renderer = Objects.requireNonNull(renderer, "renderer");
    }

    /**
     * Sets the view's renderer and its touch listener. An app with a listener of its own sets that
     * afterwards, and begins it with {@code if (profiled.onTouch(view, event)) return true;}.
     */
    public static ProfiledRenderer attach(GLSurfaceView view, GLSurfaceView.Renderer renderer) {
        ProfiledRenderer profiled = new ProfiledRenderer(view, renderer);
        view.setRenderer(profiled);
        view.setOnTouchListener(profiled);
        return profiled;
    }

    /** Keeps the pause out of the figures, and writes the summary, since the app may now be killed. */
    public void onPause() {
        view.queueEvent(() -> {
            if (overlay != null) {
                overlay.pause();
                Tilescope.summaryJson();
                Paused older = PAUSED.getAndSet(new Paused(overlay, context));
                overlay = null;
                if (older != null) {
                    older.overlay.close();
                }
            }
        });
    }

    @Override
    public void onSurfaceCreated(GL10 gl, EGLConfig config) {
        // This is a new context, and nothing has reported the loss of the old one.
        context = new Object();
        if (overlay != null) {
            overlay.contextLost();
        }
        renderer.onSurfaceCreated(gl, config);
    }

    @Override
    public void onSurfaceChanged(GL10 gl, int width, int height) {
        widthPx = width;
        heightPx = height;
        renderer.onSurfaceChanged(gl, width, height);
    }

    @Override
    public void onDrawFrame(GL10 gl) {
        if (overlay == null) {
            Paused paused = PAUSED.getAndSet(null);
            if (paused != null && paused.context != context) {
                paused.overlay.contextLost();
            }
            overlay = paused == null ? new Overlay() : paused.overlay;
        }
        overlay.beginFrame();
        renderer.onDrawFrame(gl);
        overlay.draw(widthPx, heightPx);
    }

    @Override
    public boolean onTouch(View touched, MotionEvent event) {
        Overlay target = overlay;
        int action = event.getActionMasked();
        if (target == null || action != MotionEvent.ACTION_DOWN && !hasGesture) {
            return false;
        }
        boolean isForAll = action == MotionEvent.ACTION_MOVE || action == MotionEvent.ACTION_CANCEL;
        for (int index = 0; index < event.getPointerCount(); index++) {
            if (isForAll || index == event.getActionIndex()) {
                offer(target, event, index);
            }
        }
        if (hasGesture) {
            // A view that draws only when dirty would not show the answer.
            view.requestRender();
        }
        return hasGesture;
    }

    private void offer(Overlay target, MotionEvent event, int index) {
        // With setFixedSize, the surface has fewer pixels than the view.
        float x = event.getX(index) * widthPx / Math.max(1, view.getWidth());
        float y = event.getY(index) * heightPx / Math.max(1, view.getHeight());
        int id = event.getPointerId(index);
        switch (event.getActionMasked()) {
            case MotionEvent.ACTION_DOWN:
                hasGesture = target.touchDown(id, x, y);
                if (!hasGesture) {
                    // The rest of this gesture may never come here.
                    target.touchCancelled(id);
                }
                break;
            case MotionEvent.ACTION_POINTER_DOWN:
                target.touchDown(id, x, y);
                break;
            case MotionEvent.ACTION_MOVE:
                target.touchMoved(id, x, y);
                break;
            case MotionEvent.ACTION_UP:
            case MotionEvent.ACTION_POINTER_UP:
                target.touchUp(id, x, y);
                break;
            case MotionEvent.ACTION_CANCEL:
                target.touchCancelled(id);
                break;
            default:
                break;
        }
    }
}

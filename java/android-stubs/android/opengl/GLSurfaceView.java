package android.opengl;

import android.view.View;
import javax.microedition.khronos.egl.EGLConfig;
import javax.microedition.khronos.opengles.GL10;

public abstract class GLSurfaceView extends View {
    public interface Renderer {
        void onSurfaceCreated(GL10 gl, EGLConfig config);

        void onSurfaceChanged(GL10 gl, int width, int height);

        void onDrawFrame(GL10 gl);
    }

    public abstract void setRenderer(Renderer renderer);

    public abstract void requestRender();

    public abstract void queueEvent(Runnable event);
}

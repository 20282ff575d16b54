import com.jogamp.opengl.GL;
import com.jogamp.opengl.GLAutoDrawable;
import com.jogamp.opengl.GLCapabilities;
import com.jogamp.opengl.GLEventListener;
import com.jogamp.opengl.GLProfile;
import com.jogamp.opengl.awt.GLJPanel;
import java.awt.event.MouseAdapter;
import java.awt.event.MouseEvent;
import java.awt.event.MouseWheelEvent;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;
import javax.swing.JFrame;
import javax.swing.Timer;
import tilescope.Block;
import tilescope.Overlay;
import tilescope.Tilescope;
import tilescope.Tunables;

/** A JOGL app with the overlay. Closing its window prints the summary. */
@SuppressWarnings("try")
public final class Waves extends MouseAdapter implements GLEventListener {
    private final IntSupplier bars = Tunables.ofInt("bars", 40, 1, 400);
    private Overlay overlay;

    public static void main(String[] arguments) {
        Tilescope.start("label=waves");
        // JOGL then uses EGL alone, as on a board.
        System.setProperty("jogl.disable.opengldesktop", "true");
        java.awt.EventQueue.invokeLater(new Waves()::open);
        for (int number = 0; number < 3; number++) {
            Thread worker = new Thread(Waves::simulate, "worker " + number);
            worker.setDaemon(true);
            worker.start();
        }
    }

    private void open() {
        GLJPanel panel = new GLJPanel(new GLCapabilities(GLProfile.get(GLProfile.GLES2)));
        panel.addGLEventListener(this);
        panel.addMouseListener(this);
        panel.addMouseMotionListener(this);
        panel.addMouseWheelListener(this);
        JFrame window = new JFrame("Waves");
        window.setDefaultCloseOperation(JFrame.DISPOSE_ON_CLOSE);
        window.add(panel);
        window.setSize(800, 480);
        window.setVisible(true);
        panel.display();
        new Timer(16, tick -> panel.display()).start();
    }

    private static void simulate() {
        for (int step = 0; ; step++) {
            try (Block block = Tilescope.block("simulate")) {
                Tilescope.counter("tide", Math.sin(step / 50.0), "m");
                LockSupport.parkNanos(3_000_000);
            }
            LockSupport.parkNanos(20_000_000);
        }
    }

    @Override
    public void init(GLAutoDrawable drawable) {
        overlay = new Overlay();
    }

    @Override
    public void display(GLAutoDrawable drawable) {
        GL gl = drawable.getGL();
        int width = drawable.getSurfaceWidth(), height = drawable.getSurfaceHeight(), count = bars.getAsInt();
        overlay.beginFrame();
        try (Block block = Tilescope.block("draw waves")) {
            gl.glClearColor(0.75f, 0.85f, 0.95f, 1);
            gl.glClear(GL.GL_COLOR_BUFFER_BIT);
            gl.glEnable(GL.GL_SCISSOR_TEST);
            gl.glClearColor(0.1f, 0.35f, 0.7f, 1);
            for (int bar = 0; bar < count; bar++) {
                double level = 0.4 + 0.2 * Math.sin(System.nanoTime() / 4e8 + 8.0 * bar / count);
                gl.glScissor(bar * width / count, 0, width / count + 1, (int) (level * height));
                gl.glClear(GL.GL_COLOR_BUFFER_BIT);
            }
            gl.glDisable(GL.GL_SCISSOR_TEST);
        }
        overlay.draw(width, height, gl.getDefaultDrawFramebuffer());
    }

    @Override
    public void reshape(GLAutoDrawable drawable, int x, int y, int width, int height) {}

    @Override
    public void dispose(GLAutoDrawable drawable) {
        overlay.close();
        System.out.println(Tilescope.summaryText());
        System.exit(0);
    }

    @Override
    public void mousePressed(MouseEvent event) {
        if (!overlay.pointerDown(event.getX(), event.getY())) {
            Tilescope.mark("the app got a click");
        }
    }

    @Override
    public void mouseReleased(MouseEvent event) {
        overlay.pointerUp(event.getX(), event.getY());
    }

    @Override
    public void mouseMoved(MouseEvent event) {
        overlay.pointerMoved(event.getX(), event.getY());
    }

    @Override
    public void mouseDragged(MouseEvent event) {
        mouseMoved(event);
    }

    @Override
    public void mouseWheelMoved(MouseWheelEvent event) {
        overlay.scroll(event.getX(), event.getY(), -event.getWheelRotation());
    }
}

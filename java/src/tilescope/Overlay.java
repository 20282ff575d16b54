package tilescope;

import java.util.Objects;

/**
 * The overlay of one surface in one GL context, of EGL or GLX.
 *
 * <p>A method that draws needs that context to be current, and otherwise throws {@link
 * IllegalStateException}, as it does once the overlay is closed.
 *
 * <p>Any thread may offer input, in pixels from the surface's top left corner. Each such method
 * returns true if the overlay took the event, and the app should ignore it.
 */
public final class Overlay implements AutoCloseable {
    private static final int POINTER_MOVED = 1, POINTER_DOWN = 2, POINTER_UP = 3, POINTER_LEFT = 4, SCROLL = 5;
    private static final int TOUCH_DOWN = 6, TOUCH_MOVED = 7, TOUCH_UP = 8, TOUCH_CANCELLED = 9, TEXT = 10;

    private final int system;
    /** Input has a lock of its own, so that it never waits for a frame. */
    private final Object inputLock = new Object();
    /** 0 once closed. */
    private long handle, inputHandle;
    /** 0 after it was lost. */
    private long context;

    /** Makes an overlay for the current context, and starts sampling if nothing has yet. */
    public Overlay() {
        system = Native.currentSystem();
        if (system < 0) {
            throw new IllegalStateException("no EGL or GLX context is current on this thread");
        }
        context = Native.currentContext(system);
        handle = Native.newOverlay(system);
        inputHandle = Native.newInputHandle(handle);
    }

    private long inContext() {
        if (handle == 0) {
            throw new IllegalStateException("the overlay is closed");
        }
        long current = Native.currentContext(system);
        if (current == 0 || context != 0 && current != context) {
            throw new IllegalStateException(
                    "the overlay's context is not current on this thread; if it was replaced, call contextLost");
        }
        context = current;
        return handle;
    }

    /** Call this just before drawing anything of a frame. */
    public synchronized void beginFrame() {
        Native.beginFrame(inContext());
    }

    /** Call this after drawing a frame to the window, just before the swap. It ends the frame's timing. */
    public void draw(int widthPx, int heightPx) {
        draw(widthPx, heightPx, 0);
    }

    /** The same for a toolkit that presents a framebuffer object. */
    public synchronized void draw(int widthPx, int heightPx, int framebuffer) {
        if (widthPx < 0 || heightPx < 0) {
            throw new IllegalArgumentException("the size is negative: " + widthPx + " by " + heightPx);
        }
        Native.draw(inContext(), framebuffer, widthPx, heightPx);
    }

    /** Begins a named span of GPU time, if the setting {@code gpu_blocks} is on. It must end within its frame. */
    public synchronized void beginGpuBlock(String name) {
        Native.beginGpuBlock(inContext(), Objects.requireNonNull(name, "name"));
    }

    /** Ends the innermost GPU block. */
    public synchronized void endGpuBlock() {
        Native.endGpuBlock(inContext());
    }

    /** Says that the app stops drawing on purpose. The time until its next frame counts toward nothing. */
    public synchronized void pause() {
        if (handle != 0) {
            Native.pause(handle);
        }
    }

    /** Says that the context is gone. The history stays, and the next frame uses whichever is then current. */
    public synchronized void contextLost() {
        if (handle != 0) {
            Native.contextLost(handle);
        }
        context = 0;
    }

    /** Frees the overlay. Its GL objects are deleted if its context is current, and else go with that. */
    @Override
    public synchronized void close() {
        if (context == 0 || Native.currentContext(system) != context) {
            contextLost();
        }
        Native.destroy(handle);
        handle = 0;
        synchronized (inputLock) {
            Native.freeInputHandle(inputHandle);
            inputHandle = 0;
        }
    }

    private boolean offer(int kind, float x, float y, float lines, int detail) {
        synchronized (inputLock) {
            return inputHandle != 0 && Native.input(inputHandle, kind, x, y, lines, detail);
        }
    }

    /** The mouse moved. */
    public boolean pointerMoved(float x, float y) {
        return offer(POINTER_MOVED, x, y, 0, 0);
    }

    /** The main button went down. */
    public boolean pointerDown(float x, float y) {
        return offer(POINTER_DOWN, x, y, 0, 0);
    }

    /** The main button came up. */
    public boolean pointerUp(float x, float y) {
        return offer(POINTER_UP, x, y, 0, 0);
    }

    /** The mouse left the window. */
    public boolean pointerLeft() {
        return offer(POINTER_LEFT, 0, 0, 0, 0);
    }

    /** The wheel turned; away from the user is positive. */
    public boolean scroll(float x, float y, float lines) {
        return offer(SCROLL, x, y, lines, 0);
    }

    /** A finger came down. {@code id} tells it from the others. */
    public boolean touchDown(int id, float x, float y) {
        return offer(TOUCH_DOWN, x, y, 0, id);
    }

    /** A finger moved. */
    public boolean touchMoved(int id, float x, float y) {
        return offer(TOUCH_MOVED, x, y, 0, id);
    }

    /** A finger was lifted. */
    public boolean touchUp(int id, float x, float y) {
        return offer(TOUCH_UP, x, y, 0, id);
    }

    /** The system took a touch away. */
    public boolean touchCancelled(int id) {
        return offer(TOUCH_CANCELLED, 0, 0, 0, id);
    }

    /** A character was typed. Backspace, Enter and Escape are their ASCII codes. */
    public boolean text(int codePoint) {
        return offer(TEXT, 0, 0, 0, codePoint);
    }
}

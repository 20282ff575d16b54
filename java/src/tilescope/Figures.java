package tilescope;

import java.nio.ByteBuffer;

/**
 * The main figures at one moment. Unless a method says otherwise, it covers the last second. What
 * was not measured is NaN, never 0, and {@link Tilescope#figuresJson} says why.
 */
public final class Figures {
    private static final int BYTES = 144;
    /** A {@code tilescope_figures}, whose layout never changes. */
    private final ByteBuffer struct = Native.buffer(BYTES).putInt(0, BYTES);

    Figures() {
        Native.figures(struct);
    }

    /** Frames a second. */
    public double fps() {
        return struct.getDouble(8);
    }

    /** The same, without the frames that followed a rest. */
    public double activeFps() {
        return struct.getDouble(128);
    }

    /** The share of the time in which the app had nothing to draw. */
    public double idlePct() {
        return struct.getDouble(136);
    }

    /** The mean frame time. */
    public double frameMs() {
        return struct.getDouble(16);
    }

    /** The share of the time that the GPU spent on fragments. */
    public double rendererPct() {
        return struct.getDouble(24);
    }

    /** The same for vertices and binning. */
    public double tilerPct() {
        return struct.getDouble(32);
    }

    /** The same for all work, from a GPU that reports a total. */
    public double gpuPct() {
        return struct.getDouble(40);
    }

    /** Whether those three are the whole device's, and not this process's. */
    public boolean isLoadDeviceWide() {
        return struct.getInt(4) != 0;
    }

    /** The share of the time that the thread which presents spent on a core. */
    public double renderThreadCpuPct() {
        return struct.getDouble(48);
    }

    /** The overlay's own time in each frame. */
    public double overlayMs() {
        return struct.getDouble(56);
    }

    /** The frames since the start or {@link Tilescope#resetStatistics}, which the next six cover too. */
    public long windowFrames() {
        return struct.getLong(64);
    }

    /** How long that window is. */
    public double windowSeconds() {
        return struct.getDouble(72);
    }

    /** Its frames a second. */
    public double windowFps() {
        return struct.getDouble(80);
    }

    /** Its median frame time. */
    public double p50Ms() {
        return struct.getDouble(88);
    }

    /** Its 99th percentile. */
    public double p99Ms() {
        return struct.getDouble(96);
    }

    /** Its longest frame. */
    public double maxMs() {
        return struct.getDouble(104);
    }

    /** The frame rate of its slowest hundredth. */
    public double low1PctFps() {
        return struct.getDouble(112);
    }

    /** Events lost since the start. */
    public long droppedEvents() {
        return struct.getLong(120);
    }
}

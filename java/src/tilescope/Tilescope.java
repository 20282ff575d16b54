package tilescope;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;

/**
 * The profiler's session, and what an app records. Any thread may call any method. A null argument
 * throws {@link NullPointerException}. Messages go to stderr, or on Android to logcat.
 */
public final class Tilescope {
    private Tilescope() {}

    /**
     * Starts sampling, with settings such as {@code "position=top-right,scale=2"}. A bad entry is
     * reported and left out. Making an {@link Overlay} starts it with the defaults.
     *
     * @return false if it has started already, or cannot start
     */
    public static boolean start(String settings) {
        return Native.start(Native.text(settings), false);
    }

    /** As {@link #start}, but the TILESCOPE variable and Android's properties are not read. */
    public static boolean startIgnoringEnvironment(String settings) {
        return Native.start(Native.text(settings), true);
    }

    /** Stops sampling and finishes the files that were asked for. This also happens at exit. */
    public static void shutdown() {
        Native.shutdown();
    }

    /** Begins a timing block on this thread. Blocks nest. */
    public static Block block(String name) {
        return Block.begin(Objects.requireNonNull(name, "name"));
    }

    /** Sets a counter, which keeps the value until it is set again. */
    public static void counter(String name, double value) {
        Native.counter(Objects.requireNonNull(name, "name"), value, null);
    }

    /** Sets a counter with a unit, such as {@code "MiB"}. */
    public static void counter(String name, double value, String unit) {
        Native.counter(Objects.requireNonNull(name, "name"), value, Objects.requireNonNull(unit, "unit"));
    }

    /** Notes that something happened now. */
    public static void mark(String text) {
        Native.mark(Objects.requireNonNull(text, "text"));
    }

    /** Whether blocks, counters and marks are being recorded. */
    public static boolean isRecording() {
        return Native.isRecording();
    }

    /** Switches blocks, counters and marks on or off. Frames and loads go on. */
    public static void setRecording(boolean on) {
        Native.setRecording(on);
    }

    /**
     * Changes one setting while running.
     *
     * @throws IllegalArgumentException with the reason, if it cannot be set
     */
    public static void set(String key, String value) {
        check(Native.set(Native.text(key), Native.text(value)));
    }

    /**
     * Sets a tunable as a person would type it.
     *
     * @throws IllegalArgumentException with the reason, if it cannot be set
     */
    public static void tune(String name, String value) {
        check(Native.tune(Native.text(name), Native.text(value)));
    }

    private static void check(boolean hasWorked) {
        if (!hasWorked) {
            throw new IllegalArgumentException(Native.string(Native.lastError()).replaceFirst("^tilescope_\\w+: ", ""));
        }
    }

    /** The view that is shown now. */
    public static View view() {
        return View.values()[Native.view()];
    }

    /** Shows a view from the next frame on. */
    public static void setView(View view) {
        Native.setView(view.ordinal());
    }

    /** Hides the overlay, or brings back the view that it last showed. */
    public static void toggle() {
        Native.toggle();
    }

    /** The main figures as of the last period, also while the overlay is hidden. It never waits. */
    public static Figures figures() {
        return new Figures();
    }

    /** Each process on each GPU, where a source tells them apart. It never waits. */
    public static List<GpuProcess> processes() {
        return GpuProcess.list();
    }

    /** Every current figure, with blocks and counters, as JSON; or null if sampling is off. */
    public static String figuresJson() {
        return report(Native.FIGURES_JSON);
    }

    /**
     * The summary of the whole run as JSON, or null if sampling is off. It waits a few milliseconds,
     * and also brings the summary's file up to date.
     */
    public static String summaryJson() {
        return report(Native.SUMMARY_JSON);
    }

    /** The same summary as text for people. */
    public static String summaryText() {
        return report(Native.SUMMARY_TEXT);
    }

    private static String report(int kind) {
        for (int capacity = 1 << 16; ; ) {
            ByteBuffer buffer = Native.buffer(capacity);
            int length = Native.report(kind, buffer, capacity);
            if (length < capacity) {
                return length == 0 ? null : Native.string(buffer, 0);
            }
            capacity = 2 * length;
        }
    }

    /** Starts the window of the live frame statistics again. The summary keeps the whole run. */
    public static void resetStatistics() {
        Native.resetStatistics();
    }
}

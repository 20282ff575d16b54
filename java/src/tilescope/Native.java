package tilescope;

import java.io.File;
import java.net.URISyntaxException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.security.CodeSource;

/** The calls into {@code tilescope_jni.c}, and the conversion of texts. */
final class Native {
    private static final String LIBRARY = "tilescope_jni";

    static {
        File installed = installedLibrary();
        if (installed != null && installed.isFile()) {
            System.load(installed.getPath());
        } else {
            System.loadLibrary(LIBRARY);
        }
    }

    private Native() {}

    /** Where it lies if this jar is in {@code share/java} of the same prefix. */
    private static File installedLibrary() {
        java.security.ProtectionDomain domain = Native.class.getProtectionDomain();
        CodeSource jar = domain == null ? null : domain.getCodeSource();
        if (jar == null || jar.getLocation() == null) {
            return null;
        }
        try {
            return new File(jar.getLocation().toURI().resolve("../../lib/lib" + LIBRARY + ".so"));
        } catch (URISyntaxException | IllegalArgumentException notAFile) {
            return null;
        }
    }

    static ByteBuffer buffer(int bytes) {
        return ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
    }

    /** Each text in UTF-8, with a zero after it. */
    static ByteBuffer text(String... texts) {
        StringBuilder all = new StringBuilder();
        for (String text : texts) {
            text.codePoints().forEach(point -> {
                boolean isBad = point == 0 || Character.getType(point) == Character.SURROGATE;
                all.appendCodePoint(isBad ? 0xfffd : point);
            });
            all.append('\0');
        }
        byte[] bytes = all.toString().getBytes(StandardCharsets.UTF_8);
        return buffer(bytes.length + 1).put(bytes);
    }

    static String string(byte[] utf8) {
        return new String(utf8, StandardCharsets.UTF_8);
    }

    /** The text from {@code start} up to a zero. */
    static String string(ByteBuffer buffer, int start) {
        int length = 0;
        while (buffer.get(start + length) != 0) {
            length++;
        }
        byte[] bytes = new byte[length];
        for (int index = 0; index < length; index++) {
            bytes[index] = buffer.get(start + index);
        }
        return string(bytes);
    }

    static native boolean start(ByteBuffer settings, boolean ignoreEnvironment);
    static native void shutdown();
    static native boolean set(ByteBuffer key, ByteBuffer value);
    static native boolean tune(ByteBuffer name, ByteBuffer value);
    static native byte[] lastError();
    static native int view();
    static native void setView(int view);
    static native void toggle();
    static native void resetStatistics();

    static native long keepName(String name);
    static native void beginKeptBlock(long name);
    static native void beginBlock(String name);
    static native void endBlock();
    static native void counter(String name, double value, String unit);
    static native void mark(String text);
    static native boolean isRecording();
    static native void setRecording(boolean on);

    static final int FIGURES_JSON = 0, SUMMARY_JSON = 1, SUMMARY_TEXT = 2;

    static native boolean figures(ByteBuffer into);
    static native int processes(ByteBuffer into, int capacity);
    static native int report(int kind, ByteBuffer into, int capacity);

    static native long boolTunable(ByteBuffer name, boolean initial);
    static native long intTunable(ByteBuffer name, int initial, int min, int max);
    static native long floatTunable(ByteBuffer name, double initial, double min, double max);
    static native long textTunable(ByteBuffer name, ByteBuffer initial);
    static native long choiceTunable(ByteBuffer name, int initial, ByteBuffer choices, int count);
    static native boolean getBool(long tunable);
    static native int getInt(long tunable);
    static native double getFloat(long tunable);
    static native byte[] getText(long tunable);

    static synchronized native int currentSystem();
    static native long currentContext(int system);
    static native long newOverlay(int system);
    static native void beginFrame(long overlay);
    static native void draw(long overlay, int framebuffer, int width, int height);
    static native void beginGpuBlock(long overlay, String name);
    static native void endGpuBlock(long overlay);
    static native void pause(long overlay);
    static native void contextLost(long overlay);
    static native void destroy(long overlay);
    static native long newInputHandle(long overlay);
    static native void freeInputHandle(long handle);
    static native boolean input(long handle, int kind, float x, float y, float lines, int detail);
}

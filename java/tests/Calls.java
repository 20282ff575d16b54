import java.lang.management.ManagementFactory;
import java.util.function.IntSupplier;
import tilescope.Block;
import tilescope.Overlay;
import tilescope.Tilescope;
import tilescope.Tunables;
import tilescope.View;

/** Calls the library well and badly, with no GL. It prints the summary. */
@SuppressWarnings("try")
public final class Calls {
    static void throwsAt(Class<?> expected, String cause, Runnable call) {
        try {
            call.run();
        } catch (RuntimeException thrown) {
            assert expected.isInstance(thrown) && String.valueOf(thrown.getMessage()).contains(cause) : thrown;
            return;
        }
        throw new AssertionError("no " + expected + " for " + cause);
    }

    static void onOtherThread(Runnable work) {
        java.util.concurrent.CompletableFuture.runAsync(work, task -> new Thread(task).start()).join();
    }

    private static void blocks() {
        try (Block block = Tilescope.block("größe 🐉")) {
            Tilescope.mark("物 🐉");
            Tilescope.mark("a\0b\ud83dc");
            Tilescope.mark(new String(new char[5000]).replace("\0", "🐉"));
        }
        Block outer = Tilescope.block("outer"), inner = Tilescope.block("inner");
        onOtherThread(inner::close);
        outer.close();
        inner.close();
        outer.close();
        Tilescope.block("after").close();
        for (int round = 0; round < 70; round++) {
            onOtherThread(Tilescope.block("handed over")::close);
        }
        Block deepest = Tilescope.block("deep");
        for (int depth = 1; depth < 70; depth++) {
            Tilescope.block("deep");
        }
        deepest.close();
    }

    private static void record() {
        try (Block block = Tilescope.block("known")) {
            Tilescope.counter("load 🐉", 2.5, "MiB");
            Tilescope.mark("again");
        }
    }

    private static void allocations() {
        com.sun.management.ThreadMXBean threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        @SuppressWarnings("deprecation")
        long self = Thread.currentThread().getId();
        record();
        long beforeBytes = threads.getThreadAllocatedBytes(self);
        for (int round = 0; round < 2000; round++) {
            record();
        }
        long bytes = threads.getThreadAllocatedBytes(self) - beforeBytes;
        assert bytes < 2000 : bytes + " bytes were allocated";
    }

    private static void tunables() {
        IntSupplier quality = Tunables.ofChoice("quality", 0, "low", "high 🐉");
        Tilescope.tune("quality", "high 🐉");
        assert quality.getAsInt() == 1 && Tunables.ofChoice("quality", 0, "low", "high 🐉").getAsInt() == 1;
        assert Tunables.ofBoolean("on", true).getAsBoolean() && Tunables.ofDouble("gain", 0.5, 0, 1).getAsDouble() == 0.5;
        assert Tunables.ofText("title", "🐉").get().equals("🐉") && Tunables.ofInt("lights", 4, 0, 16).getAsInt() == 4;
        assert Tunables.ofInt("backwards", 4, 9, 0).getAsInt() == 4;
        throwsAt(IllegalArgumentException.class, "from 0 to 16", () -> Tilescope.tune("lights", "99"));
        throwsAt(NullPointerException.class, "", () -> Tunables.ofChoice("none", 0, "a", null));
    }

    public static void main(String[] arguments) {
        assert Tilescope.summaryJson() == null && Double.isNaN(Tilescope.figures().fps());
        throwsAt(IllegalArgumentException.class, "not running", () -> Tilescope.set("view", "off"));
        assert Tilescope.start("view=full,veiw=off") && !Tilescope.start("") && Tilescope.view() == View.FULL;
        throwsAt(NullPointerException.class, "name", () -> Tilescope.block(null));
        throwsAt(NullPointerException.class, "unit", () -> Tilescope.counter("a", 1, null));
        throwsAt(NullPointerException.class, "text", () -> Tilescope.mark(null));
        throwsAt(NullPointerException.class, "", () -> Tilescope.set("view", null));
        throwsAt(IllegalArgumentException.class, "Java VM", () -> Tilescope.set("toggle_signal", "usr2"));
        throwsAt(IllegalStateException.class, "no EGL or GLX context", Overlay::new);
        blocks();
        allocations();
        tunables();
        String summary = Tilescope.summaryJson();
        assert Tilescope.figuresJson().contains("\"load 🐉\"") && Tilescope.figures().droppedEvents() == 6;
        System.out.println(summary);
    }
}

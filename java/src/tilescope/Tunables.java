package tilescope;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.DoubleSupplier;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * Values that can be edited from the overlay or with {@code tilescope ctl} while the app runs.
 * Register one once, from any thread, and read it each frame: reading takes no lock. One that cannot
 * be registered, such as a value outside its range, is reported and keeps its first value.
 */
public final class Tunables {
    /** A handle is never freed, so registering again must not make another. */
    private static final ConcurrentHashMap<List<Object>, Long> HANDLES = new ConcurrentHashMap<>();

    private Tunables() {}

    private static long handle(LongSupplier register, Object... arguments) {
        return HANDLES.computeIfAbsent(Arrays.asList(arguments), key -> register.getAsLong());
    }

    /** A switch. */
    public static BooleanSupplier ofBoolean(String name, boolean initial) {
        long handle = handle(() -> Native.boolTunable(Native.text(name), initial), name, initial);
        return () -> Native.getBool(handle);
    }

    /** A whole number from {@code min} to {@code max}. */
    public static IntSupplier ofInt(String name, int initial, int min, int max) {
        long handle = handle(() -> Native.intTunable(Native.text(name), initial, min, max), name, initial, min, max);
        return () -> Native.getInt(handle);
    }

    /** A number from {@code min} to {@code max}. */
    public static DoubleSupplier ofDouble(String name, double initial, double min, double max) {
        long handle = handle(() -> Native.floatTunable(Native.text(name), initial, min, max), name, initial, min, max);
        return () -> Native.getFloat(handle);
    }

    /** One of several named choices, as an index into them. */
    public static IntSupplier ofChoice(String name, int initial, String... choices) {
        String[] own = choices.clone();
        LongSupplier register = () -> Native.choiceTunable(Native.text(name), initial, Native.text(own), own.length);
        long handle = handle(register, name, initial, Arrays.asList(own));
        return () -> Native.getInt(handle);
    }

    /** A piece of text. */
    public static Supplier<String> ofText(String name, String initial) {
        long handle = handle(() -> Native.textTunable(Native.text(name), Native.text(initial)), name, initial);
        return () -> Native.string(Native.getText(handle));
    }
}

package tilescope;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** One process's use of one GPU over the last second. What was not measured is NaN, never 0. */
public final class GpuProcess {
    private static final int BYTES = 136;
    /** An array of {@code tilescope_process}, whose layout never changes. */
    private final ByteBuffer structs;
    private final int start;

    private GpuProcess(ByteBuffer structs, int start) {
        this.structs = structs;
        this.start = start;
    }

    static List<GpuProcess> list() {
        for (int capacity = 16; ; ) {
            ByteBuffer structs = Native.buffer(capacity * BYTES).putInt(0, BYTES);
            int count = Native.processes(structs, capacity);
            if (count <= capacity) {
                List<GpuProcess> list = new ArrayList<>();
                for (int index = 0; index < count; index++) {
                    list.add(new GpuProcess(structs, index * BYTES));
                }
                return list;
            }
            capacity = 2 * count;
        }
    }

    /** Its process id. */
    public int pid() {
        return structs.getInt(start + 4);
    }

    /** Empty where it is not known. */
    public String name() {
        return Native.string(structs, start + 40);
    }

    /** The id of the GPU. */
    public String device() {
        return Native.string(structs, start + 72);
    }

    /** This process's own frame rate, and another's where its driver counts frames. */
    public double fps() {
        return structs.getDouble(start + 8);
    }

    /** Its share of the GPU's time for fragments. */
    public double rendererPct() {
        return structs.getDouble(start + 16);
    }

    /** The same for vertices and binning. */
    public double tilerPct() {
        return structs.getDouble(start + 24);
    }

    /** The same for all work, from a GPU that reports a total. */
    public double gpuPct() {
        return structs.getDouble(start + 32);
    }
}

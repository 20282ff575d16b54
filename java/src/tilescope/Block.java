package tilescope;

import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A timing block, for {@code try (Block block = Tilescope.block("name")) { ... }}.
 *
 * <p>A thread's blocks are used again, so keep none after closing it.
 */
public final class Block implements AutoCloseable {
    /** The library's own limits. */
    private static final int MAX_DEPTH = 64, MAX_NAMES = 4096;
    private static final int MAX_KEPT_CHARS = 255;
    /** Names as native strings, which are never freed. */
    private static final ConcurrentHashMap<String, Long> NAMES = new ConcurrentHashMap<>();
    private static final ThreadLocal<Nest> NESTS = ThreadLocal.withInitial(Nest::new);
    private static final Block NOTHING = new Block(null, 0);

    private static final AtomicBoolean HAS_WARNED = new AtomicBoolean();

    /** One thread's open blocks. */
    private static final class Nest {
        final Thread thread = Thread.currentThread();
        final Block[] blocks = new Block[MAX_DEPTH];
        int depth;
    }

    private final Nest nest;
    private final int level;
    /** Another thread has closed it, so its own ends it at the next chance. */
    private volatile boolean isAbandoned;

    private Block(Nest nest, int level) {
        this.nest = nest;
        this.level = level;
    }

    static Block begin(String name) {
        Long kept = NAMES.get(name);
        if (kept == null && NAMES.size() < MAX_NAMES && name.length() <= MAX_KEPT_CHARS) {
            kept = NAMES.computeIfAbsent(name, Native::keepName);
        }
        Nest nest = NESTS.get();
        while (nest.depth > 0 && nest.blocks[nest.depth - 1].isAbandoned) {
            nest.blocks[nest.depth - 1].close();
        }
        int level = nest.depth;
        if (level < MAX_DEPTH && (nest.blocks[level] == null || nest.blocks[level].isAbandoned)) {
            nest.blocks[level] = new Block(nest, level);
        }
        if (kept == null) {
            Native.beginBlock(name);
        } else {
            Native.beginKeptBlock(kept);
        }
        if (level == MAX_DEPTH) {
            // The library has counted it as lost.
            Native.endBlock();
            return NOTHING;
        }
        nest.depth++;
        return nest.blocks[level];
    }

    /** Ends this block, and any that are open inside it. Call it on the thread that began it. */
    @Override
    public void close() {
        if (nest == null) {
            return;
        }
        if (nest.thread == Thread.currentThread()) {
            for (; nest.depth > level; nest.depth--) {
                Native.endBlock();
            }
            return;
        }
        isAbandoned = true;
        if (!HAS_WARNED.getAndSet(true)) {
            System.err.println("tilescope: a block was closed on another thread than its own, so its time is too long");
        }
    }
}
